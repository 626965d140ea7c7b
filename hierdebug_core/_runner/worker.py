"""A pytest session in the user's interpreter that has collected its tests and runs jobs."""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from hierdebug_core._errors import Cancelled, HierdebugError
from hierdebug_core._protocol import replies
from hierdebug_core._protocol.replies import Ended, NotStarted, Suite, TestReport
from hierdebug_core._protocol.requests import (
    Batch,
    Focus,
    Job,
    Layout,
    Permissions,
    RunTests,
    Start,
    TestOrder,
)
from hierdebug_core._runner.jobs import JobResult
from hierdebug_core._runner.launcher import Launcher
from hierdebug_core._runner.process import Died, GuestProcess
from hierdebug_core._runner.reuse import Reuse
from hierdebug_core._runner.room import require_room
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._settings import Settings
from hierdebug_core._source.workspace import FOREIGN_FOLDERS, TEST_FILES, TEST_FOLDERS, Workspace

# On top of a job's own patience, which the guest enforces where it can fork.
_SLACK_SECONDS = 10
_MOST_GRACE_SECONDS = 1
_COSTLY_SECONDS, _LEAST_PRIMED_JOBS = 0.06, 4

OnReport = Callable[[TestReport], None]


def can_fork() -> bool:
    return hasattr(os, "fork") and not os.environ.get("HIERDEBUG_NO_FORK")


def start_request(
    workspace: Workspace, settings: Settings, permissions: Permissions | None = None
) -> Start:
    """For the project's usual suite."""
    layout = Layout(str(workspace.root), TEST_FILES, sorted(TEST_FOLDERS), sorted(FOREIGN_FOLDERS))
    return Start(layout, {}, permissions, settings.pytest_args, (), Focus(), layout.root)


