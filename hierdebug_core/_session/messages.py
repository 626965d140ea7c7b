"""Says in a sentence or two what was found before any search."""

from collections.abc import Sequence
from dataclasses import replace

from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.leaks import Leak
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._evidence.stubs import Stub
from hierdebug_core._phrases import count, shell_line
from hierdebug_core._protocol.requests import BOUND_CASE, CALL, EXPECTATION, SCRIPT, TYPED
from hierdebug_core._results import Outcome
from hierdebug_core._runner.start_errors import describe_copy
from hierdebug_core._source.workspace import Workspace

_MOST_STUBS = 3


def of_unfinished(problem: Problem) -> str:
    baseline = problem.baseline
    tests = [t for t in baseline.failing if baseline.timed_out(t) and t not in problem.hints]
    if not tests:
        return ""
    remedy = "if that is only slowness, raise --test-timeout"
    return f" {name_tests(tests)} did not finish in time: {remedy}."


def with_missed_target(outcome: Outcome, problem: Problem) -> Outcome:
    if problem.missed is None:
        return outcome
    lead = f"No failing test reaches {problem.missed.qualname}, so this is about those that fail."
    return replace(outcome, message=f"{lead} {outcome.message}")


def of_flaky_test(test: str, how: str) -> Outcome:
    message = f"{test} is flaky: it {how}. No fix can be verified by it until it is steady."
    return Outcome(status="not_fixed", message=message, slug="flaky-test")


def of_order(test: str, earlier: Sequence[str], leaks: Sequence[Leak], workspace: Workspace) -> str:
    others = f" and {count(len(earlier) - 1, 'other test')}" if len(earlier) > 2 else ""
    names = earlier[0] + others if others else " and ".join(earlier)
    story = f"{test} passed on its own, and failed after {names}."
    shared = [each.describe(workspace) + each.describe_writes(workspace) for each in leaks]
    return f"{story} They share {', and '.join(shared)}." if shared else story


def of_leaking_test(story: str) -> Outcome:
    message = (
        f"{story} The earlier test leaves that change behind, and hierdebug edits no tests. Undo "
        "it when that test ends, with monkeypatch or a fixture."
    )
    return Outcome(status="not_fixed", message=message, slug="leaking-test")


def of_shared_state(
    story: str, leaks: Sequence[Leak], meant: Sequence[Leak], rejection: str
) -> Outcome:
    if not leaks:
        advice = (
            "No object of the project carries that over, so look for a file, a library's setting "
            "or a fixture that outlives a test."
        )
    elif meant:
        what = "That" if len(leaks) == 1 else f"`{meant[0].name.name or meant[0].name.owner}`"
        advice = (
            f"{what} looks meant to be shared, so nothing was edited. Reset it between tests with "
            "a fixture, or, if it should never change, have the code work on a copy."
        )
    else:
        why = f"A mend was turned down because {rejection}" if rejection else "No mend was found"
        advice = f"{why}. Give each use its own object, or reset it between tests with a fixture."
    return Outcome(status="not_fixed", message=f"{story} {advice}", slug="shared-state")


def of_stubs(stubs: Sequence[Stub], problem: Problem) -> Outcome:
    them = "it" if len(stubs) == 1 else "them"
    fail = tests_with_verb(problem.at_stake, "fail", "fails")
    message = (
        f"{fail} because {_are_stubs(stubs, problem)}, so there is no slip to search for. "
        f"Write {them}, or have a model do so: run `hierdebug model pull`, or name one with "
        "--model."
    )
    return Outcome(status="not_fixed", message=message, slug="needs-model")


def with_stubs(outcome: Outcome, stubs: Sequence[Stub], problem: Problem) -> Outcome:
    """For a search that found nothing, where a stub may or may not be why."""
    if not stubs or outcome.status not in ("not_fixed", "partial"):
        return outcome
    note = f"Also, {_are_stubs(stubs, problem)}: writing new code needs a model (--model)."
    return replace(outcome, message=f"{outcome.message} {note}")


def _are_stubs(stubs: Sequence[Stub], problem: Problem) -> str:
    places = ((each.function.qualname, *each.place) for each in stubs[:_MOST_STUBS])
    names = [f"{name} ({problem.workspace.relative(path)}:{line})" for name, path, line in places]
    names += [f"{len(stubs) - _MOST_STUBS} more"] if len(stubs) > _MOST_STUBS else []
    if len(names) == 1:
        return f"{names[0]} is only a stub"
    return f"{', '.join(names[:-1])} and {names[-1]} are only stubs"


def of_connection(connection: str) -> Outcome:
    message = (
        f"The tests connect to {connection}, where a wrong candidate could do damage. If that is "
        "safe to change, allow the search with --allow-connections (allowConnections in an editor)."
    )
    return Outcome(status="not_fixed", message=message, slug="needs-consent")


def of_inspection(problem: Problem) -> Outcome:
    if not problem.goals:
        return _of_no_goals(problem)
    verb = "did not finish" if problem.hangs else "fails"
    return _of_failures(problem, problem.at_stake, verb)


