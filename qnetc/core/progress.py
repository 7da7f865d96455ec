"""The one channel of long work: it says what it is doing, and is stopped there once its time is up."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple

Listener = Callable[[str], None]


class OutOfTimeError(Exception):
    pass


class _Channel(NamedTuple):
    listener: Listener | None = None  # the command line sets one, and Python callers have none
    prefix: str = ""
    deadline: float = math.inf  # on the monotonic clock


_SILENT = _Channel()
_channel = ContextVar("channel", default=_SILENT)


def announce(text: str) -> None:
    """Say what is being done. Raises `OutOfTimeError` past the time limit."""
    channel = _channel.get()
    if channel.listener:
        channel.listener(channel.prefix + text)
    require_time_left()


def require_time_left() -> None:
    if time.monotonic() > _channel.get().deadline:
        raise OutOfTimeError


def heard_by(listener: Listener | None) -> AbstractContextManager[None]:
    return _using(_channel.get()._replace(listener=listener))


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
