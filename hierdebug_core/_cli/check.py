"""Runs `hierdebug check`, and prints its report."""

import sys
from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

import hierdebug_core
from hierdebug_core import _phrases as phrases
from hierdebug_core._cli.asking import ask
from hierdebug_core._cli.fix_view import changed_calls
from hierdebug_core._cli.next_step import flag_for
from hierdebug_core._cli.progress import ProgressView
from hierdebug_core._cli.run import Form, print_outcome_json
from hierdebug_core._cli.screen import MOST_ROWS, Entry, Screen, Section, line
from hierdebug_core._errors import HierdebugError
from hierdebug_core._request import Request
from hierdebug_core._results import ChangedTest, Check, Outcome

_MOST_BYTES = 64 << 20
_VERDICT_ROWS, _STOPPED_SHOWN = 10, 3
_VERDICT_STYLES = {"fixed": "bold green", "partial": "bold yellow"}
_TEST_STYLES = {
    **dict.fromkeys(("mended", "added"), "green"),
    **dict.fromkeys(("rewritten", "removed", "flaky"), "yellow"),
}


def run_check(request: Request, patch: str | None, form: Form) -> int:
    diff = None if patch is None else _read(patch)
    with hierdebug_core.Session(idle_seconds=0) as session:
        outcome = ask(ProgressView(explains=False), session.check_patch, request, diff)
    if form in ("json", "brief"):
        print_outcome_json(outcome, brief=form == "brief", applied=False)
    else:
        _print_report(Screen(verbose=form == "verbose"), outcome)
    return 0 if outcome.status == "fixed" else 1


def _read(patch: str) -> bytes:
    try:
        if patch != "-":
            with Path(patch).open("rb") as file:
                data = file.read(_MOST_BYTES + 1)
        elif sys.stdin is None or sys.stdin.isatty():
            message = "`-` reads the patch from a pipe, as in `git diff | hierdebug check -`."
            raise HierdebugError(message, slug="bad-usage")
        else:
            data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    except OSError as error:
        raise HierdebugError(
            f"{patch} can't be read: {error.strerror}. Name a file that holds a unified diff, or "
            "none to check the uncommitted changes.",
            slug="unreadable-file",
        ) from None
    if len(data) > _MOST_BYTES:
        message = f"The patch is larger than the limit of {_MOST_BYTES >> 20} MiB. Split it."
        raise HierdebugError(message, slug="too-large")
    return data


def _print_report(screen: Screen, outcome: Outcome) -> None:
    assert outcome.check
    style = _VERDICT_STYLES.get(outcome.status, "bold red")
    verdict = screen.prose(outcome.message, style, most_rows=_VERDICT_ROWS)
    ending = [Text()]
    for effect in outcome.stopped[: None if screen.verbose else _STOPPED_SHOWN]:
        advice = f"To let it {phrases.describe_stopped(effect)}, pass {flag_for(effect)}"
        ending.append(screen.uncut(line(advice), most_rows=3))
    figures = f"{phrases.describe_extent(outcome.check)}, {outcome.stats.seconds:.1f} s"
    ending.append(screen.row(line(f"{figures}. No file was changed.", "dim")))
    sections = list(_sections(screen, outcome, outcome.check))
    rows = MOST_ROWS - screen.height([*verdict, *ending])
    screen.print([*verdict, *screen.fitted(sections, rows), *ending])


def _sections(screen: Screen, outcome: Outcome, check: Check) -> Iterator[Section]:
    width = max((len(phrases.TEST_CHANGES[each.change]) for each in check.changed_tests), default=0)
    tests = [_test(screen, each, width) for each in check.changed_tests]
    yield Section("Tests", tests, 18, "test", most=12)
    unrun = [
        [screen.row(line(phrases.describe_lines(each), "bold"), line(f"  {each.code}"))]
        for each in check.unrun
    ]
    yield Section("Edited code that no test runs", unrun, 8, "place", most=10)
    changes = changed_calls(screen, outcome)
    yield Section("Calls that behave differently, and that no test makes", changes, 12, "call")
    if confidence := outcome.confidence:
        reasons = [screen.prose(f"• {each}", most_rows=3) for each in confidence.reasons]
        yield Section(f"Confidence: {confidence.level}", reasons, 10, "reason")
    files = [[screen.row(line(phrases.describe_edited_file(each)))] for each in check.files]
    yield Section("Files", files, 0, "file", most=6)


def _test(screen: Screen, test: ChangedTest, width: int) -> Entry:
    label = line(
        f"{phrases.TEST_CHANGES[test.change]:{width}}", _TEST_STYLES.get(test.change, "red")
    )
    name = screen.uncut(label + line(f"  {test.id}"), most_rows=2)
    message = test.message.strip() if screen.verbose else test.message.strip().partition("\n")[0]
    return [name, *(screen.prose(message, "dim", most_rows=2, indent=4) if message else ())]
