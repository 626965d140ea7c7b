"""A class with its relatives, and whether an expression holds one of them."""

import ast
import collections
import datetime
import io
import pathlib
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from hierdebug_core._propose.deduced.likeness import words_of
from hierdebug_core._propose.deduced.module import Module, covers
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._protocol.replies import Place
from hierdebug_core._source.text import Located

_EVERYDAY_TYPES = (
    str,
    bytes,
    list,
    dict,
    set,
    int,
    float,
    collections.deque,
    datetime.datetime,
    io.StringIO,
    pathlib.Path,
    re.Pattern,
    re.Match,
)


class Class(NamedTuple):
    module: Module
    node: ast.ClassDef

    @property
    def members(self) -> dict[str, Located]:
        return self.module.members(self.node)


def classes_named(project: Project, name: str) -> list[Class]:
    modules = project.mentioning(name, rf"\bclass +{re.escape(name)}\b")
    return [Class(m, node) for m in modules for node in m.all(ast.ClassDef) if node.name == name]


def class_of(project: Project, module: Module, node: ast.expr) -> Class | None:
    """The class that an expression names."""
    node = node.value if isinstance(node, ast.Subscript) else node
    found = project.resolve(module.dotted(node))
    return (
        Class(found.module, found.node) if found and isinstance(found.node, ast.ClassDef) else None
    )


def lineage(project: Project, start: Class) -> list[Class]:
    """The class, and its bases in the project."""
    found = [start]
    for each in found:
        bases = (class_of(project, each.module, base) for base in each.node.bases)
        found += [base for base in bases if base and base not in found]
    return found


class Family:
    """The class that defines a member, and its subclasses."""

    def __init__(self, project: Project, head: Class, failing: Place | None) -> None:
        self._project = project
        self._failing = failing
        self._known_rivals: dict[str, list[set[str]]] = {}
        self.head = head
        self.classes = [head]
        for parent in self.classes:
            for module in project.mentioning(parent.node.name):
                for node in module.all(ast.ClassDef):
                    bases = (class_of(project, module, base) for base in node.bases)
                    if parent in bases and Class(module, node) not in self.classes:
                        self.classes.append(Class(module, node))

    def drop_overriders_of(self, member: str) -> None:
        """Leaves out the subclasses that have a member of that name of their own."""
        own = {each for each in self.classes[1:] if member in each.module.names(each.node)}
        self.classes = [c for c in self.classes if own.isdisjoint(lineage(self._project, c))]

    def uses(self, name: str) -> Iterator[tuple[Module, ast.Attribute, bool | None]]:
        """Each `x.name` in the project, and whether `x` is of the family. None if nobody knows."""
        for module in self._project.mentioning(name, rf"\.\s*{re.escape(name)}\b"):
            for node in module.all(ast.Attribute):
                if node.attr == name:
                    yield module, node, self.owns(module, node)

    def owns(self, module: Module, node: ast.Attribute) -> bool | None:
        project, value = self._project, node.value
        match value:
            case ast.Name("self" | "cls") | ast.Call(ast.Name("super")) if (
                owner := module.class_around(node)
            ):
                relatives = lineage(project, Class(module, owner))
                if isinstance(value, ast.Call):
                    return any(each in self.classes for each in relatives[1:])
                # A mixin counts on members of the class that it is mixed into.
                is_mixin = relatives[0] in self._bases and node.attr not in relatives[0].members
                return relatives[0] in self.classes or is_mixin
        if named := class_of(project, module, value.func if isinstance(value, ast.Call) else value):
            return named in self.classes
        dotted = module.dotted(value)
        if dotted and (dotted in project.paths or not project.is_own(dotted)):
            return False
        if self._is_the_failing_use(module, node) or self._is_operand(module, value):
            return True
        # jedi is slow, and nothing else could be meant here.
        if self._is_named_after_us(module, value) and not self._rivals(node.attr):
            return True
        if owners := project.types.owners(module, node):
            ours = {(each.module.path, each.node.name) for each in self.classes}
            return True if owners <= ours else None if owners & ours else False
        return self._by_its_use(module, node)

    def _is_the_failing_use(self, module: Module, node: ast.Attribute) -> bool:
        if self._failing is None or self._failing.path != module.path:
            return False
        there = [each for each in module.all(ast.Attribute) if covers(each, self._failing.line)]
        return [each for each in there if each.attr == node.attr] == [node]

    def _by_its_use(self, module: Module, node: ast.Attribute) -> bool | None:
        """For a value of unknown type: by its name, and by what else is asked of it."""
        text, scope = module.text(node.value), module.statement_of(node)
        asked = {
            each.attr
            for each in ast.walk(module.scope_of(scope))
            if isinstance(each, ast.Attribute) and module.text(each.value) == text
        } - {node.attr}
        if not asked <= self._members:
            return None
        if self._is_named_after_us(module, node.value):
            return True
        if rivals := self._rivals(node.attr):
            return True if not any(asked <= each for each in rivals) else None
        # It may still be a library's object, unless the name is distinctive or none is in sight.
        imported = map(module.target, module.all(ast.alias))
        is_closed = (
            all(map(self._project.is_own, imported)) or self.head.node.name in module.source.text
        )
        return True if asked or is_closed or len(words_of(node.attr)) > 1 else None

    def _is_operand(self, module: Module, value: ast.expr) -> bool:
        """As `other` is in one of the family's `__lt__`."""
        is_other = isinstance(value, ast.Name) and value.id == "other"
        return is_other and (module, module.class_around(value)) in self.classes

    def _is_named_after_us(self, module: Module, value: ast.expr) -> bool:
        """As `self.order` and `last_order` are after `Order`, and `order_id` is not."""
        label = words_of(module.text(value))[-1:]
        return bool(label) and any(label == words_of(c.node.name)[-1:] for c in self.classes)

    def _rivals(self, name: str) -> list[set[str]]:
        """The members of each other class that has one of this name."""
        if name not in self._known_rivals:
            modules = self._project.mentioning(name, rf"\b(def +{name}\b|{name}\s*[:=])")
            others = (Class(each, node) for each in modules for node in each.all(ast.ClassDef))
            found = [set(each.members) for each in others if each not in self.classes]
            found += [set(dir(each)) for each in _EVERYDAY_TYPES]
            self._known_rivals[name] = [each for each in found if name in each]
        return self._known_rivals[name]

    @cached_property
    def _bases(self) -> set[Class]:
        return {base for each in self.classes for base in lineage(self._project, each)}

    @cached_property
    def _members(self) -> set[str]:
        return {name for each in self._bases for name in each.members}.union(dir(object))
