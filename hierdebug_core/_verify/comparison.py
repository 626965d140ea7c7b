"""The gate for someone else's edit: it goes on past the first test that breaks, and the edit may
change the tests themselves."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hierdebug_core._events import Say
from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._protocol.replies import Suite, TestReport
from hierdebug_core._protocol.requests import TestOrder, Watch
from hierdebug_core._results import TestChange
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._source.functions import function_at
from hierdebug_core._source.incoming.edit import Edit
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.workspace import Contents, Workspace
from hierdebug_core._verify.chance import CHANCE
from hierdebug_core._verify.suite_run import SuiteRuns, vanished_tests

_MOST_RERUN, _MOST_HANGS = 24, 3
_CHANCY_PAIRS, _PAIRS_IN_PLACE = 4, 2
_PROGRESS_STEPS = 20


@dataclass(frozen=True)
class SuiteRun:
    suite: Suite
    reports: Mapping[str, TestReport]

    def broken_file_of(self, test: str) -> str | None:
        """What could not be collected, and would have held the test."""
        errors = self.suite.errors
        holds = (n for n in errors if n in ("", ".", test) or test.startswith((f"{n}::", f"{n}/")))
        return next(holds, None)

    def of(self, test: str) -> TestReport:
        if test in self.reports:
            return self.reports[test]
        if (file := self.broken_file_of(test)) is not None:
            return TestReport(test, "failed", failure=self.suite.errors[file])
        return TestReport(test, "missing")


@dataclass(frozen=True)
class Comparison:
    before: SuiteRun
    after: SuiteRun
    earlier_ids: Mapping[str, str]
    """For the tests that have moved to another file."""
    changes: Mapping[str, TestChange]
    """For every test but those that pass, or are skipped, on both sides."""
    as_they_were: Mapping[str, TestReport]
    """How tests that the edit changes or removes do on the new code, in their old form."""

    def tests(self, *changes: TestChange) -> list[str]:
        return [test for test, change in self.changes.items() if change in changes]

    def failed_before(self, test: str) -> bool:
        return self.before.of(self.earlier_ids.get(test, test)).fails

    @cached_property
    def kept(self) -> list[str]:
        return [
            t for t, each in self.after.reports.items() if each.passed and t not in self.changes
        ]

    @cached_property
    def not_run(self) -> list[str]:
        """Since too many before them did not finish."""
        left_out = {*self.after.reports, *self.after.suite.extra_tests}
        return [test for test in self.after.suite.tests if test not in left_out]


class _Enough(Exception):
    pass


class Sides:
    """Runs pytest afresh, under the guard, with any part of an edit in the files."""

    def __init__(
        self, runs: SuiteRuns, problem: Problem, before: Baseline, new_test_seconds: float
    ) -> None:
        self._runs = runs
        self._problem = problem
        self._before = before
        self._new_test_seconds = new_test_seconds

    def run(
        self,
        files: Contents,
        choose: Callable[[Suite], Iterable[str]],
        *,
        watch: Watch = "",
        until: Callable[[Suite, TestReport], bool] = lambda *_: False,
        compiled: Sequence[Path] = (),
    ) -> SuiteRun:
        """Raises `StartFailed`."""
        reports: dict[str, TestReport] = {}
        hangs = 0

        def note(report: TestReport) -> None:
            if until(suite, reports.setdefault(report.test, report)):
                raise _Enough

        pytest = self._runs.pytest(self._problem, self._before, Patch(), files, compiled)
        with pytest as worker, suppress(_Enough):
            suite = worker.suite
            known = set(suite.tests) - self._before.uninvited
            tests = [] if suite.effects else [test for test in choose(suite) if test in known]
            # An edit that loops for ever tends to hang many tests.
            while tests and hangs < _MOST_HANGS:
                done = worker.run_in_order([self._order(t, files, watch) for t in tests], note)
                reports.update(done)
                hung = (test for test, each in done.items() if each.status == "timeout")
                hangs += sum(not self._before.timed_out(test) for test in hung)
                tests = tests[len(done) :]
        return SuiteRun(suite, reports)

    def replaced_cases(self, suite: Suite, files: Contents) -> set[str]:
        """Cases whose parameters come from the edited code, and are now other ones."""
        before = self._before
        cases = [test for test in suite.changing_ids if file_of(test, suite) not in files]
        if vanished_tests(before.suite, suite, cases):
            before = self._runs.with_changing_ids(self._problem, before)
        return vanished_tests(before.suite, suite, cases)

    def _order(self, test: str, files: Contents, watch: Watch) -> TestOrder:
        before = self._before
        if test in before.in_suite and file_of(test, before.suite) not in files:
            order = before.order(test, watch, ("timeout",))
            if before.in_suite[test].passed or before.timed_out(test):
                return replace(order, seconds=order.seconds + 2, patience=order.patience + 10)
        # A test that is new, or failed early, says nothing of how long it takes to pass.
        seconds = max(self._new_test_seconds, before.order(test, watch).seconds)
        return TestOrder(test, seconds, 3 * seconds, watch, ("timeout",))


def file_of(test: str, suite: Suite) -> Path:
    return Path(suite.rootdir, test.partition("::")[0])


class Comparer:
    def __init__(self, sides: Sides, problem: Problem, edit: Edit, say: Say) -> None:
        self._sides = sides
        self._workspace = problem.workspace
        self._edit = edit
        self._say = say

    def compare(self, baseline: Baseline | None) -> Comparison:
        """Without a baseline, pytest does not start before the edit. Raises `StartFailed`."""
        after = self._whole_suite()
        self._workspace.mark_as_tests(after.suite.test_files)
        if baseline is None or after.suite.effects:
            nothing = SuiteRun(replace(after.suite, tests=(), errors={}), {})
            found: dict[str, TestChange] = dict.fromkeys(after.suite.errors, "added_failing")
            for test, report in after.reports.items():
                if report.passed or report.fails:
                    found[test] = "mended" if report.passed else "added_failing"
            return Comparison(nothing, after, {}, found, {})
        own = {t: each for t, each in baseline.in_suite.items() if t not in baseline.uninvited}
        before = SuiteRun(baseline.suite, own)
        moved = _moved(before, after)
        comparison = Comparison(before, after, moved, dict(_changes(before, after, moved)), {})
        flaky: dict[str, TestChange] = dict.fromkeys(self._flaky(comparison), "flaky")
        comparison = replace(comparison, changes={**comparison.changes, **flaky})
        comparison = self._with_tests_apart(comparison)
        replaced = self._sides.replaced_cases(after.suite, self._edit.after)
        lost: dict[str, TestChange] = {t: "lost" for t in sorted(replaced) if after.of(t).passed}
        return replace(comparison, changes={**comparison.changes, **lost})

    def _whole_suite(self) -> SuiteRun:
        done = 0

        def count(suite: Suite, _: TestReport) -> bool:
            nonlocal done
            if (done := done + 1) % max((total := len(suite.tests)) // _PROGRESS_STEPS, 1) == 0:
                self._say("gate", f"Running your whole suite with the edit: {done} of {total}")
            return False

        # A module that no test imports can be broken too. One that never was Python is let be.
        code = self._edit.code(self._workspace)
        compiled = [change.path for change in code if parse(change.before.text)]
        return self._sides.run(self._edit.after, lambda s: s.tests, until=count, compiled=compiled)

    def _flaky(self, comparison: Comparison) -> set[str]:
        """Those that changed by chance. The others go the same way again, on both sides."""
        after, moved = comparison.after, comparison.earlier_ids
        ended = (
            test
            for test in comparison.tests("broken", "mended")
            if test in after.reports and moved.get(test, test) in comparison.before.reports
            if comparison.before.of(moved.get(test, test)).status != "timeout"
            if after.of(test).status != "timeout" and not after.of(test).effects
        )
        tests = set(list(ended)[:_MOST_RERUN])
        if not tests:
            return set()
        self._say("gate", "Checking that the changes are no matter of luck")
        pairs = [self._pair(comparison, tests, in_place=False, watch="lines")]
        if self._depends_on_chance(comparison, tests, pairs[0][1]):
            pairs += (
                self._pair(comparison, tests, in_place=False) for _ in range(1, _CHANCY_PAIRS)
            )

        def outcomes(test: str, runs: Iterable[tuple[SuiteRun, SuiteRun]]) -> set[tuple[bool, ...]]:
            return {
                (old.of(moved.get(test, test)).passed, new.of(test).passed) for old, new in runs
            }

        first = [(comparison.before, after)]
        flaky = {test for test in tests if len(outcomes(test, pairs)) > 1}
        # On its own such a test says nothing, so it is run again in its place in the suite.
        unlike = {t for t in tests - flaky if outcomes(t, pairs) != outcomes(t, first)}
        for _ in range(_PAIRS_IN_PLACE):
            if waiting := unlike - flaky:
                again = [*first, self._pair(comparison, waiting, in_place=True)]
                flaky.update(test for test in waiting if len(outcomes(test, again)) > 1)
        return flaky

    def _pair(
        self, comparison: Comparison, tests: Collection[str], *, in_place: bool, watch: Watch = ""
    ) -> tuple[SuiteRun, SuiteRun]:
        def choose(suite: Suite, wanted: Collection[str]) -> Sequence[str]:
            found = [at for at, test in enumerate(suite.tests) if test in wanted]
            if in_place:
                return suite.tests[: max(found, default=-1) + 1]
            return [suite.tests[at] for at in found]

        # With the edit first, so that a test which fails every other time does not keep step.
        new = self._sides.run(self._edit.after, lambda suite: choose(suite, tests), watch=watch)
        earlier = {comparison.earlier_ids.get(test, test) for test in tests}
        return self._sides.run({}, lambda suite: choose(suite, earlier)), new

    def _depends_on_chance(
        self, comparison: Comparison, tests: Iterable[str], covered: SuiteRun
    ) -> bool:
        edited = {each.path: each.change for each in self._edit if each.change}
        texts: list[str] = []
        for test in tests:
            for path, numbers in covered.of(test).coverage.lines.items():
                if path.suffix == ".py":
                    source = edited[path].after if path in edited else self._workspace.source(path)
                    texts += (line for n in numbers for line in source.lines[n - 1 : n])
            site = comparison.before.of(test).failure.site or comparison.after.of(test).failure.site
            if site and site.file.endswith(".py"):
                path = site.place.path
                source = edited[path].after if path in edited else self._workspace.source(path)
                function = function_at(source, site.line)
                texts.append(function.text if function else source.text)
        return any(map(CHANCE.search, texts))

    def _with_tests_apart(self, comparison: Comparison) -> Comparison:
        """Tells the edit's doing in the code from its doing in the tests, by crossing the two."""
        workspace, before, after = self._workspace, comparison.before, comparison.after
        of_tests = self._edit.only(lambda e: _is_of_tests(workspace, e.path))
        of_code = self._edit.only(lambda each: each not in of_tests.files)
        if not of_tests.files:
            return comparison
        homes = {file_of(t, run.suite) for run in (before, after) for t in run.suite.tests}
        edited = of_tests.after
        # A conftest.py, a helper or a data file may bear on any test.
        is_shared = not homes.issuperset(edited)

        def touched(suite: Suite) -> list[str]:
            return [t for t in suite.tests if is_shared or file_of(t, suite) in edited]

        old_tests, new_tests = before, after
        if of_code.files:
            self._say("gate", "Running the old tests on the new code, and the new on the old")
            old_tests = self._crossed(of_code.after, touched, before)
            new_tests = self._crossed(edited, touched, after)
        changes, as_they_were = dict(comparison.changes), {}
        for test in dict.fromkeys([*touched(after.suite), *comparison.tests("lost")]):
            earlier = comparison.earlier_ids.get(test, test)
            was, old = before.of(earlier), old_tests.of(earlier)
            if change := _crossed_change(changes.get(test), was, old, new_tests.of(test)):
                changes[test] = change
                as_they_were[test] = old
        return replace(comparison, changes=changes, as_they_were=as_they_were)

    def _crossed(
        self, files: Contents, choose: Callable[[Suite], Iterable[str]], like: SuiteRun
    ) -> SuiteRun:
        try:
            return self._sides.run(files, choose)
        except StartFailed:
            return SuiteRun(like.suite, {t: TestReport(t, "failed") for t in like.suite.tests})


