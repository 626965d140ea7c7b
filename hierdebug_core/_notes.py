"""Chooses what is worth showing beside a line of a trace, for the terminal and for editors."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hierdebug_core._phrases import shortened
from hierdebug_core._results import Change, ChangedCall, Step
from hierdebug_core._source.parsing import parse

_MOST_CHANGES, _MOST_READS = 4, 4
_UNSHOWN = ("return", "raise", "__class__")
_DECIDES = re.compile(r"(if|elif|while|assert|match)\b")
_BINDS = re.compile(r"(?<![=!<>])=(?!=)|\b(for|as|case|def|import)\b|^@|^[\w, ]+\)?,?$")
_DEFINES = ("def ", "async def ", "@")
_GLANCE = 20
_BEFORE_DIFFERENCE = 12
_STRING = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_PIECE = re.compile(rf"{_STRING}|[(\[{{]|[)\]}}]|, ")
_NAME = re.compile(rf"{_STRING}|#.*|(?<![\w.])([^\W\d]\w*)(?![\w.(])")
_CONTAINER = re.compile(r"((?:\w+\()?[\[{(])(.*?)(?:, … ([\d,]+) items)?([\]})]\)?)", re.DOTALL)
_OBJECT, _FIELD = re.compile(r"[\w.]+\(\w+="), re.compile(r"\w*(=|$)")
_LENGTH = re.compile(r" \([\d,]+ (characters|bytes)\)$")


@dataclass(frozen=True)
class Note:
    kind: Literal["value", "change", "ending", "exception", "read"]
    label: str
    """Such as `total =` or `returns`. It is the same on each visit to the line."""
    value: str

    def __str__(self) -> str:
        return f"{self.label} {self.value}".strip()


def notes_for(step: Step, code: str, *, width: int) -> list[Note]:
    """What the line did, and then what it read. `code` is its text, and `width` that of a value.

    An exception's message is never cut.
    """
    code = code.strip()
    assigned, source = _plain_assignment(code)
    changes = _telling_changes(step, code, width)
    notes = [
        Note("value", f"{name} =", fitted(step.values[name], width))
        for name in step.changed
        if name in step.values
        and name not in _UNSHOWN
        and all(change.variable != name for change in changes)
        and not (name in assigned and _is_literal(source))
        and (len(step.values[name]) <= width or _may_bind(code, name))
    ]
    if not (_is_literal(source) or step.caught or "raise" in step.values):
        # That an assignment made no difference is often the clue.
        same = (name for name in assigned if name in step.values and name not in step.changed)
        notes += [
            Note("value", f"{n} =", step.values[n]) for n in same if len(step.values[n]) <= width
        ]
    notes += [
        Note("change", "", describe_change(change, width))
        for change in changes[:_MOST_CHANGES]
        if not (change.path in assigned and change.before is None and _is_literal(source))
    ]
    if len(changes) > _MOST_CHANGES:
        notes.append(Note("change", "", "… and more changes"))
    notes += _ending(step, code, width)
    copied = ast.unparse(source) if source and notes else ""
    reads = ((name, value) for name, value in _reads(step, code) if name != copied)
    return notes + [Note("read", f"{name} =", fitted(value, width)) for name, value in reads]


def describe_change(change: Change, width: int) -> str:
    sides = _from_difference(change.before or "", change.after or "", width)
    before, after = (fitted(each, width) for each in sides)
    if change.after is None:
        return f"{change.path} removed (was {before})"
    if change.before is None:
        return f"{change.path} = {after} (new)"
    return f"{change.path}: {before} → {after}"


def describe_changed_call(call: ChangedCall, width: int = 60) -> str:
    """`width` is that of each part, so that a long first result can't crowd out the second."""
    sides = _from_difference(call.before, call.after, width)
    before, after = (fitted(each, width) for each in sides)
    return f"{shortened(call.call, width)}: {before} before, {after} now"


