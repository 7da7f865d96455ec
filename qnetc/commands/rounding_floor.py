"""A tolerance that rounding the answer alone would break is refused before any fitting."""

import numpy as np

from qnetc.core.numerics.formats import FORMATS
from qnetc.core.targets import Target
from qnetc.errors import UnmetError


def require_above_rounding(target: Target) -> None:
    """No model comes closer than the nearest float. Only targets in stages are slow to find that out by trying."""
    if target.spec.tolerance is None or not (target.superposition and target.superposition.enclosures):
        return
    values, doubt = target.values(target.sample_points(512))
    gap = np.maximum(np.abs(values - values.astype(target.format.dtype)) - doubt, 0)
    allowed = target.allowance.at(np.abs(values) + doubt)
    if target.spec.norm == "l1":  # halved, since this mean is only of samples
        gap, allowed = gap.mean(axis=1) / 2, allowed.mean(axis=1)
    if (past := gap > allowed).any():
        name, finer = target.format.name, FORMATS["float64"].unit / target.format.unit
        cause = (
            f"no construction reaches the tolerance: rounding the exact answer to {name} costs {gap[past].max():.3g}"
        )
        hint = "use dtype: float64; or " * bool((16 * finer * gap <= allowed).all()) + "loosen the tolerance"
        raise UnmetError(cause, target.spec.place("tolerance"), hint)
