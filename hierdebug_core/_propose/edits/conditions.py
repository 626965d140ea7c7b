"""Edits that make a condition stricter, looser or its opposite."""

import ast
from collections.abc import Iterator

from hierdebug_core._propose.edits.clauses import (
    Clause,
    is_truth,
    negated,
    opposite,
    relations,
    safety_checks,
    simple_clauses,
    variants,
)
from hierdebug_core._propose.edits.context import Context, Edit, Edits, Families, brief, put
from hierdebug_core._propose.edits.kinds import BOOLEAN, NUMBER, fit
from hierdebug_core._propose.edits.scope import names_in
from hierdebug_core._propose.edits.signs import ANSWERS_ERROR, NEVER, SUITS, Label, Signs, when
from hierdebug_core._propose.edits.syntax import Binding, is_read, last_name
from hierdebug_core._propose.edits.wanted_errors import spelling_of
from hierdebug_core._propose.edits.words import most_alike

families = Families()

_TESTED = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.BinOp)
_TYPES = ("int", "float", "str", "bytes", "list", "tuple", "set", "dict", "bool")
_ERRORS = (
    "ValueError",
    "TypeError",
    "KeyError",
    "IndexError",
    "AttributeError",
    "OSError",
    "OverflowError",
)


@families.add(0, *_TESTED, ast.BoolOp, ast.Compare)
def negate(context: Context, node: ast.expr) -> Edits:
    parent = context.parent(node)
    if isinstance(parent, ast.UnaryOp) or (isinstance(node, ast.Compare) and len(node.ops) == 1):
        return
    if is_truth(context, node):
        label: Label = "negation", "add not"
    elif isinstance(parent, ast.Return | ast.BoolOp | ast.keyword | ast.Assign) and is_read(node):
        label = "negation", "add not to a value", fit(context.kinds.of(node), BOOLEAN)
    else:
        return
    yield context.rewrite(node, f"not {context.operand(node, Binding.NOT)}", Binding.NOT, label)


@families.add(0, *_TESTED)
def test_explicitly(context: Context, node: ast.expr) -> Edits:
    """`x` for `x is not None`, and the like."""
    parent, kind = context.parent(node), context.kinds.of(node)
    if not context.layout.is_condition(node) or kind == BOOLEAN:
        return
    is_negated = isinstance(parent, ast.UnaryOp)
    value, number = context.operand(node, Binding.BIT_OR), fit(kind, NUMBER)
    options: dict[str, Signs] = {
        "is None" if is_negated else "is not None": ("to None",),
        "is not None" if is_negated else "is None": ("to None, reversed",),
        "<= 0" if is_negated else "> 0": ("to a number", number),
        "!= 1" if is_negated else "== 1": ("to a number", number),
        "<= 1" if is_negated else "> 1": ("to a number", number),
    }
    for test, signs in options.items():
        whole = parent if is_negated and parent else node
        yield context.rewrite(whole, f"{value} {test}", Binding.COMPARE, ("truthiness", *signs))


@families.add(0, ast.Compare)
def test_truth(context: Context, node: ast.Compare) -> Edits:
    """`x is None` for `not x`, and the like."""
    if len(node.ops) > 1:
        yield from _shorten_chain(context, node)
        return
    right = context.text(node.comparators[0]).replace("'", '"')
    if right not in ("None", "True", "False", '""', "[]", "0"):
        return
    label = "truthiness", f"from {right if right in ('None', '0') else 'a value'}"
    if isinstance(node.ops[0], ast.Is | ast.Eq) != (right == "True"):
        text = f"not {context.operand(node.left, Binding.NOT)}"
        yield context.rewrite(node, text, Binding.NOT, label)
    else:
        yield context.keep(node, node.left, label)
    if right != "None":
        test = "is None" if isinstance(node.ops[0], ast.Is | ast.Eq) else "is not None"
        text = f"{context.operand(node.left, Binding.BIT_OR)} {test}"
        yield context.rewrite(node, text, Binding.COMPARE, ("truthiness", "a value to None"))


def _shorten_chain(context: Context, node: ast.Compare) -> Edits:
    operands = [node.left, *node.comparators]
    for end in (operands[0], operands[-1]):
        yield context.drop_item(operands, end, ("drop-operand", "end of a chain"))


@families.add(0, ast.BoolOp)
def default_only_for_none(context: Context, node: ast.BoolOp) -> Edits:
    if isinstance(node.op, ast.Or) and len(node.values) == 2 and not is_truth(context, node):
        value, default = (context.operand(each, Binding.OR) for each in node.values)
        tested = context.operand(node.values[0], Binding.BIT_OR)
        text = f"{value} if {tested} is not None else {default}"
        yield context.rewrite(node, text, Binding.TERNARY, ("truthiness", "default only for None"))


