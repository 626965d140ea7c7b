"""Chooses the code that a model is shown first."""

import ast
import re
from collections.abc import Iterable, Sequence

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._propose.conversation.files import code_of, fenced
from hierdebug_core._source.definitions import find_definitions
from hierdebug_core._source.functions import Function, functions_in
from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.outline import build_outlines

_MOST_FUNCTIONS, _MOST_METHODS, _MOST_CONSTANTS = 16, 24, 6
_LINES_AROUND, _LINES_OF_CONSTANT, _LINES_OF_DOCSTRING = 6, 14, 10
_IMPORT = re.compile(r"(import|from) [^(]+$")


class Excerpts:
    def __init__(self, workspace: Workspace, secrets: Secrets) -> None:
        self._workspace = workspace
        self._secrets = secrets
        self._lines: dict[SourceFile, set[int]] = {}
        self._functions: list[Function] = []
        self._room = 0

    def fill(self, evidence: Evidence, functions: Sequence[Function], chars: int) -> None:
        """The most suspect first, each with the constants that it reads.

        A long function gets only a share at first, so that it can't crowd out the others.
        """
        self._room, scores = chars, evidence.ranking.scores
        constants = sorted((each for each in scores if each.constant), key=lambda c: -scores[c])
        for function in functions[:_MOST_FUNCTIONS]:
            for lead in [each for each in constants if each.function is function][:_MOST_CONSTANTS]:
                source, constant = lead.statement.source, lead.statement.lines[:_LINES_OF_CONSTANT]
                self._add(source, [*constant, *_headers(source, constant[0])])
            share = chars // (3 if function is functions[0] else 5)
            if self._add_function(evidence, function, min(share, self._room)):
                self._functions.append(function)
                self._add(function.source, _imports_for(function))
        for function in self._functions:
            shown = self._lines[function.source].intersection(_span(function))
            self._add_function(evidence, function, self._room + _size(function.source, shown))
        outlines = build_outlines(evidence.problem.roots, evidence.graph)
        leaves_first = [each.function.source for outline in outlines for each in outline.walk()]
        order = dict.fromkeys([*leaves_first, *self._lines])
        self._lines = {source: self._lines[source] for source in order if source in self._lines}

    def text(self) -> str:
        parts = []
        for source, lines in self._lines.items():
            name = self._workspace.relative(source.path)
            code = code_of(source, lines, self._secrets)
            is_cut = any(f.source == source and f.last_line > max(lines) for f in self._functions)
            code = fenced(f"{code}\n    # ..." if is_cut else code)
            parts.append("\n".join([name, code, *self._other_methods(source)]))
        return "\n\n".join(parts)

    def _add_function(self, evidence: Evidence, function: Function, chars: int) -> bool:
        suspect, file = evidence.suspects.get(function.key), function.source.path
        scores = suspect.lines if suspect else {}
        causes = [each.line for each in evidence.why if self._workspace.root / each.file == file]
        ranked = sorted(scores, key=lambda line: -scores[line])
        lines = _lines_of(function, [*ranked[:1], *causes, *ranked], chars)
        headers = _headers(function.source, function.def_line)
        return bool(lines) and self._add(function.source, [*lines, *headers])

    def _add(self, source: SourceFile, lines: Iterable[int]) -> bool:
        new = set(lines) - self._lines.get(source, set())
        size = _size(source, new)
        if size > self._room:
            return False
        if new:
            self._lines.setdefault(source, set()).update(new)
        self._room -= size
        return True

    def _other_methods(self, source: SourceFile) -> Iterable[str]:
        shown = [each for each in self._functions if each.source == source]
        for owner in dict.fromkeys(each.class_name for each in shown if each.class_name):
            methods = (f for f in functions_in(source) if f.class_name == owner and not f.outer)
            hidden = (each.name for each in methods if each.def_line not in self._lines[source])
            if names := list(dict.fromkeys(hidden)):
                more = ", ..." * (len(names) > _MOST_METHODS)
                yield f"{owner} also has: {', '.join(names[:_MOST_METHODS])}{more}"


def _lines_of(function: Function, suspects: Sequence[int], chars: int) -> set[int]:
    """As much as fits: its code, or else the lines near the suspect ones, and then its docstring.

    Empty if none of its body fits.
    """
    node, source = function.node, function.source
    body = node.body[0].lineno if node else function.def_line + 1
    is_documented = node and len(node.body) > 1 and ast.get_docstring(node)
    docstring = range(body, (node.body[0].end_lineno or 0) + 1) if node and is_documented else ()
    code = set(_span(function)).difference(docstring)
    if _size(source, code) <= chars:
        documented = {*code, *docstring[:_LINES_OF_DOCSTRING], *docstring[-1:]}
        return documented if _size(source, documented) <= chars // 2 else code
    signature, kept = set(range(function.first_line, body)), set[int]()
    for line in filter(code.__contains__, suspects):
        near = code.intersection(range(line - _LINES_AROUND, line + _LINES_AROUND + 1))
        if _size(source, signature | kept | near) <= chars:
            kept |= near
    return kept and signature | kept


def _span(function: Function) -> range:
    return range(function.first_line, function.last_line + 1)


def _headers(source: SourceFile, line: int) -> list[int]:
    """The first lines of the classes and functions around that one."""
    around = find_definitions(source.text) if source.lines[line - 1][:1].isspace() else []
    return [each.keyword_line for each in around if each.keyword_line < line <= each.last_line]


def _imports_for(function: Function) -> list[int]:
    words = set(re.findall(r"\w+", function.text)) - {"from", "import", "as"}
    return [
        number
        for number, line in enumerate(function.source.lines, 1)
        if _IMPORT.match(line)
        and not words.isdisjoint(re.findall(r"\w+", line.partition("import")[2]))
    ]


def _size(source: SourceFile, lines: Iterable[int]) -> int:
    return sum(len(source.lines[line - 1]) for line in lines)
