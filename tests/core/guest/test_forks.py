"""What the worker says of a fork that it had to interrupt."""

import subprocess
import sys

import pytest

from hierdebug_core._protocol.replies import Ended, JobReply
from hierdebug_core._protocol.wire import decode

# In a process of its own, since pytest's must not be forked.
SLOW_AFTER_ITS_TEST = """
import time
from types import SimpleNamespace as Fields
from hierdebug_core._guest.processes.forks import run_forked
from hierdebug_core._guest.processes.timers import Clock, cpu_limit

def work(*_):
    with cpu_limit(60):
        pass
    time.sleep(60)

batch = Fields(jobs=[Fields(patience=0.5)], jobs_a_fork=1, parallel=1)
run_forked(batch, work, 1, Clock.elapsed() + 30)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows can't fork")
def test_a_job_that_is_slow_after_its_test_times_out_and_is_no_fault():
    said = subprocess.check_output([sys.executable, "-c", SLOW_AFTER_ITS_TEST])
    (reply,) = map(decode, said.splitlines())
    assert isinstance(reply, JobReply) and isinstance(reply.body, Ended)
    assert reply.body.how == "timeout"
