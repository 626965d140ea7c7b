"""A function's body as lines, and the smallest edit that gives it other lines."""

import difflib
import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from hierdebug_core._propose.model.lines import Line, logical_lines, plain_text, shifted
from hierdebug_core._propose.proposal import Proposal
from hierdebug_core._source.functions import Function
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import FileChange, Replacement
from hierdebug_core._source.text import with_line_feeds


class Body:
    """`function.node` must not be None. Offsets are those in `text`."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.text = with_line_feeds(function.text).removesuffix("\n") + "\n"
        whole = logical_lines(self.text)
        at = next(index for index, line in enumerate(whole) if line.defines)
        self.margin = whole[at].depth
        self.header, *rest = shifted(whole[at:], -self.margin)
        self.is_inline = bool(rest[0].indent.strip())
        self.docstring = rest.pop(0) if rest[0].is_string else None
        self.lines = rest
        """The statements after the docstring. The outermost have the depth 1."""

    def indent(self, depth: int) -> str:
        known = self._indents
        deepest = min(depth, len(known) - 1)
        return known[deepest] + known[1].removeprefix(known[0]) * (depth - deepest)

    def number(self, line: Line) -> int:
        """The line of the file on which it starts."""
        return self.function.first_line + self.text.count("\n", 0, line.start)

    def numbers(self, line: Line) -> range:
        return range(self.number(line), self.number(line) + line.text.count("\n") + 1)

    def before(self, index: int) -> str:
        """The text above one of `lines`, or above where a further one would be."""
        if self.is_inline:
            lines = [self.docstring] if self.docstring else []
            return self._opened([*lines, *self.lines[:index]])
        if index == len(self.lines):
            return self.text
        return self.text[: self.lines[index].start - len(self.lines[index].indent)]

    def proposal(
        self, lines: Sequence[Line], suspicion: Mapping[int, float], *, prior: float, kind: str
    ) -> Proposal | None:
        """None unless `lines` are valid and differ from the present ones."""
        if list(lines) == self.lines or not lines:
            return None
        text = self._rewritten(lines)
        if parse(f"if 1:\n{text}" if self.margin else text) is None:
            return None
        return proposal_for(self.function, text, suspicion, prior=prior, kind=kind)

    def as_function(self) -> list[Line]:
        """Its `def` and its statements, without the docstring."""
        return [self.header, *self.lines]

    def without_docstring(self) -> str:
        return plain_text(self.as_function())

    @cached_property
    def _indents(self) -> list[str]:
        indents = [self.header.indent]
        for line in (self.docstring, *self.lines):
            if line and line.depth == len(indents) and not line.indent.strip():
                indents.append(line.indent)
        if len(indents) == 1:
            indents.append(indents[0] + ("\t" if "\n\t" in self.function.source.text else "    "))
        return indents

    def _written(self, lines: Sequence[Line]) -> str:
        return "".join(line.written_at(self.indent(line.depth)) + "\n" for line in lines)

    def _trailing(self, line: Line) -> str:
        return self.text[line.end : self.text.index("\n", line.end)]

    def _opened(self, lines: Sequence[Line]) -> str:
        last = self.lines[-1] if self.lines else self.docstring or self.header
        return f"{self.text[: self.header.end]}{self._trailing(last)}\n{self._written(lines)}"

    def _rewritten(self, lines: Sequence[Line]) -> str:
        """Lines that stay keep their text. Comments stay, unless their own line is deleted."""
        if self.is_inline:
            return self._opened([self.docstring, *lines] if self.docstring else lines)
        matcher = difflib.SequenceMatcher(
            None,
            [(line.indent, line.tokens) for line in self.lines],
            [(self.indent(line.depth), line.tokens) for line in lines],
            autojunk=False,
        )
        above = self.docstring or self.header
        position = above.end + len(self._trailing(above)) + 1
        pieces = [self.text[:position]]
        for tag, first, last, new_first, new_last in matcher.get_opcodes():
            fresh = list(lines[new_first:new_last])
            for old in self.lines[first:last]:
                start = old.start - len(old.indent)
                pieces.append(self.text[position:start])
                position = old.end + len(self._trailing(old)) + 1
                if tag == "equal":
                    pieces.append(self.text[start:position])
                elif fresh:
                    pieces.append(self._in_place_of(old, fresh.pop(0)))
            if tag != "equal":
                pieces.append(self._written(fresh))
        return "".join(pieces) + self.text[position:]

    def _in_place_of(self, old: Line, new: Line) -> str:
        indent = self.indent(new.depth)
        if old.tokens == new.tokens:
            new = old
        lost = (comment for comment in old.comments if comment not in new.comments)
        kept = "".join(f"{indent}{comment}\n" for comment in lost)
        return f"{kept}{new.written_at(indent)}{self._trailing(old)}\n"


def proposal_for(
    function: Function, text: str, suspicion: Mapping[int, float], *, prior: float, kind: str
) -> Proposal | None:
    """Gives the function this text, which has only line feeds, by one replacement a hunk."""
    source = function.source
    old = with_line_feeds(function.text)
    text = text if old.endswith("\n") else text.removesuffix("\n")
    change = FileChange(source.with_text(old), source.with_text(text))
    try:
        text.encode(source.encoding)
    except UnicodeError:
        return None
    if not change.hunks:
        return None

    def offset(within: int) -> int:
        row, row_start = old.count("\n", 0, within), old.rfind("\n", 0, within) + 1
        return source.line_start(function.first_line + row) + within - row_start

    ending = re.search(r"\r\n|\r|\n", function.text)
    newline = ending[0] if ending else source.newline
    replacements = tuple(
        Replacement(offset(each.start), offset(each.end), each.text.replace("\n", newline))
        for each in change.replacements
    )
    touched = sorted(
        min(function.first_line + row - 1, function.last_line)
        for hunk in change.hunks
        for row in hunk.old or [hunk.old.start]
    )
    return Proposal.in_function(
        function,
        replacements,
        _blamed(touched, suspicion),
        prior=prior,
        kind=kind,
        description=_describe(change, touched),
    )


def _blamed(touched: list[int], suspicion: Mapping[int, float]) -> int:
    """The most suspect of the touched lines that ran, or else the nearest line that ran."""

    def rank(line: int) -> tuple[int, float]:
        return min(abs(line - other) for other in touched), -suspicion[line]

    return min(suspicion, key=rank, default=touched[0])


def _describe(change: FileChange, touched: list[int]) -> str:
    if not any(hunk.old for hunk in change.hunks):
        return f"the model added code at line {touched[0]}"
    verb = "rewrote" if any(hunk.new for hunk in change.hunks) else "removed"
    if touched[0] == touched[-1]:
        return f"the model {verb} line {touched[0]}"
    return f"the model {verb} code in lines {touched[0]} to {touched[-1]}"
