"""Runs the examples of some docstrings, whether or not the project's pytest collects them."""

from __future__ import annotations

import contextlib
import doctest
from collections.abc import Iterator
from typing import Any

from ..._protocol.replies import ExamplesRun
from ..._protocol.requests import RunExamples
from ..processes.timers import Stuck, cpu_limit
from ..project.files import Files
from ..project.modules import import_file

_SECONDS = 0.3
_LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL


class _Runner(doctest.DocTestRunner):
    def __init__(self) -> None:
        super().__init__(verbose=False, optionflags=_LENIENT)
        self.passed: list[bool] = []
        self.sources: list[str] = []

    def report_start(self, out: Any, test: Any, example: doctest.Example) -> None:
        self.sources.append(example.source)

    def report_success(self, *_: Any, **__: Any) -> None:
        self.passed.append(True)

    def report_failure(self, *_: Any, **__: Any) -> None:
        self.passed.append(False)

    def report_unexpected_exception(self, out: Any, test: Any, example: Any, exc_info: Any) -> None:
        # doctest catches our timer's exception too, and would go on to the next example.
        if isinstance(exc_info[1], Stuck):
            raise exc_info[1]
        self.passed.append(False)


def run_examples(job: RunExamples, files: Files) -> Iterator[ExamplesRun]:
    runner = _Runner()
    with contextlib.suppress(Exception, SystemExit, Stuck):
        names = vars(import_file(job.file, files))
        with cpu_limit(_SECONDS):
            runner.run(doctest.DocTestParser().get_doctest(job.docstring, names, "", None, 0))
    yield ExamplesRun(runner.passed, runner.sources)
