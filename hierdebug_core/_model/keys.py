"""Endpoints' keys, and which of them have been refused."""

import os

from hierdebug_core._errors import HierdebugError
from hierdebug_core._model.choice import ModelChoice
from hierdebug_core._settings import KEY_VARIABLE

_given: dict[ModelChoice, str] = {}
_refusals: dict[tuple[ModelChoice, str], HierdebugError] = {}


def use_key(choice: ModelChoice, key: str) -> None:
    """For a front end that keeps keys itself. The key goes to that endpoint and no other."""
    _given[choice] = key


def key_for(choice: ModelChoice) -> str:
    return _given.get(choice) or os.environ.get(KEY_VARIABLE, "")


def refusal_by(choice: ModelChoice) -> HierdebugError | None:
    """Why the endpoint turned down its present key, if it did so when it last answered."""
    return _refusals.get((choice, key_for(choice)))


def note_answer(choice: ModelChoice, key: str, error: HierdebugError | None) -> None:
    if error is None:
        _refusals.pop((choice, key), None)
    elif error.slug == "model-refused":
        _refusals[choice, key] = error
