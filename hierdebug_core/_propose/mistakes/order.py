"""Steps and branches that come in the wrong order."""

import ast
import builtins
import operator
from collections.abc import Callable, Sequence
from typing import TypeVar

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, Edit
from hierdebug_core._propose.edits.moves import move
from hierdebug_core._propose.edits.scope import names_in
from hierdebug_core._propose.edits.syntax import Span, last_name, number_in
from hierdebug_core._propose.mistakes.mend import LABEL, Checks, Mend, Mends, rewritten
from hierdebug_core._propose.mistakes.usage import is_exit, is_same, neighbours, reads
from hierdebug_core._propose.sharing.uses import MUTATORS
from hierdebug_core._source.patch import Replacement

checks = Checks()

_Branch = TypeVar("_Branch", ast.If, ast.ExceptHandler)
_MOST_BRANCHES = 12
_TAKES_IN: dict[type[ast.AST], Callable[[float, float], bool]] = {
    ast.Gt: operator.lt, ast.GtE: operator.lt, ast.Lt: operator.gt, ast.LtE: operator.gt,
}  # fmt: skip


@checks.add(ast.Try, ast.ExceptHandler)
def hidden_handler(context: Context, node: ast.Try | ast.ExceptHandler) -> Mends:
    def covers(earlier: ast.ExceptHandler, later: ast.ExceptHandler) -> bool:
        return last_name(earlier.type) in _ancestors(context, last_name(later.type))

    owner = node if isinstance(node, ast.Try) else context.parent(node)
    handlers: list[ast.ExceptHandler] = getattr(owner, "handlers", [])
    if edit := _reordered(context, handlers, list(map(context.span, handlers)), covers):
        why = "An earlier `except` caught a base class, so a later one could never run."
        yield Mend(edit, why, is_sure=True)


def _ancestors(context: Context, name: str) -> set[str]:
    found, waiting = set[str](), [name]
    for each in waiting:
        standard = getattr(getattr(builtins, each, None), "__bases__", ())
        bases = {*context.facts.bases.get(each, ()), *(base.__name__ for base in standard)}
        waiting += bases - found
        found |= bases
    return found


@checks.add(ast.If)
def hidden_branch(context: Context, node: ast.If) -> Mends:
    chain = [node]
    while len(chain[-1].orelse) == 1 and isinstance(later := chain[-1].orelse[0], ast.If):
        if not blocks.is_elif(context, later):
            break
        chain.append(later)
    if not node.orelse:
        chain = []
        for each in (node, *neighbours(context, node)[1][:_MOST_BRANCHES]):
            if not is_exit(each):
                break
            assert isinstance(each, ast.If)
            chain.append(each)
    spans = [
        (context.layout.outer_span(each.test)[0], context.span(each.body[-1])[1]) for each in chain
    ]
    if edit := _reordered(context, chain, spans, lambda one, other: _implies(other.test, one.test)):
        why = "An earlier condition took in a later one, whose branch could never run."
        yield Mend(edit, why, is_sure=True)


def _implies(narrow: ast.expr, wide: ast.expr) -> bool:
    match narrow, wide:
        case ast.BoolOp(ast.And(), clauses), _:
            return any(is_same(each, wide) for each in clauses)
        case ast.Compare(one, [op], [limit]), ast.Compare(other, [wide_op], [wide_limit]):
            takes_in, bounds = _TAKES_IN.get(type(op)), (number_in(wide_limit), number_in(limit))
            if takes_in and takes_in is _TAKES_IN.get(type(wide_op)) and is_same(one, other):
                return (
                    bounds[0] is not None
                    and bounds[1] is not None
                    and takes_in(bounds[0], bounds[1])
                )
    return False


def _reordered(
    context: Context,
    branches: Sequence[_Branch],
    spans: Sequence[Span],
    covers: Callable[[_Branch, _Branch], bool],
) -> Edit | None:
    """Puts each branch before the first that covers it."""
    order: list[int] = []
    for at, branch in enumerate(branches[:_MOST_BRANCHES]):
        places = (place for place, other in enumerate(order) if covers(branches[other], branch))
        order.insert(next(places, len(order)), at)
    changes = [
        Replacement(*spans[place], context.source.text[slice(*spans[at])])
        for place, at in enumerate(order)
        if place != at
    ]
    said = "the narrower branches now come first"
    return context.inseparable(changes, LABEL, said) if changes else None


@checks.add(ast.Assign, ast.AugAssign, ast.Expr, ast.Delete)
def change_before_check(context: Context, node: ast.stmt) -> Mends:
    """A call that is refused should leave its objects as they were."""
    refusals = [
        each
        for each in neighbours(context, node)[1]
        if isinstance(each, ast.If) and not each.orelse and isinstance(each.body[-1], ast.Raise)
    ]
    if refusals and _changes_an_argument(context, node) and blocks.stands_alone(context, node):
        why = f"{blocks.summary(context, node)} took effect even when the call was then refused."
        yield Mend(move(context, node, refusals[-1], True), why)


def _changes_an_argument(context: Context, node: ast.stmt) -> bool:
    match node:
        case ast.Assign([target]) | ast.AugAssign(target) | ast.Delete([target]):
            changed = None if isinstance(target, ast.Name) else target
        case ast.Expr(ast.Call(ast.Attribute(owner, name))) if name in MUTATORS:
            changed = owner
        case _:
            return False
    is_being_made = context.suspect.function.name == "__init__"
    return bool(
        changed and not is_being_made and {*names_in(changed)} & {*context.scope.parameters}
    )


@checks.add(ast.If)
def check_before_cleaning(context: Context, node: ast.If) -> Mends:
    for later in neighbours(context, node)[1][:2] if is_exit(node) else ():
        match later:
            case ast.Assign([ast.Name() as name], ast.Call() as value) if reads(value, name):
                if reads(node.test, name) and blocks.stands_alone(context, later):
                    why = f"`{name.id}` was tested before {blocks.summary(context, later)} ran."
                    yield Mend(move(context, later, node, False), why)


@checks.add(ast.Call)
def cut_before_sorting(context: Context, node: ast.Call) -> Mends:
    match node:
        case ast.Call(ast.Name("sorted"), [ast.Subscript(whole, ast.Slice() as cut)]):
            arguments = ", ".join([context.operand(whole), *map(context.text, node.keywords)])
            edit = rewritten(context, node, f"sorted({arguments})[{context.text(cut)}]")
            yield Mend(edit, "The items were cut off before they were sorted.")
