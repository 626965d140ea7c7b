"""The project's modules in one version of the code. Only those that are asked for are parsed."""

import ast
import os
import re
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hierdebug_core._budget import Budget
from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.history import Change, History
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._propose.deduced.module import Module, joined, last_of, parent_of
from hierdebug_core._source.imports import module_of
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.text import Located, SourceFile
from hierdebug_core._source.workspace import Workspace

if TYPE_CHECKING:
    from hierdebug_core._propose.deduced.inference import Types

_MOST_REEXPORTS = 5
# Packaging leaves copies of the code there.
_BUILT = re.compile(r"(^|/)build/(lib|bdist)[^/]*/")


class Defined(NamedTuple):
    module: Module
    node: Located


class Project:
    def __init__(
        self,
        workspace: Workspace,
        history: History,
        budget: Budget,
        *,
        patch: Patch,
        sys_path: Sequence[str],
        imported: Container[Path],
    ) -> None:
        self.workspace = workspace
        self.history = history
        self.budget = budget
        self.imported = imported
        """The files that the tests import."""
        self._sys_path = sys_path
        self._texts = workspace.imports
        self._edited = {**self.workspace.unsaved, **{each.path: each.after for each in patch}}
        self._modules: dict[SourceFile, Module] = {}

    @classmethod
    def of(cls, problem: Problem, patch: Patch, history: History, budget: Budget) -> "Project":
        suite = problem.baseline.suite
        imported = suite.import_coverage.lines
        return cls(
            problem.workspace,
            history,
            budget,
            patch=patch,
            sys_path=suite.sys_path,
            imported=imported,
        )

    @cached_property
    def paths(self) -> dict[str, Path]:
        """By module name."""
        own = (file for file in self._texts.files if not os.path.islink(file))
        return {self.name_of(path): path for path in map(Path, own) if not _BUILT.search(str(path))}

    @cached_property
    def types(self) -> "Types":
        # Importing jedi and its first answer take over a second.
        from hierdebug_core._propose.deduced.inference import Types

        return Types(self.workspace, self._sys_path)

    def name_of(self, path: Path) -> str:
        module = module_of(path)
        tops = [each for each in module.parents if each in self._import_roots]
        top = next((each for each in tops if not (each / "__init__.py").exists()), None)
        return ".".join(module.relative_to(top or (tops or [module.parent])[0]).parts)

    def is_own(self, dotted: str) -> bool:
        return dotted.partition(".")[0] in self._top_names

    def at(self, path: Path) -> Module:
        try:
            return self.parsed(self._edited.get(path) or self.workspace.source(path))
        except HierdebugError:
            return self.parsed(SourceFile(path, ""))

    def named(self, name: str) -> Module | None:
        return self.at(self.paths[name]) if name in self.paths else None

    def parsed(self, source: SourceFile) -> Module:
        if source not in self._modules:
            self._modules[source] = Module(source, self.name_of(source.path))
        return self._modules[source]

    def mentioning(self, word: str, pattern: str = "") -> Iterator[Module]:
        """The editable modules whose text holds the word, and matches the pattern."""
        search = re.compile(pattern or rf"\b{re.escape(word)}\b", re.MULTILINE).search
        for path, text in self._texts_with(word):
            # A search that is cut short would miss callers, so this only lets the user cancel.
            self.budget.is_spent()
            if search(text) and self.workspace.is_editable(path):
                yield self.at(path)

    def count(self, word: str, pattern: str = "") -> int:
        """How often the project has the word, its tests and comments included."""
        matches = re.compile(pattern or rf"\b{re.escape(word)}\b").findall
        return sum(len(matches(text)) for _, text in self._texts_with(word))

    def tests_using(self, name: str) -> list[str]:
        """The test files that import the name, or have it after a dot."""
        search = re.compile(rf"(\.|\bimport (\([^)]*|.*)\b){re.escape(name)}\b").search
        texts = self._texts_with(name) if name else ()
        return [
            self.workspace.relative(p)
            for p, text in texts
            if self.workspace.is_test(p) and search(text)
        ]

    def resolve(self, dotted: str, depth: int = _MOST_REEXPORTS) -> Defined | None:
        """The definition of a module's member, through any modules that pass it on."""
        module, name = self.named(parent_of(dotted)), last_of(dotted)
        if module is None or not depth:
            return None
        node = module.names().get(name)
        if isinstance(node, ast.alias):
            return self.resolve(module.target(node), depth - 1)
        if node:
            return Defined(module, node)
        found = (self.resolve(joined(each, name), depth - 1) for each in starred(module))
        return next(filter(None, found), None)

    def versions(self, path: Path) -> Iterator[tuple[Change, Module, Module]]:
        """Each recent change to a file, newest first, with the file before and after it."""
        for change in self.history.changes_to(path):
            before, after = self.history.before(change, path), self.history.after(change, path)
            if before and after and before != after:
                yield change, self.parsed(before), self.parsed(after)

    def place(self, module: Module, node: Located) -> str:
        return f"{self.workspace.relative(module.path)}:{node.lineno}"

    def _texts_with(self, word: str) -> Iterator[tuple[Path, str]]:
        for path in self.paths.values():
            if path in self._edited or not word.isascii():
                text = self.at(path).source.text
            else:
                text = self._texts.text(str(path))
            if word in text:
                yield path, text

    @cached_property
    def _top_names(self) -> set[str]:
        return {name.partition(".")[0] for name in self.paths}

    @cached_property
    def _import_roots(self) -> set[Path]:
        root = self.workspace.root
        folders = (self.workspace.folder / each for each in self._sys_path)
        return {
            root,
            root / "src",
            *(f for f in folders if f.is_relative_to(root) or f == root.parent),
        }


def starred(module: Module) -> list[str]:
    """The modules from which it imports `*`."""
    return [parent_of(module.target(each)) for each in module.all(ast.alias) if each.name == "*"]
