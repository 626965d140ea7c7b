"""Makes the conditions that guards and added clauses are built from."""

import ast
from collections.abc import Iterator
from itertools import permutations

from hierdebug_core._propose.edits.context import Context
from hierdebug_core._propose.edits.kinds import (
    BOOLEAN,
    COLLECTION,
    NUMBER,
    SEQUENCE,
    agreement,
    fit,
)
from hierdebug_core._propose.edits.scope import names_in
from hierdebug_core._propose.edits.signs import (
    ANSWERS_ERROR,
    MAY_ANSWER_ERROR,
    NEVER,
    ODD_TYPE,
    SUITS,
    Signs,
    doublings,
    when,
)
from hierdebug_core._propose.edits.syntax import COMPARISON, Binding, is_read, last_name, number_in
from hierdebug_core._propose.edits.words import likeness

Clause = tuple[str, int, Signs]
"""A condition's text, how tightly it binds, and its signs."""


def is_truth(context: Context, node: ast.expr) -> bool:
    return is_read(node) and (
        context.layout.is_condition(node) or context.kinds.of(node) == BOOLEAN
    )


def safety_checks(context: Context, node: ast.AST) -> Iterator[Clause]:
    """What must hold for the parts of `node` not to raise."""
    for part in context.layout.parts(node):
        raised = context.raised_at(part) if isinstance(part, ast.expr) else ""
        checks: list[tuple[str, int, str]] = []
        if isinstance(part, ast.Subscript) and not isinstance(part.slice, ast.Slice | ast.Tuple):
            owner, index = (
                context.operand(each, Binding.BIT_OR) for each in (part.value, part.slice)
            )
            checks.append((f"{index} in {owner}", Binding.COMPARE, "KeyError"))
            if number_in(part.slice) in (0, -1):
                checks.append((owner, Binding.BIT_OR, "IndexError"))
            elif number_in(part.slice) is not None:
                checks.append((f"len({owner}) > {index}", Binding.COMPARE, "IndexError"))
            else:
                checks.append((f"{index} < len({owner})", Binding.COMPARE, "IndexError"))
        elif isinstance(part, ast.BinOp) and isinstance(part.op, ast.Div | ast.FloorDiv | ast.Mod):
            divisor = part.right
            if isinstance(divisor, ast.Call) and last_name(divisor) == "len" and divisor.args:
                divisor = divisor.args[0]
            if not isinstance(divisor, ast.Constant):
                checks.append(
                    (context.operand(divisor, Binding.NOT), Binding.NOT, "ZeroDivisionError")
                )
        elif isinstance(part, ast.Call) and isinstance(part.func, ast.Attribute):
            owner = context.operand(part.func.value, Binding.BIT_OR)
            if part.args and part.func.attr in ("remove", "index", "pop"):
                item = context.operand(part.args[0], Binding.BIT_OR)
                checks.append((f"{item} in {owner}", Binding.COMPARE, "ValueError KeyError"))
            elif part.func.attr in ("pop", "popleft"):
                checks.append((owner, Binding.BIT_OR, "IndexError KeyError"))
        elif (
            isinstance(part, ast.Call) and last_name(part) in ("min", "max") and len(part.args) == 1
        ):
            checks.append((context.operand(part.args[0], Binding.NOT), Binding.NOT, "ValueError"))
        if isinstance(part, ast.Name | ast.Attribute) and is_read(part):
            kind = context.kinds.of(part)
            dereferenced = isinstance(context.parent(part), ast.Attribute | ast.Subscript)
            if "NoneType" in kind or (
                dereferenced and not kind and "NoneType" in context.hints.messages
            ):
                test = f"{context.text(part)} is not None"
                checks.append((test, Binding.COMPARE, "TypeError AttributeError"))
        if isinstance(part, ast.Attribute) and _is_missing_from_some(context, part):
            test = f"hasattr({context.operand(part.value)}, {context.quoted(part.attr)})"
            checks.append((test, Binding.ATOM, "AttributeError"))
        for text, binding, prevents in checks:
            answers = when(raised and raised in prevents.split(), ANSWERS_ERROR)
            yield text, binding, ("test: safety", answers)


def _is_missing_from_some(context: Context, node: ast.Attribute) -> bool:
    """An attribute that no value ever had is misspelt, and a check would only hide that."""
    is_named = f"has no attribute '{node.attr}'" in context.hints.messages
    kinds = context.kinds.of(node.value) - {"NoneType"}
    return (
        is_named and is_read(node) and len(kinds) > 1 and "'NoneType'" not in context.hints.messages
    )


def simple_clauses(context: Context, node: ast.AST) -> Iterator[Clause]:
    """Tests of one variable, and the tests that the function makes elsewhere."""
    for text, binding, signs in _simple_clauses(context, node):
        if NEVER not in signs:
            yield text, binding, (*signs, when(text in context.facts.tests, "tested elsewhere"))


