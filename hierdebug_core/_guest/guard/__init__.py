"""The guard on changed code: it may do what the unchanged code did, and nothing else.

It records the effects of the unchanged code, and stops all others before they happen. See
docs/guard.md.

Always free are the run's temporary folder, what the process itself created, its own processes and
ports, and databases in memory. A stop raises a `BaseException`, so that `except Exception` and
`ignore_errors=True` don't carry on. An audit hook sees what Python code does, on every system.
Landlock adds C code and programs, but the kernel grants creating and deleting only by folder.
"""

from .hook import drain, prepare, start
from .landlock import kernel_confinement
from .limits import limit_resources
from .signals import has_child

__all__ = ["drain", "has_child", "kernel_confinement", "limit_resources", "prepare", "start"]
