"""Edits that put a call, a method, a slice or an operation round a value, or take one away."""

import ast
import re
from itertools import permutations

from hierdebug_core._propose.edits.context import UNREAD, Context, Edits, Families
from hierdebug_core._propose.edits.kinds import (
    COLLECTION,
    INTEGER,
    ITERABLE,
    LIST,
    MAPPING,
    NUMBER,
    SEQUENCE,
    SET,
    TEXT,
    Kind,
    agreement,
    fit,
)
from hierdebug_core._propose.edits.signs import (
    ANSWERS_ERROR,
    CONVERTS_VALUE,
    EXPECTED,
    IN_DOCSTRING,
    MAY_ANSWER_ERROR,
    NEVER,
    SAME_TYPE,
    SUITS,
    Signs,
    doublings,
    when,
)
from hierdebug_core._propose.edits.syntax import (
    BINDING_OF_OPERATOR,
    Binding,
    is_read,
    last_name,
    operand_bindings,
)

families = Families()

_VALUES = (
    ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.BinOp, ast.ListComp, ast.GeneratorExp,
    ast.IfExp, ast.JoinedStr,
)  # fmt: skip
# Not a generator, whose text and truth say nothing of its items.
_ANY = NUMBER | COLLECTION | {"bool"}
# The template, the types that it suits, and words that would call for it.
_WRAPPERS: tuple[tuple[str, Kind, str], ...] = (
    ("abs(@)", NUMBER, "absolute abs distance magnitude negative"),
    ("int(@)", NUMBER | TEXT | {"bool"}, "integer"),
    ("float(@)", NUMBER | TEXT, "float"),
    ("round(@)", frozenset({"float"}), "round rounded nearest"),
    ("round(@, 2)", frozenset({"float"}), "round rounded decimal"),
    ("max(@, 0)", NUMBER, "negative"),
    ("max(@, 1)", NUMBER, ""),
    ("math.ceil(@)", frozenset({"float"}), "ceiling"),
    ("math.floor(@)", frozenset({"float"}), "floor"),
    ("str(@)", _ANY - {"str"}, ""),
    ("repr(@)", _ANY, ""),
    ("bool(@)", _ANY - {"bool"}, ""),
    ("len(@)", COLLECTION, "length count"),
    ("list(@)", ITERABLE, "copy"),
    ("tuple(@)", ITERABLE, "tuple"),
    ("set(@)", ITERABLE - SET, "unique distinct duplicates"),
    ("dict(@)", MAPPING | LIST, "copy"),
    ("sorted(@)", ITERABLE, "sorted sort ascending increasing order ordered"),
    ("sorted(@, reverse=True)", ITERABLE, "descending decreasing"),
    ("sorted(set(@))", ITERABLE - SET, "unique distinct"),
    ("iter(@)", ITERABLE, ""),
    ("reversed(@)", SEQUENCE, "reverse reversed"),
    ("sum(@)", ITERABLE - TEXT, "sum total"),
    ("max(@)", ITERABLE, "maximum largest"),
    ("min(@)", ITERABLE, "minimum smallest"),
    ("enumerate(@)", ITERABLE, ""),
    ("range(@)", frozenset({"int"}), ""),
    ("os.fspath(@)", frozenset({"Path", "PosixPath", "WindowsPath"}), "path"),
    ("copy.copy(@)", LIST | MAPPING, "copy"),
    ("re.escape(@)", TEXT, ""),
    ("copy.deepcopy(@)", LIST | MAPPING, "copy"),
    ('"".join(@)', ITERABLE - TEXT, ""),
    ('" ".join(@)', ITERABLE - TEXT, ""),
    ("[@]", _ANY, ""),
    ("@.lower()", TEXT, "case lowercase insensitive"),
    ("@.upper()", TEXT, "uppercase"),
    ("@.strip()", TEXT, "whitespace spaces"),
    ("@.rstrip()", TEXT, "trailing"),
    ("@.lstrip()", TEXT, "leading"),
    ("@.split()", TEXT, "words"),
    ("@.encode()", frozenset({"str"}), "bytes"),
    ("@.decode()", frozenset({"bytes"}), "bytes"),
    ('@.encode("utf-8")', frozenset({"str"}), "bytes"),
    ('@.decode("utf-8")', frozenset({"bytes"}), "bytes"),
    ("@.copy()", LIST | MAPPING | SET, "copy"),
    ("@.items()", MAPPING, ""),
    ("@.keys()", MAPPING, "keys"),
    ("@.values()", MAPPING, "values"),
    ("@[::-1]", SEQUENCE, "reverse reversed"),
    ("@[1:]", SEQUENCE, ""),
    ("@[:-1]", SEQUENCE, ""),
    ("@[0]", SEQUENCE, "first"),
    ("@[-1]", SEQUENCE, "last"),
    ("@[1]", SEQUENCE - TEXT, "second"),
)
_CONVERSIONS = frozenset(re.findall(r"\w+", " ".join(wrapper[0] for wrapper in _WRAPPERS)))
_LEADING = {"(": "tuple(@)", "[": "list(@)", "{": "set(@)", "'": "str(@)"}


