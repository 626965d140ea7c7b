"""What VS Code's result panel says. The client only draws it, and takes all of it as text."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from hierdebug_core import Outcome
from hierdebug_core._surface.export import function_of
from hierdebug_core._surface.guide import Choice
from hierdebug_core._surface.results import (
    ORIGINS,
    SIMULATED,
    TEST_CHANGES,
    count,
    describe_changed_call,
    describe_edited_file,
    describe_extent,
    lead_of,
    printable,
    shortened,
)
from hierdebug_core._surface.source import FileChange
from hierdebug_core._surface.testing import BOUND_CASE
from hierdebug_lsp import model_tests
from hierdebug_lsp.documents import Documents
from hierdebug_lsp.findings import Findings
from hierdebug_lsp.history import History
from hierdebug_lsp.model_part import describe_usage, split_off_problem
from hierdebug_lsp.offers import Offer
from hierdebug_lsp.remedies import advise, before_applying

Fields = dict[str, Any]

_SUSPECTS, _TESTS, _DIFF_LINES = 3, 20, 40
_CODE_WIDTH, _VALUE_WIDTH, _MESSAGE_WIDTH = 160, 300, 1500
_TONES = {"fixed": "good", "no_failing_test": "plain", "not_fixed": "bad"}


class Panel:
    def __init__(self, findings: Findings, history: History, documents: Documents) -> None:
        self._findings = findings
        self._history = history
        self._documents = documents
        self._offer = None if findings.discarded else findings.offer

    def describe(self) -> Fields:
        findings, offer = self._findings, self._offer
        is_current = offer is None or findings.applied or offer.recall_verdict(self._documents)
        outcome = offer.outcome if offer else findings.outcome
        advice = advise(split_off_problem(outcome.message)[0], outcome.slug, in_vs_code=True)
        headline, tone = self._headline()
        repair = self._history.repair_in(outcome.root) if findings.is_aside else None
        return {
            "headline": printable(headline),
            "tone": tone,
            "message": "" if findings.guides else self._in_short(advice.message),
            "buttons": advice.buttons,
            "notes": [_text(note) for note in self._notes()],
            "unsaved": self._unsaved(),
            "back": repair and ("the fix" if repair.is_waiting else "the result"),
            "guide": self._guide(),
            "canGuide": self._can_guide(),
            "case": self._case(),
            "fix": offer and self._fix(offer, is_current=is_current),
            "choice": self._choice(),
            "why": [
                self._place(each.file, each.line, each.function, each.reason)
                | {"lead": _text(lead_of(each)), "value": _text(each.value, _VALUE_WIDTH)}
                for each in findings.outcome.why
            ],
            "suspects": [
                self._place(each.file, each.line, each.function, each.reason)
                for each in findings.outcome.suspects[: 0 if offer else _SUSPECTS]
            ],
            "failing": None if offer or outcome.check else _failing(outcome),
            "check": self._check(),
            "usage": describe_usage(findings.outcome.stats),
            "modelProblem": self._model_problem(),
        }

    def _model_problem(self) -> Fields | None:
        """It is the run's, so it stays whichever edit is shown."""
        _, problem = split_off_problem(self._findings.outcome.message)
        if not problem:
            return None
        advice = advise(problem, in_vs_code=True)
        return {"message": _text(advice.message), "buttons": advice.buttons or ["model"]}

    def _in_short(self, message: str) -> str:
        """A test's file would take a line of the narrow panel, and the chain names it anyway."""
        for file in {each.id.partition("::")[0] for each in self._findings.outcome.failing}:
            message = message.replace(f" {file}::", " ").removeprefix(f"{file}::")
        return _text(before_applying(message))

    def _headline(self) -> tuple[str, str]:
        findings, offer, request = self._findings, self._offer, self._findings.request
        if offer:
            name = f"applied the {offer.name}" if findings.applied else offer.name
            tone, confidence = _TONES.get(offer.outcome.status, "unsure"), offer.outcome.confidence
            is_doubtful = tone == "good" and confidence and confidence.level == "low"
            return name[0].upper() + name[1:], "unsure" if is_doubtful else tone
        if findings.outcome.check:
            return _headline_of_check(findings.outcome)
        if findings.guides:
            return "Guide me", "plain"
        if request.call:
            return f"The values of `{request.call}`", "plain"
        if findings.is_aside:
            return f"Why is `{request.value}` so?" if request.value else "Why it is so", "plain"
        if findings.search != "done":
            return "Why it fails", "plain"
        if findings.discarded:
            return "Edit discarded", "plain"
        status = findings.outcome.status
        words = "Not split" if findings.is_refactoring else "No fix found"
        return "No test fails" if status == "no_failing_test" else words, _TONES.get(status, "bad")

    def _notes(self) -> Iterator[str]:
        findings = self._findings
        if findings.preface:
            yield findings.preface
        if findings.search == "stopped":
            yield "The search for a fix did not finish."
        if findings.trace.kind == "simulated":
            yield f"The values are {SIMULATED}."

    def _unsaved(self) -> list[Fields]:
        """What pytest does not see yet of the text that was verified."""
        root, documents = self._findings.outcome.root, self._documents
        paths = documents.unsaved(root) if self._findings.applied else []
        return [{"name": printable(path.name), "uri": documents.uri_of(path)} for path in paths]

    def _place(self, file: str, line: int, function: str, reason: str) -> Fields:
        return {
            "file": file,
            "line": line,
            "label": printable(f"{file.rpartition('/')[2]}:{line}"),
            "function": printable(function),
            "code": _text(self._findings.code_at(file, line), _CODE_WIDTH),
            "reason": _text(reason),
        }

    def _fix(self, offer: Offer, *, is_current: bool) -> Fields:
        findings, outcome = self._findings, offer.outcome
        patch = findings.delivered or offer.carried_over(self._documents)
        caution = ""
        if not patch:
            caution = "You have changed the text just where this goes. Undo that, or debug again."
        elif offer.was_judged and not is_current:
            caution = "You have typed since it was tested. Apply verifies it again first."
        is_settled = findings.applied or findings.applying or (offer.is_turned_down and is_current)
        return {
            "index": findings.chosen,
            "count": len(findings.offers),
            "applied": findings.applied,
            "canApply": bool(patch) and not is_settled,
            "caution": caution,
            "files": [self._file(change) for change in patch or outcome.patch],
            "edits": [_text(phrase) for phrase in outcome.explanation],
            "confidence": None if offer.is_turned_down else _confidence(outcome),
            "tests": list(_verification(outcome)),
            "changedCalls": [_text(describe_changed_call(each)) for each in outcome.changed_calls],
            "modelTests": self._model_tests(),
        }

    def _model_tests(self) -> Fields | None:
        # The first line is the label, which the panel gives in its own words.
        lines = model_tests.tests_of(self._findings).splitlines()[1:]
        if not lines:
            return None
        home = model_tests.file_lacking(self._findings, self._documents)
        return {"lines": [*map(printable, lines)], "addTo": home and printable(home.path.name)}

    def _file(self, change: FileChange) -> Fields:
        rows = list(islice(_diff_rows(change), _DIFF_LINES + 1))
        return {
            "name": printable(change.path.name),
            "line": change.hunks[0].old.start,
            "rows": rows[:_DIFF_LINES] + [_GAP] * (len(rows) > _DIFF_LINES),
        }

    def _check(self) -> Fields | None:
        outcome = self._findings.outcome
        if (check := outcome.check) is None:
            return None
        tests = [
            {
                "label": TEST_CHANGES[each.change].capitalize(),
                "name": _text(each.id, _VALUE_WIDTH),
                "message": _text(each.message.partition("\n")[0], _VALUE_WIDTH),
            }
            for each in check.changed_tests[:_TESTS]
        ]
        if more := len(check.changed_tests) - len(tests):
            tests.append({"label": "Not shown", "name": count(more, "more test"), "message": ""})
        return {
            "tests": tests,
            "unrun": [self._place(each.file, each.lines[0], "", "") for each in check.unrun],
            "changedCalls": [_text(describe_changed_call(each)) for each in outcome.changed_calls],
            "confidence": _confidence(outcome),
            "files": _listed(describe_extent(check), [*map(describe_edited_file, check.files)]),
        }

    def _choice(self) -> Fields | None:
        choice = open_choice(self._findings)
        if choice is None:
            return None
        results = [_text(each, _VALUE_WIDTH) for each in choice.results]
        return {"call": _text(choice.call, _VALUE_WIDTH), "results": results}

    def _can_guide(self) -> bool:
        findings = self._findings
        is_settled = findings.applied or findings.is_refactoring or findings.request.simulate
        return bool(findings.outcome.failing) and not (is_settled or findings.is_aside)

    def _guide(self) -> Fields | None:
        guide = next(reversed(self._findings.guides), None)
        if guide is None:
            return None
        if (question := guide.question) is None:
            return {"asked": guide.asked, "lines": [], "conclusion": _text(guide.conclusion)}
        return {
            "asked": guide.asked,
            "place": self._place(question.file, question.line, question.function, ""),
            "lines": [_text(line) for line in question.lines],
        }

    def _case(self) -> Fields | None:
        """The selected one in full, since the tree's rows are short of room."""
        if self._findings.selection.case is None:
            return None
        node, case = self._findings.selection.case
        rows = [*case.inputs.items(), ("gives", case.actual)]
        if case.wrong:
            rows.append(("expected", case.expected or ""))
        notes = [f"Call {case.call} in {case.test.split('::', 1)[-1]}"] * bool(case.test)
        notes += [f"Expected value: {ORIGINS[case.origin]}"] * (case.expected is not None)
        notes += [f"These values are {SIMULATED}"] * case.simulated
        index = next((i for i, each in enumerate(node.cases) if each is case), None)
        function = function_of(self._findings.outcome, node) if node.kind == "block" else None
        return {
            "name": printable(f"{function.qualname}, {node.name}" if function else node.name),
            "rows": [[printable(name), _text(value, _VALUE_WIDTH)] for name, value in rows],
            "notes": [_text(note) for note in notes],
            "reference": {"run": self._findings.run, "node": node.id, "case": index},
            "editable": bool(case.frozen) and not self._findings.applied,
            "runnable": not case.simulated,
        }


