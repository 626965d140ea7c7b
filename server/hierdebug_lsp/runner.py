"""Runs the debugger on a thread of its own, one run at a time, so that the server stays free."""

import asyncio
import gc
import queue
import sys
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager

from hierdebug_core import Cancellation, Event, Outcome, Session

_SECONDS_BETWEEN_UPDATES = 0.1
_SECONDS_TO_STOP = 3
_NEVER = 2**30
_SECONDS_BETWEEN_SWITCHES = 0.0005


@contextmanager
def _keeping_replies_fast() -> Iterator[None]:
    """A reply waits for the interpreter's lock many times, and for any full garbage collection.

    A search's heap is mostly live, so those collections take long and can wait for its end.
    """
    interval, (young, middle, old) = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(_SECONDS_BETWEEN_SWITCHES)
    gc.set_threshold(young, middle, _NEVER)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(young, middle, old)


class Job:
    """One command of the user's. It can be cancelled from the moment that it arrives."""

    def __init__(self, token: int | str | None) -> None:
        self.token = token
        """Of its progress."""
        self.cancellation = Cancellation()

    def resume(self) -> None:
        """After the user has answered a question: an earlier cancel was not meant for this."""
        self.cancellation = Cancellation()


Work = Callable[[Session, Callable[[Event], None], Cancellation], Outcome]


class Runner:
    def __init__(self) -> None:
        self._thread = futures.ThreadPoolExecutor(1, thread_name_prefix="hierdebug")
        self._jobs: list[Job] = []
        self._runs: set[futures.Future[Outcome]] = set()
        self._session = Session()

    @property
    def busy(self) -> bool:
        return bool(self._runs)

    @contextmanager
    def job(self, token: int | str | None) -> Iterator[Job]:
        self._jobs.append(job := Job(token))
        try:
            yield job
        finally:
            self._jobs.remove(job)

    async def run(self, job: Job, work: Work, on_events: Callable[[list[Event]], None]) -> Outcome:
        """Waits for its turn. `on_events` is called on the event loop."""
        events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        cancellation = job.cancellation

        def on_its_thread() -> Outcome:
            cancellation.check()
            with _keeping_replies_fast():
                return work(self._session, events.put, cancellation)

        run = self._thread.submit(on_its_thread)
        self._runs.add(run)
        run.add_done_callback(self._runs.discard)
        try:
            # One that is cancelled before its turn need not wait for it.
            while not (run.done() or (cancellation.requested and run.cancel())):
                await asyncio.sleep(_SECONDS_BETWEEN_UPDATES)
                on_events([events.get() for _ in range(events.qsize())])
        except BaseException:
            # The request itself was cancelled, or the server is stopping.
            cancellation.cancel()
            raise
        cancellation.check()
        return run.result()

    def cancel(self, *, sparing: Job | None = None) -> None:
        for job in list(self._jobs):
            if job is not sparing:
                job.cancellation.cancel()

    def cancel_progress(self, token: int | str) -> None:
        for job in self._jobs:
            if job.token == token:
                job.cancellation.cancel()

    def stop_and_wait(self) -> None:
        """Blocks until the runs have ended their processes."""
        self.cancel()
        futures.wait([self._thread.submit(self._session.close)], timeout=_SECONDS_TO_STOP)
