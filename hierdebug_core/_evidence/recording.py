"""Derives tests for the tree's nodes, and traces, by watching the suite's own tests run."""

import ast
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.earlier import EarlierRuns, Plans, is_reusable
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._evidence.turns import run_passing
from hierdebug_core._protocol.replies import Place, TestReport
from hierdebug_core._protocol.requests import BlockPlan, RecordedCall, RecordingPlan, RunTests
from hierdebug_core._results import Case, Change, Origin, Step, Trace
from hierdebug_core._runner.runner import ORIGINAL, Runner, Version
from hierdebug_core._source.functions import Function
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.blocks import Block
from hierdebug_core._tree.call_graph import Key
from hierdebug_core._tree.outline import BlocksOf

# Functions beyond these get cases, but no trace, and no copies of their arguments.
DETAILED_FUNCTIONS = 30
_RECORDED_FUNCTIONS = 150
# In a failing test, the last calls are the likeliest to have gone wrong.
_FIRST_CALLS, _LAST_CALLS = 4, 8


@dataclass(frozen=True, eq=False)
class RecordedCase:
    """A case, with what it takes to replay it."""

    function: Key
    block: int | None
    case: Case
    frozen_expected: str | None = None
    route: int = 0
    """A checksum of the lines that the call went through."""
    expected_literal: str | None = None

    @property
    def frozen(self) -> str | None:
        """The copy of its arguments, if it is a call that the search can replay."""
        return self.case.frozen if self.block is None else None

    @property
    def is_doubtful(self) -> bool:
        """Whether it is a call in a failing test that nothing has approved."""
        return self.case.test_failed and (self.case.expected is None or self.case.wrong)

    def expecting(self, expected: str, origin: Origin) -> "RecordedCase":
        literal = None
        with suppress(ValueError, SyntaxError, TypeError):
            ast.literal_eval(expected)
            literal = expected
        case = replace(self.case, expected=expected, origin=origin, difference="")
        return replace(self, case=case, expected_literal=literal)

    def call_of(self, function: Function) -> RecordedCall:
        """`function` is the case's, in the version on which it is to be replayed."""
        assert self.frozen
        where = (str(function.source.path), function.name, function.first_line)
        expected = (self.frozen_expected, self.expected_literal)
        return RecordedCall(*where, self.frozen, *expected, self.route, self.case.actual)


@dataclass(frozen=True)
class Recording:
    cases: Sequence[RecordedCase] = ()
    traces: Sequence[Trace] = ()
    types: Mapping[Key, Mapping[str, frozenset[str]]] = field(default_factory=dict)
    attributes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    partial: frozenset[tuple[str, Key]] = frozenset()
    """The tests that called a function more often than was recorded."""

    def __add__(self, other: "Recording") -> "Recording":
        types = {key: dict(names) for key, names in self.types.items()}
        for key, names in other.types.items():
            known = types.setdefault(key, {})
            known.update({name: kinds.union(known.get(name, ())) for name, kinds in names.items()})
        return Recording(
            (*self.cases, *other.cases),
            (*self.traces, *other.traces),
            types,
            {**self.attributes, **other.attributes},
            self.partial | other.partial,
        )


