"""Describes each statement that may hold the fault by named features. It weighs none of them."""

import ast
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from hierdebug_core._evidence.constants import Constant, Constants, locals_of
from hierdebug_core._evidence.history import History
from hierdebug_core._evidence.likeness import Vocabulary, Words, words_in
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._evidence.situation import Failure
from hierdebug_core._evidence.statements import Statement, statements_at
from hierdebug_core._protocol.replies import Place, TestReport
from hierdebug_core._rank.weights import FeatureValues
from hierdebug_core._source.functions import Function
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.text import SourceFile

FEATURES_VERSION = 2
"""Raise it when a feature changes, so that the training bugs are described anew."""

# A failing test that is no goal may fail for another reason.
_SUPPORT_WEIGHT = 0.7
# Beyond this, a statement is long because it lists things, not because it is intricate.
_MOST_EXPRESSIONS, _MOST_WORDS = 20, 20
# For a line that our Python can't parse.
_USUAL_EXPRESSIONS = 5
_TARGET_SHARE, _MOST_FOR_TARGET = 0.3, 2.5
_OWNERS = frozenset({"self", "cls"})
_OF_ITS_READER = (
    "passing_tests", "failing_share", "on_import", "named_by_test", "used_by_test",
    "body_like_test", "around_traceback",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True, eq=False)
class Lead:
    """A statement that may hold the fault."""

    statement: Statement
    function: Function
    """The one that it is in, or for a constant one that reads it."""
    ran: Sequence[int] = ()
    """Those of its lines that ran. A constant has none."""
    line: int
    """The one to show."""
    features: FeatureValues
    reason: str
    constant: Constant | None = None
    read_at: int = 0
    """For a constant, the line of `function` that reads it."""

    def with_features(self, **features: float) -> "Lead":
        return replace(self, features={**self.features, **features})


