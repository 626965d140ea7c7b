"""`hierdebug-lsp --bench fit`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hierdebug_core._surface.startup import cancelled_by_signals, find_python
from hierdebug_core._surface.weights import save_weights
from realcode_bench._cli.flags import PythonFlag, words
from realcode_bench._report.terminal import say
from realcode_bench._runs.errors import bad_usage

# The review learns from what the search finds, so it comes after those that order the search.
_PARTS = ("edits", "lines", "review")


def fit(
    word: Annotated[str, typer.Argument(metavar="fit")],
    only: Annotated[
        str | None, Option(metavar="PART,PART", help=f"Some of: {', '.join(_PARTS)}.")
    ] = None,
    data: Annotated[
        Path | None, Option(help="A copy of MBPP's task file. By default, it is downloaded.")
    ] = None,
    python: PythonFlag = None,
) -> int:
    """Fits the weights on the training bugs, and writes them into this installation."""
    wanted = words(only, "--only") or _PARTS
    if unknown := [each for each in wanted if each not in _PARTS]:
        raise bad_usage(f"There are no weights for {unknown[0]}. Name one of: {', '.join(_PARTS)}.")
    # scipy is slow to import, and no other command needs it.
    from realcode_bench._fitting import edits, lines, review

    interpreter = find_python(python or sys.executable)
    with cancelled_by_signals() as cancellation:
        fitters = {
            "edits": lambda: edits.fit_edits(cancellation),
            "lines": lambda: lines.fit_lines(interpreter, cancellation),
            "review": lambda: review.fit_review(data, interpreter, cancellation),
        }
        for part in (each for each in _PARTS if each in wanted):
            weights, report = fitters[part]()
            try:
                save_weights(part, weights)
            except OSError as error:
                raise bad_usage(f"The weights can't be written: {error}. Use a checkout.") from None
            for line in (f"{part}: {len(weights)} weights", *report.splitlines()):
                say(line)
    return 0
