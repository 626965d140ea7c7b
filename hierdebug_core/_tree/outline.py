"""The shape of the tree: which function stands under which, and the blocks of each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from hierdebug_core._source.functions import Function
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.blocks import Block, Decomposition, decompose
from hierdebug_core._tree.call_graph import MAX_FUNCTIONS, CallGraph, Key

usual_split = lru_cache(maxsize=MAX_FUNCTIONS)(decompose)

Decomposer = Callable[[Function], Decomposition]
BlocksOf = Callable[[Function], Sequence[Block]]


@dataclass(eq=False)
class Outline:
    """A function in the tree. If several call it, it stands under the one nearest the root."""

    function: Function
    decomposer: Decomposer
    callees: list[tuple[int, "Outline"]] = field(default_factory=list)
    """With the line of the call."""
    recursive: bool = False

    @cached_property
    def decomposition(self) -> Decomposition:
        return self.decomposer(self.function)

    def walk(self) -> Iterator["Outline"]:
        """Children before parents."""
        for _, callee in self.callees:
            yield from callee.walk()
        yield self


def build_outlines(
    roots: Sequence[Function], graph: CallGraph, decomposer: Decomposer = usual_split
) -> list[Outline]:
    outlines = [Outline(root, decomposer) for root in roots]
    placed = {root.key for root in roots}
    queue = list(outlines)
    for outline in queue:
        callees: Mapping[Key, int] = graph.callees.get(outline.function.key, {})
        outline.recursive = outline.function.key in callees
        for key, line in sorted(callees.items(), key=lambda item: item[1]):
            function = graph.function(key)
            if function and key not in placed and len(placed) < MAX_FUNCTIONS:
                placed.add(key)
                queue.append(Outline(function, decomposer))
                outline.callees.append((line, queue[-1]))
    return outlines


def all_blocks(blocks: Iterable[Block]) -> list[Block]:
    """Children before parents. A block's place in this order is its index everywhere."""
    return [each for block in blocks for each in (*all_blocks(block.children), block)]


def node_id(workspace: Workspace, function: Function, block: Block | None = None) -> str:
    name = f"{workspace.relative(function.source.path)}::{function.qualname}"
    name += f"#{function.ordinal + 1}" if function.ordinal else ""
    return f"{name}:{block.first_line}-{block.last_line}" if block else name
