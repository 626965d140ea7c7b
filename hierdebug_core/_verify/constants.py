"""A cheap first try for an edit to a constant or a default: set it anew in the live module."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from hierdebug_core._evidence.leaks import defaults_of
from hierdebug_core._protocol.requests import ConstantEdit, NewValue
from hierdebug_core._source.functions import FunctionNode
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import apply_replacements
from hierdebug_core._source.text import SourceFile
from hierdebug_core._verify.candidate import Draft


class _Value(NamedTuple):
    node: ast.expr
    unchanged: NewValue
    reads: Counter[str]


def constant_edit(draft: Draft) -> ConstantEdit | None:
    """None if the draft edits anything else, or the import does more with the value than make
    other values of it."""
    (source, replacements), *others = draft.edits.items()
    values, used_otherwise = _values_in(source)
    changed: set[str] = set()
    new: list[NewValue] = []
    for node, value, reads in () if others else values:
        start, end = source.span(node)
        if all(start <= each.start and each.end <= end for each in replacements):
            value = replace(value, text=apply_replacements(value.text, replacements, base=start))
        elif changed.isdisjoint(reads):
            continue
        new.append(value)
        if not value.function:
            changed.add(value.name)
    is_whole = new and changed.isdisjoint(used_otherwise)
    return ConstantEdit(str(source.path), new) if is_whole else None


@lru_cache(maxsize=4)
def _values_in(source: SourceFile) -> tuple[list[_Value], set[str]]:
    """In the order in which an import sets them, and the names that it uses in any other way."""
    module = parse(source.text)
    if module is None:
        return [], set()
    values = [
        _Value(node, value, Counter(_names_on_import(node)))
        for node, value in _assigned(source, module.body, "")
    ]
    uses = Counter(_names_on_import(module))
    for _, value, reads in values:
        uses.subtract(reads)
        uses[value.name] -= not value.function
    times_set = Counter((v.class_name, v.name) for _, v, _ in values if not v.function)
    return values, {*+uses, *(name for (_, name), times in times_set.items() if times > 1)}


def _assigned(
    source: SourceFile, body: list[ast.stmt], class_name: str
) -> Iterator[tuple[ast.expr, NewValue]]:
    def text(node: ast.expr) -> str:
        return source.text[slice(*source.span(node))]

    for each in body:
        match each:
            case (
                ast.Assign(targets=[ast.Name(name)], value=node)
                | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as node)
            ):
                yield node, NewValue(name, text(node), class_name)
            # A decorator such as `dataclass` takes the values out of the class.
            case ast.ClassDef(decorator_list=[]) if not class_name:
                yield from _assigned(source, each.body, each.name)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                line = min(part.lineno for part in (each, *each.decorator_list))
                for parameter, node in defaults_of(each):
                    yield node, NewValue(parameter.arg, text(node), class_name, each.name, line)


def _names_on_import(root: ast.AST) -> Iterator[str]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Name | ast.Attribute):
            yield node.id if isinstance(node, ast.Name) else node.attr
        if isinstance(node, FunctionNode):
            waiting += [node.args, *node.decorator_list]
        else:
            waiting += ast.iter_child_nodes(node)
