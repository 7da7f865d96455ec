"""What `Expansion` and `LeadingOrders` ask of a defined function."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from flint import arb, fmpq

from qnetc.core.numerics.intervals import Interval

Stretch = tuple[fmpq, fmpq]  # closed, and perhaps a single point


class Series(NamedTuple):
    terms: list[arb]  # the k-th holds f⁽ᵏ⁾/k! at every point of a stretch
    branches: tuple[int | None, ...] = ()


class Failure(NamedTuple):
    """`kind` is that of a `Fault`. `reason` completes "solve(...) ... at x = 1"."""

    kind: str
    reason: str
    hint: str = ""


class Defined(ABC):
    @abstractmethod
    def bounds(self, stretch: Stretch, clip: str) -> Interval | Failure:
        """Of the values on the stretch. `clip` is as for `LeadingOrders`."""

    @abstractmethod
    def expand(self, at: Stretch, around: Stretch, terms: int) -> tuple[Series, Series] | None:
        """The series on a narrow stretch and on one that holds it; None unless f is shown to be smooth there.

        At each point of `around`, f has the value and the slope of an analytic function with those two series.
        """


class Analytic(Defined):
    """A function whose own series can be found."""

    @abstractmethod
    def series(self, stretch: Stretch, terms: int) -> Series | None: ...

    def expand(self, at: Stretch, around: Stretch, terms: int) -> tuple[Series, Series] | None:
        whole = self.series(around, terms)
        point = whole and (whole if at == around else self.series(at, terms))
        return (point, whole) if point and whole else None
