"""Signs in the lines that the tests newly run, or no longer run, once a patch is in."""

import ast
from collections.abc import Iterator, Sequence

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.observer import run_each
from hierdebug_core._protocol.replies import Coverage, Place, TestReport
from hierdebug_core._runner.runner import Runner, Version
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._source.functions import function_at
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._verify.review.behaviour import Behaviour
from hierdebug_core._verify.review.sign import Sign
from hierdebug_core._verify.review.tests import tests_through
from hierdebug_core._verify.review.text import is_effect

_MOST_FAILING, _MOST_PASSING = 4, 8
_SECONDS = 0.1


def signs_in_reach(
    runner: Runner, evidence: Evidence, version: Version, behaviour: Behaviour | None
) -> Iterator[Sign]:
    workspace, found = evidence.problem.workspace, {}
    reports = _run_again(runner, evidence, version)
    lost, gained = _lost_and_gained(evidence, version.patch, reports)
    yield from _of_passing_tests(evidence, version.patch, reports)
    yield from _of_gained(workspace, version.patch, gained)
    for place in reversed(lost):
        statement, nodes = _statement_at(workspace, place)
        name = f"{workspace.relative(place.path)}:{place.line}"
        if isinstance(statement, ast.Raise):
            refused, still = _refusals(behaviour)
            doubt = f"No test or similar call reaches the `raise` at {name} any more."
            conditions = _conditions_of(place, nodes)
            if not still and any(Place(place.path, each.start) in lost for each in conditions):
                sign = Sign("check_is_off", 1, f"It skips a check. {doubt}")
            elif not still and version.imported and _flips_a_switch(version.patch):
                sign = Sign("check_is_off", 1, f"It switches a check off for every caller. {doubt}")
            elif not (refused and _edits_any(version.patch, place, conditions)):
                sign = Sign("lost_raise", not still, doubt)
            elif still:
                doubt = (
                    f"The check at {name} now lets {refused - still} of {refused} calls through."
                )
                sign = Sign("loosens_check", 1 - still / refused, doubt)
            else:
                sign = Sign("check_is_off", 1, f"It switches a check off. {doubt}")
        elif is_effect(statement):
            sign = Sign("lost_effect", 1, f"What {name} does no longer happens in any test.")
        elif _is_edited(version.patch, place):
            continue
        else:
            sign = Sign("lost_lines", 1, f"No test runs {name} any more.")
        found[sign.name] = sign
    if len(found) > 1:
        found.pop("lost_lines", None)
    yield from found.values()


def signs_of_new_handler(evidence: Evidence) -> Iterator[Sign]:
    """An error that the project raises on purpose is a check, and catching it undoes that."""
    workspace = evidence.problem.workspace
    for failure in (report.failure for report in evidence.failing.values()):
        for place in (each.place for each in failure.frames if each.exception == failure.exception):
            if isinstance(_statement_at(workspace, place)[0], ast.Raise):
                name = f"{workspace.relative(place.path)}:{place.line}"
                yield Sign("silences_check", 1, f"It silences the `raise` at {name}.")
                return


def _statement_at(workspace: Workspace, place: Place) -> tuple[ast.AST | None, list[ast.AST]]:
    """With all the nodes of its function."""
    function = function_at(workspace.source(place.path), place.line)
    nodes = list(ast.walk(function.node)) if function and function.node else []
    return next((n for n in nodes if getattr(n, "lineno", 0) == place.line), None), nodes


def _flips_a_switch(patch: Patch) -> bool:
    return any(
        (old := change.before.text[each.start : each.end]) in ("True", "False")
        and _truth_of(each.text) == (old == "False")
        for change in patch
        for each in change.replacements
    )


def _truth_of(code: str) -> bool | None:
    """None if it is no literal."""
    try:
        return bool(ast.literal_eval(code))
    except (SyntaxError, ValueError, TypeError):
        return None


def _conditions_of(place: Place, nodes: Sequence[ast.AST]) -> list[range]:
    """The lines of the `if` that leads straight to the place, if there is one."""
    return [
        range(node.lineno, (node.test.end_lineno or 0) + 1)
        for node in nodes
        if isinstance(node, ast.If)
        and any(each.lineno == place.line for each in (*node.body, *node.orelse))
    ]


def _is_edited(patch: Patch, place: Place) -> bool:
    return _edits_any(patch, place, [range(place.line, place.line + 1)])


def _edits_any(patch: Patch, place: Place, conditions: Sequence[range]) -> bool:
    """A fix elsewhere may rightly keep a test from a `raise`. One to its `if` has to keep it."""
    change = patch.change_to(place.path)
    edited = {line for hunk in (change.hunks if change else ()) for line in hunk.old}
    return not all(map(edited.isdisjoint, conditions))


