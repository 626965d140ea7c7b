"""Notes the secrets among the values that we look at, so that the host can hide them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from ..._protocol.replies import SeenSecrets
from ..._protocol.secrets import URL_PASSWORD, entries_of, is_secret, is_secret_name, secrets_in

_MOST = 500
_LONGEST = 4000
_ENVIRON = os.environ
_LABEL = re.compile(r"""(?<![\w-])(--[\w-]{2,80}|[\w-]{2,80}(?=['"]? ?[:=]))""")
_of_environment: set[str] = set()
_others: set[str] = set()


def note_named(variables: Iterable[tuple[object, object]]) -> None:
    for name, value in variables:
        if type(name) is str and is_secret_name(name):
            _note(name, value, 0)


def note_environment() -> None:
    """While the test runs, since a fixture may set variables and take them away again."""
    _of_environment.update(secrets_in(_ENVIRON))


def note_if_environment(value: Any) -> bool:
    """Whether it is the environment, or a dictionary with most of that in it."""
    if value is not _ENVIRON:
        if type(value) is not dict or not ("PATH" in value or "HOME" in value):
            return False
        if 2 * sum(name in value for name in _ENVIRON) <= len(_ENVIRON):
            return False
    texts = {k: v for k, v in value.items() if type(k) is str and type(v) is str}
    _others.update(entries_of(texts))
    return True


def may_hold_secret(text: str) -> bool:
    """The host can't know a secret from a piece of its middle, or without the name before it."""
    note_environment()
    if any(each in text for each in (*_of_environment, *_others)) or URL_PASSWORD.search(text):
        return True
    return any(map(is_secret_name, _LABEL.findall(text)))


def seen_secrets() -> SeenSecrets:
    note_environment()
    return SeenSecrets(sorted(_of_environment), sorted(_others))


def _note(name: str, value: Any, depth: int) -> None:
    kind = type(value)
    if kind in (list, tuple, dict) and depth < 2:
        for item in islice(value.values() if kind is dict else value, 20):
            _note(name, item, depth + 1)
    elif kind in (str, bytes) and len(value) >= 4 and len(_others) < _MOST:
        text = value[:_LONGEST] if kind is str else repr(value[:_LONGEST])[2:-1]
        if is_secret(name, text):
            # A short, plain word is to stay readable in other text.
            _others.add(repr(text) if len(text) < 8 and text.isalpha() else text)
