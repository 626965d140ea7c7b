"""The limit on CPU time."""

import signal
import sys

import pytest

from hierdebug_core._guest.processes.timers import Alarm, Stuck, cpu_limit

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="Windows has no timers")


def test_it_stops_a_loop():
    alarm = Alarm()
    with pytest.raises(Stuck), cpu_limit(0.01, alarm):
        while True:
            pass
    assert alarm.rang


def test_an_alarm_on_the_way_out_does_not_leave_the_timer_running():
    alarm, earlier = Alarm(), sys.getprofile()

    def ring_on_leaving(frame, event, _):
        if event == "call" and frame.f_code.co_name == "__exit__":
            alarm.ring(signal.SIGPROF, frame)

    try:
        with cpu_limit(60, alarm):
            sys.setprofile(ring_on_leaving)
    finally:
        sys.setprofile(earlier)
    assert (alarm.rang, signal.getitimer(signal.ITIMER_PROF)) == (False, (0, 0))
