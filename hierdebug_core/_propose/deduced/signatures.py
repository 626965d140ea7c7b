"""A function's parameters, and the calls of it throughout the project."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hierdebug_core._propose.deduced.answer import Edits
from hierdebug_core._propose.deduced.classes import Class, Family, class_of, lineage
from hierdebug_core._propose.deduced.module import Module, last_of
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._protocol.replies import Place
from hierdebug_core._source.functions import FunctionNode

_RECORD = re.compile(r"dataclass|NamedTuple|\battrs?\b|\bdefine\b|\bfrozen\b")


class Call(NamedTuple):
    module: Module
    node: ast.Call
    skipped: int = 0
    """How many positional arguments fill no parameter of `Callee.positional`."""


@dataclass(frozen=True)
class Callee:
    module: Module
    node: FunctionNode | ast.ClassDef
    """A class stands for the constructor that is made from its fields."""

    @classmethod
    def constructor(cls, project: Project, owner: Class) -> "Callee | None":
        for module, node in lineage(project, owner):
            if isinstance(method := module.names(node).get("__init__"), FunctionNode):
                return cls(module, method)
            if any(
                _RECORD.search(ast.unparse(each)) for each in (*node.decorator_list, *node.bases)
            ):
                return cls(module, node)
        return None

    @cached_property
    def owner(self) -> Class | None:
        node = self.node if isinstance(self.node, ast.ClassDef) else self.module.scope_of(self.node)
        return Class(self.module, node) if isinstance(node, ast.ClassDef) else None

    @property
    def is_constructor(self) -> bool:
        return isinstance(self.node, ast.ClassDef) or self.node.name == "__init__"

    @property
    def name(self) -> str:
        return self.owner.node.name if self.owner and self.is_constructor else self.node.name

    @cached_property
    def positional(self) -> list[str]:
        """Without `self`."""
        if isinstance(self.node, ast.ClassDef):
            fields = (each.target for each in self.node.body if isinstance(each, ast.AnnAssign))
            return [each.id for each in fields if isinstance(each, ast.Name)]
        names = [each.arg for each in (*self.node.args.posonlyargs, *self.node.args.args)]
        return names[bool(self.owner) and not self._has_decorator("staticmethod") :]

    @cached_property
    def keywords(self) -> list[str]:
        only = [] if isinstance(self.node, ast.ClassDef) else self.node.args.kwonlyargs
        return [*self.positional, *(each.arg for each in only)]

    def in_version(self, version: Module) -> "Callee | None":
        node = version.definitions.get(self.module.qualname(self.node))
        return Callee(version, node) if node and type(node) is type(self.node) else None

    def calls(
        self, project: Project, failing: Place | None, edits: Edits, keyword: str = ""
    ) -> Iterator[Call]:
        """Those that pass the keyword, if one is given. Doubtful ones are noted in `edits`."""
        family = Family(project, self.owner, failing) if self.owner else None
        if family:
            family.drop_overriders_of("__init__" if self.is_constructor else self.name)
        names = (
            [c.node.name for c in family.classes] if family and self.is_constructor else [self.name]
        )
        for module in dict.fromkeys(m for name in names for m in project.mentioning(name)):
            for node in module.all(ast.Call):
                if keyword and all(each.arg != keyword for each in node.keywords):
                    continue
                is_partial = module.dotted(node.func) == "functools.partial" and bool(node.args)
                called = node.args[0] if is_partial else node.func
                is_ours = self._is_called(project, family, module, called)
                if is_ours:
                    yield Call(
                        module, node, is_partial + self._passes_self(project, module, called)
                    )
                elif is_ours is None:
                    edits.unsure.append(project.place(module, node))

    def _is_called(
        self, project: Project, family: Family | None, module: Module, called: ast.expr
    ) -> bool | None:
        if family is None:
            if (
                isinstance(called, ast.Name)
                and (scope := module.binder(called, called.id))
                and module.names(scope)[called.id] is self.node
            ):
                return True
            found = project.resolve(module.dotted(called))
            return bool(
                found
                and found.module is self.module
                and last_of(self.module.qualname(found.node)) == self.name
                and self.module.scope_of(self.node) is self.module.tree
            )
        if self.is_constructor:
            if isinstance(called, ast.Name) and called.id == "cls":
                return (module, module.class_around(called)) in family.classes
            if class_of(project, module, called) in family.classes:
                return True
        wanted = "__init__" if self.is_constructor else self.name
        return (
            isinstance(called, ast.Attribute)
            and called.attr == wanted
            and family.owns(module, called)
        )

    def _passes_self(self, project: Project, module: Module, called: ast.expr) -> bool:
        """As in `Base.method(self)`."""
        is_plain = not any(map(self._has_decorator, ("staticmethod", "classmethod")))
        is_on_class = isinstance(called, ast.Attribute) and class_of(project, module, called.value)
        return bool(self.owner and is_plain and is_on_class)

    def _has_decorator(self, name: str) -> bool:
        return name in map(ast.unparse, self.node.decorator_list)


def rename_keyword(
    project: Project, callee: Callee, old: str, new: str, edits: Edits, failing: Place | None
) -> None:
    for module, call, _ in callee.calls(project, failing, edits, old):
        edits.add(
            module, *(module.rename(each, old, new) for each in call.keywords if each.arg == old)
        )
