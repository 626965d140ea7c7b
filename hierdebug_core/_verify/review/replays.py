"""Watches an edit of any shape on calls like the tests', whether or not a test fails."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hierdebug_core._evidence.baseline import Baseline
from hierdebug_core._evidence.recording import RecordedCase
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._protocol.replies import Outcomes, VariedCalls
from hierdebug_core._protocol.requests import CompareEdits, RepeatCalls
from hierdebug_core._runner.runner import ORIGINAL, Runner, Version
from hierdebug_core._source.functions import Function
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.workspace import Contents
from hierdebug_core._verify.candidate import edited_bodies
from hierdebug_core._verify.review.behaviour import (
    INPUTS,
    Behaviour,
    Input,
    Row,
    behaviour_from,
    edit_in,
)

Seeds = Mapping[Function, Sequence[RecordedCase]]


def behaviour_on(
    runner: Runner,
    secrets: Secrets,
    baseline: Baseline,
    seeds: Seeds,
    version: Version,
    files: Contents,
) -> Behaviour | None:
    """`files` hold the edit, for a version that has to be imported. Raises `StartFailed`."""
    if not seeds or baseline.is_connected:
        return None
    edited = () if version.imported else edited_bodies(version.patch)
    rivals = [[edit_in(each, side) for each in edited] for side in (ORIGINAL, version)]
    jobs = [
        CompareEdits([each.call_of(function) for each in cases], rivals if edited else [], INPUTS)
        for function, cases in seeds.items()
    ]
    results = runner.run(jobs, ORIGINAL, baseline.for_made_up_calls)
    parts, inputs, frozen = [], [], []
    for (function, cases), result in zip(seeds.items(), results, strict=True):
        if not (result.answers and isinstance(varied := result.answers[0], VariedCalls)):
            continue
        shown = [replace(each, case=secrets.hide(each.case)) for each in cases]
        made = [Input(function, text, shown[at], is_new) for at, is_new, text in varied.calls]
        match result.answers[1:]:
            case [Outcomes() as before, Outcomes() as after]:
                parts.append(behaviour_from(made, before, after))
            case _ if made:
                inputs.append(made)
                frozen.append(varied.frozen)
    if inputs:
        old, new = (
            _repeated(runner, baseline, inputs, frozen, *side)
            for side in ((ORIGINAL, {}), (version, files))
        )
        both = zip(inputs, old, new, strict=True)
        parts += (_loadable(behaviour_from(made, a, b)) for made, a, b in both if a and b)
    rows = [row for part in parts for row in part.rows]
    rows = [row for row in rows if not _lacks_new_attribute(row, version.patch)]
    # A branch is dead only if the calls of no function take it.
    return Behaviour(rows, min(part.dead_branches for part in parts)) if rows else None


def _repeated(
    runner: Runner,
    baseline: Baseline,
    inputs: Sequence[Sequence[Input]],
    frozen: Sequence[Sequence[str]],
    version: Version,
    files: Contents,
) -> list[Outcomes | None]:
    """Both sides run in a new process of one copy, so that only the edit tells them apart."""
    jobs = []
    for made, arguments in zip(inputs, frozen, strict=True):
        function = made[0].function
        change = version.patch.change_to(function.source.path)
        function = (change and change.function_after(function)) or function
        jobs.append(
            RepeatCalls(str(function.source.path), function.name, function.first_line, arguments)
        )
    guard = baseline.for_made_up_calls.guard
    with runner.on_real_files((), guard, (), files, may_fork=True) as worker:
        results = worker.run(jobs, guard)
    return [next((a for a in each.answers if isinstance(a, Outcomes)), None) for each in results]


def _loadable(behaviour: Behaviour) -> Behaviour:
    """Arguments whose class has moved can't be loaded, which looks like a call that never ends."""
    unfit = {
        call.seed for call, _, new in behaviour.rows if not call.varied and new.kind == "Stuck"
    }
    return replace(behaviour, rows=[row for row in behaviour.rows if row.call.seed not in unfit])


def _lacks_new_attribute(row: Row, patch: Patch) -> bool:
    """An object that the old code made does not have what the new code gives its own."""
    missing = re.match(r"raises AttributeError: .* has no attribute '(\w+)", row.new.text)
    if missing is None or not row.differs:
        return False
    added = (c.after.lines[line - 1] for c in patch for hunk in c.hunks for line in hunk.new)
    return any(re.search(rf"\b{missing[1]}\w*\s*(: *\w|=[^=])", line) for line in added)
