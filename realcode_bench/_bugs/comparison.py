"""Several runs on one set side by side, on the tasks that all of them have done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hierdebug_core import HierdebugError
from hierdebug_core._surface.results import count
from realcode_bench._bugs import pages
from realcode_bench._bugs.formats import BugOptions, BugResult, summarise
from realcode_bench._report.page import Bar, Chart, Page, Table, settings_text
from realcode_bench._report.rates import Summary, breakdown
from realcode_bench._runs.store import Plan, Store

# Runs that differ in these did not debug the same programs.
_PROGRAMS = ("bench", "data_sha256", "first_attempts")
_CONDITIONS = ("model_name", "protocol", "attempts", "budget")


@dataclass(frozen=True)
class _Run:
    folder: Path
    plan: Plan[BugOptions]
    results: Mapping[str, BugResult]


def comparison_page(folders: Sequence[Path]) -> Page:
    runs = [_read(folder) for folder in dict.fromkeys(folders)]
    if unlike := _differing(runs, _PROGRAMS):
        raise HierdebugError(
            f"These runs differ in {unlike[0]}, so they debugged other programs. Name runs that "
            "share it.",
            slug="other-settings",
        )
    shared = [task for task in runs[0].plan.tasks if all(task in run.results for run in runs)]
    if not shared:
        raise HierdebugError(
            "No task has a result in all of these runs. Give them the same --sample and --seed.",
            slug="other-settings",
        )
    return _page(dict(zip(_labels(runs), runs, strict=True)), shared)


def _read(folder: Path) -> _Run:
    results = {result.id: result for result in Store(folder).read(BugResult)}
    return _Run(folder, Store(folder).read_plan(BugOptions), results)


def _differing(runs: Sequence[_Run], names: Sequence[str]) -> list[str]:
    return [name for name in names if len({getattr(run.plan.settings, name) for run in runs}) > 1]


def _condition(options: BugOptions, name: str) -> str:
    return f"{name.removesuffix('_name')} {getattr(options, name) or 'default'}"


def _labels(runs: Sequence[_Run]) -> list[str]:
    differing = _differing(runs, _CONDITIONS)
    labels = [
        ", ".join([options.method_name, *(_condition(options, name) for name in differing)])
        for options in (run.plan.settings for run in runs)
    ]
    return [
        f"{label} ({run.folder})" if labels.count(label) > 1 else label
        for label, run in zip(labels, runs, strict=True)
    ]


def _page(runs: Mapping[str, _Run], shared: Sequence[str]) -> Page:
    options = next(iter(runs.values())).plan.settings
    summaries = {
        label: summarise(
            run.plan.settings, [run.results[task] for task in shared], knows_faults=False
        )
        for label, run in runs.items()
    }
    differing = _differing(list(runs.values()), _CONDITIONS)
    alike = [_condition(options, name) for name in _CONDITIONS if name not in differing]
    shown = shared if options.shows_tasks else []
    wrong = [task for task in shown if any(run.results[task].wrong for run in runs.values())]
    verdicts = [
        [task, *(pages.detail(run.results[task], task).verdict for run in runs.values())]
        for task in wrong
    ]
    settings = [
        settings_text(run.plan.model_dump(include={"settings", "versions"})).items()
        for run in runs.values()
    ]
    return Page(
        title=f"{options.bench}: {count(len(runs), 'run')} side by side",
        subtitle="; ".join([count(len(shared), "task"), *alike]),
        warnings=[
            f"{label}: {len(run.plan.tasks) - len(shared)} of its {len(run.plan.tasks)} tasks are "
            "left out, because not every run has a result for them."
            for label, run in runs.items()
            if len(run.plan.tasks) > len(shared)
        ],
        charts=[
            pages.rsr_chart(options.bench, summaries),
            _cost_chart("Tokens a bug", summaries, "tokens_per_bug", "{:,.0f}"),
            _cost_chart("Seconds a bug", summaries, "seconds_per_bug", "{:,.1f}"),
        ],
        tables=[
            breakdown("By method", summaries, pages.COLUMNS),
            pages.published_table(options.bench, summaries),
            Table(
                "Each wrong program", ("Task", *runs), verdicts, figures=False, in_terminal=False
            ),
        ],
        details=[
            pages.detail(run.results[task], f"{task}: {label}")
            for task in wrong
            for label, run in runs.items()
        ],
        settings=dict(item for item in settings[0] if all(item in other for other in settings)),
    )


def _cost_chart(title: str, summaries: Mapping[str, Summary], field: str, form: str) -> Chart:
    costs = {label: summary[field] or 0 for label, summary in summaries.items()}
    bars = [Bar(label, cost, text=form.format(cost)) for label, cost in costs.items()]
    return Chart(title, bars, maximum=max(costs.values()))
