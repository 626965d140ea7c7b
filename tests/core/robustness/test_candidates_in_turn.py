"""Candidates that share a process, or the one that they fork from, are still judged apart."""

import os
import sys
from contextlib import closing, contextmanager

import pytest

from hierdebug_core import Settings
from hierdebug_core._protocol.requests import Permissions, RunSnippet, RunTests, TestOrder
from hierdebug_core._runner.jobs import function_edit
from hierdebug_core._runner.launcher import Launcher
from hierdebug_core._runner.worker import Worker, start_request
from hierdebug_core._source.functions import functions_in
from hierdebug_core._source.patch import Replacement
from hierdebug_core._source.workspace import Workspace
from tests.core.repair.support import run

pytestmark = [pytest.mark.slow, pytest.mark.windows]

GAP = "def gap(a, b):\n    return a + b\n"
OPERATORS = "*/-%"


def reports_on_operators(root):
    """Runs the test on the unchanged code, then with each operator in the place of the last +."""
    workspace = Workspace(root)
    python = os.environ.get("HIERDEBUG_TEST_PYTHON", sys.executable)
    settings = Settings(python=python, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    function = functions_in(workspace.source(workspace.root / "gaps.py"))[-1]
    at = function.source.text.rindex("+")
    edits = [function_edit(function, [Replacement(at, at + 1, each)]) for each in OPERATORS]
    orders = [TestOrder("test_gaps.py::test_it", 10, 30)]
    with closing(Launcher(workspace, settings)) as launcher:
        worker = Worker(launcher, start_request(workspace, settings), may_fork=True, patience=60)
        worker.run([RunTests(orders)], None)
        results = worker.run([RunTests(orders, edit) for edit in edits], Permissions())
    reports = [report for result in results for report in result.reports]
    assert [report.passed for report in reports] == [each == "-" for each in OPERATORS]
    return reports


COSTLY = """
    import time, pytest

    @pytest.fixture(scope="session")
    def prepared():
        until = time.process_time() + 0.2
        while time.process_time() < until:
            pass
        from gaps import gap
        return {value}

    def test_it(prepared):
        from gaps import gap
        assert {check} == 7
"""


@pytest.mark.skipif(os.name == "nt" or "HIERDEBUG_NO_FORK" in os.environ, reason="needs fork")
@pytest.mark.parametrize(
    "value, check, is_shared",
    [
        ("9", "gap(prepared, 2)", True),
        ("gap(9, 2)", "prepared", False),
        ("open(__file__)", "gap(9, 2)", False),
    ],
    ids=["plain", "runs the faulty code", "holds a file"],
)
def test_a_session_fixture_is_set_up_once_where_that_is_safe(make_project, value, check, is_shared):
    tests = COSTLY.format(value=value, check=check)
    reports = reports_on_operators(make_project({"gaps.py": GAP, "test_gaps.py": tests}))
    assert {report.cpu_seconds < 0.2 for report in reports} == {is_shared}


STATEFUL = """
    import os

    class Registry:
        calls = 0

    MEMO, LOG = {}, Registry()

    def gap(a, b, seen=[]):
        Registry.calls += 1
        seen.append(a)
        assert (Registry.calls, seen, vars(LOG), os.getenv("GAP")) == (1, [a], {}, None)
        LOG.last = os.environ["GAP"] = "used"
        return MEMO.setdefault(a, a + b)
"""


@pytest.mark.parametrize("place", ["", "def test_it():\n    "], ids=["on import", "in the test"])
def test_without_fork_no_candidate_sees_what_another_left(make_project, monkeypatch, place):
    monkeypatch.setenv("HIERDEBUG_NO_FORK", "1")
    tests = f"{place}from gaps import gap\n{'' if place else 'def test_it():'}"
    tests += "\n    assert gap(9, 2) == 7\n"
    reports_on_operators(make_project({"gaps.py": STATEFUL, "test_gaps.py": tests}))


def test_an_endless_loop_is_traced_without_fork_or_timers(make_project, monkeypatch):
    monkeypatch.setenv("HIERDEBUG_NO_FORK", "1")
    as_on_windows = "import signal\nvars(signal).pop('setitimer', None)\n"
    site = make_project({"sitecustomize.py": as_on_windows}, "site")
    files = {
        "loops.py": "def down(n):\n    while n > 0:\n        n += 1\n    return n\n",
        "test_loops.py": "from loops import down\ndef test_it():\n    assert down(3) == 0\n",
    }
    options = {"env": {"PYTHONPATH": str(site)}, "test_timeout": 0.3, "action": "trace"}
    outcome = run(make_project(files), "loops.py::down", **options)
    assert "still running after 0.3 s" in outcome.message
    assert {"n": "5"} in [step.values for step in outcome.trace.steps]


@contextmanager
def worker_without_fork(make_project, monkeypatch, tests):
    """Gives a function that runs the test, and returns what its failure says."""
    monkeypatch.setenv("HIERDEBUG_NO_FORK", "1")
    workspace = Workspace(make_project({"gaps.py": GAP, "test_gaps.py": tests}))
    settings = Settings(python=sys.executable, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    with closing(Launcher(workspace, settings)) as launcher:
        worker = Worker(launcher, start_request(workspace, settings), may_fork=True, patience=60)
        job = RunTests([TestOrder(worker.suite.tests[0], 10, 30)])

        def run_test(guard=None, after_snippet=False):
            if after_snippet:
                snippet = RunSnippet(str(workspace.root / "gaps.py"), ["gap(1, 2)"])
                worker.run([snippet], guard, shares_process=True)
            return worker.run([job], guard, shares_process=True)[0].reports[0].failure.message

        yield run_test


SAYS_PROCESS = """
import os, sys, pytest, threading, time
PROCESS = os.urandom(8).hex()
@pytest.mark.parametrize("stock", [[1]])
def test_it(stock):
    {}
    raise ValueError(PROCESS, stock.pop())
"""


def test_without_fork_a_process_is_reused_until_its_guard_must_change(make_project, monkeypatch):
    with worker_without_fork(make_project, monkeypatch, SAYS_PROCESS.format("")) as run_test:
        guards = [
            None,
            None,
            Permissions(),
            Permissions([]),
            Permissions(allow_command=["a"]),
            None,
        ]
        said = [run_test(guard) for guard in guards]
    assert all(each.startswith("ValueError") for each in said)
    assert [said.index(each) for each in said] == [0, 0, 0, 0, 4, 5]


@pytest.mark.parametrize(
    "mark",
    [
        "sys.kept = open('log.txt', 'w')",
        "import gaps",
        "threading.Thread(target=time.sleep, args=[60], daemon=True).start()",
        "assert not hasattr(sys, 'has_run'); sys.has_run = True",
    ],
    ids=["open file", "late import", "thread", "in a library"],
)
def test_without_fork_a_process_with_a_lasting_mark_is_replaced(make_project, monkeypatch, mark):
    with worker_without_fork(make_project, monkeypatch, SAYS_PROCESS.format(mark)) as run_test:
        first, second = run_test(), run_test()
    assert first.startswith("ValueError") and second.startswith("ValueError")
    assert first != second


def test_without_fork_a_snippets_limits_do_not_bind_later_tests(make_project, monkeypatch):
    tests = "import gaps\ndef test_it():\n    open('.env').close()\n"
    with worker_without_fork(make_project, monkeypatch, tests) as run_test:
        assert run_test(Permissions(), after_snippet=True).startswith("FileNotFoundError")
