"""Runs of one model, with all that they have shown so far. An input on which the model fails is a witness."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from qnetc.errors import InputError, Place, QnetcError
from qnetc.runtime.observe import Observation
from qnetc.runtime.sessions import Runner


class _RowFailedError(Exception):
    pass


class Trials:
    """`report` is called before each run, and may stop the work by raising `passing`."""

    def __init__(self, run: Runner, label: str, report: Callable[[str], None], passing: type[Exception]) -> None:
        self._run, self._label, self._report, self._passing = run, label, report, passing
        self.seen = Observation()
        self.failure = ""  # what the runtime said at the witness

    def add(self, work: Callable[[Runner], Observation]) -> None:
        with self.failing_as_bad_input():
            try:
                self.seen |= work(self._watched)
            except _RowFailedError as failed:
                row, self.failure = failed.args
                self.seen = Observation(math.inf, math.inf, math.inf, row, row)

    @contextmanager
    def failing_as_bad_input(self) -> Iterator[None]:
        """For a failure that no single input explains, such as outputs of the wrong shape."""
        try:
            yield
        except (QnetcError, MemoryError, self._passing):
            raise
        except Exception as error:  # a runtime's exceptions share no base of their own
            raise InputError(f"the model cannot be run on a batch of points: {error}", Place(self._label)) from None

    def _watched(self, x: np.ndarray) -> np.ndarray:
        self._report("running the model")
        try:
            return self._run(x)
        except MemoryError:
            raise
        except Exception:
            while len(x) > 1:
                first, second = np.array_split(x, 2)
                x = first if self._failure(first) else second
            if len(x) and (failure := self._failure(x)):
                raise _RowFailedError(x[0].tolist(), failure) from None
            raise

    def _failure(self, x: np.ndarray) -> str:
        try:
            self._run(x)
        except Exception as error:
            return " ".join(str(error).split())[-200:] or type(error).__name__
        return ""
