"""Takes the model's edit through a trial, the gate and the review, and says how each went."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._propose.conversation.opening import failure_text
from hierdebug_core._propose.model.prompts import clip
from hierdebug_core._protocol.replies import StatementRun
from hierdebug_core._results import Confidence
from hierdebug_core._runner.runner import ORIGINAL, Version
from hierdebug_core._session.inquiry import Inquiry
from hierdebug_core._session.run import Run
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.gate import Rejected, Verdict, Verified
from hierdebug_core._verify.review.review import Review, review
from hierdebug_core._verify.review.sign import (
    Sign,
    chance_of_foreign_edit,
    confidence_from,
    doubts_in,
)
from hierdebug_core._verify.review.tests import signs_in_failures
from hierdebug_core._verify.snippets import is_check, run_statements
from hierdebug_core._verify.trials import Trials

_FAILURE_CHARS = 900
_MOST_DOUBTS = 3
_LEAST_CHECKS = 2


class CheckedStatement(NamedTuple):
    """One of the model's statements, as it went without the edit and with it."""

    statement: str
    before: StatementRun
    after: StatementRun

    def __str__(self) -> str:
        def told(run: StatementRun) -> str:
            return "holds" if run.holds else f"FAILS: {clip(run.text, 200)}"

        return (
            f"{clip(self.statement, 90)}\n  before: {told(self.before)}; after: {told(self.after)}"
        )


@dataclass(frozen=True)
class Judged:
    version: Version
    feedback: str
    verdict: Verdict | None = None
    """None if it did not get as far as the gate."""
    review: Review | None = None
    signs: Sequence[Sign] = ()
    checks: Sequence[CheckedStatement] = ()
    cause: str = ""
    """In the model's words."""
    is_confirmed: bool = False
    """Whether the model has seen all of this, and kept the edit."""

    @property
    def is_complete(self) -> bool:
        return isinstance(self.verdict, Verified) and not self.verdict.verification.still_failing

    @property
    def assertions(self) -> list[CheckedStatement]:
        return [each for each in self.checks if is_check(each.statement)]

    @property
    def confidence(self) -> Confidence:
        signs = list(self.signs)
        held = [each for each in self.assertions if each.after.holds]
        mended = sum(not each.before.holds for each in held)
        if len(held) >= _LEAST_CHECKS:
            signs = [sign for sign in signs if sign.name != "unwatched"]
            if mended and self.is_confirmed and len(held) > len(self.assertions) / 2:
                support = (
                    f"{len(held)} checks by the model hold with it, and {mended} only with it."
                )
                signs.append(Sign("model_checks_hold", 1, support=support))
        failed = len(self.assertions) - len(held)
        doubts = [f"{failed} of the model's own checks fail with it."] if failed else []
        chance = chance_of_foreign_edit(signs)
        return confidence_from(signs, chance, doubts)


class Judge:
    def __init__(self, run: Run, inquiry: Inquiry, evidence: Evidence) -> None:
        self._run = run
        self._inquiry = inquiry
        self._evidence = evidence
        self._problem = evidence.problem
        self._trials = Trials(inquiry.runner, run.budget_of(math.inf))

    def judge(self, patch: Patch) -> Judged:
        self._run.say("model", "Running the failing tests with the model's edit")
        hide = self._run.secrets.hide
        trial, version = self._trials.of_patch(self._problem, patch)
        if trial.result in ("invalid", "stopped"):
            return Judged(version, hide(trial.message))
        if not trial.now_passing:
            goal = self._problem.goals[0]
            said = [self._failure("It does not mend", goal, version) or f"It mends {hide(goal)}."]
            others = [each.id for each in trial.failing if each.id != goal][:1]
            lead = "It breaks" if trial.result == "breaks" else "It does not mend"
            said += (self._failure(lead, test, version) for test in others)
            return Judged(version, "\n".join(said))
        verdict = self._inquiry.gate.verify(self._problem, version, trial.now_passing)
        if isinstance(verdict, Rejected):
            self._problem = verdict.problem
            broken = verdict.broken_test
            feedback = broken and self._failure("It passes, but it breaks", broken, version)
            feedback = feedback or hide(f"The whole suite turns it down: {verdict.reason}.")
            return Judged(version, feedback, verdict)
        if not isinstance(verdict, Verified):
            return Judged(version, "", verdict)
        self._problem = verdict.problem
        (seen,) = review(self._inquiry.runner, self._run.secrets, self._evidence, [version])
        mended = [each for each in self._evidence.failures if each.test in trial.now_passing]
        signs = [*signs_in_failures(mended), *seen.signs]
        feedback = "\n".join(self._of_verified(verdict, version, seen))
        return Judged(version, feedback, verdict, seen, signs)

    def checked(self, judged: Judged, statements: Sequence[str]) -> Judged:
        self._run.say("model", "Running the model's checks with and without its edit")
        before, after = (
            run_statements(
                self._inquiry.runner, self._run.secrets, self._evidence, statements, each
            )
            for each in (ORIGINAL, judged.version)
        )
        return replace(judged, checks=list(map(CheckedStatement, statements, before, after)))

    def _of_verified(self, verdict: Verified, version: Version, seen: Review) -> Iterator[str]:
        hide = self._run.secrets.hide
        if left := verdict.verification.still_failing:
            lead = f"It mends {len(verdict.verification.now_passing)} of the tests, but not"
            yield self._failure(lead, left[0], version) or f"{lead} {hide(left[0])}."
            return
        yield "With it, the failing tests pass, and the rest of the suite still does."
        if verdict.unrun:
            relative = self._run.workspace.relative
            places = ", ".join(f"{relative(path)}:{line}" for path, line in verdict.unrun)
            yield f"They do not run the part at {places}. Keep it only if it mends the same fault."
        # The model's own checks are about to try other inputs.
        watched = [sign for sign in seen.signs if sign.name != "unwatched"]
        if doubts := doubts_in(watched)[:_MOST_DOUBTS]:
            yield f"An automatic review notes, rightly or not: {hide(' '.join(doubts))}"
        changes = hide(seen.behaviour.changes()) if seen.behaviour else []
        if changes:
            yield "It also changes these randomly varied calls, which may not be valid:"
        for each in changes:
            yield f"  {clip(each.call, 140)}: {clip(each.before, 80)} => {clip(each.after, 80)}"

    def _failure(self, lead: str, test: str, version: Version) -> str:
        """Empty if the test passes by itself."""
        baseline, secrets = self._problem.baseline, self._run.secrets
        result = self._inquiry.runner.run_tests([baseline.order(test)], version, baseline.guarded)
        edited = {change.path: change.after for change in version.patch}
        if result.reports and all(report.passed for report in result.reports):
            return ""
        details = (
            failure_text(self._run.workspace, report, secrets, edited, _FAILURE_CHARS)
            for report in result.reports
        )
        return "\n".join([f"{lead} {secrets.hide(test)}:", *details])
