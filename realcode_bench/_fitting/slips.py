"""Plants the mistakes that people make while typing, and mend before they commit."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple, TypeVar

from hierdebug_core._surface.source import SourceFile

SHARES = {
    "boundary": 7,
    "comparison": 5,
    "arithmetic": 6,
    "assignment": 2,
    "and, or": 4,
    "truth value": 3,
    "truthiness": 2,
    "number": 9,
    "pattern": 2,
    "string": 3,
    "variable": 12,
    "attribute": 4,
    "callee": 5,
    "order": 4,
    "slice": 2,
    "parentheses": 1,
    "control flow": 3,
    "indentation": 2,
    "missing argument": 3,
    "missing call": 5,
    "missing clause": 5,
    "missing operand": 2,
    "missing one": 5,
    "missing sign": 2,
    "missing item": 1,
    "missing condition": 3,
    "missing statement": 5,
    "surplus one": 2,
    "surplus sign": 2,
    "surplus call": 2,
    "surplus clause": 2,
    "surplus operand": 3,
    "surplus statement": 2,
}
"""How often each kind is planted. These are assumed: no release records such mistakes."""

_BOUNDARIES = [(ast.Lt, ast.LtE), (ast.Gt, ast.GtE)]
_COMPARISONS = [
    *((ast.Lt, ast.Gt), (ast.LtE, ast.GtE), (ast.Lt, ast.GtE), (ast.Gt, ast.LtE)),
    *((ast.Eq, ast.NotEq), (ast.Eq, ast.NotEq), (ast.Eq, ast.LtE), (ast.Eq, ast.GtE)),
    *((ast.In, ast.NotIn), (ast.Is, ast.IsNot)),
]
_ARITHMETIC = [
    *((ast.Add, ast.Sub), (ast.Add, ast.Sub), (ast.Add, ast.Mult), (ast.Mult, ast.Div)),
    *((ast.Div, ast.FloorDiv), (ast.FloorDiv, ast.Mod), (ast.Mult, ast.Pow)),
    *((ast.BitAnd, ast.BitOr), (ast.BitOr, ast.BitXor), (ast.LShift, ast.RShift)),
]
_CALLEE_PAIRS = """min max, any all, int float, int round, floor ceil, ord chr, sum len, list set,
    list tuple, list sorted, sorted reversed, str repr, copy deepcopy, strip lstrip, strip rstrip,
    lower upper, startswith endswith, append extend, find rfind, split rsplit, match search,
    keys values, items values, get pop"""
_CALLEES = [pair.split() for pair in _CALLEE_PAIRS.split(",")]
_PATTERN = re.compile(r"\\[dws.]|[\].)][+*]")
_WRONG_IN_PATTERNS = {
    "+": ("*", ""),
    "*": ("+", ""),
    r"\d": (r"\w",),
    r"\w": (r"\d",),
    r"\.": (".",),
}
_SEPARATORS = ("", " ", ",", ", ", "-", "_", ".", "/", "\n")
_ARITHMETIC_SYMBOLS = ("+", "+", "-", "-", "*")

Item = TypeVar("Item")
Found = Iterator[tuple[str, str]]
"""Each slip's kind, and the text that takes the place of a node."""


class Slip(NamedTuple):
    kind: str
    start: int
    end: int
    text: str


