"""Real parts for tests, fetched once into a cache of their own."""

import os
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import platformdirs
import psutil
import pytest
from filelock import FileLock

from hierdebug_core._model import store
from hierdebug_core._model.choice import has_runtime

CACHE = platformdirs.user_cache_path("hierdebug") / "tests"


def small_model() -> Path:
    """The GGUF of SmolLM2-135M, for a test that runs it with our own runtime."""
    if not has_runtime():
        pytest.skip("llama-cpp-python is missing: run scripts/install-llama")
    return small_gguf()


def small_gguf() -> Path:
    with mock.patch.dict(os.environ, HIERDEBUG_HOME=str(CACHE)):
        return store.pull("smollm2-135m", lambda *progress: None).path


def server_program(command: str, package: str) -> str:
    """From the PATH, or else conda-forge's build for the CPU."""
    folder = CACHE / package
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{package}.lock"):
        if found := shutil.which(command) or shutil.which(command, path=folder / "bin"):
            return found
        if not shutil.which("micromamba"):
            pytest.skip(f"neither {command} nor micromamba is on the PATH")
        create = ["micromamba", "create", "-qyp", folder, "--override-channels"]
        subprocess.run([*create, "-c", "conda-forge", f"{package}=*=cpu*"], check=True)
    return str(folder / "bin" / command)


def workers(parent=None):
    return list(filter(_is_live_worker, (parent or psutil.Process()).children()))


def _is_live_worker(child):
    try:
        is_alive = child.status() != psutil.STATUS_ZOMBIE
        return is_alive and "_model.worker" in " ".join(child.cmdline())
    except psutil.NoSuchProcess:
        # A run's other children come and go while we look.
        return False
