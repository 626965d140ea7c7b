"""The sets of bugs. To add one, implement `BugTask` for its records and list it in `SETS`."""

import http.client
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from hierdebug_core import Cancellation, HierdebugError, Outcome, Request, Settings
from hierdebug_core._surface.source import Patch
from realcode_bench._bugs.everyday import EverydayBug
from realcode_bench._bugs.programs import parse_program
from realcode_bench._bugs.realbugs import RealBug
from realcode_bench._corpus.bug import Bug
from realcode_bench._corpus.manifest import BUNDLED, path_of
from realcode_bench._runs.errors import bad_data
from realcode_bench._runs.records import bad_line, parse_lines, read_file, sha256_of
from realcode_bench._runs.store import ProtocolName

_MGDEBUGGER = (
    "https://raw.githubusercontent.com/YerbaPage/MGDebugger/"
    "9edf906b9b1b4384c00e990b3254adc5c74f58f3/input_data"
)


class BugTask(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def kind(self) -> str | None:
        """The kind of bug, where the data set names one."""

    @property
    def lines(self) -> int | None:
        """The program's lines of code, if the task is one program."""

    def prepare(self, python: str, cancellation: Cancellation) -> None:
        """Fetches whatever the task needs. Raises `HierdebugError` if that can't be had."""

    def lay_out(
        self, root: Path, settings: Settings, cancellation: Cancellation, *, hidden_tests: bool
    ) -> Request:
        """Fills the empty folder with a pytest workspace, and says how to debug it."""

    def is_right(self, patch: Patch, root: Path, python: str, cancellation: Cancellation) -> bool:
        """Judges a patch that was made in the workspace at `root`, afresh and on all tests."""

    def fault_rank(self, outcome: Outcome) -> int | None:
        """The place of the first faulty line among the suspects, from 1, if it is known."""


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str

    def fetch(self) -> bytes:
        """Into memory only, because the file holds the reference answers."""
        remedy = "Try again, or fetch the file yourself and pass it with --data."
        try:
            with urllib.request.urlopen(self.url, timeout=60) as response:
                data: bytes = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise HierdebugError(
                f"{self.url} can't be downloaded: {getattr(error, 'reason', error)}. {remedy}",
                slug="no-download",
            ) from None
        if sha256_of(data) != self.sha256:
            raise HierdebugError(
                f"{self.url} does not have the expected checksum. {remedy}", slug="bad-download"
            )
        return data


@dataclass(frozen=True)
class DataSet:
    source: Download | Path
    parse: Callable[[dict[str, Any]], BugTask] = parse_program
    protocol: ProtocolName = "suite"
    """The one to use unless another is asked for."""
    own_environments: bool = False
    """Whether each task installs its own pytest."""
    knows_faults: bool = False
    has_first_attempts: bool = False
    """Whether a model wrote its programs, so that --first-attempts can replace them."""
    held_out: Path | None = None
    """The test split, if `source` is a training split."""

    def load(self, path: Path | None) -> tuple[list[BugTask], str]:
        """The tasks, and the SHA-256 of their file."""
        source = path or self.source
        if isinstance(source, Download):
            data, origin = source.fetch(), source.url
        else:
            data, origin = read_file(source), str(source)
        return parse_tasks(data, origin, self.parse), sha256_of(data)


def parse_tasks(
    data: bytes, origin: str, parse: Callable[[dict[str, Any]], BugTask]
) -> list[BugTask]:
    tasks = parse_lines(data, origin, parse)
    if not tasks:
        raise bad_data(f"{origin} has no records. Name a file that has.")
    first_lines: dict[str, int] = {}
    for number, task in tasks.items():
        if (first := first_lines.setdefault(task.id, number)) != number:
            raise bad_line(origin, number, f"the id {task.id} is already on line {first}")
    return list(tasks.values())


SETS = {
    "humanevalfix": DataSet(
        Download(
            f"{_MGDEBUGGER}/humanevalfix/seeds.jsonl",
            "11d9ad04df7e83fedc2d075d0312ace4fdd0b78695335286be2a255b478e75f5",
        )
    ),
    "humaneval": DataSet(
        Download(
            f"{_MGDEBUGGER}/humaneval/seed/deepseekcoder/seed.jsonl",
            "1685b4aa4b3fe35541aa590d294d88f7de982efc9d4265ba07d1d5dec0087ce9",
        ),
        has_first_attempts=True,
    ),
    "mbpp": DataSet(
        Download(
            f"{_MGDEBUGGER}/mbpp/seed/deepseekcoder/seed.jsonl",
            "92ebc12ee852197c19a411e8da01b8d3a35325a5df3e43ec69d66ef3513ccdf1",
        ),
        has_first_attempts=True,
    ),
    "realbugs": DataSet(
        Path(__file__).parents[1] / "realbugs.jsonl",
        parse=RealBug.model_validate,
        protocol="strict",
        own_environments=True,
        knows_faults=True,
    ),
    "everyday": DataSet(
        Path(__file__).parents[1] / "everyday-training.jsonl",
        parse=EverydayBug.model_validate,
        protocol="strict",
        knows_faults=True,
        held_out=Path(__file__).parents[1] / "everyday-test.jsonl",
    ),
    "corpus": DataSet(
        path_of(BUNDLED, "training", "bugs"),
        parse=Bug.model_validate,
        protocol="strict",
        own_environments=True,
        knows_faults=True,
        held_out=path_of(BUNDLED, "test", "bugs"),
    ),
}
