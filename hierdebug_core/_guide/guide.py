"""Chooses each question so that either answer halves the suspicion, as nearly as one can."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from hierdebug_core._guide.question import Question, is_hard_to_judge, is_opaque
from hierdebug_core._phrases import count
from hierdebug_core._request import Request
from hierdebug_core._results import Call, Culprit, Outcome

Answer = Literal["right", "wrong", "unsure"]

_SURE, _IN_LEAD = 0.85, 0.6
_MOST_QUESTIONS = 12
# What a question has to tell: once answers have put a function in the lead, and before that.
_LEAST_BITS, _LEAST_BITS_IN_DOUBT = 0.1, 0.02
# How likely a call is to be called wrong: if the fault struck within it, and its values can be
# read or not; if the faulty function ran in it but struck elsewhere; and if that did not run.
_SEEN, _SEEN_DIMLY, _STRUCK_AGAIN, _MISTAKEN = 0.93, 0.6, 0.25, 0.005
# Whoever could not judge one call of a function will hardly judge the next, and after one that
# was right the next will hardly be wrong.
_AGAIN_AFTER: Mapping[Answer, float] = {"unsure": 0.3, "right": 0.5, "wrong": 1}
_IF_HARD_TO_JUDGE = 0.3

_AFTER_FILE = re.compile(r"::.*|(:\d+)+$")

_Strike = tuple[int, Culprit]
"""A faulty function, and the position of the call in which it made the test fail."""


@dataclass(frozen=True)
class Guide:
    """An answer makes a new guide. Answers only shift the odds, so one slip can be outweighed."""

    outcome: Outcome
    """Of a `guide` request."""
    answers: tuple[tuple[int, Answer], ...] = ()
    """With the position of each call."""

    @cached_property
    def question(self) -> Question | None:
        """None once the guide has ended."""
        return None if self._next is None else Question(self.outcome.calls[self._next])

    def answer(self, answer: Answer) -> "Guide":
        if self._next is None:
            return self
        return replace(self, answers=(*self.answers, (self._next, answer)))

    @property
    def asked(self) -> int:
        return len(self.answers)

    @cached_property
    def shares(self) -> Mapping[Culprit, float]:
        """Of the suspicion that is left, the largest first."""
        shares: dict[Culprit, float] = {}
        for (_, culprit), odds in self._odds.items():
            shares[culprit] = shares.get(culprit, 0) + odds
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    @property
    def culprit(self) -> Culprit | None:
        return next(iter(self.shares), None)

    @property
    def conclusion(self) -> str:
        if (culprit := self.culprit) is None:
            return "No call of the project's functions was recorded, so there is nothing to ask."
        place = f"{culprit.function} ({culprit.file}:{culprit.line})"
        if len(self.shares) == 1:
            return f"The only suspect is {place}, so there is nothing to ask."
        if not (judged := self._judged):
            return f"The likeliest place is {place}, going by the tests alone."
        verb = "points" if judged == 1 else "point"
        lead = f"Your {count(judged, 'answer').removeprefix('1 ')} {verb} to {place}"
        if self.shares[culprit] >= _SURE:
            return f"{lead}."
        return f"{lead}, though {list(self.shares)[1].function} is not ruled out."

    def repair(self, request: Request) -> Request:
        """A search that keeps to the culprit and what that calls, if an answer points there."""
        request, culprit = replace(request, action="fix"), self.culprit
        if culprit is None or not self._judged:
            return request
        path = self.outcome.root / culprit.file
        chosen = (request.folder / _AFTER_FILE.sub("", request.target or "")).resolve()
        # These are evaluated in the target's module, so the target has to stay in it.
        if (request.expect or request.call) and chosen != path.resolve():
            return request
        tests = request.tests
        if request.target and not tests:
            # If the target named tests, it said what has to be fixed.
            files = {
                t.id: self.outcome.root / t.id.partition("::")[0] for t in self.outcome.failing
            }
            tests = tuple(
                test for test, file in files.items() if file.resolve().is_relative_to(chosen)
            )
        return replace(request, target=f"{path}:{culprit.line}", tests=tests)

    @property
    def _judged(self) -> int:
        return sum(answer != "unsure" for _, answer in self.answers)

    @cached_property
    def _next(self) -> int | None:
        # Whoever wants to be asked knows something that the tests don't, however sure those are.
        share = max(self.shares.values()) if self._judged else 0
        if share >= _SURE or self.asked >= _MOST_QUESTIONS:
            return None
        calls = self.outcome.calls
        closed = {_look(calls[at]) for at in self._verdicts}
        again: dict[Culprit | None, float] = defaultdict(lambda: 1)
        for at, answer in self.answers:
            again[calls[at].function] *= _AGAIN_AFTER[answer]
        worth = {
            at: self._bits_from(at)
            * again[call.function]
            * (_IF_HARD_TO_JUDGE if is_hard_to_judge(call) else 1)
            for at, call in enumerate(calls)
            if call.function and _look(call) not in closed
        }
        best = max(worth, key=worth.__getitem__, default=None)
        least = _LEAST_BITS if share >= _IN_LEAD else _LEAST_BITS_IN_DOUBT
        return best if best is not None and worth[best] >= least else None

    @cached_property
    def _verdicts(self) -> Mapping[int, Answer]:
        """The user's, and those that the test itself has given."""
        known: dict[int, Answer] = {
            at: "wrong" if call.case.wrong else "right"
            for at, call in enumerate(self.outcome.calls)
            if call.case.expected is not None
        }
        return known | dict(self.answers)

    @cached_property
    def _odds(self) -> Mapping[_Strike, float]:
        calls = self.outcome.calls
        odds = {
            (at, culprit): weight
            for at, call in enumerate(calls)
            for culprit, weight in call.suspicion.items()
        }
        for asked, answer in self._verdicts.items():
            if answer == "unsure":
                continue
            for strike, chance in self._chances_of_wrong(asked, odds).items():
                odds[strike] *= chance if answer == "wrong" else 1 - chance
        total = sum(odds.values())
        return {strike: each / total for strike, each in odds.items() if each > 0}

    def _bits_from(self, asked: int) -> float:
        """How much the answer would tell of which function is at fault: at most 1."""
        wrong: dict[Culprit, float] = dict.fromkeys(self.shares, 0.0)
        for strike, chance in self._chances_of_wrong(asked, self._odds).items():
            wrong[strike[1]] += self._odds[strike] * chance
        noise = sum(share * _entropy(wrong[each] / share) for each, share in self.shares.items())
        return _entropy(sum(wrong.values())) - noise

    def _chances_of_wrong(self, asked: int, odds: Mapping[_Strike, float]) -> dict[_Strike, float]:
        calls, inside = self.outcome.calls, self._inside[asked]
        ran = {culprit for at in inside for culprit in calls[at].suspicion}
        seen = _SEEN_DIMLY if is_opaque(calls[asked]) else _SEEN
        again = _STRUCK_AGAIN * seen
        return {
            (at, culprit): seen if at in inside else again if culprit in ran else _MISTAKEN
            for at, culprit in odds
        }

    @cached_property
    def _inside(self) -> list[set[int]]:
        """For each call: itself, those that it led to, and the same for calls that read alike."""
        calls = self.outcome.calls
        inside = [{at} for at in range(len(calls))]
        for at in reversed(range(len(calls))):
            if (caller := calls[at].caller) is not None:
                inside[caller] |= inside[at]
        alike: dict[object, set[int]] = {}
        for call, own in zip(calls, inside, strict=True):
            alike.setdefault(_look(call), set()).update(own)
        return [alike[_look(call)] for call in calls]


def _look(call: Call) -> object:
    inputs = tuple(call.case.inputs.items())
    return call.function, call.wrapped, inputs, call.case.actual, call.changes


def _entropy(chance: float) -> float:
    return -sum(each * math.log2(each) for each in (chance, 1 - chance) if 0 < each < 1)
