"""What a formula in one variable tends to, on one side of a point or at an infinity.

A finite limit is enclosed. An infinite one is recognised: the formula has no bound there, and it grows without slowing
at three points, each with twice as many digits in common with the limit point as the last, all nearer than any float.
"""

import math

from flint import arb, fmpq, fmpq_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault, bound
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.intervals import INF, NEG_INF, Interval, magnitudes
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.targets.univariate.formulas import UnivariateFormulas

_FEW_BITS, _MOST_BITS = 160, 4096


def bounds_on(formulas: UnivariateFormulas, low: fmpq, high: fmpq, anchor: fmpq) -> Interval | Fault:
    """With few bits where those serve at the ends. Otherwise terms may cancel, and extreme floats take thousands."""
    with precision(_FEW_BITS):
        for x in {low, high} - {anchor} or {anchor}:
            found = bound(formulas.nodes, formulas.roots, x, x, x, "never")
            if isinstance(found, Fault) or not _is_sharp(found[0], formulas.format):
                found = formulas.bounds(low, high, anchor, "never")
                break
        else:
            found = bound(formulas.nodes, formulas.roots, low, high, anchor, "never") if low < high else found
    return found if isinstance(found, Fault) else found[0]


def value_at(formulas: UnivariateFormulas, x: float) -> Interval | Fault:
    """No ball can tell an argument at the end of its function's domain, as in acos(log2(2)), from one just past it.

    One that stays so close at every precision counts as at the end.
    """
    point = rational(x)
    found = bounds_on(formulas, point, point, point)
    if not (isinstance(found, Fault) and found.kind == "doubtful"):
        return found
    with precision(_MOST_BITS):
        closer = bound(formulas.nodes, formulas.roots, point, point, point, "partly")
    return closer if isinstance(closer, Fault) else closer[0]


def _is_sharp(found: Interval, format: Format) -> bool:
    return bool((found[1] - found[0]) * 2**80 <= magnitudes(*found)[0] + format.tiny)


def limit_beside(formulas: UnivariateFormulas, x: float, side: int) -> Interval | Fault:
    """Bounds that hold the limit; both are infinite at a pole. The fault is `undefined` if that side has no values."""
    anchor, digits = rational(x), 100 if x else 80 - math.frexp(formulas.format.tiny)[1]
    points = [anchor + side * (abs(anchor) or 1) * fmpq(1, 2 ** (digits * k)) for k in (1, 2, 4)]
    found = bounds_on(formulas, min(anchor, points[-1]), max(anchor, points[-1]), anchor)
    if not isinstance(found, Fault):
        return found
    values = []
    for point in points:
        if isinstance(value := bounds_on(formulas, point, point, point), Fault):
            return value
        values.append(value)
    first, second, third = (magnitudes(*value) for value in values)
    grows = second[0] > first[1] * 1.01 and third[0] - second[1] > (second[1] - first[0]) * 0.9
    if grows or min(first[0], second[0], third[0]) > arb(formulas.format.largest):
        if all(low > 0 for low, _ in values):
            return INF, INF
        if all(high < 0 for _, high in values):
            return NEG_INF, NEG_INF
    return Fault("doubtful", found.node)


def limit_at_infinity(formulas: UnivariateFormulas, side: int) -> Interval | Fault:
    """That of f(1/u) beside u = 0. A polynomial of degree n is reversed, over uⁿ, so that such powers cancel."""
    u = ex.variable(0)
    reciprocal = ex.number(1) / u

    def rule(node: Expr, args: list[Expr]) -> Expr:
        if node.op == "poly" and node.args[0] == u:
            reverse = ex.polynomial(fmpq_poly(node.data.coeffs()[::-1]), u)
            return reverse * ex.power(reciprocal, node.data.degree())
        return reciprocal if node == u else ex.rebuild(node, args)

    inverted = ex.fold(formulas.roots, rule)
    return limit_beside(UnivariateFormulas(inverted, formulas.name, formulas.format), 0.0, side)
