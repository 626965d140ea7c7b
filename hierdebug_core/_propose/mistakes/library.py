"""Parts of the standard library that do something other than their names suggest."""

import ast
import re
from collections.abc import Sequence
from functools import partial

from hierdebug_core._propose.edits.context import Context, Edit, brief
from hierdebug_core._propose.edits.kinds import LIST, MAPPING, SET
from hierdebug_core._propose.edits.strings import REGEX_CALLS
from hierdebug_core._propose.edits.syntax import Binding, is_read, last_name
from hierdebug_core._propose.mistakes.mend import (
    LABEL,
    Checks,
    Mend,
    Mends,
    replaced,
    rewritten,
    using,
)
from hierdebug_core._propose.mistakes.usage import mentions, origins_of, seen_values
from hierdebug_core._source.patch import Replacement

checks = Checks()

_UNITS_OF_TIME = ("seconds", "minutes", "hours", "milliseconds", "weeks")
_PLACE_OF_COUNT = {"sub": 3, "subn": 3, "split": 2}
_ORDERS = frozenset({"sorted", "max", "min", "nlargest", "nsmallest"})
# What the slip looks like, its mend, and what was wrong.
_MISREAD_PATTERNS = (
    (
        r"(?<=[^\w\s\\^])\(?(?<!\\)\.[*+](?=\)?(?:\\[^\w\s]|[^\w\s?$)|+]))",
        r"\g<0>?",
        "The pattern ran on to the last closing mark, and not to the first.",
    ),
    (
        r"(?<!\\)\((\\\w|\[[^\]]{1,40}\])\)([*+])",
        r"(\1\2)",
        "A group that repeats keeps only its last match.",
    ),
)
_MISREAD_FORMATS = (
    (r"(?<=%[HI]:)%[mS]", "%M", "The minutes, which follow the hours, are `%M`."),
    (r"(?<=%[Yyd][-/.])%M|%M(?=[-/.]%[dYy])", "%m", "`%M` is the minute, and `%m` the month."),
)
_ANGLE_TAKERS = frozenset({"sin", "cos", "tan"})


@checks.add(ast.Attribute)
def seconds_of_the_last_day(context: Context, node: ast.Attribute) -> Mends:
    is_span = isinstance(node.value, ast.BinOp) or "timedelta" in context.kinds.of(node.value)
    if node.attr == "seconds" and is_read(node) and is_span:
        text = f"int({context.operand(node.value, Binding.ATOM)}.total_seconds())"
        yield Mend(rewritten(context, node, text), "`.seconds` leaves out the whole days.")


@checks.add(ast.Call)
def time_in_another_form(context: Context, node: ast.Call) -> Mends:
    name = last_name(node)
    if name == "timedelta" and len(node.args) == 1 and not node.keywords:
        for unit in _UNITS_OF_TIME:
            edit = replaced(context.span(node.args[0]), f"{unit}={context.text(node.args[0])}")
            yield Mend(edit, "The first argument of `timedelta` is in days.")
    elif name in ("now", "utcnow") and not node.args and "offset-naive" in context.hints.messages:
        callee = context.text(node.func).replace("utcnow", "now")
        edit = using(
            context,
            "datetime.timezone",
            lambda zone: rewritten(context, node, f"{callee}({zone}.utc)"),
        )
        yield Mend(edit, f"`{name}()` gives a time with no zone, and the other time has one.")


