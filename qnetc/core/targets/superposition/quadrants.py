"""atan2 of two quantities, as functions of one quantity each. The form depends on the quadrants that they reach."""

import math
from collections.abc import Sequence

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.angles import QUARTER_TURN, angle, folded, if_negative
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.decomposition import decompose, has_one_quantity
from qnetc.core.formula.expr import ONE, PI, ZERO, Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.printing import show
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.superposition.enclosures import StageGuide, Superposition
from qnetc.errors import InputError

_TWO, _HALF = ex.number(2), ex.number(fmpq(1, 2))
_NEAREST = 1e-32  # to the origin, as a share of the farthest point
_FARTHEST = 1e-25  # however vast the domain, the angle is exact from this distance on


class Quadrants:
    def __init__(self, names: Sequence[str], domain: Boxes, guide: StageGuide) -> None:
        self._names, self._domain, self._guide = names, domain, guide
        self.assumptions: list[str] = []

    def separated(self, roots: Sequence[Expr]) -> list[Expr]:
        return ex.fold(
            folded(roots), lambda n, args: self._angle(*args) if n.op is MathOp.ATAN2 else ex.rebuild(n, args)
        )

    def _range(self, quantity: Expr) -> tuple[float, float]:
        if not quantity.variables:
            low, high = enclose_constant(quantity)
            return float(low), float(high)
        superposition = Superposition(decompose([quantity], self._names), self._names, self._domain, False, self._guide)
        span = superposition.span_of(superposition.decomposition.outputs[0])
        return float(span.low), float(span.high)

    def _angle(self, y: Expr, x: Expr) -> Expr:
        if has_one_quantity(whole := angle(y, x)):
            return whole
        (bottom, top), (left, right) = self._range(y), self._range(x)
        side = if_negative(y, -ONE, ONE)
        if left > 0:
            return ex.call("atan", y / x)
        if bottom > 0 or top < 0:
            return (QUARTER_TURN if bottom > 0 else -QUARTER_TURN) - ex.call("atan", x / y)
        if right < 0:
            return ex.call("atan", y / x) + PI * side
        # In the first quadrant, tan(θ - π/4) = (y - x)/(y + x). The others mirror it.
        height = Expr(MathOp.ABS, (y,))
        share = height / self._off_the_origin(Expr(MathOp.ABS, (x,)) + height, y, x)
        # The share is in [0, 1], which boxes at the origin cannot show. The clip spares a fit of the rest.
        share = -Expr(MathOp.MAX, (-_TWO, -Expr(MathOp.MAX, (-ONE, share))))
        acute = QUARTER_TURN * _HALF + ex.call("atan", _TWO * share - ONE)
        return side * (if_negative(x, PI, ZERO) + if_negative(x, -ONE, ONE) * acute)

    def _off_the_origin(self, size: Expr, y: Expr, x: Expr) -> Expr:
        """Arithmetic may read the smallest floats as zero, so no graph can tell the direction of a point among them."""
        format, (least, most) = self._domain.format, self._range(size)
        exponent = math.ceil(math.log10(max(4 * format.tiny / format.unit, min(_NEAREST * most, _FARTHEST))))
        if least > 10.0**exponent:
            return size
        sides = show(y, self._names), show(x, self._names)
        if most > 10.0**exponent * format.largest / 16:
            cause = f"atan2({sides[0]}, {sides[1]}) comes near the origin and reaches {most:.3g}, which is too wide a "
            hint = "scale both of its arguments down, or keep the domain away from the origin"
            raise InputError(cause + f"range for {format.name}", hint=hint)
        self.assumptions.append(
            f"atan2({sides[0]}, {sides[1]}) is 0 at the origin; where |{sides[1]}| + |{sides[0]}| is positive but "
            f"below 1e{exponent}, it stands for some angle of the same quadrant"
        )
        return Expr(MathOp.MAX, (ex.number(fmpq(10) ** exponent), size))
