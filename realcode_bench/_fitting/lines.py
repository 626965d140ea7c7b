"""Fits the weights by which suspect lines are ranked."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hierdebug_core import Cancellation, HierdebugError, Settings
from hierdebug_core._surface.suspects import FEATURES_VERSION, Described, describe_suspects
from realcode_bench._bugs.realbugs import RealBug
from realcode_bench._corpus.bug import Bug
from realcode_bench._fitting.linear import Choice, Fitted, fit
from realcode_bench._fitting.training import training_bugs
from realcode_bench._runs.cache import cached
from realcode_bench._runs.processes import temporary_folder

_PENALTY = 4.0
_TOPS = (1, 5, 10)

# Where each weight starts. One that no training bug shows stays there: those bugs have no history
# and one failing test, and no search is run on them. A weight multiplies suspicion by e to it.
STARTING_WEIGHTS = {
    # With these two, suspicion starts as the square of Ochiai's coefficient.
    "failing_share": 1.0,
    "passing_tests": -1.0,
    # The features are the logarithms of the factors that `History` gives.
    "changed_lately": 1.5,
    "reads_changed": 0.7,
    "chosen": 1.0,
    "on_import": -1.0,
    "only_describes": -2.0,
    "of_unused_class": -2.0,
    "as_in_passing_tests": -1.5,
    "outside_slice": -0.7,
    "forced": 0.35,
    # What the best edit of the line did for a failing test. These are rounded from a fit to whole
    # searches on the training bugs, which take too long to repeat here.
    "edit_passes": 3.8,
    "edit_fixes": 2.0,
    "edit_nears": 0.9,
    "edit_alters": 0.2,
    # For ordering edits. The first is for one whose line no failing test ran.
    "edit_unseen": -4.6,
    # A caller can often make up for its callee's fault, so the callee gets the benefit of a tie.
    "edit_depth": 0.09,
    # It changes what a function did in a passing test.
    "edit_disturbs": -0.5,
}


class Example(NamedTuple):
    """A bug's suspects, and where its fault is."""

    package: str
    suspects: Sequence[Described]
    file: str
    fault_lines: Sequence[int]

    def choice(self) -> Choice:
        right = [
            index
            for index, each in enumerate(self.suspects)
            if each.file == self.file and not set(each.lines).isdisjoint(self.fault_lines)
        ]
        return Choice([each.features for each in self.suspects], right)

    def shows_fault(self, suspect: Described) -> bool:
        """As strict as the benchmark: another line of a faulty statement does not count."""
        return suspect.file == self.file and suspect.line in self.fault_lines

    def rank(self, weights: Mapping[str, float]) -> float:
        def order(each: Described) -> tuple[float, str, int]:
            total = sum(value * weights.get(name, 0) for name, value in each.features.items())
            return -total, each.file, each.line

        ranked = enumerate(sorted(self.suspects, key=order), 1)
        return next((rank for rank, each in ranked if self.shows_fault(each)), math.inf)

    def chance_at_random(self, top: int) -> float:
        count = len(self.suspects)
        top, others = min(top, count), count - sum(map(self.shows_fault, self.suspects))
        return 1 - math.comb(others, top) / math.comb(count, top)


def fit_lines(python: str, cancellation: Cancellation) -> Fitted:
    examples = gather(python, cancellation)
    return Fitted(fit_to(examples), cross_validate(examples))


def gather(python: str, cancellation: Cancellation) -> list[Example]:
    """Takes some seconds for each bug that is not in the cache yet."""
    return [
        Example(bug.package, _suspects_of(bug, python, cancellation), bug.file, bug.fault_lines)
        for bug in training_bugs()
    ]


def fit_to(examples: Iterable[Example]) -> dict[str, float]:
    choices = [choice for each in examples if (choice := each.choice()).right]
    return fit(choices, penalty=_PENALTY, centre=STARTING_WEIGHTS)


def cross_validate(examples: Sequence[Example]) -> str:
    """Ranks each package's bugs with weights that were fitted to the other packages."""
    ranks: list[float] = []
    for package in {each.package for each in examples}:
        weights = fit_to(each for each in examples if each.package != package)
        ranks += (each.rank(weights) for each in examples if each.package == package)
    lines = [f"{len(ranks)} bugs. In {ranks.count(math.inf)}, no suspect is a faulty line."]
    for top in _TOPS:
        at_random = sum(each.chance_at_random(top) for each in examples)
        lines.append(f"Top {top}: {sum(r <= top for r in ranks)}, at random {at_random:.0f}")
    return "\n".join(lines)


def _suspects_of(bug: Bug | RealBug, python: str, cancellation: Cancellation) -> list[Described]:
    def fill(folder: Path) -> None:
        bug.prepare(python, cancellation)
        with temporary_folder("fit") as root:
            settings = Settings(python=python, model="none")
            request = bug.lay_out(root, settings, cancellation, hidden_tests=False)
            suspects = describe_suspects(request, cancellation)
        (folder / "suspects.json").write_text(json.dumps(suspects), "utf-8")

    key = [str(FEATURES_VERSION), python, bug.model_dump_json()]
    try:
        folder = cached("suspects", key, fill, cancellation)
    except HierdebugError as error:
        # It counts as a miss, and is tried again next time.
        print(f"{bug.id} is left out: {error}", file=sys.stderr)
        return []
    return [Described(*each) for each in json.loads((folder / "suspects.json").read_bytes())]
