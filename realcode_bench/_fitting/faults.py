"""Faulty functions whose fixes are known: upstream's changes, planted slips, everyday mistakes."""

import ast
import builtins
import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from random import Random
from typing import Literal

from hierdebug_core import Cancellation
from hierdebug_core._surface.edits import Replacement, apply_replacements
from hierdebug_core._surface.source import SourceFile
from realcode_bench._corpus import manifest
from realcode_bench._corpus.archives import Files
from realcode_bench._corpus.changes import Change, Function, Statement, Unit, parse, units_of
from realcode_bench._corpus.layout import own_code
from realcode_bench._fitting.slips import SHARES, Planter, Slip
from realcode_bench._fitting.training import everyday_bugs

MOST_STATEMENTS, MOST_NEW_WORDS = 4, 6
"""Of a small change: the statements that it removes and adds, and the names and literals added."""
_MOST_HUNKS = 3
_MOST_CHARACTERS = 120_000
_SLIPS = 50
"""In a package."""
_BUILT_IN = {name for owner in (builtins, str, bytes, list, dict, set) for name in dir(owner)}
_WORD = re.compile(r"\w+")
_COMMENT = re.compile(r"""(?m)(?:^|\s)#[^\n]*$""")
_WITHOUT_MEANING = frozenset({*keyword.kwlist, "r", "u"}) - {"None", "True", "False"}


Sort = Literal["Real changes", "Planted slips", "Everyday mistakes"]


@dataclass(frozen=True)
class Fault:
    package: str
    source: SourceFile
    span: tuple[int, int]
    """Of the outermost function."""
    lines: tuple[int, ...]
    """Those that the fix changes, or those around what it inserts."""
    slip: str
    """The kind that was planted, if one was."""
    fixed: Sequence[str]
    """The function's outline after the fix."""
    gain: int
    """By how much the fix changes `_checksum`."""
    weight: float = 1.0
    sort: Sort = "Real changes"

    def is_fixed_by(self, edit: Sequence[Replacement]) -> bool:
        text = self.source.text
        # Parsing every candidate would take hours.
        gains = (_checksum(each.text) - _checksum(text[each.start : each.end]) for each in edit)
        if sum(gains) != self.gain:
            return False
        start, end = self.span
        edited = "if 1:\n" * text[start].isspace()
        edited += apply_replacements(text[start:end], edit, base=start)
        body = parse(edited.encode()).body
        body = body[0].body if body and isinstance(body[0], ast.If) else body
        return len(body) == 1 and _outline(body[0], exact=self.sort != "Real changes") == self.fixed


def _words(text: str) -> list[str]:
    words = _WORD.findall(_COMMENT.sub("", text) if "#" in text else text)
    return [word for word in words if word not in _WITHOUT_MEANING]


@lru_cache(maxsize=1 << 12)
def _checksum(text: str) -> int:
    return sum(map(hash, _words(text)))


def _outline(node: ast.stmt, *, exact: bool) -> list[str]:
    return [ast.dump(node)] if exact else [each.meaning for each in Unit(node, ()).statements]


def training_faults(cancellation: Cancellation) -> Iterator[Fault]:
    for package, history in sorted(manifest.histories(manifest.BUNDLED, "training").items()):
        seen: set[object] = set()
        for older, newer in zip(history.releases, history.releases[1:], strict=False):
            if newer.changes:
                old, new = older.read(package, cancellation), newer.read(package, cancellation)
                for file, names in newer.changes.items():
                    found = real_faults(package, old[file], new[file], list(names), seen)
                    yield from filter(_is_like_a_fix, found)
        planted = planted_faults(package, history.releases[-1].read(package, cancellation))
        yield from islice(planted, _SLIPS)
    for bug in everyday_bugs():
        yield from everyday_faults(bug.package, bug.faulty.encode(), bug.fixed.encode())


def everyday_faults(package: str, old: bytes, new: bytes) -> Iterator[Fault]:
    """The whole change is one fault, so that a statement which moves counts."""
    source, before, after = _source(old), units_of(old), units_of(new)
    changes = [
        Change("", name, unit, after[name]) for name, unit in before.items() if name in after
    ]
    match [each for each in changes if each.before.text != each.after.text]:
        case [change] if isinstance(change.before.node, Function):
            yield _whole(package, source, change, "Everyday mistakes")


def _whole(package: str, source: SourceFile, change: Change, sort: Sort) -> Fault:
    """A fault that only just this change mends."""
    lines = (line for at, _ in change.hunks for line in _lines(change.before, at))
    gain = _checksum(change.after.text) - _checksum(change.before.text)
    fixed, span = _outline(change.after.node, exact=True), _span(source, change.before)
    return Fault(package, source, span, tuple(dict.fromkeys(lines)), "", fixed, gain, sort=sort)


