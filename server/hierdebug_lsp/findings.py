"""What the last run found, and which of today's lines it still describes.

A function's findings hold while its code is what ran, or what our own fix made of that. It may
move, and gain or lose comments and blank lines. After any other edit they are gone.
"""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from hierdebug_core import Outcome, Request
from hierdebug_core._surface.guide import Guide
from hierdebug_core._surface.results import Case, Node, Trace
from hierdebug_core._surface.source import (
    FileChange,
    Function,
    Patch,
    SourceFile,
    functions_in,
    split_lines,
)
from hierdebug_lsp.offers import Offer, offers_in
from hierdebug_lsp.runner import Job

_STRING_OR_COMMENT = re.compile(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|#.*""")


@dataclass(frozen=True, kw_only=True)
class Match:
    """Ties a function in today's text to the one that ran."""

    file: str
    original: Function
    lines: Mapping[int, int]
    """From today's line to the line that ran. Lines that our fix added are missing."""
    patched: bool


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which values are shown."""

    test: str = ""
    function: tuple[str, str, int] | None = None
    call: int = 1
    """Of `function`."""
    iteration: int | None = None
    after: bool = False
    case: tuple[Node, Case] | None = field(default=None, repr=False)


class Findings:
    def __init__(self, outcome: Outcome, request: Request, run: int) -> None:
        self.outcome = outcome
        self.request = request
        self.run = run
        self.target: Function | None = None
        self.preface = ""
        self.search: Literal["running", "stopped", "done"] = "done"
        """Until it is done, the outcome is only the explanation."""
        self.offers = offers_in(outcome, request)
        self.chosen = 0
        self.paging: Job | None = None
        """What is verifying the offer that the user last turned to."""
        self.applying = False
        self.delivered: Patch | None = None
        """What the editor has taken."""
        self.discarded = False
        self.has_answered_choice = False
        self.guides: list[Guide] = []
        """Before each answer, and after the last."""
        self.selection = Selection()
        self.opened: Trace | None = None
        """Recorded on demand, for the selected case."""
        # A check has no values, and so must not hide those of an earlier run.
        self._files = {self.path_of(file): file for file in outcome.texts if not outcome.check}

    @property
    def is_refactoring(self) -> bool:
        return self.request.action == "extract"

    @property
    def is_aside(self) -> bool:
        """Whether it answers a question that leaves the last repair, and its fix, in place."""
        return self.request.action not in ("fix", "extract") or self.outcome.check is not None

    @property
    def offer(self) -> Offer | None:
        return self.offers[self.chosen] if self.offers else None

    @property
    def applied(self) -> bool:
        return self.delivered is not None

    @property
    def is_waiting(self) -> bool:
        """Whether there is a fix that the user has neither applied nor discarded."""
        return bool(self.offers) and not (self.applied or self.discarded)

    @property
    def is_mended(self) -> bool:
        offer = self.offer if self.applied and not self.is_refactoring else None
        return offer is not None and offer.outcome.status == "fixed"

    def choose(self, index: int) -> None:
        self.chosen = index
        if not self.traces_after:
            self.selection = replace(self.selection, after=False)

    @property
    def traces(self) -> tuple[Trace, ...]:
        opened = [self.opened] if self.opened else []
        return (*opened, self.outcome.trace, *self.outcome.other_traces)

    @property
    def traces_after(self) -> tuple[Trace, ...]:
        return self.offer.outcome.traces_after if self.offer else ()

    @property
    def trace(self) -> Trace:
        """The selected one. It has no steps if that test was not traced."""
        test = self.selection.test or self.outcome.trace.test
        traces = self.traces_after if self.selection.after else self.traces
        return next((each for each in traces if each.test in (test, "")), Trace(test=test))

    def traced(self, match: Match) -> Function:
        """The function as it was in the selected trace."""
        change = self._change_to(match.original.source.path) if self.selection.after else None
        return (namesake(match.original, change.after) if change else None) or match.original

    def traced_lines(self, function: Function, match: Match) -> Mapping[int, int]:
        """From today's line to the line in the selected trace."""
        change, traced = self._change_to(function.source.path), self.traced(match)
        if change is None or traced is match.original:
            return match.lines
        if same := _same_lines(function, traced):
            return same
        became = {old: new for new, old in _lines_that_ran(change, match.original).items()}
        return {now: became[old] for now, old in match.lines.items() if old in became}

    def _change_to(self, path: Path) -> FileChange | None:
        patch = self.delivered or (self.offer.outcome.patch if self.offer else ())
        return next((each for each in patch if each.path.resolve() == path), None)

    def line_today(self, file: str, line: int, today: SourceFile) -> int:
        """Where a line of the outcome is now, or the nearest line if it was edited away."""
        then = today.with_text(self.outcome.texts.get(file, today.text))
        return max(1, min(FileChange(today, then).line_before(line), len(today.lines)))

    def code_at(self, file: str, line: int) -> str:
        """The text of a line of the outcome, as it was."""
        lines = split_lines(self.outcome.texts.get(file, ""))
        return "".join(lines[line - 1 : line]).strip()

    def path_of(self, file: str) -> Path:
        return (self.outcome.root / file).resolve()

    def covers(self, path: Path) -> bool:
        return path in self._files

    def match(self, function: Function) -> Match | None:
        path = function.source.path
        file = self._files.get(path)
        if file is None:
            return None
        original = namesake(function, SourceFile(path, self.outcome.texts[file]))
        if original is None:
            return None
        if lines := _same_lines(function, original):
            return Match(file=file, original=original, lines=lines, patched=False)
        change = self._change_to(path)
        fixed = namesake(function, change.after) if change else None
        if change and fixed and (lines := _same_lines(function, fixed)):
            was = _lines_that_ran(change, original)
            ran = {now: was[new] for now, new in lines.items() if new in was}
            return Match(file=file, original=original, lines=ran, patched=True)
        return None


def namesake(function: Function, source: SourceFile) -> Function | None:
    return next(
        (other for other in functions_in(source) if other.key[1:] == function.key[1:]), None
    )


def _code_lines(function: Function) -> dict[int, str]:
    lines = function.source.lines[function.first_line - 1 : function.last_line]
    code = (_STRING_OR_COMMENT.sub(r"\1", line).rstrip() for line in lines)
    return {number: line for number, line in enumerate(code, function.first_line) if line}


def _same_lines(function: Function, other: Function) -> dict[int, int]:
    """Pairs the line numbers of two functions. Empty if their code differs."""
    ours, theirs = _code_lines(function), _code_lines(other)
    same = list(ours.values()) == list(theirs.values())
    return dict(zip(ours, theirs, strict=True)) if same else {}


def _lines_that_ran(change: FileChange, original: Function) -> dict[int, int]:
    """From the function's lines after the change. It may have been carried over to newer text."""
    before, after = namesake(original, change.before), namesake(original, change.after)
    if not (before and after):
        return {}
    ran = _same_lines(before, original)
    olds = {new: _line_that_was(change, new) for new in _code_lines(after)}
    return {new: ran[old] for new, old in olds.items() if old in ran}


def _line_that_was(change: FileChange, line_after: int) -> int | None:
    hunk = next((hunk for hunk in change.hunks if line_after in hunk.new), None)
    if hunk is None or len(hunk.old) == len(hunk.new):
        return change.line_before(line_after)
    old = {change.before.lines[line - 1].strip(): line for line in hunk.old}
    alike = difflib.get_close_matches(change.after.lines[line_after - 1].strip(), old, 1, 0.8)
    return old[alike[0]] if alike else None
