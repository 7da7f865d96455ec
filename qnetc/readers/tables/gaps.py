"""Grids that lack points: fills the gaps, or finds the complete part that a domain needs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qnetc.core.notes import warn
from qnetc.core.spec.schema import Samples

Ranges = Mapping[str, tuple[float, float]]
OFFER_FILL = "`missing: fill` interpolates across gaps"


@dataclass(frozen=True)
class Gaps:
    """What a spec says about absent samples."""

    fill: bool = False
    ranges: Callable[[tuple[str, ...]], Ranges] | None = None  # its domain, once the inputs' names are known
    invent: bool = True  # False where each sample is a claim about a function, as under `smoothness`

    @property
    def allowed(self) -> bool:
        return self.fill or self.ranges is not None


NO_GAPS = Gaps()


def fill(axes: Sequence[np.ndarray], values: np.ndarray) -> None:
    """Replaces NaN as `numpy.interp` would along the last axis; where a whole line is absent, along the one before."""
    for k in reversed(range(len(axes))):
        lines = np.moveaxis(values, k, -1)
        absent = np.isnan(lines)
        broken = absent.any(axis=-1) & ~absent.all(axis=-1)
        lines[broken] = _filled_lines(axes[k], lines[broken])


def _filled_lines(knots: np.ndarray, lines: np.ndarray) -> np.ndarray:
    absent, count = np.isnan(lines), np.int32(len(knots))
    position = np.arange(count, dtype=np.int32)
    left = np.maximum.accumulate(np.where(absent, -1, position), axis=1)[absent]
    right = np.minimum.accumulate(np.where(absent, count, position)[:, ::-1], axis=1)[:, ::-1][absent]
    left, right = np.where(left < 0, right, left), np.where(right == count, left, right)  # the ends are held
    line, at = np.nonzero(absent)
    a, b = lines[line, left], lines[line, right]
    knots = knots / 2 if np.abs(knots).max() > 1e300 else knots  # so that no difference overflows
    span = knots[right] - knots[left]
    share = np.divide(knots[at] - knots[left], span, out=np.zeros(len(at)), where=span > 0)
    with np.errstate(over="ignore"):
        lines[absent] = np.clip((1 - share) * a + share * b, np.minimum(a, b), np.maximum(a, b))
    return lines


def needed_knots(
    axes: Sequence[np.ndarray], index: np.ndarray, sound: np.ndarray, ranges: Sequence[tuple[float, float] | None]
) -> list[np.ndarray]:
    """For each axis, which knots to keep. `index` is [axes, rows]: the knots of each row, which may not be `sound`.

    The cells that meet the domain are always kept. If they have no gap, so is each further knot that brings none.
    """

    def rows_on(kept: Sequence[np.ndarray], free: int | None = None) -> np.ndarray:
        return np.asarray(np.logical_and.reduce([kept[k][index[k]] | (k == free) for k in range(len(axes))]))

    def counts(k: int, rows: np.ndarray) -> np.ndarray:
        return np.bincount(index[k][rows], minlength=len(axes[k]))

    near = [_span(axis, axis, ends) for axis, ends in zip(axes, ranges, strict=True)]
    # A knot that only rows outside the domain have is no knot of the part inside.
    spans = [_span(axis, axis[counts(k, rows_on(near, k)) > 0], ranges[k]) for k, axis in enumerate(axes)]
    inside = rows_on(spans)
    kept = [counts(k, inside) > 0 for k in range(len(axes))]
    for knots, span in zip(kept, spans, strict=True):
        knots[np.flatnonzero(span)[[0, -1]]] = True
    if np.count_nonzero(inside & sound) == math.prod(int(knots.sum()) for knots in kept):
        for k in reversed(range(len(axes))):
            full = math.prod(int(knots.sum()) for j, knots in enumerate(kept) if j != k)
            kept[k] = counts(k, rows_on(kept, k) & sound) == full
    return kept


def _span(axis: np.ndarray, knots: np.ndarray, ends: tuple[float, float] | None) -> np.ndarray:
    """The part of the axis from the last of `knots` at or below the low end, to the first at or above the high one."""
    if ends is None or not max(ends[0], axis[0]) < min(ends[1], axis[-1]):
        return np.ones(len(axis), bool)
    low, high = knots[knots <= ends[0]].max(initial=axis[0]), knots[knots >= ends[1]].min(initial=axis[-1])
    return np.asarray((low <= axis) & (axis <= high))


def without_single_points(samples: Samples, gaps: Gaps) -> Samples:
    """An axis of one point becomes a short one along which nothing changes, so the model keeps that input."""
    axes, values = list(samples.grid.axes), samples.grid.values
    for k, name in enumerate(samples.inputs):
        if len(axes[k]) == 1:
            point = float(axes[k][0])
            reach = abs(point) / 100 or 0.01  # holds several numbers of every dtype
            low, high = (gaps.ranges(samples.inputs) if gaps.ranges else {}).get(name, (point, point))
            if not (low <= point <= high and low < high):
                low, high = point - reach, point + reach
            largest = np.finfo(float).max
            axes[k], values = np.clip([low, high], -largest, largest), values.repeat(2, k)
            warn(
                f"{name} is {point:.7g} in every sample: the model takes this input, in [{low:.7g}, {high:.7g}], "
                "and does not depend on it"
            )
    return replace(samples, grid=replace(samples.grid, axes=tuple(axes), values=values))
