"""Turns the evidence into what callers see: the tree, the suspects and the traces."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.gathering import RECORDING_SECONDS
from hierdebug_core._evidence.observer import run_each
from hierdebug_core._evidence.recording import RecordedCase
from hierdebug_core._evidence.suspicion import factor_of
from hierdebug_core._protocol.replies import Place
from hierdebug_core._results import Case, FailingTest, Node, Outcome, Stopped, Suspect, Trace
from hierdebug_core._runner.runner import Version
from hierdebug_core._search.tree import Response
from hierdebug_core._session.inquiry import Inquiry
from hierdebug_core._source.functions import Function, function_at
from hierdebug_core._source.patch import Patch
from hierdebug_core._tree.blocks import Block, decompose
from hierdebug_core._tree.call_graph import Key
from hierdebug_core._tree.nodes import Findings, build_tree
from hierdebug_core._tree.outline import all_blocks, build_outlines

_SUSPECTS = 20
_MARKED_IN_TREE = 5
_STOPPED = 20
_RESPONSES = {
    Response.PASSES: ("edit_passes", "an edit here makes a failing test pass"),
    Response.FIXES: ("edit_fixes", "an edit here makes a failing test pass, but may break another"),
    Response.NEARER: ("edit_nears", "an edit here brings a failing test nearer to passing"),
    Response.DIFFERS: ("edit_alters", ""),
}


@dataclass(frozen=True)
class Report:
    evidence: Evidence
    responses: Mapping[Place, Response] = field(default_factory=dict)

    def filled_in(self, outcome: Outcome, stopped: Sequence[Stopped] = ()) -> Outcome:
        """With everything but the verdict."""
        problem, traces = self.evidence.problem, self.evidence.recording.traces
        workspace = problem.workspace
        tree = self.tree(outcome.patch, solved=outcome.status == "fixed")
        suspects = tuple(self._suspects(outcome.patch))
        reports = problem.baseline.in_suite
        files = {each.file for each in (*(tree.walk() if tree else ()), *suspects)}
        return replace(
            outcome,
            root=workspace.root,
            failing=tuple(
                FailingTest(id=test, message=reports[test].failure.with_difference)
                for test in problem.failed
            ),
            suspects=suspects,
            tree=tree,
            trace=traces[0] if traces else Trace(),
            other_traces=tuple(traces[1:]),
            stopped=tuple(stopped[:_STOPPED]),
            texts={file: workspace.source(workspace.root / file).text for file in sorted(files)},
        )

    def tree(self, patch: Patch, *, solved: bool = False) -> Node | None:
        evidence, problem = self.evidence, self.evidence.problem
        cases: dict[tuple[Key, int | None], list[Case]] = {}
        for recorded in evidence.recording.cases:
            cases.setdefault((recorded.function, recorded.block), []).append(recorded.case)
        suspect: dict[Path, set[int]] = {}
        for each in self._suspects(Patch())[:_MARKED_IN_TREE]:
            suspect.setdefault(problem.workspace.root / each.file, set()).add(each.line)
        outlines = build_outlines(problem.roots, evidence.graph, evidence.split_of)
        ran = problem.baseline.lines_run
        findings = Findings(ran, suspect, cases, patch, solved, has_failures=bool(problem.goals))
        return build_tree(problem.workspace, outlines, findings)

    def _suspects(self, patch: Patch) -> list[Suspect]:
        workspace = self.evidence.problem.workspace
        scores: dict[Place, float] = {}
        reasons = {}
        for place, score, reason in self._leads(patch):
            if score > scores.get(place, 0.0):
                scores[place], reasons[place] = score, reason
        suspects = []
        for place in sorted(scores, key=lambda place: (-scores[place], place))[:_SUSPECTS]:
            owner = function_at(workspace.source(place.path), place.line)
            suspects.append(
                Suspect(
                    file=workspace.relative(place.path),
                    line=place.line,
                    function=owner.qualname if owner else "<module>",
                    reason=reasons[place],
                )
            )
        return suspects

    def _leads(self, patch: Patch) -> Iterator[tuple[Place, float, str]]:
        """One line of each statement, with its score and the reason."""
        edited = {
            Place(change.path, min(hunk.old.start, len(change.before.lines)))
            for change in patch
            for hunk in change.hunks
        }
        yield from ((place, math.inf, "the fix is here") for place in edited)
        ranking = self.evidence.ranking
        for lead, score in self.evidence.ranking.scores.items():
            path, lines = lead.statement.source.path, lead.statement.lines
            is_edited = any(p == path and n in lines for p, n in edited)
            # An entry in the middle of a table says little without the table's name.
            if lead.statement.is_inert or (is_edited and not lead.constant):
                continue
            place, reason = Place(path, lead.line), ranking.reason_for(lead)
            gains = ((g, at) for at, g in self.responses.items() if at.line in lines)
            if best := min(((gain, at) for gain, at in gains if at.path == path), default=None):
                feature, said = _RESPONSES[best[0]]
                score *= factor_of(feature)
                place, reason = (best[1], said) if said else (place, reason)
            yield place, score, reason


def learn_from_fix(
    inquiry: Inquiry, evidence: Evidence, version: Version, fixed: Sequence[str]
) -> tuple[Evidence, tuple[Trace, ...]]:
    """What a node gives once the tests pass is what it should have given before.

    Also returns the traces of the fixed code.
    """
    baseline, graph = evidence.problem.baseline, evidence.graph.copy()
    tests = [test for test in evidence.recorded_tests if test in fixed]
    reports = run_each(inquiry.runner, baseline, tests, version)
    for report in reports.values():
        graph.add(report.coverage, version.patch)
    blocks: dict[Function, list[Block]] = {}
    same_split = set()
    for old in evidence.recorded_functions:
        change = version.patch.change_to(old.source.path)
        if new := change.function_after(old) if change else old:
            before = evidence.blocks_of(old)
            is_same = (new.first_line, new.text) == (old.first_line, old.text)
            blocks[new] = before if is_same else all_blocks(decompose(new).blocks)
            if [(b.inputs, b.outputs) for b in before] == [
                (b.inputs, b.outputs) for b in blocks[new]
            ]:
                same_split.add(old.key)
    recording = inquiry.recorder.record(
        baseline,
        version,
        list(blocks),
        reports,
        traced=[trace.test for trace in evidence.recording.traces],
        blocks_of=blocks.__getitem__,
        seconds=RECORDING_SECONDS,
    )
    right = {_identity(each): each.case.actual for each in recording.cases}
    corrected = {
        each: each.expecting(expected, "fix")
        for each in evidence.recording.cases
        if each.case.origin not in ("suite", "user")
        and (each.block is None or each.function in same_split)
        and (expected := right.get(_identity(each))) is not None
        and expected != each.case.expected
    }
    return replace(evidence.with_cases(corrected), graph=graph), tuple(recording.traces)


def _identity(recorded: RecordedCase) -> tuple[object, ...]:
    case = recorded.case
    return (recorded.function, recorded.block, case.test, *case.inputs.items())
