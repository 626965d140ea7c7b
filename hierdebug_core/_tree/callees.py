"""Finds the workspace functions that a function calls, without running anything."""

import ast
import builtins
import os
import re
from collections.abc import Container, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from hierdebug_core._errors import HierdebugError
from hierdebug_core._source.functions import Function, function_at
from hierdebug_core._source.target import definitions_named
from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.usage import last_line, last_name, walk_scope

if TYPE_CHECKING:
    from hierdebug_core._tree.inference import Inference

_DEFINED = re.compile(rb"\b(?:def|class|as)[ \t]+([\w\x80-\xff]+)")
_ALIAS = re.compile(rb"^[ \t]*(\w+) *= *[A-Za-z_][\w.]*\r?$", re.MULTILINE)
_IMPORTED_OR_ASSIGNED = re.compile(
    r"^[ \t]*(?:from\s+\S+\s+)?import\b[ \t]*(\([^)]*|.*)|^(\w+)\s*=", re.MULTILINE
)
_MAX_INDEXED_FILES = 5000
_MAX_INDEXED_FILE_BYTES = 4 * 1024 * 1024


class CalleeFinder:
    def __init__(
        self, workspace: Workspace, sys_path: Sequence[str], *, infers: bool = True
    ) -> None:
        """Unless it `infers`, it finds only the callees that a function's own file shows."""
        self._infers = infers
        self._workspace = workspace
        self._sys_path = sys_path

    def callees(self, function: Function, known: Container[str] = ()) -> list[tuple[int, Function]]:
        """Each call's line with the editable function that it reaches, in source order.

        Calls of a name in `known` are left out. Calling a class reaches its `__init__`.
        """
        if function.node is None:
            return []
        found: dict[tuple[int, object], tuple[int, Function]] = {}
        for call in walk_scope(function.node.body):
            if isinstance(call, ast.Call) and (name := last_name(call.func)) and name not in known:
                line = last_line(call.func)
                for callee in self._resolve(function, call.func, name):
                    if self._workspace.is_editable(callee.source.path):
                        found[line, callee.key] = line, callee
        return sorted(found.values(), key=lambda item: item[0])

    def _resolve(self, function: Function, called: ast.expr, name: str) -> Iterator[Function]:
        if nearby := _in_same_file(function, called, name):
            yield nearby
        elif self._infers and self._may_be_ours(function, called, name):
            source = function.source
            line = last_line(called)
            column = function.span(called)[1] - source.line_start(line) - 1
            for path, defined_at in self._inference.definitions(source, line, column):
                try:
                    callee = function_at(self._workspace.source(path), defined_at)
                except HierdebugError:
                    continue
                if callee and callee.first_line <= defined_at <= callee.def_line:
                    same_name = definitions_named(callee.source, callee.qualname)
                    yield callee if callee in same_name else same_name[-1]

    def _may_be_ours(self, function: Function, called: ast.expr, name: str) -> bool:
        if isinstance(called, ast.Name) and hasattr(builtins, name):
            imports = _imported_or_assigned(function.source)
            if imports.isdisjoint({name, "*"}):
                return False
        return self._defined_names is None or name in self._defined_names

    @cached_property
    def _inference(self) -> "Inference":
        # Importing jedi and its first answer take over a second.
        from hierdebug_core._tree.inference import Inference

        return Inference(self._workspace, self._sys_path)

    @cached_property
    def _defined_names(self) -> set[str] | None:
        """The workspace's function and class names with their aliases. None if it is too big."""
        names: set[bytes] = set()
        for count, path in enumerate(self._editable_files()):
            if count == _MAX_INDEXED_FILES:
                return None
            try:
                if path.is_file() and path.stat().st_size <= _MAX_INDEXED_FILE_BYTES:
                    names.update(_callable_names(path.read_bytes()))
            except OSError:
                continue
        for source in self._workspace.unsaved.values():
            names.update(_callable_names(source.text.encode(errors="replace")))
        return {name.decode(errors="replace") for name in names} | {"cls"}

    def _editable_files(self) -> Iterator[Path]:
        for folder, folders, files in os.walk(self._workspace.root):
            folders[:] = [
                name
                for name in folders
                if not name.startswith(".")
                and self._workspace.is_editable(Path(folder, name, "_.py"))
            ]
            yield from (Path(folder, name) for name in files if name.endswith(".py"))


def _callable_names(data: bytes) -> list[bytes]:
    return _DEFINED.findall(data) + _ALIAS.findall(data)


def _in_same_file(function: Function, called: ast.expr, name: str) -> Function | None:
    """The callee, where the file alone leaves no doubt."""
    source = function.source
    match called:
        case ast.Attribute(value=ast.Name(id="self" | "cls")):
            owner = function.outermost.qualname.rpartition(".")[0]
            methods = definitions_named(source, f"{owner}.{name}")
            is_own_class = owner.rpartition(".")[2] == function.class_name
            return methods[0] if is_own_class and len(methods) == 1 else None
        case ast.Name():
            scopes = [""]
            scope: Function | None = function
            while scope:
                if scope.node is None or name in _rebound_names(scope.node):
                    return None
                scopes.insert(-1, f"{scope.qualname}.")
                scope = scope.outer
            if name in _imported_or_assigned(source):
                return None
            for prefix in scopes:
                for qualname in (prefix + name, f"{prefix}{name}.__init__"):
                    if definitions := definitions_named(source, qualname):
                        return definitions[-1]
    return None


@lru_cache(maxsize=64)
def _rebound_names(node: ast.AST) -> frozenset[str]:
    """The names that get a value in a function in another way than by `def` or `class`."""
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.alias():
                names.add(part.asname or part.name)
    return frozenset(names)


@lru_cache(maxsize=64)
def _imported_or_assigned(source: SourceFile) -> frozenset[str]:
    """The words on the file's import lines, and the names assigned at its left margin."""
    found = _IMPORTED_OR_ASSIGNED.findall(source.text)
    return frozenset(re.findall(r"\w+|\*", " ".join(map(" ".join, found))))
