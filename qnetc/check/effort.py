"""Time limits, progress and the use of all cores."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")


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
        """Results in order. NumPy releases the interpreter's lock on large arrays, so threads are enough."""

        def quietly(item: T) -> R:
            with np.errstate(all="ignore"):
                return work(item)

        self.report(text)
        results = [quietly(item) for item in items[:1]]  # alone, since it fills the caches
        if len(items) > 1:
            pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 16))
            try:
                for result in pool.map(quietly, items[1:]):
                    results.append(result)
                    self.report(f"{text}: {len(results) / len(items):.0%}")
            finally:
                pool.shutdown(cancel_futures=True)
        return results
