"""Samples on a grid: their interpolant, or every function of a declared smoothness through them."""

from qnetc.core.targets.domain import float_box
from qnetc.core.targets.interpolants import noise_of, require_consistent, table_atlas
from qnetc.core.targets.kinds.kind import Meaning, Statement

_INTERPOLANTS = {"cubic": "not-a-knot cubic spline", "linear": "linear interpolant", "monotone": "PCHIP interpolant"}


def meaning(statement: Statement) -> Meaning:
    spec, format = statement.spec, statement.format
    grid, smoothness = spec.grid, spec.smoothness
    assert grid
    domain = float_box(statement.intervals, format, inward=smoothness is not None)
    if not smoothness:
        reference = f"the {_INTERPOLANTS[spec.interpolation]} of the samples"
        return Meaning(domain, table_atlas(spec, grid, format), reference)
    require_consistent(spec, grid, format)
    limits = ", ".join(f"{float(m):g} along {x}" for m, x in zip(smoothness.bounds, spec.inputs, strict=True))
    assumptions = (
        f"smoothness: the function's derivatives of order {smoothness.order} are at most {limits}",
        f"each sample is within {noise_of(spec, grid):.3g} of the function",
    )
    reference = "every function of the declared smoothness through the samples"
    return Meaning(domain, table_atlas(spec, grid, format), reference, assumptions)