def _can_be_wrapped(context: Context, node: ast.expr) -> bool:
    is_unused = isinstance(context.parent(node), ast.Expr | ast.withitem | ast.Raise)
    if not is_read(node) or is_unused or context.is_called(node):
        return False
    if isinstance(node, ast.Name) and node.id not in context.scope.visible(node):
        return context.facts.globals.get(node.id) == "variable"
    return last_name(node) not in ("self", "cls")


@families.add(0, *_VALUES)
def wrap_known_type(context: Context, node: ast.expr) -> Edits:
    return _wrappings(context, node, is_sure=True)


@families.add(1, *_VALUES)
def wrap(context: Context, node: ast.expr) -> Edits:
    return _wrappings(context, node, is_sure=False)


def _wrappings(context: Context, node: ast.expr, *, is_sure: bool) -> Edits:
    """Those that the value's type is known to suit, or else those that it may."""
    if not _can_be_wrapped(context, node):
        return
    kind, hints = context.kinds.of(node), context.hints
    raised = when(context.raised_at(node) in ("TypeError", "AttributeError"), MAY_ANSWER_ERROR)
    converts = {_LEADING.get(new[:1]) for new, old in hints.pairs if new[:1] != old[:1]}
    inner = last_name(node) if isinstance(node, ast.Call) else ""
    around = last_name(context.parent(node))
    argument, receiver = context.operand(node), context.operand(node, Binding.ATOM)
    if isinstance(node, ast.GeneratorExp):
        argument = argument[1:-1]
    is_difference = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub)
    # Changing the result's sign would mend any mirrored answer, wherever its cause lies.
    is_result = isinstance(context.parent(node), ast.Return) and not is_difference
    conversions = hints.conversions - ({"abs(@)"} if is_result else set())
    for template, suits, words in _WRAPPERS:
        suited, name = fit(kind, suits), template.partition("(")[0].removeprefix("@.")
        if suited == NEVER or (suited == SUITS) != is_sure or name in (inner, around):
            continue
        module, dot, _ = template.partition(".")
        if dot and module.isidentifier() and module not in context.facts.modules:
            continue
        if kind == INTEGER and template == "int(@)":
            continue
        value = argument if "(@)" in template else receiver if template[0] == "@" else None
        text = template.replace('"', context.facts.quote)
        text = text.replace("@", value or context.operand(node))
        label = (
            "wrap",
            template,
            suited,
            raised,
            when(hints.mentions(words), IN_DOCSTRING),
            when(name in context.facts.calls, "called in the file"),
            CONVERTS_VALUE if template in conversions else when(template in converts, EXPECTED),
            when(is_difference and name == "abs", "of a difference"),
        )
        yield context.rewrite(node, text, Binding.ATOM, label)
    if (fit(kind, NUMBER) == SUITS) == is_sure and not isinstance(
        context.parent(node), ast.UnaryOp
    ):
        mirrored = any(wanted == -got for wanted, got in hints.number_pairs)
        sign = "sign", "add", fit(kind, NUMBER), when(mirrored and not is_result, EXPECTED)
        yield context.rewrite(node, f"-{context.operand(node, Binding.SIGN)}", Binding.SIGN, sign)


@families.add(1, *_VALUES)
def wrap_like_the_file(context: Context, node: ast.expr) -> Edits:
    """Applies a function, an attribute or a table that the file applies to this name elsewhere."""
    facts, name = context.facts, last_name(node)
    if not name or not _can_be_wrapped(context, node):
        return
    receiver, around = context.operand(node, Binding.ATOM), last_name(context.parent(node))
    options = {
        f"{callee}({context.operand(node)})": "function"
        for callee in facts.applied_to.get(name, ())
        if callee.removeprefix("self.") != around
    }
    for callee in facts.converters if isinstance(node, ast.Name) else ():
        if callee.removeprefix("self.") in context.members or "." not in callee:
            options.setdefault(f"{callee}({name})", "helper")
    known = [
        attribute
        for kind in sorted(context.kinds.of(node))
        for attribute in context.suspect.attributes.get(kind, ())
    ]
    for attribute in [*facts.attributes.get(name, ()), *known][:16]:
        calls = facts.calls.get(attribute, ())
        if attribute[:2] != "__" and attribute != around and not any(call.args for call in calls):
            options[f"{receiver}.{attribute}{'()' if calls else ''}"] = (
                "method" if calls else "field"
            )
    for table in facts.indexed_by.get(name, ()):
        if context.can_read(table, node) and last_name(table) != around:
            options[f"{facts.text(table)}[{context.operand(node)}]"] = "lookup"
    rivals = doublings("options", len(options))
    for text, variety in options.items():
        yield context.rewrite(node, text, Binding.ATOM, ("wrap-as-elsewhere", variety, *rivals))


