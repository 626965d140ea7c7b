"""Tests run in a copy of the project, which they take for the real thing and can't get out of."""

import io
import os
import stat
import subprocess
import sys
import sysconfig
import time
import zipfile
from pathlib import Path

import pytest

from hierdebug_core import Session
from hierdebug_core._runner.copy import mirror
from hierdebug_core._runner.copy.mirror import Mirror
from tests.core.repair.support import changed_lines, request_for, run, snapshot
from tests.core.robustness.test_layouts import environment_at
from tests.core.search.support import opened

pytestmark = pytest.mark.windows
slow = pytest.mark.slow
posix = pytest.mark.skipif(os.name == "nt", reason="needs links or shell scripts")

GAP = "def gap(a, b):\n    return a + b\n"
TEST = "from gaps import gap\ndef test_it():\n    assert gap(9, 2) == 7\n"
BOOK = """
    import json, os

    def save(rows):
        with open(os.environ.get("BOOK", "book.json"), "w") as file:
            json.dump(rows, file)

    def without(name):
        with open(os.environ.get("BOOK", "book.json")) as file:
            rows = json.load(file)
        save([row for row in rows if row != name])
        save(rows)
        return len(rows)
"""
BOOK_FILES = {
    "book.py": BOOK,
    "test_book.py": "from book import *\ndef test_it():\n    assert without('b') == 2\n",
}
ROWS = '["a", "b", "c"]'


def test_a_mirror_follows_the_source_and_undoes_what_was_done_to_it(make_project, tmp_path):
    root = make_project({"a.py": "1", "kept/b.txt": "2", "gone/c.txt": "3", "same.txt": "4"})
    copy = Mirror(root, tmp_path / "copy", lambda: None)
    copy.refresh({root / "a.py": b"unsaved"})
    assert (tmp_path / "copy/a.py").read_text() == "unsaved"
    untouched = (tmp_path / "copy/same.txt").stat()
    (root / "gone/c.txt").unlink()
    (root / "gone").rmdir()
    (root / "new.txt").write_text("5")
    (tmp_path / "copy/kept/b.txt").write_text("x")
    (tmp_path / "copy/kept/stray").mkdir()
    copy.refresh({})
    assert relative(tmp_path / "copy") == relative(root)
    assert not {"gone", "stray"} & {path.name for path in (tmp_path / "copy").rglob("*")}
    assert (tmp_path / "copy/same.txt").stat().st_ctime_ns == untouched.st_ctime_ns


