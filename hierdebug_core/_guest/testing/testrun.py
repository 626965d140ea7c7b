"""Runs one collected test through pytest's own protocol, and reports how it went."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Generator, Iterator
from dataclasses import replace
from traceback import walk_tb
from typing import Any

import pytest
from _pytest.assertion import util as assertion_util

from ..._protocol.replies import FAILING, FailureReport, Frame, TestReport, TestStatus
from ..._protocol.requests import TestOrder
from ..processes.timers import Alarm, Clock, cpu_limit
from ..project.files import Files
from ..tracing.differences import describe_difference
from ..tracing.frames import Tracer, tracing
from ..tracing.monitoring import LineMonitor
from ..tracing.secrets import note_environment, note_named, seen_secrets
from ..tracing.values import CASE_WIDTH, Shown, describe, describe_exception, distance
from .extra_tests import check_of, result_of

_MAX_FRAMES = 60
# The two arguments of the equality assertions of unittest, NumPy and pandas.
_SIDES = {
    "assertEqual": ("first", "second"),
    **dict.fromkeys(("assert_allclose", "assert_array_equal"), ("actual", "desired")),
    **dict.fromkeys(("assert_frame_equal", "assert_series_equal"), ("left", "right")),
}


class TestRunner:
    """A pytest plugin."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._status: TestStatus | None = None
        self._skipped_subtests = 0
        self.error: BaseException | None = None
        self._raised: dict[str, BaseException | None] = {}
        """By phase, since a plugin that reruns tests logs the reports only after the last."""
        self._tracer: Tracer | LineMonitor | None = None
        self.compared: tuple[object, object] | None = None

    def run(
        self,
        test: TestOrder,
        item: Any,
        following: pytest.Item | None,
        tracer: Tracer | LineMonitor | None,
    ) -> TestReport:
        self._status, self.error, self.compared, self._tracer = None, None, None, tracer
        self._skipped_subtests, self._raised = 0, {}
        # pytest's account of a failure costs far more than most tests do.
        item.repr_failure = item._repr_failure_py = lambda *_, **__: "failed"
        # doctest empties these after a run, and we may need another.
        names = dict(item.dtest.globs) if _is_doctest(item) else None
        alarm = Alarm()
        started, cpu_started = Clock.elapsed(), Clock.cpu()
        try:
            with cpu_limit(test.seconds, alarm):
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except BaseException as error:
            self._status, self.error = "failed", error
            tear_down(item.session)
        elapsed, cpu = Clock.elapsed() - started, Clock.cpu() - cpu_started
        if names is not None:
            item.dtest.globs = names
        status: TestStatus = "timeout" if alarm.rang else self._status or "skipped"
        if status == "passed" and test.skips is not None and self._skipped_subtests > test.skips:
            status = "skipped"
        failure = self._explain(item) if status in FAILING else FailureReport()
        return TestReport(
            test.id,
            status,
            elapsed,
            cpu,
            self._skipped_subtests,
            failure=failure,
            result=result_of(item),
        )

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Iterator[None]:
        with self._observed():
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        with self._observed():
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        yield
        self._raised[call.when] = call.excinfo.value if call.excinfo else None
        if call.excinfo:
            note_environment()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if str(report.outcome) == "rerun":
            # Only the last attempt counts.
            self._status, self.error, self.compared, self._skipped_subtests = None, None, None, 0
        elif report.skipped and hasattr(report, "context"):
            self._skipped_subtests += 1
        elif self._status == "failed":
            return
        elif report.failed:
            self._status, self.error = "failed", self._raised.get(report.when or "")
        elif report.skipped:
            self._status = "skipped"
        elif report.when == "call":
            self._status = self._status or "passed"

    @contextlib.contextmanager
    def _observed(self) -> Iterator[None]:
        def note_comparison(operator: str, left: object, right: object) -> None:
            if operator in ("==", "is"):
                self.compared = (left, right)

        # The public hook would also have pytest compute a diff, which can take seconds.
        assertion_util._reprcompare = note_comparison
        if isinstance(self._tracer, LineMonitor):
            with self._tracer.watching():
                yield
        else:
            with tracing(self._tracer) if self._tracer else contextlib.nullcontext():
                yield

    def _explain(self, item: Any) -> FailureReport:
        error = self.error or AssertionError("pytest reported a failure")
        # doctest wraps what happened.
        error = (getattr(error, "failures", None) or [error])[0] if _is_doctest(item) else error
        example = getattr(error, "example", None) if _is_doctest(item) else None
        if example is not None and hasattr(error, "exc_info"):
            error = error.exc_info[1]
        failure = explain_error(error, self._files, self._files[str(item.path)])
        if example is not None:
            failure = replace(failure, statement=example.source.strip(), progress=example.lineno)
        if example is not None and hasattr(error, "got"):
            actual, expected = error.got.strip()[:CASE_WIDTH], example.want.strip()[:CASE_WIDTH]
            with contextlib.suppress(ValueError, SyntaxError, TypeError):
                self.compared = (Shown(actual), ast.literal_eval(expected))
            return replace(
                failure,
                message=f"{failure.statement} gave {actual}, not {expected}",
                exception="AssertionError",
                distance=distance(actual, expected),
                actual=actual,
                expected=expected,
            )
        if isinstance(error, AssertionError):
            self.compared = (check_of(item) or self).compared or _compared_by_helper(error)
            if self.compared:
                actual, expected = (describe(side, CASE_WIDTH) for side in self.compared)
                message = failure.message if str(error) else f"{actual} is not {expected}"
                failure = replace(failure, message=message, actual=actual, expected=expected)
                difference = describe_difference(*self.compared, ("the left", "the right"))
                failure = replace(failure, difference=difference, secrets=seen_secrets())
                with contextlib.suppress(Exception):
                    failure = replace(failure, distance=distance(*self.compared))
        return failure


def tear_down(session: pytest.Session) -> None:
    """Ends the fixtures that are still set up, because a test was cut short or was not the last."""
    with contextlib.suppress(BaseException):
        session._setupstate.teardown_exact(None)


def explain_error(error: BaseException, files: Files, own: object = None) -> FailureReport:
    """What was raised, the lines of the workspace's code that it passed, and the test's line.

    That line is in the test's `own` file if it can be, and not in a decorator from another.
    """
    frames: list[Frame] = []
    sites: dict[object, Frame] = {}
    cause: BaseException | None = error
    for _ in range(5):
        if cause is None:
            break
        for frame, line in walk_tb(cause.__traceback__):
            file = files[frame.f_code.co_filename]
            note_named(frame.f_locals.items() if file else ())
            if file and not file.is_test:
                frames.append(Frame(file.path, line or 0, type(cause).__name__))
            elif file and cause is error:
                sites.setdefault(file, Frame(file.path, line or 0, type(error).__name__))
        cause = cause.__cause__ or cause.__context__
    site = sites.get(own) or next(iter(sites.values()), None)
    message, name = describe_exception(error), type(error).__name__
    frames, progress = frames[-_MAX_FRAMES:], site.line if site else 0
    return FailureReport(message, name, frames, site, progress=progress, secrets=seen_secrets())


def _is_doctest(item: object) -> bool:
    return hasattr(item, "dtest")


def _compared_by_helper(error: BaseException) -> tuple[object, object] | None:
    for frame, _ in walk_tb(error.__traceback__):
        if names := _SIDES.get(frame.f_code.co_name):
            variables = frame.f_locals
            if all(name in variables for name in names):
                return variables[names[0]], variables[names[1]]
    return None
