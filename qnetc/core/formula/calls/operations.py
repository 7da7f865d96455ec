"""Polynomial families and calls of the function table, at arguments that are in the normal form already."""

from functools import reduce

from flint import fmpq_poly, fmpz_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.calls.parameters import constant_parameters
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions import FUNCTIONS
from qnetc.core.formula.functions.multivariate import MULTIVARIATE, OF_EXP
from qnetc.core.formula.math_ops import MathOp, Varying
from qnetc.core.notes import note
from qnetc.core.spec import limits
from qnetc.errors import InputError

FAMILIES = {
    "chebyshevt": fmpz_poly.chebyshev_t,
    "chebyshevu": fmpz_poly.chebyshev_u,
    "legendre": fmpq_poly.legendre_p,
    "hermite": lambda n: _hermite(n),
}
_GROWTH = {"besseli": 1, "besselk": -1}  # each is its scaled form times exp(growth·x)


def function_call(name: str, argument: Expr, parameters: list[Expr]) -> Expr:
    if name in _GROWTH and parameters[0].variables:
        return function_call(f"{name}_scaled", argument, parameters) * ex.call(
            "exp", ex.number(_GROWTH[name]) * argument
        )
    if name in MULTIVARIATE and any(own.variables for own in parameters):
        if name.startswith("gammainc") and not argument.variables:
            note(f"{name}(a, x) is read in SciPy's order; MATLAB writes {name}(x, a)")
        if argument.function == "exp" and name + OF_EXP in MULTIVARIATE:
            name, argument = name + OF_EXP, argument.args[0]
        return Expr(MathOp.MULTIVARIATE, (*parameters, argument), Varying(name))
    if name == "polygamma":
        whole_number(parameters[0], limits.ORDER)
    if name in ("sin", "cos") and argument.op is MathOp.PRODUCT and ex.PI in argument.args:
        factors = list(argument.args)  # sin(πu) has exact zeros, which a ball around π would blur
        factors.remove(ex.PI)
        return ex.call(name + "pi", ex.multiply(factors))
    return ex.call(name, argument, *constant_parameters(FUNCTIONS[name], parameters))


def maximum(terms: list[Expr]) -> Expr:
    if all(term.op is MathOp.NUMBER for term in terms):
        return ex.number(max(term.data for term in terms))
    return reduce(lambda a, b: Expr(MathOp.MAX, (a, b)), terms)


def whole_number(n: Expr, most: int, least: int = 0) -> int:
    if n.op is not MathOp.NUMBER or n.data.q != 1 or not least <= n.data <= most:
        raise InputError(f"the order must be a whole number from {least} to the limit of {most:,}")
    return int(n.data.p)


def _hermite(n: int) -> fmpz_poly:
    previous, current = fmpz_poly(), fmpz_poly([1])
    for k in range(n):
        previous, current = current, 2 * current.left_shift(1) - 2 * k * previous
    return current
