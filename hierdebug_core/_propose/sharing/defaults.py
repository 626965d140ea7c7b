"""Turns a shared default into `None`, and makes its value anew in each call."""

import ast
import re

from hierdebug_core._propose.sharing.mend import (
    Edit,
    Mend,
    at_start_of,
    dedented,
    imported,
    indent_of,
    is_movable,
    replaced,
    starts_its_line,
)
from hierdebug_core._source.functions import Function
from hierdebug_core._source.text import SourceFile

_ALLOWS_NONE = re.compile(r"^['\"]?(\w+\.)?(Any['\"]?$|object['\"]?$|Optional\[)|\| None['\"]?$")
_WRITES_UNIONS = re.compile(r"\| *None\b|from __future__ import .*\bannotations")


def fresh_default(
    function: Function, argument: ast.arg, default: ast.expr, python: str, copy: str | None = None
) -> Mend | None:
    """`copy` is the text for the value, where the default only names a shared one."""
    source, node, name = function.source, function.node, argument.arg
    assert node
    own = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    own |= {each.id for each in names if isinstance(each.ctx, ast.Store)}
    has_use_for_none = re.search(rf"\b{name} (is|is not|==|!=) None\b", function.text)
    if (
        has_use_for_none
        or not is_movable(default, own)
        or not starts_its_line(source, node.body[0])
    ):
        return None
    step = indent_of(source, node.body[0].lineno).removeprefix(indent_of(source, node.lineno))
    value = dedented(source, f"{name} = {copy or source.text_of(default)}", default.lineno)
    edits = [
        replaced(source, default, "None"),
        at_start_of(source, node, [f"if {name} is None:", *(step + line for line in value)]),
        *(_optional(source, argument.annotation, python) if argument.annotation else ()),
    ]
    return Mend([f"each call of {function.qualname} now gets its own `{name}`"], edits)


def _optional(source: SourceFile, annotation: ast.expr, python: str) -> list[Edit]:
    """In the file's own style."""
    text = source.text_of(annotation)
    if _ALLOWS_NONE.search(text):
        return []
    if isinstance(annotation, ast.Constant):
        return [replaced(source, annotation, f"{text[:-1]} | None{text[-1]}")]
    is_old = python.startswith("3.9.") or re.search(r"\b(List|Dict|Set|Union)\[", source.text)
    if "Optional[" in source.text or (is_old and not _WRITES_UNIONS.search(source.text)):
        optional, imports = imported(source, "typing", "Optional")
        return [replaced(source, annotation, f"{optional}[{text}]"), *imports]
    return [replaced(source, annotation, f"{text} | None")]
