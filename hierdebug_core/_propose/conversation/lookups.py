"""Answers a model's questions about the project's text."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from hierdebug_core._errors import HierdebugError
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._propose.conversation.files import (
    Unusable,
    code_of,
    fenced,
    file_named,
    project_files,
)
from hierdebug_core._propose.model.prompts import clip
from hierdebug_core._source.definitions import find_definitions
from hierdebug_core._source.functions import Function, function_at, functions_in
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import Workspace

_PLACE = re.compile(r"(?:(\S+\.py)(?::(\d{1,7})(?:-(\d{1,7}))?)?)?[: ]*([\w.]*)(?:\(\))?")
_LINES_AROUND = 15
_MOST_DEFINITIONS, _MOST_MATCHES = 3, 25


class Texts:
    """Its methods raise `Unusable`."""

    def __init__(
        self, workspace: Workspace, suspects: Sequence[Function], secrets: Secrets
    ) -> None:
        self._workspace = workspace
        self._suspects = suspects
        self._secrets = secrets

    def show(self, subject: str, chars: int) -> str:
        found = list(self._places(subject))
        parts = [
            self._excerpt(source, lines, chars // min(len(found), _MOST_DEFINITIONS))
            for source, lines in found[:_MOST_DEFINITIONS]
        ]
        others = ", ".join(self._name(*each) for each in found[_MOST_DEFINITIONS:_MOST_MATCHES])
        return "\n".join([*parts, f"Also at: {others}"] if others else parts)

    def find(self, text: str, chars: int) -> str:
        if not text:
            raise Unusable("Give a name or some text, with nothing after it.")
        if text[0] == text[-1] and text[0] in "'\"" and len(text) > 2:
            text = text[1:-1]
        rows = []
        for source in self._sources(text):
            name = self._workspace.relative(source.path)
            for number, line in enumerate(source.lines, 1):
                # Otherwise a secret could be guessed a letter at a time.
                if text in line and text in (code := code_of(source, [number], self._secrets)):
                    function = function_at(source, number)
                    owner = f" in {function.qualname}" if function else ""
                    rows.append(f"{name}:{number}{owner}: {clip(code, 140)}")
        kept = rows[: min(_MOST_MATCHES, chars // 150)]
        more = [f"({len(rows) - len(kept)} more)"] if len(rows) > len(kept) else []
        return "\n".join([*kept, *more]) or "No line holds that."

    def function(self, subject: str) -> tuple[Function, int | None]:
        """The function that is named, or the one around a line, with that line."""
        source, lines = next(self._places(subject, around=0))
        is_line = re.search(r":\d+$", subject)
        owners = (function_at(source, line) for line in lines[:1])
        if (function := next(owners, None)) is None or subject.endswith(".py"):
            raise Unusable(f"{subject} is not in a function. Use a `run` block.")
        return function, lines.start if is_line else None

    def _places(
        self, subject: str, around: int = _LINES_AROUND
    ) -> Iterator[tuple[SourceFile, range]]:
        if not (place := _PLACE.fullmatch(subject)) or not (place[1] or place[4]):
            raise Unusable("Give one name, a path, or PATH:FIRST-LAST.")
        path, first, last, name = place.groups()
        named = [self._read(path)] if path else self._sources(name.rpartition(".")[2])
        if first:
            margin = 0 if last else around
            yield named[0], range(max(int(first) - margin, 1), int(last or first) + margin + 1)
        elif not name:
            yield named[0], range(1, len(named[0].lines) + 1)
        elif found := self._definitions(named, name):
            yield from found
        else:
            raise Unusable(f"{path or 'The project'} does not define {name}. Try `find`.")

    def _definitions(self, sources: list[SourceFile], name: str) -> list[tuple[SourceFile, range]]:
        word = name.rpartition(".")[2]
        functions = [
            each for source in sources for each in functions_in(source) if each.name == word
        ]
        exact = [each for each in functions if f".{name}".endswith(f".{each.qualname}")]
        ran = {each.key for each in self._suspects}
        functions = sorted(
            exact if exact and "." in name else functions, key=lambda f: f.key not in ran
        )
        found = [(each.source, range(each.first_line, each.last_line + 1)) for each in functions]
        for source in sources:
            classes = (d for d in find_definitions(source.text) if d.is_class and d.name == word)
            found += ((source, range(each.first_line, each.last_line + 1)) for each in classes)
            found += ((source, lines) for lines in _assignments(source, word))
        return found

    def _read(self, name: str) -> SourceFile:
        try:
            return self._workspace.source(file_named(self._workspace, name, self._suspects))
        except HierdebugError:
            raise Unusable(f"{name} can't be read.") from None

    def _sources(self, text: str) -> list[SourceFile]:
        """The files that hold the text: those that the failure ran first, and the tests last."""
        workspace, found = self._workspace, []
        for path in project_files(workspace):
            if (
                path in workspace.unsaved
                or not text.isascii()
                or text in workspace.imports.text(str(path))
            ):
                with suppress(HierdebugError):
                    found.append(workspace.source(path))
        ran = {each.source.path for each in self._suspects}
        return sorted(found, key=lambda each: (each.path not in ran, workspace.is_test(each.path)))

    def _excerpt(self, source: SourceFile, lines: range, chars: int) -> str:
        lines = range(lines.start, min(lines.stop, len(source.lines) + 1))
        if not lines:
            raise Unusable(f"{source.path.name} has {len(source.lines)} lines.")
        limit, end = source.line_start(lines.start) + chars, lines.stop
        if source.line_start(end) > limit:
            end = max(source.line_at(limit), lines.start + 1)
        shown, rest = range(lines.start, end), range(end, lines.stop)
        text = f"{self._name(source, shown)}\n{fenced(code_of(source, shown, self._secrets))}"
        later = (each for each in find_definitions(source.text) if each.keyword_line in rest)
        outline = clip(
            ", ".join(f"{each.name} ({each.keyword_line})" for each in later), chars // 4
        )
        return f"{text}\nIt goes on to line {rest[-1]}. {outline}".strip() if rest else text

    def _name(self, source: SourceFile, lines: range) -> str:
        return f"{self._workspace.relative(source.path)}:{lines.start}-{lines[-1]}"


def _assignments(source: SourceFile, name: str) -> Iterator[range]:
    """Those of the module and of its classes."""
    tree = parse(source.text)
    pending = list(tree.body) if tree else []
    for node in pending:
        if isinstance(node, ast.ClassDef | ast.If | ast.Try):
            pending += [*node.body, *getattr(node, "orelse", ())]
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(getattr(each, "id", "") == name for t in targets for each in ast.walk(t)):
                yield range(node.lineno, (node.end_lineno or 0) + 1)
