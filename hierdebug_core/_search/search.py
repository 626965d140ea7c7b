"""Repairs from the leaves up: keeps each edit that helps, and goes on from there.

Every kept edit starts a branch. The search always works on the branch whose next candidate is
likeliest to be part of the fix, so a wrong first step costs some time but never the fix.
"""

import math
from collections.abc import Callable, Iterator, Sequence

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.forcing import with_forced_values
from hierdebug_core._propose.proposal import SlowProposer
from hierdebug_core._protocol.replies import NOT_PASSING
from hierdebug_core._search.branch import Branch
from hierdebug_core._search.choice import Chooser, TieBreaker
from hierdebug_core._search.frontier import Gain
from hierdebug_core._search.queue import Scored
from hierdebug_core._search.scheduling import could_beat, overdue_ancestor, prospects
from hierdebug_core._search.tree import SearchParts, VersionTree
from hierdebug_core._verify.gate import Rejected, Verified
from hierdebug_core._verify.review.sign import HIGH_CHANCE
from hierdebug_core._verify.trial import Trial

MOST_EDITS = 9
# A rival lowers the confidence in a fix even if it is this much less likely.
_RIVAL_MARGIN = 0.1
_SETTLED_CHANCE = 0.75
# Edits whose odds are below these are seldom the fix, so they get only a share of the budget.
_LONG_SHOT, _SHARE_FOR_LONG_SHOTS = 0.0002, 0.25
# An easy bug is fixed before this, and so never waits for a model to load.
_SECONDS_BEFORE_PROPOSER = 1.5
# A local model and the search slow each other down. So the search goes first, for this share of
# the budget, and keeps the same share of the rest. Adding such a model then costs no fix.
_SHARE_BESIDE_LOCAL_MODEL = 0.2


