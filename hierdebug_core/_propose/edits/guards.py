"""Edits that deal with empty, missing or bad input."""

import ast
import re
from collections.abc import Iterator

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.clauses import negated, relations, safety_checks, simple_clauses
from hierdebug_core._propose.edits.context import Context, Edits, Families
from hierdebug_core._propose.edits.exits import AS_ELSEWHERE, exits, fallbacks, guard
from hierdebug_core._propose.edits.kinds import COLLECTION, NUMBER, fit
from hierdebug_core._propose.edits.signs import (
    ANSWERS_ERROR,
    CATCHES_ERROR,
    EXPECTED,
    HIDES_ERROR,
    IN_DOCSTRING,
    MATCHES_INPUT,
    MAY_ANSWER_ERROR,
    MISSES_INPUT,
    NEVER,
    PREVENTS_ERROR,
    SUITS,
    Label,
    Signs,
    doublings,
    when,
)
from hierdebug_core._propose.edits.syntax import DEFINITIONS, Binding, is_docstring, is_read
from hierdebug_core._propose.edits.wanted_errors import spelling_of
from hierdebug_core._source.syntax_trees import every_parameter

families = Families()

_EMPTY = re.compile(r"None|0(?:\.0)?|b?''|\[\]|\{\}|\(\)|set\(\)")
_USUAL_EXITS = (
    EXPECTED,
    "gives None",
    "gives nothing",
    AS_ELSEWHERE,
    "goes on",
    "breaks",
)
_MOST_CLAUSES = 40


def _edge_cases(context: Context, name: str) -> Iterator[tuple[str, Signs]]:
    kind = context.kinds.named(name)
    seen = [
        case.inputs[name]
        for case in context.suspect.cases
        if case.test_failed and name in case.inputs
    ]
    empty = MATCHES_INPUT if any(map(_EMPTY.fullmatch, seen)) else when(seen, MISSES_INPUT)
    negative = when(any(value.startswith("-") for value in seen), MATCHES_INPUT)
    collection, number = fit(kind, COLLECTION), fit(kind, NUMBER)
    # An iterator is true even when it is empty.
    if not _may_be_iterator(context, name):
        yield f"not {name}", ("test: false", empty, when(collection == SUITS, SUITS))
        yield f"len({name}) < 2", ("test: size", collection)
    nullable = MATCHES_INPUT if "NoneType" in kind else when(kind, NEVER)
    yield f"{name} is None", ("test: is None", nullable)
    for test, sign in (("== 0", empty), ("< 0", negative), ("<= 0", negative), ("< 2", "")):
        yield f"{name} {test}", ("test: sign", number, sign)


def _may_be_iterator(context: Context, name: str) -> bool:
    root = context.layout.root
    parameters = every_parameter(root.args) if isinstance(root, DEFINITIONS) else []
    hint = next((each.annotation for each in parameters if each.arg == name), None)
    return bool(
        re.search("itera(ble|tor)|generator", f"{name} {ast.unparse(hint) if hint else ''}".lower())
    )


@families.add(1, ast.stmt)
def guard_input(context: Context, node: ast.stmt) -> Edits:
    """Deals with an empty or missing argument before anything else."""
    root = context.layout.root
    if not isinstance(root, DEFINITIONS) or not blocks.stands_alone(context, node):
        return
    first = next(each for each in root.body if not is_docstring(each) or each is root.body[-1])
    raised = bool(context.raised_at(node))
    if node is not first and not (raised and not hasattr(node, "body")):
        return
    if not blocks.stands_alone(context, first):
        return
    names = [name for name in context.scope.parameters if name not in ("self", "cls")][:5]
    is_hinted = raised or context.hints.errors.missed
    shared = when(is_hinted, MAY_ANSWER_ERROR), *doublings("variables", len(names))
    ways_out = exits(context, first)
    if "__len__" in context.special_methods and context.suspect.function.name != "__len__":
        for action, more in ways_out.items():
            label: Label = "guard", "input", "test: false", SUITS, *more, *shared
            yield blocks.insert(
                context, first, guard(context, "not self", action), label, after=False
            )
    for name in names:
        for condition, signs in _edge_cases(context, name):
            for action, more in (*ways_out.items(), (f"return {name}", ("gives its input",))):
                if NEVER not in signs:
                    lines = guard(context, condition, action)
                    label = "guard", "input", *signs, *more, *shared
                    yield blocks.insert(context, first, lines, label, after=False)
        for empty in _empties(context) if "NoneType" in context.kinds.named(name) else ():
            lines = [f"if {name} is None:", f"\t{name} = {empty}"]
            label = "guard", "input", "test: is None", MATCHES_INPUT, *shared
            yield blocks.insert(context, first, lines, label, after=False)


def _empties(context: Context) -> tuple[str, ...]:
    return "[]", "{}", context.quoted(""), "0"


