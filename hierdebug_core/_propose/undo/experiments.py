"""Runs the tests with parts of a change undone, to find the least that has to go back."""

from collections.abc import Iterator, Sequence

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._propose.undo.pieces import Piece, patch_of
from hierdebug_core._runner.runner import Runner, Version
from hierdebug_core._source.functions import function_at
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.candidate import edited_bodies

_MOST_FAILING = 8
_TEST_SECONDS = 1.0

Part = Sequence[Piece]
"""Pieces that only go back together."""


class Experiments:
    def __init__(self, runner: Runner, evidence: Evidence, budget: Budget) -> None:
        self._runner = runner
        self._evidence = evidence
        self._budget = budget
        self._baseline = evidence.problem.baseline
        tests = sorted(evidence.failing, key=evidence.repeats.__getitem__)[:_MOST_FAILING]
        self._failing = self._baseline.within(tests, _TEST_SECONDS) or tests[:1]
        self._results: dict[tuple[frozenset[Piece], frozenset[str]], set[str]] = {}

    def attempts(self, parts: Sequence[Part]) -> Iterator[list[Piece] | None]:
        """None after each try that mends no test, and then the least that does, if any does.

        All at once may fail, where the tests need something else that came with the change.
        """
        by_function: dict[object, list[Part]] = {}
        for part in parts:
            key = part[0].source.path, function_at(part[0].source, part[0].line)
            by_function.setdefault(key, []).append(part)
        in_bodies = [part for part in parts if all(piece.is_in_body for piece in part)]
        for start in (in_bodies, parts, *by_function.values(), *([part] for part in parts)):
            if start and (mended := self._passing(start, self._failing)):
                yield [piece for part in self._least_harmless(start, mended) for piece in part]
                return
            yield None

    def mends_a_test(self, edit: Patch) -> bool:
        return bool(self._run(edit, self._failing))

    def _least_harmless(self, parts: Sequence[Part], mended: set[str]) -> Sequence[Part]:
        """Half of an undo can please the failing tests and break others."""
        least = self._least(parts, mended)
        if len(least) == len(parts):
            return least
        paths, baseline = {part[0].source.path for part in parts}, self._baseline
        near = [
            t for t, run in baseline.passing.items() if not paths.isdisjoint(run.coverage.lines)
        ]
        tests = baseline.within(
            sorted(near, key=lambda t: baseline.in_suite[t].seconds), _TEST_SECONDS
        )
        broken = sorted(set(tests) - self._passing(least, tests))
        saved = self._passing(parts, broken[:_MOST_FAILING])
        return self._least(parts, mended | saved) if saved else least

    def _least(self, parts: Sequence[Part], tests: set[str]) -> Sequence[Part]:
        """Leaves out ever smaller runs of parts, for as long as the tests still pass."""
        size = len(parts) // 2
        while size and not self._budget.is_spent():
            start, count = 0, len(parts)
            while start < len(parts) and not self._budget.is_spent():
                rest = [*parts[:start], *parts[start + size :]]
                if rest and self._passing(rest, sorted(tests)) == tests:
                    parts = rest
                else:
                    start += size
            # One part may have been needed only by another that has gone since.
            size = max(size // 2, len(parts) < count)
        return parts

    def _passing(self, parts: Sequence[Part], tests: Sequence[str]) -> set[str]:
        pieces = [piece for part in parts for piece in part]
        key = frozenset(pieces), frozenset(tests)
        if key not in self._results:
            self._results[key] = self._run(patch_of(pieces), tests)
        return self._results[key]

    def _run(self, edit: Patch, tests: Sequence[str]) -> set[str]:
        """Those of the tests that pass with it."""
        if not tests or not edit or not all(parse(each.after.text) for each in edit):
            return set()
        base, orders = self._evidence.version, [*map(self._baseline.order, tests)]
        patch = base.patch.then(*edit)
        can_swap = self._evidence.problem.can_swap(edited_bodies(edit))
        for imported in (base.imported, patch) if can_swap else (patch,):
            result = self._runner.run_tests(
                orders, Version(patch, imported), self._baseline.guarded
            )
            if not (result.refusal and result.refusal.reason == "needs_import"):
                break
        return {each.test for each in result.reports if each.passed and not each.effects}
