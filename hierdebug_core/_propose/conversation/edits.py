"""Turns the blocks of an answer into a patch, in whichever form the model wrote them."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._propose.conversation.answers import REPLACE, SEARCH, Block
from hierdebug_core._propose.conversation.cosmetics import without_cosmetics
from hierdebug_core._propose.conversation.files import Unusable, file_named
from hierdebug_core._propose.conversation.merging import merged
from hierdebug_core._source.functions import Function, functions_in
from hierdebug_core._source.patch import FileChange, Patch
from hierdebug_core._source.text import SourceFile, leading_space
from hierdebug_core._source.workspace import Workspace

_DIVIDER = re.compile(r"={5,} *")
_DIFF_TARGET = re.compile(r"\+\+\+ (?:b/)?(\S+\.py)\b.*")


def patch_from(
    blocks: Sequence[Block],
    workspace: Workspace,
    suspects: Sequence[Function],
    secrets: Secrets,
    onto: Patch,
) -> Patch:
    """The blocks apply to the code with the patch `onto`. Raises `Unusable`."""
    patch = onto
    for block in (part for each in blocks for part in _by_file(each)):
        path = _path_for(block, workspace, suspects)
        change = patch.change_to(path)
        source = change.after if change else workspace.source(path)
        text = _unmasked(block.text, source, secrets)
        if pairs := _pairs(text):
            edited = source
            for old, new in pairs:
                edited = _replaced(edited, old, new, suspects)
        else:
            edited = merged(source, text, suspects)
        patch = patch.then(FileChange(source, edited))
    for change in patch:
        _check_writable(change, secrets)
    return Patch().then(*map(without_cosmetics, patch))


def _check_writable(change: FileChange, secrets: Secrets) -> None:
    if secrets.would_be_written([change.after.text], change.before.text):
        raise Unusable("It would write a hidden value into the file. Leave such lines as they are.")
    try:
        change.after.to_bytes()
    except UnicodeError:
        name, encoding = change.path.name, change.before.encoding
        raise Unusable(f"{name} is in {encoding}, which lacks a character of it.") from None


def _by_file(block: Block) -> Iterator[Block]:
    """One unified diff can span several files."""
    path, kept = block.path, list[str]()
    for line in block.text.split("\n"):
        if found := _DIFF_TARGET.fullmatch(line):
            if any(each.startswith("@@") for each in kept):
                yield Block(path, "\n".join(kept))
            path, kept = found[1], []
        elif not re.match(r"--- (a/|\S+\.py\b|/dev/null)|diff --git |index \w+\.\.", line):
            kept.append(line)
    yield Block(path, "\n".join(kept))


def _path_for(block: Block, workspace: Workspace, suspects: Sequence[Function]) -> Path:
    if block.path:
        path = file_named(workspace, block.path, suspects)
        if not workspace.is_editable(path):
            raise Unusable(f"{block.path} is part of the tests, which are never edited.")
        return path
    sources = dict.fromkeys(function.source for function in suspects)
    if pairs := _pairs(block.text):
        fitting = [source for source in sources if _places(source, pairs[0][0])]
    else:
        names = set(re.findall(r"\bdef (\w+)", block.text))
        fitting = [function.source for function in suspects if function.name in names]
        fitting += (s for s in sources if any(each.name in names for each in functions_in(s)))
    if not fitting:
        raise Unusable("It names no file. Put the file's path on the line above the block.")
    return fitting[0].path


def _unmasked(text: str, source: SourceFile, secrets: Secrets) -> str:
    """A line that the model copied as it was shown gets its secret back."""
    real = {secrets.hide_in_code(line).strip(): line.strip() for line in source.lines}
    lines = (
        line.replace(line.strip(), real.get(line.strip(), line.strip()))
        for line in text.split("\n")
    )
    return "\n".join(lines)


def _pairs(text: str) -> list[tuple[list[str], list[str]]]:
    """The old and the new lines of each SEARCH and REPLACE, or of each hunk of a diff."""
    lines = text.split("\n")
    pairs: list[tuple[list[str], list[str]]] = []
    if any(map(SEARCH.fullmatch, lines)):
        side: list[str] = []
        for line in lines:
            if SEARCH.fullmatch(line):
                pairs.append((side := [], []))
            elif _DIVIDER.fullmatch(line) and pairs and side is pairs[-1][0]:
                side = pairs[-1][1]
            elif REPLACE.fullmatch(line):
                side = []
            else:
                side.append(line)
    elif all(line[:1] in "@+- \\" for line in lines) and any(re.match("[-+]", s) for s in lines):
        for line in ["@@", *text.rstrip().split("\n")]:
            if line.startswith("@@"):
                pairs.append(([], []))
            for marks, side in zip(("- ", "+ "), pairs[-1], strict=True):
                side += [line[1:]] if line[:1] in marks else []
    return [(old, new) for old, new in pairs if old or new]


def _places(source: SourceFile, old: Sequence[str]) -> list[range]:
    """Where the lines stand. Indentation counts only where that decides between places."""
    filled = [(at, line.rstrip()) for at, line in enumerate(source.lines) if line.strip()]
    wanted = [line.rstrip() for line in old if line.strip()]
    for view in (str, str.strip):
        have, want = [view(line) for _, line in filled], [*map(view, wanted)]
        starts = [at for at in range(len(have)) if want and have[at : at + len(want)] == want]
        if starts:
            return [range(filled[at][0], filled[at + len(want) - 1][0] + 1) for at in starts]
    return []


def _replaced(
    source: SourceFile, old: list[str], new: list[str], suspects: Sequence[Function]
) -> SourceFile:
    places, first = _places(source, old), next((line for line in old if line.strip()), "")
    if not first:
        raise Unusable("Its SEARCH part is empty. Copy a line next to the place into both parts.")
    if len(places) > 1:
        keys = {function.key for function in suspects}
        ran = [f for f in functions_in(source) if f.key in keys]
        inside = [p for p in places if any(f.first_line <= p.stop <= f.last_line for f in ran)]
        if len(inside) != 1:
            lines = ", ".join(str(place.start + 1) for place in places[:8])
            raise Unusable(f"`{first.strip()}` starts a match at lines {lines}. Copy more lines.")
        places = inside
    if not places:
        part = "\n".join(old).strip()
        if source.text.count(part) == 1:
            within = source.newline.join(new).strip()
            return source.with_text(source.text.replace(part, within))
        known = {line.strip() for line in source.lines}
        stranger = next((line for line in old if line.strip() not in {*known, ""}), None)
        cause = f"has no line `{stranger.strip()}`" if stranger else "has them in another order"
        raise Unusable(f"The old lines must be copied exactly, but {source.path.name} {cause}.")
    new = _without_shared_blanks(old, new)
    own, given = leading_space(source.lines[places[0].start]), leading_space(first)
    if own != given:
        new = [textwrap.indent(line.removeprefix(given), own) for line in new]
    before, after = source.lines[: places[0].start], source.lines[places[0].stop :]
    return source.with_text("".join([*before, *(line + source.newline for line in new), *after]))


def _without_shared_blanks(old: list[str], new: list[str]) -> list[str]:
    """A place starts and ends with code, so the blank lines around it stay as they are."""
    for end in (0, -1):
        kept = list(old)
        while new and not new[end].strip() and not kept[end].strip():
            new = new[1:] if end == 0 else new[:-1]
            del kept[end]
    return new
