"""The circular functions and their inverses."""

from dataclasses import dataclass

from flint import arb, ctx

from qnetc.core.formula.functions.elementary import conjugate_sizes
from qnetc.core.formula.functions.enclose import (
    at_ends,
    at_point,
    by_centre,
    by_ends,
    by_ends_and,
    decreasing,
    hull,
    increasing,
)
from qnetc.core.formula.functions.row import row
from qnetc.core.numerics.intervals import EVERYTHING, ONE, UNIT, ZERO, Interval, ball, binades, ends, meet, negated
from qnetc.core.numerics.power_series import antiderivative, exponential, listed, unknown, variable
from qnetc.core.numerics.precision import precision


@dataclass(frozen=True)
class _Wave:
    """cos(rate·x - quarters·π/2), where the rate is π or 1."""

    quarters: int
    times_pi: bool

    def taylor(self, x: arb, terms: int) -> list[arb]:
        sine, cosine = x.sin_cos_pi() if self.times_pi else x.sin_cos()
        return self._coefficients(sine, cosine, terms)

    def series(self, x: arb, terms: int) -> list[arb]:
        if x.is_exact():
            return at_point(self.taylor, x, terms)
        sine, cosine = (ball(_Wave(quarters, self.times_pi).bounds(*ends(x))) for quarters in (1, 0))
        return self._coefficients(sine, cosine, terms)

    def bounds(self, low: arb, high: arb) -> Interval:
        if not high - low < 7:
            return UNIT
        lower, upper = meet(at_ends(self.taylor, low, high), UNIT)
        # The only turning points are the crests, at whole turns, and the troughs half a turn later.
        with precision(ctx.prec + 32 + min(binades(high), 4096)):
            period = 2 if self.times_pi else 2 * arb.pi()
            first, last = (end / period - arb(self.quarters) / 4 for end in (low, high))
            if not first.lower().ceil() > last:
                upper = UNIT[1]
            if not (first - 0.5).lower().ceil() > last - 0.5:
                lower = UNIT[0]
        return lower, upper

    def _coefficients(self, sine: arb, cosine: arb, terms: int) -> list[arb]:
        cycle = (cosine, negated(sine), negated(cosine), sine)
        weights = exponential(ONE, terms, arb.pi() if self.times_pi else 1)
        return [cycle[(k - self.quarters) % 4] * weight for k, weight in enumerate(weights)]


_SIN, _COS, _SINPI, _COSPI = _Wave(1, False), _Wave(0, False), _Wave(1, True), _Wave(0, True)


def _keeps_sign(wave: _Wave, low: arb, high: arb) -> bool:
    lower, upper = wave.bounds(low, high)
    return lower > 0 or upper < 0


def _tan(x: arb, terms: int) -> list[arb]:
    return listed(variable(x, terms).tan(), terms)


def _tan_series(x: arb, terms: int) -> list[arb]:
    if x.is_exact():
        return at_point(_tan, x, terms)
    if not _keeps_sign(_COS, *ends(x)):
        return unknown(terms)
    # tan is odd and has no negative Maclaurin coefficient: every derivative is monotone from a zero to the next pole.
    result = by_ends(_tan)(x, terms)
    return result if result[0] > 0 or result[0] < 0 else hull(result, _tan(ZERO, terms))


def _tan_bounds(low: arb, high: arb) -> Interval:
    return increasing(_tan)(low, high) if _keeps_sign(_COS, low, high) else EVERYTHING


# asin is odd and has no negative Maclaurin coefficient, and acos = π/2 - asin.
_asin = antiderivative(arb.asin, lambda x: ((1 - x) * (1 + x)).rsqrt())
_acos = antiderivative(arb.acos, lambda x: -((1 - x) * (1 + x)).rsqrt())
_atan = antiderivative(arb.atan, lambda x: (1 + x * x).inv())


def _right_angles() -> Interval:
    limit = (arb.pi() / 2).upper()
    return negated(limit), limit


def _asin_bounds(low: arb, high: arb) -> Interval:
    return increasing(_asin, _right_angles())(low, high)


def _acos_bounds(low: arb, high: arb) -> Interval:
    return decreasing(_acos, (ZERO, arb.pi().upper()))(low, high)


def _atan_bounds(low: arb, high: arb) -> Interval:
    return increasing(_atan, _right_angles())(low, high)


def _rough_atan(x: arb, terms: int) -> list[arb]:
    # |c_k| = ρ⁻ᵏ |sin kθ|/k where sin θ = 1/ρ ≤ 1/|ξ|, and |sin kθ| ≤ k |sin θ|.
    distance = x.abs_lower()
    sizes = (size * k / distance if k < distance else size for k, size in enumerate(conjugate_sizes(x, terms), 1))
    return [ball(_atan_bounds(*ends(x))), *sizes]


ROWS = (
    row("sin", _SIN.series, _SIN.bounds, "cos(x)"),
    row("cos", _COS.series, _COS.bounds, "-sin(x)"),
    row("sinpi", _SINPI.series, _SINPI.bounds, "pi*cospi(x)"),
    row("cospi", _COSPI.series, _COSPI.bounds, "-pi*sinpi(x)"),
    row("tan", _tan_series, _tan_bounds, "1 + tan(x)^2"),
    row("asin arcsin", by_ends_and(ZERO, _asin), _asin_bounds, "1/sqrt((1 - x)*(1 + x))", lambda: UNIT),
    row("acos arccos", by_ends_and(ZERO, _acos), _acos_bounds, "-1/sqrt((1 - x)*(1 + x))", lambda: UNIT),
    row("atan arctan", by_centre(_atan, _rough_atan), _atan_bounds, "1/(1 + x^2)"),
)
