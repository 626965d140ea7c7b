"""The signs that all edits to a node share."""

import ast
import re
from collections.abc import Sequence
from itertools import pairwise

from hierdebug_core._propose.edits.context import Context
from hierdebug_core._propose.edits.signs import UNQUOTED, Signs, doublings, when
from hierdebug_core._propose.edits.syntax import last_name

_LONGEST_MESSAGE = 5000
_REPORTERS = frozenset({"debug", "info", "warning", "warn", "error", "exception", "critical"})


def signs_of_place(context: Context, node: ast.AST, crowd: int) -> Signs:
    """`crowd` is the number of nodes that share the blame with it."""
    path = [node, *context.layout.ancestors(node)]
    return (
        _role(context, node),
        when(isinstance(node, ast.expr), f"on {type(node).__name__}"),
        _message(context, path),
        *doublings("nodes in the line", crowd),
    )


def _role(context: Context, node: ast.AST) -> str:
    parent = context.parent(node)
    if isinstance(node, ast.stmt):
        return f"at {type(node).__name__}"
    if context.layout.is_condition(node):
        return "as a condition"
    if context.is_called(node):
        return "as a callee"
    match parent:
        case ast.Call() | ast.keyword():
            return "as an argument"
        case ast.Attribute() | ast.Subscript() if node is parent.value:
            return "as an owner"
        case ast.Subscript() | ast.Slice():
            return "as an index"
        case ast.BinOp() | ast.AugAssign() | ast.UnaryOp():
            return "as an operand"
        case ast.Compare():
            return "as a side"
        case ast.For() | ast.comprehension():
            return "in a loop's head"
        case ast.Return() | ast.Yield():
            return "as a result"
        case ast.Assign() | ast.AnnAssign():
            return "in an assignment"
    return ""


def _message(context: Context, path: Sequence[ast.AST]) -> str:
    """Tests seldom depend on the text of an error or of a log entry, unless they quote it."""
    if isinstance(path[0], ast.Call) and path[0].args:
        # Edits to a call are edits to its arguments.
        path = [path[0].args[0], *path]
    for node, parent in pairwise(path):
        if isinstance(parent, ast.Call) and node is not parent.func:
            is_message = (
                last_name(parent) in _REPORTERS or type(context.parent(parent)) is ast.Raise
            )
        else:
            is_message = isinstance(parent, ast.Assert) and node is parent.msg
        if is_message:
            hints = context.hints
            shown = hints.expected + hints.messages * hints.errors.is_misworded
            words = re.findall(r"[A-Za-z]{4,}", context.text(node)[:_LONGEST_MESSAGE])
            return "" if any(word in shown for word in words) else UNQUOTED
    return ""
