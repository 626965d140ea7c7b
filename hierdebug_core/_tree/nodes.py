"""Builds the tree that callers see, from its outline and what the run has found."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hierdebug_core._results import Case, Node, NodeStatus
from hierdebug_core._source.functions import Function
from hierdebug_core._source.patch import Patch
from hierdebug_core._source.workspace import Workspace
from hierdebug_core._tree.blocks import Block
from hierdebug_core._tree.call_graph import Key
from hierdebug_core._tree.outline import Outline, all_blocks, node_id

_SHOWN_CASES = 12


@dataclass
class Findings:
    ran: Mapping[Path, set[int]] = field(default_factory=dict)
    suspect: Mapping[Path, set[int]] = field(default_factory=dict)
    cases: Mapping[tuple[Key, int | None], Sequence[Case]] = field(default_factory=dict)
    """By function, and by the index of a block or None."""
    patch: Patch = field(default_factory=Patch)
    solved: bool = False
    """Whether `patch` is a complete, verified fix. The place of any other edit is only suspect."""
    has_failures: bool = False


def build_tree(
    workspace: Workspace, outlines: Sequence[Outline], findings: Findings
) -> Node | None:
    builder = _Builder(workspace, findings)
    nodes = tuple(map(builder.function_node, outlines))
    if not nodes:
        return None
    root = nodes[0]
    if len(nodes) > 1:
        name = "failing tests" if findings.has_failures else "tests"
        root = Node(
            id="tests",
            kind="tests",
            name=name,
            file=root.file,
            lines=root.lines,
            status="passing",
            children=nodes,
        )
    root = with_suspect_parents(root)
    is_wrong = findings.has_failures and root.status == "passing"
    return replace(root, status="suspect") if is_wrong else root


def with_suspect_parents(node: Node) -> Node:
    """What rests on a suspect, or on code that needs the fix, can't be said to pass."""
    children = tuple(map(with_suspect_parents, node.children))
    is_affected = node.status == "passing" and any(child.leads_somewhere for child in children)
    return replace(node, children=children, status="suspect" if is_affected else node.status)


class _Builder:
    def __init__(self, workspace: Workspace, findings: Findings) -> None:
        self._workspace = workspace
        self._findings = findings

    def function_node(self, outline: Outline) -> Node:
        function, decomposition = outline.function, outline.decomposition
        indexes = {id(block): i for i, block in enumerate(all_blocks(decomposition.blocks))}
        callees = [(line, self.function_node(callee)) for line, callee in outline.callees]
        cases = self._cases(function, None)
        recursion = ("it calls itself: its cases include those of the inner calls",)
        body = function.node.body[0].lineno if function.node else function.def_line
        return Node(
            id=node_id(self._workspace, function),
            kind="function",
            name=function.qualname,
            file=self._workspace.relative(function.source.path),
            lines=(function.first_line, function.last_line),
            inputs=decomposition.inputs,
            outputs=decomposition.outputs,
            status=self._status(function, function.first_line, body, function.last_line, cases),
            cases=cases,
            children=self._children(function, decomposition.blocks, callees, indexes),
            source=textwrap.dedent(function.text),
            kept_whole=decomposition.kept_whole + recursion * outline.recursive,
        )

    def _children(
        self,
        function: Function,
        blocks: Sequence[Block],
        callees: Sequence[tuple[int, Node]],
        indexes: Mapping[int, int],
    ) -> tuple[Node, ...]:
        """Each callee stands under the innermost block that calls it."""
        children = []
        for block in blocks:
            first, last = block.first_line, block.last_line
            inside = [(line, node) for line, node in callees if first <= line <= last]
            callees = [(line, node) for line, node in callees if not first <= line <= last]
            cases = self._cases(function, indexes[id(block)])
            node = Node(
                id=node_id(self._workspace, function, block),
                kind="block",
                name=block.title,
                file=self._workspace.relative(function.source.path),
                lines=(first, last),
                inputs=block.inputs,
                outputs=block.outputs,
                status=self._status(function, first, first, last, cases),
                cases=cases,
                children=self._children(function, block.children, inside, indexes),
                source=block.source,
                kept_whole=block.kept_whole,
            )
            children.append((first, node))
        return tuple(node for _, node in sorted([*children, *callees], key=lambda pair: pair[0]))

    def _cases(self, function: Function, block: int | None) -> tuple[Case, ...]:
        """The wrong ones first, and some of the passing tests' however many others there are."""
        cases = self._findings.cases.get((function.key, block), ())
        ranked = sorted(cases, key=lambda case: (not case.wrong, case.origin != "suite"))
        failing = _distinct(case for case in ranked if case.test_failed)
        passing = _distinct(case for case in ranked if not case.test_failed)
        failing = failing[: _SHOWN_CASES - min(len(passing), _SHOWN_CASES // 3)]
        return (*failing, *passing)[:_SHOWN_CASES]

    def _status(
        self, function: Function, first: int, body: int, last: int, cases: Sequence[Case]
    ) -> NodeStatus:
        findings, path = self._findings, function.source.path
        change = findings.patch.change_to(path)
        for hunk in change.hunks if change else ():
            # Lines added after a function's last one are still part of it.
            line = hunk.old.start if hunk.old else min(hunk.old.start, function.last_line)
            if first <= line <= last and hunk.old.start <= function.last_line + 1:
                return "fixed" if findings.solved else "suspect"
        lines = range(body, last + 1)
        if findings.ran.get(path, set()).isdisjoint(lines):
            return "not_run"
        blamed = not findings.suspect.get(path, set()).isdisjoint(lines)
        wrong = any(case.wrong and case.origin in ("suite", "user") for case in cases)
        return "suspect" if (blamed or wrong) and not findings.solved else "passing"


def _distinct(cases: Iterable[Case]) -> list[Case]:
    found: dict[tuple[object, ...], Case] = {}
    for case in cases:
        found.setdefault((*case.inputs.items(), case.actual), case)
    return list(found.values())
