"""Work whose result is lost."""

import ast
import re
from collections.abc import Iterator

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, brief
from hierdebug_core._propose.edits.kinds import COLLECTION, SET, TEXT
from hierdebug_core._propose.edits.statements import GIVES_NONE
from hierdebug_core._propose.edits.syntax import DEFINITIONS, last_name, operator_of
from hierdebug_core._propose.mistakes.mend import LABEL, Checks, Mend, Mends, replaced, rewritten
from hierdebug_core._propose.mistakes.usage import Holder, is_exit, is_same, neighbours
from hierdebug_core._propose.sharing.uses import MUTATORS

checks = Checks()

_UNCHANGING = TEXT | SET | {"date", "datetime", "time", "Decimal", "PosixPath", "WindowsPath"}
_GIVES_A_NEW_VALUE = frozenset(
    {"strip", "lstrip", "rstrip", "lower", "upper", "casefold", "replace", "title", "capitalize",
     "format", "zfill", "ljust", "rjust", "removeprefix", "removesuffix", "union", "intersection",
     "difference", "astimezone", "quantize", "with_suffix", "with_name", "resolve"}
)  # fmt: skip
_NAMES_AN_ERROR = re.compile(r"([A-Z]\w*)?(Error|Exception)")
_PURE_FUNCTIONS = frozenset({"sorted", "abs", "round"})


@checks.add(ast.Expr)
def idle_statement(context: Context, node: ast.Expr) -> Mends:
    text, span = context.text(node), context.span(node)
    why = f"{brief(text)} only computes a value, which was then thrown away."
    holder: ast.expr | None = None
    match value := node.value:
        case ast.Compare(left, [ast.Eq()], [right]) if isinstance(left, Holder):
            edit = replaced(context.layout.operator_span(left, right), "=")
            yield Mend(edit, f"{brief(text)} compares, and assigns nothing.", is_sure=True)
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div(), right) if isinstance(
            left, Holder
        ):
            edit = replaced(context.layout.operator_span(left, right), f"{operator_of(value)}=")
            yield Mend(edit, why, is_sure=True)
        case ast.Call() if _NAMES_AN_ERROR.fullmatch(last_name(value)):
            why = f"The `{last_name(value)}` was made, but never raised."
            yield Mend(replaced(span, f"raise {text}"), why, is_sure=True)
        case ast.Call(ast.Name(name), [first, *_]) if name in _PURE_FUNCTIONS:
            holder = first
        case ast.Call(ast.Attribute(ast.Name("re"), "sub"), [_, _, subject, *_]):
            holder = subject
        case ast.Call(ast.Attribute(_, name)) if name in _GIVES_A_NEW_VALUE:
            while isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
                value = value.func.value
            holder = value if context.kinds.of(value) & _UNCHANGING else None
    if isinstance(holder, Holder):
        yield Mend(replaced(span, f"{context.text(holder)} = {text}"), why, is_sure=True)


@checks.add(ast.Expr)
def dropped_answer(context: Context, node: ast.Expr) -> Mends:
    call = node.value.value if isinstance(node.value, ast.Await) else node.value
    if not isinstance(call, ast.Call):
        return
    name, text, span = last_name(call), context.text(node), context.span(node)
    is_own = isinstance(call.func, ast.Name) or context.text(call.func) == f"self.{name}"
    callees = context.facts.definitions.get(name, []) if is_own else []
    parts = [part for callee in callees for part in _own_parts(callee)]
    if any(isinstance(part, ast.Yield | ast.YieldFrom) for part in parts):
        if not isinstance(context.layout.root, ast.AsyncFunctionDef):
            why = f"`{name}` is a generator, so calling it does nothing by itself."
            yield Mend(replaced(span, f"yield from {text}"), why, is_sure=True)
    elif _ends_the_function(context, node):
        answers = any(isinstance(part, ast.Return) and part.value for part in parts)
        if (answers and context.returns_a_value) or name in context.scope.enclosing:
            why = f"The result of `{name}` was dropped, so the caller got `None`."
            is_recursive = name == context.suspect.function.name
            yield Mend(replaced(span, f"return {text}"), why, is_sure=is_recursive)