def _is_of_tests(workspace: Workspace, path: Path) -> bool:
    return not workspace.is_editable(path) if path.suffix == ".py" else workspace.is_test(path)


def _crossed_change(
    change: TestChange | None, was: TestReport, old_test: TestReport, on_old_code: TestReport
) -> TestChange | None:
    """`old_test` is the test as it was, on the new code."""
    if change == "lost" and old_test.passed:
        return "removed"
    if change == "added" and on_old_code.fails:
        return "mended"
    if change == "mended" and old_test.fails:
        return "bent" if on_old_code.passed else "rewritten"
    if change is None and was.passed and old_test.fails:
        return "rewritten"
    return change if change == "lost" else None


def _moved(before: SuiteRun, after: SuiteRun) -> dict[str, str]:
    """A test that has gone, and a new one of the same name in another file, are one."""

    def by_name(run: SuiteRun, other: SuiteRun) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        there = set(other.suite.tests)
        for test in run.suite.tests:
            if test not in there and other.broken_file_of(test) is None:
                found.setdefault(test.partition("::")[2], []).append(test)
        return found

    gone, new = by_name(before, after), by_name(after, before)
    same = (name for name in new if len(new[name]) == len(gone.get(name, ())))
    return {now: old for name in same for now, old in zip(new[name], gone[name], strict=True)}


