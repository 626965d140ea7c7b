"""Where a known fault stands in a list of places."""

from collections.abc import Container, Iterable

from hierdebug_core._surface.results import Link, Suspect


def rank_of_fault(places: Iterable[Suspect | Link], file: str, lines: Container[int]) -> int | None:
    """From 1. None if none of them is a faulty line."""
    hits = (rank for rank, each in enumerate(places, 1) if each.file == file and each.line in lines)
    return next(hits, None)
