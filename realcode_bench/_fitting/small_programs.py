"""MBPP's programs as bugs to learn from.

The corpus holds only released code, where nearly every line already works. Code that was written
a minute ago has other bugs, and a right edit to it changes far more of its behaviour.
"""

import ast
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from itertools import islice
from pathlib import Path
from random import Random

from hierdebug_core import Cancellation
from hierdebug_core._surface.testing import ArgumentMutator
from realcode_bench._bugs.programs import PROGRAM_FILE, ProgramTask
from realcode_bench._bugs.sets import SETS
from realcode_bench._fitting.planted import with_slips

_WITH_A_SLIP, _WRITTEN_WRONG = 120, 30
_VARIED_CALLS = 100
_GROUPS = 5
_COMPARISON = """
import copy
_right = {{}}
exec({program!r}, _right)
for _arguments in {calls!r}:
    try:
        _expected = _right[{name!r}](*copy.deepcopy(_arguments))
    except Exception:
        continue
    assert {name}(*_arguments) == _expected
"""


@dataclass(frozen=True, kw_only=True)
class SmallProgram(ProgramTask):
    package: str
    """They have none, so they are dealt into groups that can be left out together."""


def small_programs(
    data: Path | None, python: str, cancellation: Cancellation
) -> list[SmallProgram]:
    """Right programs with a planted slip, and some that the model which wrote them got wrong."""
    tasks = [each for each in SETS["mbpp"].load(data)[0] if isinstance(each, ProgramTask)]
    Random(0).shuffle(tasks)

    def fails(task: ProgramTask, *, hidden_tests: bool) -> bool:
        return bool(task.failure(task.program, python, cancellation, hidden_tests=hidden_tests))

    def planted() -> Iterator[ProgramTask]:
        for task in map(_judged_by_itself, tasks):
            if not fails(task, hidden_tests=True):
                texts = with_slips(PROGRAM_FILE, task.program, task.entry_point, Random(task.id))
                faulty = (replace(task, id=f"{task.id}-slip", program=text) for text in texts)
                yield from islice((each for each in faulty if fails(each, hidden_tests=False)), 1)

    wrong = (each for each in tasks if fails(each, hidden_tests=False))
    chosen = [*islice(planted(), _WITH_A_SLIP), *islice(wrong, _WRITTEN_WRONG)]
    return [
        SmallProgram(
            **{each.name: getattr(task, each.name) for each in fields(task)},
            package=f"mbpp-{at % _GROUPS}",
        )
        for at, task in enumerate(chosen)
    ]


def _judged_by_itself(task: ProgramTask) -> ProgramTask:
    """Shows all of its tests, and hides a comparison with the program as it is now."""
    seen = list(_arguments_in(task))
    comparison = _COMPARISON.format(
        program=task.program, name=task.entry_point, calls=list(_varied(seen))
    )
    return replace(task, visible_tests=task.all_tests, all_tests=f"{task.all_tests}\n{comparison}")


def _arguments_in(task: ProgramTask) -> Iterator[list[object]]:
    for node in ast.walk(ast.parse(task.all_tests)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == task.entry_point:
            try:
                yield [ast.literal_eval(each) for each in node.args]
            except ValueError:
                continue


def _varied(seen: Sequence[list[object]]) -> Iterator[list[object]]:
    mutator = ArgumentMutator(seen)
    for turn in range(_VARIED_CALLS if seen else 0):
        arguments = deepcopy(seen[turn % len(seen)])
        mutator.mutate(arguments, {})
        yield arguments
