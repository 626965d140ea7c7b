"""What the host asks: one `Start`, then any number of `Batch` and `Focus`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Union

from .call_log import WatchCalls
from .effects import Effect
from .flow import WatchFlow
from .replies import FirstUses, SharedName, TestStatus
from .wire import Message

EXPECTATION = "expect: "
"""How the id of a test made from `--expect` starts."""
BOUND_CASE = "your case: "
"""The same for a test made from the value that the user gives for a case."""
CALL, SCRIPT = "call: ", "script: "
GIVEN = (EXPECTATION, CALL, SCRIPT)
"""Code that the user gave us to run as it is."""
TYPED = (*GIVEN, BOUND_CASE)
"""All the tests that belong to one question, and not to the project."""
FORCE = "__hierdebug_force__"
"""The function in whose call the host wraps an expression, to have its value replaced."""

Watch = Literal["", "lines", "calls", "cases"]


class Permissions(Message):
    """All that guarded code may do outside its temporary folder."""

    effects: Sequence[Effect] = ()
    allow_write: Sequence[str] = ()
    allow_command: Sequence[str] = ()
    allow_connections: bool = False


class Layout(Message):
    root: str
    test_files: Sequence[str]
    test_folders: Sequence[str]
    foreign_folders: Sequence[str]


class CaseTest(Message):
    """A test made of a recorded case, and the value that the user expects of it."""

    id: str
    file: str
    qualname: str
    ordinal: int
    lines: Sequence[int] | None
    """For a block, its first and last line in `text`."""
    text: str
    outputs: Sequence[str]
    frozen: str
    form: Literal["value", "raises", "return", "variables"]
    expected: str


class Home(Message):
    """The module that defines a name, or that the name stands for."""

    name: str
    file: str
    is_module: bool


class CallTest(Message):
    """An expression that is evaluated among the names of `file`, and passes unless it raises."""

    id: str
    text: str
    file: str
    homes: Sequence[Home]
    """For the names that `file` may lack."""


class ScriptTest(Message):
    id: str
    file: str
    arguments: Sequence[str]
    """All of `sys.argv`."""
    folder: str
    """The one to work in."""


class Focus(Message):
    """What one question adds to the collected tests. The reply is a `Suite` or a `NotStarted`."""

    file: str | None = None
    qualname: str | None = None
    compile: Sequence[str] = ()
    """Files whose syntax errors are to be reported before anything else is done."""
    expect: Sequence[str] = ()
    cases: Sequence[CaseTest] = ()
    doctest_files: Sequence[str] = ()
    call: CallTest | None = None
    script: ScriptTest | None = None


class Start(Message):
    layout: Layout
    texts: Mapping[str, str]
    """To be imported in place of what is on disk."""
    permissions: Permissions | None
    """With None, effects are noted and not stopped."""
    arguments: Sequence[str]
    test_files: Sequence[str]
    """To be collected even if they lie outside the usual suite."""
    focus: Focus
    original_root: str
    """The project of which `layout.root` is a private copy."""
    known_tests: Sequence[str] = ()
    """Ids from another process, to use for the same tests here."""
    is_gate: bool = False
    """Whether to keep the options that can change a test's result, such as reruns."""
    left_out: Sequence[str] = ()
    """Test files that need not be collected."""


class FunctionEdit(Message):
    """New text for an outermost function."""

    file: str
    name: str
    class_name: str | None
    first_line: int
    last_line: int
    text: str


class NewValue(Message):
    """For a constant of a module or of a class, or for a parameter's default."""

    name: str
    text: str
    """An expression."""
    class_name: str = ""
    function: str = ""
    """The one whose parameter it is, which starts at `first_line`."""
    first_line: int = 0


class ConstantEdit(Message):
    """Values to be set in a live module, in this order."""

    file: str
    values: Sequence[NewValue]


LiveEdit = Union[FunctionEdit, ConstantEdit]


class TestOrder(Message):
    id: str
    seconds: float
    """Of CPU time."""
    patience: float
    """Of elapsed time."""
    watch: Watch = ""
    stop_on: Sequence[TestStatus] = ()
    skips: int | None = None
    """If more subtests than this are skipped, the test counts as skipped."""


class BlockPlan(Message):
    first_line: int
    last_line: int
    inputs: Sequence[str]
    outputs: Sequence[str]