@families.add(0, ast.stmt)
def guard_failing_statement(context: Context, node: ast.stmt) -> Edits:
    """Checks for what made the statement raise."""
    if not context.suspect.raised or not blocks.stands_alone(context, node):
        return
    checks = dict.fromkeys(
        text
        for text, _, signs in safety_checks(context, node)
        if ANSWERS_ERROR in signs and "\n" not in text
    )
    label = "check", "", PREVENTS_ERROR, *doublings("options", len(checks))
    for text in checks:
        for action, signs in exits(context, node).items():
            lines = guard(context, negated(text), action)
            yield blocks.insert(context, node, lines, (*label, *signs), after=False)
        if isinstance(node, ast.Return | ast.Assign) and node.value:
            for value, signs in fallbacks(context, node).items():
                new = f"{context.operand(node.value, Binding.OR)} if {text} else {value}"
                yield context.rewrite(node.value, new, Binding.TERNARY, (*label, *signs))
        if not isinstance(node, ast.Return):
            yield blocks.enclose(context, node, f"if {text}:", [], label)


@families.add(1, ast.Name, ast.Attribute, ast.Call)
def default_for_none(context: Context, node: ast.expr) -> Edits:
    parent, kind = context.parent(node), context.kinds.of(node)
    if not is_read(node) or isinstance(parent, ast.Expr) or context.is_called(node):
        return
    if context.layout.is_condition(node) or (kind and "NoneType" not in kind):
        return
    blamed = context.raised_at(node) and "NoneType" in context.hints.messages
    is_taken = isinstance(parent, ast.Assign | ast.Return | ast.For | ast.comprehension)
    for empty in _empties(context) if kind or blamed or is_taken else ():
        label = "default", empty.replace("'", '"'), when(kind, SUITS), when(blamed, ANSWERS_ERROR)
        yield context.rewrite(node, f"{context.text(node)} or {empty}", Binding.OR, label)


@families.add(1, ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Delete)
def handle_exception(context: Context, node: ast.stmt) -> Edits:
    raised = context.raised_at(node)
    # These mean that the code is wrong or that a check did its job: catching one hides a fault.
    hiding = ("AssertionError", "NameError", "UnboundLocalError", "RecursionError", "Exception")
    caught = spelling_of(raised, context.facts) if raised and raised not in hiding else None
    if caught is None or not blocks.stands_alone(context, node):
        return
    actions = exits(context, node)
    if isinstance(node, ast.Assign) and node.targets[0].lineno == node.targets[0].end_lineno:
        target = context.text(node.targets[0])
        actions |= {f"{target} = {text}": at for text, at in fallbacks(context, node).items()}
    elif not isinstance(node, ast.Return):
        actions["pass"] = ("gives nothing",)
    sign = HIDES_ERROR if raised in ("TypeError", "AttributeError") else CATCHES_ERROR
    for action, signs in actions.items():
        header, label = f"except {caught}:", ("handler", "", sign, *signs)
        if action.startswith("raise "):
            wording = context.hints.errors.wording
            message = context.quoted(wording) if wording else "str(error)"
            header, action = f"except {caught} as error:", f"{action}({message}) from error"
            label = "handler", "", ANSWERS_ERROR, *signs
        yield blocks.enclose(context, node, "try:", [header, f"\t{action}"], label)


@families.add(1, ast.Expr, ast.Assign)
def store_once(context: Context, node: ast.Expr | ast.Assign) -> Edits:
    """Keeps an item from being added twice, or an entry from being overwritten."""
    match node:
        case (
            ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr="append"), args=[item]))
            | ast.Assign(targets=[ast.Subscript(value=owner, slice=ast.Name() as item)])
        ) if blocks.stands_alone(context, node):
            asked = when(context.hints.mentions("unique distinct duplicates"), IN_DOCSTRING)
            sides = (context.operand(side, Binding.BIT_OR) for side in (item, owner))
            header = f"if {' not in '.join(sides)}:"
            yield blocks.enclose(context, node, header, [], ("enclose", "once", asked))


@families.add(2, ast.stmt)
def guard_statement(context: Context, node: ast.stmt) -> Edits:
    """Runs a statement, or the rest of a block, only under some condition."""
    if not blocks.stands_alone(context, node):
        return
    clauses = [*simple_clauses(context, node), *relations(context, node)]
    clauses.sort(key=lambda clause: "test: sign" in clause[2] and SUITS not in clause[2])
    ways_out = [
        (action, signs)
        for action, signs in exits(context, node).items()
        if not {*signs}.isdisjoint(_USUAL_EXITS)
    ]
    opens_loop = getattr(blocks.loop_around(context, node), "body", [None])[0] is node
    for text, _, signs in clauses[:_MOST_CLAUSES]:
        if isinstance(node, ast.Expr | ast.AugAssign | ast.Assign | ast.Break | ast.Continue):
            yield blocks.enclose(context, node, f"if {text}:", [], ("enclose", "", *signs))
        for action, more in ways_out[-3:] if opens_loop or isinstance(node, ast.Return) else ():
            lines = guard(context, text, action)
            yield blocks.insert(context, node, lines, ("guard", "", *signs, *more), after=False)
