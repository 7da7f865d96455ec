"""The sine and cosine integrals, and Fresnel's. Each rises at first, and then swings ever closer about its limit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from flint import arb, arb_series, ctx, fmpq

from qnetc.core.formula.functions.elementary import power_series
from qnetc.core.formula.functions.enclose import by_integral, by_slope, increasing, shifted, split, with_parity
from qnetc.core.formula.functions.row import row
from qnetc.core.numerics.intervals import (
    NON_NEGATIVE,
    ONE,
    ZERO,
    Interval,
    binades,
    ends,
    meet,
    narrower,
    negated,
    within,
)
from qnetc.core.numerics.power_series import Taylor, exponential, integrated, listed, product, stretched, variable
from qnetc.core.numerics.precision import precision


@dataclass(frozen=True)
class _Integral:
    """On x > 0, it rises up to `turn`, and stays within 1/(rate·x) of its limit: `tail()` is (limit, rate)."""

    value: Callable[[arb], arb]
    slope: Taylor
    turn: arb
    tail: Callable[[], tuple[arb, arb]]
    is_odd: bool = True

    def taylor(self, x: arb, terms: int) -> list[arb]:
        # The phase of a large argument needs all of its bits.
        with precision(ctx.prec + min(2 * binades(x), 4096)):
            return integrated(self.value(x), self.slope(x, terms - 1) if terms > 1 else [])

    def series(self, x: arb, terms: int) -> list[arb]:
        return by_integral(self.taylor, self.slope, partial(self._bounds, self._envelope))(x, terms)

    def bounds(self, low: arb, high: arb) -> Interval:
        return self._bounds(self._swings, low, high)

    def _bounds(self, beyond: Callable[[arb, arb], Interval], low: arb, high: arb) -> Interval:
        right = partial(split, self.turn, increasing(self.taylor), beyond)
        return with_parity(right, True, low, high) if self.is_odd else right(low, high)

    def _envelope(self, low: arb, _: arb) -> Interval:
        limit, rate = self.tail()
        return ends(limit + within(1 / (rate * low)))

    def _swings(self, low: arb, high: arb) -> Interval:
        envelope = self._envelope(low, high)
        return meet(envelope, by_slope(self.series, low, high)) if high - low < 4 else envelope


def _over_x(wave: arb_series, x: arb, terms: int) -> list[arb]:
    return product(listed(wave, terms), power_series(x, terms, fmpq(-1)))


def _sinc(x: arb, terms: int) -> list[arb]:
    """sin(x)/x = ∫₀¹ cos(xt) dt, whose k-th derivative is at most 1/(k + 1)."""
    if x.mid() < 0:
        return stretched(_sinc(negated(x), terms), -1)
    if x.is_exact() and x < 2**-8:
        length = terms + (0 if x.is_zero() else ctx.prec // (binades(1 / x) - 1) + 2)
        weights = exponential(ONE, length + 2)[1:]
        maclaurin = [ZERO if k % 2 else (-1) ** (k // 2) * weight for k, weight in enumerate(weights[:-1])]
        return shifted(maclaurin, within(weights[-1]), x, terms)
    sizes = list(map(within, exponential(ONE, terms + 1)[1:]))
    with precision(ctx.prec + 12 * terms * (x < terms)):  # the k-th coefficient loses log₂(k!/xᵏ) bits
        return list(map(narrower, sizes, _over_x(variable(x, terms).sin(), x, terms))) if x > 0 else sizes


def _cosine_over_x(x: arb, terms: int) -> list[arb]:
    return _over_x(variable(x, terms).cos(), x, terms)


def _chirp(x: arb, terms: int, is_cosine: bool) -> list[arb]:
    """sin(πx²/2) or cos(πx²/2)."""
    return listed(arb_series([x * x / 2, x, 0.5], prec=terms).sin_cos_pi()[is_cosine], terms)


# |Ci + i(Si - π/2)| = |∫ₓ^∞ exp(it)/t dt| (DLMF 6.2(ii)). Along t = x + iu it is at most ∫₀^∞ exp(-u)/x du = 1/x.
_SI = _Integral(arb.si, _sinc, arb(3), lambda: (arb.pi() / 2, ONE))
_CI = _Integral(arb.ci, _cosine_over_x, arb(1.5), lambda: (ZERO, ONE), is_odd=False)
# |C + iS - (1 + i)/2| = |∫ₓ^∞ exp(iπt²/2) dt| (DLMF 7.2(iii)). Along that path it is at most ∫₀^∞ exp(-πxu) du.
_S = _Integral(arb.fresnel_s, partial(_chirp, is_cosine=False), ONE, lambda: (arb(0.5), arb.pi()))
_C = _Integral(arb.fresnel_c, partial(_chirp, is_cosine=True), ONE, lambda: (arb(0.5), arb.pi()))

ROWS = (
    row("si sinintegral sinint", _SI.series, _SI.bounds, "sin(x)/x"),
    row("ci cosintegral cosint", _CI.series, _CI.bounds, "cos(x)/x", lambda: NON_NEGATIVE),
    row("fresnels", _S.series, _S.bounds, "sinpi(x^2/2)"),
    row("fresnelc", _C.series, _C.bounds, "cospi(x^2/2)"),
)
