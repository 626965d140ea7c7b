"""Cuts a change to a file into the smallest parts that make sense to undo."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from hierdebug_core._propose.deduced.likeness import resemblance
from hierdebug_core._propose.deduced.module import Module
from hierdebug_core._source.functions import FunctionNode, function_at
from hierdebug_core._source.patch import FileChange, Hunk, Patch, Replacement, apply_replacements
from hierdebug_core._source.text import SourceFile, leading_space

_SAME_LINE, _SAME_VARIABLE = 0.6, 0.5
_MOST_PAIRS = 2500


@dataclass(frozen=True)
class Piece:
    source: SourceFile
    lines: range
    """In today's text. Empty, before the line that follows, where lines were deleted."""
    old: str
    """What stood there."""
    is_prose: bool
    """Whether both sides hold only comments, docstrings and blank lines."""

    @property
    def replacement(self) -> Replacement:
        start, end = map(self.source.line_start, (self.lines.start, self.lines.stop))
        return Replacement(start, end, self.old)

    @property
    def new(self) -> str:
        return self.source.text[self.replacement.start : self.replacement.end]

    @property
    def line(self) -> int:
        """One that exists. For deleted lines, the one before them."""
        return self.lines.start if self.lines else max(self.lines.start - 1, 1)

    @property
    def is_in_body(self) -> bool:
        """Roughly, whether it is inside a function and so does nothing on import."""
        function = function_at(self.source, self.line)
        if function is None or function.node is None:
            return False
        code = (line for line in self.old.splitlines() if line.strip())
        is_inside = all(len(leading_space(line)) > function.node.col_offset for line in code)
        return is_inside and self.lines.start >= function.node.body[0].lineno


def patch_of(pieces: Sequence[Piece]) -> Patch:
    edits: dict[SourceFile, list[Replacement]] = {}
    for piece in pieces:
        edits.setdefault(piece.source, []).append(piece.replacement)
    return Patch.of(edits)


def pieces_of(now: Module, before: Module, after: Module) -> list[Piece]:
    """What leads from today's text back over one change, without undoing later ones."""
    later = set(_differences(now, after)) if now.source != after.source else set()
    return [piece for piece in _differences(now, before) if piece not in later]


def with_moves_joined(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """A line that was moved is put back as a whole, and never copied."""
    groups: list[list[Piece]] = []
    for piece in pieces:
        partners = [group for group in groups if any(_trade_a_line(piece, each) for each in group)]
        groups = [group for group in groups if group not in partners]
        groups.append([*(each for group in partners for each in group), piece])
    return groups


def _trade_a_line(one: Piece, other: Piece) -> bool:
    def moved(source: Piece, target: Piece) -> bool:
        lines = ({line.strip() for line in text.splitlines()} for text in (source.old, target.new))
        return any(len(line) > len("else:") for line in set.intersection(*lines))

    return one.source is other.source and (moved(one, other) or moved(other, one))


def _differences(now: Module, then: Module) -> Iterator[Piece]:
    old = _with_new_variable_names(then, now)
    prose, old_prose = _prose_lines(now), _prose_lines(then)
    for hunk in FileChange(now.source, old).hunks:
        for part in _split(now.source, old, hunk):
            text = "".join(old.lines[line - 1] for line in part.new)
            is_prose = prose.issuperset(part.old) and old_prose.issuperset(part.new)
            yield Piece(now.source, part.old, text, is_prose)


def _split(now: SourceFile, then: SourceFile, hunk: Hunk) -> list[Hunk]:
    """Around its two most alike lines, and so on for what is left on each side."""
    ours, theirs = hunk.old, hunk.new
    if not (ours and theirs) or not 1 < len(ours) * len(theirs) <= _MOST_PAIRS:
        return [hunk] if ours or theirs else []
    ratio, a, b = max(
        (SequenceMatcher(None, now.lines[a - 1].strip(), then.lines[b - 1].strip()).ratio(), a, b)
        for a in ours
        for b in theirs
        # A line and its old self lie about as far into the hunk, counted from either end.
        if min(abs(a - ours.start - b + theirs.start), abs(a - ours.stop - b + theirs.stop)) < 3
    )
    if ratio < _SAME_LINE:
        return [hunk]
    return [
        *_split(now, then, Hunk(range(ours.start, a), range(theirs.start, b))),
        Hunk(range(a, a + 1), range(b, b + 1)),
        *_split(now, then, Hunk(range(a + 1, ours.stop), range(b + 1, theirs.stop))),
    ]


def _prose_lines(module: Module) -> set[int]:
    lines = enumerate(module.source.lines, start=1)
    prose = {number for number, line in lines if line.strip()[:1] in ("", "#")}
    for node in module.all(ast.Constant):
        span = range(node.lineno, (node.end_lineno or 0) + 1)
        if isinstance(node.value, str) and isinstance(module.parents[node], ast.Expr):
            prose.update(span)
        else:
            prose.difference_update(span)
    return prose


def _with_new_variable_names(then: Module, now: Module) -> SourceFile:
    """A finished rename of a variable broke nothing, so it stays even on a line that goes back."""
    renames = []
    for qualname, old in then.definitions.items():
        new = now.definitions.get(qualname)
        if not (isinstance(old, FunctionNode) and isinstance(new, FunctionNode)):
            continue
        if then.text(old) == now.text(new):
            continue
        was, has = then.names(old), now.names(new)
        spoken = [{n.id for n in ast.walk(f) if isinstance(n, ast.Name)} for f in (old, new)]
        gone = [name for name in was if name not in has and name not in spoken[1]]
        added = [name for name in has if name not in was and name not in spoken[0]]
        for a, b in zip(gone, added, strict=True) if len(gone) == len(added) else ():
            is_variable = isinstance(was[a], ast.Name | ast.arg)
            if is_variable and resemblance(then, was[a], now, has[b], a, b) >= _SAME_VARIABLE:
                renames += [then.rename(each, a, b) for each in {was[a], *then.uses(a, old)}]
    return then.source.with_text(apply_replacements(then.source.text, renames))
