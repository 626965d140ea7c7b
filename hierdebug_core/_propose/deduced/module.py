"""A parsed file, and what its names stand for."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TypeVar

from hierdebug_core._source.functions import FunctionNode
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import Replacement
from hierdebug_core._source.syntax_trees import Parents, bound_name, parents_in
from hierdebug_core._source.text import Located, SourceFile

Import = ast.Import | ast.ImportFrom

_COMPREHENSION = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Node = TypeVar("_Node", bound=ast.AST)


class Module:
    def __init__(self, source: SourceFile, name: str) -> None:
        self.source = source
        self.path = source.path
        self.name = name
        """As it is imported."""
        self.tree = parse(source.text) or ast.Module([], [])
        self.is_package = source.path.stem == "__init__"
        self.package = name if self.is_package else parent_of(name)

    @cached_property
    def parents(self) -> Parents:
        return parents_in(self.tree)

    def all(self, kind: type[_Node]) -> list[_Node]:
        return [node for node in self.parents if isinstance(node, kind)]

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """Innermost first."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def span(self, node: Located) -> tuple[int, int]:
        return self.source.span(node)

    def text(self, node: Located) -> str:
        return self.source.text_of(node)

    def put(self, node: Located, text: str) -> Replacement:
        return Replacement(*self.span(node), text)

    def rename(self, node: Located, old: str, new: str) -> Replacement:
        """Changes only the name that the node itself holds."""
        start, end = self.span(node)
        if isinstance(node, ast.Attribute):
            return Replacement(end - len(old), end, new)
        found = re.compile(rf"\b{re.escape(old)}\b").search(self.source.text, start, end)
        # Python normalises names, so an odd letter may be spelt otherwise in the text.
        return Replacement(*found.span(), new) if found else Replacement(start, start, "")

    def scope_of(self, node: ast.AST) -> ast.AST:
        return next(self.scopes(node))

    def scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        """Those in which a name at the node is looked up, in order."""
        is_first = True
        for outer in self.around(node):
            if isinstance(outer, ast.ClassDef):
                is_scope = is_first and node in outer.body
            elif isinstance(outer, FunctionNode):
                is_scope = node in outer.body
            else:
                is_scope = isinstance(outer, ast.Lambda | ast.Module | _COMPREHENSION)
            if is_scope:
                is_first = False
                yield outer
            node = outer

    def names(self, scope: ast.AST | None = None) -> dict[str, Located]:
        """What a scope binds, by default the module, and the first node that binds each."""
        return self._bindings.get(scope or self.tree, {})

    def binder(self, node: ast.AST, name: str) -> ast.AST | None:
        """The scope in which the name is found from the node."""
        return next((scope for scope in self.scopes(node) if name in self.names(scope)), None)

    def uses(self, name: str, scope: ast.AST | None) -> list[ast.Name]:
        """Of the name that the scope binds, or with None, of one that nothing binds."""
        named = (node for node in self.all(ast.Name) if node.id == name)
        return [node for node in named if self.binder(node, name) is scope]

    def members(self, owner: ast.ClassDef) -> dict[str, Located]:
        """What its body binds, and what its methods store on `self`."""
        found = dict(self.names(owner))
        for node in ast.walk(owner):
            match node:
                case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                    if self.class_around(node) is owner:
                        found.setdefault(name, node)
        return found

    def class_around(self, node: ast.AST) -> ast.ClassDef | None:
        return next((each for each in self.around(node) if isinstance(each, ast.ClassDef)), None)

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(each for each in (node, *self.around(node)) if isinstance(each, ast.stmt))

    def qualname(self, node: ast.AST) -> str:
        chain = reversed([node, *self.around(node)])
        return ".".join(
            each.name for each in chain if isinstance(each, FunctionNode | ast.ClassDef)
        )

    @cached_property
    def definitions(self) -> dict[str, FunctionNode | ast.ClassDef]:
        """By qualified name. Of overloads, the last."""
        found = (node for node in self.parents if isinstance(node, FunctionNode | ast.ClassDef))
        return {self.qualname(node): node for node in found}

    @cached_property
    def exported(self) -> list[ast.Constant]:
        """The strings in `__all__`."""
        lists = (self.statement_of(each) for each in self.uses("__all__", self.tree))
        return [node for each in lists for node in ast.walk(each) if isinstance(node, ast.Constant)]

    @cached_property
    def quoted_annotations(self) -> list[ast.Constant]:
        fields = (
            getattr(n, name, None) for n in self.parents for name in ("annotation", "returns")
        )
        parts = (node for each in fields if each for node in ast.walk(each))
        return [
            node
            for node in parts
            if isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and not any(
                isinstance(a, ast.Subscript) and self.text(a.value).endswith("Literal")
                for a in self.around(node)
            )
        ]

    def origin(self, statement: ast.ImportFrom) -> str:
        """The absolute name of the module that it imports from."""
        if not statement.level:
            return self._absolute(statement.module or "")
        parts = self.package.split(".")
        return joined(*parts[: len(parts) - statement.level + 1], statement.module or "")

    def target(self, alias: ast.alias) -> str:
        """The dotted name of what is imported."""
        statement = self.parents[alias]
        if isinstance(statement, ast.ImportFrom):
            return joined(self.origin(statement), alias.name)
        return self._absolute(alias.name)

    def dotted(self, node: ast.expr) -> str:
        """What an expression names, if it leads from an import or a global. Otherwise empty."""
        if isinstance(node, ast.Attribute):
            owner = self.dotted(node.value)
            return owner and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name):
            return ""
        scope = self.binder(node, node.id)
        if scope and isinstance(alias := self.names(scope)[node.id], ast.alias):
            return self.target(alias) if alias.asname or "." not in alias.name else node.id
        return joined(self.name, node.id) if scope in (None, self.tree) else ""

    def _absolute(self, name: str) -> str:
        """A script finds its neighbours first."""
        folder, first = self.path.parent, name.partition(".")[0]
        is_loose = self.package and not (folder / "__init__.py").exists()
        is_neighbour = is_loose and first != self.path.stem and (folder / f"{first}.py").exists()
        return joined(self.package, name) if is_neighbour else name

    @cached_property
    def _bindings(self) -> dict[ast.AST, dict[str, Located]]:
        found: dict[ast.AST, dict[str, Located]] = {}
        passed_on = {
            (self.scope_of(node), name): self.tree if isinstance(node, ast.Global) else node
            for node in self.parents
            if isinstance(node, ast.Global | ast.Nonlocal)
            for name in node.names
        }
        for node in self.parents:
            binder: Located
            match node:
                case ast.arg(name):
                    found.setdefault(self.parents[self.parents[node]], {})[name] = node
                    continue
                case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                    binder = node
                case ast.AsyncFunctionDef(name):
                    binder = node
                case ast.alias():
                    name, binder = bound_name(node), node
                case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                    binder = self.statement_of(node)
                case _:
                    continue
            scope = self.scope_of(node)
            found.setdefault(passed_on.get((scope, name), scope), {}).setdefault(name, binder)
        return found


def joined(*parts: str) -> str:
    return ".".join(filter(None, parts))


def parent_of(dotted: str) -> str:
    return dotted.rpartition(".")[0]


def last_of(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def covers(node: Located, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or 0)
