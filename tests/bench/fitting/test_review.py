"""The review's fit, on lessons whose truth is known."""

import json
import math
import sys

import pytest

from hierdebug_core import Cancellation
from hierdebug_core._rank import weights as weights_file
from realcode_bench._cli.main import main
from realcode_bench._fitting.linear import Choice, fit
from realcode_bench._fitting.review import START, STATED, Edit, Lesson, calibration, fit_to
from realcode_bench._fitting.small_programs import small_programs


def lessons(count, package, *edits):
    found = [Edit(signs={"any_patch": 1, **s}, is_right=right, diff="") for s, right in edits]
    return count * [Lesson(id="", package=package, status="fixed", seconds=1, edits=found)]


def test_the_sum_is_the_logarithm_of_the_observed_odds():
    choices = [Choice([{"a": 1}, {}], [0], weight=30), Choice([{"a": 1}, {}], [1], weight=10)]
    assert fit(choices, penalty=1e-6)["a"] == pytest.approx(math.log(3), abs=0.01)


def test_a_sign_of_wrong_edits_weighs_more_and_an_unseen_one_stays():
    weights = fit_to(lessons(40, "a", ({"adds_exit": 1}, False), ({}, True)))
    assert weights["adds_exit"] < START["adds_exit"] - 0.3
    assert weights["new_hangs"] == START["new_hangs"]


def test_a_doubt_never_becomes_a_merit():
    weights = fit_to(lessons(40, "a", ({"adds_exit": 1}, True), ({}, False)))
    assert weights["adds_exit"] == 0


def test_a_package_is_judged_by_what_the_others_taught():
    report = calibration([*lessons(60, "a", ({}, True)), *lessons(60, "b", ({}, False))])
    assert "high: 0 of 60" in report
    assert "low: 60 of 60" in report


def test_the_bundled_weights_have_every_sign():
    assert weights_file.weights_of("review").keys() == START.keys() | STATED.keys()


@pytest.mark.slow
def test_small_programs_fail_and_are_judged_beyond_their_tests(tmp_path):
    right = "def area(a, b):\n    return a * b\n"
    tests = ["assert area(2, 2) == 4"]
    record = {"entry_point": "area", "given_tests": tests}
    record["test"] = "def check(candidate):\n    assert area(2, 2) == 4\n"
    records = [
        {**record, "task_id": "right", "solution": right},
        {**record, "task_id": "wrong", "solution": right.replace("*", "-")},
    ]
    (data := tmp_path / "mbpp.jsonl").write_text("\n".join(map(json.dumps, records)))
    running = sys.executable, Cancellation()
    planted, wrong = small_programs(data, *running)
    assert (planted.id, wrong.id) == ("right-slip", "wrong")
    assert planted.failure(planted.program, *running, hidden_tests=False)
    assert not planted.failure(right, *running, hidden_tests=True)
    lucky = right.replace("*", "+")
    assert not planted.failure(lucky, *running, hidden_tests=False)
    assert planted.failure(lucky, *running, hidden_tests=True)


def test_an_unknown_part_is_refused_with_the_known_ones(capsys):
    assert main(["--bench", "fit", "--only", "luck"]) == 2
    assert "edits, lines, review" in capsys.readouterr().err
