"""The only source of the word "verified": the user's suite, on a copy that holds the edit."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace

from hierdebug_core._budget import Clock
from hierdebug_core._events import Say
from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.observer import Observer
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._protocol.replies import Place, Suite, TestReport
from hierdebug_core._protocol.requests import RunTests, TestOrder
from hierdebug_core._results import Stopped, Verification
from hierdebug_core._runner.runner import ORIGINAL, Runner, Version
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.chance import brings_chance, depends_on_chance
from hierdebug_core._verify.consent import connection_of_suite
from hierdebug_core._verify.suite_run import (
    SuiteRuns,
    orders_for,
    other_test_files,
    revealed_tests,
    vanished_tests,
)
from hierdebug_core._verify.trial import as_stopped
from hierdebug_core._verify.unrun import unrun_parts

# With and without the edit, in an order that no test failing on every nth run can follow.
_TURNS = (False, True, True, False, True, False, False, True, True, False, False, True, False, True)
_LEAST_TURNS, _TURNS_SECONDS, _QUICK_SECONDS = 4, 2.0, 0.2
# Forks share the hash seed and whatever was drawn at import, so chance calls for more processes.
_CHANCY_PAIRS = 3
_TIMES_A_TURN, _TIMES_A_CHANCY_TURN = 2, 4
_UNSAMPLED_GOALS = 12


@dataclass(frozen=True)
class Verified:
    problem: Problem
    """With the whole suite in its baseline, and `new_goals` among its goals."""
    patch: Patch
    verification: Verification
    new_goals: Sequence[str]
    """Failing tests that were not in the sample, that have to be fixed and that still fail."""
    hung: Sequence[TestReport]
    """Those of the mended tests that did not finish without the edit."""
    newly_failing: Sequence[str]
    """Those of `other_failing` that did not fail before, such as new cases and strict `xfail`s."""
    unrun: Sequence[Place] = ()
    """Parts of the edit that the mended tests do not run."""


@dataclass(frozen=True)
class Rejected:
    problem: Problem
    reason: str
    broken_test: str | None = None
    """If the search can run it by itself on other candidates."""
    stopped: Sequence[Stopped] = ()


@dataclass(frozen=True)
class Flaky:
    test: str


@dataclass(frozen=True)
class OnlySlow:
    """A test that outlasted the search's limit, and passes on the unchanged code."""

    report: TestReport


@dataclass(frozen=True)
class NeedsConsent:
    connection: str


Verdict = Verified | Rejected | Flaky | OnlySlow | NeedsConsent


