"""Edits that move or re-indent a whole statement."""

import ast
from functools import lru_cache
from itertools import pairwise

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, Edit, Edits, Families, put
from hierdebug_core._propose.edits.scope import BUILTINS, names_in
from hierdebug_core._propose.edits.signs import Signs, doublings, when
from hierdebug_core._propose.edits.syntax import DEFINITIONS, JUMPS, LOOPS, Span, is_read, last_name
from hierdebug_core._source.patch import Replacement
from hierdebug_core._source.text import split_lines

families = Families()

_FARTHEST_MOVE = 4


def move(context: Context, node: ast.stmt, beside: ast.stmt, after: bool, *signs: str) -> Edit:
    text = blocks.moved_text(context, node, blocks.indentation(context, beside))
    at = (
        blocks.lines_of(context, beside)[1]
        if after
        else blocks.start_above_comments(context, beside)
    )
    own = blocks.lines_of(context, node)
    said = f"{blocks.summary(context, node)} moved {'after' if after else 'before'} "
    said += blocks.summary(context, beside)
    if at in own:
        return put(own, text, ("indent", *signs), said)
    span, text = blocks.insertion(context, at, text)
    return Edit((Replacement(*own, ""), Replacement(*span, text)), ("move", *signs), said)


@lru_cache(maxsize=256)
def _uses(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """The last names of what it reads, and of what it assigns or may change in place."""
    read, written = set[str](), set[str]()
    for part in ast.walk(statement):
        match part:
            case ast.Expr(ast.Call(ast.Attribute(owner))) | ast.Subscript(owner, ctx=ast.Store()):
                written.add(last_name(owner))
            case ast.Name() | ast.Attribute():
                (read if is_read(part) else written).add(last_name(part))
    return read - {"self"}, written - {""}


def _relation(moved: ast.stmt, other: ast.stmt) -> Signs:
    (read, written), (other_read, other_written) = _uses(moved), _uses(other)
    is_reset = isinstance(moved, ast.Assign) and not read - {*BUILTINS}
    return (
        when(read & other_written, "it reads what the other changes"),
        when(written & other_read, "the other reads what it changes"),
        when(written & other_written, "both change one thing"),
        when(is_reset and written & other_written, "it resets what the other changes"),
        when(any(isinstance(part, JUMPS) for part in ast.walk(other)), "the other may leave"),
    )


@families.add(0, ast.stmt)
def dedent(context: Context, node: ast.stmt) -> Edits:
    """Takes the last statement out of a block."""
    block, parent = blocks.block_of(context, node), context.parent(node)
    while isinstance(parent, ast.If) and blocks.is_elif(context, parent):
        parent = context.parent(parent)
    if not isinstance(parent, ast.stmt) or parent is context.layout.root or block[-1] is not node:
        return
    if not blocks.stands_alone(context, node) or not blocks.stands_alone(context, parent):
        return
    if len(block) == 1:
        yield from _leave_else(context, node, parent)
    elif not isinstance(parent, LOOPS):
        yield move(context, node, parent, True, "out of a block")
    elif not blocks.needs_loop(node):
        yield move(context, node, parent, True, "out of a loop")


def _leave_else(context: Context, node: ast.stmt, parent: ast.stmt) -> Edits:
    """`else: return x` inside a loop, where the loop should have ended first."""
    loop = context.parent(parent)
    if not isinstance(node, ast.Return) or not isinstance(parent, ast.If):
        return
    ends_loop = isinstance(loop, LOOPS) and loop.body[-1] is parent and not loop.orelse
    if isinstance(loop, LOOPS) and ends_loop and parent.orelse == [node]:
        start = context.source.line_start((parent.body[-1].end_lineno or 0) + 1)
        text = blocks.moved_text(context, node, blocks.indentation(context, loop))
        said = f"{blocks.summary(context, node)} moved after the loop"
        yield put(
            (start, blocks.lines_of(context, node)[1]), text, ("indent", "out of a loop"), said
        )


@families.add(0, ast.stmt)
def indent(context: Context, node: ast.stmt) -> Edits:
    """Puts a statement into the block that ends just before it."""
    block = blocks.block_of(context, node)
    if block[0] is node or not blocks.stands_alone(context, node):
        return
    inner = block[block.index(node) - 1]
    deeper: Signs = ()
    while not isinstance(inner, (*DEFINITIONS, ast.ClassDef)) and hasattr(inner, "body"):
        inner = (getattr(inner, "orelse", None) or inner.body)[-1]
        if blocks.stands_alone(context, inner) and not isinstance(inner, JUMPS):
            yield move(context, node, inner, True, "into a block", *deeper)
            deeper += ("a level deeper",)


@families.add(1, ast.stmt)
def move_statement(context: Context, node: ast.stmt) -> Edits:
    block, parent = blocks.block_of(context, node), context.parent(node)
    if not blocks.stands_alone(context, node) or isinstance(node, JUMPS) or len(block) == 1:
        return
    index = block.index(node)
    for at, other in enumerate(block):
        distance = abs(at - index)
        if not 0 < distance <= _FARTHEST_MOVE or not blocks.stands_alone(context, other):
            continue
        signs = *_relation(node, other), *doublings("distance", distance)
        if at < index or not isinstance(other, JUMPS):
            yield move(context, node, other, at > index, "past", *signs)
        if distance <= 2 and isinstance(other, (*LOOPS, ast.If, ast.With, ast.Try)):
            # A counter that is reset once, where it should be reset every time, and the like.
            for inner, after in ((other.body[0], False), (other.body[-1], True)):
                if blocks.stands_alone(context, inner) and not (after and isinstance(inner, JUMPS)):
                    yield move(
                        context,
                        node,
                        inner,
                        after,
                        "to a block's end" if after else "to a block's start",
                        *signs,
                    )
    if (
        isinstance(parent, (*LOOPS, ast.If, ast.With, ast.Try))
        and blocks.stands_alone(context, parent)
        and not blocks.needs_loop(node)
    ):
        yield move(context, node, parent, False, "before its block", when(index == 0, "the first"))
        yield move(context, node, parent, True, "after its block")


@families.add(1, ast.If)
def reorder_branches(context: Context, node: ast.If) -> Edits:
    """Lets a later branch of a chain go before the one that took the failing input."""

    def span_of(branch: ast.If) -> Span:
        start = context.span(branch)[0] + len("elif" if blocks.is_elif(context, branch) else "if")
        return start, blocks.lines_of(context, branch.body[-1])[1]

    chain = [node]
    while len(chain) <= _FARTHEST_MOVE:
        match chain[-1].orelse:
            case [ast.If() as later] if blocks.is_elif(context, later):
                chain.append(later)
            case _:
                break
    spans, text = [*map(span_of, chain)], context.source.text
    for distance, later in enumerate(chain[1:], 1):
        order = [spans[distance], *spans[:distance]]
        if text[order[0][1] - 1] in "\r\n":
            changes = (
                Replacement(*at, text[slice(*new)]) for at, new in zip(spans, order, strict=False)
            )
            said = f"{blocks.summary(context, later)} moved before {blocks.summary(context, node)}"
            label = "branch", "reorder", *doublings("distance", distance)
            yield context.inseparable([*changes], label, said)


@families.add(1, ast.For)
def split_loop(context: Context, node: ast.For) -> Edits:
    """Lets the first steps finish for every item before the others begin."""
    header = split_lines(context.text(node))[0].strip()
    is_plain = isinstance(node.iter, ast.Name | ast.Attribute) or last_name(node.iter) == "items"
    if (
        not is_plain
        or node.orelse
        or node.iter.end_lineno != node.lineno
        or blocks.needs_loop(node.body[0])
    ):
        return
    for first, later in pairwise(node.body[:_FARTHEST_MOVE]):
        if blocks.stands_alone(context, later) and not names_in(first, ast.Store):
            at = blocks.start_above_comments(context, later)
            text = blocks.indentation(context, node) + header + context.source.newline
            said = f"{blocks.summary(context, later)} moved to a second loop"
            yield put((at, at), text, ("move", "to a second loop", *_relation(later, first)), said)
