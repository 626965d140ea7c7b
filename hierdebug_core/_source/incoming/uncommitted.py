"""All that differs from the last commit: staged, unstaged, untracked and unsaved."""

import os
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._source.git import Git, top_of
from hierdebug_core._source.incoming.edit import Edit, FileEdit, current_content, is_copied
from hierdebug_core._source.text import MAX_FILE_BYTES
from hierdebug_core._source.workspace import Workspace

_GIT_SECONDS = 30
_MOST_BYTES = 256 << 20
# What tools leave behind in a project that does not tell git to ignore it.
_LITTER = ("__pycache__", "*.egg-info", ".*_cache", ".hypothesis", ".tox", ".nox", ".coverage*")
_LINK_MODES = (b"120000", b"160000")


def uncommitted_edit(workspace: Workspace) -> Edit:
    if top_of(workspace.root) is None:
        raise _no_git(f"{workspace.root} is in no git repository")
    git = Git(workspace.root, seconds=_GIT_SECONDS)
    paths, left_out = _differing(git, workspace)
    blobs = list(git.blobs([f"HEAD:./{workspace.relative(path)}" for path in paths]))
    if git.complaint:
        raise _no_git(git.complaint)
    files = []
    for path, before in zip(paths, blobs, strict=True):
        after = current_content(workspace, path)
        if before and before.startswith(b"version https://git-lfs"):
            left_out.append(path)
        elif (before := _with_ends_of(after, before, path)) != after:
            files.append(FileEdit(path, before, after))
    if not files:
        raise HierdebugError(
            f"There are no uncommitted changes in {workspace.root}. To check the last commit, run "
            "`git show | hierdebug check -`.",
            slug="no-changes",
        )
    return Edit(tuple(files), left_out=tuple(left_out), is_applied=True)


def _differing(git: Git, workspace: Workspace) -> tuple[list[Path], list[Path]]:
    """The files that may differ, and those that do but have to stay as they are now."""
    # Plumbing, because the user's settings alter what `diff` prints, and it writes the index.
    listed = git.run("diff-index", "-z", "--no-renames", "--relative", "HEAD", "--").split(b"\0")
    if complaint := git.complaint:
        is_new = git.run("rev-parse", "--git-dir") and not git.run("rev-list", "-1", "HEAD", "--")
        raise _no_git("The repository has no commit yet" if is_new else complaint)
    ignored = (f"--exclude={pattern}" for pattern in _LITTER)
    new = git.run("ls-files", "-z", "--others", "--exclude-standard", *ignored).split(b"\0")
    tracked = dict(zip(listed[1::2], listed[::2], strict=False))
    links = {n for n, modes in tracked.items() if any(m in modes[:14] for m in _LINK_MODES)}
    names = {name for name in (*tracked, *new) if name and name not in links}
    found = {workspace.root / os.fsdecode(name) for name in names}.union(workspace.unsaved)
    sizes = {
        path: path.stat().st_size if path.is_file() else 0
        for path in found
        if is_copied(workspace, path) and not path.is_symlink()
    }
    paths: list[Path] = []
    left_out: list[Path] = []
    room = _MOST_BYTES
    for path in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[path]
        (paths if room > 0 and sizes[path] <= MAX_FILE_BYTES else left_out).append(path)
    return sorted(paths), sorted(left_out)


def _with_ends_of(now: bytes | None, stored: bytes | None, path: Path) -> bytes | None:
    """git may store other line ends than it checks out, and an editor may save others again."""
    if stored and now and b"\r" not in stored and 0 < now.count(b"\r\n") == now.count(b"\n"):
        return stored.replace(b"\n", b"\r\n")
    # They mean nothing to Python, but may to whatever reads another kind of file.
    if stored and now and b"\r" not in now and path.suffix == ".py":
        return stored.replace(b"\r\n", b"\n")
    return stored


def _no_git(cause: str) -> HierdebugError:
    return HierdebugError(
        f"The uncommitted changes can't be found. {cause.rstrip('.')}. Give a unified diff "
        "instead, as in `hierdebug check fix.patch`.",
        slug="no-git",
    )
