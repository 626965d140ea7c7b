"""Tasks that are a small module with a mistake of the sort that is mended before a commit."""

import re
import zlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from hierdebug_core import Cancellation, Outcome, Request, Settings
from hierdebug_core._surface.source import Patch
from realcode_bench._bugs.judge import PROGRAM_CPU_SECONDS, suite_passes
from realcode_bench._report.ranks import rank_of_fault
from realcode_bench._runs.processes import temporary_folder

_GROUPS = 5
_FAULT = re.compile(r"(?s)«(?P<faulty>.*?)¦(?P<fixed>.*?)»")


class EverydayBug(BaseModel):
    """A line of everyday-SPLIT.jsonl."""

    format_version: Literal[1]
    id: str = Field(pattern=r"^[a-z]\w*$")
    """The module's name."""
    kind: str
    code: str
    """With each faulty part written as «faulty¦fixed»."""
    tests: str
    hidden_tests: str

    @property
    def faulty(self) -> str:
        return _FAULT.sub(r"\g<faulty>", self.code)

    @property
    def fixed(self) -> str:
        return _FAULT.sub(r"\g<fixed>", self.code)

    @property
    def package(self) -> str:
        """They have none, so they are dealt into groups that can be left out together."""
        return f"everyday-{zlib.crc32(self.id.encode()) % _GROUPS}"

    @property
    def lines(self) -> int:
        return sum(bool(line.strip()) for line in self.faulty.splitlines())

    def prepare(self, python: str, cancellation: Cancellation) -> None:
        """Nothing to fetch: the record holds all that a module needs."""

    def lay_out(
        self, root: Path, settings: Settings, cancellation: Cancellation, *, hidden_tests: bool
    ) -> Request:
        self._write(root, self.faulty, hidden_tests=hidden_tests)
        return Request(folder=root, settings=settings)

    def is_right(self, patch: Patch, root: Path, python: str, cancellation: Cancellation) -> bool:
        change = patch.change_to(root / self._file)
        return self.passes(change.after.text if change else self.faulty, python, cancellation)

    def passes(self, module: str, python: str, cancellation: Cancellation) -> bool:
        with temporary_folder("judge") as root:
            self._write(root, module, hidden_tests=True)
            return suite_passes(root, (), python, cancellation, cpu_seconds=PROGRAM_CPU_SECONDS)

    def fault_rank(self, outcome: Outcome) -> int | None:
        return rank_of_fault(outcome.suspects, self._file, self._fault_lines())

    @property
    def _file(self) -> str:
        return f"{self.id}.py"

    def _fault_lines(self) -> set[int]:
        """Where whole lines are missing, those on both sides of the gap."""
        lines: set[int] = set()
        for found in _FAULT.finditer(self.code):
            first = _FAULT.sub(r"\g<faulty>", self.code[: found.start()]).count("\n") + 1
            lines.update(range(first, first + found["faulty"].rstrip("\n").count("\n") + 1))
            if not found["faulty"] and "\n" in found["fixed"]:
                lines.add(first + 1 if found["fixed"].startswith("\n") else first - 1)
        return lines

    def _write(self, root: Path, module: str, *, hidden_tests: bool) -> None:
        files = {"pytest.ini": "", self._file: module, f"test_{self._file}": self.tests}
        if hidden_tests:
            files["test_hidden_check.py"] = self.hidden_tests
        for name, text in files.items():
            (root / name).write_bytes(text.encode())
