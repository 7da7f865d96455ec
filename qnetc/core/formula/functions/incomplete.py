"""Values of the regularised incomplete gamma and beta functions, with relative accuracy in both tails.

flint's own lose it, or turn to quadrature, at large parameters. Floats here only choose a method and its length.
"""

import math
from collections.abc import Callable

from flint import acb, arb, ctx

from qnetc.core.numerics.intervals import binades
from qnetc.core.numerics.precision import precision

Point = Callable[[], tuple[arb, arb, arb, arb]]  # x, y = 1 - x, a and b, at the working precision

_MOST_TERMS = 1 << 18


def log_beta(a: arb, b: arb) -> arb:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def gamma_tails(x: arb, a: arb) -> tuple[arb, arb]:
    """P(a, x) and Q(a, x), for x > 0."""
    if x > a + 1:
        upper = x.gamma_upper(a, regularized=1)
        return 1 - upper, upper
    # DLMF 8.5.1. The n-th term of the series is about exp(-n²/2a) at most, while n < a.
    count = ctx.prec // 2 + math.isqrt(2 * ctx.prec * int(float(a) + 1))
    count = min(count, ctx.prec // (binades(1 / x) - 1) + 2) if x < 0.25 else count  # it is also below xⁿ
    lower = (a * x.log() - x - (a + 1).lgamma()).exp() * acb(x).hypgeom([1], [a + 1], n=count).real
    return lower, 1 - lower


def beta_tail(point: Point) -> arb:
    """Iₓ(a, b), for positive x and y."""
    # Iₓ(a, b) = 1 - I_y(b, a) (DLMF 8.17.4)
    x, y, a, b = point()

    def mirror() -> tuple[arb, arb, arb, arb]:
        x, y, a, b = point()
        return y, x, b, a

    return 1 - _small_tail(mirror) if x * (b + 1) > y * (a + 1) else _small_tail(point)


def _small_tail(point: Point) -> arb:
    # Near x = 1 its series is long. That of the other tail may be shorter, even with the bits that subtracting loses.
    x, y, a, b = point()
    count = _count(x, a, b, ctx.prec)
    if count > 4 * ctx.prec:
        lost = int(min(max(0, -1.5 * float(_log_factor(x, y, a, b))), _MOST_TERMS))
        if (other := _count(y, b, a, ctx.prec + lost)) * (1 + lost // 512) < count:
            with precision(ctx.prec + lost):
                x, y, a, b = point()
                return 1 - _summed(y, x, b, a, other)
    return _summed(x, y, a, b, count)


def _log_factor(x: arb, y: arb, a: arb, b: arb) -> arb:
    return a * x.log() + b * y.log() - log_beta(a, b) - a.log()


def _summed(x: arb, y: arb, a: arb, b: arb, count: int) -> arb:
    """Iₓ(a, b) = xᵃ yᵇ/(a B(a, b)) F(a + b, 1; a + 1; x) (DLMF 8.17.8). flint bounds the terms after `count`."""
    return _log_factor(x, y, a, b).exp() * acb(x).hypgeom([a + b, 1], [a + 1], n=count).real


def _count(x: arb, a: arb, b: arb, bits: int) -> int:
    """After about this many terms, those of F(a + b, 1; a + 1; x) are below 2^-bits."""
    top, bottom, rate, count = float(a + b), float(a + 1), float(x.log()), 8
    goal = math.lgamma(top) - math.lgamma(bottom) - bits * math.log(2)
    while count < _MOST_TERMS and math.lgamma(top + count) - math.lgamma(bottom + count) + count * rate > goal:
        count += count // 2
    return count
