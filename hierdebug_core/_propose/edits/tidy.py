"""Spots edits that nobody would write. Another family gives the plain form of each."""

import ast
import re
from collections.abc import Sequence

from hierdebug_core._propose.edits.context import MOST_SIBLINGS, Context
from hierdebug_core._propose.edits.syntax import last_name
from hierdebug_core._source.patch import Replacement, apply_replacements

_IDLE = re.compile(
    r"[-+]=? ?0(?![\w.])"  # x + 0
    r"|[*/]=? ?1(?![\w.])"  # x * 1
    r"|(?<![\w.])(?:0 ?\+|1 ?\*(?!\*))"  # 0 + x, 1 * x
    r"|[-+] ?-\d"  # x + -1
    r"|[-+] ?1\)? ?[-+] ?1(?![\w.])"  # x + 1 - 1
    r"|\bnot \(?not\b"
)
_TAKE_SETS = ("set", "frozenset", "isinstance", "issubclass", "startswith", "endswith")
_REACH = 8


def adds_idle_operation(text: str, changes: Sequence[Replacement]) -> bool:
    start = max(min(changes[0].start, changes[-1].start) - _REACH, 0)
    old = text[start : max(changes[0].end, changes[-1].end) + _REACH]
    new = apply_replacements(old, changes, base=start)
    # Nearly every edit comes this way, and the pattern is slow.
    if not ("0" in new or "1" in new or "-" in new or "not " in new):
        return False
    found = _IDLE.findall(new)
    return bool(found) and len(found) > len(_IDLE.findall(old))


def fellow_members(context: Context, node: ast.AST) -> tuple[ast.AST, set[str]]:
    """The member, key, clause or branch that holds `node`, and how the others are written."""
    if isinstance(context.parent(node), ast.UnaryOp | ast.Attribute):
        node = context.layout.parents[node]
    parent = context.parent(node)
    members: Sequence[ast.expr | None] = ()
    match parent:
        case ast.Dict():
            members = parent.keys[:MOST_SIBLINGS] if node in parent.keys else ()
        case ast.BoolOp():
            members = parent.values[:MOST_SIBLINGS]
        case ast.IfExp() if node is not parent.test:
            members = parent.body, parent.orelse
        case ast.Set() | ast.List() | ast.Tuple() if is_unordered(context, parent):
            members = parent.elts[:MOST_SIBLINGS]
    return node, {_spelling(context.text(each)) for each in members if each and each is not node}


def is_unordered(context: Context, node: ast.List | ast.Tuple | ast.Set) -> bool:
    match context.parent(node):
        case ast.Compare(ops=[ast.In() | ast.NotIn()]) | ast.ExceptHandler():
            return True
        case ast.Call() as call if last_name(call) in _TAKE_SETS:
            return True
    return isinstance(node, ast.Set)


def repeats_a_member(
    context: Context, member: ast.AST, others: set[str], changes: Sequence[Replacement]
) -> bool:
    start, end = context.span(member)
    if not all(start <= each.start and each.end <= end for each in changes):
        return False
    return _spelling(apply_replacements(context.text(member), changes, base=start)) in others


def _spelling(text: str) -> str:
    return {"True": "1", "False": "0"}.get(text) or text.replace("'", '"')
