"""The host's side of a model: it starts the worker, shares it among runs and ends it."""

import atexit
import contextlib
import itertools
import json
import math
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hierdebug_core._cancellation import Cancellation
from hierdebug_core._errors import HierdebugError
from hierdebug_core._model.choice import ModelChoice
from hierdebug_core._model.interface import Abilities, Limits, Prompt, Reply
from hierdebug_core._model.keys import key_for, note_answer
from hierdebug_core._settings import KEY_VARIABLE

IDLE_SECONDS = 600.0

_POLL_SECONDS = 0.05
# With -P, the user's folder can't supply modules. The added path serves a bundled hierdebug.
_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from hierdebug_core._model.worker import main; main(sys.argv[2])"
)
# ggml's threads busy-wait for each other, which starves the slowest when cores are shared.
_WORKER_DEFAULTS = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}

_NO_REPLY_YET = "It had not answered when the time ran out. Try a larger --budget."

_Packet = dict[str, Any]
_run_ids = itertools.count()


class WorkerModel:
    """One run's use of a model."""

    def __init__(
        self,
        choice: ModelChoice,
        cancellation: Cancellation,
        limits: Limits,
        on_delay: Callable[[str], None] | None,
    ) -> None:
        self.requests = 0
        self.prompt_tokens = 0
        self.output_tokens = 0
        self.last_error: HierdebugError | None = None
        self.delay: str | None = None
        self._choice = choice
        self._limits = limits
        self._on_delay = on_delay
        self._run_id = next(_run_ids)
        self._has_replied = False
        self._cancellation = cancellation
        self._abilities: Abilities | None = None
        self._counting = threading.Lock()

    @property
    def abilities(self) -> Abilities:
        if (abilities := self._abilities) is None:
            (packet,) = self._ask({"describe": True})
            abilities = self._abilities = Abilities(**packet["abilities"])
        return abilities

    def count_tokens(self, text: str) -> int:
        (packet,) = self._ask({"count": text})
        return int(packet["count"])

    def sample(
        self, prompts: Sequence[Prompt], stop: Callable[[], bool] | None = None
    ) -> Iterator[Reply]:
        try:
            for packet in self._ask({"prompts": [asdict(prompt) for prompt in prompts]}, stop):
                if "reply" in packet:
                    self._has_replied, self.last_error, self.delay = True, None, None
                    yield Reply(**packet["reply"])
        finally:
            if self._choice.url:
                # An endpoint learns what it can do from replies and failures.
                self._abilities = None

    def _take_note(self, packet: _Packet) -> None:
        if "read" in packet:
            with self._counting:
                self.requests += packet["requests"]
                self.prompt_tokens += packet["read"]
                self.output_tokens += packet["written"]
        elif "delay" in packet:
            self.delay = packet["delay"]
            if self._on_delay:
                self._on_delay(packet["delay"])
        elif "error" in packet:
            raise HierdebugError(packet["error"], slug=packet["slug"])
        elif cap := packet.get("cap_met"):
            raise HierdebugError(
                f"It reached the cap on {cap}, which is {getattr(self._limits, cap):,}. "
                f"Raise --max-{cap} to let it go on.",
                slug="model-cap",
            )

    def _allowance(self) -> _Packet:
        requests = (self._limits.requests or math.inf) - self.requests
        tokens = (self._limits.tokens or math.inf) - self.prompt_tokens - self.output_tokens
        return {"run": self._run_id, "allowance": [requests, tokens]}

    def _ask(self, request: _Packet, stop: Callable[[], bool] | None = None) -> Iterator[_Packet]:
        self._cancellation.check()
        key = key_for(self._choice)
        is_first = not (self._has_replied or self.delay)
        if is_first:
            self.delay = _NO_REPLY_YET
        try:
            with (
                _pool.lease(self._choice, self._limits.context_tokens) as worker,
                worker.asked(request | self._allowance()) as inbox,
            ):
                while not (stop and stop()):
                    self._cancellation.check()
                    try:
                        packet = inbox.get(timeout=_POLL_SECONDS)
                    except queue.Empty:
                        continue
                    self._take_note(packet)
                    if "done" in packet:
                        # A count or a description says nothing of a reply that is overdue.
                        if is_first or "prompts" in request:
                            self.delay = None
                        if self.last_error is None:
                            note_answer(self._choice, key, None)
                        return
                    yield packet
        except HierdebugError as error:
            self.last_error = error
            note_answer(self._choice, key, error)
            raise


