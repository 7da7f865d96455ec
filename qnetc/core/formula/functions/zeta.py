"""The zeta functions of Riemann and of Hurwitz."""

from functools import partial

from flint import arb, ctx, fmpq

from qnetc.core.formula.functions.derivatives import with_derivatives
from qnetc.core.formula.functions.elementary import power_series
from qnetc.core.formula.functions.enclose import by_centre, by_ends, by_slope, decreasing
from qnetc.core.formula.functions.row import NOWHERE, Parameter, ball_of, row
from qnetc.core.numerics.intervals import (
    EVERYTHING,
    INF,
    NON_NEGATIVE,
    ONE,
    Interval,
    ends,
    meet,
    plus,
    reciprocal,
    within,
)
from qnetc.core.numerics.power_series import exponential, listed, stretched, unknown, variable

_LEAST = -1024  # ζ leaves the range of float64 at about -260
_RADIUS = 4
_ONE = fmpq(1)


def _term(base: arb, x: arb, terms: int) -> list[arb]:
    """base⁻ˣ."""
    return exponential((-x * base.log()).exp(), terms, -base.log())


def _hurwitz(x: arb, terms: int, q: Parameter) -> list[arb]:
    """ζ(x, q) = Σ (q + j)⁻ˣ over j ≥ 0. The first term stands apart, as for q = 1 it swamps those of the slopes."""
    start = ball_of(q)
    if not (x > 1 or x < 1):
        return unknown(terms)
    if x > ctx.prec * (start + 2):
        # Within 1 of x, the terms from j = 2 sum to at most p¹⁻ˣ + ∫ₚ^∞ t¹⁻ˣ dt ≤ 2p¹⁻ˣ, where p = q + 2 ≤ x - 2.
        # By Cauchy's estimate, so does each of their coefficients.
        tail = within(2 * (start + 2) * _term(start + 2, x, 1)[0])
        rest = [c + tail for c in _term(start + 1, x, terms)]
    else:
        rest = listed(variable(x, terms).zeta(start + 1), terms)
    return [a + b for a, b in zip(_term(start, x, terms), rest, strict=True)]


def _hurwitz_series(x: arb, terms: int, q: Parameter) -> list[arb]:
    # For q ≥ 1, every term is completely monotone.
    return by_ends(partial(_hurwitz, q=q))(x, terms)


def _hurwitz_bounds(low: arb, high: arb, q: Parameter) -> Interval:
    return decreasing(partial(_hurwitz, q=q), NON_NEGATIVE)(low, high)


def _riemann(x: arb, terms: int) -> list[arb]:
    # flint reflects a negative argument, which cancels beside 0.
    result = listed(variable(x, terms).zeta(), terms) if x < -0.5 else _hurwitz(x, terms, _ONE)
    return [arb(-0.5), *result[1:]] if x.is_zero() else result  # DLMF 25.6.1


def _regular_size(low: arb, radius: int) -> arb:
    """A bound on |ζ(z) - 1/(z - 1)| within `radius` of [low, 1]."""
    # It is 1/2 + i ∫₀^∞ ((1 + it)⁻ᶻ - (1 - it)⁻ᶻ)/(exp(2πt) - 1) dt (DLMF 25.11.29). By the mean value inequality the
    # difference is at most 2t|z| exp(π|Im z|/2) (1 + t)ᵖ, for any p ≥ max(0, -1 - Re z). Further,
    # t/(exp(2πt) - 1) ≤ exp(-πt)/2π, and ∫₀^∞ (1 + t)ᵖ exp(-πt) dt ≤ exp(π) Γ(p + 1)/π^(p+1).
    reach, pi = max(ONE, low.abs_upper()) + radius, arb.pi()
    return 0.5 + reach * (pi * (1 + radius / 2)).exp() * reach.gamma() / pi ** (reach + 1)  # p = reach - 1


def _rough_left(x: arb, terms: int) -> list[arb]:
    # Cauchy's estimate for the regular part, and the pole's own coefficients.
    regular = stretched([within(_regular_size(x.lower(), _RADIUS))] * terms, ONE / _RADIUS)
    return [a + b for a, b in zip(regular, stretched(power_series(1 - x, terms, -_ONE), -1, -1), strict=True)]


def _riemann_series(x: arb, terms: int) -> list[arb]:
    if x > 1:
        return _hurwitz_series(x, terms, _ONE)
    return by_centre(_riemann, _rough_left)(x, terms) if _LEAST < x < 1 else unknown(terms)


def _riemann_bounds(low: arb, high: arb) -> Interval:
    if low >= 1 and high > 1:
        return meet((ONE, INF), _hurwitz_bounds(low, high, _ONE))
    if not (low > _LEAST and high <= 1):
        return EVERYTHING
    envelope = plus(ends(within(_regular_size(low, 0))), reciprocal(plus((low, high), (-ONE, -ONE))))
    return meet(envelope, by_slope(_riemann_series, low, high)) if high - low < 4 else envelope


ROWS = (
    *with_derivatives(row("zeta", _riemann_series, _riemann_bounds, "zeta_derivative(1, x)")),
    *with_derivatives(
        row(
            "hurwitz_zeta",
            _hurwitz_series,
            _hurwitz_bounds,
            "hurwitz_zeta_derivative(q, 1, x)",
            lambda q: (ONE, INF) if 1 <= ball_of(q) <= 10**6 else NOWHERE,
            "q",
            "zeta(x, q) takes q above 0 and up to 1e6",
        )
    ),
)