class Recorder:
    def __init__(
        self, runner: Runner, workspace: Workspace, earlier: EarlierRuns, secrets: Secrets
    ) -> None:
        self._runner = runner
        self._workspace = workspace
        self._earlier = earlier
        self._secrets = secrets

    def has_recorded(self, test: str) -> bool:
        return test in self._earlier.recorded

    def record(
        self,
        baseline: Baseline,
        version: Version,
        functions: Sequence[Function],
        tests: Mapping[str, TestReport],
        *,
        traced: Sequence[str] = (),
        blocks_of: BlocksOf = lambda _: (),
        compare: bool = True,
        seconds: float,
    ) -> Recording:
        """`functions` belong to `version`, most wanted first. `tests` come with their coverage.

        With `compare`, a test that goes otherwise when recorded is recorded again cautiously, and
        left out if it still ends otherwise. With no `seconds`, any earlier recording has to do.
        """
        functions = functions[:_RECORDED_FUNCTIONS]
        wanted = {
            test: {
                each.key: _plan(each, tests[test], blocks_of(each), at, traced=test in traced)
                for at, each in enumerate(functions)
            }
            for test in baseline.runnable(tests)
        }
        earlier = {} if version.patch else self._earlier.recorded
        records = {
            test: earlier[test]
            for test, plans in wanted.items()
            if test in earlier
            and (seconds <= 0 or _has_all(*earlier[test], plans, functions, tests[test]))
        }
        new = [test for test in wanted if test not in records and seconds > 0]
        reports = self._run(baseline, version, {t: wanted[t] for t in new}, tests, compare, seconds)
        for test, report in reports.items():
            records[test] = (wanted[test], report)
            if is_reusable(report):
                earlier[test] = records[test]
        partial = frozenset(
            (test, key)
            for test, plans in wanted.items()
            for key, plan in plans.items()
            if plan.from_call > _FIRST_CALLS + 1 and tests[test].fails
        )
        parts = (self._read(*records[t], wanted[t], functions) for t in wanted if t in records)
        return sum(parts, Recording(partial=partial))

    def open_call(
        self,
        baseline: Baseline,
        functions: Sequence[Function],
        test: str,
        call: int,
        blocks_of: BlocksOf,
    ) -> Recording:
        """One call of the first function, however late, and the calls of the others inside it."""
        functions, covered = functions[:_RECORDED_FUNCTIONS], baseline.alone[test]
        plans = {
            each.key: replace(
                _plan(each, covered, blocks_of(each), at, traced=True),
                from_call=0,
                to_call=_FIRST_CALLS + _LAST_CALLS,
                opened_call=None if at else call,
            )
            for at, each in enumerate(functions)
        }
        reports = self._run(baseline, ORIGINAL, {test: plans}, {test: covered}, True, math.inf)
        recording = self._read(plans, reports[test], plans, functions) if reports else Recording()
        if not recording.traces:
            name = functions[0].qualname
            raise HierdebugError(
                f"{test} was run again, but call {call} of {name} could not be recorded. The test "
                "may not go the same way each time. Debug it again, and choose a call from that.",
                slug="no-such-call",
            )
        return recording

    def _run(
        self,
        baseline: Baseline,
        version: Version,
        wanted: Mapping[str, Plans],
        tests: Mapping[str, TestReport],
        compare: bool,
        seconds: float,
    ) -> dict[str, TestReport]:
        def run(names: Sequence[str], *, cautious: bool) -> dict[str, TestReport]:
            plans = {t: [replace(p, cautious=cautious) for p in wanted[t].values()] for t in names}
            jobs = [RunTests([baseline.order(t, "cases")], plans=plans[t]) for t in names]
            rules = baseline.rules_for(version, names)
            if all(tests[test].passed for test in names) and not cautious:
                results = run_passing(self._runner, jobs, version, rules, seconds)
            else:
                results = self._runner.run(jobs, version, rules, seconds=seconds)
            return {report.test: report for result in results for report in result.reports}

        def is_faithful(report: TestReport) -> bool:
            return _went_alike(report, tests[report.test], [*wanted[report.test].values()])

        reports = run(list(wanted), cautious=False)
        doubtful = [test for test, report in reports.items() if compare and not is_faithful(report)]
        again = run(doubtful, cautious=True)
        for test in doubtful:
            first, second = reports.pop(test), again.get(test)
            # If the cautious run differs too, then the test does so by itself, as with a clock.
            in_order = [second] if not second or is_faithful(second) else [first, second]
            for report in in_order:
                if report and _ended_alike(report, tests[test]):
                    reports.setdefault(test, report)
        return reports

    def _read(
        self, plans: Plans, report: TestReport, wanted: Plans, functions: Sequence[Function]
    ) -> Recording:
        """The `wanted` part of what a test recorded under `plans`."""
        record, keys = report.record, list(plans)
        if record is None:
            return Recording()
        self._secrets.learn(record.secrets)
        cases = []
        for each in (each for each in record.cases if keys[each.function] in wanted):
            case = Case(
                inputs=each.inputs,
                actual=each.actual,
                expected=each.expected,
                origin=each.origin,
                test=report.test,
                test_failed=report.fails,
                call=each.call,
                difference=each.difference,
                frozen=each.frozen,
            )
            key = keys[each.function]
            cases.append(RecordedCase(key, each.block, case, each.frozen_expected, each.route))
        types: dict[Key, dict[str, frozenset[str]]] = {}
        for index, name, kinds in record.types:
            types.setdefault(keys[index], {})[name] = frozenset(kinds)
        traced = {
            each.key: (self._workspace.relative(each.source.path), each.qualname)
            for each in functions
            if wanted[each.key].steps
        }
        steps = tuple(
            Step(
                file=names[0],
                line=step.line,
                values=step.values,
                function=names[1],
                call=step.call,
                visit=step.visit,
                changed=tuple(step.changed),
                changes=tuple(Change(path=p, before=b, after=a) for p, b, a in step.changes),
                constants=step.constants or {},
                reads=step.reads or {},
                caught=step.caught,
            )
            for step in record.steps
            if (names := traced.get(keys[step.function]))
        )
        traces = [Trace(steps=steps, test=report.test, truncated=record.truncated)] if steps else []
        return Recording(cases, traces, types, record.attributes)


