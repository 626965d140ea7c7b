"""Tries candidates on one version of the code: first on the nodes' cases, then on real tests."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._propose.proposal import Offer
from hierdebug_core._runner.runner import Runner
from hierdebug_core._search.queue import Queue, Scored
from hierdebug_core._verify.screening import Screen, Screening
from hierdebug_core._verify.trial import FURTHER, NEARER, Trial
from hierdebug_core._verify.trials import Trials, Unjudged, first_tests

_DOUBT_OF_STAND_IN = 0.0003


class Gain(IntEnum):
    """What an edit did for the failing tests."""

    FIXES = 0
    NEARER = 1
    """A test gets further, or its value comes nearer to the expected one."""
    DIFFERS = 2
    """A test fails in another way, as when one bug masks another."""


class Helpful(NamedTuple):
    candidate: Scored
    gain: Gain
    nearness: float
    """For one that fixes tests, how many."""


class Frontier:
    def __init__(
        self,
        runner: Runner,
        trials: Trials,
        budget: Budget,
        evidence: Evidence,
        offers: Iterable[Offer],
        *,
        thorough: bool,
    ) -> None:
        self._trials = trials
        self._budget = budget
        self._thorough = thorough
        self._screen = Screen(runner)
        self._fixes_of: dict[object, float] = {}
        """For each way of behaving that has been tried, how many tests it fixed."""
        self._got_further: set[object] = set()
        """The ways of behaving with which a test went on to code that was not recorded."""
        self.queue = Queue(evidence, offers, budget)
        self.waves = 0

    def try_wave(self, wave: Sequence[Scored]) -> list[Helpful]:
        self.waves += 1
        self._budget.tried += sum(not each.screened for each in wave)
        unscreened = [each for each in wave if not each.screened]
        screenings = self._screen.judge(self.queue.evidence, unscreened, self._budget.seconds_left)
        found = self._try_rebindings([each for each in wave if each.rebinding])
        # Of the candidates that the failing tests can't tell apart, one is tried for all.
        first: dict[Scored, object] = {}
        twins: dict[Scored, Screening] = {}
        for candidate in (each for each in wave if not each.rebinding):
            if (screening := screenings.get(candidate)) is None:
                first[candidate] = None
                continue
            features = candidate.features._replace(disturbs=screening.disturbs)
            candidate = replace(candidate, features=features, screened=True)
            if screening.needs_import and screening.refusal != "invalid":
                is_hopeful = self._may_fix(candidate, screening) and not screening.breaks_suite
                doubt = 1 if is_hopeful and screening.refusal != "stuck" else _DOUBT_OF_STAND_IN
                self._defer(replace(candidate, needs_import=True), doubt)
                continue
            if screening.refusal == "invalid" or screening.breaks_suite:
                continue
            if screening.refusal == "stuck" or not self._may_fix(candidate, screening):
                if screening.changes_outcome:
                    found.append(_nearer(candidate, screening.gain))
                else:
                    self._defer(candidate, screening.doubt)
            elif screening.behaviour and screening.behaviour in self._fixes_of:
                twins[candidate] = screening
            else:
                first[candidate] = screening.behaviour
                self._fixes_of[screening.behaviour] = 0
        trials = self._trials.first_look(self.queue.evidence, list(first))
        for (candidate, behaviour), trial in zip(first.items(), trials, strict=True):
            if trial is Unjudged.NEEDS_IMPORT:
                self.queue.add(replace(candidate, needs_import=True, screened=True))
            elif isinstance(trial, Trial) and trial.now_passing:
                found.append(Helpful(candidate, Gain.FIXES, len(trial.now_passing)))
                self._fixes_of[behaviour] = len(trial.now_passing)
            elif isinstance(trial, Trial) and trial.nearness is not None:
                found.append(_nearer(candidate, trial.nearness))
                if trial.nearness >= FURTHER:
                    self._got_further.add(behaviour)
        for candidate, screening in twins.items():
            if fixes := self._fixes_of[screening.behaviour]:
                found.append(Helpful(candidate, Gain.FIXES, fixes))
            elif screening.behaviour in self._got_further:
                # The test's later calls may tell it from the one that was tried.
                self.queue.push(candidate, candidate.score)
            else:
                self._defer(candidate, screening.doubt)
        return found

    def _try_rebindings(self, wave: Sequence[Scored]) -> list[Helpful]:
        """Gives the edits whose stand-ins fix a test, and queues the others for a real import."""
        found = []
        for each, trial in zip(
            wave, self._trials.first_look(self.queue.evidence, wave), strict=True
        ):
            edit = replace(each, rebinding=None, needs_import=True, screened=True)
            if isinstance(trial, Trial) and trial.now_passing:
                found.append(Helpful(edit, Gain.FIXES, len(trial.now_passing)))
            else:
                self._defer(edit, 1 if trial is Unjudged.NEEDS_IMPORT else _DOUBT_OF_STAND_IN)
        return found

    def _may_fix(self, candidate: Scored, screening: Screening) -> bool:
        tests = first_tests(candidate, self.queue.evidence)
        return screening.meets_expected or not screening.ruled_out.issuperset(tests)

    def _defer(self, candidate: Scored, doubt: float) -> None:
        """For one that the cases speak against. A replay can err, so it gets a late turn."""
        if self._thorough:
            self.queue.push(candidate, candidate.score * doubt)


def _nearer(candidate: Scored, nearness: float) -> Helpful:
    return Helpful(candidate, Gain.NEARER if nearness > NEARER else Gain.DIFFERS, nearness)
