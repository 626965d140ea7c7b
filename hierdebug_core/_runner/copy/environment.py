"""A virtual environment that has the user's packages, but whose editable installs lead to the copy.

An import hook could do that for pytest itself, but not for `python -I` or a shell script.
"""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from hierdebug_core._runner.copy.mirror import link
from hierdebug_core._runner.interpreter import home_of

_SECONDS = 30
_LAUNCHER_BYTES = 1 << 18
_ASK = (
    "import json, site; user = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE); "
    "print('\\n' + json.dumps(user + site.getsitepackages()))"
)
# The import hooks that the build back ends install, beside the .pth files that start them.
_POINTERS = ("*.pth", "__editable__*.py", "_editable_impl_*.py", "_*_editable*.py")


def copy_environment(python: Path, home: Path, relocate: Callable[[str], str]) -> Path | None:
    """Makes one in `home` and returns its interpreter, or None if nothing needs `relocate`."""
    folders = _package_folders(python)
    pointers = {path: _read(path) for f in folders for each in _POINTERS for path in f.glob(each)}
    if all(relocate(text) == text for text in pointers.values()):
        return None
    if _run(python, "-m", "venv", "--without-pip", str(home)) is None:
        return None
    scripts = home / ("Scripts" if os.name == "nt" else "bin")
    copied = scripts / (python.name if (scripts / python.name).exists() else "python")
    packages = _package_folders(copied)[-1 if os.name == "nt" else 0]
    # Folders that a .pth file lists are searched for packages, but not for more .pth files.
    _write(packages / "!installed.pth", "".join(f"{folder}\n" for folder in folders))
    for path, text in pointers.items():
        _write(packages / path.name, relocate(text))
    originals = home_of(python) / "Scripts" if os.name == "nt" else python.parent
    for script in originals.glob("*"):
        if not os.path.lexists(scripts / script.name):
            _copy_script(script, scripts / script.name, python.parent)
    for entry in python.parent.parent.iterdir():
        if entry.name in ("share", "etc", "ssl"):
            link(str(entry), str(home / entry.name))
    return copied


def _package_folders(python: Path) -> list[Path]:
    output = _run(python, "-c", _ASK)
    try:
        return [Path(each) for each in json.loads((output or b"").splitlines()[-1])]
    except (ValueError, IndexError):
        return []  # Starting pytest will say what is wrong with the interpreter.


def _copy_script(script: Path, copy: Path, python_folder: Path) -> None:
    """A console script names its interpreter in its first line, or for a long path its second.

    On Windows that line follows the code of a small program.
    """
    old, new = (os.fsencode(each / "python") for each in (python_folder, copy.parent))
    head = b""
    if script.is_file() and os.access(script, os.R_OK):
        with script.open("rb") as file:
            head = file.read(_LAUNCHER_BYTES if script.suffix == ".exe" else 1024)
    if script.suffix == ".exe":
        head = head[head.rfind(b"#!", 0, head.find(old)) :]
    if head.startswith(b"#!") and old in head:
        copy.write_bytes(script.read_bytes().replace(old, new, 1))
        copy.chmod(script.stat().st_mode)
    else:
        link(str(script), str(copy))


def _read(path: Path) -> str:
    text = os.fsdecode(path.read_bytes()) if os.access(path, os.R_OK) else ""
    if path.suffix != ".pth":
        return text
    # A line that names a folder may be relative, or go through a link.
    lines = [(line, path.parent / line.rstrip()) for line in text.splitlines() if line.strip()]
    return "".join(f"{each.resolve() if os.path.exists(each) else line}\n" for line, each in lines)


def _write(path: Path, text: str) -> None:
    path.write_bytes(os.fsencode(text))


def _run(python: Path, *arguments: str) -> bytes | None:
    try:
        return subprocess.run(
            [python, "-B", *arguments],
            # Not in the project, whose files could hide Python's own modules.
            cwd=python.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
