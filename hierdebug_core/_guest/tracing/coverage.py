"""Records which lines of the workspace's code run, and who calls whom."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from os import getpid as _getpid
from types import CodeType, FrameType, ModuleType
from typing import Any

from ..._protocol.replies import ProcessCoverage
from ..project.files import Files
from .frames import SUSPENDS, Tracer, is_resumed, tracing

SendCoverage = Callable[[ProcessCoverage], None]


class CoverageTracer:
    def __init__(self, files: Files, *, with_calls: bool) -> None:
        self._files = files
        self._with_calls = with_calls
        self._thread = threading.get_ident()
        self._lines: dict[str, set[int]] = {}
        self._line_tracers: dict[str, Tracer] = {}
        self._calls: dict[tuple[str, int, str, int, str], None] = {}
        self._counts: Counter[tuple[str, int, str]] = Counter()

    def trace(self, frame: FrameType, event: str, argument: Any) -> Tracer | None:
        # Read once, since each read of `f_code` calls the guard's audit hook.
        code = frame.f_code
        file = self._files[code.co_filename]
        if file is None or file.is_test:
            return None
        if self._with_calls:
            self._note_call(frame, code, file.path)
        return self._line_tracers.get(file.path) or self._new_line_tracer(file.path)

    def report(self) -> ProcessCoverage:
        return ProcessCoverage(
            lines={path: sorted(lines) for path, lines in list(self._lines.items())},
            calls=list(self._calls),
            counts=[(*callee, count) for callee, count in list(self._counts.items())],
        )

    def _new_line_tracer(self, path: str) -> Tracer:
        add = self._lines.setdefault(path, set()).add

        def trace_line(frame: FrameType, event: str, argument: Any) -> Tracer:
            if event == "line":
                add(frame.f_lineno)
            return trace_line

        self._line_tracers[path] = trace_line
        return trace_line

    def _note_call(self, frame: FrameType, code: CodeType, path: str) -> None:
        callee = (path, code.co_firstlineno, code.co_name)
        if not (code.co_flags & SUSPENDS and is_resumed(frame)):
            self._counts[callee] += 1
        caller = self._files.calling_line(frame.f_back)
        if caller is None and threading.get_ident() != self._thread:
            # Work on another thread belongs to whatever the test's own thread is waiting in.
            caller = self._files.calling_line(sys._current_frames().get(self._thread))
        self._calls[(*(caller or ("", 0)), *callee)] = None


class StreamingCoverageTracer(CoverageTracer):
    """For a test that ends its process: sends each new line and call before it runs."""

    def __init__(self, files: Files, send: SendCoverage) -> None:
        super().__init__(files, with_calls=True)
        self._send = send
        self._process = _getpid()

    def _new_line_tracer(self, path: str) -> Tracer:
        seen = self._lines.setdefault(path, set())

        def trace_line(frame: FrameType, event: str, argument: Any) -> Tracer:
            if event == "line" and frame.f_lineno not in seen:
                seen.add(frame.f_lineno)
                self._report_now(ProcessCoverage({path: [frame.f_lineno]}))
            return trace_line

        self._line_tracers[path] = trace_line
        return trace_line

    def _note_call(self, frame: FrameType, code: CodeType, path: str) -> None:
        known = len(self._calls)
        super()._note_call(frame, code, path)
        if len(self._calls) > known:
            self._report_now(ProcessCoverage({}, [next(reversed(self._calls))]))

    def _report_now(self, piece: ProcessCoverage) -> None:
        if _getpid() == self._process:
            self._send(piece)


class ImportWatch:
    """Covers the workspace's code while it is imported, and leaves libraries at full speed."""

    def __init__(self, files: Files, *, with_calls: bool) -> None:
        from _pytest.assertion import rewrite

        self._files = files
        self.coverage = CoverageTracer(files, with_calls=with_calls)
        self.is_on = True
        self.modules = 0
        """How many of the workspace's have been run so far."""
        for loader in (SourceFileLoader, rewrite.AssertionRewritingHook):
            loader.exec_module = self._watched(loader.exec_module)  # type: ignore[method-assign]
        rewrite_test = rewrite._rewrite_test

        def rewrite_untraced(fn: Any, config: Any) -> Any:
            with tracing(None):
                return rewrite_test(fn, config)

        rewrite._rewrite_test = rewrite_untraced

    def _watched(self, execute: Callable[[Any, ModuleType], None]) -> Callable[..., None]:
        def exec_module(loader: Any, module: ModuleType) -> None:
            if not self.is_on:
                return execute(loader, module)
            ours = self._files[getattr(module, "__file__", None) or ""]
            self.modules += bool(ours)
            with tracing(self.coverage.trace if ours else None):
                return execute(loader, module)

        return exec_module
