"""The note for a spline that goes where its samples do not."""

import numpy as np

from qnetc.core.notes import note
from qnetc.core.targets import Target

_FAR = 0.2  # of the range of the samples


def note_swings(target: Target) -> None:
    spec = target.spec
    if not spec.grid or spec.smoothness or spec.interpolation != "cubic":
        return
    points = target.landmarks(8) if target.variables == 1 else target.sample_points(4096)
    values, doubt = (array.astype(float) for array in target.values(points))
    for name, samples, f, unsure in zip(spec.outputs, np.moveaxis(spec.grid.values, -1, 0), values, doubt, strict=True):
        least, most = samples.min(), samples.max()
        unsure = unsure + 1e-12 * np.abs(f) + 1e-15 * max(most, -least)
        nearby = _largest_nearby(np.abs(samples), spec.grid.axes, points)
        excesses = {
            "though no sample is negative": (-f - unsure) * (least >= 0),
            "far past its samples": np.maximum(f - most, least - f) - _FAR * (most - least) - unsure,
            "far past the samples beside it": (np.abs(f) - 3 * nearby - unsure) * (nearby > 0),
        }
        if why := next((why for why, excess in excesses.items() if excess.max() > 0), None):
            k = excesses[why].argmax()
            where = ", ".join(f"{x} = {at:.4g}" for x, at in zip(spec.inputs, points[:, k], strict=True))
            mend = "monotone" if target.variables == 1 else "linear (monotone takes one input)"
            note(
                f"the spline of {name} swings to {f[k]:.3g} at {where}, {why}; interpolation: {mend} stays between them"
            )


def _largest_nearby(sizes: np.ndarray, axes: tuple[np.ndarray, ...], points: np.ndarray) -> np.ndarray:
    """Among the four knots around each point, along every axis."""
    for k, axis in enumerate(axes):
        knots = np.arange(len(axis))
        sizes = np.max([sizes.take(knots + step, k, mode="clip") for step in (-1, 0, 1, 2)], axis=0)
    return sizes[tuple(np.maximum(np.searchsorted(axis, x) - 1, 0) for axis, x in zip(axes, points, strict=True))]