class Worker:
    """One that may fork does so for each job. Any other does the work in its own process, which is
    replaced unless `Reuse` allows. Permissions given at the start hold for all of its life."""

    def __init__(
        self, launcher: Launcher, start: Start, *, may_fork: bool, patience: float
    ) -> None:
        """`patience` is how long one test file may take to import."""
        self._launcher = launcher
        self.start = start
        self._may_fork = may_fork and can_fork()
        self._has_tried_without_fork = False
        self._patience = patience
        self._suite: Suite | None = None
        self._collected = False
        self._is_abandoned = False
        self._first_uses: list[replies.FirstUses] = []
        self._fatal: set[str] = set()
        self._worth_priming: dict[str, bool] = {}
        self._reuse = Reuse()
        self._taken_at = time.monotonic()
        self._process: GuestProcess | None = launcher.take()
        self._process.send(start)

    @property
    def forks(self) -> bool:
        # A thread that was started on import would be missing in a fork.
        return self._may_fork and not self.suite.has_threads

    @property
    def is_alive(self) -> bool:
        return self._process is None or self._process.is_alive

    @property
    def suite(self) -> Suite:
        """Waits for the collection. Raises `StartFailed`."""
        if self._suite is None:
            self._ready()
        assert self._suite
        return self._suite

    def refocus(self, focus: Focus) -> None:
        """Turns to another question's target and extra tests, without collecting again."""
        self.close_if_used()
        self.start = replace(self.start, focus=focus)
        self._taken_at = time.monotonic()
        self._suite, self._collected = None, False
        if self._process:
            self._process.send(focus)

    def run(
        self,
        jobs: Sequence[Job],
        permissions: Permissions | None,
        *,
        texts: Mapping[str, str] | None = None,
        parallel: int = 1,
        jobs_a_fork: int = 1,
        seconds: float = math.inf,
        on_report: OnReport | None = None,
        shares_process: bool = False,
    ) -> list[JobResult]:
        """Runs the jobs with the functions in `texts` swapped in, for at most `seconds`.

        With `shares_process` and no fork, other such runs may come before and after in the process.
        """
        results = [JobResult() for _ in jobs]
        guard = permissions or self.start.permissions
        if not (shares_process and self._reuse.allows(guard)):
            self.close_if_used()
        if seconds > 0:
            # Before the clock starts, or a short run could be over before its process is there.
            self._ready()
        deadline = time.monotonic() + seconds
        done = 0
        while done < len(jobs) and time.monotonic() < deadline:
            prime = self._should_prime(jobs[done:])
            batch = Batch(
                jobs=jobs[done:],
                texts=texts or {},
                permissions=guard,
                fork=self.forks,
                parallel=parallel,
                first_uses=self._first_uses if self.forks else [],
                prime=prime,
                fatal=list(self._fatal),
                seconds=min(deadline - time.monotonic(), 1e9),
                restore=shares_process,
                jobs_a_fork=1 if prime else jobs_a_fork,
            )
            started = time.monotonic()
            is_restored = self._run_batch(batch, results[done:], deadline, on_report)
            self._fatal.update(result.fatal_test for result in results if result.fatal_test)
            if batch.permissions is None:
                self._note_costs(results)
                if self._forks_kill_a_test(jobs, results):
                    self._may_fork = False
                    return self.run(jobs, None, texts=texts, seconds=seconds, on_report=on_report)
            if self.forks:
                break
            if self._reuse.contradicts(batch, results[done:]):
                self.close()
                return self.run(jobs, guard, texts=texts, seconds=seconds, on_report=on_report)
            if not (is_restored and self._reuse.may_go_on(batch, results[done:], started)):
                self.close()
            done = next((i for i, result in enumerate(results) if not result.ended), len(jobs))
        return results

    def run_in_order(
        self, orders: Sequence[TestOrder], on_report: OnReport | None = None
    ) -> dict[str, TestReport]:
        """Goes on in a new process after a test that ends its own. Then closes the worker."""
        reports: dict[str, TestReport] = {}
        while orders:
            (result,) = self.run([RunTests(orders)], self.start.permissions, on_report=on_report)
            if not result.reports:
                raise _died()
            reports.update((report.test, report) for report in result.reports)
            if result.reports[-1].status in orders[len(result.reports) - 1].stop_on:
                break
            orders = orders[len(result.reports) :]
        self.close()
        return reports

    def close_if_used(self) -> None:
        """Ends a process that has run jobs itself."""
        if self._reuse.is_used:
            self.close()

    def abandon(self) -> None:
        """Has the thread that waits for this worker raise. Any thread may call it."""
        self._is_abandoned = True
        if process := self._process:
            process.stop_waiting()

    def close(self) -> None:
        if self._process:
            grace = 2 if self._collected and self._suite and self._suite.needs_shutdown else 0
            self._launcher.end(self._process, grace=grace)
        self._process, self._collected = None, False
        self._reuse.begin(0)

    def _forks_kill_a_test(self, jobs: Sequence[Job], results: Sequence[JobResult]) -> bool:
        """A library's own threads, such as those of Polars, are missing in a fork, unseen by us."""
        fatal = {result.fatal_test for result in results}
        orders = (test for job in jobs if isinstance(job, RunTests) for test in job.tests)
        order = next((test for test in orders if test.id in fatal), None)
        if order is None or not self.forks or self._has_tried_without_fork:
            return False
        self._has_tried_without_fork = True
        fresh = Worker(self._launcher, self.start, may_fork=False, patience=self._patience)
        return not fresh.run([RunTests([order])], None)[0].fatal_test

    def _note_costs(self, results: Sequence[JobResult]) -> None:
        """Of unchanged code. A test that is first in its process pays for all set-up."""
        firsts = (result.reports[0] for result in results if result.reports)
        for report in (each for each in firsts if not each.after_others):
            is_costly = report.cpu_seconds > _COSTLY_SECONDS and report.status != "timeout"
            worth = self._worth_priming.get(report.test, True)
            self._worth_priming[report.test] = worth and is_costly and not report.effects

    def _should_prime(self, jobs: Sequence[Job]) -> bool:
        edited = [job for job in jobs if isinstance(job, RunTests) and job.tests and job.edit]
        is_worthwhile = len(edited) == len(jobs) >= _LEAST_PRIMED_JOBS
        return is_worthwhile and self._worth_priming.get(edited[0].tests[0].id, False)

    def _check_wanted(self) -> None:
        if self._is_abandoned:
            raise Cancelled

    def _ready(self) -> GuestProcess:
        self._check_wanted()
        if self._process is None:
            self._taken_at = time.monotonic()
            self._process = self._launcher.take()
            self._process.send(self.start)
            self._launcher.warm_up()
        if not self._collected:
            reply = self._await_collection(self._process)
            self._check_wanted()
            if isinstance(reply, NotStarted):
                require_room()
                output = self._process.output()
                self.close()
                root, python = self.start.layout.root, self._launcher.python
                raise StartFailed(
                    reply, root=root, python=python, output=output, patience=self._patience
                )
            self._suite = self._suite or reply
            self.start = replace(self.start, known_tests=[t for t in self._suite.tests if "[" in t])
            self._collected = True
            self._reuse.begin(time.monotonic() - self._taken_at)
        return self._process

    def _await_collection(self, process: GuestProcess) -> Suite | NotStarted:
        file = ""
        try:
            while isinstance(reply := process.receive(self._patience), replies.Collecting):
                file = reply.file
        except Died as death:
            return NotStarted("silent" if death.silent else "pytest-failed", file=file)
        assert isinstance(reply, Suite | NotStarted)
        return reply

    def _run_batch(
        self,
        batch: Batch,
        results: Sequence[JobResult],
        deadline: float,
        on_report: OnReport | None,
    ) -> bool:
        """Returns whether the process has been restored for another batch."""
        process = self._ready()
        process.forget_output()
        process.send(batch)
        self._first_uses = []
        longest = max(job.patience for job in batch.jobs)
        # Waiting a little for the job under way costs less than the next process would.
        grace = min(self._reuse.start_seconds, _MOST_GRACE_SECONDS) if batch.restore else 0
        while True:
            left = deadline + grace - time.monotonic()
            try:
                reply = process.receive(
                    2 * longest + _SLACK_SECONDS
                    if self.forks
                    else min(_patience_now(batch.jobs, results) or longest, left)
                )
            except Died as death:
                self._after_death(death, batch.jobs, results, time.monotonic() >= deadline)
                return False
            if not isinstance(reply, replies.JobReply):
                return isinstance(reply, replies.BatchDone) and reply.is_restored
            job, result = batch.jobs[reply.job], results[reply.job]
            match reply.body:
                case replies.Fault(traceback):
                    require_room()
                    raise RuntimeError(f"hierdebug's guest failed:\n{traceback}")
                case Ended() as end:
                    result.note_end(job, end)
                case replies.NotPrimed():
                    assert isinstance(job, RunTests)
                    self._worth_priming[job.tests[0].id] = False
                case replies.ProcessCoverage() as piece:
                    result.partial_coverage.append(piece)
                case TestReport() as report:
                    result.reports.append(report)
                    result.partial_coverage = []
                    self._first_uses += filter(None, [report.first_uses])
                    if on_report:
                        on_report(report)
                case answer:
                    result.answers.append(answer)

    def _after_death(
        self, death: Died, jobs: Sequence[Job], results: Sequence[JobResult], out_of_time: bool
    ) -> None:
        require_room()
        self._collected = False
        self.close()
        if self.forks:
            raise _died()
        for job, result in zip(jobs, results, strict=True):
            if not result.ended and not out_of_time:
                result.note_end(job, Ended("timeout" if death.silent else "crashed"))
                return


def _patience_now(jobs: Sequence[Job], results: Sequence[JobResult]) -> float | None:
    """That of the test under way, where the jobs run in turn."""
    for job, result in zip(jobs, results, strict=True):
        if not result.ended and isinstance(job, RunTests):
            return next((test.patience for test in job.tests[len(result.reports) :]), None)
    return None


def _died() -> HierdebugError:
    return HierdebugError(
        "The pytest process was ended from outside, perhaps for lack of memory or disk space. "
        "Free some and try again.",
        slug="worker-died",
    )
