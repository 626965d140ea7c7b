"""Watches patches that pass the tests on inputs that the tests never try."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import NamedTuple

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.recording import RecordedCase
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._protocol.replies import Outcomes, VariedCalls
from hierdebug_core._protocol.requests import CompareEdits, FunctionEdit
from hierdebug_core._results import ChangedCall
from hierdebug_core._runner.jobs import function_edit
from hierdebug_core._runner.runner import ORIGINAL, Runner, Version
from hierdebug_core._source.functions import Function
from hierdebug_core._tree.call_graph import Key
from hierdebug_core._verify.candidate import edited_bodies

INPUTS = 60
_CALLS_SHOWN = 3
_FAILING_SEEDS, _PASSING_SEEDS = 6, 6


class Input(NamedTuple):
    function: Function
    arguments: str
    seed: RecordedCase
    varied: bool
    """False for the recorded call itself."""

    @property
    def text(self) -> str:
        return f"{self.function.qualname}({self.arguments})"

    @property
    def may_be_shown(self) -> bool:
        """A variation of a secret would escape the mask."""
        return not self.seed.case.private


class Seen(NamedTuple):
    fingerprint: int
    kind: str
    """The result's class, or `raises`, or `Stuck`."""
    text: str

    @property
    def returns(self) -> bool:
        return self.kind not in ("raises", "Stuck")


class Row(NamedTuple):
    call: Input
    old: Seen
    new: Seen

    @property
    def differs(self) -> bool:
        return self.old.fingerprint != self.new.fingerprint


@dataclass(frozen=True)
class Behaviour:
    """How a patch behaves beside the unchanged code."""

    rows: Sequence[Row]
    """Each input, with what the unchanged code and the patch make of it."""
    dead_branches: int
    """How many conditions and loops that went both ways now only ever go one."""

    @property
    def shows_the_edit(self) -> bool:
        """Not if the fault needs what a replay lacks, such as earlier calls or a test's mocks."""
        return any(row.differs for row in self.rows)

    def by_call(self) -> Mapping[tuple[Key, str], Seen]:
        return {(call.function.key, call.arguments): new for call, _, new in self.rows}

    def errors_of_failing_calls(self) -> set[int]:
        """The fingerprints of what the unchanged code raised in the failing tests' own calls."""
        own = (row for row in self.rows if row.call.seed.is_doubtful and not row.call.varied)
        return {row.old.fingerprint for row in own if not row.old.returns}

    def changes(self) -> list[ChangedCall]:
        """A few calls that no test makes and whose results differ, as unlike as can be."""
        shown: dict[object, Row] = {}
        for row in simplest_first(each for each in self.rows if each.call.varied and each.differs):
            if row.old.text != row.new.text:
                shown.setdefault((row.call.seed, row.old.kind, row.new.kind), row)
        return [
            ChangedCall(call=call.text, before=old.text, after=new.text)
            for call, old, new in list(shown.values())[:_CALLS_SHOWN]
        ]


def simplest_first(rows: Iterable[Row]) -> list[Row]:
    """Those that may be shown."""
    return sorted((row for row in rows if row.call.may_be_shown), key=lambda r: len(r.call.text))


def behaviours_of(
    runner: Runner, secrets: Secrets, evidence: Evidence, versions: Sequence[Version]
) -> list[Behaviour | None]:
    """`evidence` is of the unchanged code. None stands for a version that can't be watched."""
    baseline = evidence.problem.baseline
    groups: dict[tuple[Function, ...], list[Version]] = {}
    for version in () if baseline.is_connected else versions:
        if not version.imported and (edited := edited_bodies(version.patch)):
            groups.setdefault(edited, []).append(version)
    functions = {key: suspect.function for key, suspect in evidence.suspects.items()}
    seeds = {edited: _seeds(evidence, edited) for edited in groups}
    jobs = {
        edited: CompareEdits(
            [each.call_of(functions[each.function]) for each in seeds[edited]],
            [[edit_in(each, version) for each in edited] for version in (ORIGINAL, *group)],
            INPUTS,
        )
        for edited, group in groups.items()
        if seeds[edited]
    }
    found: dict[Version, Behaviour] = {}
    results = runner.run(list(jobs.values()), ORIGINAL, baseline.for_made_up_calls)
    for edited, result in zip(jobs, results, strict=True):
        match result.answers:
            case [VariedCalls(calls), Outcomes() as before, *answers]:
                shown = [replace(each, case=secrets.hide(each.case)) for each in seeds[edited]]
                inputs = [
                    Input(functions[shown[at].function], text, shown[at], varied)
                    for at, varied, text in calls
                ]
                for version, after in zip(groups[edited], answers, strict=False):
                    if isinstance(after, Outcomes):
                        found[version] = behaviour_from(inputs, before, after)
    return [found.get(version) for version in versions]


def behaviour_from(inputs: Sequence[Input], before: Outcomes, after: Outcomes) -> Behaviour:
    rows = zip(inputs, before.outcomes, after.outcomes, strict=True)
    return Behaviour(
        [Row(call, Seen(*old), Seen(*new)) for call, old, new in rows if old and new],
        min(after.one_way - before.one_way, before.both_ways - after.both_ways),
    )


def edit_in(function: Function, version: Version) -> FunctionEdit:
    change = version.patch.change_to(function.source.path)
    after = change.function_after(function) if change else None
    return replace(function_edit(function, ()), text=(after or function).text)


def _seeds(evidence: Evidence, edited: Sequence[Function]) -> list[RecordedCase]:
    """The recorded calls to vary: in turn those of the roots and of the edited functions.

    On the roots' calls, patches to different functions can be compared.
    """
    suspects = evidence.suspects
    roots = [key for key, suspect in suspects.items() if suspect.depth == 0]
    entries, own = (
        [each for key in keys if key in suspects for each in evidence.cases_of(key) if each.frozen]
        for keys in (roots, [function.key for function in edited])
    )
    mixed = (each for pair in zip_longest(entries, own) for each in pair if each)
    distinct = list({(each.function, each.frozen): each for each in mixed}.values())
    failing = [each for each in distinct if each.is_doubtful]
    passing = [each for each in distinct if not each.is_doubtful]
    return [*failing[:_FAILING_SEEDS], *passing[:_PASSING_SEEDS]]
