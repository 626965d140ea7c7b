"""The gate saves time where it can, and comes to the verdict that it would have without."""

import time

import pytest

from hierdebug_core import Cancelled
from hierdebug_core._runner.runner import ORIGINAL, Runner
from hierdebug_core._verify.gate import Flaky, Rejected, Verified
from tests.core.search.support import opened

pytestmark = pytest.mark.slow

SIZES = "def sizes():\n    return list(range(3))\n"
COUNT = "from sizes import sizes\ndef test_count():\n    assert len(sizes()) == 2\n"
HAS_TWO = "from sizes import sizes\ndef test_has_two():\n    assert 2 in sizes()\n"
TWO = {"range(3)": "range(2)"}


@pytest.fixture
def processes(monkeypatch):
    """For each of the gate's processes so far, whether it is guarded and what it leaves out."""
    started, usual = [], Runner.on_real_files

    def on_real_files(self, sources, guard, *more, left_out=(), **options):
        started.append((guard is not None, len(left_out)))
        return usual(self, sources, guard, *more, left_out=left_out, **options)

    monkeypatch.setattr(Runner, "on_real_files", on_real_files)
    monkeypatch.setattr(Runner, "has_spare_core", True)
    return started


def run_ahead(project):
    return project.gate._suite_runs._ahead.result()


def test_the_run_without_the_edit_is_made_ahead_and_binds(make_project, processes):
    root = make_project({"sizes.py": SIZES, "test_a.py": COUNT, "test_b.py": HAS_TWO})
    with opened(root) as project, project.gate.getting_ready(project.problem):
        run_ahead(project)
        assert processes == [(False, 0)]
        verdict = project.verify(TWO)
    assert (type(verdict), verdict.reason) == (Rejected, "it breaks test_b.py::test_has_two")
    assert processes == [(False, 0), (True, 0)]


def test_a_test_saved_during_the_search_binds_too(make_project, processes):
    root = make_project({"sizes.py": SIZES, "test_a.py": COUNT})
    with opened(root) as project, project.gate.getting_ready(project.problem):
        run_ahead(project)
        (root / "test_b.py").write_text(HAS_TWO)
        verdict = project.verify(TWO)
    assert (type(verdict), verdict.reason) == (Rejected, "it breaks test_b.py::test_has_two")


def test_a_test_that_fails_only_in_the_run_ahead_binds_too(make_project, processes, tmp_path):
    upset = tmp_path / "upset"
    tests = f"{HAS_TWO}    assert not __import__('os').path.exists({str(upset)!r})\n"
    root = make_project({"sizes.py": SIZES, "test_a.py": COUNT, "test_b.py": tests})
    with opened(root) as project:
        upset.touch()
        with project.gate.getting_ready(project.problem):
            run_ahead(project)
            upset.unlink()
            verdict = project.verify(TWO)
    assert (type(verdict), verdict.reason) == (Rejected, "it breaks test_b.py::test_has_two")


def test_a_suite_that_writes_outside_is_not_run_ahead(make_project, processes, tmp_path):
    writes = f"def test_writes():\n    open({str(tmp_path / 'log')!r}, 'a').close()\n"
    root = make_project({"sizes.py": SIZES, "test_a.py": COUNT + writes})
    with opened(root) as project, project.gate.getting_ready(project.problem):
        pass
    assert processes == []


def test_a_test_that_runs_a_command_waits_for_the_run_ahead(make_project, processes, tmp_path):
    log = tmp_path / "log"
    script = f"import time; log = open({str(log)!r}, 'a', 1); print(1, file=log); time.sleep(1)"
    command = f"[sys.executable, '-I', '-c', {script + '; print(2, file=log)'!r}]"
    runs = f"import subprocess, sys\ndef test_runs():\n    subprocess.run({command})\n"
    with opened(make_project({"sizes.py": SIZES, "test_a.py": COUNT + runs})) as project:
        baseline = project.problem.baseline
        assert baseline.quiet_tests == {"test_a.py::test_count"}
        log.write_text("")
        with project.gate.getting_ready(project.problem):
            while not log.read_text():
                assert not project.gate._suite_runs._ahead.done()
                time.sleep(0.02)
            orders = [baseline.order("test_a.py::test_runs", patiently=True)]
            project.inquiry.runner.run_tests(orders, ORIGINAL, baseline.rules_for(ORIGINAL, ()))
    assert log.read_text().split() == ["1", "2", "1", "2"]


def test_a_run_ahead_that_nobody_needs_is_ended(make_project, processes, tmp_path):
    hold = tmp_path / "hold"
    waits = f"import os, time\nwhile os.path.exists({str(hold)!r}): time.sleep(0.05)\n"
    with opened(make_project({"sizes.py": SIZES, "test_a.py": waits + COUNT})) as project:
        hold.touch()
        with project.gate.getting_ready(project.problem):
            ahead = project.gate._suite_runs._ahead
        assert isinstance(ahead.exception(), Cancelled)
        assert not project.inquiry.runner.launcher.for_gate._running


CHANCY = "import sys\nfrom sizes import sizes\ndef test_count():\n    set()\n    assert {}\n"


def test_luck_is_tried_with_only_the_mended_tests_file(make_project, processes):
    tests = CHANCY.format("len(sizes()) == 2")
    files = {"sizes.py": SIZES, "test_a.py": tests, "test_b.py": "def test_other(): pass\n"}
    with opened(make_project(files)) as project:
        assert isinstance(project.verify(TWO), Verified)
    assert [left_out for _, left_out in processes] == [0, 0, *[1] * 6]


def test_a_test_that_needs_another_files_import_is_not_called_flaky(make_project):
    other = "import sys\nsys.wanted = 2\ndef test_other(): pass\n"
    tests = CHANCY.format("len(sizes()) == sys.wanted")
    with opened(make_project({"sizes.py": SIZES, "test_a.py": tests, "test_b.py": other})) as p:
        assert isinstance(p.verify(TWO), Verified)


def test_bad_luck_in_one_process_is_enough(make_project, monkeypatch, tmp_path):
    unlucky, usual, count = tmp_path / "unlucky", Runner.on_real_files, iter(range(100))

    def on_real_files(*arguments, **options):
        # The fifth is the second of those that try the edit again.
        unlucky.write_text("yes" * (next(count) == 4))
        return usual(*arguments, **options)

    monkeypatch.setattr(Runner, "on_real_files", on_real_files)
    unlucky.touch()
    tests = CHANCY.format(f"len(sizes()) == 2 and not open({str(unlucky)!r}).read()")
    files = {"sizes.py": SIZES, "test_a.py": tests, "test_b.py": "def test_other(): pass\n"}
    with opened(make_project(files)) as project:
        assert project.verify(TWO) == Flaky("test_a.py::test_count")