def test_a_read_only_file_is_replaced_and_removed_like_any_other(make_project, tmp_path):
    root = make_project({"a.py": "1", "kept/b.txt": "2"})
    for name in ("a.py", "kept/b.txt"):
        (root / name).chmod(stat.S_IREAD)
    copy = Mirror(root, tmp_path / "copy", lambda: None)
    copy.refresh({root / "a.py": b"unsaved"})
    assert (tmp_path / "copy/a.py").read_text() == "unsaved"
    mirror.remove(tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def relative(root):
    return {path.relative_to(root): data for path, data in snapshot(root).items()}


@posix
def test_what_is_large_or_not_the_projects_own_is_linked(make_project, tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "_COPIED_BYTES", 100)
    large = "#" * 200
    files = {"big.csv": large, "big.py": large, "env/pyvenv.cfg": "", ".git/HEAD": "", "a.txt": ""}
    root = make_project(files)
    (root / "alias.txt").symlink_to(root / "a.txt")
    Mirror(root, copy := tmp_path / "copy", lambda: None).refresh({})
    links = {path.name: path.resolve() for path in copy.iterdir() if path.is_symlink()}
    outside = {name: root / name for name in ("big.csv", "env", ".git")}
    assert links == outside | {"alias.txt": copy / "a.txt"}


@slow
@pytest.mark.parametrize("where", ["inside", "inside and large", "outside"])
def test_no_candidate_harms_a_file_that_the_tests_rewrite_or_sees_anothers_harm(
    make_project, tmp_path, monkeypatch, where
):
    root = make_project(BOOK_FILES)
    book = (tmp_path if where == "outside" else root) / "book.json"
    book.write_text(ROWS)
    if "large" in where:
        monkeypatch.setattr(mirror, "_COPIED_BYTES", 0)
    request, code = request_for(root, env={"BOOK": str(book)}), (root / "book.py").read_text()
    with Session() as session:
        for _ in range(2):
            emptying = code.replace("    save(rows)\n", "    save([])\n")
            trial = session.try_patch(request, {root / "book.py": emptying})
            assert (trial.failing[0].actual, book.read_text()) == ("3", ROWS)
        right = code.replace("len(rows)", "len(rows) - 1")
        assert session.try_patch(request, {root / "book.py": right}).result == "passes"


@slow
def test_a_whole_search_leaves_such_a_file_as_it_was(make_project):
    outcome = run(make_project({**BOOK_FILES, "book.json": ROWS}), budget=10)
    assert outcome.stats.candidates > 10


@slow
def test_a_file_outside_is_put_back_even_if_the_host_is_killed(make_project, tmp_path):
    (book := tmp_path / "book.json").write_text(ROWS)
    root = make_project(BOOK_FILES)
    harmful = (root / "book.py").read_text().replace("return len", "save([]); return 9**9**9+len")
    code = (
        "import hierdebug_core as h, pathlib, sys\n"
        "settings = h.Settings(python=sys.executable, model='none')\n"
        "request = h.Request(folder=pathlib.Path(), settings=settings)\n"
        f"h.Session().try_patch(request, {{pathlib.Path('book.py'): {harmful!r}}})"
    )
    environment = os.environ | {"BOOK": str(book), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with subprocess.Popen([sys.executable, "-c", code], cwd=root, env=environment) as host:
        while book.read_text() != "[]":
            assert host.poll() is None
            time.sleep(0.01)
        host.kill()
    for _ in range(600):
        time.sleep(0.05 * (book.read_text() != ROWS))
    assert book.read_text() == ROWS


@slow
def test_pytests_own_options_write_nothing(make_project, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    root = make_project({"gaps.py": GAP, "test_gaps.py": TEST, "keep/x": "x", "out.xml": "mine"})
    options = [f"--debug={notes}", "--basetemp=keep", "--junitxml=out.xml", "--log-file=keep/x"]
    assert run(root, pytest_args=options).status == "fixed"
    assert notes.read_text() == "mine"


@slow
@posix
def test_paths_above_the_project_and_absolute_ones_mean_what_they_did(make_project, tmp_path):
    (tmp_path / "seven.txt").write_text("7")
    root = tmp_path / "project"
    tests = f"""
        import sys, pytest
        sys.path.insert(0, {str(root / "src")!r})
        from gaps import gap

        @pytest.mark.parametrize("path", [__file__, {str(root / "src")!r}])
        def test_it(path):
            assert gap(9, 2) == int(open("../seven.txt").read()), __file__
    """
    make_project({"src/gaps.py": GAP, "test_gaps.py": tests})
    outcome = run(root, pytest_args=[str(root / "test_gaps.py")])
    assert (outcome.status, changed_lines(outcome)) == ("fixed", ["return a - b"])
    assert str(root / "test_gaps.py") in outcome.failing[0].message


FINDER = """
import importlib.util, sys

class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "gaps" else None

sys.meta_path.append(Finder)
"""
PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"


def write_script(python, name, code):
    """Beside the interpreter, in the form that pip gives a console script."""
    line = f"#!{python} -IB\n".encode()
    if os.name != "nt":
        python.with_name(name).write_bytes(line + code.encode())
        python.with_name(name).chmod(0o755)
        return
    launcher = Path(sysconfig.get_path("purelib"), "pip/_vendor/distlib/t64.exe").read_bytes()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("__main__.py", code)
    python.with_name(f"{name}.exe").write_bytes(launcher + line + archive.getvalue())


@slow
@pytest.mark.parametrize("style", ["a path", "an import hook"])
@pytest.mark.parametrize("home", ["project/.venv", "elsewhere"])
def test_an_editable_install_leads_to_the_edited_copy_even_for_an_isolated_python(
    make_project, tmp_path, style, home
):
    tests = TEST + (
        "import subprocess, sys\n"
        "def test_isolated():\n"
        "    code = 'import gaps; assert gaps.gap(6, 6) in (0, 12)'\n"
        "    assert subprocess.call([sys.executable, '-I', '-B', '-c', code]) == 0\n"
        "def test_script():\n"
        "    assert subprocess.check_output(['gap-tool'], text=True) == '4\\n'\n"
    )
    root = make_project({"src/gaps.py": GAP, "tests/test_gaps.py": tests})
    packages, python = environment_at(tmp_path / home), tmp_path / home / PYTHON
    if style == "a path":
        (packages / "gaps.pth").write_text(str(root / "src"))
    else:
        (packages / "__editable__.gaps.pth").write_text("import __editable___gaps_finder")
        (packages / "__editable___gaps_finder.py").write_text(
            FINDER.format(str(root / "src/gaps.py"))
        )
    write_script(python, "gap-tool", "import gaps\nprint(gaps.gap(4, 0))\n")
    with opened(root, "src/gaps.py::gap", python=str(python)) as project:
        isolated = project.verify({"a + b": "a - b + (a == b)"})
        assert isolated.reason == "it breaks tests/test_gaps.py::test_isolated"
        assert project.verify({"a + b": "a - b + (b == 0)"}).reason.endswith("::test_script")
        assert project.verify({"a + b": "a - b"}).verification.still_passing == 2
