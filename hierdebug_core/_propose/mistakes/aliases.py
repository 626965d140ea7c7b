"""One object where several were meant."""

import ast

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, brief
from hierdebug_core._propose.edits.kinds import LIST, MAPPING, SET
from hierdebug_core._propose.edits.moves import move
from hierdebug_core._propose.edits.scope import names_in
from hierdebug_core._propose.edits.syntax import COMPREHENSIONS, Binding, is_read, last_name
from hierdebug_core._propose.mistakes.mend import (
    Checks,
    Mend,
    Mends,
    replaced,
    rewritten,
    using,
)
from hierdebug_core._propose.mistakes.usage import (
    Holder,
    changes_in,
    is_new_container,
    is_same,
    mentions,
    neighbours,
)
from hierdebug_core._source.syntax_trees import every_parameter

checks = Checks()

_EMPTY = {"list": "[]", "dict": "{}", "set": "set()"}


@checks.add(ast.BinOp, ast.Call)
def repeated_container(context: Context, node: ast.BinOp | ast.Call) -> Mends:
    match node:
        case ast.BinOp(ast.List([item]), ast.Mult(), times) if is_new_container(item):
            text = f"[{context.operand(item)} for _ in range({context.operand(times)})]"
            why = "`*` repeats one and the same object, so a change to one item showed in all."
        case ast.Call(ast.Attribute(ast.Name("dict"), "fromkeys"), [keys, item]) if (
            is_new_container(item)
        ):
            text = (
                f"{{key: {context.operand(item)} for key in {context.operand(keys, Binding.OR)}}}"
            )
            why = "`fromkeys` gives every key one and the same object."
        case _:
            return
    yield Mend(rewritten(context, node, text), why, is_sure=True)


@checks.add(ast.For, *COMPREHENSIONS)
def late_binding(context: Context, node: ast.For | ast.ListComp) -> Mends:
    for inner in ast.walk(node):
        if not isinstance(inner, ast.Lambda | ast.FunctionDef) or inner.args.kwarg:
            continue
        if getattr(context.parent(inner), "arg", "") == "key":
            continue
        parameters = every_parameter(inner.args)
        own = {*names_in(inner, ast.Store), *(each.arg for each in parameters)}
        changing = set(names_in(node, ast.Store)) - own
        late = [name for name in dict.fromkeys(names_in(inner, ast.Load)) if name in changing]
        if late:
            at, gap = _end_of_parameters(context, inner)
            added = ", ".join(f"{name}={name}" for name in late)
            why = f"Each function that the loop made saw only the last `{late[0]}`."
            yield Mend(replaced((at, at), gap + added, f"{brief(added)} was added"), why)


def _end_of_parameters(context: Context, node: ast.Lambda | ast.FunctionDef) -> tuple[int, str]:
    """With what has to come between them and a further one."""
    defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
    spans = [
        *map(context.span, every_parameter(node.args)),
        *map(context.layout.outer_span, defaults),
    ]
    if spans:
        return max(end for _, end in spans), ", "
    start = context.span(node)[0]
    if isinstance(node, ast.Lambda):
        return start + len("lambda"), " "
    return context.source.text.index("(", start) + 1, ""


@checks.add(ast.Name, ast.Attribute)
def kept_while_changing(context: Context, node: ast.Name | ast.Attribute) -> Mends:
    if not _is_kept(context, node) or not context.kinds.of(node) & (LIST | MAPPING | SET):
        return
    loop, text = blocks.loop_around(context, node), context.text(node)
    around = loop or context.layout.root
    if not all(map(is_read, mentions(around, node))) or not any(changes_in(around, node)):
        return
    why = f"`{text}` was stored and then changed again, so what was stored changed too."
    match loop and neighbours(context, loop)[0]:
        case [*_, ast.Assign([made]) as making] if is_same(made, node) and isinstance(
            loop, ast.For
        ):
            yield Mend(move(context, making, loop.body[0], False), why)
    yield Mend(rewritten(context, node, f"{text}.copy()"), why)


def _is_kept(context: Context, node: ast.expr) -> bool:
    match parent := context.parent(node):
        case ast.Call(ast.Attribute(_, "append" | "appendleft" | "add"), [item]) | ast.Yield(item):
            return item is node
        case ast.Assign([ast.Subscript()], item):
            return item is node
    return isinstance(parent, ast.Tuple) and _is_kept(context, parent)


@checks.add(ast.Expr)
def cleared_after_handing_on(context: Context, node: ast.Expr) -> Mends:
    match node.value:
        case ast.Call(ast.Attribute(owner, "clear"), []):
            text, earlier = context.text(owner), neighbours(context, node)[0]
        case _:
            return
    uses = (use for statement in earlier for use in mentions(statement, owner))
    if any(not isinstance(context.parent(use), ast.Attribute | ast.Subscript) for use in uses):
        for kind in context.kinds.of(owner) & _EMPTY.keys():
            why = f"`.clear()` also emptied the `{text}` that had just been handed on."
            yield Mend(replaced(context.span(node), f"{text} = {_EMPTY[kind]}"), why)


@checks.add(ast.Assign)
def changed_through_another_name(context: Context, node: ast.Assign) -> Mends:
    target, value, root = node.targets[0], node.value, context.layout.root
    if not isinstance(target, ast.Name | ast.Attribute):
        return
    name = context.text(target)
    if isinstance(value, Holder) and context.kinds.of(target) & (LIST | MAPPING | SET):
        is_field = isinstance(target, ast.Attribute) and isinstance(value, ast.Name)
        if is_field or any(changes_in(root, target)):
            why = f"`{name}` was only another name for {brief(context.text(value))}, not a copy."
            yield Mend(rewritten(context, value, f"{context.text(value)}.copy()"), why)
    elif (original := _copied_by(value)) and _reaches_inside(context, target):
        inner = context.operand(original)
        edit = using(context, "copy.deepcopy", lambda f: rewritten(context, value, f"{f}({inner})"))
        yield Mend(edit, f"`{name}` was a shallow copy, so it shared its items with `{inner}`.")


def _copied_by(node: ast.expr) -> ast.expr | None:
    match node:
        case ast.Call(ast.Attribute(original, "copy"), []) | ast.Dict([None], [original]):
            return original
        case ast.Subscript(original, ast.Slice(None, None, None)):
            return original
        case ast.Call(args=[original], keywords=[]) if last_name(node) in ("copy", "dict", "list"):
            return original if isinstance(original, Holder) else None
    return None


def _reaches_inside(context: Context, holder: ast.expr) -> bool:
    """Whether the function may change one of its items, or lets a callee do so."""
    uses = map(context.parent, mentions(context.layout.root, holder))
    return any(
        isinstance(use, ast.Call | ast.For) or (isinstance(use, ast.Subscript) and is_read(use))
        for use in uses
    )
