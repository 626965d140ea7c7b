"""Picks the steps of a trace that an agent asked about, and the lines of code that they are on."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from hierdebug_core import Outcome
from hierdebug_core._surface.agents import Secrets, telling_calls
from hierdebug_core._surface.notes import describe_change, notes_for
from hierdebug_core._surface.results import Step, Trace, count, json_size, shortened
from hierdebug_core._surface.source import Function, split_lines
from hierdebug_mcp.answers import ROOM, Answer, Json, of_lists

_WIDTH, _CODE_WIDTH = 200, 120
_FIRST_VISITS, _LAST_VISITS = 3, 2


def of_trace(outcome: Outcome, function: Function, line: int | None, secrets: Secrets) -> Answer:
    """Every variable at each visit to the line. Without a line, what each line did."""
    file, name = function.source.path.relative_to(outcome.root).as_posix(), function.qualname
    found = [
        (trace, _steps_in(replace(outcome, trace=trace), file, function))
        for trace in (outcome.trace, *outcome.other_traces)
    ]
    hints = []
    if line and (visited := [(t, at) for t, steps in found if (at := _at(steps, function, line))]):
        trace, steps = visited[0]
        rows = [_visit(step) for step in steps]
        code = _code(function.source.lines, steps[0].line, secrets)
        said = f"The values just after {file}:{steps[0].line}, `{code}`, at "
        said += f"{count(len(rows), 'visit')} in {_test_of(trace, outcome)}."
    else:
        trace, steps = next((each for each in found if each[1]), found[0])
        rows = [*_deeds(steps, function, secrets)]
        said = f"What each line of {name} did in {_test_of(trace, outcome)}."
        if any("…" in row.get("did", ()) for row in rows):
            hints.append("For each visit to a line of a loop, give that line as the target.")
        if not steps:
            said = f"No call of {name} was recorded. {outcome.message}"
        elif line:
            said = f"No recorded call ran line {line}. {said}"
    if len({step.call for step in steps}) > 1:
        said += " The most suspect calls come first."
    if not steps:
        hints.append("A test's own lines are not recorded. Ask for an `expression` there.")
    elif trace.truncated:
        hints.append("Some steps may be missing. `expression` always gets a line's last visit.")
    texts = {"status": outcome.status, "message": said, "slug": outcome.slug}
    return of_lists(texts, {"steps": rows}, hints=hints)


def with_code(answer: Answer, outcome: Outcome, secrets: Secrets) -> Answer:
    """Spends the room that is left on the lines that it points at, which saves reading files."""
    fields = {**answer.fields, "code": (code := dict[str, str]())}
    lines = {file: split_lines(text) for file, text in outcome.texts.items()}
    for each in (*fields["why"], *fields["suspects"]):
        place = f"{each['file']}:{each['line']}"
        text = _code(lines.get(each["file"], ()), each["line"], secrets)
        if text and json_size(fields) + json_size({place: text}) <= ROOM:
            code[place] = text
    return replace(answer, fields=fields) if code else answer


def _steps_in(outcome: Outcome, file: str, function: Function) -> list[Step]:
    steps = (step for call in telling_calls(outcome) for step in call if step.file == file)
    return [step for step in steps if function.first_line <= step.line <= function.last_line]


def _at(steps: Sequence[Step], function: Function, line: int) -> list[Step]:
    """A statement of several lines may be recorded on its first only."""
    nodes = ast.walk(function.node) if function.node else ()
    simple = (each for each in nodes if isinstance(each, ast.stmt) and not hasattr(each, "body"))
    first = next((s.lineno for s in simple if s.lineno <= line <= (s.end_lineno or 0)), line)
    return [s for s in steps if s.line == line] or [s for s in steps if s.line == first]


def _test_of(trace: Trace, outcome: Outcome) -> str:
    fails = any(test.id == trace.test for test in outcome.failing)
    return f"{trace.test}, which {'fails' if fails else 'passes'}"


def _visit(step: Step) -> Json:
    extras = {
        "changes": [describe_change(change, _WIDTH) for change in step.changes],
        "reads": {**step.constants, **step.reads},
        "caught": step.caught,
    }
    row = {"call": step.call, "visit": step.visit, "values": dict(step.values)}
    return row | {name: value for name, value in extras.items() if value}


def _deeds(steps: Sequence[Step], function: Function, secrets: Secrets) -> Iterator[Json]:
    """One row for each line of each call, or a loop would take the room of all that follows it."""
    lines = function.source.lines
    for _, of_call in groupby(steps, key=lambda step: (step.function, step.call)):
        by_line = sorted(of_call, key=lambda step: step.line)
        for line, of_line in groupby(by_line, key=lambda step: step.line):
            visits = list(of_line)
            row: Json = {"call": visits[0].call, "line": line, "code": _code(lines, line, secrets)}
            if visits[-1].visit > 1:
                row["visits"] = visits[-1].visit
            notes = (_notes(step, lines[line - 1]) for step in visits)
            did = [text for text, _ in groupby(filter(None, notes))]
            if len(did) > _FIRST_VISITS + _LAST_VISITS + 1:
                did[_FIRST_VISITS:-_LAST_VISITS] = ["…"]
            yield row | {"did": did} if did else row


def _notes(step: Step, code: str) -> str:
    notes = notes_for(step, code, width=_WIDTH)
    done = [str(note) for note in notes if note.kind != "read"]
    read = ", ".join(str(note) for note in notes if note.kind == "read")
    return ", ".join([*done, f"with {read}"] if read else done)


def _code(lines: Sequence[str], line: int, secrets: Secrets) -> str:
    text = lines[line - 1].strip() if 0 < line <= len(lines) else ""
    return shortened(secrets.hide_in_code(text), _CODE_WIDTH)
