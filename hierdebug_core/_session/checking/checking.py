"""Takes an edit through the gate and the review, step by step."""

from dataclasses import replace

from hierdebug_core._errors import HierdebugError
from hierdebug_core._protocol.requests import TYPED
from hierdebug_core._results import Outcome
from hierdebug_core._runner.start_errors import StartFailed, describe_copy
from hierdebug_core._session.checking import verdicts
from hierdebug_core._session.checking.reviewing import Opinion, opinion_of
from hierdebug_core._session.checking.stage import staged
from hierdebug_core._session.inquiry import Inquiry, consent_in
from hierdebug_core._session.run import Run
from hierdebug_core._session.workers import GATE_SPARES, Workers
from hierdebug_core._source.incoming.edit import Edit
from hierdebug_core._verify.comparison import Comparer, Comparison, Sides, file_of
from hierdebug_core._verify.consent import connection_of_edit
from hierdebug_core._verify.edited_lines import Reach, reach_of
from hierdebug_core._verify.suite_run import SuiteRuns, guard_for


def check(run: Run, workers: Workers, edit: Edit) -> Outcome:
    """The workspace of `run` is without the edit."""
    # The named tests may come with the edit, so they are looked for only after it.
    named, run = run.request.tests, replace(run, request=replace(run.request, tests=()))
    try:
        inquiry = Inquiry(run, workers, check_syntax=False)
    except StartFailed as failure:
        if failure.slug != "cannot-run":
            raise
        try:
            with staged(run, edit.after, consent_in(run)) as (stage, inquiry):
                outcome = _judge(stage, inquiry, edit, named, starts=False)
        except StartFailed:
            raise failure from None
    else:
        outcome = _judge(run, inquiry, edit, named, starts=True)
    return verdicts.with_edit(outcome, edit, run)


def _judge(
    run: Run, inquiry: Inquiry, edit: Edit, named: tuple[str, ...], *, starts: bool
) -> Outcome:
    """`starts` is whether pytest does without the edit. If not, `inquiry` has the edit in it."""
    problem, patience = inquiry.untested, run.settings.test_timeout or 2 * run.test_timeout
    inquiry.runner.launcher.for_gate.warm_up(GATE_SPARES)
    runs = SuiteRuns(inquiry.runner, run.say, run.settings.test_timeout, run.seconds, patience)
    before = runs.unchanged(problem) if starts else problem.baseline
    run.learn_secrets(before.in_suite.values())
    known = problem.on(replace(problem.baseline, in_suite=before.in_suite))
    if starts and (connection := connection_of_edit(inquiry.observer, known, edit)):
        return verdicts.of_connection(connection, before)
    sides = Sides(runs, problem, before, patience)
    try:
        seen = Comparer(sides, problem, edit, run.say).compare(before if starts else None)
    except StartFailed as failure:
        return verdicts.of_failed_start(failure, before)
    run.learn_secrets([*seen.after.reports.values(), *seen.as_they_were.values()])
    if seen.after.suite.effects:
        return verdicts.of_stopped_import(seen.after.suite.effects, before)
    _check_runnable(run, seen)
    goals = _named_tests(run, seen, named)
    reach, opinion = Reach({}, (), True), Opinion()
    if code := edit.code(run.workspace):
        run.say("trace", "Finding the edited lines that the tests run")
        reach = reach_of(sides, edit.after, code, seen, run.budget_of(run.seconds))
    if starts:
        mended = seen.tests("mended", "rewritten")
        opinion = opinion_of(run, edit, guard_for(problem, before), mended, reach.tests)
    return verdicts.of_comparison(run, seen, goals, reach, opinion, starts=starts)


def _check_runnable(run: Run, seen: Comparison) -> None:
    """Raises if the tests can't tell anything about the edit."""
    suite = seen.after.suite
    if suite.imported_instead:
        raise HierdebugError(describe_copy(suite, run.workspace), slug="installed-copy")
    if not (seen.changes or seen.kept):
        raise HierdebugError(
            f"pytest runs no test in {run.workspace.root}, with the edit or without. Write one, or "
            "give --call or --script.",
            slug="no-tests",
        )


def _named_tests(run: Run, seen: Comparison, named: tuple[str, ...]) -> list[str]:
    """Those that the user named or typed. A name may stand for a folder, a file or a class."""
    tests = [*seen.after.reports, *(t for t in seen.changes if t not in seen.after.reports)]
    found = [test for test in tests if test.startswith(TYPED)]
    for given in named:
        file, _, rest = given.partition("::")
        paths = [(base / file).resolve() for base in (run.workspace.folder, run.workspace.root)]
        matching = [
            test
            for test in tests
            if any(map(file_of(test, seen.after.suite).is_relative_to, paths))
            if (name := test.partition("::")[2]) in (rest, "")
            or name.startswith((f"{rest}::", f"{rest}[") if rest else "")
        ]
        if not matching:
            message = f"pytest has no test {given}. See what `pytest --collect-only -q` lists."
            raise HierdebugError(message, slug="no-such-test")
        found += matching
    return list(dict.fromkeys(found))
