"""Asks jedi what an expression holds."""

import ast
import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

from hierdebug_core._propose.deduced.module import Module
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.inference import JEDI_LOCK, Inference

# In a large project one question can take a second, and a name can have hundreds of uses.
_SECONDS = 6.0

Owners = set[tuple[Path | None, str]]


class Types(Inference):
    def __init__(self, workspace: Workspace, sys_path: Sequence[str]) -> None:
        super().__init__(workspace, sys_path)
        self._owners: dict[ast.Attribute, Owners] = {}
        self._seconds = 0.0

    def owners(self, module: Module, node: ast.Attribute) -> Owners:
        """The file and name of each class or module that may stand before the dot."""
        if node not in self._owners and self._seconds < _SECONDS:
            # Processor time, so that a busy machine gives the same answer.
            started = time.thread_time()
            self._owners[node] = self._infer(module, node.value)
            self._seconds += time.thread_time() - started
        return self._owners.get(node, set())

    def _infer(self, module: Module, node: ast.expr) -> Owners:
        line = node.end_lineno or 0
        column = module.source.column(line, node.end_col_offset or 0)
        # jedi fails in many ways on odd code, and then the owner is simply unknown.
        with JEDI_LOCK, contextlib.suppress(Exception):
            return {
                (each.module_path and Path(each.module_path).resolve(), each.name)
                for each in self._script(module.source).infer(line, column)
                if each.name not in ("NoneType", "None", "Any", "object")
            }
        return set()

    def attributes(self, module: Module, node: ast.Attribute) -> list[str]:
        """The names that may follow the dot."""
        line = node.end_lineno or 0
        column = module.source.column(line, node.end_col_offset or 0) - len(node.attr)
        with JEDI_LOCK, contextlib.suppress(Exception):
            return [each.name for each in self._script(module.source).complete(line, column)]
        return []
