"""Edits for an input that differs from those of the passing tests in type, range or spelling."""

import ast
from collections.abc import Callable, Iterator

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import Context, Edits, Families, put
from hierdebug_core._propose.edits.exits import guard, is_operator, wanted_raises, with_message
from hierdebug_core._propose.edits.hints import strings_in
from hierdebug_core._propose.edits.kinds import (
    COLLECTION,
    INTEGER,
    ITERABLE,
    NONE,
    NUMBER,
    TEXT,
    UNKNOWN,
    Kind,
)
from hierdebug_core._propose.edits.scope import BUILTINS, names_in
from hierdebug_core._propose.edits.signs import (
    ANSWERS_ERROR,
    AS_OPERATORS_DO,
    EXPECTED,
    MATCHES_INPUT,
    NEARLY_EQUAL,
    NEW_TYPE,
    doublings,
)
from hierdebug_core._propose.edits.syntax import JUMPS, Binding, last_name

families = Families()

_STR, _BYTES = frozenset({"str"}), frozenset({"bytes"})
_LISTS = frozenset({"list", "tuple", "set", "frozenset"})
# From which types, to which, and how.
_CONVERSIONS = (
    (_BYTES, _STR, '@.decode("utf-8")'),
    (_STR, _BYTES, '@.encode("utf-8")'),
    (frozenset({"bytearray", "memoryview"}), _BYTES, "bytes(@)"),
    (NUMBER, _STR, "str(@)"),
    (_STR | {"float"}, INTEGER, "int(@)"),
    (TEXT | NUMBER, _LISTS, "[@]"),
    (ITERABLE - TEXT - {"generator"}, frozenset({"list"}), "list(@)"),
    (ITERABLE - TEXT - {"generator"}, frozenset({"tuple"}), "tuple(@)"),
)
_MOST_FIELDS = 8
_RESPELLINGS: dict[str, Callable[[str], str]] = {
    "@.lower()": str.lower,
    "@.upper()": str.upper,
    "@.strip()": str.strip,
    '@.lstrip("+-")': lambda text: text.lstrip("+-"),
}
_MATCHES: dict[str, Callable[[str, str], bool]] = {
    "==": str.__eq__,
    "startswith": str.startswith,
    "endswith": str.endswith,
}


def _new_types(context: Context, node: ast.stmt) -> Iterator[tuple[str, str, Kind]]:
    """The variables that the statement is the first to read, if only a failing test gave them
    some type. Each comes with that type and with the usual ones."""
    block, suspect = blocks.block_of(context, node), context.suspect
    for name in context.variables(node, 12).keys() & names_in(node, ast.Load):
        usual = suspect.usual_types.get(name, UNKNOWN) - NONE
        if not usual or not (new := suspect.types.get(name, UNKNOWN) - usual - NONE):
            continue
        earlier = [each for each in block[: block.index(node)] if name in names_in(each)]
        if not earlier or name in names_in(earlier[-1], ast.Store):
            yield from ((name, each, usual) for each in sorted(new))


def _conversions(context: Context, new: str, usual: Kind) -> Iterator[str]:
    yield from (how for old, kind, how in _CONVERSIONS if new in old and kind & usual)
    if new not in BUILTINS:
        # An object of the project may stand for its text, or wrap what is wanted.
        yield from ("str(@)",) if usual & _STR else ()
        methods = context.facts.methods
        for name in sorted(methods & context.facts.members.get(new, set())):
            if name.startswith(("to_", "as_")):
                yield f"@.{name}()"
        fields = [name for name in context.suspect.attributes.get(new, ()) if name not in methods]
        yield from (f"@.{name}" for name in fields[:_MOST_FIELDS] if name[:2] != "__")


@families.add(0, ast.stmt)
def convert_new_type(context: Context, node: ast.stmt) -> Edits:
    if not context.suspect.usual_types or not blocks.stands_alone(context, node):
        return
    for name, new, usual in sorted(_new_types(context, node)):
        ways = list(_conversions(context, new, usual)) if context.is_global(new) else []
        for way in ways:
            value = way.replace("@", name).replace('"', context.facts.quote)
            lines = [f"if isinstance({name}, {new}):", f"\t{name} = {value}"]
            label = "from-input", "convert", NEW_TYPE, *doublings("options", len(ways))
            yield blocks.insert(context, node, lines, label, after=False)


def _bad_types(context: Context, node: ast.stmt) -> Iterator[str]:
    # A truth value passes for a number, so it has to be named.
    for name in context.scope.parameters:
        kind = context.kinds.named(name)
        if name in names_in(node) and "bool" in kind and kind & NUMBER:
            yield f"isinstance({name}, bool)"
    for name, new, usual in sorted(_new_types(context, node)):
        if new != "bool" and len(usual) <= 3 and all(map(context.is_global, usual)):
            classes = ", ".join(sorted(usual))
            yield f"not isinstance({name}, {f'({classes})' if len(usual) > 1 else classes})"


def _bad_indices(context: Context, node: ast.stmt) -> Iterator[str]:
    variables = context.variables(node, 6)
    sized = [name for name in variables if context.kinds.named(name) & COLLECTION]
    sized += ["self"] if "__len__" in context.special_methods else []
    for name in dict.fromkeys(names_in(node, ast.Load)):
        if name in context.scope.parameters and context.kinds.named(name) == INTEGER:
            yield from (f"not 0 <= {name} < len({each})" for each in sized)


