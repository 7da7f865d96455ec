"""Functions of the table whose parameter may vary too. `Bivariate` states the contract."""

from collections.abc import Callable
from dataclasses import dataclass

from flint import acb, arb

from qnetc.core.numerics.intervals import (
    EVERYTHING,
    NAN,
    ONE,
    ZERO,
    Interval,
    ends,
    join,
    magnitudes,
    meet,
    negated,
)

_HALF = arb(0.5)


@dataclass(frozen=True)
class Rectangle:
    """The complex numbers whose real part is in [low, high], and whose imaginary part is within ±height. All exact."""

    low: arb
    high: arb
    height: arb = ZERO


@dataclass(frozen=True)
class Bivariate:
    """A real function f(a, x).

    `value(a, x)` encloses f on two balls, and is tight only on very narrow ones.

    `size(a, x)` takes two rectangles, of which one at least is flat. It is not finite unless f is analytic on them in
    the other's variable. Else it holds a bound on |f - c| there, for some constant c.

    `bounds(a, x)` gives ends between which f stays on two intervals, which lie at or above `least`.
    """

    value: Callable[[arb, arb], arb]
    size: Callable[[Rectangle, Rectangle], arb]
    bounds: Callable[[Interval, Interval], Interval]
    least: tuple[float, float]
    covered: str


def _gamma_loss(low: arb, height: arb) -> arb:
    """At least Γ(α)/|Γ(α + iβ)| = Π √(1 + β²/(α + k)²) (DLMF 5.8.3), for α ≥ low > 0 and |β| ≤ height.

    Over k ≥ 1, Σ 1/(α + k)² ≤ 1/(α + 1/2), since each term is below its mean over k ± 1/2.
    """
    return (1 + (height / low) ** 2).sqrt() * (height * height / (2 * low + 1)).exp()


def _secant(z: Rectangle) -> arb:
    """At least |z|/Re z."""
    slope = z.height / z.low
    return (1 + slope * slope).sqrt()


def _lower_gamma(a: arb, x: arb) -> arb:
    return ZERO if x.is_zero() and a > 0 else x.gamma_lower(a, regularized=1)


def _upper_gamma(a: arb, x: arb) -> arb:
    return ONE if x.is_zero() and a > 0 else x.gamma_upper(a, regularized=1)


def _gamma_size(a: Rectangle, x: Rectangle) -> arb:
    """Along the ray through x, |γ(a, x)| ≤ (|x|/Re x)^Re a · γ(Re a, Re x) if a or x is real, and so with Γ(a, x).

    P = 1 - Q, so the less of the two serves both. P falls with a and rises with x.
    """
    if not (a.low > 0 and x.low > 0):
        return NAN
    real = _lower_gamma(a.low, x.high) if x.high < a.low else _upper_gamma(a.high, x.low) if x.low > a.high else ONE
    return _secant(x) ** a.high * _gamma_loss(a.low, a.height) * (real if real < 1 else ONE)


def _gamma_bounds(value: Callable[[arb, arb], arb]) -> Callable[[Interval, Interval], Interval]:
    """It is monotone in each argument, and they pull opposite ways."""
    return lambda a, x: meet((ZERO, ONE), join(ends(value(a[0], x[1])), ends(value(a[1], x[0]))))


def _student(df: arb, x: arb) -> arb:
    """By DLMF 8.17.1 in the tails, and between them by integrating the density's series (DLMF 15.2.1)."""
    if x > 2 or x < -2:
        tail = (df / (df + x * x)).beta_lower(df / 2, _HALF, regularized=1) / 2
        return tail if x < 0 else 1 - tail
    peak = (((df + 1) / 2).lgamma() - (df / 2).lgamma()).exp() / (df * arb.pi()).sqrt()
    return _HALF + peak * x * (-x * x / df).hypgeom_2f1(_HALF, (df + 1) / 2, 1 + _HALF)


def _student_size(df: Rectangle, x: Rectangle) -> arb:
    """From the tail T(ν, x) = c(ν)·∫ₓ^∞ w^(-(ν + 1)/2) dt, for w = 1 + t²/ν. For x > 0 it falls with both.

    For t = τ + iy and real ν, |w| ≥ (1 + τ²/ν)·(1 - y²/(ν + τ²)).

    For ν = α + iβ of angle θ and real t, β·arg w ≤ 0 and |w| ≥ 1 + (t·cos θ)²/α. And c(ν) is a multiple of
    √ν·B((ν + 1)/2, 1/2), so |c(ν)| ≤ c(α)·√sec θ. Where x has both signs, that bounds |f - 1/2| by the half line.
    """
    if not df.low > 0:
        return NAN
    near, secant = magnitudes(x.low, x.high)[0], _secant(df)
    kept = 1 - x.height * x.height / (df.low + near * near)
    if not kept > 0:
        return NAN
    tail = _student(df.low, negated((near / secant).lower())) if near > 0 else ONE
    return kept ** (-(df.high + 1) / 2) * secant * secant.sqrt() * (tail if tail < 1 else ONE)


