"""What a formula in one variable tends to, on one side of a point or at an infinity. It may be infinite."""

from flint import fmpq, fmpq_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.bounds import Limits, bound
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault, beside
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.polynomials import collapse
from qnetc.core.formula.trends import is_undefined_beside, limit_of
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.intervals import Interval, magnitudes
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.targets.univariate.formulas import UnivariateFormulas, bits_for

_FEW_BITS = 160


def bounds_on(formulas: UnivariateFormulas, low: fmpq, high: fmpq, anchor: fmpq) -> Interval | Fault:
    """With few bits where those serve at the ends. Otherwise terms may cancel, and extreme floats take thousands."""
    with precision(_FEW_BITS):
        for x in {low, high} - {anchor} or {anchor}:
            found = bound(formulas.roots, x, x, x, "never")
            if isinstance(found, Fault) or not _is_sharp(found[0], formulas.format):
                found = formulas.bounds(low, high, anchor, "never")
                break
        else:
            found = bound(formulas.roots, low, high, anchor, "never") if low < high else found
    return found if isinstance(found, Fault) else found[0]


def _is_sharp(found: Interval, format: Format) -> bool:
    return bool((found[1] - found[0]) * 2**80 <= magnitudes(*found)[0] + format.tiny)


def limit_beside(formulas: UnivariateFormulas, x: float, side: int) -> Interval | Fault:
    """The value at x, with limits from one side; both ends are infinite at a pole.

    The fault is `undefined` if that side has no values.
    """
    with precision(bits_for(point := rational(x))):
        limits = Limits(point, "never")
        (filled,) = limits.filled(formulas.roots, side)
        if not isinstance(found := bound([filled], point, point, point, "never"), Fault):
            return found[0]
        return _tendency(limits.as_written(filled), point, side)


def _tendency(formula: Expr, x: fmpq, side: int) -> Interval | Fault:
    found = beside([formula], x, side).bounds(formula)
    if isinstance(found, Fault) and (found.kind == "undefined" or is_undefined_beside(formula, x, side)):
        return Fault("undefined", found.node)
    return limit_of(formula, x, side) or (Fault("doubtful", found.node) if isinstance(found, Fault) else found)


def limit_at_infinity(formulas: UnivariateFormulas, side: int) -> Interval | Fault:
    """That of f(1/u) beside u = 0. A polynomial of degree n is reversed, over uⁿ, so that such powers cancel."""
    u = ex.variable(0)
    reciprocal = ex.number(1) / u

    def rule(node: Expr, args: list[Expr]) -> Expr:
        if node.op is MathOp.POLYNOMIAL and node.args[0] == u:
            reverse = ex.polynomial(fmpq_poly(node.data.coeffs()[::-1]), u)
            return reverse * ex.power(reciprocal, node.data.degree())
        return reciprocal if node == u else ex.rebuild(node, args)

    with precision(_FEW_BITS):
        return _tendency(collapse(ex.fold(formulas.roots, rule))[0], fmpq(0), side)
