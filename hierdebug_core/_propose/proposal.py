"""A proposed edit, and the one interface between the search and whatever thinks of edits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.suspicion import Clue
from hierdebug_core._protocol.replies import Place
from hierdebug_core._source.functions import Function
from hierdebug_core._source.patch import Replacement
from hierdebug_core._verify.candidate import Draft
from hierdebug_core._verify.trial import Trial


class SuspectConstant(NamedTuple):
    place: Place
    suspicion: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Proposal(Draft):
    prior: float
    """How likely it is to be the fix, given that its line is at fault. Above 0, at most 1."""
    kind: str
    description: str
    """A phrase for a person, such as "`<` became `<=`"."""
    wants_trial: bool = False
    """Whether its proposer is to hear how it does on the real tests."""
    is_deduced: bool = False
    """Whether it follows from the failure, as from an exception's text, instead of being one of
    many guesses. Then `prior` is its chance outright, whatever the suspicion of its line."""
    mistake: str = ""
    """If it mends a well-known mistake, a sentence on what was wrong with the old code."""
    note: str = ""
    """Sentences for the message of a result that holds this edit."""
    constant: SuspectConstant | None = None
    """The one that it edits. No test is seen to run that, so `place` is a line that reads it."""

    @property
    def is_guess(self) -> bool:
        return not self.is_deduced and not self.mistake

    @classmethod
    def in_function(
        cls,
        function: Function,
        replacements: Sequence[Replacement],
        line: int,
        *,
        prior: float,
        kind: str,
        description: str,
    ) -> "Proposal":
        return cls(
            edits={function.source: replacements},
            place=Place(function.source.path, line),
            functions=(function,),
            prior=prior,
            kind=kind,
            description=description,
        )


class Offer(NamedTuple):
    """Proposals that are made only once nothing likelier is left to try."""

    score: float
    """About the likelihood of the best of them."""
    make: Callable[[Evidence], Iterable[Proposal | Clue]]
    """It is given the evidence as it stands by then."""


class Proposer:
    def offers(self, evidence: Evidence, budget: Budget, *, thorough: bool) -> Iterable[Offer]:
        """For one version of the code. It is not `thorough` where that version is a long shot."""
        return ()


class SlowProposer(Proposer, ABC):
    """One that works beside the search, and so is never waited for."""

    needs_a_core = False
    builds_on_edits = True
    """Whether it may be given code that already has a kept edit."""

    @abstractmethod
    def consider(self, evidence: Evidence) -> None:
        """Drops what it was doing and starts on this version. Returns at once."""

    @abstractmethod
    def take(self) -> list[Proposal]:
        """What it has thought of since the last call. Returns at once."""

    @property
    @abstractmethod
    def exhausted(self) -> bool:
        """Whether `take` will give nothing more for this version."""

    @abstractmethod
    def hear(self, proposal: Proposal, trial: Trial) -> None: ...

    def add_to(self, evidence: Evidence, budget: Budget) -> Evidence:
        """The evidence about the unchanged code, with whatever it can add by now."""
        return evidence
