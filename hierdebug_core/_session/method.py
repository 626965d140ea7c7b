"""Turns the `method` and `without` settings into the parts that a run is made of."""

from dataclasses import replace

from hierdebug_core._events import Say
from hierdebug_core._evidence.history import History
from hierdebug_core._evidence.recording import Recording
from hierdebug_core._model.interface import Model
from hierdebug_core._propose.deduced.proposer import DeducingProposer
from hierdebug_core._propose.edits.proposer import EditProposer
from hierdebug_core._propose.mistakes.proposer import MistakeProposer
from hierdebug_core._propose.model.background import BackgroundProposer
from hierdebug_core._propose.proposal import Proposer
from hierdebug_core._propose.sharing.proposer import SharingProposer
from hierdebug_core._propose.synthesis.proposer import SynthesisProposer
from hierdebug_core._propose.undo.proposer import UndoProposer
from hierdebug_core._runner.runner import Runner
from hierdebug_core._search.search import MOST_EDITS
from hierdebug_core._settings import Settings


class Method:
    def __init__(self, settings: Settings) -> None:
        self._attempts = settings.attempts
        self._is_paper = settings.method == "paper"
        self._without = set(settings.without)
        if "hierarchy" in self._without:
            # Without it there are no nodes to derive tests for.
            self._without.add("derived-tests")
        self.most_edits = 1 if "hierarchy" in self._without else MOST_EDITS
        self.shows_causes = self._without.isdisjoint(("trace", "real-trace"))
        self.converses = not self._is_paper and "real-trace" not in self._without
        self.takes_advice = not self._is_paper and "derived-tests" not in self._without

    @property
    def what_needs_a_model(self) -> str:
        if "real-trace" in self._without:
            return "Simulation"
        if self._is_paper:
            return "The paper's method"
        return "Repair without the edit search" if "edit-search" in self._without else ""

    def keep(self, recording: Recording) -> Recording:
        if "derived-tests" in self._without:
            recording = replace(recording, cases=())
        return replace(recording, traces=(), types={}) if "trace" in self._without else recording

    def proposers(self, runner: Runner, history: History, say: Say) -> list[Proposer]:
        """Those that need no model."""
        if self._is_paper or "edit-search" in self._without:
            return []
        synthesis = [] if "derived-tests" in self._without else [SynthesisProposer(runner, say)]
        deducing = DeducingProposer(history)
        undoing = UndoProposer(runner, history, say, deduced=deducing.answer_to)
        edits = MistakeProposer(), EditProposer()
        return [deducing, undoing, *edits, *synthesis, SharingProposer(runner)]

    def model_proposer(self, model: Model) -> BackgroundProposer:
        from hierdebug_core._propose.model.paper import PaperPlan, PaperProposer
        from hierdebug_core._propose.model.proposer import ModelProposer

        if not self._is_paper:
            return ModelProposer(model, simulate=not self.converses, chats=not self.converses)
        plan = PaperPlan(
            attempts=self._attempts,
            splits="hierarchy" not in self._without,
            derives_tests="derived-tests" not in self._without,
            simulates="trace" not in self._without,
        )
        return PaperProposer(model, plan)
