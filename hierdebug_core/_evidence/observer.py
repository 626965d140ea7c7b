"""Runs tests on the unchanged code to widen a baseline, and remembers the runs for reuse."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace

from hierdebug_core._events import Say
from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.earlier import EarlierRuns, is_reusable
from hierdebug_core._evidence.turns import run_passing
from hierdebug_core._protocol.replies import ProcessCoverage, TestReport
from hierdebug_core._protocol.requests import RunTests, TestOrder, Watch
from hierdebug_core._runner.runner import ORIGINAL, Runner, Version, collection_reports

_PROGRESS_SECONDS = 0.2


class Observer:
    def __init__(
        self, runner: Runner, earlier: EarlierRuns, say: Say, test_timeout: float | None
    ) -> None:
        """`test_timeout` is the user's, which takes the place of any limit of ours."""
        self._runner = runner
        self._earlier = earlier
        self._say = say
        self._test_timeout = test_timeout

    def survey(
        self,
        baseline: Baseline,
        tests: Iterable[str],
        *,
        timeout: float,
        failing_seconds: float | None = None,
    ) -> Baseline:
        """Runs the tests in the suite's order. One that takes `timeout` seconds of CPU hangs.

        Once failing tests have taken `failing_seconds`, the rest are left out.
        """
        timeout = self._test_timeout or timeout
        wanted = set(tests) - baseline.in_suite.keys()
        ordered = [test for test in baseline.suite.tests if test in wanted]
        earlier = self._earlier.in_suite
        reports = {**baseline.in_suite, **{t: earlier[t] for t in ordered if t in earlier}}
        new = [test for test in ordered if test not in reports]
        done, last_said = 0, 0.0

        def show_progress(_: TestReport) -> None:
            nonlocal done, last_said
            done += 1
            if time.monotonic() - last_said > _PROGRESS_SECONDS:
                last_said = time.monotonic()
                self._say("test", f"Running your tests: {done} of {len(new)}")

        known = replace(baseline, in_suite=dict(reports))
        for waiting in baseline.by_guard(new):
            while waiting:
                orders = [TestOrder(test, timeout, 3 * timeout) for test in waiting]
                job = RunTests(orders, failing_seconds=failing_seconds)
                rules = known.rules_for(ORIGINAL, waiting)
                (result,) = self._runner.run([job], ORIGINAL, rules, on_report=show_progress)
                reports.update((r.test, _as_baseline(baseline, r, timeout)) for r in result.reports)
                known = replace(baseline, in_suite=dict(reports))
                is_spent = job.is_spent(sum(each.failing_seconds for each in result.reports))
                waiting = [] if is_spent else waiting[len(result.reports) :]
                if result.reports[-1].status == "timeout" and self._test_timeout is None:
                    # A bug that loops for ever tends to hang many tests, so wait less for the next.
                    timeout = min(timeout, max(timeout / 8, 0.15) + 3 * known.slowest_test)
        ran = (t for t in new if t in reports)
        earlier.update((t, reports[t]) for t in ran if is_reusable(reports[t]))
        order = (*baseline.in_suite, *ordered)
        return replace(baseline, in_suite={t: reports[t] for t in order if t in reports})

    def recall(self, baseline: Baseline) -> Baseline:
        """Adds all that earlier questions have run, and runs nothing."""
        earlier, covered = self._earlier.in_suite, {test for test, _ in self._earlier.alone}
        baseline = self.survey(baseline, earlier, timeout=0)
        tests = [test for test in baseline.in_suite if test in covered]
        baseline = self.cover(baseline, tests, seconds=0)
        return self.cover(baseline, tests, watch="lines", seconds=0)

    def glance(
        self, baseline: Baseline, tests: Iterable[str], *, each: float, seconds: float
    ) -> Baseline:
        """Adds those of the project's tests that end within `each` seconds, while time lasts."""
        wanted = set(tests) - baseline.in_suite.keys() - baseline.uninvited
        waiting = [test for test in baseline.suite.tests if test in wanted]
        slow = {family_of(t) for t, report in baseline.in_suite.items() if report.seconds > each}
        deadline = time.monotonic() + seconds
        while (waiting := [t for t in waiting if family_of(t) not in slow]) and seconds > 0:
            job = RunTests([TestOrder(test, 2 * each, each) for test in waiting])
            rules = baseline.rules_for(ORIGINAL, waiting)
            (result,) = self._runner.run([job], ORIGINAL, rules, seconds=seconds)
            slow.update(family_of(r.test) for r in result.reports if r.status == "timeout")
            ended = {r.test: r for r in result.reports if r.status != "timeout"}
            baseline = replace(baseline, in_suite={**baseline.in_suite, **ended})
            waiting, seconds = waiting[len(result.reports) :], deadline - time.monotonic()
        return baseline

    def cover(
        self,
        baseline: Baseline,
        tests: Iterable[str],
        *,
        watch: Watch = "calls",
        seconds: float = math.inf,
        in_turns: bool = False,
    ) -> Baseline:
        """Runs each test alone while the time lasts. An earlier run counts for what it took."""
        tests = [test for test in tests if test not in baseline.alone]
        earlier, reports = self._earlier.alone, {}
        for test in tests:
            if found := earlier.get((test, watch)) or earlier.get((test, "calls")):
                reports[test] = found[0] if watch == "calls" else _lines_only(found[0])
                seconds -= found[1]
        started, rest = time.monotonic(), [t for t in tests if t not in reports and seconds > 0]
        new = run_each(
            self._runner, baseline, rest, ORIGINAL, watch=watch, seconds=seconds, in_turns=in_turns
        )
        cost = (time.monotonic() - started) / max(len(new), 1)
        for report in (each for each in new.values() if is_reusable(each)):
            earlier[report.test, watch] = (report, cost)
        reports |= new
        alone = {**baseline.alone, **{test: reports[test] for test in tests if test in reports}}
        return replace(baseline, alone=alone)


def family_of(test: str) -> str:
    """The same for all the tests that one parametrised function makes."""
    return test.partition("[")[0]


def run_each(
    runner: Runner,
    baseline: Baseline,
    tests: Iterable[str],
    version: Version,
    *,
    watch: Watch = "calls",
    seconds: float = math.inf,
    in_turns: bool = False,
) -> dict[str, TestReport]:
    """Runs each test alone, so that no cache or leftover of another hides what it does.

    `in_turns` is for tests that pass. It undoes only the leftovers in the project's own modules.
    """
    tests = list(tests)
    reports: list[TestReport] = []
    for group in baseline.by_guard(baseline.runnable(tests)):
        jobs = [RunTests([baseline.order(test, watch)]) for test in group]
        rules = baseline.rules_for(version, group)
        if in_turns:
            results = run_passing(runner, jobs, version, rules, seconds)
        else:
            results = runner.run(jobs, version, rules, seconds=seconds)
        reports += (report for result in results for report in result.reports)
    if files := [test for test in tests if test in baseline.suite.errors]:
        reports += collection_reports(files, runner.suite_of(version, baseline.guarded))
    by_test = {report.test: report for report in reports}
    return {test: by_test[test] for test in tests if test in by_test}


def _as_baseline(baseline: Baseline, report: TestReport, timeout: float) -> TestReport:
    if report.effects and report.test in baseline.uninvited:
        # The guard stopped it, so it says nothing about the code.
        return replace(report, status="skipped")
    if report.status == "timeout":
        message = f"It was still running after {timeout:.2g} s."
        return replace(report, failure=replace(report.failure, message=message))
    return report


def _lines_only(report: TestReport) -> TestReport:
    return replace(report, covered=[ProcessCoverage(part.lines) for part in report.covered])
