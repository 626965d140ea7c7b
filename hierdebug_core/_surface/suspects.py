"""The features of a question's suspects, for fitting their weights."""

from contextlib import closing
from typing import NamedTuple

from hierdebug_core._cancellation import Cancellation, when_cancelled
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.gathering import Gatherer
from hierdebug_core._evidence.history import History
from hierdebug_core._evidence.signs import FEATURES_VERSION as FEATURES_VERSION
from hierdebug_core._request import Request
from hierdebug_core._session.explaining import with_causes
from hierdebug_core._session.inquiry import Inquiry
from hierdebug_core._session.run import Run
from hierdebug_core._session.workers import Workers


class Described(NamedTuple):
    """A statement that may be shown as a suspect."""

    file: str
    line: int
    """The one that is shown."""
    lines: list[int]
    features: dict[str, float]


def describe_suspects(request: Request, cancellation: Cancellation) -> list[Described]:
    """Runs the tests as `fix` does before it searches. Raises `HierdebugError`."""
    run = Run.prepare(request, cancellation, None)
    with closing(Workers(stay_warm=False)) as workers:
        with when_cancelled(cancellation, workers.launcher_for(run).cancel):
            inquiry = Inquiry(run, workers)
            problem = inquiry.find_problem(thorough=True, static_seconds=0)
            if problem.target and not problem.goals:
                start = problem.without_target()
                problem = inquiry.find_problem(thorough=True, static_seconds=0, start=start)
            history = History(run.workspace)
            gatherer = Gatherer(inquiry.runner, inquiry.recorder, history, lambda whole: whole)
            evidence = with_causes(run, inquiry, gatherer.of_original(problem))
        cancellation.check()
    return _described(evidence)


def _described(evidence: Evidence) -> list[Described]:
    return [
        Described(
            evidence.problem.workspace.relative(lead.statement.source.path),
            lead.line,
            list(lead.statement.lines),
            {name: float(value) for name, value in lead.features.items() if value},
        )
        for lead in evidence.ranking.leads
        if not lead.statement.is_inert
    ]
