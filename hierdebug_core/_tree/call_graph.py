"""Which function calls which."""

import copy
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from hierdebug_core._protocol.replies import Coverage, Place
from hierdebug_core._source.functions import Function, function_at, functions_in
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.workspace import Workspace

Key = tuple[str, str, int]

FindCallees = Callable[[Function, set[str]], Iterable[tuple[int, Function]]]
"""Gives a function's callees with their lines. It may leave out those with the given names."""

MAX_FUNCTIONS = 1000
_SUSPENDS = re.compile(r"\byield\b|\basync def\b")


class CallGraph:
    """Who called whom in the runs so far. Its functions and lines are the unchanged code's."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._functions: dict[str, dict[Key, Function]] = {}
        self.callees: dict[Key, dict[Key, int]] = {}
        """For each function, what it calls and the line of the first such call."""

    def copy(self) -> "CallGraph":
        """To add to, since a graph that is part of the evidence must stay as it is."""
        graph = copy.copy(self)
        graph.callees = {key: dict(callees) for key, callees in self.callees.items()}
        return graph

    def function(self, key: Key) -> Function | None:
        return self._functions_in(key[0]).get(key)

    def add(self, coverage: Coverage, patch: Patch | None = None) -> tuple[set[Key], list[Key]]:
        """Returns the functions that ran, and those of them that no other one called."""
        ran, entries = set(), []
        for origin, start in coverage.calls:
            callee = self._function_at(start, patch)
            # A class body is called too.
            if callee is None or start.line not in callee.head or not self.function(callee.key):
                continue
            ran.add(callee.key)
            caller = origin and self._function_at(origin, patch)
            if origin and caller:
                change = patch.change_to(origin.path) if patch else None
                line = change.line_before(origin.line) if change else origin.line
                self.callees.setdefault(caller.key, {}).setdefault(callee.key, line)
            else:
                entries.append(callee.key)
            if callee.outer:
                inner = self.function(callee.key)
                assert inner
                self.callees.setdefault(callee.outer.key, {}).setdefault(callee.key, inner.def_line)
        return ran, entries

    def add_static(
        self, roots: Sequence[Function], callees_of: FindCallees, *, stop: Callable[[], bool]
    ) -> None:
        """Adds the calls that no run has shown, from the roots down, until told to stop."""
        queue = list(roots)
        seen = {function.key for function in queue}
        for function in queue:
            if function is not roots[0] and stop():
                return
            callees = self.callees.setdefault(function.key, {})
            known = {name for _, qualname, _ in callees for name in qualname.split(".")}
            for line, callee in callees_of(function, known):
                callees.setdefault(callee.key, line)
            queue += filter(None, (self.function(key) for key in callees if key not in seen))
            seen.update(callees)

    def add_lazy(self, roots: Sequence[Function], ran: Iterable[Key]) -> None:
        """A generator or coroutine runs under whoever consumes it, but belongs to who made it."""
        functions = filter(None, map(self.function, sorted(ran)))
        for lazy in (function for function in functions if _SUSPENDS.search(function.text)):
            members = self.depths(roots)
            call = re.compile(rf"(?<!def )\b{re.escape(lazy.name)}\(")
            for maker in filter(None, map(self.function, members)):
                if lazy.key not in members and (found := call.search(maker.text)):
                    line = maker.source.line_at(maker.start + found.start())
                    self.callees.setdefault(maker.key, {})[lazy.key] = line
                    break

    def depths(self, roots: Iterable[Function]) -> dict[Key, int]:
        """Every function under the roots, with its least distance from one."""
        depths = {root.key: 0 for root in roots}
        queue = list(depths)
        for key in queue:
            for callee in self.callees.get(key, ()):
                if callee not in depths and len(depths) < MAX_FUNCTIONS:
                    depths[callee] = depths[key] + 1
                    queue.append(callee)
        return depths

    def _functions_in(self, file: str) -> Mapping[Key, Function]:
        """Those that may be edited."""
        if file not in self._functions:
            workspace, path = self._workspace, Path(file)
            # A module that a test has written exists only in the private copy.
            editable = workspace.is_editable(path) and (path.exists() or path in workspace.unsaved)
            found = functions_in(workspace.source(path)) if editable else ()
            self._functions[file] = {each.key: each for each in found if not _is_fixture(each)}
        return self._functions[file]

    def _function_at(self, place: Place, patch: Patch | None) -> Function | None:
        if not self._functions_in(str(place.path)):
            return None
        change = patch.change_to(place.path) if patch else None
        source = change.after if change else self._workspace.source(place.path)
        return function_at(source, place.line)


def _is_fixture(function: Function) -> bool:
    """A fixture is part of the tests, wherever it is kept."""
    function = function.outermost
    decorators = function.source.lines[function.first_line - 1 : function.def_line - 1]
    return any(re.match(r"\s*@(\w+\.)?fixture\b", line) for line in decorators)
