"""Turns started programs into command lines that compare equal from run to run."""

from __future__ import annotations

import re
from collections.abc import Callable
from os import PathLike, fsdecode
from os.path import basename, normcase
from shlex import join as shell_join
from shlex import split as shell_split
from typing import Any

from ..._protocol.effects import Action, Effect
from .connections import ANY_PORT, FIRST_EPHEMERAL_PORT, was_bound_here
from .paths import resolve, working_folder
from .scratch import Scratch

_START_FOLDER = resolve(working_folder())
_TEMPORARY = "<tmp>"
_FOLDER_NOTE = "  # in "
_PATH_TAIL = r"""(?![\w.-])[^\s'"`;:,&|<>()$]*"""
_PORT = re.compile(r"(?i)(localhost:|127\.0\.0\.1:|\[::1\]:|port[= ])?(?<![\w.])(\d{5})(?![\w.])")
_SHELL_SYNTAX = re.compile(r"[;&|<>`\n()]")


def _started(scratch: Scratch, program: Any, arguments: Any, folder: Any = None) -> list[Effect]:
    if isinstance(arguments, (str, bytes, PathLike)):  # Windows takes one line.
        line = _without_temporaries(scratch, fsdecode(arguments))
    else:
        words = [fsdecode(argument) for argument in arguments]
        if program is not None:
            name = resolve(program) if isinstance(program, int) else fsdecode(program)
            # The first argument is only a label; the two agree unless the caller chose otherwise.
            if not words or basename(name) != basename(words[0]):
                words[:1] = [name]
        line = shell_join(_without_temporaries(scratch, word) for word in words)
    line = _PORT.sub(_any_port, line)
    # `git clean` or `rm -r *` in another folder is another command.
    where = resolve("." if folder is None else folder)
    if scratch.holds(where):
        line += _FOLDER_NOTE + _TEMPORARY
    elif where != _START_FOLDER:
        line += _FOLDER_NOTE + where
    return [Effect(Action.COMMAND, line)]


def _without_temporaries(scratch: Scratch, text: str) -> str:
    def replace(match: re.Match[str]) -> str:
        path = resolve(match[0])  # It may lead out again, through ".." or a symlink.
        return _TEMPORARY if scratch.holds(path) else path

    for root in (scratch.root, *scratch.temporaries):
        if root.lower() in text.lower():
            text = re.sub(re.escape(root) + _PATH_TAIL, replace, text, flags=re.IGNORECASE)
    return text


def _any_port(match: re.Match[str]) -> str:
    label, number = match[1] or "", int(match[2])
    if number >= FIRST_EPHEMERAL_PORT and (label or was_bound_here(number)):
        return label + ANY_PORT
    return match[0]


def program_name(program: str) -> str:
    return normcase(basename(program)).removesuffix(".exe")


def programs_of(line: str) -> set[str]:
    """The names by which the user can allow a command line."""
    try:
        words = shell_split(line.replace("\\", "/"), comments=True)
    except ValueError:
        return set()
    names = {program_name(word) for word in words[:1]}
    is_shell = words[:2] == ["/bin/sh", "-c"] or ("cmd" in names and words[1:2] == ["/c"])
    if is_shell and len(words) == 3:
        script = words[2].replace(_TEMPORARY, "tmp").replace(ANY_PORT, "0")
        if not _SHELL_SYNTAX.search(script):  # Otherwise it could start other programs too.
            names |= programs_of(script)
    return names


EVENTS: dict[str, Callable[..., list[Effect]]] = {
    "subprocess.Popen": lambda scratch, program, arguments, folder, env: _started(
        scratch, program, arguments, folder
    ),
    "os.system": lambda scratch, line: _started(scratch, None, ["/bin/sh", "-c", line]),
    "os.exec": lambda scratch, program, arguments, env: _started(scratch, program, arguments),
    "os.posix_spawn": lambda scratch, program, arguments, env: _started(
        scratch, program, arguments
    ),
    "os.spawn": lambda scratch, mode, program, arguments, env: _started(
        scratch, program, arguments
    ),
    "pty.spawn": lambda scratch, arguments: _started(scratch, None, arguments),
    "os.startfile": lambda scratch, path, verb: _started(scratch, None, [verb or "open", path]),
}
