"""Runs jobs in forks of the warm worker, several at a time, and relays what they say."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import threading
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Sequence

from ..._protocol.replies import Ended, Ending, Fault, JobReply
from ..._protocol.requests import Batch, Job
from ..._protocol.wire import encode
from .. import guard
from .channel import send, write_all
from .timers import Clock, Stuck

_GRACE_SECONDS = 0.5
# A process that a test has forked may hold the pipe open, so a line says when a job is done.
_GOING_ON, _LEAVING = b"+\n", b"-\n"

Work = Callable[[int, int, bool], bool]
"""Does job number `index`, and sends its messages to a descriptor. The flag says that another job
is waiting for the process, and the result that the process is fit for it."""
_Turn = tuple[int, Job]


def fork() -> int:
    """The child leads a process group, so that it can be ended with all that it starts."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pid = os.fork()
    if pid == 0:
        os.setpgid(0, 0)
    return pid


def kill_group(pid: int) -> None:
    # A new fork may not lead its group yet.
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)


def held_resources() -> tuple[object, ...]:
    """What jobs would have to share, or would lose: descriptors, threads and child processes."""
    tasks = os.listdir("/proc/self/task") if os.path.isdir("/proc/self/task") else ()
    return sorted(os.listdir("/dev/fd")), len(tasks), threading.active_count(), guard.has_child()


def _take_turns(turns: Sequence[_Turn], work: Work, descriptor: int) -> None:
    held = held_resources() if len(turns) > 1 else ()
    for index, _ in turns:
        is_awaited = index != turns[-1][0]
        try:
            is_fit = work(index, descriptor, is_awaited)
        except Stuck:
            # It was interrupted after its test, as while a huge wrong value was being described.
            return
        except BaseException:
            send(descriptor, JobReply(index, Fault(traceback.format_exc())))
            return
        goes_on = is_awaited and is_fit and held_resources() == held
        write_all(descriptor, _GOING_ON if goes_on else _LEAVING)
        if not goes_on:
            return


class _Fork:
    def __init__(self, turns: Sequence[_Turn], work: Work, host: int) -> None:
        self.turns = deque(turns)
        """The job under way, and those after it."""
        self._interrupted = self._was_signalled = False
        self._wait_anew()
        self._unfinished_line = b""
        self.pipe, writing_end = os.pipe()
        self._pid = fork()
        if self._pid == 0:
            try:
                os.close(host)
                _take_turns(turns, work, writing_end)
            finally:
                os._exit(0)
        os.close(writing_end)

    def relay(self, host: int) -> bool:
        """Passes on whole lines. Returns whether more may come."""
        data = os.read(self.pipe, 1 << 16)
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        passed_on, is_alive = [], bool(data)
        for line in (each + b"\n" for each in lines):
            # An interruption that came too late for one job must not end the next.
            if line == _LEAVING or (line == _GOING_ON and self._was_signalled):
                is_alive = False
                break
            is_end = line == _GOING_ON
            passed_on.append(self._next_job("finished") if is_end else line)
        write_all(host, b"".join(passed_on))
        self._wait_anew()
        return is_alive

    def interrupt(self) -> bool:
        """Has a blocked test raise, so that it reports where. False if that was tried before."""
        if self._interrupted:
            return False
        self._interrupted = self._was_signalled = True
        self.deadline = Clock.elapsed() + _GRACE_SECONDS
        os.kill(self._pid, signal.SIGPROF)
        return True

    def end(self) -> bytes:
        """Returns the last word on the job under way."""
        kill_group(self._pid)
        os.close(self.pipe)
        _, status = os.waitpid(self._pid, 0)
        code = os.waitstatus_to_exitcode(status)
        timed_out = self._was_signalled or -code in (signal.SIGVTALRM, signal.SIGPROF)
        return self._next_job("timeout" if timed_out else "crashed", code)

    def _wait_anew(self) -> None:
        self.deadline = Clock.elapsed() + self.turns[0][1].patience
        self._interrupted = False

    def _next_job(self, how: Ending, exit_code: int | None = None) -> bytes:
        return encode(JobReply(self.turns.popleft()[0], Ended(how, exit_code)))


def run_forked(batch: Batch, work: Work, host: int, deadline: float) -> None:
    """Each job gets an `Ended`. Its reason only matters if the job's replies are incomplete."""
    turns, size = list(enumerate(batch.jobs)), batch.jobs_a_fork
    waiting = [turns[start : start + size] for start in range(0, len(turns), size)][::-1]
    running: dict[int, _Fork] = {}
    while (waiting or running) and Clock.elapsed() < deadline:
        while waiting and len(running) < batch.parallel:
            child = _Fork(waiting.pop(), work, host)
            running[child.pipe] = child
        soonest = min(deadline, *(child.deadline for child in running.values()))
        wait = min(max(soonest - Clock.elapsed(), 0), 60)
        ready, _, _ = select.select(list(running), [], [], wait)
        for pipe, child in list(running.items()):
            if pipe in ready:
                alive = child.relay(host)
            else:
                alive = Clock.elapsed() < child.deadline or child.interrupt()
            if not alive:
                write_all(host, running.pop(pipe).end())
                waiting += [list(child.turns)] if child.turns else []
    for child in running.values():
        child.end()
