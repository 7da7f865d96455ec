"""Samples on a grid: their interpolant, or every function of a declared smoothness through them."""

from fractions import Fraction

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.spec import Grid, Spec
from qnetc.core.spec.schema import STEPPED
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.domain import float_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.core.targets.tables.cells import table_ends
from qnetc.core.targets.tables.interpolants import noise_of, require_consistent, require_modest, table_atlas
from qnetc.core.targets.tables.logarithmic import RemainderAim, logarithmic_atlas
from qnetc.errors import InputError

_INTERPOLANTS = {
    "cubic": "not-a-knot cubic spline",
    "linear": "linear interpolant",
    "monotone": "PCHIP interpolant",
    "akima": "Akima interpolant",
    "smooth": "stored smoothing spline",
    **{name: f"{name}-value interpolant" for name in STEPPED},
}
_SHARE = 1 / 8  # of the tolerance, for the remainders on a logarithmic scale
_COARSEST = 1e-3


def meaning(statement: Statement) -> Meaning:
    spec, format = statement.spec, statement.format
    grid, smoothness = spec.grid, spec.smoothness
    assert grid
    require_modest(spec, grid)
    if not smoothness:
        domain = _domain(statement, grid)
        if not is_curved(spec):
            return Meaning(domain, table_atlas(spec, grid, format), reference_of(spec, grid))
        atlas = logarithmic_atlas(grid, spec.interpolation, domain, aim_of(spec, format))
        return Meaning(domain, atlas, reference_of(spec, grid))
    domain = float_box(statement.intervals, format, inward=True)
    require_consistent(spec, grid, format)
    limits = ", ".join(f"{float(m):g} along {x}" for m, x in zip(smoothness.bounds, spec.inputs, strict=True))
    assumptions = (
        f"smoothness: the function's derivatives of order {smoothness.order} are at most {limits}",
        f"each sample is within {noise_of(spec, grid):.3g} of the function",
    )
    reference = "every function of the declared smoothness through the samples"
    return Meaning(domain, table_atlas(spec, grid, format), reference, assumptions)


def is_curved(spec: Spec) -> bool:
    """Whether a logarithmic scale makes the table's pieces no polynomials."""
    return bool(spec.grid and (spec.grid.log_inputs or spec.grid.log_outputs)) and spec.interpolation not in STEPPED


def aim_of(spec: Spec, format: Format) -> RemainderAim:
    """In one input, an atlas finer than a rounding is cheap. In more, it is only as fine as the tolerance needs."""
    coarsest = format.unit / 4 if len(spec.inputs) == 1 else _COARSEST if spec.tolerance else 2 * format.unit
    parts = (spec.tolerance.absolute, spec.tolerance.relative) if spec.tolerance else (Fraction(1e300), Fraction(0))
    return RemainderAim(format, Allowance(*(float(min(part, Fraction(1e300))) * _SHARE for part in parts)), coarsest)


def _domain(statement: Statement, grid: Grid) -> Boxes:
    """An end of the table is the table's own, so that clamping gives the end sample even where that is a jump."""
    spec, format = statement.spec, statement.format
    box = float_box(statement.intervals, format)
    for k, (name, knots, (low, high)) in enumerate(zip(spec.inputs, grid.axes, statement.intervals, strict=True)):
        own = np.unique(knots) if spec.outside == "nan" and knots[0] == knots[1] else knots
        if low == Fraction(knots[0]):
            box.low[k] = table_ends(own, spec.interpolation in STEPPED, format)[0]
        if high == Fraction(knots[-1]):
            box.high[k] = table_ends(knots, spec.interpolation in STEPPED, format)[1]
        if k in grid.log_inputs and is_curved(spec) and box.low[k] < format.tiny:
            cause = f"{name} starts at {knots[0]:g}, which is too small for a logarithmic scale in {format.name}"
            raise InputError(
                cause, spec.place("scale"), "narrow the domain" + ", or use float64" * (float(knots[0]) > 1e-300)
            )
    return box


def logarithmic_columns(spec: Spec) -> list[str]:
    assert spec.grid
    inputs, outputs = sorted(spec.grid.log_inputs), sorted(spec.grid.log_outputs)
    return [spec.inputs[k] for k in inputs] + [spec.outputs[k] for k in outputs]


def reference_of(spec: Spec, grid: Grid) -> str:
    logs = logarithmic_columns(spec)
    scale = f", in the logarithm of {', '.join(logs[:8])}{', ...' * (len(logs) > 8)}" * bool(logs)
    return f"the {_INTERPOLANTS[spec.interpolation]} of the samples{scale}" + ", with jumps at its ties" * grid.has_ties
