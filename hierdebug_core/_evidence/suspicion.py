"""Ranks the statements that the failing tests ran by how likely each is to hold the fault."""

import ast
import math
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hierdebug_core._evidence.recording import RecordedCase, Recording
from hierdebug_core._evidence.signs import Lead
from hierdebug_core._evidence.slicing import functions_outside_slice, lines_outside_slice
from hierdebug_core._protocol.replies import Coverage, Place, TestReport
from hierdebug_core._rank.weights import weigh
from hierdebug_core._results import Step
from hierdebug_core._source.functions import Function, function_at
from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.call_graph import Key

_LOWEST_FLOOR, _HIGHEST_FLOOR = 0.002, 0.15
_GIVES_WRONG_VALUE = "it gives the value that the test rejects"


class Clue(NamedTuple):
    """What an experiment showed of some lines of a function, once they had been ranked."""

    function: Function
    lines: Container[int]
    factor: float
    reason: str = ""


def factor_of(feature: str) -> float:
    """By how much it multiplies a line's suspicion."""
    return math.exp(weigh("lines", {feature: 1}))


@dataclass(frozen=True)
class Ranking:
    leads: Sequence[Lead]
    clues: Sequence[Clue] = ()

    @cached_property
    def scores(self) -> Mapping[Lead, float]:
        """Before any clue, 1 for the likeliest statement that ran."""
        sums = {lead: weigh("lines", lead.features) for lead in self.leads}
        top = max((sums[lead] for lead in self.leads if lead.ran), default=0)
        return {
            lead: math.exp(sums[lead] - top) * math.prod(c.factor for c in self._clues_about(lead))
            for lead in self.leads
        }

    @cached_property
    def lines(self) -> Mapping[Function, Mapping[int, float]]:
        """For the search. The fewer lines ran, the less it can be spared any of them."""
        ran = [lead for lead in self.leads if lead.ran]
        floor = min(max(1 / max(len(ran), 1), _LOWEST_FLOOR), _HIGHEST_FLOOR)
        found: dict[Function, dict[int, float]] = {}
        for lead in ran:
            score = floor + (1 - floor) * self.scores[lead]
            found.setdefault(lead.function, {}).update(dict.fromkeys(lead.ran, score))
        return found

    def functions(self) -> list[Function]:
        """Most suspect first."""
        return sorted(self.lines, key=lambda function: -max(self.lines[function].values()))

    def reason_for(self, lead: Lead) -> str:
        reasons = [lead.reason, *(clue.reason for clue in self._clues_about(lead) if clue.reason)]
        return reasons[-1]

    def with_clues(self, clues: Iterable[Clue]) -> "Ranking":
        return replace(self, clues=(*self.clues, *clues))

    def _clues_about(self, lead: Lead) -> list[Clue]:
        own = (clue for clue in self.clues if clue.function is lead.function)
        return [clue for clue in own if any(line in clue.lines for line in lead.ran)]


def lines_by_function(
    coverages: Iterable[Coverage], wanted: Collection[Key], source_of: Callable[[Path], SourceFile]
) -> dict[Function, set[int]]:
    """The lines that ran in the bodies of the wanted functions."""
    ran: dict[Path, set[int]] = {}
    entered: set[Place] = set()
    for coverage in coverages:
        entered.update(start for _, start in coverage.calls)
        for path, lines in coverage.lines.items():
            ran.setdefault(path, set()).update(lines)
    found: dict[Function, set[int]] = {}
    for path in sorted({start.path for start in entered} & {Path(key[0]) for key in wanted}):
        source = source_of(path)
        for line in sorted(ran.get(path, ())):
            function = function_at(source, line)
            if function is None or function.key not in wanted:
                continue
            body = function.node.body[0].lineno if function.node else function.def_line
            if line >= body and any(Place(path, first) in entered for first in function.head):
                found.setdefault(function, set()).add(line)
    return found


