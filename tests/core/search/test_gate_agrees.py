"""After Apply, plain pytest shows nothing that the gate did not say."""

import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hierdebug_core import Progress
from hierdebug_core._runner.runner import Runner
from hierdebug_core._source.apply import apply_patch
from hierdebug_core._verify.gate import Verified
from tests.core.repair.support import changed_lines, run
from tests.core.search.support import opened

pytestmark = pytest.mark.slow

SHOP = """\
import sys

def fee(total):
    if total > 50:
        return 0
    return 5

if __name__ == "__main__":
    print(fee(int(sys.argv[-1])))
"""
HEADER = """\
import contextlib, io, os, runpy, shutil, subprocess, sys, pytest, shop
STATE = {}

def output(*command):
    return int(subprocess.check_output(command))

def through_runpy(total):
    sys.argv = ["shop.py", str(total)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path("shop.py", run_name="__main__")
    return int(printed.getvalue())

def test_edge():
    assert shop.fee(50) == 0
"""
# Each is a test that holds if fee({total}) is {fee}, reaching the code in its own way.
WAYS = {
    "import": "def test_{n}(): assert shop.fee({total}) == {fee}",
    "runpy": "def test_{n}(): assert through_runpy({total}) == {fee}",
    "-I": "def test_{n}(): assert output(sys.executable, '-I', 'shop.py', '{total}') == {fee}",
    "shell": (
        "def test_{n}():\n"
        "    line = f'PYTHONPATH=. {{sys.executable}} -m shop {total}'\n"
        "    assert output('sh', '-c', line) == {fee}"
    ),
    "copied": (
        "def test_{n}(tmp_path):\n"
        "    assert output(sys.executable, shutil.copy('shop.py', tmp_path), '{total}') == {fee}"
    ),
    "text": (
        "def test_{n}():\n"
        "    exec(open('shop.py').read(), names := {{'__name__': ''}})\n"
        "    assert names['fee']({total}) == {fee}"
    ),
    "order": (
        "def test_{n}_first(): STATE[{n}] = shop.fee({total})\n"
        "def test_{n}_second(): assert STATE[{n}] == {fee}"
    ),
    "xfail": "@pytest.mark.xfail(strict=True)\ndef test_{n}(): assert shop.fee({total}) == {fee}",
    "skip": "def test_{n}():\n    if shop.fee({total}) != {fee}: pytest.skip()",
    "cases": (
        "@pytest.mark.parametrize('case', range(1 + (shop.fee({total}) == {fee})))\n"
        "def test_{n}(case): assert case == 0"
    ),
}
TESTS = st.tuples(st.sampled_from(sorted(WAYS)), st.sampled_from([49, 50, 51]), st.booleans())