def of_nothing_to_fix(problem: Problem) -> Outcome:
    if unsteady := [test for test in problem.baseline.unsteady if test not in problem.hints]:
        how = "failed with the others and passed on its own, by chance or by the tests' order"
        return of_flaky_test(unsteady[0], how)
    return _of_no_goals(problem)


def _of_no_goals(problem: Problem) -> Outcome:
    baseline = problem.baseline
    failed = [] if problem.named else problem.failed
    if elsewhere := [test for test in failed if test not in baseline.unsteady]:
        subject = problem.target.qualname if problem.target else "any function of the project"
        return _of_failures(problem, elsewhere, f"fails without reaching {subject}")
    if failed:
        return _of_failures(problem, failed, "fails with the others, though not on its own")
    unfinished = of_unfinished(problem)
    if unfinished and not problem.is_reached:
        return Outcome(status="not_fixed", message=unfinished.lstrip())
    return Outcome(status="no_failing_test", message=_why_nothing_fails(problem) + unfinished)


def _of_failures(problem: Problem, tests: Sequence[str], verb: str) -> Outcome:
    cause = problem.baseline.in_suite[tests[0]].failure.with_difference.partition("\n")[0]
    others = f" (and {len(tests) - 1:,} more)" if len(tests) > 1 else ""
    return Outcome(status="not_fixed", message=f"{tests[0]}{others} {verb}: {cause}")


def check_runnable(problem: Problem, python: str) -> None:
    """Raises if the reason that no test reaches the code is a fault in the set-up."""
    suite, target = problem.baseline.suite, problem.target
    wanted = target or problem.baseline.failing
    if suite.imported_instead and wanted and not problem.is_reached:
        raise HierdebugError(describe_copy(suite, problem.workspace), slug="installed-copy")
    if problem.goals or (target and problem.is_reached and not problem.named):
        return
    errors = [node for node in suite.errors if not problem.named or node in problem.named]
    if errors:
        cause = suite.errors[errors[0]].message.partition("\n")[0].rstrip(".")
        raise HierdebugError(
            f"{errors[0]} can't be imported under {python}: {cause}. Correct that, "
            "name your project's interpreter with --python, or use --simulate to run nothing.",
            slug="cannot-run",
        )
    if not suite.tests:
        raise HierdebugError(
            f"pytest found no tests in {problem.workspace.root}. Name their file with --test, "
            'write a failing one, or say what should hold, as in --expect "f(3) == 6". '
            "--call and --script need no test either.",
            slug="no-tests",
        )


def _why_nothing_fails(problem: Problem) -> str:
    target = problem.target
    advice = 'Write a failing test, or say what should hold, as in --expect "f(3) == 6".'
    if problem.named and all(test.startswith((CALL, SCRIPT)) for test in problem.named):
        return _of_given(problem)
    if problem.named:
        skipped = [test for test in problem.named if not problem.baseline.in_suite[test].passed]
        if skipped:
            return f"Nothing fails, but pytest skips {name_tests(skipped)} or expects failure."
        advice = "For a test that fails only among the others, name no test."
        return f"Nothing to fix: {name_tests(problem.named)} passed. {advice}"
    if target is None:
        return "Nothing to fix: no test fails."
    if problem.is_reached:
        return f"No test that reaches {target.qualname} fails. {advice}"
    return f"No test reaches {target.qualname}. {advice}"


def _of_given(problem: Problem) -> str:
    """For a call that returned, or a script that ended well."""
    call, script, target = problem.question.call, problem.question.script, problem.target
    said = []
    if script and script.id in problem.named:
        said.append(f"{script.id.removeprefix(SCRIPT)} ends without an error.")
    if call and call.id in problem.named:
        said.append(f"{call.text} {problem.baseline.in_suite[call.id].result or 'returns'}.")
    if target and not problem.is_reached:
        said.append(f"It does not reach {target.qualname}.")
    elif not problem.is_reached:
        said.append("It calls no function of the project.")
    elif call:
        flag = shell_line("--expect", f"{call.text} == …")
        said.append(f"If that is wrong, say what is right: {flag}.")
    else:
        said.append("If what it does is wrong, have it assert what is right.")
    return " ".join(said)


def of_deselected(number: int) -> str:
    return f"{count(number, 'test')} {'was' if number == 1 else 'were'} deselected, and not run."


def still_pass(number: int) -> str:
    return "still passes" if number == 1 else "still pass"


def tests_with_verb(tests: Sequence[str], plural: str, singular: str) -> str:
    return f"{name_tests(tests)} {singular if len(tests) == 1 else plural}"


def name_tests(tests: Sequence[str]) -> str:
    if len(tests) == 1:
        return tests[0]
    starts = {"expectation": (EXPECTATION, BOUND_CASE), "call": (CALL,), "script": (SCRIPT,)}
    kinds = {"test": sum(not test.startswith(TYPED) for test in tests)}
    kinds |= {noun: sum(test.startswith(each) for test in tests) for noun, each in starts.items()}
    return " and ".join(count(number, noun) for noun, number in kinds.items() if number)