def _ended_alike(recorded: TestReport, plain: TestReport) -> bool:
    if recorded.status != "failed" or plain.status != "failed":
        return recorded.status == plain.status
    one, other = recorded.failure, plain.failure
    return (one.exception, one.site) == (other.exception, other.site)


def _went_alike(recorded: TestReport, plain: TestReport, plans: Sequence[RecordingPlan]) -> bool:
    """Also with the same message, and through no line that the plain run did not take."""
    if recorded.status in ("timeout", "crashed") or not recorded.record:
        return _ended_alike(recorded, plain)
    lines = (Place(Path(plans[index].file), line) for index, line in recorded.record.lines)
    return (
        _ended_alike(recorded, plain)
        and recorded.failure.message == plain.failure.message
        and all(map(plain.coverage.ran, lines))
    )


def _plan(
    function: Function, report: TestReport, blocks: Sequence[Block], rank: int, *, traced: bool
) -> RecordingPlan:
    counts, path = report.coverage.counts, function.source.path
    first_line = max(function.head, key=lambda n: counts.get((Place(path, n), function.name), 0))
    calls = counts.get((Place(path, first_line), function.name), 0)
    detailed = rank < DETAILED_FUNCTIONS
    last_calls = _LAST_CALLS if detailed else 1
    # Of a test that never ended, the count says only when it was stopped.
    counted = (report.fails or traced) and report.status != "timeout" and calls
    return RecordingPlan(
        file=function.key[0],
        name=function.name,
        first_line=first_line,
        def_line=function.def_line,
        first_calls=_FIRST_CALLS if detailed else 1,
        from_call=calls - last_calls + 1 if counted else 0,
        to_call=calls if counted else last_calls,
        steps=traced and detailed,
        detailed=detailed,
        replayable=detailed and function.outer is None,
        blocks=[BlockPlan(b.first_line, b.last_line, b.inputs, b.outputs) for b in blocks],
    )


def _has_all(
    plans: Plans,
    recorded: TestReport,
    wanted: Plans,
    functions: Sequence[Function],
    covered: TestReport,
) -> bool:
    """Whether a run that was recorded under `plans` holds all that is wanted of that test."""
    # A trace that was cut short may have spent its room on functions that are not wanted now.
    is_cut = recorded.record is None or recorded.record.is_full
    if is_cut and plans != wanted and any(plan.steps for plan in wanted.values()):
        return False
    for function in functions:
        old, new = plans.get(function.key), wanted[function.key]
        ran = covered.coverage.lines.get(function.source.path, set())
        if ran.isdisjoint(range(function.def_line, function.last_line + 1)):
            continue
        if old is None or old.blocks != new.blocks:
            return False
        if new.detailed and replace(new, steps=new.steps or old.steps) != old:
            return False
    return True
