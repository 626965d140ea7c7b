"""The ways in which a guard or a handler can leave a function, or a turn of its loop."""

import ast
import re
from collections.abc import Iterator

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context
from hierdebug_core._propose.edits.signs import EXPECTED, Signs
from hierdebug_core._propose.edits.wanted_errors import spelling_of

_NEUTRAL = re.compile(r"None|True|False|-1|[01](?:\.0)?|b?''|\[\]|\{\}|\(\)|set\(\)")
_OPERATOR = re.compile(r"__(?:[ri]?(?:add|sub|mul|truediv|floordiv|mod|and|x?or)|eq|ne|[lg][te])__")
AS_ELSEWHERE = "gives what is returned elsewhere"


def is_operator(context: Context) -> bool:
    """Whether the function is the method behind `a + b`, `a < b` or the like."""
    return _OPERATOR.fullmatch(context.suspect.function.name) is not None


def fallbacks(context: Context, node: ast.stmt) -> dict[str, Signs]:
    """What to give when there is nothing to compute. A test can suggest only a neutral value."""
    values: dict[str, Signs] = {
        text.replace('"', context.facts.quote): (f"gives {text}",)
        for text in ("None", "0", "False", "True", "[]", '""')
    }
    for text in (*context.returned_values(node), *_usual_results(context)):
        values[text] = *values.get(text, ()), AS_ELSEWHERE
    for expected in dict.fromkeys(expected for expected, _ in context.hints.pairs):
        if _NEUTRAL.fullmatch(expected):
            text = expected.replace("'", context.facts.quote)
            values[text] = *values.get(text, ()), EXPECTED
    return values


def _usual_results(context: Context) -> Iterator[str]:
    """Those of methods of its sort."""
    function = context.suspect.function
    own_class = rf"self\.__class__|type\(self\)|{function.class_name}|self\.(?:_?replace|copy)"
    if is_operator(context):
        yield "NotImplemented"
    if function.name in ("__iter__", "__reversed__") or "return iter(" in function.text:
        yield "iter(())"
    if "self" in context.scope.parameters and re.search(
        rf"return (?:{own_class})\(", function.text
    ):
        yield "self"


def wanted_raises(context: Context) -> list[str]:
    """Without their messages."""
    names = (spelling_of(each, context.facts) for each in context.hints.errors.classes)
    return [f"raise {name}" for name in names if name]


def exits(context: Context, node: ast.stmt) -> dict[str, Signs]:
    found: dict[str, Signs] = {"return": ("gives nothing",)}
    if context.returns_a_value:
        found = {f"return {text}": signs for text, signs in fallbacks(context, node).items()}
    if blocks.loop_around(context, node):
        found = {text: (*signs, "in a loop") for text, signs in found.items()}
        found |= {"continue": ("goes on",), "break": ("breaks",)}
    return found | dict.fromkeys(wanted_raises(context)[:2], (EXPECTED,))


def guard(context: Context, condition: str, action: str) -> list[str]:
    """The lines of an `if` that takes one of the `exits`."""
    return [f"if {condition}:", f"\t{with_message(context, action, f'invalid input: {condition}')}"]


def with_message(context: Context, action: str, otherwise: str) -> str:
    if not action.startswith("raise "):
        return action
    return f"{action}({context.quoted(context.hints.errors.wording or otherwise)})"
