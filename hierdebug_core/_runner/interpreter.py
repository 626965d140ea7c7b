"""Finds the Python that runs the user's tests."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from hierdebug_core._errors import HierdebugError
from hierdebug_core._source.workspace import Workspace

# For tools that keep environments elsewhere: the file that shows them in use, and how to ask.
_MANAGERS = {"poetry.lock": ("poetry", "env", "info", "--path"), "Pipfile": ("pipenv", "--venv")}
_MANAGER_SECONDS = 20


def find_interpreters(named: str | None, workspace: Workspace) -> list[Path]:
    """The interpreters to try in turn. There are several only if nothing says which is meant.

    1. The one named, as a path, an environment's folder or a command.
    2. A `.venv`, `venv`, `env` or `.env` in the project, or above it within its repository.
    3. The active virtual environment, then Poetry's or Pipenv's, then conda's.
    4. `python` on PATH, then our own.
    """
    if named:
        return [_named(named, workspace)]
    for environment in _environments(workspace):
        if python := _python_in(environment):
            return [python]
    on_path = shutil.which("python") or shutil.which("python3")
    return list(dict.fromkeys(Path(python) for python in (on_path, sys.executable) if python))


def _named(named: str, workspace: Workspace) -> Path:
    # Never resolved: a virtual environment's python is a link to one without its packages.
    for folder in (workspace.folder, workspace.root):
        path = folder / os.path.expanduser(named)
        if path.is_file() and os.access(path, os.X_OK):
            return path
        if python := _python_in(path):
            return python
    if found := shutil.which(named):
        return Path(found)
    raise HierdebugError(
        f"There is no Python at {named}. Give the path of your project's interpreter with "
        "--python or the python setting.",
        slug="no-python",
    )


def _environments(workspace: Workspace) -> Iterator[Path]:
    folders = [workspace.folder, *workspace.folder.parents]
    top = next((folder for folder in folders if (folder / ".git").exists()), workspace.root)
    top = min(top, workspace.root, key=lambda folder: len(folder.parts))
    for folder in takewhile(lambda folder: folder.is_relative_to(top), folders):
        yield from (folder / name for name in (".venv", "venv", "env", ".env"))
    if active := os.environ.get("VIRTUAL_ENV"):
        yield Path(active)
    for marker, (name, *arguments) in _MANAGERS.items():
        if (workspace.project / marker).exists() and (manager := shutil.which(name)):
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                answer = subprocess.check_output(
                    [manager, *arguments],
                    cwd=workspace.project,
                    stdin=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=_MANAGER_SECONDS,
                )
                yield Path(os.fsdecode(answer).strip())
    if active := os.environ.get("CONDA_PREFIX"):
        yield Path(active)


def home_of(python: Path) -> Path:
    """Its environment's folder. On Windows, only a virtual one keeps it in a folder below."""
    return python.parent.parent if python.parent.name in ("bin", "Scripts") else python.parent


def activation(python: Path) -> dict[str, str]:
    """Puts the interpreter's environment on PATH, for tests that run `python` or a script."""
    home = home_of(python)
    if not (home / "pyvenv.cfg").is_file() and not (home / "conda-meta").is_dir():
        return {}
    # On Windows, conda's libraries are found only through PATH.
    folders = dict.fromkeys((python.parent, home / "Library" / "bin", home / "Scripts"))
    first = [str(folder) for folder in folders if folder.is_dir()]
    return {"PATH": os.pathsep.join([*first, os.environ.get("PATH", os.defpath)])}


def _python_in(environment: Path) -> Path | None:
    places = (environment / name for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next((place for place in places if place.is_file()), None)