@families.add(1, ast.Call, ast.ExceptHandler)
def accept_another_type(context: Context, node: ast.Call | ast.ExceptHandler) -> Edits:
    if isinstance(node, ast.ExceptHandler):
        classes, variety = node.type, "error"
        options = dict.fromkeys(_ERRORS, "")
        seen = context.hints.exceptions - {"", "AssertionError"}
        spelled = (spelling_of(name, context.facts) for name in sorted(seen))
        options |= dict.fromkeys(filter(None, spelled), ANSWERS_ERROR)
    elif last_name(node) == "isinstance" and len(node.args) == 2:
        classes, variety = node.args[1], "type"
        seen = {*context.kinds.of(node.args[0])}
        own = [name for name, role in context.facts.globals.items() if role == "class"]
        known = *_TYPES, *most_alike(context.text(classes), own, 4)
        options = dict.fromkeys(known, "") | dict.fromkeys(sorted(seen), SUITS)
    else:
        return
    if classes is None:
        return
    for name, sign in options.items():
        present = classes.elts if isinstance(classes, ast.Tuple) else [classes]
        if name in map(context.text, present) or not context.is_global(name.partition(".")[0]):
            continue
        text = f"({', '.join([*map(context.text, present), name])})"
        used = when(context.facts.name_uses[name], "in the file")
        yield context.rewrite(classes, text, Binding.ATOM, ("accept", variety, sign, used))
        if sign:
            yield context.rewrite(classes, name, Binding.ATOM, ("accept", variety, sign, "alone"))


def _joined(context: Context, node: ast.expr, word: str, clause: Clause, first: bool) -> Edit:
    text, binding, signs = clause
    own = Binding.AND if word == "and" else Binding.OR
    parts = [context.operand(node, own), text if binding >= own else f"({text})"]
    is_there = text in (context.text(part) for part in getattr(node, "values", [node]))
    label = "clause", f"{word}, {'first' if first else 'last'}", *signs, when(is_there, NEVER)
    return context.rewrite(node, f" {word} ".join(parts[::-1] if first else parts), own, label)


def _extended(context: Context, node: ast.expr, clauses: Iterator[Clause]) -> Edits:
    tautology = opposite(context, node)
    for clause in clauses:
        if clause[0] != tautology:
            yield _joined(context, node, "and", clause, False)
            yield _joined(context, node, "or", clause, False)
            if "about what is used here" in clause[2] and "test: sign" not in clause[2]:
                yield _joined(context, node, "and", clause, True)
                yield _joined(context, node, "or", clause, True)


def _is_whole_condition(context: Context, node: ast.expr) -> bool:
    return is_truth(context, node) and not (
        isinstance(context.parent(node), ast.BoolOp | ast.UnaryOp) or isinstance(node, ast.Constant)
    )


@families.add(0, *_TESTED, ast.BoolOp, ast.Compare, ast.UnaryOp)
def check_first(context: Context, node: ast.expr) -> Edits:
    if _is_whole_condition(context, node):
        for text, binding, signs in safety_checks(context, node):
            yield _joined(context, node, "and", (text, binding, signs), True)
            yield _joined(context, node, "or", (negated(text), Binding.NOT, signs), True)


@families.add(1, *_TESTED, ast.BoolOp, ast.Compare, ast.UnaryOp)
def add_clause(context: Context, node: ast.expr) -> Edits:
    if _is_whole_condition(context, node):
        yield from _extended(context, node, simple_clauses(context, node))
        for part in node.values if isinstance(node, ast.BoolOp) else [node]:
            yield from _extended(context, node, variants(context, part))


@families.add(2, *_TESTED, ast.BoolOp, ast.Compare, ast.UnaryOp)
def add_relation(context: Context, node: ast.expr) -> Edits:
    if _is_whole_condition(context, node):
        yield from _extended(context, node, relations(context, node))
        loss = context.scope.loss(node)
        for text, binding, signs in (*relations(context, node), *simple_clauses(context, node)):
            yield context.rewrite(node, text, binding, ("condition", "", *signs, loss))


@families.add(1, ast.comprehension)
def change_filter(context: Context, node: ast.comprehension) -> Edits:
    end = context.layout.outer_span(node.iter)[1]
    for test in node.ifs:
        span = end, context.layout.outer_span(test)[1]
        said = f"the filter {brief(context.text(test))} was removed"
        yield put(span, "", ("drop-operand", "filter", context.scope.loss(test)), said)
        end = span[1]
    whole = context.parent(node)
    item = getattr(whole, "elt", None) or getattr(whole, "value", None)
    if item and not node.ifs:
        own = set(names_in(node.target))
        clauses = [*simple_clauses(context, item), *relations(context, item)]
        clauses += safety_checks(context, item)
        for text, _, signs in clauses:
            if any(name in text for name in own):
                said = f"the filter {brief(text)} was added"
                yield put((end, end), f" if {text}", ("clause", "filter", *signs), said)
