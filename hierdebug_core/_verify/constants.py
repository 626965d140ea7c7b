"""A cheap first try for an edit to a module's constant: assign it anew in the live module."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from hierdebug_core._protocol.requests import ConstantEdit
from hierdebug_core._source.parsing import parse
from hierdebug_core._source.patch import apply_replacements
from hierdebug_core._verify.candidate import Draft


def constant_edit(draft: Draft) -> ConstantEdit | None:
    """None if the draft edits anything else, or the import uses the value."""
    (source, replacements), *others = draft.edits.items()
    for name, statement in () if others else _constants(source.text):
        start, end = source.span(statement)
        if all(start <= each.start and each.end <= end for each in replacements):
            text = apply_replacements(source.text[start:end], replacements, base=start)
            return ConstantEdit(str(source.path), name, text)
    return None


@lru_cache(maxsize=4)
def _constants(text: str) -> list[tuple[str, ast.stmt]]:
    module = parse(text)
    if module is None:
        return []
    used = list(_names_on_import(module))
    found: list[tuple[str, ast.stmt]] = []
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                if used.count(name) == 1:
                    found.append((name, statement))
    return found


def _names_on_import(module: ast.Module) -> Iterator[str]:
    waiting: list[ast.AST] = [module]
    while waiting:
        match node := waiting.pop():
            case ast.Name(name):
                yield name
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                waiting += [node.args, *node.decorator_list]
            case _:
                waiting += ast.iter_child_nodes(node)
