"""The tools. A class's docstring and fields are what an agent reads of it."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from hierdebug_core import Cancellation, HierdebugError, Outcome, Request
from hierdebug_core._surface.agents import Listener, UntrustedRequest, patch_in
from hierdebug_core._surface.source import line_in, resolve_target
from hierdebug_mcp import hints, values
from hierdebug_mcp.answers import Answer, of_lists, of_outcome
from hierdebug_mcp.project import Project

_PLACE = "path.py:LINE, path.py::function or path.py::Class.method"
_UNDER_GUARD = (
    "Because of your `call` or `expression`, this ran under the guard, which stops writes, "
    "programs and connections."
)
_MAY_BE_THE_GUARD = ("value-not-followed", "cannot-run", "line-not-run")

Tests = Annotated[
    list[str], Field(description="pytest node ids or files. By default, all failing tests.")
]
Start = Annotated[
    str | None, Field(description=f"Only the failures that run this code: {_PLACE}.", min_length=1)
]
Call = Annotated[
    str | None,
    Field(description="A call such as total([1, 2]), to run in place of a test.", min_length=1),
]
Budget = Annotated[
    float | None, Field(description="Seconds that it may search or record.", gt=0, le=3600)
]


@dataclass(frozen=True)
class Turn:
    """One call's use of the project's session."""

    project: Project
    on_event: Listener
    cancellation: Cancellation

    def debug(self, request: Request) -> Outcome:
        session = self.project.session
        try:
            return session.debug(request, on_event=self.on_event, cancellation=self.cancellation)
        except HierdebugError as error:
            if isinstance(request, UntrustedRequest) and error.slug in _MAY_BE_THE_GUARD:
                raise HierdebugError(f"{error} {_UNDER_GUARD}", slug=error.slug) from None
            raise

    def brief(self, request: Request) -> Answer:
        outcome, project = self.debug(request), self.project
        advice = [*_about(request, outcome), *hints.after_outcome(outcome)]
        answer = of_outcome(outcome, project.masked, advice)
        return values.with_code(answer, outcome, project.secrets())


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Question(Tool):
    """A tool that runs the project's code."""

    def answer(self, turn: Turn) -> Answer:
        raise NotImplementedError


class Explain(Question):
    """Explain why the project's pytest tests fail. Start here: no argument is needed. Gives the
    failing tests, the most suspect lines, and the chain of real values from the failed assertion
    back to its causes."""

    target: Start = None
    tests: Tests = []
    call: Call = None

    def answer(self, turn: Turn) -> Answer:
        return turn.brief(turn.project.request("why", **self.model_dump()))


class Values(Question):
    """See real values from a failing test, in place of adding print statements. For a line: every
    variable at each visit. For a function: what each line did. With `expression`: its value at the
    last visit. If no failing test gets there, a passing one is used."""

    target: Annotated[str, Field(description=f"{_PLACE}.", min_length=1)]
    expression: Annotated[
        str | None, Field(description="Python, such as len(self.items), in that line's scope.")
    ] = None
    tests: Tests = []
    call: Call = None
    budget: Budget = None

    def answer(self, turn: Turn) -> Answer:
        project, arguments = turn.project, self.model_dump(exclude={"expression"})
        if self.expression is not None:
            outcome = turn.debug(project.request("why", value=self.expression, **arguments))
            texts = {"status": outcome.status, "message": outcome.message, "slug": outcome.slug}
            hint = "To see where it came from, call why with the same arguments."
            texts["value"] = outcome.why[0].value
            return of_lists(texts, {}, hints=[hint])
        request = project.request("trace", **arguments)
        function = resolve_target(project.workspace(), self.target)
        outcome = turn.debug(request)
        answer = values.of_trace(outcome, function, line_in(self.target), project.secrets())
        return replace(answer, hints=[*_about(request, outcome), *answer.hints])


