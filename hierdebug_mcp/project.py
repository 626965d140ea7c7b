"""The project that the server was started in, and the requests that an agent may make of it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hierdebug_core import HierdebugError, Request, Session, Settings
from hierdebug_core._surface.agents import Secrets, UntrustedRequest, only_looks, snapshot_of
from hierdebug_core._surface.source import Workspace, names_tests, resolve_target
from hierdebug_core._surface.startup import with_project_settings

_NO_MODEL = Settings(model="none", method="hierarchical")


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings
    """From the server's command line. No call can add a consent or a model to them."""
    session: Session
    _real_lines: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def workspace(self) -> Workspace:
        """As it is now."""
        workspace = Workspace(self.folder)
        # Some clients start every server there, and the whole folder would be copied.
        if workspace.root in (Path.home().resolve(), Path(workspace.root.anchor)):
            message = f"The server was started in {self.folder}, which is no project. The user has "
            raise HierdebugError(f"{message}to name one with --folder.", slug="bad-usage")
        return workspace

    def snapshot(self) -> bytes | None:
        """Differs once a file has changed. None if that can't be told."""
        try:
            return snapshot_of(self.workspace())
        except (HierdebugError, OSError):
            return None

    def secrets(self) -> Secrets:
        """For text that does not come through the session, which hides them itself."""
        try:
            variables = with_project_settings(self.settings, self.folder).env
        except HierdebugError:
            variables = {}
        return Secrets({**os.environ, **variables})

    def masked(self, diff: str) -> str:
        """Without the secrets that are written in the files, as its context lines may show."""
        real = diff.split("\n")
        shown = [*map(self.secrets().hide_in_code, real)]
        self._real_lines.update(
            pair for pair in zip(shown, real, strict=True) if pair[0] != pair[1]
        )
        return "\n".join(shown)

    def unmasked(self, diff: str) -> str:
        """So that a diff which an agent was given can be handed back."""
        return "\n".join(self._real_lines.get(line, line) for line in diff.split("\n"))

    def request(
        self,
        action: Literal["fix", "why", "trace"],
        *,
        target: str | None = None,
        tests: Sequence[str] = (),
        call: str | None = None,
        value: str | None = None,
        budget: float | None = None,
        uses_model: bool = False,
    ) -> Request:
        workspace = self.workspace()
        if target and not names_tests(workspace, target):
            # The session would refuse it too, but only by ending its warm worker.
            resolve_target(workspace, target)
        for test in tests:
            _check_inside(test, workspace)
        settings = self.settings if uses_model else _NO_MODEL.over(self.settings)
        # The user's own call runs unguarded, and what it does is then allowed to every edit.
        is_agents_code = call is not None or (value is not None and not only_looks(value.strip()))
        return (UntrustedRequest if is_agents_code else Request)(
            folder=self.folder,
            action=action,
            target=target,
            tests=tuple(tests),
            call=call,
            value=value,
            settings=Settings(budget=budget).over(settings) if budget else settings,
        )


def _check_inside(test: str, workspace: Workspace) -> None:
    """pytest would import any file that it is given, with no guard."""
    file = test.partition("::")[0]
    paths = (folder / file for folder in (workspace.folder, workspace.root))
    path = next(filter(os.path.exists, paths), None)
    if path and not workspace.owns(path.resolve()):
        message = f"{file} is not one of the project's own files. Name one of its tests."
        raise HierdebugError(message, slug="outside-workspace")
