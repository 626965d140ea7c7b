"""Which names and environment variables look as if they held a secret."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

_NAME = re.compile(
    r"pass(?:word|wd|phrase)|(?:^|_)(?:secrets?|credentials?)(?:_|$)|_(?:pass|pwd?)$"
    r"|(?:^|_)(?:token|auth|authorization|cookie|dsn|jwt|pwd?)\d*$"
    r"|(?:api|access|private|secret|signing|encryption|license)_?key"
)
_VARIABLE = re.compile(r"(?i)token(?![a-z])|secret|_(?:key|pat|salt)(?:_|$)|webhook")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-. ]")
URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,200}:)([^\s/@]{1,200})(?=@)")
_SHORTEST = 4
# Any other word before "token" may name a service, as in `github_token`.
_PARSER_TOKEN = re.compile(
    r"_*(?:(?:next|prev|previous|cur|curr|current|first|last|start|end|left|right|tmp|peek|peeked"
    r"|open|opening|close|closing|parent|child|expected|op|operator|name|keyword)_)*token\d*"
)
_TELLTALE = re.compile(r"(?i)secret|passw|[a-z_-]token|token[a-z_-]|^(?:bearer|basic) ")
_PLAIN_WORD = re.compile(r"[A-Z]{1,12}|[A-Za-z][a-z]{0,11}(?:[A-Z][a-z]{2,11}){0,3}|[\W_]+")
_LONG_RUN, _LONG_PIECE = re.compile(r"[\w+/=.~-]{6,}"), re.compile(r"[A-Za-z0-9]{7,}")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    return len(name) < 80 and bool(_NAME.search(_in_snake_case(name)))


@lru_cache(maxsize=4096)
def may_be_parser_token(name: str) -> bool:
    return bool(_PARSER_TOKEN.fullmatch(_in_snake_case(name)))


def is_secret(name: str, text: str, *, is_in_object: bool = False) -> bool:
    """What may be a parser's token counts only if it reads like a credential."""
    if not may_be_parser_token(name):
        return is_secret_name(name)
    parts = (_LONG_PIECE if is_in_object or " " in text else _LONG_RUN).findall(text)
    return bool(_TELLTALE.search(text)) or not all(map(_PLAIN_WORD.fullmatch, parts))


def _in_snake_case(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower()


def secrets_in(environment: Mapping[str, str]) -> set[str]:
    found = set()
    for name, value in environment.items():
        if name != "PWD" and (is_secret_name(name) or _VARIABLE.search(name)):
            found.add(value)
        if "://" in value:
            found.update(match[2] for match in URL_PASSWORD.finditer(value))
    switches = ("true", "false", "none")
    return {each for each in found if len(each) >= _SHORTEST and each.lower() not in switches}


def entries_of(environment: Mapping[str, str]) -> set[str]:
    """As they read where the environment, or a copy of it, is shown."""
    return {f"{name!r}: {value!r}" for name, value in environment.items()}
