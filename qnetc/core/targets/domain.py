"""From a spec's real domain to the floats that the bound covers."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq

from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.definition_contract import Clip
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.resolve import Scope
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.rationals import fraction, rational
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.spec import Spec, Syntax
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError

RealInterval = tuple[Fraction, Fraction]  # an irrational end is moved outward by a hair


def real_intervals(spec: Spec, scope: Scope, format: Format) -> list[RealInterval]:
    return [_real_interval(spec, scope, format, k, name) for k, name in enumerate(spec.inputs)]


def _real_interval(spec: Spec, scope: Scope, format: Format, k: int, name: str) -> RealInterval:
    largest = Fraction(format.largest)
    grid = [Fraction(float(end)) for end in spec.grid.axes[k][[0, -1]]] if spec.grid else None
    if grid and name not in spec.domain:
        low, high, place = *grid, spec.place("samples")
    else:
        ends, place = spec.domain[name], spec.domain[name][0].place
        reach = Fraction(format.largest**0.5 / 2) if spec.kind == "radial" else largest
        low, high = (_end(end, scope, side, reach) for side, end in enumerate(ends))
    if low >= high:
        cause = f"the domain of {name} runs from {_shown(low)} to {_shown(high)}, which is empty or reversed"
        raise InputError(cause, place, "write [low, high]")
    if spec.kind == "radial" and low < 0:
        raise InputError(f"the domain of {name} starts below 0, but it is a distance", place)
    if max(-low, high) ** (2 if spec.kind == "radial" else 1) > largest * (1 + Fraction(format.unit) / 2):
        hint = "use inf for the largest float" + (", or dtype: float64" if format.name == "float32" else "")
        raise InputError(f"the domain of {name} passes the range of {format.name}", place, hint)
    if grid:
        if float(low) < grid[0] or float(high) > grid[1]:
            cause = (
                f"the domain of {name} reaches beyond the samples, which span {_shown(grid[0])} to {_shown(grid[1])}"
            )
            raise InputError(cause, place)
        low, high = max(low, grid[0]), min(high, grid[1])
    if format.up(low) >= format.down(high):
        raise InputError(f"the domain of {name} holds fewer than two {format.name} numbers", place, "widen it")
    return low, high


def float_ends(ends: tuple[Syntax, Syntax], scope: Scope) -> tuple[float, float]:
    """The float64 numbers nearest to the ends, as a table's knots are to their decimals."""
    largest = Fraction(float(np.finfo(float).max))
    low, high = (float(max(-largest, min(_end(end, scope, side, largest), largest))) for side, end in enumerate(ends))
    return low, high


def _shown(value: Fraction) -> str:
    return f"{float(value):g}" if abs(value) < 1e308 else "beyond 1e308"


def _end(syntax: Syntax, scope: Scope, side: int, infinity: Fraction) -> Fraction:
    bare = syntax.args[0] if syntax.op == "neg" else syntax
    if bare.op == "name" and bare.name == "inf":
        return infinity if bare is syntax else -infinity
    return fraction(enclose_constant(scope.constant(syntax), syntax.place)[side])


def float_box(intervals: Sequence[RealInterval], format: Format, inward: bool = False) -> Boxes:
    ends = [(format.up(a), format.down(b)) if inward else (format.nearest(a), format.nearest(b)) for a, b in intervals]
    return _box(ends, format)


def squared_box(interval: RealInterval, format: Format) -> Boxes:
    """An interval that holds every s = r²."""
    return _box([(format.down(interval[0] ** 2), format.up(interval[1] ** 2))], format)


def defined_box(interval: RealInterval, formulas: UnivariateFormulas) -> Boxes:
    """Each end goes to its nearest float, or inward where the formula is undefined there."""
    format, ends = formulas.format, []
    for real, inner in zip(interval, (format.up(interval[0]), format.down(interval[1])), strict=True):
        if real != inner:
            anchor = fmpq(real.numerator, real.denominator)
            found = _between(formulas, anchor, rational(inner), "partly")
            if isinstance(found, Fault):
                raise formulas.refuse(found, float(real))
            outer = rational(format.nearest(real))
            if not isinstance(_between(formulas, outer, rational(inner), "never"), Fault):
                inner = format.nearest(real)
        ends.append(inner)
    return _box([(ends[0], ends[1])], format)


def _between(formulas: UnivariateFormulas, anchor: fmpq, other: fmpq, clip: Clip) -> object:
    return formulas.bounds(min(anchor, other), max(anchor, other), anchor, clip)


def _box(ends: list[tuple[float, float]], format: Format) -> Boxes:
    low, high = np.array(ends, format.dtype).T
    return Boxes(low[:, None].copy(), high[:, None].copy(), format)
