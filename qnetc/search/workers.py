"""Work shared among all cores. It takes processes: on arrays this small, threads only queue for the interpreter."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from qnetc.core.progress import announce, metered_by, require_time_left

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 16
_SECONDS_WORTH_WORKERS = 0.5
_SECONDS_BETWEEN_LOOKS = 0.2  # at the clock


def map_on_all_cores(work: Callable[[T], R], items: Sequence[T], text: str) -> list[R]:
    """Results in order, the same on any number of cores. The caller counts the work, since other processes cannot."""
    announce(text)
    with metered_by(None):
        return _mapped(work, items, text)


def _mapped(work: Callable[[T], R], items: Sequence[T], text: str) -> list[R]:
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
    """Workers inherit their work by fork, which is safe only on Linux. A daemon may have no children.

    A thread other than the main one has siblings at work, whose locks a fork would copy while they are held.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if sys.platform != "linux" or multiprocessing.current_process().daemon or not is_main:
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


def _in_parallel(work: Callable[[T], R], items: Sequence[T], workers: int) -> Generator[R, None, None]:
    """Results in order. Closing the generator kills the workers.

    Each has a pipe of its own and shares no lock, so that whoever dies, at any moment, leaves nobody waiting.
    """
    processes: list[BaseProcess] = []
    pipes: list[Connection] = []
    try:
        for _ in range(workers):
            ours, theirs = multiprocessing.Pipe()
            pipes.append(ours)
            processes.append(multiprocessing.get_context("fork").Process(target=_serve, args=(work, items, theirs)))
            with theirs:
                _start(processes[-1])
        for has_failed, result in _outcomes(pipes, len(items)):
            if has_failed:
                raise result
            yield result
    finally:
        started = [process for process in processes if process.pid]
        for process in started:
            process.kill()
        for process in started:
            process.join()
        for pipe in pipes:
            pipe.close()


def _start(process: BaseProcess) -> None:
    """Ctrl-C is the parent's to handle, so the worker has it blocked from birth."""
    process.daemon = True  # Python's exit then ends it, rather than wait for it
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        # Python warns of a fork beside threads. Those are the runtimes', which no worker uses.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _outcomes(pipes: list[Connection], count: int) -> Iterator[tuple[bool, Any]]:
    """In order. Whichever worker is idle gets the next item."""
    waiting, idle = iter(range(count)), pipes
    busy: dict[Connection, int] = {}
    done: dict[int, tuple[bool, Any]] = {}
    for k in range(count):
        while k not in done:
            try:
                for pipe, item in zip(idle, waiting, strict=False):
                    pipe.send(item)
                    busy[pipe] = item
                ready = wait(list(busy), _SECONDS_BETWEEN_LOOKS)
                idle = [pipe for pipe in busy if pipe in ready]
                done.update({busy.pop(pipe): pipe.recv() for pipe in idle})
            except (EOFError, OSError):
                raise MemoryError("a worker process was killed, as happens when memory runs out") from None
            require_time_left()
        yield done.pop(k)


def _serve(work: Callable[[T], R], items: Sequence[T], pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the caller's handler is not for workers
    threading.Thread(target=_end_with_parent, daemon=True).start()
    while True:
        item = items[pipe.recv()]
        try:
            pipe.send((False, work(item)))
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send((True, error))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
