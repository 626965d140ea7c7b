"""Each project's latest repair, and any question that was asked since."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hierdebug_core import Outcome, Request
from hierdebug_core._surface.source import Function
from hierdebug_lsp.findings import Findings


class History:
    def __init__(self) -> None:
        self._all: list[Findings] = []
        self._runs = itertools.count(1)

    def clear(self) -> None:
        self._all.clear()

    def record(
        self,
        outcome: Outcome,
        request: Request,
        *,
        target: Function | None = None,
        instead_of: Findings | None = None,
    ) -> Findings:
        """`instead_of` is the same run's explanation. What the user chose to see there is kept."""
        findings = Findings(outcome, request, next(self._runs))
        findings.target = target
        if instead_of:
            findings.selection = replace(instead_of.selection, case=None)
        kept = (
            each
            for each in self._all
            if each.outcome.root != outcome.root or (findings.is_aside and not each.is_aside)
        )
        self._all = [findings, *kept]
        return findings

    def drop_aside(self, root: Path) -> None:
        self._all = [each for each in self._all if each.outcome.root != root or not each.is_aside]

    def __iter__(self) -> Iterator[Findings]:
        """Newest first."""
        return iter(self._all)

    def in_project_of(self, path: Path) -> Findings | None:
        return next((each for each in self if path.is_relative_to(each.outcome.root)), None)

    def covering(self, path: Path) -> Findings | None:
        return next((each for each in self if each.covers(path)), None)

    def repair_in(self, path: Path) -> Findings | None:
        around = (each for each in self if path.is_relative_to(each.outcome.root))
        return next((each for each in around if not each.is_aside), None)
