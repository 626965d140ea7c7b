"""Edits to operators and to the order and grouping of their operands."""

import ast
from itertools import pairwise

from hierdebug_core._propose.edits.context import Context, Edit, Edits, Families, brief, put
from hierdebug_core._propose.edits.kinds import COLLECTION, NUMBER, SEQUENCE, SET, TEXT, fit
from hierdebug_core._propose.edits.signs import MAY_ANSWER_ERROR, NEVER, Label, Signs, when
from hierdebug_core._propose.edits.syntax import (
    BINARY,
    BINDING_OF_OPERATOR,
    COMPARISON,
    number_in,
    operand_bindings,
    operator_of,
)

families = Families()

_ORDERED = frozenset({"-", "/", "//", "%", "**", "<<", ">>", "@"})
_GROUPS = [
    group.split()
    for group in ("< <= > >= == !=", "== != is is_not in not_in", "+ - * / // %", "| & ^", "<< >>")
]


def _pair(old: str, new: str) -> Signs:
    words = {old.replace(" ", "_"), new.replace(" ", "_")}
    return f"{old} to {new}", when(not any(words <= {*each} for each in _GROUPS), "unrelated")


@families.add(0, ast.Compare)
def change_comparison(context: Context, node: ast.Compare) -> Edits:
    for op, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
        kind = context.kinds.of(right)
        singleton = isinstance(right, ast.Constant) and kind <= {"NoneType", "bool"}
        span, text = context.layout.operator_span(left, right), context.source.text
        is_spaced = text[span[0] - 1].isspace() and text[span[1]].isspace()
        options = {}
        for new in COMPARISON.values():
            if new.endswith("in"):
                sign = NEVER if singleton else fit(kind, COLLECTION)
            elif new.startswith("is"):
                # Neither a literal nor a container that was searched is ever the left side itself.
                is_idle = isinstance(right, ast.Constant) or isinstance(op, ast.In | ast.NotIn)
                sign = "singleton" if singleton else when(is_idle, NEVER)
            elif new[0] in "<>":
                sign = NEVER if singleton else when(kind & TEXT, "orders text")
            else:
                sign = when(singleton, "equals a singleton")
            if new != COMPARISON[type(op)]:
                spelled = new if is_spaced or not new[0].isalpha() else f" {new} "
                options[spelled] = (*_pair(COMPARISON[type(op)], new), sign)
        yield from context.choose(span, options, "comparison")


def _arithmetic(context: Context, old: str, left: ast.expr, right: ast.expr) -> dict[str, Signs]:
    kind = context.kinds.of(left) | context.kinds.of(right)
    possible = [new for new in BINARY.values() if new != "@"]
    if kind & SET:
        possible = [*"|&-^"]
    elif kind & SEQUENCE:
        possible = [*"+*%"] if kind & TEXT else [*"+*"]
    of_sets, of_sequences = when(kind & SET, "of sets"), when(kind & SEQUENCE, "of sequences")
    by_one = when(number_in(right) == 1, "by one")
    return {
        new: (*_pair(old, new), of_sets, of_sequences, by_one) for new in possible if new != old
    }


@families.add(0, ast.BinOp)
def change_arithmetic(context: Context, node: ast.BinOp) -> Edits:
    operator = operator_of(node)
    options = _arithmetic(context, operator, node.left, node.right)
    span = context.layout.operator_span(node.left, node.right)
    for edit in context.choose(span, options, "operator"):
        yield edit
        # The new token alone may regroup the operands, so also offer the grouping as it was.
        new = edit.replacements[0].text
        if BINDING_OF_OPERATOR[new] != BINDING_OF_OPERATOR[operator]:
            yield from _keep_grouping(context, node, new, (*edit.label, "adds parentheses"))


