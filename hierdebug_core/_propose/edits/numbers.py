"""Edits to numbers, truth values and `None`, and corrections by one."""

import ast
from collections import defaultdict
from itertools import islice

from hierdebug_core._propose.edits.context import (
    MOST_SIBLINGS,
    UNREAD,
    Context,
    Edits,
    Families,
    put,
)
from hierdebug_core._propose.edits.kinds import INTEGER, NUMBER, SEQUENCE, agreement, fit
from hierdebug_core._propose.edits.signs import (
    CLOSES_GAP,
    EXPECTED,
    IN_DOCSTRING,
    NEVER,
    UNROUNDS,
    Signs,
    when,
)
from hierdebug_core._propose.edits.syntax import (
    LARGEST_NUMBER,
    Binding,
    is_read,
    last_name,
    number_in,
)
from hierdebug_core._propose.edits.words import likeness, most_alike

families = Families()

_EMPTY_VALUES = ("None", "0", "False", '""', "[]", "{}", "()", "set()")
# Units of memory, time and angle.
_ROUND = (8, 12, 16, 24, 32, 60, 64, 100, 128, 255, 256, 360, 365, 1000, 1024, 3600)
_POSITIONAL_CALLS = frozenset({"range", "insert", "pop", "randrange", "randint", "islice"})


def _other_numbers(context: Context, node: ast.expr, value: float) -> dict[float, list[str]]:
    """Each with all the reasons to think of it."""
    found: list[tuple[float, str]] = [
        (value + 1, "one more"), (value - 1, "one less"), (0, "to 0"), (1, "to 1"), (2, "to 2"),
        (-1, "to -1"), (10, "to 10"), (-value, "negated"), (value + 2, "two off"),
        (value - 2, "two off"), (value * 2, "doubled"), (value * 10, "times ten"),
    ]  # fmt: skip
    for divisor in (2, 10):
        if isinstance(value, float) or value % divisor == 0:
            found.append((value / divisor, f"divided by {divisor}"))
    if isinstance(value, float):
        found += [(other, "a fraction off") for other in (0.5, value + 0.1, value - 0.1)]
    else:
        found += [(other, "a digit") for other in range(3, 10)]
        found += [(other, "round") for other in _ROUND if other / 2 < value < other * 2]
    nearby = [other for other in context.constants_near(node) if isinstance(other, int | float)]
    found += [(other, "in the function") for other in nearby[:12]]
    in_file = sorted(islice(context.facts.numbers, 2000), key=lambda other: abs(other - value))
    found += [(other, "in the file") for other in in_file[:5]]
    found += context.hints.numbers.items()
    for wanted, got in context.hints.number_pairs[:4]:
        found.append((wanted, EXPECTED) if got == value else (value + wanted - got, CLOSES_GAP))
        if got and value * wanted % got == 0:
            found.append((value * wanted / got, CLOSES_GAP))
    options: defaultdict[float, list[str]] = defaultdict(list)
    for other, reason in dict.fromkeys(found):
        if abs(other) < LARGEST_NUMBER and other != value:
            options[other].append(reason)
    return options


def _is_round(value: float) -> bool:
    return value != 0 and value % 10 == 0


def _spelled(value: int | float, like: str) -> str:
    if value != int(value):
        return f"{value:.12g}"
    base = like.lstrip("-")[:2].lower()
    if base in ("0x", "0o", "0b"):
        text = format(int(value), f"#{base[1]}")
        return text if like[2:].islower() else text.upper().replace(base.upper(), base)
    if "." in like or "e" in like.lower():
        return repr(float(value))
    return format(int(value), "_" if "_" in like else "")


@families.add(0, ast.Constant, ast.UnaryOp)
def change_number(context: Context, node: ast.Constant | ast.UnaryOp) -> Edits:
    value = number_in(node)
    if value is None or number_in(context.parent(node)) is not None:
        return
    parent = context.parent(node)
    items = getattr(parent, "elts", ())
    beside = {*map(number_in, items[:MOST_SIBLINGS])}
    signed = context.layout.slot(node) > Binding.SIGN
    bound = isinstance(parent, ast.Slice) and node is parent.lower and not parent.step
    options: dict[str, Signs] = {}
    for new, reasons in _other_numbers(context, node, value).items():
        text = _spelled(new, context.text(node))
        options[f"({text})" if signed and new < 0 else text] = (
            "",
            *reasons,
            when(new in beside, "repeats a neighbour"),
            when(new < 0 <= value, "turns negative"),
            when(_is_round(value) and not _is_round(new) and abs(new - value) <= 2, UNROUNDS),
            when(bound and new == 0, NEVER),
        )
    documented = context.hints.numbers.get(value) == IN_DOCSTRING and abs(value) > 2
    yield from context.choose(
        context.span(node), options, "number", when(documented, "old text is in the docstring")
    )


