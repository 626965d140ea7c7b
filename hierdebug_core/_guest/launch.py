"""The script that the user's interpreter is started on, and the way into this package."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType

_PARENT = "_hierdebug_guest"


def load(module: str) -> ModuleType:
    """Imports one of our modules without putting any folder of ours on the user's `sys.path`."""
    if _PARENT not in sys.modules:
        # An empty stand-in for `hierdebug_core`, whose own `__init__` needs our dependencies.
        spec = importlib.machinery.ModuleSpec(_PARENT, None)
        here = os.path.dirname(os.path.abspath(__file__))
        spec.submodule_search_locations = [os.path.dirname(here)]
        sys.modules[_PARENT] = importlib.util.module_from_spec(spec)
    return importlib.import_module(_PARENT + "._guest." + module)


def _keep_bytecode() -> None:
    """Python may cache nothing here, for the project's sake. But compiling our own modules would
    add half to each start, and no installer has done it for this version of Python."""
    here = os.path.dirname(os.path.abspath(__file__))
    last = os.path.join(here, "worker.py")
    cached = importlib.util.cache_from_source(last)
    is_current = os.path.exists(cached) and os.path.getmtime(cached) >= os.path.getmtime(last)
    if not is_current and os.access(here, os.W_OK):
        import compileall

        for folder in (os.path.join(os.path.dirname(here), "_protocol"), here):
            compileall.compile_dir(folder, quiet=2)


if __name__ == "__main__":
    # Nothing above may need more than Python 3.0, so that this message can be given.
    if sys.version_info[:2] < (3, 9):  # noqa: UP036
        sys.exit("hierdebug needs Python 3.9 or newer to run the tests.")
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    scratch_folder, lifeline, bytecode = sys.argv[1:]
    if bytecode == "keep":
        _keep_bytecode()
    load("processes.supervisor").supervise(scratch_folder, int(lifeline))
    load("worker").main(scratch_folder)
