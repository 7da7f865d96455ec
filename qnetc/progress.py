"""Who is told what long work is doing: the command line sets a listener, and Python callers have none."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)
