"""The page of a run on a set of bugs, and the parts of it that comparisons use too."""

from collections.abc import Callable, Mapping, Sequence

from hierdebug_core._surface.results import count
from realcode_bench._bugs.formats import BugOptions, BugResult
from realcode_bench._bugs.published import NOTE, PUBLISHED
from realcode_bench._report.page import Bar, Chart, Detail, Figure, Page, Table, Tone
from realcode_bench._report.rates import (
    Summary,
    breakdown,
    interval_text,
    percent,
    rate_bar,
    rate_figure,
    status_table,
)

COLUMNS: dict[str, Callable[[Summary], str]] = {
    "Accuracy": lambda group: percent(group["accuracy"]),
    "Fixed": lambda group: f"{group['fixed']} of {group['wrong']}",
    "RSR": lambda group: percent(group["rsr"]),
    "RSR, 95% interval": lambda group: interval_text(group, "rsr") or "-",
    "Tokens a bug": lambda group: _amount(group["tokens_per_bug"], decimals=0),
    "Seconds a bug": lambda group: _amount(group["seconds_per_bug"], decimals=1),
}
_PROTOCOL_NOTES = {
    "suite": "The method saw every test, and was judged by the same tests.",
    "strict": "The method saw the visible tests and gave one answer. Hidden tests judged it.",
    "paper": "Hidden tests chose among the method's answers, so a user would get less.",
}
_INTERVALS = "Whiskers are 95% Wilson intervals."


def run_page(options: BugOptions, summary: Summary, results: Sequence[BugResult]) -> Page:
    lengths = {f"{name} lines": group for name, group in summary["by_length"].items()}
    tries = {count(int(name), "attempt"): group for name, group in summary["by_attempts"].items()}
    if options.method == "hierarchical" and options.protocol != "paper":
        tries = {}
    breakdowns = {
        "kind of bug": summary["by_kind"],
        "code length": lengths,
        "number of attempts": tries if len(tries) > 1 else {},
    }
    own = {f"This run: {options.method_name}": summary}
    charts = [
        Chart(f"RSR by {name}", _rsr_bars(groups), _INTERVALS)
        for name, groups in breakdowns.items()
    ]
    statuses = [
        Bar(status.replace("_", " "), number / summary["wrong"], text=str(number))
        for status, number in summary["statuses"].items()
    ]
    return Page(
        title=f"{options.bench}: {options.method_name}",
        subtitle=f"Model: {options.model_name}. Protocol: {options.protocol}. "
        + _PROTOCOL_NOTES[options.protocol],
        figures=_figures(summary),
        charts=[
            rsr_chart(options.bench, own),
            *charts,
            Chart("What the method said of the wrong programs", statuses),
        ],
        tables=[
            *(breakdown(f"By {name}", groups, COLUMNS) for name, groups in breakdowns.items()),
            status_table("By status", "Wrong programs", summary),
            published_table(options.bench, own),
        ],
        details=[detail(each, each.id) for each in results if each.wrong and options.shows_tasks],
    )


def _rsr_bars(groups: Mapping[str, Summary]) -> list[Bar]:
    return [
        rate_bar(name, g, "rsr", f"{g['rsr']:.1%} ({g['fixed']}/{g['wrong']})")
        for name, g in groups.items()
        if g["wrong"]
    ]


def rsr_chart(bench: str, runs: Mapping[str, Summary]) -> Chart:
    published = [
        Bar(f"Published: {method}", rsr / 100, published=True)
        for method, (_, rsr) in PUBLISHED.get(bench, {}).items()
        if rsr is not None
    ]
    note = f"{_INTERVALS} {NOTE}" if published else _INTERVALS
    return Chart("Repair success rate (RSR)", [*_rsr_bars(runs), *published], note)


def published_table(bench: str, runs: Mapping[str, Summary]) -> Table:
    rows = [
        [f"Published: {method}", *(f"{rate}%" if rate else "-" for rate in rates)]
        for method, rates in PUBLISHED.get(bench, {}).items()
    ]
    own = [[name, percent(run["accuracy"]), percent(run["rsr"])] for name, run in runs.items()]
    columns = ("Method", "Accuracy", "RSR")
    return Table(
        "Beside the published figures",
        columns,
        [*own, *rows] if rows else [],
        NOTE,
        in_terminal=False,
    )


def detail(result: BugResult, name: str) -> Detail:
    tone: Tone = "good" if result.right else "bad"
    verdict = "right" if result.right else result.status.replace("_", " ")
    if result.status == "fixed" and not result.right:
        verdict = "called fixed, but wrong"
    tokens = result.prompt_tokens + result.output_tokens
    facts = [
        result.kind,
        result.lines and count(result.lines, "line"),
        result.attempt and result.attempt > 1 and f"attempt {result.attempt}",
        count(result.candidates, "candidate"),
        tokens and count(tokens, "token"),
        f"{result.seconds:.1f} s",
    ]
    shown = [str(fact) for fact in facts if fact]
    return Detail(name, verdict, tone, shown, result.message, result.diff)


def _figures(summary: Summary) -> list[Figure]:
    tokens, seconds = (COLUMNS[name](summary) for name in ("Tokens a bug", "Seconds a bug"))
    in_all = f"{summary['prompt_tokens']:,} read and {summary['output_tokens']:,} written in all"
    median = summary["median_seconds"]
    figures = [
        rate_figure("Repaired (RSR)", summary, "rsr", "wrong"),
        rate_figure("Accuracy", summary, "accuracy", "tasks"),
        rate_figure("Right if called fixed", summary, "precision", "called_fixed"),
        Figure("Tokens a bug", tokens, in_all),
        Figure("Seconds a bug", seconds, f"mean; the median is {median:.1f}" if median else ""),
    ]
    if summary.get("called_high"):
        label = "Right if confidence is high"
        figures.insert(3, rate_figure(label, summary, "high_precision", "called_high"))
    if "fault_in_top_1" in summary:
        top_five = f"{summary['fault_in_top_5']} among the first five"
        figures.append(Figure("Faults ranked first", str(summary["fault_in_top_1"]), top_five))
    return figures


def _amount(amount: float | None, *, decimals: int) -> str:
    return "-" if amount is None else f"{amount:,.{decimals}f}"
