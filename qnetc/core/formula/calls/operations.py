"""Operators, polynomial families and calls of the function table, at arguments that are in the normal form already."""

from functools import reduce

from flint import fmpq_poly, fmpz_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.calls.parameters import constant_parameters
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions import FUNCTIONS
from qnetc.core.formula.functions.bivariate import BIVARIATE
from qnetc.core.notes import note
from qnetc.core.spec import limits
from qnetc.errors import InputError

FAMILIES = {
    "chebyshevt": fmpz_poly.chebyshev_t,
    "chebyshevu": fmpz_poly.chebyshev_u,
    "legendre": fmpq_poly.legendre_p,
    "hermite": lambda n: _hermite(n),
}
E = ex.call("exp", ex.ONE)


def operate(op: str, args: list[Expr]) -> Expr:
    match op:
        case "+":
            return ex.add(args)
        case "*":
            return ex.multiply(args)
        case "neg":
            return -args[0]
        case "inv":
            return ex.power(args[0], -1)
        case "^":
            return power_of(*args)
        case "or":
            return Expr("not", (Expr("and", tuple(Expr("not", (arg,)) for arg in args)),))
        case "and" | "not":
            return Expr(op, tuple(args))
    return Expr(op, (args[0] - args[1],))


def power_of(base: Expr, exponent: Expr) -> Expr:
    if base == E:
        return ex.call("exp", exponent)
    if exponent.op != "num":
        return ex.call("exp", exponent * ex.call("log", base))
    if exponent.data.q == 1:
        return ex.power(base, int(exponent.data.p))
    if abs(exponent.data) > ex.MAX_DEGREE:
        raise InputError(f"this power is past the limit of degree {ex.MAX_DEGREE:,}")
    return ex.power(ex.call("power", base, abs(exponent.data)), 1 if exponent.data > 0 else -1)


def function_call(name: str, argument: Expr, parameters: list[Expr]) -> Expr:
    if name in BIVARIATE and parameters[0].variables:
        if name.startswith("gammainc") and not argument.variables:
            note(f"{name}(a, x) is read in SciPy's order; MATLAB writes {name}(x, a)")
        return Expr("bivariate", (parameters[0], argument), name)
    if name == "polygamma":
        whole_number(parameters[0], limits.ORDER)
    if name in ("sin", "cos") and argument.op == "mul" and ex.PI in argument.args:
        factors = list(argument.args)  # sin(πu) has exact zeros, which a ball around π would blur
        factors.remove(ex.PI)
        return ex.call(name + "pi", ex.multiply(factors))
    return ex.call(name, argument, *constant_parameters(FUNCTIONS[name], parameters))


def maximum(terms: list[Expr]) -> Expr:
    if all(term.op == "num" for term in terms):
        return ex.number(max(term.data for term in terms))
    return reduce(lambda a, b: Expr("max", (a, b)), terms)


def whole_number(n: Expr, most: int, least: int = 0) -> int:
    if n.op != "num" or n.data.q != 1 or not least <= n.data <= most:
        raise InputError(f"the order must be a whole number from {least} to the limit of {most:,}")
    return int(n.data.p)


def _hermite(n: int) -> fmpz_poly:
    previous, current = fmpz_poly(), fmpz_poly([1])
    for k in range(n):
        previous, current = current, 2 * current.left_shift(1) - 2 * k * previous
    return current
