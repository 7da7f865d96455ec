"""The note for a spline that goes where its samples do not."""

import numpy as np

from qnetc.core.notes import note
from qnetc.core.spec import Grid, Spec
from qnetc.targets import Target

_FAR = 0.2  # of the range of the samples


def note_swings(target: Target) -> None:
    spec = target.spec
    if not spec.grid or spec.smoothness or spec.interpolation not in ("cubic", "akima"):
        return
    points = target.landmarks(8) if target.variables == 1 else target.sample_points(4096)
    values, doubt = (array.astype(float) for array in target.values(points))
    for j, (name, f, unsure) in enumerate(zip(spec.outputs, values, doubt, strict=True)):
        samples = spec.grid.values[..., j]
        least, most = samples.min(), samples.max()
        unsure = unsure + 1e-12 * np.abs(f) + 1e-15 * max(most, -least)
        nearby = _largest_nearby(np.abs(samples), spec.grid.axes, points)
        excesses = {
            "though no sample is negative": (-f - unsure) * (least >= 0),
            "far past its samples": np.maximum(f - most, least - f) - _FAR * (most - least) - unsure,
            "far past the samples beside it": ((np.abs(f) - unsure) / 3 - nearby) * (nearby > 0),
        }
        if why := next((why for why, excess in excesses.items() if excess.max() > 0), None):
            k = excesses[why].argmax()
            where = ", ".join(f"{x} = {at:.4g}" for x, at in zip(spec.inputs, points[:, k], strict=True))
            mend = "monotone" if target.variables == 1 else "linear (monotone takes one input)"
            note(
                f"the spline of {name} swings to {f[k]:.3g} at {where}, {why}; interpolation: {mend} stays between them"
                + _offer_of_scale(spec, spec.grid, j, f.min() < 0)
            )


def _offer_of_scale(spec: Spec, grid: Grid, output: int, is_negative: bool) -> str:
    """For the columns that are positive and span decades, and for a positive output whose spline is not."""
    samples = grid.values[..., output]
    names = [x for k, x in enumerate(spec.inputs) if k not in grid.log_inputs and _spans_decades(grid.axes[k])]
    if output not in grid.log_outputs and (_spans_decades(samples) or is_negative and samples.min() > 0):
        names.append(spec.outputs[output])
    keys = ", ".join(f"{name}: log" for name in names)
    return f", and `scale: {{{keys}}}` interpolates in logarithms" * bool(names)


def _spans_decades(numbers: np.ndarray) -> bool:
    return bool(0 < numbers.min() <= numbers.max() / 100)


def _largest_nearby(sizes: np.ndarray, axes: tuple[np.ndarray, ...], points: np.ndarray) -> np.ndarray:
    """Among the four knots around each point, along every axis."""
    for k, axis in enumerate(axes):
        knots = np.arange(len(axis))
        sizes = np.max([sizes.take(knots + step, k, mode="clip") for step in (-1, 0, 1, 2)], axis=0)
    return sizes[tuple(np.maximum(np.searchsorted(axis, x) - 1, 0) for axis, x in zip(axes, points, strict=True))]
