"""Notes how the tests went, and has another process explain the first failure.

This process is no place for the debugger: the tests may have patched or imported anything in it.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import pytest

_FAILING, _PASSING = 5, 30
_QUICK_SECONDS = 0.2
# What xdist's `--dist loadgroup` adds to an id.
_GROUP = re.compile(r"@[^\]]*$")


class Explainer:
    def __init__(self) -> None:
        self._environment = dict(os.environ)
        self._failed: dict[str, None] = {}
        self._passed: list[str] = []
        self._was_stopped = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failed[report.nodeid] = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = _GROUP.sub("", report.nodeid) if "::" in report.nodeid else report.nodeid
        if report.failed:
            self._failed[test] = None
        elif report.passed and report.when == "call" and report.duration < _QUICK_SECONDS:
            self._passed.append(test)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and xdist end a run with subclasses of the first, after `-x` or an import error.
        self._was_stopped = excinfo.type in (KeyboardInterrupt, pytest.exit.Exception)

    # After pytest's list of failures, which may be longer than the screen.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: Any, config: pytest.Config
    ) -> Iterator[None]:
        yield
        if self._failed and not self._was_stopped:
            terminalreporter.section("hierdebug")
            terminalreporter.flush()
            terminalreporter.write_line(self._explanation(config))

    def _explanation(self, config: pytest.Config) -> str:
        failed = list(self._failed)[:_FAILING]
        # What passing tests run is less suspect, and those of the same file run much the same.
        files = tuple(test.partition("::")[0] + "::" for test in failed)
        passed = [t for t in self._passed if t.startswith(files) and t not in self._failed]
        writer, invocation = config.get_terminal_writer(), config.invocation_params
        question = {
            "root": str(config.rootpath),
            "failed": failed,
            "passed": passed[:_PASSING],
            "arguments": [str(each) for each in invocation.args if each != "--hierdebug"],
            "width": writer.fullwidth,
            "colour": writer.hasmarkup,
        }
        try:
            with subprocess.Popen(
                # -P, so that no file of the project's hides a module of ours.
                [sys.executable, "-P", "-m", "hierdebug_core._cli.after_pytest"],
                cwd=invocation.dir,
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            ) as process:
                # It stops when its input closes, even if this process is killed.
                assert process.stdin and process.stdout
                process.stdin.write(json.dumps(question).encode() + b"\n")
                process.stdin.flush()
                return process.stdout.read().decode(errors="replace").strip("\r\n")
        except KeyboardInterrupt:
            return "Skipped."
        except OSError as error:
            return f"hierdebug could not be started: {error.strerror}. Try `hierdebug why`."
