"""Keeps processes and test runs from one question to the next, for as long as they are good."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.earlier import EarlierRuns
from hierdebug_core._protocol.requests import Start
from hierdebug_core._runner.launcher import Launcher
from hierdebug_core._runner.runner import Runner
from hierdebug_core._session.run import Run
from hierdebug_core._source.snapshot import Stamps, snapshot_of

GATE_SPARES = 2
"""One for the suite without the edit, and one with it."""


@dataclass
class Warm:
    """A worker that has collected the tests, and what has been learnt with it."""

    runner: Runner
    start: Start
    snapshot: bytes | None
    linked_files: Stamps
    earlier: EarlierRuns = field(default_factory=EarlierRuns)

    def suits(self, start: Start, snapshot: bytes | None) -> bool:
        return (
            snapshot is not None
            and snapshot == self.snapshot
            and self.linked_files.are_current()
            and self.runner.is_alive
            and self._collection(start) == self._collection(self.start)
        )

    @property
    def may_wait(self) -> bool:
        """Not if it may hold or depend on something outside, or a question has left its mark."""
        suite = self.runner.suite
        effects = (effect for report in self.earlier.in_suite.values() for effect in report.effects)
        connects = any(effect.action == "connection" for effect in effects)
        holds = suite.effects or suite.has_threads or suite.needs_shutdown
        return not (connects or holds or suite.has_extra_imports)

    def _collection(self, start: Start) -> Start:
        """What decides which tests are collected."""
        usual = self.runner.suite.usual_paths

        def is_usual(path: Path) -> bool:
            is_found = path.suffix != ".py" or path.match("test_*") or path.match("*_test.py")
            return is_found and any(map(path.is_relative_to, usual))

        unusual = [file for file in start.test_files if not is_usual(Path(file))]
        return replace(start, focus=self.start.focus, test_files=unusual)


class Workers:
    def __init__(self, *, stay_warm: bool) -> None:
        self._stay_warm = stay_warm
        self._launcher: Launcher | None = None
        self._libraries = Stamps([])
        self._warm: Warm | None = None

    def launcher_for(self, run: Run) -> Launcher:
        """The last one, unless its interpreters are out of date, as after `pip install`."""
        old, new = self._launcher, Launcher(run.workspace, run.settings)
        if old and old.can_stand_in_for(new) and self._libraries.are_current():
            return old
        self.close()
        self._launcher = new
        return new

    def warm_for(self, run: Run, start: Start) -> Warm:
        """Raises `StartFailed`."""
        assert self._launcher
        snapshot = snapshot_of(run.workspace) if self._stay_warm else None
        if self._warm and self._warm.suits(start, snapshot):
            self._warm.runner.refocus(start.focus)
            return self._warm
        self.forget()
        unsaved, timeout = run.workspace.unsaved.values(), run.settings.test_timeout
        runner = Runner(self._launcher, start, unsaved, test_timeout=timeout)
        packages = (entry for entry in runner.suite.sys_path if entry.endswith("-packages"))
        self._libraries = Stamps([self._launcher.python, *packages])
        self._warm = Warm(runner, start, snapshot, Stamps(runner.suite.linked_files))
        return self._warm

    def rest(self) -> None:
        """After a question: ends what must not wait, and gets ready for the next."""
        if not self._stay_warm:
            self.close()
        elif self._warm and self._warm.may_wait:
            self._warm.runner.rest()
        else:
            self.forget()
        # The next question will meet the same fault, and report it.
        with suppress(HierdebugError, OSError):
            if self._launcher:
                self._launcher.warm_up()
                self._launcher.for_gate.warm_up(GATE_SPARES)

    def forget(self) -> None:
        if self._warm:
            self._warm.runner.close()
        self._warm = None

    def close(self) -> None:
        self.forget()
        if self._launcher:
            self._launcher.close()
        self._launcher = None
