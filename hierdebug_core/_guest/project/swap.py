"""Puts edited code into the live functions of an interpreter that has imported the old code."""

from __future__ import annotations
import __future__

import functools
import gc
import io
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..._protocol.replies import EditRefused
from ..._protocol.requests import ConstantEdit, FunctionEdit, LiveEdit, NewValue
from ..tracing.frames import codes_in
from ..tracing.values import describe_exception
from . import constants
from .constants import Setting
from .modules import loaded_modules
from .overlay import Overlay, compile_quietly

# Where a code object sits in its module: a name and its ordinal at each level. Edits keep it.
Place = tuple[tuple[str, int], ...]
Swaps = list[tuple[FunctionType, CodeType]]

_CACHE_TYPE = type(functools.lru_cache(len))


class NeedsImport(Exception):
    """The edit changes what a closure captured, or recompiled code: only an import can try it."""


SWAP_ERRORS = (SyntaxError, ValueError, NeedsImport)


def refusal_for(error: Exception) -> EditRefused:
    if isinstance(error, NeedsImport):
        return EditRefused("needs_import")
    if isinstance(error, SyntaxError) and error.lineno:
        return EditRefused("invalid", f"{error.msg} (line {error.lineno})")
    return EditRefused("invalid", str(error))


class _Compiled:
    def __init__(self, path: str, text: str) -> None:
        self.lines = io.StringIO(text, newline="").readlines()
        module = compile_quietly(text, path)
        self.flags = module.co_flags & __future__.annotations.compiler_flag
        self.codes = dict(_walk(module, ()))
        starts = Counter(_start(code) for code in self.codes.values())
        # Two lambdas on one line can't be told apart.
        self.places = {
            _start(code): place for place, code in self.codes.items() if starts[_start(code)] == 1
        }

    def place_of(self, code: CodeType) -> Place | None:
        """A decorator that recompiles a function drops itself, so the code starts further down."""
        if _start(code) in self.places or code.co_name.startswith("<"):
            return self.places.get(_start(code))
        for line in range(min(code.co_firstlineno, len(self.lines)), 0, -1):
            if (code.co_name, line) in self.places:
                return self.places[code.co_name, line]
        return None


