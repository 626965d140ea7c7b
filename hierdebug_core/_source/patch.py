"""Edits as values, tied to the text that they were made for."""

import base64
import difflib
import hashlib
import os
import re
import string
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hierdebug_core._source.functions import Function, functions_in
from hierdebug_core._source.git import top_of
from hierdebug_core._source.text import SourceFile

_TOKEN = re.compile(r"\w+|\r\n|.", re.DOTALL)
# git ends a line only at a line feed.
_GIT_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, order=True)
class Replacement:
    start: int
    end: int
    text: str


def apply_replacements(text: str, replacements: Iterable[Replacement], *, base: int = 0) -> str:
    """Applies replacements that don't overlap. `base` is the offset at which `text` starts."""
    pieces = []
    position = 0
    for replacement in sorted(replacements):
        pieces += [text[position : replacement.start - base], replacement.text]
        position = replacement.end - base
    return "".join(pieces) + text[position:]


@dataclass(frozen=True)
class Hunk:
    """Lines of the old text that became lines of the new one. Either range can be empty."""

    old: range
    new: range


@dataclass(frozen=True)
class FileChange:
    before: SourceFile
    after: SourceFile

    @property
    def path(self) -> Path:
        return self.before.path

    @cached_property
    def hunks(self) -> tuple[Hunk, ...]:
        old, new = self.before.lines, self.after.lines
        # difflib is quadratic at worst, so it only gets the part that differs.
        head, tail = _common_ends(old, new)
        matcher = difflib.SequenceMatcher(
            None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False
        )
        first = head + 1
        return tuple(
            Hunk(range(first + i, first + i_end), range(first + j, first + j_end))
            for tag, i, i_end, j, j_end in matcher.get_opcodes()
            if tag != "equal"
        )

    @cached_property
    def replacements(self) -> tuple[Replacement, ...]:
        """One replacement for each hunk, trimmed to the tokens that differ."""
        found = []
        for hunk in self.hunks:
            old = _TOKEN.findall(_text_of(self.before, hunk.old))
            new = _TOKEN.findall(_text_of(self.after, hunk.new))
            head, tail = _common_ends(old, new)
            start = self.before.line_start(hunk.old.start) + len("".join(old[:head]))
            end = start + len("".join(old[head : len(old) - tail]))
            found.append(Replacement(start, end, "".join(new[head : len(new) - tail])))
        return tuple(found)

    @property
    def hunk_lines(self) -> list[int]:
        """For each hunk, the line of the old text at which it starts, or else the last line."""
        return [max(min(hunk.old.start, len(self.before.lines)), 1) for hunk in self.hunks]

    def line_before(self, line_after: int) -> int:
        """The old line that a new line came from, or the nearest one if it was inserted."""
        shift = 0
        for hunk in self.hunks:
            if line_after < hunk.new.start:
                break
            if line_after in hunk.new:
                within = min(line_after - hunk.new.start, max(len(hunk.old) - 1, 0))
                return min(hunk.old.start + within, len(self.before.lines))
            shift = hunk.old.stop - hunk.new.stop
        return line_after + shift

    def function_after(self, function: Function) -> Function | None:
        """What a function of the old text has become."""
        return next((each for each in functions_in(self.after) if each.key == function.key), None)

    def diff(self, root: Path, *, context: int = 3) -> str:
        """For a person to read."""
        name = _relative(self.path, root)
        lines = difflib.unified_diff(
            _git_lines(self.before),
            _git_lines(self.after),
            _git_name(f"a/{name}"),
            _git_name(f"b/{name}"),
            n=context,
        )
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in lines
        )

    def exact_diff(self, root: Path) -> str:
        """A diff that, written as UTF-8, matches the file's bytes in whatever encoding they are."""
        if self.before.is_utf8:
            return self.diff(root)
        for context in (3, 2, 1):
            diff = self.diff(root, context=context)
            if diff.split("\n", 2)[-1].isascii():
                return diff
        # git reads the names in a binary patch from the top of the repository.
        top = top_of(root) or root
        names = (_git_name(f"{side}/{_relative(self.path, top)}").rstrip("\t") for side in "ab")
        after = self.after.text.encode(self.after.encoding, errors="backslashreplace")
        return f"diff --git {' '.join(names)}\n{_binary_patch(self.before.to_bytes(), after)}"


@dataclass(frozen=True)
class Patch:
    changes: tuple[FileChange, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __iter__(self) -> Iterator[FileChange]:
        return iter(self.changes)

    @classmethod
    def of(cls, edits: Mapping[SourceFile, Iterable[Replacement]]) -> "Patch":
        texts = {old: apply_replacements(old.text, each) for old, each in edits.items()}
        return cls().then(*(FileChange(old, old.with_text(text)) for old, text in texts.items()))

    def then(self, *changes: FileChange) -> "Patch":
        """This patch followed by changes that were made to its result."""
        merged = {change.path: change for change in self.changes}
        for change in changes:
            merged[change.path] = FileChange(merged.get(change.path, change).before, change.after)
        kept = (merged[path] for path in sorted(merged))
        return Patch(tuple(change for change in kept if change.before.text != change.after.text))

    def change_to(self, path: Path) -> FileChange | None:
        return next((change for change in self.changes if change.path == path), None)

    def diff(self, root: Path) -> str:
        """A unified diff that `git apply` takes in `root`."""
        return "".join(change.exact_diff(root) for change in self.changes)


def _common_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many items the lists share at the start, and how many of the rest at the end."""
    most = min(len(old), len(new))
    head = next((i for i in range(most) if old[i] != new[i]), most)
    tail = next((i for i in range(most - head) if old[-1 - i] != new[-1 - i]), most - head)
    return head, tail


def _text_of(source: SourceFile, lines: range) -> str:
    return source.text[source.line_start(lines.start) : source.line_start(lines.stop)]


def _relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


def _binary_patch(old: bytes, new: bytes) -> str:
    blobs = (hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest() for data in (old, new))
    packed = zlib.compress(new)
    rows = (packed[start : start + 52] for start in range(0, len(packed), 52))
    lengths = string.ascii_uppercase + string.ascii_lowercase
    body = "".join(f"{lengths[len(r) - 1]}{base64.b85encode(r, pad=True).decode()}\n" for r in rows)
    return f"index {'..'.join(blobs)}\nGIT binary patch\nliteral {len(new)}\n{body}\n"


def _git_name(name: str) -> str:
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\{ord(found[0]):03o}", name)
    if escaped != name:
        return f'"{escaped}"'
    # git needs the tab to tell where a name with a space ends.
    return f"{name}\t" if " " in name else name


def _git_lines(source: SourceFile) -> list[str]:
    return _GIT_LINE.findall(("\ufeff" if source.has_bom else "") + source.text)
