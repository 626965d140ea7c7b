"""Hovers: a variable's values in the failing case, and a function's tree and cases.

Whatever comes from the user's program goes inside a code block, where it stays text. There are no
tables, which terminal editors show raw.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

from lsprotocol import types

from hierdebug_core._surface.export import node_of
from hierdebug_core._surface.notes import describe_change, fitted
from hierdebug_core._surface.results import (
    SIMULATED,
    Node,
    Step,
    Trace,
    describe_case,
    describe_folded,
    describe_link,
    describe_state,
    parted,
    printable,
    shortened,
    signature,
    telling_cases,
)
from hierdebug_core._surface.source import Function, function_at
from hierdebug_lsp.documents import Document
from hierdebug_lsp.findings import Findings, Match
from hierdebug_lsp.history import History
from hierdebug_lsp.model_tests import tests_of

_WORD = re.compile(r"\w+")
_VALUES_SHOWN = 16
_VALUE_WIDTH = 200
_NODES_SHOWN = 30
_CASES_SHOWN, _LINKS_SHOWN = 5, 10


@dataclass(frozen=True)
class _Text:
    heading: str
    """Our own words. It holds nothing of the user's but an identifier between backticks."""
    lines: Sequence[str]


def hover(
    history: History, document: Document, position: types.Position, *, markdown: bool
) -> types.Hover | None:
    line = position.line + 1
    function = function_at(document.source, line)
    findings = history.covering(document.source.path)
    match = findings.match(function) if findings and function else None
    if not (function and findings and match):
        return None
    code = document.source.lines[line - 1]
    column = document.column(position)
    word = next(
        (word for word in _WORD.finditer(code) if word.start() <= column <= word.end()), None
    )
    if word is None or code.lstrip().startswith("#"):
        return None

    before = code[: word.start()]
    notes = ["These values are from before the fix."] * (match.patched or findings.applied)
    if line == function.def_line and before.split()[-1:] == ["def"]:
        text = _describe_function(findings, match)
    else:
        owner = re.search(r"(?:\w*\.)*$", before[-200:])
        name = (owner.group() if owner else "") + word.group()
        traced, lines = findings.traced(match), findings.traced_lines(function, match)
        ran = traced.def_line if _in_signature(function, line) else lines.get(line)
        text = _describe_variable(name, ran, findings.trace, replace(match, original=traced))
        if findings.selection.after:
            notes = ["These values are from after the fix."]
    if text is None:
        return None

    if findings.outcome.trace.kind == "simulated":
        notes.insert(0, f"These values are {SIMULATED}.")
    start = document.source.line_start(line)
    return types.Hover(
        contents=_render(text, notes, markdown=markdown),
        range=document.range(start + word.start(), start + word.end()),
    )


def _in_signature(function: Function, line: int) -> bool:
    node = function.node
    return node is not None and function.def_line <= line < node.body[0].lineno


def _render(text: _Text, notes: Sequence[str], *, markdown: bool) -> types.MarkupContent:
    block = "\n".join(map(printable, text.lines))
    if not markdown:
        plain = "\n\n".join([text.heading.replace("`", ""), block, *notes])
        return types.MarkupContent(kind=types.MarkupKind.PlainText, value=plain)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block))])
    parts = [text.heading, f"{fence}text\n{block}\n{fence}", *(f"*{note}*" for note in notes)]
    return types.MarkupContent(kind=types.MarkupKind.Markdown, value="\n\n".join(parts))


def _describe_variable(name: str, line: int | None, trace: Trace, match: Match) -> _Text | None:
    calls: dict[tuple[str, int], list[Step]] = defaultdict(list)
    for step in trace.steps:
        owner = function_at(match.original.source, step.line) if step.file == match.file else None
        if owner and owner.key == match.original.key:
            calls[step.function, step.call].append(step)

    traced = list(calls.values())
    if rows := _values_on_line(name, line, traced) + _changes_on_line(name, line, traced):
        when = "on entry" if line == match.original.def_line else "after this line"
        heading = f"`{name}` {when}"
    elif rows := _values_over_time(name, traced):
        heading = f"`{name}` elsewhere in this function (nothing was recorded on this line)"
    else:
        return None
    if len(rows) > _VALUES_SHOWN:
        # A loop's last turns are where it tends to go wrong.
        half = _VALUES_SHOWN // 2
        rows = [*rows[:half], f"… {len(rows) - 2 * half:,} more …", *rows[-half:]]
    if trace.truncated:
        rows.append("(a long run: not every step was recorded)")
    return _Text(heading, [*rows, "", f"in {trace.test}"] if trace.test else rows)


