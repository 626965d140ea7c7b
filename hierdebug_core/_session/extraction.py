"""Applies the decomposition as a refactoring, and has the gate verify that it changes nothing."""

from dataclasses import replace

from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._results import Outcome
from hierdebug_core._runner.runner import Version
from hierdebug_core._session import repair_messages
from hierdebug_core._session.report import Report
from hierdebug_core._source.patch import Patch
from hierdebug_core._tree.refactor import extract_subfunctions
from hierdebug_core._verify.gate import Gate, Rejected, Verified


def extract(gate: Gate, evidence: Evidence) -> Outcome:
    outcome = _refactor(gate, evidence)
    # A refactoring mends no node, so the tree is reported as if there were no patch.
    unchanged = replace(outcome, status="not_fixed", patch=Patch())
    reported = Report(evidence).filled_in(unchanged, outcome.stopped)
    return replace(reported, status=outcome.status, patch=outcome.patch)


def _refactor(gate: Gate, evidence: Evidence) -> Outcome:
    problem = evidence.problem
    target = problem.target
    if target is None:
        raise HierdebugError(
            "Name the function to split, as in path.py::function.", slug="no-target"
        )
    decomposition = evidence.split_of(target)
    if not decomposition.blocks:
        reason = next(iter(decomposition.kept_whole), "it is a single step")
        return Outcome(status="not_fixed", message=f"{target.qualname} stays whole: {reason}.")
    patch = Patch((extract_subfunctions(target.source, [decomposition]),))
    names = tuple(f"extracted {block.name}" for block in decomposition.blocks)
    if not any(problem.reaches(test, [target]) for test in problem.baseline.passing):
        message = f"No passing test reaches {target.qualname}, so the split is not verified."
        return Outcome(status="suggested", message=message, patch=patch, explanation=names)
    match gate.verify(problem, Version(patch, patch), fixed=()):
        case Verified(verification=seen) as verified:
            passing = seen.still_passing
            kept = "1 test still passes" if passing == 1 else f"{passing} tests still pass"
            message = f"Split {target.qualname} and verified: {kept}."
            message += repair_messages.caveats(verified)
            return Outcome(
                status="fixed", message=message, patch=patch, explanation=names, verification=seen
            )
        case Rejected(reason=reason, stopped=stopped):
            message = f"The split was turned down: {reason}."
            return Outcome(status="not_fixed", message=message, stopped=tuple(stopped))
        case obstacle:
            return repair_messages.of_obstacle(obstacle)
