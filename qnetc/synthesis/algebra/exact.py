"""A polynomial formula as exact coefficients, with irrational constants replaced by close rationals."""

from flint import fmpq_mpoly, fmpq_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import approximate
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.polynomials import expand, irrational_constants, ring


def rationalized(formula: Expr) -> Expr:
    return ex.substitute([formula], {c: ex.number(approximate(c)) for c in irrational_constants([formula])})[0]


def univariate(formula: Expr) -> fmpq_poly:
    return expand([rationalized(formula)], {ex.variable(0): fmpq_poly([0, 1])}, fmpq_poly([1]))[0]


def multivariate(formula: Expr) -> tuple[fmpq_mpoly, list[int]]:
    """The expansion, and the variable that each of its generators stands for."""
    variables = sorted(formula.variables)
    context = ring(len(variables))
    leaves = dict(zip(map(ex.variable, variables), context.gens(), strict=False))
    return expand([rationalized(formula)], leaves, context.constant(1))[0], variables
