"""The Windows build of Python under Wine, with this checkout installed in a virtual environment."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence

from environment import (
    LOCK_FILE,
    PROJECT,
    ROOT,
    TEST_PACKAGES,
    Environment,
    cache_folder,
    say,
    state_of_checkout,
    stop,
)
from programs import install_from_conda_forge, install_with_apt

# From 3.12, `shutil.copy2` and `platform` call functions that Wine 8 lacks.
_PYTHON_VERSION = "3.11"
_LINTERS = ("ruff", "mypy", "import-linter", "types-psutil")
_BUILD_PACKAGES = ("hatchling", "editables")
# The settings of this computer's Python and its packages mean nothing to the other.
_NOT_INHERITED = ("PYTHON", "PIP_", "HF_")
# No offer to fetch .NET or a browser, no desktop menus, and no dialogue after a crash.
_SWITCHED_OFF = ("mscoree", "mshtml", "winemenubuilder.exe", "winedbg.exe")
# Wine 8 lacks this library, which Rust extensions such as pydantic's load.
_FORWARDER = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
# Wine 8 says that it has made a link, and makes none. Windows refuses an ordinary user.
_NO_LINKS = """\
import os


def symlink(*arguments, **options):
    raise OSError(None, "A required privilege is not held by the client", None, 1314)


os.symlink = symlink
"""


class Wine:
    """Its drive C: is a folder in the cache, and Z: is this computer's root."""

    def __init__(self) -> None:
        self._prefix = cache_folder() / "wine"
        self._drive = self._prefix / "drive_c"
        self.python = r"C:\venv\Scripts\python.exe"
        inherited = {n: v for n, v in os.environ.items() if not n.startswith(_NOT_INHERITED)}
        self._environment = inherited | {
            "WINEPREFIX": str(self._prefix),
            "WINEDEBUG": "-all",
            # Python comes with Microsoft's C library. Wine 8's lacks functions that NumPy calls.
            "WINEDLLOVERRIDES": ",".join(_SWITCHED_OFF) + "=;ucrtbase=native,builtin",
            "WINEPATH": r"C:\venv\Scripts;C:\python\Library\bin",
            "LC_ALL": "C.UTF-8",
        }

    def install(self) -> None:
        """Does nothing if it has done the same before."""
        if not (shutil.which("wine") and shutil.which("ld")):
            # Without the preloader, a process now and then fails to start.
            install_with_apt("wine", "wine64", "wine64-preloader", "binutils")
        if not (shutil.which("wine") and shutil.which("ld")):
            stop(
                "The Windows tests need wine and ld. On Debian, install wine, wine64 and binutils."
            )
        packages = [*PROJECT["project"]["dependencies"], *TEST_PACKAGES]
        packages = [package for package in packages if package not in _LINTERS]
        stamp = self._prefix / ".installed"
        state = state_of_checkout(_PYTHON_VERSION, *packages)
        if stamp.is_file() and stamp.read_text() == state:
            return
        self._make_prefix()
        python = [f"python={_PYTHON_VERSION}"]
        if not install_from_conda_forge(python, self._drive / "python", platform="win-64"):
            stop("Python for Windows could not be had from conda-forge. It needs micromamba.")
        # Packages for every platform are laid out for Linux, in a `lib` that hides `Lib`.
        shutil.rmtree(self._drive / "python" / "lib", ignore_errors=True)
        (self._drive / "python" / "Lib" / "sitecustomize.py").write_text(_NO_LINKS)
        self._install_packages(packages)
        stamp.write_text(state)

    def run(self, *command: str) -> int:
        """In the checkout. Returns the exit status."""
        # Python for Windows can't use a terminal or a file that Linux opened, but a pipe it can.
        with subprocess.Popen(
            ["wine", *command],
            cwd=ROOT,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            relay = subprocess.Popen(["cat"], stdin=process.stdout)
            try:
                return process.wait()
            finally:
                self._end_all()
                relay.wait()

    def _end_all(self) -> None:
        """Of this prefix only. Wine's own services would keep the pipe open."""
        for flag in ("--kill", "--wait"):
            subprocess.run(["wineserver", flag], env=self._environment)

    def _make_prefix(self) -> None:
        say(f"Setting up Wine in {self._prefix}")
        shutil.rmtree(self._prefix, ignore_errors=True)
        self._prefix.mkdir(parents=True)
        # It would call itself Windows 7, on which Python does not run.
        self._require("winecfg", "-v", "win10")
        library = self._drive / "windows" / "system32" / "bcryptprimitives.dll"
        if not library.exists():
            definition = self._prefix / "forwarder.def"
            definition.write_text(_FORWARDER)
            link = ["ld", "-m", "i386pep", "--shared", "-e", "0"]
            subprocess.run([*link, definition, "-o", library], check=True)

    def _install_packages(self, packages: Sequence[str]) -> None:
        """This computer's pip fetches them. That of Windows installs them, and makes launchers."""
        say("Installing hierdebug under Wine")
        # pip would judge these lines' markers by this computer.
        for_windows = re.findall(r"(?m)^(\S+) ;.*== 'win32'$", LOCK_FILE.read_text("utf-8"))
        wheels = self._drive / "wheels"
        options = ["--dest", str(wheels), "--platform", "win_amd64"]
        options += ["--python-version", _PYTHON_VERSION]
        with tempfile.TemporaryDirectory() as folder:
            Environment(folder).pip("download", *options, *packages, *for_windows, *_BUILD_PACKAGES)
        self._require(r"C:\python\python.exe", "-m", "venv", r"C:\venv")
        pip = [self.python, "-m", "pip", "install", "-qq", "--no-index", r"--find-links=C:\wheels"]
        self._require(*pip, "--no-compile", "--editable", ".", *packages)
        shutil.rmtree(wheels)

    def _require(self, *command: str) -> None:
        if self.run(*command):
            stop(f"`wine {' '.join(command)}` failed. Its errors are above.")