def _keep_grouping(context: Context, node: ast.BinOp, operator: str, label: Label) -> Edits:
    left_binding, right_binding = operand_bindings(operator)
    layout, left, right = context.layout, node.left, node.right
    binding = BINDING_OF_OPERATOR[operator]
    regroups = layout.binding(left) < left_binding or layout.binding(right) < right_binding
    if regroups or binding < layout.slot(node):
        start, _ = layout.operator_span(left, right)
        gap = " " if context.source.text[start - 1].isspace() else ""
        sides = context.operand(left, left_binding), context.operand(right, right_binding)
        yield context.rewrite(node, f"{gap}{operator}{gap}".join(sides), binding, label)


@families.add(0, ast.AugAssign)
def change_augmented(context: Context, node: ast.AugAssign) -> Edits:
    options = _arithmetic(context, operator_of(node), node.target, node.value)
    span = context.layout.operator_span(node.target, node.value)
    yield from context.choose(span, {f"{new}=": at for new, at in options.items()}, "operator")
    yield put(span, "=", ("operator", "stop accumulating"))


@families.add(0, ast.Assign)
def accumulate(context: Context, node: ast.Assign) -> Edits:
    target = node.targets[0]
    if len(node.targets) > 1 or isinstance(target, ast.Tuple | ast.List):
        return
    if isinstance(target, ast.Name) and target.id not in context.scope.visible(node):
        return
    kind = context.kinds.of(target) or context.kinds.of(node.value)
    suits = dict.fromkeys(("-=", "*=", "/=", "//=", "%=", "^="), NUMBER)
    suits |= {"+=": NUMBER | SEQUENCE, "|=": SET | {"int", "bool", "dict"}, "&=": SET | {"int"}}
    options: dict[str, Signs] = {
        new: (f"= to {new}", fit(kind, wanted)) for new, wanted in suits.items()
    }
    in_loop = any(isinstance(up, ast.For | ast.While) for up in context.layout.ancestors(node))
    yield from context.choose(
        context.layout.operator_span(target, node.value),
        options,
        "accumulate",
        when(context.text(target) in context.text(node.value).split(), "reads its target"),
        when(isinstance(target, ast.Name), "of a local"),
        when(in_loop, "in a loop"),
    )


@families.add(0, ast.BoolOp)
def change_boolean(context: Context, node: ast.BoolOp) -> Edits:
    new = "or" if isinstance(node.op, ast.And) else "and"
    label = "connective", f"to {new}"
    spans = [context.layout.operator_span(*pair) for pair in pairwise(node.values)]
    edits = [put(span, new, (*label, when(len(spans) > 1, "one of several"))) for span in spans]
    yield from edits
    if len(edits) > 1:
        every = tuple(edit.replacements[0] for edit in edits)
        yield Edit(every, label, f"every `{operator_of(node)}` became `{new}`")
    binding = BINDING_OF_OPERATOR[new]
    nested = any(context.layout.binding(value) < binding for value in node.values)
    if nested or binding < context.layout.slot(node):
        text = f" {new} ".join(context.operand(value, binding) for value in node.values)
        yield context.rewrite(node, text, binding, (*label, "adds parentheses"))


@families.add(0, ast.UnaryOp)
def change_unary(context: Context, node: ast.UnaryOp) -> Edits:
    if isinstance(node.op, ast.Not):
        yield context.keep(node, node.operand, ("negation", "drop not"))
        return
    yield context.keep(node, node.operand, ("sign", "drop"))
    start, new = context.span(node)[0], "~" if isinstance(node.op, ast.USub) else "-"
    yield put((start, start + 1), new, ("sign", f"to {new}"))


