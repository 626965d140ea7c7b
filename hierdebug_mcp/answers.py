"""Cuts what a tool found into replies that fit an agent's context."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hierdebug_core import HierdebugError, Outcome
from hierdebug_core._surface.agents import MASK
from hierdebug_core._surface.results import MOST_BYTES, brief_json, json_size, with_short_texts

Json = dict[str, Any]

ROOM = MOST_BYTES - 1200
"""For a tool's own fields. The rest is for `answer` and `next`."""

_DIFFS = ("diff", "alternatives")
_MESSAGE_BYTES, _DIFF_BYTES, _HINT_BYTES = 1000, 3000, 400
_TEXT_BYTES = (1000, 200, 40)
# Even if each character takes 12 bytes in JSON, a piece fits a reply.
_PIECE = 400
_FOR_COUNTS = 200
_MASKED = (
    f"Where a diff reads {MASK}, the file has a secret. Edit the file, and keep that as it is."
)


@dataclass(frozen=True)
class Answer:
    fields: Json
    """The start of it, in at most `ROOM` bytes."""
    parts: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Its lists in full, for `more`. A diff is a list of pieces."""
    hints: Sequence[str] = ()

    def reply(self, number: int, notes: Sequence[str] = ()) -> Json:
        """At most `MOST_BYTES`. `number` is how `more` finds it again."""
        reply = {**self.fields, "answer": number, "next": (hints := list[str]())}
        for hint in (*notes, *self._how_to_get_more(number), *self.hints):
            hint = with_short_texts(hint, _HINT_BYTES)
            if json_size(reply) + json_size(hint) + len(", ") <= MOST_BYTES:
                hints.append(hint)
        return reply

    def page(self, number: int, part: str, start: int) -> Json:
        if not (items := self.parts.get(part)):
            held = ", ".join(name for name, each in self.parts.items() if each) or "none"
            message = f"Answer {number} has no {part}. Its parts are: {held}."
            raise HierdebugError(message, slug="bad-usage")
        if start >= len(items):
            message = f"Give a start below {len(items)}, where {part} ends."
            raise HierdebugError(message, slug="bad-usage")
        start = max(start + len(items), 0) if start < 0 else start
        is_diff = part in _DIFFS
        kept = _first(items[start:], ROOM, may_cut=not is_diff)
        end = start + len(kept)
        rest = f'For the rest, call more(answer={number}, part="{part}", start={end}).'
        return {
            "format_version": 1,
            "answer": number,
            part: "".join(kept) if is_diff else kept,
            "start": start,
            "total": len(items),
            "next": [rest] if end < len(items) else [],
        }

    def _how_to_get_more(self, number: int) -> list[str]:
        nested = {**(self.fields.get("confidence") or {}), **self.fields.get("check", {})}
        starts = {}
        for name, items in self.parts.items():
            shown = self.fields.get(name) or nested.get(name) or ()
            if len(shown) < len(items) and not (name in _DIFFS and shown):
                starts[name] = len(shown)
        if not starts:
            return []
        (first, start), *others = starts.items()
        hint = f'For what is left out, call more(answer={number}, part="{first}", start={start}).'
        listed = ", ".join(f"{name} (start={start})" for name, start in others)
        return [f"{hint} Other parts: {listed}." if others else hint]


def of_outcome(outcome: Outcome, masked: Callable[[str], str], hints: Sequence[str] = ()) -> Answer:
    """The brief JSON, as the command line prints it."""
    whole = outcome.to_json()
    lists = ("why", "suspects", "failing", "changed_calls", "stopped")
    alternatives = (f"# Alternative {n}\n{each}" for n, each in enumerate(whole["alternatives"], 1))
    diff, others = masked(whole["diff"]), masked("".join(alternatives))
    parts = {
        "diff": _pieces(diff),
        **{name: whole.get("check", {}).get(name, ()) for name in ("changed_tests", "unrun")},
        **{name: whole[name] for name in lists},
        "reasons": outcome.confidence.reasons if outcome.confidence else (),
        "alternatives": _pieces(others),
    }
    hints = [*_about_masks(diff + others), *hints]
    return Answer(brief_json(outcome, most_bytes=ROOM, diff=diff), parts, hints)


def of_lists(
    texts: Mapping[str, str],
    lists: Mapping[str, Sequence[Any]],
    *,
    diff: str | None = None,
    hints: Sequence[str] = (),
) -> Answer:
    """Each list gets an equal share of the room that those before it have left."""
    fields: Json = {"format_version": 1, **with_short_texts(dict(texts), _MESSAGE_BYTES)}
    left_out, parts = {}, dict(lists)
    if diff is not None:
        hints = [*_about_masks(diff), *hints]
        # A part of a diff could still be applied.
        fields["diff"] = diff if json_size(diff) <= _DIFF_BYTES else ""
        left_out["diff_lines"] = 0 if fields["diff"] else diff.count("\n")
        parts["diff"] = _pieces(diff)
    for done, (name, items) in enumerate(lists.items()):
        room = (ROOM - _FOR_COUNTS - json_size(fields)) // (len(lists) - done)
        fields[name] = _first(items, room)
        left_out[name] = len(items) - len(fields[name])
    return Answer({**fields, "left_out": left_out}, parts, hints)


def _about_masks(diff: str) -> list[str]:
    return [_MASKED] if MASK in diff else []


def _first(items: Sequence[Any], room: int, *, may_cut: bool = True) -> list[Any]:
    """As many as fit. The first is cut until it does, so that every page gets further."""
    kept, whole_room = [], room
    for item in items:
        item = _cut_to(item, whole_room - len(", ")) if may_cut else item
        if (room := room - json_size(item) - len(", ")) < 0:
            break
        kept.append(item)
    return kept


def _cut_to(item: Any, room: int) -> Any:
    for most in _TEXT_BYTES:
        if json_size(short := with_short_texts(item, most)) <= room:
            return short
    return with_short_texts(json.dumps(short, ensure_ascii=False), max(room, _TEXT_BYTES[-1]))


def _pieces(diff: str) -> list[str]:
    lines = diff.splitlines(keepends=True)
    return [line[at : at + _PIECE] for line in lines for at in range(0, len(line), _PIECE)]
