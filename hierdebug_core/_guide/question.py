"""A recorded call, put so that a person can judge it."""

import re
from dataclasses import dataclass

from hierdebug_core._notes import fitted
from hierdebug_core._phrases import printable, shortened
from hierdebug_core._results import Call, Change

_ONE_LINE = 76
_SUMMARY_WIDTH = 60
# In characters. The inputs share theirs, as do the changes, but each gets enough to be recognised.
_FOR_INPUTS, _FOR_CHANGES, _FOR_RESULT = 200, 200, 280
_OF_SELF, _LEAST_OF_INPUT, _LEAST_OF_CHANGE = 60, 60, 36
_MOST_INPUTS, _MOST_CHANGES = 8, 6
# Cut short, or an object that shows no contents.
_OPAQUE = re.compile(r"…|\.\.\.|<\w+[ .:>]|\b[A-Z]\w*\(\)")

_CODE = ("<function ", "<method ", "<generator ")


@dataclass(frozen=True)
class Question:
    """Is this what the function should do with these inputs?"""

    call: Call

    @property
    def function(self) -> str:
        assert self.call.function
        return self.call.function.function

    @property
    def file(self) -> str:
        assert self.call.function
        return self.call.function.file

    @property
    def line(self) -> int:
        assert self.call.function
        return self.call.function.line

    @property
    def given(self) -> tuple[str, ...]:
        """The call, with an argument on each line unless all fit on one."""
        values = self.call.case.inputs
        width = max(_FOR_INPUTS // max(len(values.keys() - {"self"}), 1), _LEAST_OF_INPUT)
        inputs = [
            f"{name}={fitted(value, _OF_SELF if name == 'self' else width)}"
            for name, value in values.items()
        ]
        name = f"{self.function} around {self.call.wrapped}" if self.call.wrapped else self.function
        lines = [f"{name}({', '.join(inputs)})"]
        if len(lines[0]) > _ONE_LINE and inputs:
            more = ["…"] * (len(inputs) > _MOST_INPUTS)
            arguments = (f"    {each}," for each in (*inputs[:_MOST_INPUTS], *more))
            lines = [f"{name}(", *arguments, ")"]
        return tuple(map(printable, lines))

    @property
    def gave(self) -> tuple[str, ...]:
        """Its result, and what it changed in its arguments."""
        actual, changes = self.call.case.actual, self.call.changes
        lines = [_ending(actual)] if actual != "None" or not changes else []
        width = max(_FOR_CHANGES // max(len(changes), 1), _LEAST_OF_CHANGE)
        lines += (_describe(each, width) for each in changes[:_MOST_CHANGES])
        if len(changes) > _MOST_CHANGES:
            lines.append("and changes more")
        elif actual == "None" and not changes:
            lines[0] += ", and changes none of its arguments"
        return tuple(map(printable, lines))

    @property
    def lines(self) -> tuple[str, ...]:
        return (*self.given, *self.gave)

    @property
    def summary(self) -> str:
        inputs = ", ".join(shortened(value, 24) for value in self.call.case.inputs.values())
        gave = shortened("; ".join(self.gave), _SUMMARY_WIDTH)
        return printable(f"{self.function}({shortened(inputs, _SUMMARY_WIDTH)}) {gave}")


def is_opaque(call: Call) -> bool:
    """Whether it could have gone wrong in a way that the question does not show."""
    if len(call.changes) > _MOST_CHANGES or (call.case.actual == "None" and not call.changes):
        return True
    shown = [call.case.actual, *(change.after or "" for change in call.changes)]
    return any(map(_OPAQUE.search, shown))


def is_hard_to_judge(call: Call) -> bool:
    """Whether what it should do depends on code, which a question does not show."""
    inputs = call.case.inputs.values()
    return bool(call.wrapped) or any(each.startswith(_CODE) for each in inputs)


def _ending(actual: str) -> str:
    if actual.startswith(("raises ", "did not finish")):
        return actual
    verb = "yields" if actual.startswith("yields ") else "returns"
    return f"{verb} {fitted(actual.removeprefix('yields '), _FOR_RESULT)}"


def _describe(change: Change, width: int) -> str:
    was = "" if change.before is None else f" (was {fitted(change.before, min(width, _ONE_LINE))})"
    if change.after is None:
        return f"removes {change.path}{was}"
    deed = f"sets {change.path} to {fitted(change.after, width)}"
    # Among many changes, there is no room for what each replaced.
    return deed + was * (width > _ONE_LINE or len(deed + was) <= _ONE_LINE)
