"""What `Expansion` and `LeadingOrders` ask of a defined function."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from flint import arb, arb_poly, fmpq

from qnetc.core.numerics.intervals import ZERO, Interval, within

Stretch = tuple[fmpq, fmpq]  # closed, and perhaps a single point
Clip = Literal["never", "partly", "always"]  # see `LeadingOrders`
FaultKind = Literal["undefined", "doubtful", "unbounded", "tied", "unsettled"]  # see `Fault`
LONG = 8  # a series of more terms is for a cell's polynomial, and is worth more work than plain bounds are
CANCELLING = 512  # a caller that asks for such a series with this many bits has seen its terms cancel


class Series(NamedTuple):
    terms: list[arb]  # the k-th holds f⁽ᵏ⁾/k! at every point of a stretch
    branches: tuple[int | None, ...] = ()


class Failure(NamedTuple):
    """`kind` is that of a `Fault`. `reason` completes "solve(...) ... at x = 1"."""

    kind: FaultKind
    reason: str
    hint: str = ""


class Approximation(NamedTuple):
    """On a stretch, f is within `slack` of a polynomial P about its middle, and f' is within `tilt` of P'."""

    terms: list[arb]
    slack: arb
    tilt: arb

    def expand(self, stretch: Stretch, at: Stretch, around: Stretch, terms: int) -> tuple[Series, Series]:
        """P(u) + α + β·(u - at) has the value and the slope of f at any one point, for some α and β in the balls."""
        level = self.slack + self.tilt * within(arb(max(around[1] - at[0], at[1] - around[0])))

        def series(part: Stretch, rest: arb) -> Series:
            centre = sum(part) / 2
            moved = arb_poly(self.terms)(arb_poly([centre - sum(stretch) / 2, 1]))
            spread = moved(arb_poly([within(arb(part[1] - centre)), 1]))
            return Series(((spread + arb_poly([rest, self.tilt])).coeffs() + [ZERO] * terms)[:terms])

        return series(at, level), series(around, 2 * level)


class Defined(ABC):
    @abstractmethod
    def bounds(self, stretch: Stretch, clip: Clip) -> Interval | Failure:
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
