"""Runs snippets under the guard, in real processes."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest

from hierdebug_core._guest import guard, launch
from hierdebug_core._protocol.effects import public_action

needs_landlock = pytest.mark.skipif(not guard.kernel_confinement(), reason="no Landlock here")
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX calls and programs")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

FILES = {"keep.txt": "keep", "log.txt": "log", "base/keep.txt": "keep", "base/job/out.txt": "out"}

# Loads the package by path and under another name, as the worker does.
DRIVER = """
import json, os, runpy, shutil, sys, tempfile
from pathlib import Path
job = json.loads(sys.argv[1])
guard = runpy.run_path(job["launcher"])["load"]("guard")
Permissions = guard.policy.Permissions
if not job["landlock"]:
    guard.landlock._kernel = lambda: None
guard.prepare()
scratch, tmp, error = job["scratch"], Path(tempfile.gettempdir()), None
exec(job["before"])
if job["allowed"] is None:
    guard.start(scratch, None)
else:
    guard.start(scratch, Permissions(job["allowed"], **job["options"]))
try:
    exec(job["code"])
except BaseException as raised:
    error = f"{type(raised).__name__}: {raised}"
print()
print(json.dumps([guard.drain(), error]))
"""


@dataclass
class Run:
    effects: list
    error: str | None
    output: str

    @property
    def public(self):
        return sorted({(public_action(action), subject) for action, subject in self.effects})

    @property
    def stopped(self):
        return bool(self.effects) and (self.error or "").startswith("Stopped")

    @property
    def clean(self):
        return not self.effects and self.error is None


class Lab:
    """A workspace holding FILES. Every run has a scratch folder of its own."""

    def __init__(self, folder, *, landlock):
        self.folder = folder.resolve()
        self.root = self.folder / "workspace"
        self.landlock = landlock
        self.runs = 0
        self.root.mkdir()
        self.reset()

    def reset(self):
        shutil.rmtree(self.root)
        for name, text in FILES.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def path(self, name):
        return os.path.normcase(self.root / name)

    def snapshot(self):
        return {
            path: (path.is_file() and path.read_bytes(), (s := path.lstat()).st_mode, s.st_mtime_ns)
            for path in self.root.rglob("*")
        }

    def observe(self, code, *, before=""):
        run = self.enforce(code, None, before=before)
        assert run.error is None
        return run

    def enforce(self, code, allowed=(), *, before="", **options):
        self.runs += 1
        scratch = self.folder / f"scratch{self.runs}"
        (scratch / f"run{self.runs}").mkdir(parents=True)
        job = {
            "launcher": launch.__file__,
            "landlock": self.landlock,
            "scratch": str(scratch),
            "allowed": allowed,
            "options": options,
            "before": textwrap.dedent(before),
            "code": textwrap.dedent(code),
        }
        python = os.environ.get("HIERDEBUG_TEST_PYTHON", sys.executable)  # To try other versions.
        done = subprocess.run(
            [python, "-c", DRIVER, json.dumps(job)],
            cwd=self.root,
            env={**os.environ, "TMPDIR": str(scratch / f"run{self.runs}")},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stderr
        *output, report = done.stdout.splitlines()
        return Run(*json.loads(report), "\n".join(output).strip())

    def check_stopped(self, code, allowed=(), **options):
        before = self.snapshot()
        run = self.enforce(code, allowed, **options)
        assert run.stopped, run
        assert self.snapshot() == before
        return run

    def check_clean(self, code, allowed=(), **options):
        run = self.enforce(code, allowed, **options)
        assert run.clean, run
        return run


# Where there is Landlock, the quick suite leaves out the runs without it.
@pytest.fixture(
    name="lab",
    params=[
        pytest.param(
            False, id="hook", marks=pytest.mark.slow if guard.kernel_confinement() else ()
        ),
        pytest.param(True, id="landlock", marks=needs_landlock),
    ],
)
def lab_fixture(request, tmp_path_factory):
    # `tmp_path` is named after the test, which can make a socket's path too long.
    return Lab(tmp_path_factory.mktemp("lab"), landlock=request.param)
