"""Every edit that the families offer for some faults, and which of them are the fixes."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hierdebug_core import Cancellation
from hierdebug_core._surface.edits import SuspectFunction, options_for, signs
from hierdebug_core._surface.source import function_at
from realcode_bench._fitting.faults import Fault

_EVERY_EFFORT = 2
_MOST_LINES = 3
"""Longer statements would take most of the time. One more lets a short statement move."""


@dataclass(frozen=True)
class Options:
    """There are millions, so each is a row of arrays that point into the lists."""

    faults: list[Fault]
    labels: list[signs.Label]
    places: list[tuple[str, signs.Signs]]
    """Each with the kind of the edit."""
    fault: Any
    label: Any
    place: Any
    is_right: Any

    def features(self, row: int) -> Mapping[str, float]:
        label, place = self.labels[self.label[row]], self.places[self.place[row]]
        return signs.features_of(label) | signs.features_of_signs(*place)

    def log_odds(self, weights: Mapping[str, float]) -> Any:
        def weigh(features: Mapping[str, float]) -> float:
            return sum(value * weights.get(name, 0.0) for name, value in features.items())

        of_labels = np.array([weigh(signs.features_of(each)) for each in self.labels])
        of_places = np.array([weigh(signs.features_of_signs(*each)) for each in self.places])
        return of_labels[self.label] + of_places[self.place]


def options_of(faults: Iterable[Fault], cancellation: Cancellation) -> Options:
    kept: list[Fault] = []
    labels: dict[signs.Label, int] = {}
    places: dict[tuple[str, signs.Signs], int] = {}
    rows = array("i")
    for fault in faults:
        cancellation.check()
        if not 0 < len(fault.lines) <= _MOST_LINES + (fault.sort == "Everyday mistakes"):
            continue
        if not (function := function_at(fault.source, fault.lines[0])):
            continue
        suspect = SuspectFunction(function=function, lines=dict.fromkeys(fault.lines, 1.0))
        every = list(options_for(suspect, (), _EVERY_EFFORT))
        # A message is reworded often, but seldom to make a test pass.
        options = [each for each in every if signs.UNQUOTED not in each.place]
        if len(options) <= len(every) / 2:
            continue
        for _, _, edit, place in options:
            label = labels.setdefault(edit.label, len(labels))
            at = places.setdefault((edit.kind, place), len(places))
            rows.extend((len(kept), label, at, fault.is_fixed_by(edit.replacements)))
        kept.append(fault)
    of_fault, of_label, of_place, is_right = np.array(rows, dtype=np.int32).reshape(-1, 4).T
    return Options(kept, [*labels], [*places], of_fault, of_label, of_place, is_right == 1)
