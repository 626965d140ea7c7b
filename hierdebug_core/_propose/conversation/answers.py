"""Takes a model's answer apart into edits, questions, code to run, and its own words."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from hierdebug_core._source.text import with_line_feeds

_FENCE = re.compile(r"( *)(`{3,}|~{3,})([^`]*)")
_PATH = re.compile(r"(?<![\w./\\-])[\w./\\-]{1,200}\.py\b")
_PATH_COMMENT = re.compile(r"# *(?:(?:file|path)(?:name)?: *)?(\S+\.py)(?::[\d-]+)? *", re.I)
_LOOKUP = re.compile(r"[-*\d.`> ]*(show|find|callers|values):? +`?(\S.*)")
_LABEL = re.compile(r"[#*` ]*(check|run)s?[:*` ]*", re.IGNORECASE)
_VERDICT = re.compile(r"[*` ]*(DONE|GIVE UP)\b.*")
SEARCH = re.compile(r"<{5,} ?SEARCH *")
REPLACE = re.compile(r">{5,} ?REPLACE *")
_IS_CODE = re.compile(r"^ *(?:(?:async )?def|class) \w|^@@|^<{5,} ?SEARCH", re.MULTILINE)
_LONGEST_LABEL = 300


class Block(NamedTuple):
    path: str
    """As the model wrote it. Empty if it named none."""
    text: str


class Lookup(NamedTuple):
    verb: str
    subject: str


@dataclass
class Answer:
    words: list[str] = field(default_factory=list)
    edits: list[Block] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    """Code with assertions, to be run with and without the edit."""
    runs: list[str] = field(default_factory=list)
    lookups: list[Lookup] = field(default_factory=list)
    gives_up: bool = False


def read_answer(text: str) -> Answer:
    answer, above, path = Answer(), "", ""
    lines = iter(with_line_feeds(text).rpartition("</think>")[2].split("\n"))
    for line in lines:
        if fence := _FENCE.fullmatch(line):
            margin, mark, language = fence.groups()
            body = []
            for each in lines:
                # A deeper one is inside a docstring.
                if each.rstrip() in (mark, margin + mark):
                    break
                body.append(each.removeprefix(margin))
            path = _add(answer, body, language.strip(), above, path)
        elif SEARCH.fullmatch(line):
            body = [line]
            for each in lines:
                body.append(each)
                if REPLACE.fullmatch(each):
                    break
            path = _add(answer, body, "", above, path)
        elif line.strip():
            above = line.strip()
            if lookup := _lookup(above):
                answer.lookups.append(lookup)
            elif verdict := _VERDICT.fullmatch(above):
                answer.gives_up = verdict[1] != "DONE"
            elif not _is_label(above):
                answer.words.append(above)
            continue
        else:
            continue
        above = ""
    return answer


def _add(answer: Answer, body: list[str], language: str, above: str, last_path: str) -> str:
    """Gives the path that a further edit is for, if that names none."""
    filled = [line.strip() for line in body if line.strip()]
    if not filled:
        return last_path
    labels = (above[:_LONGEST_LABEL], language.rpartition(" ")[2], filled[0][:_LONGEST_LABEL])
    kind = next((found[1].lower() for each in labels if (found := _LABEL.fullmatch(each))), "")
    inside = _PATH_COMMENT.fullmatch(filled[0]) or re.fullmatch(r"(\S+\.py)(?::[\d-]+)?", filled[0])
    if inside or _LABEL.fullmatch(labels[-1]):
        body = body[[line.strip() for line in body].index(filled[0]) + 1 :]
    text = "\n".join(body)
    named = _PATH.findall(f"{above[-_LONGEST_LABEL:]} {language[:_LONGEST_LABEL]}")
    path = inside[1] if inside else named[-1] if named else ""
    lookups = [_lookup(line) for line in filled]
    if kind and not any(map(SEARCH.fullmatch, filled)):
        (answer.checks if kind == "check" else answer.runs).append(text)
    elif all(lookups):
        answer.lookups += filter(None, lookups)
    elif not path and re.search(r"^(?:assert |def test_)", text, re.MULTILINE):
        answer.checks.append(text)
    elif inside or (path and _is_label(above)) or _IS_CODE.search(text) or language == "diff":
        answer.edits.append(Block(path or (last_path if not above else ""), text))
        return answer.edits[-1].path
    return last_path


def _lookup(line: str) -> Lookup | None:
    found = _LOOKUP.fullmatch(line)
    return Lookup(found[1], found[2].rstrip("` ")) if found else None


def _is_label(line: str) -> bool:
    if len(line) > _LONGEST_LABEL:
        return False
    return bool(_LABEL.fullmatch(line) or (len(line.split()) <= 3 and _PATH.search(line)))
