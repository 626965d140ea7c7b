"""Where the copy is, and how paths are translated between it and the project."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from hierdebug_core._protocol.effects import FILE_ACTIONS, Action, Effect
from hierdebug_core._protocol.wire import Message, to_json
from hierdebug_core._runner.copy.environment import copy_environment
from hierdebug_core._runner.copy.mirror import Mirror, link
from hierdebug_core._runner.interpreter import home_of
from hierdebug_core._runner.room import new_scratch
from hierdebug_core._source.text import SourceFile
from hierdebug_core._source.workspace import Contents

_CLEANER = Path(__file__).with_name("cleaner.py")
# Tests reach for `../data` and the like, so the folders above get links to what is in them.
_LEVELS_ABOVE, _MOST_NEIGHBOURS = 4, 300
_SEPARATOR = r"(?:\\\\?|/)"
_PATH_FIELDS = ("file", "folder", "root")
_PATH_LIST_FIELDS = ("compile", "doctest_files", "test_files", "left_out", "allow_write")


class PrivateCopy:
    """The project's whole path is repeated below a prefix, which the host never sees."""

    def __init__(
        self, root: Path, contents: Contents, python: Path, check: Callable[[], None]
    ) -> None:
        """It is empty until `refresh`. `check` is called often, and raises to stop the work."""
        self.root = root
        self._contents = contents
        self.folder = new_scratch()
        self._cleaner = subprocess.Popen(
            [sys.executable, "-I", "-S", _CLEANER, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            # Apart from the terminal, whose Ctrl-C or closing must not end it too.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._prefix = self.folder / "copy"
        self._home = home_of(python) if os.name == "nt" else python.parent.parent
        self._mirror = Mirror(root, self._below_prefix(root), check)
        self._original_python = self.python = python
        self._prefixes = {
            json.dumps(form(f"{self._prefix}{os.sep}"))[1:-1].encode(): (
                json.dumps(form(root.anchor))[1:-1].encode()
            )
            for form in (str, os.path.normcase)
        }

    def redirect_editable_installs(self) -> None:
        """Afterwards, `python` imports from the copy what it would have from the project."""
        home = self._below_prefix(self._home)
        if python := copy_environment(self._original_python, home, self.in_text):
            self.python = python
            self._mirror.leave_alone(self._home)

    def path_of(self, path: Path) -> Path:
        """Where a path of the project is in the copy. Any other path stays as it is."""
        return self._below_prefix(path) if path.is_relative_to(self.root) else path

    def in_text(self, text: str) -> str:
        """For arguments and variables, in which a path can stand anywhere."""
        return self._moved(text, self.root, but=self._home)

    def refresh(self, sources: Iterable[SourceFile], files: Contents | None = None) -> None:
        """Makes it the same as the project is now, but for the text of `sources`, and `files`."""
        own = (each for each in sources if each.path.is_relative_to(self.root))
        texts = {each.path: each.text.encode(each.encoding, "backslashreplace") for each in own}
        self._mirror.refresh({**texts, **self._contents, **(files or {})})
        for above in self.root.parents[:_LEVELS_ABOVE]:
            names = islice(os.listdir(above) if os.access(above, os.R_OK) else (), _MOST_NEIGHBOURS)
            for neighbour in (above / name for name in names):
                if not os.path.lexists(copied := self._below_prefix(neighbour)):
                    # These may be all of the user's downloads.
                    link(str(neighbour), str(copied), or_copy=False)

    def encode(self, message: Message) -> bytes:
        """Field by field, since a test's id or its code can look like the project's path."""
        return json.dumps(message, default=self._to_json).encode() + b"\n"

    def without_prefix(self, data: bytes) -> bytes:
        for prefix, anchor in self._prefixes.items():
            data = data.replace(prefix, anchor)
        return data

    def effects_in_copy(self, effect: Effect) -> list[Effect]:
        """The forms in which code that runs here could have the effect."""
        action, subject = effect
        if action == Action.COMMAND:
            moved = self.in_text(subject)
            forms = [subject, moved, self._moved(moved, self._original_python.parent)]
        elif action in FILE_ACTIONS or os.path.isabs(subject):
            path = self.path_of(Path(subject))
            forms = [os.path.normcase(Path(os.path.realpath(path.parent), path.name))]
        else:
            forms = [subject]
        return [Effect(action, form) for form in dict.fromkeys(forms)]

    def close(self) -> None:
        self._cleaner.communicate()

    def _to_json(self, message: Message) -> dict[str, Any]:
        fields = to_json(message)
        for name, value in fields.items():
            if name in _PATH_FIELDS and value:
                fields[name] = self._file(value)
            elif name in _PATH_LIST_FIELDS:
                fields[name] = list(map(self._file, value))
            elif name == "texts":
                fields[name] = {self._file(file): text for file, text in value.items()}
            elif name == "arguments":
                fields[name] = list(map(self.in_text, value))
            elif name == "effects":
                fields[name] = [form for effect in value for form in self.effects_in_copy(effect)]
        return fields

    def _file(self, file: str) -> str:
        return str(self.path_of(Path(file)))

    def _below_prefix(self, path: Path) -> Path:
        return self._prefix / path.relative_to(path.anchor)

    def _moved(self, text: str, folder: Path, *, but: Path | None = None) -> str:
        end = r"(?![\w.-])"
        is_inside = but and but != folder and but.is_relative_to(folder)
        unless = f"(?!{_spellings(but)}{end})" if but and is_inside else ""
        mention = rf"(?<![\w.-]){unless}{_spellings(folder)}{end}"
        moved = str(self._below_prefix(folder))

        def replace(found: re.Match[str]) -> str:
            separator = re.search(_SEPARATOR, found[0].lstrip(os.sep)) if os.name == "nt" else None
            return moved.replace(os.sep, separator[0]) if separator else moved

        return re.sub(mention, replace, text)


def _spellings(path: Path) -> str:
    """A pattern. Windows ignores case, and takes either slash. Python's literals double one."""
    if os.name != "nt":
        return re.escape(str(path))
    return f"(?i:{_SEPARATOR.join(map(re.escape, str(path).split(os.sep)))})"
