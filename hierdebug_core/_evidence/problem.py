"""Decides which tests a question is about: those to fix, and those to keep passing."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from hierdebug_core._errors import HierdebugError
from hierdebug_core._events import Say
from hierdebug_core._evidence.baseline import SLOW_SECONDS, Baseline
from hierdebug_core._evidence.observer import Observer, family_of
from hierdebug_core._evidence.question import Question
from hierdebug_core._protocol.requests import BOUND_CASE, Watch
from hierdebug_core._source.functions import Function
from hierdebug_core._source.target import with_accessors
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.call_graph import CallGraph, Key

# One slip can fail thousands of tests. A sample steers the search, and the gate runs them all.
_FAILING_SAMPLE, _HANGING_SAMPLE = 24, 4
_LEAST_SAMPLE_SECONDS, _SAMPLE_SECONDS = 1.0, 3.0

_Item = TypeVar("_Item")


@dataclass(frozen=True, kw_only=True)
class Problem:
    workspace: Workspace
    question: Question
    named: Sequence[str]
    """The tests that the user named, if any."""
    baseline: Baseline
    graph: CallGraph
    ran_on_import: set[Key]
    ran: Mapping[str, set[Key]] = field(default_factory=dict)
    """For each test that has run alone, the functions that it ran."""
    entries: Mapping[str, list[Key]] = field(default_factory=dict)
    """Those of them that no other function called."""
    roots: Sequence[Function] = ()
    goals: Sequence[str] = ()
    """Failing tests that a fix has to make pass."""
    is_recalled: bool = False
    """Whether it rests on the runs of earlier questions alone."""
    support: Sequence[str] = ()
    """Failing tests of the tree's other functions. They show progress, but block nothing."""
    missed: Function | None = None
    """The user's target, if it was set aside because no failing test reaches it."""

    @classmethod
    def before_any_test(
        cls, workspace: Workspace, question: Question, baseline: Baseline
    ) -> "Problem":
        graph = CallGraph(workspace)
        return cls(
            workspace=workspace,
            question=question,
            named=question.named_tests(baseline.suite),
            baseline=baseline,
            graph=graph,
            ran_on_import=graph.add(baseline.suite.import_coverage)[0],
            roots=[question.target] if question.target else [],
        )

    def can_swap(self, edited: Sequence[Function]) -> bool:
        """Whether an edit that keeps to these bodies can be run without a new import."""
        return bool(edited) and self.ran_on_import.isdisjoint(each.key for each in edited)

    @property
    def target(self) -> Function | None:
        return self.question.target

    @property
    def failing(self) -> list[str]:
        return [*self.goals, *self.support]

    @cached_property
    def targets(self) -> list[Function]:
        return with_accessors(self.target) if self.target else []

    @cached_property
    def doctests(self) -> frozenset[str]:
        """Those that the project never runs and the user did not name. They may be stale."""
        tests = self.baseline.uninvited.difference(self.named)
        return frozenset(test for test in tests if not test.startswith(BOUND_CASE))

    @cached_property
    def hints(self) -> frozenset[str]:
        """What a fix need neither mend nor keep: the doctests, unless they are all we have."""
        return self.doctests if self.doctests.isdisjoint(self.goals) else frozenset()

    @property
    def failed(self) -> list[str]:
        """Every test that is known to fail, of which `failing` is a sample. The goals are first."""
        baseline = self.baseline
        others = (t for t in baseline.failing if t not in self.hints and not baseline.timed_out(t))
        return list(dict.fromkeys([*self.failing, *others]))

    @property
    def at_stake(self) -> list[str]:
        """The goals, and the failing tests that only the size of the sample kept from being so."""
        baseline = self.baseline
        likely = set(self.named or (baseline.suite.likely if self.target else baseline.in_suite))
        others = (
            test
            for test in baseline.failing
            if test not in self.hints
            and baseline.timed_out(test) == self.hangs
            and (self.is_about(test) if test in baseline.alone else test in likely)
        )
        return list(dict.fromkeys([*self.goals, *others]))

    @property
    def hangs(self) -> bool:
        """Whether all that speaks of a fault is that the goals did not finish."""
        return bool(self.goals) and all(map(self.baseline.timed_out, self.goals))

    @property
    def is_reached(self) -> bool:
        tests = self.baseline.runnable(self.baseline.alone)
        return any(self.reaches(test, [*self.roots, *self.targets]) for test in tests)

    def without_target(self) -> "Problem":
        question = replace(self.question, target=None)
        return replace(self, question=question, roots=(), support=(), missed=self.target)

    def with_roots(self) -> "Problem":
        """The target, with its accessors that the goals ran. Or else what the goals call."""
        if self.target is None:
            roots = _entry_functions(self)
        else:
            ran = {key for test in self.goals for key in self.ran[test]}
            roots = [self.target, *(each for each in self.targets[1:] if each.key in ran)]
        shown = self.question.shown
        if shown and shown.function.key not in self.graph.depths(roots):
            roots.append(shown.function)
        return replace(self, roots=roots)

    def on(self, baseline: Baseline) -> "Problem":
        """The same problem, with what a wider baseline shows of who calls whom."""
        graph, ran, entries = self.graph.copy(), dict(self.ran), dict(self.entries)
        for test, report in baseline.alone.items():
            if test not in ran:
                ran[test], entries[test] = graph.add(report.coverage)
        return replace(self, baseline=baseline, graph=graph, ran=ran, entries=entries)

    def is_about(self, test: str) -> bool:
        """Whether a test has run alone, failed, and is named or reaches the target."""
        report = self.baseline.alone.get(test)
        if report is None or not report.fails:
            return False
        if test in self.baseline.suite.errors:
            # Every import error shares the coverage of all imports, so go by the traceback.
            functions = self.targets or self._functions(self.ran_on_import)
            return (not self.named or test in self.named) and any(
                function.source.path == path and function.def_line < line <= function.last_line
                for path, line in (frame.place for frame in report.failure.frames)
                for function in functions
            )
        if self.named:
            return test in self.named
        ran = self.ran[test]
        return any(each.key in ran for each in self.targets) if self.target else bool(ran)

    def reaches(self, test: str, functions: Iterable[Function]) -> bool:
        lines = self.baseline.alone[test].coverage.lines
        return any(
            not lines.get(function.source.path, set()).isdisjoint(
                range(function.def_line, function.last_line + 1)
            )
            for function in functions
        )

    def members(self) -> list[Function]:
        """The functions of the tree."""
        return self._functions(self.graph.depths(self.roots))

    def _functions(self, keys: Iterable[Key]) -> list[Function]:
        return list(filter(None, map(self.graph.function, keys)))


