"""The gamma function, the logarithm of its magnitude, and that logarithm's derivatives."""

from functools import partial
from math import perm

from flint import arb, ctx, fmpq

from qnetc.core.formula.functions.enclose import (
    at_ends,
    at_point,
    bracket,
    by_centre,
    by_ends,
    decreasing,
    hull,
    increasing,
    shifted,
    value_at,
)
from qnetc.core.formula.functions.row import MAX_ORDER, NOWHERE, row
from qnetc.core.numerics.intervals import (
    EVERYTHING,
    INF,
    NEG_INF,
    NON_NEGATIVE,
    ONE,
    ZERO,
    Interval,
    ball,
    binades,
    ends,
    meet,
    mirrored,
    within,
)
from qnetc.core.numerics.power_series import Taylor, exponentiated, listed, unknown, variable
from qnetc.core.numerics.precision import precision


def _floor(x: arb) -> arb:
    """⌊x⌋ of an exact number. An enormous one gives a ball."""
    with precision(ctx.prec + min(binades(x), 4096)):
        return x.floor()


def _between_poles(low: arb, high: arb) -> bool:
    """Whether [low, high] is known to hold none of 0, -1, -2, ..."""
    return low > 0 or (low.is_finite() and high < 0 and _floor(high) < low)


def _is_beside_zero(x: arb) -> bool:
    """Flint's series is slow there at high precision, and reflection would need three of them."""
    return bool(0 < abs(x) < 2**-64 and x * x * x * x < arb(2) ** -ctx.prec)


def _beside_zero(x: arb, terms: int) -> list[arb]:
    # log|Γ(x)| = log Γ(1 + x) - log|x|, and log Γ(1 + x) = -γx + Σ ζ(k)(-x)ᵏ/k (DLMF 5.7.3). Its k-th coefficient at x
    # is at most ζ(k)/k/(1 - |x|)ᵏ < 1. Those from the fifth on are below the precision beside those of log|x|.
    head = [ZERO, -arb.const_euler(), *((-1) ** k * arb(k).zeta() / k for k in (2, 3, 4))]
    regular = shifted(head, within(ONE), x, 5) + [within(ONE)] * terms
    logarithm = _log_of_size(x, terms) if x.is_exact() else hull(*(_log_of_size(end, terms) for end in ends(x)))
    return [a - b for a, b in zip(regular, logarithm, strict=False)]


def _log_of_size(x: arb, terms: int) -> list[arb]:
    """On either side of zero, each derivative of log|x| is monotone."""
    line = variable(x, terms)
    return listed((line if x > 0 else -line).log(), terms)


def _positive_lgamma(x: arb, terms: int) -> list[arb]:
    if not (x > 0 and x.is_finite()):
        return unknown(terms)
    return _beside_zero(x, terms) if _is_beside_zero(x) else listed(variable(x, terms).lgamma(), terms)


def _reflected(positive: Taylor, x: arb, terms: int) -> list[arb]:
    """Extend coefficients of log Γ, which are not finite unless their ball is positive, to log|Γ| everywhere."""
    if _is_beside_zero(x):
        return _beside_zero(x, terms)
    if x > 0 or not x.is_finite():
        return positive(x, terms)
    # With m = ⌊x⌋, |Γ(x)| Γ(1 - x) = π/|sin πx| = Γ(x - m) Γ(m + 1 - x).
    floor = _floor(x.mid())
    if not (x - floor > 0 and floor + 1 - x > 0):
        return unknown(terms)
    left, right, far = (positive(y, terms) for y in (x - floor, floor + 1 - x, 1 - x))
    return [a + (c - b if k % 2 else b - c) for k, (a, b, c) in enumerate(zip(left, right, far, strict=True))]


def _lgamma(x: arb, terms: int) -> list[arb]:
    return _reflected(_positive_lgamma, x, terms)


def _positive_lgamma_series(x: arb, terms: int) -> list[arb]:
    if not x > 0:
        return unknown(terms)
    # ψ' is completely monotone, so every derivative is monotone. So is the value, if ψ keeps its sign.
    result = by_ends(_positive_lgamma)(x, max(terms, 2))
    if not (result[1] > 0 or result[1] < 0):
        result[0] = ball(_lgamma_bounds(*ends(x)))
    return result[:terms]