@families.add(1, ast.Name, ast.Attribute, ast.Call)
def convert_each_item(context: Context, node: ast.expr) -> Edits:
    kind = context.kinds.of(node)
    if not _is_operand(context, node) or context.layout.slot(node) == Binding.ATOM:
        return
    joins = last_name(context.parent(node)) == "join" and context.raised_at(node) == "TypeError"
    if not (joins or kind & (ITERABLE - TEXT - MAPPING)) or "item" in context.scope.reads:
        return
    for template in ("str(item)", "item.lower()", "item.strip()"):
        text = f"{template} for item in {context.operand(node, Binding.OR)}"
        label = "each-item", template, when(joins and template[0] == "s", ANSWERS_ERROR), SUITS
        yield context.rewrite(
            node, f"{{{text}}}" if kind & SET else f"[{text}]", Binding.ATOM, label
        )


@families.add(0, ast.Attribute, ast.Name)
def add_missing_call(context: Context, node: ast.Attribute | ast.Name) -> Edits:
    parent, name = context.parent(node), last_name(node)
    if not is_read(node) or context.is_called(node):
        return
    is_method = isinstance(node, ast.Attribute) and any(
        callable(getattr(kind, name, None)) for kind in (str, list, dict)
    )
    calls = context.facts.calls.get(name, [])
    if is_method or calls or isinstance(parent, ast.Expr) or name in context.facts.methods:
        is_bare = any(not call.args for call in calls[:20])
        label = "call", when(is_method, "built in"), when(is_bare, "called without arguments")
        yield context.rewrite(node, f"{context.text(node)}()", Binding.ATOM, label)


@families.add(0, ast.Call, ast.Attribute, ast.List, ast.Await)
def unwrap(context: Context, node: ast.Call | ast.Attribute | ast.List | ast.Await) -> Edits:
    if not is_read(node) or isinstance(context.parent(node), ast.Expr):
        return
    parts: list[tuple[ast.expr, Signs]] = []
    if isinstance(node, ast.Call):
        converts, loss = when(last_name(node) in _CONVERSIONS, "a conversion"), context.scope.loss
        for argument in node.args[:3]:
            others = [other for other in node.args if other is not argument]
            variety = "one of the arguments" if others else "the argument"
            of_method = when(isinstance(node.func, ast.Attribute), "of a method")
            parts.append((argument, (variety, converts, of_method, loss(*others))))
        if isinstance(node.func, ast.Attribute):
            parts.append((node.func.value, ("the receiver", converts, loss(*node.args))))
        if not node.args and not node.keywords:
            uncallable = context.raised_at(node) and "not callable" in context.hints.messages
            parts.append((node.func, ("the callee", when(uncallable, ANSWERS_ERROR))))
    elif isinstance(node, ast.List):
        parts = [(item, ("the item",)) for item in node.elts if len(node.elts) == 1]
    elif not context.is_called(node):
        parts = [(node.value, ("the owner",))]
    for part, signs in parts:
        if isinstance(part, ast.GeneratorExp) and last_name(node) in ("all", "any"):
            continue  # A generator is always true.
        is_value = last_name(part) != "self" and context.text(part) not in context.facts.modules
        if is_value and not isinstance(part, ast.Starred | ast.Constant):
            alike = agreement(context.kinds.of(node), context.kinds.of(part))
            yield context.keep(node, part, ("unwrap", *signs, when(alike == SAME_TYPE, alike)))


def _is_operand(context: Context, node: ast.expr) -> bool:
    return _can_be_wrapped(context, node) and not context.layout.is_condition(node)


