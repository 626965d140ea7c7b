"""Decides whether changed code may have an effect."""

from __future__ import annotations

import re
from collections.abc import Sequence
from os import listdir
from os.path import expanduser, join, split

from ..._protocol.effects import CREATIONS, FILE_ACTIONS, REMOVALS, Action, Effect
from ..._protocol.requests import Permissions
from .commands import program_name, programs_of
from .paths import exists, is_folder, is_within, lineage, resolve
from .scratch import Scratch

# A recorded action also licenses the milder ones on the same path.
_STRONGER = {
    Action.APPEND: (Action.WRITE,),
    Action.ATTRIBUTES: (Action.WRITE,),
    Action.MOVE: (Action.DELETE,),
}
# UUIDs, random hexadecimal, process ids and times.
_VARYING = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f])*|\d{3,}")


class Policy:
    def __init__(self, scratch: Scratch, permissions: Permissions) -> None:
        self.scratch = scratch
        self.recorded = {(action, subject) for action, subject in permissions.effects}
        self.writable = [resolve(expanduser(path)) for path in permissions.allow_write]
        self._programs = {program_name(program) for program in permissions.allow_command}
        self._any_connection = permissions.allow_connections
        # True for a path that this process created, False for older data that it moved there.
        self._created: dict[str, bool] = {}
        self._short_lived: set[tuple[str, str]] | None = None

    def equals(self, other: Policy) -> bool:
        terms = ("scratch", "recorded", "writable", "_programs", "_any_connection")
        return all(getattr(self, term) == getattr(other, term) for term in terms)

    def signals_others(self) -> bool:
        actions = (action for action, _ in self.recorded)
        return "kill" in self._programs or Action.SIGNAL in actions

    def permits(self, action: str, subject: str) -> bool:
        if action == Action.PORT or (action, subject) in self.recorded:
            return True
        if action in FILE_ACTIONS:
            return self._permits_on_file(action, subject)
        if action in (Action.COMMAND, Action.SIGNAL):
            return bool(self._programs) and not self._programs.isdisjoint(programs_of(subject))
        return action == Action.CONNECTION and self._any_connection

    def note(self, effects: Sequence[Effect]) -> None:
        """Keeps track of what the process creates, given the effects of one permitted call."""
        fresh = all(self._is_own(path) for action, path in effects if action == Action.MOVE)
        for action, path in effects:
            if action in CREATIONS and not exists(path):
                self._created[path] = fresh
            elif action == Action.REPLACE and not fresh:
                self._created[path] = False

    def _permits_on_file(self, action: str, path: str) -> bool:
        if self.scratch.holds(path):
            return action not in REMOVALS or path != self.scratch.root
        if any(is_within(path, folder) for folder in self.writable):
            return True
        if any((stronger, path) in self.recorded for stronger in _STRONGER.get(action, ())):
            return True
        if not exists(path):
            # Anything but a creation is about to fail, and the code may be counting on that.
            return action not in CREATIONS or self._takes_as_scratch(action, path)
        if action == Action.DELETE_TREE:
            return self._may_remove_tree(path)
        if action in REMOVALS:
            return self._may_remove(path)
        return action == Action.MKDIR or self._created.get(path, False)

    def _may_remove(self, path: str) -> bool:
        was_deleted = (Action.DELETE, path) in self.recorded
        return was_deleted or self._in_removed_tree(path) or self._is_own(path)

    def _may_remove_tree(self, path: str) -> bool:
        if self._in_removed_tree(path):
            return True
        if not self._may_remove(path):
            return False
        names = listdir(path) if is_folder(path) else []
        return all(self._permits_on_file(Action.DELETE_TREE, join(path, name)) for name in names)

    def _in_removed_tree(self, path: str) -> bool:
        return any((Action.DELETE_TREE, folder) in self.recorded for folder in lineage(path))

    def _is_own(self, path: str) -> bool:
        for folder in lineage(path):
            if folder in self._created:
                return self._created[folder]
        return False

    def _takes_as_scratch(self, action: str, path: str) -> bool:
        """Allows `out.4711.tmp` if the unchanged code made and removed, say, `out.1234.tmp`."""
        if self._short_lived is None:
            removed = {subject for done, subject in self.recorded if done in REMOVALS}
            self._short_lived = {
                (done, _shape(subject))
                for done, subject in self.recorded
                if done in CREATIONS and done != Action.REPLACE and subject in removed
            }
        if (action, _shape(path)) not in self._short_lived:
            return False
        self.scratch.temporaries.add(path)
        return True


def _shape(path: str) -> str:
    folder, name = split(path)
    return join(folder, _VARYING.sub("*", name))