def _from_difference(one: str, other: str, width: int) -> tuple[str, str]:
    """Two values that would read the same once cut lose their start instead."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    start = next(differing, 0) - _BEFORE_DIFFERENCE
    if start <= 1 or max(len(one), len(other)) <= width:
        return one, other
    quote = one[0] if one[0] in "'\"" else ""
    if not quote and fitted(one, width) != fitted(other, width):
        return one, other
    return f"…{quote}{one[start:]}", f"…{quote}{other[start:]}"


def fitted(value: str, width: int) -> str:
    """Cuts the description of a value short, and keeps its size."""
    if len(value) <= width:
        return value
    if length := _LENGTH.search(value):
        return shortened(value[: length.start()], max(width - len(length[0]), 8)) + length[0]
    if _OBJECT.match(value) and (end := _end_of_fields(value[: width - len("…)")])):
        return f"{value[:end]}…)"
    found = _CONTAINER.fullmatch(value)
    items = _items(found[2]) if found else []
    if not found or not items or (len(items) < 3 and not found[3]) or items[-1] == "…":
        return shortened(value, width)
    opening, ending = found[1], f"… {found[3] or len(items)} items{found[4]}"
    room, kept = width - len(opening) - len(ending), ""
    for item in items:
        if len(kept) + len(item) + 2 > room:
            break
        kept += f"{item}, "
    return f"{opening}{kept or f'{shortened(items[0], max(room - 2, 8))}, '}{ending}"


def _end_of_fields(start: str) -> int:
    """Where the last whole field ends in the start of `Point(x=1, y=2)`. 0 if there is none."""
    end = depth = 0
    for piece in _PIECE.finditer(start):
        depth += (piece[0] in "([{") - (piece[0] in ")]}")
        if piece[0] == ", " and depth == 1 and _FIELD.match(start, piece.end()):
            end = piece.end()
    return end


def _items(text: str) -> list[str]:
    """Empty unless its brackets match."""
    items, start, depth = [], 0, 0
    for piece in _PIECE.finditer(text):
        depth += (piece[0] in "([{") - (piece[0] in ")]}")
        if depth < 0:
            return []
        if piece[0] == ", " and not depth and not _is_in_angles(text[start : piece.start()]):
            items.append(text[start : piece.start()])
            start = piece.end()
    return [] if depth else [*items, text[start:]]


def _is_in_angles(item: str) -> bool:
    """As after the comma in `<Point 1, 2>`."""
    return bool(re.search("<[^>]*$", re.sub(_STRING, "", item)))


def _may_bind(code: str, name: str) -> bool:
    """If not, the line only changed a long value inside, whose start would read the same."""
    return bool(_BINDS.search(code)) and (name in _names_in(code) or code.startswith(_DEFINES))


def _telling_changes(step: Step, code: str, width: int) -> list[Change]:
    """Each once, by the name that the line uses. A short list is best shown whole."""

    def distance(change: Change) -> tuple[bool, int]:
        return not re.search(rf"\b{change.variable}\b", code), len(re.findall(r"[.[]", change.path))

    by_effect: dict[tuple[str, str | None, str | None], Change] = {}
    for change in sorted(step.changes, key=distance):
        end = re.split(r"(?=[.[])", change.path)[-1]
        by_effect.setdefault((end, change.before, change.after), change)
    return [
        change
        for change in by_effect.values()
        if change.variable not in step.changed
        or len(value := step.values.get(change.variable, "")) > width
        or "…" in value
        or change.path.startswith(f"{change.variable}.")
    ]


def _ending(step: Step, code: str, width: int) -> Iterator[Note]:
    if step.caught:
        yield Note("exception", "caught", step.caught)
    if "raise" in step.values:
        yield Note("exception", "raises", step.values["raise"])
    elif (result := step.values.get("return")) is None:
        return
    elif result == "did not finish":
        yield Note("ending", "", result)
    elif result.startswith("yields ["):
        yield Note("ending", "yielded", fitted(result.removeprefix("yields "), width))
    elif code == "return" or (
        code.startswith("return") and _is_literal(_plain_assignment(code)[1])
    ):
        yield Note("ending", "returns", "")
    elif not step.function.endswith("__init__"):
        yield Note("ending", "returns", fitted(result, width))


def _reads(step: Step, code: str) -> Iterator[tuple[str, str]]:
    """Constants, and what can be taken in at a glance of attributes and a condition's variables."""
    names = _names_in(code) if _DECIDES.match(code) else []
    variables = [(n, step.values[n]) for n in names if n in step.values and n not in step.changed]
    others = [each for each in (*variables, *step.reads.items()) if _is_plain(each[1])]
    others.sort(key=lambda each: code.find(each[0]))
    # `kinds.Word = Kind.Word` says nothing.
    constants = [
        (n, t) for n, t in step.constants.items() if not t.endswith(f".{n.split('.')[-1]}")
    ]
    for name, value in [*constants, *others[:_MOST_READS]]:
        if not any(f"{each.path}.".startswith((f"{name}.", f"{name}[")) for each in step.changes):
            yield name, value


def _is_plain(value: str) -> bool:
    return len(value) <= _GLANCE and not value.startswith(("<function", "<class", "<method"))


def _names_in(code: str) -> list[str]:
    """Those that stand alone, and so not `self` in `self.size`."""
    return list(dict.fromkeys(filter(None, _NAME.findall(code))))


def _plain_assignment(code: str) -> tuple[list[str], ast.expr | None]:
    """The targets and the value, if the line is one assignment, or the value that it returns."""
    module = parse(code)
    match module.body if module else None:
        case [ast.Assign(targets, value)]:
            names = (each.elts if isinstance(each, ast.Tuple) else [each] for each in targets)
            return [ast.unparse(name) for each in names for name in each], value
        case [ast.AnnAssign(target, _, value)]:
            return [ast.unparse(target)], value
        case [ast.Return(value)]:
            return [], value
    return [], None


def _is_literal(node: ast.expr | None) -> bool:
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", "") in ("set", "dict", "list") and not (
            node.args or node.keywords
        )
    try:
        ast.literal_eval(node or ast.Pass())
    except (ValueError, TypeError):
        return False
    return True
