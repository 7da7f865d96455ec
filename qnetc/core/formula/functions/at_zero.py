"""How some functions start at 0, where they have a pole, a logarithm or a broken power."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from flint import arb, fmpq

from qnetc.core.formula.functions.incomplete import log_beta
from qnetc.core.formula.functions.row import Parameter, ball_of
from qnetc.core.numerics.intervals import ONE, ZERO, Interval, ends, join, times, within

REACH = arb(0.75)  # below the first zero of any Yₙ with n ≥ 0, which is y₀ = 0.893 (DLMF 10.21(iv))


@dataclass(frozen=True)
class Start:
    """For 0 < z ≤ top ≤ REACH, f(z) lies in z^power·factor + logarithm·log z."""

    power: fmpq
    factor: Interval
    logarithm: arb = ZERO


def _first_kind(top: arb, n: fmpq, sign: int) -> Start | None:
    # Jₙ (sign -1) or Iₙ (sign 1) is (z/2)ⁿ ₀F₁(n + 1; sign·z²/4)/Γ(n + 1) (DLMF 10.16.9, 10.39.9).
    if n.q == 1:
        return None
    return Start(n, ends(ZERO.union(sign * top * top / 4).hypgeom_0f1(arb(n + 1), regularized=True) / 2 ** arb(n)))


def _k(top: arb, n: fmpq) -> Start:
    # (zⁿKₙ)' = -zⁿKₙ₋₁ < 0, and zⁿKₙ starts at 2ⁿ⁻¹Γ(n) (DLMF 10.29.4, 10.30.2). In particular zK₁ < 1, so K₀ + log z,
    # whose slope is 1/z - K₁, rises from log 2 - γ (DLMF 10.31.2).
    n, value = abs(n), top.bessel_k(arb(n))
    if n == 0:
        return Start(n, join(ends(arb(2).log() - arb.const_euler()), ends(value + top.log())), -ONE)
    return Start(-n, join(ends(2 ** arb(n - 1) * arb(n).gamma()), ends(value * top ** arb(n))))


def _scaled_k(top: arb, n: fmpq) -> Start | None:
    start = _k(top, n)
    return replace(start, factor=times(start.factor, (ONE, top.exp().upper()))) if n else None


def _y(top: arb, n: fmpq) -> Start | None:
    if n.q != 1:
        # Yₙ = (Jₙ cos nπ - J₋ₙ)/sin nπ (DLMF 10.2.3). Beside the lower power, the higher has a factor z^(2|n|).
        weights = {n: arb.cos_pi_fmpq(n), -n: -ONE}
        powers, total = [m for m in weights if not weights[m].is_zero()], ZERO
        for m in powers:
            start, excess = _first_kind(top, m, -1), m - min(powers)
            assert start
            total += weights[m] * arb.union(*start.factor) * (ZERO.union(top ** arb(excess)) if excess else ONE)
        return Start(min(powers), ends(total / arb.sin_pi_fmpq(n)))
    # (zᵐYₘ)' = zᵐYₘ₋₁ < 0 for m ≥ 1, and zᵐYₘ starts at -2ᵐΓ(m)/π (DLMF 10.6.6, 10.7.4). In particular zY₁ < -2/π, so
    # Y₀ - (2/π) log z, whose slope is -Y₁ - 2/(πz), rises from (2/π)(γ - log 2) (DLMF 10.8.2). Y₋ₘ = (-1)ᵐ Yₘ.
    m, value, slope = abs(n), top.bessel_y(arb(n)), 2 / arb.pi()
    if m == 0:
        return Start(m, join(ends(slope * (arb.const_euler() - arb(2).log())), ends(value - slope * top.log())), slope)
    limit = 2 ** arb(m) * arb(m).gamma() / arb.pi() * (1 if n < 0 and n.p % 2 else -1)
    return Start(-m, join(ends(limit), ends(value * top ** arb(m))))


def _scaled_i(top: arb, n: fmpq) -> Start | None:
    start = _first_kind(top, n, 1)
    return start and replace(start, factor=times(start.factor, ((-top).exp().lower(), ONE)))


def _incomplete(a: Parameter, scale: arb, last: arb) -> Start | None:
    """a·scale ∫₀ᶻ tᵃ⁻¹ g(t) dt, where g is monotone from g(0) = 1 to g(top) = last: so zᵃ·scale times a mean of g."""
    return Start(a, join(ends(scale), ends(scale * last))) if isinstance(a, fmpq) else None


def _gammainc(top: arb, a: Parameter) -> Start | None:
    return _incomplete(a, (ball_of(a) + 1).rgamma(), (-top).exp())


def _betainc(top: arb, a: Parameter, b: Parameter) -> Start | None:
    return _incomplete(a, (-log_beta(ball_of(a), ball_of(b))).exp() / ball_of(a), (1 - top) ** (ball_of(b) - 1))


def _logarithmic(top: arb, sign: int) -> Start:
    # Each of Ei, Ci and -E₁ is γ + log z + a series whose n-th term is below zⁿ/n! (DLMF 6.6.1, 6.6.2, 6.6.6).
    return Start(fmpq(0), ends(sign * arb.const_euler() + within(top.expm1())), arb(sign))


def _expint(top: arb, n: fmpq) -> Start | None:
    if n >= 1:
        return _logarithmic(top, -1) if n == 1 else None
    # Eₙ(z) = zⁿ⁻¹ Γ(1 - n, z) (DLMF 8.19.1), whose second factor falls.
    return Start(n - 1, join(ends(arb(1 - n).gamma()), ends(top.gamma_upper(1 - n))))


AT_ZERO: dict[str, Callable[..., Start | None]] = {
    "besselj": partial(_first_kind, sign=-1),
    "besseli": partial(_first_kind, sign=1),
    "besselk": _k,
    "besselk_scaled": _scaled_k,
    "bessely": _y,
    "besseli_scaled": _scaled_i,
    "gammainc": _gammainc,
    "betainc": _betainc,
    "expint": _expint,
    "expi": partial(_logarithmic, sign=1),
    "ci": partial(_logarithmic, sign=1),
}
