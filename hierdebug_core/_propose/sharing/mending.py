"""The mends for an object that a test was seen to change, likeliest first."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from hierdebug_core._evidence.leaks import (
    Assignment,
    Leak,
    assigned_name,
    assignment_of,
    class_of,
    defaults_of,
    syntax_of,
    written_name,
)
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._propose.sharing.attributes import can_move, for_each_instance
from hierdebug_core._propose.sharing.defaults import fresh_default
from hierdebug_core._propose.sharing.intent import (
    changed_by_name,
    is_cache,
    is_container,
    is_meant,
)
from hierdebug_core._propose.sharing.mend import Mend, imported, replaced
from hierdebug_core._propose.sharing.uses import Escape, calls_to, escapes, last_name, mentions
from hierdebug_core._source.functions import Function, function_at
from hierdebug_core._source.text import SourceFile

# Each takes a new process to try.
_MOST_MENDS = 6


class Mender:
    def __init__(self, problem: Problem, tests: Sequence[str]) -> None:
        """Only what these tests run is edited."""
        self._problem, self._workspace = problem, problem.workspace
        self._python = problem.baseline.suite.python_version
        self._coverages = [problem.baseline.alone[test].coverage for test in tests]
        keys = sorted({key for test in tests for key in problem.ran[test]})
        functions = filter(None, map(problem.graph.function, keys))
        self._functions = [each for each in functions if each.node]

    def may_mend(self, leak: Leak) -> bool:
        """For all that can be told before its writes are known."""
        if not leak.definition or not self._workspace.is_editable(leak.definition.path):
            return False
        return is_cache(leak) or not is_meant(leak, self._workspace)

    def mends(self, leak: Leak) -> list[Mend]:
        if not self.may_mend(leak) or is_meant(leak, self._workspace):
            return []
        return list(islice(filter(None, self._mends(leak)), _MOST_MENDS))

    def _mends(self, leak: Leak) -> Iterator[Mend | None]:
        assert leak.definition
        source = self._workspace.source(leak.definition.path)
        if leak.name.kind == "default":
            function = function_at(source, leak.definition.line)
            if function and function.node:
                for argument, default in defaults_of(function.node):
                    if argument.arg == leak.name.name:
                        yield fresh_default(function, argument, default, self._python)
        elif leak.name.kind != "attribute" or is_cache(leak):
            yield from self._copies(leak)
            yield from self._for_aliases_made_on_import(leak)
        else:
            is_state = any(changed_by_name(leak, self._workspace))
            value = getattr(assignment_of(source, leak.name), "value", None)
            # What starts out empty is an instance's state, even if it is changed by another name.
            if is_state or (not leak.name.name.isupper() and not _has_items(value)):
                yield from self._per_instance(leak, source)
            if not is_state:
                yield from self._copies(leak)

    def _per_instance(self, leak: Leak, source: SourceFile) -> Iterator[Mend]:
        owner, statement = class_of(source, leak.name.owner), assignment_of(source, leak.name)
        assert owner and statement
        name = written_name(leak.name)
        through_class = re.compile(rf"(\b{owner.name}|\bcls|\b__class__|type\(\w+\))\.{name}\b")
        files = filter(self._workspace.is_editable, self._problem.baseline.lines_run)
        is_read = any(through_class.search(self._workspace.source(path).text) for path in files)
        if can_move(owner, statement) and not is_read and not leak.subclasses_differ:
            yield from for_each_instance(source, owner, statement, None)
        else:
            value, imports = _copied(source, f"{{self}}.{name}", is_deep=self._is_deep(leak))
            yield from (
                each + imports for each in for_each_instance(source, owner, statement, value)
            )

    def _copies(self, leak: Leak) -> Iterator[Mend]:
        """One place at a time, the writer's own first. Then all together."""
        writers = {
            write: function_at(self._workspace.source(write.place.path), write.line)
            for write in leak.writes
        }
        if is_cache(leak):
            # The function that fills a cache is the one that hands its results out.
            fillers = (function for write, function in writers.items() if not write.depth)
            names = (
                [leak.name.owner] if leak.name.kind == "cache" else [f.name for f in fillers if f]
            )
            finders = [partial(calls_to, name=name.rpartition(".")[2]) for name in set(names)]
        else:
            finders = [partial(mentions, name=written_name(leak.name))]
        is_deep = self._is_deep(leak)
        found = {
            (function.source, escape.value.lineno, escape.value.col_offset): escape
            for function in sorted(self._functions, key=lambda each: each not in writers.values())
            for find in finders
            for statement in (function.node.body if function.node else ())
            for escape in escapes(statement, find)
            if (escape.is_whole or is_deep) and self._ran(function, escape.value)
        }
        mends = [_copy_at(source, escape, is_deep) for (source, *_), escape in found.items()]
        yield from mends[: _MOST_MENDS - 1]
        if len(mends) > 1:
            yield sum(mends, Mend())

    def _for_aliases_made_on_import(self, leak: Leak) -> Iterator[Mend | None]:
        """Where a default, or a class attribute, names the object."""
        name, is_deep = leak.name.name, self._is_deep(leak)
        for function in self._functions if leak.name.kind == "variable" else ():
            source = function.source
            for argument, default in defaults_of(function.node) if function.node else ():
                if _is_named(default, name):
                    copy, imports = _copied(source, source.text_of(default), is_deep=is_deep)
                    mend = fresh_default(function, argument, default, self._python, copy)
                    yield mend and mend + imports
        for source in dict.fromkeys(function.source for function in self._functions):
            for owner in (n for n in ast.walk(syntax_of(source)) if isinstance(n, ast.ClassDef)):
                for each in owner.body:
                    if isinstance(each, Assignment) and _is_named(each.value, name):
                        value = f"{{self}}.{assigned_name(each)}"
                        value, imports = _copied(source, value, is_deep=is_deep)
                        mends = for_each_instance(source, owner, each, value)
                        yield from (mend + imports for mend in mends)

    def _is_deep(self, leak: Leak) -> bool:
        """Whether `.copy()` won't do."""
        # The results of a cache that is a plain dictionary lie one level down.
        top = int(is_cache(leak) and leak.name.kind != "cache")
        if not leak.writes or any(write.depth > top for write in leak.writes):
            return True
        return not all(write.in_container for write in leak.writes)

    def _ran(self, function: Function, node: ast.expr) -> bool:
        lines = range(node.lineno, (node.end_lineno or 0) + 1)
        path = function.source.path
        return any(not each.lines.get(path, set()).isdisjoint(lines) for each in self._coverages)


def _has_items(value: ast.expr | None) -> bool:
    parts = ast.walk(value) if value and is_container(value) else ()
    return any(isinstance(each, ast.Constant) for each in parts)


def _is_named(value: ast.expr | None, name: str) -> bool:
    return isinstance(value, ast.Name | ast.Attribute) and last_name(value) == name


def _copied(source: SourceFile, value: str, *, is_deep: bool) -> tuple[str, Mend]:
    """The text of a copy, and any import that it needs."""
    if not is_deep:
        return f"{value}.copy()", Mend()
    deepcopy, imports = imported(source, "copy", "deepcopy")
    return f"{deepcopy}({value})", Mend((), imports)


def _copy_at(source: SourceFile, escape: Escape, is_deep: bool) -> Mend:
    text, imports = _copied(source, source.text_of(escape.value), is_deep=is_deep)
    old, new = (" ".join(each.split()) for each in (source.text_of(escape.replaced), text))
    return Mend([f"`{old}` became `{new}`"], [replaced(source, escape.replaced, text)]) + imports
