"""What is known about one version of the code. Learning more makes a new value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from hierdebug_core._evidence.problem import Problem
from hierdebug_core._evidence.recording import RecordedCase, Recording
from hierdebug_core._evidence.situation import Failure, Situation, SuspectFunction
from hierdebug_core._evidence.suspicion import Clue, Ranking
from hierdebug_core._protocol.replies import Place, TestReport
from hierdebug_core._results import Link
from hierdebug_core._runner.runner import Version
from hierdebug_core._source.functions import Function
from hierdebug_core._tree.blocks import Block, Decomposition
from hierdebug_core._tree.call_graph import CallGraph, Key
from hierdebug_core._tree.outline import all_blocks, usual_split


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    problem: Problem
    version: Version
    failing: Mapping[str, TestReport]
    """Each with its coverage on this version."""
    failures: Sequence[Failure]
    repeats: Mapping[str, int]
    """For each failing test, how many before it took the same path."""
    graph: CallGraph
    """The problem's, with any calls that only this version makes."""
    ranking: Ranking
    on_import_only: frozenset[Key]
    """Functions that did their work before the failing tests began."""
    recorded_functions: Sequence[Function]
    recording: Recording
    """Of failing tests, and then of passing ones."""
    of_passing_tests: Recording
    """On the unchanged code. Later versions take it over."""
    splits: Mapping[Key, Decomposition] = field(default_factory=dict)
    """Those that take the place of our own."""
    why: tuple[Link, ...] = ()
    """The chain of causes of one failing test, on the unchanged code. Its secrets are hidden."""

    @cached_property
    def fixed(self) -> list[str]:
        return [test for test in self.problem.failing if test not in self.failing]

    @cached_property
    def recorded_tests(self) -> list[str]:
        """The failing tests that have cases."""
        cases = (each.case for each in self.recording.cases)
        return list(dict.fromkeys(case.test for case in cases if case.test in self.failing))

    @cached_property
    def cases_by_function(self) -> Mapping[Key, Sequence[RecordedCase]]:
        cases: dict[Key, list[RecordedCase]] = {}
        for each in self.recording.cases:
            cases.setdefault(each.function, []).append(each)
        return cases

    @cached_property
    def suspects(self) -> Mapping[Key, SuspectFunction]:
        """Most suspect first."""
        depths = self.graph.depths(self.problem.roots)
        return {
            each.key: self._suspect(each, depths[each.key]) for each in self.ranking.functions()
        }

    @cached_property
    def suspect_at(self) -> Mapping[Place, SuspectFunction]:
        suspects = self.suspects.values()
        return {Place(each.function.source.path, n): each for each in suspects for n in each.lines}

    @cached_property
    def situation(self) -> Situation:
        return Situation(suspects=list(self.suspects.values()), failures=self.failures)

    def cases_of(self, key: Key) -> Sequence[RecordedCase]:
        return self.cases_by_function.get(key, ())

    def failing_at(self, place: Place) -> list[str]:
        return [test for test, report in self.failing.items() if report.coverage.ran(place)]

    def split_of(self, function: Function) -> Decomposition:
        return self.splits.get(function.key) or usual_split(function)

    def blocks_of(self, function: Function) -> list[Block]:
        return all_blocks(self.split_of(function).blocks)

    def with_cases(self, changed: Mapping[RecordedCase, RecordedCase]) -> "Evidence":
        cases = [changed.get(each, each) for each in self.recording.cases]
        return replace(self, recording=replace(self.recording, cases=cases))

    def with_clues(self, clues: Iterable[Clue]) -> "Evidence":
        return replace(self, ranking=self.ranking.with_clues(clues))

    def _suspect(self, function: Function, depth: int) -> SuspectFunction:
        recording, lines = self.recording, self.ranking.lines[function]
        names = (function.qualname, self.problem.workspace.relative(function.source.path))
        steps = (step for trace in recording.traces[:1] for step in trace.steps)
        frames = (frame for report in self.failing.values() for frame in report.failure.frames)
        return SuspectFunction(
            function=function,
            depth=depth,
            lines=lines,
            cases=[each.case for each in self.cases_of(function.key) if each.block is None],
            steps=[step for step in steps if (step.function, step.file) == names],
            types=recording.types.get(function.key, {}),
            usual_types=self.of_passing_tests.types.get(function.key, {}),
            attributes=recording.attributes,
            raised={
                frame.line: frame.exception
                for frame in frames
                if frame.file == function.key[0] and frame.line in lines
            },
        )
