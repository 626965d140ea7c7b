"""Edits that deal with empty, missing or bad input."""

import ast
import re
from collections.abc import Iterator

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.clauses import negated, relations, safety_checks, simple_clauses
from hierdebug_core._propose.edits.context import Context, Edits, Families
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
    Signs,
    doublings,
    when,
)
from hierdebug_core._propose.edits.syntax import DEFINITIONS, Binding, is_docstring, is_read
from hierdebug_core._source.syntax_trees import every_parameter

families = Families()

_NEUTRAL = re.compile(r"None|True|False|-1|[01](?:\.0)?|b?''|\[\]|\{\}|\(\)|set\(\)")
_EMPTY = re.compile(r"None|0(?:\.0)?|b?''|\[\]|\{\}|\(\)|set\(\)")
_USUAL_EXITS = (
    EXPECTED,
    "gives None",
    "gives nothing",
    "gives what is returned elsewhere",
    "goes on",
    "breaks",
)
_MOST_CLAUSES = 40


def _fallbacks(context: Context, node: ast.stmt) -> dict[str, Signs]:
    """What to give when there is nothing to compute. A test can suggest only a neutral value."""
    values: dict[str, Signs] = {
        text.replace('"', context.facts.quote): (f"gives {text}",)
        for text in ("None", "0", "False", "True", "[]", '""')
    }
    for text in context.returned_values(node):
        values[text] = *values.get(text, ()), "gives what is returned elsewhere"
    for expected in dict.fromkeys(expected for expected, _ in context.hints.pairs):
        if _NEUTRAL.fullmatch(expected):
            text = expected.replace("'", context.facts.quote)
            values[text] = *values.get(text, ()), EXPECTED
    return values


def _exits(context: Context, node: ast.stmt) -> dict[str, Signs]:
    exits: dict[str, Signs] = {"return": ("gives nothing",)}
    if context.returns_a_value:
        exits = {f"return {text}": signs for text, signs in _fallbacks(context, node).items()}
    if blocks.loop_around(context, node):
        exits = {text: (*signs, "in a loop") for text, signs in exits.items()}
        exits |= {"continue": ("goes on",), "break": ("breaks",)}
    wanted = re.findall(r"raises\(\s*([\w.]+)", context.hints.statements)
    wanted = re.findall(r"DID NOT RAISE (?:<class ')?([\w.]+)", context.hints.messages) or wanted
    for name in wanted[:2]:
        if context.is_global(name := name.rpartition(".")[2]):
            exits[f"raise {name}"] = (EXPECTED,)
    return exits


def _with_message(context: Context, action: str, condition: str) -> str:
    if not action.startswith("raise "):
        return action
    asked = re.search(r"""match=r?["']([\w ,:'-]+)["']""", context.hints.tests)
    return f"{action}({context.quoted(asked[1] if asked else f'invalid input: {condition}')})"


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
    expects_error = "DID NOT RAISE" in context.hints.messages
    shared = when(raised or expects_error, MAY_ANSWER_ERROR), *doublings("variables", len(names))
    exits = _exits(context, first)
    for name in names:
        for condition, signs in _edge_cases(context, name):
            for action, more in (*exits.items(), (f"return {name}", ("gives its input",))):
                if NEVER not in signs:
                    lines = [f"if {condition}:", f"\t{_with_message(context, action, condition)}"]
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
        for action, signs in _exits(context, node).items():
            lines = [f"if {negated(text)}:", f"\t{_with_message(context, action, negated(text))}"]
            yield blocks.insert(context, node, lines, (*label, *signs), after=False)
        if isinstance(node, ast.Return | ast.Assign) and node.value:
            for value, signs in _fallbacks(context, node).items():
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
    if raised in hiding or not context.is_global(raised) or not blocks.stands_alone(context, node):
        return
    actions = _exits(context, node)
    if isinstance(node, ast.Assign) and node.targets[0].lineno == node.targets[0].end_lineno:
        target = context.text(node.targets[0])
        actions |= {f"{target} = {text}": at for text, at in _fallbacks(context, node).items()}
    elif not isinstance(node, ast.Return):
        actions["pass"] = ("gives nothing",)
    sign = HIDES_ERROR if raised in ("TypeError", "AttributeError") else CATCHES_ERROR
    for action, signs in actions.items():
        header = f"except {raised}:"
        if action.startswith("raise "):
            header, action = f"except {raised} as error:", f"{action}(str(error)) from error"
        label = "handler", "", sign, *signs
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
    exits = [
        (action, signs)
        for action, signs in _exits(context, node).items()
        if not {*signs}.isdisjoint(_USUAL_EXITS)
    ]
    opens_loop = getattr(blocks.loop_around(context, node), "body", [None])[0] is node
    for text, _, signs in clauses[:_MOST_CLAUSES]:
        if isinstance(node, ast.Expr | ast.AugAssign | ast.Assign | ast.Break | ast.Continue):
            yield blocks.enclose(context, node, f"if {text}:", [], ("enclose", "", *signs))
        for action, more in exits[-3:] if opens_loop or isinstance(node, ast.Return) else ():
            lines = [f"if {text}:", f"\t{_with_message(context, action, text)}"]
            yield blocks.insert(context, node, lines, ("guard", "", *signs, *more), after=False)
