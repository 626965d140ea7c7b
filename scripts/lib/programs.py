"""The programs that the tests drive. Those not on PATH come from conda-forge."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from environment import cache_folder, say


@dataclass(frozen=True, kw_only=True)
class Program:
    command: str
    package: str
    """Its name on conda-forge."""
    oldest: tuple[int, int]
    version_flag: str = "--version"

    def __str__(self) -> str:
        return f"{self.package}>={self.oldest[0]}.{self.oldest[1]}"


PROGRAMS = [
    Program(command="nvim", package="nvim", oldest=(0, 11)),
    Program(command="hx", package="helix", oldest=(25, 1)),
    Program(command="tmux", package="tmux", oldest=(3, 0), version_flag="-V"),
    Program(command="node", package="nodejs", oldest=(20, 11)),
    Program(command="code-server", package="code-server", oldest=(4, 104)),
]


def provide(program: Program) -> bool:
    """Puts the program on this process's PATH, if it can be had."""
    if _is_usable(program, None):
        return True
    prefix = cache_folder() / "programs" / program.package
    folder = str(prefix / ("Library/bin" if os.name == "nt" else "bin"))
    if not _is_usable(program, folder):
        install_from_conda_forge([str(program)], prefix)
    if not _is_usable(program, folder):
        return False
    os.environ["PATH"] = folder + os.pathsep + os.environ.get("PATH", "")
    return True


def install_from_conda_forge(packages: Sequence[str], prefix: Path, *, platform: str = "") -> bool:
    installer = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if installer is None:
        return False
    say(f"Installing {', '.join(packages)} from conda-forge in {prefix}")
    # What an interrupted installation left would be refused as a foreign folder.
    shutil.rmtree(prefix, ignore_errors=True)
    create = [installer, "create", "--yes", "--quiet", "--prefix", str(prefix)]
    create += ["--platform", platform] if platform else []
    channel = ["--override-channels", "--channel", "conda-forge"]
    return subprocess.run([*create, *channel, *packages], stdout=sys.stderr).returncode == 0


def install_with_apt(*packages: str) -> None:
    """Does nothing without apt, or the right to use it."""
    if shutil.which("apt-get") and os.geteuid() == 0:
        say(f"Installing {', '.join(packages)} with apt")
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        for arguments in (["update"], ["install", "--yes", "--no-install-recommends", *packages]):
            subprocess.run(
                ["apt-get", "-qq", *arguments], env=environment, stdout=subprocess.DEVNULL
            )


def _is_usable(program: Program, folder: str | None) -> bool:
    path = shutil.which(program.command, path=folder)
    if path is None:
        return False
    with tempfile.TemporaryDirectory() as scratch:
        # code-server needs the Node beside it, and writes a configuration whatever it is asked.
        search = os.pathsep.join([str(Path(path).parent), os.environ.get("PATH", "")])
        environment = os.environ | {"PATH": search, "XDG_CONFIG_HOME": scratch}
        command = [path, program.version_flag]
        output = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
    version = re.search(r"(?m)^[A-Za-z ]*(\d+)\.(\d+)", output)
    return version is not None and tuple(map(int, version.groups())) >= program.oldest
