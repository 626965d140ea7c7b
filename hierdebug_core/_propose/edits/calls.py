"""Edits to the arguments of calls."""

import ast
from collections.abc import Iterable
from itertools import combinations, islice
from keyword import iskeyword

from hierdebug_core._propose.edits.context import UNREAD, Context, Edit, Edits, Families, brief, put
from hierdebug_core._propose.edits.kinds import COLLECTION, fit
from hierdebug_core._propose.edits.signs import (
    ANSWERS_ERROR,
    MAY_ANSWER_ERROR,
    NAMED_IN_ERROR,
    Label,
    Signs,
    doublings,
    when,
)
from hierdebug_core._propose.edits.syntax import Binding, last_name
from hierdebug_core._propose.edits.words import likeness, most_alike, words_in
from hierdebug_core._source.functions import FunctionNode

families = Families()

_KEYS = ("key=len", "key=abs", "key=str.lower", "key=lambda item: item[1]")
_OPTIONAL_ARGUMENTS: dict[str, tuple[str, ...]] = {
    name: options
    for names, options in {
        "sorted sort": ("reverse=True", *_KEYS),
        "min max": (*_KEYS, "default=0", "default=None"),
        "enumerate replace": ("1",),
        "split rsplit": ("1", '","', '" "'),
        "round": ("2", "1", "3"),
        "int": ("2", "16"),
        "pop": ("0", "None"),
        "get": ("0", '""', "[]", "{}", "False"),
        "next getattr": ("None",),
        "range": ("2", "-1"),
        "encode decode": ('"utf-8"', 'errors="replace"'),
        "splitlines": ("keepends=True",),
        "zip": ("strict=True",),
        "open read_text write_text": ('encoding="utf-8"',),
        "makedirs mkdir": ("exist_ok=True",),
        "dumps dump": ("sort_keys=True", "ensure_ascii=False"),
        "warn": ("stacklevel=2", "stacklevel=3"),
        "print": ('end=""',),
        "compile match search fullmatch findall finditer sub": (
            "flags=re.IGNORECASE",
            "flags=re.MULTILINE",
            "flags=re.DOTALL",
            "flags=re.ASCII",
        ),
    }.items()
    for name in names.split()
}
# The exception that a function no longer raises once it has such an argument.
_PREVENTED = {
    ("next", "None"): "StopIteration",
    ("getattr", "None"): "AttributeError",
    ("pop", "None"): "KeyError",
    **{(name, f"default={v}"): "ValueError" for name in ("min", "max") for v in (0, None)},
    **{(name, "exist_ok=True"): "FileExistsError" for name in ("makedirs", "mkdir")},
}
_SYMMETRIC = frozenset({"min", "max", "gcd", "isinstance", "getattr", "hasattr"})
_ONE_ARGUMENT = frozenset(
    {"len", "abs", "str", "list", "set", "tuple", "sum", "any", "all", "ord", "chr", "float",
     "bool", "append", "add", "join", "reversed"}
)  # fmt: skip


def _arguments(node: ast.Call) -> list[ast.expr | ast.keyword]:
    every: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
    return sorted(every, key=lambda argument: (argument.lineno, argument.col_offset))


def _signatures(context: Context, node: ast.Call) -> list[FunctionNode]:
    name = last_name(node)
    if name == "cls" or context.text(node.func) in ("type(self)", "self.__class__"):
        name = context.suspect.function.class_name or ""
    return context.facts.definitions.get(name, [])[:3]


def _positional(definition: FunctionNode) -> list[str]:
    given = [*definition.args.posonlyargs, *definition.args.args]
    return [parameter.arg for parameter in given if parameter.arg not in ("self", "cls")]


@families.add(0, ast.Call)
def swap_arguments(context: Context, node: ast.Call) -> Edits:
    plain = [argument for argument in node.args if not isinstance(argument, ast.Starred)][:6]
    values = plain + [keyword.value for keyword in node.keywords if keyword.arg][:4]
    wanted = next(map(_positional, _signatures(context, node)), [])
    roles: dict[ast.expr, str | None] = dict(zip(plain, wanted, strict=False))
    roles |= {keyword.value: keyword.arg for keyword in node.keywords}
    shared = (
        when(last_name(node) in _SYMMETRIC, "of a symmetric call"),
        *doublings("items", len(values)),
    )
    for one, other in combinations(values, 2):
        signs = [when(abs(values.index(one) - values.index(other)) > 1, "apart"), *shared]
        for value, rival in ((one, other), (other, one)):
            signs.append(when(last_name(value) == roles.get(rival), "named for the other place"))
            signs.append(when(last_name(value) == roles.get(value), "named for its place"))
            signs.append(when(value not in plain, "of a keyword"))
        yield context.exchange(one, other, ("order", "arguments", *signs))
    if isinstance(node.func, ast.Attribute) and len(plain) == 1:
        receiver = node.func.value
        if last_name(receiver) not in context.facts.modules:
            yield context.exchange(receiver, plain[0], ("order", "receiver"))


