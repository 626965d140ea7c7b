"""Does what the host asks of a pytest session that has collected its tests."""

from __future__ import annotations

import os
import pathlib
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any

import pytest

from ..._protocol.flow import WatchFlow
from ..._protocol.replies import (
    Answer,
    Ended,
    JobReply,
    NotPrimed,
    ProcessCoverage,
    Steady,
    TestReport,
)
from ..._protocol.requests import (
    Batch,
    CompareEdits,
    ForceExpression,
    ForceOutput,
    Job,
    LiveEdit,
    RecordingPlan,
    RepeatCalls,
    RunExamples,
    RunSnippet,
    RunTests,
    ScreenEdits,
    TestOrder,
)
from .. import guard
from ..processes.channel import Channel, send
from ..processes.children import Children
from ..processes.first_uses import FirstUseWatch, preload
from ..processes.forks import run_forked
from ..processes.priming import in_primed_fork, is_primed
from ..processes.timers import Clock
from ..project.overlay import Overlay
from ..project.state import ProjectState
from ..project.swap import SWAP_ERRORS, Swapper, refusal_for
from ..replay.comparing import compare_edits, repeat_calls
from ..replay.screening import screen_edits
from ..tracing.call_log import call_watcher
from ..tracing.coverage import CoverageTracer, SendCoverage, StreamingCoverageTracer
from ..tracing.forcing import ForcedExpression, force_output
from ..tracing.frames import Tracer
from ..tracing.monitoring import LineMonitor, can_monitor
from ..tracing.recorder import Recorder
from ..tracing.secrets import seen_secrets
from ..tracing.statements import Statements, read_statement
from .extra_tests import Expectation, check_of
from .snippets import run_snippet
from .state_watch import StateWatch
from .testrun import TestRunner, tear_down

_EXTRA_MEMORY_BYTES = 4 << 30


