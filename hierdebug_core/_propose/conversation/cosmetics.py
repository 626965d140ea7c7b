"""Takes back the parts of a model's edit that change only how the code looks."""

import ast
from collections.abc import Iterator

from hierdebug_core._source.functions import FunctionNode, functions_in
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import FileChange, Hunk

# Each costs a parse of the file.
_MOST_TRIES = 80


def without_cosmetics(change: FileChange) -> FileChange:
    """Quotes, wrapping, docstrings, and comments that stand apart from any change of the code."""
    meaning = _meaning(change.after.text)
    if meaning is None:
        return change
    if meaning == _meaning(change.before.text):
        return FileChange(change.before, change.before)
    documented = _with_old_docstrings(change)
    change = documented if _meaning(documented.after.text) == meaning else change
    old, new, tries = change.before.lines, list(change.after.lines), 0
    # From the end, so that the places of the hunks still to come hold.
    for hunk in reversed(change.hunks):
        for part in _parts(hunk):
            if (tries := tries + 1) > _MOST_TRIES:
                break
            restored = old[part.old.start - 1 : part.old.stop - 1]
            tried = [*new[: part.new.start - 1], *restored, *new[part.new.stop - 1 :]]
            if _meaning("".join(tried)) == meaning:
                new = tried
                if part is hunk:
                    break
    return FileChange(change.before, change.before.with_text("".join(new)))


def _parts(hunk: Hunk) -> Iterator[Hunk]:
    yield hunk
    if len(hunk.old) == len(hunk.new) > 1:
        for old, new in zip(hunk.old, hunk.new, strict=True):
            yield Hunk(range(old, old + 1), range(new, new + 1))


def _with_old_docstrings(change: FileChange) -> FileChange:
    """A docstring that was left out is no hunk of its own if the line below it changed too."""
    before = {each.key: each.node for each in functions_in(change.before)}
    lines = list(change.after.lines)
    for function in reversed(functions_in(change.after)):
        old, new = before.get(function.key), function.node
        if old and new and ast.get_docstring(old) and not ast.get_docstring(new):
            at = new.body[0].lineno - 1
            while at > new.lineno and lines[at - 1].lstrip()[:1] in ("", "#"):
                at -= 1
            lines[at:at] = change.before.lines[old.body[0].lineno - 1 : old.body[0].end_lineno]
    return FileChange(change.before, change.before.with_text("".join(lines)))


def _meaning(text: str) -> str | None:
    if (tree := parse(text)) is None:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | FunctionNode) and ast.get_docstring(node):
            del node.body[0]
    try:
        return ast.dump(tree)
    except RecursionError:
        return None
