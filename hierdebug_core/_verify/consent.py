"""Finds the connections and databases that a candidate fix could reach.

The guard can tell one connection from another, but not a `DELETE` from one that lost its `WHERE`.
"""

from collections.abc import Iterable

from hierdebug_core._evidence.observer import Observer
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._protocol.effects import Action, Effect
from hierdebug_core._source.functions import Function, function_at
from hierdebug_core._source.incoming.edit import Edit
from hierdebug_core._source.patch import Patch


def connection_of_search(problem: Problem) -> str | None:
    """A connection that the failing tests open, if the user has not allowed those."""
    baseline = problem.baseline
    if baseline.consent.allow_connections or not problem.goals:
        return None
    effects = (effect for test in problem.failing for effect in baseline.alone[test].effects)
    own = _connection([*baseline.suite.effects, *effects])
    return own or _connection_reaching(problem, problem.members())


def connection_of_suite(observer: Observer, problem: Problem, patch: Patch) -> str | None:
    """A connection that any test opens which also runs the edited code."""
    baseline = problem.baseline
    if baseline.consent.allow_connections or not _connection(baseline.effects):
        return None
    edited = [
        function_at(change.before, hunk.old.start) for change in patch for hunk in change.hunks
    ]
    if None in edited:
        return _connection(baseline.effects)
    # Run on its own, each test shows a connection that it would share with others in the suite.
    covered = observer.cover(baseline, baseline.runnable(baseline.in_suite))
    return _connection_reaching(problem.on(covered), list(filter(None, edited)))


def connection_of_edit(observer: Observer, problem: Problem, edit: Edit) -> str | None:
    """An edit to more than existing modules may reach any test."""
    baseline, patch = problem.baseline, edit.patch(problem.workspace)
    if len(patch.changes) == len(edit.files):
        return connection_of_suite(observer, problem, patch)
    return None if baseline.consent.allow_connections else _connection(baseline.effects)


def _connection_reaching(problem: Problem, functions: list[Function]) -> str | None:
    for test, report in problem.baseline.alone.items():
        if (connection := _connection(report.effects)) and problem.reaches(test, functions):
            return connection
    return None


def _connection(effects: Iterable[Effect]) -> str | None:
    return min((each.subject for each in effects if each.action == Action.CONNECTION), default=None)
