"""Stops code that runs for too long. CPU time is what counts, so a busy machine does no harm."""

from __future__ import annotations

import _thread
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

_set_timer = getattr(signal, "setitimer", None)
_set_handler = signal.signal
_TICK_SECONDS = 0.016
"""How finely Windows counts CPU time."""


class Clock:
    """Bound at import, and in a class, since libraries freeze time by patching modules."""

    elapsed = time.monotonic
    cpu = time.process_time
    sleep = time.sleep


class Stuck(BaseException):
    """Raised inside code that has used up its time. Not an Exception, which that code may catch."""


class Alarm:
    """Remembers that it rang, since doctest and others wrap or swallow the exception."""

    rang = False

    def ring(self, *_: object) -> None:
        self.rang = True
        raise Stuck("ran out of time")


class _Watchdog:
    """For Windows, which has no timers. A loop in C is ended only by the host's time limit."""

    def __init__(self) -> None:
        import ctypes

        what = ctypes.c_ulong(_thread.get_ident()), ctypes.py_object(Stuck)
        self._interrupt = partial(ctypes.pythonapi.PyThreadState_SetAsyncExc, *what)
        self._lock = _thread.allocate_lock()
        self._deadline = 0.0
        self._seconds = 0.0
        self._alarm: Alarm | None = None
        # Not `threading`, whose threads tests can count and tracers follow.
        _thread.start_new_thread(self._watch, ())

    @contextmanager
    def watching(self, seconds: float, alarm: Alarm) -> Iterator[None]:
        self._seconds = max(seconds, 2 * _TICK_SECONDS)
        self._deadline, self._alarm = Clock.cpu() + self._seconds, alarm
        try:
            yield
        finally:
            self._alarm = None
            # An interruption that is under way has to land here, not in what follows.
            with self._lock:
                pass

    def _watch(self) -> None:
        while True:
            Clock.sleep(_TICK_SECONDS)
            with self._lock:
                alarm = self._alarm
                if alarm and Clock.cpu() > self._deadline:
                    alarm.rang = True
                    self._deadline = Clock.cpu() + self._seconds
                    self._interrupt()


_watchdog = cache(_Watchdog)


@contextmanager
def cpu_limit(seconds: float, alarm: Alarm | None = None) -> Iterator[None]:
    if _set_timer is None:
        with _watchdog().watching(seconds, alarm or Alarm()):
            yield
        return
    _set_handler(signal.SIGPROF, (alarm or Alarm()).ring)
    _set_timer(signal.ITIMER_PROF, seconds, seconds)
    # This signal has no handler, so it also ends a loop in C, or one that swallows Stuck.
    _set_timer(signal.ITIMER_VIRTUAL, 2 * seconds + 0.3)
    try:
        yield
    finally:
        _set_timer(signal.ITIMER_PROF, 0)
        _set_timer(signal.ITIMER_VIRTUAL, 0)
