"""Expressions that Python reads in another way than people do."""

import ast
import re

from hierdebug_core._propose.edits.context import Context, brief
from hierdebug_core._propose.edits.kinds import NONE, TEXT
from hierdebug_core._propose.edits.syntax import Binding, is_read, last_name, number_in
from hierdebug_core._propose.mistakes.mend import Checks, Mend, Mends, replaced, rewritten, using
from hierdebug_core._propose.mistakes.usage import is_same, origins_of, seen_values

checks = Checks()

_ZEROS = (0, "", b"")


@checks.add(ast.BoolOp)
def always_true(context: Context, node: ast.BoolOp) -> Mends:
    if not isinstance(node.op, ast.Or):
        return
    why = f"{brief(context.text(node))} is always true."
    match node.values:
        case [ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [first]), *rest] if all(
            map(_is_literal, rest)
        ):
            members = ", ".join(map(context.operand, (first, *rest)))
            word = "in" if isinstance(op, ast.Eq) else "not in"
            text = f"{context.operand(left, Binding.BIT_OR)} {word} ({members})"
            yield Mend(rewritten(context, node, text, Binding.COMPARE), why, is_sure=True)
        case [*rest, ast.Compare(last, [ast.In()], [whole])] if all(map(_is_literal, rest)):
            tail = f" in {context.operand(whole, Binding.BIT_OR)}"
            text = " or ".join(context.text(each) + tail for each in (*rest, last))
            yield Mend(rewritten(context, node, text, Binding.OR), why, is_sure=True)
        case [ast.Compare(one, [ast.NotEq()], [a]), ast.Compare(other, [ast.NotEq()], [b])]:
            if is_same(one, other) and _is_literal(a) and _is_literal(b):
                edit = replaced(context.layout.operator_span(*node.values), "and")
                yield Mend(edit, why, is_sure=True)


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return bool(node.value)
    return isinstance(node, ast.Name | ast.Attribute) and last_name(node).isupper()


@checks.add(ast.Attribute)
def uncalled_method(context: Context, node: ast.Attribute) -> Mends:
    parent, name = context.parent(node), node.attr
    is_value = isinstance(parent, ast.Compare | ast.BinOp | ast.Expr | ast.FormattedValue)
    if not is_read(node) or not (is_value or context.layout.is_condition(node)):
        return
    is_of_text = context.kinds.of(node.value) & TEXT and callable(getattr(str, name, None))
    definitions = context.facts.definitions.get(name, [])
    is_plain = any(len(each.args.args) == 1 and not each.decorator_list for each in definitions)
    if is_of_text or is_plain:
        text = context.text(node)
        yield Mend(
            rewritten(context, node, f"{text}()"), f"`{text}` is a method, and was not called."
        )


@checks.add(ast.Compare)
def comparison_that_misleads(context: Context, node: ast.Compare) -> Mends:
    if len(node.ops) > 1:
        return
    left, op, right = node.left, node.ops[0], node.comparators[0]
    span, sides = context.layout.operator_span(left, right), (left, right)
    if isinstance(op, ast.Is | ast.IsNot) and context.kinds.of(right) & {"str", "int", "float"}:
        if context.kinds.of(right).isdisjoint(NONE):
            why = "`is` asks for the same object, and equal values need not be one."
            yield Mend(replaced(span, "==" if isinstance(op, ast.Is) else "!="), why)
    elif isinstance(op, ast.Gt) and number_in(right) == 0 and _is_position(context, left):
        yield Mend(replaced(span, ">="), "`find` gives 0 for a match at the very start.")
    elif isinstance(op, ast.Eq | ast.NotEq):
        for side in sides:
            if isinstance(side, ast.Attribute) and "Enum" in context.facts.bases.get(
                last_name(side.value), ()
            ):
                why = f"`{context.text(side)}` is of an `Enum`, and so never equals its value."
                yield Mend(rewritten(context, side, f"{context.text(side)}.value"), why)
        if any(context.kinds.of(side) == {"float"} for side in sides):
            both, negation = (
                ", ".join(map(context.operand, sides)),
                "not " * isinstance(op, ast.NotEq),
            )
            binding = Binding.NOT if negation else Binding.ATOM
            edit = using(
                context,
                "math.isclose",
                lambda f: rewritten(context, node, f"{negation}{f}({both})", binding),
            )
            yield Mend(edit, "Floats that should be equal often differ in their last digits.")


def _is_position(context: Context, node: ast.expr) -> bool:
    calls = (each for origin in origins_of(context, node) for each in ast.walk(origin))
    return any(
        isinstance(each, ast.Call) and last_name(each) in ("find", "rfind") for each in calls
    )


