"""Pays once for a batch what a test costs only on its first run: session fixtures, such as a test
database, and lazy imports. The batch's forks then start from the process that has run the test.
"""

from __future__ import annotations

import inspect
import os
import select
import tempfile
from collections import Counter
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..._protocol.replies import TestReport
from ..._protocol.requests import Batch, ConstantEdit, LiveEdit, RunTests
from .. import guard
from ..project.files import Files
from ..tracing.frames import Tracer
from .channel import write_all
from .forks import fork, held_resources, kill_group

_WORTHWHILE_SHARE = 0.6


def is_primed(run_test: Callable[[Tracer], TestReport], batch: Batch, files: Files) -> bool:
    """Runs the unchanged test twice. False unless forks from here can be trusted and are faster."""
    held = held_resources()
    cold, first = _run_counted(run_test, files)
    if held_resources() != held or guard.drain() or os.listdir(tempfile.gettempdir()):
        return False
    warm, second = _run_counted(run_test, files)
    # Code that ran only the first time would never run with an edit, so edits must not touch it.
    once = {place for place, _ in first.items() ^ second.items()}
    edits = [job.edit for job in batch.jobs if isinstance(job, RunTests) and job.edit]
    return (
        warm.cpu_seconds < _WORTHWHILE_SHARE * cold.cpu_seconds
        and _verdict(warm) == _verdict(cold)
        and held_resources() == held
        and not any(path in batch.texts for path, _ in once)
        and not any(_touches(edit, path, line) for path, line in once for edit in edits)
    )


def _touches(edit: LiveEdit, path: str, line: int) -> bool:
    return edit.file == path and (
        isinstance(edit, ConstantEdit) or edit.first_line <= line <= edit.last_line
    )


def in_primed_fork(prime: Callable[[], bool], work: Callable[[], None], patience: float) -> bool:
    """Does the work in a fork in which `prime` succeeds. False if it was not begun."""
    reading_end, writing_end = os.pipe()
    pid = fork()
    if pid == 0:
        try:
            if prime():
                write_all(writing_end, b"+")
                work()
        finally:
            os._exit(0)
    os.close(writing_end)
    primed = bool(select.select([reading_end], [], [], patience)[0] and os.read(reading_end, 1))
    os.close(reading_end)
    if not primed:
        kill_group(pid)
    os.waitpid(pid, 0)
    return primed


def _run_counted(
    run_test: Callable[[Tracer], TestReport], files: Files
) -> tuple[TestReport, Counter[tuple[str, int]]]:
    """Also counts the trace events in each of the project's functions."""
    events: Counter[tuple[str, int]] = Counter()

    def trace(frame: FrameType, event: str, argument: Any) -> Tracer | None:
        code = frame.f_code
        file = files[code.co_filename]
        if file is None or file.is_test or not code.co_flags & inspect.CO_OPTIMIZED:
            return None
        events[file.path, code.co_firstlineno] += 1
        return trace

    return run_test(trace), events


def _verdict(report: TestReport) -> tuple[object, ...]:
    return report.status, report.failure.message, report.failure.site
