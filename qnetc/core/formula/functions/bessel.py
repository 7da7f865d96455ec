"""Enclosures of the Bessel functions on balls and intervals. The order is n."""

from collections.abc import Callable
from functools import partial

from flint import arb, fmpq

from qnetc.core.formula.functions.bessel_taylor import (
    besseli,
    besseli_scaled,
    besselj,
    besselk,
    besselk_scaled,
    bessely,
    k_share,
    modulus_sizes,
)
from qnetc.core.formula.functions.elementary import power_series
from qnetc.core.formula.functions.enclose import (
    at_ends,
    at_point,
    bracket,
    by_centre,
    by_ends,
    by_ends_and,
    by_slope,
    decreasing,
    increasing,
    split,
    value_at,
    with_parity,
)
from qnetc.core.formula.functions.row import MAX_ORDER, NOWHERE, row
from qnetc.core.numerics.intervals import (
    EVERYTHING,
    INF,
    NEG_INF,
    NON_NEGATIVE,
    ONE,
    UNIT,
    ZERO,
    Interval,
    ends,
    meet,
    mirrored,
    narrower,
    plus,
    times,
    within,
)
from qnetc.core.numerics.power_series import differentiated, exponential, product, unknown
from qnetc.core.numerics.precision import precision


def _by_modulus(low: arb, terms: int, n: fmpq) -> list[arb]:
    """Enclosures of the coefficients of Jₙ and Yₙ on [low, ∞)."""
    if not low > 0:
        return unknown(terms)
    with precision(32):
        return [within(size) for size in at_point(partial(modulus_sizes, n=n), low, terms)]


def _by_poisson(x: arb, terms: int, n: fmpq, size: arb) -> list[arb]:
    """Enclosures of the coefficients of xⁿ g(x) on x > 0, given that no derivative of g exceeds `size`."""
    powers = [c.abs_upper() for c in power_series(x, terms, n)]
    return [within(c) for c in product(powers, exponential(size, terms))]


def _rough_j(x: arb, terms: int, n: fmpq) -> list[arb]:
    if n.q == 1:
        # The k-th derivative is a mean of ±J_m with whole |m| ≥ |n| - k. Now |J_m| ≤ min(1, |x/2|ᵐ/m!) for m ≥ 0,
        # which does not rise with m.
        sizes = [min(ONE, ends(size)[1]) for size in exponential(ONE, abs(int(n.p)) + 1, x.abs_upper() / 2)]
        return [within(weight * sizes[max(0, len(sizes) - 1 - k)]) for k, weight in enumerate(exponential(ONE, terms))]
    result = _by_modulus(x.lower(), terms, n)
    if n < 0:
        return result
    # Poisson's integral: Jₙ(x) = (x/2)ⁿ/Γ(n + 1) times a mean of cos(xt) over |t| ≤ 1.
    return list(map(narrower, result, _by_poisson(x, terms, n, arb(n + 1).rgamma() / 2 ** arb(n))))


def _j_series(x: arb, terms: int, n: fmpq) -> list[arb]:
    return by_centre(partial(besselj, n=n), partial(_rough_j, n=n))(x, terms)


def _y_series(x: arb, terms: int, n: fmpq) -> list[arb]:
    return by_centre(partial(bessely, n=n), lambda y, count: _by_modulus(y.lower(), count, n))(x, terms)


def _swings(series: Callable[..., list[arb]], n: fmpq, low: arb, high: arb) -> Interval:
    """Bounds of Jₙ or Yₙ where it may oscillate."""
    envelope = ends(_by_modulus(low, 1, n)[0])
    return meet(envelope, by_slope(partial(series, n=n), low, high)) if high - low < 4 else envelope


def _j_bounds(low: arb, high: arb, n: fmpq) -> Interval:
    swings = partial(_swings, _j_series, n)
    if n < 0:
        # J₋ₙ(x) = Jₙ(-x) for whole n.
        return _j_bounds(*mirrored((low, high)), -n) if n.q == 1 else swings(low, high)
    taylor = partial(besselj, n=n)
    # J₀ falls up to 3.83. For n > 0, Jₙ rises from 0 up to j'ₙ > √(n(n + 2)) (Watson, 15.3).
    if n == 0:
        turn, start = arb(3.75), decreasing(taylor, UNIT)
    else:
        turn, start = arb(n * (n + 2)).sqrt().lower(), increasing(taylor, (ZERO, ONE))
    if high.is_zero() and n.q != 1:
        return ZERO, ZERO
    # |Jₙ| ≤ 1 for n ≥ 0 (DLMF 10.14.1).
    return meet(UNIT, with_parity(partial(split, turn, start, swings), n.p % 2 == 1, low, high))


