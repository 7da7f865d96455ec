"""How far the solution of F(y, x) = 0 is from a polynomial p(x). Nothing rests on how p was found.

Let F be smooth with |F_y| ≥ m in a tube about p, and |F(p, x)| ≤ R. If R/m is within the tube's radius, then F changes
sign within R/m of p. There y' - p' = -(F_x + F_y·p')/F_y. Along p, x and y vary together, which two balls would forget.
"""

from flint import arb, arb_poly, fmpq, fmpq_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_contract import Approximation, Stretch
from qnetc.core.formula.definition_nodes import BOUND
from qnetc.core.formula.definitions.slices import ARGUMENT, slope_of
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.series import Expansion
from qnetc.core.numerics.intervals import NAN, ends, within
from qnetc.core.numerics.power_series import coefficients


class Residual:
    def __init__(self, body: Expr) -> None:
        self._parts = body, slope_of(body, 0), slope_of(body, 1)

    def checked(self, guess: list[arb], stretch: Stretch, bracket: Stretch, bits: int) -> Approximation | None:
        """`guess` is a series about the stretch's middle. None unless it is right to so many bits of its size."""
        p, reach = fmpq_poly([c.mid().fmpq() for c in guess]), (stretch[1] - stretch[0]) / 2
        x = ex.polynomial(fmpq_poly([sum(stretch) / 2, 1]), BOUND)
        values = arb_poly(p)(within(arb(reach)))

        def near(radius: arb) -> list[Expr]:
            """The parts, in the distance from the middle, at any one distance from p up to the radius."""
            y = ex.polynomial(p, BOUND) + ex.held(BOUND, ends(within(radius)))
            return ex.substitute(self._parts, {BOUND: y, ARGUMENT: x})

        radius = (abs(values) * arb(2) ** -bits).upper()
        if not bracket[0] < values + within(radius) < bracket[1]:
            return None
        tube, steepness = _ranges(near(radius)[:2], reach, 3)
        if not (tube.is_finite() and (least := steepness.abs_lower()) > 0):
            return None
        slack = (abs(_ranges(near(arb(0))[:1], reach, len(guess) + 1)[0]) / least).upper()
        if not slack <= radius:
            return None
        _, by_y, by_x = near(slack)
        tilt = abs(_ranges([by_x + by_y * ex.polynomial(p.derivative(), BOUND)], reach, len(guess))[0]) / least
        is_close = tilt * reach <= radius
        return Approximation(list(map(arb, p.coeffs())), within(slack), within(tilt)) if is_close else None


def _ranges(formulas: list[Expr], reach: fmpq, terms: int) -> list[arb]:
    """On [-reach, reach], by Taylor's formula; NaN for a formula that is not shown to be smooth."""
    expansion, found = Expansion(formulas, -reach, reach, fmpq(0), terms), []
    for formula in formulas:
        local = expansion.of(formula)
        if local is None or terms <= 3:
            found.append(expansion.range(local) if local else NAN)
        else:
            n = local.ball.prec - 1
            found.append(arb_poly([*coefficients(local.point)[:n], local.ball[n]])(expansion.offset))
    return found
