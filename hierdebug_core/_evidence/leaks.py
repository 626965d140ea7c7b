"""Finds the shared objects that tests leave changed, and the lines that change them."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.order import fewest, run_in_order
from hierdebug_core._protocol.replies import LeftChanged, Place, SharedName, Write
from hierdebug_core._protocol.requests import WatchState
from hierdebug_core._runner.runner import Runner
from hierdebug_core._source.functions import FunctionNode, function_at
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import Workspace

# Of several names for one object, the one that made it comes first.
_NAMES = ("variable", "attribute", "default", "cache", "closure", "environment", "process")
# Of several objects that changed together, the one that the others may merely hold comes first.
_OBJECTS = ("default", "attribute", "cache", "variable", "closure", "environment", "process")
_PHRASES = {
    "default": "the default of `{name}` in {owner}",
    "attribute": "the class attribute `{owner}.{name}`",
    "cache": "the cached result of {owner}",
    "variable": "the module's variable `{name}`",
    "closure": "the variable `{name}` that {owner} keeps between calls",
    "environment": "the environment variable {name}",
    "process": "{name}",
}
_MOST_WRITES = 3

Assignment = ast.Assign | ast.AnnAssign


@dataclass(frozen=True, eq=False)
class Leak:
    name: SharedName
    definition: Place | None
    writes: Sequence[Write]
    subclasses_differ: bool

    def describe(self, workspace: Workspace) -> str:
        phrase = _PHRASES[self.name.kind].format(name=self.name.name, owner=self.name.owner)
        return f"{phrase} ({_spell(self.definition, workspace)})" if self.definition else phrase

    @property
    def places_of_writes(self) -> list[Place]:
        return list(dict.fromkeys(write.place for write in self.writes))[:_MOST_WRITES]

    def describe_writes(self, workspace: Workspace) -> str:
        """A clause to follow `describe`."""
        places = [_spell(place, workspace) for place in self.places_of_writes]
        if len(places) > 1:
            return f", which {', '.join(places[:-1])} and {places[-1]} change"
        return f", which {places[0]} changes" if places else ""


def _spell(place: Place, workspace: Workspace) -> str:
    return f"{workspace.relative(place.path)}:{place.line}"


class LeakFinder:
    def __init__(self, runner: Runner, baseline: Baseline, workspace: Workspace) -> None:
        self._runner = runner
        self._baseline = baseline
        self._workspace = workspace

    def left_by(
        self,
        tests: Sequence[str],
        follow: Sequence[Leak] = (),
        once_empty: Sequence[SharedName] = (),
    ) -> list[Leak]:
        """All that the tests leave changed. Or else those to `follow`, now with their writes."""
        state = WatchState(tests[-1], [leak.name for leak in follow], once_empty=once_empty)
        reports = run_in_order(self._runner, self._baseline, tests, state)
        changed = reports[tests[-1]].left_changed if tests[-1] in reports else ()
        leaks = {leak.name: leak for leak in map(self._leak, changed)}
        if follow:
            return [leaks.get(leak.name, leak) for leak in follow]
        return sorted(leaks.values(), key=lambda leak: _OBJECTS.index(leak.name.kind))

    def causes(self, earlier: Sequence[str], test: str, budget: Budget) -> list[Leak]:
        """The objects that have to be put back after the earlier tests for the test to pass."""

        def passes_without(leaks: Sequence[Leak]) -> bool:
            state = WatchState(earlier[-1], restore=[leak.name for leak in leaks])
            reports = run_in_order(self._runner, self._baseline, [*earlier, test], state)
            return test in reports and reports[test].passed

        leaks = self.left_by(earlier)
        if not leaks or not passes_without(leaks):
            return []
        return self.left_by(earlier, follow=fewest(leaks, passes_without, budget))

    def _leak(self, changed: LeftChanged) -> Leak:
        places = {name: self._definition(name) for name in changed.names}
        name = min(places, key=lambda name: (places[name] is None, _NAMES.index(name.kind)))
        return Leak(name, places[name], changed.writes, changed.subclasses_differ)

    def _definition(self, name: SharedName) -> Place | None:
        if not name.file.endswith(".py"):
            return None
        source = self._workspace.source(Path(name.file))
        if name.kind in ("variable", "attribute"):
            statement = assignment_of(source, name)
            return Place(source.path, statement.lineno) if statement else None
        function = function_at(source, name.line)
        if function and function.node and name.kind == "default":
            lines = (
                value.lineno for arg, value in defaults_of(function.node) if arg.arg == name.name
            )
            return Place(source.path, next(lines, function.def_line))
        return Place(source.path, function.def_line if function else name.line)


@lru_cache(maxsize=32)
def syntax_of(source: SourceFile) -> ast.Module:
    return parse(source.text) or ast.Module([], [])


def class_of(source: SourceFile, qualname: str) -> ast.ClassDef | None:
    scope: ast.Module | ast.ClassDef = syntax_of(source)
    for name in qualname.split("."):
        classes = (each for each in _statements(scope) if isinstance(each, ast.ClassDef))
        if (found := next((each for each in classes if each.name == name), None)) is None:
            return None
        scope = found
    return scope if isinstance(scope, ast.ClassDef) else None


def assignment_of(source: SourceFile, name: SharedName) -> Assignment | None:
    scope = class_of(source, name.owner) if name.owner else syntax_of(source)
    for statement in _statements(scope) if scope else ():
        if isinstance(statement, Assignment) and assigned_name(statement) == written_name(name):
            return statement
    return None


def written_name(name: SharedName) -> str:
    """Python stores `Cart.__items` as `_Cart__items`."""
    prefix = "_" + name.owner.rpartition(".")[2].lstrip("_")
    is_mangled = name.owner and name.name.startswith(f"{prefix}__")
    return name.name.removeprefix(prefix) if is_mangled else name.name


def assigned_name(statement: ast.stmt) -> str:
    match statement:
        case ast.Assign(targets=[ast.Name(name)]):
            return name
        case ast.AnnAssign(target=ast.Name(name), value=value) if value:
            return name
    return ""


def defaults_of(function: FunctionNode) -> list[tuple[ast.arg, ast.expr]]:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    last = positional[len(positional) - len(arguments.defaults) :]
    pairs = zip(
        [*last, *arguments.kwonlyargs], [*arguments.defaults, *arguments.kw_defaults], strict=True
    )
    return [(argument, value) for argument, value in pairs if value]


def _statements(scope: ast.AST) -> Iterator[ast.stmt]:
    """Those under an `if` or a `try` too."""
    for child in ast.iter_child_nodes(scope):
        if isinstance(child, ast.stmt):
            yield child
        if isinstance(child, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _statements(child)
