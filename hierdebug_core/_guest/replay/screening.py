"""Calls a function again on its recorded cases: far cheaper than running a test."""

from __future__ import annotations

import ast
import base64
import contextlib
import io
import pickle
import zlib
from collections.abc import Iterator
from itertools import islice
from types import FrameType, GeneratorType
from typing import Any, Literal, NamedTuple

from ..._protocol.replies import Answer, EditRefused, Replayed, Steady, UsableCalls
from ..._protocol.requests import RecordedCall, ScreenEdits
from .. import guard
from ..processes.timers import Clock, Stuck, cpu_limit
from ..project.swap import SWAP_ERRORS, Swapper, refusal_for
from ..tracing.frames import extend_route, tracing
from ..tracing.values import CASE_WIDTH, BoundedBuffer, describe, describe_exception, distance
from .surroundings import reads_surroundings

_MAX_YIELDS = 500
_REFERENCE_SECONDS = 0.05
_UNKNOWN = object()
NO_FINGERPRINT = -2


class _Seen(NamedTuple):
    fingerprint: int
    result: object
    raised: bool


def call(function: Any, frozen: bytes) -> _Seen:
    positional, keywords = pickle.loads(frozen)
    printed = io.StringIO()
    raised = False
    with contextlib.redirect_stdout(printed):
        try:
            result = function(*positional, **keywords)
            if type(result) is GeneratorType:
                result = list(islice(result, _MAX_YIELDS))
        except (Exception, SystemExit) as error:
            result, raised = f"raises {describe_exception(error)}", True
    # The arguments count too: a method's whole effect may be on `self`.
    effects = (result, positional, keywords, printed.getvalue())
    return _Seen(_fingerprint(effects), result, raised)


class _Replay:
    def __init__(self, function: Any, case: RecordedCall) -> None:
        self.function = function
        self._frozen = base64.b64decode(case.frozen)
        self.is_plain = pickle.STACK_GLOBAL not in self._frozen
        self._expected = _UNKNOWN
        if case.frozen_expected:
            self._expected = pickle.loads(base64.b64decode(case.frozen_expected))
        elif case.expected_literal:
            self._expected = ast.literal_eval(case.expected_literal)
        start = Clock.cpu()
        # A call that never ends is a case too: most candidates won't end either.
        self.hangs = case.actual.startswith("raises Stuck")
        self.reference = (
            _Seen(-1, case.actual, True) if self.hangs else call(self.function, self._frozen)
        )
        self.seconds = Clock.cpu() - start

    def reproduces(self, case: RecordedCall) -> bool:
        """Outside its test, on copies and with no mocks, a call may well behave differently."""
        if self.hangs:
            return True
        result, actual = self.reference.result, case.actual
        generates = actual.startswith("yields")
        if not generates and describe(result, CASE_WIDTH) != actual and not self.reference.raised:
            return False
        if self.reference.raised and result != actual:
            return False
        route, outermost = 0, None

        def trace(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal route, outermost
            if outermost is None and frame.f_code is self.function.__code__:
                outermost = frame
            if event == "line":
                route = extend_route(route, frame)
            return trace if frame is outermost else None

        with tracing(trace):
            again = call(self.function, self._frozen)
        # The test may not have drained a generator as we do.
        same_route = generates or route == case.route
        return same_route and again.fingerprint == self.reference.fingerprint != NO_FINGERPRINT

    def compare(self) -> tuple[Literal["same", "raised", "expected", "changed"], int, float | None]:
        """How the present code behaves, as an item of `Replayed.calls`."""
        seen = call(self.function, self._frozen)
        if seen.fingerprint == self.reference.fingerprint:
            return "same", seen.fingerprint, self.distance(seen)
        if seen.raised:
            return "raised", seen.fingerprint, self.distance(seen)
        with contextlib.suppress(Exception):
            if self._expected is not _UNKNOWN and seen.result == self._expected:
                return "expected", seen.fingerprint, 0.0
        return "changed", seen.fingerprint, self.distance(seen)

    def distance(self, seen: _Seen) -> float | None:
        if self._expected is _UNKNOWN:
            return None
        return 1.0 if seen.raised else distance(seen.result, self._expected)


def _fingerprint(value: object) -> int:
    # Without the memo, equal values give equal bytes whichever of their parts are shared. But
    # only with it can cycles be written.
    for fast in (True, False):
        buffer = BoundedBuffer()
        pickler = pickle.Pickler(buffer)
        pickler.fast = fast
        with contextlib.suppress(Exception):
            pickler.dump(value)
            return zlib.crc32(buffer.getvalue())
    return NO_FINGERPRINT


def screen_edits(swapper: Swapper, job: ScreenEdits) -> Iterator[Answer]:
    prepared = [prepare(swapper, case) for case in job.calls]
    unfit = set(filter(reads_surroundings, {each.function for each in prepared if each}))
    replays = [None if each and each.function in unfit else each for each in prepared]
    usable = [replay for replay in replays if replay]
    yield UsableCalls(
        usable=[replay is not None for replay in replays],
        plain=all(replay.is_plain for replay in usable),
        distances=[replay.distance(replay.reference) for replay in usable],
        recompiled=any(map(swapper.is_recompiled, job.edits[:1])),
    )
    seconds = 0.008 + 30 * sum(replay.seconds for replay in usable)
    for edit in job.edits if usable else ():
        try:
            undo = swapper.put(edit)
        except SWAP_ERRORS as error:
            yield refusal_for(error)
            continue
        try:
            with cpu_limit(seconds):
                answer: Answer = Replayed([replay.compare() for replay in usable])
        except BaseException:
            answer = EditRefused("stuck")
        swapper.undo(undo)
        yield EditRefused("stopped") if guard.drain() else answer
    # A candidate may have left something in a module's state that misled those after it, or
    # have replaced a class without which the arguments can't be loaded.
    steady = False
    with contextlib.suppress(Stuck, Exception), cpu_limit(seconds + _REFERENCE_SECONDS):
        steady = all(replay.compare()[0] == "same" for replay in usable if not replay.hangs)
    yield Steady(steady)


def prepare(swapper: Swapper, case: RecordedCall) -> _Replay | None:
    function = swapper.function(case.file, case.name, case.first_line)
    if function is None:
        return None
    try:
        with cpu_limit(_REFERENCE_SECONDS):
            replay = _Replay(function, case)
            faithful = replay.reproduces(case)
    except BaseException:
        faithful = False
    return replay if not guard.drain() and faithful else None
