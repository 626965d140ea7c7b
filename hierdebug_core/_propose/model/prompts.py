"""The parts that prompts share. Whatever is left out of one is marked as left out."""

import ast
import re
import textwrap
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.situation import Failure
from hierdebug_core._model.interface import Message, Model, Prompt, Reply
from hierdebug_core._results import Case, Step
from hierdebug_core._source.functions import Function, functions_in
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.text import with_line_feeds

Stop = Callable[[], bool]

SYSTEM = "You are an expert Python programmer. You answer briefly, in the form asked for."

_TEMPLATE_TOKENS = 16
_VALUE_CHARS = 100
_IMPORT = re.compile(r"^(?:import|from) [^\n(]+$", re.MULTILINE)
_CONSTANT = re.compile(r"^(\w+)(?::[^=\n]+)? = [^\n]{0,100}[^\s(\[{,\\]$", re.MULTILINE)


def chat(question: str, *later_turns: Message, **options: Any) -> Prompt:
    return Prompt(messages=[("system", SYSTEM), ("user", question), *later_turns], **options)


def clip(text: str, chars: int) -> str:
    """On one line."""
    text = " ".join(filter(None, map(str.strip, re.split(r"[\r\n]", text))))
    return text if len(text) <= chars else f"{text[: chars - 3]}..."


def clip_lines(text: str, chars: int) -> str:
    """Leaves out the middle."""
    text = with_line_feeds(text).strip("\n")
    if len(text) <= chars:
        return text
    head, tail = text[: chars // 2], text[-(chars // 2) :]
    return f"{head.rpartition(chr(10))[0] or head}\n# ...\n{tail.partition(chr(10))[2] or tail}"


def fenced(code: str) -> str:
    return f"```python\n{textwrap.dedent(with_line_feeds(code)).strip(chr(10))}\n```"


def literal(text: str) -> str:
    """As GBNF."""
    escaped = (rf"\x{ord(each):02x}" if each in '"\\' or each < " " else each for each in text)
    return '"' + "".join(escaped).encode(errors="replace").decode() + '"'


def as_value(text: str) -> str | None:
    """The `repr` of the Python literal that the text spells."""
    match parse(text.strip()):
        case ast.Module(body=[ast.Expr(value=value)]):
            try:
                return repr(ast.literal_eval(value))
            except (ValueError, TypeError, RecursionError, OverflowError):
                return None
    return None


def literal_arguments(
    call: ast.Call, positional: Sequence[str], names: Collection[str]
) -> dict[str, str] | None:
    """The `repr` of each argument by name. None unless all are literals for known parameters."""
    given = dict(zip(positional, call.args, strict=False))
    given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
    values = {name: as_value(ast.unparse(value)) for name, value in given.items()}
    known = {name: value for name, value in values.items() if value and name in names}
    return known if len(known) == len(given) and len(call.args) <= len(positional) else None


def call_text(name: str, inputs: Mapping[str, str]) -> str:
    arguments = (f"{key}={clip(value, _VALUE_CHARS)}" for key, value in inputs.items())
    return f"{name}({', '.join(arguments)})"


def case_lines(name: str, cases: Sequence[Case], most: int) -> list[str]:
    """Wrong cases first. Only an expectation of the suite or the user is stated as a fact."""
    lines = []
    for case in sorted(cases, key=lambda case: not case.wrong):
        call, actual = clip(call_text(name, case.inputs), 200), clip(case.actual, _VALUE_CHARS)
        if case.wrong:
            verb = "must" if case.origin in ("suite", "user") else "should probably"
            expected = clip(case.expected or "", _VALUE_CHARS)
            lines.append(f"{call} {verb} return {expected}, not {actual}")
        elif case.expected is not None:
            lines.append(f"{call} must return {actual}")
        elif case.test_failed:
            lines.append(f"{call} returned {actual} in a failing test")
    return list(dict.fromkeys(lines))[:most]


def failure_lines(failures: Sequence[Failure], most: int) -> list[str]:
    return [
        f"{clip(failure.statement or failure.test, 200)} fails: {clip(failure.message, 160)}"
        for failure in failures[:most]
    ]


def step_lines(steps: Sequence[Step], function: Function, most: int) -> list[str]:
    """The start and the end of a trace, with the values that each line changed."""
    lines = []
    for step in steps:
        names = [*(step.changed or ()), *({"return", "raise"} & step.values.keys())]
        shown = [name for name in dict.fromkeys(names) if name in step.values]
        if shown and function.first_line <= step.line <= function.last_line:
            values = "; ".join(f"{name} = {clip(step.values[name], 60)}" for name in shown)
            lines.append(f"{clip(function.source.lines[step.line - 1], 60)} => {values}")
    if len(lines) > most:
        lines[most // 2 : -(most // 2)] = ["..."]
    return lines


def section(title: str, lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return f"{title}:\n{text}\n\n" if text else ""


def surroundings(function: Function, chars: int) -> str:
    """The imports, constants and other functions of its file that the function names."""
    words = set(re.findall(r"\w+", function.text))
    text = with_line_feeds(function.source.text)
    parts = [
        line
        for line in _IMPORT.findall(text)
        if words & set(re.findall(r"\w+", line)[1:]) - {"import", "as"}
    ]
    parts += [found[0] for found in _CONSTANT.finditer(text) if found[1] in words]
    room = chars - sum(map(len, parts))
    for other in functions_in(function.source):
        if other.name in words and other.qualname == other.name != function.outermost.qualname:
            whole = with_line_feeds(other.text).rstrip()
            signature = f"{function.source.lines[other.def_line - 1].rstrip()} ..."
            parts.append(f"\n{whole if len(whole) <= room else signature}")
            room -= len(parts[-1])
    return clip_lines("\n".join(parts), chars + 100)


def fitting(model: Model, variants: Iterable[Prompt]) -> Prompt | None:
    """The first that fits. Each variant should leave out more than the one before."""
    for prompt in variants:
        overhead = _TEMPLATE_TOKENS * (1 + len(prompt.messages))
        room = model.abilities.context_tokens - prompt.max_tokens - overhead
        text = prompt.whole_text
        if len(text.encode(errors="replace")) <= room or model.count_tokens(text) <= room:
            return prompt
    return None


def ask(model: Model, variants: Iterable[Prompt], stop: Stop | None = None) -> Reply | None:
    """None if no variant fits, or if it was stopped."""
    prompt = fitting(model, variants)
    replies = list(model.sample([prompt], stop)) if prompt else []
    return replies[0] if replies else None


def ask_if_possible(model: Model, variants: Iterable[Prompt], seconds: float) -> Reply | None:
    """For a step that the run can do without. A failure is left in `model.last_error`."""
    deadline = time.monotonic() + seconds
    try:
        return ask(model, variants, lambda: time.monotonic() > deadline)
    except HierdebugError:
        return None
