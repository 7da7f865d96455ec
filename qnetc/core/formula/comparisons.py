"""Functions of x - y, for two inputs, that depend only on its sign. A graph can decide these with no rounding."""

from itertools import permutations

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import COMPARISONS, MathOp

_Z, BELOW, ABOVE = ex.variable(0), ex.variable(0), ex.variable(1)


def difference_of_inputs(quantity: Expr, inputs: int) -> tuple[int, int] | None:
    """(j, k) if the quantity is written as input j minus input k."""
    terms = [term for term in quantity.args if term != ex.ZERO] if quantity.op is MathOp.SUM else []
    if len(terms) == len(quantity.variables) == 2 and max(quantity.variables) < inputs:
        for j, k in permutations(quantity.variables):
            if set(terms) == {ex.variable(j), -ex.variable(k)}:
                return j, k
    return None


def in_steps(function: Expr) -> Expr | None:
    """If f(z) depends only on the sign of z: f as a polynomial in BELOW and ABOVE, which are 1 for z < 0 and z > 0."""
    for node in ex.walk([function], lambda node: node.op in COMPARISONS):
        if node in (_Z, ex.UNDEFINED) or (node.op in COMPARISONS and node.variables and not _tests_the_sign(node)):
            return None
    below, tied, above = (_plain(ex.substitute([function], {_Z: ex.number(z)})[0]) for z in (-1, 0, 1))
    return tied + (below - tied) * BELOW + (above - tied) * ABOVE


def _tests_the_sign(comparison: Expr) -> bool:
    return not comparison.is_open and comparison.args[0] in (_Z, -_Z)


def _plain(constant: Expr) -> Expr:
    low, high = enclose_constant(constant)
    return ex.number(low) if low == high else constant