AddStaticCalls = Callable[[CallGraph, Sequence[Function]], None]


class ProblemFinder:
    def __init__(self, observer: Observer, say: Say, *, timeout: float) -> None:
        self._observer = observer
        self._say = say
        self._timeout = timeout

    def find(self, problem: Problem, add_static: AddStaticCalls, *, thorough: bool) -> Problem:
        """Runs the tests that are likely to reach the target, and the others only if none fails.

        Unless it is `thorough`, passing tests that reach the target are enough to stop at.
        """
        target, suite = problem.target, problem.baseline.suite
        for tests in [problem.named] if problem.named else [suite.likely, suite.tests]:
            if thorough:
                problem = self._with_own_goals(self._surveyed_in_haste(problem, tests), True)
            if not problem.goals:
                problem = self._with_own_goals(self._surveyed(problem, tests), thorough)
            if not problem.goals and not thorough:
                problem = self._with_passing_covered(problem, "calls")
            if problem.goals or (target and not thorough and problem.is_reached):
                break
        baseline = problem.baseline
        if not problem.goals and target and target.key in problem.ran_on_import:
            # It does its work before any test starts, so no test can be seen to reach it.
            own = (t for t in baseline.runnable(baseline.alone) if t not in problem.doctests)
            goals = [test for test in own if baseline.alone[test].fails]
            problem = replace(problem, goals=[t for t in goals if t in problem.failed] or goals)
        problem = self._with_bound_goals(problem)
        if not problem.goals and not baseline.runnable(problem.failed):
            doctests = [test for test in baseline.failing if test in problem.doctests]
            problem = self._with_goals(problem, doctests, thorough)
        problem = _with_tree(self._with_given_covered(problem), add_static)
        if thorough:
            problem = self._with_support(problem)
        return self._with_passing_covered(problem, "lines" if problem.goals else "calls")

    def recall(self, problem: Problem, add_static: AddStaticCalls) -> Problem | None:
        """None unless a test that failed for an earlier question reaches this one's target."""
        problem = self._with_own_goals(problem.on(self._observer.recall(problem.baseline)), False)
        return _with_tree(replace(problem, is_recalled=True), add_static) if problem.goals else None

    def _surveyed(self, problem: Problem, tests: Iterable[str]) -> Problem:
        return problem.on(self._observer.survey(problem.baseline, tests, timeout=self._timeout))

    def _surveyed_in_haste(self, problem: Problem, tests: Sequence[str]) -> Problem:
        """Slow failures must leave time for the search, so after a few only quick tests are run."""
        baseline, timeout = problem.baseline, self._timeout
        seconds = timeout / 2 - sum(each.failing_seconds for each in baseline.in_suite.values())
        if seconds > 0:
            baseline = self._observer.survey(
                baseline, tests, timeout=timeout, failing_seconds=seconds
            )
        return problem.on(
            self._observer.glance(baseline, tests, each=SLOW_SECONDS / 2, seconds=timeout)
        )

    def _with_own_goals(self, problem: Problem, thorough: bool) -> Problem:
        own = [test for test in problem.baseline.failing if test not in problem.doctests]
        return self._with_goals(problem, own, thorough)

    def _with_goals(self, problem: Problem, failing: Sequence[str], thorough: bool) -> Problem:
        """Goals of the best kind there is: quick failures, slow ones, or tests that did not end.

        The gate hands back any slow test that a fix for the quick ones leaves failing.
        """
        baseline = problem.baseline
        ended = [test for test in failing if not baseline.timed_out(test)]
        quick = [test for test in ended if not (thorough and baseline.is_slow(test))]
        kinds = ((quick, _FAILING_SAMPLE), (ended, _FAILING_SAMPLE), (failing, _HANGING_SAMPLE))
        for tests, most in kinds:
            seconds = self._timeout / 3 if thorough and tests is not failing else math.inf
            goals = list(filter(problem.is_about, tests))
            while waiting := _uncovered(problem.baseline, tests):
                left = seconds - sum(baseline.in_suite[test].seconds for test in goals)
                sample = baseline.within(waiting[:most], left)
                if len(goals) >= most // 2 or (goals and not sample):
                    break
                self._say("trace", "Finding the code that the failing tests run")
                problem = problem.on(self._observer.cover(problem.baseline, sample or waiting[:1]))
                goals = list(filter(problem.is_about, tests))
            if goals:
                return replace(problem, goals=goals)
        return problem

    def _with_bound_goals(self, problem: Problem) -> Problem:
        tests = [test.case_test.id for test in problem.question.bound]
        baseline = self._surveyed(problem, tests).baseline
        for effect in (each for test in tests for each in baseline.in_suite[test].effects):
            raise HierdebugError(
                f"On its own, this case would act on {effect.subject}, so it was stopped. Assert "
                "the value in a test instead.",
                slug="bad-expectation",
            )
        baseline = self._observer.cover(baseline, tests)
        new = [test for test in tests if baseline.alone[test].fails and test not in problem.goals]
        return replace(problem.on(baseline), goals=[*problem.goals, *new])

    def _with_given_covered(self, problem: Problem) -> Problem:
        """Raises for a call that is mistyped."""
        problem = problem.on(self._observer.cover(problem.baseline, problem.question.given))
        call = problem.question.call
        errors = problem.baseline.suite.errors
        if call is None or problem.ran.get(call.id, True) or call.file in errors:
            return problem
        report = problem.baseline.alone[call.id]
        if report.status == "failed" and not report.failure.frames:
            raise HierdebugError(
                f"{call.text} fails before it reaches any of your functions: "
                f"{report.failure.message.rstrip('.')}. Correct the call.",
                slug="bad-call",
            )
        return problem

    def _with_support(self, problem: Problem) -> Problem:
        suite = problem.baseline.suite
        problem = self._surveyed_in_haste(problem, [*suite.likely, *suite.related])
        baseline = problem.baseline
        failing = [test for test in baseline.runnable(problem.failed) if not baseline.is_slow(test)]
        others = baseline.within(_uncovered(baseline, failing), self._timeout / 3)
        baseline = self._observer.cover(baseline, others[:_FAILING_SAMPLE], seconds=_SAMPLE_SECONDS)
        problem = problem.on(baseline)
        members = problem.graph.depths(problem.roots).keys()
        support = [
            test
            for test in failing
            if test in baseline.alone
            and baseline.alone[test].fails
            and test not in problem.goals
            and not members.isdisjoint(problem.entries[test])
        ]
        return replace(problem, support=support)

    def _with_passing_covered(self, problem: Problem, watch: Watch) -> Problem:
        baseline = problem.baseline
        passing = [test for test, report in baseline.in_suite.items() if report.passed]
        likely, goal_files = set(baseline.suite.likely), set(map(_file_of, problem.goals))
        ranked = sorted(
            _uncovered(baseline, passing),
            key=lambda test: (test not in likely, _file_of(test) not in goal_files),
        )
        if ranked:
            self._say("trace", "Finding the code that the passing tests run")
        # A quick suite must not be explained much later than pytest would have ended.
        usual = sum(each.seconds for each in baseline.in_suite.values())
        seconds = min(max(usual, _LEAST_SAMPLE_SECONDS), _SAMPLE_SECONDS)
        return problem.on(
            self._observer.cover(baseline, ranked, watch=watch, seconds=seconds, in_turns=True)
        )


