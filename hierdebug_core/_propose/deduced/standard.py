"""Finds a name in the commonly used modules of the standard library."""

import ast
import importlib
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from types import ModuleType

from hierdebug_core._propose.deduced.answer import Answer
from hierdebug_core._propose.deduced.module import Module, joined
from hierdebug_core._propose.deduced.moving import follow_move
from hierdebug_core._propose.deduced.project import Project

# Importing these has no effects. Where two have one name, the first is the likelier.
_COMMON_MODULES = """collections itertools functools math pathlib datetime dataclasses enum decimal
    fractions copy collections.abc typing contextlib abc io heapq bisect operator textwrap string
    statistics random time urllib.parse os.path base64 uuid hashlib tempfile types json re os shutil
    struct threading logging warnings inspect zoneinfo numbers pprint glob fnmatch csv queue"""
# In an unrelated module, the same name may mean something else.
_IN_A_SUBMODULE, _ELSEWHERE = 0.9, 0.4


def imports_for(module: Module, uses: Sequence[ast.Name]) -> Iterator[tuple[str, str]]:
    """By how the name is used: `datetime.now()` wants the class, and `time.sleep()` the module."""
    name, parents = uses[0].id, [module.parents[each] for each in uses]
    attributes = {each.attr for each in parents if isinstance(each, ast.Attribute)}
    is_called = any(isinstance(p, ast.Call) and p.func in uses for p in parents)
    common = _common_modules()
    if name in sys.stdlib_module_names and not is_called and attributes:
        inner = (each for each in attributes if joined(name, each) in common and name != "os")
        if name not in common or all(hasattr(common[name], each) for each in attributes):
            yield "", joined(name, next(inner, ""))
    for origin in _modules_with(name):
        value = getattr(common[origin], name)
        fits_use = callable(value) or not is_called
        if fits_use and all(hasattr(value, each) for each in attributes):
            yield origin, name


def missing_member(project: Project, home: str, name: str) -> Iterator[Answer]:
    """For code that was written for an older Python, or that asks the wrong module."""
    if home.partition(".")[0] not in sys.stdlib_module_names:
        return
    others = [each for each in _modules_with(name) if each != home]
    inner = [each for each in others if each.startswith(f"{home}.")]
    for origin in (inner or others)[:1]:
        old, new = joined(home, name), joined(origin, name)
        chance = _IN_A_SUBMODULE if inner else _ELSEWHERE
        yield Answer(chance, f"`{old}` became `{new}`", follow_move(project, old, new))


@cache
def _common_modules() -> dict[str, ModuleType]:
    return {each: importlib.import_module(each) for each in _COMMON_MODULES.split()}


def _modules_with(name: str) -> list[str]:
    common = _common_modules().items()
    return [origin for origin, each in common if name in getattr(each, "__all__", dir(each))]
