"""Keeps secrets, and the mask that stands for them, out of proposed edits."""

from collections.abc import Iterable, Iterator
from functools import partial

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._evidence.suspicion import Clue
from hierdebug_core._propose.proposal import Offer, Proposal, Proposer


class WithoutSecrets(Proposer):
    """Drops another proposer's edits that would write a secret into the code.

    They arise because edits copy what a test expects, which may have come from the environment.
    """

    def __init__(self, proposer: Proposer, secrets: Secrets) -> None:
        self._proposer = proposer
        self._secrets = secrets

    def offers(self, evidence: Evidence, budget: Budget, *, thorough: bool) -> Iterable[Offer]:
        for offer in self._proposer.offers(evidence, budget, thorough=thorough):
            yield offer._replace(make=partial(self._made, offer))

    def _made(self, offer: Offer, evidence: Evidence) -> Iterator[Proposal | Clue]:
        for each in offer.make(evidence):
            if isinstance(each, Clue) or not self._gives_away(each):
                yield each

    def _gives_away(self, proposal: Proposal) -> bool:
        # A deduced edit takes its words from the project, and a guess may from a test's input.
        edits = () if proposal.is_deduced else proposal.edits.items()
        return writes_secret(proposal, self._secrets) or any(
            self._secrets.would_be_written_in_part((e.text for e in replacements), source.text)
            for source, replacements in edits
        )


def writes_secret(proposal: Proposal, secrets: Secrets) -> bool:
    return any(
        secrets.would_be_written((each.text for each in replacements), source.text)
        for source, replacements in proposal.edits.items()
    )
