"""Forces values on suspect expressions until tests pass, and collects what each should give."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hierdebug_core._budget import Clock
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.forcing import other_values, wrapped_for_forcing
from hierdebug_core._evidence.turns import run_variants
from hierdebug_core._propose.synthesis.sites import Site
from hierdebug_core._protocol.replies import Evaluation, Place, SentValue, TestReport
from hierdebug_core._protocol.requests import ForceExpression, RunTests
from hierdebug_core._runner.jobs import function_edit
from hierdebug_core._runner.runner import Runner

_FAILING_TESTS, _PASSING_TESTS = 4, 10
_FLIPS, _VALUES = 5, 3
_MOST_SITES = 8

MISSING: Any = object()


@dataclass(frozen=True, eq=False)
class Opaque:
    """A value that is no literal."""

    kind: str
    truth: bool

    def __bool__(self) -> bool:
        return self.truth


class Example(NamedTuple):
    terms: Sequence[Any]
    """The values of the site's terms; `MISSING` where one has none."""
    own: Any
    wanted: Any
    forced: bool


class _Run(NamedTuple):
    site: Site
    test: str
    at: int | None = None
    """Which evaluation to replace; 0 for all."""
    literal: str = ""


class Experiments:
    def __init__(self, runner: Runner, evidence: Evidence, clock: Clock, *, seconds: float) -> None:
        self._runner = runner
        self._evidence = evidence
        self._baseline = evidence.problem.baseline
        self._clock = clock
        self._deadline = clock.now() + seconds

    def examples(self, sites: Sequence[Site]) -> dict[Site, list[Example]]:
        """For the sites at which some value helps the first failing test that runs them."""
        tests = {site: self._failing_at(site) for site in sites}
        helpful = self._helpful([_Run(site, tests[site][0]) for site in sites if tests[site]])
        helpful = sorted(helpful, key=lambda run: -run.site.suspicion)[:_MOST_SITES]
        hopeful = [run.site for run in helpful]
        helpful += self._helpful([_Run(site, test) for site in hopeful for test in tests[site][1:]])
        runs = helpful + [_Run(site, test) for site in hopeful for test in self._passing_at(site)]
        examples: dict[Site, list[Example]] = {}
        for run, report in self._run(runs, observe=True):
            if report.passed or run.at is not None:
                rows = (row for row in report.evaluations if row.terms is not None)
                # A test that only got further went wrong again after the forced value.
                last = float("inf") if report.passed else run.at or float("inf")
                found = (_example(row) for row in rows if row.number <= last)
                examples.setdefault(run.site, []).extend(found)
        return {site: own for site, own in examples.items() if any(each.forced for each in own)}

    def _helpful(self, plain: Sequence[_Run]) -> list[_Run]:
        """For each site and test, the first way of forcing that helps, if there is one."""
        runs = [
            (rank, run._replace(at=at, literal=literal))
            for run, report in self._run(plain)
            for rank, (at, literal) in enumerate(_ways(run.site, report))
        ]
        runs.sort(key=lambda entry: entry[0])
        helpful: dict[tuple[Site, str], _Run] = {}
        results = self._run([run for _, run in runs])
        for run, report in sorted(results, key=lambda result: not result[1].passed):
            before = self._evidence.failing[run.test].failure
            further = report.status == "failed" and report.failure.progress > before.progress > 0
            if (report.passed or further) and not report.effects:
                helpful.setdefault((run.site, run.test), run)
        return list(helpful.values())

    def _run(self, runs: Sequence[_Run], *, observe: bool = False) -> list[tuple[_Run, TestReport]]:
        jobs = []
        for site, test, at, literal in runs:
            around = wrapped_for_forcing(*site.context.span(site.node))
            force = ForceExpression(site.is_condition, at, literal, site.terms if observe else [])
            order = self._baseline.order(test, patiently=observe)
            jobs.append(
                RunTests([order], function_edit(site.suspect.function, around), force=force)
            )
        # Each stage leaves time for the next.
        seconds = (self._deadline - self._clock.now()) * (1 if observe else 0.5)
        results = run_variants(self._runner, self._baseline, jobs, self._evidence.version, seconds)
        return [
            (run, result.reports[0])
            for run, result in zip(runs, results, strict=True)
            if result.reports
        ]

    def _failing_at(self, site: Site) -> list[str]:
        tests = self._evidence.failing_at(Place(site.context.source.path, site.line))
        return self._baseline.runnable(tests)[:_FAILING_TESTS]

    def _passing_at(self, site: Site) -> list[str]:
        evidence, baseline = self._evidence, self._baseline
        place = Place(site.context.source.path, site.line)
        tests = baseline.runnable(
            baseline.passing_at(place, evidence.version.patch, evidence.fixed)
        )
        quick = [test for test in tests if baseline.in_suite[test].seconds < 0.2]
        return quick[:: max(1, len(quick) // _PASSING_TESTS)][:_PASSING_TESTS]


def _ways(site: Site, report: TestReport) -> Iterator[tuple[int, str]]:
    """The last evaluations are the likeliest to have gone wrong."""
    rows = report.evaluations
    if site.is_condition:
        chosen = [*rows[::-1][: _FLIPS - 1], *rows[:1]] if len(rows) > _FLIPS else rows[::-1]
        yield from ((row.number, str(row.own != "True")) for row in chosen)
        opposites = dict.fromkeys(str(row.own != "True") for row in rows)
        yield from ((0, literal) for literal in opposites if len(rows) > 1)
    elif rows and isinstance(rows[-1].own, str):
        literals = other_values(rows[-1].own, report.failure)[:_VALUES]
        yield from ((rows[-1].number, literal) for literal in literals)


def _example(row: Evaluation) -> Example:
    terms = [_value(each) for each in row.terms or ()]
    return Example(terms, _value(row.own), _value(row.given), row.forced)


def _value(sent: SentValue | None) -> Any:
    if sent is None:
        return MISSING
    return ast.literal_eval(sent) if isinstance(sent, str) else Opaque(*sent)
