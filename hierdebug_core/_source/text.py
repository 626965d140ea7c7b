"""A source file's text, with what it takes to write the same bytes back."""

import ast
import bisect
import codecs
import re
import tokenize
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path

from hierdebug_core._errors import HierdebugError

Located = ast.expr | ast.stmt | ast.keyword | ast.arg | ast.alias

MAX_FILE_BYTES = 16 * 1024 * 1024

# Not str.splitlines: Python and LSP end no line at a form feed or U+2028.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def split_lines(text: str) -> list[str]:
    """The lines of `text`, each with its line end."""
    return _LINE.findall(text)


def with_line_feeds(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def leading_space(line: str) -> str:
    return line.removesuffix(line.lstrip())


@dataclass(frozen=True)
class SourceFile:
    """Offsets count code points in `text`, which keeps its line ends and has no BOM."""

    path: Path
    text: str
    encoding: str = "utf-8"

    @classmethod
    def read(cls, path: Path) -> "SourceFile":
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise HierdebugError(
                    f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB. Split it.",
                    slug="too-large",
                )
            return cls.decode(path, path.read_bytes())
        except OSError as error:
            raise HierdebugError(
                f"{path} can't be read: {error.strerror}. Check the path.", slug="unreadable-file"
            ) from None

    @classmethod
    def decode(cls, path: Path, data: bytes) -> "SourceFile":
        try:
            # Not readline, which ends no line at a lone carriage return.
            encoding, _ = tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)
            return cls(path, data.decode(encoding), encoding)
        except (SyntaxError, UnicodeError, LookupError):
            raise HierdebugError(
                f"{path} is not valid text in its encoding. Save it as UTF-8, or name its "
                "encoding in a coding line.",
                slug="unreadable-file",
            ) from None

    def with_text(self, text: str) -> "SourceFile":
        return SourceFile(self.path, text, self.encoding)

    def to_bytes(self) -> bytes:
        return self.text.encode(self.encoding)

    @property
    def has_bom(self) -> bool:
        return codecs.lookup(self.encoding).name == "utf-8-sig"

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name.startswith("utf-8")

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def newline(self) -> str:
        found = re.search(r"\r\n|\r|\n", self.text)
        return found.group() if found else "\n"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    def line_start(self, line: int) -> int:
        """The offset of a line. The line after the last one starts at the end of the text."""
        return self._line_starts[line - 1]

    def line_at(self, offset: int) -> int:
        return max(1, min(bisect.bisect_right(self._line_starts, offset), len(self.lines)))

    def offset(self, line: int, column_bytes: int) -> int:
        """The offset of a position as `ast` and tree-sitter give it, in UTF-8 bytes."""
        return self.line_start(line) + self.column(line, column_bytes)

    def span(self, node: Located) -> tuple[int, int]:
        """The offsets at which a node of its syntax tree starts and ends."""
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = self.offset(node.lineno, node.col_offset)
        return start, self.offset(node.end_lineno, node.end_col_offset)

    def text_of(self, node: Located) -> str:
        return self.text[slice(*self.span(node))]

    def column(self, line: int, column_bytes: int) -> int:
        """How many code points the line has before that UTF-8 byte."""
        text = self.lines[line - 1]
        if text.isascii():
            return column_bytes
        return bisect.bisect_right(_byte_ends(text), column_bytes)


# A table can stand on one line, which is then asked about once for each of its items.
@lru_cache(maxsize=8)
def _byte_ends(line: str) -> list[int]:
    return list(accumulate(len(char.encode(errors="surrogatepass")) for char in line))
