"""Gives the files that guarded code may write back what they held before it ran."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._protocol.effects import CREATIONS, REMOVALS, Action
from hierdebug_core._protocol.requests import Permissions
from hierdebug_core._runner.copy.cleaner import UNRESTORED
from hierdebug_core._runner.copy.mirror import Stamp, remove, stamp_of
from hierdebug_core._runner.copy.private_copy import PrivateCopy

_CHANGING = CREATIONS | REMOVALS | {Action.CONNECTION}


class Backups:
    def __init__(self, copy: PrivateCopy) -> None:
        self._copy = copy
        self._saved: dict[str, tuple[Stamp, Path]] = {}
        """For each file, its backup and the state that the file was last in with that content."""

    def paths_for(self, guard: Permissions | None) -> list[str]:
        """Outside the project, what the user has allowed by name is the user's to look after."""
        if guard is None:
            return []
        copy, paths = self._copy, []
        for effect in (each for each in guard.effects if each.action in _CHANGING):
            path = copy.effects_in_copy(effect)[0].subject
            # Other programs may be at work in a folder that the tests only made sure of.
            is_whole = effect.action == Action.DELETE_TREE or not os.path.isdir(path)
            paths += [path] if os.path.isabs(path) and is_whole else []
        allowed = (Path(each) for each in guard.allow_write)
        return paths + [str(copy.path_of(p)) for p in allowed if p.is_relative_to(copy.root)]

    @contextmanager
    def restoring(self, guard: Permissions | None) -> Iterator[None]:
        paths = self.paths_for(guard)
        before = {path: self._save(path) for path in _entries(paths)}
        outside = [
            p for p in before if p in self._saved and not Path(p).is_relative_to(self._copy.folder)
        ]
        listing = self._copy.folder / UNRESTORED
        if outside:
            names = (name for path in outside for name in (self._saved[path][1], path))
            listing.write_bytes(b"\0".join(map(os.fsencode, names)))
        try:
            yield
        except HierdebugError:
            self._restore(paths, before, listing)
            raise
        # After any other exception the code may still be running, and the cleaner restores.
        self._restore(paths, before, listing)

    def _save(self, path: str) -> Stamp | str:
        """Returns the entry's state, or for a link its target."""
        if os.path.islink(path):
            target = os.readlink(path)
            if str(self._copy.path_of(Path(target))) != path or not os.path.isfile(target):
                return target
            # It is a large file of the project, which was not copied until now.
            os.unlink(path)
            shutil.copy2(target, path)
        stamp = stamp_of(path)
        saved, backup = self._saved.get(
            path, ((), self._copy.folder / f"backup-{len(self._saved)}")
        )
        if stat.S_ISREG(stamp[0]) and saved != stamp and os.access(path, os.R_OK):
            shutil.copy2(path, backup)
            self._saved[path] = (stamp, backup)
        return stamp

    def _restore(self, paths: Iterable[str], before: dict[str, Stamp | str], listing: Path) -> None:
        for path in [each for each in _entries(paths) if each not in before]:
            remove(path)
        for path, state in before.items():
            if isinstance(state, str):
                if not os.path.islink(path) or os.readlink(path) != state:
                    remove(path)
                    os.symlink(state, path)
            elif stat.S_ISDIR(state[0]):
                os.makedirs(path, exist_ok=True)
            elif path in self._saved and stamp_of(path) != state:
                if os.path.islink(path) or os.path.isdir(path):
                    remove(path)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                # In place, since the warm worker may have it open.
                shutil.copy2(self._saved[path][1], path)
                self._saved[path] = (stamp_of(path), self._saved[path][1])
        listing.unlink(missing_ok=True)


def _entries(paths: Iterable[str]) -> Iterator[str]:
    """Those of the paths that exist, and all below them. Folders come before their contents."""
    for path in filter(os.path.lexists, paths):
        yield path
        if os.path.isdir(path) and not os.path.islink(path):
            yield from _entries(os.path.join(path, name) for name in os.listdir(path))
