"""The tree of versions: tries a branch's candidates, and keeps those that help as its children."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from hierdebug_core._budget import Budget
from hierdebug_core._events import Say
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.gathering import Gatherer
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._propose.proposal import Proposer
from hierdebug_core._protocol.replies import Place
from hierdebug_core._runner.runner import Runner
from hierdebug_core._search.branch import Branch
from hierdebug_core._search.frontier import Frontier, Gain
from hierdebug_core._search.queue import Scored
from hierdebug_core._search.scheduling import best_children
from hierdebug_core._tree.outline import build_outlines, node_id
from hierdebug_core._verify.trial import Trial
from hierdebug_core._verify.trials import Trials, seconds_for_first_look

_FIRST_WAVE, _LARGEST_WAVE = 64, 512
_EXAMINED_AT_ONCE = 8
_WAVE_SECONDS = 6.0
_OPEN_GUESSES = 24


class Response(IntEnum):
    """The most that any edit of a line has done. The last three are as in `Gain`."""

    PASSES = auto()
    """It fixes a test, and breaks none of those that were tried."""
    FIXES = auto()
    NEARER = auto()
    DIFFERS = auto()


@dataclass(frozen=True, kw_only=True)
class SearchParts:
    runner: Runner
    gatherer: Gatherer
    proposers: Sequence[Proposer]
    budget: Budget
    say: Say
    secrets: Secrets


class VersionTree:
    def __init__(
        self, parts: SearchParts, evidence: Evidence, on_kept: Callable[["VersionTree"], None]
    ) -> None:
        """`on_kept` is called whenever another branch has become the `furthest`."""
        self._parts = parts
        self._on_kept = on_kept
        self.problem = problem = evidence.problem
        """Replaced when the gate has learnt more."""
        self.trials = Trials(parts.runner, parts.budget)
        self.root = Branch(failing=list(evidence.failing))
        self._open(self.root, evidence)
        self.furthest: Branch | None = None
        self._gains: dict[Place, Gain] = {}
        outlines = build_outlines(problem.roots, problem.graph)
        walk = (each.function.key for outline in outlines for each in outline.walk())
        self._bottom_up = {key: position for position, key in enumerate(walk)}

    @property
    def evidence(self) -> Evidence:
        """About the unchanged code, with all that the search has added."""
        return self.frontier_of(self.root).queue.evidence

    @property
    def responses(self) -> dict[Place, Response]:
        """The lines of the unchanged code at which an edit did something for a failing test."""
        found = {place: Response[gain.name] for place, gain in self._gains.items()}
        for child in self.root.children:
            if child.gain == Gain.FIXES and child.failing is not None and not child.dead:
                found[_edited_place(child)] = Response.PASSES
        return found

    def step(self, branch: Branch) -> None:
        if branch.failing is None:
            self._examine([branch])
            return
        frontier = self.frontier_of(branch)
        each_seconds = seconds_for_first_look(self.problem.baseline, branch.failing)
        affordable = max(_EXAMINED_AT_ONCE, int(_WAVE_SECONDS / max(each_seconds, 0.001)))
        size = min(_FIRST_WAVE << frontier.waves, _LARGEST_WAVE, affordable)
        wave = frontier.queue.take(min(size, self._parts.budget.candidates_left))
        children = self.try_wave(branch, sorted(wave, key=self._position))
        if not branch.guesses and not any(c.gain == Gain.FIXES and not c.dead for c in children):
            # An edit that fixed only some tests is often on the right line, but the wrong one.
            branch.has_stalled = True
            for parent, edit in zip(branch.ancestors(), branch.edits, strict=True):
                if parent.frontier:
                    parent.frontier.queue.hasten(edit.draft.place)

    def try_wave(self, branch: Branch, wave: Sequence[Scored]) -> list[Branch]:
        if not wave:
            return []
        if function := max(wave, key=lambda each: each.score).draft.function:
            message = f"Repairing {function.qualname}: {self._parts.budget.tried} candidates tried"
            self._parts.say("search", message, node_id(self.problem.workspace, function))
        children = [
            Branch(branch, candidate, gain, nearness)
            for candidate, gain, nearness in self.frontier_of(branch).try_wave(wave)
            if gain == Gain.FIXES or not _edits_a_line_again(branch, candidate)
        ]
        for child in children if branch is self.root else ():
            place = _edited_place(child)
            self._gains[place] = min(child.gain, self._gains.get(place, child.gain))
        branch.children += children
        fixing = [child for child in children if child.gain == Gain.FIXES]
        fixing.sort(key=lambda child: (-child.nearness, -child.score))
        self._examine(fixing[:_EXAMINED_AT_ONCE])
        branch.children = best_children(branch)
        return children

    def frontier_of(self, branch: Branch) -> Frontier:
        if branch.frontier is not None:
            return branch.frontier
        evidence = self._parts.gatherer.of_version(
            self.evidence,
            self.problem,
            branch.version,
            branch.failing or (),
            traced=not branch.guesses,
            seconds=self._parts.budget.seconds_left,
        )
        self._close_a_guess()
        return self._open(branch, evidence)

    def _open(self, branch: Branch, evidence: Evidence) -> Frontier:
        parts, thorough = self._parts, not branch.guesses
        offers = (
            offer
            for proposer in parts.proposers
            for offer in proposer.offers(evidence, parts.budget, thorough=thorough)
        )
        branch.suspicion = max(1.0, sum(sum(s.lines.values()) for s in evidence.suspects.values()))
        branch.frontier = Frontier(
            parts.runner, self.trials, parts.budget, evidence, offers, thorough=thorough
        )
        return branch.frontier

    def _close_a_guess(self) -> None:
        """Each frontier holds thousands of edits, so only the most hopeful guesses keep theirs."""
        hopes = {
            branch: branch.score * branch.frontier.queue.best_score
            for branch in self.root.living()
            if branch.frontier and branch.guesses
        }
        if len(hopes) >= _OPEN_GUESSES:
            weakest = min(hopes, key=hopes.__getitem__)
            weakest.frontier, weakest.is_closed = None, True

    def _examine(self, siblings: Sequence[Branch]) -> None:
        parent = siblings[0].parent if siblings else None
        if parent is None or parent.failing is None:
            return
        candidates = [branch.edits[-1] for branch in siblings]
        trials = self.trials.examine(self.problem, parent.version, parent.failing, candidates)
        for branch, trial in zip(siblings, trials, strict=True):
            if not isinstance(trial, Trial) or trial.result in ("invalid", "stopped", "breaks"):
                branch.dead = True
                continue
            branch.failing = [test for test in parent.failing if test not in trial.now_passing]
            if trial.now_passing:
                branch.gain, branch.nearness = Gain.FIXES, len(trial.now_passing)
            elif branch.gain == Gain.FIXES:
                branch.dead = True
        parent.children = best_children(parent)
        kept = (b for b in self.root.living() if b.failing is not None and b.gain == Gain.FIXES)
        furthest = min(kept, key=lambda branch: (len(branch.failing or ()), -branch.score))
        if furthest is not self.furthest:
            self.furthest = furthest
            self._on_kept(self)

    def _position(self, candidate: Scored) -> int:
        function = candidate.draft.function
        return self._bottom_up.get(function.key, 0) if function else len(self._bottom_up)


def _edited_place(branch: Branch) -> Place:
    draft = branch.edits[-1].draft
    return draft.constant.place if draft.constant else draft.place


def _edits_a_line_again(branch: Branch, candidate: Scored) -> bool:
    """That is a long way round to an edit that was tried, or else is implausible."""
    path, line = candidate.draft.place
    change = branch.version.patch.change_to(path)
    return bool(change and any(line in hunk.new for hunk in change.hunks))
