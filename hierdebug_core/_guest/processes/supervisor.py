"""Makes sure that nothing outlives the host, even when the host is killed outright."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36


def supervise(scratch: str, lifeline: int) -> None:
    """Returns in the process that is to do the work.

    `lifeline` is a pipe that closes when the host lets go or dies. Windows has a job instead.
    """
    if sys.platform == "win32":
        from . import windows_job

        windows_job.join(scratch)
        return
    _adopt_orphans()
    worker = os.fork()
    if worker == 0:
        os.close(lifeline)
        os.setpgid(0, 0)
        return
    try:
        # The host learns of the worker's death when the last copy of these closes.
        os.close(0)
        os.close(1)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.read(lifeline, 1)
        _kill_descendants()
        with contextlib.suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
        shutil.rmtree(scratch, ignore_errors=True)
    finally:
        os._exit(0)


def _adopt_orphans() -> None:
    """A daemon that a test starts then stays our descendant."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _kill_descendants() -> None:
    # Repeated, because a process can fork between our look and our signal.
    for _ in range(200):
        parents = _parents()
        family = [os.getpid()]
        for ancestor in family:
            family += [pid for pid, parent in parents.items() if parent == ancestor]
        killed = False
        for pid in family[1:]:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                killed = True
        if not killed:
            return
        time.sleep(0.002)


def _parents() -> dict[int, int]:
    """The parent of every process."""
    if not os.path.exists("/proc/self/stat"):
        with os.popen("ps -A -o pid= -o ppid=") as table:
            return {int(pid): int(parent) for pid, parent in map(str.split, table)}
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as stat:
            parents[int(pid)] = int(stat.read().rpartition(b")")[2].split()[1])
    return parents