def _miscounted(context: Context, node: ast.Call) -> str:
    is_wrong = context.raised_at(node) == "TypeError" and "argument" in context.hints.messages
    return when(is_wrong, ANSWERS_ERROR)


@families.add(0, ast.Call)
def drop_argument(context: Context, node: ast.Call) -> Edits:
    arguments = _arguments(node)
    for argument in arguments:
        label = (
            "drop-argument",
            "keyword" if isinstance(argument, ast.keyword) else "",
            when(last_name(node) in _OPTIONAL_ARGUMENTS, "optional"),
            when(argument is arguments[-1] and len(arguments) > 1, "the last"),
            _miscounted(context, node),
            context.scope.loss(argument),
        )
        if len(arguments) > 1:
            yield context.drop_item(arguments, argument, label)
        elif last_name(node) not in _ONE_ARGUMENT:
            text = f"{context.operand(node.func, Binding.ATOM)}()"
            yield context.rewrite(node, text, Binding.ATOM, label)


def _with_argument(context: Context, node: ast.Call, text: str, label: Label) -> Edit:
    """Adds an argument in the last place that the grammar allows."""
    arguments, said = _arguments(node), f"{brief(text)} was added to `{last_name(node)}(...)`"
    end = context.span(node)[1]
    if not arguments:
        return put((end - 1, end - 1), text, label, said)
    if context.span(arguments[-1])[1] == end:
        start = context.span(arguments[-1])[0]
        return put((start, end), f"({context.text(arguments[-1])}, {text})", label, said)
    named = text.partition("=")[0].isidentifier() and "=" in text
    for keyword in node.keywords:
        if not text.startswith("**") and (not named or keyword.arg is None):
            start = context.span(keyword)[0]
            return put((start, start), f"{text}, ", label, said)
    end = context.layout.outer_span(arguments[-1])[1]
    return put((end, end), f", {text}", label, said)


def _free_parameters(context: Context, node: ast.Call) -> dict[str, ast.expr | None]:
    """The callee's parameters that the call leaves out, with their defaults."""
    free: dict[str, ast.expr | None] = {}
    for definition in _signatures(context, node):
        names, given = _positional(definition), definition.args
        defaults = dict(zip(reversed(names), reversed(given.defaults), strict=False))
        free |= {name: defaults.get(name) for name in names[len(node.args) :]}
        free |= {arg.arg: at for arg, at in zip(given.kwonlyargs, given.kw_defaults, strict=True)}
    used = {keyword.arg for keyword in node.keywords}
    return {name: default for name, default in free.items() if name not in used}


@families.add(0, ast.Call)
def forward_argument(context: Context, node: ast.Call) -> Edits:
    """Passes on what the function has at hand, or what the callee often takes."""
    scope, name = context.scope, last_name(node)
    visible, variables = scope.visible(node), context.variables(node, 4)
    options: dict[str, Signs] = {}
    for parameter, default in _free_parameters(context, node).items():
        if isinstance(default, ast.Constant) and isinstance(default.value, bool):
            options[f"{parameter}={not default.value}"] = ("flag",)
        for variable, signs in variables.items():
            options[f"{parameter}={variable}"] = "by name", *signs, *likeness(parameter, variable)
        if parameter in visible:
            unread = when(scope.is_unused(parameter), UNREAD)
            options[f"{parameter}={parameter}"] = "namesake", unread
        for member in (parameter, f"_{parameter}"):
            if member in context.members and "self" in visible:
                options[f"{parameter}=self.{member}"] = ("namesake member",)
    for other in context.facts.calls.get(name, [])[:20] if name else ():
        for keyword in other.keywords:
            text = context.facts.text(keyword.value)
            if keyword.arg and text and context.can_read(keyword.value, node):
                options.setdefault(f"{keyword.arg}={text}", ("as in another call",))
    passed = {context.text(getattr(each, "value", each)) for each in node.keywords}
    passed |= {context.text(argument) for argument in node.args}
    if name not in _ONE_ARGUMENT and isinstance(context.layout.root, FunctionNode):
        given = context.layout.root.args
        stars = {arg.arg: at for arg, at in ((given.vararg, "*"), (given.kwarg, "**")) if arg}
        for parameter in scope.parameters:
            if parameter in visible and parameter not in (*passed, "self", "cls"):
                star = stars.get(parameter)
                text = star + parameter if star else f"{parameter}={parameter}"
                unread = when(scope.is_unused(parameter), UNREAD)
                is_usual = when(parameter in context.facts.keywords, "a keyword elsewhere")
                options.setdefault(text, ("starred" if star else "parameter", unread, is_usual))
    for text in _OPTIONAL_ARGUMENTS.get(name, ()):
        if "re." not in text or context.text(node).startswith("re."):
            signs = "optional", when(text == _OPTIONAL_ARGUMENTS[name][0], "the usual one")
            signs += (when(_PREVENTED.get((name, text)) == context.raised_at(node), ANSWERS_ERROR),)
            options.setdefault(text.replace('"', context.facts.quote), signs)
    used = {keyword.arg for keyword in node.keywords}
    shared = when(node.keywords, "beside keywords"), _miscounted(context, node)
    for text, signs in options.items():
        if text.partition("=")[0] not in used:
            yield _with_argument(context, node, text, ("argument", *signs, *shared))


