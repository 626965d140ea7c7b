"""Puts the functions, classes, constants and imports that a model wrote into their file."""

import ast
import difflib
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hierdebug_core._propose.conversation.files import Unusable
from hierdebug_core._source.functions import Function, FunctionNode, functions_in
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.syntax_trees import bound_name, top_line
from hierdebug_core._source.text import SourceFile, leading_space

_Import = ast.Import | ast.ImportFrom
_SAME_STATEMENT = 0.6
_ELISION = re.compile(r"^\s*# ?\.\.\.", re.MULTILINE)


class _Splice(NamedTuple):
    old: range
    """Lines from 1. Empty for an insertion."""
    new: list[str]


def merged(source: SourceFile, code: str, suspects: Sequence[Function]) -> SourceFile:
    """What the code leaves out stays as it is. Raises `Unusable`."""
    lines = code.strip("\n").split("\n")
    is_indented = lines[0][:1].isspace()
    new = parse("\n".join(["if 1:", *lines] if is_indented else lines))
    if is_indented and new and len(new.body) == 1 and isinstance(new.body[0], ast.If):
        new = ast.increment_lineno(ast.Module(new.body[0].body, []), -1)
    old = parse(source.text)
    if new is None or old is None:
        raise Unusable(_why_unparsed(code))
    if not is_indented and not _ELISION.search(code) and _is_whole(old, new):
        return source.with_text("".join(line + source.newline for line in lines))
    splices = list(_Merge(source, old, lines, suspects).into(old.body, new.body, is_module=True))
    if not splices:
        raise Unusable("It holds no whole function, class or constant. Use SEARCH and REPLACE.")
    text = [line if line.endswith(("\n", "\r")) else line + source.newline for line in source.lines]
    for splice in sorted(splices, key=lambda each: (each.old.start, len(each.old)))[::-1]:
        added = (line + source.newline for line in splice.new)
        text[splice.old.start - 1 : splice.old.stop - 1] = added
    return source.with_text("".join(text))


class _Merge:
    def __init__(
        self, source: SourceFile, tree: ast.Module, lines: list[str], suspects: Sequence[Function]
    ) -> None:
        self._source = source
        self._tree = tree
        self._lines = lines
        self._ran = {function.key for function in suspects}

    def into(
        self, old: Sequence[ast.stmt], new: Sequence[ast.stmt], *, is_module: bool
    ) -> Iterator[_Splice]:
        targets = {node: self._counterpart(node, old, is_module=is_module) for node in new}
        for at, (node, target) in enumerate(targets.items()):
            if isinstance(node, _Import):
                yield from self._import(node) if is_module else ()
            elif isinstance(node, ast.ClassDef) and isinstance(target, ast.ClassDef):
                yield from self._class(node, target)
            elif target and not _is_elided(node):
                span = _span(target)
                if isinstance(node, FunctionNode) and not node.decorator_list:
                    span = range(target.lineno, span.stop)
                yield _Splice(span, self._written(node, self._indent(target)))
            elif _name(node) and not target:
                later = [*filter(None, [*targets.values()][at:])]
                yield from self._added(node, old, later or [*filter(None, targets.values())])

    def _counterpart(
        self, node: ast.stmt, old: Sequence[ast.stmt], *, is_module: bool
    ) -> ast.stmt | None:
        name = _name(node)
        found = [each for each in old if _name(each) == name and not isinstance(each, _Import)]
        ran: list[ast.stmt] = []
        if isinstance(node, FunctionNode) and is_module:
            # A method is often given without its class.
            functions = [each for each in functions_in(self._source) if each.name == name]
            everywhere = {n.lineno: n for n in ast.walk(self._tree) if isinstance(n, FunctionNode)}
            nodes = {
                each: everywhere[each.def_line] for each in functions if each.def_line in everywhere
            }
            found = [each for each in nodes.values() if _is_method(each) == _is_method(node)]
            ran = [each for function, each in nodes.items() if function.key in self._ran]
        elif isinstance(node, ast.Assign | ast.AnnAssign) and name and is_module and not found:
            classes = (each for each in old if isinstance(each, ast.ClassDef))
            members = [each for owner in classes for each in owner.body if _name(each) == name]
            found = members if node.col_offset else []

        def likeness(other: ast.stmt) -> float:
            ours, theirs = (re.findall(r"\w+|\S", ast.unparse(each)) for each in (node, other))
            return difflib.SequenceMatcher(None, ours, theirs).ratio() + (other in ran) / 4

        # A name may be defined twice, as a property's is.
        best = max(found, key=likeness, default=None)
        return best if best and (name or likeness(best) > _SAME_STATEMENT) else None

    def _class(self, node: ast.ClassDef, target: ast.ClassDef) -> Iterator[_Splice]:
        if node.bases and [*map(ast.dump, node.bases)] != [*map(ast.dump, target.bases)]:
            header = range(node.lineno, max(each.end_lineno or 0 for each in node.bases) + 1)
            last = max((each.end_lineno or 0 for each in target.bases), default=target.lineno)
            written = self._moved(header, self._indent(target), set())
            yield _Splice(range(target.lineno, last + 1), written)
        yield from self.into(target.body, node.body, is_module=False)

    def _added(
        self, node: ast.stmt, old: Sequence[ast.stmt], neighbours: Sequence[ast.stmt]
    ) -> Iterator[_Splice]:
        is_function, is_class_body = isinstance(node, FunctionNode), old is not self._tree.body
        if _is_method(node) or (is_class_body and is_function):
            methods = [each for each in neighbours if isinstance(each, FunctionNode)]
            if not methods and not is_class_body:
                raise Unusable(f"Put the new method {_name(node)} under its `class` line.")
            anchor = methods[0] if methods else old[-1]
            after = _span(anchor).stop
            yield _Splice(range(after, after), ["", *self._written(node, self._indent(anchor))])
            return
        lines = [each.lineno for each in neighbours]
        users = [each for each in old if any(line in _span(each) for line in lines)]
        users += (each for each in old if isinstance(each, FunctionNode | ast.ClassDef))
        is_definition = is_function or isinstance(node, ast.ClassDef)
        if not (is_definition or lines or _reads(self._tree, _name(node))):
            return  # Such as `result = f(3)` in an example of use.
        if not users:
            after = _span(old[-1]).stop if old else 1
            yield _Splice(
                range(after, after), self._written(node, self._indent(old[0]) if old else "")
            )
            return
        start = _span(users[0]).start
        while start > 1 and self._source.lines[start - 2].lstrip().startswith("#"):
            start -= 1
        stands_apart = is_definition or isinstance(users[0], FunctionNode | ast.ClassDef)
        blanks = [""] * (1 if is_class_body else 2) * stands_apart
        yield _Splice(range(start, start), [*self._written(node, self._indent(users[0])), *blanks])

    def _import(self, node: _Import) -> Iterator[_Splice]:
        present = [each for each in self._tree.body if isinstance(each, _Import)]
        known = {name for each in ast.walk(self._tree) for name in _defined_by(each)}
        used = set(re.findall(r"\w+", "\n".join(self._lines[node.end_lineno :])))
        node.names = [
            each
            for each in node.names
            if bound_name(each) in used and (each.asname or each.name) not in known
        ]
        if not node.names:
            return
        first = self._tree.body[:1] if ast.get_docstring(self._tree) else []
        ahead = [each for each in present if type(each) is type(node) or each is present[0]]
        line = max((_span(each).stop for each in ahead or first), default=1)
        if not (ahead or first):
            # A shebang and a coding line have to stay on top.
            while "".join(self._source.lines[line - 1 : line]).startswith("#"):
                line += 1
        gap = [] if ahead else [""]
        written = [*gap, ast.unparse(node)] if first else [ast.unparse(node), *gap, *gap]
        yield _Splice(range(line, line), written)

    def _indent(self, node: ast.stmt) -> str:
        return leading_space(self._source.lines[node.lineno - 1])

    def _written(self, node: ast.stmt, indent: str) -> list[str]:
        docstrings = {each.value for each in ast.walk(node) if isinstance(each, ast.Expr)}
        texts = (
            each
            for each in ast.walk(node)
            if isinstance(each, ast.Constant | ast.JoinedStr) and each not in docstrings
        )
        inside = {n for each in texts for n in range(each.lineno + 1, (each.end_lineno or 0) + 1)}
        return self._moved(_span(node), indent, inside)

    def _moved(self, numbers: range, indent: str, in_strings: set[int]) -> list[str]:
        given = leading_space(self._lines[numbers.start - 1])
        lines = {number: self._lines[number - 1] for number in numbers}
        return [
            line if number in in_strings else textwrap.indent(line.removeprefix(given), indent)
            for number, line in lines.items()
        ]


