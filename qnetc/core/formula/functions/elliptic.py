"""The complete elliptic integrals, as functions of the parameter m = k²."""

from functools import partial

from flint import acb, arb, ctx

from qnetc.core.formula.functions.derivatives import with_derivatives
from qnetc.core.formula.functions.enclose import by_ends, decreasing, increasing
from qnetc.core.formula.functions.row import row
from qnetc.core.numerics.intervals import INF, NEG_INF, NON_NEGATIVE, ONE
from qnetc.core.numerics.power_series import unknown
from qnetc.core.numerics.precision import precision

_HALF = arb(0.5)


def _taylor(m: arb, terms: int, a: arb) -> list[arb]:
    """The coefficients of π/2 F(a, 1/2; 1; m), which is K for a = 1/2 and E for a = -1/2 (DLMF 19.5.1, 19.5.2)."""
    if not m < 1:
        return [ONE, *unknown(terms - 1)] if m == 1 and a < 0 else unknown(terms)
    value = (acb(m).elliptic_k() if a > 0 else acb(m).elliptic_e()).real
    if terms == 1:
        return [value]

    def weights(k: int) -> tuple[arb, arb, arb]:
        """The equation DLMF 15.10.1 gives u c_k = v c_{k+1} + w c_{k+2}."""
        return (a + k) * (k + 0.5), (k + 1) * (k + 1 - (a + 2 * k + 1.5) * m), (k + 1) * (k + 2) * m * (1 - m)

    if abs(m) < 0.125:
        # Upwards would divide by m, so go down from two coefficients of the derivative formula DLMF 15.5.2.
        c = [
            arb.pi() / 2 * a.rising(k) * _HALF.rising(k) / arb.fac_ui(k) ** 2 * m.hypgeom_2f1(a + k, _HALF + k, 1 + k)
            for k in (terms, terms - 1)
        ]
        for u, v, w in map(weights, range(terms - 2, 0, -1)):
            c.append((v * c[-1] + w * c[-2]) / u)
        return [value, *c[:0:-1]]
    with precision(ctx.prec + 4 * terms):
        # DLMF 19.4.1, 19.4.2
        first, second = acb(m).elliptic_k().real, acb(m).elliptic_e().real
        c = [first, (second / (1 - m) - first) / (2 * m)] if a > 0 else [second, (second - first) / (2 * m)]
        for u, v, w in map(weights, range(terms - 2)):
            c.append((u * c[-2] - v * c[-1]) / w)
        return c


_first, _second = partial(_taylor, a=_HALF), partial(_taylor, a=-_HALF)
_UP_TO_ONE = NEG_INF, ONE

# They are integrals of (1 - m sin²θ)^(∓1/2) (DLMF 19.2.8), so every derivative of K is positive, and of E negative.
ROWS = (
    *with_derivatives(
        row(
            "ellipk elliptic_k elliptick",
            by_ends(_first),
            increasing(_first, NON_NEGATIVE),
            "ellipk_derivative(1, x)",
            lambda: _UP_TO_ONE,
        )
    ),
    *with_derivatives(
        row(
            "ellipe elliptic_e elliptice",
            by_ends(_second),
            decreasing(_second, (ONE, INF)),
            "ellipe_derivative(1, x)",
            lambda: _UP_TO_ONE,
        )
    ),
)
