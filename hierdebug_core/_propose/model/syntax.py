"""Repairs for a function that does not parse. Here there are only lines of text to go by."""

import difflib
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from hierdebug_core._model.interface import Model, Prompt
from hierdebug_core._propose.model import prompts
from hierdebug_core._propose.model.body import proposal_for
from hierdebug_core._propose.model.replies import END_OF_CODE, ONLY_CODE, code_in
from hierdebug_core._propose.proposal import Proposal
from hierdebug_core._source.functions import Function
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.text import with_line_feeds

_ROUNDS = 3
_PRIOR = 0.5
_ONE_LINE = r'root ::= "```python\n" [^\n`]+ "\n```"'


def repair_syntax(
    model: Model, function: Function, error: SyntaxError, *, stop: prompts.Stop | None = None
) -> Iterator[Proposal]:
    """Versions of the function that parse. The model is asked only as more are taken."""
    rows = (with_line_feeds(function.text).removesuffix("\n")).split("\n")
    at = min(max((error.lineno or 0) - function.first_line, 0), len(rows) - 1)
    seen = {"\n".join(rows)}
    for seed in range(_ROUNDS):
        for ask in (_corrected_line, _continued_line, _corrected_function):
            if stop and stop():
                return
            for version in ask(model, rows, at, error, seed, stop):
                text = "\n".join(version)
                if text in seen or not _is_function(text, function.name):
                    continue
                seen.add(text)
                if proposal := proposal_for(
                    function, f"{text}\n", {}, prior=_PRIOR, kind="model-syntax"
                ):
                    yield proposal


def _corrected_line(
    model: Model, rows: list[str], at: int, error: SyntaxError, seed: int, stop: prompts.Stop | None
) -> Iterator[list[str]]:
    near = "\n".join(rows[max(at - 4, 0) : at + 3])
    question = (
        f'{prompts.fenced(prompts.clip_lines(near, 1500))}\nPython reports "{error.msg}" in this '
        f"line:\n{prompts.clip(rows[at], 300)}\nWrite only that line, corrected."
    )
    prompt = _code_prompt(question, _ONE_LINE, 32 + min(len(rows[at]), 300) // 2, seed)
    if reply := prompts.ask(model, [prompt], stop):
        line = code_in(reply.text).strip().partition("\n")[0]
        indents = (_indent(row) for row in (rows[at], *reversed(rows[:at]), *rows[at:]))
        for indent in dict.fromkeys(indents) if line else ():
            yield _with_line(rows, at, indent + line)


def _continued_line(
    model: Model, rows: list[str], at: int, _: SyntaxError, seed: int, stop: prompts.Stop | None
) -> Iterator[list[str]]:
    """Python often notices an error one line late."""
    places = [place for place in (at, at - 1) if place > 0 and model.abilities.can_continue]
    asked = [
        Prompt(
            text=prompts.clip_lines("\n".join(rows[:place]), 2000).rstrip(),
            max_tokens=48,
            until=r"\n[^\S\n]*\S[^\n]*\n",
            samples=4,
            temperature=0.7,
            seed=seed,
        )
        for place in places
    ]
    if asked and all(prompts.fitting(model, [prompt]) for prompt in asked):
        for reply in model.sample(asked, stop):
            line = with_line_feeds(reply.text).rstrip().rpartition("\n")[2]
            if line.strip() and not reply.cut_off:
                yield _with_line(rows, places[reply.index], line)


def _corrected_function(
    model: Model, rows: list[str], at: int, error: SyntaxError, seed: int, stop: prompts.Stop | None
) -> Iterator[list[str]]:
    """Takes only the change nearest to the error, then the two nearest, and so on."""
    text = "\n".join(rows)
    question = (
        f'{prompts.fenced(text)}\nPython reports "{error.msg}" at `{prompts.clip(rows[at], 120)}`.'
        " Give the function with its syntax corrected and nothing else changed."
    )
    prompt = _code_prompt(question, ONLY_CODE, 64 + len(text) // 2, seed)
    reply = prompts.ask(model, [prompt], stop)
    if reply is None or reply.cut_off:
        return
    code = textwrap.indent(textwrap.dedent(code_in(reply.text)), _indent(rows[0]))
    new = code.strip("\n").split("\n")
    opcodes = difflib.SequenceMatcher(None, rows, new, autojunk=False).get_opcodes()
    changes = [opcode[1:] for opcode in opcodes if opcode[0] != "equal"]
    changes.sort(key=lambda change: max(change[0] - at, at - change[1] + 1, 0))
    for count in range(1, len(changes) + 1):
        version = list(rows)
        for first, last, new_first, new_last in sorted(changes[:count], reverse=True):
            version[first:last] = new[new_first:new_last]
        yield version


def _code_prompt(question: str, grammar: str, max_tokens: int, seed: int) -> Prompt:
    prompt = prompts.chat(question, max_tokens=max_tokens, grammar=grammar, until=END_OF_CODE)
    return replace(prompt, temperature=0.7, seed=seed) if seed else prompt


def _with_line(rows: list[str], at: int, line: str) -> list[str]:
    after_strings = re.split("['\"]", rows[at])[-1]
    comment = re.search(r"(?<!\s)\s+#.*", after_strings)
    kept = comment[0] if comment and "#" not in line else ""
    return [*rows[:at], line + kept, *rows[at + 1 :]]


def _indent(row: str) -> str:
    return row[: len(row) - len(row.lstrip(" \t"))]


def _is_function(text: str, name: str) -> bool:
    """Whether the text parses, as just the function of that name."""
    tree = parse(f"if 1:\n{text}" if _indent(text) else text)
    if tree is None or len(tree.body) != 1:
        return False
    block = getattr(tree.body[0], "body", []) if _indent(text) else tree.body
    return [getattr(statement, "name", None) for statement in block] == [name]
