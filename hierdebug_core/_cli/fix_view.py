"""The sections about an edit: its diff, how far to trust it, and its rivals."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from hierdebug_core import _phrases as phrases
from hierdebug_core._cli.screen import Entry, Screen, Section, line
from hierdebug_core._notes import describe_changed_call
from hierdebug_core._phrases import count, printable
from hierdebug_core._results import Outcome, Status
from hierdebug_core._source.patch import Patch

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
# Beyond this, a diff's unchanged lines take room that its changed ones need.
_ROWS_WITH_CONTEXT = 14


def fix_sections(screen: Screen, outcome: Outcome, *, refactoring: bool) -> Iterator[Section]:
    title = phrases.name_of_edit(_status_of_edit(outcome), refactoring=refactoring).capitalize()
    edits = [[screen.row(line(f"• {each}", "italic"))] for each in outcome.explanation]
    yield Section(title, [*_diff(screen, outcome.patch, outcome.root), *edits], 20)
    if confidence := outcome.confidence:
        reasons = [screen.prose(f"• {each}", most_rows=2) for each in confidence.reasons]
        yield Section(f"Confidence: {confidence.level}", reasons, 6, "reason", most=3)
    if outcome.slug == "unconvincing" and outcome.alternatives:
        refused = _diff(screen, outcome.alternatives[0], outcome.root, context=screen.verbose)
        yield Section("An edit that passes, but may well be wrong", refused, 9)
    if outcome.disagreement and outcome.alternatives and outcome.slug == "thin-evidence":
        difference = screen.prose(phrases.describe_disagreement(outcome.disagreement), most_rows=3)
        rival = _diff(screen, outcome.alternatives[0], outcome.root, context=screen.verbose)
        yield Section("Another edit also passes (not verified)", [difference, *rival], 9)
    yield Section("What it changes beyond the tests", changed_calls(screen, outcome), 0, "call")
    tests = [[_diff_line(screen, each, "none")] for each in outcome.model_tests.splitlines()[1:]]
    yield Section("Model-made tests that pass with it", tests, 4)
    if screen.verbose:
        yield Section("In a fresh pytest run", [[each] for each in _verification(outcome)], 0)


def changed_calls(screen: Screen, outcome: Outcome) -> list[Entry]:
    width = sys.maxsize if screen.verbose else screen.width * 3 // 5
    described = (describe_changed_call(each, width) for each in outcome.changed_calls)
    # Two calls may differ only in the part that is cut off.
    return [screen.prose(each, most_rows=3) for each in dict.fromkeys(described)]


def _status_of_edit(outcome: Outcome) -> Status:
    """Where `--apply` or `--save-tests` failed, the outcome's status has become `error`."""
    if outcome.status != "error":
        return outcome.status
    if outcome.verification is None:
        return "suggested"
    return "partial" if outcome.verification.still_failing else "fixed"


def _diff(screen: Screen, patch: Patch, root: Path, *, context: bool = True) -> list[Entry]:
    diffs = [change.diff(root).split("\n")[:-1] for change in patch]
    context = context and (screen.verbose or sum(map(len, diffs)) <= _ROWS_WITH_CONTEXT)
    entries: list[Entry] = []
    for change, lines in zip(patch, diffs, strict=True):
        if context:
            # The first two lines name the file.
            entries += ([_diff_line(screen, each, "bold")] for each in lines[:2])
            entries += ([_diff_line(screen, each)] for each in lines[2:])
            continue
        file = Path(os.path.relpath(change.path, root)).as_posix()
        for hunk in change.hunks:
            entries.append([screen.row(line(f"{file}:{hunk.old.start}", "bold"))])
            sides = (("-", change.before, hunk.old), ("+", change.after, hunk.new))
            entries += (
                [_diff_line(screen, sign + source.lines[number - 1].rstrip("\n"))]
                for sign, source, numbers in sides
                for number in numbers
            )
    return entries


def _diff_line(screen: Screen, text: str, style: str = "") -> Text:
    shown = "\t".join(map(printable, text.removesuffix("\r").split("\t")))
    return screen.uncut(Text(shown, style or _DIFF_STYLES.get(text[:1], "")), most_rows=3)


def _verification(outcome: Outcome) -> Iterator[Text]:
    if not (verification := outcome.verification):
        return
    yield from (line(f"now passes   {test}", "green") for test in verification.now_passing)
    yield from (line(f"still fails  {test}", "red") for test in verification.still_failing)
    if verification.still_passing:
        yield Text(f"{count(verification.still_passing, 'other test')} passed before and after.")
