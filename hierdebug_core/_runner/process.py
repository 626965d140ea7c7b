"""One process of the user's interpreter running our guest, with its own temporary folder."""

import contextlib
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hierdebug_core._cancellation import Cancellation
from hierdebug_core._errors import HierdebugError
from hierdebug_core._protocol.wire import Message, decode
from hierdebug_core._runner.copy.private_copy import PrivateCopy
from hierdebug_core._runner.interpreter import activation
from hierdebug_core._runner.room import new_scratch, require_room
from hierdebug_core._settings import KEY_VARIABLE

if sys.platform == "win32":
    from hierdebug_core._guest.processes import windows_job

    _close_lifeline = windows_job.close
else:
    _close_lifeline = os.close

_LAUNCHER = Path(__file__).parent.parent / "_guest" / "launch.py"
_POLL_SECONDS = 0.05


class Died(Exception):
    """The process ended, or was silent for longer than it may be."""

    def __init__(self, *, silent: bool) -> None:
        super().__init__()
        self.silent = silent


class GuestProcess:
    def __init__(
        self, copy: PrivateCopy, folder: Path, env: Mapping[str, str], cancellation: Cancellation
    ) -> None:
        self._copy = copy
        self._cancellation = cancellation
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._lifelines: list[int] = []
        # Windows has no supervisor to remove it, but the copy has its cleaner.
        self.scratch = new_scratch(copy.folder if sys.platform == "win32" else None)
        self._log = self.scratch / "log"
        try:
            self._process = self._start(copy.path_of(folder), env)
        except OSError as error:
            self.let_go()
            shutil.rmtree(self.scratch, ignore_errors=True)
            require_room()
            raise HierdebugError(
                f"{copy.python} can't be started: {error.strerror}. Check it, or name another "
                "interpreter with --python.",
                slug="no-python",
            ) from None
        threading.Thread(target=self._read, name="hierdebug-guest", daemon=True).start()

    @property
    def is_alive(self) -> bool:
        """For one that has answered all that it was asked, and so has nothing to say."""
        return self._process.poll() is None and self._messages.empty() and self.scratch.is_dir()

    def send(self, message: Message) -> None:
        assert self._process.stdin
        # If the process has died, `receive` says so.
        with contextlib.suppress(OSError):
            self._process.stdin.write(self._copy.encode(message))
            self._process.stdin.flush()

    def receive(self, patience: float) -> Message:
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            self._cancellation.check()
            try:
                line = self._messages.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if not line:
                self._cancellation.check()
                raise Died(silent=False)
            # A `sitecustomize` or a wrapper script can print before the guest takes over.
            with contextlib.suppress(ValueError):
                return decode(self._copy.without_prefix(line))
        raise Died(silent=True)

    def output(self) -> str:
        """The end of what pytest and the user's code have printed."""
        with contextlib.suppress(OSError), self._log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 8000))
            return self._copy.without_prefix(log.read()).decode(errors="replace")
        return ""

    def forget_output(self) -> None:
        with contextlib.suppress(OSError):
            os.truncate(self._log, 0)

    def stop_waiting(self) -> None:
        """Has `receive` take the process for dead. Any thread may call it."""
        self._messages.put(b"")

    def let_go(self) -> None:
        """Has the supervisor end everything, without waiting. Any thread may call it."""
        with contextlib.suppress(IndexError):
            _close_lifeline(self._lifelines.pop())

    def close(self, *, grace: float = 0) -> None:
        """Ends the process and all that it started, after `grace` seconds to end by itself."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        deadline = time.monotonic() + grace
        with contextlib.suppress(queue.Empty):
            while grace and self._messages.get(timeout=max(deadline - time.monotonic(), 0)):
                pass
        self.let_go()
        # `wait` doubles its naps, and so would take twice as long as the process does to end.
        deadline = time.monotonic() + 0.5
        while self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.002)
        if self._process.poll() is None:
            self._kill_tree()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _start(self, folder: Path, env: Mapping[str, str]) -> subprocess.Popen[bytes]:
        python, relocate = self._copy.python, self._copy.in_text
        temporary = self.scratch / "import"
        temporary.mkdir()
        environment = {
            # The key is for the model's endpoint, and no business of the tests.
            **{n: relocate(text) for n, text in os.environ.items() if n != KEY_VARIABLE},
            **{name: relocate(text) for name, text in activation(python).items()},
            # macOS otherwise ends a fork that calls its frameworks, as urllib does for proxies.
            "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
            # The copy shares the project's repository, whose index `git status` would rewrite.
            "GIT_OPTIONAL_LOCKS": "0",
            **{name: relocate(text) for name, text in env.items()},
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self.scratch / "hypothesis"),
            "COVERAGE_FILE": str(self.scratch / "coverage"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PY_COLORS": "0",
            # Keeps `pytest --hierdebug` off, here and in any pytest that a test starts.
            "HIERDEBUG_GUEST": "1",
        }
        bytecode = "drop" if sys.dont_write_bytecode else "keep"
        with contextlib.ExitStack() as ours_to_close:
            options: dict[str, Any]
            if sys.platform == "win32":
                lifeline = windows_job.create(str(self.scratch))
                self._lifelines.append(lifeline)
                # Ctrl-C is for the host, which then cancels.
                options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
            else:
                lifeline, our_end = os.pipe()
                self._lifelines.append(our_end)
                ours_to_close.callback(os.close, lifeline)
                options = {"pass_fds": [lifeline], "start_new_session": True}
            return subprocess.Popen(
                [python, _LAUNCHER, self.scratch, str(lifeline), bytecode],
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=ours_to_close.enter_context(self._log.open("ab")),
                **options,
            )

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._messages.put(line)
        self._messages.put(b"")

    def _kill_tree(self) -> None:
        import psutil

        with contextlib.suppress(psutil.Error):
            for descendant in psutil.Process(self._process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    descendant.kill()
        self._process.kill()
        self._process.wait()
