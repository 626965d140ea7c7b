"""What the user can do after a report, with commands that can be copied."""

from collections.abc import Iterator

from rich.text import Text

from hierdebug_core import _phrases as phrases
from hierdebug_core._cli.screen import Screen, line
from hierdebug_core._guest.guard.commands import programs_of
from hierdebug_core._request import Request
from hierdebug_core._results import Outcome, Stopped

_STOPPED_SHOWN = 2


def next_steps(
    screen: Screen, request: Request, outcome: Outcome, *, apply: bool, applied: bool, guided: bool
) -> Iterator[Text]:
    edit = "refactoring" if request.action == "extract" else "fix"
    if applied:
        files = ", ".join(change.path.name for change in outcome.patch)
        yield from screen.prose(f"Applied to {files}.", most_rows=2)
    elif outcome.status == "fixed":
        yield screen.row(f"No file was changed. Pass --apply to write the {edit}.")
    elif apply and outcome.patch and outcome.status != "error":
        yield screen.row(f"No file was changed: --apply writes only a complete, verified {edit}.")
    for effect in outcome.stopped[: None if screen.verbose else _STOPPED_SHOWN]:
        yield screen.row(line(f"A candidate tried to {phrases.describe_stopped(effect)}."))
        yield screen.uncut(line(f"  To allow that, pass {flag_for(effect)}"), most_rows=2)
    for purpose, words in _commands(request, outcome, guided) if not applied else ():
        command = line(phrases.shell_line("hierdebug", *words), "bold")
        # A command that is cut short would do something else.
        if screen.height([text := Text.assemble(f"{purpose}: ", command)]) <= 3 or screen.verbose:
            yield text


def _commands(request: Request, outcome: Outcome, guided: bool) -> Iterator[tuple[str, list[str]]]:
    target, options = [request.target] if request.target else [], _options(request)
    if request.simulate or request.action == "extract":
        return
    if outcome.disagreement and outcome.slug in ("thin-evidence", "unconvincing") and not guided:
        yield "To choose between the edits", ["fix", *target, "--guide", *options]
    elif outcome.status in ("not_fixed", "partial") and outcome.suspects and outcome.failing:
        if request.action != "fix":
            purpose = "To search more widely" if guided else "To search for a fix"
            yield purpose, ["fix", *target, *options]
        if len({each.function for each in outcome.suspects}) > 1 and not guided:
            yield "To narrow it down", ["guide", *target, *options]
        if request.action in ("fix", "guide") and not request.expect and not request.call:
            first = outcome.suspects[0]
            if first.function != "<module>":
                yield "To see the values", ["trace", f"{first.file}:{first.line}", *options]


def _options(request: Request) -> list[str]:
    """Those that decide which code runs."""
    settings = request.settings
    pairs = [
        *(("--test", test) for test in request.tests),
        *(("--expect", each) for each in request.expect),
        ("--call", request.call),
        ("--script", phrases.shell_line(*request.script)),
        ("--python", settings.python),
    ]
    words = [word for flag, value in pairs if value for word in (flag, value)]
    return [*words, "--", *settings.pytest_args] if settings.pytest_args else words


def flag_for(effect: Stopped) -> str:
    if effect.action == "connection":
        return "--allow-connections"
    if effect.action == "command":
        # For a simple shell line, allowing its program is less than allowing the shell.
        names = sorted(programs_of(effect.subject), key=lambda name: name in ("sh", "cmd"))
        return f"--allow-command {phrases.shell_line(names[0]) if names else 'PROGRAM'}"
    return f"--allow-write {phrases.shell_line(effect.subject)}"
