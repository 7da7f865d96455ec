"""The working precision of FLINT, which is one setting for the whole process."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flint import ctx

_UNCUT = 1 << 20  # FLINT silently cuts every series at `ctx.cap` terms
_USUAL = 53, 10  # FLINT's own precision and cap
_lock = threading.RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Work with `bits` bits and uncut series, one thread at a time, and then restore the caller's settings.

    Balls enclose at any precision. But their width decides where cells end, so it must not depend on other threads.
    """
    with _lock:
        saved = ctx.prec, ctx.cap
        try:
            ctx.prec, ctx.cap = bits, _UNCUT
            yield
        finally:
            ctx.prec, ctx.cap = saved


@contextmanager
def sole_use(while_waiting: Callable[[], None]) -> Iterator[None]:
    """Keep FLINT from other threads for the whole block, which starts from the usual settings, not the caller's."""
    lock = _lock
    while not lock.acquire(timeout=0.05):
        while_waiting()
    saved = ctx.prec, ctx.cap
    try:
        ctx.prec, ctx.cap = _USUAL
        yield
    finally:
        ctx.prec, ctx.cap = saved
        lock.release()


def _renew_lock() -> None:
    """A forked process lacks the thread that may hold the lock."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_renew_lock)
