"""Edits to the text of string literals, made on their source so that quotes and escapes stay."""

import ast
import re
import string
from collections.abc import Iterator
from itertools import islice

from hierdebug_core._propose.edits import patterns
from hierdebug_core._propose.edits.context import Context, Edits, Families, put
from hierdebug_core._propose.edits.kinds import TEXT, fit
from hierdebug_core._propose.edits.signs import (
    CORRECTS_TEXT,
    IN_FAILURE,
    IN_INPUT,
    NAMED_IN_ERROR,
    NEVER,
    SETS_INPUT_APART,
    Label,
    Signs,
    doublings,
    when,
)
from hierdebug_core._propose.edits.syntax import Binding, Span, is_read, last_name
from hierdebug_core._propose.edits.tokens import Token
from hierdebug_core._propose.edits.words import OPPOSITES, likeness, most_alike

families = Families()

_CHARACTER = re.compile(r"(?s)\\(?:x..|u.{4}|U.{8}|N\{[^}]{0,90}\}|\r\n|.)|\r\n|.")
_FIELD = re.compile(r"\{(?:[^{}]|\{[^{}]*+\})*+\}")
_SEPARATORS = ("", " ", ", ", ",", "\n", "-", "_", ".", "/")
_MODES = ("r", "w", "a", "x", "rb", "wb", "ab", "r+", "w+")
REGEX_CALLS = frozenset(
    {"compile", "match", "search", "fullmatch", "findall", "finditer", "sub", "subn", "split"}
)
_TAKE_CHARACTERS = frozenset({"set", "frozenset", "list", "strip", "lstrip", "rstrip"})
_FORMATS = {
    "quotes": ((r"%(s)", "r"), (r"(?<!\{)\{[\w.]*()\}", "!r")),
    "zero": ((r"%([ds])", "02d"), (r"(?<!\{)\{[\w.]*((?::d)?)\}", ":02d")),
}
_SHORT = 32
_LONG = 10_000
_MOST_SLIPS = 300
_MOST_BORROWED = 10

_Change = tuple[int, int, str, Label]


def _escaped(value: str, prefix: str, quote: str) -> str | None:
    """The value as it is written between those quotes, if it can be."""
    if "b" in prefix and not value.isascii():
        return None
    if "r" in prefix:
        text = value if value.isprintable() and quote[0] not in value else "\\"
        if text.endswith("\\"):
            return None
    else:
        text = "".join(f"\\{char}" if char == quote[0] else repr(char)[1:-1] for char in value)
    return text.replace("{", "{{").replace("}", "}}") if "f" in prefix else text


def _pieces(context: Context, node: ast.expr) -> list[Token]:
    """The quoted pieces of a literal, which Python joins."""
    return [token for token in context.layout.tokens(node) if token.quote]


def _respellings(context: Context, node: ast.AST, value: str) -> Iterator[tuple[str, str]]:
    """Other strings, each with a reason to think of it."""
    facts, parent = context.facts, context.parent(node)
    if len(value) <= 2 and not value.isalnum():
        yield from ((other, "a separator") for other in _SEPARATORS)
    yield from [(value.lower(), "lower case"), (value.upper(), "upper case"), ("", "emptied")]
    yield from [(value.capitalize(), "capitalised"), (value.strip(), "stripped")]
    yield from ((other, "padded") for other in (f"{value} ", f" {value}", f"{value}\n"))
    if len(value) <= 1:
        yield from ((mark, "a mark") for mark in string.punctuation)
    if len(value) == 1:
        yield value.translate(str.maketrans("()[]{}<>+-/\\", ")(][}{><-+\\/")), "mirrored"
        yield from ((chr(ord(value) + step), "next letter") for step in (1, -1) if value.isalnum())
    yield from ((word, "opposite word") for word in OPPOSITES.get(value, ()))
    if last_name(parent) == "open" and value in _MODES:
        yield from ((mode, "a mode") for mode in _MODES)
    nearby = [other for other in context.constants_near(node) if other in facts.strings]
    for reason, others in (("in the function", nearby), ("in the file", facts.strings)):
        for other in most_alike(value, map(str, islice(others, 400)), _MOST_BORROWED):
            yield other, reason
    for other, origin in context.hints.strings.items():
        yield other, origin
        if len(other) == 1 and len(value) > 1 and other not in value:
            yield value + other, origin
    if _is_set_of_characters(context, node):
        hinted = dict.fromkeys(context.hints.possible_keys, IN_INPUT) | context.hints.marks
        yield from (
            (value + c, origin) for c, origin in hinted.items() if len(c) == 1 and c not in value
        )
        yield from (
            (value.replace(c, ""), at) for c, at in context.hints.marks.items() if c in value
        )


