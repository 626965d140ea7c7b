"""Python text as logical lines, which can be compared and spliced whatever their formatting."""

import contextlib
import io
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_LAYOUT = (tokenize.NL, tokenize.ENDMARKER)


@dataclass(frozen=True)
class Line:
    """Two are equal if they have the same tokens at the same depth."""

    depth: int
    tokens: tuple[str, ...]
    text: str = field(compare=False)
    """From its first token to its last."""
    indent: str = field(compare=False, default="")
    start: int = field(compare=False, default=0)
    """The offset of `text` in what was read."""
    comments: tuple[str, ...] = field(compare=False, default=())
    """Those within `text`."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def defines(self) -> str | None:
        """The name of the function that it begins."""
        tokens = self.tokens[1:] if self.tokens[0] == "async" else self.tokens
        return tokens[1] if len(tokens) > 1 and tokens[0] == "def" else None

    @property
    def is_string(self) -> bool:
        return all(re.match(r"[rRuU]?['\"]", token) for token in self.tokens)

    def written_at(self, indent: str) -> str:
        if '"""' in self.text or "'''" in self.text or "\\\n" in self.text:
            return indent + self.text  # Its further lines may be part of a string.
        return indent + self.text.replace(f"\n{self.indent}", f"\n{indent}")


def logical_lines(text: str) -> list[Line]:
    """The lines up to the first that is unfinished or malformed. `text` has only line feeds."""
    lines: list[Line] = []
    with (
        contextlib.suppress(tokenize.TokenError, SyntaxError, ValueError, SystemError),
        warnings.catch_warnings(action="ignore"),
    ):
        for line in _read(text if text.endswith("\n") else f"{text}\n"):
            lines.append(line)
    return lines


def shifted(lines: Iterable[Line], by: int) -> list[Line]:
    return [replace(line, depth=line.depth + by) for line in lines]


def block_end(lines: Sequence[Line], index: int) -> int:
    """The index after the line and all that is nested in it."""
    later = range(index + 1, len(lines))
    return next((end for end in later if lines[end].depth <= lines[index].depth), len(lines))


def plain_text(lines: Iterable[Line]) -> str:
    return "".join(line.written_at("    " * line.depth) + "\n" for line in lines)


def _read(text: str) -> Iterator[Line]:
    starts = [0, *accumulate(len(row) + 1 for row in text.split("\n"))]
    depth = 0
    pending: list[tokenize.TokenInfo] = []

    def line_of(tokens: list[tokenize.TokenInfo], depth: int) -> Line:
        code = [token for token in tokens if token.type != tokenize.COMMENT]
        (row, column), (last_row, last_column) = code[0].start, code[-1].end
        if "\n" in code[-1].string:
            # Python 3.12.1 misplaces the end of a multi-line string that is not ASCII.
            last_column = len(code[-1].string.rpartition("\n")[2])
        start = starts[row - 1] + column
        return Line(
            depth,
            tuple(
                token.string.replace('"', "'") if _is_plain(token) else token.string
                for token in code
            ),
            text[start : starts[last_row - 1] + last_column],
            text[starts[row - 1] : start],
            start,
            tuple(each.string for each in tokens[:-1] if each.type == tokenize.COMMENT),
        )

    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type in (tokenize.INDENT, tokenize.DEDENT):
            depth += 1 if token.type == tokenize.INDENT else -1
        elif token.type == tokenize.NEWLINE:
            if pending:
                header = _inline_body_start(pending)
                yield line_of(pending[:header], depth)
                if header:
                    yield line_of(pending[header:], depth + 1)
            pending = []
        elif token.type not in _LAYOUT and (pending or token.type != tokenize.COMMENT):
            pending.append(token)


def _is_plain(token: tokenize.TokenInfo) -> bool:
    """Whether it is a string that means the same in either kind of quotes."""
    return token.type == tokenize.STRING and not re.search("['\"]", token.string[1:-1])


def _inline_body_start(tokens: list[tokenize.TokenInfo]) -> int | None:
    """Where the body begins in `def f(): return 1`."""
    if "def" not in (token.string for token in tokens[:2]):
        return None
    nesting = 0
    for index, token in enumerate(tokens[:-1]):
        if token.type == tokenize.OP:
            nesting += _BRACKETS.get(token.string, 0)
            if token.string == ":" and not nesting:
                return None if tokens[index + 1].type == tokenize.COMMENT else index + 1
    return None
