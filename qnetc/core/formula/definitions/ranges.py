"""The range of an integral as finite places, and the accuracy to which it is taken."""

from itertools import pairwise

from flint import ctx, fmpq

from qnetc.core.formula.defined import Definition
from qnetc.core.formula.definitions import rewriting
from qnetc.core.formula.definitions.contract import CANCELLING, LONG
from qnetc.core.formula.definitions.quadrature import Integrand, Place
from qnetc.core.formula.definitions.slices import knots_within
from qnetc.core.formula.expr import Expr

Limits = tuple[fmpq | None, fmpq | None]  # None is infinite
_FAR = fmpq(64)  # beyond this, an infinite range is in the reciprocal of the variable


def bits_for(definition: Definition, terms: int) -> int:
    return definition.bits * (2 if ctx.prec >= CANCELLING and terms > LONG else 1)


def working(bits: int) -> int:
    return bits + 80


class Range:
    """A body's range, cut where a change of variable helps."""

    def __init__(self, body: Expr) -> None:
        self._body, self._near, self._tail = body, Integrand(body), Integrand(rewriting.tail(body), is_tail=True)

    def places(self, low: fmpq | None, high: fmpq | None, without_roots: bool = False) -> list[Place]:
        """For low ≤ high."""
        start = min(-_FAR, high or 0) if low is None else low
        end = max(_FAR, low or 0) if high is None else high
        places, first = list[Place](), min(end, fmpq(1))
        if without_roots and start == 0 < end and (smooth := rewriting.without_roots(self._body, first)):
            places, start = [(Integrand(smooth), (fmpq(0), fmpq(1)))], first
        if start < end:
            places += [(self._near, piece) for piece in pairwise([start, *knots_within(self._body, (start, end)), end])]
        if low is None:
            places.append((self._tail, (1 / start, fmpq(0))))
        if high is None:
            places.append((self._tail, (fmpq(0), 1 / end)))
        return places
