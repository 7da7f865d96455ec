"""A time limit that also stops work which never looks at the clock."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_GRACE_SECONDS = 1.0  # work that does look at the clock stops first, and keeps what it has found
_LONGEST_SECONDS = 1e8


class Alarm(BaseException):
    """Not an Exception, so that no handler takes it for a failure of the model."""


@contextmanager
def alarm_after(seconds: float | None) -> Iterator[None]:
    """Raises `Alarm` in the block, where the platform and the thread have alarms."""
    has_alarm = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if seconds is None or not seconds < _LONGEST_SECONDS or not has_alarm:
        yield
        return

    def ring(*_: object) -> None:
        raise Alarm

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds + _GRACE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
