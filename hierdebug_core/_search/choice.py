"""Chooses among the patches that pass the tests, and says how sure that choice is."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.problem import turns_by
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._phrases import count
from hierdebug_core._results import Confidence, Disagreement
from hierdebug_core._runner.runner import Runner, Version
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._search.branch import Branch
from hierdebug_core._search.origin import (
    sign_of_many_edits,
    sign_of_suite,
    signs_in_origin,
    signs_of_rewiring,
)
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.review.behaviour import Behaviour, simplest_first
from hierdebug_core._verify.review.calls import CHANGES
from hierdebug_core._verify.review.guesses import signs_in_guess
from hierdebug_core._verify.review.review import Review, review
from hierdebug_core._verify.review.sign import (
    CHIEF_RIVALS,
    LEAST_CHANCE,
    UNKNOWN_RIVALRY,
    Sign,
    chance_of,
    confidence_from,
    odds_of,
)
from hierdebug_core._verify.review.tests import signs_in_failures
from hierdebug_core._verify.review.text import signs_of_undefined_names
from hierdebug_core._verify.suite_run import revealed_tests

TieBreaker = Callable[[Patch, Patch, Disagreement], bool]
"""Says whether the second patch is the better one."""

_MOST_REVIEWED, _MOST_REVEALED = 12, 20
# A patch that is this much less likely than an accepted one is not worth the time of a review.
_NEGLIGIBLE = 0.01
_CLEAR_SHARE = 0.7


@dataclass
class Reviewed:
    """What has been learnt about one passing patch."""

    review: Review
    outcomes: Hashable | None
    """Equal for patches that behave alike on the varied calls. None if none could be made."""
    further_failures: int
    """Of tests that the search does not work on."""
    is_preferred: bool = False
    """By the tie breaker."""


class Chooser:
    def __init__(
        self, runner: Runner, secrets: Secrets, evidence: Evidence, tie_breaker: TieBreaker | None
    ) -> None:
        self._runner, self._secrets = runner, secrets
        self._evidence = evidence
        self._tie_breaker = tie_breaker
        self._field: list[Branch] = []
        self._passing_edits = 0
        reports = evidence.problem.baseline.in_suite.values()
        self._passing_tests = sum(each.passed for each in reports)
        self.reviewed: dict[Branch, Reviewed] = {}

    def rank(self, evidence: Evidence, solutions: Sequence[Branch]) -> list[Branch]:
        """Those that are likely enough to be right, best first.

        The methods below judge each of `solutions` against the others.
        """
        self._evidence = evidence
        likeliest = sorted(solutions, key=lambda each: -odds_of(self._own_signs(each)))
        least = _NEGLIGIBLE * max(map(self.odds, set(solutions) & self.reviewed.keys()), default=0)
        self._review(
            [
                each
                for each in likeliest[:_MOST_REVIEWED]
                if each not in self.reviewed and odds_of(self._own_signs(each)) >= least
            ]
        )
        reviewed = [each for each in solutions if each in self.reviewed]
        self._passing_edits = len({each.version.patch for each in reviewed})
        self._field = sorted(reviewed, key=lambda each: -self.odds(each))
        accepted = [each for each in self._field if self.chance(each) >= LEAST_CHANCE]
        # Those that are accepted together mostly behave alike, so the simplest is the best.
        return sorted(accepted, key=self._plainness)

    def decide(self, best: Branch) -> Branch:
        """`best`, unless the choice is close and the tie breaker prefers its chief rival."""
        if self._tie_breaker and self.is_contested(best):
            rival = self._rivals(best)[0]
            difference = self.disagreement(best, rival)
            if difference and self._tie_breaker(
                best.version.patch, rival.version.patch, difference
            ):
                self.reviewed[rival].is_preferred = True
                if self.chance(rival) >= LEAST_CHANCE:
                    return rival
                self.reviewed[rival].is_preferred = False
        return best

    def odds(self, branch: Branch) -> float:
        return odds_of(self._signs(branch))

    def chance(self, branch: Branch) -> float:
        return chance_of(self.odds(branch), self._rivalry(branch))

    def is_blind_guess(self, branch: Branch) -> bool:
        """Whether it could not be tried on other inputs, so that only rivals can cast doubt."""
        is_unwatched = any(each.name == "unwatched" for each in self.reviewed[branch].review.signs)
        return is_unwatched and any(edit.draft.is_guess for edit in branch.edits)

    def close_contenders(self) -> list[Branch]:
        """The likeliest patch and its chief rivals, if only they keep it from being accepted."""
        if not self._field or chance_of(self.odds(best := self._field[0]), ()) < LEAST_CHANCE:
            return []
        return [best, *self._rivals(best)[:CHIEF_RIVALS]]

    def count_against(self, branch: Branch, failures: int) -> None:
        """Further tests that it leaves failing, as do all that behave like it."""
        for each in self._field:
            if self._behaviour(each) == self._behaviour(branch):
                self.reviewed[each].further_failures += failures

    def is_contested(self, best: Branch) -> bool:
        """Whether much of the patches' likelihood lies with those that behave unlike `best`."""
        return self.odds(best) < _CLEAR_SHARE * (self.odds(best) + sum(self._rivalry(best)))

    def confidence(self, branch: Branch) -> Confidence:
        doubts = []
        if self.is_contested(branch):
            others = count(len(self._rivals(branch)), "other edit")
            doubts.append(f"The tests can't tell it from {others}, of which one may be right.")
        return confidence_from(self._signs(branch), self.chance(branch), doubts)

    def narrow(self, branch: Branch, version: Version) -> Review:
        """Judges the branch from now on by a part of its patch. Returns the review until now."""
        before = (known := self.reviewed[branch]).review
        (known.review,) = review(self._runner, self._secrets, self._evidence, [version])
        return before

    def alternatives(self, best: Branch | None) -> list[Branch]:
        """The others, with one of each behaviour before any that repeats a behaviour."""
        field = list(dict.fromkeys([*([best] if best else []), *self._field]))
        turns = turns_by((each, self._behaviour(each)) for each in field)
        patches = {each.version.patch: each for each in field[::-1]}
        others = (
            each for each in field if each is not best and patches[each.version.patch] is each
        )
        return sorted(others, key=turns.__getitem__)

    def disagreement(self, best: Branch, rival: Branch) -> Disagreement | None:
        """The simplest call found that tells the two apart."""
        ours, theirs = (self.reviewed[each].review.behaviour for each in (best, rival))
        others = theirs.by_call() if theirs else {}
        for call, _, new in simplest_first(ours.rows if ours else ()):
            other = others.get((call.function.key, call.arguments))
            if other and other.fingerprint != new.fingerprint and other.text != new.text:
                return Disagreement(call=call.text, with_fix=new.text, with_alternative=other.text)
        return None

    def _plainness(self, branch: Branch) -> tuple[float, ...]:
        """Least for the one to show. An edit that is no guess also comes with its reason."""
        is_guess = any(edit.draft.is_guess for edit in branch.edits)
        return (
            self._failures(branch),
            len(branch.edits),
            is_guess,
            -self.odds(branch) * branch.score,
        )

    def _rivals(self, branch: Branch) -> list[Branch]:
        """The best of each other behaviour that mends as many tests, best first."""
        found: dict[Hashable, Branch] = {}
        for each in self._field:
            if self._failures(each) <= self._failures(branch):
                found.setdefault(self._behaviour(each), each)
        return [each for kind, each in found.items() if kind != self._behaviour(branch)]

    def _failures(self, branch: Branch) -> int:
        return len(branch.failing or ()) + self.reviewed[branch].further_failures

    def _own_signs(self, branch: Branch) -> list[Sign]:
        """Those that cost no run."""
        failing = branch.failing or ()
        mended = [each for each in self._evidence.failures if each.test not in failing]
        signs = [*signs_in_origin(branch, len(mended)), *signs_in_failures(mended)]
        signs += signs_of_rewiring(branch, self._passing_tests)
        if not any(edit.draft.is_deduced for edit in branch.edits):
            signs += signs_of_undefined_names(branch.version.patch, mended)
        if all(edit.draft.is_guess for edit in branch.edits):
            signs += [*signs_in_guess(branch.version.patch), sign_of_suite(self._passing_tests)]
        return signs

    def _signs(self, branch: Branch) -> list[Sign]:
        signs = [*self._own_signs(branch), *self.reviewed[branch].review.signs]
        signs += [*self._unseen_changes(branch), sign_of_many_edits(self._passing_edits)]
        if self.reviewed[branch].is_preferred:
            signs.append(Sign("model_prefers", 1, support="The model prefers it to its rival."))
        return signs

    def _unseen_changes(self, branch: Branch) -> list[Sign]:
        """For a patch whose calls can't be varied, the least that those with an edit of it change.

        Otherwise one edit to a constant would rid a patch of the doubts about its other edits.
        """
        if self.reviewed[branch].review.behaviour:
            return []
        changes = (
            [Sign(sign.name, sign.value) for sign in known.review.signs if sign.name in CHANGES]
            for other, known in self.reviewed.items()
            if known.outcomes and _edits_of(other) & _edits_of(branch)
        )
        return max(changes, key=odds_of, default=[])

    def _review(self, branches: Sequence[Branch]) -> None:
        reviews = review(
            self._runner, self._secrets, self._evidence, [branch.version for branch in branches]
        )
        for branch, found in zip(branches, reviews, strict=True):
            self.reviewed[branch] = Reviewed(
                found, _outcomes_of(branch, found.behaviour), self._revealed_failures(branch)
            )
            branch.merit = min(odds_of(found.signs), 1)

    def _behaviour(self, branch: Branch) -> Hashable:
        return self.reviewed[branch].outcomes or branch.version.patch

    def _rivalry(self, branch: Branch) -> list[float]:
        """The odds of its chief rivals, as far as they are known to behave otherwise."""
        watched = self.reviewed[branch].outcomes
        return [
            self.odds(each) * (1 if watched and self.reviewed[each].outcomes else UNKNOWN_RIVALRY)
            for each in self._rivals(branch)[:CHIEF_RIVALS]
        ]

    def _revealed_failures(self, branch: Branch) -> int:
        """Many edits let a test file import. Its tests tell them apart."""
        baseline = self._evidence.problem.baseline
        mended = set(self._evidence.failing).difference(branch.failing or ())
        if mended.isdisjoint(baseline.suite.errors):
            return 0
        try:
            suite = self._runner.suite_of(branch.version, baseline.guarded)
        except StartFailed:
            return _MOST_REVEALED
        revealed = revealed_tests(baseline.suite, suite, mended)
        orders = [baseline.order(test) for test in revealed[:_MOST_REVEALED]]
        reports = self._runner.run_tests(orders, branch.version, baseline.guarded).reports
        return len(orders) - sum(not report.fails for report in reports)


def _outcomes_of(branch: Branch, behaviour: Behaviour | None) -> Hashable | None:
    if behaviour is None or not any(row.call.varied for row in behaviour.rows):
        return None
    if not behaviour.shows_the_edit:
        # All such patches would seem to agree. Only those that edit the same lines are likely to.
        return frozenset(edit.draft.place for edit in branch.edits)
    return tuple((call.arguments, new.fingerprint) for call, _, new in behaviour.rows)


def _edits_of(branch: Branch) -> set[Hashable]:
    return {(edit.draft.place, edit.draft.description) for edit in branch.edits}