@families.add(0, ast.Constant, ast.List, ast.Dict, ast.Tuple, ast.Call)
def change_plain_value(context: Context, node: ast.expr) -> Edits:
    """Flips a truth value, or exchanges one empty value for another, as `None` for `[]`."""
    text = context.text(node).replace("'", '"')
    if not is_read(node) or (text not in _EMPTY_VALUES and text != "True"):
        return
    parent = context.parent(node)
    if context.layout.is_condition(node):
        if text == "False":
            yield put(context.span(node), "True", ("truth", ""))
        return
    if text in ("True", "False"):
        yield context.rewrite(node, str(text == "False"), Binding.ATOM, ("truth", ""))
    values: tuple[str, ...] = (*_EMPTY_VALUES, "True", "1", "-1")
    if isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Is | ast.IsNot):
        values = "None", "True", "False"
    elif text == "0" and not isinstance(parent, ast.Assign | ast.Return | ast.Call | ast.IfExp):
        return
    expected = context.hints.expected.replace("'", '"').split("\n")
    options: dict[str, Signs] = {
        new.replace('"', context.facts.quote): (f"to {new}", when(new in expected, EXPECTED))
        for new in values
        if {new, text} != {"True", "False"} and not (new + text).replace("-", "").isdigit()
    }
    yield from context.choose(context.span(node), options, "constant")


@families.add(1, ast.Constant, ast.UnaryOp)
def constant_to_variable(context: Context, node: ast.Constant | ast.UnaryOp) -> Edits:
    if isinstance(node, ast.UnaryOp) and number_in(node) is None:
        return
    kind, parent = context.kinds.of(node), context.parent(node)
    variety = "for a number" if kind <= NUMBER else ""
    options: dict[str, Signs] = {
        name: (variety, agreement(kind, context.kinds.named(name)), *signs)
        for name, signs in context.variables(node, 8).items()
    }
    # The quotes may be the slip.
    for name in (getattr(parent, "arg", None), getattr(node, "value", None)):
        if isinstance(name, str) and name in context.scope.visible(node):
            options[name] = "namesake", when(context.scope.is_unused(name), UNREAD)
    # A literal often stands where a setting should.
    fields = sorted(context.members - context.facts.methods) * (
        "self" in context.scope.visible(node)
    )
    role = getattr(parent, "arg", None) or last_name(getattr(parent, "targets", [None])[0])
    for name in most_alike(role or str(getattr(node, "value", "")), fields, 4):
        alike = agreement(kind, context.kinds.named(f"self.{name}"))
        options[f"self.{name}"] = "field", alike, *likeness(role or context.text(node), name)
    if isinstance(parent, ast.Assign) and kind <= NUMBER:
        # The initial value of a running minimum or maximum.
        for text in ("inf", "-inf"):
            options[f"float({context.quoted(text)})"] = ("infinity",)
        for name in context.scope.parameters[:3]:
            if name != "self":
                options[f"{name}[0]"] = "first item", fit(context.kinds.named(name), SEQUENCE)
    yield from context.choose(context.span(node), options, "variable")


@families.add(1, ast.Name, ast.Attribute)
def variable_to_constant(context: Context, node: ast.Name | ast.Attribute) -> Edits:
    parent = context.parent(node)
    if not is_read(node) or context.layout.is_condition(node):
        return
    if isinstance(parent, ast.Return) or context.layout.slot(node) == Binding.ATOM:
        return
    operands = ast.iter_child_nodes(parent) if isinstance(parent, ast.BinOp | ast.Compare) else ()
    if any(number_in(each) is not None for each in operands):
        return
    number = fit(context.kinds.of(node), NUMBER)
    options: dict[str, Signs] = {text: (text, number) for text in ("0", "1", "2", "-1")}
    if isinstance(node, ast.Name) and node.id in context.facts.strings:
        options[context.quoted(node.id)] = ("its name",)
    if isinstance(parent, ast.Assign | ast.keyword | ast.Call):
        options |= {text: (text,) for text in ("None", "True", "False")}
    for value, origin in context.hints.numbers.items():
        if origin == IN_DOCSTRING:
            options[str(value)] = "", number, origin
    yield from context.choose(context.span(node), options, "literal", context.scope.loss(node))


def _is_position(context: Context, node: ast.expr) -> bool:
    match context.parent(node):
        case ast.Slice():
            return True
        case ast.Subscript(slice=index):
            return node is index
        case ast.Call() as call:
            return last_name(call) in _POSITIONAL_CALLS and node is not call.func
    return False


@families.add(0, ast.Name, ast.Attribute, ast.Call, ast.BinOp, ast.Subscript)
def off_by_one(context: Context, node: ast.expr) -> Edits:
    parent = context.parent(node)
    if not is_read(node) or context.layout.slot(node) == Binding.ATOM:
        return
    if isinstance(parent, ast.Expr | ast.For | ast.withitem) or context.layout.is_condition(node):
        return
    match node:
        case ast.BinOp(op=ast.Add() | ast.Sub(), right=right) if number_in(right) is not None:
            return
    sides = ast.iter_child_nodes(parent) if isinstance(parent, ast.Compare) else ()
    if any(number_in(side) is not None for side in sides):
        return  # People would change the number, and not write `n + 1 >= 3`.
    kind, is_position = context.kinds.of(node), _is_position(context, node)
    signs = (
        fit(kind, INTEGER if is_position else NUMBER),
        when(is_position, "a position"),
        when(last_name(parent) == "range", "a range's bound"),
        when(last_name(node) == "len", "a length"),
    )
    gaps = {wanted - got for wanted, got in context.hints.number_pairs}
    for sign, gap in (("+", 1), ("-", -1)) if NEVER not in signs else ():
        text = f"{context.operand(node, Binding.SUM)} {sign} 1"
        label = "off-by-one", sign, *signs, when(gaps == {gap}, CLOSES_GAP)
        yield context.rewrite(node, text, Binding.SUM, label)
