"""Reads from the project's git repository. It writes nothing, and never goes to the network."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path


def top_of(folder: Path) -> Path | None:
    """The folder that holds the repository."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


class Git:
    def __init__(self, folder: Path, *, seconds: float) -> None:
        self._folder, self._seconds = folder, seconds
        self._program = top_of(folder) and shutil.which("git")
        self.complaint = ""
        """Why the latest command failed. Empty if it did not."""

    def run(self, *arguments: str, stdin: str = "") -> bytes:
        if not self._program:
            self.complaint = self.complaint or "git is not installed"
            return b""
        try:
            result = subprocess.run(
                [self._program, "-c", "core.fsmonitor=", *arguments],
                input=os.fsencode(stdin),
                cwd=self._folder,
                # In a partial clone, git would otherwise go to the network for an old version.
                env={**os.environ, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"},
                capture_output=True,
                timeout=self._seconds,
            )
        except OSError as error:
            self._program, self.complaint = None, f"git could not be started: {error}"
            return b""
        except subprocess.TimeoutExpired:
            # A repository that is this slow is not asked again.
            self._program, self.complaint = None, f"git gave no answer in {self._seconds:.0f} s"
            return b""
        said = result.stderr.decode(errors="replace").strip().partition("\n")[0]
        self.complaint = (said or "git failed") if result.returncode else ""
        return result.stdout

    def blobs(self, names: Sequence[str]) -> Iterator[bytes | None]:
        """For each name such as `HEAD:./file`, the content, if there is any."""
        asked = "".join(f"{name}\n" for name in names if "\n" not in name)
        output, start = self.run("cat-file", "--batch", stdin=asked) if asked else b"", 0
        for name in names:
            if "\n" in name:
                yield None
                continue
            end = output.find(b"\n", start)
            *_, kind, size = [b"", b"", *output[start:end].split()]
            start = end + 1
            yield output[start : start + int(size)] if kind == b"blob" else None
            start += int(size) + 1 if size.isdigit() else 0
