"""Signs in how a patch reads."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from keyword import iskeyword

from hierdebug_core._evidence.situation import Failure
from hierdebug_core._phrases import shortened
from hierdebug_core._source.functions import function_at
from hierdebug_core._source.patch import FileChange, Patch
from hierdebug_core._verify.review.sign import Sign
from hierdebug_core._verify.review.special_cases import NEUTRAL, literals

TOKEN = re.compile(r"\w+|[<>=!/*+-]+|\S")
_UNDEFINED = re.compile(r"NameError: name '(\w+)' is not defined")
_OPPOSITES = [(ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)]


def signs_in_text(patch: Patch, failures: Sequence[Failure]) -> Iterator[Sign]:
    if not any(hunk.new for change in patch for hunk in change.hunks):
        yield Sign("only_removes", 1, "It only removes code.")
    found = [sign for change in patch for sign in _of_change(change, failures)]
    yield from {sign.name: sign for sign in found}.values()


def signs_of_undefined_names(patch: Patch, mended: Sequence[Failure]) -> Iterator[Sign]:
    """A guess mends a `NameError` only if it defines the name, or swaps it for another variable."""
    for name in sorted({m[1] for each in mended if (m := _UNDEFINED.match(each.message))}):
        before, after = edited_lines(patch)
        old, new = _words(before), _words(after)
        # Among all builtins, some function would pass by chance.
        is_called = (name, "(") in _pairs(before)
        is_corrected = (old - new).keys() == {name} and new - old and not is_called
        if not (is_corrected or new[name] > old[name]):
            doubt = f"It gets round the undefined `{name}`, whose work is then not done."
            yield Sign("avoids_undefined_name", 1, doubt)
            return


def _words(code: str) -> Counter[str]:
    tokens = TOKEN.findall(code)
    return Counter(each for each in tokens if each.isidentifier() and not iskeyword(each))


def _of_change(change: FileChange, failures: Sequence[Failure]) -> Iterator[Sign]:
    yield Sign("unfamiliar", _unfamiliarity(change), "Nothing else in its file reads like it.")
    lines = (line for hunk in change.hunks for line in (hunk.old.start - 1, hunk.old.start))
    functions = filter(None, (function_at(change.before, line) for line in lines))
    for function in dict.fromkeys(each.outermost for each in functions):
        after = change.function_after(function)
        if function.node and after and after.node:
            old, new = list(ast.walk(function.node)), list(ast.walk(after.node))
            yield from _of_control(old, new)
            yield from _of_names(old, new)
            yield from _of_values(old, new, failures)


def _of_control(old: Sequence[ast.AST], new: Sequence[ast.AST]) -> Iterator[Sign]:
    def grew(*kinds: type[ast.AST]) -> int:
        return sum(isinstance(n, kinds) for n in new) - sum(isinstance(n, kinds) for n in old)

    if grew(ast.Raise, ast.Assert) < 0:
        yield Sign("drops_check", 1, "It removes a `raise` or an `assert`.")
    if grew(ast.Return, ast.Continue, ast.Break) > 0:
        yield Sign("adds_exit", 1, "It adds a way out that skips the code after it.")
    elif grew(ast.If, ast.IfExp, ast.BoolOp) > 0:
        yield Sign("adds_condition", 1, "It adds a condition, which may fit only this input.")
    if sum(map(_tests_a_type, new)) > sum(map(_tests_a_type, old)) and grew(ast.If, ast.BoolOp) > 0:
        doubt = "It adds a test of a type, which may only tell this input from the other tests'."
        yield Sign("adds_type_test", 1, doubt)
    if sum(map(is_effect, new)) < sum(map(is_effect, old)) and grew(ast.Return, ast.Assign) <= 0:
        yield Sign("drops_effect", 1, "It removes a call or a change to an object.")
    if grew(ast.ExceptHandler) > 0:
        yield Sign("adds_handler", 1, "It catches the error instead of preventing it.")
    before, after = _checks(old), _checks(new)
    for condition in before.keys() & after.keys():
        if before[condition] != after[condition]:
            doubt = "It inverts a check, so that what used to be refused is all that passes."
            yield Sign("inverts_check", 1, doubt)


def _tests_a_type(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance"


def is_effect(statement: ast.AST | None) -> bool:
    match statement:
        case ast.Expr(ast.Call() | ast.Await()) | ast.Assign([ast.Attribute() | ast.Subscript()]):
            return True
    return False


def _checks(nodes: Sequence[ast.AST]) -> dict[str, bool]:
    """The conditions that lead to a `raise`, without their negations, and whether they had one."""
    found = {}
    for node in nodes:
        if isinstance(node, ast.If) and any(isinstance(each, ast.Raise) for each in node.body):
            test, negated = node.test, False
            while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
                test, negated = test.operand, not negated
            for positive, negative in _OPPOSITES:
                if isinstance(test, ast.Compare) and list(map(type, test.ops)) == [negative]:
                    test = ast.Compare(test.left, [positive()], test.comparators)
                    negated = not negated
            found[ast.dump(test)] = negated
    return found


def _of_names(old: Sequence[ast.AST], new: Sequence[ast.AST]) -> Iterator[Sign]:
    before, after = _unread(old), _unread(new)
    if left := sorted(after - before):
        yield Sign("leaves_unused", 1, f"It leaves `{left[0]}` unused.")
    elif used := sorted((before - after) & _read(new)):
        yield Sign("uses_unused", 1, support=f"It makes use of `{used[0]}`, which was unused.")


def _read(nodes: Sequence[ast.AST]) -> set[str]:
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def _unread(nodes: Sequence[ast.AST]) -> set[str]:
    names = {n.id for n in nodes if isinstance(n, ast.Name)}
    names |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    return names - _read(nodes) - {"self", "cls", "_"}


def _of_values(
    old: Sequence[ast.AST], new: Sequence[ast.AST], failures: Sequence[Failure]
) -> Iterator[Sign]:
    written = set(literals(new)) - set(literals(old)) - NEUTRAL
    for value in sorted(written):
        pattern = rf"(?<![\w.]){re.escape(value.strip(chr(39)))}(?![\w.])"
        if any(re.search(pattern, each.source or each.statement) for each in failures):
            yield Sign("copies_value", 1, f"It copies `{shortened(value, 40)}` from the test.")


def _unfamiliarity(change: FileChange) -> float:
    """The share of the neighbouring tokens that it brings together and the file never did."""
    known = set(_pairs(change.before.text))
    old, new = edited_lines([change])
    added = set(_pairs(new)) - set(_pairs(old))
    strange = sum(pair not in known for pair in added)
    # In a short file nearly everything is new, which then says nothing.
    return strange / (len(added) + 1) * len(known) / (len(known) + 500)


def edited_lines(changes: Iterable[FileChange]) -> tuple[str, str]:
    """Their text before and after."""
    hunks = [(change, hunk) for change in changes for hunk in change.hunks]
    return (
        "".join(change.before.lines[line - 1] for change, hunk in hunks for line in hunk.old),
        "".join(change.after.lines[line - 1] for change, hunk in hunks for line in hunk.new),
    )


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    return pairwise(TOKEN.findall(text))
