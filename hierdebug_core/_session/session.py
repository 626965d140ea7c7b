"""The entry point of every front end."""

import errno
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from hierdebug_core._cancellation import Cancellation, when_cancelled
from hierdebug_core._errors import HierdebugError
from hierdebug_core._events import Listener
from hierdebug_core._request import Request
from hierdebug_core._results import Outcome
from hierdebug_core._runner.room import disk_full
from hierdebug_core._session.garbage import collecting_seldom
from hierdebug_core._session.run import Run
from hierdebug_core._session.workers import Workers
from hierdebug_core._source.patch import Patch
from hierdebug_core._verify.trial import Trial

# These mistakes in a request come to light between jobs, so the workers can be kept.
_HARMLESS_ERRORS = frozenset({"bad-value", "line-not-run", "no-such-test"})


class Session:
    """Answers many questions about a workspace that may change between them. It writes no file.

    While nothing changes, a question reuses the pytest process and the test runs of earlier ones.
    Questions block, take turns, and raise `HierdebugError` for bad usage or set-up, or `Cancelled`.
    """

    def __init__(self, *, idle_seconds: float = 600) -> None:
        """Its processes end after so long without a question, and start again for the next."""
        self._idle_seconds = idle_seconds
        self._workers = Workers(stay_warm=idle_seconds > 0)
        self._lock = threading.RLock()
        self._expiry: threading.Timer | None = None

    def debug(
        self,
        request: Request,
        *,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Outcome:
        started = time.monotonic()
        run = Run.prepare(request, cancellation, on_event)
        # Each is imported only when needed, and while the user's interpreter is importing pytest.
        if request.simulate:
            from hierdebug_core._session.simulated import debug_in_simulation

            outcome = debug_in_simulation(run)
        else:
            with self._turn(run):
                from hierdebug_core._session.real import debug_for_real

                outcome = debug_for_real(run, self._workers)
        outcome, seconds = run.account_for_model(outcome), round(time.monotonic() - started, 3)
        return run.secrets.hide(replace(outcome, stats=replace(outcome.stats, seconds=seconds)))

    def try_patch(
        self,
        request: Request,
        patch: Patch | Mapping[Path, str],
        *,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Trial:
        """Runs the request's failing tests, and a few passing ones, on a patch from an outcome or
        on new text for any number of files. That is a quick look, and verifies nothing."""
        run = Run.prepare(request, cancellation, on_event)
        with self._turn(run):
            from hierdebug_core._session.trying import try_patch

            return run.secrets.hide(try_patch(run, self._workers, patch))

    def verify_patch(
        self,
        request: Request,
        patch: Patch | Mapping[Path, str],
        *,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Outcome:
        """Takes a patch through the gate, as the answer to a `fix` or `extract` request. Only the
        tests judge it, so the outcome has no `confidence`."""
        run = Run.prepare(request, cancellation, on_event)
        with self._turn(run):
            from hierdebug_core._session.verifying import verify_patch

            return run.secrets.hide(verify_patch(run, self._workers, patch))

    def check_patch(
        self,
        request: Request,
        diff: str | bytes | None = None,
        *,
        on_event: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Outcome:
        """Takes a unified diff of any files, or else the uncommitted changes, through the gate and
        the review. The status is the gate's, and `check` has the details. No model is asked."""
        from hierdebug_core._session.checking.start import prepare_check

        started = time.monotonic()
        run, edit = prepare_check(request, diff, cancellation, on_event)
        with self._turn(run):
            from hierdebug_core._session.checking.checking import check

            outcome = check(run, self._workers, edit)
        stats = replace(outcome.stats, seconds=round(time.monotonic() - started, 3))
        return run.secrets.hide(replace(outcome, stats=stats))

    def close(self) -> None:
        """Ends all of its processes, after any question under way."""
        with self._lock:
            if self._expiry:
                self._expiry.cancel()
            self._workers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _turn(self, run: Run) -> Iterator[None]:
        with self._lock, collecting_seldom():
            if self._expiry:
                self._expiry.cancel()
            try:
                launcher = self._workers.launcher_for(run)
                with when_cancelled(run.cancellation, launcher.cancel):
                    run.say("collect", "Collecting your tests")
                    launcher.warm_up()
                    yield
                run.cancellation.check()
            except BaseException as error:
                if isinstance(error, HierdebugError) and error.slug in _HARMLESS_ERRORS:
                    self._rest()
                else:
                    # A worker may be in the middle of a job.
                    self._workers.close()
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise disk_full() from None
                if isinstance(error, HierdebugError):
                    error.args = run.secrets.hide(error.args)
                raise
            self._rest()

    def _rest(self) -> None:
        self._workers.rest()
        if self._idle_seconds > 0:
            seconds = min(self._idle_seconds, threading.TIMEOUT_MAX)
            self._expiry = threading.Timer(seconds, self.close)
            self._expiry.daemon = True
            self._expiry.start()


def debug(
    request: Request,
    *,
    on_event: Listener | None = None,
    cancellation: Cancellation | None = None,
) -> Outcome:
    """Asks one question of a new `Session`, and blocks until all of its processes have ended."""
    with Session(idle_seconds=0) as session:
        return session.debug(request, on_event=on_event, cancellation=cancellation)
