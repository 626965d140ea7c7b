"""What code does with a shared object: changes it, hands it on, or only reads it."""

import ast
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hierdebug_core._source.syntax_trees import Parents, parents_in

MUTATORS = frozenset(
    [
        "add",
        "append",
        "appendleft",
        "clear",
        "difference_update",
        "discard",
        "extend",
        "extendleft",
        "insert",
        "intersection_update",
        "move_to_end",
        "pop",
        "popitem",
        "popleft",
        "remove",
        "reverse",
        "setdefault",
        "sort",
        "subtract",
        "update",
    ]
)
_READERS = frozenset(
    [
        "all",
        "any",
        "bool",
        "deepcopy",
        "dumps",
        "format",
        "frozenset",
        "isinstance",
        "join",
        "len",
        "max",
        "min",
        "print",
        "repr",
        "str",
        "sum",
    ]
)
_COPIERS = frozenset({"copy", "dict", "list", "set"})
# What these give or fill is new, but holds the same items.
_SPREADERS = _COPIERS | {"enumerate", "extend", "reversed", "sorted", "tuple", "update", "zip"}


class Escape(NamedTuple):
    """A place where the object, or what it holds, gets another name."""

    value: ast.expr
    is_whole: bool
    """If not, only a deep copy helps."""
    replaced: ast.expr
    """The value, or the shallow copy that is made of it."""


def last_name(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(value):
            return last_name(value)
    return ""


def mentions(root: ast.AST, name: str) -> list[ast.expr]:
    nodes = (node for node in ast.walk(root) if isinstance(node, ast.Name | ast.Attribute))
    return [node for node in nodes if last_name(node) == name]


def calls_to(root: ast.AST, name: str) -> list[ast.expr]:
    calls = (node for node in ast.walk(root) if isinstance(node, ast.Call))
    return [call for call in calls if last_name(call.func) == name]


def is_changed(node: ast.AST, parents: Parents) -> bool:
    """Whether the code changes the expression's value, or something that it reaches through it."""
    match parent := parents.get(node):
        case ast.AugAssign(target=target):
            return target is node
        case ast.Attribute(attr=attr) if attr in MUTATORS:
            return isinstance(parents.get(parent), ast.Call)
        case ast.Attribute(value, _, context) | ast.Subscript(value, _, context) if value is node:
            return not isinstance(context, ast.Load) or is_changed(parent, parents)
        case ast.Call(func=ast.Attribute(attr="get") as method) if method is node:
            return is_changed(parent, parents)
    return False


def escapes(root: ast.AST, find: Callable[[ast.AST], list[ast.expr]]) -> Iterator[Escape]:
    """Of the expressions that `find` gives."""
    found = [each for each in find(root) if not isinstance(getattr(each, "ctx", 0), ast.Store)]
    parents = parents_in(root) if found else {}
    for node in found:
        if not is_changed(node, parents) and (escape := _escape(node, parents)):
            yield escape


def _escape(node: ast.expr, parents: Parents, *, is_whole: bool = True) -> Escape | None:
    parent = parents[node]
    call = parents.get(parent)
    match parent:
        case ast.Subscript(value, ast.Slice(None, None, None)) if value is node:
            return Escape(node, False, parent)
        case ast.Subscript(value) if value is node:
            return _escape(parent, parents, is_whole=False)
        case ast.Attribute(attr="get") if isinstance(call, ast.Call):
            return _escape(call, parents, is_whole=False)
        case ast.Attribute(attr="copy") if isinstance(call, ast.Call):
            return Escape(node, False, call)
        case ast.Call(func, [_], []) if func is not node and last_name(func) in _COPIERS:
            return Escape(node, False, parent)
        case ast.Call(func) if func is node or last_name(func) in _READERS:
            return None
        case ast.Call(func) if last_name(func) in _SPREADERS:
            return Escape(node, False, node)
        case ast.Dict(keys, values) if node in values and keys[values.index(node)] is None:
            return Escape(node, False, node)
        case ast.Starred() | ast.keyword(arg=None) | ast.BinOp(op=ast.Add() | ast.BitOr()):
            return Escape(node, False, node)
    return Escape(node, is_whole, node) if _is_handed_on(node, parents) else None


def _is_handed_on(node: ast.AST, parents: Parents) -> bool:
    match parent := parents[node]:
        case ast.IfExp(test) if test is node:
            return False
        case ast.IfExp() | ast.BoolOp():
            return _is_handed_on(parent, parents)
        case ast.Assign() | ast.AnnAssign() | ast.NamedExpr() | ast.Return() | ast.Yield():
            return parent.value is node
    holders = (ast.Call, ast.keyword, ast.Lambda, ast.List, ast.Tuple, ast.Dict)
    return isinstance(parent, holders)
