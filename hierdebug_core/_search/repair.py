"""Takes the search's solutions to the gate until one passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from hierdebug_core._results import ChangedCall, Confidence, Disagreement, Stopped
from hierdebug_core._runner.runner import ORIGINAL, Version
from hierdebug_core._search.branch import Branch
from hierdebug_core._search.choice import Chooser
from hierdebug_core._search.search import Search
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.gate import Gate, Rejected, Verdict, Verified
from hierdebug_core._verify.review.sign import LEAST_CHANCE
from hierdebug_core._verify.shrink import shrink

_ALTERNATIVES = 9
_PARTIAL_ATTEMPTS = 2


@dataclass(frozen=True)
class Repair:
    verdict: Verdict | None = None
    version: Version = ORIGINAL
    explanation: Sequence[str] = ()
    notes: Sequence[str] = ()
    """What the edits' proposers have to add."""
    confidence: Confidence | None = None
    changed_calls: Sequence[ChangedCall] = ()
    alternatives: Mapping[Patch, Confidence] = field(default_factory=dict)
    """Where there is no verdict, `explanation` and `notes` are of the first of these."""
    is_contested: bool = False
    """Whether edits that behave otherwise also pass, and are nearly as likely."""
    disagreement: Disagreement | None = None
    gave_up: bool = False
    stopped: Sequence[Stopped] = ()
    model_tests: str = ""
    model_note: str = ""
    """How the conversation with a model ended, if that gave no fix."""


def repair(search: Search, gate: Gate) -> Repair:
    best = _best_repair(search, gate)
    at_gate = best.verdict.stopped if isinstance(best.verdict, Rejected) else ()
    stopped = list(dict.fromkeys([*search.tree.trials.stopped, *at_gate]))
    return replace(best, stopped=stopped, gave_up=search.gave_up)


def first_repair(search: Search, gate: Gate) -> Repair | None:
    """Takes only the best solution so far to the gate. None if the search has to go on."""
    for branch in islice(search.solutions(), 1):
        if _is_final(search, branch, attempt := _verify(search, gate, branch)):
            return replace(attempt, stopped=list(search.tree.trials.stopped))
    return None


def _is_final(search: Search, branch: Branch, attempt: Repair) -> bool:
    """If it is not, the search is told how to go on."""
    match verdict := attempt.verdict:
        case Verified(new_goals=[_, *_]):
            search.go_on_from(branch, verdict)
        case Rejected():
            search.drop(branch, verdict)
        case _:
            return True
    return False


def _best_repair(search: Search, gate: Gate) -> Repair:
    best = Repair()
    for branch in search.solutions():
        if _is_final(search, branch, attempt := _verify(search, gate, branch)):
            return attempt
        if isinstance(attempt.verdict, Verified) or not isinstance(best.verdict, Verified):
            best = attempt
        if search.parts.budget.seconds_left <= 0:
            return best
    for branch in search.partial_fixes()[:_PARTIAL_ATTEMPTS]:
        if branch.version.patch == best.version.patch:
            break
        attempt = _verify(search, gate, branch)
        if not isinstance(attempt.verdict, Rejected):
            return attempt
    # A clue says more than an edit that broke a test, but the guard's refusal has a remedy.
    is_broken = isinstance(best.verdict, Rejected) and not best.verdict.stopped
    if (is_broken or not best.verdict) and (clues := _refused(search)).alternatives:
        return clues
    return best


def _refused(search: Search) -> Repair:
    """The edits that pass but are too doubtful to offer. They are still evidence."""
    search.unoffered()
    if not (branches := search.chooser.alternatives(None)[:_ALTERNATIVES]):
        return Repair()
    return replace(
        _told(branches[0]),
        alternatives={each.version.patch: search.chooser.confidence(each) for each in branches},
        disagreement=search.chooser.disagreement(*branches[:2]) if branches[1:] else None,
    )


def _verify(search: Search, gate: Gate, branch: Branch) -> Repair:
    problem, chooser = search.tree.problem, search.chooser
    fixed = [test for test in problem.failing if test not in (branch.failing or ())]
    # When the user has named the tests, an edit that only other tests need is not wanted.
    needed = [test for test in fixed if test in problem.goals] if problem.named else fixed
    smaller = branch.version
    # Any other edit is meant to go beyond the tests, as to callers that none of them reaches.
    if all(edit.draft.is_guess for edit in branch.edits):
        smaller = shrink(search.parts.runner, problem.baseline, branch.version, needed)
    if smaller is not branch.version:
        whole = chooser.narrow(branch, smaller)
        if chooser.chance(branch) >= LEAST_CHANCE:
            verdict = gate.verify(problem, smaller, needed)
            if not isinstance(verdict, Rejected):
                repair = Repair(verdict, smaller, _describe(smaller.patch))
                return _judged(repair, chooser, branch)
            problem = verdict.problem
        chooser.reviewed[branch].review = whole
    verdict = gate.verify(problem, branch.version, fixed)
    return _judged(replace(_told(branch), verdict=verdict, version=branch.version), chooser, branch)


def _told(branch: Branch) -> Repair:
    drafts = [edit.draft for edit in branch.edits]
    return Repair(
        explanation=[draft.description for draft in drafts],
        notes=list(dict.fromkeys(draft.note for draft in drafts if draft.note)),
    )


def _judged(repair: Repair, chooser: Chooser, best: Branch) -> Repair:
    others = [b for b in chooser.alternatives(best) if b.version.patch != repair.version.patch]
    behaviour = chooser.reviewed[best].review.behaviour
    return replace(
        repair,
        confidence=chooser.confidence(best),
        changed_calls=behaviour.changes() if behaviour else (),
        alternatives={b.version.patch: chooser.confidence(b) for b in others[:_ALTERNATIVES]},
        disagreement=chooser.disagreement(best, others[0]) if others else None,
        is_contested=chooser.is_contested(best),
    )


def _describe(patch: Patch) -> list[str]:
    phrases = []
    for change in patch:
        for each in change.replacements:
            old = " ".join(change.before.text[each.start : each.end].split())
            new = " ".join(each.text.split())
            if old and new:
                phrases.append(f"`{old}` became `{new}`")
            else:
                phrases.append(f"added `{new}`" if new else f"removed `{old}`")
    return phrases
