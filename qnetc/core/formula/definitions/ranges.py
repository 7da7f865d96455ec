"""The range of an integral as finite places, and the accuracy to which it is taken."""

from itertools import pairwise

from flint import ctx, fmpq

from qnetc.core.formula.bounds import SIDES
from qnetc.core.formula.definition_contract import CANCELLING, LONG, Failure, Stretch
from qnetc.core.formula.definition_nodes import BOUND, Definition
from qnetc.core.formula.definitions import rewriting
from qnetc.core.formula.definitions.quadrature import Integrand, Place
from qnetc.core.formula.definitions.slices import Body, knots_within
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault, beside

Limits = tuple[fmpq | None, fmpq | None]  # None is infinite
_FAR = fmpq(64)  # beyond this, an infinite range is in the reciprocal of the variable


def bits_for(definition: Definition, terms: int) -> int:
    return definition.bits * (2 if ctx.prec >= CANCELLING and terms > LONG else 1)


def working(bits: int) -> int:
    return bits + 80


def lacks_integrand(definition: Definition, stretch: Stretch) -> Failure | None:
    """For an integral whose limits meet on the stretch. It is 0 only if the integrand is defined beside that limit."""
    limit = definition.low or definition.high
    if definition.is_split or not limit:
        return None
    body, faults = Body(rewriting.at(definition.body, limit + BOUND)).along(0, stretch), []
    for side in SIDES:
        found = body if isinstance(body, Fault) else beside([body], fmpq(0), side).values[body]
        if not isinstance(found, Fault) or found.kind == "unbounded":
            return None
        faults.append(found.kind)
    if faults == ["undefined", "undefined"]:
        return Failure(
            "undefined", "has an integrand that is undefined at its limits,", "change the limits or the domain"
        )
    is_limit = stretch[0] == stretch[1] and not definition.is_constant  # of the integrals beside this one point
    return None if is_limit else Failure("doubtful", "may have no integrand at its limits,", "narrow the domain")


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
