"""Gives constants and defaults new values in modules that have been imported."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

Setting = tuple[object, str, object]
"""An object, the name of an attribute of it, and a value for that."""


def of_module(
    module: ModuleType, name: str, value: object, modules: Iterable[ModuleType]
) -> list[Setting]:
    """Also in those of the other `modules` that have imported the constant by name."""
    if name not in vars(module):
        return []
    old = vars(module)[name]
    others = (each for each in modules if type(each) is ModuleType and name in vars(each))
    return [(each, name, value) for each in others if vars(each)[name] is old]


def of_class(owner: Any, name: str, value: object) -> list[Setting]:
    """None where the class makes something else of its constants, as an enumeration does."""
    if type(owner) not in (type, ABCMeta) or name not in vars(owner):
        return []
    return [] if hasattr(type(vars(owner)[name]), "__get__") else [(owner, name, value)]


def of_default(function: FunctionType, name: str, value: object) -> list[Setting]:
    if name in (named := function.__kwdefaults__ or {}):
        return [(function, "__kwdefaults__", {**named, name: value})]
    code, old = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(old) : code.co_argcount]
    new = tuple(value if each == name else default for each, default in zip(names, old))
    return [(function, "__defaults__", new)]
