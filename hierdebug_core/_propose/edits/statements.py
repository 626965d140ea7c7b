"""Edits that change or delete a whole statement."""

import ast

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, Edits, Families, put
from hierdebug_core._propose.edits.scope import Reach, names_in
from hierdebug_core._propose.edits.signs import NAMED_IN_ERROR, NEVER, Signs, doublings, when
from hierdebug_core._propose.edits.syntax import DEFINITIONS, JUMPS, LOOPS, Binding, last_name

families = Families()

_PURE_METHODS = frozenset(
    {"strip", "lstrip", "rstrip", "lower", "upper", "replace", "title", "capitalize", "format",
     "encode", "decode", "join", "union", "intersection", "difference", "removeprefix",
     "removesuffix"}
)  # fmt: skip
GIVES_NONE = frozenset({"sort", "reverse", "append", "extend", "update", "insert", "add", "remove"})


@families.add(0, ast.Break, ast.Continue, ast.Pass, ast.Return, ast.Raise)
def change_jump(context: Context, node: ast.stmt) -> Edits:
    options: dict[str, Signs] = {}
    if blocks.loop_around(context, node):
        stays = isinstance(node, ast.Break | ast.Continue)
        options |= dict.fromkeys(("break", "continue"), ("the other" if stays else "to the loop",))
    value = getattr(node, "value", None)
    if not value and not isinstance(node, ast.Raise):
        for text in context.returned_values(node) or [""]:
            options[f"return {text}".strip()] = ("return",)
    if isinstance(node, ast.Return) and not value:
        for name, signs in context.variables(node, 5).items():
            options[f"return {name}"] = "return", *signs
    if isinstance(context.parent(node), ast.ExceptHandler) and not isinstance(node, ast.Raise):
        options["raise"] = ("raise again",)
    for text, signs in options.items():
        yield put(context.span(node), text, ("jump", *signs))
    if isinstance(node, ast.Return) and last_name(value).endswith(("Error", "Exception")):
        text = "raise" + context.text(node).removeprefix("return")
        yield put(context.span(node), text, ("result", "raise"))


@families.add(0, ast.Expr)
def use_result(context: Context, node: ast.Expr) -> Edits:
    """A value that is computed and then dropped was probably meant to go somewhere."""
    value, text = node.value, context.text(node)
    if isinstance(value, ast.Yield | ast.YieldFrom):
        return
    name = last_name(value)
    pure = not isinstance(value, ast.Call | ast.Await) or name in (*_PURE_METHODS, "sorted")
    idle = when(pure, "has no effect")
    options: dict[str, Signs] = {}
    if name not in GIVES_NONE and name != "print":
        last = when(blocks.block_of(context, node)[-1] is node, "ends its block")
        others = when(context.returns_a_value, "returns a value elsewhere")
        options[f"return {text}"] = "return", idle, last, others
        receiver = getattr(getattr(value, "func", None), "value", None)
        for part in (receiver, getattr(value, "left", None), *getattr(value, "args", ())[:2]):
            assignable = last_name(part) not in ("self", *context.facts.modules)
            if assignable and isinstance(part, ast.Name | ast.Attribute | ast.Subscript):
                variety = "to its receiver" if part is receiver else "to its operand"
                options[f"{context.text(part)} = {text}"] = variety, idle
    if name.endswith(("Error", "Exception")):
        options[f"raise {text}"] = ("raise",)
    if isinstance(value, ast.Compare) and isinstance(value.ops[0], ast.Eq):
        span = context.layout.operator_span(value.left, value.comparators[0])
        yield put(span, "=", ("result", "to its receiver", idle))
    for new, signs in options.items():
        yield put(context.span(node), new, ("result", *signs))


@families.add(0, ast.Call)
def change_in_place(context: Context, node: ast.Call) -> Edits:
    """Mends the confusion of a method that changes a list with a function that makes a new one."""
    parent = context.parent(node)
    if not isinstance(node.func, ast.Attribute) or node.func.attr not in GIVES_NONE:
        return
    if isinstance(parent, ast.Assign):
        yield put(context.span(parent), context.text(node), ("in-place", ""))
    if node.func.attr in ("sort", "reverse"):
        arguments = ", ".join(map(context.text, (node.func.value, *node.keywords)))
        text = f"sorted({arguments})" if node.func.attr == "sort" else f"{arguments}[::-1]"
        if isinstance(parent, ast.Expr):
            text = f"{context.text(node.func.value)} = {text}"
            yield put(context.span(node), text, ("result", "sort a copy"))
        else:
            yield context.rewrite(node, text, Binding.ATOM, ("in-place", ""))


