"""A table on a logarithmic scale, beyond its domain. No polynomial goes on as its end pieces do, so more cells do."""

from dataclasses import replace

import numpy as np

from qnetc.core.numerics import taylor
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.core.targets.kinds.tabulated import aim_of
from qnetc.core.targets.tables.logarithmic import logarithmic_atlas
from qnetc.core.targets.tables.pieces import table_pieces
from qnetc.targets import Target

_LEAST_DECADES = 6  # of a lone input on a logarithmic scale
_MOST_EXPONENT = 64  # e to this is a float32, with room for the sums


def reach_of(target: Target) -> Boxes:
    """As far again as the domain is wide, on each axis's own scale; less in many inputs, or near overflow."""
    grid, format, d = target.spec.grid, target.format, target.variables
    assert grid
    spans, pieces = table_pieces(grid, target.spec.interpolation, format.work)
    exponents = pieces.middle[sorted(grid.log_outputs)]
    is_log = np.array([own.is_log for own in spans])[:, None]
    domain = np.hstack([target.domain.low, target.domain.high]).astype(format.work)
    inner = np.log(domain, out=domain.copy(), where=is_log)
    margin = np.maximum(np.diff(inner), is_log * (d == 1) * _LEAST_DECADES * np.log(10)) * [-1, 1] / max(1, 4 * d - 6)

    def largest(ends: np.ndarray) -> float:
        """Of any exponent, at the knots and on an even grid."""
        values = exponents
        for k, (own, (low, high)) in enumerate(zip(spans, ends, strict=True)):
            s = np.concatenate([np.linspace(low, high, 17), np.clip(own.origins.middle, low, high)])
            piece = np.maximum(np.searchsorted(own.origins.middle, s, "right") - 1, 0)
            u = (s - own.origins.middle[piece]) / own.widths.middle[piece]
            taken = np.moveaxis(values, (1, 1 + d), (-2, -1))[..., piece]
            values = np.moveaxis((taken * u ** np.arange(taken.shape[-2])[:, None]).sum(axis=-2), -1, -1 - (d - 1 - k))
        return float(np.abs(values).max(initial=0))

    outer, most = inner.copy(), max(_MOST_EXPONENT, largest(inner))
    for side in np.ndindex(d, 2):
        for share in 0.8 ** np.arange(40):
            trial = outer.copy()
            trial[side] += share * margin[side]
            if largest(trial) <= most + 1e-9:
                outer = trial
                break
    with np.errstate(over="ignore"):
        ends = np.exp(outer, out=outer.copy(), where=is_log)
    ends = np.clip(ends, np.where(is_log, format.tiny * 2**20, -format.largest / 8), format.largest / 8)
    low, high = np.minimum(ends[:, :1], domain[:, :1]), np.maximum(ends[:, 1:], domain[:, 1:])
    return Boxes(low.astype(format.dtype), high.astype(format.dtype), format)


def continued(target: Target) -> tuple[Atlas, Boxes]:
    """An atlas out to the reach, with one more cell at each end that holds its last value; and the box of them all."""
    spec, format, d = target.spec, target.format, target.variables
    assert spec.grid
    aim = aim_of(spec, format)
    # Outside the domain, an absolute tolerance may be far below the rounding of the values.
    aim = replace(aim, allowance=replace(aim.allowance, relative=max(aim.allowance.relative, format.unit / 8)))
    box = reach_of(target)
    with np.errstate(all="ignore"):
        atlas = logarithmic_atlas(spec.grid, spec.interpolation, box, aim)
    local = atlas.coefficients.reshape(*atlas.coefficients.shape[:-1], *(len(axis.starts) for axis in atlas.axes))
    axes, low, high = [], box.low.copy(), box.high.copy()
    for k, axis in enumerate(atlas.axes):
        along = np.moveaxis(local, (1 + k, 1 + d + k), (-2, -1))
        held = along[..., [0, -1]]
        taylor.shift(held, -2, np.array([-1, 1]), np.zeros(2))
        local = np.moveaxis(np.concatenate([held[..., :1], along, held[..., 1:]], -1), (-2, -1), (1 + k, 1 + d + k))
        width = np.maximum(axis.radii[[0, -1]], 8 * format.unit * np.abs([low[k, 0], high[k, 0]]))
        beyond = max(float(format.after(high[k, 0])), format.tiny) if high[k, 0] == 0 else format.after(high[k, 0])
        low[k], high[k] = low[k] - width[0], high[k] + width[1]
        starts = np.concatenate([low[k], axis.starts, [beyond]])
        axes.append(Axis.of(starts, np.concatenate([axis.starts[:1], axis.ends, high[k]]), format))
    flat = local.reshape(*local.shape[: 1 + d], -1)
    return Atlas(format, axes, flat, np.zeros((len(flat), flat.shape[-1]), format.work)), Boxes(low, high, format)