class Why(Question):
    """Follow a value back to where it came from: the assignments, changes in place, calls and
    conditions that made it, each with its line and real value. Without `expression` it starts from
    the failed assertion, as explain does."""

    target: Annotated[
        str | None, Field(description=f"Where the value is: {_PLACE}.", min_length=1)
    ] = None
    expression: Annotated[
        str | None, Field(description="The value, such as total or self.items[0].")
    ] = None
    tests: Tests = []
    call: Call = None
    budget: Budget = None

    def answer(self, turn: Turn) -> Answer:
        arguments = self.model_dump(exclude={"expression"})
        return turn.brief(turn.project.request("why", value=self.expression, **arguments))


class TryPatch(Question):
    """Try an edit quickly without writing it: runs the failing tests, and a few passing ones that
    reach it. The result is invalid, stopped, breaks, still_fails, partly_fixes or passes, with the
    expected and actual values. It edits only existing Python files that are not tests."""

    diff: Annotated[
        str,
        Field(
            description="A unified diff; or SEARCH/REPLACE blocks, whole functions or whole files, "
            "each in a fenced block under a line with its path.",
            min_length=1,
        ),
    ]
    tests: Tests = []

    def answer(self, turn: Turn) -> Answer:
        project = turn.project
        request, workspace = project.request("fix", tests=self.tests), project.workspace()
        patch = patch_in(project.unmasked(self.diff), workspace, project.secrets())
        trial = project.session.try_patch(
            request, patch, on_event=turn.on_event, cancellation=turn.cancellation
        )
        lists = {
            "stopped": [asdict(effect) for effect in trial.stopped],
            "failing": [asdict(test) for test in trial.failing],
            "now_passing": trial.now_passing,
        }
        texts = {"result": trial.result, "message": trial.message}
        diff = project.masked(patch.diff(workspace.root))
        return of_lists(texts, lists, diff=diff, hints=[*hints.after_trial(trial)])


class Check(Question):
    """Verify an edit with the whole suite, run without the edit and with it. Tells which tests turn
    green or break, which edited lines no test ran, which calls now give other results, and how
    likely the edit is to be right. Use it before you call a bug fixed."""

    diff: Annotated[
        str | None,
        Field(description="A unified diff of any files. By default, git's uncommitted changes."),
    ] = None
    tests: Tests = []

    def answer(self, turn: Turn) -> Answer:
        request = turn.project.request("fix", tests=self.tests)
        diff = self.diff and turn.project.unmasked(self.diff)
        outcome = turn.project.session.check_patch(
            request, diff, on_event=turn.on_event, cancellation=turn.cancellation
        )
        if self.diff is None and outcome.check:
            # A file that git does not know yet, such as `.env`, may be full of secrets.
            outcome = replace(outcome, check=replace(outcome.check, diff=""))
        return of_outcome(outcome, turn.project.masked, [*hints.about_limits(outcome)])


class Fix(Question):
    """Search for a small edit that makes the failing tests pass, and verify it with the whole
    suite. Good at slips, such as a wrong operator, name or bound; most bugs that need new logic
    get only an explanation. Returns a diff and its confidence, and writes nothing. It can take a
    minute or more."""

    target: Start = None
    tests: Tests = []
    budget: Budget = None

    def answer(self, turn: Turn) -> Answer:
        return turn.brief(turn.project.request("fix", uses_model=True, **self.model_dump()))


class More(Tool):
    """Read on in an earlier answer that was cut to fit 8 kB. It runs nothing."""

    answer: Annotated[int, Field(description="The `answer` number of that reply.")]
    part: Literal[
        "diff",
        "why",
        "suspects",
        "failing",
        "steps",
        "reasons",
        "changed_calls",
        "changed_tests",
        "unrun",
        "alternatives",
        "stopped",
        "now_passing",
    ]
    start: Annotated[
        int, Field(description="The first item, from 0. A negative one counts from the end.")
    ] = 0


TOOLS: dict[str, type[Tool]] = {
    "explain": Explain,
    "values": Values,
    "why": Why,
    "try_patch": TryPatch,
    "check": Check,
    "fix": Fix,
    "more": More,
}


def _about(request: Request, outcome: Outcome) -> list[str]:
    """The guard may be why a test fails."""
    return [_UNDER_GUARD] if isinstance(request, UntrustedRequest) and outcome.failing else []
