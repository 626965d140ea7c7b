"""The interpreter for a repository's tests: its `venv_bench`, or one that is built and kept."""

import csv
import importlib.util
import json
import os
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hierdebug_core import Cancellation, HierdebugError
from realcode_bench._corpus.split import canonical
from realcode_bench._realcode.copies import temporary_copy
from realcode_bench._realcode.sources import Release, Source
from realcode_bench._runs.cache import cached
from realcode_bench._runs.errors import no_set_up
from realcode_bench._runs.processes import Finished, run_command
from realcode_bench._runs.releases import PIP, SET_UP_SECONDS

_REQUIREMENTS_FILES = (
    "requirements.txt",
    "linux_requirements.txt",
    *(f"requirements{joint}{use}.txt" for use in ("ci", "dev", "test") for joint in "-_"),
    "dev-requirements.txt",
    "test-requirements.txt",
)
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_GROUPS_FOR_TESTS = ("test", "tests", "testing", "dev")
_FAILURES = "failures.txt"

# Repositories that fell back to our own interpreter. They are remembered because every task asks
# again, and pip can take minutes to find that it is offline.
_served_by_our_own: set[Path] = set()


def python_for(source: Source, folder: Path, cancellation: Cancellation) -> tuple[str, str]:
    """The interpreter, and a sentence on what could not be installed for it, if anything."""
    if python := _python_in(folder / "venv_bench"):
        return python, ""
    if folder in _served_by_our_own:
        return sys.executable, ""
    pins = source.requirements if isinstance(source, Release) else None
    key = [os.path.realpath(sys.executable), *(pins or _descriptions(folder))]
    build = partial(_build, folder=folder, pins=pins, cancellation=cancellation)
    try:
        venv = cached("environments", key, build, cancellation)
    except HierdebugError:
        # Offline, a repository that asks for nothing can still be tested with our own pytest.
        if pins or any(_installs(folder)) or not importlib.util.find_spec("pytest"):
            raise
        _served_by_our_own.add(folder)
        return sys.executable, ""
    python = _python_in(venv)
    assert python
    failed = (venv / _FAILURES).read_text("utf-8")
    return python, failed and f" pip had said: {failed}. Removing {venv} makes it try again."


def _python_in(environment: Path) -> str | None:
    places = (environment / name for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next((str(place) for place in places if os.path.isfile(place)), None)


def _descriptions(folder: Path) -> Iterator[str]:
    for name in (*_PROJECT_FILES, "poetry.lock", *_REQUIREMENTS_FILES):
        with suppress(OSError):
            yield f"{name}\n{(folder / name).read_text('utf-8', errors='replace')}"


def _build(
    venv: Path, folder: Path, pins: Sequence[str] | None, cancellation: Cancellation
) -> None:
    """Notes why steps failed. Only the baseline can tell whether the tests needed them."""
    has_pip = importlib.util.find_spec("pip") is not None
    create = [sys.executable, "-m", "venv", *(["--without-pip"] if has_pip else []), str(venv)]
    _require(run_command(create, cancellation, seconds=SET_UP_SECONDS))
    python = _python_in(venv)
    assert python
    pip = [*PIP, "--python", python] if has_pip else [python, *PIP[1:]]

    def install(*arguments: str, cwd: Path = venv) -> Finished:
        # pip would take what it finds on PYTHONPATH for installed.
        command, env = [*pip, "install", *arguments], {"PYTHONPATH": ""}
        return run_command(command, cancellation, seconds=SET_UP_SECONDS, folder=cwd, env=env)

    if pins:
        if install(*pins).exit_status != 0:
            # They were pinned on one version of Python, and may not exist for this one.
            _require(install(*(pin.partition("==")[0] for pin in pins)))
        (venv / _FAILURES).touch()
        return
    _require(install("pytest"))
    steps = list(_installs(folder))
    if _is_installable(folder):
        steps.append(["."])
    with temporary_copy(folder) as copy:
        outcomes = [install(*step, cwd=copy) for step in steps]
        _remove_code_from(copy, venv)
    failures = [finished.cause for finished in outcomes if finished.exit_status != 0]
    (venv / _FAILURES).write_text("; ".join(failures), "utf-8")


def _require(finished: Finished) -> None:
    if finished.exit_status != 0:
        raise no_set_up(
            f"An environment for the tests can't be built: {finished.cause}. Check that venv and "
            "pip work, or name an interpreter that has what they need with --python."
        )


def _installs(folder: Path) -> Iterator[list[str]]:
    """pip's arguments for each list of requirements that the repository has."""
    locked = _read_toml(folder / "poetry.lock").get("package", [])
    # The lock also lists packages for other systems, so each may fail by itself.
    for package in locked:
        yield ["--no-deps", f"{package.get('name')}=={package.get('version')}"]
    yield from (["-r", name] for name in _REQUIREMENTS_FILES if (folder / name).is_file())
    settings = _read_toml(folder / "pyproject.toml")
    project = settings.get("project", {})
    lists = [project.get("dependencies", [])]
    for groups in (project.get("optional-dependencies", {}), settings.get("dependency-groups", {})):
        lists += [groups[name] for name in _GROUPS_FOR_TESTS if name in groups][:1]
    for listed in lists:
        named = (each for each in listed if isinstance(each, str) and each[:1].isalnum())
        if wanted := [_as_local(each, project.get("name", "")) for each in named]:
            yield wanted


def _as_local(requirement: str, project: str) -> str:
    """An extra may name the project itself, which must not come from the index."""
    name, bracket, extras = requirement.partition("[")
    same = canonical(name.strip()) == canonical(project)
    return f".{bracket}{extras}" if same else requirement


def _is_installable(folder: Path) -> bool:
    settings = _read_toml(folder / "pyproject.toml")
    return (folder / "setup.py").is_file() or bool({"project", "build-system"} & settings.keys())


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def _remove_code_from(project: Path, venv: Path) -> None:
    """Keeps the project's metadata and entry points. Its installed code holds the answers."""
    for origin in list(venv.glob("**/site-packages/*.dist-info/direct_url.json")):
        if not json.loads(origin.read_bytes()).get("url", "").startswith(project.as_uri()):
            continue
        site = origin.parents[1]
        for name, *_ in csv.reader(origin.with_name("RECORD").read_text("utf-8").splitlines()):
            if name.endswith((".py", ".pyc", ".pth")) and not name.startswith(".."):
                (site / name).unlink(missing_ok=True)
