"""Turns a test's flow into the chain of causes, and into signs for the suspects."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.chain import choose, worth_of
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.parting import parting_in
from hierdebug_core._evidence.reasons import reason_for
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._evidence.signs import Lead
from hierdebug_core._protocol.flow import Flow, FlowStep
from hierdebug_core._protocol.replies import Place
from hierdebug_core._results import Link
from hierdebug_core._source.functions import function_at
from hierdebug_core._source.workspace import Workspace

_EARLY_LINKS = 3


def links_of(
    evidence: Evidence, test: str, flow: Flow, secrets: Secrets, *, is_failure: bool = True
) -> tuple[Link, ...]:
    """Unless it `is_failure`, the nearest steps are shown, and not the most suspect."""
    steps, workspace = flow.steps, evidence.problem.workspace
    baseline, scores = evidence.problem.baseline, evidence.ranking.scores
    suspicion: dict[int, float] = {}
    parting = None
    if is_failure:
        for lead, at in _steps_of(evidence.ranking.leads, steps).items():
            suspicion[at] = max(scores[lead], suspicion.get(at, 0))
        passing = {name: report.coverage.lines for name, report in baseline.passing.items()}
        order = sorted(range(len(steps)), key=lambda at: -worth_of(steps, suspicion, at))
        parting = parting_in(steps, order, baseline.alone[test].coverage.lines, passing)
    of_tests = {at for at, step in enumerate(steps) if workspace.is_test(Path(step.file))}
    wanted = [parting.step] if parting else []
    links = []
    for at, parent in choose(steps, suspicion, of_tests, wanted, suspects=[*scores.values()]):
        remarks = [reason_for(steps, at, parent)]
        if parting and parting.step == at:
            other = parting.test.partition("::")[2] or parting.test
            remarks.append(f"{other}, which passes, goes the other way here")
        # A file that the test wrote and then ran is not in the workspace.
        with suppress(HierdebugError):
            links.append(_link(steps[at], remarks, workspace, secrets))
    return tuple(links)


def ranked_by_causes(evidence: Evidence, causes: Container[Place]) -> Evidence:
    """`causes` are where the statements begin that had a part in the failure, shown or not."""
    root = evidence.problem.workspace.root
    chain = [Place(root / link.file, link.line) for link in evidence.why]

    def marked(lead: Lead) -> Lead:
        places = {Place(lead.statement.source.path, line) for line in lead.statement.lines}
        return lead.with_features(
            cause=any(place in causes for place in places),
            in_chain=not places.isdisjoint(chain),
            early_in_chain=not places.isdisjoint(chain[:_EARLY_LINKS]),
        )

    leads = [*map(marked, evidence.ranking.leads)]
    return replace(evidence, ranking=replace(evidence.ranking, leads=leads))


def causes_in(flow: Flow) -> frozenset[Place]:
    """A traceback that stands in has no events, and the ranking has read it already."""
    steps = (each for each in flow.steps if flow.events and not (each.is_copy or each.is_remote))
    return frozenset(Place(Path(each.file), each.first_line) for each in steps)


def _steps_of(leads: Sequence[Lead], steps: Sequence[FlowStep]) -> Mapping[Lead, int]:
    """For each lead that is among the steps, the position of the nearest."""
    positions: dict[tuple[str, int], int] = {}
    for at, step in enumerate(steps):
        positions.setdefault((step.file, step.first_line), at)
    found = {}
    for lead in leads:
        path = str(lead.statement.source.path)
        places = ((path, line) for line in lead.statement.lines)
        if own := [positions[place] for place in places if place in positions]:
            found[lead] = min(own)
    return found


def _link(step: FlowStep, remarks: list[str], workspace: Workspace, secrets: Secrets) -> Link:
    path = Path(step.file)
    source = workspace.source(path)
    owner = function_at(source, step.line)
    # That is all that a traceback tells of a call.
    code = "".join(source.lines[step.line - 1 : step.line]).strip()
    if step.operands:
        used = (f"{name} = {secrets.hide_value_of(name, value)}" for name, value in step.operands)
        remarks = [f"with {', '.join(used)}", *remarks]
    if step.detail.startswith(("= ", "! ")):
        expected = step.detail[2:]
        remarks = [
            each.replace(expected, secrets.hide_value_of(step.name, expected)) for each in remarks
        ]
    return Link(
        file=workspace.relative(path),
        line=step.line,
        function=owner.qualname if owner else step.function or "<module>",
        name=secrets.hide(step.name),
        value=secrets.hide_value_of(step.name, step.value or code),
        reason=secrets.hide("; ".join(remarks)),
    )