@checks.add(ast.Name, ast.Attribute, ast.Call)
def zero_taken_for_missing(context: Context, node: ast.Name | ast.Attribute | ast.Call) -> Mends:
    parent, text = context.parent(node), context.operand(node, Binding.BIT_OR)
    has_default = (
        isinstance(parent, ast.BoolOp)
        and isinstance(parent.op, ast.Or)
        and parent.values[:-1] == [node]
    )
    if not (context.layout.is_condition(node) or has_default):
        return
    if not any(each in _ZEROS for each in seen_values(context, node)) or not _may_be_none(
        context, node
    ):
        return
    why = f"`{text}` was 0 or empty, and was treated as if it were `None`."
    if isinstance(parent, ast.UnaryOp):
        yield Mend(rewritten(context, parent, f"{text} is None", Binding.COMPARE), why)
    elif context.layout.is_condition(node):
        yield Mend(rewritten(context, node, f"{text} is not None", Binding.COMPARE), why)
    elif isinstance(parent, ast.BoolOp):
        new = f"{context.operand(parent.values[1], Binding.OR)} if {text} is None else {text}"
        yield Mend(rewritten(context, parent, new, Binding.TERNARY), why)


def _may_be_none(context: Context, node: ast.expr) -> bool:
    name = re.escape(context.text(node))
    return (
        bool(context.kinds.of(node) & NONE)
        or any(last_name(each) == "get" for each in origins_of(context, node))
        or bool(re.search(rf"{name}(: [^=\n]*)? ?= ?None\b", context.suspect.function.text))
    )


@checks.add(ast.Subscript)
def slice_from_minus_zero(context: Context, node: ast.Subscript) -> Mends:
    match node.slice:
        case ast.Slice(ast.UnaryOp(ast.USub(), size), None, None):
            otherwise = {"list": "[]", "str": context.quoted("")}.get(
                min(context.kinds.of(node), default="")
            )
            otherwise = otherwise or f"{context.text(node.value)}[:0]"
        case ast.Slice(None, ast.UnaryOp(ast.USub(), size), None):
            otherwise = context.text(node.value)
        case _:
            return
    if is_read(node) and 0 in seen_values(context, size):
        text = f"{context.text(node)} if {context.text(size)} else {otherwise}"
        why = f"`{context.text(size)}` was 0, and `-0` is the start of a sequence, not its end."
        yield Mend(rewritten(context, node, text, Binding.TERNARY), why)


@checks.add(ast.BinOp)
def mean_without_parentheses(context: Context, node: ast.BinOp) -> Mends:
    match node:
        case ast.BinOp(
            others, ast.Add(), ast.BinOp(last, ast.Div() | ast.FloorDiv(), count) as part
        ):
            terms = 2 + sum(isinstance(each, ast.Add) for each in ast.walk(others))
        case _:
            return
    is_bare = context.layout.outer_span(part) == context.span(part)
    if number_in(count) == terms and is_bare and not isinstance(last, ast.BinOp):
        text, start = context.source.text, context.span(node)[0]
        middle, end = context.span(last)[1], context.span(node)[1]
        edit = rewritten(
            context, node, f"({text[start:middle]}){text[middle:end]}", Binding.PRODUCT
        )
        yield Mend(edit, f"Only {brief(context.text(last))} was divided, and not the sum.")


@checks.add(ast.Constant)
def missing_comma(context: Context, node: ast.Constant) -> Mends:
    if not isinstance(node.value, str):
        return
    parent, tokens = context.parent(node), list(context.layout.tokens(node))
    if isinstance(parent, ast.List | ast.Tuple | ast.Set) and len(tokens) == 2:
        why = f"For want of a comma, two strings were joined into {brief(repr(node.value))}."
        at = tokens[0].end
        yield Mend(replaced((at, at), ",", f"a comma was added after {brief(tokens[0].text)}"), why)
    start, end = context.layout.outer_span(node)
    if len(tokens) == 1 and context.source.text[start:end] == f"({context.text(node)})":
        why = f"Without a comma, {brief(context.source.text[start:end])} is a string and no tuple."
        yield Mend(replaced((start, end), f"({context.text(node)},)"), why)


@checks.add(ast.Tuple)
def stray_comma(context: Context, node: ast.Tuple) -> Mends:
    text = context.text(node)
    is_whole = isinstance(context.parent(node), ast.Assign | ast.Return) and is_read(node)
    if is_whole and len(node.elts) == 1 and text.endswith(","):
        why = f"The comma after {brief(text[:-1])} made a tuple of it."
        yield Mend(replaced(context.span(node), text[:-1].rstrip()), why, is_sure=True)
