"""Edits to the items of displays, to subscripts and to slices."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice, pairwise

from hierdebug_core._propose.edits.context import (
    MOST_SIBLINGS,
    Context,
    Edits,
    Families,
    brief,
    put,
)
from hierdebug_core._propose.edits.kinds import INTEGER, MAPPING, SEQUENCE, TEXT, agreement, fit
from hierdebug_core._propose.edits.signs import (
    ANSWERS_ERROR,
    IN_INPUT,
    LACKS_INPUT,
    NAMED_IN_ERROR,
    SETS_INPUT_APART,
    SUITS,
    WAS_TESTED,
    Signs,
    doublings,
    kind_for,
    when,
)
from hierdebug_core._propose.edits.syntax import Binding, is_read, last_name, number_in
from hierdebug_core._propose.edits.tidy import is_unordered
from hierdebug_core._propose.edits.words import likeness, most_alike

families = Families()

_MOST_ITEMS = 30


@families.add(0, ast.List, ast.Tuple, ast.Set)
def rearrange_items(context: Context, node: ast.List | ast.Tuple | ast.Set) -> Edits:
    items = node.elts[:_MOST_ITEMS]
    if any(isinstance(item, ast.Starred) for item in items):
        return
    rivals = doublings("items", len(items))
    if not is_unordered(context, node):
        for one, other in combinations(items, 2) if len(items) <= 4 else pairwise(items):
            yield context.exchange(one, other, ("order", "items", *rivals))
    if is_read(node) and len(items) > 1 + isinstance(node, ast.Tuple):
        named = [item for item in node.elts[:MOST_SIBLINGS] if _is_named_by_test(context, item)]
        for item in dict.fromkeys([*items, *named]):
            label = "drop-item", "", *rivals, when(item in named, IN_INPUT)
            yield context.drop_item(node.elts, item, label)
    elif is_read(node) and len(items) == 2:
        for item, other in (items, items[::-1]):
            yield context.keep(node, item, ("drop-item", "of a pair", context.scope.loss(other)))


def _is_named_by_test(context: Context, item: ast.expr) -> bool:
    return isinstance(item, ast.Constant) and item.value in context.hints.words_of_tests


def _missing_strings(context: Context, node: ast.AST, present: list[str]) -> dict[str, str]:
    """Each with the best reason to think of it."""
    hints, others = context.hints, islice(context.facts.strings, 400)
    strings = dict.fromkeys(most_alike(present[-1], {*others} - {*present}, 10), "in the file")
    strings |= dict.fromkeys(hints.possible_keys, IN_INPUT) | hints.strings
    if not any(map(str.isalnum, "".join(present))):
        strings |= hints.marks
    elif all(map(str.isidentifier, present)):
        case = next((f for f in (str.upper, str.lower) if [*map(f, present)] == present), str)
        strings |= {case(word): origin for word, origin in hints.words_of_inputs.items()}
    if isinstance(test := context.parent(node), ast.Compare) and node is not test.left:
        strings |= dict.fromkeys(hints.strings_held_by(context.text(test.left)), WAS_TESTED)
    return {new: origin for new, origin in strings.items() if new not in present}


def _missing_members(context: Context, last: ast.Attribute) -> Iterator[tuple[str, Signs]]:
    """Others of the same module, class or enumeration."""
    hints, used = context.hints, context.facts.attributes.get(last_name(last.value), ())
    seen = {name for kind in context.suspect.types.values() for name in kind if name[0].isupper()}
    named = [name for name in used if name in hints.words_of_tests]
    for name in dict.fromkeys([*named, *most_alike(last.attr, {*used, *seen}, 16)]):
        origin = when(name in named, IN_INPUT), when(name in seen, SUITS)
        yield f"{context.text(last.value)}.{name}", ("member", *origin, *likeness(last.attr, name))


def _missing_items(context: Context, node: ast.AST, items: list[ast.expr]) -> dict[str, Signs]:
    values = [item.value for item in items if isinstance(item, ast.Constant)]
    options: dict[str, Signs] = {}
    if values and all(isinstance(value, str) for value in values):
        strings = _missing_strings(context, node, [*map(str, values)])
        for new, origin in strings.items():
            rivals = doublings("options", [*strings.values()].count(origin))
            own = (
                rivals
                if origin in (SETS_INPUT_APART, WAS_TESTED)
                else likeness(str(values[-1]), new)
            )
            options[context.quoted(new)] = "string", origin, *own
    elif values and all(type(value) is int for value in values):
        numbers = [int(str(value)) for value in values]
        between = range(min(numbers) - 1, min(max(numbers) + 2, min(numbers) + 14))
        for number, origin in (dict.fromkeys(between, "") | context.hints.numbers).items():
            if number not in numbers:
                options[str(number)] = "number", origin
    else:
        kind = context.kinds.of(items[-1])
        for name, signs in context.variables(node, 5).items():
            options[name] = "variable", agreement(kind, context.kinds.named(name)), *signs
        if isinstance(items[-1], ast.Attribute):
            options.update(_missing_members(context, items[-1]))
    present = {context.text(item) for item in items}
    return {text: signs for text, signs in options.items() if text not in present}


@families.add(1, ast.List, ast.Tuple, ast.Set)
def add_item(context: Context, node: ast.List | ast.Tuple | ast.Set) -> Edits:
    if not node.elts or not is_read(node):
        return
    start = context.layout.outer_span(node.elts[0])[0]
    end = context.layout.outer_span(node.elts[-1])[1]
    comma = _comma_after(context, node.elts[-1])
    for text, signs in _missing_items(context, node, node.elts).items():
        said = f"{brief(text)} was added"
        yield put((end, end), comma + text, (kind_for("item", signs), *signs), said)
        if not is_unordered(context, node):
            yield put((start, start), f"{text}, ", ("item", *signs, "in front"), said)


@families.add(0, ast.Tuple)
def allow_further_items(context: Context, node: ast.Tuple) -> Edits:
    is_open = any(isinstance(item, ast.Starred) for item in node.elts)
    if "too many values to unpack" in context.hints.messages and context.raised_at(node):
        for text in (", *_", ", _") if node.elts and not (is_read(node) or is_open) else ():
            end = context.layout.outer_span(node.elts[-1])[1]
            said = f"{brief(text[2:])} takes the rest"
            yield put((end, end), text, ("unpacking", "", ANSWERS_ERROR, NAMED_IN_ERROR), said)


@families.add(1, ast.Dict, ast.DictComp)
def change_entries(context: Context, node: ast.Dict | ast.DictComp) -> Edits:
    if isinstance(node, ast.DictComp):
        yield context.exchange(node.key, node.value, ("order", "key and value"))
        return
    keys = [key for key in node.keys if key]
    if not keys or len(keys) != len(node.values):
        return
    rivals, outer = doublings("items", len(keys)), context.layout.outer_span
    for one, other in pairwise(node.values[:_MOST_ITEMS]):
        yield context.exchange(one, other, ("order", "items", *rivals))
    for at, key in enumerate(keys[:_MOST_ITEMS] if len(keys) > 1 else ()):
        span = outer(node.values[at - 1])[1], outer(node.values[at])[1]
        span = span if at else (outer(key)[0], outer(keys[1])[0])
        said = f"the entry for {brief(context.text(key))} was removed"
        yield put(span, "", ("drop-item", "entry", *rivals), said)
    present = {repr(key.value) for key in keys if isinstance(key, ast.Constant)}
    entries: dict[str, Signs] = {
        f"{context.quoted(name)}: {name}": signs
        for name, signs in context.variables(node, 4).items()
        if repr(name) not in present
    }
    numbers = [number for number in map(number_in, node.values) if isinstance(number, int)]
    for missing in re.findall(r"KeyError: ('[^'\n]*'|\d+)", context.hints.messages)[:2]:
        gaps = range(min(numbers) - 1, max(numbers) + 2) if numbers else range(0)
        values = [str(gap) for gap in gaps[:_MOST_ITEMS] if gap not in numbers][:6]
        values += dict.fromkeys(map(context.operand, node.values[:4]))
        spelled = context.quoted(missing[1:-1]) if missing[0] == "'" else missing
        if missing not in present:
            entries |= {f"{spelled}: {value}": (NAMED_IN_ERROR,) for value in values}
    # A lookup with a default raises nothing, so only the test can tell which key is missing.
    if all(isinstance(key, ast.Constant) and isinstance(key.value, str) for key in keys):
        usual = Counter(map(context.operand, node.values[:MOST_SIBLINGS])).most_common(3)
        for name in (name for name in context.hints.possible_keys if repr(name) not in present):
            for value, _ in usual:
                entries.setdefault(f"{context.quoted(name)}: {value}", (LACKS_INPUT,))
    end, comma = outer(node.values[-1])[1], _comma_after(context, keys[-1])
    for entry, signs in entries.items():
        label = kind_for("item", signs), "entry", *signs
        yield put((end, end), comma + entry, label, f"{brief(entry)} was added")


def _comma_after(context: Context, last: ast.expr) -> str:
    """Where the last item starts a line, so does a new one."""
    source = context.source
    indent = source.text[source.line_start(last.lineno) : context.span(last)[0]]
    has_comment = "#" in source.lines[last.lineno - 1]
    return f",{source.newline}{indent}" if indent.isspace() and not has_comment else ", "


@families.add(0, ast.Slice)
def change_slice(context: Context, node: ast.Slice) -> Edits:
    lower, upper, step = (
        context.operand(part) if part else "" for part in (node.lower, node.upper, node.step)
    )
    bounds: dict[tuple[str, str, str], Signs] = {(upper, lower, step): ("swap",)}
    for parts in (("", upper, step), (lower, "", step), (lower, upper, "")):
        bounds[parts] = ("drop a bound",)
    if not lower:
        bounds["1", upper, step] = ("trim",)
    if not upper:
        bounds[lower, "-1", step] = ("trim",)
    if not step:
        bounds |= {(lower, upper, "2"): ("step",), (lower, upper, "-1"): ("step",)}
    if not lower and not step and upper.isidentifier():
        bounds[f"-{upper}", "", ""] = ("other end",)
    if not upper and not step and lower.startswith("-"):
        bounds["", lower[1:], ""] = ("other end",)
    for name, signs in context.variables(node, 4).items():
        signs = "add a bound", fit(context.kinds.named(name), INTEGER), *signs
        bounds.setdefault((lower or name, upper, step), signs)
        bounds.setdefault((lower, upper or name, step), signs)
        if lower and upper == name:
            bounds[lower, f"{lower} + {upper}", step] = ("length for end",)
    span = context.span(node)
    for parts, signs in bounds.items():
        if parts != (lower, upper, step) and any(parts):
            yield put(span, ":".join(parts if parts[2] else parts[:2]), ("slice", *signs))
    for part in filter(None, (lower, upper)):
        yield put(span, part, ("slice", "to an index"))


@families.add(0, ast.Subscript)
def change_subscript(context: Context, node: ast.Subscript) -> Edits:
    if not is_read(node):
        return
    sliced = isinstance(node.slice, ast.Slice)
    label = "unwrap", "slice" if sliced else "index", context.scope.loss(node.slice)
    yield context.keep(node, node.value, label)
    if sliced or isinstance(node.slice, ast.Tuple):
        return
    kind, index = context.kinds.of(node.value), context.operand(node.slice)
    for text in (f"{index}:", f":{index}") if not context.kinds.of(node.slice) & TEXT else ():
        yield put(context.span(node.slice), text, ("slice", "from an index", fit(kind, SEQUENCE)))
    if isinstance(node.value, ast.Subscript) and not isinstance(node.value.slice, ast.Slice):
        yield context.exchange(node.value.slice, node.slice, ("order", "indices"))
    sign = ANSWERS_ERROR if context.raised_at(node) == "KeyError" else fit(kind, MAPPING)
    owner = context.operand(node.value, Binding.ATOM)
    for default in ("", ", 0", ', ""', ", []", ", KEY"):
        spelled = default.replace('"', context.facts.quote).replace("KEY", index)
        label = "lookup", f"get{default}", sign
        yield context.rewrite(node, f"{owner}.get({index}{spelled})", Binding.ATOM, label)


@families.add(1, ast.Call)
def look_up_strictly(context: Context, node: ast.Call) -> Edits:
    if isinstance(node.func, ast.Attribute) and last_name(node) in ("get", "pop") and node.args:
        text = f"{context.operand(node.func.value, Binding.ATOM)}[{context.text(node.args[0])}]"
        yield context.rewrite(node, text, Binding.ATOM, ("lookup", "strict"))
