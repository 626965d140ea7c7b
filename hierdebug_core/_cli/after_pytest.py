"""The process that `pytest --hierdebug` starts: a line of JSON in, the short explanation out."""

import contextlib
import json
import os
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

import hierdebug_core
from hierdebug_core._cancellation import Cancellation
from hierdebug_core._cli import cause_view
from hierdebug_core._cli.screen import Screen, line
from hierdebug_core._cli.signals import Interrupted, cancelled_by_signals
from hierdebug_core._errors import HierdebugError
from hierdebug_core._phrases import describe_crash, shell_line
from hierdebug_core._request import Request
from hierdebug_core._results import Outcome
from hierdebug_core._settings import Settings

_ROWS, _CHAIN_ROWS, _SUSPECTS = 28, 18, 3


@dataclass(frozen=True)
class _Question:
    root: str
    failed: Sequence[str]
    passed: Sequence[str]
    """Node ids, from `root`."""
    arguments: Sequence[str]
    width: int
    colour: bool


def main() -> None:
    question = _Question(**json.loads(sys.stdin.buffer.readline()))
    console = Console(
        markup=False, emoji=False, highlight=False, force_terminal=True, width=question.width
    )
    screen = Screen(console=console)
    screen.way_to_more = "hierdebug why"
    try:
        with cancelled_by_signals() as cancellation, contextlib.redirect_stdout(sys.stderr):
            threading.Thread(target=_cancel_with_pytest, args=[cancellation], daemon=True).start()
            lines = _report(screen, question, _ask(question, cancellation))
    except Interrupted:
        return
    except Exception as error:
        cause = str(error) if isinstance(error, HierdebugError) else describe_crash(error)
        lines = screen.prose(f"No explanation: {cause}", most_rows=5)
    with console.capture() as styled:
        screen.print(lines)
    text = styled.get() if question.colour else "\n".join(each.plain for each in lines)
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))


def _cancel_with_pytest(cancellation: Cancellation) -> None:
    # Not through `sys.stdin`, whose lock a thread must not hold when Python ends.
    os.read(0, 1)
    cancellation.cancel()


def _ask(question: _Question, cancellation: Cancellation) -> Outcome:
    def ask(tests: Sequence[str]) -> Outcome:
        request = Request(
            folder=Path.cwd(),
            action="why",
            tests=tuple(f"{question.root}{os.sep}{test}" for test in dict.fromkeys(tests)),
            settings=Settings(
                python=sys.executable, model="none", pytest_args=tuple(question.arguments)
            ),
        )
        return session.debug(request, cancellation=cancellation)

    with hierdebug_core.Session() as session:
        try:
            return ask([*question.failed, *question.passed])
        except HierdebugError as error:
            if error.slug != "no-such-test":
                raise
        # A parameter such as the time gives a case another id in each process.
        return ask([test.partition("[")[0] for test in question.failed])


def _report(screen: Screen, question: _Question, outcome: Outcome) -> list[Text]:
    if not outcome.failing:
        message = (
            f"{question.failed[0]} did not fail when it was run again. It is flaky, or fails only "
            "after another test, which `hierdebug fix` looks for."
        )
        return screen.prose(message, most_rows=4)
    sections = [
        cause_view.why(screen, outcome, share=_CHAIN_ROWS),
        cause_view.suspects(screen, replace(outcome, suspects=outcome.suspects[:_SUSPECTS])),
    ]
    file, *rest = outcome.failing[0].id.partition("::")
    test = os.path.relpath(Path(question.root, file)) + "".join(rest)
    command = line(shell_line("hierdebug", "fix", "--test", test), "bold")
    return [
        *screen.prose(outcome.message, "bold", most_rows=3),
        *screen.fitted(sections, _ROWS),
        Text(),
        Text.assemble("To search for a fix: ", command),
    ]


if __name__ == "__main__":
    main()