def _y_bounds(low: arb, high: arb, n: fmpq) -> Interval:
    if n < 0 and n.q == 1:
        # Y₋ₙ = (-1)ⁿ Yₙ
        result = _y_bounds(low, high, -n)
        return mirrored(result) if n.p % 2 else result
    swings = partial(_swings, _y_series, n)
    if n < 0:
        return swings(low, high)
    # Yₙ rises from -∞ up to y'ₙ, which exceeds n, and rises with n from y'₀ = 2.197 (DLMF 10.21(i), (iv)).
    return split(max(arb(2), arb(n).lower()), increasing(partial(bessely, n=n)), swings, low, high)


def _k_series(x: arb, terms: int, n: fmpq) -> list[arb]:
    # Kₙ(x) = ∫₀^∞ exp(-x cosh t) cosh(nt) dt is completely monotone.
    return by_ends(partial(besselk, n=n))(x, terms)


def _k_bounds(low: arb, high: arb, n: fmpq) -> Interval:
    return decreasing(partial(besselk, n=n), NON_NEGATIVE)(low, high)


def _scaled_k_series(x: arb, terms: int, n: fmpq) -> list[arb]:
    # exp(x) Kₙ(x) = ∫₀^∞ exp(-x(cosh t - 1)) cosh(nt) dt is completely monotone too.
    return by_ends(partial(besselk_scaled, n=n))(x, terms)


def _scaled_k_bounds(low: arb, high: arb, n: fmpq) -> Interval:
    return decreasing(partial(besselk_scaled, n=n), NON_NEGATIVE)(low, high)


def _rough_i(x: arb, terms: int, n: fmpq) -> list[arb]:
    if n < 0:
        share = k_share(n)
        return [i + share * k for i, k in zip(_rough_i(x, terms, -n), _k_series(x, terms, -n), strict=True)]
    # Poisson's integral: g = Iₙ(x)/xⁿ is a multiple of a mean of cosh(xt) over |t| ≤ 1, so |g⁽ᵏ⁾| ≤ g, and g rises.
    high = x.upper()
    return _by_poisson(x, terms, n, value_at(partial(besseli, n=n), high) / high ** arb(n))


def _i_series(x: arb, terms: int, n: fmpq) -> list[arb]:
    taylor = partial(besseli, n=n)
    # For whole n, Iₙ is even or odd and has no negative Maclaurin coefficient.
    return (by_ends_and(ZERO, taylor) if n.q == 1 else by_centre(taylor, partial(_rough_i, n=n)))(x, terms)


def _i_bounds(low: arb, high: arb, n: fmpq) -> Interval:
    if n.q == 1 or n > 0:
        if high.is_zero() and n.q != 1:
            return ZERO, ZERO
        return with_parity(increasing(partial(besseli, n=n), (ONE if n == 0 else ZERO, INF)), n.p % 2 == 1, low, high)
    # Iₙ = I₋ₙ + s K₋ₙ, where each part is monotone.
    share = k_share(n)
    (i_low, i_high), k_range = _i_bounds(low, high, -n), _k_bounds(low, high, -n)
    k_low, k_high = k_range if share > 0 else k_range[::-1]
    if not (share > 0 or share < 0):
        return EVERYTHING
    parts = ends(i_low + share * k_low)[0], ends(i_high + share * k_high)[1]
    return meet(parts, by_slope(partial(_i_series, n=n), low, high)) if low > 0 and high - low < 4 else parts


def _rough_scaled(x: arb, terms: int) -> list[arb]:
    return [within(c) for c in at_point(partial(besseli_scaled, n=fmpq(0)), x.lower(), terms)]


def _rough_scaled_between_orders(x: arb, terms: int, n: fmpq) -> list[arb]:
    # At an order that is not whole, the integral below gains a term (DLMF 10.32.4):
    # -sin(nπ)/π ∫₀^∞ exp(-x(1 + cosh t) - nt) dt. As exp(-nt) ≤ 2 cosh(nt), those of exp(-x) Kₙ bound its derivatives.
    decay = exponential(ONE, terms, -1)
    sizes = product(_k_series(x.lower(), terms, n), [c * (-x.lower()).exp() for c in decay])
    far = [first + within(second) for first, second in zip(_rough_scaled(x, terms), sizes, strict=True)]
    near = product(_rough_i(x, terms, n), [c * (-x).exp() for c in decay]) if x < 1 << 16 else far
    return list(map(narrower, far, near))


