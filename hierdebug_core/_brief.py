"""An outcome as JSON that is small enough for a program's context, whatever the outcome holds."""

import json
from dataclasses import asdict
from typing import Any

from hierdebug_core._results import Outcome

MOST_BYTES = 8000
_MESSAGE_BYTES, _DIFF_BYTES, _TEXT_BYTES = 1000, 4000, 200
# For the keys of `left_out` with their counts, and a line end.
_RESERVE = 280
# Each list takes its turn at the room that is left, up to so many items.
_TURNS = (
    ("why", 5),
    ("suspects", 3),
    ("failing", 1),
    ("reasons", 3),
    ("why", 15),
    ("suspects", 5),
    ("failing", 3),
    ("reasons", 6),
)
_TURNS_OF_A_CHECK = (
    ("changed_tests", 4),
    ("reasons", 3),
    ("unrun", 5),
    ("changed_calls", 3),
    ("changed_tests", 15),
    ("unrun", 15),
    ("changed_calls", 8),
    ("failing", 3),
    ("reasons", 6),
)


def brief_json(
    outcome: Outcome,
    *,
    applied: bool = False,
    most_bytes: int = MOST_BYTES,
    diff: str | None = None,
) -> dict[str, Any]:
    """`json.dumps` makes at most `most_bytes` of it. `left_out` counts what there was no room for.

    The diff is whole or left out, since a part of one could still be applied. One that is given
    takes the place of the outcome's.
    """
    diff, confidence = outcome.diff if diff is None else diff, outcome.confidence
    whole: dict[str, list[Any]] = {
        "failing": [asdict(test) for test in outcome.failing],
        "suspects": [asdict(suspect) for suspect in outcome.suspects],
        "why": [asdict(link) for link in outcome.why],
        "reasons": list(confidence.reasons if confidence else ()),
    }
    if check := outcome.check:
        whole["changed_tests"] = [asdict(test) for test in check.changed_tests]
        whole["unrun"] = [asdict(place) for place in check.unrun]
        whole["changed_calls"] = [asdict(call) for call in outcome.changed_calls]
    kept: dict[str, list[Any]] = {name: [] for name in whole}
    brief: dict[str, Any] = {
        "format_version": 1,
        "status": outcome.status,
        "message": _cut(outcome.message, _MESSAGE_BYTES),
        "slug": _cut(outcome.slug, _TEXT_BYTES),
        "diff": diff if json_size(diff) <= _DIFF_BYTES else "",
        "applied": applied,
        "confidence": confidence and {"level": confidence.level, "reasons": kept["reasons"]},
        **{name: kept[name] for name in ("failing", "suspects", "why")},
    }
    if check:
        brief["changed_calls"] = kept["changed_calls"]
        brief["check"] = {name: kept[name] for name in ("changed_tests", "unrun")}
    room = most_bytes - _RESERVE - json_size(brief)
    for name, most in _TURNS_OF_A_CHECK if check else _TURNS:
        for item in map(with_short_texts, whole[name][len(kept[name]) : most]):
            if (size := json_size(item) + len(", ")) > room:
                break
            kept[name].append(item)
            room -= size
    brief["left_out"] = {
        **{name: len(whole[name]) - len(kept[name]) for name in whole},
        "alternatives": len(outcome.alternatives),
        "nodes": sum(1 for _ in outcome.tree.walk()) if outcome.tree else 0,
        "steps": len(outcome.trace.steps),
        "diff_lines": 0 if brief["diff"] else diff.count("\n"),
    }
    return brief


def json_size(value: object) -> int:
    return len(json.dumps(value))


def with_short_texts(item: Any, most_bytes: int = _TEXT_BYTES) -> Any:
    if isinstance(item, dict):
        return {name: with_short_texts(value, most_bytes) for name, value in item.items()}
    return _cut(item, most_bytes) if isinstance(item, str) else item


def _cut(text: str, room: int) -> str:
    """A character takes up to 12 bytes in JSON."""
    if json_size(text) <= room:
        return text
    text = text[:room]
    while (excess := json_size(text + "…") - room) > 0:
        text = text[: -max(excess // 12, 1)]
    return text + "…"
