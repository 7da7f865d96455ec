"""Kummer's M(a, b, x) = ₁F₁ and Gauss's F(a, b; c; x) = ₂F₁, at constant parameters.

Write Gₖ for either with k added to every parameter. Its k-th coefficient is wₖGₖ(x), where wₖ is that of its
Maclaurin series (DLMF 13.3.16, 15.5.2). From some k on every parameter is positive, and Gₖ is then easy to bound.
"""

from math import prod
from typing import Any

from flint import arb, arb_poly, ctx, fmpq

from qnetc.core.formula.functions.enclose import at_ends, at_point, by_slope, shifted, split, value_at
from qnetc.core.formula.functions.row import MAX_ORDER, NOWHERE, Parameter, ball_of, row
from qnetc.core.numerics.intervals import EVERYTHING, NEG_INF, ONE, ZERO, Interval, ball, ends, within
from qnetc.core.numerics.power_series import unknown
from qnetc.core.numerics.precision import precision

_COVERED = f"the parameters lie within ±{MAX_ORDER}, and the last is not 0, -1, -2, …"


class _Series:
    """Each parameter is an `fmpq` or a narrow ball. The last is the lower one."""

    def __init__(self, *parameters: Any) -> None:
        self.parameters, self.upper, self.lower = parameters, parameters[:-1], parameters[-1]
        self.is_gauss = len(parameters) == 3

    def raised(self, k: int) -> "_Series":
        return _Series(*(own + k for own in self.parameters))

    def positive_from(self) -> int:
        return max(0, *(1 + int(-arb(own).lower().fmpq().floor()) for own in self.parameters))

    def weights(self, count: int) -> list[arb]:
        result = [ONE]
        for k in range(count - 1):
            result.append(result[-1] * prod(own + k for own in self.upper) / ((self.lower + k) * (k + 1)))
        return result

    def value(self, x: arb) -> arb:
        if not self.is_gauss:
            return x.hypgeom_1f1(*map(arb, self.parameters))
        a, b, c = self.parameters
        gaps = {"ab": a - b, "ac": a - c, "bc": b - c, "abc": a + b - c}  # a ball cannot show that these are whole
        whole = {name: isinstance(gap, fmpq) and gap.q == 1 for name, gap in gaps.items()}
        return x.hypgeom_2f1(arb(a), arb(b), arb(c), **whole)

    def taylor(self, x: arb, terms: int) -> list[arb]:
        if terms == 1:
            return [self.value(x)]
        with precision(ctx.prec + 4 * terms):
            # The k-th derivative of the differential equation (DLMF 13.2.1, 15.10.1) gives Gₖ from the next two.
            values = [self.raised(k).value(x) for k in (terms, terms - 1)]
            for k in range(terms - 2, 0, -1):
                c, rate = self.lower + k, sum(self.upper) + 2 * k + 1 if self.is_gauss else 1
                bend = (x * (1 - x) if self.is_gauss else x) * prod(own + k + 1 for own in self.upper) / (c + 1)
                values.append(((c - rate * x) * values[-1] + bend * values[-2]) / c)
            return [w * g for w, g in zip(self.weights(terms), [self.value(x), *values[:0:-1]], strict=True)]

    def series(self, x: arb, terms: int) -> list[arb]:
        if x.is_exact():
            return at_point(self.taylor, x, terms)
        if self.is_gauss and not x.upper() < 1:
            return unknown(terms)
        length = max(terms + (2 if x.rel_accuracy_bits() > 64 else 12), self.positive_from())
        last = self.weights(length + 1)[-1]
        if not last.is_zero():
            last *= ball(self.raised(length).positive_bounds(*ends(x)))
        return shifted(at_point(self.taylor, x.mid(), length), last, within(x.rad()), terms)

    def positive_bounds(self, low: arb, high: arb) -> Interval:
        """For positive parameters. On x ≥ 0 every term of the series rises.

        If the lower parameter exceeds an upper one, the function is a mean over 0 < t < 1 of exp(xt), or of a negative
        power of 1 - xt (DLMF 13.4.1, 15.6.1), and so it rises everywhere.
        """

        def rising(start: arb, end: arb) -> Interval:
            return at_ends(self.taylor, start, end)

        if any(self.lower > own for own in self.upper):
            return rising(low, high)
        return split(ZERO, self._reflected_bounds, rising, low, high)

    def _reflected_bounds(self, low: arb, high: arb) -> Interval:
        """For x ≤ 0, from a function of a positive argument (DLMF 13.2.39, 15.8.1)."""
        *others, b = self.upper
        if self.is_gauss:
            factor = ball(((1 - low) ** -arb(others[0]), (1 - high) ** -arb(others[0])))
            reflected = ball((low / (low - 1), high / (high - 1)))
        else:
            factor, reflected = ball((low.exp(), high.exp())), ball((-low, -high))
        return ends(factor * _Series(*others, self.lower - b, self.lower).on_positive(reflected))

    def on_positive(self, x: arb) -> arb:
        """The values on the part of a ball that lies at or above 0."""
        if self.is_gauss and not x.upper() < 1:
            return unknown(1)[0]
        length = max(12, self.positive_from())
        low, high = x.lower().max(ZERO), x.upper()
        middle, last = ((low + high) / 2).mid(), ball(at_ends(self.raised(length).taylor, low, high))
        offset = ball((low - middle, high - middle))
        return shifted(at_point(self.taylor, middle, length), self.weights(length + 1)[-1] * last, offset, 1)[0]

    def bounds(self, low: arb, high: arb) -> Interval:
        if not (self.is_gauss and high >= 1):
            return by_slope(self.series, low, high) if low.is_finite() and high.is_finite() else EVERYTHING
        return split(ZERO, self.bounds, self._bounds_to_one, low, ONE)

    def _bounds_to_one(self, low: arb, high: arb) -> Interval:
        """F(1) is finite if c > a + b (DLMF 15.4.20). Past its first terms the series has one sign, so is monotone."""
        if not self.lower > sum(self.upper):
            return EVERYTHING
        head = arb_poly(self.weights(self.positive_from() + 1))
        first, last = (value_at(self.taylor, x) - head(x) for x in (low, high))
        return ends(head(ball((low, high))) + ball((first, last)))


def _of(parameters: tuple[Parameter, ...]) -> _Series:
    with precision(4 * ctx.prec):
        return _Series(*(own if isinstance(own, fmpq) else own.ball() for own in parameters))


def _series(x: arb, terms: int, *parameters: Parameter) -> list[arb]:
    return _of(parameters).series(x, terms)


def _bounds(low: arb, high: arb, *parameters: Parameter) -> Interval:
    return _of(parameters).bounds(low, high)


def _domain(*parameters: Parameter) -> Interval:
    balls = list(map(ball_of, parameters))
    if not all(abs(own) <= MAX_ORDER for own in balls) or (balls[-1].contains_integer() and not balls[-1] > 0):
        return NOWHERE
    return (NEG_INF, ONE) if len(balls) == 3 else EVERYTHING


ROWS = (
    row("hyp1f1", _series, _bounds, "a/b*hyp1f1(a + 1, b + 1, x)", _domain, "a b", _COVERED),
    row("hyp2f1", _series, _bounds, "a*b/c*hyp2f1(a + 1, b + 1, c + 1, x)", _domain, "a b c", _COVERED),
)
