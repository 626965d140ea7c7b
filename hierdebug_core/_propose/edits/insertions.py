"""Edits that add a statement, made from what the function and its class already have."""

import ast
import re
from collections.abc import Iterator
from itertools import permutations, product

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import UNREAD, Context, Edits, Families
from hierdebug_core._propose.edits.kinds import LIST, MAPPING, NUMBER, SET, TEXT, agreement, fit
from hierdebug_core._propose.edits.scope import names_in
from hierdebug_core._propose.edits.signs import (
    ANSWERS_ERROR,
    EXPECTED,
    IN_DOCSTRING,
    NAMED_IN_ERROR,
    NEVER,
    Signs,
    doublings,
    when,
)
from hierdebug_core._propose.edits.syntax import DEFINITIONS, JUMPS, LOOPS, is_read
from hierdebug_core._propose.edits.words import likeness

families = Families()

_SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr)
_MOST_COPIES = 12


@families.add(0, ast.stmt)
def finish_block(context: Context, node: ast.stmt) -> Edits:
    """Adds the `return` or `break` that a block ends without."""
    block, parent = blocks.block_of(context, node), context.parent(node)
    if block[-1] is not node or isinstance(node, JUMPS) or not blocks.stands_alone(context, node):
        return
    options: dict[str, Signs] = {}
    if blocks.loop_around(context, node) and not isinstance(parent, LOOPS):
        options = {"break": ("break",), "continue": ("continue",)}
    if isinstance(parent, ast.ExceptHandler):
        options["raise"] = "raise again", when(context.hints.errors.missed, EXPECTED)
    if not isinstance(parent, LOOPS):
        got_none = any(actual == "None" for _, actual in context.hints.pairs)
        got_none |= "NoneType" in context.hints.messages
        is_last = parent is context.layout.root
        values: dict[str, Signs] = {"": ("nothing",)}
        values = dict.fromkeys(("True", "False"), ("truth",)) if is_last else values
        values |= {"self": ("self",)} if "self" in context.scope.parameters else {}
        values |= {name: ("variable", *at) for name, at in context.variables(node, 4).items()}
        values |= dict.fromkeys(context.returned_values(node), ("as elsewhere",))
        for name in (each.id for each in getattr(node, "targets", ()) if type(each) is ast.Name):
            values[name] = "what was assigned", when(context.scope.is_unused(name), UNREAD)
        shared = (
            when(got_none, EXPECTED),
            when(is_last, "ends the function"),
            when(context.returns_a_value, "returns a value elsewhere"),
        )
        options |= {f"return {text}".strip(): (*at, *shared) for text, at in values.items()}
    for text, signs in options.items():
        yield blocks.insert(context, node, [text], ("finish", *signs), after=True)


@families.add(0, ast.Assign, ast.AugAssign)
def declare(context: Context, node: ast.Assign | ast.AugAssign) -> Edits:
    """Adds the `global` or `nonlocal` without which an assignment makes a new local."""
    root = context.layout.root
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    if not isinstance(target, ast.Name) or not isinstance(root, DEFINITIONS):
        return
    name = target.id
    declared = (
        part for part in context.layout.parents if isinstance(part, ast.Global | ast.Nonlocal)
    )
    if name in context.scope.parameters or any(name in part.names for part in declared):
        return
    word = "nonlocal" if name in context.scope.enclosing else "global"
    first = blocks.first_statement(context)
    if first and (word == "nonlocal" or context.facts.globals.get(name) == "variable"):
        label = "declare", "", when("UnboundLocalError" in context.hints.exceptions, ANSWERS_ERROR)
        yield blocks.insert(context, first, [f"{word} {name}"], label, after=False)


