"""FLINT's balls, and intervals with exact ends.

A ball is a midpoint with a radius, and says nothing unless it is finite. An interval is a pair of exact ends, which may
be infinite, so it can say "positive" or "at most 1". Each operation holds its result at every point of its arguments.
"""

from flint import arb, fmpq

Interval = tuple[arb, arb]

ZERO, ONE, NAN, INF, NEG_INF = arb(0), arb(1), arb.nan(), arb.pos_inf(), arb.neg_inf()
EVERYTHING: Interval = (NEG_INF, INF)
NON_NEGATIVE: Interval = (ZERO, INF)
UNIT: Interval = (arb(-1), ONE)
_HUGE = arb(2) ** 20_000


def binades(x: arb) -> int:
    """About log₂|x| for a finite ball, and at least 0. It only serves to choose a precision."""
    mantissa, exponent = x.abs_upper().man_exp()
    return max(0, int(exponent) + mantissa.bit_length())


def negated(x: arb) -> arb:
    """-x without the rounding of the unary minus."""
    return x.neg(exact=True)


def ends(x: arb) -> Interval:
    return (x.lower(), x.upper()) if x.is_finite() else EVERYTHING


def ball(limits: Interval) -> arb:
    low, high = limits
    return low.union(high) if low.is_finite() and high.is_finite() else NAN


def within(bound: arb) -> arb:
    """A ball that holds every number no larger in magnitude than some point of `bound`."""
    return arb(0, bound.abs_upper()) if bound.is_finite() else NAN


def narrower(first: arb, second: arb) -> arb:
    """The better of two enclosures of the same thing."""
    return first if not second.is_finite() or (first.is_finite() and first.rad() <= second.rad()) else second


def join(*ranges: Interval) -> Interval:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def meet(*ranges: Interval) -> Interval:
    return max(low for low, _ in ranges), min(high for _, high in ranges)


def clipped(a: Interval, limits: Interval) -> Interval:
    """The nearest points within the limits."""
    return min(max(a[0], limits[0]), limits[1]), max(min(a[1], limits[1]), limits[0])


def mirrored(limits: Interval) -> Interval:
    return negated(limits[1]), negated(limits[0])


def magnitudes(low: arb, high: arb) -> Interval:
    """The range of |x| on [low, high]."""
    return max(ZERO, low, negated(high)), max(high, negated(low))


def is_bounded(interval: Interval) -> bool:
    return interval[0].is_finite() and interval[1].is_finite()


def exact_ends(x: arb) -> Interval:
    """Like `ends`, but an exact number stays as it is, however long, and even if it is infinite."""
    if x.is_exact() and not x.is_nan():
        return x, x
    return (x.lower(), x.upper()) if x.is_finite() else (NEG_INF, INF)


def rational_ends(interval: Interval) -> tuple[fmpq, fmpq] | None:
    """Of an interval that holds this one; None unless its ends are moderate. A minute end is rounded outward."""
    if not all(end.is_finite() and abs(end) < _HUGE for end in interval):
        return None
    low, high = (
        end if end.is_zero() or abs(end) * _HUGE > 1 else ZERO if side * end < 0 else side / _HUGE
        for side, end in zip((-1, 1), interval, strict=True)
    )
    return exact_ends(low)[0].fmpq(), exact_ends(high)[1].fmpq()


def plus(a: Interval, b: Interval) -> Interval:
    return exact_ends(a[0] + b[0])[0], exact_ends(a[1] + b[1])[1]


def times(a: Interval, b: Interval) -> Interval:
    """An infinite end is no value, only a missing bound, so its product with zero is zero."""

    def product(x: arb, y: arb) -> Interval:
        if x.is_zero() or y.is_zero():
            return ZERO, ZERO
        if x.is_finite() and y.is_finite():
            return exact_ends(x * y)
        return (INF, INF) if (x > 0) == (y > 0) else (NEG_INF, NEG_INF)

    products = [product(x, y) for x in a for y in b]
    return min(low for low, _ in products), max(high for _, high in products)


def raised(a: Interval, n: int) -> Interval:
    low, high = a if n % 2 else magnitudes(*a)
    return exact_ends(low**n)[0] if low.is_finite() else low, exact_ends(high**n)[1] if high.is_finite() else high


def reciprocal(a: Interval) -> Interval:
    if a[1] <= 0 and a[0] < 0:
        low, high = reciprocal((-a[1], -a[0]))
        return -high, -low
    if not (a[0] >= 0 and a[1] > 0):
        return NEG_INF, INF
    return (1 / a[1]).lower() if a[1].is_finite() else ZERO, (1 / a[0]).upper() if a[0] > 0 else INF
