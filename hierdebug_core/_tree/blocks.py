"""Splits a function into nested blocks, each a runnable function with inputs and outputs."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hierdebug_core._source.functions import Function
from hierdebug_core._tree import grouping, naming
from hierdebug_core._tree.extraction import Extraction, Extractor, Run, Unsafe
from hierdebug_core._tree.helpers import Helper, HelperWriter
from hierdebug_core._tree.obstacles import function_obstacle
from hierdebug_core._tree.usage import Usages, last_line, parameters, walk_scope

MAX_DEPTH = 4
_TOO_DEEP = "it is nested too deeply to analyse"


@dataclass(frozen=True)
class Block:
    name: str
    """An identifier, for where it has to be a function."""
    title: str
    """What a person is shown: its comment or its lines, unless it came with a name."""
    first_line: int
    last_line: int
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    """Variables that it binds for later use or changes in place, and `return` if it can return."""
    source: str
    """The block as a function that runs in the scope around the original."""
    children: tuple["Block", ...]
    kept_whole: tuple[str, ...]
    """Why parts of it were not split further."""


@dataclass(frozen=True)
class Decomposition:
    function: Function
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    blocks: tuple[Block, ...]
    kept_whole: tuple[str, ...]


@dataclass
class _Parts:
    blocks: list[Block]
    kept_whole: list[str]


def decompose(function: Function) -> Decomposition:
    return _decompose(function, lambda splitter: splitter.by_data_flow())


def decompose_as(function: Function, spans: Sequence[tuple[str, int, int]]) -> Decomposition:
    """Follows a proposed split, given as (name, first line, last line), as far as it is safe."""
    return _decompose(function, lambda splitter: splitter.by_spans(spans))


def _decompose(function: Function, split: Callable[["_Splitter"], _Parts]) -> Decomposition:
    node = function.node
    if node is None:
        reason = "it has a syntax error, or syntax that is newer than hierdebug's Python"
        if function.is_too_deep:
            reason = _TOO_DEEP
        whole = _note(function.first_line, function.last_line, reason)
        return Decomposition(function, (), (), (), (whole,))
    inputs = tuple(parameters(node.args))
    outputs: tuple[str, ...] = ()
    try:
        mutated = Usages().of_all(node.body).mutated
        outputs = tuple(name for name in inputs if name in mutated)
        if any(map(_gives_a_value, walk_scope(node.body))):
            outputs += ("return",)
        if obstacle := function_obstacle(node):
            line, reason = obstacle
            parts = _Parts([], [_note(line, line, reason)])
        else:
            parts = split(_Splitter(Extractor(function, node)))
    except RecursionError:
        parts = _Parts([], [_note(function.first_line, function.last_line, _TOO_DEEP)])
    return Decomposition(function, inputs, outputs, tuple(parts.blocks), tuple(parts.kept_whole))


def _gives_a_value(node: ast.AST) -> bool:
    if isinstance(node, ast.Return):
        return node.value is not None
    return isinstance(node, ast.Yield | ast.YieldFrom)


def _note(first: int, last: int, reason: str) -> str:
    return f"line {first}: {reason}" if first == last else f"lines {first}-{last}: {reason}"


class _Splitter:
    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._writer = HelperWriter(extractor.function)
        # A block must not hide a name that the function uses.
        self._taken = set(self._writer.words)

    def by_data_flow(self) -> _Parts:
        parts = _Parts([], [])
        body = self._extractor.body
        if len(body) == 1:
            for inner in grouping.bodies(self._extractor, body[0]):
                self._split(inner, parts, depth=1, explained="")
        else:
            self._split_inside(body, parts, depth=1)
        return parts

    def _split_inside(self, run: Run, parts: _Parts, depth: int, explained: str = "") -> None:
        """`explained` is a reason that has been given for the whole run already."""
        if depth > MAX_DEPTH or not run:
            return
        if len(run) > 1:
            for step in grouping.steps(self._extractor, run):
                self._split(step, parts, depth, explained)
            return
        for body in grouping.bodies(self._extractor, run[0]):
            if explained or grouping.adds_a_level(body, run[0]):
                self._split(body, parts, depth, explained)
            else:
                self._split_if_long(body, parts, depth)

    def _split_if_long(self, run: Run, parts: _Parts, depth: int) -> None:
        """A short run is not split, but the body of a loop in it can still be a block."""
        if grouping.size(run) > grouping.MAX_SIMPLE_STATEMENTS:
            self._split_inside(run, parts, depth)
        else:
            for statement in run:
                self._split_inside([statement], parts, depth)

    def _split(self, run: Run, parts: _Parts, depth: int, explained: str) -> None:
        """Makes the run a block, or else says why not and looks for blocks inside it."""
        first, last = run[0].lineno, last_line(run[-1])
        if not grouping.is_worth_naming(run) and not self._extractor.obstacle(run):
            return
        try:
            extraction = self._extractor.extract(run)
        except Unsafe as unsafe:
            if str(unsafe) != explained:
                parts.kept_whole.append(_note(first, last, str(unsafe)))
            self._split_inside(run, parts, depth, str(unsafe))
            return
        name = self._claim(naming.describe(extraction, self._taken))
        inner = _Parts([], [])
        self._split_if_long(run, inner, depth + 1)
        parts.blocks.append(self._block(name, extraction, inner))

    def by_spans(self, spans: Sequence[tuple[str, int, int]]) -> _Parts:
        accepted: list[tuple[str, Extraction]] = []
        notes = []
        for proposed, first, last in spans:
            try:
                extraction = self._extract_span(first, last, [other for _, other in accepted])
            except Unsafe as unsafe:
                notes.append(_note(first, last, str(unsafe)))
            else:
                name = naming.as_identifier(proposed) or naming.describe(extraction, self._taken)
                accepted.append((self._claim(name), extraction))
        # From the end backwards, inner ones first, so that a block's children are ready for it.
        accepted.sort(key=lambda item: (-item[1].first_line, item[1].last_line))
        blocks: list[Block] = []
        for name, extraction in accepted:
            inner = [block for block in blocks if block.last_line <= extraction.last_line]
            blocks[: len(inner)] = [
                replace(self._block(name, extraction, _Parts(inner, [])), title=name)
            ]
        return _Parts(blocks, notes)

    def _extract_span(self, first: int, last: int, others: list[Extraction]) -> Extraction:
        run = self._extractor.run_at(first, last)
        if run == self._extractor.body:
            raise Unsafe("that is the whole function")
        first, last = run[0].lineno, last_line(run[-1])
        for other in others:
            apart = last < other.first_line or other.last_line < first
            holds = first <= other.first_line and other.last_line <= last
            is_held = other.first_line <= first and last <= other.last_line
            if not apart and holds == is_held:
                raise Unsafe(f"it overlaps lines {other.first_line}-{other.last_line}")
        return self._extractor.extract(run)

    def _claim(self, name: str) -> str:
        name = naming.unused_name(name, self._taken)
        self._taken.add(name)
        return name

    def _block(self, name: str, extraction: Extraction, inner: _Parts) -> Block:
        outputs = self._extractor.in_order({*extraction.results, *extraction.mutated})
        return Block(
            name=name,
            title=naming.title(self._extractor.function, extraction),
            first_line=extraction.first_line,
            last_line=extraction.last_line,
            inputs=extraction.inputs,
            outputs=(*outputs, "return") if extraction.returns else outputs,
            source=self._writer.definition(Helper(name, extraction)),
            children=tuple(inner.blocks),
            kept_whole=tuple(inner.kept_whole),
        )
