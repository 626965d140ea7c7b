"""A virtual environment with this checkout installed, at the lock file's versions."""

import hashlib
import os
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
LOCK_FILE = ROOT / "requirements.lock"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
TEST_PACKAGES: list[str] = [
    *PROJECT["dependency-groups"]["dev"],
    *PROJECT["project"]["optional-dependencies"]["mcp"],
]


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def stop(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hierdebug-tests"


def state_of_checkout(*more: str) -> str:
    """Changes when an installation of the checkout has to be done again."""
    inputs = (path.read_text("utf-8") for path in (LOCK_FILE, ROOT / "pyproject.toml"))
    return _digest(str(ROOT), *inputs, *more)


class Environment:
    def __init__(self, name: str) -> None:
        self.folder = ROOT / name
        self.bin = self.folder / ("Scripts" if os.name == "nt" else "bin")
        self.python = self.program("python")

    def program(self, name: str) -> Path:
        return self.bin / (f"{name}.exe" if os.name == "nt" else name)

    def install(self, packages: Sequence[str]) -> None:
        """Adds packages and never removes one. Does nothing if it has done the same before."""
        arguments = ["--editable", ".", *packages]
        stamp = self.folder / f".installed-{_digest(*arguments)}"
        state = state_of_checkout()
        if self.python.exists() and stamp.is_file() and stamp.read_text() == state:
            return

        say(f"Installing hierdebug in {self.folder.name}")
        self.pip("install", *arguments)
        stamp.write_text(state)

    def pip(self, command: str, *arguments: str) -> None:
        self._create()
        options = ["-qq", "--disable-pip-version-check", "--constraint", LOCK_FILE.name]
        options.append("--only-binary=:all:")
        pip = [str(self.python), "-m", "pip", command, *options, *arguments]
        if subprocess.run(pip, cwd=ROOT, stdout=sys.stderr).returncode:
            stop(f"pip could not set up {self.folder}. It needs PyPI; its errors are above.")

    def _create(self) -> None:
        if not self.python.exists():
            # --clear, because the Python that it was made with may have been removed.
            _succeeds(sys.executable, "-m", "venv", "--clear", self.folder)
        if not (
            _succeeds(self.python, "-m", "pip", "--version")
            or _succeeds(self.python, "-m", "ensurepip")
        ):
            stop(
                f"{sys.executable} could not make {self.folder} with pip in it. "
                "On Debian and Ubuntu, install python3-venv."
            )


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False
