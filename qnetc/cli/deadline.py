"""A time limit that also stops work which never looks at the clock, such as the enclosure of a hard target."""

import signal
import threading
from collections.abc import Callable

from qnetc.report import OUT_OF_TIME, Report

_GRACE_SECONDS = 1.0  # work that does look at the clock stops first, and keeps what it has found
_LONGEST_SECONDS = 1e8


class _Alarm(BaseException):
    """Not an Exception, so that no handler takes it for a failure of the model."""


def within(seconds: float | None, work: Callable[[], Report]) -> Report:
    has_alarm = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if seconds is None or not seconds < _LONGEST_SECONDS or not has_alarm:
        return work()

    def ring(*_: object) -> None:
        raise _Alarm

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds + _GRACE_SECONDS)
    try:
        return work()
    except _Alarm:
        return Report("undecided", message=OUT_OF_TIME)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