def _own_parts(node: ast.AST) -> Iterator[ast.AST]:
    """Without those of the functions inside it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (*DEFINITIONS, ast.Lambda)):
            yield child
            yield from _own_parts(child)


def _ends_the_function(context: Context, node: ast.stmt) -> bool:
    parent = context.parent(node)
    if neighbours(context, node)[1]:
        return False
    if isinstance(parent, ast.If | ast.With | ast.Try):
        return _ends_the_function(context, parent)
    return isinstance(parent, DEFINITIONS)


@checks.add(ast.Call)
def result_of_a_change_in_place(context: Context, node: ast.Call) -> Mends:
    parent = context.parent(node)
    if not isinstance(node.func, ast.Attribute) or isinstance(parent, ast.Expr | ast.Lambda):
        return
    owner, name = node.func.value, node.func.attr
    is_builtin = context.kinds.of(owner) & (COLLECTION - TEXT)
    if name not in GIVES_NONE or not is_builtin or isinstance(parent, ast.BoolOp | ast.UnaryOp):
        return
    why, text = f"`.{name}()` changes its object in place, and gives `None`.", context.text(node)
    if isinstance(parent, ast.Assign) and is_same(parent.targets[0], owner):
        yield Mend(replaced(context.span(parent), text), why, is_sure=True)
    elif name == "sort":
        arguments = ", ".join([context.operand(owner), *map(context.text, node.keywords)])
        yield Mend(rewritten(context, node, f"sorted({arguments})"), why, is_sure=True)
    elif name == "reverse":
        yield Mend(rewritten(context, node, f"{context.text(owner)}[::-1]"), why, is_sure=True)
    elif isinstance(parent, ast.Return) and blocks.stands_alone(context, parent):
        gap = context.source.newline + blocks.indentation(context, parent)
        edit = replaced(context.span(parent), f"{text}{gap}return {context.text(owner)}")
        yield Mend(edit, why)


@checks.add(ast.Assign)
def assignment_to_a_new_local(context: Context, node: ast.Assign) -> Mends:
    target = node.targets[0]
    if not isinstance(target, ast.Name) or context.scope.reads[name := target.id]:
        return
    if any(name in getattr(part, "names", ()) for part in context.layout.parents):
        return
    why = f"The assignment to `{name}` only made a local variable, which nothing reads."
    if "self" in context.scope.parameters:
        for field in context.members & {name, f"_{name}"}:
            yield Mend(replaced(context.span(target), f"self.{field}"), why, is_sure=True)
    is_outer = name in context.scope.enclosing
    is_known = is_outer or context.facts.globals.get(name) == "variable"
    if is_known and (first := blocks.first_statement(context)):
        line = f"{'nonlocal' if is_outer else 'global'} {name}"
        yield Mend(blocks.insert(context, first, [line], LABEL, after=False), why)


@checks.add(ast.Assign)
def overwritten_before_use(context: Context, node: ast.Assign) -> Mends:
    """Two values that were to change places, or to move on together."""
    match node, neighbours(context, node)[1]:
        case ast.Assign([one], first), [ast.Assign([other], second) as after, *_]:
            is_swap = is_same(first, other) and is_same(second, one)
            is_step = is_same(first, other) and any(is_same(one, each) for each in ast.walk(second))
        case _:
            return
    if is_step and isinstance(one, Holder):
        left, right = (
            ", ".join(map(context.operand, pair)) for pair in ((one, other), (first, second))
        )
        edit = replaced((context.span(node)[0], context.span(after)[1]), f"{left} = {right}")
        why = f"{brief(context.text(one))} was overwritten before its old value was used."
        yield Mend(edit, why, is_sure=is_swap)


@checks.add(ast.stmt)
def base_left_unset(context: Context, node: ast.stmt) -> Mends:
    function = context.suspect.function
    if function.name != "__init__" or ".__init__" in function.text:
        return
    if node is not blocks.first_statement(context):
        return
    for base in context.facts.bases.get(function.class_name or "", ()):
        for method in context.facts.definitions.get(base, ()):
            given = [
                each.arg for each in method.args.args[1:] if each.arg in context.scope.parameters
            ]
            line = f"super().__init__({', '.join(given)})"
            why = f"`{base}.__init__` never ran, so what it sets was missing."
            yield Mend(blocks.insert(context, node, [line], LABEL, after=False), why)


@checks.add(ast.If)
def never_filled(context: Context, node: ast.If) -> Mends:
    """A set of what has been seen, to which nothing is ever added."""
    match node.test:
        case ast.Compare(item, [ast.In() | ast.NotIn() as op], [seen]) if last_name(seen):
            methods = context.facts.attributes.get(last_name(seen), ())
        case _:
            return
    is_own = context.text(seen) not in context.scope.parameters
    is_empty = is_own and context.kinds.of(seen) == {"set"} and MUTATORS.isdisjoint(methods)
    if is_empty and re.search(rf"\b{last_name(seen)}(: [^=\n]*)? = set\(\)", context.source.text):
        line = f"{context.text(seen)}.add({context.operand(item)})"
        later = [each for each in neighbours(context, node)[1] if is_exit(each)]
        beside = node.body[0] if isinstance(op, ast.NotIn) else [node, *later][-1]
        edit = blocks.insert(context, beside, [line], LABEL, after=isinstance(op, ast.In))
        yield Mend(edit, f"Nothing was ever added to `{context.text(seen)}`.")
