"""The parameters of a call to the function table, which are constants."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from flint import arb, ctx, fmpq

from qnetc.core.formula.bounds import bound
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions import Function, Parameter
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.printing import show
from qnetc.core.numerics.intervals import NAN, ball
from qnetc.core.numerics.precision import precision
from qnetc.core.spec import limits
from qnetc.errors import InputError

_ORDER = "the order"


@dataclass(frozen=True)
class _Constant:
    """A parameter that is not written as a rational number."""

    formula: Expr

    def ball(self) -> arb:
        return _enclosure(self.formula, 1 << (ctx.prec + 64).bit_length())

    def __repr__(self) -> str:
        """A call's key is made from this, so it must tell any two formulas apart."""
        return self.formula.key.hex()

    def __str__(self) -> str:
        return show(self.formula, [])


@lru_cache(maxsize=256)
def _enclosure(constant: Expr, bits: int) -> arb:
    with precision(bits):
        found = bound([constant], fmpq(0), fmpq(0), fmpq(0), "never")
        return NAN if isinstance(found, Fault) else ball(found[0])


def constant_parameters(function: Function, given: Sequence[Expr]) -> list[Parameter]:
    """Their values, if the table covers them."""
    labels = [_ORDER if name == "n" else f"the parameter {name}" for name in function.parameters]
    values = [_value(function.name, label, parameter) for label, parameter in zip(labels, given, strict=True)]
    with precision(128):
        start, end = function.domain(*values)
    if start > end:
        where = " and ".join(f"{label} {show(parameter, [])}" for label, parameter in zip(labels, given, strict=True))
        raise InputError(f"{function.name} is not supported at {where}", hint=function.covered)
    return values


def _value(name: str, label: str, parameter: Expr) -> Parameter:
    if parameter.variables:
        raise InputError(f"{label} of {name} must be a constant, but this one depends on a variable")
    if label == _ORDER and (parameter.op is not MathOp.NUMBER or abs(parameter.data) > limits.ORDER):
        raise InputError(f"the order of {name} must be a rational number, within the limit of {limits.ORDER:,}")
    low, high = enclose_constant(parameter)
    return low if low == high else _Constant(parameter)
