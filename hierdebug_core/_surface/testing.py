"""Runs a project's tests, and code that a model wrote, under the guard."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hierdebug_core._cancellation import Cancellation, when_cancelled
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._guest.replay.variations import ArgumentMutator as ArgumentMutator
from hierdebug_core._protocol.effects import Effect as Effect
from hierdebug_core._protocol.effects import public_action as public_action
from hierdebug_core._protocol.replies import NOT_PASSING as NOT_PASSING
from hierdebug_core._protocol.replies import Coverage as Coverage
from hierdebug_core._protocol.replies import FailureReport
from hierdebug_core._protocol.replies import Suite as Suite
from hierdebug_core._protocol.replies import TestReport as TestReport
from hierdebug_core._protocol.requests import BOUND_CASE as BOUND_CASE
from hierdebug_core._protocol.requests import Permissions as Permissions
from hierdebug_core._protocol.requests import TestOrder as TestOrder
from hierdebug_core._request import UntrustedRequest as UntrustedRequest
from hierdebug_core._runner.launcher import Launcher
from hierdebug_core._runner.start_errors import StartFailed as StartFailed
from hierdebug_core._runner.worker import Worker, start_request
from hierdebug_core._settings import Settings
from hierdebug_core._source.workspace import Workspace

GUEST_LOADER = Path(__file__).parents[1] / "_guest" / "launch.py"
"""A script whose `load("guard")` gives the guard to an interpreter that lacks hierdebug."""


def without_secrets(text: str, failure: FailureReport) -> str:
    """For a report's words about a test that failed so."""
    secrets = Secrets(os.environ)
    secrets.learn(failure.secrets)
    return secrets.hide(text)


@contextmanager
def fresh_pytest(
    folder: Path,
    settings: Settings,
    guard: Permissions | None,
    cancellation: Cancellation,
    *,
    patience: float,
) -> Iterator[Worker]:
    """With no `guard`, effects are only noted. `patience` is for importing one test file."""
    workspace = Workspace(folder)
    launcher, start = Launcher(workspace, settings), start_request(workspace, settings, guard)
    with closing(launcher), when_cancelled(cancellation, launcher.cancel):
        cancellation.check()
        yield Worker(launcher, start, may_fork=False, patience=patience)
