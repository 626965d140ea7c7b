"""Temporary folders, and a plain word when the disk that holds them is full."""

import shutil
import tempfile
from pathlib import Path

from hierdebug_core._errors import HierdebugError

_LEAST_FREE_BYTES = 1 << 20


def new_scratch(within: Path | None = None) -> Path:
    require_room()
    return Path(tempfile.mkdtemp(prefix="hierdebug-", dir=within)).resolve()


def require_room() -> None:
    """A full disk shows as all manner of failures, so each of those asks here first."""
    try:
        usage = shutil.disk_usage(tempfile.gettempdir())
    except OSError:
        raise disk_full() from None
    # Some virtual file systems report no size at all.
    if usage.total and usage.free < _LEAST_FREE_BYTES:
        raise disk_full()


def disk_full() -> HierdebugError:
    return HierdebugError(
        "The disk with the temporary folder is full or can't be written. Free some space, or set "
        "TMPDIR.",
        slug="disk-full",
    )
