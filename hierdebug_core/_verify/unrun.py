"""The parts of an edit that some tests did not run."""

import ast
from collections.abc import Sequence

from hierdebug_core._protocol.replies import Coverage, Place
from hierdebug_core._source.functions import function_at
from hierdebug_core._source.patch import FileChange, Hunk


def unrun_parts(change: FileChange, coverages: Sequence[Coverage]) -> list[Place]:
    ran = {line for coverage in coverages for line in coverage.lines.get(change.path, ())}
    hunks = (hunk for hunk in change.hunks if ran.isdisjoint(_lines_to_run(change, hunk)))
    return [Place(change.path, hunk.old.start) for hunk in hunks]


def _lines_to_run(change: FileChange, hunk: Hunk) -> range:
    """The statements around edited lines: Python reports only some lines of a long one."""
    edited = hunk.new
    function = function_at(change.after, max(edited.start - (not edited), 1))
    if function is None:
        return range(1, len(change.after.lines) + 1)
    around = range(function.first_line, function.last_line + 1)
    # Lines that were removed, or that left a block, may help just by no longer running.
    old = [change.before.lines[line - 1].strip() for line in hunk.old]
    is_new = any(change.after.lines[line - 1].strip() not in old for line in edited)
    for node in ast.walk(function.node) if function.node and is_new else ():
        # A declaration has no code of its own, and takes effect whenever its function runs.
        if isinstance(node, ast.stmt) and not isinstance(node, ast.Global | ast.Nonlocal):
            last = node.end_lineno or 0
            if node.lineno <= edited.start <= last:
                around = range(node.lineno, max(last + 1, edited.stop))
    return around
