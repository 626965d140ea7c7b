"""The part of the evidence that an edit is written from: the failures and the suspects."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hierdebug_core._results import Case, Step
from hierdebug_core._source.functions import Function

# pytest's wording, and unittest's.
_MISSED = re.compile(r"DID NOT RAISE (?:<class ')?(?:\w+\.)*(\w+)|\b(\w+) not raised")


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A failing test."""

    test: str
    message: str
    statement: str = ""
    """The text of the test's statement that failed."""
    source: str = ""
    """The text of the whole test."""
    exception: str = ""
    """The name of the exception's class."""
    expected: str | None = None
    actual: str | None = None
    """The two sides of the comparison that failed, where there was one."""

    @property
    def missed_errors(self) -> list[str]:
        """The classes of exception that the test waited for in vain."""
        return [one or other for one, other in _MISSED.findall(self.message)]


@dataclass(frozen=True, kw_only=True)
class SuspectFunction:
    """A function that the failing tests ran, and what points at it."""

    function: Function
    depth: int = 0
    """How far below the root of the tree it is."""
    lines: Mapping[int, float] = field(default_factory=dict)
    """How suspect each of the lines that ran is: above 0, at most 1."""
    cases: Sequence[Case] = ()
    """Those of failing tests first."""
    steps: Sequence[Step] = ()
    """Its real trace in a failing test."""
    types: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The class names of what its variables, and attributes like `self.x`, were seen to hold."""
    usual_types: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The same, in the passing tests alone."""
    attributes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For the workspace's classes named in `types`, the attributes that their instances have."""
    raised: Mapping[int, str] = field(default_factory=dict)
    """The lines through which a failing test's exception passed, with its class name."""


@dataclass(frozen=True, kw_only=True)
class Situation:
    """The code as it stands with the fixes kept so far. Line numbers refer to that text."""

    suspects: Sequence[SuspectFunction]
    """Most suspect first."""
    failures: Sequence[Failure]
