"""Edits that put another name in the place of a variable, function, attribute or keyword."""

import ast
from collections.abc import Iterable
from itertools import chain, islice

from hierdebug_core._propose.edits import blocks
from hierdebug_core._propose.edits.context import (
    MOST_SIBLINGS,
    UNREAD,
    Context,
    Edits,
    Families,
    reach_of,
)
from hierdebug_core._propose.edits.kinds import METHODS, agreement
from hierdebug_core._propose.edits.scope import BUILTINS, names_in
from hierdebug_core._propose.edits.signs import (
    IN_DOCSTRING,
    MAY_ANSWER_ERROR,
    NAMED_IN_ERROR,
    NEVER,
    OTHER_TYPE,
    Signs,
    when,
)
from hierdebug_core._propose.edits.syntax import is_read, last_name
from hierdebug_core._propose.edits.words import (
    FUNCTION_SIBLINGS,
    METHOD_SIBLINGS,
    is_dunder,
    likeness,
    most_alike,
)

families = Families()

_MOST_NAMES = 24
_NAME_ERRORS = ("NameError", "UnboundLocalError")


def _neighbours(context: Context, node: ast.AST) -> list[str]:
    """The texts beside it that it would be odd to repeat, as in `x - x` or `f(x, x)`."""
    match context.parent(node):
        case ast.BinOp(op=ast.Mult()):
            return []
        case ast.Call(args=arguments):
            return [context.text(argument) for argument in arguments[:MOST_SIBLINGS]]
        case (
            ast.BinOp()
            | ast.Compare()
            | ast.BoolOp()
            | ast.Assign()
            | ast.Tuple()
            | ast.Subscript()
        ) as parent:
            children = islice(ast.iter_child_nodes(parent), MOST_SIBLINGS)
            return [context.text(child) for child in children if isinstance(child, ast.expr)]
    return []


def _repetition(context: Context, node: ast.AST) -> str:
    """The sign for repeating a neighbour. `x == x` is a constant in disguise."""
    return NEVER if isinstance(context.parent(node), ast.Compare) else "repeats a neighbour"


def _discarded(context: Context, node: ast.Name) -> str | None:
    """The variable that this statement assigns, if nothing has read the value that it replaces."""
    match statement := context.layout.statement_of(node):
        case ast.Assign(targets=[ast.Name(name)]) if name not in names_in(statement.value):
            block = blocks.block_of(context, statement)
            earlier = block[: block.index(statement)][-MOST_SIBLINGS:]
            match next((each for each in reversed(earlier) if name in names_in(each)), None):
                case ast.Assign(targets=[ast.Name(assigned)]) if assigned == name:
                    return name
    return None


def _other_variables(context: Context, node: ast.Name, discarded: str | None) -> dict[str, Signs]:
    scope, facts, parent = context.scope, context.facts, context.parent(node)
    visible = scope.visible(node)
    options: dict[str, Signs] = {
        name: ("variable", reach_of(visible[name]))
        for name in most_alike(node.id, visible, _MOST_NAMES)
    }
    if not is_read(node):
        later = most_alike(node.id, scope.bound, _MOST_NAMES)
        options = dict.fromkeys(later, ("later variable",)) | options
        options |= {"_": ("blank",)} if isinstance(parent, ast.For | ast.Tuple) else {}
        defined = {*scope.bound, *scope.enclosing, *facts.globals, *BUILTINS, *options}
        options |= {name: ("undefined name",) for name in scope.reads if name not in defined}
    # After such an error, the type of the name that stands there may be the very fault.
    mistyped = context.raised_at(node) in ("TypeError", "AttributeError")
    for name in options:
        alike = agreement(context.kinds.of(node), context.kinds.named(name))
        is_unread = is_read(node) and (scope.is_unused(name) or name == discarded)
        has_attribute = getattr(parent, "attr", "") in facts.attributes.get(name, ())
        options[name] += (
            MAY_ANSWER_ERROR if mistyped and alike == OTHER_TYPE else alike,
            when(is_unread, UNREAD),
            when(has_attribute, "has this attribute elsewhere"),
            when(name in ("self", "cls"), "to self"),
            when(context.is_called(node) and name not in facts.calls, "is called nowhere"),
            when(scope.reads[name] == 1, "to a name read once"),
        )
    return options


def _other_globals(context: Context, node: ast.Name, is_local: bool) -> dict[str, Signs]:
    facts, called = context.facts, context.is_called(node)
    role = facts.globals.get(node.id)
    # Anywhere else, a function or a class in a variable's place only makes a condition constant.
    takes_anything = isinstance(context.parent(node), ast.Call | ast.keyword | ast.Attribute)
    options: dict[str, Signs] = {}
    for name in facts.globals_like(node.id):
        other = facts.globals.get(name)
        is_constant = other == "variable" or (other == "import" and name.isupper())
        if is_local and not is_constant and not takes_anything:
            continue
        is_callable = other in ("function", "class") or name in facts.calls
        options[name] = (
            "global for a local" if is_local else "like global" if other == role else "global",
            when(is_callable != called, "is called otherwise"),
            when(not facts.name_uses[name] and name[0] == "_", "unused private name"),
        )
    if not is_local:
        for name, relation in FUNCTION_SIBLINGS.get(node.id, {}).items():
            if name in BUILTINS or name in facts.globals:
                options[name] = relation, when(name in context.hints.words, IN_DOCSTRING)
    return options


