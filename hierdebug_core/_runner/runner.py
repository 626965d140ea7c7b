"""Runs jobs on any version of the user's code. Its callers say whether a run is guarded."""

import math
import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from hierdebug_core._protocol.replies import EditRefused, FailureReport, Suite, TestReport
from hierdebug_core._protocol.requests import Focus, Job, Permissions, RunTests, Start, TestOrder
from hierdebug_core._runner.jobs import JobResult
from hierdebug_core._runner.launcher import Launcher
from hierdebug_core._runner.reuse import is_plain_run
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._runner.worker import OnReport, Worker
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import Contents

_IMPORT_SECONDS = 60
_MAX_PARALLEL = 8
_MOST_JOBS_A_FORK = 48


@dataclass(frozen=True)
class Version:
    """The user's code with a patch."""

    patch: Patch = field(default_factory=Patch)
    imported: Patch = field(default_factory=Patch)
    """The part that a process has to import. The rest can be swapped into live functions."""


ORIGINAL = Version()


@dataclass(frozen=True)
class RunRules:
    guard: Permissions | None
    """With None, the code's effects are only noted. That is for unchanged code alone."""
    one_at_a_time: bool = False
    quiet_tests: frozenset[str] = frozenset()
    """Jobs that run only these may go side by side all the same."""

    def keeps_apart(self, jobs: Sequence[Job]) -> bool:
        return self.one_at_a_time and not all(
            isinstance(job, RunTests) and all(test.id in self.quiet_tests for test in job.tests)
            for job in jobs
        )


