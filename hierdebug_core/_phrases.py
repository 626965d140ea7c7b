"""Plain words for results, the same in the terminal and in editors."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from hierdebug_core._results import (
    Case,
    Check,
    Disagreement,
    EditedFile,
    Lines,
    Link,
    Node,
    NodeStatus,
    Origin,
    Status,
    Stopped,
    TestChange,
)

ShownStatus = NodeStatus | Literal["edited"]

NODE_STATES: Mapping[ShownStatus, str] = {
    "passing": "passing",
    "suspect": "suspect",
    "edited": "fix goes here",
    "fixed": "fixed",
    "not_run": "not run",
}
SIMULATED = "simulated by a model, not run"

ORIGINS: Mapping[Origin, str] = {
    "suite": "from the test's assertion",
    "passing_run": "from a passing test",
    "forced": "makes the test pass when forced",
    "fix": "what the fixed code gives",
    "user": "given by you",
    "model": "the model's guess",
    "none": "no expected value",
}
TEST_CHANGES: Mapping[TestChange, str] = {
    "mended": "now passes",
    "broken": "breaks",
    "still_fails": "still fails",
    "added": "new, passes",
    "added_failing": "new, fails",
    "removed": "removed",
    "lost": "vanishes",
    "rewritten": "rewritten",
    "bent": "made to pass",
    "flaky": "flaky",
}
_DEEDS = {"write": "write to", "delete": "delete", "command": "run", "connection": "connect to"}

LINK_DEEDS = {"return": "returns", "raise": "raises", "call": "calls"}
"""The names of links that are no variables."""


def printable(text: str, *, keep_lines: bool = False) -> str:
    """The text with control characters spelt out, so that it can't steer a terminal."""
    if keep_lines:
        return "\n".join(printable(line.removesuffix("\r")) for line in text.split("\n"))
    text = text.expandtabs(4) if "\t" in text else text
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_of(names: Sequence[str], most: int = 5) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def signature(node: Node) -> str:
    """A node's inputs and outputs, to follow its name."""
    if node.kind == "tests":
        return ""
    outputs = f" → {', '.join(node.outputs)}" if node.outputs else ""
    inputs = ", ".join(node.inputs)
    # Brackets would make a block look like a function that the file has.
    return f"({inputs}){outputs}" if node.kind == "function" else f"  {inputs}{outputs}".rstrip()


def shown_status(node: Node, *, applied: bool = False) -> ShownStatus:
    """`applied` is whether the outcome's complete, verified fix has been written."""
    if node.status == "fixed" and not applied:
        return "edited"
    return "passing" if node.status == "suspect" and applied else node.status


def describe_state(node: Node, *, applied: bool = False) -> str:
    return NODE_STATES[shown_status(node, applied=applied)]


def parted(node: Node) -> tuple[list[Node], list[Node]]:
    """The children to show, and those to fold. Where nothing is suspect, none is folded."""
    if not node.leads_somewhere:
        return list(node.children), []
    shown = [child for child in node.children if child.leads_somewhere]
    return shown, [child for child in node.children if not child.leads_somewhere]


def describe_folded(nodes: Sequence[Node]) -> str:
    kinds = [each.kind for node in nodes for each in node.walk()]
    counts = (count(kinds.count(kind), kind) for kind in ("function", "block") if kind in kinds)
    return f"{' and '.join(counts)} not suspected"


def telling_cases(cases: Iterable[Case]) -> list[Case]:
    """Those that went wrong first, then those of failing tests."""
    return sorted(cases, key=lambda case: (not case.wrong, not case.test_failed))


def lead_of(link: Link) -> str:
    """What stands before its value. `a < b = False` would be hard to read."""
    if not link.value:
        return link.name
    return LINK_DEEDS.get(link.name) or f"{link.name} {'→' if ' ' in link.name else '='}"


def describe_link(link: Link) -> str:
    said = f"{lead_of(link)} {shortened(link.value, 100)}".strip()
    return f"{said} ({link.reason})" if link.reason else said


def describe_case(case: Case, *, value_width: int = 40) -> str:
    def short(value: str) -> str:
        return shortened(value, value_width)

    inputs = ", ".join(f"{name}={short(value)}" for name, value in case.inputs.items())
    text = f"({inputs}) → {short(case.actual)}"
    if case.wrong and case.expected is not None:
        text += f", expected {short(case.expected)}"
        text += f"; {case.difference}" if case.difference else ""
    return f"{text} [{ORIGINS[case.origin]}]" + f" [{SIMULATED}]" * case.simulated


def name_of_edit(status: Status, *, refactoring: bool = False) -> str:
    if refactoring:
        return "verified refactoring" if status == "fixed" else "refactoring (not verified)"
    names = {"fixed": "verified fix", "partial": "partial fix"}
    return names.get(status, "suggested edit (not verified)")


def describe_stopped(effect: Stopped) -> str:
    return f"{_DEEDS[effect.action]} {effect.subject}"


def describe_crash(error: Exception) -> str:
    cause = shortened(f"{type(error).__name__}: {error}", 300)
    return f"hierdebug failed because of a bug of its own ({cause})."


def describe_edited_file(file: EditedFile) -> str:
    return f"{file.change} {f'{file.old_file} to ' if file.old_file else ''}{file.file}"


def describe_extent(check: Check) -> str:
    calls = f", {count(check.calls_compared, 'call')} compared" if check.calls_compared else ""
    return count(len(check.files), "file") + calls


def describe_lines(place: Lines) -> str:
    first, last = place.lines
    return f"{place.file}:{first}" + f"-{last}" * (last > first)


def describe_disagreement(found: Disagreement) -> str:
    return (
        f"{found.call}, which no test tries: {found.with_fix} with the fix, "
        f"{found.with_alternative} with the first alternative."
    )


def shell_line(*words: str) -> str:
    """As the user's shell takes them. Of Windows' two, cmd knows only double quotes."""
    return " ".join(map(_quoted_for_windows, words)) if os.name == "nt" else shlex.join(words)


def _quoted_for_windows(word: str) -> str:
    if re.fullmatch(r"[\w./:\\-]+", word):
        return word
    # Backslashes escape only before a quote, the closing one included.
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + ('\\"' if m[2] else ""), word) + '"'
