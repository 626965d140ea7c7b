"""What a caller asks of the debugger."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hierdebug_core._protocol.requests import Permissions
from hierdebug_core._results import Case, Node
from hierdebug_core._settings import Settings


@dataclass(frozen=True, kw_only=True)
class Binding:
    """The user's word on what a node should give in one of the cases of an earlier outcome."""

    node: Node
    case: Case
    expected: str
    """Python, in the form of `case.actual`: `7`, `raises KeyError`, or `low=1, high=4`."""


@dataclass(frozen=True, kw_only=True)
class Request:
    folder: Path
    """Where pytest would be started. The workspace and relative paths are found from here."""
    action: Literal["fix", "trace", "tree", "extract", "why", "guide"] = "fix"
    """`extract` gives the decomposition as a refactoring: `fixed` if it passed the gate.
    `guide` is `why` with the calls that a `Guide` asks about."""
    target: str | None = None
    """`path.py::Class.method` or `path.py:LINE`. Naming a test debugs that test. For `fix`, `why`
    and `guide`, so does naming a folder, file or class of tests, or one case."""
    tests: tuple[str, ...] = ()
    """pytest node ids. Only these then have to be fixed."""
    expect: tuple[str, ...] = ()
    """Expressions such as `f(3) == 6` that must be true in the target's module."""
    call: str | None = None
    """An expression such as `f(3)`, as a test that fails if it raises. It is run in the target's
    module, or without one in the module that defines its first name."""
    script: tuple[str, ...] = ()
    """A script and its arguments, as a test that fails if the script does."""
    value: str | None = None
    """For `why`: an expression at the target, to start from in place of the failed assertion."""
    shown: tuple[Node, Case] | None = None
    """For `trace` and `why`: the one recorded call, from an earlier outcome, to look into."""
    bindings: tuple[Binding, ...] = ()
    """Cases that a fix has to meet, besides the failing tests."""
    simulate: bool = False
    buffers: Mapping[Path, str] = field(default_factory=dict)
    """Unsaved text, used in place of what is on disk."""
    settings: Settings = field(default_factory=Settings)


@dataclass(frozen=True, kw_only=True)
class UntrustedRequest(Request):
    """For code that a model wrote, which runs under the guard even before it is changed."""

    permissions: Permissions = field(default_factory=Permissions)
    """All that any version of it may do outside its temporary folder."""