@families.add(0, ast.Call, ast.Yield, ast.YieldFrom)
def change_suspension(context: Context, node: ast.Call | ast.Yield | ast.YieldFrom) -> Edits:
    if not isinstance(node, ast.Call):
        if node.value:
            word = "yield from" if isinstance(node, ast.Yield) else "yield"
            yield put(context.span(node), f"{word} {context.operand(node.value)}", ("yield", ""))
        return
    definitions = context.facts.definitions.get(last_name(node), [])
    above = list(context.layout.ancestors(node))
    if isinstance(context.layout.root, ast.AsyncFunctionDef):
        if not isinstance(above[0], ast.Await) and not any(type(up) is ast.Lambda for up in above):
            known = any(isinstance(each, ast.AsyncFunctionDef) for each in definitions)
            is_named = when("coroutine" in context.hints.messages, NAMED_IN_ERROR)
            yield context.rewrite(
                node,
                f"await {context.text(node)}",
                Binding.AWAIT,
                ("await", "", when(known, "the callee suspends"), is_named),
            )
    elif isinstance(above[0], ast.Expr) and any(
        isinstance(part, ast.Yield | ast.YieldFrom)
        for each in definitions
        for part in ast.walk(each)
    ):
        yield put(
            context.span(node),
            f"yield from {context.text(node)}",
            ("yield", "", "the callee suspends"),
        )


@families.add(0, ast.If, ast.While)
def change_header(context: Context, node: ast.If | ast.While) -> Edits:
    start = context.span(node)[0]
    block = blocks.block_of(context, node)
    if isinstance(node, ast.While):
        if not any(map(blocks.needs_loop, node.body)):
            yield put((start, start + len("while")), "if", ("branch", "while to if"))
    elif blocks.is_elif(context, node):
        yield put((start, start + len("elif")), "if", ("branch", "elif to if"))
        if not node.orelse:
            yield put(
                (start, context.layout.outer_span(node.test)[1]), "else", ("branch", "elif to else")
            )
    else:
        before = block[: block.index(node)][-1:]
        while before and isinstance(before[0], ast.If) and before[0].orelse:
            before = before[0].orelse if blocks.is_elif(context, before[0].orelse[0]) else []
        if before and isinstance(before[0], ast.If):
            yield put(
                (start, start + len("if")),
                "elif",
                ("branch", "if to elif", when(isinstance(before[0].body[-1], JUMPS), NEVER)),
            )
        if not node.orelse and not isinstance(node.body[-1], JUMPS):
            changes = {*names_in(node.test)} & {
                name for each in node.body for name in names_in(each)
            }
            if changes:
                yield put((start, start + len("if")), "while", ("branch", "if to while"))


@families.add(0, ast.stmt)
def delete(context: Context, node: ast.stmt) -> Edits:
    if not blocks.stands_alone(context, node) or isinstance(node, ast.Pass):
        return
    block = blocks.block_of(context, node)
    size = (node.end_lineno or 0) - node.lineno + 1 if hasattr(node, "body") else 1
    bound = names_in(node, ast.Store)
    is_first = any(context.scope.visible(node).get(name, 0) < Reach.LOCAL for name in bound)
    label = (
        "delete",
        "",
        context.scope.loss(node),
        when(is_first and not all(map(context.scope.is_unused, bound)), "first binding"),
        when(any(isinstance(part, ast.Raise) for part in ast.walk(node)), "holds a raise"),
        *doublings("lines", size),
    )
    span = blocks.lines_of(context, node)
    said = f"{blocks.summary(context, node)} was removed"
    parent = context.parent(node)
    if len(block) > 1:
        yield put(span, "", label, said)
    elif isinstance(parent, (ast.If, *LOOPS)) and block is parent.orelse:
        start = context.source.line_start((parent.body[-1].end_lineno or 0) + 1)
        yield put((start, span[1]), "", label, f"{said} with its `else`")
    elif _is_bare_if(context, parent):
        return  # Deleting the `if` does the same, and leaves no idle condition behind.
    elif not isinstance(parent, DEFINITIONS):
        yield put(context.span(node), "pass", (*label, "leaves an empty block"), said)


def _is_bare_if(context: Context, node: ast.AST | None) -> bool:
    """Whether it has no other branch, and nothing in its condition can have an effect."""
    return (
        isinstance(node, ast.If)
        and not node.orelse
        and blocks.stands_alone(context, node)
        and not any(isinstance(each, ast.Call | ast.NamedExpr) for each in ast.walk(node.test))
    )


@families.add(1, ast.If, ast.Try)
def remove_header(context: Context, node: ast.If | ast.Try) -> Edits:
    """Runs a branch unconditionally, or drops one from a chain."""
    if isinstance(node, ast.If) and blocks.is_elif(context, node):
        end = context.source.line_start((node.body[-1].end_lineno or 0) + 1)
        said = f"the branch {blocks.summary(context, node)} was removed"
        yield put((blocks.lines_of(context, node)[0], end), "", ("delete", "branch"), said)
    elif blocks.stands_alone(context, node) and not getattr(node, "finalbody", None):
        indent = blocks.indentation(context, node)
        for body in (node.body, node.orelse):
            if body and all(blocks.stands_alone(context, each) for each in body):
                text = blocks.moved_block(context, body, indent)
                skips = when(node.orelse or isinstance(body[-1], JUMPS), "loses a branch")
                said = f"{blocks.summary(context, body[0])} now always runs"
                yield put(blocks.lines_of(context, node), text, ("branch", "always", skips), said)
