"""Projects as they are configured, and set-ups that can't work."""

import os
import subprocess
import sys
import threading
import time
import venv

import psutil
import pytest

from hierdebug_core import Cancellation, Cancelled, HierdebugError, Request, Settings, debug
from tests.core.repair.support import changed_lines, run, snapshot

GAPS = {
    "gaps.py": "def gap(a, b):\n    return a + b\n",
    "test_gaps.py": "from gaps import gap\ndef test_it():\n    assert gap(9, 2) == 7\n",
}
SLEEPER = """
    import os, subprocess, sys, time
    from gaps import gap

    def test_sleeps():
        daemon = subprocess.Popen(
            [sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=True
        )
        with open(os.environ["PIDS"] + ".tmp", "w") as file:
            print(os.getppid(), os.getpid(), daemon.pid, file=file)
        os.rename(file.name, os.environ["PIDS"])
        time.sleep(60)
        gap(1, 1)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "addopts",
    [
        "-p xdist -p pytest_cov -x -n 2 --cov=. --cov-fail-under=100 --junitxml=report.xml",
        "-s -W error --lf --assert=plain",
    ],
)
def test_addopts_do_no_harm_and_leave_no_files(make_project, addopts):
    root = make_project({**GAPS, "pytest.ini": f"[pytest]\naddopts = {addopts}\n"})
    before = snapshot(root)
    assert changed_lines(run(root, "gaps.py::gap")) == ["return a - b"]
    assert snapshot(root) == before


@pytest.mark.slow
def test_without_fork(make_project, monkeypatch):
    monkeypatch.setenv("HIERDEBUG_NO_FORK", "1")
    assert changed_lines(run(make_project(GAPS), "gaps.py::gap", budget=60)) == ["return a - b"]


@pytest.mark.slow
def test_from_a_source_folder_of_a_src_layout(make_project):
    files = {
        "pytest.ini": "[pytest]\npythonpath = src\n",
        "src/gaps.py": GAPS["gaps.py"],
        "tests/test_gaps.py": GAPS["test_gaps.py"],
    }
    outcome = run(make_project(files) / "src", "gaps.py::gap")
    assert "+++ b/src/gaps.py" in outcome.to_json()["diff"]


@pytest.mark.parametrize(
    "files, options, slug, words",
    [
        ({"gaps.py": "def gap(a, b):\n    return a +\n"}, {}, "syntax-error", "gaps.py:2"),
        ({"test_gaps.py": ""}, {}, "no-tests", "--expect"),
        ({"test_gaps.py": "import absent, gaps\n"}, {}, "cannot-run", "absent"),
        ({"conftest.py": "import absent\n"}, {}, "cannot-run", "absent"),
        ({}, {"pytest_args": ["--nonsense"]}, "cannot-run", "--nonsense"),
        ({}, {"python": "/nowhere/python"}, "no-python", "/nowhere/python"),
        ({}, {"tests": ["test_gaps.py::test_is"]}, "no-such-test", "test_gaps.py::test_it?"),
        ({}, {"expect": ["gap(1 =="]}, "bad-expectation", "gap(1 =="),
        ({"pyproject.toml": "[tool.hierdebug]\nbudgte = 3\n"}, {}, "bad-settings", "budget?"),
        (
            {"pyproject.toml": "[tool.hierdebug]\nallow-connections = true\n"},
            {},
            "bad-settings",
            "only you",
        ),
    ],
)
@pytest.mark.slow
def test_errors_name_the_cause(make_project, files, options, slug, words):
    with pytest.raises(HierdebugError) as caught:
        run(make_project({**GAPS, **files}), "gaps.py::gap", **options)
    assert caught.value.slug == slug
    assert words in str(caught.value)


def test_the_projects_own_environment_is_preferred(make_project):
    root = make_project(GAPS)
    venv.create(root / ".venv")
    with pytest.raises(HierdebugError, match="can't import pytest") as caught:
        run(root, "gaps.py::gap", python=None)
    assert str(root / ".venv") in str(caught.value)


def test_an_installed_copy_is_named(make_project, tmp_path):
    installed = tmp_path / "site-packages"
    installed.mkdir()
    (installed / "gaps.py").write_text(GAPS["gaps.py"])
    root = make_project({"src/gaps.py": GAPS["gaps.py"], "test_gaps.py": GAPS["test_gaps.py"]})
    with pytest.raises(HierdebugError, match="an installed copy"):
        run(root, "src/gaps.py::gap", env={"PYTHONPATH": str(installed)})


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def pids(tmp_path, monkeypatch):
    monkeypatch.setenv("PIDS", str(tmp_path / "pids"))
    return tmp_path / "pids"


def all_gone(pids):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(alive(int(pid)) for pid in pids.read_text().split())


def test_cancelling_ends_every_process(make_project, pids):
    root = make_project({**GAPS, "test_gaps.py": SLEEPER})
    cancellation = Cancellation()

    def cancel_once_running():
        wait_for(pids.exists, 60)
        cancellation.cancel()

    threading.Thread(target=cancel_once_running).start()
    request = Request(folder=root, settings=Settings(python=sys.executable, model="none"))
    with pytest.raises(Cancelled):
        debug(request, cancellation=cancellation)
    wait_for(lambda: all_gone(pids), 5)


@pytest.mark.windows
@pytest.mark.slow
def test_killing_the_host_leaves_no_process_and_no_folder(make_project, tmp_path, pids):
    root = make_project({**GAPS, "test_gaps.py": SLEEPER})
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    code = "import hierdebug_core as h, pathlib; h.debug(h.Request(folder=pathlib.Path()))"
    environment = {**os.environ, "TMPDIR": str(temporary), "VIRTUAL_ENV": sys.prefix}
    with subprocess.Popen([sys.executable, "-c", code], cwd=root, env=environment) as host:
        wait_for(pids.exists, 60)
        host.kill()
    wait_for(lambda: all_gone(pids) and not any(temporary.iterdir()), 5)


@pytest.mark.slow
def test_a_thread_started_on_import_is_there_for_the_tests(make_project):
    code = """
        from concurrent.futures import ThreadPoolExecutor

        POOL = ThreadPoolExecutor(1)
        POOL.submit(int).result()

        def gap(a, b):
            return POOL.submit(int, a).result() + b
    """
    outcome = run(make_project({**GAPS, "gaps.py": code}), "gaps.py::gap", budget=60)
    assert changed_lines(outcome) == ["return POOL.submit(int, a).result() - b"]


@pytest.mark.slow
def test_helpers_and_fixtures_of_the_tests_are_never_edited(make_project):
    files = {
        "pytest.ini": "[pytest]\npythonpath = .\naddopts = -p shared -p no:cacheprovider\n",
        "gaps.py": "def gap(a):\n    return a\n",
        "shared.py": "import pytest\n@pytest.fixture\ndef left():\n    return 9 + 2\n",
        "unittests/helpers.py": "def right():\n    return 9 - 2\n",
        "unittests/test_gaps.py": """
            from gaps import gap
            from helpers import right

            def test_it(left):
                assert gap(left) == right()
        """,
    }
    outcome = run(make_project(files), budget=2)
    assert {suspect.file for suspect in outcome.suspects} == {"gaps.py"}
    assert {change.path.name for change in outcome.patch} <= {"gaps.py"}


def test_the_tests_never_see_the_endpoints_key(make_project, monkeypatch):
    monkeypatch.setenv("HIERDEBUG_API_KEY", "secret")
    root = make_project(
        {"keys.py": "import os\ndef key():\n    return os.getenv('HIERDEBUG_API_KEY')\n"}
    )
    outcome = run(root, "keys.py::key", action="tree", expect=["key() is None"])
    assert outcome.tree.cases[0].actual == "None"
