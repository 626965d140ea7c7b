"""Finds what a node should have given, by forcing other outputs on it until the test passes."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.recording import DETAILED_FUNCTIONS, RecordedCase
from hierdebug_core._evidence.suspicion import Clue, factor_of
from hierdebug_core._evidence.turns import run_variants
from hierdebug_core._protocol.replies import FailureReport
from hierdebug_core._protocol.requests import FORCE, ForceOutput, RunTests
from hierdebug_core._runner.jobs import function_edit
from hierdebug_core._runner.runner import Runner
from hierdebug_core._source.functions import Function
from hierdebug_core._source.patch import Replacement
from hierdebug_core._tree.blocks import Block
from hierdebug_core._tree.usage import walk_scope

_MOST_SECONDS = 1.5
_MAX_RUNS = 48
_CASES_A_NODE = 3
_NOT_LITERAL = object()


class _ForcedRun(NamedTuple):
    rank: int
    case: RecordedCase
    literal: str
    job: RunTests
    clue: Clue
    """What follows if the test passes."""


def with_forced_values(runner: Runner, evidence: Evidence, *, seconds: float) -> Evidence:
    """Adds expected values for the cases of the first failing test, and suspects their nodes."""
    baseline = evidence.problem.baseline
    runs = [
        run
        for test in baseline.runnable(evidence.failing)[:1]
        for function in evidence.recorded_functions[:DETAILED_FUNCTIONS]
        for run in _runs_for(evidence, function, test)
    ]
    # The likeliest value for every node comes before the second likeliest for any.
    runs = sorted(runs, key=lambda run: run.rank)[:_MAX_RUNS]
    jobs = [run.job for run in runs]
    seconds = min(seconds, _MOST_SECONDS)
    results = run_variants(runner, baseline, jobs, evidence.version, seconds)
    found: dict[RecordedCase, RecordedCase] = {}
    clues: dict[Clue, None] = {}
    for run, result in zip(runs, results, strict=True):
        if any(report.passed for report in result.reports) and not result.effects:
            found.setdefault(run.case, run.case.expecting(run.literal, "forced"))
            clues[run.clue] = None
    return evidence.with_cases(found).with_clues(clues)


def _runs_for(evidence: Evidence, function: Function, test: str) -> Iterator[_ForcedRun]:
    own = [each for each in evidence.cases_of(function.key) if each.case.test == test]
    order, failure = evidence.problem.baseline.order(test), evidence.failing[test].failure
    for index in dict.fromkeys(each.block for each in own):
        block = None if index is None else evidence.blocks_of(function)[index]
        replacements = _around_block(function, block) if block else _around_returns(function)
        edit, node = function_edit(function, replacements), block or function
        name = block.name if block else function.qualname
        reason = f"the test passes when {name} is made to give another value"
        lines = range(node.first_line, node.last_line + 1)
        clue = Clue(function, lines, factor_of("forced"), reason)
        cases = [each for each in own if each.block == index and replacements]
        for age, position in enumerate(reversed(range(len(cases))[-_CASES_A_NODE:])):
            recorded = cases[position]
            actual, is_open = recorded.case.actual, recorded.case.expected is None
            occurrence = sum(each.case.actual == actual for each in cases[: position + 1])
            for rank, literal in enumerate(other_values(actual, failure) if is_open else ()):
                job = RunTests([order], edit, force=ForceOutput(actual, occurrence, literal))
                yield _ForcedRun(rank + age, recorded, literal, job, clue)


def wrapped_for_forcing(start: int, end: int) -> Sequence[Replacement]:
    return [Replacement(start, start, f" {FORCE}(("), Replacement(end, end, "))")]


def _around_returns(function: Function) -> list[Replacement]:
    replacements: list[Replacement] = []
    for node in walk_scope(function.node.body) if function.node else ():
        if isinstance(node, ast.Return) and node.value:
            replacements += wrapped_for_forcing(*function.span(node.value))
    return replacements


def _around_block(function: Function, block: Block) -> list[Replacement]:
    if len(block.outputs) != 1 or block.outputs == ("return",):
        return []
    (name,) = block.outputs
    source = function.source
    first = source.lines[block.first_line - 1]
    indent = first[: len(first) - len(first.lstrip())]
    end = source.line_start(block.last_line) + len(source.lines[block.last_line - 1].rstrip("\r\n"))
    return [Replacement(end, end, f"\n{indent}{name} = {FORCE}({name})")]


def other_values(actual_text: str, failure: FailureReport) -> list[str]:
    """Values near the node's own, led by those that would carry the test's error back to it."""
    actual, wanted, got = map(_literal, (actual_text, failure.expected, failure.actual))
    values: list[Any] = []
    if type(actual) is bool:
        values = [not actual]
    elif type(actual) in (int, float):
        if type(wanted) in (int, float) and type(got) in (int, float):
            scaled = actual * wanted / got if got else actual
            values = [actual + wanted - got, actual - wanted + got, scaled]
            # Any term of a sum can make up for another, but seldom without changing its sign.
            values = [round(value, 10) for value in values if (value < 0) == (actual < 0)]
            values = [int(v) if type(actual) is int and v == int(v) else v for v in values]
        values += [actual + 1, actual - 1, -actual, type(actual)(0)]
    elif type(actual) is str and type(wanted) is str and type(got) is str and actual in got:
        before, _, after = got.partition(actual) if actual else ("", "", got)
        values = [wanted.removeprefix(before).removesuffix(after)]
    elif type(actual) in (list, tuple):
        values = [actual[::-1], actual[1:], actual[:-1]]
    if wanted is not _NOT_LITERAL and (actual is None or type(wanted) is type(actual)):
        values.insert(0 if actual == got else len(values), wanted)
    texts = dict.fromkeys(repr(value) for value in values if value != actual)
    return [text for text in texts if _literal(text) is not _NOT_LITERAL]


def _literal(text: str | None) -> Any:
    try:
        value = ast.literal_eval(text or "")
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return _NOT_LITERAL
    # Arithmetic on these would overflow.
    return _NOT_LITERAL if type(value) in (int, float) and abs(value) > 1e100 else value
