"""Work shared among all cores. It takes processes: on arrays this small, threads only queue for the interpreter."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

from qnetc.core.progress import announce

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 16
_SECONDS_WORTH_WORKERS = 0.5
_inherited: dict[str, Any] = {}  # filled only in a worker


def map_on_all_cores(work: Callable[[T], R], items: Sequence[T], text: str) -> list[R]:
    """Results in order, the same on any number of cores."""
    announce(text)
    start = time.monotonic()
    results, rest = [work(item) for item in items[:1]], items[1:]  # alone, since it fills the caches
    is_long = (time.monotonic() - start) * len(rest) > _SECONDS_WORTH_WORKERS
    workers = min(usable_cores(), len(rest)) if is_long else 1
    with closing(_in_parallel(work, rest, workers) if workers > 1 else (work(item) for item in rest)) as others:
        for result in others:
            results.append(result)
            announce(f"{text}: {len(results) / len(items):.0%}")
    return results


def usable_cores() -> int:
    """Workers inherit their work by fork, which is safe only on Linux. A daemon may have no children."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


def _in_parallel(work: Callable[[T], R], items: Sequence[T], workers: int) -> Generator[R, None, None]:
    """Results in order. Closing the generator ends the workers."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (work, items))
    try:
        # Python warns of a fork beside threads. Those are the runtimes', which no worker uses.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            results = pool.map(_do, range(len(items)))
        yield from results
    except BrokenExecutor:  # the system killed a worker
        raise MemoryError from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[T], R], items: Sequence[T]) -> None:
    _inherited.update(work=work, items=items)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _do(k: int) -> Any:
    return _inherited["work"](_inherited["items"][k])