def refine(
    ranking: Ranking, workspace: Workspace, failing: Mapping[str, TestReport], recording: Recording
) -> Ranking:
    """By the nodes' derived tests, by the lines that fed the failure, and by their values."""
    calls: dict[Key, list[RecordedCase]] = {}
    for each in recording.cases:
        if each.block is None:
            calls.setdefault(each.function, []).append(each)
    all_calls = {
        function: calls.get(function.key, [])
        for function in ranking.lines
        if function.node and all((test, function.key) not in recording.partial for test in failing)
    }
    approved = {each for each, cases in all_calls.items() if _does_as_in_passing_tests(cases)}
    outside = _outside_slice(ranking, workspace, failing, recording)
    origins = _origins_of_wrong_values(ranking, workspace, failing, recording)
    leads = []
    for lead in ranking.leads:
        if lead in origins:
            reason = lead.reason if "changed_lately" in lead.features else _GIVES_WRONG_VALUE
            leads.append(replace(lead.with_features(gives_wrong_value=1), reason=reason))
        elif lead.ran:
            is_approved = lead.function in approved
            is_outside = not outside[lead.function].isdisjoint(lead.ran)
            leads.append(
                lead.with_features(as_in_passing_tests=is_approved, outside_slice=is_outside)
            )
        elif not _is_unused_default(lead, all_calls.get(lead.function, ())):
            leads.append(lead)
    return replace(ranking, leads=leads)


def _origins_of_wrong_values(
    ranking: Ranking, workspace: Workspace, failing: Mapping[str, TestReport], recording: Recording
) -> set[Lead]:
    """The statements that gave the value which a test rejects, and did not merely pass it on."""
    files = {each: workspace.relative(each.source.path) for each in ranking.lines}
    lead_at = {(files[lead.function], n): lead for lead in ranking.leads for n in lead.ran}
    found = set()
    for trace in (trace for trace in recording.traces if trace.test in failing):
        failure = failing[trace.test].failure
        # Big arrays may read the same although they differ, and then so do right ones on the way.
        is_cut = failure.difference and failure.actual == failure.expected
        wrong = None if is_cut else failure.actual
        latest: dict[tuple[str, str, int], Mapping[str, str]] = {}
        for step in trace.steps if wrong else ():
            call = (step.file, step.function, step.call)
            before, latest[call] = latest.get(call, {}), step.values
            given = [step.values.get(name) for name in (*step.changed, "return")]
            given += (change.after for change in step.changes)
            lead = lead_at.get((step.file, step.line))
            if lead and wrong in given and wrong not in map(before.get, lead.statement.reads):
                found.add(lead)
    return found


def _outside_slice(
    ranking: Ranking, workspace: Workspace, failing: Mapping[str, TestReport], recording: Recording
) -> dict[Function, set[int]]:
    steps: dict[tuple[str, str], list[Step]] = {}
    for step in (step for trace in recording.traces for step in trace.steps):
        steps.setdefault((step.file, step.function), []).append(step)
    outside = {
        each: lines_outside_slice(
            each, steps.get((workspace.relative(each.source.path), each.qualname), ())
        )
        for each in ranking.lines
    }
    coverages = (report.coverage for report in failing.values())
    for function in functions_outside_slice(outside, ranking.lines, coverages):
        outside[function] = set(ranking.lines[function])
    return outside


def _is_unused_default(lead: Lead, cases: Sequence[RecordedCase]) -> bool:
    """Whether it is a plain default, and each call in a failing test passed another value."""
    constant, node = lead.constant, lead.statement.node
    if not (constant and constant.is_default and isinstance(node, ast.Constant)):
        return False
    default = repr(node.value)
    inputs = (each.case.inputs for each in cases if each.case.test_failed)
    given = [each.get(constant.name, default) for each in inputs]
    # A long value may have been cut short.
    return bool(given) and all(value[:20] != default[:20] for value in given)


def _does_as_in_passing_tests(cases: Sequence[RecordedCase]) -> bool:
    """Whether each call in a failing test repeats one that a passing assertion has approved."""
    approved = {
        each.frozen for each in cases if each.case.origin == "suite" and not each.case.wrong
    }
    doubtful = [each for each in cases if each.case.test_failed]
    return bool(doubtful) and all(each.frozen and each.frozen in approved for each in doubtful)
