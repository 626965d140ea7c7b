"""Answers `fix` where tests fail only among the others: finds what they share, and mends it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.leaks import Leak, LeakFinder
from hierdebug_core._evidence.observer import family_of
from hierdebug_core._evidence.order import earlier_tests, failed_in_last_run, run_in_order
from hierdebug_core._evidence.problem import Problem, turns_by
from hierdebug_core._propose.sharing.attributes import edits_of
from hierdebug_core._propose.sharing.intent import is_meant, is_tests_doing
from hierdebug_core._propose.sharing.mend import Mend
from hierdebug_core._propose.sharing.mending import Mender
from hierdebug_core._protocol.replies import Place
from hierdebug_core._results import Confidence, Outcome, Stats
from hierdebug_core._runner.runner import Version
from hierdebug_core._search.repair import Repair
from hierdebug_core._session import messages, repair_messages
from hierdebug_core._session.inquiry import Inquiry
from hierdebug_core._session.leading import leading_with
from hierdebug_core._session.report import Report
from hierdebug_core._session.run import Run
from hierdebug_core._session.workers import GATE_SPARES
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.consent import connection_of_search
from hierdebug_core._verify.gate import Rejected, Verdict, Verified

_MOST_TESTS = 3
"""How many are looked into before the rest are called flaky."""
_MOST_ROUNDS, _MOST_COMBINATIONS = 4, 12
_LEAST_SECONDS = 10.0
_CONFIDENCE = Confidence(
    level="medium",
    reasons=(
        "It ends the sharing that made the test fail.",
        "Code that no test runs may rely on that sharing.",
    ),
)


@dataclass(frozen=True)
class _Finding:
    test: str
    earlier: Sequence[str]
    leaks: Sequence[Leak]


@dataclass(frozen=True)
class SharedState:
    outcome: Outcome
    test: str
    story: str

    def beside(self, searched: Outcome) -> Outcome:
        """Together with the outcome of a search, for other tests that fail even on their own."""
        own = self.outcome
        if searched.verification and self.test in searched.verification.now_passing:
            return searched
        if own.patch and not searched.patch:
            message = f"{own.message} {searched.message}"
            return replace(own, message=message, stats=searched.stats)
        said = f"{self.story} Run fix again to mend that." if own.patch else own.message
        return replace(searched, message=f"{searched.message} Also, {said}")


def mend_shared_state(
    run: Run, inquiry: Inquiry, evidence: Evidence, seconds: float
) -> SharedState | None:
    """None if the order of the tests is not why any of them fails."""
    problem = evidence.problem
    tests = [test for test in problem.baseline.unsteady if test not in problem.hints]
    if not problem.goals:
        tests = tests or failed_in_last_run(problem)
    elif problem.target:
        tests = [test for test in tests if problem.reaches(test, problem.targets)]
    budget = run.budget_of(seconds)
    repair = _OrderRepair(run, inquiry, problem, budget)
    if not tests or (finding := repair.look_into(tests)) is None:
        return None
    outcome = replace(repair.mend(finding), stats=Stats(candidates=budget.tried))
    outcome = Report(replace(evidence, problem=repair.problem)).filled_in(outcome)
    outcome = leading_with(outcome, problem.workspace, _suspects(repair.findings))
    return SharedState(outcome, finding.test, repair.story())


class _OrderRepair:
    """Finds and mends one shared object after another, and keeps what it has found."""

    def __init__(self, run: Run, inquiry: Inquiry, problem: Problem, budget: Budget) -> None:
        self._run, self._inquiry, self._budget = run, inquiry, budget
        self.problem = problem
        self.findings: list[_Finding] = []

    def look_into(self, tests: Sequence[str]) -> _Finding | None:
        """The first of the tests that earlier ones make fail."""
        runner, problem = self._inquiry.runner, self.problem
        position = {test: index for index, test in enumerate(problem.baseline.suite.tests)}
        tests = sorted(problem.baseline.runnable(tests), key=position.__getitem__)
        turns = turns_by((test, family_of(test)) for test in tests)
        for test in sorted(tests, key=turns.__getitem__)[:_MOST_TESTS]:
            self._run.say("test", f"Finding the earlier test that makes {test} fail")
            if earlier := earlier_tests(runner, problem.baseline, test, self._budget):
                self._take_on(test, earlier)
                self._run.say("trace", "Finding what the tests share")
                finder = LeakFinder(runner, self.problem.baseline, problem.workspace)
                budget = self._run.budget_of(max(self._budget.seconds_left, _LEAST_SECONDS))
                return _Finding(test, earlier, finder.causes(earlier, test, budget))
            if self._budget.is_spent():
                break
        return None

    def mend(self, finding: _Finding) -> Outcome:
        workspace = self.problem.workspace
        self.findings = [finding]
        if connection := connection_of_search(self.problem):
            outcome = messages.of_connection(connection)
            return replace(outcome, message=f"{self.story()} {outcome.message}")
        mend, verdict = self._verified(Mend(), finding)
        if isinstance(verdict, Verified):
            mend, verdict = self._with_the_rest(mend, verdict)
            self.problem, patch = verdict.problem, verdict.patch
            repair = Repair(verdict, Version(patch, patch), mend.phrases, confidence=_CONFIDENCE)
            outcome = repair_messages.of_verified(verdict, repair)
            return replace(outcome, message=f"{outcome.message} {self.story()}")
        if verdict and not isinstance(verdict, Rejected):
            outcome = repair_messages.of_obstacle(verdict)
            return replace(outcome, message=f"{self.story()} {outcome.message}")
        leaks, story = finding.leaks, self.story()
        if leaks and all(is_tests_doing(leak, workspace) for leak in leaks):
            return messages.of_leaking_test(story)
        meant = [leak for leak in leaks if is_meant(leak, workspace)]
        reason = verdict.reason if isinstance(verdict, Rejected) else ""
        return messages.of_shared_state(story, leaks, meant, reason)

    def _with_the_rest(self, mend: Mend, verified: Verified) -> tuple[Mend, Verified]:
        """Other tests may fail through other objects."""
        for _ in range(_MOST_ROUNDS):
            left = set(verified.verification.other_failing)
            tests = [test for test in self.problem.baseline.unsteady if test in left]
            before = self.problem
            if before.named or self._budget.is_spent() or not (finding := self.look_into(tests)):
                break
            more, verdict = self._verified(mend, finding)
            if not isinstance(verdict, Verified):
                self.problem = before
                break
            mend, verified = more, verdict
            self.findings.append(finding)
        return mend, verified

    def _verified(self, kept: Mend, finding: _Finding) -> tuple[Mend, Verdict | None]:
        """The first mend that the gate does not turn down, or else the last that it does."""
        problem, baseline, runner = self.problem, self.problem.baseline, self._inquiry.runner
        mended = {leak.name for each in self.findings if each is not finding for leak in each.leaks}
        mender = Mender(problem, [*finding.earlier, finding.test])
        choices = [mender.mends(leak) for leak in finding.leaks if leak.name not in mended]
        fixed = list(baseline.fails_after)
        tests = baseline.with_earlier(fixed)
        needed = {t for t in tests if t in fixed or baseline.in_suite[t].passed}
        verdict: Verdict | None = None
        if choices and all(choices):
            runner.launcher.for_gate.warm_up(GATE_SPARES)
        for mends in islice(product(*choices) if choices else (), _MOST_COMBINATIONS):
            mend = sum(mends, kept)
            if not (edits := edits_of(mend)):
                continue
            self._run.say("search", f"Trying a mend: {mend.phrases[-1]}")
            self._budget.tried += 1
            patch = Patch.of(edits)
            version = Version(patch, patch)
            result = runner.run_tests([*map(baseline.order, tests)], version, baseline.guarded)
            if needed.issubset(r.test for r in result.reports if r.passed) and not result.effects:
                verdict = self._inquiry.gate.verify(problem, version, fixed)
                if not isinstance(verdict, Rejected):
                    return mend, verdict
            if self._budget.is_spent():
                break
        return kept, verdict

    def _take_on(self, test: str, earlier: Sequence[str]) -> None:
        """Makes the test a goal, which the gate will run after the earlier ones."""
        baseline, tests = self.problem.baseline, [*earlier, test]
        if not baseline.in_suite[test].fails or not baseline.in_suite.keys() >= set(earlier):
            reports = run_in_order(self._inquiry.runner, baseline, tests)
            self._run.secrets.learn(reports[test].failure.secrets)
            baseline = replace(baseline, in_suite={**baseline.in_suite, **reports})
        baseline = replace(baseline, fails_after={**baseline.fails_after, test: earlier})
        problem = self.problem.on(self._inquiry.observer.cover(baseline, tests))
        self.problem = replace(problem, goals=[*problem.goals, test])

    def story(self) -> str:
        workspace = self.problem.workspace
        return " ".join(
            messages.of_order(each.test, each.earlier, each.leaks, workspace)
            for each in self.findings
        )


def _suspects(findings: Sequence[_Finding]) -> dict[Place, str]:
    reasons: dict[Place, str] = {}
    for leak in (leak for finding in findings for leak in finding.leaks):
        if leak.definition:
            reasons[leak.definition] = (
                "this object is shared, and an earlier test leaves it changed"
            )
        for place in leak.places_of_writes:
            reasons.setdefault(place, "this line changes what the tests share")
    return reasons