def _changes(
    before: SuiteRun, after: SuiteRun, moved: Mapping[str, str]
) -> Iterator[tuple[str, TestChange]]:
    for file in after.suite.errors:
        held = any(after.broken_file_of(test) == file for test in before.suite.tests)
        was = before.of(file).fails
        yield file, "still_fails" if was else "broken" if held else "added_failing"
    for test, now in after.reports.items():
        if change := _change(before.of(moved.get(test, test)), now):
            yield test, change
    there = {*after.suite.tests, *moved.values()}
    # A file that failed to import lives on in its tests.
    there.update(filter(None, map(before.broken_file_of, after.suite.tests)))
    for test, report in before.reports.items():
        if (report.passed or report.fails) and test not in there and not after.of(test).fails:
            yield test, "lost"


def _change(was: TestReport, now: TestReport) -> TestChange | None:
    # The guard may have kept it from what it needs, or from damage that it does not notice.
    fails = now.fails or bool(now.effects)
    if was.passed:
        return "broken" if fails else None if now.passed else "lost"
    if was.status == "timeout" and now.passed and now.seconds > was.seconds / 2:
        return "flaky"
    if was.fails:
        return "still_fails" if fails else "mended" if now.passed else "lost"
    return "added_failing" if fails else "added" if now.passed else None
