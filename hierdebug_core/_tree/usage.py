"""Which variables a statement reads, binds, captures and changes in place."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hierdebug_core._source.functions import FunctionNode
from hierdebug_core._source.syntax_trees import bound_name, every_parameter

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Loop = ast.For | ast.AsyncFor | ast.While

# These are done with a generator expression, or with their `key`, by the time they return.
_EAGER_FUNCTIONS = frozenset(
    {"all", "any", "dict", "frozenset", "list", "max", "min", "next", "set", "sorted", "sum"}
    | {"tuple"}
)
_EAGER_METHODS = frozenset({"join", "sort"})
_CHANGING_METHOD = re.compile(
    r"(append|extend|pop)(left)?|add|clear|discard|insert|popitem|read(lines?)?|remove|setdefault"
)
_CHANGES_FIRST_ARGUMENT = re.compile(
    r"heap(ify|push|pop|replace)\w*|insort\w*|next|s(etattr|huffle)"
)


@dataclass
class Usage:
    reads: set[str] = field(default_factory=set)
    """Names whose earlier value it may need."""
    writes: set[str] = field(default_factory=set)
    """Names that it may bind or unbind."""
    assigned: set[str] = field(default_factory=set)
    """Names that are bound whenever it completes. Not kept for compound statements."""
    deleted: set[str] = field(default_factory=set)
    captured: set[str] = field(default_factory=set)
    """Names that a closure made here may use later."""
    closure_writes: set[str] = field(default_factory=set)
    """Names that a closure made here may bind later."""
    mutated: set[str] = field(default_factory=set)
    """Names whose object it seems to change. A guess, which only describes and never decides."""

    @property
    def names(self) -> set[str]:
        return self.reads | self.writes

    def include(self, other: "Usage") -> None:
        self.reads |= other.reads
        self.writes |= other.writes
        self.deleted |= other.deleted
        self.captured |= other.captured
        self.closure_writes |= other.closure_writes
        self.mutated |= other.mutated


class Usages:
    """Works out the usage of each node once."""

    def __init__(self) -> None:
        self._known: dict[ast.AST, Usage] = {}

    def of(self, node: ast.AST) -> Usage:
        if node not in self._known:
            if suites(node) or isinstance(node, ast.ExceptHandler | ast.match_case):
                usage = Usage()
                for child in ast.iter_child_nodes(node):
                    usage.include(self.of(child))
                if isinstance(node, ast.ExceptHandler) and node.name:
                    usage.include(Usage(writes={node.name}, deleted={node.name}))
            else:
                usage = _scan([node])
            self._known[node] = usage
        return self._known[node]

    def of_all(self, nodes: Iterable[ast.AST]) -> Usage:
        usage = Usage()
        for node in nodes:
            usage.include(self.of(node))
        return usage


def suites(node: ast.AST) -> list[list[ast.stmt]]:
    """The bodies of a compound statement. Those of `def` and `class` are other scopes."""
    match node:
        case ast.If() | ast.For() | ast.AsyncFor() | ast.While():
            found = [node.body, node.orelse]
        case ast.With() | ast.AsyncWith():
            found = [node.body]
        case ast.Try() | ast.TryStar():
            handlers = [handler.body for handler in node.handlers]
            found = [node.body, *handlers, node.orelse, node.finalbody]
        case ast.Match():
            found = [case.body for case in node.cases]
        case _:
            found = []
    return [suite for suite in found if suite]


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and all below them in source order, except the bodies of `def` and `class`."""
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        yield node
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, FunctionNode | ast.ClassDef):
            children = [child for child in children if not isinstance(child, ast.stmt)]
        pending += reversed(children)


def parameters(arguments: ast.arguments) -> list[str]:
    return [parameter.arg for parameter in every_parameter(arguments)]


