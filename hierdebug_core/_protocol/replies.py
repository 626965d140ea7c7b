"""What the guest answers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Union

from .call_log import CallLog
from .effects import Effect
from .flow import Flow
from .wire import Message

TestStatus = Literal["passed", "failed", "skipped", "timeout", "crashed", "missing"]
FAILING: tuple[TestStatus, ...] = ("failed", "timeout", "crashed")
NOT_PASSING: tuple[TestStatus, ...] = (*FAILING, "skipped", "missing")

_path = cache(Path)


class Place(NamedTuple):
    path: Path
    line: int


class ProcessCoverage(Message):
    """What ran in one process, in a form that is cheap to send."""

    lines: Mapping[str, Sequence[int]]
    calls: Sequence[tuple[str, int, str, int, str]] = ()
    """The caller's file and line, then the callee's file, first line and name."""
    counts: Sequence[tuple[str, int, str, int]] = ()


class Coverage:
    def __init__(self, parts: Iterable[ProcessCoverage] = ()) -> None:
        self.lines: dict[Path, set[int]] = {}
        self.calls: list[tuple[Place | None, Place]] = []
        """The calling line, or None for a test, and the first line of what was called."""
        self.counts: dict[tuple[Place, str], int] = {}
        """How often the function with that first line and name was called."""
        for part in parts:
            for file, numbers in part.lines.items():
                self.lines.setdefault(_path(file), set()).update(numbers)
            for caller, line, file, first_line, name in part.calls:
                # Lambdas and comprehensions are part of the function around them.
                if not name.startswith("<"):
                    origin = Place(_path(caller), line) if caller else None
                    self.calls.append((origin, Place(_path(file), first_line)))
            for file, first_line, name, count in part.counts:
                self.counts[Place(_path(file), first_line), name] = count
        self.size = sum(map(len, self.lines.values()))

    def ran(self, place: Place) -> bool:
        return place.line in self.lines.get(place.path, ())


class Frame(Message):
    """A line that an exception passed, and the name of its class."""

    file: str
    line: int
    exception: str

    @property
    def place(self) -> Place:
        return Place(_path(self.file), self.line)


class SeenSecrets(Message):
    """Text that the host is to hide from people and models."""

    of_environment: Sequence[str] = ()
    others: Sequence[str] = ()


class FailureReport(Message):
    message: str = ""
    exception: str = ""
    frames: Sequence[Frame] = ()
    """Those in the workspace's code, outermost first."""
    site: Frame | None = None
    """The test's own line."""
    statement: str = ""
    progress: int = 0
    """Grows as the test gets further."""
    distance: float = 1.0
    expected: str | None = None
    actual: str | None = None
    secrets: SeenSecrets = SeenSecrets()
    difference: str = ""
    """Where the two sides of the assertion differ, if they are long."""

    @property
    def with_difference(self) -> str:
        """The message for people. Its first line is often all that is shown of it."""
        kind, _, text = self.message.partition(": ")
        if not self.difference:
            return self.message
        if kind != "AssertionError":
            return f"{self.difference}\n{self.message}"
        first, _, rest = text.partition("\n")
        # What comes before pytest's own words is the test's message.
        if first and rest.startswith("assert "):
            return f"{kind}: {first} ({self.difference})\n{rest}"
        return f"{kind}: {self.difference}\n{text.lstrip()}"


class Collecting(Message):
    """A sign of life, so that a large suite is not taken for an import that hangs."""

    file: str


class NotStarted(Message):
    reason: Literal["syntax", "no-pytest", "old-pytest", "pytest-failed", "silent"]
    detail: str = ""
    """The compiler's message, or pytest's version."""
    file: str = ""
    line: int = 1
    effects: Sequence[Effect] = ()


class Suite(Message):
    """What one process collected, with the tests that the latest `Focus` added."""

    tests: Sequence[str]
    extra_tests: Sequence[str]
    """Doctests and expectations that the project's own pytest run does not include."""
    likely: Sequence[str]
    """Tests that may reach the target, going by the names in their code."""
    related: Sequence[str]
    """The same for the target's callees."""
    changing_ids: Sequence[str]
    """The known tests that had another id in this process."""
    deselected: int
    test_files: Sequence[str]
    usual_paths: Sequence[str]
    """Where pytest looks for tests unless it is told of others."""
    errors: Mapping[str, FailureReport]
    """By node id, what could not be collected."""
    rootdir: str
    imported: ProcessCoverage
    effects: Sequence[Effect]
    sys_path: Sequence[str]
    linked_files: Sequence[str]
    """Imported modules that are neither the workspace's, nor installed, nor Python's own."""
    imported_instead: Sequence[str] | None
    """Another copy that the tests import, and the project's own file."""
    has_extra_imports: bool
    """Whether a `Focus` has imported modules of the workspace that the suite did not."""
    has_threads: bool
    needs_shutdown: bool
    python_version: str
    pytest_version: str

    @cached_property
    def import_coverage(self) -> Coverage:
        return Coverage([self.imported])


class CaseRecord(Message):
    function: int
    block: int | None
    call: int
    inputs: Mapping[str, str]
    actual: str
    frozen: str | None
    route: int
    expected: str | None = None
    origin: Literal["suite", "passing_run", "none"] = "none"
    frozen_expected: str | None = None
    difference: str = ""