class Jobs:
    def __init__(
        self, session: pytest.Session, scratch: str, overlay: Overlay, children: Children
    ) -> None:
        self._session = session
        self.items: dict[str, pytest.Item] = {}
        self._scratch = scratch
        self._files = overlay.files
        self._overlay = overlay
        self._children = children
        self._statements = Statements(overlay)
        self._runner = TestRunner(overlay.files)
        session.config.pluginmanager.register(self._runner, "hierdebug-runner")
        self.swapper = Swapper(overlay)
        self._state: ProjectState | None = None
        self._folder = ""
        self._is_used = False
        """Whether this is a fork that has done a job already."""

    def look_again(self) -> None:
        """After more of the project has been imported."""
        self.swapper.index()
        self._state = None

    def run(self, batch: Batch, channel: Channel) -> bool:
        """Without `batch.fork` the jobs change this process. Returns whether that was undone."""
        folder = tempfile.mkdtemp(dir=self._scratch)
        for uses in batch.first_uses:
            preload(uses)
        edited = {edit.file for job in batch.jobs for edit in _edits_of(job)}
        self.swapper.prepare(edited, batch.texts)

        is_restored = False
        if batch.fork:
            self._run_forked(batch, channel, folder)
        else:
            is_restored = self._run_in_turn(batch, channel, folder, edited)
        # A process that is about to end may still need its files for the session's last hooks.
        if batch.fork or is_restored:
            shutil.rmtree(folder, ignore_errors=True)
        return is_restored

    def _remember_state(self) -> None:
        if self._state is None:
            marked = (getattr(item, "callspec", None) for item in self.items.values())
            self._state = ProjectState(self._files, [each.params for each in marked if each])

    def _run_in_turn(self, batch: Batch, channel: Channel, folder: str, edited: set[str]) -> bool:
        deadline, threads = Clock.elapsed() + batch.seconds, threading.active_count()
        if batch.restore or len(batch.jobs) > 1:
            self._remember_state()
        imported: set[str] = set()
        for index in range(len(batch.jobs)):
            with self.swapper.restored():
                self._answer(batch, folder, index, channel.outgoing)
            channel.send(JobReply(index, Ended("finished")))
            imported = self._state.restore() if self._state else imported
            # A module that a test has imported keeps that job's text, so the host starts another.
            if not edited.isdisjoint(imported) or Clock.elapsed() > deadline:
                break
        return batch.restore and not imported and threading.active_count() <= threads

    def _answer(self, batch: Batch, folder: str, index: int, descriptor: int) -> bool:
        """Does one job. False if it was cut short or acted outside the process."""

        def reply(body: TestReport | Answer | ProcessCoverage) -> None:
            send(descriptor, JobReply(index, body))

        is_clean = True
        for body in self._do(batch.jobs[index], batch, os.path.join(folder, str(index)), reply):
            reply(body)
            if isinstance(body, TestReport):
                is_clean &= not body.effects and body.status != "timeout"
            elif isinstance(body, Steady):
                is_clean &= body.steady
        return is_clean

    def _run_forked(self, batch: Batch, channel: Channel, folder: str) -> None:
        if batch.jobs_a_fork > 1:
            self._remember_state()
        state = self._state

        def work(index: int, descriptor: int, is_awaited: bool) -> bool:
            if not (is_awaited and state and state.is_whole):
                self._answer(batch, folder, index, descriptor)
                return False
            with self.swapper.restored():
                is_clean = self._answer(batch, folder, index, descriptor)
            self._is_used = True
            # What a newly imported module holds can't be put back.
            return is_clean and not state.restore()

        run = partial(run_forked, batch, work, channel.outgoing, Clock.elapsed() + batch.seconds)
        first = batch.jobs[0]
        if batch.prime and isinstance(first, RunTests):
            prime = partial(self._prime, first.tests[0], batch, folder)
            if in_primed_fork(prime, run, min(first.patience, batch.seconds)):
                return
            channel.send(JobReply(0, NotPrimed()))
        run()

    def _prime(self, test: TestOrder, batch: Batch, folder: str) -> bool:
        def run_test(tracer: Tracer) -> TestReport:
            self.swapper.clear_caches()
            # With the session as the next item, pytest keeps the session's fixtures.
            following: Any = self._session
            return self._runner.run(test, self.items[test.id], following, tracer)

        self._use_temporary_folder(os.path.join(folder, "priming"))
        guard.start(self._scratch, None)
        primed = is_primed(run_test, batch, self._files)
        self.swapper.index()
        return primed

    def _do(
        self, job: Job, batch: Batch, folder: str, stream: SendCoverage
    ) -> Iterator[TestReport | Answer]:
        folder = self._use_temporary_folder(folder)
        guard.limit_resources(_EXTRA_MEMORY_BYTES)
        guard.start(self._scratch, batch.permissions)
        try:
            self.swapper.put_files(batch.texts)
            if isinstance(job, RunTests) and job.edit:
                self.swapper.put_everywhere(job.edit)
        except SWAP_ERRORS as error:
            yield refusal_for(error)
            return
        if isinstance(job, ScreenEdits):
            yield from screen_edits(self.swapper, job)
        elif isinstance(job, CompareEdits):
            yield from compare_edits(self.swapper, job)
        elif isinstance(job, RepeatCalls):
            yield from repeat_calls(self.swapper, job)
        elif isinstance(job, RunSnippet):
            yield from run_snippet(job, self._files)
        elif isinstance(job, RunExamples):
            # doctest takes a while to import, and few runs need it.
            from .examples import run_examples

            yield from run_examples(job, self._files)
        else:
            cover = any(test.watch in ("lines", "calls") for test in job.tests)
            self._children.instruct(folder, self._overlay.texts, batch.permissions, cover=cover)
            yield from self._run_tests(job, batch.fatal, stream)

    def _run_tests(
        self, job: RunTests, fatal: Sequence[str], stream: SendCoverage
    ) -> Iterator[TestReport]:
        forced = ForcedExpression(job.force) if isinstance(job.force, ForceExpression) else None
        if isinstance(job.force, ForceOutput):
            force_output(job.force)
        next_items = [self.items.get(test.id) for test in job.tests[1:]]
        failing_seconds = 0.0
        state = StateWatch(self._files, job.state) if job.state else None
        for test, following in zip_longest(job.tests, next_items):
            send_early = stream if test.id in fatal else None
            if state and state.is_on and test.id in self.items:
                report = self._runner.run(test, self.items[test.id], following, state.trace)
                report = state.after(report)
            elif job.flow and test.id in self.items:
                report = self._run_with_flow(test, following, job.flow)
            elif job.calls and test.id in self.items:
                calls = call_watcher(self._files, job.calls)
                report = self._runner.run(test, self.items[test.id], following, calls.trace)
                log = calls.report()
                failure = replace(report.failure, secrets=seen_secrets())
                report = replace(report, calls=log, failure=failure)
            else:
                report = self._run_test(test, following, job.plans, send_early)
            failing_seconds += report.failing_seconds
            stop = report.status in (*test.stop_on, "timeout") or job.is_spent(failing_seconds)
            if stop:
                tear_down(self._session)
            effects = [*report.effects, *guard.drain()]
            found = forced.report() if forced else ()
            yield replace(report, effects=effects, evaluations=found, after_others=self._is_used)
            if stop:
                return

    def _run_test(
        self,
        test: TestOrder,
        following: pytest.Item | None,
        plans: Sequence[RecordingPlan],
        stream: SendCoverage | None,
    ) -> TestReport:
        item = self.items.get(test.id)
        if item is None:
            return TestReport(test.id, "missing")
        check = check_of(item)
        expectation = check if isinstance(check, Expectation) else None
        watcher: CoverageTracer | LineMonitor | Recorder | None = None
        if test.watch == "cases":
            watcher = Recorder(self._files, self._statements, plans)
            if expectation:
                watcher.assume(read_statement(expectation.statement))
        elif test.watch and stream:
            watcher = StreamingCoverageTracer(self._files, stream)
        elif test.watch == "lines" and can_monitor():
            watcher = LineMonitor(self._files)
        elif test.watch:
            watcher = CoverageTracer(self._files, with_calls=test.watch == "calls")
        first_uses = FirstUseWatch() if test.watch == "calls" else None
        tracer = watcher if watcher is None or isinstance(watcher, LineMonitor) else watcher.trace
        report = self._runner.run(test, item, following, tracer)
        if first_uses:
            report = replace(report, first_uses=first_uses.report())
        children = self._children.reports()
        report = replace(report, effects=[each for child in children for each in child.effects])
        if isinstance(watcher, Recorder):
            watcher.current.raised |= bool(expectation and not report.passed)
            record = watcher.report(passed=report.passed, compared=self._runner.compared)
            return replace(report, record=record)
        if watcher:
            covered = [watcher.report(), *(child.coverage for child in children)]
            return replace(report, covered=covered)
        return report

    def _run_with_flow(
        self, test: TestOrder, following: pytest.Item | None, watch: WatchFlow
    ) -> TestReport:
        from ..flow.watch import FlowWatch

        item, runner = self.items[test.id], self._runner
        flow = FlowWatch(watch, self._overlay, self.swapper)
        with flow.recording(item):
            report = runner.run(test, item, following, None)
        found = flow.report(runner.error, runner.compared, hangs=report.status == "timeout")
        return replace(report, flow=found, failure=replace(report.failure, secrets=seen_secrets()))

    def _use_temporary_folder(self, folder: str) -> str:
        """Each job starts with an empty one, so that none sees what another left.

        Returns the job's folder: the last job's if that is as new, since making one is slow.
        """
        if self._is_used and _is_empty(os.path.join(self._folder, "tmp")):
            folder = self._folder
        self._folder = folder
        temporary = os.path.join(folder, "tmp")
        os.makedirs(temporary, exist_ok=True)
        tempfile.tempdir = temporary
        os.environ.update(TMPDIR=temporary, TEMP=temporary, TMP=temporary)
        factory = getattr(self._session.config, "_tmp_path_factory", None)
        if factory is not None:
            factory._basetemp = pathlib.Path(temporary)
        return folder


def _is_empty(folder: str) -> bool:
    try:
        return os.access(folder, os.W_OK | os.X_OK) and not os.listdir(folder)
    except OSError:
        return False


def _edits_of(job: Job) -> Sequence[LiveEdit]:
    if isinstance(job, RunTests):
        return [job.edit] if job.edit else []
    if isinstance(job, ScreenEdits):
        return job.edits
    rivals = job.rivals if isinstance(job, CompareEdits) else ()
    return [edit for edits in rivals for edit in edits]
