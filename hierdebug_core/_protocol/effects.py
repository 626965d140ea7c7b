"""What code can do to the world outside its process: an action and its subject."""

from __future__ import annotations

from typing import Literal, NamedTuple

PublicAction = Literal["write", "delete", "command", "connection"]


class Effect(NamedTuple):
    """Something that code did, or tried to do, outside its temporary folder."""

    action: str
    subject: str


class Action:
    WRITE = "write"
    APPEND = "append"
    ATTRIBUTES = "attributes"  # Mode, owner, times or extended attributes.
    MKDIR = "mkdir"
    REPLACE = "replace"  # The new name in a rename, or a new link.
    LINK = "link"  # The file behind a new hard link, through which it can be written.
    TEMPORARY = "temporary"  # A fresh entry from `tempfile`; the subject is its folder.
    DELETE = "delete"
    DELETE_TREE = "delete-tree"
    MOVE = "move"  # The old name in a rename.
    COMMAND = "command"
    SIGNAL = "signal"
    CONNECTION = "connection"
    PORT = "port"  # One that is asked for by number. Never stopped, but two runs can't share it.


REMOVALS = frozenset({Action.DELETE, Action.DELETE_TREE, Action.MOVE})
CREATIONS = frozenset({Action.WRITE, Action.APPEND, Action.MKDIR, Action.REPLACE})
FILE_ACTIONS = REMOVALS | CREATIONS | {Action.ATTRIBUTES, Action.LINK, Action.TEMPORARY}


def public_action(action: str) -> PublicAction:
    """The action as users see it."""
    if action in REMOVALS:
        return "delete"
    if action in FILE_ACTIONS:
        return "write"
    return "connection" if action == Action.CONNECTION else "command"
