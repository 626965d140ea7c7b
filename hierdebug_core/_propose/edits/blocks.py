"""Statements as whole lines of text: what it takes to insert, move and re-indent them."""

import ast
from collections.abc import Sequence
from functools import lru_cache

from hierdebug_core._propose.edits.context import Context, Edit, brief, put
from hierdebug_core._propose.edits.signs import Label
from hierdebug_core._propose.edits.syntax import DEFINITIONS, LOOPS, Span, is_docstring
from hierdebug_core._source.text import split_lines


def indentation(context: Context, node: ast.stmt | ast.ExceptHandler) -> str:
    return context.source.text[context.source.line_start(node.lineno) : context.span(node)[0]]


def is_elif(context: Context, node: ast.AST) -> bool:
    start = context.span(node)[0]
    return isinstance(node, ast.If) and context.source.text.startswith("elif", start)


def stands_alone(context: Context, node: ast.stmt) -> bool:
    """Whether it is a whole statement that shares its lines with no other."""
    rest_of_line = context.source.text[context.span(node)[1] : lines_of(context, node)[1]]
    return (
        indentation(context, node).isspace()
        and not is_elif(context, node)
        and not is_docstring(node)
        and not getattr(node, "decorator_list", None)
        and rest_of_line.strip()[:1] in ("", "#")
    )


def first_statement(context: Context) -> ast.stmt | None:
    """The function's first before which a line can go."""
    root = context.layout.root
    body = root.body if isinstance(root, DEFINITIONS) else ()
    return next((each for each in body if stands_alone(context, each)), None)


def lines_of(context: Context, node: ast.stmt) -> Span:
    last = node.end_lineno or node.lineno
    return context.source.line_start(node.lineno), context.source.line_start(last + 1)


def block_of(context: Context, node: ast.stmt) -> list[ast.stmt]:
    parent = context.parent(node)
    blocks = (getattr(parent, field, []) for field in ("body", "orelse", "finalbody"))
    return next((block for block in blocks if node in block), [node])


def loop_around(context: Context, node: ast.AST) -> ast.stmt | None:
    for above in context.layout.ancestors(node):
        if isinstance(above, LOOPS) and node not in above.orelse:
            return above
        if isinstance(above, DEFINITIONS):
            break
        node = above
    return None


def needs_loop(node: ast.AST) -> bool:
    """Whether it holds a `break` or `continue` of a loop outside it."""
    if isinstance(node, ast.Break | ast.Continue):
        return True
    return any(
        map(needs_loop, node.orelse if isinstance(node, LOOPS) else ast.iter_child_nodes(node))
    )


def one_level(context: Context) -> str:
    """The text of one level of indentation in this function."""
    root = context.layout.root
    assert isinstance(root, DEFINITIONS)
    outer, inner = indentation(context, root), indentation(context, root.body[0])
    return inner[len(outer) :] if inner.isspace() and len(inner) > len(outer) else "    "


@lru_cache(maxsize=16)
def _lines_inside_strings(node: ast.stmt) -> set[int]:
    return {
        line
        for part in ast.walk(node)
        if isinstance(part, ast.Constant | ast.JoinedStr)
        for line in range(part.lineno + 1, (part.end_lineno or 0) + 1)
    }


def moved_text(context: Context, node: ast.stmt, indent: str) -> str:
    """Its lines at another indentation. The inside of a long string stays as it is."""
    start, end = lines_of(context, node)
    own = indentation(context, node)
    inside_strings = _lines_inside_strings(node)
    text = "".join(
        indent + line[len(own) :] if line.startswith(own) and at not in inside_strings else line
        for at, line in enumerate(split_lines(context.source.text[start:end]), node.lineno)
    )
    return text if text.endswith(("\n", "\r")) else text + context.source.newline


def moved_block(context: Context, body: Sequence[ast.stmt], indent: str) -> str:
    """Its statements at another indentation, with the comments and blank lines among them."""
    parts, at = [], start_above_comments(context, body[0])
    for node in body:
        start, end = lines_of(context, node)
        for line in split_lines(context.source.text[at:start]):
            parts.append(indent + line.lstrip() if line.strip() else line)
        parts.append(moved_text(context, node, indent))
        at = end
    return "".join(parts)


def insertion(context: Context, at: int, text: str) -> tuple[Span, str]:
    """Where and what to insert to get whole lines, even if the file's last line has no end."""
    if context.source.text[at - 1] not in "\r\n":
        text = context.source.newline + text.rstrip("\r\n")
    return (at, at), text


def start_above_comments(context: Context, node: ast.stmt) -> int:
    line, comment = node.lineno, indentation(context, node) + "#"
    block = block_of(context, node)
    earlier = block[: block.index(node)]
    floor = (earlier[-1].end_lineno or 0) if earlier else 1
    while line - 1 > floor and context.source.lines[line - 2].startswith(comment):
        line -= 1
    return context.source.line_start(line)


def _indented(context: Context, node: ast.stmt, lines: Sequence[str]) -> str:
    """The lines at the statement's indentation. A leading tab stands for one level more."""
    indent, level = indentation(context, node), one_level(context)
    return "".join(
        indent + (level + line[1:] if line[0] == "\t" else line) + context.source.newline
        for line in lines
    )


def insert(
    context: Context, node: ast.stmt, lines: Sequence[str], label: Label, *, after: bool
) -> Edit:
    """Adds lines beside a statement."""
    at = lines_of(context, node)[1] if after else start_above_comments(context, node)
    said = f"{brief(' '.join(line.strip() for line in lines))} was added"
    return put(*insertion(context, at, _indented(context, node, lines)), label, said)


def enclose(
    context: Context, node: ast.stmt, header: str, tail: Sequence[str], label: Label
) -> Edit:
    """Puts a statement under a header, such as `try:`, followed by the lines of `tail`."""
    body = moved_text(context, node, indentation(context, node) + one_level(context))
    text = _indented(context, node, [header]) + body + _indented(context, node, tail)
    clause = " ".join(line.strip() for line in tail) or header
    said = f"{brief(clause)} now guards {summary(context, node)}"
    return put(lines_of(context, node), text, label, said)


def summary(context: Context, node: ast.stmt) -> str:
    return brief(split_lines(context.text(node))[0])
