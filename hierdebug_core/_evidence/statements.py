"""Groups a function's lines into statements, since a fault is seldom in half of one."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from hierdebug_core._source.functions import Function
from hierdebug_core._source.text import SourceFile
from hierdebug_core._tree.call_graph import MAX_FUNCTIONS
from hierdebug_core._tree.usage import last_line

_Clause = ast.stmt | ast.ExceptHandler | ast.match_case
_INERT = (ast.Try, ast.TryStar, ast.Pass, ast.Global, ast.Nonlocal)


@dataclass(frozen=True, eq=False)
class Statement:
    """A simple statement, the header of a compound one, or a value that is set on import."""

    source: SourceFile = field(repr=False)
    lines: range
    nodes: list[ast.AST] = field(default_factory=list)
    """Several if they share a line, and none if the code can't be parsed."""

    @property
    def node(self) -> ast.AST | None:
        return self.nodes[0] if self.nodes else None

    @cached_property
    def parts(self) -> list[ast.AST]:
        """All of its syntax, without the bodies that it leads into."""
        return [part for node in self.nodes for own in header(node) for part in ast.walk(own)]

    @cached_property
    def reads(self) -> frozenset[str]:
        names = (part for part in self.parts if isinstance(part, ast.Name))
        return frozenset(name.id for name in names if isinstance(name.ctx, ast.Load))

    @cached_property
    def text(self) -> str:
        return "".join(self.source.lines[self.lines.start - 1 : self.lines.stop - 1])

    @property
    def is_inert(self) -> bool:
        """Whether it has nothing in it that could be wrong, like `try:` or a docstring."""
        return bool(self.nodes) and all(
            isinstance(node, _INERT)
            or (isinstance(node, ast.AnnAssign) and node.value is None)
            or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
            for node in self.nodes
        )


def statements_at(function: Function, lines: Iterable[int]) -> dict[Statement, list[int]]:
    """The statements that these lines of the function belong to, each with its share of them."""
    known, found = _statements_of(function), dict[Statement, list[int]]()
    for line in sorted(lines):
        statement = known.get(line) or Statement(function.source, range(line, line + 1))
        found.setdefault(statement, []).append(line)
    return found


def header(node: ast.AST) -> list[ast.AST]:
    """A simple statement, or a compound one without its bodies. Annotations are left out."""
    if isinstance(node, ast.AnnAssign):
        return [node.target, node.value] if node.value else []
    children = list(ast.iter_child_nodes(node))
    own = [child for child in children if not isinstance(child, _Clause)]
    return [node] if len(own) == len(children) else own


def own_lines(node: _Clause) -> range:
    first = node.pattern.lineno if isinstance(node, ast.match_case) else node.lineno
    if isinstance(node, ast.stmt) and not hasattr(node, "body") and not hasattr(node, "cases"):
        return range(first, last_line(node) + 1)
    parts = (part for own in header(node) for part in (own, *ast.iter_child_nodes(own)))
    ends = (last_line(part) for part in parts if isinstance(part, ast.expr))
    return range(first, max(ends, default=first) + 1)


@lru_cache(maxsize=MAX_FUNCTIONS)
def _statements_of(function: Function) -> Mapping[int, Statement]:
    found: dict[int, Statement] = {}
    for node in _clauses_in(function.node) if function.node else ():
        lines = own_lines(node)
        statement = found.get(lines.start) or Statement(function.source, lines)
        statement.nodes.append(node)
        found.update(dict.fromkeys(lines, statement))
    return found


def _clauses_in(parent: ast.AST) -> Iterator[_Clause]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _Clause):
            yield node
            if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield from _clauses_in(node)