class StepRecord(Message):
    function: int
    line: int
    call: int
    visit: int
    values: Mapping[str, str]
    changed: Sequence[str]
    changes: Sequence[tuple[str, str | None, str | None]]
    """A path inside a variable, and what was there before and after the line."""
    constants: Mapping[str, str] | None = None
    reads: Mapping[str, str] | None = None
    caught: str | None = None


class TestRecord(Message):
    cases: Sequence[CaseRecord]
    steps: Sequence[StepRecord]
    truncated: bool
    is_full: bool
    """Whether steps were left out for lack of room, and not by the plans."""
    types: Sequence[tuple[int, str, Sequence[str]]]
    """A function, one of its variables, and the class names of what that held."""
    attributes: Mapping[str, Sequence[str]]
    lines: Sequence[tuple[int, int]]
    """A function, and a line that one of its recorded calls ran."""
    secrets: SeenSecrets


SentValue = Union[str, Sequence[Any]]
"""A literal, or for any other value its class's name and its truth."""


class Evaluation(Message):
    """Of an expression on which values are forced."""

    number: int
    forced: bool
    own: SentValue
    given: SentValue
    terms: Sequence[SentValue | None] | None


class FirstUses(Message):
    """What a fork had to import and compile, for the worker to do once for all later forks."""

    modules: Sequence[str]
    patterns: Sequence[tuple[str, int]]


class SharedName(Message):
    """Something that outlives a call, and so can carry one test's doings into the next."""

    kind: Literal["default", "attribute", "cache", "variable", "closure", "environment", "process"]
    name: str
    file: str = ""
    owner: str = ""
    """The qualified name of its function or class."""
    line: int = 0
    """Where that function starts."""


class Write(Message):
    """A line that changed a shared object."""

    file: str
    line: int
    depth: int
    """0 for the object itself, more for one that it holds, and -1 if its name was bound anew."""
    in_container: bool
    """Whether it changed a list, a dictionary or the like, and not an instance's attributes."""

    @property
    def place(self) -> Place:
        return Place(_path(self.file), self.line)


class LeftChanged(Message):
    names: Sequence[SharedName]
    """All that lead to the same object."""
    writes: Sequence[Write]
    subclasses_differ: bool
    """For a class attribute: whether a subclass has its own, or skips the class's `__init__`."""


class TestReport(Message):
    test: str
    status: TestStatus
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    skipped_subtests: int = 0
    effects: Sequence[Effect] = ()
    """What watched code did, or what guarded code was stopped from doing."""
    failure: FailureReport = FailureReport()
    covered: Sequence[ProcessCoverage] = ()
    record: TestRecord | None = None
    evaluations: Sequence[Evaluation] = ()
    first_uses: FirstUses | None = None
    left_changed: Sequence[LeftChanged] = ()
    flow: Flow | None = None
    result: str | None = None
    """For a call that the user gave, words such as `gives 6`."""
    calls: CallLog | None = None
    after_others: bool = False
    """Whether other jobs had used its fork, and so may have paid for its imports."""

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(self.covered)

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def fails(self) -> bool:
        return self.status in FAILING

    @property
    def failing_seconds(self) -> float:
        return self.seconds if self.status == "failed" else 0.0


class EditRefused(Message):
    reason: Literal["invalid", "needs_import", "stuck", "stopped"]
    detail: str = ""
    """For an invalid edit, the compiler's message."""


class UsableCalls(Message):
    usable: Sequence[bool]
    plain: bool
    """Whether their inputs hold no instance of a class, whose copy could act differently."""
    distances: Sequence[float | None]
    recompiled: bool = False
    """Whether the edits are replayed without what a decorator or an import hook does to them."""


class Replayed(Message):
    calls: Sequence[tuple[Literal["same", "raised", "expected", "changed"], int, float | None]]
    """For each usable call: what happened, a fingerprint, and the distance from the expected."""


class Steady(Message):
    """Whether the unchanged code still behaves as it did before the edits ran."""

    steady: bool


class VariedCalls(Message):
    calls: Sequence[tuple[int, bool, str]]
    """The position of the recorded call, whether it was varied, and the arguments as text."""
    frozen: Sequence[str] = ()
    """Copies of those arguments, for `RepeatCalls`."""


class Outcomes(Message):
    outcomes: Sequence[tuple[int, str, str] | None]
    """For each call, if there was time: a fingerprint, the result's class and its text."""
    one_way: int
    both_ways: int
    """How many of the edited functions' conditions and loops went so many ways."""


class StatementRun(Message):
    holds: bool
    """False if it raised or hung, or is an assertion that failed."""
    text: str
    """What it printed, gave or raised."""
    secrets: SeenSecrets = SeenSecrets()


class ExamplesRun(Message):
    passed: Sequence[bool]
    """For each example that there was time for."""
    sources: Sequence[str]


Ending = Literal["finished", "timeout", "crashed"]


class Ended(Message):
    how: Ending
    exit_code: int | None = None


class Fault(Message):
    """A bug in the guest itself."""

    traceback: str


class NotPrimed(Message):
    """Priming was asked for, and turned out unsafe or no faster."""


Answer = Union[
    EditRefused, UsableCalls, Replayed, Steady, VariedCalls, Outcomes, StatementRun, ExamplesRun
]


class JobReply(Message):
    job: int
    body: TestReport | Answer | ProcessCoverage | Ended | Fault | NotPrimed


class BatchDone(Message):
    is_restored: bool = False
    """Whether a process that has run the jobs itself can take another batch."""
