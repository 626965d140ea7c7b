"""Finds the constants and defaults that a statement reads. No test is seen to run those."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from hierdebug_core._evidence.statements import Statement, own_lines
from hierdebug_core._source.functions import Function
from hierdebug_core._source.imports import module_of
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.text import SourceFile
from hierdebug_core._tree.call_graph import MAX_FUNCTIONS
from hierdebug_core._tree.usage import last_line, last_name, parameters, suites

_CACHED_FILES = 128
# A constant can be made of others, and be imported by way of several modules.
_MOST_STEPS = 4
_MAKES_A_TYPE = frozenset({"TypeVar", "ParamSpec", "NewType", "getLogger", "object"})


class Constant(NamedTuple):
    """A value that is set on import: in a module, in a class, or as a parameter's default."""

    name: str
    statement: Statement
    class_name: str = ""
    is_default: bool = False


@dataclass(frozen=True)
class _Module:
    values: dict[str, list[Constant]] = field(default_factory=dict)
    attributes: dict[str, list[Constant]] = field(default_factory=dict)
    """Those of all its classes."""
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each imported name: the last word of the module that it is from, and its name there."""
    classes: set[str] = field(default_factory=set)


class Constants:
    """Goes by names, since inferring each attribute's owner would take seconds."""

    def __init__(
        self,
        imported: Iterable[Path],
        running: Iterable[SourceFile],
        source_of: Callable[[Path], SourceFile | None],
    ) -> None:
        """`running` are the files whose functions ran. `source_of` gives None for test code."""
        self._source_of = cache(source_of)
        self._ingredients: dict[Constant, list[Constant]] = {}
        self._files: dict[str, list[Path]] = {}
        for path in sorted(imported):
            self._files.setdefault(module_of(path).name, []).append(path)
        self._attributes: dict[str, list[Constant]] = {}
        for source in running:
            for name, constants in _module(source).attributes.items():
                self._attributes.setdefault(name, []).extend(constants)

    def read_by(self, function: Function, statement: Statement) -> list[Constant]:
        """Also those that they are made of."""
        local = locals_of(function)
        found = dict.fromkeys(self._named_in(statement, local))
        new = list(found)
        for _ in range(_MOST_STEPS):
            further = (other for each in new for other in self._ingredients_of(each))
            new = [each for each in dict.fromkeys(further) if each not in found]
            found.update(dict.fromkeys(new))
        return list(found)

    def _ingredients_of(self, constant: Constant) -> list[Constant]:
        if constant not in self._ingredients:
            self._ingredients[constant] = self._named_in(constant.statement, {})
        return self._ingredients[constant]

    def _named_in(
        self, statement: Statement, local: Mapping[str, Sequence[Constant]]
    ) -> list[Constant]:
        source, found = statement.source, list[Constant]()
        for name in sorted(statement.reads):
            if name in local:
                found += local[name]
            else:
                found += (
                    c for m, own in self._origins(source, name) for c in m.values.get(own, ())
                )
        attributes = dict.fromkeys(
            (last_name(part.value), part.attr)
            for part in statement.parts
            if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Load)
        )
        for owner, name in attributes:
            found += self._of_attribute(source, "" if owner in local else owner, name)
        return found

    def _of_attribute(self, source: SourceFile, owner: str, name: str) -> Iterator[Constant]:
        if owner not in _module(source).imports:
            yield from _module(source).attributes.get(name) or self._attributes.get(name) or ()
            return
        for module, own_name in self._origins(source, owner):
            if own_name in module.classes or own_name in module.values:
                yield from module.attributes.get(name, ())
        for file in self._sources_named(_module(source).imports[owner][1]):
            for module, own_name in self._origins(file, name):
                yield from module.values.get(own_name, ())

    def _origins(
        self, source: SourceFile, name: str, steps: int = _MOST_STEPS
    ) -> Iterator[tuple[_Module, str]]:
        """The modules through which a global name came to this one, with its name in each."""
        module = _module(source)
        yield module, name
        if steps and name in module.imports:
            origin, own_name = module.imports[name]
            for file in self._sources_named(origin):
                yield from self._origins(file, own_name, steps - 1)

    def _sources_named(self, module: str) -> Iterator[SourceFile]:
        return filter(None, map(self._source_of, self._files.get(module, ())))


@lru_cache(maxsize=MAX_FUNCTIONS)
def locals_of(function: Function) -> Mapping[str, Sequence[Constant]]:
    """Its variables and those of the functions around it, each with its default if it has one."""
    found = dict(locals_of(function.outer)) if function.outer else {}
    if function.node is None:
        return found
    parts, given = list(ast.walk(function.node)), function.node.args
    stored = {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
    shared = {name for part in parts if isinstance(part, ast.Global) for name in part.names}
    found.update(dict.fromkeys([*(stored - shared), *parameters(given)], ()))
    positional = zip([*given.posonlyargs, *given.args][::-1], given.defaults[::-1], strict=False)
    for parameter, value in (*positional, *zip(given.kwonlyargs, given.kw_defaults, strict=True)):
        if value:
            lines = range(value.lineno, last_line(value) + 1)
            statement = Statement(function.source, lines, [value])
            found[parameter.arg] = [Constant(parameter.arg, statement, is_default=True)]
    return found


@lru_cache(maxsize=_CACHED_FILES)
def _module(source: SourceFile) -> _Module:
    module, tree = _Module(), parse(source.text)
    waiting = [(node, "") for node in tree.body] if tree else []
    for node, class_name in waiting:
        match node:
            case ast.ClassDef():
                module.classes.add(node.name)
                waiting += ((inner, node.name) for inner in node.body)
            case ast.ImportFrom():
                origin = (node.module or source.path.parent.name).rpartition(".")[2]
                module.imports.update((n.asname or n.name, (origin, n.name)) for n in node.names)
            case ast.Import():
                last_words = ((n.asname, n.name.rpartition(".")[2]) for n in node.names)
                module.imports.update((alias or word, ("", word)) for alias, word in last_words)
            case _:
                waiting += ((inner, class_name) for suite in suites(node) for inner in suite)
                statement = Statement(source, own_lines(node), [node])
                table = module.attributes if class_name else module.values
                for name in _names_set_by(node):
                    table.setdefault(name, []).append(Constant(name, statement, class_name))
    return module


def _names_set_by(node: ast.stmt) -> Iterator[str]:
    """`TABLE[key] = value` and `TABLE.update(...)` help to make `TABLE`."""
    targets: list[ast.expr] = []
    match node:
        case ast.Assign(value=ast.Call(func=maker)) if last_name(maker) in _MAKES_A_TYPE:
            pass
        case ast.Assign():
            targets += node.targets
        case ast.AnnAssign(value=ast.expr()) | ast.AugAssign():
            targets.append(node.target)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):
            targets.append(owner)
    for target in targets:
        match target:
            case ast.Name(id=name) | ast.Subscript(value=ast.Name(id=name)):
                yield name
            case ast.Tuple(elts=items):
                targets += items
