"""Answers what the model asks: from the project's text, or by running the failing test again."""

from collections.abc import Iterator, Sequence

from hierdebug_core._evidence.causes import links_of
from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._propose.conversation.answers import Answer, Lookup
from hierdebug_core._propose.conversation.files import Unusable
from hierdebug_core._propose.conversation.lookups import Texts
from hierdebug_core._propose.model.prompts import clip, clip_lines
from hierdebug_core._protocol.flow import PickedValue
from hierdebug_core._results import Step
from hierdebug_core._runner.runner import ORIGINAL
from hierdebug_core._session.inquiry import Inquiry
from hierdebug_core._session.run import Run
from hierdebug_core._source.functions import Function
from hierdebug_core._source.looking import only_looks
from hierdebug_core._verify.snippets import run_statements, statements_in

_MOST_QUESTIONS, _MOST_LINKS = 8, 6
_SECONDS, _LEAST_CHARS = 10, 600


class Questions:
    def __init__(
        self, run: Run, inquiry: Inquiry, evidence: Evidence, *, shows_values: bool
    ) -> None:
        self._run = run
        self._inquiry = inquiry
        self._evidence = evidence
        self._shows_values = shows_values
        self._texts = Texts(run.workspace, evidence.recorded_functions, run.secrets)

    def answers_to(self, answer: Answer, chars: int) -> Iterator[str]:
        """An answer that is cut costs a further request, so the short ones leave their room."""
        lookups = list(dict.fromkeys(answer.lookups))[:_MOST_QUESTIONS]
        found = {lookup: self._answer(lookup, chars) for lookup in lookups}
        ran = []
        for code in answer.runs[:_MOST_QUESTIONS]:
            self._run.say("model", "Running the model's experiment")
            ran.append(self._experiment(code))
        share = max(_share([*found.values(), *ran], chars), _LEAST_CHARS)
        for lookup, text in found.items():
            is_code = lookup.verb == "show" and len(text) > share
            cut = self._texts.show(lookup.subject, share) if is_code else clip_lines(text, share)
            yield f"{_question(lookup)}\n{cut}"
        yield from (f"run, on the original code\n{clip_lines(text, share)}" for text in ran)

    def _answer(self, lookup: Lookup, chars: int) -> str:
        self._run.say("model", f"The model asks: {_question(lookup)}")
        try:
            return self._look_up(lookup, chars)
        except Unusable as problem:
            return clip(str(problem), _LEAST_CHARS)

    def _look_up(self, lookup: Lookup, chars: int) -> str:
        if lookup.verb == "show":
            return self._texts.show(lookup.subject, chars)
        if lookup.verb == "values":
            return self._values(lookup.subject)
        if lookup.verb == "callers":
            return self._texts.find(lookup.subject.rstrip(".").rpartition(".")[2], chars)
        return self._texts.find(lookup.subject, chars)

    def _experiment(self, code: str) -> str:
        if (statements := statements_in(code)) is None:
            return "That is not valid Python."
        if not self._shows_values:
            return "No values can be shown in this run."
        runner, secrets = self._inquiry.runner, self._run.secrets
        results = run_statements(runner, secrets, self._evidence, statements, ORIGINAL)
        rows = zip(statements, results, strict=True)
        said = [f">>> {clip(text, 80)}\n{each.text}" for text, each in rows if each.text]
        return "\n".join(said) or "It ran, and gave nothing."

    def _values(self, subject: str) -> str:
        if not self._shows_values:
            raise Unusable("No values can be shown in this run.")
        place, _, expression = subject.partition(" ")
        function, line = self._texts.function(place)
        problem = self._evidence.problem
        tests = [
            t for t in problem.baseline.runnable(problem.failing) if problem.reaches(t, [function])
        ]
        if not tests:
            raise Unusable(f"No failing test runs {function.qualname}.")
        if expression:
            return self._of_expression(tests[0], function, line, expression.strip())
        baseline = problem.baseline
        recording = self._inquiry.recorder.record(
            baseline,
            ORIGINAL,
            [function],
            {tests[0]: baseline.alone[tests[0]]},
            traced=tests[:1],
            seconds=_SECONDS,
        )
        steps = [step for trace in recording.traces for step in trace.steps]
        rows = _rows(self._run.secrets.hide(steps), function, line)
        return "\n".join(rows) or "The calls that were recorded did not get there."

    def _of_expression(self, test: str, function: Function, line: int | None, text: str) -> str:
        # The test runs as it always does, without the guard.
        if not only_looks(text):
            raise Unusable("Give an expression that calls nothing, or use a `run` block.")
        picked = PickedValue(str(function.source.path), function.def_line, line, text, None)
        baseline, secrets = self._evidence.problem.baseline, self._run.secrets
        flow = self._inquiry.flows.of_value(baseline, test, picked, seconds=_SECONDS)
        links = links_of(self._evidence, test, flow, secrets, is_failure=False) if flow else ()
        if not links:
            raise Unusable(
                secrets.hide(flow.error) if flow and flow.error else "It has no value there."
            )
        rows = (
            f"{k.file}:{k.line}: {k.name} = {k.value} ({k.reason})" for k in links[:_MOST_LINKS]
        )
        return "\n".join(["The last time there, and where that came from:", *rows])


def _question(lookup: Lookup) -> str:
    return clip(" ".join(lookup), 100)


def _share(texts: Sequence[str], chars: int) -> int:
    """The length to cut the longest ones to, so that all fit."""
    left = chars
    for done, size in enumerate(sorted(map(len, texts))):
        if size > (share := left // (len(texts) - done)):
            return share
        left -= size
    return chars


def _rows(steps: Sequence[Step], function: Function, line: int | None) -> Iterator[str]:
    """Every variable after each visit to the line. Without a line, what each line changed."""
    for step in steps:
        is_start = step.line == function.def_line
        changed = {*step.changed, "return", "raise"}
        values = {n: v for n, v in step.values.items() if line or is_start or n in changed}
        values |= {**step.reads, **step.constants} if line else {}
        values |= {each.path: each.after or "(gone)" for each in step.changes}
        if step.line == line or (line is None and values):
            shown = "; ".join(f"{name} = {clip(value, 100)}" for name, value in values.items())
            call = f"call {step.call}, " if line or is_start else "  "
            yield f"{call}after line {step.line}: {shown}"