def _run_again(runner: Runner, evidence: Evidence, version: Version) -> list[TestReport]:
    """Some tests that run the edited lines and that now pass, with their coverage."""
    baseline, patch = evidence.problem.baseline, version.patch
    passing = sorted(tests_through(baseline, patch), key=lambda t: baseline.in_suite[t].seconds)
    failing = baseline.runnable(t for t in evidence.failing if not baseline.timed_out(t))
    tests = [*failing[:_MOST_FAILING], *baseline.within(passing[:_MOST_PASSING], _SECONDS)]
    try:
        return [each for each in run_each(runner, baseline, tests, version).values() if each.passed]
    except StartFailed:
        return []


def _old_and_new(
    evidence: Evidence, patch: Patch, reports: Sequence[TestReport]
) -> tuple[set[Place], set[Place]]:
    """The lines that the tests ran before the patch and with it, as the old text numbers them."""
    alone = evidence.problem.baseline.alone
    before = (evidence.failing.get(each.test) or alone[each.test] for each in reports)
    old = _places(Coverage(part for each in before for part in each.covered))
    new = _places(Coverage(part for each in reports for part in each.covered))
    return old, {each for place in new for each in _before(place, patch)}


def _lost_and_gained(
    evidence: Evidence, patch: Patch, reports: Sequence[TestReport]
) -> tuple[list[Place], list[Place]]:
    """The old lines that no test runs any more, and those that the same tests newly run."""
    problem, again = evidence.problem, {each.test for each in reports}
    old, new = _old_and_new(evidence, patch, reports)
    lost = (
        place
        for place in old - new
        if problem.workspace.is_editable(place.path)
        and again.issuperset(problem.baseline.passing_at(place, Patch(), ()))
    )
    return sorted(lost), sorted(new - old)


def _of_passing_tests(
    evidence: Evidence, patch: Patch, reports: Sequence[TestReport]
) -> Iterator[Sign]:
    """A right fix mostly lets them go the way that they went."""

    def goes_another_way(report: TestReport) -> bool:
        old, new = _old_and_new(evidence, patch, [report])
        # A cache that an earlier test has filled spares other files, whatever the patch.
        own = (place for place in old ^ new if patch.change_to(place.path))
        return not all(_is_edited(patch, place) for place in own)

    passing = [each for each in reports if each.test not in evidence.failing]
    if rerouted := [each.test for each in passing if goes_another_way(each)]:
        doubt = f"{rerouted[0]}, which passes either way, now runs other lines."
        yield Sign("reroutes_passing", len(rerouted) / len(passing), doubt)


def _of_gained(workspace: Workspace, patch: Patch, gained: Sequence[Place]) -> Iterator[Sign]:
    for place in (each for each in gained if patch.change_to(each.path)):
        if _edits_any(patch, place, _tried_before(place, _statement_at(workspace, place)[1])):
            name = f"{workspace.relative(place.path)}:{place.line}"
            doubt = f"The edited code raises, and the test passes by way of the handler at {name}."
            yield Sign("raises_into_handler", 1, doubt)
            return


def _tried_before(place: Place, nodes: Sequence[ast.AST]) -> list[range]:
    """The lines of the `try` block whose handler starts there, unless that only raises again."""
    return [
        range(node.lineno, node.handlers[0].lineno)
        for node in nodes
        if isinstance(node, ast.Try)
        for handler in node.handlers
        if handler.body[0].lineno == place.line and not isinstance(handler.body[-1], ast.Raise)
    ]


def _places(coverage: Coverage) -> set[Place]:
    return {Place(path, line) for path, lines in coverage.lines.items() for line in lines}


def _before(place: Place, patch: Patch) -> Sequence[Place]:
    """The old lines that a line of the new text stands for."""
    change = patch.change_to(place.path)
    if change is None:
        return [place]
    hunk = next((each for each in change.hunks if place.line in each.new), None)
    lines = hunk.old if hunk else [change.line_before(place.line)]
    return [Place(place.path, line) for line in lines]


def _refusals(behaviour: Behaviour | None) -> tuple[int, int]:
    """How many calls like a failing one raised what that one did, and how many raise it now."""
    if behaviour is None:
        return 0, 0
    rows = [row for row in behaviour.rows if row.call.seed.is_doubtful]
    errors = behaviour.errors_of_failing_calls()
    before = sum(row.old.fingerprint in errors for row in rows)
    return before, min(before, sum(row.new.fingerprint in errors for row in rows))
