"""A Windows job object: the system ends every process in it when its last handle closes.

The host holds that handle, so this works even when the host is killed, or a test is stuck in C.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from typing import Any

assert sys.platform == "win32"

_ASSIGN_PROCESS = 0x1
_EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000
# JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose third field holds the flags.
_LIMITS = struct.Struct("qqI NNI NII 0Q 6Q 4N")
_THIS_PROCESS = ctypes.c_void_p(-1)
# Our own instance, since the user's code shares `ctypes.windll` and its settings.
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenJobObjectW.restype = ctypes.c_void_p


def create(scratch: str) -> int:
    """Returns the handle of a new job, named after the folder of the guest that will join it."""
    job: int = _checked(_kernel.CreateJobObjectW(None, os.path.basename(scratch)))
    limits = _LIMITS.pack(0, 0, _KILL_ON_CLOSE, *[0] * 16)
    handle = ctypes.c_void_p(job)
    _checked(_kernel.SetInformationJobObject(handle, _EXTENDED_LIMITS, limits, len(limits)))
    return job


def join(scratch: str) -> None:
    """By name, because a virtual environment's launcher would keep an inherited handle open."""
    job = _checked(_kernel.OpenJobObjectW(_ASSIGN_PROCESS, False, os.path.basename(scratch)))
    _checked(_kernel.AssignProcessToJobObject(ctypes.c_void_p(job), _THIS_PROCESS))
    close(job)


def close(job: int) -> None:
    _kernel.CloseHandle(ctypes.c_void_p(job))


def _checked(result: Any) -> Any:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
