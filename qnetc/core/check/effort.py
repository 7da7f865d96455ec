"""Time limits, progress and the use of all cores."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from qnetc.core.check.workers import in_parallel, usable_cores

T = TypeVar("T")
R = TypeVar("R")
_SECONDS_WORTH_WORKERS = 0.5


class OutOfTimeError(Exception):
    pass


@dataclass
class Effort:
    deadline: float | None = None  # on the monotonic clock
    listener: Callable[[str], None] | None = None

    def report(self, text: str) -> None:
        """Say what is being done, and stop if the time is up."""
        if self.listener:
            self.listener(text)
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise OutOfTimeError

    def map(self, work: Callable[[T], R], items: Sequence[T], text: str) -> list[R]:
        """Results in order, the same on any number of cores."""
        self.report(text)
        start = time.monotonic()
        results, rest = [work(item) for item in items[:1]], items[1:]  # alone, since it fills the caches
        is_long = (time.monotonic() - start) * len(rest) > _SECONDS_WORTH_WORKERS
        workers = min(usable_cores(), len(rest)) if is_long else 1
        with closing(in_parallel(work, rest, workers) if workers > 1 else (work(item) for item in rest)) as others:
            for result in others:
                results.append(result)
                self.report(f"{text}: {len(results) / len(items):.0%}")
        return results