class Swapper:
    """Made in the warm worker after collection, so that its forks share the index."""

    def __init__(self, overlay: Overlay) -> None:
        self._overlay = overlay
        self._imported_texts = dict(overlay.texts)
        self._functions: dict[str, list[FunctionType]] = {}
        self._caches: list[Any] = []
        self._live: dict[str, dict[Place, list[FunctionType]]] = {}
        self._recompiled: dict[str, dict[Place, list[FunctionType]]] = {}
        """Those whose code a decorator or an import hook has made, and not their text alone."""
        self._compiled = functools.lru_cache(maxsize=64)(_Compiled)
        self._rebound: list[Setting] = []
        self._replaced: dict[FunctionType, CodeType] = {}
        """The code that each function had before it was first swapped."""
        self.index()

    def index(self) -> None:
        """Finds the functions and caches that have been made since the last call."""
        files = self._overlay.files
        self._live.clear()
        for thing in gc.get_objects():
            if type(thing) is FunctionType:
                file = files[thing.__code__.co_filename]
                if file:
                    self._functions.setdefault(file.path, []).append(thing)
            elif type(thing) is _CACHE_TYPE:
                code = getattr(getattr(thing, "__wrapped__", None), "__code__", None)
                if code and files[code.co_filename]:
                    self._caches.append(thing)
        # Frozen objects are left out of the next `get_objects`. Freezing also keeps each fork's
        # first garbage collection from copying all of our memory.
        gc.freeze()

    def functions(self) -> Iterator[FunctionType]:
        """Every live function of the workspace, its tests included."""
        for functions in self._functions.values():
            yield from functions

    def prepare(self, paths: set[str], texts: Mapping[str, str]) -> None:
        """Does the compiling that every fork would otherwise repeat."""
        for path in paths | set(texts):
            # The fork will meet the same error, and report it.
            with suppress(SyntaxError, ValueError):
                self._places(path)
                self._current(path, texts)

    @contextmanager
    def restored(self) -> Iterator[None]:
        """For a process that tries candidates in turn."""
        self._replaced, texts = {}, dict(self._overlay.texts)
        yield
        self.undo(list(self._replaced.items()))
        self._overlay.texts = texts

    def put(self, edit: FunctionEdit) -> Swaps:
        """Applies the edit to the live functions. Returns what `undo` needs.

        A recompiled function gets plain code, so how it then behaves is only a hint.
        """
        return self.apply(self._swaps(edit.file, self._codes_of(edit)))

    def undo(self, swaps: Swaps) -> None:
        self.apply(swaps)
        while self._rebound:
            setattr(*self._rebound.pop())

    def put_files(self, texts: Mapping[str, str]) -> None:
        """Switches whole files to new text."""
        for path in texts:
            old, new = self._current(path, {}).codes, dict(self._current(path, texts).codes)
            for place in self._recompiled_in(path):
                if place not in new or _gist(new.pop(place)) != _gist(old[place]):
                    raise NeedsImport
            self.apply(self._swaps(path, new))
        self._overlay.update(texts)

    def swaps_for(self, edit: FunctionEdit) -> Swaps:
        """What it takes to try new text for one outermost function. Raises SyntaxError."""
        if self.is_recompiled(edit):
            raise NeedsImport
        return self._swaps(edit.file, self._codes_of(edit))

    def is_recompiled(self, edit: FunctionEdit) -> bool:
        """Whether the edited function is, or one inside it."""
        places = self._current(edit.file, self._overlay.texts).places
        own = places.get((edit.name, edit.first_line))
        return any(own and place[: len(own)] == own for place in self._recompiled_in(edit.file))

    def _codes_of(self, edit: FunctionEdit) -> dict[Place, CodeType]:
        path = edit.file
        current = self._current(path, self._overlay.texts)
        header = ""
        if edit.text.lstrip("\f")[:1] in " \t":
            header = f"class {edit.class_name}:\n" if edit.class_name else "if 1:\n"
        padding = "\n" * (edit.first_line - 1 - bool(header))
        module = compile_quietly(padding + header + edit.text, path, current.flags)
        start = (edit.name, edit.first_line)
        code = next((code for _, code in _walk(module, ()) if _start(code) == start), None)
        if code is None or start not in current.places:
            raise NeedsImport
        return dict(_walk(code, current.places[start]))

    def put_everywhere(self, edit: LiveEdit) -> None:
        """Like `put`, but modules that are imported later, and subprocesses, get the edit too."""
        if isinstance(edit, ConstantEdit):
            self._rebind(edit)
            self.clear_caches()
            return
        self.apply(self.swaps_for(edit))
        lines = self._current(edit.file, self._overlay.texts).lines
        pieces = [*lines[: edit.first_line - 1], edit.text, *lines[edit.last_line :]]
        self._overlay.texts[edit.file] = "".join(pieces)

    def apply(self, swaps: Swaps) -> Swaps:
        """Returns the swaps that undo these."""
        undo = [(function, function.__code__) for function, _ in swaps]
        for function, code in swaps:
            self._replaced.setdefault(function, function.__code__)
            function.__code__ = code
        self.clear_caches()
        return undo

    def clear_caches(self) -> None:
        for cache in self._caches:
            cache.cache_clear()

    def function(self, path: str, name: str, first_line: int) -> FunctionType | None:
        place = self._current(path, self._overlay.texts).places.get((name, first_line), ())
        live = self._recompiled_in(path).get(place) or self._places(path).get(place, [])
        return live[0] if len(live) == 1 else None

    def _rebind(self, edit: ConstantEdit) -> None:
        modules = loaded_modules(self._overlay.files)
        for new in edit.values:
            settings = edit.file in modules and self._settings_for(edit.file, modules, new)
            if not settings:
                self.undo([])
                raise NeedsImport
            for owner, name, value in settings:
                self._rebound.append((owner, name, getattr(owner, name)))
                setattr(owner, name, value)

    def _settings_for(
        self, path: str, modules: Mapping[str, ModuleType], new: NewValue
    ) -> list[Setting]:
        module = modules[path]
        owner = vars(module).get(new.class_name)
        scope = dict(vars(owner)) if isinstance(owner, type) else {}
        try:
            exec(compile_quietly(f"_value = ({new.text}\n)", path), vars(module), scope)
        except Exception as error:
            self.undo([])
            raise ValueError(describe_exception(error)) from error
        if new.function:
            function = self.function(path, new.function, new.first_line)
            return constants.of_default(function, new.name, scope["_value"]) if function else []
        if new.class_name:
            return constants.of_class(owner, new.name, scope["_value"])
        return constants.of_module(module, new.name, scope["_value"], modules.values())

    def _swaps(self, path: str, codes: dict[Place, CodeType]) -> Swaps:
        live = self._places(path)
        swaps = [(old, code) for place, code in codes.items() for old in live.get(place, ())]
        if any(old.__code__.co_freevars != code.co_freevars for old, code in swaps):
            raise NeedsImport
        return swaps

    def _places(self, path: str) -> dict[Place, list[FunctionType]]:
        if path not in self._live:
            imported = self._current(path, {})
            self._live[path], self._recompiled[path] = {}, {}
            for function in self._functions.get(path, ()):
                if place := imported.place_of(function.__code__):
                    self._live[path].setdefault(place, []).append(function)
                    if _gist(function.__code__) != _gist(imported.codes[place]):
                        self._recompiled[path].setdefault(place, []).append(function)
        return self._live[path]

    def _recompiled_in(self, path: str) -> dict[Place, list[FunctionType]]:
        self._places(path)
        return self._recompiled[path]

    def _current(self, path: str, texts: Mapping[str, str]) -> _Compiled:
        if path not in self._imported_texts:
            self._imported_texts[path] = self._overlay.text(path)
        return self._compiled(path, texts.get(path, self._imported_texts[path]))


def _start(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _gist(code: CodeType) -> list[object]:
    """What the code does, wherever in its file it stands."""
    gist: list[object] = []
    for each in codes_in(code):
        constants = [(type(c), c) for c in each.co_consts if not isinstance(c, CodeType)]
        gist += [each.co_code, each.co_names, constants]
    return gist


def _walk(code: CodeType, place: Place) -> Iterator[tuple[Place, CodeType]]:
    yield place, code
    seen: Counter[str] = Counter()
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            seen[inner.co_name] += 1
            yield from _walk(inner, (*place, (inner.co_name, seen[inner.co_name])))