def _values_on_line(name: str, line: int | None, calls: Sequence[Sequence[Step]]) -> list[str]:
    found = [
        (step, value, previous.values.get(name) if previous and name in step.changed else None)
        for steps in calls
        for previous, step in zip([None, *steps], steps, strict=False)
        if step.line == line and (value := _value_in(step, name)) is not None
    ]
    looped = any(step.visit > 1 for step, _, _ in found)
    labels = [
        _label(step, with_call=len(calls) > 1 or step.call > 1, with_iteration=looped)
        for step, _, _ in found
    ]
    width = max(map(len, labels), default=0)
    return [
        f"{label:{width}}{'' if name in ('return', 'raise') else f'{name} = '}"
        + (value if name == "raise" else fitted(value, _VALUE_WIDTH))
        + (f"  (was {fitted(was, 40)})" if was is not None else "")
        for label, (_, value, was) in zip(labels, found, strict=True)
    ]


def _value_in(step: Step, name: str) -> str | None:
    """An attribute is recorded before the line runs, so it counts only if the line left it."""
    is_left = not any(_is_within(change.path, name) for change in step.changes)
    return {**(step.reads if is_left else {}), **step.constants, **step.values}.get(name)


def _is_within(path: str, name: str) -> bool:
    return f"{path}.".startswith((f"{name}.", f"{name}["))


def _changes_on_line(name: str, line: int | None, calls: Sequence[Sequence[Step]]) -> list[str]:
    """Inside the variable, or the attribute, that is named."""
    steps = [step for call in calls for step in call if step.line == line]
    looped = any(step.visit > 1 for step in steps)
    return [
        _label(step, with_call=len(calls) > 1 or step.call > 1, with_iteration=looped)
        + describe_change(change, _VALUE_WIDTH)
        for step in steps
        for change in step.changes
        if _is_within(change.path, name)
    ]


def _label(step: Step, *, with_call: bool, with_iteration: bool) -> str:
    parts = [f"call {step.call}"] * with_call + [f"iteration {step.visit}"] * with_iteration
    return f"{', '.join(parts)}: " if parts else ""


def _values_over_time(name: str, calls: Sequence[Sequence[Step]]) -> list[str]:
    rows = []
    for steps in calls:
        values = (step.values[name] for step in steps if name in step.values)
        history = [shortened(value, 40) for value, _ in groupby(values)]
        if len(history) > 6:
            history = [*history[:4], "…", history[-1]]
        if history:
            rows.append(f"call {steps[0].call}: {name} = {' → '.join(history)}")
    return rows


def _describe_function(findings: Findings, match: Match) -> _Text | None:
    outcome, original = findings.outcome, match.original
    node = node_of(outcome, original)
    if node is None:
        return None
    lines = list(islice(_draw(node, findings.is_mended), _NODES_SHOWN + 1))
    if len(lines) > _NODES_SHOWN:
        lines[-1] = "…"
    if outcome.why:
        links = outcome.why[:_LINKS_SHOWN]
        lines += ["", "Why", *(f"  {e.file}:{e.line}  {describe_link(e)}" for e in links)]
    if node.cases:
        cases = telling_cases(node.cases)[:_CASES_SHOWN]
        lines += ["", f"Cases ({len(cases)} of {len(node.cases)})"]
        lines += [f"  {describe_case(case)}" for case in cases]
    if node.kept_whole:
        lines += ["", *(f"Kept whole: {reason}" for reason in node.kept_whole)]
    if findings.offer and findings.is_waiting and not match.patched:
        text = "".join(change.diff(outcome.root) for change in findings.offer.outcome.patch)
        diff = text.replace("\r\n", "\n").split("\n")[:-1]
        lines += ["", f"The {findings.offer.name}, not yet applied", *diff[:60]]
    if tests := tests_of(findings):
        lines += ["", *tests.splitlines()[:60]]
    return _Text(f"Tree of `{original.name}`", lines)


def _draw(node: Node, mended: bool, branch: str = "", trunk: str = "") -> Iterator[str]:
    yield f"{branch}{node.name}{signature(node)}  [{describe_state(node, applied=mended)}]"
    shown, folded = parted(node)
    for child in shown:
        last = child is shown[-1] and not folded
        yield from _draw(
            child, mended, trunk + ("└─ " if last else "├─ "), trunk + ("   " if last else "│  ")
        )
    if folded:
        yield f"{trunk}└─ {describe_folded(folded)}"
