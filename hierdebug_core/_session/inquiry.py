"""The first steps of every question that runs code: a warm worker, and the tests at stake."""

import os
from collections.abc import Sequence
from dataclasses import replace

from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.flow import FlowRecorder
from hierdebug_core._evidence.observer import Observer
from hierdebug_core._evidence.problem import Problem, ProblemFinder
from hierdebug_core._evidence.question import question_in
from hierdebug_core._evidence.recording import Recorder
from hierdebug_core._protocol.requests import Permissions
from hierdebug_core._request import UntrustedRequest
from hierdebug_core._runner.runner import collection_reports
from hierdebug_core._runner.worker import start_request
from hierdebug_core._session.run import Run
from hierdebug_core._session.workers import Workers
from hierdebug_core._source.functions import Function
from hierdebug_core._tree.call_graph import CallGraph
from hierdebug_core._tree.callees import CalleeFinder
from hierdebug_core._verify.gate import Gate
from hierdebug_core._verify.suite_run import SuiteRuns


def consent_in(run: Run) -> Permissions:
    settings = run.settings
    paths = (run.workspace.folder / os.path.expanduser(each) for each in settings.allow_write)
    writable = [str(path.resolve()) for path in paths]
    return Permissions((), writable, settings.allow_command, settings.allow_connections)


class Inquiry:
    def __init__(self, run: Run, workers: Workers, *, check_syntax: bool = True) -> None:
        """Raises `StartFailed`."""
        self._run = run
        request, workspace, settings = run.request, run.workspace, run.settings
        question = question_in(request, workspace)
        confinement = request.permissions if isinstance(request, UntrustedRequest) else None
        focus = question.focus if check_syntax else replace(question.focus, compile=())
        start = start_request(workspace, settings, confinement)
        warm = workers.warm_for(run, replace(start, focus=focus, test_files=question.test_files))
        self.runner, self.earlier = warm.runner, warm.earlier
        suite = self.runner.suite
        workspace.mark_as_tests(suite.test_files)
        self.observer = Observer(self.runner, self.earlier, run.say, settings.test_timeout)
        self._finder = ProblemFinder(self.observer, run.say, timeout=run.test_timeout)
        self.recorder = Recorder(self.runner, workspace, self.earlier, run.secrets)
        self.flows = FlowRecorder(self.runner, self.earlier, run.secrets)
        suite_runs = SuiteRuns(self.runner, run.say, settings.test_timeout, run.seconds)
        self.gate = Gate(self.runner, self.observer, suite_runs, run.clock, run.say)
        baseline = Baseline(
            suite=suite,
            consent=consent_in(run),
            confinement=confinement,
            in_suite={each.test: each for each in collection_reports(suite.errors, suite)},
        )
        self.untested = Problem.before_any_test(workspace, question, baseline)

    def forget_failures(self) -> None:
        earlier = self.earlier
        passed_alone = (test for (test, _), (each, _) in earlier.alone.items() if each.passed)
        if any(test in earlier.in_suite and earlier.in_suite[test].fails for test in passed_alone):
            # It would pass this time, unless the tests before it run again too.
            earlier.in_suite.clear()
        earlier.forget_failures()

    def find_problem(
        self, *, thorough: bool, static_seconds: float, start: Problem | None = None
    ) -> Problem:
        """`static_seconds` are for finding the calls that no test has made."""
        run, found = self._run, self.earlier.static_callees
        start = start or self.untested
        # Without a target every failing test counts, so the calls that none of them made add
        # nothing to a search. Finding them in other files would hold it up for a second or two.
        infers = start.target is not None or not thorough
        finder = CalleeFinder(run.workspace, self.runner.suite.sys_path, infers=infers)

        def callees_of(function: Function, known: set[str]) -> list[tuple[int, Function]]:
            found[function.key] = finder.callees(function, known)
            return found[function.key]

        def add_static(graph: CallGraph, roots: Sequence[Function]) -> None:
            if static_seconds:
                graph.add_static(roots, callees_of, stop=run.budget_of(static_seconds).is_spent)

        problem = self._finder.find(start, add_static, thorough=thorough)
        run.learn_secrets(problem.baseline.in_suite.values())
        return problem

    def recall_problem(self) -> Problem | None:
        """For a follow-up question, which does without any test that has not been run yet."""
        problem, found = self.untested, self.earlier.static_callees

        def add_static(graph: CallGraph, roots: Sequence[Function]) -> None:
            graph.add_static(roots, lambda each, _: found.get(each.key, ()), stop=lambda: False)

        if problem.target is None or problem.named or problem.question.bound:
            return None
        if recalled := self._finder.recall(problem, add_static):
            self._run.learn_secrets(recalled.baseline.in_suite.values())
        return recalled
