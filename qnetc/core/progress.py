"""Who is told what long work is doing: the command line sets a listener, and Python callers have none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str], None]
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(text: str) -> None:
    """Report progress. A listener that keeps a time limit stops the work by raising."""
    if hear := listener.get():
        hear(text)


@contextmanager
def heard_by(hear: Listener) -> Iterator[None]:
    token = listener.set(hear)
    try:
        yield
    finally:
        listener.reset(token)
