"""What Python's grammar demands of an edit: precedence, and where each part of a tree is."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from hierdebug_core._propose.edits.tokens import Token, tokens_in
from hierdebug_core._source.syntax_trees import parents_in
from hierdebug_core._source.text import SourceFile

Span = tuple[int, int]

# Python's levels of precedence, from the loosest to the tightest.
Binding = IntEnum(
    "Binding",
    "YIELD TUPLE LAMBDA TERNARY OR AND NOT COMPARE BIT_OR XOR BIT_AND SHIFT SUM PRODUCT SIGN POWER "
    "AWAIT ATOM",
)

BINARY: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.MatMult: "@", ast.LShift: "<<", ast.RShift: ">>", ast.BitOr: "|",
    ast.BitXor: "^", ast.BitAnd: "&",
}  # fmt: skip
COMPARISON: dict[type[ast.AST], str] = {
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip
BINDING_OF_OPERATOR = {
    operator: binding
    for operators, binding in (
        ("+ -", Binding.SUM),
        ("* / // % @", Binding.PRODUCT),
        ("**", Binding.POWER),
        ("<< >>", Binding.SHIFT),
        ("|", Binding.BIT_OR),
        ("^", Binding.XOR),
        ("&", Binding.BIT_AND),
        ("and", Binding.AND),
        ("or", Binding.OR),
    )
    for operator in operators.split()
}
LARGEST_NUMBER = 10**30
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)

_NOT_EDITED = frozenset({"annotation", "returns", "decorator_list", "type_params"})


def operator_of(node: ast.BinOp | ast.BoolOp | ast.AugAssign) -> str:
    return BINARY.get(type(node.op)) or ("and" if isinstance(node.op, ast.And) else "or")


def operand_bindings(operator: str) -> tuple[int, int]:
    """How tightly the left and the right operand must bind to need no parentheses."""
    binding = BINDING_OF_OPERATOR.get(operator, Binding.COMPARE)
    if binding == Binding.POWER:
        return Binding.AWAIT, Binding.SIGN
    if binding == Binding.COMPARE:
        return Binding.BIT_OR, Binding.BIT_OR
    return binding, binding + (binding > Binding.AND)


def last_name(node: ast.AST | None) -> str:
    """`b` for `b`, `a.b` and `a.b(...)`; otherwise empty."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def number_in(node: ast.AST | None) -> int | float | None:
    """The value of a numeric literal, with its sign, unless it is too large to compute with."""
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return value if value < LARGEST_NUMBER else None
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
            size = number_in(operand)
            return None if size is None else -size
    return None


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


@dataclass(frozen=True)
class Unit:
    """A simple statement, or the header of a compound one: what a tracer reports as run."""

    statement: ast.stmt | ast.ExceptHandler
    lines: range
    nodes: tuple[ast.AST, ...]


