"""A script that waits until the host lets go of its input or is killed, and then tidies up."""

import contextlib
import os
import shutil
import stat
import sys
import time

UNRESTORED = "unrestored"
"""While this file exists, it lists backups and the files that they belong in, between NULs."""


def clean(folder: str) -> None:
    listing = os.path.join(folder, UNRESTORED)
    if os.path.exists(listing):
        # The supervisors have had the same signal, and are ending the candidate.
        time.sleep(0.3)
        with open(listing, "rb") as file:
            names = file.read().split(b"\0")
        restored = [_restore(*pair) for pair in zip(names[::2], names[1::2], strict=False)]
        if not all(restored):
            # The folder holds the only copy of such a file.
            return
    for _ in range(20):
        remove_tree(folder)
        if not os.path.exists(folder):
            return
        time.sleep(0.1)


def _restore(backup: bytes, path: bytes) -> bool:
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        shutil.copyfile(backup, path)
    except OSError:
        return False
    return True


def remove_tree(folder: str) -> None:
    """As much of it as can be removed."""

    def try_again(failed: object, path: str, _error: object) -> None:
        if failed is os.unlink:
            with contextlib.suppress(OSError):
                remove_file(path)

    shutil.rmtree(folder, onerror=try_again)


def remove_file(path: str) -> None:
    # Windows deletes no read-only file.
    if os.name == "nt" and not os.path.islink(path):
        os.chmod(path, stat.S_IWRITE)
    os.unlink(path)


if __name__ == "__main__":
    os.read(0, 1)
    clean(sys.argv[1])
