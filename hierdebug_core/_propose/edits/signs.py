"""What speaks for or against an edit, by name, and the prior that the fitted weights make of it."""

import math
from functools import lru_cache

from hierdebug_core._rank.weights import weigh

MODEL = "edits"

Signs = tuple[str, ...]
"""An empty name stands for nothing, and one that is given twice counts twice."""
Label = tuple[str, ...]
"""An edit's kind, then its sub-kind, then its signs."""

NEVER = "never"
"""A sign that rules the edit out."""
IN_DOCSTRING = "in the docstring"

# Only a run shows these, so their weights are stated in the fitting code.
ANSWERS_ERROR = "run: answers the exception raised here"
PREVENTS_ERROR = "run: checks for the cause of the exception raised here"
CATCHES_ERROR = "run: catches the exception raised here"
MAY_ANSWER_ERROR = "run: may answer the exception"
HIDES_ERROR = "run: hides a type error"
NAMED_IN_ERROR = "run: the error names it"
EXPECTED = "run: the test expects it"
IN_FAILURE = "run: the failure holds it"
IN_INPUT = "run: the test's input holds it"
SETS_INPUT_APART = "run: the failing input holds it, and no passing one"
WAS_TESTED = "run: the failing test tried this very value"
LACKS_INPUT = "run: the table lacks a key that the test uses"
NEW_TYPE = "run: only a failing test gives a value of this type"
NEARLY_EQUAL = "run: the failing test's text would then match the literal"
CLOSES_GAP = "run: makes up the difference from the expected value"
CONVERTS_VALUE = "run: turns the actual value into the expected one"
CORRECTS_TEXT = "run: gives the expected text"
MATCHES_INPUT = "run: a failing input is such"
MISSES_INPUT = "run: no failing input is such"
SHARED_DEFAULT = "run: a mutable default was read"
UNQUOTED = "run: no failure quotes the message"
# Combined edits are not fitted either: the training data has one fault at a time.
IN_EVERY_PLACE = "combined: repeated in every place"
IN_SOME_PLACES = "combined: repeated in some places"
PAIRED = "combined: two edits"
PAIRED_IN_A_LINE = "combined: two edits to one line"
# `LIMIT = 99` passes the same tests as `>= LIMIT`, but the round number is the one that was meant.
UNROUNDS = "moves a round number by one or two"
AS_OPERATORS_DO = "does what an operator's method should"
# The text shows these now and then, and a run nearly always.
SUITS = "type suits"
ODD_TYPE = "type is a class that may not suit"
SAME_TYPE = "same type"
OTHER_TYPE = "other type"


def kind_for(kind: str, signs: Signs) -> str:
    """An edit that takes its text from the failing input is a kind of its own.

    The weights of the usual kind are for text that is guessed, which is seldom right.
    """
    is_shown = not {SETS_INPUT_APART, WAS_TESTED, LACKS_INPUT}.isdisjoint(signs)
    return "from-input" if is_shown else kind


def when(holds: object, sign: str) -> str:
    return sign if holds else ""


def doublings(sign: str, count: int) -> Signs:
    """The sign once for each doubling, as a chance is shared among `count` things."""
    return (sign,) * round(math.log2(max(count, 1)))


def features_of(label: Label) -> dict[str, int]:
    kind, variety = label[:2]
    features = features_of_signs(kind, label[2:]) | {"any edit": 1, kind: 1}
    return features | {f"{kind}: {variety}": 1} if variety else features


def features_of_signs(kind: str, signs: Signs) -> dict[str, int]:
    """A sign has a weight that all kinds share, and one for each kind on top of that."""
    features: dict[str, int] = {}
    for sign in filter(None, signs):
        features[sign] = features[f"{kind}, {sign}"] = features.get(sign, 0) + 1
    return features


def log_odds(label: Label, place: Signs) -> float:
    return _of_label(label) + _of_place(label[0], place)


@lru_cache(maxsize=1 << 14)
def _of_label(label: Label) -> float:
    return weigh(MODEL, features_of(label))


@lru_cache(maxsize=1 << 12)
def _of_place(kind: str, place: Signs) -> float:
    return weigh(MODEL, features_of_signs(kind, place))


def weight_of(sign: str) -> float:
    return weigh(MODEL, {sign: 1})


def chance(logarithm_of_odds: float) -> float:
    return 1 / (1 + math.exp(-max(logarithm_of_odds, -100)))