@families.add(0, ast.stmt)
def refuse_bad_input(context: Context, node: ast.stmt) -> Edits:
    """For a test that waits for an exception."""
    if not context.hints.errors.classes or not blocks.stands_alone(context, node):
        return
    of_types = dict.fromkeys(_bad_types(context, node), NEW_TYPE)
    for action in wanted_raises(context):
        # Python raises the error itself once both operands have declined.
        if action == "raise TypeError" and is_operator(context):
            action = "return NotImplemented"
        tests = dict(of_types)
        if action == "raise IndexError":
            tests |= dict.fromkeys(_bad_indices(context, node), MATCHES_INPUT)
        for test, sign in tests.items():
            label = "from-input", "refuse", sign, EXPECTED, *doublings("options", len(tests))
            yield blocks.insert(context, node, guard(context, test, action), label, after=False)


@families.add(0, ast.stmt)
def decline_other_operand(context: Context, node: ast.stmt) -> Edits:
    """An operator's method should give `NotImplemented`, so that the other operand gets a turn."""
    function, parameters = context.suspect.function, context.scope.parameters
    if not is_operator(context) or len(parameters) != 2 or not blocks.stands_alone(context, node):
        return
    raised = context.raised_at(node) in ("AttributeError", "TypeError")
    match node:
        case ast.Return(ast.Constant(False | None)) | ast.Raise():
            yield put(
                context.span(node), "return NotImplemented", ("idiom", "decline", AS_OPERATORS_DO)
            )
        case _ if raised and function.class_name and context.parent(node) is context.layout.root:
            first = next(
                each
                for each in blocks.block_of(context, node)
                if blocks.stands_alone(context, each)
            )
            test = f"not isinstance({parameters[1]}, {function.class_name})"
            lines = guard(context, test, "return NotImplemented")
            yield blocks.insert(
                context, first, lines, ("idiom", "decline", ANSWERS_ERROR), after=False
            )


def _chooses_by(node: ast.AST) -> str | None:
    """The variable that a branch compares with a literal."""
    match node:
        case ast.If(test=ast.Compare(ast.Name(name), [ast.Eq() | ast.In()], [value])):
            return None if names_in(value) else name
    return None


@families.add(0, ast.If)
def refuse_unknown_choice(context: Context, node: ast.If) -> Edits:
    """Raises after the last of the branches that each take one value of a variable."""
    name, block = _chooses_by(node), blocks.block_of(context, node)
    if name is None or node.orelse or not context.hints.errors.missed:
        return
    is_chain = blocks.is_elif(context, node)
    fellows = [each for each in block if _chooses_by(each) == name]
    ends_all = block[-1] is node and len(fellows) > 1 and isinstance(node.body[-1], JUMPS)
    for action in wanted_raises(context) if is_chain or ends_all else ():
        line = with_message(context, action, f"unknown {name}")
        lines = ["else:", f"\t{line}"] if is_chain else [line]
        label = "from-input", "refuse", MATCHES_INPUT, EXPECTED
        yield blocks.insert(context, node, lines, label, after=True)


def _literals_in(context: Context, node: ast.expr) -> list[str]:
    """Those written there, or held by the constant that it names."""
    if isinstance(node, ast.Name | ast.Attribute):
        name, steps = context.text(node), context.suspect.steps
        held = (step.constants.get(name) or step.reads.get(name) for step in steps)
        return strings_in(next(filter(None, held), ""))
    return strings_in(context.text(node)) if not names_in(node) else []


@families.add(0, ast.Compare, ast.Call, ast.Subscript)
def respell_compared_text(context: Context, node: ast.expr) -> Edits:
    """Where the failing test's text missed a literal only by its case, its blanks or its sign."""
    match node:
        case ast.Compare(value, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()], [other]):
            matches = _MATCHES["=="]
        case ast.Call(ast.Attribute(value, method), [other]) if method in _MATCHES:
            matches = _MATCHES[method]
        case ast.Subscript(other, value) | ast.Call(ast.Attribute(other, "get"), [value, *_]):
            matches = _MATCHES["=="]
        case _:
            return
    if not last_name(value) or not (held := context.hints.strings_held_by(context.text(value))):
        return
    literals = [each for each in _literals_in(context, other) if each]
    missed = [text for text in held if not any(matches(text, each) for each in literals)]
    for template, respell in _RESPELLINGS.items():
        if any(matches(respell(text), each) for text in missed for each in literals):
            text = template.replace('"', context.facts.quote)
            text = text.replace("@", context.operand(value, Binding.ATOM))
            label = "from-input", "respell", NEARLY_EQUAL
            if first := _first_of_comparisons(context, value):
                line = f"{context.text(value)} = {text}"
                yield blocks.insert(context, first, [line], label, after=False)
            yield context.rewrite(value, text, Binding.ATOM, label)


def _first_of_comparisons(context: Context, value: ast.expr) -> ast.stmt | None:
    """For a variable that is compared several times, the statement before which to respell it."""
    if not isinstance(value, ast.Name) or value.id not in context.scope.bound:
        return None
    comparisons = [
        each
        for each in context.layout.parents
        if isinstance(each, ast.Compare) and context.text(each.left) == value.id
    ]
    if len(comparisons) < 2:
        return None
    first = context.layout.statement_of(min(comparisons, key=context.span))
    if value.id not in context.scope.visible(first):
        return None
    return first if isinstance(first, ast.stmt) and blocks.stands_alone(context, first) else None
