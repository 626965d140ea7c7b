"""What the lines around a word say of it. They go by the text, so they suit any kind of word."""

import re
from functools import lru_cache

from hierdebug_core._propose.edits.syntax import Span
from hierdebug_core._propose.edits.words import words_in
from hierdebug_core._source.text import SourceFile

_WORD = re.compile(r"\w+")
_FARTHEST_COPY = 6
_LONGEST_LINE = 200
_IDLE_WORDS = frozenset({"self", "if", "elif", "in", "for", "not", "is", "return", "and", "or"})


def leading_words(source: SourceFile, start: int) -> frozenset[str]:
    """Those of its line before it, and of a header just above: `fat += food.` leads to `fat`."""
    line = source.line_at(start)
    above = source.lines[line - 2].rstrip() if line > 1 else ""
    before = source.text[max(source.line_start(line), start - _LONGEST_LINE) : start]
    return words_in(f"{above[-_LONGEST_LINE:] * above.endswith(':')} {before}") - _IDLE_WORDS


def is_left_from_a_copy(source: SourceFile, span: Span) -> bool:
    """Whether a line nearby has the same form, with other words but this one in the same place."""
    line = source.line_at(span[0])
    if len(text := source.lines[line - 1]) > _LONGEST_LINE:
        return False
    form, words = _parts_of(text)
    at = len(_WORD.findall(source.text[source.line_start(line) : span[0]]))
    nearby = source.lines[max(line - 1 - _FARTHEST_COPY, 0) : line + _FARTHEST_COPY]
    others = (_parts_of(each) for each in nearby if len(each) <= _LONGEST_LINE)
    return at < len(words) and any(
        other_form == form and other != words and other[at] == words[at]
        for other_form, other in others
    )


@lru_cache(maxsize=1024)
def _parts_of(line: str) -> tuple[str, list[str]]:
    return _WORD.sub("w", line.strip()), _WORD.findall(line)