def _is_set_of_characters(context: Context, node: ast.AST) -> bool:
    match context.parent(node):
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[right]):
            return right is node
        case ast.Call(args=[only]) as call:
            return only is node and last_name(call) in _TAKE_CHARACTERS
    return False


@families.add(0, ast.Constant)
def change_string(context: Context, node: ast.Constant) -> Edits:
    pieces = _pieces(context, node)
    if len(pieces) != 1 or len(pieces[0].body) > 2 * _SHORT:
        return
    piece = pieces[0]
    prefix, quote = piece.prefix.lower(), piece.quote
    if _is_regex(context, node, prefix, piece.body):
        return
    value = node.value.decode("latin-1") if isinstance(node.value, bytes) else str(node.value)
    options: dict[str, Signs] = {}
    for other, reason in dict.fromkeys(_respellings(context, node, value)):
        if (new := _escaped(other, prefix, quote)) is not None and other != value:
            text = f"{piece.prefix}{quote}{new}{quote}"
            gap = doublings("other length", 1 + abs(len(other) - len(value)))
            options[text] = (*options.get(text, ("", *likeness(value, other), *gap)), reason)
    is_named = f"KeyError: {value!r}" in context.hints.messages
    yield from context.choose(context.span(node), options, "string", when(is_named, NAMED_IN_ERROR))


def _is_regex(context: Context, node: ast.expr, prefix: str, body: str) -> bool:
    parent = context.parent(node)
    if isinstance(parent, ast.Call) and last_name(parent) in REGEX_CALLS:
        return parent.args[:1] == [node] and context.text(parent).startswith(("re.", "regex."))
    return patterns.looks_like_one(body, is_raw="r" in prefix)


def _fields(body: str, prefix: str) -> list[Span]:
    """The parts of an f-string that are in braces, doubled ones included."""
    return [found.span() for found in _FIELD.finditer(body)] if "f" in prefix else []


def _slips(body: str, prefix: str, is_regex: bool) -> Iterator[_Change]:
    """Small changes within the source of a string."""
    kind, closed = "part-of-string", _fields(body, prefix)
    if is_regex:
        for start, end, text, variety in patterns.slips(body, is_raw="r" in prefix):
            if not any(left < end and start < right for left, right in closed):
                yield start, end, text, ("pattern", variety, *doublings("characters", len(body)))
        closed += patterns.structure(body)
    is_closed = {at for span in closed for at in range(*span)}.__contains__
    for found in re.finditer(r"(?<![\\\w])\d{1,6}", body):
        for step in (1, -1) if not (is_regex and is_closed(found.start())) else ():
            if int(found[0]) + step >= 0:
                yield *found.span(), str(int(found[0]) + step).zfill(len(found[0])), (kind, "digit")
    for found in re.finditer(r"(?<=%)[srdmMyYHI]|(?<=!)[sr](?=[:}])|(?<=[:\d])[<>](?=\d)", body):
        others = {"s": "rd", "r": "s", "d": "sm", "m": "Md", "H": "I", "I": "H", "<": ">", ">": "<"}
        for new in others.get(found[0], found[0].swapcase()):
            yield *found.span(), new, (kind, "format")
    characters = [found.span() for found in _CHARACTER.finditer(body)]
    edges, length = characters[:1] + characters[1:][-1:], doublings("characters", len(characters))
    for span in characters if len(characters) <= _SHORT else edges:
        if not is_closed(span[0]):
            yield *span, "", (kind, "drop an end" if span in edges else "drop a letter", *length)
    if len(body) <= _SHORT and re.fullmatch(r"[\w ]+", body):
        for at in range(len(body) - 1):
            yield at, at + 2, body[at + 1] + body[at], (kind, "swap letters", *length)


