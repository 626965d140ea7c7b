"""Edits that exchange one idiom for another that is easily mistaken for it."""

import ast
import re

from hierdebug_core._propose.edits.context import Context, Edit, Edits, Families
from hierdebug_core._propose.edits.exits import is_operator
from hierdebug_core._propose.edits.kinds import ITERABLE, MAPPING, METHODS, NUMBER, TEXT, fit
from hierdebug_core._propose.edits.signs import (
    AS_OPERATORS_DO,
    IN_FAILURE,
    MATCHES_INPUT,
    MAY_ANSWER_ERROR,
    NEVER,
    SUITS,
    Label,
)
from hierdebug_core._propose.edits.syntax import Binding, is_read, last_name
from hierdebug_core._propose.edits.words import most_alike
from hierdebug_core._source.patch import Replacement

families = Families()

_ESCAPE = re.compile(r"&#?\w{2,6};|%[0-9A-F]{2}|\\\w{1,5}")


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
                label: Label = "wrap", "@.copy()", SUITS
                if is_operator(context) and not context.suspect.function.name.startswith("__i"):
                    label = "idiom", "own copy", AS_OPERATORS_DO
                yield context.rewrite(node, "self.copy()", Binding.ATOM, label)


@families.add(1, ast.List)
def list_its_items(context: Context, node: ast.List) -> Edits:
    match node:
        case ast.List([ast.Name() | ast.Attribute() | ast.Call() as item], ast.Load()):
            label = "idiom", "list", fit(context.kinds.of(item), ITERABLE)
            yield context.rewrite(node, f"list({context.operand(item)})", Binding.ATOM, label)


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
        is_escape = _ESCAPE.fullmatch(wanted)
        is_mark = len(wanted) <= 2 and not any(map(str.isalnum, wanted))
        if len(got) == 1 and not got.isalnum() and (is_mark or is_escape):
            call = f"replace({context.quoted(got)}, {context.quoted(wanted)})"
            if not wanted and not (before and after):
                call = f"{'rstrip' if before else 'lstrip'}({context.quoted(got)})"
            yield context.rewrite(node, f"{value}.{call}", Binding.ATOM, label)


@families.add(1, ast.Call)
def probe_for_another_attribute(context: Context, node: ast.Call) -> Edits:
    """Changes the name in `hasattr(x, "name")` together with each `x.name`."""
    match node:
        case ast.Call(ast.Name("hasattr" | "getattr"), [owner, ast.Constant(str(old)) as name, *_]):
            whole = f"{context.text(owner)}.{old}"
        case _:
            return
    parts = (part for part in context.layout.parents if isinstance(part, ast.Attribute))
    ends = [context.span(part)[1] for part in parts if context.text(part) == whole]
    kinds = sorted(context.kinds.of(owner))
    known = {each for kind in kinds for each in context.suspect.attributes.get(kind, ())}
    known |= {each for kind in kinds for each in METHODS.get(kind, ())}
    for new in most_alike(old, known, 2) if ends and old not in known else ():
        changes = [Replacement(end - len(old), end, new) for end in ends]
        changes.append(Replacement(*context.span(name), context.quoted(new)))
        said = f"`{old}` became `{new}` in {len(changes)} places"
        yield Edit(tuple(sorted(changes)), ("idiom", "probe", MATCHES_INPUT), said)


@families.add(1, ast.Attribute)
def add_pattern_flag(context: Context, node: ast.Attribute) -> Edits:
    if context.text(node.value) == "re" and node.attr in re.RegexFlag.__members__:
        for name in ("IGNORECASE", "MULTILINE", "DOTALL", "ASCII"):
            if re.RegexFlag[name] != re.RegexFlag[node.attr]:
                text = f"{context.text(node)} | re.{name}"
                yield context.rewrite(node, text, Binding.BIT_OR, ("argument", "optional"))


@families.add(1, ast.Assign)
def keep_the_old_value(context: Context, node: ast.Assign) -> Edits:
    """Adds to an entry, or keeps the better of two values, where each overwrites the last."""
    target, value = node.targets[0], node.value
    old, suits = context.text(target), fit(context.kinds.of(value), NUMBER)
    if old in context.text(value) or isinstance(value, ast.Constant | ast.Tuple):
        return
    if isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Slice):
        entry = f"{context.text(target.value)}.get({context.operand(target.slice)}, 0)"
        text = f"{entry} + {context.operand(value, Binding.PRODUCT)}"
        label: Label = (
            "idiom",
            "add to the entry",
            suits,
            fit(context.kinds.of(target.value), MAPPING),
        )
        yield context.rewrite(value, text, Binding.SUM, label)
    if not isinstance(target, ast.Name) or target.id in context.scope.visible(node):
        for word in ("max", "min"):
            text = f"{word}({old}, {context.operand(value)})"
            yield context.rewrite(value, text, Binding.ATOM, ("idiom", "keep the better", suits))


@families.add(1, ast.Call)
def pass_none_by(context: Context, node: ast.Call) -> Edits:
    match node.args:
        case [ast.Name(name)] if "NoneType" in context.kinds.named(name) and context.raised_at(
            node
        ):
            text = f"None if {name} is None else {context.text(node)}"
            yield context.rewrite(
                node, text, Binding.TERNARY, ("idiom", "none for none", MAY_ANSWER_ERROR)
            )
