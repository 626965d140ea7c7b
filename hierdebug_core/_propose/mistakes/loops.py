"""Loops that stop early, skip items or leave something over."""

import ast
from collections.abc import Iterator

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, brief
from hierdebug_core._propose.edits.moves import dedent
from hierdebug_core._propose.edits.syntax import LOOPS, is_read, last_name, number_in
from hierdebug_core._propose.mistakes.mend import LABEL, Checks, Mend, Mends, rewritten
from hierdebug_core._propose.mistakes.usage import (
    changes_in,
    is_same,
    mentions,
    neighbours,
    reads,
)

checks = Checks()

_REMOVES = frozenset({"remove", "pop", "discard", "del", "insert", "add", "popleft"})
_ITERATORS = frozenset(
    {"generator", "map", "filter", "zip", "reversed", "enumerate", "reader", "DictReader",
     "list_iterator", "chain", "_grouper"}
)  # fmt: skip


@checks.add(ast.For)
def changed_while_iterated(context: Context, node: ast.For) -> Mends:
    match source := node.iter:
        case ast.Call(ast.Attribute(owner, "items" | "keys" | "values"), []):
            source = owner
    changes = {each for statement in node.body for each in changes_in(statement, source)}
    if changes & _REMOVES or (changes and "changed size" in context.hints.messages):
        edit = rewritten(context, node.iter, f"list({context.operand(node.iter)})")
        yield Mend(edit, f"The loop changed {brief(context.text(source))} while going through it.")


@checks.add(ast.Assign)
def iterator_used_twice(context: Context, node: ast.Assign) -> Mends:
    name, value = node.targets[0], node.value
    if not isinstance(name, ast.Name) or not _is_used_up(context, name, node):
        return
    text = f"list({context.operand(value)})"
    if isinstance(value, ast.GeneratorExp):
        text = f"[{context.text(value)[1:-1]}]"
    yield Mend(rewritten(context, value, text), _used_up(name))


@checks.add(ast.Name)
def argument_used_twice(context: Context, node: ast.Name) -> Mends:
    root = context.layout.root
    if node.id in context.scope.parameters and _is_used_up(context, node, root):
        first = next(each for each in getattr(root, "body", ()) if reads(each, node))
        line = f"{node.id} = list({node.id})"
        yield Mend(blocks.insert(context, first, [line], LABEL, after=False), _used_up(node))


def _used_up(name: ast.Name) -> str:
    return f"`{name.id}` is an iterator, so it was empty after its first use."


def _is_used_up(context: Context, name: ast.Name, made: ast.AST) -> bool:
    if not context.suspect.types.get(name.id, frozenset()) & _ITERATORS:
        return False
    uses = [
        each
        for each in mentions(context.layout.root, name)
        if is_read(each) and last_name(context.parent(each)) != "next"
    ]
    statements = map(context.layout.statement_of, uses)
    own_loop = blocks.loop_around(context, made)
    return len(uses) > 1 or any(
        blocks.loop_around(context, each) is not own_loop for each in statements
    )


@checks.add(ast.Return, ast.For, ast.While)
def single_turn(context: Context, node: ast.stmt) -> Mends:
    loop = node if isinstance(node, LOOPS) else blocks.loop_around(context, node)
    if not isinstance(loop, LOOPS):
        return
    last = loop.body[-1]
    if isinstance(last, ast.If) and last.orelse and isinstance(last.body[-1], ast.Return):
        last = last.orelse[-1]
    if isinstance(last, ast.Return):
        for edit in dedent(context, last):
            yield Mend(edit, f"{blocks.summary(context, last)} ended the loop on its first turn.")


@checks.add(ast.For, ast.While)
def last_group_left_over(context: Context, node: ast.For | ast.While) -> Mends:
    """The loop hands on a group when the next begins, and nothing hands on the last."""
    before, after = neighbours(context, node)
    started = [each.targets[0] for each in before if isinstance(each, ast.Assign)]
    started += [name for each in started if isinstance(each, ast.Tuple) for name in each.elts]
    for group, steps in _handovers(node):
        is_forgotten = not any(reads(each, group) for each in after)
        if is_forgotten and any(is_same(group, each) for each in started):
            lines = [f"if {context.text(group)}:", *(f"\t{context.text(each)}" for each in steps)]
            why = f"What was left in `{context.text(group)}` after the loop was never handed on."
            yield Mend(blocks.insert(context, node, lines, LABEL, after=True), why)


def _handovers(loop: ast.stmt) -> Iterator[tuple[ast.expr, list[ast.stmt]]]:
    """Variables that a branch uses and then starts afresh, each with the steps that use it."""
    branches = (each for each in ast.walk(loop) if isinstance(each, ast.If))
    for block in (block for each in branches for block in (each.body, each.orelse)):
        for at, statement in enumerate(block):
            match statement:
                case ast.Assign([ast.Tuple(groups)]):
                    pass
                case ast.Assign([group]) | ast.Expr(ast.Call(ast.Attribute(group, "clear"))):
                    groups = [group]
                case _:
                    continue
            steps = [
                step
                for each in block[:at]
                for step in (each.body if isinstance(each, ast.If) else [each])
                if any(reads(step, group) for group in groups) and step.lineno == step.end_lineno
            ]
            yield from ((group, steps) for group in groups if steps)


@checks.add(ast.Assign)
def extreme_starts_at_zero(context: Context, node: ast.Assign) -> Mends:
    best = node.targets[0]
    if number_in(node.value) != 0 or not isinstance(best, ast.Name):
        return
    for use in mentions(context.layout.root, best):
        match parent := context.parent(use):
            case ast.Call(ast.Name("max" | "min" as word), [_, _]):
                is_maximum = word == "max"
            case ast.Compare(left, [ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE() as op]):
                is_maximum = isinstance(op, ast.Gt | ast.GtE) != (left is use)
            case _:
                continue
        statement = context.layout.statement_of(parent)
        sets = [each for each in mentions(statement, best) if not is_read(each)]
        if sets and not any(isinstance(context.parent(each), ast.AugAssign) for each in sets):
            text = f"float({context.quoted('-inf' if is_maximum else 'inf')})"
            beaten = "negative" if is_maximum else "positive"
            why = f"`{best.id}` started at 0, which beat every {beaten} value."
            yield Mend(rewritten(context, node.value, text), why)
            return