def _with_tree(problem: Problem, add_static: AddStaticCalls) -> Problem:
    problem = problem.with_roots()
    graph = problem.graph.copy()
    add_static(graph, problem.roots)
    graph.add_lazy(problem.roots, {key for ran in problem.ran.values() for key in ran})
    return replace(problem, graph=graph)


def _uncovered(baseline: Baseline, tests: Iterable[str]) -> list[str]:
    """Quick tests first, and one of each parametrised test before a second of any."""
    tests = [test for test in tests if test not in baseline.alone]
    turns = turns_by((test, family_of(test)) for test in tests)

    def cost(test: str) -> float:
        seconds = baseline.in_suite[test].seconds
        return seconds if baseline.is_slow(test) else SLOW_SECONDS * (seconds > 0.05)

    return sorted(tests, key=lambda test: (cost(test), turns[test]))


def turns_by(kinds: Iterable[tuple[_Item, object]]) -> dict[_Item, int]:
    """For each item, how many before it were of the same kind."""
    seen: Counter[object] = Counter()
    turns = {}
    for item, kind in kinds:
        turns[item] = seen[kind]
        seen[kind] += 1
    return turns


def _file_of(test: str) -> str:
    return test.partition("::")[0]


def _entry_functions(problem: Problem) -> list[Function]:
    """The functions that the failing tests call, but for those under another of them."""
    graph = problem.graph
    tests = problem.goals or problem.question.given
    keys = dict.fromkeys(key for test in tests for key in problem.entries.get(test, ()))
    entries = list(filter(None, map(graph.function, keys)))
    below = {entry.key: graph.depths([entry]) for entry in entries}
    roots: list[Function] = []
    for entry in sorted(entries, key=lambda entry: -len(below[entry.key])):
        if not any(entry.key in below[root.key] for root in roots):
            roots.append(entry)
    return roots
