"""Says in a sentence or two how a search for a fix ended."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.baseline import SLOW_SECONDS
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._phrases import count, first_of
from hierdebug_core._protocol.requests import BOUND_CASE
from hierdebug_core._results import Confidence, Outcome, Stopped
from hierdebug_core._search.repair import Repair
from hierdebug_core._session.messages import (
    name_tests,
    of_connection,
    of_deselected,
    of_flaky_test,
    of_unfinished,
    still_pass,
    tests_with_verb,
)
from hierdebug_core._source.functions import MAX_DEPTH, Function
from hierdebug_core._source.generated import is_generated
from hierdebug_core._verify.gate import Flaky, NeedsConsent, OnlySlow, Rejected, Verified

_CONTESTED = "another edit passes the same tests, and behaves differently."
_UNREVIEWED = Confidence(level="medium", reasons=("Only the tests have judged it.",))
_listed = partial(first_of, most=10)
GUARD_REMEDIES = {
    "write": ("writing", "--allow-write"),
    "delete": ("deleting", "--allow-write"),
    "command": ("starting", "--allow-command"),
    "connection": ("connecting to", "--allow-connections"),
}


def of_repair(
    problem: Problem, repair: Repair, budget: Budget, python: str, contradiction: str
) -> Outcome:
    if isinstance(repair.verdict, Verified):
        return of_verified(repair.verdict, repair)
    if isinstance(repair.verdict, Flaky | OnlySlow | NeedsConsent):
        return of_obstacle(repair.verdict)
    baseline, tried = problem.baseline, budget.tried
    ended = "before the time budget ran out" if budget.seconds_left <= 0 else "in all"
    if repair.gave_up and budget.seconds_left > 0:
        ended = "in all. The edits that are left are too unlikely to be worth the wait"
    among = count(tried, "candidate")
    message = f"No verified fix for {name_tests(problem.at_stake)} among {among} {ended}."
    failures = [baseline.in_suite[test].failure for test in problem.goals]
    if all(failure.exception == "ModuleNotFoundError" for failure in failures):
        message = (
            f"The code can't run under {python}: {failures[0].message}. Install that "
            "there, or use --simulate to run nothing."
        )
        return Outcome(status="not_fixed", message=message, slug="cannot-run")
    if not tried and (unread := next((f for f in problem.members() if f.node is None), None)):
        return _of_unread(unread, baseline.suite.python_version)
    if repair.alternatives and not repair.verdict and not contradiction:
        return _of_refused(problem, repair)
    if contradiction:
        message = f"{message} {contradiction}"
        return Outcome(status="not_fixed", message=message, slug="contradictory-tests")
    if repair.stopped:
        message += _of_guard(repair.stopped)
    elif isinstance(repair.verdict, Rejected):
        message += f" The best one was turned down because {repair.verdict.reason}."
    elif elsewhere := _also_ran(problem):
        message += f" The failure also involves {elsewhere}: debug the test to search there."
    else:
        message += " Start with the suspect lines."
    message += _of_slowness(problem, budget) + of_unfinished(problem)
    tests = problem.named or baseline.suite.tests
    if unrun := sum(t not in baseline.in_suite and t not in problem.hints for t in tests):
        message += f" There was no time to run {count(unrun, 'other test')}."
    return Outcome(status="not_fixed", message=message)


def _of_refused(problem: Problem, repair: Repair) -> Outcome:
    patch, confidence = next(iter(repair.alternatives.items()))
    change, tests = patch.changes[0], problem.goals
    place = f"{problem.workspace.relative(change.path)}:{change.hunks[0].old.start}"
    sentences = [
        f"No convincing fix for {name_tests(problem.at_stake)}.",
        f"{'It passes' if len(tests) == 1 else 'They pass'} with an edit at {place}",
        f"({'; '.join(repair.explanation)}), which is a clue, but too doubtful to call a fix.",
        *confidence.reasons[:2],
        *repair.notes,
        "If it is right, a few more assertions will show that.",
    ]
    guard = _of_guard(repair.stopped) if repair.stopped else ""
    outcome = Outcome(status="not_fixed", message=" ".join(sentences) + guard, slug="unconvincing")
    return _with_alternatives(outcome, repair)


def _with_alternatives(outcome: Outcome, repair: Repair) -> Outcome:
    return replace(
        outcome,
        alternatives=tuple(repair.alternatives),
        confidence_of_alternatives=tuple(repair.alternatives.values()),
        disagreement=repair.disagreement,
    )


def _of_slowness(problem: Problem, budget: Budget) -> str:
    if budget.seconds_left > 0 or problem.hangs:
        return ""
    seconds = sum(problem.baseline.in_suite[test].seconds for test in problem.goals)
    if seconds > SLOW_SECONDS:
        return f" Testing a candidate takes {seconds:.1f} s, so a larger --budget would help."
    return " A larger --budget would try more."


def with_generated_files(outcome: Outcome) -> Outcome:
    names = (change.path.name for change in outcome.patch if is_generated(change.before))
    notes = (
        f" {name} is a generated file: change what it is made from too, or the edit will be lost."
        for name in names
    )
    return replace(outcome, message=outcome.message + "".join(notes))


def of_obstacle(verdict: Flaky | OnlySlow | NeedsConsent) -> Outcome:
    if isinstance(verdict, Flaky):
        return of_flaky_test(verdict.test, "both passed and failed on the same code")
    if isinstance(verdict, OnlySlow):
        test, seconds = verdict.report.test, verdict.report.seconds
        message = f"Nothing to fix: {test} is only slow, and passes in {seconds:.0f} s."
        return Outcome(status="no_failing_test", message=message)
    return of_connection(verdict.connection)


def _of_guard(stopped: Sequence[Stopped]) -> str:
    doing, flag = GUARD_REMEDIES[stopped[0].action]
    deed = f"{doing} {stopped[0].subject}"
    return f" The guard stopped a candidate from {deed}; {flag} would allow that."


def _of_unread(function: Function, python_version: str) -> Outcome:
    name = function.qualname
    if function.is_too_deep:
        message = f"{name} is nested over {MAX_DEPTH} levels deep, counting each elif. Split it."
        return Outcome(status="not_fixed", message=message, slug="too-large")
    message = (
        f"{name} uses syntax that is newer than Python {platform.python_version()}, on which "
        f"hierdebug runs. Install hierdebug under Python {python_version} to edit it."
    )
    return Outcome(status="not_fixed", message=message, slug="newer-syntax")


def _also_ran(problem: Problem) -> str | None:
    members = problem.graph.depths(problem.roots)
    entries = (key for test in problem.goals for key in problem.entries[test])
    return next((key[1] for key in entries if key not in members), None)


def of_given(verified: Verified) -> Outcome:
    """For a patch that no review has seen."""
    outcome = _of_gate(verified, "Verified")
    return replace(outcome, message=outcome.message + caveats(verified))


def of_turned_down(reason: str) -> Outcome:
    message = f"The edit was turned down because {reason}."
    return Outcome(status="not_fixed", message=message, slug="turned-down")


def _of_gate(verified: Verified, lead: str) -> Outcome:
    seen = verified.verification
    reports = verified.problem.baseline.in_suite.values()
    # A value that the user typed is kept like a test, but is none.
    typed = sum(each.passed and each.test.startswith(BOUND_CASE) for each in reports)
    seen = replace(seen, still_passing=max(seen.still_passing - typed, 0))
    outcome = Outcome(status="fixed", message="", patch=verified.patch, verification=seen)
    fixed = tests_with_verb(seen.now_passing, "now pass", "now passes")
    kept = f"{seen.still_passing} {still_pass(seen.still_passing)}"
    if seen.still_failing:
        left = tests_with_verb(seen.still_failing, "still fail", "still fails")
        message = f"Partly fixed: {fixed} and none is broken, but {left}."
        return replace(outcome, status="partial", message=message)
    if not seen.now_passing:
        return replace(outcome, message=f"{lead}: no test breaks, and {kept}.")
    return replace(
        outcome, message=f"{lead}: {fixed}" + (f", and {kept}." if seen.still_passing else ".")
    )


def of_verified(verified: Verified, repair: Repair) -> Outcome:
    outcome = replace(
        _with_alternatives(_of_gate(verified, "Fixed and verified"), repair),
        explanation=tuple(repair.explanation),
        confidence=repair.confidence or _UNREVIEWED,
        changed_calls=tuple(repair.changed_calls),
        model_tests=repair.model_tests,
    )
    message = " ".join([outcome.message, *repair.notes]) + caveats(verified)
    if outcome.status == "partial":
        message += _of_guard(repair.stopped) if repair.stopped else ""
        return replace(outcome, message=message)
    if repair.confidence and repair.confidence.level != "high":
        is_contested = repair.is_contested and repair.disagreement
        doubt = _CONTESTED if is_contested else "the confidence in it is only medium."
        return replace(outcome, message=f"{message} Read it closely: {doubt}", slug="thin-evidence")
    return replace(outcome, message=message)


def caveats(verified: Verified) -> str:
    """All that plain pytest would show, or leave out, besides the tests that pass."""
    seen, said = verified.verification, []
    if hung := [each.test for each in verified.hung]:
        said.append(f"Without the edit, {name_tests(hung)} did not finish in the time allowed.")
    if verified.unrun:
        relative = verified.problem.workspace.relative
        places = [f"{relative(path)}:{line}" for path, line in verified.unrun]
        said.append(f"The mended tests do not run the part of the edit at {_listed(places)}.")
    if old := [test for test in seen.other_failing if test not in verified.newly_failing]:
        said.append(f"Failing with or without the edit: {_listed(old)}.")
    if verified.newly_failing:
        new = _listed(verified.newly_failing)
        said.append(f"Failing with the edit, and new, skipped or xfailed without it: {new}.")
    if seen.unknown:
        said.append(f"Left out as flaky or unfinished even without it: {_listed(seen.unknown)}.")
    unsteady = verified.problem.baseline.unsteady
    if unsteady and unsteady[0] not in seen.unknown:
        said.append(f"{unsteady[0]} is flaky, or depends on the tests' order.")
    if seen.deselected:
        said.append(of_deselected(seen.deselected))
    return "".join(f" {each}" for each in said)
