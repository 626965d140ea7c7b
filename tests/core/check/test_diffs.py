"""Diffs and uncommitted changes become the same contents that git would make of them."""

import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hierdebug_core import HierdebugError
from hierdebug_core._source.incoming.placing import edit_from
from hierdebug_core._source.incoming.uncommitted import uncommitted_edit
from hierdebug_core._source.workspace import Workspace
from tests.core.check.support import commit, diff_of, edit, git

TEXT = b"one\ntwo\nthree\n\nfour\n"
FILES = {"a.py": TEXT, "old name.txt": b"".join(b"%d\n" % n for n in range(20)), "gone.py": b"x\n"}
EDITS = {
    "a.py": b"one\n2\nthree\n\nfour",
    "old name.txt": None,
    "data/né w.txt": FILES["old name.txt"] + b"more\n",
    "gone.py": None,
    "pkg/__init__.py": b"",
    "logo.bin": b"\0\1\2" * 40,
    "latin.py": b"# coding: latin-1\nname = '\xe9'\r\n",
}


def contents(root, side):
    return {path.relative_to(root).as_posix(): data for path, data in side.items()}


def after(root, diff, folder=""):
    return contents(root, edit_from(diff, Workspace(root / folder)).after)


@pytest.mark.parametrize("options", [(), ("--no-renames",), ("-U0",), ("--no-prefix",)])
def test_all_that_git_writes(make_project, options):
    root = make_project(FILES)
    assert after(root, diff_of(root, EDITS, "--binary", *options)) == EDITS


def test_a_diff_that_is_applied_already_is_taken_back(make_project):
    root = make_project(FILES)
    diff = diff_of(root, EDITS, "--binary")
    edit(root, EDITS)
    found = edit_from(diff, Workspace(root))
    assert found.is_applied
    assert contents(root, found.before) == {name: FILES.get(name) for name in EDITS}


def test_lines_added_at_the_end_are_not_added_twice(make_project):
    root = make_project(FILES)
    diff = diff_of(root, {"a.py": TEXT + b"five\n"})
    assert after(root, diff) == {"a.py": TEXT + b"five\n"}
    edit(root, {"a.py": TEXT + b"five\n"})
    assert after(root, diff) == {"a.py": TEXT + b"five\n"}


HUNK = " one\n-two\n+2\n three\n"
PLAIN = f"--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@\n{HUNK}"


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "diff",
    [
        PLAIN.removesuffix("\n"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace("-1,3 +1,3", "-40,1 +40,9") + "\n four\n\n",
        PLAIN.replace("@@ -1,3 +1,3 @@", "@@"),
        f"Here it is:\n- a list\n```diff\n{PLAIN}```\n- and more\n",
        f"From 1a\nSubject: x\n\n---\n a.py | 2 +-\n\n{PLAIN}-- \n2.40.0\n",
        f"--- a.py.orig\t2024-01-01\n+++ a.py\t2024-01-02\n@@ -1,3 +1,3 @@\n{HUNK}",
        f"--- before/a.py\n+++ after/a.py\n@@ -1,3 +1,3 @@\n{HUNK}",
    ],
)
def test_what_people_and_models_write(make_project, diff, newline):
    root = make_project({"a.py": TEXT.replace(b"\n", newline)})
    assert after(root, diff) == {"a.py": TEXT.replace(b"two", b"2").replace(b"\n", newline)}


def test_names_may_start_from_the_repository_or_the_current_folder(make_project):
    top = commit(make_project({"app/pytest.ini": "[pytest]", "app/src/a.py": TEXT, "note": "x\n"}))
    diff = diff_of(top, {"app/src/a.py": ("two", "2"), "note": "y\n"})
    found = edit_from(diff, Workspace(top / "app"))
    assert (list(found.after), found.left_out) == ([top / "app/src/a.py"], (top / "note",))
    assert list(after(top / "app", PLAIN, "src")) == ["src/a.py"]


LINES = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "++ d\n", "@@\n"]), min_size=1)


@given(old=LINES, new=LINES)
def test_any_diff_gives_its_new_side(tmp_path_factory, old, new):
    root = tmp_path_factory.mktemp("any")
    old, new = ["first\n", *old], ["last\n", *new]
    (root / "a.txt").write_bytes("".join(old).encode())
    diff = "".join(difflib.unified_diff(old, new, "a/a.txt", "b/a.txt"))
    assert after(root, diff) == {"a.txt": "".join(new).encode()}


@pytest.mark.parametrize(
    ("diff", "slug", "words"),
    [
        (" \n", "no-changes", "empty"),
        ("def f(): pass\n", "bad-patch", "git diff"),
        (f"@@ -1 +1 @@\n{HUNK}", "bad-patch", "names no file"),
        (PLAIN + "four\n-five\n", "bad-patch", "line 9 is in no hunk"),
        (PLAIN.replace("-two", "-deux"), "patch-does-not-apply", "a.py has no line 'deux'"),
        (PLAIN.replace("a.py", "b.py"), "patch-does-not-apply", "no file b.py"),
        ("--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+x\n", "patch-does-not-apply", "exists"),
        (PLAIN.replace("a.py", "../../a.py"), "outside-workspace", "outside"),
        ("diff --git a/x b/x\nBinary files a/x and b/x differ\n", "bad-patch", "binary"),
        ("diff --git a/a.py b/a.py\nold mode 100644\nnew mode 100755\n", "no-changes", "content"),
    ],
)
def test_a_bad_patch_is_refused_with_its_cause(make_project, diff, slug, words):
    with pytest.raises(HierdebugError, match=words) as raised:
        after(make_project(FILES), diff)
    assert raised.value.slug == slug


def test_uncommitted_changes_of_every_kind(make_project):
    others = {"typed.py": b"a\n", "crlf.py": b"a\n", ".gitignore": b"*.log\n"}
    root = commit(make_project({**FILES, **others}))
    litter = ("run.log", "__pycache__/a.pyc", "env/pyvenv.cfg", "env/bin/tool")
    edit(root, {**EDITS, "crlf.py": b"a\r\n", **dict.fromkeys(litter, b"x")})
    git(root, "add", "a.py", "logo.bin")
    found = uncommitted_edit(Workspace(root, {root / "typed.py": "b\n"}))
    assert contents(root, found.after) == {**EDITS, "typed.py": b"b\n"}
    assert contents(root, found.before) == {**{n: FILES.get(n) for n in EDITS}, "typed.py": b"a\n"}


def test_code_that_is_saved_with_other_line_ends_is_not_all_edited(make_project):
    root = commit(make_project(dict.fromkeys(("a.py", "b.py", "c.csv"), b"x\r\ny\r\n")))
    edit(root, {"a.py": b"x\nz\n", "b.py": b"x\ny\n", "c.csv": b"x\ny\n"})
    found = uncommitted_edit(Workspace(root))
    assert contents(root, found.before) == {"a.py": b"x\ny\n", "c.csv": b"x\r\ny\r\n"}


def test_where_there_are_no_uncommitted_changes_to_find(make_project):
    root = make_project(FILES)
    steps = {
        "no git repository": lambda: git(root, "init", "-q"),
        "no commit": lambda: commit(root),
    }
    for words, go_on in {**steps, "no uncommitted changes": lambda: None}.items():
        with pytest.raises(HierdebugError, match=words):
            uncommitted_edit(Workspace(root))
        go_on()
