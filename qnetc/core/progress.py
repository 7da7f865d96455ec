"""The one channel of long work: it says what it is doing, and is stopped there once its time is up.

The work is also counted, in units of about a microsecond. A limit on that count gives the same result on any machine.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

Listener = Callable[[str], None]
_STEP_WORK, _LOOK_WORK = 2000, 250  # between two announcements, and between two looks at the clock, as is typical


class OutOfTimeError(Exception):
    pass


class OutOfWorkError(Exception):
    pass


@dataclass
class Meter:
    most: float = math.inf
    spent: float = 0.0


class _Channel(NamedTuple):
    listener: Listener | None = None  # set by the command line, and by the first use of a built-in piece
    prefix: str = ""
    deadline: float = math.inf  # on the monotonic clock
    meter: Meter | None = None


_SILENT = _Channel()
_channel = ContextVar("channel", default=_SILENT)


def announce(text: str) -> None:
    """Say what is being done. Raises `OutOfTimeError` past the time limit."""
    channel = _channel.get()
    if channel.listener:
        channel.listener(channel.prefix + text)
    require_time_left(_STEP_WORK)


def require_time_left(work: float = _LOOK_WORK) -> None:
    """Also counts that much work, and raises `OutOfWorkError` past the meter's limit."""
    channel = _channel.get()
    if time.monotonic() > channel.deadline:
        raise OutOfTimeError
    if meter := channel.meter:
        meter.spent += work
        if meter.spent > meter.most:
            raise OutOfWorkError


def metered_by(meter: Meter | None) -> AbstractContextManager[None]:
    """No outer meter sees the work of this block."""
    return _using(_channel.get()._replace(meter=meter))


def heard_by(listener: Listener | None) -> AbstractContextManager[None]:
    return _using(_channel.get()._replace(listener=listener))


def is_heard() -> bool:
    return _channel.get().listener is not None


def on_behalf_of(name: str) -> AbstractContextManager[None]:
    channel = _channel.get()
    return _using(channel._replace(prefix=f"{channel.prefix}{name}: "))


def within(seconds: float | None) -> AbstractContextManager[None]:
    """A time limit from now. It never extends one that is already set."""
    channel, deadline = _channel.get(), math.inf if seconds is None else time.monotonic() + seconds
    return _using(channel._replace(deadline=min(channel.deadline, deadline)))


@contextmanager
def _using(channel: _Channel) -> Iterator[None]:
    token = _channel.set(channel)
    try:
        yield
    finally:
        _channel.reset(token)