def _copies(context: Context, node: ast.stmt) -> Iterator[tuple[str, Signs]]:
    """Statements of this function, and those of other methods that change the object."""
    own = [unit.statement for unit in context.layout.units]
    own.sort(key=lambda other: abs(other.lineno - node.lineno))
    for other in [each for each in own if isinstance(each, _SIMPLE)][:_MOST_COPIES]:
        if other is not node and other.lineno == other.end_lineno and context.can_read(other, node):
            beside = when(context.parent(other) is context.parent(node), "from the same block")
            yield context.text(other), ("copy", beside, f"of {type(other).__name__}")
    if "self" in context.scope.parameters:
        updates = context.facts.updates.get(context.suspect.function.class_name or "", {})
        usable = [text for text, other in updates.items() if context.can_read(other, node)]
        for text in usable[: 2 * _MOST_COPIES]:
            if text not in context.suspect.function.text:
                origin = f"of {type(updates[text]).__name__}"
                yield text, ("copy from the class", origin, *doublings("options", len(usable)))


def _first_values(context: Context) -> Iterator[tuple[str, Signs]]:
    """Gives a value in `__init__` to a field that it leaves out."""
    function, facts = context.suspect.function, context.facts
    fields = sorted(context.members - facts.definitions.keys()) * (function.name == "__init__")
    unset = [name for name in fields if f"self.{name}" not in function.text]
    unset = [name for name in unset if name not in facts.class_constants]
    unset.sort(key=lambda name: f"attribute '{name}'" not in context.hints.messages)
    for name in unset[:4]:
        is_named = when(f"attribute '{name}'" in context.hints.messages, ANSWERS_ERROR)
        for value in ("None", "False", "0", "[]", "{}"):
            signs = "first value", f"gives {value}", is_named, *doublings("options", len(unset))
            yield f"self.{name} = {value}", signs


def _updates(context: Context, node: ast.stmt) -> Iterator[tuple[str, Signs]]:
    """The steps that loops and functions most often lack."""
    variables, kinds, scope = context.variables(node, 6), context.kinds, context.scope
    loop = blocks.loop_around(context, node)
    tested = names_in(loop.test) if isinstance(loop, ast.While) else ()
    changed = set(names_in(loop, ast.Store) if loop else ())
    stuck = bool(tested) and changed.isdisjoint(tested)
    for name, signs in variables.items():
        kind = kinds.named(name)
        if loop and name not in scope.loop_of:
            signs += fit(kind, NUMBER), when(name not in changed, "the loop leaves it unchanged")
            signs += (when(stuck and name in tested, "the loop can't end"),)
            for step in ("+= 1", "-= 1", *(("//= 2", "//= 10") if name in tested else ())):
                yield f"{name} {step}", (step, *signs)
        if not loop:
            wants_order = when(context.hints.mentions("sorted sort order"), IN_DOCSTRING)
            yield f"{name}.sort()", ("sort", fit(kind, LIST), wants_order, *signs)
            yield f"{name}.reverse()", ("reverse", fit(kind, LIST), *signs)
        if name in scope.parameters and not loop:
            for text, suits in (
                (f"abs({name})", NUMBER), (f"sorted({name})", LIST), (f"list({name})", LIST),
                (f"{name}.lower()", TEXT), (f"{name}.strip()", TEXT),
            ):  # fmt: skip
                yield f"{name} = {text}", ("normalise", fit(kind, suits), *signs)
            for callee in list(context.facts.applied_to.get(name, ()))[:3]:
                yield f"{name} = {callee}({name})", ("normalise as elsewhere", *signs)
        if "self" in scope.parameters and name in scope.parameters and scope.is_unused(name):
            private = f"_{name}" in context.facts.attribute_uses
            is_read = when(private or name in context.members, "the class reads it")
            yield f"self.{'_' * private}{name} = {name}", ("store", is_read)
        elif (
            "self" in scope.parameters
            and name in context.members
            and name not in context.facts.definitions
        ):
            is_checked = re.search(rf"\.{name}\b", context.hints.statements)
            if is_checked and f"self.{name}" not in context.suspect.function.text:
                yield f"self.{name} = {name}", ("store", "the class reads it", NAMED_IN_ERROR)
    for name in sorted(context.members) if "self" in scope.parameters else ():
        if kinds.named(f"self.{name}") & (LIST | SET | MAPPING):
            yield f"self.{name}.clear()", ("clear a field",)
    for name, other in permutations(variables, 2):
        kind, signs = kinds.named(name), variables[other]
        if name in scope.loop_of:
            continue
        if kind & SET and f"{name}.add({other})" in context.suspect.function.text:
            yield f"{name}.remove({other})", ("take back", *signs)
        for method, suits in (("append", LIST), ("add", SET)):
            if kind & suits:
                text = context.suspect.function.text
                is_filled = name in scope.parameters or f"{name}.{method}" in text
                yield f"{name}.{method}({other})", ("fill", when(not is_filled, "empty"), *signs)
        if loop:
            idle = when(name not in changed, "the loop leaves it unchanged")
            signs += idle, agreement(kind, kinds.named(other))
            yield f"{name} = {other}", ("assign", *signs)
            yield f"{name} += {other}", ("accumulate", *signs)