def plain_pytest(root):
    command = [sys.executable, "-B", "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    output = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    results = re.findall(r"(?m)^(\S+::\S+) ([A-Z]+)", output.stdout)
    return [{test for test, word in results if word == each} for each in ("PASSED", "FAILED")]


@pytest.mark.skipif(os.name == "nt", reason="needs a shell")
@settings(max_examples=12)
@given(st.lists(TESTS, min_size=2, max_size=4), st.sampled_from([">= 50", "> 48", "== 50"]))
def test_the_gates_verdict_is_plain_pytests(tests, condition):
    bodies = (
        WAYS[way].format(n=n, total=total, fee=0 if (total > 50) == holds else 5)
        for n, (way, total, holds) in enumerate(tests)
    )
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        for name, text in {"shop.py": SHOP, "test_shop.py": HEADER + "\n".join(bodies)}.items():
            (root / name).write_text(text)
        passed_before, failed_before = plain_pytest(root)
        with opened(root, "shop.py::fee", tests=["test_shop.py::test_edge"]) as project:
            verdict = project.verify({"> 50": condition})
            apply_patch(project.patch({"> 50": condition}))
        passed, failed = plain_pytest(root)
    assert "test_shop.py::test_edge" in failed_before & passed
    assert isinstance(verdict, Verified) == (passed_before <= passed)
    if isinstance(verdict, Verified):
        seen = verdict.verification
        assert {*seen.still_failing, *seen.other_failing} == failed
        assert (set(seen.now_passing), seen.still_passing) == (
            failed_before & passed,
            len(passed_before),
        )


GAP = "def gap(a, b):\n    return a + b\n"
TEST = "import pytest\nfrom gaps import gap\ndef test_it():\n    assert gap(9, 2) == 7\n"


def test_the_message_names_what_would_fail_and_counts_what_was_not_run(make_project):
    more = (
        "def test_unrelated(): assert False\n"
        "@pytest.mark.xfail(strict=True)\ndef test_known(): assert gap(1, 1) == 0\n"
        "def test_left_out(): assert gap(1, 1) == 2\n"
    )
    root = make_project({"gaps.py": GAP, "test_gaps.py": TEST + more})
    outcome = run(root, pytest_args=["-k", "not left_out"])
    assert (outcome.status, changed_lines(outcome)) == ("fixed", ["return a - b"])
    assert "with or without the edit: test_gaps.py::test_unrelated." in outcome.message
    assert "xfailed without it: test_gaps.py::test_known." in outcome.message
    assert "1 test was deselected" in outcome.message


def test_a_plugin_that_selects_tests_does_not_narrow_the_gate(make_project):
    like_testmon = """
        def pytest_addoption(parser):
            parser.addoption("--no-testmon", action="store_true", dest="no-testmon")

        def pytest_collection_modifyitems(config, items):
            items[1:] = items[1:] if config.getoption("no-testmon") else []
    """
    tests = f"{TEST}def test_old(): assert gap(1, 1) == 2\n"
    root = make_project({"gaps.py": GAP, "test_gaps.py": tests, "conftest.py": like_testmon})
    with opened(root, "gaps.py::gap") as project:
        assert project.verify({"+": "-"}).reason == "it breaks test_gaps.py::test_old"


def test_a_test_that_cannot_run_beside_itself_is_not_flaky(make_project, monkeypatch):
    monkeypatch.setattr(Runner, "_cores", lambda _: 2)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    tests = (
        f"import socket, time\n{TEST}def test_old():\n"
        "    assert gap(1, 1) == 2\n"
        f"    with socket.create_server({address}):\n"
        "        time.sleep(0.3)\n"
    )
    with opened(make_project({"gaps.py": GAP, "test_gaps.py": tests}), "gaps.py::gap") as project:
        assert project.verify({"+": "-"}).reason == "it breaks test_gaps.py::test_old"


def test_without_fork_a_test_that_cannot_run_twice_is_not_flaky(make_project, monkeypatch):
    monkeypatch.setenv("HIERDEBUG_NO_FORK", "1")
    tests = (
        f"import sys\n{TEST}def test_old():\n"
        "    assert not hasattr(sys, 'registered')\n"
        "    sys.registered = True\n"
        "    assert gap(1, 1) == 2\n"
    )
    with opened(make_project({"gaps.py": GAP, "test_gaps.py": tests}), "gaps.py::gap") as project:
        assert project.verify({"+": "-"}).reason == "it breaks test_gaps.py::test_old"


@pytest.mark.parametrize("forks", [True, False])
def test_ids_that_change_from_run_to_run_are_the_same_tests(make_project, monkeypatch, forks):
    monkeypatch.setenv("HIERDEBUG_NO_FORK", "" if forks else "1")
    tests = """
        import pytest, uuid
        from gaps import gap

        @pytest.mark.parametrize("key", [uuid.uuid4().hex, "k" * 32, uuid.uuid4().hex])
        class TestKeys:
            def test_fails(self, key): assert gap(len(key), 2) == 30
            def test_passes(self, key): assert gap(len(key), 0) == 32
    """
    with opened(make_project({"gaps.py": GAP, "test_gaps.py": tests}), "gaps.py::gap") as project:
        seen = project.verify({"+": "-"}).verification
        assert (list(seen.now_passing), seen.still_passing) == (project.problem.goals, 3)


def test_an_id_that_changes_only_later_is_the_same_test(make_project, tmp_path):
    clock = tmp_path / "clock"
    clock.write_text("noon")
    tests = f"""
        import pytest
        from gaps import gap

        def test_fails(): assert gap(5, 2) == 3

        @pytest.mark.parametrize("time", ["never", open({str(clock)!r}).read()])
        def test_passes(time): assert gap(1, 0) == 1
    """
    with opened(make_project({"gaps.py": GAP, "test_gaps.py": tests}), "gaps.py::gap") as project:
        assert project.verify({"+": "-"}).verification.still_passing == 2
        clock.write_text("dusk")
        assert project.verify({"+": "-"}).verification.still_passing == 2


def test_an_id_that_the_edit_changes_is_another_test(make_project):
    tests = """
        import pytest, uuid
        from gaps import gap

        def test_fails(): assert gap(5, 2) == 3

        @pytest.mark.parametrize("key", [uuid.uuid4().hex, gap(4, 3)])
        def test_passes(key): assert key
    """
    with opened(make_project({"gaps.py": GAP, "test_gaps.py": tests}), "gaps.py::gap") as project:
        assert project.verify({"+": "-"}).reason == "test_gaps.py::test_passes[7] vanishes"


def test_a_test_that_is_only_slow_is_not_fixed(make_project):
    code = """
        import time

        def wait(seconds):
            until = time.process_time() + seconds
            while time.process_time() < until:
                pass
            return "done"
    """
    tests = "from waits import wait\ndef test_it(): assert wait(3) == 'done'\n"
    root = make_project({"waits.py": code, "test_waits.py": tests})
    # With this budget, the search takes 2 s of CPU for a hang.
    with opened(root, "waits.py::wait", budget=6) as project:
        verdict = project.verify({"+ seconds": "- seconds"})
    assert (type(verdict).__name__, verdict.report.test) == ("OnlySlow", "test_waits.py::test_it")


def test_an_endless_loop_is_mended_and_the_message_says_so(make_project):
    files = {
        "loops.py": "def down(n):\n    while n > 0:\n        n += 1\n    return n\n",
        "test_loops.py": "from loops import down\ndef test_it():\n    assert down(3) == 0\n",
    }
    events = []
    outcome = run(make_project(files), test_timeout=0.5, on_event=events.append)
    assert (outcome.status, changed_lines(outcome)) == ("fixed", ["n -= 1"])
    assert "test_loops.py::test_it did not finish" in outcome.message
    said = [each.message for each in events if isinstance(each, Progress)]
    assert any("allowing 0.5 s for a test that seems to hang" in each for each in said)
