"""Finds what a function's lines read that was computed when its module was imported."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from hierdebug_core._evidence.leaks import defaults_of
from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, Edit, put
from hierdebug_core._propose.edits.scope import names_in
from hierdebug_core._propose.edits.signs import IN_FAILURE, SHARED_DEFAULT, when
from hierdebug_core._propose.edits.syntax import DEFINITIONS, is_read, last_name
from hierdebug_core._source.syntax_trees import every_parameter

MOST_PARTS = 400
_MOST_ORIGINS = 100


class Origin(NamedTuple):
    """An expression that ran at import, the statement that holds it, and the line that uses it."""

    value: ast.expr
    statement: ast.stmt
    line: int


def reads(context: Context) -> Iterator[tuple[ast.Name | ast.Attribute, int]]:
    """The names and attributes that the suspect lines read, from the most suspect line on."""
    lines = context.suspect.lines
    for unit, line in sorted(context.units_that_ran(), key=lambda each: -lines[each[1]]):
        for node in unit.nodes:
            if isinstance(node, ast.Name | ast.Attribute) and is_read(node):
                yield node, line


def origins(context: Context) -> list[Origin]:
    root, facts = context.layout.root, context.facts
    assert isinstance(root, DEFINITIONS)
    by_name = {parameter.arg: default for parameter, default in defaults_of(root)}
    found: dict[ast.expr, Origin] = {}

    def follow(name: str, line: int, *, in_class: bool) -> None:
        for statement in facts.assignments.get((name, in_class), ()):
            if statement.value and statement.value not in found:
                found[statement.value] = Origin(statement.value, statement, line)
                for other in names_in(statement.value):
                    follow(other, line, in_class=False)

    for node, line in reads(context):
        name = last_name(node)
        if isinstance(node, ast.Attribute):
            follow(name, line, in_class=True)
        elif name in by_name:
            found.setdefault(by_name[name], Origin(by_name[name], root, line))
            for other in names_in(by_name[name]):
                follow(other, line, in_class=False)
        elif name not in context.scope.bound and name not in context.scope.enclosing:
            follow(name, line, in_class=False)
    return list(found.values())[:_MOST_ORIGINS]


def relevance(context: Context, node: ast.AST) -> str:
    """A sign for a literal, or a table's entry, that the failures mention."""
    parent = context.parent(node)
    parts = [node]
    if isinstance(parent, ast.Dict) and node in parent.values:
        parts.append(parent.keys[parent.values.index(node)] or node)
    hints = context.hints
    shown = "\n".join([hints.statements, *(actual for _, actual in hints.pairs)])
    values = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    patterns = (rf"(?<!\w){re.escape(each)}(?!\w)" for each in values if each in shown)
    return when(any(re.search(pattern, shown) for pattern in patterns), IN_FAILURE)


def fresh_defaults(context: Context, origin: Origin) -> Iterator[Edit]:
    """Replaces a mutable default, which all calls share, by a new value for each."""
    root, text = origin.statement, context.text(origin.value)
    if not isinstance(root, DEFINITIONS) or text not in ("[]", "{}", "set()", "list()", "dict()"):
        return
    first = next((each for each in root.body if blocks.stands_alone(context, each)), None)
    start = context.span(origin.value)[0]
    earlier = [each for each in every_parameter(root.args) if context.span(each)[0] < start]
    if first:
        name = earlier[-1].arg
        lines = [f"if {name} is None:", f"\t{name} = {text}"]
        label = "fresh-default", "", SHARED_DEFAULT
        guard = blocks.insert(context, first, lines, label, after=False)
        default = put(context.span(origin.value), "None", label)
        said = f"`{name}` now defaults to a new `{text}` in each call"
        yield Edit(default.replacements + guard.replacements, label, said)
