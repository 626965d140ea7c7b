"""Where there is no fork, undoes what one job leaves in the project's modules before the next."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from .contents import Contents
from .files import Files
from .modules import loaded_modules, module_file

# Restoring has to stay cheaper than starting again. What lies deeper than this is left as it is.
_MAX_ITEMS = 200_000


class ProjectState:
    """The globals of the project's modules, and the classes, objects and containers in them.

    Contents are put back in place, so every reference stays good. Libraries' objects are left.
    """

    def __init__(self, files: Files, parameters: Sequence[object] = ()) -> None:
        """`parameters` are the tests', which pytest hands to every run of a test uncopied."""
        self._files = files
        self._folder = os.getcwd()
        self._environment = dict(os.environ)
        self._loaded = set(sys.modules)
        modules = loaded_modules(files).values()
        self._own = {module.__name__ for module in modules}
        self._restorers: list[Callable[[], None]] = []
        queue: list[Any] = [*map(vars, modules), *parameters]
        seen = {id(sys.modules), id(vars(sys.modules["builtins"]))}
        for thing in queue:
            if id(thing) not in seen and len(queue) < _MAX_ITEMS:
                seen.add(id(thing))
                with contextlib.suppress(Exception):
                    queue += self._remember(thing)

    def restore(self) -> set[str]:
        """Returns the project's files that have been imported since. Those stay."""
        for restore in self._restorers:
            with contextlib.suppress(Exception):
                restore()
        for name in os.environ.keys() - self._environment.keys():
            del os.environ[name]
        os.environ.update(self._environment.items() - os.environ.items())
        with contextlib.suppress(OSError):
            os.chdir(self._folder)
        new = (sys.modules.get(name) for name in set(sys.modules) - self._loaded)
        return {file.path for module in new if (file := self._files[module_file(module)])}

    def _remember(self, thing: Any) -> list[Any]:
        """Returns what the thing holds."""
        kind = type(thing)
        if issubclass(kind, (tuple, frozenset)):
            return list(thing)
        if kind is FunctionType:
            return _held_by(thing) if thing.__module__ in self._own else []
        if issubclass(kind, type):
            return self._remember_class(thing) if thing.__module__ in self._own else []
        held = []
        if contents := Contents.of(thing):
            self._restorers.append(contents.restore)
            held = list(contents.before)
        if kind.__module__ in self._own:
            held.append(object.__getattribute__(thing, "__dict__"))
        return held

    def _remember_class(self, cls: type) -> list[Any]:
        before = dict(vars(cls))

        def restore() -> None:
            for name in vars(cls).keys() - before.keys():
                type.__delattr__(cls, name)
            for name, value in before.items():
                if name not in vars(cls) or vars(cls)[name] is not value:
                    type.__setattr__(cls, name, value)

        self._restorers.append(restore)
        return list(before.values())


def _held_by(function: FunctionType) -> list[Any]:
    held = [function.__defaults__, function.__kwdefaults__, vars(function)]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            held.append(cell.cell_contents)
    return held
