"""Where jobs share a process, undoes what one leaves in the project's modules before the next."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import is_
from types import FunctionType
from typing import Any

from .contents import Contents
from .files import Files
from .modules import loaded_modules, module_file

# Restoring has to stay cheaper than starting again. What lies deeper than this is left as it is.
_MAX_ITEMS = 200_000
_GROUP_SIZE = 64
_BOUNDARY = (object(),)

_Restorer = tuple[Any, Callable[[], None]]
"""A container, and what puts its contents back."""


class _ContainerGroup:
    """Containers that are checked together, since a job changes few of the thousands."""

    def __init__(self, restorers: Sequence[_Restorer]) -> None:
        self._restorers = restorers
        self._containers: list[object] = []
        self._views: list[Iterable[object]] = []
        for container, _ in restorers:
            # A dictionary's referents omit string keys, and on Python 3.13 an instance's values.
            if issubclass(type(container), dict):
                self._views += (dict.keys(container), dict.values(container), _BOUNDARY)
            if type(container) is not dict:
                self._containers += (container, _BOUNDARY)
        self._held = self._held_now()

    def restore(self) -> None:
        held = self._held_now()
        if len(held) != len(self._held) or not all(map(is_, held, self._held)):
            for _, restore in self._restorers:
                with contextlib.suppress(Exception):
                    restore()

    def _held_now(self) -> list[object]:
        return [*gc.get_referents(*self._containers), *chain.from_iterable(self._views)]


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
        queue: list[Any] = [*map(vars, modules), *parameters]
        self._restorers: list[_Restorer] = []
        seen = {id(sys.modules), id(vars(sys.modules["builtins"]))}
        for thing in queue:
            if id(thing) not in seen and len(queue) < _MAX_ITEMS:
                seen.add(id(thing))
                with contextlib.suppress(Exception):
                    queue += self._remember(thing)
        self.is_whole = len(queue) < _MAX_ITEMS
        starts = range(0, len(self._restorers), _GROUP_SIZE)
        self._groups = [_ContainerGroup(self._restorers[at : at + _GROUP_SIZE]) for at in starts]

    def restore(self) -> set[str]:
        """Returns the project's files that have been imported since. Those stay."""
        for group in self._groups:
            group.restore()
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
            self._restorers.append((thing, contents.restore))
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

        # `vars` gives only a view of a class's dictionary.
        self._restorers.append((gc.get_referents(vars(cls))[0], restore))
        return list(before.values())


def _held_by(function: FunctionType) -> list[Any]:
    held = [function.__defaults__, function.__kwdefaults__, vars(function)]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            held.append(cell.cell_contents)
    return held