@families.add(0, ast.Constant, ast.JoinedStr)
def change_part_of_string(context: Context, node: ast.Constant | ast.JoinedStr) -> Edits:
    for piece in _pieces(context, node):
        prefix, quote, body = piece.prefix.lower(), piece.quote, piece.body
        span, at = (piece.start, piece.end), piece.start + len(prefix) + len(quote)
        is_regex = _is_regex(context, node, prefix, body)
        changes = list((_widenings if is_regex else _corrections)(context, body, prefix, quote))
        changes += () if is_regex else _formats(context, body)
        changes += islice(_slips(body, prefix, is_regex), _MOST_SLIPS)
        for start, end, text, label in changes:
            # The whole literal reads better in a description, but each edit holds a copy.
            if len(body) > _LONG:
                yield put((at + start, at + end), text, label)
            else:
                new = f"{piece.prefix}{quote}{body[:start]}{text}{body[end:]}{quote}"
                yield put(span, new, label)
        fields = re.findall(r"\{(\w++)[^{}]*+\}", body)
        if not {*prefix} & {*"fbu"} and fields and {*fields} <= {*context.scope.visible(node)}:
            formatted = when(isinstance(context.parent(node), ast.Attribute), NEVER)
            yield put(span, f"f{piece.text}", ("missing-f", "", formatted))


def _widenings(context: Context, body: str, prefix: str, quote: str) -> Iterator[_Change]:
    """Has a pattern take the punctuation or the words that only the failing input has."""
    hints, is_raw = context.hints, "r" in prefix
    for part, origin in (hints.marks | hints.words_of_inputs).items() if "f" not in prefix else ():
        if origin != SETS_INPUT_APART:
            continue
        found = list(patterns.letting_in_a_word(body, part, is_raw=is_raw))
        found += patterns.letting_in(body, part, is_raw=is_raw) if part in hints.marks else ()
        for start, end, text, variety in found:
            label = "from-input", variety, origin, *doublings("options", len(found))
            yield start, end, text, label


def _corrections(context: Context, body: str, prefix: str, quote: str) -> Iterator[_Change]:
    """Makes in a literal the change that would turn the actual text into the expected one."""
    fields = _fields(body, prefix)
    for correction in context.hints.corrections:
        before, got, wanted, after = (_escaped(part, prefix, quote) for part in correction)
        if before is None or got is None or wanted is None or after is None:
            continue
        if got:
            edge = r"\b" if got.isalnum() else ""
            places = [found.span() for found in re.finditer(edge + re.escape(got) + edge, body)]
        else:
            places = [
                (at, at)
                for at in range(min(len(body), 200) + 1)
                if (before and body.endswith(before, 0, at))
                or (after and body.startswith(after, at))
            ]
        sign = CORRECTS_TEXT if places else IN_FAILURE
        if not places and not got and not wanted.isalnum():
            places = [(at, at) for at in sorted({0, len(body), *(end for _, end in fields)})]
        for start, end in places[:6]:
            if not any(left < end and start < right for left, right in fields):
                yield (
                    start,
                    end,
                    wanted,
                    ("expected-text", "", sign, *doublings("options", len(places))),
                )


def _formats(context: Context, body: str) -> Iterator[_Change]:
    """Has a field give the quotes or the leading zero that the expected text has."""
    wanted = set[str]()
    for _, got, new, _ in context.hints.corrections:
        if not got and new in ("'", '"'):
            wanted.add("quotes")
        elif got.isdigit() and new == f"0{got}":
            wanted.add("zero")
    for name in sorted(wanted):
        found = [(each, new) for old, new in _FORMATS[name] for each in re.finditer(old, body)]
        for each, new in found:
            label = "expected-text", "", CORRECTS_TEXT, *doublings("options", len(found))
            yield *each.span(1), new, label


@families.add(1, ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.BinOp)
def add_separator(context: Context, node: ast.expr) -> Edits:
    """Joins to a computed string the punctuation or white space that the expected text has."""
    parent = context.parent(node)
    joined = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add)
    if not is_read(node) or not (joined or isinstance(parent, ast.Return | ast.Assign)):
        return
    label = "expected-text", "join", IN_FAILURE, fit(context.kinds.of(node), TEXT)
    value = context.operand(node, Binding.SUM)
    for _, got, wanted, _ in context.hints.corrections:
        if not got and len(wanted) <= 2 and not any(map(str.isalnum, wanted)):
            for text in (
                f"{value} + {context.quoted(wanted)}",
                f"{context.quoted(wanted)} + {value}",
            ):
                yield context.rewrite(node, text, Binding.SUM, label)
