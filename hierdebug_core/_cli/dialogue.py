"""The guide in a terminal: questions go to standard error, and answers come from standard input."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, TypeVar

from rich.text import Text

from hierdebug_core._cli.asking import ask
from hierdebug_core._cli.cause_view import failures
from hierdebug_core._cli.progress import ProgressView
from hierdebug_core._cli.screen import Screen, line
from hierdebug_core._errors import HierdebugError
from hierdebug_core._guide.choice import Choice
from hierdebug_core._guide.guide import Answer, Guide
from hierdebug_core._guide.question import Question
from hierdebug_core._request import Request
from hierdebug_core._results import Outcome
from hierdebug_core._session.session import Session

_Reply = TypeVar("_Reply")

_MOST_CHOICES = 3
_JUDGEMENTS: Mapping[Answer | Literal["back", "stop"], tuple[str, ...]] = {
    "right": ("r", "right", "y", "yes"),
    "wrong": ("w", "wrong", "no"),
    "unsure": ("?", "not sure", "unsure", "u"),
    "back": ("b", "back"),
    "stop": ("q", "quit", "stop"),
}


class Dialogue:
    def __init__(
        self, session: Session, progress: ProgressView, *, repeats_conclusion: bool
    ) -> None:
        """`repeats_conclusion` is for an outcome whose reader may not have seen the questions."""
        self._repeats_conclusion = repeats_conclusion
        self._session, self._progress = session, progress
        self._screen = Screen(stderr=True)

    def guided_fix(self, request: Request) -> Outcome:
        """For a `fix` request, the search goes first and questions come only if they are needed."""
        first = None
        if request.action == "fix":
            first = self._chosen(request, self._debug(request))
            if first.status not in ("not_fixed", "partial") or not first.suspects:
                return first
            self._screen.print(self._screen.prose(first.message, most_rows=3))
        found = self._debug(replace(request, action="guide"))
        if not found.failing:
            return found
        self._screen.print(self._screen.fitted([failures(self._screen, found.failing)], 8))
        guide = self._narrowed(Guide(found))
        self._screen.print([Text(), *self._screen.prose(guide.conclusion, "bold", most_rows=3)])
        narrower = guide.repair(request)
        if first and narrower == request:
            outcome = first
        else:
            outcome = self._chosen(narrower, self._debug(narrower))
        if first and first.patch and not outcome.patch:
            # A partial fix is still better than none.
            outcome = first
        lead = f"{guide.conclusion} " if guide.asked and self._repeats_conclusion else ""
        return replace(outcome, message=lead + outcome.message)

    def _debug(self, request: Request) -> Outcome:
        return ask(self._progress, self._session.debug, request)

    def _narrowed(self, guide: Guide) -> Guide:
        earlier: list[Guide] = []
        while question := guide.question:
            self._show(question, guide.asked + 1)
            prompt = "Right, wrong or not sure? [r, w, ?; b to go back, q to stop asking]"
            match reply := self._read(prompt, _JUDGEMENTS):
                case None | "stop":
                    break
                case "back":
                    guide = earlier.pop() if earlier else guide
                case _:
                    earlier.append(guide)
                    guide = guide.answer(reply)
        return guide

    def _show(self, question: Question, number: int) -> None:
        screen, place = self._screen, f"  {question.file}:{question.line}"
        lines = [Text(), screen.row(line(f"Question {number}", "bold"), line(place, "dim"))]
        if question.call.purpose:
            lines += screen.prose(question.call.purpose, "dim italic", most_rows=2, indent=2)
        for texts, style in ((question.given, ""), (question.gave, "yellow")):
            lines += (screen.uncut(line(f"  {each}", style), most_rows=5) for each in texts)
        screen.print(lines)

    def _chosen(self, request: Request, outcome: Outcome) -> Outcome:
        """Asks about the call on which the best two edits differ, for as long as there is doubt."""
        asked: set[str] = set()
        while len(asked) < _MOST_CHOICES and outcome.slug in ("thin-evidence", "unconvincing"):
            choice = Choice.of(outcome)
            if choice is None or choice.call in asked:
                break
            asked.add(choice.call)
            picked = self._pick(choice)
            if isinstance(picked, str):
                try:
                    typed = choice.expecting(request, picked)
                    assert typed
                    request, outcome = typed, self._debug(typed)
                except HierdebugError as error:
                    if error.slug != "bad-expectation":
                        raise
                    self._screen.print(self._screen.prose(str(error), "red", most_rows=4))
                    asked.remove(choice.call)
            elif picked is None:
                break
            elif choice.patches[picked] == outcome.patch:
                return _confirmed(outcome, choice, picked)
            elif narrower := choice.request(request, picked):
                request, outcome = narrower, self._debug(narrower)
            else:
                return _confirmed(self._verified(request, outcome, choice, picked), choice, picked)
        return outcome

    def _pick(self, choice: Choice) -> int | str | None:
        """The position of a result, or another one as the user typed it."""
        screen = self._screen
        lines = [Text(), line("Two edits pass the tests, and differ on this call:", "bold")]
        lines.append(screen.uncut(line(f"  {choice.call}"), most_rows=5))
        lines += (line(f"  {n}. {each}", "yellow") for n, each in enumerate(choice.results, 1))
        screen.print(lines)
        replies: dict[str, tuple[str, ...]] = {"1": ("1",), "2": ("2",)}
        replies["unsure"] = (*_JUDGEMENTS["unsure"], *_JUDGEMENTS["stop"])
        if choice.can_be_called:
            replies["neither"] = ("n", "neither")
        others = "; n for neither" if choice.can_be_called else ""
        reply = self._read(f"Which is right? [1, 2, ?{others}]", replies)
        if reply == "neither":
            return self._input("What should it give? [a Python value, or raises SomeError]") or None
        return int(reply) - 1 if reply in ("1", "2") else None

    def _verified(self, request: Request, outcome: Outcome, choice: Choice, index: int) -> Outcome:
        patch = choice.patches[index]
        verdict = ask(self._progress, self._session.verify_patch, request, patch)
        confidences = zip(outcome.alternatives, outcome.confidence_of_alternatives, strict=False)
        return replace(
            verdict,
            confidence=dict(confidences).get(patch) if verdict.patch else None,
            failing=outcome.failing,
            why=outcome.why,
            texts=outcome.texts,
        )

    def _read(self, prompt: str, replies: Mapping[_Reply, tuple[str, ...]]) -> _Reply | None:
        """None at the end of the input."""
        while (typed := self._input(prompt)) is not None:
            for reply, spellings in replies.items():
                if typed.lower() in spellings:
                    return reply
            self._screen.print([line("Please type one of the answers in brackets.", "red")])
        return None

    def _input(self, prompt: str) -> str | None:
        print(prompt, end=" ", file=sys.stderr, flush=True)
        try:
            typed = sys.stdin.readline() if sys.stdin else ""
        except (OSError, UnicodeDecodeError):
            typed = ""
        if not (typed and sys.stdin.isatty()):
            # No terminal has echoed it.
            print(line(typed.strip()).plain, file=sys.stderr)
        return typed.strip() if typed else None


def _confirmed(outcome: Outcome, choice: Choice, index: int) -> Outcome:
    note = f"You chose the edit with which {choice.call} gives {choice.results[index]}."
    slug = "" if outcome.slug == "thin-evidence" else outcome.slug
    return replace(outcome, message=f"{outcome.message} {note}", slug=slug)
