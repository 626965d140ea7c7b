"""Tries candidates on the nodes' recorded cases, so that most never cost a test run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.recording import RecordedCase
from hierdebug_core._protocol.replies import Answer, EditRefused, Replayed, Steady, UsableCalls
from hierdebug_core._protocol.requests import FunctionEdit, ScreenEdits
from hierdebug_core._runner.runner import Runner
from hierdebug_core._tree.call_graph import Key
from hierdebug_core._verify.candidate import Candidate

_CHUNK = 128
_DOUBT_OF_PLAIN_DATA, _DOUBT_OF_OBJECTS = 0.002, 0.04
_OWN_FAILING, _OWN_PASSING, _BINDING_FAILING, _BINDING_PASSING = 12, 5, 6, 5


@dataclass
class Screening:
    """What the cases say of a candidate. With no usable case, they say nothing."""

    refusal: str = ""
    """The reason of an `EditRefused`."""
    breaks_suite: bool = False
    """It gives another value than a passing test demands."""
    disturbs: bool = False
    """It changes what the node did in a passing test, which that test may not notice."""
    meets_expected: bool = False
    ruled_out: set[str] = field(default_factory=set)
    """The failing tests that it can't fix."""
    changes_outcome: bool = False
    """It changes a value that a failing test checks."""
    gain: float = 0.0
    """How much nearer it brings those values to the expected ones."""
    behaviour: tuple[object, ...] | None = None
    """Equal for candidates that the failing tests can't tell apart."""
    doubt: float = _DOUBT_OF_OBJECTS
    """The chance that the replay misleads."""
    needs_import: bool = False
    """The function is recompiled, so plain code stood in for the edit and can't judge it."""


class Screen:
    """For one version of the code. It remembers which cases can be replayed."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._evidence: Evidence | None = None
        self._cases: dict[Key, list[RecordedCase]] = {}

    def judge(
        self, evidence: Evidence, candidates: Sequence[Candidate], seconds: float
    ) -> dict[Candidate, Screening]:
        if evidence is not self._evidence:
            self._evidence, self._cases = evidence, {}
        groups: dict[Key, list[tuple[Candidate, FunctionEdit]]] = {}
        for each in candidates:
            function, edit = each.draft.function, each.live_edit
            if function and isinstance(edit, FunctionEdit):
                groups.setdefault(function.outermost.key, []).append((each, edit))
        for key in groups.keys() - self._cases.keys():
            self._cases[key] = _cases_for(evidence, key)
        chunks = [
            (key, self._cases[key], dict(group[start : start + _CHUNK]))
            for key, group in groups.items()
            for start in range(0, len(group), _CHUNK)
            if self._cases[key]
        ]
        jobs = [
            ScreenEdits(
                [each.call_of(evidence.suspects[each.function].function) for each in cases],
                list(chunk.values()),
            )
            for _, cases, chunk in chunks
        ]
        rules = evidence.problem.baseline.for_replays
        if all(each.case.test in rules.quiet_tests for _, cases, _ in chunks for each in cases):
            rules = replace(rules, one_at_a_time=False)
        share = self._runner.share_of_a_fork(jobs, rules)
        results = self._runner.run(
            jobs, evidence.version, rules, seconds=seconds, jobs_a_fork=share
        )
        screenings: dict[Candidate, Screening] = {}
        for (key, cases, chunk), result in zip(chunks, results, strict=True):
            read = self._read(evidence, key, cases, result.answers)
            screenings.update(zip(chunk, read, strict=False))
        return screenings

    def _read(
        self, evidence: Evidence, key: Key, cases: list[RecordedCase], answers: list[Answer]
    ) -> list[Screening]:
        if not answers or not isinstance(head := answers[0], UsableCalls):
            # Replaying killed the process. The real tests will have to judge.
            self._cases[key] = []
            return []
        usable = [case for case, works in zip(cases, head.usable, strict=True) if works]
        self._cases[key] = usable
        if not isinstance(last := answers[-1], Steady):
            answers = [*answers, EditRefused("stuck")]
        elif not last.steady:
            self._cases[key] = []
            return []
        whole = _tests_seen_whole(evidence, key, usable)
        screenings = [
            _screening(key, usable, head.distances, whole, evidence.problem.hints, each)
            if isinstance(each, Replayed)
            else Screening(refusal=each.reason)
            for each in answers
            if isinstance(each, Replayed | EditRefused)
        ]
        for screening in screenings:
            screening.doubt = _DOUBT_OF_PLAIN_DATA if head.plain else _DOUBT_OF_OBJECTS
            screening.needs_import = head.recompiled
        return screenings


def _cases_for(evidence: Evidence, key: Key) -> list[RecordedCase]:
    """The node's own cases, and those of any node on which a test makes a demand."""
    by_function = (
        cases for f, cases in evidence.cases_by_function.items() if f in evidence.suspects
    )
    every = [each for cases in by_function for each in cases if each.frozen]
    own = [each for each in every if each.function == key]
    binding = [each for each in every if each.frozen_expected]
    binding.sort(key=lambda each: each.function != key)
    chosen = [
        *[each for each in own if each.is_doubtful][:_OWN_FAILING],
        *[each for each in binding if each.case.wrong][:_BINDING_FAILING],
        *_distinct([each for each in binding if not each.case.wrong])[:_BINDING_PASSING],
        *_distinct([each for each in own if not each.is_doubtful])[:_OWN_PASSING],
    ]
    return list(dict.fromkeys(chosen))


def _tests_seen_whole(evidence: Evidence, key: Key, usable: Sequence[RecordedCase]) -> set[str]:
    """The failing tests in which every doubtful call of the function can be replayed."""
    own = [each for each in evidence.cases_of(key) if each.block is None and each.is_doubtful]
    tests = {each.case.test for each in own} - {e.case.test for e in own if e not in usable}
    return {test for test in tests if (test, key) not in evidence.recording.partial}


def _screening(
    key: Key,
    cases: Sequence[RecordedCase],
    distances: Sequence[float | None],
    seen_whole: set[str],
    hints: frozenset[str],
    answer: Replayed,
) -> Screening:
    screening = Screening()
    unaffected = set(seen_whole)
    behaviour = []
    for recorded, before, (happened, fingerprint, after) in zip(
        cases, distances, answer.calls, strict=True
    ):
        test = recorded.case.test
        binding = recorded.frozen_expected is not None and test not in hints
        if not recorded.is_doubtful:
            screening.breaks_suite |= binding and happened in ("changed", "raised")
            screening.disturbs |= happened != "same"
            continue
        screening.meets_expected |= happened == "expected"
        if recorded.function == key:
            behaviour.append(fingerprint)
            if happened != "same":
                unaffected.discard(test)
        if binding and happened != "expected":
            screening.ruled_out.add(test)
            screening.changes_outcome |= happened == "changed"
            screening.gain += (before or 0.0) - (after or 0.0)
    screening.ruled_out |= unaffected
    if seen_whole:
        screening.behaviour = (key, frozenset(seen_whole), *behaviour)
    return screening


def _distinct(cases: Sequence[RecordedCase]) -> list[RecordedCase]:
    return list({(each.function, each.frozen): each for each in cases}.values())
