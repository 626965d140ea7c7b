"""A mend as a value, and the pieces of text that mends have in common."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from hierdebug_core._evidence.leaks import Assignment, syntax_of
from hierdebug_core._propose.deduced.importing import add_standard_import
from hierdebug_core._propose.deduced.module import Module
from hierdebug_core._source.functions import FunctionNode
from hierdebug_core._source.patch import Replacement
from hierdebug_core._source.syntax_trees import top_line
from hierdebug_core._source.text import SourceFile

Edit = tuple[SourceFile, Replacement]


@dataclass(frozen=True)
class ForInstance:
    """A class attribute that `__init__` is to set. Several may go into one new `__init__`."""

    source: SourceFile
    owner: ast.ClassDef
    statement: Assignment
    value: str | None = None
    """If given, the class keeps its attribute. Otherwise the statement moves."""
    calls_super: bool = False


@dataclass(frozen=True)
class Mend:
    phrases: Sequence[str] = ()
    edits: Sequence[Edit] = ()
    attributes: Sequence[ForInstance] = ()

    def __add__(self, other: "Mend") -> "Mend":
        return Mend(
            list(dict.fromkeys([*self.phrases, *other.phrases])),
            list(dict.fromkeys([*self.edits, *other.edits])),
            [*self.attributes, *other.attributes],
        )


def replaced(source: SourceFile, node: ast.expr, text: str) -> Edit:
    return source, Replacement(*source.span(node), text)


def inserted(source: SourceFile, line: int, lines: Sequence[str]) -> Edit:
    """Before that line."""
    start = source.line_start(line)
    lead = source.newline if start and source.text[start - 1] not in "\r\n" else ""
    return source, Replacement(start, start, lead + "".join(x + source.newline for x in lines))


def indent_of(source: SourceFile, line: int) -> str:
    text = source.lines[line - 1]
    return text[: len(text) - len(text.lstrip(" \t"))]


def starts_its_line(source: SourceFile, statement: ast.stmt) -> bool:
    return len(indent_of(source, statement.lineno)) == statement.col_offset


def first_line(source: SourceFile, statement: ast.stmt) -> int:
    """With its decorators, and the comments right above it."""
    line = top_line(statement)
    while line > 1 and source.lines[line - 2].lstrip().startswith("#"):
        line -= 1
    return line


def at_start_of(source: SourceFile, function: FunctionNode, lines: Sequence[str]) -> Edit:
    """After the docstring. The lines are given without the body's indentation."""
    first, indent = function.body[0], indent_of(source, function.body[0].lineno)
    has_docstring = ast.get_docstring(function) is not None
    line = (first.end_lineno or 0) + 1 if has_docstring else first_line(source, first)
    if has_docstring and len(function.body) > 1 and not source.lines[line - 1].strip():
        # A body that is written in paragraphs gets one more.
        lines = ["", *lines]
    return inserted(source, line, [indent + each if each else "" for each in lines])


def dedented(source: SourceFile, text: str, line: int) -> list[str]:
    """The lines of text that starts on that line, without that line's indentation."""
    return [each.removeprefix(indent_of(source, line)) for each in text.splitlines()]


def is_movable(value: ast.expr, hidden: set[str]) -> bool:
    """Whether it means the same where these names mean something else, and further indented."""
    return not any(
        (isinstance(node, ast.Name) and node.id in hidden)
        or (isinstance(node, ast.Constant | ast.JoinedStr) and node.lineno != node.end_lineno)
        for node in ast.walk(value)
    )


def imported(source: SourceFile, module: str, name: str) -> tuple[str, list[Edit]]:
    """How to spell a name of the standard library in this file, and any import that this takes."""
    body = syntax_of(source).body
    froms = [
        e for e in body if isinstance(e, ast.ImportFrom) and (e.module, e.level) == (module, 0)
    ]
    for alias in (alias for each in froms for alias in each.names if alias.name == name):
        return alias.asname or name, []
    for alias in (alias for each in body if isinstance(each, ast.Import) for alias in each.names):
        if alias.name == module:
            return f"{alias.asname or module}.{name}", []
    return name, [(source, add_standard_import(Module(source, ""), module, name))]