class Layout:
    """A syntax tree together with its text."""

    def __init__(self, source: SourceFile, root: ast.stmt) -> None:
        self.source = source
        self.root = root
        self.parents = parents_in(root)
        self._spans: dict[ast.AST, Span] = {}
        self._parenthesised: dict[Span, Span] = {}
        """For the code between two parentheses, its span with them."""
        self._field_quotes: dict[int, str] = {}
        """For the offset of a token in an f-string, that string's quote."""
        self._index(self.tokens(root))
        self.units = list(self._units(root)) if isinstance(root, DEFINITIONS) else []

    def span(self, node: ast.AST) -> Span:
        if node not in self._spans:
            at, offset = vars(node), self.source.offset
            self._spans[node] = (
                offset(at["lineno"], at["col_offset"]),
                offset(at["end_lineno"], at["end_col_offset"]),
            )
        return self._spans[node]

    def text(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.source.text[start:end]

    def tokens(self, node: ast.AST) -> Iterator[Token]:
        return tokens_in(self.source.text, *self.span(node))

    def _index(self, tokens: Iterable[Token]) -> None:
        opened: list[tuple[int, int]] = []
        previous = Token(0, 0, "")
        for token in tokens:
            if previous.text == "(":
                opened.append((previous.start, token.start))
            if token.text == ")" and opened:
                outside, inside = opened.pop()
                self._parenthesised[inside, previous.end] = outside, token.end
            if token.inner:
                self._field_quotes |= {each.start: token.quote[0] for each in token.inner}
                self._index(token.inner)
            previous = token

    def quote_around(self, node: ast.AST) -> str | None:
        """The quote of the innermost f-string that the node stands in."""
        return self._field_quotes.get(self.span(node)[0]) if hasattr(node, "lineno") else None

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def outer_span(self, node: ast.AST) -> Span:
        """Its span with the parentheses that only group it."""
        span, parent = self.span(node), self.parents.get(node)
        end_of_call = self.span(parent)[1] if isinstance(parent, ast.Call) else None
        while (wider := self._parenthesised.get(span)) and wider[1] != end_of_call:
            span = wider
        return span

    def statement_of(self, node: ast.AST) -> ast.AST:
        while not isinstance(node, ast.stmt | ast.ExceptHandler):
            node = self.parents[node]
        return node

    def operator_span(self, left: ast.AST, right: ast.AST) -> Span:
        between = tokens_in(self.source.text, self.span(left)[1], self.span(right)[0])
        words = [token for token in between if token.text not in "(),"]
        return words[0].start, words[-1].end

    def binding(self, node: ast.AST) -> int:
        """How tightly its text holds together."""
        match node:
            case ast.BinOp() | ast.BoolOp():
                return BINDING_OF_OPERATOR[operator_of(node)]
            case ast.UnaryOp():
                return Binding.NOT if isinstance(node.op, ast.Not) else Binding.SIGN
            case ast.Compare():
                return Binding.COMPARE
            case ast.IfExp():
                return Binding.TERNARY
            case ast.Lambda():
                return Binding.LAMBDA
            case ast.Await():
                return Binding.AWAIT
            case ast.Yield() | ast.YieldFrom() | ast.NamedExpr():
                return Binding.YIELD
            case ast.Tuple(elts=[first, *_]) if self.outer_span(first)[0] == self.span(node)[0]:
                return Binding.TUPLE
        return Binding.ATOM

    def slot(self, node: ast.AST) -> int:
        """How tightly an expression must bind to stand in the place of `node`."""
        parent = self.parents.get(node)
        match parent:
            case ast.BinOp() | ast.BoolOp():
                left, right = operand_bindings(operator_of(parent))
                return left if isinstance(parent, ast.BinOp) and node is parent.left else right
            case ast.UnaryOp():
                return self.binding(parent)
            case ast.Compare() | ast.Starred():
                return Binding.BIT_OR
            case ast.Attribute() | ast.Await():
                return Binding.ATOM
            case ast.Subscript():
                return Binding.ATOM if node is parent.value else Binding.TUPLE
            case ast.Call() if node is parent.func:
                return Binding.ATOM
            case ast.IfExp() if node is not parent.orelse:
                return Binding.OR
            case ast.comprehension():
                return Binding.OR
            case ast.Return() | ast.For() | ast.Yield():
                return Binding.TUPLE
            case ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.Expr():
                return Binding.YIELD
        return Binding.LAMBDA

    def operand(self, node: ast.AST, binding: int = Binding.LAMBDA) -> str:
        """Its text, in parentheses if it would not hold together that tightly."""
        text = self.text(node)
        own = self.binding(node)
        broken = "\n" in text and self.outer_span(node) != self.span(node)
        bare_integer = binding == Binding.ATOM and text.isdigit()
        return f"({text})" if own < binding or broken or bare_integer else text

    def is_condition(self, node: ast.AST) -> bool:
        """Whether only its truth matters."""
        parent = self.parents.get(node)
        match parent:
            case ast.If() | ast.While() | ast.IfExp() | ast.Assert():
                return node is parent.test
            case ast.comprehension():
                return node in parent.ifs
            case ast.BoolOp():
                return self.is_condition(parent)
            case ast.UnaryOp(op=ast.Not()):
                return True
        return False

    def is_called(self, node: ast.AST) -> bool:
        return getattr(self.parents.get(node), "func", None) is node

    def parts(self, node: ast.AST) -> Iterator[ast.AST]:
        """The node and what may be edited inside it, leaving out nested statements."""
        yield node
        for name, value in ast.iter_fields(node):
            if name in _NOT_EDITED:
                continue
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.expr | ast.keyword | ast.comprehension | ast.withitem):
                    if not isinstance(node, ast.JoinedStr):
                        yield from self.parts(child)
                    elif isinstance(child, ast.FormattedValue) and self._is_placed(child.value):
                        yield from self.parts(child.value)

    def _is_placed(self, node: ast.expr) -> bool:
        """Before Python 3.12, positions inside an f-string can be wrong."""
        try:
            text = self.text(node)
        except IndexError:
            return False
        return _squeezed(text) == _squeezed(ast.unparse(node))

    def _units(self, node: ast.AST) -> Iterator[Unit]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.match_case):
                yield from self._case_units(child)
            elif isinstance(child, ast.ClassDef):
                yield from self._units(child)
            elif isinstance(child, ast.stmt | ast.ExceptHandler):
                if isinstance(child, DEFINITIONS) or is_docstring(child):
                    continue
                nodes = tuple(self.parts(child))
                header = nodes[1:] if hasattr(child, "body") or hasattr(child, "cases") else nodes
                last = max((getattr(part, "end_lineno", 0) for part in header), default=0)
                yield Unit(child, range(child.lineno, max(last, child.lineno) + 1), nodes)
                yield from self._units(child)

    def _case_units(self, case: ast.match_case) -> Iterator[Unit]:
        nodes: list[ast.AST] = [
            pattern.value for pattern in ast.walk(case.pattern) if type(pattern) is ast.MatchValue
        ]
        nodes += self.parts(case.guard) if case.guard else ()
        last = (case.guard or case.pattern).end_lineno or case.pattern.lineno
        statement = self.parents[case]
        assert isinstance(statement, ast.Match)
        yield Unit(statement, range(case.pattern.lineno, last + 1), tuple(nodes))
        yield from self._units(case)


def _squeezed(text: str) -> str:
    return text.replace(" ", "").replace('"', "'")
