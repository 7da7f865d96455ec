"""Dawson's integral and the Voigt profile, which are parts of w(z) = exp(-z²) erfc(-iz) on a line z = x + iy."""

from functools import partial

from flint import acb, arb, ctx

from qnetc.core.formula.functions.derivatives import with_derivatives
from qnetc.core.formula.functions.enclose import by_centre, by_slope, decreasing, increasing, split, with_parity
from qnetc.core.formula.functions.erf import bell
from qnetc.core.formula.functions.row import NOWHERE, Parameter, ball_of, row
from qnetc.core.numerics.intervals import (
    EVERYTHING,
    NON_NEGATIVE,
    ONE,
    ZERO,
    Interval,
    ball,
    binades,
    ends,
    narrower,
    negated,
    within,
)
from qnetc.core.numerics.power_series import differentiated, stretched
from qnetc.core.numerics.precision import precision

_I = acb(0, 1)


def _along_line(x: arb, terms: int, y: arb) -> list[acb]:
    """The coefficients in x of √π/2 w(x + iy), for y ≥ 0."""
    if x < 0:
        # w(-z̄) is the conjugate of w(z).
        return [(-1) ** k * c.conjugate() for k, c in enumerate(_along_line(negated(x), terms, y))]
    # The conjugate is e(y + ix), for e(s) = √π/2 exp(s²) erfc s. From e' = 2se - 1, k c_k = 2s c_{k-1} + 2 c_{k-2}.
    s = acb(y, x)
    if abs(s) > 32:
        # Here that is only stable downwards, from c_k = (-1)ᵏ U((k + 1)/2, 1/2, s²)/2 (DLMF 7.18.10).
        with precision(ctx.prec + 2 * min(binades(x), 4096)):
            c = [(-1) ** k * (s * s).hypgeom_u(arb(k + 1) / 2, 0.5) / 2 for k in (terms, terms - 1)]
            for k in range(terms - 1, 0, -1):
                c.append((k + 1) * c[-2] / 2 - s * c[-1])
        c = c[:0:-1]
    else:
        with precision(ctx.prec + 2 * terms * binades(abs(s))):
            c = [acb(-0.5), arb.const_sqrt_pi() / 2 * (s * s).exp() * s.erfc()]
            for k in range(1, terms):
                c.append((s * c[-1] + c[-2]) * 2 / k)
        c = c[1:]
    return [(coefficient * _I ** (k % 4)).conjugate() for k, coefficient in enumerate(c)]


def _sizes(x: arb, terms: int, y: arb) -> list[arb]:
    """Enclosures of both parts of the coefficients of w, at x and at any height from y ≥ 0 up."""
    # w(z) = 1/√π ∫₀^∞ exp(izt - t²/4) dt (DLMF 7.7.3), so |c_k| ≤ 1/Γ(k/2 + 1). On the ray arg t = ±π/4 instead, the
    # integrand has the modulus exp(-|t|/r) with r = √2/(|x| + y), so |c_k| ≤ r^(k+1)/√π.
    rate = arb(2).sqrt() / (x.abs_lower() + y)
    far = stretched([ONE] * terms, rate, rate / arb.const_sqrt_pi())
    return [narrower(within(arb(k / 2 + 1).rgamma()), within(size)) for k, size in enumerate(far)]


def _dawsn(x: arb, terms: int) -> list[arb]:
    # DLMF 7.5.1
    return [c.imag for c in _along_line(x, terms, ZERO)]


_dawsn_series = by_centre(_dawsn, partial(_sizes, y=ZERO))  # √π/2 < 1


def _dawsn_bounds(low: arb, high: arb) -> Interval:
    # F' = 1 - 2xF, so F'' = -2F < 0 wherever F' = 0 on x > 0: there is one peak, which lies at 0.92413...
    beyond = partial(split, arb(0.9242), partial(by_slope, _dawsn_series), decreasing(_dawsn, NON_NEGATIVE))
    return with_parity(partial(split, arb(0.9241), increasing(_dawsn), beyond), True, low, high)


def _real_part(x: arb, terms: int, y: Parameter) -> list[arb]:
    return [2 / arb.const_sqrt_pi() * c.real for c in _along_line(x, terms, ball_of(y))]


def _real_part_bounds(low: arb, high: arb, y: Parameter) -> Interval:
    # It is a convolution of two even functions that fall with |x| (DLMF 7.7.2), and so is one itself.
    return with_parity(decreasing(partial(_real_part, y=y), NON_NEGATIVE), False, low, high)


def _rough_real_part(x: arb, terms: int, y: Parameter) -> list[arb]:
    # Far out the real part is the smaller by y/x. But Re w(x) = exp(-x²), and w(x + iy) - w(x) = i ∫₀ʸ w'(x + iv) dv.
    height = ball_of(y)
    slopes = differentiated(_sizes(x, terms + 1, ZERO))
    wings = [arb.const_sqrt_pi() * c + height * slope for c, slope in zip(bell(x, terms, 2), slopes, strict=True)]
    return [ball(_real_part_bounds(*ends(x), y)), *map(narrower, wings[1:], _sizes(x, terms, height)[1:])]


def _real_part_series(x: arb, terms: int, y: Parameter) -> list[arb]:
    return by_centre(partial(_real_part, y=y), partial(_rough_real_part, y=y))(x, terms)


ROWS = (
    *with_derivatives(row("dawsn dawson dawsonf", _dawsn_series, _dawsn_bounds, "dawsn_derivative(1, x)")),
    *with_derivatives(
        row(
            "faddeeva_re",
            _real_part_series,
            _real_part_bounds,
            "faddeeva_re_derivative(y, 1, x)",
            lambda y: EVERYTHING if 1e-30 < ball_of(y) < 1e30 else NOWHERE,
            "y",
            "y, which is gamma/(sigma*sqrt(2)) in voigt_profile, must lie between 1e-30 and 1e30",
        )
    ),
)
