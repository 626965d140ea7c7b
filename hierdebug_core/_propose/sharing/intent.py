"""Tells an object that is shared by mistake from one that is shared on purpose."""

import ast
import re
from collections.abc import Iterator

from hierdebug_core._evidence.leaks import Leak, assignment_of, written_name
from hierdebug_core._propose.sharing.uses import calls_to, is_changed, last_name, mentions
from hierdebug_core._protocol.replies import Write
from hierdebug_core._source.functions import function_at, functions_in
from hierdebug_core._source.syntax_trees import Parents, parents_in
from hierdebug_core._source.workspace import Workspace

_CACHE = re.compile(r"cache|(?<![a-z])memo(?!r)", re.IGNORECASE)
_REGISTRY = re.compile(
    r"regist(ry|ries|ered)|singleton|(?<![a-z])(pool|instances|shared|global)(?![a-z])",
    re.IGNORECASE,
)
_ON_PURPOSE = re.compile(r"#.*(on purpose|deliberate|intentional|by design)", re.IGNORECASE)
_MAKES_A_CONTAINER = ("dict", "list", "set", "defaultdict", "OrderedDict", "deque", "Counter")


def is_tests_doing(leak: Leak, workspace: Workspace) -> bool:
    """Whether only test code changes the object, or it belongs to the tests."""
    if leak.writes and not any(workspace.is_editable(each.place.path) for each in leak.writes):
        return True
    return leak.definition is not None and not workspace.is_editable(leak.definition.path)


def is_cache(leak: Leak) -> bool:
    return leak.name.kind == "cache" or bool(_CACHE.search(leak.name.name))


def is_meant(leak: Leak, workspace: Workspace) -> bool:
    """A cache is meant to be shared, but not to have its results changed."""
    name, kind = leak.name.name, leak.name.kind
    if leak.definition is None or any(write.depth < 0 for write in leak.writes):
        return True
    source, line = workspace.source(leak.definition.path), leak.definition.line
    if _REGISTRY.search(name) or _ON_PURPOSE.search("".join(source.lines[max(line - 2, 0) : line])):
        return True
    if kind == "default":
        return is_cache(leak) and not _is_passed_down(leak, workspace)
    if is_cache(leak):
        inside = [write for write in leak.writes if write.depth or kind == "cache"]
        return all(_only_changes(write, workspace) for write in inside)
    if (statement := assignment_of(source, leak.name)) is None:
        return True
    changed = list(changed_by_name(leak, workspace))
    if kind == "variable":
        is_constant = name.isupper() or "default" in name.lower() or _is_filled(statement.value)
        is_set = leak.writes and all(_only_changes(write, workspace) for write in leak.writes)
        return bool(changed or is_set or not is_constant)
    is_declared = name.isupper() or "ClassVar" in ast.unparse(statement)
    return any(is_declared or _is_through_class(each, leak) for each in changed)


def changed_by_name(leak: Leak, workspace: Workspace) -> Iterator[ast.expr]:
    """Where a function changes it under its own name: in its file, or at one of its writes."""
    assert leak.definition
    own = functions_in(workspace.source(leak.definition.path))
    writers = (function_at(workspace.source(w.place.path), w.line) for w in leak.writes)
    name = written_name(leak.name)
    for function in dict.fromkeys([*own, *writers]):
        if function and name in function.text and function.node:
            parents = parents_in(function.node)
            for node in mentions(function.node, name):
                is_it = leak.name.kind != "attribute" or isinstance(node, ast.Attribute)
                if is_it and is_changed(node, parents):
                    yield node


def _is_through_class(node: ast.expr, leak: Leak) -> bool:
    if not isinstance(node, ast.Attribute):
        return False
    holder = node.value.func if isinstance(node.value, ast.Call) else node.value
    names = (
        ("type",) if holder is not node.value else ("cls", "__class__", *leak.name.owner.split("."))
    )
    return last_name(holder) in names


def is_container(value: ast.AST | None) -> bool:
    if isinstance(value, ast.Call):
        return last_name(value.func) in _MAKES_A_CONTAINER
    return isinstance(value, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp)


def _is_filled(value: ast.expr | None) -> bool:
    """What starts out empty is there to be filled."""
    match value:
        case ast.List(items) | ast.Set(items) | ast.Dict(values=items):
            return bool(items)
    return False


def _is_passed_down(leak: Leak, workspace: Workspace) -> bool:
    """A memo that a function hands to itself is for one computation, not for all."""
    assert leak.definition
    function = function_at(workspace.source(leak.definition.path), leak.definition.line)
    calls = calls_to(function.node, function.name) if function and function.node else ()
    return any(mentions(call, leak.name.name) for call in calls)


def _only_changes(write: Write, workspace: Workspace) -> bool:
    """Whether the line's function fetches an object only to change it, as a setter does.

    With a copy it would do nothing at all.
    """
    function = function_at(workspace.source(write.place.path), write.line)
    if function is None or function.node is None:
        return False
    parents = parents_in(function.node)
    nodes = (n for n in ast.walk(function.node) if isinstance(n, ast.Name | ast.Call))
    changed = [n for n in nodes if n.lineno == write.line and is_changed(n, parents)]
    return bool(changed) and not any(_is_read(node, function.node, parents) for node in changed)


def _is_read(node: ast.Name | ast.Call, function: ast.AST, parents: Parents) -> bool:
    if isinstance(node, ast.Call):
        # `rows().pop()` has a use for the result, and `rows().clear()` has none.
        statement: ast.AST = node
        while isinstance(parents[statement], ast.expr):
            statement = parents[statement]
        return isinstance(statement, ast.Call) and not isinstance(parents[statement], ast.Expr)
    if any(isinstance(each, ast.arg) and each.arg == node.id for each in ast.walk(function)):
        return True
    uses = (each for each in mentions(function, node.id) if isinstance(each, ast.Name))
    return any(isinstance(u.ctx, ast.Load) and not is_changed(u, parents) for u in uses)
