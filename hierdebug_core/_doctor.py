"""Checks the set-up that a run would meet, and says what is wrong with it."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from hierdebug_core._cancellation import Cancellation
from hierdebug_core._errors import HierdebugError
from hierdebug_core._guest.guard import kernel_confinement
from hierdebug_core._model.checkup import check_up
from hierdebug_core._model.choice import open_model
from hierdebug_core._model.interface import Limits
from hierdebug_core._runner.launcher import Launcher
from hierdebug_core._runner.runner import Runner
from hierdebug_core._runner.start_errors import describe_copy
from hierdebug_core._runner.worker import can_fork, start_request
from hierdebug_core._session.run import agreed_model
from hierdebug_core._settings import Settings, workspace_settings
from hierdebug_core._source.workspace import Workspace


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    ok: bool = True


def examine(folder: Path, settings: Settings) -> list[Finding]:
    workspace, given = Workspace(folder), settings
    findings = [
        Finding("hierdebug", f"runs on Python {sys.version.split()[0]} at {sys.executable}"),
        Finding("workspace", str(workspace.root)),
    ]
    try:
        settings = settings.over(workspace_settings(workspace.root))
    except HierdebugError as error:
        findings.append(Finding("settings", str(error), ok=False))
    try:
        findings.extend(_tests(workspace, settings))
    except HierdebugError as error:
        findings.append(Finding("pytest", str(error), ok=False))
    try:
        findings.extend(_model(workspace, given, settings))
    except HierdebugError as error:
        findings.append(Finding("model", str(error), ok=False))
    confinement = kernel_confinement()
    guard = f"audit hooks and {confinement}" if confinement else "audit hooks only"
    return [*findings, Finding("guard", guard)]


def _model(workspace: Workspace, given: Settings, settings: Settings) -> Iterator[Finding]:
    choice = agreed_model(workspace, given, settings)
    if choice is None:
        yield Finding("model", "none: edit search only. `hierdebug model pull` gets one.")
        return
    name = f"{choice.name}#{choice.served_name}" if choice.served_name else choice.name
    yield Finding("model", name + " (remote)" * choice.is_remote)
    model = open_model(choice, Cancellation(), Limits(context_tokens=settings.model_context))
    yield from (Finding(subject, detail) for subject, detail in check_up(model).items())


def _tests(workspace: Workspace, settings: Settings) -> Iterator[Finding]:
    with closing(Launcher(workspace, settings)) as launcher:
        start = start_request(workspace, settings)
        with closing(Runner(launcher, start, (), test_timeout=settings.test_timeout)) as runner:
            suite = runner.suite
        yield Finding("python", f"{suite.python_version} at {launcher.python}")
    yield Finding("pytest", suite.pytest_version)
    if suite.tests:
        yield Finding("tests", f"{len(suite.tests)} collected")
    else:
        yield Finding("tests", "none collected. Write one, or use --expect.", ok=False)
    for node, failure in list(suite.errors.items())[:5]:
        yield Finding("tests", f"{node} can't be imported: {failure.message}", ok=False)
    if suite.imported_instead:
        yield Finding("tests", describe_copy(suite, workspace), ok=False)
    obstacle = "an import starts a thread" if can_fork() else "there is no fork"
    search = "forks a warm worker" if runner.forks else f"tries candidates in turn ({obstacle})"
    yield Finding("search", search)
