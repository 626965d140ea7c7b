"""Finds the part of a value that differs from what was expected, so that only that is followed."""

from __future__ import annotations

import re
from collections import deque
from itertools import islice
from typing import Any, NamedTuple

from ..._protocol.secrets import is_secret_name
from ..tracing.reading import SCALARS, attributes_of, has_library_repr
from ..tracing.values import describe, shared_start
from .events import NO_KEY, Attribute
from .writes import MISSING, is_plain_key, peek

_MOST_DEPTH, _MOST_ITEMS = 8, 10_000
_LONGEST_LABELLED = 200
_GAP = re.compile(r"[\s,;<>(){}]")
_SEQUENCES: tuple[Any, ...] = (list, tuple, deque)


class Part(NamedTuple):
    key: Any
    """`NO_KEY` once the item has been moved about."""
    value: Any


class Focus(NamedTuple):
    """What matters of a value. By default, all of it."""

    path: tuple[Part, ...] = ()
    span: tuple[int, int] | None = None
    """In the text that the path ends at."""
    is_identity: bool = False
    """Whether all that matters of that is which object it is."""

    def inner(self) -> Focus:
        return self._replace(path=self.path[1:])

    def within(self, key: Any, value: Any) -> Focus:
        """The same, as seen from the object that holds the value."""
        return (self if len(self.path) < _MOST_DEPTH else WHOLE)._prefixed(Part(key, value))

    def _prefixed(self, part: Part) -> Focus:
        return self._replace(path=(part, *self.path))

    def moved(self) -> Focus:
        """The same, in a value from which this one may have been copied, sorted or joined."""
        if not self.path or type(self.path[0].key) is not int:
            return self
        return self.inner().within(NO_KEY, self.path[0].value)


WHOLE, IDENTITY = Focus(), Focus(is_identity=True)


def wrong_part(actual: Any, expected: Any, depth: int = 0) -> tuple[Focus, Any]:
    """The first difference, and what was expected there."""
    texts = _plain(actual), _plain(expected)
    if type(texts[0]) in (str, bytes) and type(texts[0]) is type(texts[1]):
        return Focus(span=_differing_span(*texts)), expected
    for key, own, other in _pairs(actual, expected) if depth < _MOST_DEPTH else ():
        if own is MISSING or other is MISSING or _differ(own, other):
            focus, wanted = wrong_part(own, other, depth + 1)
            return focus.within(key, own), wanted
    return WHOLE, expected


def path_text(focus: Focus) -> str:
    """Empty unless every key is known."""
    keys = [part.key for part in focus.path]
    if any(key is NO_KEY for key in keys):
        return ""
    return "".join(f".{k}" if type(k) is Attribute else f"[{describe(k, 30)}]" for k in keys)


def text_around(value: Any, span: tuple[int, int] | None, width: int) -> str:
    """A text is shown from shortly before the span, if that would be cut off.

    The host knows a secret by its start, its end or its label. So the cut is made between words,
    is marked as pytest marks one, and never drops a label.
    """
    if span and type(value) is str and span[0] > width // 2:
        gap = _GAP.search(value, span[0] - width // 2, span[0])
        words = re.findall(r"[\w-]+", value[max(span[0] - _LONGEST_LABELLED, 0) : span[0]])
        if gap and not any(map(is_secret_name, words)):
            return describe("..." + value[gap.start() :], width)
    return describe(value, width)


def items_of(value: Any) -> list[Any]:
    """What a built-in container holds."""
    kind = type(value)
    if issubclass(kind, dict):
        return [*islice(dict.values(value), _MOST_ITEMS), *islice(dict.keys(value), _MOST_ITEMS)]
    base: Any = next((b for b in (*_SEQUENCES, set, frozenset) if issubclass(kind, b)), None)
    return list(islice(base.__iter__(value), _MOST_ITEMS)) if base else []


def holds(value: Any, item: Any) -> bool:
    return any(each is item for each in items_of(value))


def span_in(whole: Any, span: tuple[int, int], piece: Any) -> Focus | None:
    """What of a text's wrong span lies in a piece that it was made of.

    All of a piece that is not found in the text, and None for one that is only elsewhere.
    """
    whole, piece = _plain(whole), _plain(piece)
    text = str(piece) if type(piece) in (int, float) and type(whole) is str else piece
    is_alike = type(text) is type(whole) and type(text) in (str, bytes)
    if not is_alike or not text or text not in whole:
        return WHOLE
    start = whole.find(text, max(span[0] - len(text) + (span[0] < span[1]), 0))
    if start < 0 or start > span[1] - (span[0] < span[1]):
        return None
    inside = max(span[0] - start, 0), min(span[1] - start, len(text))
    return Focus(span=inside) if text is piece else WHOLE


def _plain(value: Any) -> Any:
    """The text of a subclass of `str`, whose own methods may do anything."""
    return str.__str__(value) if issubclass(type(value), str) else value


def _differing_span(actual: Any, expected: Any) -> tuple[int, int]:
    start = shared_start(actual, expected)
    return start, len(actual) - shared_start(actual[start:][::-1], expected[start:][::-1])


def _pairs(actual: Any, expected: Any) -> list[tuple[Any, Any, Any]]:
    kinds = type(actual), type(expected)
    if all(issubclass(kind, dict) for kind in kinds):
        keys = [*islice(dict.keys(actual), _MOST_ITEMS), *islice(dict.keys(expected), _MOST_ITEMS)]
        return [(k, peek(actual, k), peek(expected, k)) for k in keys if is_plain_key(k)]
    if all(issubclass(kind, _SEQUENCES) for kind in kinds):
        own, other = items_of(actual), items_of(expected)
        if len(own) < len(other):
            # What is there may well be right, and only in another place.
            return []
        return [(at, a, b) for at, (a, b) in enumerate(zip(own, [*other, MISSING]))]
    if all(issubclass(kind, (set, frozenset)) for kind in kinds):
        return [(NO_KEY, each, MISSING) for each in items_of(actual) if each not in expected]
    if kinds[0] is not kinds[1] or kinds[0] in SCALARS or has_library_repr(kinds[0]):
        return []
    wanted = attributes_of(expected)
    fields = attributes_of(actual).items()
    return [(Attribute(name), each, wanted[name]) for name, each in fields if name in wanted]


def _differ(one: Any, other: Any) -> bool:
    """The test is over, so running the user's `__eq__` can do no harm."""
    try:
        return one is not other and bool(one != other)
    except Exception:
        return describe(one, 2000) != describe(other, 2000)
