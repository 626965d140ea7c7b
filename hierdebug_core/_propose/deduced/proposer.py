"""Offers the answers to the failures' exceptions, before any guess is tried."""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from functools import partial
from pathlib import Path

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.history import Change, History
from hierdebug_core._phrases import count, first_of
from hierdebug_core._propose.deduced.answer import Answer
from hierdebug_core._propose.deduced.arguments import changed_signature
from hierdebug_core._propose.deduced.project import Project
from hierdebug_core._propose.deduced.reading import answers_to, places_of
from hierdebug_core._propose.deduced.signatures import Callee
from hierdebug_core._propose.proposal import Offer, Proposal, Proposer
from hierdebug_core._protocol.replies import FailureReport, Place
from hierdebug_core._source.functions import FunctionNode, functions_in
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import Patch
from hierdebug_core._tree.call_graph import Key
from hierdebug_core._verify.candidate import edited_bodies

CONFIDENT = 0.5
_WORTH_A_TRY = 0.05
_FIRST = 10.0
_MOST_FAILURES = 4


class DeducingProposer(Proposer):
    def __init__(self, history: History) -> None:
        self._history = history
        self._deduced: set[Patch] = set()
        self._answers: dict[Patch, Proposal] = {}

    def offers(self, evidence: Evidence, budget: Budget, *, thorough: bool) -> Iterator[Offer]:
        # One slip can hide the next. But an exception that a guess has caused says nothing.
        if thorough or evidence.version.patch in self._deduced:
            yield Offer(_FIRST, partial(self._proposals, budget))

    def answer_to(self, evidence: Evidence) -> Proposal | None:
        """The nearly mechanical answer that it has given to an exception on this version."""
        return self._answers.get(evidence.version.patch)

    def _proposals(self, budget: Budget, evidence: Evidence) -> list[Proposal]:
        problem, patch = evidence.problem, evidence.version.patch
        project = Project.of(problem, patch, self._history, budget)
        found = deduce(project, [report.failure for report in evidence.failing.values()])
        if found and found[0].prior >= CONFIDENT:
            self._answers[patch] = found[0]
        ran = {key for test in evidence.failing for key in problem.ran.get(test, ())}
        found = found or deduce_from_signatures(project, ran)
        self._deduced.update(patch.then(*each.patch) for each in found)
        return found


def deduce(project: Project, failures: Iterable[FailureReport]) -> list[Proposal]:
    """Likeliest first."""
    answers = ((a, places_of(f)[0]) for f in distinct(failures) for a in answers_to(project, f))
    return _proposals(project, answers)


def deduce_from_signatures(project: Project, ran: Set[Key]) -> list[Proposal]:
    """Arguments in the old order raise anything or nothing, so git is asked about all that ran."""
    return _proposals(project, _for_shifted_parameters(project, ran))


def _proposals(project: Project, answers: Iterable[tuple[Answer, Place]]) -> list[Proposal]:
    found: dict[Patch, Proposal] = {}
    for answer, place in sorted(answers, key=lambda each: -each[0].chance):
        if answer.chance >= _WORTH_A_TRY and (proposal := _proposal(project, answer, place)):
            found.setdefault(proposal.patch, proposal)
    return list(found.values())


def distinct(failures: Iterable[FailureReport]) -> list[FailureReport]:
    """The first few that differ. Assertions never have an answer, so they take no place."""
    raised = (each for each in failures if each.exception != "AssertionError")
    found = {
        (each.message, *places_of(each)[:1]) if each.frames else (each.message,): each
        for each in raised
    }
    return list(found.values())[:_MOST_FAILURES]


def _for_shifted_parameters(project: Project, ran: Set[Key]) -> Iterator[tuple[Answer, Place]]:
    history = project.history
    for path in sorted({Path(key[0]) for key in ran}):
        changes = history.changes_to(path) if project.workspace.is_editable(path) else []
        earlier = [each for change in changes if (each := history.before(change, path))]
        for function in functions_in(project.workspace.source(path)) if earlier else ():
            head = _head(function.text)
            if function.key in ran and any(head not in each.text for each in earlier):
                module = project.at(path)
                if isinstance(node := module.definitions.get(function.qualname), FunctionNode):
                    for answer in changed_signature(project, Callee(module, node), None):
                        yield answer, Place(path, node.lineno)


def _head(function: str) -> str:
    """About its signature, without the cost of parsing."""
    return function.partition("def ")[2].partition(":\n")[0].partition(":\r")[0]


def _proposal(project: Project, answer: Answer, failing: Place) -> Proposal | None:
    patch = Patch.of({module.source: each for module, each in answer.edits.by_module.items()})
    if not patch or not all(parse(change.after.text) for change in patch):
        return None
    first = patch.changes[0]
    lines = sum(max(len(hunk.old), len(hunk.new)) for change in patch for hunk in change.hunks)
    extent = f", on {lines} lines in {count(len(patch.changes), 'file')}" if lines > 1 else ""
    description, notes = answer.description + extent, []
    if undone := _undone_by(project, patch):
        description = f"undid part of {undone}: {description}"
        notes.append(f"The edit undoes part of {undone}.")
    elif answer.change and answer.cause:
        notes.append(f"In {answer.change}, {answer.cause}. The edit carries that through.")
    if not undone and answer.change and (tests := project.tests_using(answer.old_name)):
        notes.append(
            f"`{answer.old_name}` is still used in {first_of(tests)}, which may be outdated."
        )
    if unsure := list(dict.fromkeys(answer.edits.unsure)):
        notes.append(
            f"Check {first_of(unsure)}: the name is used there on a value of unknown type."
        )
    return Proposal(
        edits={change.before: change.replacements for change in patch},
        place=failing if patch.change_to(failing.path) else Place(first.path, first.hunk_lines[0]),
        functions=edited_bodies(patch),
        prior=answer.chance,
        kind="undo" if undone else "deduced",
        description=description,
        is_deduced=True,
        note=" ".join(notes),
    )


def _undone_by(project: Project, patch: Patch) -> Change | None:
    """The change whose lines the patch does nothing but put back, if there is one."""
    first, *others = (
        [
            change
            for change, before, after in project.versions(each.path)
            if (written := Counter(each.after.lines) - Counter(each.before.lines))
            and written <= Counter(before.source.lines) - Counter(after.source.lines)
        ]
        for each in patch
    )
    return next((change for change in first if all(change in each for each in others)), None)
