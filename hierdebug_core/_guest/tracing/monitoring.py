"""Covers lines on Python 3.12 and later, where a line that has run once can stop reporting."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType
from typing import Any

from ..._protocol.replies import ProcessCoverage
from ..project.files import Files

_monitoring: Any = getattr(sys, "monitoring", None)
# Debuggers, coverage tools, profilers and optimisers have 0, 1, 2 and 5.
_TOOL = 4


def can_monitor() -> bool:
    return _monitoring is not None and _monitoring.get_tool(_TOOL) is None


class LineMonitor:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._lines: dict[str, set[int]] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        start, line = _monitoring.events.PY_START, _monitoring.events.LINE
        _monitoring.use_tool_id(_TOOL, "hierdebug")
        _monitoring.register_callback(_TOOL, start, self._note_start)
        _monitoring.register_callback(_TOOL, line, self._note)
        # For the lines that an earlier test in this process has silenced.
        _monitoring.restart_events()
        _monitoring.set_events(_TOOL, start | line)
        try:
            yield
        finally:
            _monitoring.set_events(_TOOL, 0)
            _monitoring.free_tool_id(_TOOL)

    def report(self) -> ProcessCoverage:
        return ProcessCoverage({path: sorted(lines) for path, lines in list(self._lines.items())})

    def _note_start(self, code: Any, offset: int) -> object:
        """From Python 3.13 on, a body that is on its `def` or `lambda` line has no line event."""
        if self._files[code.co_filename]:
            lines = (line for _, end, line in code.co_lines() if line and end > offset + 2)
            self._note(code, next(lines, code.co_firstlineno))
        return _monitoring.DISABLE

    def _note(self, code: CodeType, line: int) -> object:
        file = self._files[code.co_filename]
        if file and not file.is_test:
            self._lines.setdefault(file.path, set()).add(line)
        return _monitoring.DISABLE