@checks.add(ast.Call)
def characters_for_a_word(context: Context, node: ast.Call) -> Mends:
    match node:
        case ast.Call(ast.Attribute(owner, name) as method, [text]) if context.kinds.of(text) == {
            "str"
        }:
            receiver, argument = context.operand(owner, Binding.ATOM), context.operand(text)
        case _:
            return
    is_word = not isinstance(text, ast.Constant) or re.search(
        r"[A-Za-z].|.[A-Za-z]", str(text.value)
    )
    if name in ("strip", "lstrip", "rstrip") and is_word:
        why = f"`{name}` removes any of the characters of {brief(argument)}, not that text."
        for new in {"lstrip": ["removeprefix"], "rstrip": ["removesuffix"]}.get(
            name, ["removeprefix", "removesuffix"]
        ):
            end = context.span(method)[1]
            yield Mend(replaced((end - len(name), end), new), why)
    elif name in ("extend", "update"):
        new = f"update([{argument}])"
        if context.kinds.of(owner) & (LIST | SET):
            new = f"{'append' if name == 'extend' else 'add'}({argument})"
        why = f"`{name}` took {brief(argument)} one character at a time."
        yield Mend(rewritten(context, node, f"{receiver}.{new}"), why)


@checks.add(ast.Call)
def order_taken_for_granted(context: Context, node: ast.Call) -> Mends:
    match node:
        case ast.Call(ast.Name("list" | "tuple"), [ast.Call(ast.Name("set"), [items]) as inner]):
            edit = rewritten(context, inner, f"dict.fromkeys({context.operand(items)})")
            yield Mend(edit, "A set does not keep the order of its items.")
        case ast.Call(
            ast.Name("groupby") | ast.Attribute(ast.Name("itertools"), "groupby"), [items, *key]
        ):
            if not any(last_name(each) == "sorted" for each in origins_of(context, items)):
                keys = [
                    f"key={context.text(each)}"
                    for each in (*key, *(k.value for k in node.keywords))
                ]
                edit = rewritten(
                    context, items, f"sorted({', '.join([context.operand(items), *keys])})"
                )
                yield Mend(edit, "`groupby` joins only neighbours, and the items were not sorted.")


@checks.add(ast.Call)
def numbers_ordered_as_text(context: Context, node: ast.Call) -> Mends:
    match node:
        case ast.Call(ast.Name("sorted" | "max" | "min"), [items]) | ast.Call(
            ast.Attribute(items, "sort"), []
        ):
            values = seen_values(context, items)
        case _:
            return
    texts = [
        item for each in values if isinstance(each, list | tuple | set | dict) for item in each
    ]
    if any(each.arg == "key" for each in node.keywords) or isinstance(items, ast.GeneratorExp):
        return
    parts = f"lambda text: [int(part) for part in text.split({context.quoted('.')})]"
    for form, key in ((r"-?\d+", "int"), (r"-?\d+(\.\d+)?", "float"), (r"\d+(\.\d+)*", parts)):
        if texts and all(isinstance(each, str) and re.fullmatch(form, each) for each in texts):
            edit = _with_key(context, node, key)
            yield Mend(edit, "The numbers were ordered as text, in which 10 comes before 9.")
            if key == "int":
                return


@checks.add(ast.Call)
def keys_for_values(context: Context, node: ast.Call) -> Mends:
    if (
        last_name(node) in _ORDERS
        and node.args
        and all(each.arg != "key" for each in node.keywords)
    ):
        table = node.args[-1]
        if isinstance(table, ast.Name | ast.Attribute) and context.kinds.of(table) & MAPPING:
            name = context.text(table)
            why = f"`{last_name(node)}` went by the keys of `{name}`, and not by its values."
            yield Mend(_with_key(context, node, f"{name}.get"), why)


def _with_key(context: Context, node: ast.Call, key: str) -> Edit:
    given = ", ".join([*map(context.text, (*node.args, *node.keywords)), f"key={key}"])
    return rewritten(context, node, f"{context.text(node.func)}({given})")


