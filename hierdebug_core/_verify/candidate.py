"""A patch on its way to a trial, and the cheapest way to get it into a process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hierdebug_core._protocol.replies import Place
from hierdebug_core._protocol.requests import ConstantEdit, LiveEdit
from hierdebug_core._runner.jobs import function_edit
from hierdebug_core._runner.runner import Version
from hierdebug_core._source.functions import Function, function_at
from hierdebug_core._source.patch import FileChange, Patch, Replacement, apply_replacements
from hierdebug_core._source.text import SourceFile, split_lines


@dataclass(frozen=True, kw_only=True, eq=False)
class Draft:
    """A patch as replacements. Thousands are made, so the edited files are built only on demand."""

    edits: Mapping[SourceFile, Sequence[Replacement]]
    place: Place
    """The existing line that it blames."""
    functions: Sequence[Function]
    """Those whose bodies hold all of it. Empty if any of it acts on import, as a constant does."""

    @classmethod
    def of(cls, patch: Patch) -> "Draft":
        first = patch.changes[0]
        place = Place(first.path, min(first.hunks[0].old.start, len(first.before.lines)))
        edits = {change.before: change.replacements for change in patch}
        return Draft(edits=edits, place=place, functions=edited_bodies(patch))

    @property
    def function(self) -> Function | None:
        return self.functions[0] if len(self.functions) == 1 else None

    @property
    def patch(self) -> Patch:
        return Patch.of(self.edits)


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidate:
    draft: Draft
    needs_import: bool = False
    rebinding: ConstantEdit | None = None
    """If set, it stands in for the draft, which only a new import can really judge."""

    @property
    def live_edit(self) -> LiveEdit | None:
        """The form that a fork can take on by itself, if it has one."""
        if self.rebinding:
            return self.rebinding
        function = None if self.needs_import else self.draft.function
        return function_edit(function, self.draft.edits[function.source]) if function else None

    def applied_to(self, version: Version) -> Version:
        patch = version.patch.then(*self.draft.patch)
        return Version(patch, patch if self.needs_import else version.imported)


def edited_bodies(patch: Patch) -> tuple[Function, ...]:
    """The outermost functions whose bodies hold all of the patch. Empty if there is more to it."""
    found: list[Function] = []
    for change in patch:
        owned: dict[Function | None, list[Replacement]] = {}
        for each in change.replacements:
            # By the character before, since lines added at a body's end start after its last line.
            owner = function_at(change.before, change.before.line_at(max(each.start - 1, 0)))
            owned.setdefault(owner and owner.outermost, []).append(each)
        for function, replacements in owned.items():
            if function is None or not _stays_in_body(change, function, replacements):
                return ()
            found.append(function)
    return tuple(found)


def _stays_in_body(change: FileChange, function: Function, edits: Sequence[Replacement]) -> bool:
    after = change.function_after(function)
    if function.node is None or after is None:
        return False
    source, first = function.source, function.node.body[0]
    line = first.lineno
    while line > function.def_line and _is_blank(source.lines[line - 2]):
        line -= 1
    body = source.line_start(line) if line > function.def_line else function.span(first)[0]
    if not all(body <= each.start and each.end <= function.end for each in edits):
        return False
    # Anything that the edit has left outside the function, but for comments, runs on import.
    text = apply_replacements(function.text, edits, base=function.start)
    return all(map(_is_blank, split_lines(text.removeprefix(after.text))))


def _is_blank(line: str) -> bool:
    return line.strip()[:1] in ("", "#")