def _scaled_series(x: arb, terms: int, n: fmpq) -> list[arb]:
    # exp(-x) Iₙ(x) = 1/π ∫₀^π exp(-x(1 - cos t)) cos(nt) dt. For n = 0 it is completely monotone, and its
    # derivatives bound those of every other whole order.
    taylor = partial(besseli_scaled, n=n)
    if n.q != 1:
        return by_centre(taylor, partial(_rough_scaled_between_orders, n=n))(x, terms)
    if abs(n) == 1 and x > 64 and not x.is_exact():
        # I₁ = I₀', so this is y + y' for the y of order 0; far out, the two do not cancel.
        y = _scaled_series(x, terms + 1, fmpq(0))
        return [c + slope for c, slope in zip(y[:-1], differentiated(y), strict=True)]
    return (by_ends(taylor) if n == 0 else by_centre(taylor, _rough_scaled))(x, terms)


def _scaled_hump(n: fmpq, low: arb, high: arb) -> Interval:
    """Bounds of y = exp(-x) Iₙ(x) on x ≥ 0, for n > 0 or whole n < 0."""
    # Where y' = 0, x²y'' = (n² - x) y. So y rises from 0 up to x = n² at least, has one peak, and falls back to 0.
    taylor = partial(besseli_scaled, n=n)
    lower = max(ZERO, at_ends(taylor, low, high)[0])

    def descent(x: arb) -> arb:
        return -at_point(taylor, x, 2)[1]

    before, after = arb(n * n).lower(), arb(n * n + 1).upper()
    end = max(low, min(high, after)) if descent(after) > 0 else high
    start, end = bracket(descent, min(high, max(low, before)), end)
    # On [start, end], y ≤ exp(-start) Iₙ(end).
    return lower, min(ONE, ends(value_at(taylor, end) * (end - start).exp())[1])


def _scaled_bounds(low: arb, high: arb, n: fmpq) -> Interval:
    taylor = partial(besseli_scaled, n=n)
    if n == 0:
        return decreasing(taylor, NON_NEGATIVE)(low, high)
    if n.q != 1:
        hump = (ZERO, ZERO) if high.is_zero() else _scaled_hump(abs(n), low, high)
        if n > 0:
            return hump
        # Iₙ = I₋ₙ + s K₋ₙ, and exp(-x) K₋ₙ falls.
        falling = times(_k_bounds(low, high, -n), (max(ZERO, ends((-high).exp())[0]), ends((-low).exp())[1]))
        parts = plus(hump, times(ends(k_share(n)), falling))
        return meet(parts, by_slope(partial(_scaled_series, n=n), low, high)) if low > 0 and high - low < 4 else parts
    # On x ≤ 0 the value is (-1)ⁿ exp|x| Iₙ(|x|), whose magnitude rises with |x|.
    left = increasing(taylor, (NEG_INF, ZERO)) if n.p % 2 else decreasing(taylor, NON_NEGATIVE)
    return split(ZERO, left, partial(_scaled_hump, n), low, high)


def _first_kind_domain(n: fmpq) -> Interval:
    return NOWHERE if abs(n) > MAX_ORDER else EVERYTHING if n.q == 1 else NON_NEGATIVE


def _second_kind_domain(n: fmpq) -> Interval:
    return NOWHERE if abs(n) > MAX_ORDER else NON_NEGATIVE


_ordered_row = partial(row, parameters="n")

ROWS = (
    _ordered_row(
        "besselj jv jn", _j_series, _j_bounds, "(besselj(n - 1, x) - besselj(n + 1, x))/2", _first_kind_domain
    ),
    _ordered_row(
        "bessely yv yn", _y_series, _y_bounds, "(bessely(n - 1, x) - bessely(n + 1, x))/2", _second_kind_domain
    ),
    _ordered_row("besseli iv", _i_series, _i_bounds, "(besseli(n - 1, x) + besseli(n + 1, x))/2", _first_kind_domain),
    _ordered_row(
        "besselk kv kn", _k_series, _k_bounds, "-(besselk(n - 1, x) + besselk(n + 1, x))/2", _second_kind_domain
    ),
    _ordered_row(
        "besseli_scaled",
        _scaled_series,
        _scaled_bounds,
        "(besseli_scaled(n - 1, x) + besseli_scaled(n + 1, x))/2 - besseli_scaled(n, x)",
        _first_kind_domain,
    ),
    _ordered_row(
        "besselk_scaled kve",
        _scaled_k_series,
        _scaled_k_bounds,
        "besselk_scaled(n, x) - (besselk_scaled(n - 1, x) + besselk_scaled(n + 1, x))/2",
        _second_kind_domain,
    ),
)