class Gate:
    def __init__(
        self, runner: Runner, observer: Observer, suite_runs: SuiteRuns, clock: Clock, say: Say
    ) -> None:
        self._runner = runner
        self._observer = observer
        self._suite_runs = suite_runs
        self._clock = clock
        self._say = say
        self._before: Baseline | None = None
        self._flaky: list[str] = []
        self._steady: list[str] = []

    def getting_ready(self, problem: Problem) -> AbstractContextManager[None]:
        """Within the block, the run without any edit may go on beside other work."""
        return self._suite_runs.looking_ahead(problem)

    def verify(self, problem: Problem, version: Version, fixed: Sequence[str]) -> Verdict:
        """`fixed` are the failing tests that the patch is said to fix: none, for a refactoring."""
        verdict = self._verdict(problem, version, fixed)
        if isinstance(verdict, Flaky) and brings_chance(version.patch):
            return Rejected(problem, f"{verdict.test} passes with it only by chance")
        return verdict

    def _verdict(self, problem: Problem, version: Version, fixed: Sequence[str]) -> Verdict:
        self._say("gate", "Checking that the fix is no matter of luck")
        if fixed and (flaky := self._take_turns(problem, version, fixed)):
            return flaky
        before = self._before = self._before or self._suite_runs.unchanged(problem)
        if obstacle := self._passes_anyway(problem, before, fixed):
            return obstacle
        # The search ran only parts of the suite, so pytest's own run knows better.
        known = problem.baseline
        in_suite = {**known.in_suite, **before.in_suite}
        in_suite.update((test, known.in_suite[test]) for test in problem.failing)
        problem = problem.on(replace(known, in_suite=in_suite))
        if connection := connection_of_suite(self._observer, problem, version.patch):
            return NeedsConsent(connection)
        self._say("gate", "Verifying the fix in a fresh pytest process")
        try:
            return self._compare(problem, before, version, fixed)
        except StartFailed as failure:
            stopped = as_stopped(failure.cause.effects)
            return Rejected(problem, f"pytest does not start with it: {failure}", None, stopped)

    def _passes_anyway(
        self, problem: Problem, before: Baseline, fixed: Sequence[str]
    ) -> Flaky | OnlySlow | None:
        passing = [
            test for test in fixed if test in before.in_suite and before.in_suite[test].passed
        ]
        for test in passing:
            if problem.baseline.timed_out(test):
                return OnlySlow(before.in_suite[test])
        # Whoever names a test may well be running it on its own.
        if passing and problem.named:
            return _unexpected(self._run_only(problem, before, Patch(), passing), passing=False)
        return Flaky(passing[0]) if passing else None

    def _compare(
        self, problem: Problem, before: Baseline, version: Version, fixed: Sequence[str]
    ) -> Verdict:
        bound = {test.case_test.id for test in problem.question.bound}
        left_out = (before.uninvited - bound).union(self._flaky, fixed)
        kept = {t for t, each in before.in_suite.items() if each.passed and t not in left_out}

        def choose(suite: Suite) -> list[TestOrder]:
            revealed = revealed_tests(before.suite, suite, fixed)
            watched = {*problem.baseline.with_earlier(fixed), *revealed}
            is_whole = kept.issubset(suite.tests)
            return orders_for(suite, before, {*kept, *fixed}, watched) if is_whole else []

        is_chancy = depends_on_chance(problem, fixed) or bool(
            fixed and brings_chance(version.patch)
        )
        if is_chancy and self._runner.has_spare_core:
            self._runner.launcher.for_gate.warm_up(1 + 2 * _CHANCY_PAIRS)
        suite, reports = self._suite_runs.edited(problem, before, version.patch, choose)
        if suite.effects:
            return Rejected(problem, "it was stopped on import", None, as_stopped(suite.effects))
        wanted = {*kept, *before.runnable(fixed)}
        if not vanished_tests(before.suite, suite, wanted).isdisjoint(suite.changing_ids):
            before = self._before = self._suite_runs.with_changing_ids(problem, before)
        if vanished := vanished_tests(before.suite, suite, wanted):
            return Rejected(problem, f"{min(vanished)} vanishes")
        for test, report in reports.items():
            if report.effects and (test in fixed or test in kept):
                broken, stopped = test if test in kept else None, as_stopped(report.effects)
                return Rejected(problem, f"the guard stopped it in {test}", broken, stopped)
            if not report.passed and test in fixed:
                return Rejected(problem, f"{test} still fails in a fresh process")
            if not report.passed and test in kept:
                if rejected := self._unless_flaky(problem, before, version, test):
                    return rejected
                self._flaky.append(test)
                return self._compare(problem, before, version, fixed)
        coverages = [suite.import_coverage, *(report.coverage for report in reports.values())]
        unrun = [
            place for change in version.patch if fixed for place in unrun_parts(change, coverages)
        ]
        if len(unrun) == sum(len(change.hunks) for change in version.patch) and fixed:
            return Rejected(problem, "the tests did not run the edited lines")
        if is_chancy and (flaky := self._repeat_afresh(problem, before, version.patch, fixed)):
            return flaky
        revealed = revealed_tests(before.suite, suite, fixed)
        verified = self._verified(problem, before, version.patch, reports, revealed, len(kept))
        return replace(verified, unrun=unrun)

    def _verified(
        self,
        problem: Problem,
        before: Baseline,
        patch: Patch,
        reports: Mapping[str, TestReport],
        revealed: Sequence[str],
        kept: int,
    ) -> Verified:
        failed = {*revealed, *before.failing, *problem.goals}
        mended = [test for test, each in reports.items() if each.passed and test in failed]
        left = [test for test, each in reports.items() if each.fails and test not in self._flaky]
        new_goals: list[str] = []
        for test in before.runnable(left):
            if test in failed and test in before.in_suite and test not in problem.failing:
                problem = problem.on(self._observer.cover(problem.baseline, [test]))
                new_goals += [test] if problem.is_about(test) else []
            if len(new_goals) == _UNSAMPLED_GOALS:
                break
        baseline = replace(problem.baseline, mended=frozenset(mended))
        problem = replace(problem, baseline=baseline, goals=[*problem.goals, *new_goals])
        # A goal that is now skipped, or was not run, has not been mended either.
        unmended = [t for t in problem.goals if t not in mended] + [
            t for t in revealed if t in left
        ]
        hung = {t: each for t, each in before.in_suite.items() if each.status == "timeout"}
        unknown = [t for t in hung if t not in (*mended, *unmended) and t not in before.uninvited]
        verification = Verification(
            now_passing=tuple(mended),
            still_passing=kept,
            still_failing=tuple(unmended),
            other_failing=tuple(test for test in left if test not in (*unmended, *unknown)),
            unknown=(*unknown, *self._flaky),
            deselected=before.suite.deselected,
        )
        freed = [hung[test] for test in mended if test in hung]
        newly_failing = [test for test in verification.other_failing if test not in failed]
        return Verified(problem, patch, verification, new_goals, freed, newly_failing)

    def _take_turns(self, problem: Problem, version: Version, fixed: Sequence[str]) -> Flaky | None:
        baseline, started = problem.baseline, self._clock.now()
        orders = [baseline.order(test) for test in baseline.runnable(baseline.with_earlier(fixed))]
        turns = [(edited, 1) for edited in _TURNS]
        seconds = sum(baseline.in_suite[order.id].seconds for order in orders)
        leaves_traces = baseline.rules_for(ORIGINAL, ()).keeps_apart([RunTests(orders)])
        if not (leaves_traces or version.imported or seconds > _QUICK_SECONDS):
            # Runs that leave nothing behind can't count each other, so they may go side by side.
            times = _TIMES_A_CHANCY_TURN if depends_on_chance(problem, fixed) else _TIMES_A_TURN
            turns = [(edited, times) for edited in _TURNS[:_LEAST_TURNS]]
        for turn, (edited, times) in enumerate(turns):
            if turn >= _LEAST_TURNS and self._clock.now() - started > _TURNS_SECONDS:
                break
            reports = self._run_warm(baseline, version if edited else ORIGINAL, orders, times)
            if flaky := _unexpected((r for r in reports if r.test in fixed), passing=edited):
                return flaky
        return None

    def _repeat_afresh(
        self, problem: Problem, before: Baseline, patch: Patch, fixed: Sequence[str]
    ) -> Flaky | None:
        """Runs the tests with and without the edit, each time in a new process.

        For speed, only their own files are collected. If every pair then goes wrong, the tests may
        need another file's imports, so the runs are made again with the whole suite collected.
        """

        def pair(left_out: Sequence[str]) -> Flaky | None:
            with_edit = self._run_only(problem, before, patch, fixed, left_out)
            without = self._run_only(problem, before, Patch(), fixed, left_out)
            return _unexpected(with_edit, passing=True) or _unexpected(without, passing=False)

        if others := other_test_files(before.suite, problem.baseline.with_earlier(fixed)):
            with suppress(StartFailed):
                if not all(verdicts := [pair(others) for _ in range(_CHANCY_PAIRS)]):
                    return next(filter(None, verdicts), None)
        return next(filter(None, (pair(()) for _ in range(_CHANCY_PAIRS))), None)

    def _run_only(
        self,
        problem: Problem,
        before: Baseline,
        patch: Patch,
        tests: Sequence[str],
        left_out: Sequence[str] = (),
    ) -> list[TestReport]:
        needed = before.runnable(problem.baseline.with_earlier(tests))
        orders = [before.order(test, stop_on=("timeout",)) for test in needed]
        _, reports = self._suite_runs.edited(problem, before, patch, lambda _: orders, left_out)
        return [reports[test] for test in needed if test in tests and test in reports]

    def _unless_flaky(
        self, problem: Problem, before: Baseline, version: Version, test: str
    ) -> Rejected | None:
        """For a test that failed with the edit. None if it can also fail without it."""
        baseline = problem.baseline
        orders = [baseline.order(test)]
        with_edit = {each.passed for each in self._run_warm(baseline, version, orders, 2)}
        # Runs that share a process or go side by side could make a steady test look flaky.
        without = {each.passed for _ in range(2) for each in self._run_apart(baseline, orders)}
        if (with_edit, without) == ({False}, {True}):
            return Rejected(problem, f"it breaks {test}", test)
        if len(without) == 1 and test not in self._steady:
            # On its own it says nothing, so it is run again in its place in the suite.
            _, again = self._suite_runs.edited(
                problem, before, Patch(), lambda suite: orders_for(suite, before, [test], ())
            )
            self._steady += [test] if test not in again or again[test].passed else []
        return Rejected(problem, f"it breaks {test}") if test in self._steady else None

    def _run_apart(self, baseline: Baseline, orders: Sequence[TestOrder]) -> list[TestReport]:
        """On the unchanged code, in a process in which no test has run."""
        if not self._runner.forks:
            self._runner.rest()
        return self._run_warm(baseline, ORIGINAL, orders)

    def _run_warm(
        self, baseline: Baseline, version: Version, orders: Sequence[TestOrder], times: int = 1
    ) -> list[TestReport]:
        rules = baseline.rules_for(version, (order.id for order in orders))
        if not (self._runner.forks or baseline.has_outside_effects):
            # The guard makes no difference to such tests, and lifting it would take a new process.
            rules = baseline.guarded
        return self._runner.run_tests(orders, version, rules, times=times).reports


def _unexpected(reports: Iterable[TestReport], *, passing: bool) -> Flaky | None:
    return next((Flaky(each.test) for each in reports if each.passed != passing), None)
