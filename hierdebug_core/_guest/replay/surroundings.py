"""Tells whether a function reads state that a test may have set, and that a replay lacks."""

from __future__ import annotations

import dis
import threading
from contextvars import ContextVar
from types import FunctionType, ModuleType
from typing import Any


def reads_surroundings(function: Any) -> bool:
    """That is the environment, a thread's or a context's values, or a reassigned global.

    A replay may give the test's result all the same, as when both fall back on a default.
    """
    names, module = set(function.__code__.co_names), function.__globals__
    if names & {"environ", "getenv"}:
        return True
    uncallable = (name for name in names & module.keys() if not callable(module[name]))
    variables = {name for name in uncallable if type(module[name]) is not ModuleType}
    if any(issubclass(type(module[name]), (threading.local, ContextVar)) for name in variables):
        return True
    neighbours = [each.__code__ for each in module.values() if type(each) is FunctionType]
    return any(
        each.opname == "STORE_GLOBAL" and each.argval in variables
        for code in neighbours
        if code.co_filename == function.__code__.co_filename and variables & {*code.co_names}
        for each in dis.get_instructions(code)
    )
