"""The project's files as a model names them and is shown them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hierdebug_core._evidence.secrets import Secrets
from hierdebug_core._source.functions import Function
from hierdebug_core._source.text import SourceFile, leading_space
from hierdebug_core._source.workspace import Workspace

_LONGEST_LINE = 400


class Unusable(Exception):
    """A part of an answer that can't be acted on. Its text tells the model what to do instead."""


def project_files(workspace: Workspace) -> list[Path]:
    """Only these are shown to a model. A link can lead out of the project, so none is followed."""
    paths = dict.fromkeys([*map(Path, workspace.imports.files), *workspace.unsaved])
    return [path for path in paths if workspace.owns(path) and not path.is_symlink()]


def file_named(workspace: Workspace, name: str, suspects: Sequence[Function]) -> Path:
    """By its path from the root, or by the end of that."""
    name = name.replace("\\", "/").removeprefix("./")
    paths = {workspace.relative(path): path for path in project_files(workspace)}
    if name in paths:
        return paths[name]
    found = [path for path in paths.values() if f"/{path.as_posix()}".endswith(f"/{name}")]
    ran = {function.source.path for function in suspects}
    if len(found := [path for path in found if path in ran] or found) == 1:
        return found[0]
    if found:
        raise Unusable(f"{name} could be {' or '.join(map(workspace.relative, found[:6]))}.")
    raise Unusable(f"The project has no Python file {name}, and none can be added.")


def code_of(source: SourceFile, numbers: Iterable[int], secrets: Secrets) -> str:
    """Those lines without their numbers, so that they can be copied. `# ...` marks each gap."""
    shown, last = [], 0
    for number in sorted(n for n in set(numbers) if 1 <= n <= len(source.lines)):
        line = secrets.hide_in_code(source.lines[number - 1].rstrip("\r\n"))
        if last and number > last + 1:
            is_gap = any(map(str.strip, source.lines[last : number - 1]))
            shown.append(f"{leading_space(line)}# ..." if is_gap else "")
        shown.append(line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}  # ...")
        last = number
    return "\n".join(shown)


def fenced(code: str) -> str:
    mark = "````" if "```" in code else "```"
    return f"{mark}python\n{code}\n{mark}"
