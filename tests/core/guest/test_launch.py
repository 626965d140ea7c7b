"""The guest's own modules are compiled once for the user's Python, and not at every start."""

import os
import runpy
import shutil
from importlib.util import cache_from_source
from pathlib import Path

from hierdebug_core._surface.testing import GUEST_LOADER


def test_bytecode_is_made_when_it_is_missing_or_outdated(tmp_path):
    sources = [tmp_path / "_guest" / "worker.py", tmp_path / "_protocol" / "wire.py"]
    for source in sources:
        source.parent.mkdir()
        source.write_text("version = 'first'\n")
    keep = runpy.run_path(shutil.copy(GUEST_LOADER, tmp_path / "_guest"))["_keep_bytecode"]
    cached = [Path(cache_from_source(source)) for source in sources]
    keep()
    assert [b"first" in each.read_bytes() for each in cached] == [True, True]

    later = max(each.stat().st_mtime for each in cached) + 10
    for source in sources:
        source.write_text("version = 'second'\n")
        os.utime(source, (later, later))
    keep()
    assert [b"second" in each.read_bytes() for each in cached] == [True, True]
