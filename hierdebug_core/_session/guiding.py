"""Records the calls of one failing test for a `Guide`: first who called whom, then the values."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._guide.weighing import Suspected, Weighing
from hierdebug_core._protocol.call_log import CallLog, DescribedCall, WantedCalls, WatchCalls
from hierdebug_core._protocol.replies import Frame
from hierdebug_core._protocol.requests import RunTests
from hierdebug_core._results import Call, Case, Change, Culprit, Outcome
from hierdebug_core._runner.runner import ORIGINAL, Version
from hierdebug_core._session.inquiry import Inquiry
from hierdebug_core._session.run import Run
from hierdebug_core._source.functions import Function, function_at
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.usage import last_line, last_name

_END_OF_SUMMARY = re.compile(r"(?<=\w\w\.)\s|\n\s*\n")

Numbered = tuple[Function, int]
"""A function, and which of its calls, from 1."""


def with_calls(run: Run, inquiry: Inquiry, evidence: Evidence, outcome: Outcome) -> Outcome:
    baseline, workspace = evidence.problem.baseline, run.workspace
    tests = baseline.runnable(evidence.failing)
    if not tests:
        return outcome
    test = outcome.trace.test if outcome.trace.test in tests else tests[0]
    run.say("trace", "Recording which call led to which")
    log = _watch(run, inquiry, baseline, test, WatchCalls(), ORIGINAL)
    approved = _assertions_that_held(workspace, evidence.failing[test].failure.site)
    weighing = Weighing(log, _suspects(evidence), approved)
    functions = dict(_functions_in(log, evidence))
    wanted = {
        at: (functions[log.calls[at][0]], log.calls[at][1])
        for at in weighing.worth_asking(functions)
    }
    described = describe_calls(run, inquiry, baseline, test, wanted.values())
    kept = {at: described[each] for at, each in wanted.items() if each in described}
    gathered = weighing.gathered(kept)
    positions = {at: position for position, at in enumerate([-1, *kept])}
    known, wrapped = _verdicts_of(evidence, test), _wrapped_in(log, functions)
    calls = [Call(case=Case(inputs={}, actual="", test=test), suspicion=gathered[-1][1])]
    for at, call in kept.items():
        (function, number), (caller, suspicion) = wanted[at], gathered[at]
        if judged := known.get((function.key, number)):
            expected = judged.expected if judged.wrong else call.case.actual
            case = replace(call.case, expected=expected, origin=judged.origin)
            call = replace(call, case=replace(case, difference=judged.difference))
        call = replace(call, caller=positions[caller], suspicion=suspicion)
        calls.append(replace(call, wrapped=wrapped.get(at, "")))
    return replace(outcome, calls=tuple(calls))


def describe_calls(
    run: Run,
    inquiry: Inquiry,
    baseline: Baseline,
    test: str,
    wanted: Iterable[Numbered],
    version: Version = ORIGINAL,
) -> dict[Numbered, Call]:
    """Runs the test once. The functions belong to `version`."""
    numbers: dict[Function, list[int]] = {}
    for function, number in wanted:
        numbers.setdefault(function, []).append(number)
    if not numbers:
        return {}
    # A decorator that compiles its function anew leaves it starting on a later line.
    starts = [(function, line) for function in numbers for line in function.head]
    watch = WatchCalls([WantedCalls(f.key[0], line, f.name, numbers[f]) for f, line in starts])
    calls = {}
    for each in _watch(run, inquiry, baseline, test, watch, version).described:
        function = starts[each.function][0]
        calls[function, each.number] = _call(run, function, test, each)
    return calls


def _watch(
    run: Run, inquiry: Inquiry, baseline: Baseline, test: str, watch: WatchCalls, version: Version
) -> CallLog:
    order = replace(baseline.order(test, "cases"), watch="")
    rules = baseline.rules_for(version, [test])
    for result in inquiry.runner.run([RunTests([order], calls=watch)], version, rules):
        for report in result.reports:
            run.secrets.learn(report.failure.secrets)
            return report.calls or CallLog()
    return CallLog()


def _call(run: Run, function: Function, test: str, seen: DescribedCall) -> Call:
    case = Case(
        inputs=seen.inputs,
        actual=seen.actual,
        test=test,
        test_failed=True,
        call=seen.number,
        frozen=seen.frozen,
    )
    changes = tuple(Change(path=path, before=old, after=new) for path, old, new in seen.changes)
    docstring = ast.get_docstring(function.node) if function.node else None
    return Call(
        purpose=_END_OF_SUMMARY.split(docstring or "")[0].replace("\n", " "),
        function=_culprit(run.workspace, function),
        case=run.secrets.hide(case),
        changes=run.secrets.hide(changes),
    )


def _culprit(workspace: Workspace, function: Function) -> Culprit:
    file = workspace.relative(function.source.path)
    return Culprit(function=function.qualname, file=file, line=function.def_line)


def _suspects(evidence: Evidence) -> Iterator[Suspected]:
    workspace = evidence.problem.workspace
    for lead, score in evidence.ranking.scores.items():
        if lead.statement.is_inert:
            continue
        function = lead.function
        # A constant is blamed on the function that reads it.
        lines = lead.ran or range(function.def_line, function.last_line + 1)
        yield Suspected(_culprit(workspace, function), function.key[0], lines, score)


def _functions_in(log: CallLog, evidence: Evidence) -> Iterator[tuple[int, Function]]:
    """Leaves out lambdas, comprehensions and class bodies, which have no call to show."""
    workspace = evidence.problem.workspace
    for at, (file, line, name) in enumerate(log.functions):
        path = Path(log.files[file])
        function = (
            function_at(workspace.source(path), line) if workspace.is_editable(path) else None
        )
        if function and function.name == name and line in function.head:
            yield at, function


def _wrapped_in(log: CallLog, functions: Mapping[int, Function]) -> dict[int, str]:
    """For each call of a decorator's inner function, the decorated function that it called."""
    decorators = {
        at: {last_name(getattr(each, "func", each)) for each in function.node.decorator_list}
        for at, function in functions.items()
        if function.node
    }
    wrapped: dict[int, str] = {}
    for function, _, caller, _ in log.calls:
        wrapper = functions.get(log.calls[caller][0]) if caller >= 0 else None
        if wrapper and wrapper.outer and wrapper.outermost.name in decorators.get(function, ()):
            wrapped.setdefault(caller, functions[function].qualname)
    return wrapped


def _verdicts_of(evidence: Evidence, test: str) -> Mapping[object, Case]:
    """The calls that the test's own assertions, or the user, have judged."""
    return {
        (each.function, each.case.call): each.case
        for each in evidence.recording.cases
        if each.block is None and each.case.test == test and each.case.origin in ("suite", "user")
    }


def _assertions_that_held(workspace: Workspace, site: Frame | None) -> set[int]:
    if site is None or not site.file.endswith(".py"):
        return set()
    test = function_at(workspace.source(site.place.path), site.line)
    lines: set[int] = set()
    for node in ast.walk(test.node) if test and test.node else ():
        if isinstance(node, ast.Assert) or (
            isinstance(node, ast.Call) and last_name(node.func).startswith("assert")
        ):
            own = range(node.lineno, last_line(node) + 1)
            lines.update(() if site.line in own else own)
    return lines
