"""Makes a test of a call or a script that the user gives in place of one."""

import ast
import builtins
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._phrases import first_of
from hierdebug_core._protocol.requests import CALL, SCRIPT, CallTest, Home, ScriptTest
from hierdebug_core._source.functions import Function
from hierdebug_core._source.imports import module_of
from hierdebug_core._source.workspace import Workspace

# What these hold is seldom the function that is meant, and often a copy of it.
_SIDE_FOLDERS = frozenset({"build", "dist", "doc", "docs", "examples", "benchmarks", "scripts"})
_PYTHON = re.compile(r"(python|pypy)[\d.]*(\.exe)?")


def call_test(text: str, workspace: Workspace, target: Function | None) -> CallTest:
    """Without a target, the project's files are searched for the names in the call."""
    text = text.strip()
    expression = _parsed_call(text)
    names = _free_names(expression)
    if target:
        file = str(target.source.path)
        names = [n for n in names if not hasattr(builtins, n) and not _mentions(target, n)]
        found = [_homes_of(name, expression, workspace) for name in names]
        return CallTest(CALL + text, text, file, [each[0] for each in found if len(each) == 1])
    # A project may have its own `format`, but in `list(f(3))` that is Python's `list`.
    usual = [name for name in names if hasattr(builtins, name)]
    for wanted in ([name for name in names if name not in usual], usual):
        if found := [homes for name in wanted if (homes := _homes_of(name, expression, workspace))]:
            if len(found[0]) > 1:
                raise _ambiguous(found[0], workspace)
            homes = [each[0] for each in found if len(each) == 1]
            return CallTest(CALL + text, text, homes[0].file, homes)
    unknown = [name for name in names if name not in usual] or names
    raise HierdebugError(
        f"No module in {workspace.root} defines {' or '.join(unknown) or 'what ' + text + ' calls'}"
        ". Check the name, or give the function as the target, as in path.py::function.",
        slug="bad-call",
    )


def script_test(words: Sequence[str], workspace: Workspace) -> ScriptTest:
    if len(words) > 1 and _PYTHON.fullmatch(words[0]):
        words = words[1:]
    given, *arguments = words
    try:
        path = (workspace.folder / given).resolve()
        exists = path in workspace.unsaved or path.is_file()
    except (OSError, ValueError, RuntimeError):
        exists = False
    if not exists or any("\0" in each for each in arguments):
        raise HierdebugError(
            f"There is no script {given!r} in {workspace.folder}. Give a Python file and then its "
            'arguments, as in "crash.py data.csv".',
            slug="bad-script",
        )
    if not workspace.owns(path):
        raise HierdebugError(
            f"{path} is outside the project in {workspace.root}. Move it there, or start "
            "hierdebug in its project.",
            slug="bad-script",
        )
    first_line = "".join(workspace.source(path).lines[:1])
    if path.suffix not in (".py", ".pyw") and not re.match("#!.*(python|pypy|uv run)", first_line):
        raise HierdebugError(
            f"{given} is not a Python file. Give the Python script that it starts.",
            slug="bad-script",
        )
    test = SCRIPT + shlex.join(words)
    return ScriptTest(test, str(path), [given, *arguments], str(workspace.folder))


def _parsed_call(text: str) -> ast.expr:
    try:
        compile(text, "<call>", "eval", dont_inherit=True)
        expression = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise HierdebugError(
            f"The call {text!r} is not a Python expression. Write one like 'f(3)'.", slug="bad-call"
        ) from None
    if not any(isinstance(node, ast.Call) for node in ast.walk(expression)):
        raise HierdebugError(
            f"{text!r} calls nothing. Add its arguments in brackets, as in 'f(3)'.", slug="bad-call"
        )
    return expression


def _free_names(expression: ast.expr) -> list[str]:
    """In the order of the text."""
    nodes = list(ast.walk(expression))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    names.sort(key=lambda name: (name.lineno, name.col_offset))
    return list(dict.fromkeys(name.id for name in names if name.id not in own))


def _mentions(function: Function, name: str) -> bool:
    return bool(re.search(rf"^(\w.*)?\b{name}\b", function.source.text, re.MULTILINE))


def _homes_of(name: str, expression: ast.expr, workspace: Workspace) -> list[Home]:
    """The modules with that name, if it is used as one is. Or else those that define it."""
    bases = (node.value for node in ast.walk(expression) if isinstance(node, ast.Attribute))
    is_called = any(
        isinstance(node, ast.Call) and getattr(node.func, "id", "") == name
        for node in ast.walk(expression)
    )
    paths = list(_own_files(workspace))
    if not is_called and any(isinstance(base, ast.Name) and base.id == name for base in bases):
        modules = [path for path in paths if module_of(path).name == name]
        tops = [path for path in modules if not (module_of(path).parent / "__init__.py").exists()]
        if modules:
            return [Home(name, str(path), True) for path in _main(tops or modules, workspace)]
    definition = re.compile(rf"^((async +)?def|class) +{name}\b|^{name} *(:.*)?=(?!=)", re.M)

    def defines(path: Path) -> bool:
        unsaved = workspace.unsaved.get(path)
        text = unsaved.text if unsaved else workspace.imports.text(str(path))
        if not (unsaved or name.isascii()):
            text = text.encode("latin-1").decode(errors="replace")
        return name in text and bool(definition.search(text.removeprefix("\xef\xbb\xbf")))

    return [Home(name, str(path), False) for path in _main([*filter(defines, paths)], workspace)]


def _own_files(workspace: Workspace) -> Iterator[Path]:
    paths = dict.fromkeys([*map(Path, workspace.imports.files), *workspace.unsaved])
    return (path for path in paths if workspace.owns(path) and not workspace.is_test(path))


def _main(paths: Sequence[Path], workspace: Workspace) -> Sequence[Path]:
    main = [p for p in paths if workspace.relative(p).partition("/")[0] not in _SIDE_FOLDERS]
    return main or paths


def _ambiguous(homes: Sequence[Home], workspace: Workspace) -> HierdebugError:
    name, files = homes[0].name, [workspace.relative(Path(home.file)) for home in homes]
    function = "FUNCTION" if homes[0].is_module else name
    return HierdebugError(
        f"{name} could come from any of {first_of(files)}. Name the one "
        f"that you mean as the target, as in {files[0]}::{function}.",
        slug="ambiguous-target",
    )