def _headline_of_check(outcome: Outcome) -> tuple[str, str]:
    if outcome.status == "not_fixed":
        return "The changes do not pass", "bad"
    if outcome.status == "partial":
        return "The changes mend some tests", "unsure"
    is_doubtful = outcome.confidence and outcome.confidence.level == "low"
    return "The changes pass", "unsure" if is_doubtful else "good"


def _confidence(outcome: Outcome) -> Fields | None:
    found = outcome.confidence
    return {"level": found.level, "reasons": [*map(_text, found.reasons)]} if found else None


def open_choice(findings: Findings) -> Choice | None:
    """The call that tells two passing edits apart, until the user has answered or moved on."""
    is_over = findings.applied or findings.discarded or findings.has_answered_choice
    choice = None if is_over else Choice.of(findings.outcome)
    if choice and not findings.offers:
        # Both edits were refused, so an answer is of use only if a new search can be bound by it.
        return choice if all(choice.request(findings.request, i) for i in (0, 1)) else None
    return choice


def _text(text: str, width: int = _MESSAGE_WIDTH) -> str:
    return printable(shortened(text, width))


_GAP = {"sign": "", "parts": ["…", "", ""]}


def _diff_rows(change: FileChange) -> Iterator[Fields]:
    """Each has three parts, of which the middle one is what changed."""
    for hunk, edit in zip(change.hunks, change.replacements, strict=True):
        if hunk is not change.hunks[0]:
            yield _GAP
        old = [change.before.lines[line - 1].rstrip("\r\n") for line in hunk.old]
        new = [change.after.lines[line - 1].rstrip("\r\n") for line in hunk.new]
        margin = min((len(t) - len(t.lstrip()) for t in old + new if t.strip()), default=0)
        start = max(edit.start - change.before.line_start(hunk.old.start), margin)
        sizes = (edit.end - edit.start, len(edit.text))
        for sign, lines, size in zip("-+", (old, new), sizes, strict=True):
            end = start + size * (len(old) == len(new) == 1)
            for line in lines:
                parts = (line[margin:start], line[start:end], line[end:])
                yield {"sign": sign, "parts": [_text(part, _VALUE_WIDTH) for part in parts]}


def _verification(outcome: Outcome) -> Iterator[Fields]:
    seen = outcome.verification
    if seen is None:
        return
    for tests, words in ((seen.now_passing, "turned green"), (seen.still_failing, "still failing")):
        typed = [test for test in tests if test.startswith(BOUND_CASE)]
        real = [test for test in tests if test not in typed]
        for group, noun in ((real, "test"), (typed, "typed value")):
            if group:
                yield _listed(f"{count(len(group), noun)} {words}", group)


def _failing(outcome: Outcome) -> Fields | None:
    tests = [each for each in outcome.failing if not each.id.startswith(BOUND_CASE)]
    lines = [f"{each.id}: {each.message}".partition("\n")[0] for each in tests]
    return _listed(count(len(lines), "failing test"), lines) if len(lines) > 1 else None


def _listed(label: str, items: Sequence[str]) -> Fields:
    more = [f"and {len(items) - _TESTS:,} more"] * (len(items) > _TESTS)
    return {"label": label, "items": [_text(each, _VALUE_WIDTH) for each in items[:_TESTS]] + more}
