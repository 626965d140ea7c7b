"""Spreads the suspicion of lines over the calls that ran them, and picks those to ask about."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from hierdebug_core._protocol.call_log import CallLog
from hierdebug_core._results import Culprit

_MOST_CALLS, _MOST_OF_ONE_FUNCTION = 200, 16
# For a call that the test made in an assertion which held.
_APPROVED = 0.1

Suspicion = dict[Culprit, float]


class Suspected(NamedTuple):
    """A statement."""

    culprit: Culprit
    path: str
    lines: Sequence[int]
    """It counts as run by any call that ran one of these."""
    weight: float


class Weighing:
    """Calls go by their position in the log. -1 stands for the test."""

    def __init__(
        self, log: CallLog, suspects: Iterable[Suspected], approved: Container[int]
    ) -> None:
        """`approved` are the lines of the test's assertions that held."""
        self._log = log
        self._own: dict[int, Suspicion] = defaultdict(dict)
        calls_on: dict[int, list[int]] = defaultdict(list)
        factors: list[float] = []
        for at, (_, _, caller, route) in enumerate(log.calls):
            calls_on[route].append(at)
            is_approved = caller < 0 and -caller - 1 in approved
            factors.append(factors[caller] if caller >= 0 else _APPROVED if is_approved else 1)
        routes_at: dict[tuple[str, int], set[int]] = defaultdict(set)
        for route, lines in enumerate(log.routes):
            for file, line in lines:
                routes_at[log.files[file], line].add(route)
        shares: dict[int, Suspicion] = defaultdict(lambda: defaultdict(float))
        for each in suspects:
            routes = {
                route for line in each.lines for route in routes_at.get((each.path, line), ())
            }
            # A fault strikes on some way through a function, however often that way is taken.
            for route in routes or [-1]:
                shares[route][each.culprit] += each.weight / max(len(routes), 1)
        for route, suspicion in shares.items():
            calls = calls_on[route] or [-1]
            own = {at: factors[at] if at >= 0 else 1 for at in calls}
            total, most = sum(own.values()), max(own.values())
            for at, factor in own.items():
                share = most * factor / total
                self._own[at] = {culprit: weight * share for culprit, weight in suspicion.items()}

    def worth_asking(self, functions: Container[int]) -> list[int]:
        """Of the calls of those functions, the ones that hold the most suspicion, in order."""
        calls = self._log.calls
        held = [sum(self._own.get(at, {}).values()) for at in range(len(calls))]
        for at in reversed(range(len(calls))):
            if (caller := calls[at][2]) >= 0:
                held[caller] += held[at]
        turns: dict[int, int] = {}
        seen: Counter[int] = Counter()
        for at in sorted(range(len(calls)), key=lambda at: (-held[at], -at)):
            function = calls[at][0]
            if function in functions and held[at] and seen[function] < _MOST_OF_ONE_FUNCTION:
                seen[function] += 1
                turns[at] = seen[function]
        # A function's tenth call tells less than another's first.
        return sorted(sorted(turns, key=lambda at: -held[at] / turns[at] ** 2)[:_MOST_CALLS])

    def gathered(self, kept: Container[int]) -> Mapping[int, tuple[int, Suspicion]]:
        """For the test and each kept call: its nearest kept caller, and the suspicion that lies
        in it and in no kept call below it."""
        found = {-1: (-1, dict(self._own.get(-1, {})))}
        holders: list[int] = []
        for at, (_, _, caller, _) in enumerate(self._log.calls):
            above = holders[caller] if caller >= 0 else -1
            holders.append(at if at in kept else above)
            _, suspicion = found.setdefault(holders[at], (above, {}))
            for culprit, weight in self._own.get(at, {}).items():
                suspicion[culprit] = suspicion.get(culprit, 0) + weight
        return found
