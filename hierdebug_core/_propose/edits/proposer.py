"""Offers the families' edits to the search, a few lines and one effort at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.constants import Constant
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.signs import Lead
from hierdebug_core._evidence.situation import SuspectFunction
from hierdebug_core._propose.edits.search import propose_constant_edits, propose_edits
from hierdebug_core._propose.proposal import Offer, Proposal, Proposer, SuspectConstant
from hierdebug_core._protocol.replies import Place

# About the best prior that each effort yields, so that it is asked for in time.
_EFFORT_PRIORS = (0.5, 0.03, 0.002)
_CONSTANT_PRIOR = 0.1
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
        for lead, score in evidence.ranking.scores.items() if thorough else ():
            if lead.constant:
                make = partial(_constant_edits, lead, lead.constant, min(score, 1), budget)
                yield Offer(min(score, 1) * _CONSTANT_PRIOR, make)


def _edits(
    suspect: SuspectFunction, budget: Budget, effort: int, evidence: Evidence
) -> list[Proposal]:
    return propose_edits(suspect, evidence.failures, effort=effort, stop=budget.is_spent)


def _constant_edits(
    lead: Lead, constant: Constant, suspicion: float, budget: Budget, evidence: Evidence
) -> list[Proposal]:
    reader, failures = evidence.suspects[lead.function.key], evidence.failures
    edits = propose_constant_edits(reader, lead.read_at, constant, failures, stop=budget.is_spent)
    suspect = SuspectConstant(Place(lead.statement.source.path, lead.line), suspicion)
    return [replace(each, constant=suspect) for each in edits]
