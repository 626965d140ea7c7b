"""The edits still to be tried on one version of the code, likeliest first."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from heapq import heapify, heappop, heappush
from itertools import count

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.suspicion import Clue
from hierdebug_core._propose.proposal import Offer, Proposal
from hierdebug_core._protocol.replies import Place
from hierdebug_core._rank.ranker import Features, likelihood
from hierdebug_core._verify.candidate import Candidate
from hierdebug_core._verify.constants import constant_edit

_SMALL_WAVE, _LEAST_SHARE_OF_WAVE = 16, 0.25
# A new process costs as much as dozens of forks.
_IMPORT_DISCOUNT, _IMPORT_COST = 0.03, 24
# Such an edit already agrees with the tests' values, unlike the others of its prior.
_SYNTHESISED = 100
_HASTENED = 8


@dataclass(frozen=True, kw_only=True, eq=False)
class Scored(Candidate):
    draft: Proposal
    features: Features
    screened: bool = False
    """Whether it has been past the nodes' cases, and so has been counted."""

    @classmethod
    def of(cls, proposal: Proposal, evidence: Evidence) -> "Scored":
        suspect = evidence.suspect_at.get(proposal.place)
        features = Features(proposal.prior, None)
        if proposal.is_deduced:
            features = Features(proposal.prior, 1.0)
        elif proposal.constant:
            features = Features(proposal.prior, proposal.constant.suspicion)
        elif suspect:
            features = Features(proposal.prior, suspect.lines[proposal.place.line], suspect.depth)
        readers = proposal.functions or ([suspect.function] if suspect else [])
        if not readers or any(each.key in evidence.on_import_only for each in readers):
            return cls(draft=proposal, features=features, needs_import=True)
        if proposal.functions:
            return cls(draft=proposal, features=features)
        edit = constant_edit(proposal)
        return cls(draft=proposal, features=features, needs_import=not edit, rebinding=edit)

    @property
    def score(self) -> float:
        return likelihood(self.features)


class Queue:
    def __init__(self, evidence: Evidence, offers: Iterable[Offer], budget: Budget) -> None:
        self.evidence = evidence
        self._budget = budget
        self._heap: list[tuple[float, int, Scored | Offer]] = []
        self._arrival = count()
        self._hastened: set[Place] = set()
        for offer in offers:
            self.push(offer, offer.score)

    def __bool__(self) -> bool:
        return bool(self._heap)

    @property
    def best_score(self) -> float:
        """An estimate, where edits that have not been made yet come next."""
        return -self._heap[0][0] if self._heap else 0.0

    def take(self, size: float) -> list[Scored]:
        """Stops short before having more edits made, which costs more than trying a part of the
        wave."""
        taken: list[Scored] = []
        enough = max(size * _LEAST_SHARE_OF_WAVE, _SMALL_WAVE)
        while size > 0 and self._heap and not self._budget.is_spent():
            item = self._heap[0][2]
            if isinstance(item, Offer) and len(taken) >= enough:
                break
            heappop(self._heap)
            if isinstance(item, Offer):
                self._accept(item)
            else:
                taken.append(item)
                size -= _IMPORT_COST if item.needs_import else 1
        return taken

    def add(self, candidate: Scored) -> None:
        urgency = _SYNTHESISED if candidate.draft.kind == "synthesis" else 1
        urgency *= _HASTENED if candidate.draft.place in self._hastened else 1
        cost = _IMPORT_DISCOUNT if candidate.needs_import and candidate.draft.is_guess else 1
        self.push(candidate, candidate.score * urgency * cost)

    def push(self, item: Scored | Offer, priority: float) -> None:
        heappush(self._heap, (-priority, next(self._arrival), item))

    def update(self, evidence: Evidence) -> None:
        """Takes in more evidence about the same version, and scores the waiting edits anew."""
        self.evidence = evidence
        for index, (priority, arrival, item) in enumerate(self._heap):
            if not isinstance(item, Scored) or item.draft.is_deduced or item.draft.constant:
                continue
            if suspect := evidence.suspect_at.get(item.draft.place):
                suspicion = suspect.lines[item.draft.place.line]
                if suspicion != item.features.suspicion:
                    new = replace(item, features=item.features._replace(suspicion=suspicion))
                    self._heap[index] = (priority * new.score / item.score, arrival, new)
        heapify(self._heap)

    def hasten(self, place: Place) -> None:
        """Moves a line's edits up the queue. Their scores, which rank fixes, stay as they are."""
        if place in self._hastened:
            return
        self._hastened.add(place)
        for index, (priority, arrival, item) in enumerate(self._heap):
            if isinstance(item, Scored) and item.draft.place == place:
                self._heap[index] = (priority * _HASTENED, arrival, item)
        heapify(self._heap)

    def _accept(self, offer: Offer) -> None:
        made = list(offer.make(self.evidence))
        if clues := [each for each in made if isinstance(each, Clue)]:
            self.update(self.evidence.with_clues(clues))
        for each in made:
            if isinstance(each, Proposal):
                self.add(Scored.of(each, self.evidence))