@families.add(0, ast.Name)
def change_name(context: Context, node: ast.Name) -> Edits:
    scope = context.scope
    visible = scope.visible(node)
    is_local = node.id in visible or node.id in scope.bound
    discarded = _discarded(context, node)
    options = _other_variables(context, node, discarded)
    if is_read(node):
        known = context.is_global(node.id)
        if known and not is_local:
            options = {name: ("variable for a global", *at[1:]) for name, at in options.items()}
        options = _other_globals(context, node, is_local) | options
        if is_undefined := node.id not in visible and not known:
            options = dict.fromkeys(most_alike(node.id, BUILTINS, 3), ("global",)) | options
        shared: Signs = (
            when(is_undefined and context.raised_at(node) in _NAME_ERRORS, NAMED_IN_ERROR),
            when(is_undefined, "from an undefined name"),
            when(discarded and is_local, "overwrites an unread value"),
            when(node.id == "self", "from self"),
            scope.loss(node),
        )
    elif scope.is_unused(node.id):
        shared = ("binds an unread name",)
    else:
        shared = ("rebinds" if node.id in visible else "first binding",)
    beside = _neighbours(context, node)
    shared += (when(beside.count(node.id) > 1, "was repeated"),)
    for name in options:
        options[name] += (
            *likeness(node.id, name),
            when(name in beside, _repetition(context, node)),
        )
    yield from context.choose(context.span(node), options, "name", *shared)


def _module_attributes(context: Context, receiver: ast.expr) -> list[str]:
    module = context.facts.standard_module(context.text(receiver))
    return [found for found in dir(module) if not found.startswith("_")] if module else []


def _other_attributes(context: Context, node: ast.Attribute) -> dict[str, str]:
    """Each with the best of the reasons to think of it."""
    facts, receiver = context.facts, last_name(node.value)
    kind = context.kinds.of(node.value)
    methods = [METHODS[name] for name in sorted(kind) if name in METHODS]
    guessed = methods or [group for group in METHODS.values() if node.attr in group][:2]
    own = [found for name in sorted(kind) for found in context.suspect.attributes.get(name, ())]
    own += context.members if receiver in ("self", "cls") else ()
    classes = (members for members in facts.members.values() if node.attr in members)
    origins: dict[str, Iterable[str]] = {
        "of the file": facts.attributes_like(node.attr),
        "of the type": chain(*guessed, _module_attributes(context, node.value)),
        "of a like class": chain(*classes),
        "of this owner": chain(own, facts.attributes.get(receiver, ()) if receiver else ()),
    }
    options = {
        name: origin
        for origin, names in origins.items()
        for name in most_alike(node.attr, {*names}, _MOST_NAMES)
        if is_dunder(name) == is_dunder(node.attr)
    }
    options |= METHOD_SIBLINGS.get(node.attr, {})
    if methods and len(methods) == len(kind):
        return {name: at for name, at in options.items() if any(name in has for has in methods)}
    return options


@families.add(0, ast.Attribute)
def change_attribute(context: Context, node: ast.Attribute) -> Edits:
    facts, called = context.facts, context.is_called(node)
    receiver, kind = context.text(node.value), context.kinds.of(node)
    beside, nearby = _neighbours(context, node), context.suspect.function.text
    # A method that is not called is always true.
    uncalled = NEVER if context.layout.is_condition(node) else "is called otherwise"
    options: dict[str, Signs] = {}
    for name, origin in _other_attributes(context, node).items():
        is_method, whole = name in facts.calls or name in facts.methods, f"{receiver}.{name}"
        is_known = is_method or name in facts.attribute_uses
        options[name] = (
            origin,
            when(is_known and is_method != called, uncalled if is_method else "is called nowhere"),
            when(whole in beside, _repetition(context, node)),
            when(whole in nearby, "used in this function"),
            when(name in context.hints.words, IN_DOCSTRING),
            agreement(kind, context.kinds.named(whole)),
            *likeness(node.attr, name),
        )
    end = context.span(node)[1]
    if context.source.text.endswith(node.attr, 0, end):
        yield from context.choose(
            (end - len(node.attr), end),
            options,
            "attribute",
            when(f"attribute '{node.attr}'" in context.hints.messages, NAMED_IN_ERROR),
            when(beside.count(context.text(node)) > 1, "was repeated"),
        )


@families.add(1, ast.Name, ast.Attribute)
def change_owner(context: Context, node: ast.Name | ast.Attribute) -> Edits:
    """`x` for `self.x`, and the reverse."""
    visible = context.scope.visible(node)
    options: dict[str, Signs] = {}
    if isinstance(node, ast.Attribute):
        if node.attr in visible:
            unread = when(context.scope.is_unused(node.attr), UNREAD)
            options[node.attr] = "to its namesake", unread
        elif last_name(node.value) == "self" and is_read(node):
            for name, signs in context.variables(node, 6).items():
                alike = agreement(context.kinds.of(node), context.kinds.named(name))
                options[name] = "to a variable", alike, *signs, *likeness(node.attr, name)
    elif "self" in visible and node.id != "self":
        is_undefined = node.id not in visible and not context.is_global(node.id)
        for name in most_alike(node.id, context.members, 4):
            variety = "to its namesake" if name.strip("_") == node.id else "to a member"
            undefined = when(is_undefined, "from an undefined name")
            options[f"self.{name}"] = variety, undefined, *likeness(node.id, name)
    if options:
        yield from context.choose(context.span(node), options, "owner")
