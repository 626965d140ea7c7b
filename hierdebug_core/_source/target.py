"""Turns `path.py::Class.method` or `path.py:LINE` into a function."""

import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._source.functions import Function, function_at, functions_in
from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import TEST_FOLDERS, Workspace

# The path is whatever comes before the last colon, so a drive letter stays part of it.
_WITH_LINE = re.compile(r"(?P<path>.+?):(?P<line>[0-9]{1,9})(?::[0-9]+)?", re.DOTALL)
_OVERLOAD = re.compile(r"^\s*@\s*(\w+\.)*overload\b", re.MULTILINE)
_MAX_LISTED = 5


def resolve_target(workspace: Workspace, target: str) -> Function:
    path, separator, name = target.partition("::")
    name = name.strip().removesuffix("()").replace("::", ".").replace(".<locals>.", ".")
    if separator and path and name:
        return _by_name(_read(workspace, path), path, name)
    if not separator and (found := _WITH_LINE.fullmatch(target)):
        return _by_line(_read(workspace, found["path"]), found["path"], int(found["line"]))
    raise HierdebugError(
        f"{target!r} does not name a function. Write path.py::function, path.py::Class.method "
        "or path.py:LINE.",
        slug="bad-target",
    )


def names_tests(workspace: Workspace, target: str) -> bool:
    """Whether it is what pytest takes and no one function: a folder, file, class or case."""
    file, _, name = target.partition("::")
    path = workspace.folder / file
    if not (file and os.path.exists(path)):
        return False
    inside = path.resolve() / "any.py" if path.is_dir() else path.resolve()
    if not (workspace.owns(inside) and (workspace.is_test(inside) or path.stem in TEST_FOLDERS)):
        return False
    is_class = name.rpartition("::")[2][:1].isupper() and "." not in name
    return not name or is_class or "[" in name


def line_in(target: str) -> int | None:
    """The line of a target that is written `path.py:LINE`."""
    found = None if "::" in target else _WITH_LINE.fullmatch(target)
    return int(found["line"]) if found else None


def definitions_named(source: SourceFile, qualname: str) -> list[Function]:
    """The functions with this qualified name, in order, without `@overload` stubs."""
    found = [function for function in functions_in(source) if function.qualname == qualname]
    return [function for function in found if not _is_stub(function)] or found


def _is_stub(function: Function) -> bool:
    decorators = function.source.lines[function.first_line - 1 : function.def_line - 1]
    return any(_OVERLOAD.match(line) for line in decorators)


def _read(workspace: Workspace, given: str) -> SourceFile:
    try:
        paths = [(base / given).resolve() for base in (workspace.folder, workspace.root)]
        path = next((path for path in paths if path in workspace.unsaved or path.is_file()), None)
        near = [] if path else _near(paths[0].name, _python_files(paths[0].parent))
    except (OSError, ValueError, RuntimeError):
        path, near = None, []
    if path is None:
        remedy = _suggest(str(Path(given).parent / name) for name in near)
        raise HierdebugError(
            f"There is no file {given!r} in {workspace.folder}. {remedy or 'Check the path.'}",
            slug="no-such-file",
        )
    return workspace.source(path)


def _python_files(folder: Path) -> list[str]:
    return [path.name for path in folder.glob("*.py")]


def _by_name(source: SourceFile, path: str, name: str) -> Function:
    qualnames = list(dict.fromkeys(function.qualname for function in functions_in(source)))
    wanted = (name, f"{name}.__init__")
    matches = [qualname for qualname in wanted if qualname in qualnames][:1] or [
        qualname for qualname in qualnames if qualname.endswith(tuple(f".{w}" for w in wanted))
    ]
    if len(matches) == 1:
        return _the_one_in_use(definitions_named(source, matches[0]))
    if matches:
        raise HierdebugError(
            f"{path} has several functions called {name}. Name one of them: {_listed(matches)}.",
            slug="ambiguous-target",
        )
    if methods := [qualname for qualname in qualnames if f".{name}." in f".{qualname}"]:
        raise HierdebugError(
            f"{name} in {path} is a class without __init__. Name a method: {_listed(methods)}.",
            slug="no-such-function",
        )
    near_names = _near(name.rpartition(".")[2], {q.rpartition(".")[2] for q in qualnames})
    near = _near(name, qualnames) or [q for q in qualnames if q.rpartition(".")[2] in near_names]
    remedy = _suggest(near) or (f"It has {_listed(qualnames)}." if qualnames else "Check the path.")
    raise HierdebugError(f"{path} has no function {name!r}. {remedy}", slug="no-such-function")


def _the_one_in_use(definitions: list[Function]) -> Function:
    """A property's getter; otherwise the last definition, which replaces the earlier ones."""
    return definitions[0] if _is_accessor(definitions[-1]) else definitions[-1]


def with_accessors(function: Function) -> list[Function]:
    """A property's getter stands for its setter and deleter too, since they share its name."""
    namesakes = definitions_named(function.source, function.qualname)
    return [function, *([] if _is_accessor(function) else filter(_is_accessor, namesakes))]


def _is_accessor(function: Function) -> bool:
    pattern = rf"\s*@[\w.]*\b{re.escape(function.name)}\.(setter|deleter)\b"
    return bool(re.match(pattern, function.text))


def _by_line(source: SourceFile, path: str, line: int) -> Function:
    if function := function_at(source, line):
        is_stub = _is_stub(function)
        return definitions_named(source, function.qualname)[-1] if is_stub else function
    if not 1 <= line <= len(source.lines):
        cause = f"{path} has no line {line}: its lines are 1 to {len(source.lines)}."
    else:
        cause = f"Line {line} of {path} is not in a function."
    nearest = min(
        functions_in(source),
        key=lambda other: min(abs(other.first_line - line), abs(other.last_line - line)),
        default=None,
    )
    remedy = "Name a file that has functions."
    if nearest:
        remedy = f"The nearest function is {nearest.qualname}, at line {nearest.def_line}."
    raise HierdebugError(f"{cause} {remedy}", slug="no-such-function")


def _near(name: str, names: Iterable[str]) -> list[str]:
    return difflib.get_close_matches(name, sorted(names), n=3, cutoff=0.7)


def _suggest(names: Iterable[str]) -> str:
    options = " or ".join(list(names)[:3])
    return f"Did you mean {options}?" if options else ""


def _listed(names: list[str]) -> str:
    rest = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")
