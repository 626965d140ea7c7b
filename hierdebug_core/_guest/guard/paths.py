"""Finds the file that a call really means, whatever the user's tests have mocked."""

from __future__ import annotations

import sys
from collections.abc import Iterator

# Bound at import, here and in the whole package: suites patch `os` and `os.path`.
from os import fsdecode, getcwd, lstat, readlink, sep, stat, stat_result
from os.path import dirname, join, normcase, realpath, split
from stat import S_ISDIR
from types import FunctionType, SimpleNamespace
from typing import Any

if sys.platform == "darwin":
    from fcntl import F_GETPATH, fcntl
elif sys.platform == "win32":
    # `realpath` asks `os` for the working folder, so ours gets a copy of `os` that no mock reaches.
    _names = {**realpath.__globals__, "os": SimpleNamespace(**vars(sys.modules["os"]))}
    _defaults, realpath = realpath.__kwdefaults__, FunctionType(realpath.__code__, _names)
    realpath.__kwdefaults__ = _defaults

UNKNOWN = "<unknown>"  # Stands for a path that the system won't tell.
_MAX_LINKS = 40


def resolve(path: Any, dir_fd: int | None = None, *, follow: bool = True) -> str:
    """The absolute path without symlinks. Unless `follow`, a final symlink is itself meant."""
    if isinstance(path, int):
        return descriptor_path(path)
    text = fsdecode(path)
    if sys.platform == "win32":
        folder, name = split(text)
        if follow or name in ("", ".", ".."):
            return normcase(realpath(text))
        return normcase(join(realpath(folder), name))
    if text.startswith("/"):
        return _walk("", text, follow)
    start = working_folder() if dir_fd is None or dir_fd < 0 else descriptor_path(dir_fd)
    if not start.startswith("/"):
        return f"{UNKNOWN}/{text}"
    return _walk(start.rstrip("/"), text, follow)


def _walk(done: str, rest: str, follow: bool) -> str:
    # Not realpath: it looks up os.lstat and os.readlink on each call, and so meets mocks.
    pending = rest.split("/")[::-1]
    links = 0
    while pending:
        name = pending.pop()
        if name == "..":
            done = done.rpartition("/")[0]
        elif name and name != ".":
            entry = f"{done}/{name}"
            target = _link_target(entry) if (pending or follow) and links < _MAX_LINKS else None
            if target is None:
                done = entry
                continue
            links += 1
            pending += target.split("/")[::-1]
            if target.startswith("/"):
                done = ""
    return done or "/"


def _link_target(path: str) -> str | None:
    try:
        return readlink(path)
    except OSError:
        return None


def working_folder() -> str:
    try:
        return getcwd()
    except OSError:
        return UNKNOWN


def descriptor_path(descriptor: int) -> str:
    if sys.platform == "darwin":
        try:
            return fsdecode(fcntl(descriptor, F_GETPATH, bytes(1024)).partition(b"\0")[0])
        except OSError:
            return UNKNOWN
    return _link_target(f"/proc/self/fd/{descriptor}") or UNKNOWN


def lineage(path: str) -> Iterator[str]:
    """The path, then each folder above it."""
    while True:
        yield path
        path, child = dirname(path), path
        if path == child or not path:
            return


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(sep) + sep)


def status(path: str | int, *, follow: bool = False) -> stat_result | None:
    try:
        return stat(path) if follow or isinstance(path, int) else lstat(path)
    except OSError:
        return None


def exists(path: str) -> bool:
    """False only if nothing is there for certain."""
    try:
        lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return path.startswith(UNKNOWN)
    except OSError:
        pass
    return True


def is_folder(path: str) -> bool:
    found = status(path)
    return found is not None and S_ISDIR(found.st_mode)