class Search:
    def __init__(
        self,
        parts: SearchParts,
        evidence: Evidence,
        *,
        most_edits: int = MOST_EDITS,
        tie_breaker: TieBreaker | None = None,
        on_kept: Callable[[VersionTree], None] = lambda _: None,
    ) -> None:
        self.parts = parts
        self._budget, self._clock = parts.budget, parts.budget.clock
        self._most_edits = most_edits
        self._slow = next(
            (each for each in parts.proposers if isinstance(each, SlowProposer)), None
        )
        self._slow_branch: Branch | None = None
        self._started = self._clock.now()
        seconds, self._head_start = self._budget.seconds_left, _SECONDS_BEFORE_PROPOSER
        if self._slow and self._slow.needs_a_core:
            seconds = self._head_start = _SHARE_BESIDE_LOCAL_MODEL * seconds
        self._slow_due = self._started + self._head_start
        self._own_seconds = 0.0
        self._has_forced = False
        self._offered: set[Branch] = set()
        self._widely_tested: set[Branch] = set()
        self._compared: set[Branch] = set()
        self.tree = VersionTree(parts, evidence, on_kept)
        self._root = self.tree.root
        self.chooser = Chooser(parts.runner, parts.secrets, evidence, tie_breaker)
        self._long_shots_end = self._started + _SHARE_FOR_LONG_SHOTS * seconds
        self.gave_up = False
        """Whether it left edits untried because each was too unlikely."""

    def solutions(self) -> Iterator[Branch]:
        """Branches on which every goal passes, best first. It searches on when asked for more."""
        settle_by = math.inf
        while True:
            found = self.unoffered()
            if not found and self._demote_weaker_rivals():
                continue
            if not found:
                settle_by = math.inf
            elif settle_by == math.inf:
                settle_by = self._clock.now() + self._time_to_settle(found[0])
            in_time = not self._budget.is_spent() and self._clock.now() < settle_by
            if in_time and self._advance(found[0] if found else None):
                continue
            if not found and self._drop_a_broken_rival():
                continue
            if not found:
                return
            best = self.chooser.decide(found[0])
            self._offered.add(best)
            yield best

    def work_beside_model(self) -> bool:
        """Does a little work while a model is waited for. False if there is none worth doing."""
        if self._has_used_its_share() or self.gave_up:
            return False
        found = self.unoffered()
        return self._advance(found[0] if found else None, alone=True)

    def has_sure_fix(self) -> bool:
        return any(self.chooser.chance(each) >= HIGH_CHANCE for each in self.unoffered()[:1])

    def forced_evidence(self) -> Evidence:
        """About the unchanged code, with what forcing values on its nodes has shown."""
        if not self._has_forced:
            self._has_forced = True
            seconds = self._budget.seconds_left
            forced = with_forced_values(self.parts.runner, self.tree.evidence, seconds=seconds)
            self.tree.frontier_of(self._root).queue.update(forced)
        return self.tree.evidence

    def unoffered(self) -> list[Branch]:
        """The branches on which every goal passes and that are probably right, best first."""
        goals = set(self.tree.problem.goals)
        found = [
            branch
            for branch in self._root.living()
            if branch.failing is not None
            and goals.isdisjoint(branch.failing)
            and branch not in self._offered
        ]
        return self.chooser.rank(self.tree.evidence, found)

    def partial_fixes(self) -> list[Branch]:
        """The branches on which some goals pass and that are probably right, best first."""
        goals = set(self.tree.problem.goals)
        found = [
            branch
            for branch in self._root.living()
            if branch.failing is not None
            and not branch.guesses
            and 0 < len(goals.intersection(branch.failing)) < len(goals)
        ]
        return self.chooser.rank(self.tree.evidence, found)

    def drop(self, solution: Branch, verdict: Rejected) -> None:
        """Drops a solution that the gate turned down, and any branch that breaks the same test."""
        solution.dead, self.tree.problem = True, verdict.problem
        if verdict.broken_test is not None:
            self._drop_all_that_break(verdict.broken_test)

    def _drop_a_broken_rival(self) -> bool:
        """An edit that the gate would turn down must not cost another its confidence."""
        for branch in self.chooser.close_contenders():
            if branch not in self._widely_tested and not self._budget.is_spent():
                self._widely_tested.add(branch)
                if test := self.tree.trials.unsampled_test_broken_by(
                    self.tree.problem, branch.version
                ):
                    self._drop_all_that_break(test)
                    branch.dead = True
                    return True
        return False

    def _demote_weaker_rivals(self) -> bool:
        """An edit that mends fewer of the failing tests outside the sample is no real rival."""
        contenders = self.chooser.close_contenders()
        if self._compared.issuperset(contenders) or self._budget.is_spent():
            return False
        self._compared.update(contenders)
        problem = self.tree.problem
        mended = [
            self.tree.trials.unsampled_tests_mended_by(problem, each.version) for each in contenders
        ]
        for branch, count in zip(contenders, mended, strict=True):
            self.chooser.count_against(branch, max(mended) - count)
        return min(mended) < max(mended)

    def _drop_all_that_break(self, test: str) -> None:
        self.tree.trials.always_run(test)
        baseline = self.tree.problem.baseline
        orders = [baseline.order(test, stop_on=NOT_PASSING)]
        for branch in self._root.living():
            if branch.parent and branch.failing is not None and self._budget.seconds_left > 0:
                result = self.parts.runner.run_tests(orders, branch.version, baseline.guarded)
                branch.dead = not all(report.passed for report in result.reports)

    def go_on_from(self, solution: Branch, verdict: Verified) -> None:
        """Takes on the failing tests that were not in the sample, and that it leaves failing."""
        goals = set(self.tree.problem.goals)
        rivals = [
            each
            for each in self.chooser.reviewed
            if each is not solution and not each.children and goals.isdisjoint(each.failing or ())
        ]
        self.tree.problem = verdict.problem.with_roots()
        for each in self._root.living():
            if each in rivals:
                # It may well fix these too, so it is examined again.
                each.failing = each.frontier = None
            elif each.failing is not None:
                each.failing = [*each.failing, *verdict.new_goals]
        solution.frontier = None
        self._offered.discard(solution)

    def _time_to_settle(self, best: Branch) -> float:
        """The first patch that passes is often not the best, so we look a little further."""
        elapsed = self._clock.now() - self._started
        # Where it took several edits, a single one that does as much may still be waiting.
        is_plain = len(best.edits) == 1 and not best.failing
        doubtful = not is_plain or self.chooser.chance(best) < _SETTLED_CHANCE
        doubtful |= self.chooser.is_blind_guess(best)
        return min(max(2, elapsed), 8) if doubtful else min(max(0.25, elapsed / 2), 2)

    def _advance(self, best: Branch | None, *, alone: bool = False) -> bool:
        """Does a little work. False if there is none that could give a better fix than `best`.

        `alone` leaves the slow proposer out.
        """
        if best is None and self._is_forcing_due():
            self.forced_evidence()
        if best is None and not alone and self._consult_slow_proposer():
            return True
        margin = _RIVAL_MARGIN if best and self._needs_rivals(best) else 1.0
        open_branches = [
            (odds, branch)
            for branch, odds in prospects(self._root, narrow=self._slow_branch is not None)
            if self._has_work(branch) and (best is None or could_beat(branch, best, margin))
        ]
        if best is None and self._is_hopeless(open_branches):
            self.gave_up, open_branches = True, []
        if open_branches and (best or not self._must_make_way()):
            branch = max(open_branches, key=lambda entry: entry[0])[1]
            if best is None and branch.failing and (ancestor := overdue_ancestor(branch)):
                branch = ancestor if self._has_work(ancestor) else branch
            started = self._clock.now()
            self.tree.step(branch)
            seconds = self._clock.now() - started
            branch.seconds += seconds
            self._own_seconds += seconds
            return True
        if best is None and self._slow and not alone:
            self._slow_due = -math.inf
            self._clock.sleep(0.02)
            return self._slow_branch is None or not self._slow.exhausted
        return False

    def _needs_rivals(self, best: Branch) -> bool:
        is_unsure = len(best.edits) == 1 and self.chooser.chance(best) < HIGH_CHANCE
        return is_unsure or self.chooser.is_blind_guess(best)

    def _is_hopeless(self, open_branches: Sequence[tuple[float, Branch]]) -> bool:
        return (
            bool(open_branches)
            and self._clock.now() >= self._long_shots_end
            and max(odds for odds, _ in open_branches) < _LONG_SHOT
        )

    def _is_forcing_due(self) -> bool:
        """An easy bug falls to the first wave, in less time than forcing would take."""
        return not self._has_forced and (
            self.tree.frontier_of(self._root).waves > (self.tree.furthest is not None)
            or not self._has_work(self._root)
            or (self._slow is not None and self._clock.now() >= self._slow_due)
        )

    def _must_make_way(self) -> bool:
        return self._slow is not None and not self._slow.exhausted and self._has_used_its_share()

    def _has_used_its_share(self) -> bool:
        """A local model slows down badly beside other work, and by now it is the better bet."""
        if self._slow is None or not self._slow.needs_a_core:
            return False
        shared = self._clock.now() - self._started - self._head_start
        return self._own_seconds > self._head_start + _SHARE_BESIDE_LOCAL_MODEL * shared

    def _has_work(self, branch: Branch) -> bool:
        may_grow = len(branch.edits) < self._most_edits and not branch.is_closed
        if branch.failing is None:
            return branch.gain == Gain.FIXES or may_grow
        if not branch.failing or branch in self._offered or not may_grow:
            return False
        if branch.frontier is None:
            return any(each is not self._slow for each in self.parts.proposers)
        return bool(branch.frontier.queue)

    def _consult_slow_proposer(self) -> bool:
        """Tries what it has thought of since last time, if anything."""
        tree, proposer = self.tree, self._slow
        if proposer is None or self._clock.now() < self._slow_due:
            return False
        branch = self._branch_for(proposer)
        evidence = tree.frontier_of(branch).queue.evidence
        if branch is not self._slow_branch:
            self._slow_branch = branch
            proposer.consider(evidence)
        wave = [Scored.of(proposal, evidence) for proposal in proposer.take()]
        tree.try_wave(branch, wave)
        # Most candidates never meet a real test, so these get a trial of their own.
        asking = [each for each in wave if each.draft.wants_trial]
        trials = tree.trials.examine(tree.problem, branch.version, branch.failing or (), asking)
        for candidate, trial in zip(asking, trials, strict=True):
            if isinstance(trial, Trial):
                proposer.hear(candidate.draft, trial)
        if not wave and (more := proposer.add_to(tree.evidence, self._budget)) is not tree.evidence:
            tree.frontier_of(self._root).queue.update(more)
        return bool(wave)

    def _branch_for(self, proposer: SlowProposer) -> Branch:
        """The furthest, if what it still needs lies in another function than it has edited.

        Within one function, a proposer does better to start from the user's own text.
        """
        branch = self.tree.furthest
        if branch is None or branch.dead or not branch.failing:
            return self._root
        if len(branch.edits) >= self._most_edits or not proposer.builds_on_edits:
            return self._root
        edited = {function.key for each in branch.edits for function in each.draft.functions}
        first = next(iter(self.tree.frontier_of(branch).queue.evidence.suspects), None)
        return branch if first and first not in edited else self._root
