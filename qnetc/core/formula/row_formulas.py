"""The formulas that the function table holds as text, such as derivatives, at the arguments of a node."""

from functools import cache, lru_cache

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions import FUNCTIONS, Parameter
from qnetc.core.formula.functions.multivariate import OF_EXP
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.operators import operate, power_of
from qnetc.core.spec import Syntax, parse_formula
from qnetc.errors import Place


@lru_cache(maxsize=256)
def outer_derivative(node: Expr) -> Expr:
    """g'(u), for a node g(u)."""
    return row_formula(FUNCTIONS[node.function].derivative, node)


def row_formula(text: str, node: Expr, **constants: Expr) -> Expr:
    """The text may use `x`, the function's parameters, the constants, and the table's functions by their own names."""
    if node.op is MathOp.MULTIVARIATE:
        function, parameters, irrational = FUNCTIONS[node.data.name.removesuffix(OF_EXP)], list(node.args[:-1]), {}
    else:
        function, parameters = FUNCTIONS[node.function], list(map(_formula_of, node.data.parameters))
        irrational = dict(zip(parameters, node.data.parameters, strict=True))
    names = constants | {"pi": ex.PI, "x": node.args[-1], **dict(zip(function.parameters, parameters, strict=True))}

    def read(syntax: Syntax) -> Expr:
        args = list(map(read, syntax.args))
        if syntax.op in ("number", "name"):
            return names[syntax.name] if syntax.op == "name" else ex.number(syntax.value)
        if syntax.op != "call":
            return operate(syntax.op, args)
        if syntax.name == "sqrt":
            return power_of(args[0], ex.number(fmpq(1, 2)))
        if syntax.name == "abs":
            return Expr(MathOp.ABS, tuple(args))
        return ex.call(syntax.name, args[-1], *(irrational.get(own, own.data) for own in args[:-1]))

    return read(parsed(text))


def _formula_of(parameter: Parameter) -> Expr:
    return ex.number(parameter) if isinstance(parameter, fmpq) else parameter.formula


@cache
def parsed(text: str) -> Syntax:
    """One of the tables' own formulas."""
    return parse_formula(text, ("x",), Place("the function table"))
