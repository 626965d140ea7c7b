"""What is particular to edits of a constant or a default, which is computed on import."""

import ast
import re
from collections.abc import Iterator

from hierdebug_core._evidence.constants import Constant
from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, Edit, put
from hierdebug_core._propose.edits.scope import scope_of
from hierdebug_core._propose.edits.signs import IN_FAILURE, IN_INPUT, SHARED_DEFAULT, when
from hierdebug_core._propose.edits.syntax import DEFINITIONS, Layout
from hierdebug_core._source.functions import Function
from hierdebug_core._source.syntax_trees import every_parameter

MOST_PARTS = 400


def value_of(constant: Constant, reader: Function) -> tuple[ast.expr, Layout] | None:
    """Its expression, and the layout of the statement that holds it."""
    match node := constant.statement.node:
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            return value, Layout(constant.statement.source, node)
        case ast.AugAssign(value=value) | ast.Expr(value=value):
            return value, Layout(constant.statement.source, node)
        case ast.expr() if (scope := scope_of(reader)) and node in scope.layout.parents:
            return node, scope.layout
    return value_of(constant, reader.outer) if reader.outer else None


def relevance(context: Context, node: ast.AST) -> str:
    """A sign for a literal, or a table's entry, that the failures or their tests mention."""
    parent = context.parent(node)
    parts = [node]
    if isinstance(parent, ast.Dict) and node in parent.values:
        parts.append(parent.keys[parent.values.index(node)] or node)
    hints = context.hints
    shown = "\n".join([hints.statements, *(actual for _, actual in hints.pairs)])
    values = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    patterns = (rf"(?<!\w){re.escape(each)}(?!\w)" for each in values if each in shown)
    if any(re.search(pattern, shown) for pattern in patterns):
        return IN_FAILURE
    # A test of a limit holds the limit's number because that is right, so only text counts.
    texts = (each for each in values if len(each) > 1 and not each.replace(".", "").isdigit())
    return when(any(each in hints.tests for each in texts), IN_INPUT)


def fresh_defaults(context: Context, value: ast.expr) -> Iterator[Edit]:
    """Replaces a mutable default, which all calls share, by a new value for each."""
    root, text = context.layout.root, context.text(value)
    if not isinstance(root, DEFINITIONS) or text not in ("[]", "{}", "set()", "list()", "dict()"):
        return
    first = blocks.first_statement(context)
    start = context.span(value)[0]
    earlier = [each for each in every_parameter(root.args) if context.span(each)[0] < start]
    if first:
        name = earlier[-1].arg
        lines = [f"if {name} is None:", f"\t{name} = {text}"]
        label = "fresh-default", "", SHARED_DEFAULT
        guard = blocks.insert(context, first, lines, label, after=False)
        default = put(context.span(value), "None", label)
        said = f"`{name}` now defaults to a new `{text}` in each call"
        yield Edit(default.replacements + guard.replacements, label, said)
