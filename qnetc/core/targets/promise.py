"""A tolerance that is no straight line: it counts ulps, or it holds only after a last rounding to 16 bits."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from qnetc.core.numerics.formats import EDGE_FORMATS, FORMATS, Format
from qnetc.core.spec import Spec, Tolerance
from qnetc.core.targets.allowance import Allowance

_DEFAULT_ULPS = 0.6


@dataclass(frozen=True)
class Promise:
    """The error allowed where the target is f: absolute + relative·|f| + ulps·ulp(f). It never falls as |f| grows."""

    absolute: float
    relative: float
    ulps: float
    format: Format  # of the output

    def at(self, magnitude: Any, ulp: Any = None) -> Any:
        ulp = self.format.ulp(magnitude) if ulp is None else ulp
        return self.absolute + self.relative * magnitude + self.ulps * ulp


def promise_of(spec: Spec, allowance: Allowance) -> Allowance | Promise:
    """What the outputs must meet. `allowance` is for the arithmetic, and is all there is to a plain tolerance."""
    tolerance, format = spec.tolerance, EDGE_FORMATS[spec.edge_dtype]
    if not (spec.half or (tolerance and tolerance.ulps)):
        return allowance
    if tolerance is None:  # the last rounding may double the arithmetic's error
        return Promise(2 * allowance.absolute, 2 * allowance.relative, _DEFAULT_ULPS, format)
    down = FORMATS["float64"].down
    return Promise(down(tolerance.absolute), down(tolerance.relative), down(tolerance.ulps), format)


def linear_spec(spec: Spec, largest: float = 0.0) -> Spec:
    """With a tolerance for the arithmetic that has no ulps, and is below the spec's: ulp(f) ≥ unit·|f|.

    With 16 bits it leaves room for the last rounding, where |f| ≤ `largest`. No proof relies on that room.
    """
    if (tolerance := spec.tolerance) is None or not (spec.half or tolerance.ulps):
        return spec
    format, (absolute, relative, ulps) = (
        EDGE_FORMATS[spec.edge_dtype],
        (tolerance.absolute, tolerance.relative, tolerance.ulps),
    )
    unit, half = Fraction(format.unit), Fraction(1, 2)
    if not spec.half:
        return replace(spec, tolerance=Tolerance(absolute, relative + ulps * unit))
    # An error e becomes e + max(ulp/2, e), so the arithmetic gets half of what is left after ulp/2.
    least = Fraction(format.least if format.least > FORMATS[spec.dtype].tiny else 0)  # which may be flushed
    if ulps >= half:  # ulp(f) ≥ (unit·|f| + least)/2
        left = absolute + (ulps - half) * least / 2, relative + (ulps - half) * unit / 2
    else:  # ulp(f) ≤ 2·unit·|f| + least, and what `relative` cannot pay for falls to `absolute`
        top = Fraction(float(format.ulp(min(largest, format.largest))))
        owed = max((half - ulps) * top - relative * top / unit / 2, (half - ulps) * least)
        left = absolute - owed, relative - 2 * (half - ulps) * unit
    floors = (absolute + ulps * least / 2) / 512, (relative + ulps * unit / 2) / 512
    return replace(spec, tolerance=Tolerance(max(left[0] / 2, floors[0]), max(left[1] / 2, floors[1])))