@checks.add(ast.Call)
def pattern_misread(context: Context, node: ast.Call) -> Mends:
    match node:
        case ast.Call(ast.Attribute(ast.Name("re"), name), [pattern, *_]) if name in REGEX_CALLS:
            misplaced = node.args[_PLACE_OF_COUNT.get(name, len(node.args)) :]
        case _:
            return
    if len(misplaced) == 1 and (flags := context.text(misplaced[0])).startswith(("re.", "flags")):
        why = f"`{flags}` stood where `re.{name}` takes a count."
        yield Mend(replaced(context.span(misplaced[0]), f"flags={flags}"), why, is_sure=True)
    for origin in origins_of(context, pattern):
        for part in _pasted_into(origin):
            text = context.text(part)
            if any(
                isinstance(each, str) and re.search(r"[.^$*+?()\[|\\]", each)
                for each in seen_values(context, part)
            ):
                why = f"`{text}` is plain text, but its punctuation was read as a pattern."
                yield Mend(rewritten(context, part, f"re.escape({text})"), why)
        match origin:
            case ast.Call(ast.Attribute(ast.Constant("|"), "join"), [ast.Name(words) as joined]):
                why = f"The `{words}` are plain text, but their punctuation was read as a pattern."
                yield Mend(rewritten(context, joined, f"map(re.escape, {words})"), why)
            case ast.Constant():
                yield from _respelled(context, origin, _MISREAD_PATTERNS)


@checks.add(ast.Constant)
def month_or_minute(context: Context, node: ast.Constant) -> Mends:
    return _respelled(context, node, _MISREAD_FORMATS)


def _respelled(
    context: Context, node: ast.Constant, slips: Sequence[tuple[str, str, str]]
) -> Mends:
    old = context.text(node)
    for slip, mend, why in slips if isinstance(node.value, str) else ():
        if (new := re.sub(slip, mend, old)) != old:
            yield Mend(replaced(context.span(node), new), why)


def _pasted_into(pattern: ast.expr) -> list[ast.expr]:
    match pattern:
        case ast.Name() | ast.Attribute():
            return [pattern]
        case ast.BinOp(left, ast.Add(), right):
            return [*_pasted_into(left), *_pasted_into(right)]
        case ast.JoinedStr(parts):
            return [each.value for each in parts if isinstance(each, ast.FormattedValue)]
    return []


@checks.add(ast.Call)
def degrees_for_radians(context: Context, node: ast.Call) -> Mends:
    is_raw = partial(_is_unconverted, context)
    if last_name(node) not in _ANGLE_TAKERS or not node.args or not is_raw(node.args[0]):
        return
    calls = (each for each in context.layout.parents if isinstance(each, ast.Call))
    angles = [each.args[0] for each in calls if last_name(each) in _ANGLE_TAKERS and each.args]
    angles = list(filter(is_raw, angles))
    assigned = {origin for each in angles for origin in origins_of(context, each)}
    if len(assigned) == 1:
        angles = list(assigned)

    def converted(radians: str) -> Edit:
        changes = (
            Replacement(*context.span(each), f"{radians}({context.text(each)})") for each in angles
        )
        return Edit(tuple(changes), LABEL, "the angles are now converted with `radians`")

    yield Mend(
        using(context, "math.radians", converted),
        f"`{last_name(node)}` takes radians, not degrees.",
    )


def _is_unconverted(context: Context, angle: ast.expr) -> bool:
    """Whether neither it nor the statements that set its variables speak of radians."""
    names = (each for each in ast.walk(angle) if isinstance(each, ast.Name))
    uses = (use for name in names for use in mentions(context.layout.root, name))
    sources = [angle, *(context.layout.statement_of(use) for use in uses if not is_read(use))]
    return not re.search(r"radians|\bpi\b|\btau\b|atan", " ".join(map(context.text, sources)))


@checks.add(ast.Call)
def decimal_of_a_float(context: Context, node: ast.Call) -> Mends:
    if (
        last_name(node) == "Decimal"
        and node.args
        and "float" in context.kinds.of(number := node.args[0])
    ):
        text = context.text(number)
        new = context.quoted(text) if isinstance(number, ast.Constant) else f"str({text})"
        yield Mend(
            rewritten(context, number, new),
            "A `Decimal` of a float keeps the float's rounding error.",
        )
