"""Fits the weights of the edit families' signs."""

import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from hierdebug_core import Cancellation
from hierdebug_core._surface.edits import signs
from realcode_bench._fitting.edit_options import Options, options_of
from realcode_bench._fitting.faults import Sort, training_faults
from realcode_bench._fitting.linear import Choice, Fitted, fit

SHARES: dict[Sort, float] = {"Real changes": 0.45, "Planted slips": 0.45, "Everyday mistakes": 0.1}
"""Of the faults, by weight. Releases hold few of the mistakes that are mended before a commit.

The everyday ones are few, and with a larger share the fit only learns them by heart.
"""

STATED = {
    # Only a run shows these, so no example moves them.
    signs.ANSWERS_ERROR: 3.5,
    signs.PREVENTS_ERROR: 3.5,
    signs.CATCHES_ERROR: 1.5,
    signs.MAY_ANSWER_ERROR: 1.0,
    signs.HIDES_ERROR: -1.0,
    signs.NAMED_IN_ERROR: 2.0,
    signs.EXPECTED: 2.0,
    signs.IN_FAILURE: 1.5,
    signs.IN_INPUT: 0.5,
    signs.SETS_INPUT_APART: 4.0,
    signs.WAS_TESTED: 5.0,
    signs.LACKS_INPUT: 3.5,
    signs.NEW_TYPE: 4.5,
    signs.NEARLY_EQUAL: 6.0,
    signs.CLOSES_GAP: 0.5,
    signs.CONVERTS_VALUE: 3.5,
    signs.CORRECTS_TEXT: 6.0,
    signs.MATCHES_INPUT: 1.5,
    signs.MISSES_INPUT: -2.0,
    signs.SHARED_DEFAULT: 6.0,
    signs.UNQUOTED: -4.5,
    # Nor these.
    signs.IN_EVERY_PLACE: -1.5,
    signs.IN_SOME_PLACES: -2.5,
    signs.PAIRED_IN_A_LINE: -2.5,
    signs.PAIRED: -3.5,
    # The text shows a type now and then, so these are only where the fit starts.
    signs.SUITS: 1.0,
    signs.ODD_TYPE: -2.0,
    signs.SAME_TYPE: 0.7,
    signs.OTHER_TYPE: -2.5,
    # Few faults are at a round number or in an operator, so these too need a start.
    signs.AS_OPERATORS_DO: 2.0,
    signs.UNROUNDS: -3.0,
}
# A planted variable is of any type, but a person's slip is usually of the right one.
_NOT_FITTED = (signs.SAME_TYPE, signs.OTHER_TYPE)
_PENALTY = 1.5
_SAMPLED = 60_000
_LEAST_WEIGHT = 0.02
_FOLDS = 3


def fit_edits(cancellation: Cancellation) -> Fitted:
    options = options_of(training_faults(cancellation), cancellation)
    return Fitted(fitted(options), "\n".join(comparison(options, held_out_log_odds(options))))


def fitted(options: Options) -> dict[str, float]:
    return _fit(options, _sampling(options), np.ones(len(options.faults), dtype=bool))


def _sampling(options: Options) -> Any:
    """Each row's chance to be fitted on: most are wrong, and the plainly wrong teach little."""
    labels = np.unique([label[0] for label in options.labels], return_inverse=True)[1]
    kinds = labels[options.label]
    sizes, rights = np.bincount(kinds), np.bincount(kinds, options.is_right) + 1
    by_kind = (_SAMPLED / 4 * rights / rights.sum() / sizes)[kinds]
    rough = _fit(options, by_kind, np.ones(len(options.faults), dtype=bool))
    worth = expit(options.log_odds(rough)) ** 0.75
    return _SAMPLED * worth / worth.sum()


def _weights_of_faults(options: Options) -> Any:
    weights = np.array([fault.weight for fault in options.faults])
    sorts = np.array([fault.sort for fault in options.faults])
    # A real change counts once, which is what the penalty is set against.
    total = weights[sorts == "Real changes"].sum() / SHARES["Real changes"]
    for sort in set(sorts):
        weights[sorts == sort] *= SHARES[sort] * total / weights[sorts == sort].sum()
    return weights


def _fit(options: Options, sampling: Any, is_used: Any) -> dict[str, float]:
    """Each edit is a question of yes or no, so its prior can be had without making its rivals."""
    chances = np.where(options.is_right, 1, np.minimum(sampling, 1))
    is_drawn = np.random.default_rng(0).random(len(chances)) < chances
    weights = _weights_of_faults(options)[options.fault] / chances
    choices = [
        Choice([{}, options.features(row)], [int(options.is_right[row])], weights[row])
        for row in np.flatnonzero(is_drawn & is_used[options.fault]).tolist()
    ]
    names = {name for choice in choices for name in choice.options[1]}
    fixed = {name: STATED.get(name, 0.0) for name in names if name.endswith(_NOT_FITTED)}
    bounds = {name: (weight, weight) for name, weight in fixed.items()}
    found = fit(choices, penalty=_PENALTY, centre=STATED, bounds=bounds)
    return {name: round(at, 2) for name, at in found.items() if abs(at) >= _LEAST_WEIGHT}


def held_out_log_odds(options: Options) -> Any:
    """Each row's, by weights that were fitted without its package."""
    folds = np.array([zlib.crc32(fault.package.encode()) % _FOLDS for fault in options.faults])
    sampling, found = _sampling(options), np.zeros(len(options.fault))
    for fold in range(_FOLDS):
        scores = options.log_odds(_fit(options, sampling, folds != fold))
        found = np.where(folds[options.fault] == fold, scores, found)
    return found


def ranks_of(options: Options, scores: Any) -> Any:
    """For each fault, the place of its fix among its lines' edits; 0 if it is not among them."""
    count, right = len(options.faults), options.is_right
    best = np.full(count, -np.inf)
    np.maximum.at(best, options.fault[right], scores[right])
    ahead = (scores > best[options.fault]) + (scores == best[options.fault]) / 2
    return np.where(best > -np.inf, 1 + np.bincount(options.fault, ahead * ~right, count), 0)


def comparison(options: Options, held_out: Any) -> Iterator[str]:
    """Two tables in Markdown: the orders, and how well the priors are calibrated."""
    shuffled = np.random.default_rng(0).random(len(held_out))
    sorts = np.array([fault.sort for fault in options.faults])
    yield "| Faults | Fix is offered | Order | Top 1 | Top 10 | Mean reciprocal rank |"
    yield "|---|---|---|---|---|---|"
    for faults, chosen in ((sort, sorts == sort) for sort in SHARES if sort in sorts):
        for order, scores in (("Learned", held_out), ("Random", shuffled)):
            ranks = (every := ranks_of(options, scores)[chosen])[every > 0]
            yield (
                f"| {faults} | {len(ranks)} of {len(every)} | {order} | {np.mean(ranks <= 1):.0%} "
                f"| {np.mean(ranks <= 10):.0%} | {np.mean(1 / ranks):.2f} |"
            )
    yield "\n| Prior | Mean prior | Share that are the fix |\n|---|---|---|"
    priors, weights = expit(held_out), _weights_of_faults(options)[options.fault]
    for low, high in pairwise((0, 0.0001, 0.001, 0.01, 0.1, 1)):
        if (rows := (low < priors) & (priors <= high)).any():
            said, seen = (
                np.average(each[rows], weights=weights[rows]) for each in (priors, options.is_right)
            )
            yield f"| {low} to {high} | {said:.2g} | {seen:.2g} |"