def last_name(node: ast.AST) -> str:
    """`c` for `c` and for `a.b.c`; empty for anything else."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def _scan(nodes: Iterable[ast.AST]) -> Usage:
    scanner = _Scanner()
    for node in nodes:
        scanner.scan(node)
    return scanner.usage


class _Scanner:
    """Goes through a simple statement or an expression in the order of its evaluation."""

    def __init__(self) -> None:
        self.usage = Usage()

    def scan(self, node: ast.AST | None) -> None:
        match node:
            case None:
                pass
            case ast.Name(ctx=ast.Load()):
                self._read({node.id})
            case ast.Name(ctx=ast.Store()):
                self._bind(node.id)
            case ast.Name():
                self._read({node.id})
                self.usage.include(Usage(writes={node.id}, deleted={node.id}))
                self.usage.assigned.discard(node.id)
            case ast.Assign():
                self._in_order(node.value, *node.targets)
            case ast.AnnAssign(target=ast.Name(id=name), value=None):
                self.usage.writes.add(name)
            case ast.AnnAssign() | ast.NamedExpr():
                self._in_order(node.value, node.target)
            case ast.AugAssign(target=ast.Name(id=name)):
                self._read({name})
                self._in_order(node.value, node.target)
            case ast.alias():
                self._bind(bound_name(node))
            case ast.BoolOp(values=[first, *rest]):
                self.scan(first)
                self._perhaps(*rest)
            case ast.IfExp():
                self.scan(node.test)
                self._perhaps(node.body)
                self._perhaps(node.orelse)
            case ast.Compare(comparators=[first, *rest]):
                self._in_order(node.left, first)
                self._perhaps(*rest)
            case ast.Assert() | ast.Dict():
                # An assert can be switched off, and a dict's fields are not in running order.
                for child in ast.iter_child_nodes(node):
                    self._perhaps(child)
            case ast.Call():
                self._call(node)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._comprehension(node, lazy=isinstance(node, ast.GeneratorExp))
            case ast.Lambda():
                self._lambda(node, lazy=True)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._definition(node)
            case _:
                self._in_order(*ast.iter_child_nodes(node))
                self._finish(node)

    def _finish(self, node: ast.AST) -> None:
        match node:
            case (
                ast.MatchAs(name=str(name))
                | ast.MatchStar(name=str(name))
                | ast.MatchMapping(rest=str(name))
            ):
                self._bind(name)
            case (
                ast.Attribute(value=owner, ctx=ast.Store() | ast.Del())
                | ast.Subscript(value=owner, ctx=ast.Store() | ast.Del())
                | ast.Expr(value=ast.Call(func=ast.Attribute(value=owner)))
            ):
                self._mutate(owner)

    def _in_order(self, *nodes: ast.AST | None) -> None:
        for node in nodes:
            self.scan(node)

    def _perhaps(self, *nodes: ast.AST) -> None:
        assigned = set(self.usage.assigned)
        self._in_order(*nodes)
        self.usage.assigned = assigned

    def _read(self, names: set[str]) -> None:
        self.usage.reads |= names - self.usage.assigned

    def _bind(self, name: str) -> None:
        self.usage.writes.add(name)
        self.usage.assigned.add(name)

    def _mutate(self, node: ast.expr) -> None:
        while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
            node = node.func if isinstance(node, ast.Call) else node.value
        if isinstance(node, ast.Name):
            self.usage.mutated.add(node.id)

    def _call(self, node: ast.Call) -> None:
        self.scan(node.func)
        name = last_name(node.func)
        eager = name in (_EAGER_FUNCTIONS if isinstance(node.func, ast.Name) else _EAGER_METHODS)
        for argument in (*node.args, *node.keywords):
            match argument:
                case ast.GeneratorExp() if eager and argument is node.args[0]:
                    self._comprehension(argument, lazy=False)
                case ast.keyword(arg="key", value=ast.Lambda() as key) if eager and name != "dict":
                    self._lambda(key, lazy=False)
                case _:
                    self.scan(argument)
        if isinstance(node.func, ast.Attribute) and _CHANGING_METHOD.fullmatch(name):
            self._mutate(node.func.value)
        elif node.args and _CHANGES_FIRST_ARGUMENT.fullmatch(name):
            self._mutate(node.args[0])

    def _comprehension(self, node: Comprehension, *, lazy: bool) -> None:
        first, *others = node.generators
        self.scan(first.iter)
        own = _scan(generator.target for generator in node.generators).writes
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        later = [part for other in others for part in (other.iter, other.target, *other.ifs)]
        inner = _scan([first.target, *first.ifs, *later, *results])
        # What else it binds is the target of a `:=`, which belongs to the function.
        leaked = inner.writes - own
        self.usage.writes |= leaked
        self.usage.closure_writes |= leaked if lazy else inner.closure_writes - own
        self.usage.mutated |= inner.mutated - own
        self._read(inner.reads - own)
        self.usage.captured |= (inner.names if lazy else inner.captured) - own

    def _lambda(self, node: ast.Lambda, *, lazy: bool) -> None:
        self.scan(node.args)
        inner = _scan([node.body])
        free = inner.reads - inner.writes - set(parameters(node.args))
        self._read(free)
        self.usage.captured |= free if lazy else free & inner.captured

    def _definition(self, node: FunctionNode | ast.ClassDef) -> None:
        self._in_order(*(c for c in ast.iter_child_nodes(node) if not isinstance(c, ast.stmt)))
        inner = Usages().of_all(node.body)
        rebound = {n for s in ast.walk(node) if isinstance(s, ast.Nonlocal) for n in s.names}
        if isinstance(node, ast.ClassDef):
            free = inner.reads | rebound
        else:
            free = (inner.reads - inner.writes - set(parameters(node.args))) | rebound
        self._read(free)
        self.usage.captured |= free
        self.usage.closure_writes |= rebound
        self._bind(node.name)
