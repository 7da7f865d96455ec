"""From formulas that are tight at points to enclosures that are tight on wide balls and intervals."""

from collections.abc import Callable

from flint import arb, arb_poly, ctx

from qnetc.core.numerics.intervals import (
    EVERYTHING,
    NAN,
    ZERO,
    Interval,
    ball,
    ends,
    join,
    meet,
    mirrored,
    narrower,
    within,
)
from qnetc.core.numerics.power_series import Taylor, integrated, unknown
from qnetc.core.numerics.precision import precision

IntervalExtension = Callable[[arb, arb], Interval]  # from the ends of an interval to bounds of f on it


def at_point(taylor: Taylor, x: arb, terms: int) -> list[arb]:
    """Evaluate at an exact point, with more bits while cancellation spoils the result."""
    if not x.is_finite():
        return unknown(terms)
    goal = ctx.prec
    for factor in (1, 2, 4, 12):
        with precision(factor * (goal + 64)):
            result = taylor(x, terms)
        if result[0].rel_accuracy_bits() >= goal and 4 * min(map(arb.rel_accuracy_bits, result)) >= 3 * goal:
            break
    return result


def value_at(taylor: Taylor, x: arb) -> arb:
    return at_point(taylor, x, 1)[0]


def hull(first: list[arb], second: list[arb]) -> list[arb]:
    return [ball(pair) for pair in zip(first, second, strict=True)]


def by_ends(taylor: Taylor) -> Taylor:
    """Series of a function whose derivatives are all monotone, so that each lies between its values at the ends."""

    def series(x: arb, terms: int) -> list[arb]:
        if x.is_exact():
            return at_point(taylor, x, terms)
        return hull(at_point(taylor, x.lower(), terms), at_point(taylor, x.upper(), terms))

    return series


def by_ends_and(turn: arb, taylor: Taylor) -> Taylor:
    """Series of a function whose derivatives are all monotone on either side of the exact point `turn`."""

    def series(x: arb, terms: int) -> list[arb]:
        result = by_ends(taylor)(x, terms)
        if x.is_exact() or x.lower() >= turn or x.upper() <= turn:
            return result
        return hull(result, at_point(taylor, turn, terms))

    return series


def shifted(coefficients: list[arb], last: arb, offset: arb, terms: int) -> list[arb]:
    """Coefficients at m + offset, from the first N ≥ terms at m and an enclosure of the next on the way there."""
    if not (last.is_finite() and all(map(arb.is_finite, coefficients))):
        return unknown(terms)
    # Taylor's theorem for f⁽ᵏ⁾: c_k(m + t) = Σ_{j<N} C(j, k) c_j(m) t^(j-k) + C(N, k) c_N(ζ) t^(N-k).
    moved = arb_poly([*coefficients, last])(arb_poly([offset, 1]))
    return (moved.coeffs() + [ZERO] * terms)[:terms]


def by_centre(taylor: Taylor, rough: Taylor) -> Taylor:
    """Series from a longer expansion at the midpoint, whose remainder needs only `rough` enclosures on the ball."""

    def series(x: arb, terms: int) -> list[arb]:
        if x.is_exact():
            return at_point(taylor, x, terms)
        length = terms + (2 if x.rel_accuracy_bits() > 64 else 12)
        direct = rough(x, length + 1)
        centred = shifted(at_point(taylor, x.mid(), length), direct[length], within(x.rad()), terms)
        return list(map(narrower, centred, direct))

    return series


def by_integral(taylor: Taylor, slope: Taylor, bounds: IntervalExtension) -> Taylor:
    """`by_centre`, with its rough enclosures from bounds of the value and enclosures of the derivative's series."""
    return by_centre(taylor, lambda x, terms: integrated(ball(bounds(*ends(x))), slope(x, terms - 1)))


def increasing(taylor: Taylor, limits: Interval = EVERYTHING) -> IntervalExtension:
    """Bounds of an increasing function with range `limits`, which stand in where an end has no finite value."""
    return lambda low, high: meet(limits, (ends(value_at(taylor, low))[0], ends(value_at(taylor, high))[1]))


def decreasing(taylor: Taylor, limits: Interval = EVERYTHING) -> IntervalExtension:
    return lambda low, high: increasing(taylor, limits)(high, low)


def at_ends(taylor: Taylor, low: arb, high: arb) -> Interval:
    """The least range that holds the values at both ends."""
    return join(ends(value_at(taylor, low)), ends(value_at(taylor, high)))


def by_slope(series: Taylor, low: arb, high: arb) -> Interval:
    """Bounds on a short interval: the values at its ends if the slope keeps its sign, else the series' own."""
    value, slope = series(ball((low, high)), 2)
    if slope > 0 or slope < 0:
        return join(ends(series(low, 1)[0]), ends(series(high, 1)[0]))
    return ends(value)


def split(point: arb, left: IntervalExtension, right: IntervalExtension, low: arb, high: arb) -> Interval:
    """Bounds from one rule up to an exact point and another from there on."""
    if low >= point:
        return right(low, high)
    return left(low, high) if high <= point else join(left(low, point), right(point, high))


def with_parity(right: IntervalExtension, is_odd: bool, low: arb, high: arb) -> Interval:
    """Extend bounds on x ≥ 0 to an odd or an even function."""

    def left(start: arb, end: arb) -> Interval:
        result = right(*mirrored((start, end)))
        return mirrored(result) if is_odd else result

    return split(ZERO, left, right, low, high)


def bracket(slope: Callable[[arb], arb], low: arb, high: arb) -> Interval:
    """Narrow [low, high], keeping the least point of a function that falls and then rises."""
    if slope(low) >= 0:
        return low, low
    if slope(high) <= 0:
        return high, high
    for _ in range(16):
        middle = ((low + high) / 2).mid()
        sign = slope(middle) if low < middle < high else NAN
        if sign < 0:
            low = middle
        elif sign > 0:
            high = middle
        else:
            break
    return low, high