def _student_bounds(df: Interval, x: Interval) -> Interval:
    """It rises with x, and at each x it is monotone in the degrees of freedom."""
    return meet((ZERO, ONE), join(*(ends(_student(n, end)) for n in df for end in x)))


def _bessel(n: arb, x: arb) -> arb:
    return ZERO if x.is_zero() and n > 0 else x.bessel_j(n)


def _bessel_by_series(n: Rectangle, x: Rectangle) -> arb:
    """In DLMF 10.2.2, |(ν + 1)ₖ| ≥ (Re ν + 1)ᵏ. On the real line, Γ ≥ 0.885, and it rises from 1.462."""
    if not (n.low > -1 and (x.low > 0 or n.low >= 0)):
        return NAN
    farthest = (x.high * x.high + x.height * x.height).sqrt()
    powers = (
        ONE if k.is_zero() else (r / 2) ** k for r in (x.low, farthest) if not r.is_zero() for k in (n.low, n.high)
    )
    power = max((own.abs_upper() for own in powers), default=ZERO if n.low > 0 else ONE)
    gamma = (n.low + 1).gamma() if n.low > _HALF else arb(0.885)
    return power / gamma * _gamma_loss(n.low + 1, n.height) * (farthest * farthest / (4 * n.low + 4)).exp()


def _bessel_size(n: Rectangle, x: Rectangle) -> arb:
    """In Schläfli's integrals (DLMF 10.9.6), sinh t ≥ t, and sinh t ≥ cosh t - 1, which leads to K (DLMF 10.32.9)."""
    if not x.low > 0:
        return NAN
    rest = 1 / (n.low + x.low) if n.low + x.low > _HALF else 2 * x.low.exp() * x.low.bessel_k(min(n.low, ZERO))
    turn = arb.pi() * n.height
    sizes = (x.height + turn).cosh() + turn.cosh() * rest / arb.pi(), _bessel_by_series(n, x)
    return min((size.abs_upper() for size in sizes if size.is_finite()), default=NAN)


def _bessel_bounds(n: Interval, x: Interval) -> Interval:
    """|J| ≤ 1 for an order that is not negative (DLMF 10.14.1)."""
    if not (n[1].is_finite() and x[1].is_finite()):
        return EVERYTHING
    rectangles = Rectangle(*n), Rectangle(*x)
    size = _bessel_size(*rectangles) if x[0] > 0 else _bessel_by_series(*rectangles)
    top = min(ends(size)[1], ONE) if n[0] >= 0 else ends(size)[1]
    found = negated(top), top
    return meet(found, ends(_bessel(n[0], x[0]))) if n[0] == n[1] and x[0] == x[1] else found


def _faddeeva(y: arb, x: arb) -> arb:
    z = acb(y, -x)
    return ((z * z).exp() * z.erfc()).real


def _faddeeva_size(y: Rectangle, x: Rectangle) -> arb:
    """f = (w(x + iy) + w(-x + iy))/2, which is entire in both.

    For Im ζ ≥ 0, w(ζ) = ∫₀^∞ exp(iζt - t²/4) dt/√π is at most 1, and by parts at most 2/(√π·|ζ|).
    By parts twice, it is within 0.86/(√π·|ζ|²) of i/(√π·ζ), and those two terms of f add up to y/(√π·(x² + y²)).
    Below, w(ζ) = 2·exp(-ζ²) - w(-ζ) (DLMF 7.4.3).
    """
    across = max((magnitudes(x.low, x.high)[0] - y.height).lower(), ZERO)
    up = (y.low - x.height).lower()
    distance = max(across, up)
    above = min(2 * distance, (magnitudes(y.low, y.high)[1] + y.height + arb(0.86)).upper())
    size = above / (arb.const_sqrt_pi() * distance * distance) if distance > 2 else ONE
    return size + 2 * (up * up - across * across).exp() if up < 0 else size


def _faddeeva_bounds(y: Interval, x: Interval) -> Interval:
    return ZERO, ends(_faddeeva_size(Rectangle(*y), Rectangle(*x)))[1]


_NONE = float("-inf")
_GAMMA_COVERED = "a > 0 and x >= 0"

BIVARIATE: dict[str, Bivariate] = {
    "gammainc": Bivariate(_lower_gamma, _gamma_size, _gamma_bounds(_lower_gamma), (5e-324, 0), _GAMMA_COVERED),
    "gammaincc": Bivariate(_upper_gamma, _gamma_size, _gamma_bounds(_upper_gamma), (5e-324, 0), _GAMMA_COVERED),
    "stdtr": Bivariate(_student, _student_size, _student_bounds, (5e-324, _NONE), "df > 0"),
    "besselj": Bivariate(
        _bessel, _bessel_size, _bessel_bounds, (_NONE, 0), "x > 0, and x = 0 where the order is above 0"
    ),
    "faddeeva_re": Bivariate(_faddeeva, _faddeeva_size, _faddeeva_bounds, (0, _NONE), "sigma > 0 and gamma >= 0"),
}