class RecordingPlan(Message):
    """Which calls of a function to record. Replies name it by its position among the plans."""

    file: str
    name: str
    first_line: int
    def_line: int
    first_calls: int
    from_call: int
    to_call: int
    steps: bool
    detailed: bool
    replayable: bool
    blocks: Sequence[BlockPlan]
    cautious: bool = False
    """Whether to show and copy values without running any of the user's code."""
    opened_call: int | None = None
    """If a plan has one, only that call is recorded, with the first calls that are made in it."""


class ForceOutput(Message):
    """Replaces the nth value that is described as `actual`."""

    actual: str
    occurrence: int
    literal: str


class ForceExpression(Message):
    """Replaces evaluation number `at`, or each for 0, and notes the values of `terms` there."""

    is_condition: bool
    at: int | None
    literal: str
    terms: Sequence[str]


class WatchState(Message):
    """Has the report of test `until` say what it and those before it left changed."""

    until: str
    follow: Sequence[SharedName] = ()
    """For these, the lines that change them are noted too."""
    restore: Sequence[SharedName] = ()
    """These are put back as they were before the next test starts."""
    once_empty: Sequence[SharedName] = ()
    """These count as changed if they hold anything, which the imports may have put there."""


class RunTests(Message):
    """The replies are an `EditRefused`, or a `TestReport` for each test."""

    tests: Sequence[TestOrder]
    edit: LiveEdit | None = None
    plans: Sequence[RecordingPlan] = ()
    force: ForceOutput | ForceExpression | None = None
    failing_seconds: float | None = None
    """The job ends early once the tests that failed have taken this long between them."""
    state: WatchState | None = None
    flow: WatchFlow | None = None
    calls: WatchCalls | None = None

    def is_spent(self, failing_seconds: float) -> bool:
        return self.failing_seconds is not None and failing_seconds > self.failing_seconds

    @property
    def patience(self) -> float:
        return max((test.patience for test in self.tests), default=5.0)


class RecordedCall(Message):
    file: str
    name: str
    first_line: int
    frozen: str
    frozen_expected: str | None
    expected_literal: str | None
    route: int
    actual: str


class ScreenEdits(Message):
    """The replies are `UsableCalls`, a `Replayed` or `EditRefused` for each edit, and `Steady`."""

    calls: Sequence[RecordedCall]
    edits: Sequence[FunctionEdit]
    patience = 1.5


class CompareEdits(Message):
    """Runs each rival on the calls and on `count` variations of them.

    The replies are `VariedCalls`, and an `Outcomes` or `EditRefused` for each rival.
    """

    calls: Sequence[RecordedCall]
    rivals: Sequence[Sequence[FunctionEdit]]
    count: int
    patience = 3.0


class RepeatCalls(Message):
    """Calls a function with arguments that another process varied. The reply is `Outcomes`."""

    file: str
    name: str
    first_line: int
    frozen: Sequence[str]
    patience = 3.0


class RunSnippet(Message):
    """Runs statements among the names of a module. The replies are a `StatementRun` for each."""

    file: str
    statements: Sequence[str]
    patience = 10.0


class RunExamples(Message):
    """Runs a docstring's examples among the names of a module. The reply is `ExamplesRun`."""

    file: str
    docstring: str
    patience = 3.0


Job = Union[RunTests, ScreenEdits, CompareEdits, RepeatCalls, RunSnippet, RunExamples]


class Batch(Message):
    """The replies are `JobReply` messages, and then `BatchDone`."""

    jobs: Sequence[Job]
    texts: Mapping[str, str]
    """Files whose functions are swapped for those in this text, before any job's own edit."""
    permissions: Permissions | None
    fork: bool
    parallel: int
    first_uses: Sequence[FirstUses]
    prime: bool
    """Whether to fork the jobs from a process that has already run the first test."""
    fatal: Sequence[str]
    """Tests that end their process, and so have to send their coverage as they go."""
    seconds: float
    restore: bool = False
    """Without `fork`, whether to undo the last job too, so that another batch can follow."""
    jobs_a_fork: int = 1
    """How many jobs take turns in one fork, while each leaves only what can be put back."""


class StepGoal(Message):
    """Has the script that debugpy starts stop in this call, once its variables read as `inputs`."""

    test: str
    file: str
    name: str
    head: Sequence[int]
    """The lines at which its code may start."""
    call: int
    inputs: Mapping[str, str]
