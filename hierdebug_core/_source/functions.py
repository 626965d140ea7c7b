"""The functions in a file. Half-typed text is no obstacle."""

import ast
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import takewhile

from hierdebug_core._source.definitions import Definition, find_definitions
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.text import SourceFile

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

MAX_DEPTH = 200
_CACHED_FILES = 64


@dataclass(frozen=True, eq=False)
class Function:
    source: SourceFile = field(repr=False)
    qualname: str
    """Like `Class.method.inner`, without `<locals>`."""
    ordinal: int
    """Tells apart functions with one name, such as a property's getter (0) and setter (1)."""
    first_line: int
    """The line of its first decorator, or else of `def`."""
    def_line: int
    last_line: int
    class_name: str | None
    """The innermost class around it, which decides how private names are mangled."""
    outer: "Function | None" = field(repr=False)
    statement_line: int = field(repr=False)
    """The first line of the definition that holds it in its module or outer function.

    That is its own, or for a method its outermost class's.
    """
    type_parameters: frozenset[str] = field(repr=False)
    """The names in square brackets after its own name and those of the scopes around it."""

    @property
    def name(self) -> str:
        return self.qualname.rpartition(".")[2]

    @cached_property
    def key(self) -> tuple[str, str, int]:
        """Stays the same when the file is edited."""
        return str(self.source.path), self.qualname, self.ordinal

    @property
    def outermost(self) -> "Function":
        return self.outer.outermost if self.outer else self

    @property
    def head(self) -> range:
        """The lines at which its code may start: a decorator that recompiles it drops itself."""
        return range(self.first_line, self.def_line + 1)

    @property
    def start(self) -> int:
        return self.source.line_start(self.first_line)

    @property
    def end(self) -> int:
        return self.source.line_start(self.last_line + 1)

    @cached_property
    def text(self) -> str:
        """Its whole lines, decorators and indentation included."""
        return self.source.text[self.start : self.end]

    @cached_property
    def node(self) -> FunctionNode | None:
        """Its syntax tree, with the file's lines and columns.

        None if it is too deep or our Python can't parse it: it is broken, or written for a newer
        one. Parsing it alone means that newer syntax elsewhere in the file does no harm.
        """
        return None if self.is_too_deep else self._parsed

    @cached_property
    def is_too_deep(self) -> bool:
        """Whether walking it would exhaust the stack. Each `elif` and chained `+` is a level."""
        level: list[ast.AST] = [self._parsed] if self._parsed else []
        for _ in range(MAX_DEPTH):
            if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
                return False
        return True

    @cached_property
    def _parsed(self) -> FunctionNode | None:
        text = self.text.lstrip("\f")
        indented = text[:1] in " \t"
        header = "if 1:\n" if indented else ""
        padding = "\n" * (self.first_line - 1 - indented)
        module = parse(padding + header + self.text)
        statement = module.body[0] if module and module.body else None
        if isinstance(statement, ast.If):
            statement = statement.body[0]
        return statement if isinstance(statement, FunctionNode) else None

    def span(self, node: ast.expr | ast.stmt | ast.keyword | ast.arg) -> tuple[int, int]:
        """The offsets in the file of a part of `node`."""
        return self.source.span(node)


@lru_cache(maxsize=_CACHED_FILES)
def functions_in(source: SourceFile) -> tuple[Function, ...]:
    """Every function and method in the file, nested ones too, in the order of their `def`."""
    found: list[Function] = []
    seen: Counter[str] = Counter()
    around: list[tuple[Definition, Function | None]] = []
    for definition in find_definitions(source.text):
        while around and around[-1][0].last_line < definition.keyword_line:
            around.pop()
        function = None
        if not definition.is_class:
            scopes = [scope for scope, _ in reversed(around)]
            classes = [definition, *takewhile(lambda scope: scope.is_class, scopes)]
            qualname = ".".join(scope.name for scope in (*reversed(scopes), definition))
            function = Function(
                source=source,
                qualname=qualname,
                ordinal=seen[qualname],
                first_line=definition.first_line,
                def_line=definition.keyword_line,
                last_line=min(definition.last_line, len(source.lines)),
                class_name=next((scope.name for scope in scopes if scope.is_class), None),
                outer=next((outer for _, outer in reversed(around) if outer), None),
                statement_line=classes[-1].first_line,
                type_parameters=frozenset(
                    name for scope in (definition, *scopes) for name in scope.type_parameters
                ),
            )
            found.append(function)
            seen[qualname] += 1
        around.append((definition, function))
    return tuple(found)


@lru_cache(maxsize=_CACHED_FILES)
def _owners(source: SourceFile) -> dict[int, Function]:
    return {
        line: function
        for function in functions_in(source)
        for line in range(function.first_line, function.last_line + 1)
    }


def function_at(source: SourceFile, line: int) -> Function | None:
    """The innermost function that the line belongs to. Decorators count as part of it."""
    return _owners(source).get(line)
