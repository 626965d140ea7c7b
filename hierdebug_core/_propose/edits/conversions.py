"""Finds the plain conversions that would turn an actual value into the expected one."""

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

# By the template of the edit that applies each.
_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    "abs(@)": abs,
    "int(@)": int,
    "float(@)": float,
    "round(@)": round,
    "round(@, 2)": lambda value: round(value, 2),
    "str(@)": str,
    "len(@)": len,
    "sum(@)": sum,
    "list(@)": list,
    "tuple(@)": tuple,
    "set(@)": set,
    "sorted(@)": sorted,
    "sorted(@, reverse=True)": lambda value: sorted(value, reverse=True),
    "sorted(set(@))": lambda value: sorted(set(value)),
    '"".join(@)': "".join,
    '" ".join(@)': " ".join,
    "[@]": lambda value: [value],
    "@.lower()": lambda value: value.lower(),
    "@.upper()": lambda value: value.upper(),
    "@.strip()": lambda value: value.strip(),
    "@.encode()": lambda value: value.encode(),
    "@.decode()": lambda value: value.decode(),
    "@[::-1]": lambda value: value[::-1],
}


def conversions_between(pairs: Iterable[tuple[str, str]]) -> set[str]:
    """Each pair is the text of an expected value and of an actual one."""
    found: set[str] = set()
    for texts in pairs:
        # Most values' text is no literal, or was cut short.
        with suppress(ValueError, SyntaxError, TypeError):
            found.update(_conversions(*map(ast.literal_eval, texts)))
    return found


def _conversions(expected: Any, actual: Any) -> Iterator[str]:
    if expected == actual:
        return
    for template, convert in _CONVERSIONS.items():
        with suppress(TypeError, ValueError, AttributeError, OverflowError):
            if repr(convert(actual)) == repr(expected):
                yield template
    if isinstance(actual, dict) and isinstance(expected, dict) and actual.keys() == expected.keys():
        expected, actual = [expected[key] for key in actual], list(actual.values())
    if isinstance(actual, list | tuple) and type(expected) is type(actual):
        parts = [{*_conversions(a, b)} for a, b in zip(expected, actual, strict=False) if a != b]
        yield from set.intersection(*parts) if parts and len(expected) == len(actual) else ()
