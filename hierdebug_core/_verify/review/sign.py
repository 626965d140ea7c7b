"""What the review notices, and how that adds up to a confidence."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hierdebug_core._rank.weights import weigh
from hierdebug_core._results import Confidence

LEAST_CHANCE, HIGH_CHANCE = 0.5, 0.9
CHIEF_RIVALS = 2
"""An edit is weighed against this many others, both in a run and when the weights are fitted."""
UNKNOWN_RIVALRY = 0.25
"""How much another edit counts where it is not known whether the two behave alike.

In training, such a rival of a right edit was itself right more often than not.
"""
# In the logarithm of the odds. A sign that weighs less is not worth a sentence.
_NOTABLE = 0.25
# The median on real bugs. It stands in where nobody has looked for other edits.
_USUAL_PASSING_EDITS = 3
_MOST_DOUBTS = _MOST_SUPPORTS = 3


class Sign(NamedTuple):
    name: str
    value: float
    doubt: str = ""
    """A sentence that a person can check, for when the sign counts against the patch."""
    support: str = ""
    """The same, for when it does not."""

    @property
    def weight(self) -> float:
        return weigh("review", {self.name: self.value})


def odds_of(signs: Iterable[Sign]) -> float:
    """Against the true fix being none of the patches at hand."""
    return math.exp(sum(sign.weight for sign in signs))


def chance_of(odds: float, rivals: Iterable[float]) -> float:
    """That the fix is this patch, and neither a rival nor something that nobody has found."""
    return odds / (1 + odds + sum(rivals))


def chance_of_foreign_edit(signs: Sequence[Sign]) -> float:
    """Never high: the weights were fitted on the search's edits, so they can't vouch for others."""
    odds = odds_of([*signs, Sign("passing_edits", math.log(_USUAL_PASSING_EDITS))])
    return min(chance_of(odds, ()), math.nextafter(HIGH_CHANCE, 0))


def doubts_in(signs: Iterable[Sign]) -> list[str]:
    """The gravest first."""
    against = (sign for sign in signs if sign.doubt and sign.weight < -_NOTABLE)
    return [sign.doubt for sign in sorted(against, key=lambda sign: sign.weight)]


def confidence_from(signs: Sequence[Sign], chance: float, first: Sequence[str] = ()) -> Confidence:
    """`first` are further doubts, such as those that rival patches raise."""
    in_favour = (sign for sign in signs if sign.support and sign.weight >= 0)
    supports = [sign.support for sign in sorted(in_favour, key=lambda sign: -sign.weight)]
    doubts = [*first, *doubts_in(signs)][:_MOST_DOUBTS]
    supports = supports[: _MOST_SUPPORTS if chance >= LEAST_CHANCE else 0]
    return Confidence(
        level="high" if chance >= HIGH_CHANCE else "medium" if chance >= LEAST_CHANCE else "low",
        reasons=(*supports, *doubts) if chance >= HIGH_CHANCE else (*doubts, *supports),
        signs={sign.name: sign.value for sign in signs if sign.value},
    )
