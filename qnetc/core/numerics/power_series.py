"""Truncated power series, as lists of balls: the k-th holds f⁽ᵏ⁾/k!."""

from collections.abc import Callable

from flint import arb, arb_series

from qnetc.core.numerics.intervals import NAN, ZERO

# Taylor coefficients from a formula. They hold on any ball, but are only tight on a very narrow one.
Taylor = Callable[[arb, int], list[arb]]


def unknown(terms: int) -> list[arb]:
    return [NAN] * terms


def variable(x: arb, terms: int) -> arb_series:
    """The series x + t."""
    return arb_series([x, 1], prec=terms)


def coefficients(series: arb_series) -> list[arb]:
    known = series.coeffs()
    return known + [ZERO] * (series.prec - len(known))


def listed(series: arb_series, terms: int) -> list[arb]:
    """The first coefficients, with the trailing zeros that flint leaves out."""
    if series.prec < terms:
        return unknown(terms)
    return (series.coeffs() + [ZERO] * terms)[:terms]


def product(first: list[arb], second: list[arb]) -> list[arb]:
    terms = len(first)
    return listed(arb_series(first, prec=terms) * arb_series(second, prec=terms), terms)


def stretched(series: list[arb], rate: arb | int, factor: arb | int = 1) -> list[arb]:
    """The coefficients of factor·f(rate·t), from those of f(t)."""
    result = []
    for coefficient in series:
        result.append(coefficient * factor)
        factor = factor * rate
    return result


def exponential(value: arb, terms: int, rate: arb | int = 1) -> list[arb]:
    """The coefficients of value·exp(rate·t)."""
    result = [value]
    for k in range(1, terms):
        result.append(result[-1] * rate / k)
    return result


def exponentiated(value: arb, logarithm: list[arb]) -> list[arb]:
    """The coefficients of f, from its value and those of log|f|."""
    terms = len(logarithm)
    return [value * c for c in listed(arb_series([ZERO, *logarithm[1:]], prec=terms).exp(), terms)]


def integrated(value: arb, slope: list[arb]) -> list[arb]:
    """The coefficients of f, from its value and those of f'."""
    return [value, *(coefficient / k for k, coefficient in enumerate(slope, 1))]


def differentiated(series: list[arb]) -> list[arb]:
    return [k * coefficient for k, coefficient in enumerate(series[1:], 1)]


def antiderivative(value: Callable[[arb], arb], slope: Callable[[arb_series], arb_series]) -> Taylor:
    """The function with this value, whose derivative is the formula `slope`."""

    def taylor(x: arb, terms: int) -> list[arb]:
        return integrated(value(x), listed(slope(variable(x, terms - 1)), terms - 1) if terms > 1 else [])

    return taylor
