"""Where there is no fork, says which batches may share a process, as starting one costs most."""

import time
from collections.abc import Iterator, Sequence

from hierdebug_core._protocol.replies import TestReport
from hierdebug_core._protocol.requests import Batch, Job, Permissions, RunSnippet, RunTests
from hierdebug_core._protocol.wire import encode
from hierdebug_core._runner.jobs import JobResult

# What a candidate leaves in a library is not undone, and could hide a later one. So a process is
# replaced once that adds little to the time that it has worked.
_LIFE_IN_STARTS, _LEAST_LIFE_SECONDS = 8, 10


class Reuse:
    def __init__(self) -> None:
        self._is_trusted = True
        self._endings: dict[str, tuple[bool, str]] = {}
        """Whether each test of the unchanged code passed, and what it raised, when it last ran."""
        self.begin(0)

    def begin(self, start_seconds: float) -> None:
        """Turns to a new process, which took so long to start."""
        self.is_used = False
        self.start_seconds = start_seconds
        self._permissions: Permissions | None = None
        self._worked_seconds = 0.0

    def allows(self, permissions: Permissions | None) -> bool:
        """A guard can be put on a process, but never lifted or exchanged."""
        earlier = self._permissions
        return not earlier or (permissions is not None and encode(permissions) == encode(earlier))

    def contradicts(self, batch: Batch, results: Sequence[JobResult]) -> bool:
        """Whether a test ended differently for being in a used process. Then none is used again."""
        endings = {r.test: (r.passed, r.failure.exception) for r in _unchanged(batch, results)}
        if self.is_used and any(self._endings.get(t, e) != e for t, e in endings.items()):
            self._is_trusted = False
            return True
        self._endings |= endings
        return False

    def may_go_on(self, batch: Batch, results: Sequence[JobResult], started: float) -> bool:
        """Notes the batch that the process has just run."""
        self.is_used, self._permissions = True, batch.permissions
        self._worked_seconds += time.monotonic() - started
        life = max(_LIFE_IN_STARTS * self.start_seconds, _LEAST_LIFE_SECONDS)
        # A file or connection that unguarded code has left open would be open to candidates too.
        has_effects = not batch.permissions and any(result.effects for result in results)
        # A snippet leaves an audit hook behind, which keeps tests from reading hidden files.
        has_hook = any(isinstance(job, RunSnippet) for job in batch.jobs)
        return self._is_trusted and not (has_effects or has_hook) and self._worked_seconds < life


def is_plain_run(job: Job) -> bool:
    """Whether it only asks how the tests end, which an earlier run in its process could change."""
    if not isinstance(job, RunTests) or job.edit or job.force or job.flow or job.calls:
        return False
    return not any(test.watch for test in job.tests)


def _unchanged(batch: Batch, results: Sequence[JobResult]) -> Iterator[TestReport]:
    for job, result in zip(batch.jobs, results, strict=True):
        if isinstance(job, RunTests) and not (batch.texts or job.edit or job.force):
            yield from (report for report in result.reports if report.status != "timeout")
