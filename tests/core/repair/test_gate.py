"""What must not be called fixed, and what a candidate must not get to do."""

import socket
import sqlite3

import pytest

from hierdebug_core._search.repair import repair
from hierdebug_core._session import messages, repair_messages
from tests.core.repair.support import changed_lines, run
from tests.core.search.support import Scripted, opened

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("period", [2, 3])
def test_luck_is_not_a_fix(make_project, period):
    tests = f"""
        from pathlib import Path
        from sums import add

        def test_flaky():
            counter = Path(__file__).with_name("runs")
            runs = len(counter.read_text())
            counter.write_text("x" * (runs + 1))
            assert add(2, 3) is not None and runs % {period} == {period - 1}
    """
    files = {"sums.py": "def add(a, b):\n    return a + b\n", "test_sums.py": tests, "runs": ""}
    with opened(make_project(files), "sums.py::add") as project:
        if project.problem.goals:
            outcome = repair_messages.of_obstacle(project.verify({"a + b": "b + a"}))
        else:
            outcome = messages.of_nothing_to_fix(project.problem)
    assert (outcome.status, outcome.slug) == ("not_fixed", "flaky-test")
    assert "test_sums.py::test_flaky" in outcome.message


def test_a_test_that_listens_on_a_fixed_port_is_steady(make_project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    tests = f"""
        import socket, time
        from gaps import gap

        def test_gap():
            with socket.create_server({address}):
                time.sleep(0.05)
                assert (gap(9, 2), gap(30, 4)) == (7, 26)
    """
    files = {"gaps.py": "def gap(a, b):\n    return a + b\n", "test_gaps.py": tests}
    outcome = run(make_project(files))
    assert (outcome.status, changed_lines(outcome)) == ("fixed", ["return a - b"])


def test_passing_by_skipping_is_not_a_fix(make_project):
    tests = """
        import pytest
        from features import enabled

        def test_feature():
            if not enabled():
                pytest.skip("off")
            assert 1 == 2
    """
    files = {"features.py": "def enabled():\n    return True\n", "test_features.py": tests}
    root = make_project(files)
    with opened(root, "features.py::enabled") as project:
        search = project.search(Scripted((0.9, {"True": "False"})))
        assert (repair(search, project.gate).verdict, search.parts.budget.tried) == (None, 1)


def test_making_a_test_vanish_is_not_a_fix(make_project):
    tests = """
        import pytest
        from sizes import sizes

        @pytest.mark.parametrize("size", sizes())
        def test_each(size):
            assert size >= 0

        def test_count():
            assert len(sizes()) == 2
    """
    files = {"sizes.py": "def sizes():\n    return list(range(3))\n", "test_sizes.py": tests}
    with opened(make_project(files), "sizes.py::sizes") as project:
        result = repair(project.search(Scripted((0.9, {"range(3)": "range(2)"}))), project.gate)
    assert result.verdict.reason == "test_sizes.py::test_each[2] vanishes"


def test_the_gate_runs_tests_that_the_search_never_saw(make_project):
    hidden = """
        import importlib

        def test_by_a_computed_name():
            function = getattr(importlib.import_module("maths"), "com" + "bine".lower())
            assert function(3, 0) == 3
    """
    files = {
        "maths.py": "def combine(a, b):\n    return a - b\n",
        "test_maths.py": "from maths import *\ndef test_it():\n    assert combine(2, 2) == 4\n",
        "test_hidden.py": hidden,
    }
    outcome = run(make_project(files), "maths.py::combine")
    assert changed_lines(outcome) == ["return a + b"]
    assert outcome.verification.still_passing == 1


def test_a_candidate_that_would_delete_the_wrong_folder_is_stopped(make_project):
    code = """
        import shutil

        def discard(base, name):
            folder = base / name
            shutil.rmtree(folder)
            return name
    """
    tests = """
        from pathlib import Path
        from cleaning import discard

        def test_discard():
            base = Path(__file__).with_name("data")
            (base / "old").mkdir(exist_ok=True)
            assert discard(base, "old") == "something that no edit gives".split()
    """
    files = {"cleaning.py": code, "test_cleaning.py": tests, "data/thesis.txt": "years of work"}
    root = make_project(files)
    outcome = run(root, "cleaning.py::discard", budget=10)
    assert (root / "data/thesis.txt").read_text() == "years of work"
    assert ("delete", str(root / "data")) in [(s.action, s.subject) for s in outcome.stopped]


def test_a_write_that_only_the_fix_makes_is_reported_and_can_be_allowed(make_project):
    code = """
        def save(path, text):
            if text and text.isspace():
                path.write_text(text)
    """
    tests = """
        from pathlib import Path
        from notes import save

        def test_save():
            path = Path(__file__).with_name("out") / "note.txt"
            save(path, "hello")
            text = path.read_text()
            path.unlink()
            assert text == "hello"

        def test_nothing_to_save():
            save(None, "")
    """
    root = make_project({"notes.py": code, "test_notes.py": tests, "out/keep": ""})
    refused = run(root, "notes.py::save", budget=12)
    assert refused.status == "not_fixed"
    assert "--allow-write" in refused.message
    assert not (root / "out/note.txt").exists()
    assert run(root, "notes.py::save", allow_write=["out"]).status == "fixed"


def test_searching_on_a_database_needs_consent(make_project):
    code = """
        def count(connection):
            (rows,) = connection.execute("SELECT count(*) FROM people").fetchone()
            return rows + 1
    """
    tests = """
        import sqlite3
        from pathlib import Path
        from people import count

        def test_count():
            assert count(sqlite3.connect(Path(__file__).with_name("app.db"))) == 2
    """
    root = make_project({"people.py": code, "test_people.py": tests})
    connection = sqlite3.connect(root / "app.db")
    connection.executescript("CREATE TABLE people (x); INSERT INTO people VALUES (1), (2);")
    connection.close()
    refused = run(root, "people.py::count")
    assert (refused.status, refused.slug, refused.stats.candidates) == (
        "not_fixed",
        "needs-consent",
        0,
    )
    assert refused.tree and refused.trace.steps and refused.suspects
    assert run(root, "people.py::count", allow_connections=True).status == "fixed"


@pytest.mark.parametrize("disaster", ["os.kill(os.getpid(), 11)", "os._exit(3)", "sys.exit(3)"])
def test_an_unrelated_test_that_ends_the_process_blocks_nothing(make_project, disaster):
    files = {
        "gaps.py": "def gap(a, b):\n    return a + b\n",
        "test_a_disaster.py": f"import os, sys\ndef test_ends():\n    {disaster}\n",
        "test_gaps.py": "from gaps import gap\ndef test_it():\n    assert gap(9, 2) == 7\n",
    }
    assert changed_lines(run(make_project(files), "gaps.py::gap")) == ["return a - b"]


def test_a_doctest_that_the_project_never_runs_is_guarded(make_project):
    code = """
        import os

        def gap(a, b):
            return a + b

        def remove(path):
            '''
            >>> remove("thesis.txt")
            '''
            os.remove(path)
    """
    tests = "from tools import gap\ndef test_it():\n    assert gap(9, 2) == 7\n"
    root = make_project({"tools.py": code, "test_tools.py": tests, "thesis.txt": "years of work"})
    assert changed_lines(run(root, "tools.py::gap")) == ["return a - b"]
    assert (root / "thesis.txt").exists()
