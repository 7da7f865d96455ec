"""The distribution functions of the gamma, beta and Student laws. Each is the integral of a density exp(L)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from flint import arb, arb_series

from qnetc.core.formula.functions.elementary import conjugate_sizes, log1p_series, log_series
from qnetc.core.formula.functions.enclose import by_integral, decreasing, increasing
from qnetc.core.formula.functions.incomplete import beta_tail, gamma_tails, log_beta
from qnetc.core.formula.functions.row import NOWHERE, Function, Parameter, ball_of, row
from qnetc.core.numerics.intervals import (
    EVERYTHING,
    NON_NEGATIVE,
    ONE,
    ZERO,
    Interval,
    ball,
    ends,
    magnitudes,
    narrower,
    negated,
    within,
)
from qnetc.core.numerics.power_series import exponentiated, integrated, listed, stretched

_PROBABILITY = ZERO, ONE
_LEAST, _MOST = 1e-30, 10**6


class _Law(ABC):
    is_upper = False  # the probability beyond x, not up to it

    @abstractmethod
    def value(self, x: arb) -> arb:
        """At an exact point of the closed domain."""

    @abstractmethod
    def logarithm(self, x: arb, terms: int) -> list[arb]:
        """The coefficients of L on a ball inside the domain."""

    def slope(self, x: arb, terms: int) -> list[arb]:
        logarithm = self.logarithm(x, max(terms, 2))
        level = logarithm[0]
        if not x.is_exact():
            # About the mode, the terms of L cancel, which the mean value theorem sees.
            level = narrower(level, self.logarithm(x.mid(), 1)[0] + logarithm[1] * within(x.rad()))
        height = ball((level.lower().exp(), level.upper().exp()))
        return exponentiated(-height if self.is_upper else height, logarithm)[:terms]

    def taylor(self, x: arb, terms: int) -> list[arb]:
        return integrated(self.value(x), self.slope(x, terms - 1) if terms > 1 else [])

    def series(self, x: arb, terms: int) -> list[arb]:
        return by_integral(self.taylor, self.slope, self.bounds)(x, terms)

    def bounds(self, low: arb, high: arb) -> Interval:
        return (decreasing if self.is_upper else increasing)(self.taylor, _PROBABILITY)(low, high)


@dataclass
class _Gamma(_Law):
    """The density is xᵃ⁻¹ exp(-x)/Γ(a) (DLMF 8.2.4)."""

    a: Parameter
    is_upper: bool = False

    def value(self, x: arb) -> arb:
        return (_PROBABILITY if x.is_zero() else gamma_tails(x, ball_of(self.a)))[self.is_upper]

    def logarithm(self, x: arb, terms: int) -> list[arb]:
        a = ball_of(self.a)
        line = [x + a.lgamma(), ONE, *[ZERO] * terms]
        return [(a - 1) * c - part for c, part in zip(log_series(x, terms), line, strict=False)]


@dataclass
class _Beta(_Law):
    """The density is xᵃ⁻¹ (1 - x)ᵇ⁻¹/B(a, b) (DLMF 8.17.1, 8.17.2)."""

    a: Parameter
    b: Parameter

    def value(self, x: arb) -> arb:
        return x if x in _PROBABILITY else beta_tail(lambda: (x, 1 - x, ball_of(self.a), ball_of(self.b)))

    def logarithm(self, x: arb, terms: int) -> list[arb]:
        a, b = ball_of(self.a), ball_of(self.b)
        sides = zip(log_series(x, terms), stretched(log1p_series(negated(x), terms), -1), strict=True)
        level, *rest = ((a - 1) * left + (b - 1) * right for left, right in sides)
        return [level - log_beta(a, b), *rest]


@dataclass
class _Student(_Law):
    """The density is (1 + x²/ν)^(-(ν + 1)/2)/(√ν B(ν/2, 1/2)), for ν degrees of freedom."""

    df: Parameter

    def value(self, x: arb) -> arb:
        def point() -> tuple[arb, arb, arb, arb]:
            df = ball_of(self.df)
            return df / (df + x * x), x * x / (df + x * x), df / 2, arb(0.5)

        # Both tails together hold I_z(ν/2, 1/2), with z = ν/(ν + x²) (Abramowitz and Stegun, 26.7.1).
        tail = (ONE if x.is_zero() else beta_tail(point)) / 2
        return tail if x < 0 else 1 - tail

    def logarithm(self, x: arb, terms: int) -> list[arb]:
        df = ball_of(self.df)
        nearest, farthest = (x, x) if x.is_exact() else magnitudes(*ends(x))
        level = ball(((nearest * nearest / df).log1p(), (farthest * farthest / df).log1p()))
        # log(ν + x²) is twice the real part of log(x + i√ν), so |c_k| ≤ 2/(k |x + i√ν|ᵏ) for k ≥ 1.
        rest = stretched(conjugate_sizes(x * df.rsqrt(), terms), df.rsqrt(), 2 * df.rsqrt())
        if (square := df + ball((nearest * nearest, farthest * farthest))) > 0:
            rest = list(map(narrower, rest, listed(arb_series([square, 2 * x, 1], prec=terms).log(), terms)[1:]))
        power = -(df + 1) / 2
        return [power * level - df.log() / 2 - log_beta(df / 2, arb(0.5)), *(power * c for c in rest)]


def _law_row(names: str, law: Callable[..., _Law], derivative: str, support: Interval, parameters: str) -> Function:
    return row(
        names,
        lambda x, terms, *values: law(*values).series(x, terms),
        lambda low, high, *values: law(*values).bounds(low, high),
        derivative,
        lambda *values: support if all(_LEAST < ball_of(value) <= _MOST for value in values) else NOWHERE,
        parameters,
        f"{' and '.join(parameters.split())} must be above 1e-30, and at most 1e6",
    )


_GAMMA_DENSITY = "x^(a - 1)*exp(-x)/gamma(a)"
STUDENT_DENSITY = "exp(lgamma((df + 1)/2) - lgamma(df/2) - (df + 1)/2*log1p(x^2/df))/sqrt(pi*df)"

ROWS = (
    _law_row("gammainc igamma", _Gamma, _GAMMA_DENSITY, NON_NEGATIVE, "a"),
    _law_row("gammaincc igammac", partial(_Gamma, is_upper=True), f"-{_GAMMA_DENSITY}", NON_NEGATIVE, "a"),
    _law_row("betainc", _Beta, "x^(a - 1)*(1 - x)^(b - 1)*(gamma(a + b)/(gamma(a)*gamma(b)))", _PROBABILITY, "a b"),
    _law_row(
        "stdtr",
        _Student,
        STUDENT_DENSITY,
        EVERYTHING,
        "df",
    ),
)
