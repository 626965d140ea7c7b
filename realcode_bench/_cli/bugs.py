"""`hierdebug-lsp --bench SET` and `hierdebug-lsp --bench compare`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer import Option

from hierdebug_core import Settings
from hierdebug_core._surface.startup import Part, find_python
from realcode_bench._bugs.benchmark import BugBenchmark
from realcode_bench._bugs.comparison import comparison_page
from realcode_bench._bugs.formats import BugOptions, Method
from realcode_bench._bugs.programs import parse_program
from realcode_bench._bugs.sets import SETS
from realcode_bench._cli import flags
from realcode_bench._cli.flags import open_pool, resolve_model, words
from realcode_bench._corpus.split import Split
from realcode_bench._report.page import REPORT, render
from realcode_bench._report.terminal import show
from realcode_bench._runs.errors import bad_usage, needs_model
from realcode_bench._runs.run import run
from realcode_bench._runs.store import ProtocolName, Store

_METHODS = get_args(Method)
_PARTS = get_args(Part)
_PARTS_A_MODEL_REPLACES = ("real-trace", "edit-search")
# A task may take this long beyond its budget. That is ample, so it only catches a hang.
_SPARE_SECONDS = 3600


def bench(
    name: Annotated[str, typer.Argument(metavar="SET", help=", ".join(SETS))],
    data: Annotated[
        Path | None, Option(help="A JSON Lines file to use instead of the public one.")
    ] = None,
    split: Annotated[
        Split | None, Option(help="The part of corpus or everyday to run. By default, training.")
    ] = None,
    out: flags.OutFlag = None,
    model: flags.ModelFlag = None,
    method: Annotated[
        str, Option(metavar="NAME", help=f"How to debug: {', '.join(_METHODS)}.")
    ] = "hierarchical",
    without: Annotated[
        list[str] | None,
        Option(metavar="PART", help=f"Leave out a part of the method: {', '.join(_PARTS)}."),
    ] = None,
    attempts: Annotated[int, Option(min=1, help="How many tries each program gets.")] = 10,
    first_attempts: Annotated[
        Path | None,
        Option(metavar="FILE", help="Debug programs that the model writes, and keep them here."),
    ] = None,
    protocol: Annotated[
        ProtocolName | None,
        Option(
            help="Which tests the debugger sees. By default suite, but strict for the bundled sets."
        ),
    ] = None,
    budget: flags.BudgetFlag = None,
    python: flags.PythonFlag = None,
    jobs: flags.JobsFlag = None,
    scheduler: flags.SchedulerFlag = None,
    only: Annotated[str | None, Option(metavar="ID,ID", help="Only these tasks.")] = None,
    missed_in: Annotated[
        Path | None,
        Option(metavar="DIR", help="Only the tasks that the run in DIR did not get right."),
    ] = None,
    sample: Annotated[
        int | None, Option(min=1, help="Only a seeded sample of this many wrong programs.")
    ] = None,
    seed: Annotated[int, Option(help="The seed of the sample and of the baselines.")] = 0,
    limit: flags.LimitFlag = None,
) -> None:
    """Measures the debugger on a set of buggy programs. The same command resumes a run.

    The set realcode, which runs when none is named, has options of its own: see `hierdebug-lsp
    --bench realcode --help`. `hierdebug-lsp --bench compare DIR...` puts runs side by side,
    `hierdebug-lsp --bench mine` adds to the corpus, and `hierdebug-lsp --bench fit` learns from it.
    """
    data_set = SETS[name]
    Settings.parse({"budget": budget}, origin="The command line")
    ids = words(only, "--only")
    python, model = find_python(python or sys.executable), resolve_model(model)
    if split and (data or not data_set.held_out):
        raise bad_usage("--split is for the bundled corpus and everyday. Leave it out.")
    if data_set.held_out and not data:
        split = split or "training"
    tasks, sha256 = data_set.load(data_set.held_out if split == "test" else data)
    options = BugOptions(
        bench=name,
        data_sha256=sha256,
        split=split,
        protocol=protocol or data_set.protocol,
        method=_one_of(_METHODS, "ldb-block" if method == "ldb" else method, "--method"),
        without=sorted({_one_of(_PARTS, part, "--without") for part in without or ()}),
        attempts=attempts,
        first_attempts=str(first_attempts.resolve()) if first_attempts else None,
        model=model,
        budget=budget,
        python=python,
        limit=limit,
        sample=sample,
        seed=seed,
        only=ids and sorted(ids),
        missed_in=str(missed_in.resolve()) if missed_in else None,
    )
    _check(options)
    out, seconds = out or _default_folder(options), (budget or 0) + _SPARE_SECONDS
    with open_pool(jobs, scheduler, seconds_per_call=seconds) as (pool, cancellation):
        benchmark = BugBenchmark({task.id: task for task in tasks}, options, pool, cancellation)
        _, page = run(benchmark, out, pool)
    show(page, out)


def compare(
    word: Annotated[str, typer.Argument(metavar="compare")],
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The runs' folders.")],
    out: Annotated[Path, Option(help="The folder for report.html.")] = Path(
        "bench-results/comparison"
    ),
) -> None:
    """Puts runs on one of the paper's sets side by side."""
    page, store = comparison_page(folders), Store(out)
    store.check_holds_no_run()
    with store.locked():
        store.write(REPORT, render(page))
    show(page, out)


def _one_of(choices: Sequence[str], given: str, option: str) -> Any:
    if given not in choices:
        raise bad_usage(f"{option} does not take {given}. Name one of: {', '.join(choices)}.")
    return given


def _check(options: BugOptions) -> None:
    """Refuses what would otherwise fail every task, or be silently ignored."""
    data_set, problem = SETS[options.bench], ""
    if options.is_baseline and options.without:
        problem = "--without is for the methods hierarchical and paper. Leave it out."
    elif options.is_baseline and data_set.parse is not parse_program:
        problem = (
            f"--method {options.method} rewrites one function, and {options.bench} has "
            "pytest projects. Use the method hierarchical or paper."
        )
    elif options.first_attempts and not data_set.has_first_attempts:
        problem = "--first-attempts is for humaneval and mbpp. Leave it out."
    if problem:
        raise bad_usage(problem)
    needs = [f"--method {options.method}"] if options.method != "hierarchical" else []
    needs += [f"--without {part}" for part in options.without if part in _PARTS_A_MODEL_REPLACES]
    if needs and options.model == "none":
        raise needs_model(needs[0])


def _default_folder(options: BugOptions) -> Path:
    parts = [options.bench, *filter(None, [options.split]), options.protocol]
    parts += [options.method] if options.method != "hierarchical" else []
    parts += [f"without-{part}" for part in options.without]
    return Path("bench-results", "-".join(parts))
