"""Offers the families' edits to the search, a few lines and one effort at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.situation import SuspectFunction
from hierdebug_core._propose.edits.search import propose_edits, propose_import_time_edits
from hierdebug_core._propose.proposal import Offer, Proposal, Proposer

# About the best prior that each effort yields, so that it is asked for in time.
_EFFORT_PRIORS = (0.5, 0.03, 0.002)
_IMPORT_TIME_PRIOR = 0.02
_LINES_AT_ONCE = 30


class EditProposer(Proposer):
    def offers(self, evidence: Evidence, budget: Budget, *, thorough: bool) -> Iterator[Offer]:
        for suspect in evidence.suspects.values():
            lines = sorted(suspect.lines, key=lambda line: (-suspect.lines[line], line))
            for start in range(0, len(lines), _LINES_AT_ONCE):
                part = {line: suspect.lines[line] for line in lines[start : start + _LINES_AT_ONCE]}
                make = partial(_edits, replace(suspect, lines=part), budget)
                top = max(part.values())
                for effort, prior in enumerate(_EFFORT_PRIORS if thorough else _EFFORT_PRIORS[:1]):
                    yield Offer(top * prior, partial(make, effort))
                if thorough:
                    yield Offer(top * _IMPORT_TIME_PRIOR, partial(make, None))


def _edits(
    suspect: SuspectFunction, budget: Budget, effort: int | None, evidence: Evidence
) -> list[Proposal]:
    if effort is None:
        return propose_import_time_edits(suspect, evidence.failures, stop=budget.is_spent)
    return propose_edits(suspect, evidence.failures, effort=effort, stop=budget.is_spent)