@families.add(1, *_VALUES)
def add_operand(context: Context, node: ast.expr) -> Edits:
    if not _is_operand(context, node) or context.layout.slot(node) == Binding.ATOM:
        return
    kind = context.kinds.of(node)
    number = fit(kind, NUMBER)
    options: dict[tuple[str, str], Signs] = {
        (operator, "2"): ("two", number) for operator in ("*", "/", "//", "**", "+", "-", "%")
    }
    nearby = [each for each in context.constants_near(node) if type(each) in (int, float)]
    numbers = dict.fromkeys([10, 100], "") | dict.fromkeys(nearby[:3], "in the function")
    numbers |= {value: at for value, at in context.hints.numbers.items() if at == IN_DOCSTRING}
    for value, origin in numbers.items():
        if value not in (0, 1, 2):
            options |= {(operator, str(value)): ("number", number, origin) for operator in "*/%"}
    for name, signs in context.variables(node, 6).items():
        other = context.kinds.named(name)
        signs += (when(name == context.text(node), "repeats a neighbour"),)
        for operator in ("+", "-", "*", "%", "/", "//"):
            options[operator, name] = "variable", number, fit(other, NUMBER), *signs
            if other & COLLECTION:
                options[operator, f"len({name})"] = "length", number, *signs
        if kind & other & SEQUENCE:
            options["+", name] = "variable", SUITS, SUITS, *signs
    for name in context.facts.globals_like(last_name(node)):
        if name.isupper() and not context.facts.name_uses[name]:
            options |= {(operator, name): ("constant", number, UNREAD) for operator in "+-*/"}
    for (operator, right), signs in options.items():
        if NEVER not in signs:
            text = f"{context.operand(node, operand_bindings(operator)[0])} {operator} {right}"
            label = "add-operand", *signs, f"with {operator}"
            yield context.rewrite(node, text, BINDING_OF_OPERATOR[operator], label)


@families.add(2, *_VALUES)
def combine_with_variable(context: Context, node: ast.expr) -> Edits:
    if not _is_operand(context, node):
        return
    kind = context.kinds.of(node)
    value, atom = context.operand(node), context.operand(node, Binding.ATOM)
    product = context.operand(node, Binding.PRODUCT)
    for name, signs in context.variables(node, 5).items():
        other = context.kinds.named(name)
        numeric = fit(kind, NUMBER), fit(other, NUMBER)
        indexes = fit(kind, SEQUENCE), fit(other, NUMBER)
        looks_up = fit(other, SEQUENCE | MAPPING), numeric[0]
        for variety, text, binding, types in (
            ("extreme", f"min({value}, {name})", Binding.ATOM, numeric),
            ("extreme", f"max({value}, {name})", Binding.ATOM, numeric),
            ("taken from", f"{name} - {product}", Binding.SUM, numeric),
            ("indexed", f"{atom}[{name}]", Binding.ATOM, indexes),
            ("sliced", f"{atom}[:{name}]", Binding.ATOM, indexes),
            ("sliced", f"{atom}[{name}:]", Binding.ATOM, indexes),
            ("as an index", f"{name}[{value}]", Binding.ATOM, looks_up),
        ):
            if NEVER not in types and name != value:
                yield context.rewrite(node, text, binding, ("combine", variety, *types, *signs))


@families.add(2, *_VALUES, ast.Compare, ast.Constant)
def use_nearby_expression(context: Context, node: ast.expr) -> Edits:
    if not _can_be_wrapped(context, node):
        return
    kind, own = context.kinds.of(node), context.text(node)
    options = {
        text: other
        for text, other in context.nearby_expressions(node)
        if text not in own and own not in text.split() and context.can_read(other, node)
    }
    for name, signs in context.variables(node, 2).items():
        if UNREAD in signs and not isinstance(node, ast.Name | ast.Constant):
            yield context.rewrite(node, name, Binding.ATOM, ("expression", "a variable", *signs))
    shared = context.scope.loss(node), *doublings("options", len(options))
    for text, other in options.items():
        alike = agreement(kind, context.kinds.of(other)), when(own in text, "holds the old text")
        label = "expression", "nearby", *alike, *shared
        yield context.rewrite(node, text, context.layout.binding(other), label)


@families.add(2, ast.Name, ast.Call, ast.Subscript)
def use_new_expression(context: Context, node: ast.expr) -> Edits:
    """Puts a length, an item or a running extreme of the variables at hand in a value's place."""
    if not _is_operand(context, node):
        return
    variables, kinds = context.variables(node, 5), context.kinds
    number = fit(kinds.of(node), NUMBER)
    options: dict[str, Signs] = {
        f"len({name})": ("length", fit(kinds.named(name), COLLECTION), number, *signs)
        for name, signs in variables.items()
    }
    for one, other in permutations(variables, 2):
        types = fit(kinds.named(one), SEQUENCE | MAPPING), fit(kinds.named(other), NUMBER)
        options[f"{one}[{other}]"] = "item", *types, *variables[other]
        if isinstance(node, ast.Call) and last_name(node) in ("min", "max") and one < other:
            alike = agreement(kinds.named(one), kinds.named(other))
            options[f"{last_name(node)}({one}, {other})"] = "extreme", alike, *variables[one]
    for text, signs in options.items():
        if NEVER not in signs:
            label = "expression", *signs, context.scope.loss(node)
            yield context.rewrite(node, text, Binding.ATOM, label)
