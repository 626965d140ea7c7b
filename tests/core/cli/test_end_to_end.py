"""The installed command with the real debugger."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig

import psutil
import pytest

from tests.core.cli.projects import (
    CALC,
    CHECKOUT,
    FIXED_CALC,
    ONE_BUG,
    UNFIXABLE,
    copy_of_example,
    held_process,
    held_project,
    is_gone,
    wait_for,
)
from tests.programs import git_program

HIERDEBUG = shutil.which("hierdebug", path=sysconfig.get_path("scripts"))
OPTIONS = ["--python", sys.executable, "--model", "none"]
slow = pytest.mark.slow


def hierdebug(root, command, *arguments):
    return subprocess.run(
        [HIERDEBUG, command, *OPTIONS, *arguments],
        cwd=root,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        timeout=180,
    )


def test_the_json_diff_is_one_that_git_applies(make_project):
    root = make_project(ONE_BUG)
    run = hierdebug(root, "fix", "--json", "--", "test_calc.py")
    result = json.loads(run.stdout)
    assert (run.returncode, result["status"], result["applied"]) == (0, "fixed", False)
    assert (root / "calc.py").read_text("utf-8") == CALC
    subprocess.run([git_program(), "apply"], input=result["diff"].encode(), cwd=root, check=True)
    assert (root / "calc.py").read_text("utf-8") == FIXED_CALC


@slow
def test_the_example_is_repaired_and_the_report_shows_how(tmp_path):
    root = copy_of_example(tmp_path)
    run = hierdebug(root, "fix", "--apply", "--verbose")
    assert run.returncode == 0, run.stdout + run.stderr
    for expected in [
        "discount_percent(copies)",
        "Trace of tests/test_checkout.py",
        "+        if copies >= minimum:",
        "+    books = max(subtotal - voucher, 0)",
        "now passes   tests/test_checkout.py::test_a_class_set_with_a_voucher",
    ]:
        assert expected in run.stdout
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=root).returncode == 0


@slow
@pytest.mark.parametrize(("page", "sample_lines"), [("why.md", 8), ("fix.md", 7)])
def test_the_manual_s_examples_run_and_print_what_it_shows(page, sample_lines, tmp_path):
    root, printed = copy_of_example(tmp_path), []
    manual = (CHECKOUT / "docs" / page).read_text("utf-8")
    blocks = re.findall(r"```(\w*)\n(.*?)```", manual, re.DOTALL)
    for line in "".join(text for language, text in blocks if language == "sh").splitlines():
        run = hierdebug(root, *shlex.split(line, comments=True)[1:])
        assert run.returncode == 0, line + run.stdout + run.stderr
        printed += run.stdout.splitlines()
    # What follows those lines depends on the fitted weights.
    sample = next(text for language, text in blocks if not language).splitlines()[:sample_lines]
    assert [line for line in sample if line not in printed] == []


@slow
def test_without_a_fix_there_are_still_suspects(make_project):
    run = hierdebug(make_project(UNFIXABLE), "fix", "calc.py::add_up", "--budget", "2")
    assert run.returncode == 1
    assert "calc.py:4 in add_up" in run.stdout


@slow
@pytest.mark.parametrize(
    ("command", "expected"), [("trace", "total = -1 → -21 → -321"), ("tree", "add_up(numbers)")]
)
def test_trace_and_tree(make_project, command, expected):
    run = hierdebug(make_project(ONE_BUG), command, "calc.py:2")
    assert run.returncode == 0
    assert expected in run.stdout


@slow
def test_doctor_names_a_missing_interpreter(make_project):
    root = make_project(ONE_BUG)
    assert hierdebug(root, "doctor").returncode == 0
    run = hierdebug(root, "doctor", "--python", "no-such-python", "--json")
    problems = [finding for finding in json.loads(run.stdout)["findings"] if not finding["ok"]]
    assert run.returncode == 2
    assert "no-such-python" in problems[0]["detail"]


@slow
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_run(make_project, number):
    root = held_project(make_project)
    with psutil.Popen(
        [HIERDEBUG, "fix", *OPTIONS, "--json", "--apply"],
        cwd=root,
        stdout=subprocess.PIPE,
        # A suite that runs in the background passes on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        wait_for(lambda: held_process(root))
        workers = process.children(recursive=True)
        process.send_signal(number)
        out, _ = process.communicate(timeout=10)
    assert (process.returncode, json.loads(out)["slug"]) == (128 + number, "cancelled")
    wait_for(lambda: all(map(is_gone, workers)), 5)


def test_start_up_imports_nothing_heavy():
    code = "import sys, hierdebug_core._cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rich", "jedi", "openai", "numpy", "huggingface_hub", "pygls"} & set(modules)
