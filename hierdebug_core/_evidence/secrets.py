"""Hides secrets in whatever is shown to a person or a model. The search sees the real values."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar
from urllib.parse import quote

from hierdebug_core._protocol.replies import SeenSecrets
from hierdebug_core._protocol.secrets import (
    URL_PASSWORD,
    entries_of,
    is_secret,
    is_secret_name,
    may_be_parser_token,
    secrets_in,
)
from hierdebug_core._results import Case, Change, Link

MASK = "<hidden>"

_T = TypeVar("_T")
_SHORTEST_IN_TEXT, _SHORTEST_PIECE = 6, 4
_PIECE = re.compile(rf"\w{{{_SHORTEST_PIECE},}}")
# A string may have been cut off before its closing quote.
_STRING = r"""'(?:\\.|[^'\\\n])+(?:'|$)|"(?:\\.|[^"\\\n])+(?:"|$)"""
_STRINGS = re.compile(rf"""''|""|({_STRING})""")
_LABEL = re.compile(r"""(?<![\w-])([\w-]{2,80})(?:['"]: ?|=| = |: |(?<=\w) (?=[^\s-]))""")
_LABELLED = re.compile(rf"""(b?)({_STRING})|(?:(?:Bearer|Basic) )?[^\s'"&,;(){{}}\[\]<]+""")
_ASSIGNED_STRING = re.compile(
    rf"""(?<![\w-])(([\w-]{{2,80}})(?:['"]\]? ?[:=] ?|(?:: \w+)? ?=?= ?)[bru]?)({_STRING})"""
)
_CUT = re.compile(r"(…|\.\.\.)")
_MASKS = re.compile(rf"{MASK}(?:(?:, |…|\.\.\.){MASK})+")
_WORD = re.compile(r"[A-Za-z_][\w-]{2,79}", re.ASCII)

# The fields of results and of evidence that hold, or lead to, what the user's code gave. Source
# text is not among them: an edit is shown as it would be written.
_TEXTS = (
    "message actual expected difference before after path call with_fix with_alternative subject "
    "reason caught value"
)
_PARTS = (
    "explanation disagreement verification failing failures suspects stopped tree children cases "
    "trace other_traces traces_after steps changes inputs values confidence reasons changed_calls "
    "confidence_of_alternatives constants reads why outcome check changed_tests"
)
_SHOWN = frozenset(f"{_TEXTS} {_PARTS}".split())
_TEST_IDS = frozenset({"id", "test", "now_passing", "still_failing", "other_failing", "unknown"})


class Secrets:
    def __init__(self, environment: Mapping[str, str], *, shown: bool = False) -> None:
        """With `shown`, nothing is hidden."""
        self._shown = shown
        self._variables = set(environment)
        self._of_environment: set[str] = set()
        self._words_of_environment = ""
        self._known: list[str] = []
        self._learnt: list[SeenSecrets] = []
        self._texts: dict[str, str] = {}
        self.learn(SeenSecrets([*secrets_in(environment)], [*entries_of(environment)]))

    def learn(self, seen: SeenSecrets) -> None:
        if seen in self._learnt:
            return
        self._learnt = [seen, *self._learnt[:3]]
        self._of_environment.update(seen.of_environment)
        self._words_of_environment = " ".join(self._of_environment).lower()
        forms = {form for each in (*seen.of_environment, *seen.others) for form in _forms(each)}
        if not forms.issubset(self._known):
            self._known = sorted(forms.union(self._known), key=lambda each: (-len(each), each))
            self._texts = {}

    def hide(self, value: _T) -> _T:
        """Takes text, a result, an event or a piece of evidence."""
        hidden: _T = value if self._shown else self._hide(value)
        return hidden

    def hide_value_of(self, expression: str, value: str) -> str:
        """As for a variable, named by the last word in `self.token` or `data['token']`."""
        name = "".join(re.findall(r"\w+", expression)[-1:])
        return self.hide({name: value})[name]

    def hide_in_code(self, code: str) -> str:
        """For source text that a model is shown. Names stay, and only long strings can go."""
        if self._shown:
            return code
        for secret in (each.strip("'") for each in self._known):
            if len(secret) >= _SHORTEST_IN_TEXT and secret in code:
                # A plain word may be a name too, so it counts only as a whole string.
                word = rf"(?<=['\"]){secret}(?=['\"])" if secret.isalpha() else ""
                code = re.sub(word or re.escape(secret), MASK, code)
        return URL_PASSWORD.sub(rf"\1{MASK}", _ASSIGNED_STRING.sub(_without_assigned, code))

    def would_be_written(self, new_texts: Iterable[str], source: str) -> bool:
        """Whether an edit puts the mask, or a secret of the environment, into a file."""
        banned = [MASK, *(each for each in self._of_environment if len(each) >= _SHORTEST_IN_TEXT)]
        found = (each for text in new_texts for each in banned if each in text)
        return not self._shown and any(each not in source for each in found)

    def would_be_written_in_part(self, new_texts: Iterable[str], source: str) -> bool:
        """Whether an edit brings a word of such a secret into a file, in any case."""
        if self._shown or not self._words_of_environment:
            return False
        words = (each for text in new_texts for each in _PIECE.findall(text.lower()))
        shared = [word for word in words if word in self._words_of_environment]
        return bool(shared) and not all(map(source.lower().__contains__, shared))

    def _hide(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, list | tuple):
            return type(value)(map(self._hide, value))
        if isinstance(value, Mapping):
            return {name: self._named(name, text) for name, text in value.items()}
        if not is_dataclass(value) or isinstance(value, type):
            return value
        names = [each.name for each in fields(value)]
        new = {name: self._hide(getattr(value, name)) for name in names if name in _SHOWN}
        new |= {name: self._test_id(getattr(value, name)) for name in names if name in _TEST_IDS}
        if isinstance(value, Change):
            name = _most_secret(_WORD.findall(value.path))
            new |= {
                side: new[side] and self._named(name, new[side]) for side in ("before", "after")
            }
        elif isinstance(value, Link):
            # `token.value for token in tokens` is about a parser's, but `self.token` may not be.
            *others, last = _WORD.findall(value.name) or [""]
            is_loop = " for " in value.name
            words = [w for w in others if not (is_loop and may_be_parser_token(w))]
            new["value"] = self._named(_most_secret([*words, last]), new["value"])
        elif isinstance(value, Case):
            if value.wrong and new["expected"] == new["actual"]:
                new["expected"] = f"another {new['expected']}"
            new["private"] = new["inputs"] != value.inputs or self._is_in_copy(value.frozen)
        return replace(value, **new)

    def _test_id(self, test: Any) -> Any:
        """Only a parameter that came from the environment, since ids are used to run tests."""
        if not isinstance(test, str):
            return type(test)(map(self._test_id, test))
        name, bracket, parameters = test.partition("[")
        for secret in self._of_environment:
            if len(secret) >= _SHORTEST_IN_TEXT:
                parameters = parameters.replace(secret, MASK)
        return name + bracket + parameters

    def _named(self, name: str, text: str) -> str:
        if not is_secret_name(name):
            return self._text(text)
        if text.isdigit() and len(text) >= _SHORTEST_PIECE:
            return MASK

        def mask(found: re.Match[str]) -> str:
            is_in_object = found.start() > len("b")
            hides = found[1] and is_secret(name, found[1].strip("'\""), is_in_object=is_in_object)
            return repr(MASK) if hides else found[0]

        return self._text(_STRINGS.sub(mask, text))

    def _text(self, text: str) -> str:
        texts = self._texts
        if text not in texts:
            hidden = text
            for secret in self._known if len(text) >= _SHORTEST_IN_TEXT else ():
                if secret in hidden:
                    is_quoted = secret[0] == secret[-1] == "'" and "': '" not in secret
                    hidden = hidden.replace(secret, repr(MASK) if is_quoted else MASK)
            hidden = URL_PASSWORD.sub(rf"\1{MASK}", _without_labelled(self._without_pieces(hidden)))
            texts[text] = _MASKS.sub(MASK, hidden)
        return texts[text]

    def _without_pieces(self, text: str) -> str:
        """Where we or pytest have shortened a value, a secret's start or end may be left."""
        parts = _CUT.split(text)
        for at in range(1, len(parts), 2):
            for secret in self._known:
                if size := _overlap(parts[at - 1], secret):
                    parts[at - 1] = parts[at - 1][:-size] + MASK
                backwards = secret.rstrip("'")[::-1]
                if parts[at] != "…" and (size := _overlap(parts[at + 1][::-1], backwards)):
                    parts[at + 1] = MASK + parts[at + 1][size:]
        return "".join(parts)

    def _is_in_copy(self, frozen: str | None) -> bool:
        text = base64.b64decode(frozen or "").decode(errors="replace")
        words = set(_WORD.findall(text))
        return (
            any(map(is_secret_name, words))
            or len(words & self._variables) > 2
            or any(secret.strip("'") in text for secret in self._known)
            or bool(URL_PASSWORD.search(text))
        )


def _most_secret(names: Iterable[str]) -> str:
    return min(filter(is_secret_name, names), key=may_be_parser_token, default="")


def _without_assigned(found: re.Match[str]) -> str:
    label, name, string = found.groups()
    hides = len(string) - 2 >= _SHORTEST_IN_TEXT and is_secret(name, string[1:-1])
    return f"{label}{string[0]}{MASK}{string[0]}" if hides else found[0]


def _forms(secret: str) -> set[str]:
    """The ways in which it may read. A short one is known only as a whole string."""
    if len(secret) < _SHORTEST_IN_TEXT:
        return {repr(secret)}
    if secret[0] == secret[-1] == "'":
        return {secret}
    data = secret.encode(errors="replace")
    return {secret, repr(secret)[1:-1], repr(data)[2:-1], quote(data, safe="")}


def _overlap(text: str, secret: str) -> int:
    """The length of the longest start of the secret with which the text ends."""
    start = text.find(secret[:_SHORTEST_PIECE], max(len(text) - len(secret), 0))
    while start >= 0 and not secret.startswith(text[start:]):
        start = text.find(secret[:_SHORTEST_PIECE], start + 1)
    return len(text) - start if start >= 0 else 0


def _without_labelled(text: str) -> str:
    """As in `password='x'`, `{'token': 'x'}`, `?token=x` and `--password x`."""
    kept, end = [], 0
    for label in _LABEL.finditer(text):
        if label.start() < end or not is_secret_name(label[1]):
            continue
        is_option = label[1].startswith("--")
        # Our messages quote source between backticks, where a bare word is a variable.
        is_assigned = label[0].endswith("=") and text.count("`", 0, label.start()) % 2 == 0
        value = _LABELLED.match(text, label.end())
        if not value or (label[0] == f"{label[1]} " and not is_option):
            continue
        if value[2]:
            if not (is_option or is_secret(label[1], value[2].strip("'\""))):
                continue
            mask = value[1] + repr(MASK)
        elif value[0] in ("None", "True", "False", "b") or text.startswith("(", value.end()):
            continue
        elif is_option or is_assigned or value[0].startswith(("Bearer ", "Basic ")):
            mask = MASK
        else:
            continue
        kept += [text[end : value.start()], mask]
        end = value.end()
    return "".join(kept) + text[end:]