def _is_whole(old: ast.Module, new: ast.Module) -> bool:
    """Whether it has all that the file defines, and every import that it still uses."""
    imported = (alias for each in old.body if isinstance(each, _Import) for alias in each.names)
    needed = {
        name for name in map(bound_name, imported) if _reads(new, name) or not _reads(old, name)
    }
    has = {
        bound_name(alias) for each in new.body if isinstance(each, _Import) for alias in each.names
    }
    others = [sum(_is_unnamed(node) for node in tree.body) for tree in (old, new)]
    if any(map(_is_elided, ast.walk(new))) > any(map(_is_elided, ast.walk(old))):
        return False
    return _members(old.body) <= _members(new.body) and needed <= has and others[0] == others[1]


def _members(body: Sequence[ast.stmt], prefix: str = "") -> set[str]:
    names = {prefix + name for node in body if (name := _name(node))}
    classes = (node for node in body if isinstance(node, ast.ClassDef))
    return names.union(*(_members(each.body, f"{prefix}{each.name}.") for each in classes))


def _name(node: ast.AST) -> str:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return name
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return ""


def _defined_by(node: ast.AST) -> list[str]:
    if isinstance(node, _Import) and not node.col_offset:
        return [alias.asname or alias.name for alias in node.names]
    return [_name(node)] if getattr(node, "col_offset", 1) == 0 else []


def _reads(tree: ast.AST, name: str) -> bool:
    return any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(tree))


def _is_unnamed(node: ast.stmt) -> bool:
    return not (_name(node) or isinstance(node, _Import))


def _is_method(node: ast.stmt) -> bool:
    first = [*node.args.posonlyargs, *node.args.args][:1] if isinstance(node, FunctionNode) else []
    return any(each.arg in ("self", "cls") for each in first)


def _is_elided(node: ast.AST) -> bool:
    """As in `def other(self): ...`, which stands for the function as it is."""
    return isinstance(node, FunctionNode) and ast.unparse(node.body[-1]) == "..."


def _span(node: ast.stmt) -> range:
    return range(top_line(node), (node.end_lineno or node.lineno) + 1)


def _why_unparsed(code: str) -> str:
    try:
        compile(textwrap.dedent(code), "<answer>", "exec", ast.PyCF_ONLY_AST)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"The block is not valid Python: {error}. For a few lines, use SEARCH and REPLACE."
    return "The block can't be merged with that file. Use SEARCH and REPLACE."