@families.add(1, ast.Call)
def add_argument(context: Context, node: ast.Call) -> Edits:
    if last_name(node) in _ONE_ARGUMENT:
        return
    others = context.facts.calls.get(last_name(node), [])[:20]
    longer = [other.args for other in others if len(other.args) == len(node.args) + 1]
    free = _free_parameters(context, node)
    shared = (
        _miscounted(context, node),
        when(free, "the callee takes more"),
        when(longer, "another call gives more"),
    )
    options: dict[str, Signs] = {text: (text,) for text in ("0", "1", "True", "None")}
    for arguments in longer:
        if (text := context.facts.text(arguments[-1])) and context.can_read(arguments[-1], node):
            options[text] = ("as in another call",)
    for name, signs in context.variables(node, 6).items():
        is_wanted = name == next(iter(free), "") or name in options
        options[name] = "variable", when(is_wanted, "named for its place"), *signs
    for text, signs in options.items():
        if text in map(context.text, node.args):
            continue
        yield _with_argument(context, node, text, ("argument", *signs, *shared))
        is_start = when((last_name(node), len(node.args)) == ("range", 1), "a range's bound")
        for argument in node.args[:3] if text[0] != "*" else ():
            start = context.layout.outer_span(argument)[0]
            if not isinstance(argument, ast.GeneratorExp):
                said = f"{brief(text)} was added to `{last_name(node)}(...)`"
                label = "argument", *signs, *shared, "in front", is_start
                yield put((start, start), f"{text}, ", label, said)


@families.add(0, ast.keyword)
def change_keyword(context: Context, node: ast.keyword) -> Edits:
    call = context.parent(node)
    if not node.arg or not isinstance(call, ast.Call):
        return
    value, calls = last_name(node.value), context.facts.calls.get(last_name(call), [])
    usual = _OPTIONAL_ARGUMENTS.get(last_name(call), ())
    origins: dict[str, Iterable[str]] = {
        "a variable": (*context.scope.visible(node), *sorted(words_in(value)), value),
        "of the file": most_alike(node.arg, islice(context.facts.keywords, 500), 12),
        "of another call": [each.arg for other in calls for each in other.keywords if each.arg],
        "of the callee": [
            *(text.partition("=")[0] for text in usual if "=" in text),
            *_free_parameters(context, call),
        ],
    }
    used = {keyword.arg for keyword in call.keywords}
    options: dict[str, Signs] = {
        new: (origin, when(new == value, "named for its place"), *likeness(node.arg, new))
        for origin, names in origins.items()
        for new in names
        if new not in used and new.isidentifier() and not iskeyword(new)
    }
    is_named = when(f"argument '{node.arg}'" in context.hints.messages, NAMED_IN_ERROR)
    span = context.span(node)[0], context.span(node)[0] + len(node.arg)
    yield from context.choose(span, options, "keyword", is_named)


@families.add(1, ast.Call)
def change_unpacking(context: Context, node: ast.Call) -> Edits:
    raised = when(context.raised_at(node) == "TypeError", MAY_ANSWER_ERROR)
    for argument in node.args:
        if isinstance(argument, ast.Starred):
            yield context.keep(argument, argument.value, ("unpacking", "drop", raised))
        elif (
            isinstance(argument, ast.Name | ast.Attribute) and last_name(node) not in _ONE_ARGUMENT
        ):
            span, text = context.layout.outer_span(argument), context.text(argument)
            signs: Signs = raised, fit(context.kinds.of(argument), COLLECTION)
            signs += (when(text.endswith("args"), "named for its place"),)
            yield put(span, f"*{text}", ("unpacking", "*", *signs))
            if argument is node.args[-1]:
                yield put(span, f"**{text}", ("unpacking", "**", *signs))
