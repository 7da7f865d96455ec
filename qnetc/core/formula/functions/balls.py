"""Balls, ranges with exact ends, and lists of Taylor coefficients."""

from collections.abc import Callable

from flint import arb, arb_series

Range = tuple[arb, arb]

# Taylor coefficients from a formula. They hold on any ball, but are only tight on a very narrow one.
Taylor = Callable[[arb, int], list[arb]]

ZERO, ONE, NAN, INF, NEG_INF = arb(0), arb(1), arb.nan(), arb.pos_inf(), arb.neg_inf()
EVERYTHING: Range = (NEG_INF, INF)
NON_NEGATIVE: Range = (ZERO, INF)
UNIT: Range = (arb(-1), ONE)


def binades(x: arb) -> int:
    """About log₂|x| for a finite ball, and at least 0. It only serves to choose a precision."""
    mantissa, exponent = x.abs_upper().man_exp()
    return max(0, int(exponent) + mantissa.bit_length())


def negated(x: arb) -> arb:
    """-x without the rounding of the unary minus."""
    return x.neg(exact=True)


def ends(x: arb) -> Range:
    return (x.lower(), x.upper()) if x.is_finite() else EVERYTHING


def ball(limits: Range) -> arb:
    low, high = limits
    return low.union(high) if low.is_finite() and high.is_finite() else NAN


def within(bound: arb) -> arb:
    """A ball that holds every number no larger in magnitude than some point of `bound`."""
    return arb(0, bound.abs_upper()) if bound.is_finite() else NAN


def narrower(first: arb, second: arb) -> arb:
    """The better of two enclosures of the same thing."""
    return first if not second.is_finite() or (first.is_finite() and first.rad() <= second.rad()) else second


def join(*ranges: Range) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def meet(*ranges: Range) -> Range:
    return max(low for low, _ in ranges), min(high for _, high in ranges)


def mirrored(limits: Range) -> Range:
    return negated(limits[1]), negated(limits[0])


def magnitudes(low: arb, high: arb) -> Range:
    """The range of |x| on [low, high]."""
    return max(ZERO, low, negated(high)), max(high, negated(low))


def unknown(terms: int) -> list[arb]:
    return [NAN] * terms


def variable(x: arb, terms: int) -> arb_series:
    """The series x + t."""
    return arb_series([x, 1], prec=terms)


def listed(series: arb_series, terms: int) -> list[arb]:
    """The first coefficients, with the trailing zeros that flint leaves out."""
    if series.prec < terms:
        return unknown(terms)
    return (series.coeffs() + [ZERO] * terms)[:terms]


def product(first: list[arb], second: list[arb]) -> list[arb]:
    terms = len(first)
    return listed(arb_series(first, prec=terms) * arb_series(second, prec=terms), terms)


def stretched(coefficients: list[arb], rate: arb | int, factor: arb | int = 1) -> list[arb]:
    """The coefficients of factor·f(rate·t), from those of f(t)."""
    result = []
    for coefficient in coefficients:
        result.append(coefficient * factor)
        factor = factor * rate
    return result


def exponential(value: arb, terms: int, rate: arb | int = 1) -> list[arb]:
    """The coefficients of value·exp(rate·t)."""
    result = [value]
    for k in range(1, terms):
        result.append(result[-1] * rate / k)
    return result


def integrated(value: arb, slope: list[arb]) -> list[arb]:
    """The coefficients of f, from its value and those of f'."""
    return [value, *(coefficient / k for k, coefficient in enumerate(slope, 1))]


def differentiated(coefficients: list[arb]) -> list[arb]:
    return [k * coefficient for k, coefficient in enumerate(coefficients[1:], 1)]


def antiderivative(value: Callable[[arb], arb], slope: Callable[[arb_series], arb_series]) -> Taylor:
    """The function with this value, whose derivative is the formula `slope`."""

    def taylor(x: arb, terms: int) -> list[arb]:
        return integrated(value(x), listed(slope(variable(x, terms - 1)), terms - 1) if terms > 1 else [])

    return taylor
