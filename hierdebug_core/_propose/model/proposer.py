"""Repairs written by a model, children before parents, for as long as they are wanted."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from hierdebug_core._evidence.situation import SuspectFunction
from hierdebug_core._model.interface import Model
from hierdebug_core._propose.model.background import Attempt, BackgroundProposer
from hierdebug_core._propose.model.body import Body
from hierdebug_core._propose.model.portfolio import Portfolio
from hierdebug_core._propose.model.prompts import call_text
from hierdebug_core._propose.model.rewriting import Rewriting
from hierdebug_core._propose.model.simulation import simulate_trace
from hierdebug_core._propose.model.variants import BodyVariants
from hierdebug_core._propose.proposal import Proposal
from hierdebug_core._source.text import with_line_feeds

_FIRST_SUSPECTS = 3
_MOST_SUSPECTS = 8
_SEEDS_A_ROUND = 100
_LONGEST_PAUSE_SECONDS = 10


class ModelProposer(BackgroundProposer):
    def __init__(self, model: Model, *, simulate: bool = False, chats: bool = True) -> None:
        """With `simulate`, the model is shown its own dry run in place of the real trace.

        `chats` is for runs without real values, which have no conversation about the whole bug.
        """
        super().__init__()
        self._chats = chats
        self._simulate = simulate
        self._model = model
        self._seeds = itertools.count(1, _SEEDS_A_ROUND)

    def _think(self, attempt: Attempt) -> Iterator[Proposal]:
        if not (self._chats or self._model.abilities.can_continue):
            return
        suspects = [suspect for suspect in attempt.situation.suspects if suspect.function.node]
        if self._simulate:
            suspects = [self._with_dry_run(each, attempt) for each in suspects[:_FIRST_SUSPECTS]]
        repairs = [_Repair(self._model, attempt, suspect) for suspect in suspects[:_MOST_SUSPECTS]]
        empty_rounds = 0
        for number in itertools.count() if repairs else ():
            empty_rounds += 1
            # The most suspect functions, and one more with each round. Children come first.
            due = repairs[: _FIRST_SUSPECTS + number]
            for repair in sorted(due, key=lambda repair: -repair.suspect.depth):
                if attempt.dropped.is_set():
                    return
                with attempt.surviving_a_fault():
                    for proposal in repair.round(next(self._seeds), chats=self._chats):
                        empty_rounds = 0
                        yield proposal
            # A model that only repeats itself should not run up a bill at full speed.
            attempt.dropped.wait(min(max(empty_rounds - 1, 0) ** 2 / 4, _LONGEST_PAUSE_SECONDS))

    def _with_dry_run(self, suspect: SuspectFunction, attempt: Attempt) -> SuspectFunction:
        case = next((case for case in suspect.cases if case.test_failed), None)
        trace = simulate_trace(
            self._model,
            suspect.function,
            file=suspect.function.source.path.name,
            call_or_test=call_text(suspect.function.name, case.inputs) if case else "",
            stop=attempt.dropped.is_set,
        )
        return replace(suspect, steps=trace.steps)


class _Repair:
    """The work on one function."""

    def __init__(self, model: Model, attempt: Attempt, suspect: SuspectFunction) -> None:
        self.suspect = suspect
        self._model = model
        self._attempt = attempt
        self._candidates = BodyVariants(Body(suspect.function), suspect.lines)
        self._rewriting = Rewriting(model, attempt, suspect, self._candidates)
        self._portfolio = Portfolio(
            model, self._candidates.body, suspect, attempt.situation.failures
        )
        self._rounds = itertools.count()

    def round(self, seed: int, *, chats: bool) -> Iterator[Proposal]:
        abilities = self._model.abilities
        number = next(self._rounds)
        if chats and abilities.is_strong:
            yield from self._rewriting.turn(seed)
            yield from self._rewriting.turn(seed + 1)
        if abilities.can_continue:
            questions = self._portfolio.round(number, seed)
            asked = [question.prompt for question in questions]
            for reply in self._model.sample(asked, self._attempt.dropped.is_set):
                question, text = questions[reply.index], with_line_feeds(reply.whole_lines)
                if text.strip():
                    yield from self._candidates.from_continuation(
                        question.start + text, kind=question.kind
                    )
