"""Turns what a check saw into its outcome."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._phrases import count, describe_lines, describe_stopped, first_of
from hierdebug_core._protocol.effects import Effect
from hierdebug_core._protocol.replies import TestReport
from hierdebug_core._results import (
    ChangedTest,
    Check,
    EditedFile,
    FailingTest,
    Lines,
    Outcome,
    Status,
    Stopped,
    Verification,
)
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._session.checking.reviewing import Opinion
from hierdebug_core._session.messages import name_tests, of_deselected, still_pass, tests_with_verb
from hierdebug_core._session.repair_messages import GUARD_REMEDIES
from hierdebug_core._session.run import Run
from hierdebug_core._source.incoming.edit import Edit, FileEdit
from hierdebug_core._verify.comparison import Comparison
from hierdebug_core._verify.edited_lines import Reach
from hierdebug_core._verify.trial import as_stopped

_listed = partial(first_of, most=3)
# The gravest first, so that whoever shows only some shows those.
_ORDER = "broken added_failing lost bent rewritten still_fails mended flaky removed added"


def with_edit(outcome: Outcome, edit: Edit, run: Run) -> Outcome:
    workspace = run.workspace

    def listed(file: FileEdit) -> EditedFile:
        name = workspace.relative(file.path)
        if old := edit.renames.get(file.path):
            return EditedFile(file=name, change="renamed", old_file=workspace.relative(old))
        if file.is_in_place:
            return EditedFile(file=name, change="edited")
        return EditedFile(file=name, change="deleted" if file.after is None else "added")

    files = edit.only(lambda each: each.path not in edit.renames.values())
    # Nobody has chosen to show us these, and a file of another kind may be all secrets.
    found = (each.change.diff(workspace.root) for each in edit if each.change)
    diff = edit.diff or run.secrets.hide_in_code("".join(found))
    check = replace(
        outcome.check or Check(),
        diff=diff,
        files=(*map(listed, files),),
        is_applied=edit.is_applied,
    )
    message = outcome.message
    if edit.left_out:
        names = _listed([workspace.relative(path) for path in edit.left_out])
        message += f" The edit to {names} was not compared: both runs had what is on disk."
    texts = {workspace.relative(each.path): each.after.text for each in edit.code(workspace)}
    return replace(outcome, message=message, check=check, texts=texts, root=workspace.root)


def of_connection(connection: str, before: Baseline) -> Outcome:
    message = (
        f"The tests connect to {connection}, where a wrong edit could do damage. If that is safe "
        "to change, allow the check with --allow-connections (allowConnections in an editor)."
    )
    return _turned_down(message, "needs-consent", before)


def of_failed_start(failure: StartFailed, before: Baseline) -> Outcome:
    if failure.cause.effects:
        return of_stopped_import(failure.cause.effects, before)
    cause = str(failure).partition(". Run pytest")[0].removesuffix(" Correct it first.")
    return _turned_down(f"With the edit, {cause.rstrip('.')}.", "invalid-patch", before)


def of_stopped_import(effects: Iterable[Effect], before: Baseline) -> Outcome:
    stopped = as_stopped(effects)
    message = f"On import, the edit tried to {describe_stopped(stopped[0])}. The guard stopped it."
    message += f" {_remedy(stopped[0])}"
    return replace(_turned_down(message, "stopped", before), stopped=stopped)


def _remedy(stopped: Stopped) -> str:
    return f"If that is meant, {GUARD_REMEDIES[stopped.action][1]} would allow it."


def _turned_down(message: str, slug: str, before: Baseline) -> Outcome:
    failing = _failing(before.in_suite.values())
    return Outcome(status="not_fixed", message=message, slug=slug, failing=failing)


def _failing(reports: Iterable[TestReport]) -> tuple[FailingTest, ...]:
    return tuple(
        FailingTest(id=each.test, message=_message(each)) for each in reports if each.fails
    )


def of_comparison(
    run: Run,
    seen: Comparison,
    named: Sequence[str],
    reach: Reach,
    opinion: Opinion,
    *,
    starts: bool,
) -> Outcome:
    rewritten = seen.tests("rewritten")
    mended = [*seen.tests("mended"), *filter(seen.failed_before, rewritten)]
    left = seen.tests("still_fails", "bent")
    unmended = [test for test in left if not named or test in named]
    verification = Verification(
        now_passing=tuple(mended),
        still_passing=len(seen.kept) + sum(test not in mended for test in rewritten),
        still_failing=tuple(test for test in unmended if seen.changes[test] != "bent"),
        other_failing=tuple(
            t for t in seen.tests("broken", "added_failing", "still_fails") if t not in unmended
        ),
        unknown=tuple(seen.tests("flaky")),
        deselected=seen.after.suite.deselected,
    )
    unrun = tuple(
        Lines(
            file=run.workspace.relative(source.path),
            lines=(span.start, span.stop - 1),
            code=run.secrets.hide_in_code(source.lines[span.start - 1].strip()),
        )
        for source, spans in reach.unrun.items()
        for span in spans
    )
    verdict: tuple[Status, str, str]
    stopped = as_stopped(effect for each in seen.after.reports.values() for effect in each.effects)
    if stopped:
        test = next(test for test, each in seen.after.reports.items() if each.effects)
        deed = describe_stopped(stopped[0])
        lead = f"The guard stopped the edit: {test} tried to {deed}. {_remedy(stopped[0])}"
        verdict = "not_fixed", "stopped", lead
    else:
        verdict = _verdict(seen, verification, unmended, named)
    status, slug, lead = verdict
    said = [lead] if starts else [lead, "Without the edit, pytest does not start."]
    said += _caveats(seen, verification, slug, unrun, reach)
    doubts = list(_doubts(seen, unrun, reach))
    is_grave = bool(rewritten or seen.tests("bent"))
    order = _ORDER.split()
    tests = sorted(seen.changes, key=lambda test: order.index(seen.changes[test]))
    return Outcome(
        status=status,
        message=" ".join(said),
        slug=slug,
        confidence=None if status == "not_fixed" else opinion.confidence(doubts, is_grave=is_grave),
        changed_calls=tuple(opinion.changed_calls),
        verification=verification,
        failing=_failing(seen.before.reports.values()),
        stopped=stopped,
        check=Check(
            changed_tests=tuple(_changed(seen, test) for test in tests),
            unrun=unrun,
            calls_compared=opinion.calls_compared,
        ),
    )


def _verdict(
    seen: Comparison, found: Verification, unmended: Sequence[str], named: Sequence[str]
) -> tuple[Status, str, str]:
    mended = found.now_passing
    if broken := seen.tests("broken"):
        mends = f", although it mends {name_tests(mended)}" if mended else ""
        return "not_fixed", "breaks-tests", f"The edit breaks {name_tests(broken)}{mends}."
    if new := seen.tests("added_failing"):
        return "not_fixed", "breaks-tests", f"The edit adds {name_tests(new)}, which would fail."
    if lost := seen.tests("lost"):
        vanish = tests_with_verb(lost, "vanish or are", "vanishes or is")
        return "not_fixed", "tests-vanish", f"With the edit, {vanish} skipped instead of passing."
    passes = tests_with_verb(mended, "now pass", "now passes")
    slug, said = "still-failing", []
    if bent := [test for test in unmended if seen.changes[test] == "bent"]:
        slug = "tests-changed"
        they_pass = tests_with_verb(bent, "pass", "passes")
        said.append(f"{they_pass} only because the edit changes the tests")
    if found.still_failing:
        said.append(tests_with_verb(found.still_failing, "still fail", "still fails"))
    if said and mended and (not named or set(named) & set(mended)):
        return "partial", slug, f"Partly fixed: {passes} and none breaks, but {' and '.join(said)}."
    if said:
        return "not_fixed", slug, f"The edit breaks no test, but {' and '.join(said)}."
    flaky = [t for t in found.unknown if (t in named if named else not mended)]
    if flaky := [test for test in flaky if seen.failed_before(test)]:
        how = tests_with_verb(flaky, "both pass and fail", "both passes and fails")
        return "not_fixed", "flaky-test", f"The edit breaks no test, but {how} on the same code."
    kept = f"{found.still_passing:,} {still_pass(found.still_passing)}"
    if mended:
        others = f", and {kept}" if found.still_passing else ""
        return "fixed", "", f"Verified: {passes}{others}."
    return "fixed", "", f"Verified: no test breaks, and {kept}."


def _caveats(
    seen: Comparison, found: Verification, slug: str, unrun: Sequence[Lines], reach: Reach
) -> Iterator[str]:
    if added := seen.tests("added"):
        yield f"It adds {count(len(added), 'passing test')}."
    if rewritten := seen.tests("rewritten"):
        yield f"It rewrites {name_tests(rewritten)}, which would otherwise fail."
    if removed := seen.tests("removed"):
        yield f"It removes or skips {name_tests(removed)}, which would pass."
    if not slug and found.other_failing:
        yield f"Failing with or without the edit: {_listed(found.other_failing)}."
    if unrun:
        yield _of_unrun(unrun, reach)
    if found.unknown and slug != "flaky-test":
        yield f"Left out as flaky: {_listed(found.unknown)}."
    if seen.not_run:
        were = tests_with_verb(seen.not_run, "were", "was")
        yield f"After several did not finish, {were} not run."
    if found.deselected:
        yield of_deselected(found.deselected)


def _doubts(seen: Comparison, unrun: Sequence[Lines], reach: Reach) -> Iterator[str]:
    if rewritten := seen.tests("rewritten", "bent"):
        expect = tests_with_verb(rewritten, "expect", "expects")
        yield f"It changes what {expect}. Make sure that is meant."
    if unrun:
        yield _of_unrun(unrun, reach)


def _of_unrun(unrun: Sequence[Lines], reach: Reach) -> str:
    places = _listed([describe_lines(each) for each in unrun])
    if reach.is_complete:
        return f"No test runs the edit at {places}."
    return f"No test had run the edit at {places} when the --budget ran out."


def _changed(seen: Comparison, test: str) -> ChangedTest:
    change, report = seen.changes[test], seen.after.of(test)
    message = _message(report) if report.fails or report.effects else ""
    if change in ("lost", "removed"):
        message = "It is now skipped." if report.status == "skipped" else "It is gone."
    if (old := seen.as_they_were.get(test)) and old.fails:
        message = f"{message} As it was, it fails on the new code: {_message(old)}".strip()
    return ChangedTest(id=test, change=change, message=message)


def _message(report: TestReport) -> str:
    if report.status == "timeout":
        return "It did not finish in the time allowed."
    return report.failure.with_difference or "It was stopped."