@families.add(0, ast.BinOp, ast.Compare, ast.IfExp, ast.BoolOp)
def swap_operands(
    context: Context, node: ast.BinOp | ast.Compare | ast.IfExp | ast.BoolOp
) -> Edits:
    match node:
        case ast.BinOp() if operator_of(node) in _ORDERED:
            literal = when(number_in(node.right) is not None, "with a number")
            if not context.kinds.of(node.left) & TEXT:
                yield context.exchange(node.left, node.right, ("order", "operands", literal))
        case ast.BinOp(op=ast.Add() | ast.BitOr()):
            label = "order", "joined parts", fit(context.kinds.of(node), COLLECTION)
            yield context.exchange(node.left, node.right, label)
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[right]):
            label = "order", "sides of in", fit(context.kinds.of(node.left), COLLECTION)
            yield context.exchange(node.left, right, label)
        case ast.IfExp():
            yield context.exchange(node.body, node.orelse, ("order", "branches"))
        case ast.BoolOp():
            label = "order", "clauses", when(context.raised_at(node), MAY_ANSWER_ERROR)
            for one, other in pairwise(node.values):
                # A literal in front would decide the result, or else do nothing.
                if not isinstance(other, ast.Constant):
                    yield context.exchange(one, other, label)


@families.add(1, ast.BinOp, ast.BoolOp)
def regroup(context: Context, node: ast.BinOp | ast.BoolOp) -> Edits:
    """Adds or removes parentheses, as in `a + b / 2` for `(a + b) / 2`."""
    layout, text = context.layout, context.source.text
    operands = [node.left, node.right] if isinstance(node, ast.BinOp) else node.values
    for index, inner in enumerate(operands):
        if not isinstance(inner, type(node)):
            continue
        assert isinstance(inner, ast.BinOp | ast.BoolOp)
        if operator_of(inner) == operator_of(node) and operator_of(node) not in _ORDERED:
            continue
        outer = layout.outer_span(inner)
        if outer != context.span(inner):
            if "\n" not in text[outer[0] : outer[1]] and not text[outer[0] - 1].isalnum():
                yield put(outer, context.text(inner), ("grouping", "remove"))
            continue
        parts = [inner.left, inner.right] if isinstance(inner, ast.BinOp) else inner.values
        first, last = (operands[index - 1], parts[0]) if index else (parts[-1], operands[1])
        start, end = layout.outer_span(first)[0], layout.outer_span(last)[1]
        yield put((start, end), f"({text[start:end]})", ("grouping", "add"))


@families.add(0, ast.BinOp, ast.BoolOp, ast.IfExp)
def drop_operand(context: Context, node: ast.BinOp | ast.BoolOp | ast.IfExp) -> Edits:
    loss, kind = context.scope.loss, "drop-operand"
    if isinstance(node, ast.BinOp):
        for side, kept, gone in (("right", node.left, node.right), ("left", node.right, node.left)):
            by_one = when(number_in(gone) == 1, "by one")
            yield context.keep(node, kept, (kind, side, by_one, loss(gone)))
    elif isinstance(node, ast.IfExp):
        yield context.keep(node, node.body, (kind, "branch", loss(node.test, node.orelse)))
        yield context.keep(node, node.orelse, (kind, "branch", loss(node.test, node.body)))
    else:
        for dropped in node.values:
            rest = [value for value in node.values if value is not dropped]
            label = kind, "last clause" if dropped is node.values[-1] else "clause", loss(dropped)
            if len(rest) == 1:
                yield context.keep(node, rest[0], label)
            else:
                yield context.drop_item(node.values, dropped, label)


@families.add(1, ast.BinOp)
def drop_terms(context: Context, node: ast.BinOp) -> Edits:
    """Removes an operand from the middle of a chain, or two from its end."""
    inner, layout, loss = node.left, context.layout, context.scope.loss
    if isinstance(inner, ast.BinOp) and layout.outer_span(inner) == context.span(inner):
        span = layout.outer_span(inner.right)[0], layout.outer_span(node.right)[0]
        said = f"{brief(context.source.text[span[0] : span[1]])} was removed"
        yield put(span, "", ("drop-operand", "middle", loss(inner.right)), said)
        yield context.keep(node, inner.left, ("drop-operand", "two", loss(inner.right, node.right)))
