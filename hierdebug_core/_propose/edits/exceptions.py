"""Edits that an exception calls for, whether the code raised it or a test expects it."""

import ast
import re

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, Edits, Families, brief, put
from hierdebug_core._propose.edits.signs import (
    ANSWERS_ERROR,
    EXPECTED,
    HIDES_ERROR,
    NAMED_IN_ERROR,
)
from hierdebug_core._propose.edits.syntax import Binding, is_read
from hierdebug_core._propose.edits.wanted_errors import spelling_of
from hierdebug_core._source.patch import Replacement

families = Families()


@families.add(0, ast.Raise)
def raise_what_is_expected(context: Context, node: ast.Raise) -> Edits:
    raised = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
    for wanted in context.hints.errors.classes if context.raised_at(node) else ():
        if raised and (name := spelling_of(wanted, context.facts)):
            yield context.rewrite(
                raised, name, Binding.ATOM, ("name", "sibling error", EXPECTED, ANSWERS_ERROR)
            )


@families.add(1, ast.Attribute)
def tolerate_missing_attribute(context: Context, node: ast.Attribute) -> Edits:
    missing = f"attribute '{node.attr}'" in context.hints.messages
    if missing and is_read(node) and not context.is_called(node):
        owner = context.operand(node.value)
        for default in ("None", "False", owner):
            text = f"getattr({owner}, {context.quoted(node.attr)}, {default})"
            yield context.rewrite(
                node, text, Binding.ATOM, ("check", "", HIDES_ERROR, NAMED_IN_ERROR)
            )


@families.add(0, ast.BinOp)
def format_a_tuple_whole(context: Context, node: ast.BinOp) -> Edits:
    """`"%s" % value` takes a tuple for several values."""
    is_percent = isinstance(node.op, ast.Mod) and not isinstance(node.right, ast.Tuple | ast.Dict)
    is_miscounted = re.search("string formatting|for format string", context.hints.messages)
    if is_percent and is_miscounted and context.raised_at(node) == "TypeError":
        label = "idiom", "tuple", ANSWERS_ERROR, NAMED_IN_ERROR
        yield context.rewrite(node.right, f"({context.operand(node.right)},)", Binding.ATOM, label)


@families.add(0, ast.keyword)
def let_the_caller_override(context: Context, node: ast.keyword) -> Edits:
    """For a keyword that a call gives both by name and through `**options`."""
    call, statement = context.parent(node), context.layout.statement_of(node)
    if f"multiple values for keyword argument '{node.arg}'" not in context.hints.messages:
        return
    match call, statement:
        case ast.Call(keywords=[*_, ast.keyword(None, ast.Name(options))] as given), ast.stmt():
            if node.arg and blocks.stands_alone(context, statement):
                label = "idiom", "setdefault", ANSWERS_ERROR, NAMED_IN_ERROR
                line = (
                    f"{options}.setdefault({context.quoted(node.arg)}, {context.text(node.value)})"
                )
                added = blocks.insert(context, statement, [line], label, after=False)
                dropped = context.drop_item(given, node, label)
                said = f"{brief(line)} took the place of {brief(context.text(node))}"
                yield context.inseparable(added.replacements + dropped.replacements, label, said)


@families.add(0, ast.Raise)
def chain_exception(context: Context, node: ast.Raise) -> Edits:
    """For a test that looks at what an exception was raised from."""
    is_asked = re.search("__(cause|context|suppress_context)__", context.hints.statements)
    handlers = (up for up in context.layout.ancestors(node) if isinstance(up, ast.ExceptHandler))
    if not (is_asked and node.exc and (handler := next(handlers, None)) and handler.type):
        return
    span = context.layout.outer_span(node.exc)[1], context.span(node)[1]
    name, label = handler.name or "error", ("idiom", "cause", EXPECTED, NAMED_IN_ERROR)
    yield put(span, " from None", label, "`from None` was added")
    changes = [Replacement(*span, f" from {name}")]
    if handler.name is None:
        end = context.layout.outer_span(handler.type)[1]
        changes.append(Replacement(end, end, f" as {name}"))
    if handler.name or name not in context.scope.bound:
        yield context.inseparable(changes, label, f"`from {name}` was added")
