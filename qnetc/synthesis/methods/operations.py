"""Quotients and square roots as themselves. IEEE 754 rounds them correctly, and they cost less than any cells."""

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import approximate
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.operators import power_of
from qnetc.synthesis.algebra.exact import univariate
from qnetc.synthesis.methods.arithmetic import as_float
from qnetc.synthesis.network import Linear, NetworkBuilder

_STEPS = {  # in the order in which they are applied, for each exponent
    fmpq(-1): ("reciprocal",),
    fmpq(-2): ("reciprocal", "square"),
    fmpq(1, 2): ("root",),
    fmpq(-1, 2): ("root", "reciprocal"),
}


def as_power(function: Expr) -> tuple[fmpq, Expr, fmpq] | None:
    """c, u and p, if a function of one variable is c·uᵖ for a line u, and p is one that these operations give."""
    factors = ex.operands(function, MathOp.PRODUCT)
    if len(varying := [factor for factor in factors if factor.variables]) != 1:
        return None
    (base,), exponent = varying, fmpq(1)
    while base.degree != 1:
        if base.op is MathOp.RECIPROCAL or base.op is MathOp.POWER:
            exponent *= base.data or -1
        elif base.function == "power" and exponent.q == 1 and abs(exponent) == 1:
            exponent *= base.data.parameters[0]
        else:
            return None
        (base,) = base.args
    scale = approximate(ex.multiply(factor for factor in factors if not factor.variables))
    return (scale, base, exponent) if exponent in _STEPS else None


def is_operation(function: Expr, may_shift: bool) -> bool:
    """A runtime may fuse a product into a sum that reads it, so a computed quantity must not be shifted."""
    found = as_power(function)
    return bool(found and (may_shift or univariate(found[1])[0] == 0))


def as_operations(net: NetworkBuilder, function: Expr, z: Linear, may_be_negative: bool) -> Linear:
    """If rounding may take the argument of a root below zero, it counts as zero there."""
    found = as_power(function)
    assert found
    scale, line, exponent = found[0], univariate(found[1]), found[2]
    if line[0] == 0 and not net.rounded(as_float(line[1])):  # as when z is a subnormal number that was scaled up
        scale, line = scale * approximate(power_of(ex.number(abs(line[1])), ex.number(exponent))), line / abs(line[1])
    value = z * as_float(line[1]) + as_float(line[0])
    for step in _STEPS[exponent]:
        if step == "square":
            value = net.neuron(value, value)
        elif step == "root":
            value = net.neuron(net.neuron(value, activation="relu") if may_be_negative else value, activation="sqrt")
        else:
            value = net.neuron(value, activation="reciprocal")
    return value * as_float(scale)
