"""Edits that exchange one idiom for another that is easily mistaken for it."""

import ast
import re

from hierdebug_core._propose.edits.context import Context, Edits, Families
from hierdebug_core._propose.edits.kinds import ITERABLE, TEXT, fit
from hierdebug_core._propose.edits.signs import (
    ANSWERS_ERROR,
    EXPECTED,
    HIDES_ERROR,
    IN_FAILURE,
    NAMED_IN_ERROR,
    NEVER,
    SUITS,
    Label,
)
from hierdebug_core._propose.edits.syntax import Binding, is_read, last_name

families = Families()


@families.add(1, ast.Compare, ast.Call)
def match_text_differently(context: Context, node: ast.Compare | ast.Call) -> Edits:
    """Equality, containment, prefixes and suffixes."""
    match node:
        case ast.Compare(left=whole, ops=[ast.Eq()], comparators=[part]):
            label: Label = (
                "match",
                "from ==",
                fit(context.kinds.of(whole) | context.kinds.of(part), TEXT),
            )
        case ast.Compare(left=part, ops=[ast.In()], comparators=[whole]):
            label = "match", "from in", fit(context.kinds.of(whole), TEXT)
        case ast.Call(func=ast.Attribute(value=whole, attr="startswith" | "endswith"), args=[part]):
            label = "match", "from an end"
        case _:
            return
    if NEVER in label or isinstance(whole, ast.Constant):
        return
    left, right = (context.operand(side, Binding.BIT_OR) for side in (whole, part))
    for text in (f"{left} == {right}", f"{right} in {left}"):
        yield context.rewrite(node, text, Binding.COMPARE, label)
    for method in ("startswith", "endswith"):
        text = f"{context.operand(whole, Binding.ATOM)}.{method}({context.operand(part)})"
        yield context.rewrite(node, text, Binding.ATOM, label)


@families.add(0, ast.Compare, ast.Name)
def allow_subclasses(context: Context, node: ast.Compare | ast.Name) -> Edits:
    match node:
        case ast.Compare(
            left=ast.Call(func=ast.Name(id="type"), args=[value]), ops=[op], comparators=[kind]
        ):
            text = f"isinstance({context.operand(value)}, {context.operand(kind)})"
            if isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn):
                yield context.rewrite(node, f"not {text}", Binding.NOT, ("idiom", "isinstance"))
            else:
                yield context.rewrite(node, text, Binding.ATOM, ("idiom", "isinstance"))
        case ast.Name() if node.id == context.suspect.function.class_name and is_read(node):
            for name, text in (("self", "type(self)"), ("self", "self.__class__"), ("cls", "cls")):
                if name in context.scope.visible(node):
                    yield context.rewrite(node, text, Binding.ATOM, ("idiom", "own class"))


@families.add(1, ast.Name)
def work_on_a_copy(context: Context, node: ast.Name) -> Edits:
    """For a method that should leave its object alone."""
    match method := context.parent(node):
        case ast.Attribute(attr=name) if node.id == "self" and "copy" in context.members - {name}:
            is_used = isinstance(context.layout.statement_of(method), ast.Return | ast.Assign)
            if is_used and context.is_called(method):
                yield context.rewrite(
                    node, "self.copy()", Binding.ATOM, ("wrap", "@.copy()", SUITS)
                )


@families.add(1, ast.List)
def list_its_items(context: Context, node: ast.List) -> Edits:
    match node:
        case ast.List([ast.Name() | ast.Attribute() | ast.Call() as item], ast.Load()):
            label = "idiom", "list", fit(context.kinds.of(item), ITERABLE)
            yield context.rewrite(node, f"list({context.operand(item)})", Binding.ATOM, label)


@families.add(0, ast.Raise)
def raise_what_is_expected(context: Context, node: ast.Raise) -> Edits:
    raised = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
    hints = context.hints
    for name in re.findall(r"raises\(\s*(?:\w+\.)*(\w+)", hints.statements + hints.tests)[:3]:
        if raised and context.raised_at(node) and context.is_global(name):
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


@families.add(1, ast.Call, ast.BinOp)
def round_differently(context: Context, node: ast.Call | ast.BinOp) -> Edits:
    match node:
        case ast.Call(args=[ast.BinOp(op=ast.Div()) as division]) if last_name(node) == "int":
            left = context.operand(division.left, Binding.PRODUCT)
            right = context.operand(division.right, Binding.SIGN)
            yield context.rewrite(
                node, f"{left} // {right}", Binding.PRODUCT, ("idiom", "rounding")
            )
        case ast.BinOp(op=ast.FloorDiv()):
            left = context.operand(node.left, Binding.SUM)
            right = context.operand(node.right, Binding.SIGN)
            text = f"({left} + {right} - 1) // {right}"
            yield context.rewrite(node, text, Binding.PRODUCT, ("idiom", "rounding"))
            quotient = f"{context.operand(node.left, Binding.PRODUCT)} / {right}"
            for function in ("int", "round"):
                yield context.rewrite(
                    node, f"{function}({quotient})", Binding.ATOM, ("idiom", "rounding")
                )


@families.add(1, ast.Name, ast.Attribute, ast.Call, ast.Subscript)
def clean_text(context: Context, node: ast.expr) -> Edits:
    """Strips or replaces the punctuation by which the actual text differs from the expected."""
    parent = context.parent(node)
    if not is_read(node) or not isinstance(parent, ast.Return | ast.Assign | ast.BinOp):
        return
    label = "expected-text", "clean", IN_FAILURE, fit(context.kinds.of(node), TEXT)
    value = context.operand(node, Binding.ATOM)
    for before, got, wanted, after in context.hints.corrections:
        if len(got) == 1 and len(wanted) <= 2 and not any(map(str.isalnum, got + wanted)):
            call = f"replace({context.quoted(got)}, {context.quoted(wanted)})"
            if not wanted and not (before and after):
                call = f"{'rstrip' if before else 'lstrip'}({context.quoted(got)})"
            yield context.rewrite(node, f"{value}.{call}", Binding.ATOM, label)
