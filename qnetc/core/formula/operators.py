"""The operators of a formula's syntax, at arguments that are in the normal form already."""

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.errors import InputError

E = ex.call("exp", ex.ONE)
_COMPARISONS = {"<": MathOp.LESS, "<=": MathOp.AT_MOST, "==": MathOp.EQUAL}


def operate(symbol: str, args: list[Expr]) -> Expr:
    match symbol:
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
            return operate("not", [operate("and", [operate("not", [arg]) for arg in args])])
        case "and" | "not":
            return Expr(MathOp.AND if symbol == "and" else MathOp.NOT, tuple(args))
    return Expr(_COMPARISONS[symbol], (args[0] - args[1],))


def power_of(base: Expr, exponent: Expr) -> Expr:
    if base == E:
        return ex.call("exp", exponent)
    if exponent.op is not MathOp.NUMBER:
        return ex.call("exp", exponent * ex.call("log", base))
    if exponent.data.q == 1:
        return ex.power(base, int(exponent.data.p))
    if abs(exponent.data) > ex.MAX_DEGREE:
        raise InputError(f"this power is past the limit of degree {ex.MAX_DEGREE:,}")
    return ex.power(ex.call("power", base, abs(exponent.data)), 1 if exponent.data > 0 else -1)