class _Worker:
    def __init__(self, choice: ModelChoice, context_tokens: int | None) -> None:
        self.users = 0
        self.idle_timer: threading.Timer | None = None
        self._name = choice.name
        self._ids = itertools.count()
        self._inboxes: dict[int, queue.SimpleQueue[_Packet]] = {}
        self._outbox: queue.SimpleQueue[_Packet | None] = queue.SimpleQueue()
        self._failure: _Packet | None = None
        self._lock = threading.Lock()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        setup = {**asdict(choice), "is_loopback": choice.is_loopback, "host_pid": os.getpid()}
        setup["context_tokens"] = context_tokens
        packages = str(Path(__file__).parents[2])
        # The openai package would send these to whichever endpoint was named.
        inherited = {n: text for n, text in os.environ.items() if not n.startswith("OPENAI_")}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, packages, json.dumps(setup, default=str)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_WORKER_DEFAULTS | inherited | {KEY_VARIABLE: key_for(choice)},
            start_new_session=True,
        )
        for pump in (self._write, self._read):
            threading.Thread(target=pump, name="hierdebug-model", daemon=True).start()

    @property
    def usable(self) -> bool:
        return self._failure is None and self.process.poll() is None

    @contextlib.contextmanager
    def asked(self, request: _Packet) -> Iterator[queue.SimpleQueue[_Packet]]:
        inbox: queue.SimpleQueue[_Packet] = queue.SimpleQueue()
        with self._lock:
            job = next(self._ids)
            self._inboxes[job] = inbox
            if self._failure:
                inbox.put(self._failure)
        self._outbox.put({"job": job, **request})
        try:
            yield inbox
        finally:
            with self._lock:
                del self._inboxes[job]
            self._outbox.put({"job": job, "cancel": True})

    def end(self) -> None:
        if self.idle_timer:
            self.idle_timer.cancel()
        self.process.kill()
        self.process.wait()

    def _write(self) -> None:
        """In a thread, since a worker that is loading reads nothing and the pipe fills."""
        assert self.process.stdin
        with contextlib.suppress(OSError), self.process.stdin as stream:
            while packet := self._outbox.get():
                stream.write(json.dumps(packet).encode() + b"\n")
                stream.flush()

    def _read(self) -> None:
        assert self.process.stdout
        failure = None
        with self.process.stdout as stream:
            for line in stream:
                try:
                    packet = json.loads(line)
                except ValueError:
                    continue  # The start-up of Python printed it, or the worker died in mid-line.
                if not isinstance(packet, dict):
                    continue
                if "job" not in packet:
                    failure = packet
                elif inbox := self._inboxes.get(packet["job"]):
                    inbox.put(packet)
        self._outbox.put(None)
        self.process.wait()
        with self._lock, self._log:
            self._failure = failure or self._crash()
            for inbox in self._inboxes.values():
                inbox.put(self._failure)

    def _crash(self) -> _Packet:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 300))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        cause = ": ".join([f"status {self.process.returncode}", *lines[-1:]])
        return {
            "error": f"The process that runs {self._name} died ({cause}). If it happens again, "
            "free some memory or use a smaller model.",
            "slug": "model-crashed",
        }


class _Pool:
    """Keeps a model loaded until it has been idle for long, or another one is wanted."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._workers: dict[object, _Worker] = {}
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def lease(self, choice: ModelChoice, context_tokens: int | None) -> Iterator[_Worker]:
        key = choice, context_tokens, _version_of(choice)
        with self._lock:
            worker = self._workers.get(key)
            if worker is None or not worker.usable:
                for other in list(self._workers):
                    self._end_if_idle(other)
                worker = self._workers[key] = _Worker(choice, context_tokens)
            worker.users += 1
        try:
            yield worker
        finally:
            with self._lock:
                worker.users -= 1
                if worker.idle_timer:
                    worker.idle_timer.cancel()
                if worker.usable:
                    worker.idle_timer = threading.Timer(IDLE_SECONDS, self._end_if_idle, [key])
                    worker.idle_timer.daemon = True
                    worker.idle_timer.start()

    def end_all(self) -> None:
        with self._lock:
            while self._workers:
                self._workers.popitem()[1].end()

    def _end_if_idle(self, key: object) -> None:
        with self._lock:
            if key in self._workers and not self._workers[key].users:
                self._workers.pop(key).end()


def _version_of(choice: ModelChoice) -> object:
    """What makes a worker that is already loaded stale when it changes."""
    if choice.path is None:
        return key_for(choice)
    with contextlib.suppress(OSError):
        return choice.path.stat().st_mtime_ns
    return None


def unload_models() -> None:
    """Ends every worker now, instead of when it has been idle or this process ends."""
    _pool.end_all()


_pool = _Pool()
atexit.register(unload_models)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.forget)