def _lgamma_series(x: arb, terms: int) -> list[arb]:
    return at_point(_lgamma, x, terms) if x.is_exact() else _reflected(_positive_lgamma_series, x, terms)


def _convex_bounds(taylor: Taylor, slope: Taylor, low: arb, high: arb, search: Interval) -> Interval:
    """Bounds of a convex function, given a part of [low, high] that holds its least point there."""
    start, end = bracket(partial(value_at, slope), *search)
    # A convex function lies above its tangents and below its chords.
    tangent = value_at(taylor, start)
    if start != end:
        tangent += value_at(slope, start) * (ZERO.union(end - start))
    return ends(tangent)[0], at_ends(taylor, low, high)[1]


def _lgamma_bounds(low: arb, high: arb) -> Interval:
    if not _between_poles(low, high):
        return EVERYTHING
    # Between poles log|Γ| is convex, as ψ' = Σ 1/(x + j)². On x > 0 it is least at 1.46163...
    search = (min(max(low, arb(1.4616)), high), max(min(high, arb(1.4617)), low)) if low > 0 else (low, high)
    return _convex_bounds(_lgamma, partial(_polygamma, order=0), low, high, search)


def _gamma(x: arb, terms: int) -> list[arb]:
    return exponentiated(x.gamma(), _lgamma(x, terms))


def _gamma_bounds(low: arb, high: arb) -> Interval:
    if not _between_poles(low, high):
        return EVERYTHING
    # |Γ| is convex, as its logarithm is, and Γ keeps its sign between poles.
    first, last = value_at(_gamma, low), value_at(_gamma, high)
    if _polygamma(low, 1, 0)[0] > 0:
        least = abs(first)
    elif _polygamma(high, 1, 0)[0] < 0:
        least = abs(last)
    else:
        least = _lgamma_bounds(low, high)[0].exp()
    sizes = max(ZERO, ends(least)[0]), max(ends(abs(first))[1], ends(abs(last))[1])
    if low > 0 or first > 0:
        return sizes
    return mirrored(sizes) if first < 0 else EVERYTHING


def _rough_gamma(x: arb, terms: int) -> list[arb]:
    return exponentiated(ball(_gamma_bounds(*ends(x))), _lgamma_series(x, terms))


def _derivative(logarithm: Taylor, x: arb, terms: int, order: int) -> list[arb]:
    """The coefficients of ψ⁽ᵒʳᵈᵉʳ⁾, from those of log|Γ|."""
    skipped = order + 1
    return [c * perm(k + skipped, skipped) for k, c in enumerate(logarithm(x, terms + skipped)[skipped:])]


def _polygamma(x: arb, terms: int, order: int) -> list[arb]:
    return _derivative(_lgamma, x, terms, order)


def _polygamma_series(x: arb, terms: int, n: fmpq) -> list[arb]:
    return _derivative(_lgamma_series, x, terms, int(n.p))


def _polygamma_bounds(low: arb, high: arb, n: fmpq) -> Interval:
    if not _between_poles(low, high):
        return EVERYTHING
    # For n ≥ 1, ψ⁽ⁿ⁾ = (-1)ⁿ⁺¹ n! Σ (x + j)⁻ⁿ⁻¹: positive and convex for odd n, so increasing for even n.
    order = int(n.p)
    taylor = partial(_polygamma, order=order)
    if order % 2 == 0:
        return increasing(taylor, (NEG_INF, ZERO if order and low > 0 else INF))(low, high)
    if low > 0:
        return decreasing(taylor, NON_NEGATIVE)(low, high)
    return meet(NON_NEGATIVE, _convex_bounds(taylor, partial(_polygamma, order=order + 1), low, high, (low, high)))


def _polygamma_domain(n: fmpq) -> Interval:
    return EVERYTHING if n.q == 1 and 0 <= n <= MAX_ORDER else NOWHERE


ROWS = (
    row("gamma tgamma", by_centre(_gamma, _rough_gamma), _gamma_bounds, "gamma(x)*digamma(x)"),
    row("lgamma loggamma gammaln", _lgamma_series, _lgamma_bounds, "digamma(x)"),
    row(
        "digamma psi",
        partial(_polygamma_series, n=fmpq(0)),
        partial(_polygamma_bounds, n=fmpq(0)),
        "polygamma(1, x)",
    ),
    row("polygamma", _polygamma_series, _polygamma_bounds, "polygamma(n + 1, x)", _polygamma_domain, parameters="n"),
)
