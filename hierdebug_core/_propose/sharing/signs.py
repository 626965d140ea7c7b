"""Whether the code that failing tests ran could share an object at all. It runs nothing."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache, partial

from hierdebug_core._evidence.evidence import Evidence
from hierdebug_core._evidence.leaks import defaults_of
from hierdebug_core._evidence.problem import Problem
from hierdebug_core._propose.sharing.intent import is_container
from hierdebug_core._propose.sharing.uses import calls_to, escapes, is_changed, last_name, mentions
from hierdebug_core._protocol.replies import SharedName
from hierdebug_core._source.functions import Function, function_at
from hierdebug_core._source.imports import imports_in, module_of
from hierdebug_core._source.syntax_trees import parents_in
from hierdebug_core._source.text import SourceFile

_CONTAINER = r"[\[{]|(?:\w+\.)?(?:dict|list|set|defaultdict|deque|_?[A-Z]\w*)\("
_ASSIGNED = re.compile(rf"^([ \t]*)(\w+)(?::[^=\n]+)? ?= ?(?:{_CONTAINER})", re.MULTILINE)
_EMPTY = re.compile(r"\[\]|\{\}|\b(?:list|dict|set)\(\)")
_CACHED = re.compile(r"@(?:\w+\.)?(?:lru_)?cache\b.*\s+def (\w+)")
_USES_A_CACHE = re.compile(r"(?:cache|memo)\w*\[", re.IGNORECASE)


def may_share(evidence: Evidence) -> bool:
    functions = list(evidence.ranking.lines)
    sources = {function.source for function in functions}
    shared = {name for source in sources for name in _shared_in(source, classes=True)}
    others = list(_imported_by(sources, evidence))
    shared.update(name for source in others for name in _shared_in(source, classes=False))
    cached = {name for source in sources for name in _CACHED.findall(source.text)}
    cached.update(each.name for each in functions if _USES_A_CACHE.search(each.text))
    return any(_may_share(function, shared, cached) for function in functions)


def empty_defaults_used_on_import(problem: Problem) -> list[SharedName]:
    """Declarations and decorators can fill one before any test starts."""
    functions = filter(None, map(problem.graph.function, sorted(problem.ran_on_import)))
    return [
        SharedName("default", argument.arg, each.key[0], each.qualname, each.first_line)
        for each in functions
        if _EMPTY.search(each.text) and each.node
        for argument, default in defaults_of(each.node)
        if _EMPTY.fullmatch(ast.unparse(default))
    ]


def _imported_by(sources: set[SourceFile], evidence: Evidence) -> Iterator[SourceFile]:
    problem = evidence.problem
    names = {p for each in sources for name in imports_in(each.text) for p in name.split(".")}
    for path in problem.baseline.suite.import_coverage.lines:
        if module_of(path).name in names and problem.workspace.is_editable(path):
            yield problem.workspace.source(path)


@lru_cache(maxsize=64)
def _shared_in(source: SourceFile, *, classes: bool) -> list[str]:
    return [
        found[2]
        for found in _ASSIGNED.finditer(source.text)
        if not found[1] or (classes and not function_at(source, source.line_at(found.start())))
    ]


def _may_share(function: Function, shared: set[str], cached: set[str]) -> bool:
    if (node := function.node) is None:
        return False
    for _, default in defaults_of(node):
        if is_container(default) or isinstance(default, ast.Call) or last_name(default) in shared:
            return True
    words = set(re.findall(r"\w+", function.text))
    finders = [partial(mentions, name=name) for name in shared & words]
    if finders:
        parents = parents_in(node)
        attributes = (n for find in finders for n in find(node) if isinstance(n, ast.Attribute))
        if any(is_changed(each, parents) for each in attributes):
            return True
    finders += [partial(calls_to, name=name) for name in cached & words]
    return any(any(escapes(node, find)) for find in finders)
