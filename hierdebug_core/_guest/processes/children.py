"""Carries the edited text, the guard and coverage into the Python processes that tests start."""

from __future__ import annotations

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from io import IOBase
from typing import Any, cast

from ..._protocol.effects import Effect
from ..._protocol.replies import ProcessCoverage
from ..._protocol.requests import Layout, Permissions, Start
from ..._protocol.wire import Message, decode, encode
from .. import guard
from ..project.files import Files
from ..project.overlay import Overlay
from ..tracing.coverage import CoverageTracer

_SETUP_VARIABLE = "HIERDEBUG_CHILD_SETUP"
_SITECUSTOMIZE = """\
import os, sys
sys.path.remove(os.path.dirname(__file__))
if sys.version_info >= (3, 9) and {variable!r} in os.environ:
    launcher = {{"__name__": "launch", "__file__": {launcher!r}}}
    with open({launcher!r}, "rb") as file:
        exec(file.read(), launcher)
    launcher["load"]("processes.children").join_parent()
ours = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = ours
"""

# Bound at import: tests mock these.
_open, _listdir, _remove = open, os.listdir, os.remove


class ChildSetup(Message):
    scratch: str
    layout: Layout
    texts: dict[str, str]
    permissions: Permissions | None
    cover: bool


class ChildReport(Message):
    effects: Sequence[Effect]
    coverage: ProcessCoverage


class Children:
    def __init__(self, scratch: str, start: Start, texts: dict[str, str]) -> None:
        self._scratch = scratch
        self._layout = start.layout
        self._site = os.path.join(scratch, "site")
        os.mkdir(self._site)
        launcher = os.path.join(os.path.dirname(os.path.dirname(__file__)), "launch.py")
        with open(os.path.join(self._site, "sitecustomize.py"), "w", encoding="utf-8") as file:
            file.write(_SITECUSTOMIZE.format(variable=_SETUP_VARIABLE, launcher=launcher))
        self.instruct(scratch, texts, start.permissions, cover=False)
        self._patch_popen()

    def instruct(
        self, folder: str, texts: dict[str, str], permissions: Permissions | None, *, cover: bool
    ) -> None:
        self._reports = os.path.join(folder, "children")
        os.makedirs(self._reports, exist_ok=True)
        with _open(self._reports + ".json", "wb") as file:
            file.write(encode(ChildSetup(self._scratch, self._layout, texts, permissions, cover)))
        self._add_variables(os.environ)

    def reports(self) -> list[ChildReport]:
        """What the children that ended since the last call covered and did."""
        found = []
        for name in _listdir(self._reports):
            if name.endswith(".json"):
                with _open(os.path.join(self._reports, name), "rb") as file:
                    found.append(cast(ChildReport, decode(file.read())))
                _remove(os.path.join(self._reports, name))
        return found

    def _add_variables(self, environment: Any) -> None:
        paths = environment.get("PYTHONPATH", "").split(os.pathsep)
        others = [path for path in paths if path and path != self._site]
        environment["PYTHONPATH"] = os.pathsep.join([self._site, *others])
        environment["PYTHONDONTWRITEBYTECODE"] = "1"
        environment[_SETUP_VARIABLE] = self._reports

    def _patch_popen(self) -> None:
        """Tests often hand a child an environment of their own."""
        usual_init: Any = subprocess.Popen.__init__

        def init(process: Any, *arguments: Any, **options: Any) -> None:
            if len(arguments) < 11:  # The eleventh is `env`.
                given = options.get("env")
                options["env"] = dict(os.environ if given is None else given)
                self._add_variables(options["env"])
            usual_init(process, *arguments, **options)

        subprocess.Popen.__init__ = init  # type: ignore[method-assign,assignment]


def join_parent() -> None:
    """Runs in a child as it starts."""
    reports = os.environ[_SETUP_VARIABLE]
    with open(reports + ".json", "rb") as file:
        setup = cast(ChildSetup, decode(file.read()))
    files = Files(setup.layout)
    overlay = Overlay(files, setup.texts)
    overlay.install()
    coverage = CoverageTracer(files, with_calls=True)

    def report() -> None:
        path = os.path.join(reports, str(os.getpid()))
        if os.path.isdir(reports):
            with _open(path, "wb") as file:
                file.write(encode(ChildReport(guard.drain(), coverage.report())))
            os.replace(path, path + ".json")

    atexit.register(report)
    guard.start(setup.scratch, setup.permissions)
    if setup.cover:
        threading.settrace(coverage.trace)
        sys.settrace(coverage.trace)
    script = sys.argv[0] if getattr(sys, "argv", None) else ""
    file_run = files[script]
    if file_run and file_run.path in overlay.texts:
        _run_in_place_of_script(script, overlay.texts[file_run.path])


def _run_in_place_of_script(script: str, text: str) -> None:
    """Python reads a script without the import system, so the overlay would miss it."""
    status = 1
    try:
        status = _run_script(script, text)
        _shut_down()
    finally:
        # Otherwise Python would go on to the script on disk. SystemExit is fatal during start-up.
        os._exit(status)


def _run_script(script: str, text: str) -> int:
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    namespace = vars(sys.modules["__main__"])
    namespace["__file__"] = script
    try:
        exec(compile(text, script, "exec", dont_inherit=True), namespace)
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return leaving.code or 0
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        return 1
    return 0


def _shut_down() -> None:
    """Does what Python does at the end: waits for threads, calls exit hooks, flushes files."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    left_open = [
        each for each in vars(sys.modules["__main__"]).values() if isinstance(each, IOBase)
    ]
    for stream in (*left_open, sys.stdout, sys.stderr):
        # The script may have closed it, or set it to None.
        with suppress(ValueError, OSError, AttributeError):
            stream.flush()
