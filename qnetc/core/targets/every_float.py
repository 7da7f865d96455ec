"""What `outside: ieee` makes of a spec: each float lies in one regular stretch, special run or reduced part."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.intervals import magnitudes
from qnetc.core.numerics.precision import precision
from qnetc.core.spec import Spec, Tolerance
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.conventions import is_infinity
from qnetc.core.targets.kinds import Statement
from qnetc.core.targets.promise import linear_spec
from qnetc.core.targets.reduced import Reduced, far_part, subnormal_part
from qnetc.core.targets.special import (
    NAN_INPUT,
    Answers,
    FloatLine,
    Part,
    SpecialRun,
    beyond,
    bounds_between,
    special_runs,
)
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError

_STEEPEST_AT_ZERO = 1024
_SUBNORMAL_NAN = "subnormal inputs give NaN, since the target changes too fast beside 0"


@dataclass(frozen=True)
class EveryFloat:
    stretches: list[tuple[float, float]]
    runs: tuple[SpecialRun, ...]  # the last is that of NaN
    reduced: list[Reduced]
    remarks: list[str]


def cut_floats(statement: Statement, aim: Allowance, reductions: tuple[str, ...]) -> tuple[Spec, EveryFloat]:
    """The spec comes back with a tolerance that allows for underflow. `aim` stands in for a missing one."""
    spec, format = statement.spec, statement.format
    if len(statement.formulas) > 1 or spec.norm != "max":
        raise InputError("`outside: ieee` needs one output, and norm: max", spec.place("outside"), "use clamp or nan")
    formulas = UnivariateFormulas(statement.formulas, spec.inputs[0], format)
    ends = zip(spec.domain[spec.inputs[0]], statement.intervals[0], strict=True)
    low, high = (math.copysign(math.inf, x) if is_infinity(syntax) else format.nearest(x) for syntax, x in ends)
    if any(0 < abs(end) < format.tiny for end in (low, high)):
        cause = "under `outside: ieee`, an end of the domain may not be a subnormal number"
        raise InputError(cause, spec.place("domain"), "write 0")
    tolerance = spec.tolerance or Tolerance(Fraction(aim.absolute), Fraction(aim.relative))
    linear = linear_spec(replace(spec, tolerance=tolerance)).tolerance or tolerance
    allowance = Allowance(*map(FORMATS["float64"].down, (linear.absolute, linear.relative)))
    allowance = replace(allowance, absolute=_with_underflow(formulas, low, high, allowance))
    tolerance = replace(tolerance, absolute=max(tolerance.absolute, Fraction(allowance.absolute)))
    with precision(128):
        return replace(spec, tolerance=tolerance), _shared_out(formulas, low, high, allowance, reductions)


def _with_underflow(formulas: UnivariateFormulas, low: float, high: float, allowance: Allowance) -> float:
    """The absolute part, raised to cover a flushed result, and flushed inputs where f is as small as they are."""
    tiny = formulas.format.tiny
    least = max(allowance.absolute, 2 * tiny)
    for a, b in ((-tiny, 0.0), (0.0, tiny)):
        found = bounds_between(formulas, a, b, 0.0) if low <= a and b <= high else None
        if isinstance(found, tuple) and (size := float(magnitudes(*found)[1] / tiny)) <= _STEEPEST_AT_ZERO:
            least = max(least, 4 * tiny * max(1, round(size)))
    return least


def _shared_out(
    formulas: UnivariateFormulas, low: float, high: float, allowance: Allowance, reductions: tuple[str, ...]
) -> EveryFloat:
    ends, reduced, outer, remarks = {-1: low, 1: high}, list[Reduced](), list[Part](), list[str]()
    for side in (-1, 1) if "periods" in reductions else ():
        near, end = side * ends[-side], side * ends[side]
        if end > 0 and (found := far_part(formulas, side, max(near, -1), end, allowance)):
            reduced.append(found[0])
            outer += _beyond(formulas, side, ends[side], found[1], allowance, remarks)
            ends[side] = found[0].low if side > 0 else found[0].high
    line = FloatLine(formulas, ends[-1], ends[1], allowance)
    if line.is_steep_at_zero and "subnormal numbers" in reductions:
        reduced.append(subnormal_part(formulas, line, allowance))
    elif line.is_steep_at_zero:
        line.remarks.append(_SUBNORMAL_NAN)
    taken = [(own.low, own.high) for own in reduced] + [(own.low, own.high) for own in outer]
    parts = sorted([*line.without(taken), *outer], key=lambda part: part.low)
    if not (stretches := [(part.low, part.high) for part in parts if part.value is None]):
        raise InputError("the target is not finite on any stretch of its domain")
    return EveryFloat(stretches, (*special_runs(parts), NAN_INPUT), reduced, line.remarks + remarks)


def _beyond(
    formulas: UnivariateFormulas, side: int, end: float, run: Part | None, allowance: Allowance, remarks: list[str]
) -> list[Part]:
    """What lies past a reduced part. If all the last floats are poles, then so is the infinity."""
    answers = Answers(formulas, allowance)
    if math.isfinite(end):
        last = beyond(end, side, formulas.format)
    else:
        last = Part(end, end, run.value) if run and not math.isfinite(run.value or 0) else answers.at_infinity(side)
    remarks += answers.remarks
    return [run, last] if run else [last]
