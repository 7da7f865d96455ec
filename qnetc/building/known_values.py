"""The spec's `checks`: known values of the target, which catch a mistyped formula."""

from fractions import Fraction

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import approximate, enclose_constant
from qnetc.core.formula.coupling import coupled_part
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.numerics.rationals import fraction
from qnetc.core.spec import Check
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError, UnmetError
from qnetc.targets import Target
from qnetc.targets.guide import enclose_coupled


def require_known_values(target: Target) -> None:
    spec = target.spec
    for check in spec.checks:
        point = [fraction(approximate(target.scope.constant(x), x.place)) for x in check.at]
        where = ", ".join(f"{name} = {_shown(x)}" for name, x in zip(spec.inputs, point, strict=True))
        for name, syntax in check.values.items():
            expected = fraction(approximate(target.scope.constant(syntax), syntax.place))
            low, high = _value(target, check, point, spec.outputs.index(name))
            allowed = Fraction(min(float(target.promise.at(float(min(abs(expected), Fraction(1e308))))), 1e308))
            within = allowed if check.within is None else check.within
            if expected < low - within or expected > high + within:
                cause = f"a check fails: at {where}, {name} is {_shown(low)}, not {_shown(expected)} ± {_shown(within)}"
                raise UnmetError(cause, check.place, "look for a mistyped coefficient, sign or unit")


def _shown(value: Fraction) -> str:
    return f"{float(value):.10g}" if abs(value) < 1e308 else "beyond 1e308"


def _value(target: Target, check: Check, point: list[Fraction], output: int) -> tuple[Fraction, Fraction]:
    if not target.formulas:
        axes = target.spec.grid.axes if target.spec.grid else tuple(np.array(target.intervals, float))
        if not all(abs(x) < 1e308 and a[0] <= float(x) <= a[-1] for x, a in zip(point, axes, strict=True)):
            raise InputError("this check lies outside the samples", check.place)
        values, errors = target.values(np.array([[float(x)] for x in point]))
        value, error = Fraction(float(values[output, 0])), Fraction(float(errors[output, 0]))
        return value - error - abs(value) / 2**50, value + error + abs(value) / 2**50
    formula, at = target.formulas[output], [target.scope.constant(x) for x in check.at]
    if len(at) == 1 and at[0].op is MathOp.NUMBER and not coupled_part([formula]):  # this way takes limits
        found = UnivariateFormulas([formula], target.spec.inputs[0], target.format).bounds(
            at[0].data, at[0].data, at[0].data, "never"
        )
        if not isinstance(found, Fault) and max(-found[0][0], found[0][1]) < 1e308:
            low, high = (Fraction(float(end)) for end in found[0])
            return low - abs(low) / 2**52, high + abs(high) / 2**52
    try:
        (constant,) = ex.substitute([formula], {ex.variable(k): x for k, x in enumerate(at)})
        ends = enclose_coupled(constant) if coupled_part([constant]) else enclose_constant(constant)
    except InputError as error:
        raise InputError(f"the target has no value at this check: {error.cause}", check.place) from None
    return fraction(ends[0]), fraction(ends[1])
