"""Asks jedi, in this process, where a called name is defined. The user's code is only read."""

import contextlib
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jedi  # type: ignore[import-untyped]
import platformdirs
from jedi.file_io import KnownContentFileIO  # type: ignore[import-untyped]
from jedi.inference.compiled import subprocess as access  # type: ignore[import-untyped]

from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import Workspace

# jedi keeps its parse trees in one cache for the process, and changes them in place.
JEDI_LOCK = threading.Lock()
# Its disk cache would otherwise show unsaved text to the user's other tools.
jedi.settings.cache_directory = str(platformdirs.user_cache_path("hierdebug") / "jedi")


class Inference:
    def __init__(self, workspace: Workspace, sys_path: Sequence[str]) -> None:
        self._workspace = workspace
        root = workspace.root
        folders = [*(workspace.folder / entry for entry in sys_path), root, root / "src"]
        self._project = jedi.Project(root, sys_path=[str(folder) for folder in folders])
        self._latest: tuple[SourceFile, Any] | None = None

    def definitions(self, source: SourceFile, line: int, column: int) -> list[tuple[Path, int]]:
        """The file and line of each workspace function that calling the name there may run."""
        # jedi fails in many ways on odd code, and a callee that it misses costs little.
        with JEDI_LOCK, contextlib.suppress(Exception):
            script = self._script(source)
            names = script.goto(line, column, follow_imports=True)
            if any(name.type == "param" and name.name != "cls" for name in names):
                # jedi would list every function that any caller passes.
                return []
            if not any(name.type in ("function", "class") for name in names):
                names = script.infer(line, column)
            called = [function for name in names for function in self._called(name)]
            return [(Path(name.module_path).resolve(), name.line) for name in called]
        return []

    def _called(self, name: Any) -> list[Any]:
        if not name.module_path or not self._workspace.owns(Path(name.module_path).resolve()):
            return []
        if name.type == "class":
            # jedi's public names leave out inherited members.
            for value in name._name.infer():
                for members in value.get_filters():
                    if found := members.get("__init__"):
                        return self._called(type(name)(name._inference_state, found[-1]))
        return [name] if name.type == "function" else []

    def _script(self, source: SourceFile) -> Any:
        if self._latest is None or self._latest[0] != source:
            environment = _Environment(self._workspace)
            script = jedi.Script(
                source.text, path=source.path, project=self._project, environment=environment
            )
            self._latest = source, script
        return self._latest[1]


class _Environment(jedi.InterpreterEnvironment):  # type: ignore[misc]
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace

    def get_inference_state_subprocess(self, inference_state: Any) -> "_Modules":
        return _Modules(inference_state, self._workspace)


class _Modules(access.InferenceStateSameProcess):  # type: ignore[misc]
    """Finds modules for jedi without touching `sys.path`, which other threads are using."""

    def __init__(self, inference_state: Any, workspace: Workspace) -> None:
        super().__init__(inference_state)
        self._workspace = workspace

    def get_module_info(self, *, sys_path: Sequence[str] | None = None, **search: Any) -> Any:
        search.setdefault("path", sys_path)
        file, is_package = self.__getattr__("get_module_info")(**search)
        if isinstance(file, KnownContentFileIO):
            path = Path(file.path).resolve()
            if self._workspace.owns(path):
                file = _WorkspaceFile(file.path, self._workspace.source(path).text)
        return file, is_package

    def load_module(self, *, dotted_name: str, sys_path: Sequence[str]) -> Any:
        """jedi imports a compiled module to inspect it, which would run its package's code."""
        if dotted_name.partition(".")[0] not in sys.stdlib_module_names:
            return None
        return self.__getattr__("load_module")(dotted_name=dotted_name, sys_path=sys.path)


class _WorkspaceFile(KnownContentFileIO):  # type: ignore[misc]
    def get_last_modified(self) -> None:
        """None makes jedi compare texts: the file's time says nothing of unsaved changes."""
