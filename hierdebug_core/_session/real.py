"""Answers `fix`, `why`, `trace`, `tree` and `extract` on the real code, step by step."""

from contextlib import ExitStack, closing
from dataclasses import replace

from hierdebug_core._budget import Budget
from hierdebug_core._errors import HierdebugError
from hierdebug_core._events import Explained, TreeChanged
from hierdebug_core._evidence.contradiction import describe_contradiction
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.forcing import with_forced_values
from hierdebug_core._evidence.gathering import Gatherer
from hierdebug_core._evidence.history import History
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._evidence.stubs import stubs_at_fault, stubs_run
from hierdebug_core._results import Outcome, Stats
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._search.repair import Repair, repair
from hierdebug_core._search.search import Search
from hierdebug_core._search.tree import SearchParts, VersionTree
from hierdebug_core._session import explaining, messages, renames, repair_messages
from hierdebug_core._session.discretion import WithoutSecrets
from hierdebug_core._session.inquiry import Inquiry
from hierdebug_core._session.leading import leading_with
from hierdebug_core._session.method import Method
from hierdebug_core._session.report import Report, learn_from_fix
from hierdebug_core._session.run import Run
from hierdebug_core._session.sharing import mend_shared_state
from hierdebug_core._session.workers import GATE_SPARES, Workers
from hierdebug_core._source.functions import Function
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._verify.consent import connection_of_search
from hierdebug_core._verify.gate import Verified

_LAST_SURVEY_SECONDS = 3.0
# The actions that show what a failing test did, and so need a test that can be run.
_SHOWING_ACTIONS = ("trace", "why", "guide")


def debug_for_real(run: Run, workers: Workers) -> Outcome:
    method, started = Method(run.settings), run.clock.now()
    if wanted := method.what_needs_a_model:
        run.require_model(wanted)
    try:
        inquiry = Inquiry(run, workers)
    except StartFailed as failure:
        if run.request.action != "fix":
            raise
        if failure.slug == "cannot-run" and (
            edit := renames.suggestion_for_start(run, failure.output)
        ):
            return edit
        if failure.slug != "syntax-error" or not run.model:
            raise
        from hierdebug_core._session.broken import mend_syntax

        return repair_messages.with_generated_files(mend_syntax(run, run.model, workers, failure))
    picked = explaining.picked_in(run, inquiry)
    problem = find_problem(run, inquiry)
    # A slow suite must not use up all of the budget before the search has begun.
    budget = run.budget_of(max(started + run.seconds - run.clock.now(), run.seconds / 2))
    run.say("trace", "Recording each subfunction's cases")
    history = History(run.workspace)
    gatherer = Gatherer(inquiry.runner, inquiry.recorder, history, method.keep)
    evidence = gatherer.of_original(problem)
    if picked:
        outcome, why = explaining.of_value(run, inquiry, evidence, *picked)
        return explaining.with_links(Report(evidence).filled_in(outcome), why, run.workspace)
    if run.request.action in ("fix", "why", "guide"):
        seconds = budget.seconds_left
        evidence = explaining.with_causes(run, inquiry, evidence)
        # The explanation has its own limit, and takes no time from the search.
        budget = run.budget_of(seconds)
    outcome = _answer(run, inquiry, method, gatherer, history, evidence, budget)
    outcome = explaining.with_links(outcome, evidence.why, run.workspace)
    if run.request.action == "fix" and (not problem.goals or outcome.slug == "flaky-test"):
        # Whoever asks again after such an answer wants the tests run again.
        workers.forget()
    return repair_messages.with_generated_files(messages.with_missed_target(outcome, problem))


def find_problem(run: Run, inquiry: Inquiry) -> Problem:
    action, target = run.request.action, inquiry.untested.target
    if target:
        _check_target(run.workspace, target, will_edit=action in ("fix", "extract"))
    if action == "fix":
        # Something outside the workspace may have mended them since.
        inquiry.forget_failures()
    if action in ("trace", "why") and (recalled := inquiry.recall_problem()):
        return recalled
    is_fix = action == "fix"
    problem = inquiry.find_problem(thorough=is_fix, static_seconds=1 if is_fix else 5)
    if is_fix:
        problem = renames.with_broken_imports(run, inquiry, problem)
    if is_fix or action in _SHOWING_ACTIONS:
        messages.check_runnable(problem, inquiry.runner.launcher.python)
    may_go_on = is_fix or (action in _SHOWING_ACTIONS and not problem.is_reached)
    may_go_on &= run.request.value is None
    if may_go_on and target and problem.failed and not (problem.goals or problem.named):
        wider = inquiry.find_problem(
            thorough=is_fix, static_seconds=1, start=problem.without_target()
        )
        problem = wider if wider.goals and not wider.hangs else problem
    if action == "trace" and not problem.goals and not problem.is_reached:
        raise HierdebugError(messages.of_inspection(problem).message, slug="no-tests")
    return problem


def _check_target(workspace: Workspace, target: Function, *, will_edit: bool) -> None:
    path = target.source.path
    if workspace.is_test(path) and will_edit:
        cause, remedy = "holds tests", f"Move {target.qualname} to a module of its own."
    elif not workspace.is_test(path) and path in workspace.helpers:
        cause, remedy = "is a helper of the tests", "Choose a test, or the function that it tests."
    else:
        return
    message = f"{workspace.relative(path)} {cause}, so hierdebug won't edit it. {remedy}"
    raise HierdebugError(message, slug="target-is-test")


