"""A mined bug: a release with one change undone, as a task for the benchmark."""

import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from hierdebug_core import Cancellation, Outcome, Request, Settings
from hierdebug_core._surface.source import Patch
from realcode_bench._corpus.archives import Archive, Files
from realcode_bench._corpus.changes import Change, units_of
from realcode_bench._corpus.hiding import Span, cut
from realcode_bench._corpus.judge import Judge
from realcode_bench._corpus.suite import Runner, Suite
from realcode_bench._corpus.undoing import undo
from realcode_bench._report.ranks import rank_of_fault
from realcode_bench._runs.environments import libraries
from realcode_bench._runs.errors import bad_data
from realcode_bench._runs.records import RelativePath, Word

_CPU_SECONDS = 120
GIVEAWAYS = re.compile(
    r"(?i)(.*/)?((\.git|\.hg|\.tox|\.?venv|site-packages|__pycache__)/.*|.*\.(py[co]|orig|whl)|.*~"
    r"|(change(s|log)|history|news|release.?notes)(\.(md|rst|txt))?)|(build|dist)/.*|PKG-INFO"
)


class Bug(BaseModel):
    """A line of SPLIT-bugs.jsonl."""

    format_version: Literal[1]
    id: str = Field(min_length=1)
    kind: str
    package: Word
    older: Archive
    newer: Archive
    file: RelativePath
    name: str
    fault_lines: list[int]
    suite: Suite
    suite_seconds: float
    passing: int
    shown: str
    hidden: list[str]
    cuts: dict[str, list[Span]]
    probes: list[str]
    """Further tests that reach the change, whose calls are varied too."""
    telling_calls: int = 0

    @property
    def lines(self) -> None:
        """A package is not one program."""

    def prepare(self, python: str, cancellation: Cancellation) -> None:
        self.versions(cancellation)
        libraries(self.suite.requires, python, cancellation)

    def lay_out(
        self, root: Path, settings: Settings, cancellation: Cancellation, *, hidden_tests: bool
    ) -> Request:
        assert settings.python
        files = self.workspace(cancellation, hidden_tests=hidden_tests)
        python = self._runner(settings.python, cancellation).lay_out(files, root)
        update = {"python": python, "pytest_args": self.suite.arguments()}
        return Request(folder=root, settings=settings.model_copy(update=update))

    def is_right(self, patch: Patch, root: Path, python: str, cancellation: Cancellation) -> bool:
        judge = self.judge(python, cancellation)
        edited = {each.path.relative_to(root).as_posix(): each.after.to_bytes() for each in patch}
        return judge.is_right(judge.faulty | edited)

    def fault_rank(self, outcome: Outcome) -> int | None:
        return rank_of_fault(outcome.suspects, self.file, self.fault_lines)

    def versions(self, cancellation: Cancellation) -> tuple[Files, Files]:
        """The faulty files, and upstream's."""
        older, newer = (each.read(self.package, cancellation) for each in (self.older, self.newer))
        before, after = (
            units_of(each.get(self.file, b"")).get(self.name) for each in (older, newer)
        )
        if not (before and after and self.cuts.keys() <= newer.keys()):
            raise bad_data(f"{self.id} names code that its releases lack. Correct that record.")
        return newer | {self.file: undo(Change(self.file, self.name, before, after))}, newer

    def workspace(self, cancellation: Cancellation, *, hidden_tests: bool) -> Files:
        """What the debugger gets: no copy of the fixed file, and no log that tells of the fix."""
        faulty, fixed = self.versions(cancellation)
        return {
            path: data
            for path, data in cut(faulty, {} if hidden_tests else self.cuts).items()
            if data != fixed[self.file] and not GIVEAWAYS.fullmatch(path)
        }

    def judge(self, python: str, cancellation: Cancellation) -> Judge:
        faulty, fixed = self.versions(cancellation)
        probes = [self.shown, *self.hidden[:2], *self.probes]
        return Judge(self._runner(python, cancellation), fixed, faulty, probes, self.passing)

    def _runner(self, python: str, cancellation: Cancellation) -> Runner:
        return Runner(
            self.package, self.newer.version, self.suite, python, _CPU_SECONDS, cancellation
        )
