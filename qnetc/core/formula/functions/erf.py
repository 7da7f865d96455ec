"""The error function, the normal distribution, and their inverses."""

from flint import arb, arb_series

from qnetc.core.formula.functions.enclose import (
    IntervalExtension,
    by_centre,
    by_ends,
    by_ends_and,
    by_integral,
    decreasing,
    increasing,
)
from qnetc.core.formula.functions.row import Function, row
from qnetc.core.numerics.intervals import (
    NEG_INF,
    NON_NEGATIVE,
    ONE,
    UNIT,
    ZERO,
    ball,
    ends,
    magnitudes,
    negated,
    within,
)
from qnetc.core.numerics.power_series import Taylor, integrated, listed, stretched, unknown

_HALF = arb(0.5)


def bell(x: arb, terms: int, rate: int) -> list[arb]:
    """The coefficients of √(rate/2π) exp(-rate·x²/2), the slope of ndtr (rate 1) or of erf/2 (rate 2)."""
    nearest, farthest = magnitudes(*ends(x))
    height = ball(((-rate * farthest * farthest / 2).exp(), (-rate * nearest * nearest / 2).exp()))
    # g' = -rate·x·g
    result = [ZERO, height * (rate / (2 * arb.pi())).sqrt()]
    for k in range(1, terms):
        result.append((x * result[-1] + result[-2]) * -rate / k)
    return result[1 : terms + 1]


def _erf_slope(x: arb, terms: int) -> list[arb]:
    return [2 * c for c in bell(x, terms, 2)]


def _erfc_slope(x: arb, terms: int) -> list[arb]:
    return [-2 * c for c in bell(x, terms, 2)]


def _ndtr_slope(x: arb, terms: int) -> list[arb]:
    return bell(x, terms, 1)


def _ndtr_value(x: arb) -> arb:
    return (-x / arb(2).sqrt()).erfc() / 2


def _erf(x: arb, terms: int) -> list[arb]:
    return integrated(x.erf(), _erf_slope(x, terms - 1))


def _erfc(x: arb, terms: int) -> list[arb]:
    return integrated(x.erfc(), _erfc_slope(x, terms - 1))


def _ndtr(x: arb, terms: int) -> list[arb]:
    return integrated(_ndtr_value(x), _ndtr_slope(x, terms - 1))


def _step_row(names: str, taylor: Taylor, slope: Taylor, bounds: IntervalExtension, derivative: str) -> Function:
    return row(names, by_integral(taylor, slope, bounds), bounds, derivative)


def _erfcx(x: arb, terms: int) -> list[arb]:
    # erfcx x = 2/√π ∫₀^∞ exp(-t² - 2xt) dt is completely monotone. It solves y' = 2xy - 2/√π, so that
    # (k + 1) c_{k+1} = 2x c_k + 2 c_{k-1} for k ≥ 1.
    scale = 1 / arb.const_sqrt_pi()
    if x > 32:
        # Here the recurrence is only stable downwards, from c_k = (-1)ᵏ U((k + 1)/2, 1/2, x²)/√π (DLMF 7.18.10).
        result = [(-1) ** k * scale * (x * x).hypgeom_u(arb(k + 1) / 2, _HALF) for k in (terms, terms - 1)]
        for k in range(terms - 1, 0, -1):
            result.append((k + 1) * result[-2] / 2 - x * result[-1])
        return result[:0:-1]
    result = [-scale, (x * x).exp() * x.erfc()]
    for k in range(1, terms):
        result.append((x * result[-1] + result[-2]) * 2 / k)
    return result[1:]


def _logarithm(coefficients: list[arb]) -> list[arb]:
    terms = len(coefficients)
    return listed(arb_series(coefficients, prec=terms).log(), terms) if coefficients[0] > 0 else unknown(terms)


def _less_parabola(coefficients: list[arb], x: arb) -> list[arb]:
    """Subtract the coefficients of x²/2."""
    return [*(c - part for c, part in zip(coefficients, (x * x / 2, x, _HALF), strict=False)), *coefficients[3:]]


