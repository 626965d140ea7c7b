"""Keeps Python's garbage collector from taking a quarter of a question's time.

Syntax trees and candidates are many small objects that live long, and at its usual pace the
collector walks all of them again and again.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLDS = (20_000, 5, 5)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    usual = gc.get_threshold()
    # Another session has done this already, or our caller has its own wishes.
    if not 0 < usual[0] < _THRESHOLDS[0]:
        yield
        return
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