class Signs:
    """Reads the tests' coverage, text and tracebacks, and the code's history."""

    def __init__(
        self,
        problem: Problem,
        history: History,
        patch: Patch,
        failing: Mapping[str, TestReport],
        failures: Sequence[Failure],
        executed: Mapping[Function, set[int]],
    ) -> None:
        self._problem, self._history, self._patch, self._failing = problem, history, patch, failing
        self._failures = failures
        self._fixed = set(problem.failing).difference(failing)
        self._weights = {t: 1 if t in problem.goals else _SUPPORT_WEIGHT for t in failing}
        self._statements = {each: statements_at(each, lines) for each, lines in executed.items()}
        self._raised = _raised_at(failing)
        self._name_words = Vocabulary(words_in(function.qualname) for function in executed)
        self._body_words = Vocabulary(words_in(function.text) for function in executed)
        self._line_words = Vocabulary(words_in(each.text) for _, each, _ in self._all())
        # Together, many tests would mention everything, so the first speaks for all.
        first = failures[0] if failures else Failure(test="", message="")
        name, _, parameters = first.test.partition("::")[2].partition("[")
        self._test_name = words_in(name)
        self._test_text = words_in(first.source) | words_in(parameters)
        self._failure_text = self._test_name | self._test_text | words_in(first.message)
        self._difference = words_in(first.expected or "") ^ words_in(first.actual or "")

    def leads(self) -> list[Lead]:
        leads = [self._of_statement(*each) for each in self._all()]
        return [_with_text_weighed(each) for each in self._with_constants(_with_turns(leads))]

    def _all(self) -> Iterator[tuple[Function, Statement, list[int]]]:
        for function, statements in self._statements.items():
            yield from ((function, statement, lines) for statement, lines in statements.items())

    def _of_statement(self, function: Function, statement: Statement, lines: list[int]) -> Lead:
        places = [Place(statement.source.path, line) for line in lines]
        spectrum, reason = self._spectrum(places)
        features = {
            **spectrum,
            **self._of_text(statement),
            "chosen": self._chosen.get(function, 0),
            "reads_variable": not statement.reads.isdisjoint(locals_of(function).keys() - _OWNERS),
            "raises": isinstance(statement.node, ast.Raise),
            **self._of_functions[function],
        }
        lead = Lead(
            statement=statement,
            function=function,
            ran=lines,
            line=statement.lines.start,
            features=features,
            reason=reason,
        )
        lead = self._with_history(lead, lines)
        if raised := [
            (*self._raised[place], place.line) for place in places if place in self._raised
        ]:
            is_innermost, reason, line = max(raised)
            lead = lead.with_features(in_traceback=1, raised_here=is_innermost)
            return replace(lead, line=line, reason=reason)
        return lead

    @cached_property
    def _of_functions(self) -> dict[Function, FeatureValues]:
        """What the statements of each have in common."""

        def features(function: Function) -> FeatureValues:
            name, body = words_in(function.qualname), words_in(function.text)
            raised = (each.line for each in self._raised if each.path == function.source.path)
            length = max(len(body) / (2 * _MOST_WORDS), 1)
            return {
                "named_by_test": self._name_words.likeness(name, self._test_name),
                "used_by_test": self._name_words.likeness(name, self._test_text),
                "body_like_test": self._body_words.likeness(body, self._test_text) / length**0.5,
                "around_traceback": any(
                    function.first_line <= n <= function.last_line for n in raised
                ),
                # pytest calls it to describe a failure that has already happened.
                "only_describes": function.name == "__repr__" and "repr" not in self._failure_text,
            }

        return {function: features(function) for function in self._statements}

    @cached_property
    def _chosen(self) -> dict[Function, float]:
        """The user's target must not be lost among dozens of equally suspect callees."""
        target, sizes = self._problem.target, {f: len(its) for f, its in self._statements.items()}
        own = [each for each in sizes if target and target.key in (each.key, each.outermost.key)]
        if self._patch or not own:
            return {}
        share = sum(sizes[each] for each in own) / sum(sizes.values())
        return dict.fromkeys(own, math.log(min(max(_TARGET_SHARE / share, 1), _MOST_FOR_TARGET)))

    def _spectrum(self, places: Sequence[Place]) -> tuple[FeatureValues, str]:
        baseline = self._problem.baseline
        ran = [t for t, report in self._failing.items() if any(map(report.coverage.ran, places))]
        if not ran:
            features = {"on_import": 1, "passing_tests": math.log1p(len(baseline.passing))}
            return features, "it runs when the module is imported"
        # Of a long condition, the part that the fewest tests reach says the most.
        passed = min(len(baseline.passing_at(each, self._patch, self._fixed)) for each in places)
        failed = sum(self._weights[test] for test in ran)
        # With the weights 1 and -1, these two make the square of Ochiai's coefficient.
        features = {
            "failing_share": math.log(failed / sum(self._weights.values())),
            "passing_tests": math.log1p(passed / failed),
        }
        return features, f"run by {len(ran)} failing and {passed} passing tests"

    def _of_text(self, statement: Statement) -> FeatureValues:
        parts, words = statement.parts, words_in(statement.text)
        expressions = sum(isinstance(part, ast.expr) for part in parts)
        return {
            "size": math.log1p(
                min(expressions, _MOST_EXPRESSIONS) if statement.nodes else _USUAL_EXPRESSIONS
            ),
            "calculates": any(isinstance(p, ast.BinOp | ast.AugAssign | ast.Slice) for p in parts),
            "like_failure": self._likeness(words, self._failure_text),
            "like_difference": self._likeness(words, self._difference),
        }

    def _likeness(self, words: Words, other: Words) -> float:
        # A large table has some of any test's words.
        length = max(len(words) / _MOST_WORDS, 1)
        return self._line_words.likeness(words, other) / math.sqrt(length)

    def _with_history(self, lead: Lead, lines: Sequence[int]) -> Lead:
        path = lead.statement.source.path
        line = max(lines, key=lambda line: self._history.recency(path, line, self._patch))
        if (recency := self._history.recency(path, line, self._patch)) <= 1:
            return lead
        lead = lead.with_features(changed_lately=math.log(recency))
        return replace(lead, line=line, reason="it was changed lately")

    def _with_constants(self, leads: Sequence[Lead]) -> list[Lead]:
        baseline, workspace = self._problem.baseline, self._problem.workspace

        def source_of(path: Path) -> SourceFile | None:
            if change := self._patch.change_to(path):
                return change.after
            return workspace.source(path) if workspace.is_editable(path) else None

        running = dict.fromkeys(function.source for function in self._statements)
        constants = Constants(baseline.lines_run, running, source_of)
        readers: dict[Constant, list[Lead]] = {}
        for lead in leads:
            for constant in constants.read_by(lead.function, lead.statement):
                readers.setdefault(constant, []).append(lead)
        found = {each.statement: self._of_constant(each, its) for each, its in readers.items()}
        # The search edits a constant when it comes to a line that reads it.
        changed: dict[Lead, float] = {}
        for constant, its in readers.items():
            if recency := found[constant.statement].features.get("changed_lately"):
                changed.update((reader, max(recency, changed.get(reader, 0))) for reader in its)
        leads = [each.with_features(reads_changed=changed.get(each, 0)) for each in leads]
        return [*leads, *found.values()]

    @cached_property
    def _names(self) -> set[str]:
        """Those of the functions that ran, and in their statements and the failing tests."""
        texts = (f"{function.qualname} {statement.text}" for function, statement, _ in self._all())
        return set(re.findall(r"\w+", " ".join([*texts, *(f.source for f in self._failures)])))

    def _of_constant(self, constant: Constant, readers: Sequence[Lead]) -> Lead:
        """It takes after the reader that the most tests ran, since they all met its value."""
        reader = max(readers, key=lambda each: each.features["passing_tests"])
        statement = constant.statement
        of_text = self._of_text(statement)
        features = {
            **{name: reader.features.get(name, 0) for name in _OF_ITS_READER},
            **of_text,
            "constant": 1,
            "size_of_constant": of_text["size"],
            "default": constant.is_default,
            "of_unused_class": bool(constant.class_name and constant.class_name not in self._names),
        }
        use = "it is the default of" if constant.is_default else f"{reader.function.qualname} uses"
        lead = Lead(
            statement=statement,
            function=reader.function,
            line=statement.lines.start,
            features=features,
            reason=f"{use} {constant.name}",
            constant=constant,
            read_at=reader.ran[0],
        )
        return self._with_history(lead, statement.lines)


