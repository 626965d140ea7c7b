"""How the tests go on the unchanged code, and the limits that follow from that for changed code."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from hierdebug_core._protocol.effects import FILE_ACTIONS, Action, Effect
from hierdebug_core._protocol.replies import Coverage, Place, Suite, TestReport, TestStatus
from hierdebug_core._protocol.requests import GIVEN, Permissions, TestOrder, Watch
from hierdebug_core._runner.runner import RunRules, Version
from hierdebug_core._source.patch import Patch

_TRACING_SLOWDOWN = 25
# Describing and copying values takes its time however quick the test is.
_RECORDING_SECONDS = 3
SLOW_SECONDS = 0.5
"""A test that takes longer is too slow to try many candidates on."""


@dataclass(frozen=True, kw_only=True)
class Baseline:
    suite: Suite
    consent: Permissions
    """What the user lets changed code do, beyond what the unchanged code did."""
    confinement: Permissions | None = None
    """Where even the unchanged code is not trusted, all that any version may do."""
    in_suite: Mapping[str, TestReport] = field(default_factory=dict)
    """The tests run so far, in the suite's own order. Files that fail to import count as tests."""
    alone: Mapping[str, TestReport] = field(default_factory=dict)
    """Some of them again, each by itself and with coverage. Passing ones may share a fork."""
    fails_after: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a test that passes on its own, the earlier tests that are known to make it fail."""
    mended: frozenset[str] = frozenset()
    """The failing tests that the gate has seen pass with an edit, in the suite's order."""

    @cached_property
    def passing(self) -> dict[str, TestReport]:
        """The runs alone of the tests that passed both ways."""
        return {
            t: each for t, each in self.alone.items() if each.passed and self.in_suite[t].passed
        }

    @property
    def failing(self) -> list[str]:
        return [test for test, report in self.in_suite.items() if report.fails]

    def timed_out(self, test: str) -> bool:
        """Such a test may hang, or only be slow."""
        return test in self.in_suite and self.in_suite[test].status == "timeout"

    def is_slow(self, test: str) -> bool:
        return self.in_suite[test].seconds > SLOW_SECONDS

    def within(self, tests: Sequence[str], seconds: float) -> Sequence[str]:
        """As many of the first tests as fit in the time."""
        for count, test in enumerate(tests):
            if (seconds := seconds - self.in_suite[test].seconds) < 0:
                return tests[:count]
        return tests

    @property
    def unsteady(self) -> list[str]:
        """Tests that failed in the suite and passed on their own, and that nothing has mended."""
        passed = (t for t, each in self.alone.items() if each.passed and t not in self.mended)
        return [test for test in passed if self.in_suite[test].fails]

    def with_earlier(self, tests: Sequence[str]) -> Sequence[str]:
        """The tests, and any that they need before them in order to fail."""
        earlier = {each for test in tests for each in self.fails_after.get(test, ())}
        return [t for t in self.suite.tests if t in earlier or t in tests] if earlier else tests

    @cached_property
    def slowest_test(self) -> float:
        reports = self.in_suite.values()
        return max((each.seconds for each in reports if each.status != "timeout"), default=0.0)

    @cached_property
    def uninvited(self) -> frozenset[str]:
        """Doctests that the project never runs, and cases replayed without their test's mocks.

        Nobody meant these to act on the world, so they are guarded like changed code.
        """
        return frozenset(t for t in self.suite.extra_tests if not t.startswith(GIVEN))

    @cached_property
    def effects(self) -> frozenset[Effect]:
        reports = (*self.in_suite.values(), *self.alone.values())
        effects = (each.effects for each in reports if each.test not in self.uninvited)
        return frozenset(self.suite.effects).union(*effects)

    @property
    def has_outside_effects(self) -> bool:
        """Two runs of such tests at once could disturb each other."""
        if self.confinement:
            return bool(self.confinement.effects)
        return not self.effects.issubset(self.suite.effects)

    @cached_property
    def only_runs_commands(self) -> bool:
        """Whether neither the tests nor changed code can write files that another run would see."""
        if self.confinement or self.consent.allow_write:
            return False
        return all(each.action == Action.COMMAND for each in self.effects)

    @property
    def is_connected(self) -> bool:
        """Then no made-up call may run, since the guard can't see into an open connection."""
        return any(each.action == Action.CONNECTION for each in self.effects)

    @cached_property
    def quiet_tests(self) -> frozenset[str]:
        """Where some tests run commands, as for `platform.processor()`, those that run none."""
        reports = self.alone.items() if self.only_runs_commands else ()
        return frozenset(test for test, each in reports if not each.effects)

    def permissions(self, *, connections: bool) -> Permissions:
        """What changed code may do. `connections` adds those that the unchanged code opened."""
        effects = [each for each in self.effects if connections or each.action != Action.CONNECTION]
        return self.confinement or replace(self.consent, effects=sorted(effects))

    @cached_property
    def guarded(self) -> RunRules:
        permissions = self.permissions(connections=self.consent.allow_connections)
        # Two candidates that both write an allowed file would disturb each other.
        one_at_a_time = self.has_outside_effects or bool(self.consent.allow_write)
        return RunRules(permissions, one_at_a_time, self.quiet_tests)

    @cached_property
    def for_replays(self) -> RunRules:
        """Many candidates share a process there, so none may leave a file for the next."""
        guard = self.permissions(connections=self.consent.allow_connections)
        effects = [each for each in guard.effects if each.action not in FILE_ACTIONS]
        guard = replace(guard, effects=effects, allow_write=())
        may_act = bool(effects or guard.allow_command or guard.allow_connections)
        return RunRules(guard, self.has_outside_effects and may_act, self.quiet_tests)

    @cached_property
    def for_made_up_calls(self) -> RunRules:
        """What the tests may do is no licence for other inputs. Importing still has to work."""
        effects = set(self.suite.effects).intersection(self.permissions(connections=False).effects)
        harmless = sorted(each for each in effects if each.action not in FILE_ACTIONS)
        return RunRules(Permissions(harmless), self.has_outside_effects and bool(harmless))

    def rules_for(self, version: Version, tests: Iterable[str]) -> RunRules:
        """Only the project's own tests, on its unchanged code, run without the guard."""
        if version.patch or not self.uninvited.isdisjoint(tests):
            return self.guarded
        return RunRules(self.confinement, self.has_outside_effects, self.quiet_tests)

    def by_guard(self, tests: Sequence[str]) -> list[list[str]]:
        """The tests that may run unguarded on the unchanged code, and those that may not."""
        return [[t for t in tests if (t in self.uninvited) == guarded] for guarded in (False, True)]

    def runnable(self, tests: Iterable[str]) -> list[str]:
        """Leaves out the files that fail to import."""
        return [test for test in tests if test not in self.suite.errors]

    def order(
        self,
        test: str,
        watch: Watch = "",
        stop_on: tuple[TestStatus, ...] = (),
        *,
        patiently: bool = False,
    ) -> TestOrder:
        """A test with time limits in proportion to its run on the unchanged code."""
        known = self.in_suite.get(test)
        if known is None:
            return TestOrder(test, 10, 30, watch, stop_on)
        if known.status == "timeout":
            cpu = 0.2 + 3 * self.slowest_test
            return TestOrder(test, cpu, 1 + 3 * cpu, watch, stop_on)
        # On its own, a test also pays for fixtures and imports that others paid for in the suite.
        alone = self.alone.get(test)
        first_run = alone.cpu_seconds if alone and not alone.after_others else 2 * self.slowest_test
        extra = 1.5 * first_run
        slowed = watch or patiently
        cpu = 1 + _TRACING_SLOWDOWN * known.cpu_seconds if slowed else 0.2 + 6 * known.cpu_seconds
        cpu += _RECORDING_SECONDS if watch == "cases" else 0
        patience = 2 + 3 * (cpu + extra + known.seconds)
        return TestOrder(test, cpu + extra, patience, watch, stop_on, known.skipped_subtests)

    def passing_at(self, place: Place, patch: Patch, fixed: Container[str]) -> list[str]:
        """The tests that ran what is now this line, and that pass or that the patch has fixed."""
        change = patch.change_to(place.path)
        line = change.line_before(place.line) if change else place.line
        tests = self._tests_at.get(place.path, {}).get(line, ())
        return [test for test in tests if test in self.passing or test in fixed]

    @cached_property
    def lines_run(self) -> Mapping[Path, set[int]]:
        parts = (part for report in self.alone.values() for part in report.covered)
        return Coverage([self.suite.imported, *parts]).lines

    @cached_property
    def _tests_at(self) -> dict[Path, dict[int, list[str]]]:
        found: dict[Path, dict[int, list[str]]] = {}
        for test, report in self.alone.items():
            for path, lines in report.coverage.lines.items():
                in_file = found.setdefault(path, {})
                for line in lines:
                    in_file.setdefault(line, []).append(test)
        return found
