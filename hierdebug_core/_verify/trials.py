"""Runs the real tests on candidates, in the warm worker where that is possible."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._evidence.turns import run_variants
from hierdebug_core._protocol.replies import NOT_PASSING, Place
from hierdebug_core._protocol.requests import RunTests, TestOrder
from hierdebug_core._results import Stopped
from hierdebug_core._runner.jobs import JobResult
from hierdebug_core._runner.runner import ORIGINAL, Runner, Version
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.candidate import Candidate, Draft
from hierdebug_core._verify.trial import Trial, nearness_of, read_trial

_FIRST_TESTS = 4
# The gate runs every passing test. Until then, this much of them has to do for each candidate.
_PASSING_SECONDS, _PASSING_SECONDS_WHILE_WAITING = 1.0, 0.05
# With slow tests one wave can use up the budget. What it has found is still examined.
_LAST_SECONDS = 3.0
_UNSAMPLED_SECONDS = 2.0


class Unjudged(Enum):
    OUT_OF_TIME = auto()
    NEEDS_IMPORT = auto()
    """It changes what a live closure captured, or recompiled code, so it can't be swapped in."""


class Trials:
    """Learns as it goes which passing tests catch candidates, and which can't be relied on."""

    def __init__(self, runner: Runner, budget: Budget) -> None:
        self._runner = runner
        self._budget = budget
        self._catches: Counter[str] = Counter()
        self._unreliable: set[str] = set()
        self._always: list[str] = []
        self.stopped: dict[Stopped, None] = {}
        """All that the guard has kept candidates from doing."""

    def always_run(self, test: str) -> None:
        self._always.append(test)

    def first_look(
        self, evidence: Evidence, candidates: Sequence[Candidate]
    ) -> list[Trial | Unjudged]:
        """Runs only a few of the failing tests on each."""
        problem = evidence.problem
        orders = [
            [*map(problem.baseline.order, first_tests(each, evidence))] for each in candidates
        ]
        results = self._run(
            problem.baseline, evidence.version, candidates, orders, is_first_look=True
        )
        trials = [self._read(problem, evidence.failing, result) for result in results]
        return [
            replace(trial, nearness=nearness_of(result.reports, evidence.failing))
            if isinstance(trial, Trial) and trial.result == "still_fails"
            else trial
            for trial, result in zip(trials, results, strict=True)
        ]

    def examine(
        self,
        problem: Problem,
        version: Version,
        failing: Sequence[str],
        candidates: Sequence[Candidate],
    ) -> list[Trial | Unjudged]:
        """Runs the passing tests that reach each one's lines, and all that fail on `version`."""
        baseline, fixed = problem.baseline, [t for t in problem.failing if t not in failing]
        orders = [
            _orders(baseline, self._to_keep(problem, version, fixed, each.draft), failing)
            for each in candidates
        ]
        results = self._run(baseline, version, candidates, orders, least_seconds=_LAST_SECONDS)
        trials = []
        for candidate, result in zip(candidates, results, strict=True):
            trial = self._read(problem, failing, result)
            test = next((r.test for r in result.reports if not r.passed or r.effects), "")
            if isinstance(trial, Trial) and trial.result in ("breaks", "stopped"):
                if trial.result == "breaks" and self._is_flaky(baseline, version, candidate, test):
                    self._unreliable.add(test)
                    (trial,) = self.examine(problem, version, failing, [candidate])
                self._catches[test] += 1
            trials.append(trial)
        return trials

    def unsampled_test_broken_by(self, problem: Problem, version: Version) -> str | None:
        """Which lines a test runs is known only for a sample, and `examine` runs no others."""
        baseline = problem.baseline
        others = {*baseline.alone, *problem.hints}
        tests = [t for t, each in baseline.in_suite.items() if each.passed and t not in others]

        def first_to_fail(tests: Sequence[str], version: Version) -> str | None:
            orders = [baseline.order(test, stop_on=NOT_PASSING) for test in tests]
            result = self._runner.run_tests(orders, version, baseline.guarded)
            return next((each.test for each in result.reports if not each.passed), None)

        test = first_to_fail(baseline.within(tests, _UNSAMPLED_SECONDS), version)
        # It may only have missed the tests that we left out.
        is_broken = test and first_to_fail([test], version) and not first_to_fail([test], ORIGINAL)
        return test if is_broken else None

    def unsampled_tests_mended_by(self, problem: Problem, version: Version) -> int:
        """Of many failing tests, the search works on a sample."""
        baseline = problem.baseline
        tests = baseline.runnable(t for t in baseline.failing if t not in problem.failing)
        orders = [*map(baseline.order, baseline.within(tests, _UNSAMPLED_SECONDS))]
        if not orders:
            return 0
        return sum(
            each.passed
            for each in self._runner.run_tests(orders, version, baseline.guarded).reports
        )

    def of_patch(self, problem: Problem, patch: Patch) -> tuple[Trial, Version]:
        """For someone who waits: the failing tests, and the quickest that reach the edit.

        The version is the cheapest in which the patch can be run again.
        """
        baseline, draft = problem.baseline, Draft.of(patch)
        passing = [test for test in baseline.passing if test not in problem.hints]
        reaching = [test for test in passing if problem.reaches(test, draft.functions)]
        tests = sorted(reaching or passing, key=lambda t: baseline.in_suite[t].seconds)
        kept = _within(baseline, tests, _PASSING_SECONDS_WHILE_WAITING)
        orders = [_orders(baseline, kept, problem.failing)]
        for needs_import in (False, True) if problem.can_swap(draft.functions) else (True,):
            candidate = Candidate(draft=draft, needs_import=needs_import)
            (result,) = self._run(baseline, ORIGINAL, [candidate], orders)
            if isinstance(trial := self._read(problem, problem.failing, result), Trial):
                return trial, candidate.applied_to(ORIGINAL)
        raise AssertionError("an imported patch is always judged")

    def _to_keep(
        self, problem: Problem, version: Version, fixed: Sequence[str], draft: Draft
    ) -> list[str]:
        """The passing tests to run on a draft, the likeliest to catch it first."""
        baseline = problem.baseline
        places = {draft.place} | {
            Place(source.path, source.line_at(each.start))
            for source, replacements in draft.edits.items()
            for each in replacements
        }
        tests = {t for place in places for t in baseline.passing_at(place, version.patch, fixed)}
        ranked = sorted(
            tests - self._unreliable - problem.hints,
            key=lambda test: (-self._catches[test], baseline.in_suite[test].seconds, test),
        )
        kept = [*self._always, *fixed, *_within(baseline, ranked, _PASSING_SECONDS)]
        return sorted(dict.fromkeys(kept), key=lambda test: -self._catches[test])

    def _is_flaky(
        self, baseline: Baseline, version: Version, candidate: Candidate, test: str
    ) -> bool:
        """A test that is flaky, or upset by our order, would turn every candidate away."""
        if self._catches[test] or test in {*self._always, *self._unreliable}:
            return False
        if test not in baseline.passing:
            return False
        orders = [baseline.order(test)]
        if baseline.alone[test].after_others:
            rules = baseline.rules_for(ORIGINAL, [test])
            if not all(r.passed for r in self._runner.run_tests(orders, ORIGINAL, rules).reports):
                return True
        return any(r.passed for r in self._run(baseline, version, [candidate], [orders])[0].reports)

    def _read(
        self, problem: Problem, failing: Iterable[str], result: JobResult
    ) -> Trial | Unjudged:
        if not result.ended:
            return Unjudged.OUT_OF_TIME
        if result.refusal and result.refusal.reason == "needs_import":
            return Unjudged.NEEDS_IMPORT
        trial = read_trial(result, dict.fromkeys(failing), problem.goals)
        self.stopped.update(dict.fromkeys(trial.stopped))
        return trial

    def _run(
        self,
        baseline: Baseline,
        version: Version,
        candidates: Sequence[Candidate],
        orders: Sequence[list[TestOrder]],
        *,
        least_seconds: float = 0,
        is_first_look: bool = False,
    ) -> list[JobResult]:
        """A first look may share its fork, since whatever passes it is examined in its own."""
        runner, rules, errors = self._runner, baseline.guarded, baseline.suite.errors
        jobs = {
            candidate: RunTests([order for order in tests if order.id not in errors], edit)
            for candidate, tests in zip(candidates, orders, strict=True)
            if (edit := candidate.live_edit)
        }
        seconds = max(self._budget.seconds_left, least_seconds)
        if is_first_look:
            warm = run_variants(runner, baseline, list(jobs.values()), version, seconds)
        else:
            warm = runner.run(list(jobs.values()), version, rules, seconds=seconds)
        results = dict(zip(jobs, warm, strict=True))
        for candidate, tests in zip(candidates, orders, strict=True):
            if candidate not in jobs and self._budget.seconds_left > 0:
                results[candidate] = runner.run_tests(tests, candidate.applied_to(version), rules)
        return [results.get(candidate, JobResult()) for candidate in candidates]


def first_tests(candidate: Candidate, evidence: Evidence) -> list[str]:
    """A few failing tests that run the edited line: the first, and focused, varied ones."""
    tests = evidence.failing_at(candidate.draft.place) or list(evidence.failing)
    focused = sorted(
        tests[1:],
        key=lambda test: (
            evidence.repeats[test],
            test not in evidence.recorded_tests,
            evidence.failing[test].coverage.size,
        ),
    )
    return [*tests[:1], *focused][:_FIRST_TESTS]


def seconds_for_first_look(baseline: Baseline, failing: Iterable[str]) -> float:
    return sum(sorted(baseline.in_suite[test].seconds for test in failing)[:_FIRST_TESTS])


def _orders(baseline: Baseline, kept: Sequence[str], failing: Sequence[str]) -> list[TestOrder]:
    return [
        *(baseline.order(test, stop_on=NOT_PASSING) for test in kept),
        *(baseline.order(test, stop_on=("skipped", "missing")) for test in failing),
    ]


def _within(baseline: Baseline, tests: Sequence[str], seconds: float) -> Sequence[str]:
    """The first of the tests, up to the one that uses up the time."""
    return tests[: len(baseline.within(tests, seconds)) + 1]