def _with_turns(leads: Sequence[Lead]) -> list[Lead]:
    """A condition that all tests run is suspect if it sends the failing one where few others go."""
    found = []
    for lead, following in pairwise(leads):
        fall = lead.features["passing_tests"] - following.features["passing_tests"]
        is_turn = fall > 0 and following.function is lead.function
        found.append(lead.with_features(leads_aside=fall) if is_turn else lead)
    return [*found, *leads[-1:]]


def _with_text_weighed(lead: Lead) -> Lead:
    """Passing tests vouch less for a statement with text in it, as that may suit their inputs."""
    values = (part.value for part in lead.statement.parts if isinstance(part, ast.Constant))
    if any(isinstance(value, str | bytes) for value in values):
        return lead.with_features(passing_tests_of_text=lead.features["passing_tests"])
    return lead


def _raised_at(failing: Mapping[str, TestReport]) -> dict[Place, tuple[bool, str]]:
    """The lines of the tracebacks: whether each is the innermost of one, and how to say so."""
    found: dict[Place, tuple[bool, str]] = {}
    for report in failing.values():
        for distance, frame in enumerate(reversed(report.failure.frames)):
            reason = f"{frame.exception} {'came through' if distance else 'was raised'} here"
            if frame.exception == "Stuck":
                reason = "the test was still here when its time ran out"
            found[frame.place] = max(found.get(frame.place, (False, "")), (not distance, reason))
    return found
