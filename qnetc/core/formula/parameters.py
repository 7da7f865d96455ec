"""The parameters of a call to the function table, which are constants."""

from collections.abc import Sequence

from flint import fmpq

from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions import Function
from qnetc.core.formula.printing import show
from qnetc.core.spec import limits
from qnetc.errors import InputError


def constant_parameters(function: Function, given: Sequence[Expr]) -> list[fmpq]:
    """Their values, if the table covers them."""
    labels = ["the order" if name == "n" else f"the parameter {name}" for name in function.parameters]
    for label, parameter in zip(labels, given, strict=True):
        subject = f"{label} of {function.name}"
        if parameter.variables:
            raise InputError(f"{subject} must be a constant, but this one depends on a variable")
        if parameter.op != "num":
            raise InputError(f"{subject} must be a rational number", hint=f"write {show(parameter, [])} as a decimal")
        if label == "the order" and abs(parameter.data) > limits.ORDER:
            raise InputError(f"{subject} must be a rational number, within the limit of {limits.ORDER:,}")
    values = [parameter.data for parameter in given]
    start, end = function.domain(*values)
    if start > end:
        where = " and ".join(f"{label} {value}" for label, value in zip(labels, values, strict=True))
        raise InputError(f"{function.name} is not supported at {where}", hint=function.covered)
    return values