@families.add(1, ast.stmt)
def insert_statement(context: Context, node: ast.stmt) -> Edits:
    if not blocks.stands_alone(context, node):
        return
    last = blocks.block_of(context, node)[-1] is node and not isinstance(node, JUMPS)
    for text, signs in (*_copies(context, node), *_updates(context, node), *_first_values(context)):
        if NEVER not in signs:
            yield blocks.insert(context, node, [text], ("insert", *signs), after=False)
            if last:
                label = "insert", *signs, "ends its block"
                yield blocks.insert(context, node, [text], label, after=True)


@families.add(2, *_SIMPLE)
def repeat_for_another_variable(context: Context, node: ast.stmt) -> Edits:
    text = context.text(node)
    if not blocks.stands_alone(context, node) or node.lineno != node.end_lineno:
        return
    variables = context.variables(node, 6)
    for name, other in product(dict.fromkeys(names_in(node)), variables):
        if name in variables and other != name:
            alike = agreement(context.kinds.named(name), context.kinds.named(other))
            label = "insert", "for another", alike, *variables[other], *likeness(name, other)
            copy = re.sub(rf"(?<![\w.]){name}\b", other, text)
            yield blocks.insert(context, node, [copy], label, after=True)


@families.add(1, ast.If)
def reset_field(context: Context, node: ast.If) -> Edits:
    """A field that is only set under a condition otherwise keeps what an earlier call left."""
    if node.orelse or not blocks.stands_alone(context, node):
        return
    stored = (
        part
        for part in ast.walk(node)
        if isinstance(part, ast.Attribute)
        and not is_read(part)
        and context.text(part.value) == "self"
    )
    expected = {wanted.replace("'", context.facts.quote) for wanted, _ in context.hints.pairs}
    for field in dict.fromkeys(map(context.text, stored)):
        is_checked = field.removeprefix("self") in context.hints.statements
        for value in ("None", "False", "0", "[]", "{}", context.quoted("")):
            hints = when(value in expected, EXPECTED), when(is_checked, NAMED_IN_ERROR)
            label = "insert", "first value", f"gives {value}", *hints
            yield blocks.insert(context, node, [f"{field} = {value}"], label, after=False)


@families.add(2, ast.If)
def add_else(context: Context, node: ast.If) -> Edits:
    if node.orelse or not blocks.indentation(context, node).isspace():
        return
    options = list(_copies(context, node))
    if blocks.loop_around(context, node):
        options += [("break", ("break",)), *_updates(context, node)]
    options += [(f"return {text}", ("return",)) for text in context.returned_values(node)]
    for text, signs in options:
        label = "insert", *signs, "under a new else"
        yield blocks.insert(context, node, ["else:", f"\t{text}"], label, after=True)