def _left_log_ndtr(erfcx: Taylor, x: arb, terms: int) -> list[arb]:
    # log Φ(x) = h(x) - x²/2, where h(x) = log(erfcx(-x/√2)/2).
    rate = -_HALF.sqrt()
    return _less_parabola(_logarithm(stretched(erfcx(rate * x, terms), rate, _HALF)), x)


def _log_ndtr(x: arb, terms: int) -> list[arb]:
    if x < 0:
        return _left_log_ndtr(_erfcx, x, terms)
    return [(-_ndtr_value(-x)).log1p(), *_logarithm(_ndtr(x, terms))[1:]]


_ndtr_bounds = increasing(_ndtr, (ZERO, ONE))
_log_ndtr_bounds = increasing(_log_ndtr, (NEG_INF, ZERO))


def _rough_log_ndtr(x: arb, terms: int) -> list[arb]:
    if x < -1.5:
        # On Re z > 0 the real part of erfcx z is a Voigt profile, so positive. Hence |Im h| < π/2 on the disc of
        # radius |ξ| about ξ, and h has |c_k| ≤ 2 sup|Im h| / |ξ|ᵏ for k ≥ 1.
        result = _less_parabola(list(map(within, stretched([arb.pi()] * terms, 1 / x.abs_lower()))), x)
    elif x.mid() < 0:
        result = _left_log_ndtr(by_ends(_erfcx), x, terms)
    else:
        result = _logarithm(integrated(ball(_ndtr_bounds(*ends(x))), _ndtr_slope(x, terms - 1)))
    return [ball(_log_ndtr_bounds(*ends(x))), *result[1:]]


def _quantile(value: arb, terms: int, rate: int, scale: arb) -> list[arb]:
    """The coefficients of F⁻¹ where it equals `value`, for F'(y) = exp(-rate·y²/2)/scale."""
    if terms == 1 or not value.is_finite():
        return [value, *unknown(terms - 1)]
    # F(y + u) - F(y) = F'(y) ∫₀ᵘ exp(-rate·(yv + v²/2)) dv
    slope = listed(arb_series([ZERO, -rate * value, -rate * _HALF], prec=terms - 1).exp(), terms - 1)
    inverse = listed(arb_series(integrated(ZERO, slope), prec=terms).reversion(), terms)
    return [value, *stretched(inverse, scale * (rate * value * value / 2).exp())[1:]]


def _erfinv(x: arb, terms: int) -> list[arb]:
    # erfinv is odd and has no negative Maclaurin coefficient.
    return _quantile(x.erfinv(), terms, 2, arb.const_sqrt_pi() / 2)


def _ndtri(x: arb, terms: int) -> list[arb]:
    # ndtri x = √2 erfinv(2x - 1) = -√2 erfcinv(2x)
    value = negated((2 * x).erfcinv()) if x < 0.25 else (2 * x - 1).erfinv()
    return _quantile(arb(2).sqrt() * value, terms, 1, (2 * arb.pi()).sqrt())


ROWS = (
    _step_row("erf", _erf, _erf_slope, increasing(_erf, UNIT), "2/sqrt(pi)*exp(-x^2)"),
    _step_row("erfc", _erfc, _erfc_slope, decreasing(_erfc, (ZERO, arb(2))), "-2/sqrt(pi)*exp(-x^2)"),
    _step_row("ndtr", _ndtr, _ndtr_slope, _ndtr_bounds, "exp(-x^2/2)/sqrt(2*pi)"),
    row("erfcx", by_ends(_erfcx), decreasing(_erfcx, NON_NEGATIVE), "2*x*erfcx(x) - 2/sqrt(pi)"),
    row("log_ndtr", by_centre(_log_ndtr, _rough_log_ndtr), _log_ndtr_bounds, "sqrt(2/pi)/erfcx(-x/sqrt(2))"),
    row("erfinv", by_ends_and(ZERO, _erfinv), increasing(_erfinv), "sqrt(pi)/2*exp(erfinv(x)^2)", lambda: UNIT),
    row("ndtri", by_ends_and(_HALF, _ndtri), increasing(_ndtri), "sqrt(2*pi)*exp(ndtri(x)^2/2)", lambda: (ZERO, ONE)),
)