def _answer(
    run: Run,
    inquiry: Inquiry,
    method: Method,
    gatherer: Gatherer,
    history: History,
    evidence: Evidence,
    budget: Budget,
) -> Outcome:
    action, runner, problem = run.request.action, inquiry.runner, evidence.problem
    connection = connection_of_search(problem)
    if action == "tree" and not connection:
        evidence = with_forced_values(runner, evidence, seconds=budget.seconds_left)
    _show(run, Report(evidence), Patch())
    if action == "tree" and run.model and not connection:
        from hierdebug_core._session.advice import Adviser

        adviser = Adviser(run.model, inquiry.recorder, run.say, run.secrets)
        evidence = adviser.advise(evidence, run.budget_of(run.seconds))
    if action == "extract":
        from hierdebug_core._session.extraction import extract

        return extract(inquiry.gate, evidence)
    if action == "guide":
        from hierdebug_core._session.guiding import with_calls

        return with_calls(run, inquiry, evidence, _explanation(evidence))
    if action != "fix":
        return _explanation(evidence)
    if run.listener and problem.goals:
        explanation = messages.with_missed_target(_explanation(evidence), problem)
        run.listener(Explained(outcome=run.secrets.hide(explanation)))
    stubs = [] if run.model else stubs_run(problem)
    if stubs and (at_fault := stubs_at_fault(evidence, stubs)):
        outcome = Report(evidence).filled_in(messages.of_stubs(at_fault, problem))
        reasons = {stub.place: "it has not been written yet" for stub in at_fault}
        return leading_with(outcome, run.workspace, reasons)
    if connection:
        return Report(evidence).filled_in(messages.of_connection(connection))
    seconds = budget.seconds_left / (2 if problem.goals else 1)
    shared = mend_shared_state(run, inquiry, evidence, seconds)
    if shared and (shared.outcome.status == "fixed" or not problem.goals):
        return shared.outcome
    if outdated := renames.of_outdated_tests(run, problem, history):
        return Report(evidence).filled_in(outdated)
    if not problem.goals:
        return Report(evidence).filled_in(messages.of_nothing_to_fix(problem))
    if shared:
        budget = run.budget_of(max(budget.seconds_left, seconds))
    runner.launcher.for_gate.warm_up(GATE_SPARES)
    proposers = method.proposers(runner, history, run.say)
    parts = SearchParts(
        runner=runner,
        gatherer=gatherer,
        proposers=[WithoutSecrets(each, run.secrets) for each in proposers],
        budget=budget,
        say=run.say,
        secrets=run.secrets,
    )
    outcome = messages.with_stubs(_fix(run, inquiry, method, parts, evidence), stubs, problem)
    outcome = renames.with_outdated_tests(run, problem, history, outcome)
    return shared.beside(outcome) if shared else outcome


def _explanation(evidence: Evidence) -> Outcome:
    outcome = Report(evidence).filled_in(messages.of_inspection(evidence.problem))
    return explaining.with_links(outcome, evidence.why, evidence.problem.workspace)


def _fix(
    run: Run, inquiry: Inquiry, method: Method, parts: SearchParts, evidence: Evidence
) -> Outcome:
    def show_kept(tree: VersionTree) -> None:
        _show(
            run, Report(tree.evidence, tree.responses), (tree.furthest or tree.root).version.patch
        )

    with ExitStack() as stack:
        stack.enter_context(inquiry.gate.getting_ready(evidence.problem))
        assistant = None
        if run.model:
            from hierdebug_core._session.assistant import Assistant

            assistant = Assistant(run, run.model, inquiry, method, evidence)
            stack.enter_context(closing(assistant))
            parts = replace(parts, proposers=[*parts.proposers, assistant])
        search = Search(
            parts,
            evidence,
            most_edits=method.most_edits,
            tie_breaker=assistant.prefers_rival if assistant else None,
            on_kept=show_kept,
        )
        if run.model and method.converses:
            from hierdebug_core._session.consulting.consultation import Consultation

            shows = method.shows_causes
            result = Consultation(run, run.model, inquiry, search, shows_values=shows).repair()
        else:
            result = repair(search, inquiry.gate)
    evidence = replace(search.tree.evidence, problem=_with_whole_suite(inquiry, search, result))
    python, contradiction = inquiry.runner.launcher.python, describe_contradiction(evidence)
    outcome = repair_messages.of_repair(
        evidence.problem, result, parts.budget, python, contradiction
    )
    if result.model_note:
        outcome = replace(outcome, message=f"{outcome.message} {result.model_note}")
    if outcome.verification:
        fixed = outcome.verification.now_passing
        evidence, traces = learn_from_fix(inquiry, evidence, result.version, fixed)
        outcome = replace(outcome, traces_after=traces)
    outcome = replace(outcome, stats=Stats(candidates=parts.budget.tried))
    outcome = Report(evidence, search.tree.responses).filled_in(outcome, result.stopped)
    return assistant.finish(outcome) if assistant else outcome


def _with_whole_suite(inquiry: Inquiry, search: Search, result: Repair) -> Problem:
    """So that every failing test is listed, even where no fix got as far as the gate."""
    problem = search.tree.problem
    baseline = (
        result.verdict.problem if isinstance(result.verdict, Verified) else problem
    ).baseline
    tests, seconds = problem.named or baseline.suite.tests, _LAST_SURVEY_SECONDS
    return problem.on(inquiry.observer.glance(baseline, tests, each=seconds, seconds=seconds))


def _show(run: Run, report: Report, patch: Patch) -> None:
    if run.listener and (tree := report.tree(patch)):
        run.listener(TreeChanged(tree=tree))
