"""Slips in regular expressions. A character class only gains, loses or exchanges whole members."""

import re
from collections.abc import Iterator

from hierdebug_core._propose.edits.syntax import Span

# Outside a raw string a backslash is written twice.
_PART = re.compile(r"(?s)\\\\?.|(?P<set>\[\^?+\]?+(?:\\.|[^\]\\]){0,400}+\])|\(\?[:=!]?|.")
_MEMBER = re.compile(r"(?s)(?:\\\\?(?:x..|u.{4}|.)|.)(?:-(?:\\\\?(?:x..|u.{4}|.)|.))?")
_RAW_SIGNS = re.compile(r"(?m)\\[dwsb.]|^[^\[\n]*+\[.+\]|[.)][*+]|\A\^.*\$\Z")
_RANGE_IN_A_CLASS = re.compile(r"\[[^\[\]]{0,40}(?:a-[fz]|A-[FZ]|0-9)[^\[\]]{0,40}\]")
_LIST_OF_CHOICES = re.compile(r"(?<!\\)\((?:\?:|\?P<\w+>)?([^()\[\]|?]++(?:\|[^()\[\]|]++)+)\)")
_SHORTHANDS = (r"\d", r"\w", r"\s", r"\D", r"\W", r"\S")
_EXCHANGES = {
    "+": ("*", "", "+?", "?"), "*": ("+", "", "*?", "?"), "?": ("", "*", "+"), ".": (r"\.",),
    r"\.": (".",), r"\b": ("",), "^": ("",), "$": ("", r"\Z"), "(": ("(?:",), "(?:": ("(",),
    **dict.fromkeys(_SHORTHANDS, _SHORTHANDS),
}  # fmt: skip
_NEW_MEMBERS = {"_": "_", "-": "-", ".": ".", "0-9": "0", "a-z": "a", "A-Z": "A", r"\s": " "}
"""Each with a character that it lets in."""
_UNWRITABLE = ("\\", "'", '"')
"""Marks that could end the literal."""
_LONGEST = 2000

Slip = tuple[int, int, str, str]
"""The start, the end, the new text and the sub-kind."""


def looks_like_one(body: str, *, is_raw: bool) -> bool:
    return (_RAW_SIGNS if is_raw else _RANGE_IN_A_CLASS).search(body) is not None


def structure(body: str) -> list[Span]:
    """The parts from which no single character can be taken."""
    parts = _PART.finditer(body[:_LONGEST])
    closed = [each.span() for each in parts if len(each[0]) > 1 or each[0] in "(){}[]"]
    return [*closed, (_LONGEST, len(body))]


def slips(body: str, *, is_raw: bool) -> Iterator[Slip]:
    for start, end, text, variety in _slips(body) if len(body) <= _LONGEST else ():
        yield start, end, text if is_raw else text.replace("\\", "\\\\"), variety


def letting_in(body: str, mark: str, *, is_raw: bool) -> Iterator[Slip]:
    """Has a class, or a shorthand for one, take a punctuation mark too."""
    backslash = "\\" if is_raw else "\\\\"
    member = backslash + mark if mark in "[]^" else mark
    for found in _PART.finditer(body[:_LONGEST]) if mark not in _UNWRITABLE else ():
        if _plain(found[0]) in (r"\w", r"\d", r"\s"):
            yield *found.span(), f"[{found[0]}{member}]", "add a member"
        elif found["set"] and mark not in re.sub(r"\w-\w", "", found[0][1:-1]):
            # A hyphen stands for itself only at an end.
            at = found.end() - 1 - found[0].endswith("-]")
            yield at, at, member, "add a member"


def letting_in_a_word(body: str, word: str, *, is_raw: bool) -> Iterator[Slip]:
    """Gives one more choice to each group that only lists words, or only marks."""
    if word in _UNWRITABLE or (not is_raw and re.escape(word) != word):
        return
    for group in _LIST_OF_CHOICES.finditer(body[:_LONGEST]):
        choices = group[1].split("|")
        if word not in choices and all(each.isalpha() == word.isalpha() for each in choices):
            yield group.end(1), group.end(1), f"|{re.escape(word)}", "add a choice"


def _slips(body: str) -> Iterator[Slip]:
    for found in _PART.finditer(body):
        (start, end), part = found.span(), _plain(found[0])
        if part != "(" or body[end : end + 1] != "?":
            variety = "quantifier" if part in "+*?" else "exchange"
            yield from ((start, end, new, variety) for new in _EXCHANGES.get(part, ()))
        is_repeatable = found["set"] or part in (*_SHORTHANDS, ".", ")")
        if is_repeatable and not body.startswith((*"*+?{",), end):
            yield from ((end, end, mark, "quantifier") for mark in "+*?")
        if part == "}" and (count := re.search(r"(?<=\{)\d+\Z", body[:start])):
            yield start, start, ",", "quantifier"
            yield count.start(), count.start(), "1,", "quantifier"
        elif part == "," and body.startswith("}", end):
            yield start, end, "", "quantifier"
        elif found["set"]:
            yield from _in_class(body, start, end)
    for mark in ("^", r"\b") if not body.startswith(("^", "(?")) else ():
        yield 0, 0, mark, "anchor"
    for mark in ("$", r"\b") if not body.endswith("$") else ():
        yield len(body), len(body), mark, "anchor"


def _plain(part: str) -> str:
    return part[1:] if len(part) == 3 and part.startswith("\\\\") else part


def _in_class(body: str, start: int, end: int) -> Iterator[Slip]:
    first = start + 1 + (body[start + 1] == "^")
    yield start + 1, first, "^" * (first == start + 1), "negate a class"
    members = list(_MEMBER.finditer(body, first, end - 1))
    texts = [_plain(each[0]) for each in members]
    for found, text in zip(members, texts, strict=True):
        # What follows the first member could be read as a negation, or join a range.
        if len(members) > 1 and not body.startswith(("^", "-"), found.end()):
            yield *found.span(), "", "drop a member"
        others = _SHORTHANDS if text in _SHORTHANDS else {"0-9": ["1-9"], "1-9": ["0-9"]}.get(text)
        yield from ((*found.span(), new, "exchange") for new in others or () if new not in texts)
    # A hyphen stands for itself only at an end.
    at = end - 1 - (texts[-1:] == ["-"] and len(texts) > 1)
    for new, sample in _NEW_MEMBERS.items() if texts != ["-"] else ():
        if not any(_covers(text, sample) for text in texts):
            yield at, at, new, "add a member"


def _covers(member: str, character: str) -> bool:
    if member in _SHORTHANDS:
        return re.match(member, character) is not None
    if len(member) == 3 and member[1] == "-":
        return member[0] <= character <= member[2] or (member, character) == ("1-9", "0")
    return member.lstrip("\\") == character
