"""Runs the user's whole suite as pytest would: in its order, on real files, in a new process."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from hierdebug_core._cancellation import Cancellation, when_cancelled
from hierdebug_core._events import Say
from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._protocol.replies import NOT_PASSING, Suite, TestReport
from hierdebug_core._protocol.requests import Permissions, TestOrder
from hierdebug_core._runner.runner import Runner, collection_reports
from hierdebug_core._runner.worker import OnReport, Worker
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.snapshot import snapshot_of
from hierdebug_core._source.workspace import Contents

# Of CPU time. A test that only waits gets three times as long.
_ANY_TEST_SECONDS = 300.0
_LEAST_SECONDS_IF_IT_HUNG = 20.0
_UNCHANGED = "Running your whole suite without the edit"

_SuiteRun = tuple[Suite, dict[str, TestReport]]


class SuiteRuns:
    def __init__(
        self,
        runner: Runner,
        say: Say,
        test_timeout: float | None,
        budget: float,
        any_test_seconds: float = _ANY_TEST_SECONDS,
    ) -> None:
        """A test that the search saw hang gets as long as the search's `budget` to prove it."""
        self._any_test_seconds = any_test_seconds
        self._runner = runner
        self._say = say
        self._test_timeout = test_timeout
        self._seconds_if_it_hung = test_timeout or max(budget, _LEAST_SECONDS_IF_IT_HUNG)
        self._ahead: Future[tuple[bytes | None, _SuiteRun]] | None = None

    @contextmanager
    def looking_ahead(self, problem: Problem) -> Iterator[None]:
        """Within the block, `unchanged` is under way on a spare core before it is asked for.

        That is only for a suite which is known to end, and to write nothing that others could see.
        A test that runs a command is not tried on a candidate meanwhile.
        """
        known = problem.baseline
        is_known = all(t in known.in_suite and not known.timed_out(t) for t in _own_tests(known))
        is_harmless = (
            known.only_runs_commands
            and known.quiet_tests.issuperset(known.runnable(problem.failing))
            and not (known.suite.effects or known.suite.needs_shutdown)
        )
        if not (is_known and is_harmless and self._runner.has_spare_core):
            yield
            return
        stop = Cancellation()
        with ThreadPoolExecutor(1, "hierdebug-gate") as thread:
            self._ahead = thread.submit(self._run_ahead, problem, stop)
            try:
                yield
            finally:
                self._ahead = None
                stop.cancel()

    def unchanged(self, problem: Problem) -> Baseline:
        """Leaves out the tests of ours that have to be guarded: this run shows what is allowed."""
        known = problem.baseline
        suite, reports = self._found_ahead(problem) or self._run_unchanged(problem)
        reports = {each.test: each for each in collection_reports(suite.errors, suite)} | reports
        ours = {test: each for test, each in known.in_suite.items() if test in known.uninvited}
        return replace(known, suite=suite, in_suite=reports | ours, alone={})

    def edited(
        self,
        problem: Problem,
        before: Baseline,
        patch: Patch,
        choose: Callable[[Suite], Sequence[TestOrder]],
        left_out: Sequence[str] = (),
    ) -> _SuiteRun:
        """With an empty patch too, the run is guarded. Raises `StartFailed`."""
        with self.pytest(problem, before, patch, left_out=left_out) as worker:
            suite = worker.suite
            reports = worker.run_in_order(() if suite.effects else choose(suite))
        files = dict.fromkeys([*before.suite.errors, *suite.errors])
        return suite, reports | {each.test: each for each in collection_reports(files, suite)}

    def with_changing_ids(self, problem: Problem, before: Baseline) -> Baseline:
        """Collects the unchanged code again, since an id that holds the time changes only later."""
        with self.pytest(problem, before, Patch()) as worker:
            changing = {*before.suite.changing_ids, *worker.suite.changing_ids}
        return replace(before, suite=replace(before.suite, changing_ids=sorted(changing)))

    @contextmanager
    def pytest(
        self,
        problem: Problem,
        before: Baseline | None,
        patch: Patch,
        files: Contents | None = None,
        compiled: Iterable[Path] = (),
        left_out: Sequence[str] = (),
    ) -> Iterator[Worker]:
        guard, known = None, problem.baseline.suite.tests
        if before:
            guard, known = guard_for(problem, before), before.suite.tests
        sources = [*problem.workspace.sources_read, *(change.after for change in patch)]
        with self._runner.on_real_files(
            sources, guard, known, files, compiled=compiled, left_out=left_out
        ) as worker:
            yield worker

    def _run_unchanged(self, problem: Problem) -> _SuiteRun:
        known, title = problem.baseline, _UNCHANGED
        if any(map(known.timed_out, known.in_suite)):
            title += f", allowing {self._seconds_if_it_hung:g} s for a test that seems to hang"
            self._say("gate", title)
        with self.pytest(problem, None, Patch()) as worker:
            return self._run_all(worker, known, self._progress(title, len(worker.suite.tests)))

    def _run_ahead(self, problem: Problem, stop: Cancellation) -> tuple[bytes | None, _SuiteRun]:
        snapshot = snapshot_of(problem.workspace)
        with self.pytest(problem, None, Patch()) as worker, when_cancelled(stop, worker.abandon):
            stop.check()
            return snapshot, self._run_all(worker, problem.baseline, None)

    def _found_ahead(self, problem: Problem) -> _SuiteRun | None:
        """None if the user has saved a file since, or the search beside it may have upset a test.

        The gate would not ask the edit to keep such a test passing.
        """
        if self._ahead is None:
            return None
        if not self._ahead.done():
            self._say("gate", _UNCHANGED)
        if self._ahead.exception():
            return None
        snapshot, (suite, reports) = self._ahead.result()
        known = problem.baseline
        passed = (test for test in _own_tests(known) if known.in_suite[test].passed)
        is_whole = all(test in reports and reports[test].passed for test in passed)
        is_current = snapshot is not None and snapshot == snapshot_of(problem.workspace)
        return (suite, reports) if is_whole and is_current else None

    def _run_all(self, worker: Worker, known: Baseline, on_report: OnReport | None) -> _SuiteRun:
        suite = worker.suite
        reports: dict[str, TestReport] = {}
        waiting = [test for test in suite.tests if test not in known.uninvited]
        while waiting:
            orders = [self._first_order(known, test, has_hung=bool(reports)) for test in waiting]
            new = worker.run_in_order(orders, on_report)
            reports.update(new)
            waiting = waiting[len(new) :]
        return suite, reports

    def _first_order(self, known: Baseline, test: str, has_hung: bool) -> TestOrder:
        seconds = self._test_timeout or self._any_test_seconds
        if known.timed_out(test):
            if has_hung:
                # A bug that loops for ever tends to hang many tests.
                return known.order(test, stop_on=("timeout",))
            seconds = self._seconds_if_it_hung
        elif has_hung:
            seconds = self._test_timeout or min(_LEAST_SECONDS_IF_IT_HUNG, seconds / 8)
        return TestOrder(test, seconds, 3 * seconds, stop_on=("timeout",))

    def _progress(self, title: str, total: int) -> OnReport:
        done = 0

        def count(_: TestReport) -> None:
            nonlocal done
            if (done := done + 1) % max(total // 20, 1) == 0:
                self._say("gate", f"{title}: {done} of {total}")

        return count


def _own_tests(baseline: Baseline) -> list[str]:
    return [test for test in baseline.suite.tests if test not in baseline.uninvited]


def other_test_files(suite: Suite, tests: Iterable[str]) -> list[str]:
    """Those that hold none of the tests."""
    every, needed = ({test.partition("::")[0] for test in each} for each in (suite.tests, tests))
    return [str(Path(suite.rootdir, file)) for file in every - needed if file.endswith(".py")]


def guard_for(problem: Problem, before: Baseline) -> Permissions:
    """The wider suite may open the connections that it opened before."""
    ours, usual = (each.permissions(connections=True) for each in (problem.baseline, before))
    return replace(ours, effects=sorted({*ours.effects, *usual.effects}))


def orders_for(
    suite: Suite, before: Baseline, must_pass: Collection[str], watched: Collection[str]
) -> list[TestOrder]:
    """The run ends at the first of `must_pass` that does not. `watched` tests are covered."""
    orders, likely = [], set(suite.likely)
    for test in suite.tests:
        hung = before.timed_out(test)
        # One that hangs for a reason of its own would only hold up the gate.
        if test in must_pass or not (test in before.uninvited or (hung and test not in likely)):
            stop_on = NOT_PASSING if test in must_pass else ()
            order = before.order(test, "lines" if test in watched else "", stop_on)
            orders.append(replace(order, seconds=order.seconds + 2, patience=order.patience + 10))
    return orders


def vanished_tests(before: Suite, after: Suite, wanted: Iterable[str]) -> set[str]:
    """An id that changes only with the edit is another test."""
    same = set(after.tests) - set(after.changing_ids).difference(before.changing_ids)
    return set(wanted) - same


def revealed_tests(before: Suite, after: Suite, mended: Iterable[str]) -> list[str]:
    """The tests of the files that failed to import, and that an edit has mended."""
    files = tuple(f"{each}::" for each in mended if each in before.errors)
    return [test for test in after.tests if test.startswith(files)]