def _simple_clauses(context: Context, node: ast.AST) -> Iterator[Clause]:
    mistyped = any(name in context.hints.exceptions for name in ("TypeError", "AttributeError"))
    used = names_in(node)
    for name, signs in context.variables(node, 6).items():
        kind = context.kinds.named(name)
        signs += (when(name in used, "about what is used here"),)
        number, flag = fit(kind, NUMBER), when(kind == BOOLEAN, SUITS)
        yield name, Binding.ATOM, ("test: true", flag, *signs)
        yield f"not {name}", Binding.NOT, ("test: false", flag, *signs)
        nullable = SUITS if "NoneType" in kind else when(kind, ODD_TYPE)
        for test in ("is not None", "is None"):
            yield f"{name} {test}", Binding.COMPARE, (f"test: {test}", nullable, *signs)
        for test in ("> 0", ">= 0", "< 0", "== 0", "> 1"):
            yield f"{name} {test}", Binding.COMPARE, ("test: sign", number, *signs)
        for seen in sorted(kind - {"NoneType"}) if len(kind - {"NoneType"}) > 1 else ():
            if context.is_global(seen):
                own = "test: type", when(mistyped, MAY_ANSWER_ERROR), *signs
                yield f"isinstance({name}, {seen})", Binding.ATOM, own
                yield f"not isinstance({name}, {seen})", Binding.NOT, own
    if "self" in context.scope.visible(node):
        fields = [f"self.{name}" for name in sorted(context.members - context.facts.methods)]
        flags = {field for field in fields if context.kinds.named(field) & {"bool", "NoneType"}}
        fields.sort(key=lambda field: (field not in flags, field not in context.facts.tests))
        for field in fields[:8]:
            signs = "test: field", when(field in flags, SUITS), *doublings("variables", len(fields))
            yield field, Binding.ATOM, signs
            yield f"not {field}", Binding.NOT, signs
    for text, other in context.nearby_expressions(node):
        if is_truth(context, other) and context.can_read(other, node):
            yield text, context.layout.binding(other), ("test: nearby",)
            yield opposite(context, other), Binding.NOT, ("test: opposite of nearby",)


def opposite(context: Context, node: ast.expr) -> str:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return context.operand(node.operand, Binding.NOT)
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        pairs = {"==": "!=", "<": ">=", ">": "<=", "is": "is not", "in": "not in"}
        flipped = (pairs | {new: old for old, new in pairs.items()})[COMPARISON[type(node.ops[0])]]
        sides = (context.operand(side, Binding.BIT_OR) for side in (node.left, *node.comparators))
        return f" {flipped} ".join(sides)
    return f"not {context.operand(node, Binding.NOT)}"


def variants(context: Context, node: ast.expr) -> Iterator[Clause]:
    """The same test about another variable or value, as conditions often come in pairs."""
    start, text = context.span(node)[0], context.text(node)
    variables = context.variables(node, 6)
    for part in context.layout.parts(node) if "\n" not in text else ():
        # For another member, the plain edit is to add it to the collection.
        if isinstance(context.parent(part), ast.Tuple | ast.List | ast.Set):
            continue
        options: dict[str, Signs] = {}
        if isinstance(part, ast.Name) and part.id in variables:
            for name, signs in variables.items():
                alike = agreement(context.kinds.of(part), context.kinds.named(name))
                options[name] = "test: of another variable", alike, *signs, *likeness(part.id, name)
        elif isinstance(part, ast.Constant) and isinstance(part.value, str):
            for string, origin in ({part.value.swapcase(): ""} | context.hints.strings).items():
                options[context.quoted(string)] = "test: of another value", origin
        elif isinstance(part, ast.Constant) and (value := number_in(part)) is not None:
            for number, origin in ({value + 1: "", value - 1: ""} | context.hints.numbers).items():
                options[str(number)] = "test: of another value", origin
        for new, signs in options.items():
            left, right = context.span(part)
            variant = text[: left - start] + new + text[right - start :]
            yield variant, context.layout.binding(node), signs


def relations(context: Context, node: ast.AST) -> Iterator[Clause]:
    """Tests that relate two variables."""
    for (one, signs), (other, more) in permutations(context.variables(node, 5).items(), 2):
        kind, other_kind = context.kinds.named(one), context.kinds.named(other)
        alike, holds = agreement(kind, other_kind), fit(other_kind, COLLECTION)
        tests: dict[str, Signs] = {"< @": ("test: order", alike), "<= @": ("test: order", alike)}
        if one < other:
            tests |= {"== @": ("test: equality", alike), "!= @": ("test: equality", alike)}
        tests |= {"in @": ("test: membership", holds), "not in @": ("test: membership", holds)}
        tests["< len(@)"] = "test: bound", fit(kind, NUMBER), fit(other_kind, SEQUENCE)
        for test, own in tests.items():
            if NEVER not in own:
                yield f"{one} {test.replace('@', other)}", Binding.COMPARE, (*own, *signs, *more)


def negated(check: str) -> str:
    """The opposite of one of the `safety_checks`."""
    for old, new in ((" is not ", " is "), (" in ", " not in "), (" < ", " >= "), (" > ", " <= ")):
        if check.count(old) == 1 and " for " not in check and not check.startswith("("):
            return check.replace(old, new)
    return f"not {check}"
