"""Works out the chain of causes that a question is about: a failure's, or a picked value's."""

import ast
from dataclasses import replace

from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.causes import causes_in, links_of, ranked_by_causes
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._protocol.flow import PickedValue
from hierdebug_core._results import Link, Outcome, Status
from hierdebug_core._session.inquiry import Inquiry
from hierdebug_core._session.run import Run
from hierdebug_core._source.functions import Function
from hierdebug_core._source.target import line_in, resolve_target
from hierdebug_core._source.workspace import Workspace

_SHARE_OF_FIX = 0.1
_MOST_TESTS = 3


def picked_in(run: Run, inquiry: Inquiry) -> tuple[Function, PickedValue] | None:
    """What a `why` starts from, if not from the failure. Raises `HierdebugError` for bad usage."""
    request, shown = run.request, inquiry.untested.question.shown
    expression = None if request.value is None else request.value.strip()
    if request.action != "why" or (expression is None and shown is None):
        return None
    if expression is not None:
        _check_expression(expression)
    named = resolve_target(run.workspace, request.target) if request.target else None
    line = line_in(request.target) if request.target and expression else None
    function = named if named and (line or not shown) else shown.function if shown else None
    if function is None:
        raise HierdebugError(
            f"Say where {expression} is to be evaluated, as in path.py:LINE or path.py::function.",
            slug="bad-value",
        )
    call = shown.call if shown and shown.function.key == function.key else None
    path = str(function.source.path)
    return function, PickedValue(path, function.def_line, line, expression, call)


def with_causes(run: Run, inquiry: Inquiry, evidence: Evidence) -> Evidence:
    """With the chain of the test whose trace is shown first."""
    problem = evidence.problem
    traced = [trace.test for trace in evidence.recording.traces if trace.test in evidence.failing]
    wanted = (*traced, *problem.goals, *problem.question.given)
    tests = [test for test in wanted if test in problem.baseline.alone]
    if not tests:
        return evidence
    test, is_fix = tests[0], run.request.action == "fix"
    run.say(
        "trace", "Following the wrong value back" if problem.goals else "Following the value back"
    )
    seconds = max(run.seconds * _SHARE_OF_FIX, 3) if is_fix else run.seconds
    flow = inquiry.flows.of_test(problem.baseline, test, seconds=seconds)
    fails = test in evidence.failing
    links = links_of(evidence, test, flow, run.secrets, is_failure=fails)
    evidence = replace(evidence, why=links)
    return ranked_by_causes(evidence, causes_in(flow)) if fails else evidence


def of_value(
    run: Run, inquiry: Inquiry, evidence: Evidence, function: Function, picked: PickedValue
) -> tuple[Outcome, tuple[Link, ...]]:
    """Raises `HierdebugError` if no test has that value."""
    problem, error = evidence.problem, ""
    file = run.workspace.relative(function.source.path)
    place = f"{file}:{picked.line}" if picked.line else f"the end of {function.qualname}"
    run.say("trace", "Following the value back")
    for test in _tests_reaching(problem, function, picked)[:_MOST_TESTS]:
        flow = inquiry.flows.of_value(problem.baseline, test, picked, seconds=run.seconds)
        if flow is None or (flow.fault and not flow.steps):
            cause = flow.fault if flow else "it is too slow, ends its process, or goes otherwise"
            raise HierdebugError(
                f"The values of {test} can't be followed: {cause}. Raise --budget, or name "
                "another test with --test.",
                slug="value-not-followed",
            )
        if links := links_of(evidence, test, flow, run.secrets, is_failure=False):
            status: Status = "not_fixed" if problem.goals else "no_failing_test"
            place = place if picked.expression else f"{file}:{links[0].line}"
            message = f"At {place}, `{links[0].name}` is {links[0].value} in {test}."
            return Outcome(status=status, message=message), links
        error = error or flow.error
    if error:
        raise HierdebugError(
            f"{picked.expression} has no value at {place}: {error.rstrip('.')}. Give an "
            "expression of the variables that are set there.",
            slug="bad-value",
        )
    where = "that call" if picked.call else "the tests that were run"
    raise HierdebugError(
        f"Nothing got to {place} in {where}. Pick a line that ran, or name a test that runs it.",
        slug="line-not-run",
    )


def with_links(outcome: Outcome, links: tuple[Link, ...], workspace: Workspace) -> Outcome:
    """The outcome with this chain of causes, and with the texts that the links point into."""
    texts = {each.file: workspace.source(workspace.root / each.file).text for each in links}
    return replace(outcome, why=links, texts={**texts, **outcome.texts})


def _check_expression(text: str) -> None:
    try:
        compile(text, "<value>", "eval")
        parts = ast.walk(ast.parse(text, mode="eval"))
        is_plain = not any(isinstance(each, ast.NamedExpr) for each in parts)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        is_plain = False
    if not is_plain:
        raise HierdebugError(
            f"The value {text!r} is not a Python expression that can be looked at. Write one like "
            "'total' or 'self.items[0]'.",
            slug="bad-value",
        )


def _tests_reaching(problem: Problem, function: Function, picked: PickedValue) -> list[str]:
    """The failing ones first, and of those the ones that ran the very line."""
    baseline, path = problem.baseline, function.source.path
    tests = baseline.runnable(
        dict.fromkeys([*problem.question.given, *problem.goals, *baseline.alone])
    )
    if not problem.workspace.is_test(path):
        tests = [test for test in tests if problem.reaches(test, [function])]

    def order(test: str) -> tuple[bool, bool]:
        report = baseline.alone[test]
        return not report.fails, picked.line not in report.coverage.lines.get(path, ())

    failing = [test for test in tests if baseline.alone[test].fails]
    return sorted(failing or tests, key=order)