def _is_like_a_fix(fault: Fault) -> bool:
    """A change that brings a name which the file lacks is nearly always part of a feature."""
    text = fault.source.text
    names = {*re.findall(r"'(\w+)'", " ".join(fault.fixed))} - _BUILT_IN
    return len(text) <= _MOST_CHARACTERS / 2 and all(name in text for name in names)


def real_faults(
    package: str, old: bytes, new: bytes, names: Sequence[str], seen: set[object]
) -> Iterator[Fault]:
    """One for each small hunk. A change that is in `seen`, as a renaming soon is, counts once."""
    if len(old) > _MOST_CHARACTERS:
        return
    source, before, after = _source(old), units_of(old), units_of(new)
    for name in (name for name in names if name in before and name in after):
        change = Change("", name, before[name], after[name])
        if not isinstance(change.before.node, Function) or len(change.hunks) > _MOST_HUNKS:
            continue
        was, now = change.before.statements, change.after.statements
        for removed, added in change.hunks:
            # Beside other hunks, a deletion is half of a move; a new signature is a new feature.
            is_half = len(change.hunks) > 1 and not added
            if is_half or removed.start == 0 or len(removed) + len(added) > MOST_STATEMENTS:
                continue
            gone, come = was[removed.start : removed.stop], now[added.start : added.stop]
            lost, won = _words_of(change.before, gone), _words_of(change.after, come)
            words = frozenset(lost - won), frozenset(won - lost)
            key = words if any(words) else tuple(each.meaning for each in come)
            if (won - lost).total() <= MOST_NEW_WORDS and key not in seen:
                seen.add(key)
                fixed = [each.meaning for each in was[: removed.start] + come + was[removed.stop :]]
                gain = sum(map(hash, won.elements())) - sum(map(hash, lost.elements()))
                span, lines = _span(source, change.before), _lines(change.before, removed)
                yield Fault(package, source, span, lines, "", fixed, gain, 1 / len(change.hunks))


def planted_faults(package: str, files: Files) -> Iterator[Fault]:
    """A file gets many slips at once, one in a function, since reading its facts is the cost."""
    random = Random(package)
    paths = [path for path in own_code(package, files) if len(files[path]) <= _MOST_CHARACTERS]
    for path in sorted(paths, key=lambda path: -len(files[path]))[:6]:
        source, right = _source(files[path]), units_of(files[path])
        slips = _draw(source, right, random, _SLIPS)
        edits = (Replacement(*slip[1:]) for slip in slips.values())
        faulty = source.with_text(apply_replacements(source.text, edits))
        wrong = units_of(faulty.text.encode())
        for name, slip in slips.items():
            change = Change(path, name, wrong[name], right[name])
            fault = _whole(package, faulty, change, "Planted slips")
            line = source.line_at(slip.start) + change.before.lines[0] - change.after.lines[0]
            yield replace(fault, slip=slip.kind, lines=fault.lines or (line,))


def _draw(source: SourceFile, units: dict[str, Unit], random: Random, most: int) -> dict[str, Slip]:
    places: defaultdict[str, list[tuple[str, Slip]]] = defaultdict(list)
    for name, unit in units.items():
        if isinstance(unit.node, Function):
            for slip in Planter(source, unit.node, random).slips():
                places[slip.kind].append((name, slip))
    drawn: dict[str, Slip] = {}
    kinds = sorted(places)
    for kind in random.choices(kinds, [SHARES[kind] for kind in kinds], k=most) if kinds else ():
        if free := [place for place in places[kind] if place[0] not in drawn]:
            name, slip = random.choice(free)
            (start, end), edit = _span(source, units[name]), [Replacement(*slip[1:])]
            header = "if 1:\n" * source.text[start].isspace()
            text = source.text[start:end]
            texts = text, apply_replacements(text, edit, base=start)
            old, new = (parse((header + each).encode()) for each in texts)
            body = new.body[0].body if new.body and isinstance(new.body[0], ast.If) else new.body
            if len(body) == len(new.body) == 1 and ast.dump(old) != ast.dump(new):
                drawn[name] = slip
    return drawn


def _source(data: bytes) -> SourceFile:
    return SourceFile(Path("module.py"), data.decode("utf-8-sig", errors="replace"))


def _span(source: SourceFile, unit: Unit) -> tuple[int, int]:
    return source.line_start(unit.lines.start), source.line_start(unit.lines.stop)


def _words_of(unit: Unit, statements: Sequence[Statement]) -> Counter[str]:
    lines = {line for each in statements for line in each.lines}
    return Counter(word for line in lines for word in _words(unit.module[line - 1]))


def _lines(unit: Unit, removed: range) -> tuple[int, ...]:
    around = removed or range(max(removed.start - 1, 1), removed.start + 1)
    statements = unit.statements[around.start : around.stop]
    return tuple(line for each in statements for line in each.lines)
