"""The names that a function can use at each point, and how much it uses them."""

import ast
import builtins
from collections import Counter
from collections.abc import Mapping
from enum import IntEnum
from functools import lru_cache

from hierdebug_core._propose.edits.signs import when
from hierdebug_core._propose.edits.syntax import COMPREHENSIONS, DEFINITIONS, LOOPS, Layout
from hierdebug_core._source.functions import Function, FunctionNode
from hierdebug_core._source.syntax_trees import bound_name, every_parameter

BUILTINS = frozenset(name for name in vars(builtins) if not name.startswith("_"))


class Reach(IntEnum):
    """How a variable comes to be readable at a place, from the least natural way to the most."""

    BOUND_LATER_IN_LOOP = 1
    LEFT_BY_LOOP = 2
    ENCLOSING = 3
    LOCAL = 4
    OF_THIS_LOOP = 5
    OF_THIS_EXPRESSION = 6


@lru_cache(maxsize=1024)
def names_in(node: ast.AST, use: type[ast.expr_context] = ast.expr_context) -> tuple[str, ...]:
    """With `ast.Store` as `use`, only the names that it assigns."""
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return tuple(name.id for name in names if isinstance(name.ctx, use))


class Scope:
    def __init__(self, function: Function, root: FunctionNode) -> None:
        self.layout = Layout(function.source, root)
        self.parameters = [parameter.arg for parameter in every_parameter(root.args)]
        self.reads = Counter(
            node.id
            for node in self.layout.parents
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        )
        self.bound: dict[str, int] = dict.fromkeys(self.parameters, 0)
        """The offset from which each local has a value."""
        self.loop_of: dict[str, list[ast.AST]] = {}
        """For the names that only `for` statements bind, those statements."""
        self._visible: dict[ast.AST, dict[str, Reach]] = {}
        assigned = set(self.parameters)
        for unit in self.layout.units:
            for node in unit.nodes:
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    self._bind(node, unit.statement, assigned)
        for node in self.layout.parents:
            if isinstance(node, (*DEFINITIONS, ast.ClassDef, ast.ExceptHandler)) and node.name:
                self.bound.setdefault(node.name, self.layout.span(node)[0])
            elif isinstance(node, ast.alias):
                self.bound.setdefault(bound_name(node), self.layout.span(node)[1])
            elif isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
                self.bound.setdefault(node.name, self.layout.span(node)[1])
        self.loop_of = {name: at for name, at in self.loop_of.items() if name not in assigned}
        outer = scope_of(function.outer) if function.outer else None
        self.enclosing: list[str] = [*outer.bound, *outer.enclosing] if outer else []

    def _bind(self, name: ast.Name, statement: ast.AST, assigned: set[str]) -> None:
        if any(isinstance(above, ast.comprehension) for above in self.layout.ancestors(name)):
            return
        ready = self.layout.span(statement if isinstance(statement, ast.Assign) else name)[1]
        if isinstance(statement, ast.For | ast.AsyncFor):
            ready = self.layout.span(statement.iter)[1]
            self.loop_of.setdefault(name.id, []).append(statement)
        else:
            assigned.add(name.id)
        self.bound.setdefault(name.id, ready)

    def visible(self, node: ast.AST) -> Mapping[str, Reach]:
        """The variables that could be read at `node`."""
        if node not in self._visible:
            self._visible[node] = self._find_visible(node)
        return self._visible[node]

    def _find_visible(self, node: ast.AST) -> dict[str, Reach]:
        if node not in self.layout.parents:
            return {}
        start = self.layout.span(node)[0]
        path = [node, *self.layout.ancestors(node)]
        if path[-2] is getattr(path[-1], "args", None):
            return dict.fromkeys(self.enclosing, Reach.ENCLOSING)
        loop_end = max((self.layout.span(up)[1] for up in path if isinstance(up, LOOPS)), default=0)
        found = dict.fromkeys(self.enclosing, Reach.ENCLOSING)
        for name, ready in self.bound.items():
            if ready > start:
                if ready <= loop_end:
                    found[name] = Reach.BOUND_LATER_IN_LOOP
            elif name in self.loop_of:
                is_inside = any(loop in path for loop in self.loop_of[name])
                found[name] = Reach.OF_THIS_LOOP if is_inside else Reach.LEFT_BY_LOOP
            else:
                found[name] = Reach.LOCAL
        for above in path[1:]:
            if isinstance(above, ast.Lambda):
                found |= {
                    parameter.arg: Reach.OF_THIS_EXPRESSION
                    for parameter in every_parameter(above.args)
                }
            elif isinstance(above, COMPREHENSIONS):
                for generator in above.generators:
                    if generator.iter in path:
                        break
                    found |= dict.fromkeys(names_in(generator.target), Reach.OF_THIS_EXPRESSION)
        found.pop("_", None)
        return found

    def is_unused(self, name: str) -> bool:
        return not self.reads[name] and name not in ("self", "cls") and not name.startswith("_")

    def loss(self, *dropped: ast.AST) -> str:
        """A sign, if dropping these parts leaves a variable that nothing reads."""
        lost = Counter(name for node in dropped for name in names_in(node))
        orphaned = any(
            self.reads[name] == count and name in self.bound and name != "self"
            for name, count in lost.items()
        )
        return when(orphaned, "leaves a variable unread")


@lru_cache(maxsize=32)
def scope_of(function: Function) -> Scope | None:
    return Scope(function, function.node) if function.node else None
