"""An integral whose argument stands in its limits alone."""

from collections import defaultdict, deque
from typing import NamedTuple

from flint import arb, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_contract import Analytic, Clip, Failure, Series, Stretch
from qnetc.core.formula.definition_nodes import Definition
from qnetc.core.formula.definitions import rewriting
from qnetc.core.formula.definitions.ends import plain_integral
from qnetc.core.formula.definitions.quadrature import Integrand, Quadrature
from qnetc.core.formula.definitions.ranges import Limits, Range, bits_for, lacks_integrand, working
from qnetc.core.formula.definitions.slices import (
    bounds_of,
    in_one_variable,
    orders_on,
    quick_series,
    series_of,
    simpler_end,
)
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import TIES, MathOp
from qnetc.core.numerics.intervals import ZERO, Interval, ball, ends, rational_ends, within
from qnetc.core.numerics.power_series import differentiated, integrated, product
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import simplest_between

_REMEMBERED = 256


class _Known(NamedTuple):
    ends: Limits
    value: arb
    size: arb


class Antiderivative(Analytic):
    def __init__(self, definition: Definition) -> None:
        self._definition, self._range = definition, Range(definition.body)
        self._limits = [end and in_one_variable(end) for end in (definition.low, definition.high)]
        self._moving = [
            (sign, in_one_variable(end), in_one_variable(rewriting.at(rewriting.damped(definition.body), end)))
            for sign, end in ((-1, definition.low), (1, definition.high))
            if end and end.variables
        ]
        self._known: dict[int, deque[_Known]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))  # by accuracy

    def series(self, stretch: Stretch, terms: int) -> Series | None:
        """The slope is g(b)·b' - g(a)·a', and the value follows by the mean value theorem."""
        length, middle = max(terms, 2), sum(stretch) / 2
        slope, branches = [ZERO] * (length - 1), tuple[int | None, ...]()
        for sign, limit, height in self._moving:
            end, body = series_of(limit, stretch, length), series_of(height, stretch, length - 1)
            if end is None or body is None:
                return None
            slope = [a + sign * b for a, b in zip(slope, product(body.terms, differentiated(end.terms)), strict=True)]
            branches += end.branches + body.branches
        value = self._value((middle, middle), "never", bits_for(self._definition, terms))
        if isinstance(value, Failure):
            return None
        return Series(integrated(value + slope[0] * within(arb(stretch[1] - middle)), slope)[:terms], branches)

    def bounds(self, stretch: Stretch, clip: Clip) -> Interval | Failure:
        value = self._value(stretch, clip, self._definition.bits)
        return value if isinstance(value, Failure) else ends(value)

    def _value(self, stretch: Stretch, clip: Clip, bits: int) -> arb | Failure:
        """Between the first finite ends of the limits' ranges, and a share of each of those ranges."""
        ranges = [_range_of(limit, stretch, clip) if limit else None for limit in self._limits]
        if any(limit and not found for limit, found in zip(self._limits, ranges, strict=True)):
            return Failure("doubtful", "has a limit with no finite value", "narrow the domain to leave that out")
        low, high = (next(end for end in found if end is not None) if found else None for found in ranges)
        is_empty = low is not None and ranges[0] == ranges[1] == (low, low)
        if is_empty and (failure := lacks_integrand(self._definition, stretch)):
            return failure
        is_reversed = low is not None and high is not None and low > high
        with precision(working(bits)):
            total = self._between(*((high, low) if is_reversed else (low, high)), bits)
            if isinstance(total, Failure):
                return total if stretch[0] == stretch[1] else total._replace(kind="doubtful")
            total = -total if is_reversed else total
            for found, sign in zip(ranges, (-1, 1), strict=True):
                for place in self._range.places(*found) if found else ():
                    if (share := self._share(*place)) is None:
                        return Failure("doubtful", "could not be bounded beside its limit,", "narrow the domain")
                    total += share * (-sign if found and found[0] is None else sign)
        return total

    def _between(self, low: fmpq | None, high: fmpq | None, bits: int) -> arb | Failure:
        """For low ≤ high. It adds to the widest known part, and so never subtracts one large value from another."""
        core, places = None, self._range.places(low, high)
        for known in self._known[bits]:
            if _holds((low, high), known.ends) and (core is None or _holds(known.ends, core.ends)):
                core = known
        if core:
            first, last = core.ends
            sides = [(low, first)] * (first is not None) + [(last, high)] * (last is not None)
            places = [place for side in sides for place in self._range.places(*side)]
        value, size = (core.value, core.size) if core else (ZERO, ZERO)
        if not places:
            return value
        quadrature = Quadrature(self._definition.name, (fmpq(0), fmpq(0)), bits)
        if isinstance(cover := quadrature.cover(places, size), Failure):
            return cover
        if isinstance(found := quadrature.summed(cover), Failure):
            return found
        self._known[bits].append(_Known((low, high), value + found.terms[0] + found.slack, cover.size))
        return self._known[bits][-1].value

    def _share(self, integrand: Integrand, piece: Stretch) -> arb | None:
        """Holds the integral over any part of the piece, since its bound is the integrand's times a positive weight."""
        formula = integrand.alone
        if height := quick_series(formula, piece, 1):
            return (height.terms[0] * (piece[1] - piece[0])).union(ZERO)
        cut = simplest_between(*piece)
        total = ZERO
        for side in ((piece[0], cut), (cut, piece[1])):
            if side[0] < side[1]:
                found = plain_integral(formula, side, simpler_end(side))
                if isinstance(found, Fault):
                    return None
                total += ball(found).union(ZERO)
        return total


def _holds(outer: Limits, inner: Limits) -> bool:
    is_below = outer[0] is None or inner[0] is not None and outer[0] <= inner[0]
    return is_below and (outer[1] is None or inner[1] is not None and inner[1] <= outer[1])


def _range_of(limit: Expr, stretch: Stretch, clip: Clip) -> Limits | None:
    """It may run to infinity beside an end of the stretch, as 1/x does."""
    if limit.op is MathOp.NUMBER:
        return limit.data, limit.data
    if limit.op is MathOp.POLYNOMIAL and limit.degree == 1:
        return min(map(limit.data, stretch)), max(map(limit.data, stretch))
    found = bounds_of(limit, stretch, clip)
    if not isinstance(found, Fault):
        return rational_ends(found)
    if found.kind != "unbounded" or stretch[0] == stretch[1] or any(n.op in TIES for n in ex.walk([limit])):
        return None
    orders = orders_on([limit], stretch, simpler_end(stretch))
    if isinstance(value := orders.values[limit], Fault):
        return None
    low, high = (rational_ends((end, end)) for end in orders.plain(value))
    return (low and low[0], high and high[1]) if low or high else None
