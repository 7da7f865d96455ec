"""A tolerance that rounding the answer alone would break is refused before any fitting."""

import numpy as np

from qnetc.core.numerics.formats import EDGE_FORMATS, FORMATS
from qnetc.core.targets.promise import promise_of
from qnetc.errors import InputError, UnmetError
from qnetc.targets import Target


def require_above_rounding(target: Target) -> None:
    """No model comes closer than the nearest float. Only targets in stages are slow to find that out by trying."""
    if target.spec.half:
        return _require_room_in_16_bits(target, target.spec.half)
    if target.spec.tolerance is None or not (target.superposition and target.superposition.enclosures):
        return None
    values, doubt = target.values(target.sample_points(512))
    gap = np.maximum(np.abs(values - values.astype(target.format.dtype)) - doubt, 0)
    allowed = promise_of(target.spec, target.allowance).at(np.abs(values) + doubt)
    if target.spec.norm == "l1":  # halved, since this mean is only of samples
        gap, allowed = gap.mean(axis=1) / 2, allowed.mean(axis=1)
    if (past := gap > allowed).any():
        name, finer = target.format.name, FORMATS["float64"].unit / target.format.unit
        cause = (
            f"no construction reaches the tolerance: rounding the exact answer to {name} costs {gap[past].max():.3g}"
        )
        hint = "use dtype: float64; or " * bool((16 * finer * gap <= allowed).all()) + "loosen the tolerance"
        raise UnmetError(cause, target.spec.place("tolerance"), hint, excess=_excess(gap, allowed))
    return None


def _excess(cost: np.ndarray, allowed: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        return float(np.nanmax(cost / allowed))


def _require_room_in_16_bits(target: Target, half: str) -> None:
    """The proof charges half an ulp for the last rounding, everywhere."""
    format, spec = EDGE_FORMATS[half], target.spec
    if target.largest.max() >= format.largest + format.ulp(format.largest) / 2:
        cause = f"the target reaches {target.largest.max():.6g}, beyond the range of {half}"
        raise InputError(cause, spec.place(spec.kind), "narrow the domain, or use dtype: float32")
    sizes = np.abs(target.values(np.hstack([target.sample_points(2048), target.landmarks(2)]))[0]).ravel()
    cost = format.ulp(sizes) / 2
    if (past := cost >= promise_of(spec, target.allowance).at(sizes)).any():
        cause = f"no construction reaches the tolerance: rounding the answer to {half} may cost {cost[past].max():.3g}"
        raise UnmetError(cause, spec.place("tolerance"), "allow over half an ulp, as in tolerance: {ulp: 0.6}")
