"""Proposes to undo the part of a recent change that broke the failing tests, and says so."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from hierdebug_core._budget import Budget
from hierdebug_core._events import Say
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.history import Change, History
from hierdebug_core._evidence.suspicion import Clue
from hierdebug_core._phrases import first_of
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._propose.proposal import Offer, Proposal, Proposer
from hierdebug_core._propose.undo.experiments import Experiments
from hierdebug_core._propose.undo.intent import sign_of_intent
from hierdebug_core._propose.undo.pieces import Piece, patch_of, pieces_of, with_moves_joined
from hierdebug_core._protocol.replies import Place
from hierdebug_core._runner.runner import Runner
from hierdebug_core._source.functions import function_at
from hierdebug_core._verify.candidate import edited_bodies

# The first turn of trying comes before any guess, since one of those might pass by chance.
_FIRST_TURN, _SECOND_TURN, _SHARE_OF_TIME = 5.0, 0.02, 0.1
_UNCOMMITTED, _COMMITTED, _MEANT = 0.7, 0.6, 0.2
_SMALL_CHANGE_TOKENS = 10
_MOST_PIECES = 200
_BLAME = 8.0


class UndoProposer(Proposer):
    def __init__(
        self,
        runner: Runner,
        history: History,
        say: Say,
        *,
        deduced: Callable[[Evidence], Proposal | None],
    ) -> None:
        """`deduced` gives the edit that follows from the exception, if there is one."""
        self._runner = runner
        self._history = history
        self._say = say
        self._deduced = deduced

    def offers(self, evidence: Evidence, budget: Budget, *, thorough: bool) -> Iterator[Offer]:
        if not thorough or not self._history.changes:
            return
        project = Project.of(evidence.problem, evidence.version.patch, self._history, budget)
        experiments = Experiments(self._runner, evidence, budget)
        steps = _UndoSearch(project, evidence, experiments, self._say).steps()

        def turn(_: Evidence) -> list[Proposal | Clue]:
            # An undo also pleases outdated tests, so it would beat carrying the change through.
            if (deduced := self._deduced(evidence)) and experiments.mends_a_test(deduced.patch):
                return []
            until = budget.seconds_left * (1 - _SHARE_OF_TIME)
            for found in steps:
                if found or budget.is_spent() or budget.seconds_left < until:
                    return found
            return []

        yield Offer(_FIRST_TURN, lambda known: [] if self._deduced(known) else turn(known))
        yield Offer(_SECOND_TURN, turn)


class _UndoSearch:
    def __init__(
        self, project: Project, evidence: Evidence, experiments: Experiments, say: Say
    ) -> None:
        self._project = project
        self._evidence = evidence
        self._experiments = experiments
        self._say = say
        self._ran: dict[Path, set[int]] = {}
        for report in evidence.failing.values():
            for path, lines in report.coverage.lines.items():
                self._ran.setdefault(path, set()).update(lines)

    def steps(self) -> Iterator[list[Proposal | Clue]]:
        """Newest change first. It gives nothing for each try that fails, so that it can pause."""
        for change in self._project.history.changes:
            every = self._pieces(change)
            pieces = [each for each in every if not each.is_prose and self._may_matter(each)]
            yield []
            if not 0 < len(pieces) <= _MOST_PIECES:
                continue
            self._say("search", f"Undoing parts of {change}, to see if it broke the test")
            for undone in self._experiments.attempts(with_moves_joined(pieces)):
                if undone:
                    yield [self._proposal(change, undone, every), *self._clues(change, undone)]
                    return
                yield []

    def _pieces(self, change: Change) -> list[Piece]:
        project, history = self._project, self._project.history
        paths = [
            path for path in sorted(change.paths) if path in self._ran or path in project.imported
        ]
        paths = list(filter(project.workspace.is_editable, paths))
        history.load(change, paths)
        found = []
        for path in paths:
            before, after = history.before(change, path), history.after(change, path)
            if (
                before
                and after
                and before != after
                and self._may_be_read(path, before.text, after.text)
            ):
                found += pieces_of(project.at(path), project.parsed(before), project.parsed(after))
        return found

    def _may_be_read(self, path: Path, before: str, after: str) -> bool:
        """A file of which the tests ran nothing can still give them a constant or a class."""
        names = re.findall(
            r"^[ \t]*(?:class |def |from .* import )?(\w+)", f"{before}\n{after}", re.M
        )
        return (
            path in self._ran
            or path.stem == "__init__"
            or not self._words.isdisjoint({path.stem, *names})
        )

    @cached_property
    def _words(self) -> set[str]:
        """Those of the failing tests, and of the files that they ran."""
        texts = [each.source for each in self._evidence.failures]
        texts += [self._project.at(path).source.text for path in self._ran]
        return set(re.findall(r"\w+", "\n".join(texts)))

    def _may_matter(self, piece: Piece) -> bool:
        """All but the inside of a function that neither the failing tests nor an import ran."""
        function = function_at(piece.source, piece.line)
        if function is None or not self._evidence.problem.can_swap([function]):
            return True
        ran = self._ran.get(piece.source.path, set())
        if not ran.isdisjoint(range(function.first_line, function.last_line + 1)):
            return True
        is_new_function = not piece.old.strip() and function.def_line in piece.lines
        return not is_new_function and not piece.is_in_body

    def _proposal(
        self, change: Change, undone: Sequence[Piece], every: Sequence[Piece]
    ) -> Proposal:
        project, patch = self._project, patch_of(undone)
        places = [
            f"{project.workspace.relative(each.path)}:{line}"
            for each in patch
            for line in each.hunk_lines
        ]
        where = first_of(places)
        note = f"The edit is an undo: the test passes without what {change} did at {where}."
        prior = _COMMITTED if change.commit else _UNCOMMITTED
        if sign := sign_of_intent(project, change, undone, every):
            prior = _MEANT
            note += f" That change looks meant, since {sign}, so the test may be outdated instead."
        else:
            note += " If that change was meant, update the test instead."
        # The more new code an undo throws away, the likelier that mending that code is better.
        lost = _tokens("".join(p.new for p in undone)) - _tokens("".join(p.old for p in undone))
        prior /= max(1, lost.total() / _SMALL_CHANGE_TOKENS)
        return Proposal(
            edits={each.before: each.replacements for each in patch},
            place=Place(undone[0].source.path, undone[0].line),
            functions=edited_bodies(patch),
            prior=prior,
            kind="undo",
            description=f"undid what {change} did at {where}",
            is_deduced=True,
            note=note,
        )

    def _clues(self, change: Change, undone: Sequence[Piece]) -> Iterator[Clue]:
        """These remain if the undo is turned down, as when a newer test needs the change."""
        for piece in undone:
            for line in piece.lines or [piece.line]:
                if suspect := self._evidence.suspect_at.get(Place(piece.source.path, line)):
                    reason = f"the test passes if {change} is undone here"
                    yield Clue(suspect.function, [line], _BLAME, reason)


def _tokens(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+|[^\w\s]", text))
