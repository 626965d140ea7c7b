"""Quick tests take turns in a fork, and each still ends as it would in a fork of its own."""

import os

import pytest

from hierdebug_core._evidence.turns import run_variants
from hierdebug_core._protocol.requests import RunTests
from hierdebug_core._runner.jobs import function_edit
from hierdebug_core._runner.runner import ORIGINAL, Runner
from hierdebug_core._source.patch import Replacement
from tests.core.search.support import Scripted, opened

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name == "nt" or "HIERDEBUG_NO_FORK" in os.environ, reason="needs fork"),
]

GAPS = """
    import os, sys, threading, time

    class Registry:
        calls = 0

    MEMO = {}

    def gap(a, b, seen=[]):
        Registry.calls += 1
        seen.append(a)
        assert (Registry.calls, seen) == (1, [a])
        if a not in MEMO:
            MEMO[a] = a + b
        return MEMO[a]
"""
PLAIN = "from gaps import gap\ndef test_it():\n    assert gap(9, 2) == 7\n"
# `sys` stands for any library that remembers what the project has computed.
REMEMBERED = """
    import sys
    from gaps import gap

    def test_it():
        if not hasattr(sys, "gap"):
            sys.gap = gap(9, 2)
        assert sys.gap == 7
"""
WRONG = [str(number) for number in range(10, 18)]


@pytest.fixture(autouse=True)
def one_core_and_any_speed(monkeypatch):
    monkeypatch.setattr(Runner, "_cores", lambda _: 1)
    monkeypatch.setattr("hierdebug_core._evidence.turns._QUICK_SECONDS", 60)
    monkeypatch.setattr("hierdebug_core._runner.worker._COSTLY_SECONDS", 60)


def reports_on(make_project, tests, expressions):
    with opened(make_project({"gaps.py": GAPS, "test_gaps.py": tests})) as project:
        problem = project.problem
        (gap,) = problem.roots
        at = gap.source.text.index("a + b")
        edits = [function_edit(gap, [Replacement(at, at + 5, e)]) for e in expressions]
        jobs = [RunTests([problem.baseline.order(problem.goals[0])], edit) for edit in edits]
        results = run_variants(project.inquiry.runner, problem.baseline, jobs, ORIGINAL, 300)
    return [report for result in results for report in result.reports]


def test_no_candidate_sees_what_another_left_in_the_project(make_project):
    reports = reports_on(make_project, PLAIN, [*WRONG, "a - b"])
    assert [each.failure.actual for each in reports] == [*WRONG, None]
    assert reports[-1].passed
    assert all(each.after_others for each in reports)


def test_no_candidate_sees_anothers_temporary_files(make_project):
    makes = "open(os.path.join(os.environ['TMPDIR'], 'made'), 'x').close() or a - b"
    reports = reports_on(make_project, PLAIN, [makes, "a - b", makes, makes] * 2)
    assert [(each.passed, each.after_others) for each in reports] == [(True, True)] * 8


def test_where_a_library_remembers_each_gets_its_own_fork(make_project):
    reports = reports_on(make_project, REMEMBERED, [*WRONG, "a - b"])
    assert [each.failure.actual for each in reports] == [*WRONG, None]
    assert not any(each.after_others for each in reports)


def test_a_candidate_that_spoils_its_fork_harms_no_other(make_project):
    spoilers = {
        "os._exit(3)": "crashed",
        "[0 for _ in iter(int, 1) if 0]": "timeout",
        "os.remove('pytest.ini')": "failed",
        "threading.Thread(target=time.sleep, args=[60], daemon=True).start()": "failed",
    }
    reports = reports_on(make_project, PLAIN, [e for each in spoilers for e in (each, "a - b")])
    assert [each.status for each in reports[::2]] == list(spoilers.values())
    assert [each.subject.endswith("pytest.ini") for each in reports[4].effects] == [True]
    assert [(each.passed, each.after_others) for each in reports[1::2]] == [(True, False)] * 4


def test_a_candidate_may_still_do_what_another_test_does(make_project):
    tests = f"{PLAIN}def test_logs():\n    gap and open('log', 'w').close()\n"
    *others, last = reports_on(make_project, tests, [*WRONG, "open('log', 'w').close() or a - b"])
    assert all(each.after_others for each in others)
    assert (last.passed, last.effects, last.after_others) == (True, (), False)


def test_passing_tests_each_show_their_own_lines(make_project):
    others = "".join(f"def test_{n}():\n    assert gap(9, 0) == 9\n" for n in range(8))
    gaps = GAPS.replace("assert (Registry.calls, seen) == (1, [a])", "pass")
    tests = f"{PLAIN.replace('gap(9, 2)', 'gap(8, 1)')}{others}"
    with opened(make_project({"gaps.py": gaps, "test_gaps.py": tests})) as project:
        baseline = project.problem.baseline
        # The sample has a time limit, which a busy machine could reach.
        baseline = project.inquiry.observer.cover(baseline, baseline.in_suite, in_turns=True)
        source = project.problem.roots[0].source
    line = source.line_at(source.text.index("a + b"))
    reports = baseline.passing.values()
    assert [line in each.coverage.lines[source.path] for each in reports] == [True] * 8
    assert any(each.after_others for each in reports)


def test_a_test_that_needs_an_earlier_one_turns_no_fix_away(make_project, monkeypatch):
    monkeypatch.setattr("hierdebug_core._evidence.problem._LEAST_SAMPLE_SECONDS", 60)
    monkeypatch.setattr("hierdebug_core._evidence.problem._SAMPLE_SECONDS", 60)
    first = "".join(f"def test_{n}():\n    sys.is_ready = True\n" for n in range(8))
    needy = "def test_needy():\n    assert sys.is_ready and gap(1, 0) == 1\n"
    files = {
        "gaps.py": "def gap(a, b):\n    return a + b\n",
        "test_gaps.py": f"import sys\n{PLAIN}{first}{needy}",
    }
    with opened(make_project(files)) as project:
        assert "test_gaps.py::test_needy" in project.problem.baseline.passing
        solution = next(project.search(Scripted((0.9, {"a + b": "a - b"}))).solutions())
    assert solution.failing == []
