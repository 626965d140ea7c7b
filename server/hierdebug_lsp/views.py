"""The custom messages behind the VS Code extension's views. They are private to it."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from hierdebug_core import Progress
from hierdebug_core._surface.results import Node, printable
from hierdebug_core._surface.source import Patch
from hierdebug_lsp import rows
from hierdebug_lsp.documents import Documents
from hierdebug_lsp.findings import Findings
from hierdebug_lsp.history import History
from hierdebug_lsp.panel import Panel
from hierdebug_lsp.remedies import Advice, advise
from hierdebug_lsp.window import Window, inert


@dataclass(eq=False)
class Activity:
    title: str
    is_repair: bool
    """If so, the last findings give way to it."""
    node_id: str | None = None
    tree: Node | None = None
    news: str = ""
    model_news: str = ""
    """Kept apart, since the search goes on beside the model and would drown it out."""

    def note(self, progress: Progress) -> None:
        self.node_id = progress.node_id
        if progress.phase == "model":
            self.model_news, self.news = progress.message, ""
        else:
            self.news = progress.message


class Views:
    def __init__(
        self, server: LanguageServer, window: Window, documents: Documents, history: History
    ) -> None:
        self._server = server
        self._window = window
        self._documents = documents
        self._history = history
        self._activities: list[Activity] = []
        self._shown: dict[str, Any] = {}

    @property
    def wanted(self) -> bool:
        abilities = self._server.client_capabilities.experimental
        return isinstance(abilities, dict) and bool(abilities.get("hierdebugViews"))

    @contextmanager
    def showing(self, activity: Activity) -> Iterator[None]:
        self._activities.append(activity)
        self.show()
        try:
            yield
        finally:
            self._activities.remove(activity)
            # Not at once: the views are to hear of a run's end together with its result.
            asyncio.get_running_loop().call_soon(self.show)

    def show(self) -> None:
        """Brings the views up to date."""
        if not self.wanted:
            return
        activity = next(iter(self._activities), None)
        findings = next(iter(self._history), None)
        if activity and activity.is_repair and not (findings and findings.search == "running"):
            state: dict[str, Any] = {"tree": rows.Rows(None, activity.node_id).of(activity.tree)}
        else:
            state = self._describe(findings, activity) if findings else {}
        if activity:
            state["busy"] = printable(activity.title)
        if state != self._shown:
            if any(state.get(key) != self._shown.get(key) for key in ("run", "values")):
                self.refresh_lenses()
            self._shown = state
            self._server.protocol.notify("hierdebug/view", state)

    def say(self, activity: Activity) -> None:
        """Progress comes too often to send the whole view with it."""
        if self.wanted and activity is self._activities[0]:
            news = {"message": printable(activity.news), "model": printable(activity.model_news)}
            self._server.protocol.notify("hierdebug/progress", news)

    def refresh_lenses(self) -> None:
        workspace = self._server.client_capabilities.workspace
        lenses = workspace.code_lens if workspace else None
        if self.wanted and lenses and lenses.refresh_support:
            self._server.workspace_code_lens_refresh(None)

    def advise(self, message: str, slug: str = "") -> Advice:
        return advise(message, slug, in_vs_code=self.wanted)

    def announce(self, message: str, kind: types.MessageType, *, slug: str = "") -> None:
        """With this editor's remedy, and in VS Code a button for it."""
        advice = self.advise(message, slug)
        if not self.wanted:
            self._window.tell(advice.message, kind)
            return
        problem = {
            "message": inert(advice.message),
            "buttons": advice.buttons,
            "isWarning": kind != types.MessageType.Error,
        }
        self._server.protocol.notify("hierdebug/problem", problem)

    def point_to_result(self) -> None:
        """For a user who has looked away from the panel."""
        self.show()
        self._server.protocol.notify("hierdebug/finished", {})

    def tell_applied(self, news: str, more: str, patch: Patch, clean: Sequence[Path]) -> None:
        """`clean` are the files that had no unsaved typing, which VS Code may therefore save."""
        if self.wanted:
            uris = {change.path: self._documents.uri_of(change.path.resolve()) for change in patch}
            files = [{"uri": uri, "save": path in clean} for path, uri in uris.items()]
            self._server.protocol.notify(
                "hierdebug/applied", {"message": inert(news), "files": files}
            )
        elif all(self._documents.is_on_disk(change.after) for change in patch):
            self._window.tell(news + more)
        else:
            which = "it" if len(patch.changes) == 1 else "each of them, open or not"
            self._window.tell(f"{news} Save {which}, or pytest won't see the edit.{more}")

    def _describe(self, findings: Findings, activity: Activity | None) -> dict[str, Any]:
        outcome, trace = findings.outcome, findings.trace
        working_on = activity.node_id if activity and findings.search == "running" else None
        return {
            "run": findings.run,
            "uri": self._documents.uri_of(outcome.root),
            "result": Panel(findings, self._history, self._documents).describe(),
            "tree": rows.Rows(findings, working_on).of(outcome.tree),
            "tests": list(dict.fromkeys(each.test for each in findings.traces if each.test)),
            "test": printable(trace.test),
            # All that the values at the ends of lines depend on.
            "values": repr((findings.selection, findings.chosen, len(trace.steps))),
            "iterations": max((step.visit for step in trace.steps), default=0),
            "hasAfter": bool(findings.traces_after),
            "after": findings.selection.after,
        }