@dataclass
class Planter:
    source: SourceFile
    function: ast.FunctionDef | ast.AsyncFunctionDef
    random: Random

    def slips(self) -> Iterator[Slip]:
        """A few of them may not compile, or may change nothing."""
        for parent, node in self._nodes:
            if isinstance(node, ast.stmt):
                yield from self._of_statement(node, parent)
            found = (*self._of_operator(node), *self._of_value(node), *self._of_call(node))
            for kind, text in (*found, *self._of_place(node, parent)):
                is_operand = isinstance(parent, ast.BinOp | ast.Attribute | ast.UnaryOp)
                bracketed = f"({text})" if is_operand and " " in text else text
                yield Slip(kind, *self.source.span(node), bracketed)

    @cached_property
    def _nodes(self) -> list[tuple[ast.AST, ast.expr | ast.stmt]]:
        body = self.function.body[ast.get_docstring(self.function) is not None :]
        found: list[tuple[ast.AST, ast.expr | ast.stmt]] = [(self.function, each) for each in body]
        for _, node in found:
            # No test reads an annotation, and few read an error's text.
            if not isinstance(node, ast.JoinedStr | ast.Raise | ast.AnnAssign | ast.FunctionDef):
                children = [*ast.iter_child_nodes(node)]
                children += (each.value for each in children[:] if isinstance(each, ast.keyword))
                found += ((node, e) for e in children if isinstance(e, ast.expr | ast.stmt))
        return found

    def _of_operator(self, node: ast.AST) -> Found:
        match node:
            case ast.Compare(left, [op], [right]):
                for kind, pairs in (("boundary", _BOUNDARIES), ("comparison", _COMPARISONS)):
                    for twin in self._twin(type(op), pairs):
                        yield kind, ast.unparse(ast.Compare(left, [twin()], [right]))
                if isinstance(op, ast.Is | ast.IsNot) and ast.unparse(right) == "None":
                    yield "truthiness", "not " * isinstance(op, ast.Is) + ast.unparse(left)
            case ast.BinOp(left, op, right):
                for twin in self._twin(type(op), _ARITHMETIC):
                    yield "arithmetic", ast.unparse(ast.BinOp(left, twin(), right))
                is_one = ast.unparse(right) == "1" and isinstance(op, ast.Add | ast.Sub)
                yield "missing one" if is_one else "missing operand", ast.unparse(left)
                if not isinstance(op, ast.Mult):
                    yield "order", ast.unparse(ast.BinOp(right, op, left))
                if isinstance(left, ast.BinOp) and (text := ast.unparse(node)).startswith("("):
                    yield "parentheses", text.replace(f"({ast.unparse(left)})", ast.unparse(left))
            case ast.AugAssign(target, op, value):
                yield "assignment", f"{ast.unparse(target)} = {ast.unparse(value)}"
                for twin in self._twin(type(op), _ARITHMETIC):
                    yield "arithmetic", ast.unparse(ast.AugAssign(target, twin(), value))
            case ast.BoolOp(op, values):
                other = ast.Or() if isinstance(op, ast.And) else ast.And()
                yield "and, or", ast.unparse(ast.BoolOp(other, values))
                yield "missing clause", ast.unparse(ast.BoolOp(op, self._all_but_one(values)))
            case ast.UnaryOp(ast.Not() | ast.USub(), operand):
                yield "missing sign", ast.unparse(operand)
            case ast.IfExp(test, body, orelse):
                yield "order", ast.unparse(ast.IfExp(test, orelse, body))

    def _of_value(self, node: ast.AST) -> Found:
        choice = self.random.choice
        match node:
            case ast.Constant(bool() as value):
                yield "truth value", str(not value)
            case ast.Constant(int() | float() as value):
                others = [*(value + 1, abs(value - 1)) * 4, value + 2, 0, 1]
                # A nought too many or too few. Nobody types 10 for 1.
                others += (value * 10, value // 10) * 2 if value and value % 10 == 0 else ()
                yield "number", repr(choice(others))
            case ast.Constant(str() as value) if _PATTERN.search(value):
                mark = choice([*re.finditer(r"[+*?^$]|\\[dws.]", value)])
                wrong = choice(_WRONG_IN_PATTERNS.get(mark[0], ("",)))
                yield "pattern", repr(value[: mark.start()] + wrong + value[mark.end() :])
            case ast.Constant(str() as value) if len(value) <= 2 and not value.isalnum():
                yield "string", repr(choice(_SEPARATORS))
            case ast.Constant(str() as value) if len(value) < 20:
                at = self.random.randrange(len(value) + 1)
                yield "string", repr(value[:at] + choice(("", "", " ")) + value[at + 1 :])
            case ast.Name(name, ast.Load()) if name in self._variables:
                yield from (("variable", each) for each in self._other(name, self._variables))
            case ast.Attribute(owner, name, ast.Load()):
                if name in (fields := self._fields.get(ast.unparse(owner), ())):
                    for other in self._other(name, fields):
                        yield "attribute", f"{ast.unparse(owner)}.{other}"
            case ast.Subscript(value, ast.Slice(lower, upper, step), ast.Load()):
                turned = ast.Subscript(value, ast.Slice(upper, lower, step))
                yield "slice", ast.unparse(choice((value, turned)))
            case ast.Tuple([_, _, *_] as items, ast.Load()) | ast.List([_, _, *_] as items):
                yield "missing item", ast.unparse(type(node)(self._all_but_one(items)))
                yield "order", ast.unparse(type(node)([items[1], items[0], *items[2:]]))
            case ast.ListComp(item, [ast.comprehension(target, source, [_])]):
                unfiltered = ast.comprehension(target, source, [], 0)
                yield "missing condition", ast.unparse(ast.ListComp(item, [unfiltered]))

    def _of_call(self, node: ast.AST) -> Found:
        if not isinstance(node, ast.Call):
            return
        callee, given, named = node.func, node.args, node.keywords
        owner, dot, name = ast.unparse(callee).rpartition(".")
        for twin in self._twin(name, _CALLEES):
            yield "callee", ast.unparse(ast.Call(ast.Name(owner + dot + twin), given, named))
        if len(given) > 1:
            yield "order", ast.unparse(ast.Call(callee, [given[1], given[0], *given[2:]], named))
        if named:
            yield "missing argument", ast.unparse(ast.Call(callee, given, self._all_but_one(named)))
        if isinstance(callee, ast.Name) and len(given) == 1:
            yield "missing call", ast.unparse(given[0])
        elif owner not in ("", "self") and not given:
            yield "missing call", owner

    def _of_place(self, node: ast.AST, parent: ast.AST) -> Found:
        """Slips that add something, where the parent shows what would fit."""
        choice, text = self.random.choice, ast.unparse(node) if isinstance(node, ast.expr) else ""
        other = choice(self._variables or ["0"])
        match parent:
            case ast.If(test) | ast.While(test) | ast.IfExp(test) if test is node:
                yield "surplus sign", f"not ({text})"
                clause = choice((other, f"{other} > 0", f"not {other}"))
                yield "surplus clause", f"({text}) {choice(('and', 'or'))} {clause}"
            case ast.BinOp() | ast.AugAssign() | ast.Call(ast.Name("range")) if _is_read(node):
                yield "surplus one", f"{text} {choice('+-')} 1"
                yield "surplus operand", f"{text} {choice(_ARITHMETIC_SYMBOLS)} {other}"
                yield "surplus call", f"{choice(('abs', 'int', 'round'))}({text})"
            case ast.Return() if isinstance(node, ast.Name | ast.BinOp):
                yield choice((("surplus one", f"{text} + 1"), ("surplus sign", f"-({text})")))
            case ast.For(_, items) if items is node:
                yield "surplus call", f"{choice(('sorted', 'set', 'reversed'))}({text})"
                yield "slice", f"{text}[{choice(('1:', ':-1'))}]"

    def _of_statement(self, node: ast.stmt, parent: ast.AST) -> Iterator[Slip]:
        start, end = self.source.span(node)
        first, last = node.lineno, node.end_lineno or node.lineno
        whole = self.source.line_start(first), self.source.line_start(last + 1)
        text, lines = self.source.text[start:end], self.source.lines[first - 1 : last]
        match node:
            case ast.Break() | ast.Continue():
                yield Slip("control flow", start, end, "continue" if text == "break" else "break")
            case ast.If() if text.startswith("elif"):
                yield Slip("control flow", start, start + len("el"), "")
            case ast.While():
                yield Slip("control flow", start, start + len("while"), "if")
            case ast.Return(ast.Call() as value) | ast.Assign(_, ast.Call() as value):
                yield Slip("control flow", start, end, ast.unparse(value))
            case ast.If(_, [ast.Return() | ast.Raise() | ast.Continue()], []):
                yield Slip("missing condition", *whole, "")
            case ast.If(_, [only], []):
                yield Slip("missing condition", start, end, ast.unparse(only))
        if isinstance(node, ast.Expr | ast.AugAssign | ast.Break | ast.Assign):
            yield Slip("missing statement", *whole, "")
            surplus = f"{self.random.choice(self._variables or ['_'])} += 1"
            indent = lines[0][: node.col_offset]
            yield Slip("surplus statement", whole[1], whole[1], f"{indent}{surplus}\n")
        if isinstance(parent, ast.For | ast.While | ast.If) and node is parent.body[-1]:
            width = node.col_offset - parent.col_offset
            yield Slip("indentation", *whole, "".join(line[width:] or line for line in lines))

    @cached_property
    def _variables(self) -> list[str]:
        names = {each.arg for each in ast.walk(self.function.args) if isinstance(each, ast.arg)}
        names |= {n.id for _, n in self._nodes if isinstance(n, ast.Name) and not _is_read(n)}
        return sorted(names - {"self", "cls", "_"})

    @cached_property
    def _fields(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for parent, node in self._nodes:
            if isinstance(node, ast.Attribute) and getattr(parent, "func", None) is not node:
                found.setdefault(ast.unparse(node.value), []).append(node.attr)
        return found

    def _twin(self, one: Item, pairs: Sequence[Sequence[Item]]) -> list[Item]:
        return self._other(one, [each for pair in pairs if one in pair for each in pair])

    def _other(self, one: Item, items: Sequence[Item]) -> list[Item]:
        """One of the others, if there is any."""
        others = [each for each in items if each != one]
        return self.random.sample(others, min(len(others), 1))

    def _all_but_one(self, items: Sequence[Item]) -> list[Item]:
        left_out = self.random.randrange(len(items))
        return [*items[:left_out], *items[left_out + 1 :]]


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Call | ast.Subscript) and not (
        isinstance(getattr(node, "ctx", None), ast.Store) or ast.unparse(node) == "range"
    )