class Runner:
    def __init__(
        self,
        launcher: Launcher,
        start: Start,
        unsaved: Collection[SourceFile],
        *,
        test_timeout: float | None,
    ) -> None:
        """Copies the project and collects the tests, under the first interpreter with pytest."""
        self.launcher = launcher
        self.reserved_cores = 0
        """For a model that works on this computer."""
        self._edited: tuple[Patch, Worker] | None = None
        self._gate_copy_in_use = threading.RLock()
        started, patience = time.monotonic(), max(_IMPORT_SECONDS, test_timeout or 0)
        while True:
            launcher.copy.refresh(unsaved)
            self._worker = Worker(launcher, start, may_fork=True, patience=patience)
            try:
                self.suite = self._worker.suite
                break
            except StartFailed as error:
                if error.slug != "no-pytest" or not launcher.try_next_interpreter():
                    raise
        self._import_patience = 5 + 8 * (time.monotonic() - started)

    @property
    def forks(self) -> bool:
        return self._worker.forks

    @property
    def is_alive(self) -> bool:
        return self._worker.is_alive

    @property
    def has_spare_core(self) -> bool:
        return self._cores() > 1

    def refocus(self, focus: Focus) -> None:
        """Raises `StartFailed`."""
        self.close_edited()
        if focus != self._worker.start.focus:
            self._worker.refocus(focus)
        self.suite = self._worker.suite

    def run(
        self,
        jobs: Sequence[Job],
        version: Version,
        rules: RunRules,
        *,
        seconds: float = math.inf,
        jobs_a_fork: int = 1,
        on_report: OnReport | None = None,
    ) -> list[JobResult]:
        """In a warm worker. Raises `StartFailed` if the version can't be imported."""
        if not jobs:
            return []
        is_changed = version.patch or any(not isinstance(j, RunTests) or j.edit for j in jobs)
        assert rules.guard or not is_changed, "changed code must be guarded"
        swapped = version.patch if version.patch is not version.imported else Patch()
        undone = (each for each in version.imported if not version.patch.change_to(each.path))
        texts = _texts(swapped) | {str(each.path): each.before.text for each in undone}
        backups, deadline = self.launcher.backups, time.monotonic() + seconds
        may_write = bool(backups.paths_for(rules.guard))
        # What one job writes must be undone before the next begins.
        is_apart = rules.one_at_a_time and may_write
        is_plain = rules.guard is None and any(map(is_plain_run, jobs))
        # No process may still have a file open when that is put back.
        shares_process = not (may_write or is_plain)
        # The gate's run without the edit may be under way, and such tests could upset its own.
        turn = self._gate_copy_in_use if rules.keeps_apart(jobs) else nullcontext()
        results: list[JobResult] = []
        for batch in ([job] for job in jobs) if is_apart else [jobs]:
            with turn, backups.restoring(rules.guard):
                results += self._worker_for(version, rules).run(
                    batch,
                    rules.guard,
                    texts=texts,
                    parallel=self._lanes(jobs, rules),
                    jobs_a_fork=jobs_a_fork,
                    seconds=deadline - time.monotonic(),
                    on_report=on_report,
                    shares_process=shares_process,
                )
        return results

    def share_of_a_fork(self, jobs: Sequence[Job], rules: RunRules) -> int:
        """How many of the jobs each fork gets if they may take turns, and no core is to be idle.

        A fork costs ten times as much as a usual test, since it has to copy the memory it touches.
        """
        lanes = self._lanes(jobs, rules)
        forks = lanes * math.ceil(len(jobs) / (lanes * _MOST_JOBS_A_FORK))
        return math.ceil(len(jobs) / forks) if jobs else 1

    def run_tests(
        self, orders: Sequence[TestOrder], version: Version, rules: RunRules, *, times: int = 1
    ) -> JobResult:
        """Runs the tests so many times, on a version that may not even import."""
        runnable = [order for order in orders if order.id not in self.suite.errors]
        try:
            suite = self.suite_of(version, rules)
            if node := next((each for each in suite.errors if each not in self.suite.errors), None):
                refusal = EditRefused("invalid", suite.errors[node].message)
                return JobResult(answers=[refusal], ended=True, import_effects=suite.effects)
            results = self.run([RunTests(runnable)] * times if runnable else [], version, rules)
        except StartFailed as failure:
            cause = failure.cause
            detail = f"{cause.detail} (line {cause.line})" if cause.reason == "syntax" else failure
            refusal = EditRefused("invalid", str(detail))
            return JobResult(answers=[refusal], ended=True, import_effects=cause.effects)
        result = results[0] if results else JobResult(ended=True)
        result.reports += [report for again in results[1:] for report in again.reports]
        result.reports += collection_reports((o.id for o in orders if o not in runnable), suite)
        return result

    def suite_of(self, version: Version, rules: RunRules) -> Suite:
        """What is collected, and covered on import, with the version's import-time edits."""
        with self.launcher.backups.restoring(rules.guard if version.imported else None):
            return self._worker_for(version, rules).suite

    @contextmanager
    def on_real_files(
        self,
        sources: Iterable[SourceFile],
        guard: Permissions | None,
        known_tests: Sequence[str],
        files: Contents | None = None,
        *,
        compiled: Iterable[Path] = (),
        left_out: Sequence[str] = (),
        may_fork: bool = False,
    ) -> Iterator[Worker]:
        """A new pytest, in a fresh copy of the project with `sources` and `files` saved.

        It does not start if one of the `compiled` files has a syntax error. The test files that
        are `left_out` are not collected. Threads take turns, since there is one such copy.
        """
        launcher, usual = self.launcher.for_gate, self._worker.start
        guard = usual.permissions or guard
        start = replace(
            usual,
            permissions=guard,
            focus=replace(usual.focus, compile=[*map(str, compiled)]),
            known_tests=known_tests,
            is_gate=True,
            left_out=left_out,
        )
        with self._gate_copy_in_use:
            launcher.copy.refresh(sources, files)
            with launcher.backups.restoring(guard):
                worker = Worker(launcher, start, may_fork=may_fork, patience=self._import_patience)
                with closing(worker):
                    yield worker

    def close_edited(self) -> None:
        if self._edited:
            self._edited[1].close()
        self._edited = None

    def rest(self) -> None:
        """Ends every process in which a test has run."""
        self.close_edited()
        self._worker.close_if_used()

    def close(self) -> None:
        self.close_edited()
        self._worker.close()

    def _worker_for(self, version: Version, rules: RunRules) -> Worker:
        if not version.imported:
            return self._worker
        if self._edited is None or self._edited[0] is not version.imported:
            self.close_edited()
            assert rules.guard, "changed code must be guarded"
            usual, texts = self._worker.start, _texts(version.imported)
            focus = replace(usual.focus, compile=list(texts))
            guard = usual.permissions or rules.guard
            start = replace(usual, texts=texts, permissions=guard, focus=focus)
            worker = Worker(
                self.launcher, start, may_fork=self.forks, patience=self._import_patience
            )
            self._edited = (version.imported, worker)
            self.launcher.warm_up()
        return self._edited[1]

    def _lanes(self, jobs: Sequence[Job], rules: RunRules) -> int:
        return 1 if rules.keeps_apart(jobs) else self._cores()

    def _cores(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return max(1, min((cores or 1) - self.reserved_cores, _MAX_PARALLEL))


def collection_reports(files: Iterable[str], suite: Suite) -> list[TestReport]:
    """Collecting a file, seen as a test of the code that runs when the file is imported."""
    return [
        TestReport(
            file,
            "failed" if file in suite.errors else "passed",
            failure=suite.errors.get(file, FailureReport()),
            covered=[suite.imported],
        )
        for file in files
    ]


def _texts(patch: Patch) -> dict[str, str]:
    return {str(change.path): change.after.text for change in patch}
