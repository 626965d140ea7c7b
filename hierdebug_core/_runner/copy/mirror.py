"""Keeps a folder in step with the project, whatever has been written to either since."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from hierdebug_core._runner.copy.cleaner import remove_file, remove_tree
from hierdebug_core._source.workspace import FOREIGN_FOLDERS, Contents

# Copying a large data set would hold up the start, so the largest files are linked instead.
_COPIED_BYTES = 64 << 20
_MAX_ENTRIES = 100_000
_LINKED_FOLDERS = FOREIGN_FOLDERS | {".git", ".hg", ".tox", ".nox", ".mypy_cache", ".ruff_cache"}

Stamp = tuple[int, ...]


class Mirror:
    def __init__(self, source: Path, target: Path, check: Callable[[], None]) -> None:
        """`check` is called often, and raises to stop the work."""
        self._source, self._target = str(source), str(target)
        self._check = check
        self._left_alone = ""
        self._made: dict[str, tuple[Stamp, Stamp]] = {}
        """For each entry, the state of both sides when they were last the same."""

    def leave_alone(self, path: Path) -> None:
        """For an entry of the source whose counterpart someone else makes."""
        self._left_alone = str(path).removeprefix(self._source)

    def refresh(self, contents: Contents) -> None:
        """`contents` take the place of those files of the source."""
        folders, files = self._listing()
        self._remove_strangers("", folders, files)
        for folder in folders:
            os.makedirs(self._target + folder, exist_ok=True)
        room = _COPIED_BYTES
        for name, status in sorted(files.items(), key=lambda item: item[1].st_size):
            room -= status.st_size
            made = self._made.get(name)
            if not made or made != (_stamp(status), stamp_of(self._target + name)):
                self._check()
                self._make(name, status, copied=room > 0 or name.endswith(".py"))
        # Removals go first, since a folder may take the place of a file.
        for path, data in sorted(contents.items(), key=lambda item: item[1] is not None):
            self._write(str(path).removeprefix(self._source), data)

    def _listing(self) -> tuple[dict[str, None], dict[str, os.stat_result]]:
        """The folders that are made anew, and all else. Names start with a separator."""
        queue = [""]
        files: dict[str, os.stat_result] = {}
        for folder in queue:
            self._check()
            for entry in _entries(self._source + folder):
                name = folder + os.sep + entry.name
                if name == self._left_alone:
                    continue
                if _is_ours(entry, self._target) and len(files) + len(queue) < _MAX_ENTRIES:
                    queue.append(name)
                elif status := _status(entry.path):
                    files[name] = status
        return dict.fromkeys(queue), files

    def _remove_strangers(
        self, folder: str, folders: Mapping[str, object], files: Mapping[str, object]
    ) -> None:
        for entry in _entries(self._target + folder):
            name = folder + os.sep + entry.name
            if name in folders and entry.is_dir(follow_symlinks=False):
                self._remove_strangers(name, folders, files)
            elif name not in files and name != self._left_alone:
                remove(entry.path)

    def _make(self, name: str, status: os.stat_result, *, copied: bool) -> None:
        source, target = self._source + name, self._target + name
        remove(target)
        if stat.S_ISLNK(status.st_mode):
            end = os.path.realpath(source)
            inside = (end + os.sep).startswith(self._source + os.sep)
            link(self._target + end.removeprefix(self._source) if inside else end, target)
        elif copied and stat.S_ISREG(status.st_mode) and os.access(source, os.R_OK):
            # For small files, this takes little more than half the time of `shutil.copyfile`.
            with open(source, "rb", buffering=0) as original, open(target, "xb") as copy:
                copy.write(original.read())
            # Bytecode caches stay good only if the time does.
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
            os.chmod(target, stat.S_IMODE(status.st_mode))
        else:
            link(source, target)
        self._made[name] = (_stamp(status), stamp_of(target))

    def _write(self, name: str, data: bytes | None) -> None:
        path = Path(self._target + name)
        before = _status(path)
        # Through a linked folder, the write would reach the original.
        is_own = Path(os.path.realpath(path.parent)).is_relative_to(self._target)
        if not is_own or (path.is_file() and path.read_bytes() == data):
            return
        remove(path)
        if data is None:
            self._remove_if_empty(path.parent)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if before:
            path.chmod(stat.S_IMODE(before.st_mode))
            # Python reuses a .pyc while the size and the second match.
            later = max(path.stat().st_mtime, before.st_mtime + 2)
            os.utime(path, (later, later))
        elif data.startswith(b"#!"):
            path.chmod(0o755)

    def _remove_if_empty(self, folder: Path) -> None:
        """As git does. Python would take what is left for a namespace package."""
        while str(folder) != self._target and all(
            entry.name == "__pycache__" for entry in _entries(str(folder))
        ):
            remove(folder)
            folder = folder.parent


def link(source: str, target: str, *, or_copy: bool = True) -> None:
    try:
        os.symlink(source, target, target_is_directory=os.path.isdir(source))
    except OSError:
        # Windows makes links only for administrators, and in developer mode.
        if os.name != "nt":
            raise
        # Another program may have locked the file.
        with suppress(PermissionError):
            if or_copy and os.path.isfile(source):
                shutil.copy2(source, target)


def remove(path: str | Path) -> None:
    if (status := _status(path)) and stat.S_ISDIR(status.st_mode):
        remove_tree(str(path))
    elif status:
        remove_file(str(path))


def _is_ours(entry: os.DirEntry[str], target: str) -> bool:
    """Whether it is a folder of the project's, and not an environment's or a tool's."""
    return (
        entry.is_dir(follow_symlinks=False)
        and entry.name not in _LINKED_FOLDERS
        # The temporary folder can lie inside the project.
        and not target.startswith(entry.path + os.sep)
        and not any(os.path.exists(f"{entry.path}/{each}") for each in ("pyvenv.cfg", "conda-meta"))
    )


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return iter(list(entries))
    except OSError:
        return iter(())


def _status(path: str | Path) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp_of(path: str) -> Stamp:
    return _stamp(status) if (status := _status(path)) else ()
