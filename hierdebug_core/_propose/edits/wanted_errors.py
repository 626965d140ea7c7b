"""What the failing tests say of an exception that the code should raise."""

import re
from collections.abc import Sequence
from functools import cached_property

from hierdebug_core._evidence.situation import Failure
from hierdebug_core._propose.edits.file_facts import FileFacts
from hierdebug_core._propose.edits.scope import BUILTINS

# Each of these has pytest's wording first, and unittest's second.
_ASKED = re.compile(r"(?:\braises|\bassertRaises\w*)\(\s*\(?\s*(?:\w+\.)*(\w+)")
_WORDING = re.compile(
    r"""(?:match=|assertRaisesRegexp?\(\s*[\w.]+,\s*)r?["']\^?([\w ,:'-]+)\$?["']"""
)
_MISWORDED = re.compile(r"pattern did not match|\" does not match \"")
_MOST_CLASSES = 3


class WantedErrors:
    def __init__(self, failures: Sequence[Failure]) -> None:
        self._failures = failures
        self._messages = "\n".join(each.message for each in failures)

    @cached_property
    def missed(self) -> list[str]:
        """The classes that a test waited for in vain."""
        found = (name for each in self._failures for name in each.missed_errors)
        return list(dict.fromkeys(found))[:_MOST_CLASSES]

    @cached_property
    def classes(self) -> list[str]:
        """Also those that a test may have been waiting for when another exception ended it."""
        asked = (name for each in self._failures for name in _ASKED.findall(_up_to_failure(each)))
        return self.missed or list(dict.fromkeys(reversed([*asked])))[:_MOST_CLASSES]

    @cached_property
    def wording(self) -> str:
        """Plain words that a test looks for in the message."""
        found = [text for each in self._failures for text in _WORDING.findall(_up_to_failure(each))]
        return found[-1] if found else ""

    @property
    def is_misworded(self) -> bool:
        """Then a failure quotes the test's pattern, and after it the message that came."""
        return _MISWORDED.search(self._messages) is not None


def _up_to_failure(failure: Failure) -> str:
    """The test's text, without the checks that it never reached."""
    before, statement, after = failure.source.partition(failure.statement or failure.source or " ")
    # The arguments of a call may go on in the next lines.
    return before + statement + (after.partition(")")[0] if statement[-1:] in ("(", ",") else "")


def spelling_of(error: str, facts: FileFacts) -> str | None:
    """How the file can name that exception class, if it can without a new import."""
    if error in BUILTINS or error in facts.globals:
        return error
    if owner := next(
        (name for name in facts.globals if error in facts.attributes.get(name, ())), None
    ):
        return f"{owner}.{error}"
    for name in facts.modules:
        found = getattr(facts.standard_module(name), error, None)
        if isinstance(found, type) and issubclass(found, Exception):
            return f"{name}.{error}"
    return None
