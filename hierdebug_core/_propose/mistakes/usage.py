"""What a function does with a variable or an attribute."""

import ast
from collections.abc import Iterator

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context
from hierdebug_core._propose.edits.syntax import JUMPS, is_read, last_name
from hierdebug_core._propose.sharing.uses import MUTATORS

Holder = ast.Name | ast.Attribute | ast.Subscript
"""An expression that can be assigned to."""
_MAKES_A_CONTAINER = frozenset({"list", "dict", "set", "deque", "defaultdict", "Counter"})


def is_same(one: ast.AST, other: ast.AST) -> bool:
    return type(one) is type(other) and ast.unparse(one) == ast.unparse(other)


def mentions(code: ast.AST, holder: ast.AST) -> list[ast.AST]:
    return [part for part in ast.walk(code) if is_same(part, holder)]


def reads(code: ast.AST, holder: ast.AST) -> bool:
    return any(map(is_read, mentions(code, holder)))


def changes_in(code: ast.AST, holder: ast.AST) -> Iterator[str]:
    """How the code changes the object in place: by a method's name, by `del`, or by `store`."""
    for part in ast.walk(code):
        match part:
            case ast.Call(ast.Attribute(owner, name)) if name in MUTATORS:
                yield from [name] * is_same(owner, holder)
            case ast.Subscript(owner, ctx=ast.Store() | ast.Del()) if is_same(owner, holder):
                yield "del" if isinstance(part.ctx, ast.Del) else "store"


def values_of(context: Context, holder: ast.AST) -> list[ast.expr]:
    """All that the function assigns to it."""
    statements = (unit.statement for unit in context.layout.units)
    return [
        each.value
        for each in statements
        if isinstance(each, ast.Assign) and any(is_same(one, holder) for one in each.targets)
    ]


def origins_of(context: Context, node: ast.expr) -> list[ast.expr]:
    """The expression, or for a variable what it was assigned."""
    return (isinstance(node, ast.Name) and values_of(context, node)) or [node]


def is_new_container(node: ast.AST) -> bool:
    match node:
        case ast.List() | ast.Dict() | ast.Set() | ast.ListComp() | ast.DictComp() | ast.SetComp():
            return True
        case ast.BinOp(op=ast.Mult()):
            return is_new_container(node.left)
    return isinstance(node, ast.Call) and last_name(node) in _MAKES_A_CONTAINER


def is_exit(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and isinstance(node.body[-1], JUMPS)


def neighbours(context: Context, node: ast.stmt) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The statements of its block before it, and after it."""
    block = blocks.block_of(context, node)
    at = block.index(node)
    return block[:at], block[at + 1 :]


def seen_values(context: Context, node: ast.AST) -> list[object]:
    """The plain values that a variable or an attribute held in the failing test."""
    name, found = context.text(node), []
    texts = (step.values.get(name) or step.reads.get(name) for step in context.suspect.steps)
    for text in dict.fromkeys(filter(None, texts)):
        try:
            found.append(ast.literal_eval(text))
        except (SyntaxError, ValueError, TypeError):
            continue
    return found
