"""Functions of the table whose parameters may vary too. `Multivariate` states the contract."""

from collections.abc import Callable
from dataclasses import dataclass

from flint import acb, arb, ctx

from qnetc.core.formula.functions.distributions import STUDENT_DENSITY
from qnetc.core.formula.functions.enclose import at_point
from qnetc.core.formula.functions.incomplete import beta_tail
from qnetc.core.numerics.intervals import (
    EVERYTHING,
    NAN,
    NON_NEGATIVE,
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
class Multivariate:
    """A real function of its parameters and then x. Each callable takes one argument for each of those.

    `value` encloses f on balls, and is tight only on very narrow ones.

    `size` takes rectangles, of which all but one at least are flat. It is not finite unless f is analytic on them in
    that one's variable. Else it holds a bound on |f - c| there, for some constant c.

    `bounds` gives ends between which f stays on intervals, which lie at or above `least`.
    """

    value: Callable[..., arb]
    size: Callable[..., arb]
    bounds: Callable[..., Interval]
    least: tuple[float, ...]
    covered: str
    has_tight_bounds: bool = False  # they are its least and greatest value
    slope: str = ""  # its derivative in x as a formula, if Taylor models of that are tight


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


def _gamma_of_exp_size(a: Rectangle, u: Rectangle) -> arb:
    """At x = exp(u), whose angle is Im u: as above while that is acute.

    At any angle, the series of γ(a, x)/xᵃ (DLMF 8.7.1) has terms of at most |x|ᵏ/(k!·Re a), and Γ ≥ 0.885.
    """
    if not a.low > 0:
        return NAN
    far, cosine = u.high.exp().upper(), u.height.cos()
    power = (u.high * (a.low if u.high < 0 else a.high)).exp()
    sizes = [power * far.exp() / ((a.low + 1).gamma() if a.low > _HALF else arb(0.885)) * _gamma_loss(a.low, a.height)]
    if u.height < 1.5:
        sizes.append(_gamma_size(a, Rectangle((u.low.exp() * cosine).lower(), far)) / cosine**a.high)
    return min((size.abs_upper() for size in sizes if size.is_finite()), default=NAN)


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


def _beta(a: arb, b: arb, x: arb) -> arb:
    """FLINT's own is the quicker, where it is accurate."""
    if not 0 < x < 1:
        return x if x.is_zero() or x == 1 else NAN
    quick = x.beta_lower(a, b, regularized=1) if x < _HALF else 1 - (1 - x).beta_lower(b, a, regularized=1)
    return quick if quick.rel_accuracy_bits() > ctx.prec - 24 else beta_tail(lambda: (x, 1 - x, a, b))


def _beta_size(a: Rectangle, b: Rectangle, x: Rectangle) -> arb:
    """On the ray t = x·s, |t| and |1 - t| exceed their real parts by at most the secants of x and of 1 - x.

    For a complex a, |1/B(a, b)| is at most Γ's loss over B(Re a, b), and so for b. The same holds of 1 - f, which is f
    at (b, a, 1 - x), so the less of the two serves. f falls with a, and rises with b and x.
    """
    if not (a.low > 0 and b.low > 0 and x.low > 0 and x.high < 1):
        return NAN
    rest = Rectangle((1 - x.high).lower(), ONE, x.height)
    is_left = x.high * (a.low + b.high) < a.low
    real = _beta(a.low, b.high, x.high) if is_left else 1 - _beta(a.high, b.low, x.low)
    loss = _gamma_loss(a.low, a.height) * _gamma_loss(b.low, b.height)
    return _secant(x) ** a.high * _secant(rest) ** b.high * loss * (real if real < 1 else ONE)


def _beta_bounds(a: Interval, b: Interval, x: Interval) -> Interval:
    if not (x[1] <= 1 and a[1].is_finite() and b[1].is_finite()):
        return NAN, NAN
    return meet((ZERO, ONE), join(ends(_beta(a[1], b[0], x[0])), ends(_beta(a[0], b[1], x[1]))))


def _scaled_i(n: arb, x: arb) -> arb:
    return ZERO if x.is_zero() and n > 0 else x.bessel_i(n, scaled=True)


def _scaled_i_size(n: Rectangle, x: Rectangle) -> arb:
    """f = (x/2)^ν/(√π·Γ(ν + 1/2))·∫ (1 - t²)^(ν - 1/2)·exp(-x·(1 - t)) dt over [-1, 1] (DLMF 10.32.2).

    So f/x^ν is at most Γ's loss times its value at the real parts, which falls with x. From the order 0 on, f falls
    with the order. Below it, I₋ᵥ = Iᵥ + (2/π)·sin(νπ)·Kᵥ (DLMF 10.27.2), and Kᵥ is at most that of the order 1/2.
    """
    if not (n.low > -_HALF and x.low > 0):
        return NAN
    real = _scaled_i(max(n.low, ZERO), x.low)
    real += (2 / (arb.pi() * x.low)).sqrt() * (-2 * x.low).exp() if n.low < 0 else ZERO
    farthest = (x.high * x.high + x.height * x.height).sqrt()
    return (farthest / x.low) ** max(n.high, ZERO) * _gamma_loss((n.low + _HALF).lower(), n.height) * real


def _scaled_i_bounds(n: Interval, x: Interval) -> Interval:
    """Iᵥ falls with the order and rises with x, and f ≤ 1."""
    if not (n[1].is_finite() and x[1].is_finite()):
        return ZERO, ONE
    spread = (x[1] - x[0]).exp()
    return meet((ZERO, ONE), (ends(_scaled_i(n[1], x[0]) / spread)[0], ends(_scaled_i(n[0], x[1]) * spread)[1]))


def _scaled_k(n: arb, x: arb) -> arb:
    return x.bessel_k(n, scaled=True)


def _scaled_k_size(n: Rectangle, x: Rectangle) -> arb:
    """f = ∫₀^∞ exp(-x·(cosh t - 1))·cosh(νt) dt (DLMF 10.32.9), which falls with Re x and rises with |Re ν|."""
    if not x.low > 0:
        return NAN
    return at_point(lambda z, _: [_scaled_k(magnitudes(n.low, n.high)[1], z)], x.low, 1)[0]


def _scaled_k_bounds(n: Interval, x: Interval) -> Interval:
    least, most = magnitudes(*n)
    return meet(NON_NEGATIVE, (ends(_scaled_k(least, x[1]))[0], ends(_scaled_k(most, x[0]))[1]))


def _hurwitz(q: arb, s: arb) -> arb:
    return s.zeta(q)


def _hurwitz_size(q: Rectangle, s: Rectangle) -> arb:
    """Each term of Σ (q + k)⁻ˢ is at most that at the real parts, which falls with q and is convex in s."""
    return _hurwitz(q.low, s.low).max(_hurwitz(q.low, s.high)) if q.low > 0 and s.low > 1 else NAN


def _hurwitz_bounds(q: Interval, s: Interval) -> Interval:
    return ZERO, ends(_hurwitz_size(Rectangle(*q), Rectangle(*s)))[1]


_LEAST, _NONE = 5e-324, float("-inf")

# A density is one exponential, since its factors alone would each vary far more than it does.
_GAMMA_DENSITY = "exp((a - 1)*log(x) - x - lgamma(a))"
_BETA_DENSITY = "exp((a - 1)*log(x) + (b - 1)*log(1 - x) + lgamma(a + b) - lgamma(a) - lgamma(b))"


def _gamma_row(value: Callable[[arb, arb], arb], slope: str) -> Multivariate:
    return Multivariate(value, _gamma_size, _gamma_bounds(value), (_LEAST, 0), "a > 0 and x >= 0", True, slope)


def _gamma_of_exp_row(value: Callable[[arb, arb], arb], sign: str) -> Multivariate:
    """A window in log x may span many binades, as a small quantile does."""

    def of_exp(a: arb, u: arb) -> arb:
        return value(a, u.exp())

    slope = f"{sign}exp(a*x - exp(x) - lgamma(a))"
    return Multivariate(of_exp, _gamma_of_exp_size, _gamma_bounds(of_exp), (_LEAST, _NONE), "a > 0", True, slope)


OF_EXP = "∘exp"  # after a function's name: its argument is the logarithm of x
MULTIVARIATE: dict[str, Multivariate] = {
    "gammainc": _gamma_row(_lower_gamma, _GAMMA_DENSITY),
    "gammaincc": _gamma_row(_upper_gamma, f"-{_GAMMA_DENSITY}"),
    f"gammainc{OF_EXP}": _gamma_of_exp_row(_lower_gamma, ""),
    f"gammaincc{OF_EXP}": _gamma_of_exp_row(_upper_gamma, "-"),
    "betainc": Multivariate(
        _beta, _beta_size, _beta_bounds, (_LEAST, _LEAST, 0), "a > 0, b > 0 and 0 <= x <= 1", True, _BETA_DENSITY
    ),
    "stdtr": Multivariate(_student, _student_size, _student_bounds, (_LEAST, _NONE), "df > 0", True, STUDENT_DENSITY),
    "besselj": Multivariate(
        _bessel, _bessel_size, _bessel_bounds, (_NONE, 0), "x > 0, and x = 0 where the order is above 0"
    ),
    "besseli_scaled": Multivariate(_scaled_i, _scaled_i_size, _scaled_i_bounds, (0, 0), "an order >= 0, and x >= 0"),
    "besselk_scaled": Multivariate(_scaled_k, _scaled_k_size, _scaled_k_bounds, (_NONE, _LEAST), "x > 0"),
    "faddeeva_re": Multivariate(_faddeeva, _faddeeva_size, _faddeeva_bounds, (0, _NONE), "sigma > 0 and gamma >= 0"),
    "hurwitz_zeta": Multivariate(_hurwitz, _hurwitz_size, _hurwitz_bounds, (_LEAST, 1 + 2**-52), "x > 1 and q > 0"),
}
