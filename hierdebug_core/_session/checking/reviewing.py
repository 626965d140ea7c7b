"""Has the review look at the part of an edit that is in the code under test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.gathering import Gatherer
from hierdebug_core._evidence.history import History
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._protocol.requests import Permissions
from hierdebug_core._results import ChangedCall, Confidence
from hierdebug_core._runner.runner import Version
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._search.origin import SIGN_OF_A_CHOSEN_PLACE
from hierdebug_core._session.checking.stage import staged
from hierdebug_core._session.inquiry import Inquiry
from hierdebug_core._session.run import Run
from hierdebug_core._source.functions import Function
from hierdebug_core._source.incoming.edit import Edit
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.candidate import edited_bodies
from hierdebug_core._verify.edited_lines import watched_functions
from hierdebug_core._verify.review.behaviour import Behaviour, simplest_first
from hierdebug_core._verify.review.replays import Seeds, behaviour_on
from hierdebug_core._verify.review.review import review_with
from hierdebug_core._verify.review.sign import (
    Sign,
    chance_of_foreign_edit,
    confidence_from,
)
from hierdebug_core._verify.review.tests import signs_in_failures

_MOST_MENDED, _MOST_REACHING = 6, 16
_MOST_FUNCTIONS, _MOST_ROOTS, _SEEDS_OF_A_KIND = 12, 2, 6
_CALLS_OF_A_FUNCTION, _MOST_CALLS = 2, 8
_RECORDING_SECONDS = 15.0
# These speak of how an edit gets a failing test to pass, and so say nothing of any other edit.
_OF_A_FIX = frozenset(
    {"adds_condition", "adds_exit", "adds_handler", "only_removes", "unfamiliar", "lost_lines"}
)


@dataclass(frozen=True)
class Opinion:
    signs: Sequence[Sign] = ()
    changed_calls: Sequence[ChangedCall] = ()
    calls_compared: int = 0

    def confidence(self, doubts: Sequence[str], *, is_grave: bool) -> Confidence:
        signs = self.signs or [Sign("any_patch", 1)]
        chance = chance_of_foreign_edit(signs)
        found = confidence_from(signs, 0 if is_grave else chance, doubts)
        return replace(found, reasons=found.reasons or ("Only the tests have judged it.",))


def opinion_of(
    run: Run, edit: Edit, guard: Permissions, mended: Sequence[str], reaching: Sequence[str]
) -> Opinion:
    """The old modules are compared with the new among the edit's own tests and new files."""
    patch = edit.patch(run.workspace)
    if not (patch and (mended or reaching)):
        return Opinion()
    rest = edit.only(lambda each: each.after is not None and not patch.change_to(each.path))
    run.say("trace", "Comparing calls with and without the edit")
    # The old modules may not get on with the new tests' conftest.py, but they do with the old.
    for files in (rest, rest.only(lambda each: not run.workspace.is_test(each.path))):
        try:
            with staged(run, files.after, guard) as (stage, inquiry):
                return _opinion(stage, inquiry, edit, patch, mended, reaching)
        except StartFailed:
            continue
    return Opinion()


def _opinion(
    run: Run,
    inquiry: Inquiry,
    edit: Edit,
    patch: Patch,
    mended: Sequence[str],
    reaching: Sequence[str],
) -> Opinion:
    functions = [f for c in patch for f in watched_functions(c, before=True) if c.function_after(f)]
    problem = _problem(run, inquiry, mended, reaching, functions)
    gatherer = Gatherer(
        inquiry.runner, inquiry.recorder, History(run.workspace), lambda whole: whole
    )
    evidence = gatherer.of_original(problem)
    version = Version(patch) if problem.can_swap(edited_bodies(patch)) else Version(patch, patch)
    seeds = _seeds(inquiry, evidence, functions, patch)
    runner, baseline = inquiry.runner, problem.baseline
    behaviour = behaviour_on(runner, run.secrets, baseline, seeds, version, edit.after)
    signs = list(review_with(runner, evidence, version, behaviour).signs)
    if evidence.failures:
        # Only a few of the mended tests were looked at, and the summary counts them all.
        signs += [
            each._replace(support="") if each.name == "mended_tests" else each
            for each in (*signs_in_failures(evidence.failures), SIGN_OF_A_CHOSEN_PLACE)
        ]
    else:
        signs = [Sign("any_patch", 1), *(each for each in signs if each.name not in _OF_A_FIX)]
    rows = behaviour.rows if behaviour else ()
    apart = (Behaviour([row for row in rows if row.call.function is f], 0) for f in seeds)
    calls = [call for e in apart for call in e.changes()[:_CALLS_OF_A_FUNCTION] or _unseen(e)]
    return Opinion(signs, calls[:_MOST_CALLS], sum(row.call.varied for row in rows))


def _unseen(behaviour: Behaviour) -> list[ChangedCall]:
    """A call that differs although its result reads the same, as one that returns None may."""
    rows = simplest_first(row for row in behaviour.rows if row.call.varied and row.differs)
    otherwise = "the same with other effects or details"
    return [ChangedCall(call=c.text, before=old.text, after=otherwise) for c, old, _ in rows[:1]]


def _problem(
    run: Run,
    inquiry: Inquiry,
    mended: Sequence[str],
    reaching: Sequence[str],
    functions: Sequence[Function],
) -> Problem:
    observer, problem = inquiry.observer, inquiry.untested
    goals = mended[:_MOST_MENDED]
    tests = [*goals, *[test for test in reaching if test not in mended][:_MOST_REACHING]]
    baseline = observer.survey(problem.baseline, tests, timeout=run.test_timeout / 4)
    baseline = observer.cover(baseline, [test for test in tests if test in baseline.in_suite])
    run.learn_secrets(baseline.in_suite.values())
    goals = [test for test in goals if test in baseline.alone and baseline.alone[test].fails]
    problem = replace(problem.on(baseline), goals=goals)
    return problem.with_roots() if goals else replace(problem, roots=functions[:_MOST_FUNCTIONS])


def _seeds(inquiry: Inquiry, evidence: Evidence, edited: Sequence[Function], patch: Patch) -> Seeds:
    """The recorded calls of the edited functions, and of those that the mended tests call."""
    problem = evidence.problem
    baseline = problem.baseline
    roots = [
        root
        for root in problem.roots[:_MOST_ROOTS]
        if not (change := patch.change_to(root.source.path)) or change.function_after(root)
    ]
    reached = [f for f in edited if any(problem.reaches(test, [f]) for test in baseline.alone)]
    functions = list({each.key: each for each in (*reached[:_MOST_FUNCTIONS], *roots)}.values())
    tests = {**evidence.failing, **baseline.passing}
    recording = inquiry.recorder.record(
        baseline, evidence.version, functions, tests, seconds=_RECORDING_SECONDS
    )
    seeds = {}
    for function in functions:
        own = {c.frozen: c for c in recording.cases if c.function == function.key and c.frozen}
        failing = [each for each in own.values() if each.is_doubtful][:_SEEDS_OF_A_KIND]
        passing = [each for each in own.values() if not each.is_doubtful][:_SEEDS_OF_A_KIND]
        if own:
            seeds[function] = [*failing, *passing]
    return seeds
