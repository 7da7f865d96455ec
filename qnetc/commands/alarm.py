"""A time limit that also stops work which never looks at the clock."""

import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_GRACE_SECONDS = 1.0  # work that does look at the clock stops first, and keeps what it has found
_LONGEST_SECONDS = 1e8


class Alarm(BaseException):
    """Not an Exception, so that no handler takes it for a failure of the model."""


@contextmanager
def alarm_after(seconds: float | None) -> Iterator[None]:
    """Raises `Alarm` in the block, where the platform and the thread have alarms and nobody else uses them."""
    has_alarm = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    is_free = has_alarm and signal.getsignal(signal.SIGALRM) in (signal.SIG_DFL, signal.SIG_IGN)
    if seconds is None or not seconds < _LONGEST_SECONDS or not is_free:
        yield
        return

    depth = _imports_under_way(sys._getframe())

    def ring(_: int, frame: FrameType | None) -> None:
        if _imports_under_way(frame) <= depth:  # half an import would break the caller's next command
            raise Alarm

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds + _GRACE_SECONDS, _GRACE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _imports_under_way(frame: FrameType | None) -> int:
    return sum("importlib._bootstrap" in caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
