"""Runs code that a model wrote, with no licence to write, start or connect to anything."""

import ast
import textwrap
from collections.abc import Sequence
from pathlib import Path

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._protocol.replies import StatementRun
from hierdebug_core._protocol.requests import RunSnippet
from hierdebug_core._runner.runner import Runner, Version
from hierdebug_core._runner.start_errors import StartFailed
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.text import split_lines

_MOST_STATEMENTS = 40
_NOT_RUN = StatementRun(False, "was not run")


def statements_in(code: str) -> list[str] | None:
    """None if it is not Python."""
    code = textwrap.dedent(code)
    if (tree := parse(code)) is None:
        return None
    lines, found = split_lines(code), []
    for node in tree.body[:_MOST_STATEMENTS]:
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        decorators = "".join(lines[first - 1 : node.lineno - 1])
        found.append(decorators + (ast.get_source_segment(code, node) or ""))
    return found


def is_check(statement: str) -> bool:
    tree = parse(statement)
    return "raises(" in statement or any(
        isinstance(n, ast.Assert) for n in ast.walk(tree or ast.Pass())
    )


def home_of(evidence: Evidence) -> Path | None:
    """The module whose names a snippet has. None where no snippet may run."""
    if evidence.problem.baseline.is_connected:
        return None
    sites = (report.failure.site for report in evidence.failing.values())
    paths = [site.place.path for site in sites if site and site.file.endswith(".py")]
    return next(iter([*paths, *(each.source.path for each in evidence.recorded_functions)]), None)


def run_statements(
    runner: Runner,
    secrets: Secrets,
    evidence: Evidence,
    statements: Sequence[str],
    version: Version,
) -> list[StatementRun]:
    """One result for each statement, with its secrets hidden."""
    answers = []
    if statements and (home := home_of(evidence)):
        rules = evidence.problem.baseline.for_made_up_calls
        try:
            (result,) = runner.run([RunSnippet(str(home), statements)], version, rules)
            answers = [each for each in result.answers if isinstance(each, StatementRun)]
        except StartFailed:
            pass
    for each in answers:
        secrets.learn(each.secrets)
    hidden = [
        StatementRun(each.holds, secrets.hide_value_of(statement, each.text))
        for statement, each in zip(statements, answers, strict=False)
    ]
    return [*hidden, *[_NOT_RUN] * (len(statements) - len(hidden))]
