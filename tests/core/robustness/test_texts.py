"""Source text and replies in forms that are easy to overlook."""

import ast
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hierdebug_core import HierdebugError
from hierdebug_core._propose.model.replies import program_in
from hierdebug_core._settings import Settings
from hierdebug_core._source.functions import functions_in
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import FileChange, Patch
from hierdebug_core._source.text import SourceFile
from tests.programs import git_program


@pytest.mark.parametrize("distance, is_readable", [(0, False), (2, True), (5, True)])
def test_git_applies_the_diff_of_a_file_that_is_not_utf_8(tmp_path, distance, is_readable):
    subprocess.run([git_program(), "init", "-q"], cwd=tmp_path, check=True)
    root = tmp_path / "sub folder"
    root.mkdir()
    template = b"# coding: latin-1\n# caf\xe9" + b"\npass" * distance + b"\nx = %d\npass\n"
    patch = Patch()
    for name, data in {"a b.py": template % 1, "z.py": b"x = 1\n"}.items():
        (root / name).write_bytes(data)
        source = SourceFile.read(root / name)
        patch = patch.then(FileChange(source, source.with_text(source.text.replace("= 1", "= 2"))))
    diff = patch.diff(root)
    subprocess.run([git_program(), "apply"], input=diff.encode(), cwd=root, check=True)
    assert [change.path.read_bytes() for change in patch] == [template % 2, b"x = 2\n"]
    assert ("GIT binary patch" not in diff) == is_readable


@pytest.mark.parametrize(
    "start",
    [
        "def f[T: (int, str), *Ts](a, b):\n    ",
        "def f(a, b):\n    type Pair[T] = tuple[T, T]; ",
        'def f(a, b):\n    f"{a["é"]} {"\\n".join(b)}"; ',
        "def f(a, b):\n    t'{a}'; ",
        "def f(a, b):\n    try: pass\n    except KeyError, OSError: ",
    ],
)
def test_syntax_newer_than_our_python_is_read_in_place(start):
    source = SourceFile(Path("new.py"), start + "return a + b\n")
    (function,) = functions_in(source)
    (returned,) = (node for node in ast.walk(function.node) if isinstance(node, ast.Return))
    assert source.text[slice(*function.span(returned))] == "return a + b"


def noise(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=25).map("".join)


CODE = noise(
    *("def f(x):", "def g[T](y):", "class C:", "import os", "from a import *", "type X = ", "@"),
    *("\n", "\n    ", "\n\t", "\r", "\f", "\\", "\0", "```", "```python\n", '"""', "'", "#"),
    *("return g(x)", "f(x)", 'f"{', '}"', "(", ")", ",", "except A, B:", "try:", "é"),
)


@given(CODE)
def test_any_text_parses_or_gives_nothing(text):
    assert isinstance(parse(text), ast.Module | None)


@given(CODE, st.sampled_from(["", "def f(x):\n    return g(x)\n"]), st.booleans())
def test_any_reply_gives_only_whole_functions(reply, start, cut_off):
    (about,) = functions_in(SourceFile(Path("f.py"), "def f(x):\n    return x\n"))
    program = program_in(start + reply, about, cut_off=cut_off)
    for name, lines in program.functions.items():
        assert lines[0].defines == name
        assert program.reached_from(name)[-1] == name


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(list(Settings.model_fields)) | st.text(), VALUES))
def test_any_settings_are_taken_or_refused_with_their_origin(values):
    try:
        settings = Settings.parse(values, origin="The file")
    except HierdebugError as error:
        assert str(error).startswith("The file ")
    else:
        assert settings.model_fields_set <= Settings.model_fields.keys()
