"""The fewest cells that a given number of ramps can find: runs of even cells, placed by dynamic programming."""

import math
from collections.abc import Iterator

import numpy as np

from qnetc.core.numerics.formats import Format
from qnetc.synthesis.fitting.density import Density
from qnetc.synthesis.network import Locator, Ramp

_KNOTS, _MOST_STEPS_A_CELL, _MOST_RUNS = 160, 8, 12
_MOST_BUCKETS = 2**16
_NUDGE = 0.0037  # of a cell: a knot then lies clearly within one cell, whether or not a product is fused
_MOST_OVERSHOOT = 2**24  # beyond the cells, the sum of the ramps must stay far within the integers


def fewest_cells(density: Density, load: float, format: Format) -> Iterator[Locator]:
    """With one run of even cells, then two, and so on while that saves cells.

    The first and the last cell belong to no run: they take whatever the clamp of the index sends them.
    """
    cells = density.total / load
    if not 2 < cells < _MOST_BUCKETS:
        return
    each = int(np.clip(_KNOTS // cells, 1, _MOST_STEPS_A_CELL))
    points = density.even_points(math.ceil(cells * each))
    if len(inner := points[each:-each]) < 2:
        return
    knots, counts = _counts(inner, each, format)
    least, choices, before = counts[0], list[np.ndarray](), math.inf
    for _ in range(_MOST_RUNS):
        if least[-1] < min(before, _MOST_BUCKETS):
            path, before = [len(knots) - 1], least[-1]
            for choice in reversed(choices):
                path.append(choice[path[-1]])
            ends = np.unique([0, *path])
            if locator := _locator(knots[ends], counts[ends[:-1], ends[1:]], points[0], points[-1], format):
                yield locator
        choices.append((least[:, None] + counts).argmin(axis=0))
        least = least[choices[-1]] + counts[choices[-1], np.arange(len(knots))]


def _counts(points: np.ndarray, each: int, format: Format) -> tuple[np.ndarray, np.ndarray]:
    """Knots, and how many even cells lead from one to another, if a cell may span `each` steps of the points."""
    chosen = np.append(np.arange(0, len(points) - 1, max(len(points) // _KNOTS, 1)), len(points) - 1)
    knots, widths = points[chosen].astype(format.dtype).astype(float), points[each:] - points[:-each]
    widths = np.minimum.reduceat(widths, chosen[:-1]) if each == 1 else widths
    first, last = np.ogrid[: len(knots), : len(knots)]
    narrowest = np.where(last - first >= each, np.append(np.full(each, np.inf), widths)[: len(knots)], np.inf)
    counts = np.ceil((knots[last] - knots[first]) / np.minimum.accumulate(narrowest, axis=1) - 1e-9)
    counts = np.maximum(np.nan_to_num(counts, nan=np.inf, posinf=np.inf), 1)
    return knots, np.where(last > first, counts, np.where(last == first, 0, np.inf))


def _locator(knots: np.ndarray, counts: np.ndarray, low: float, high: float, format: Format) -> Locator | None:
    """The slope of the index is a staircase. Cut into level layers, it is a sum of rising ramps, so the sum is monotone
    in floats too; and a layer that reaches an end of the domain needs no clip on that side."""
    slopes = counts / np.diff(knots)
    if not np.isfinite(slopes).all():
        return None
    edges = knots.copy()
    edges[0] = -np.inf if (knots[0] - low) * slopes[0] < _MOST_OVERSHOOT else knots[0] - 0.5 / slopes[0]
    edges[-1] = np.inf if (high - knots[-1]) * slopes[-1] < _MOST_OVERSHOOT else knots[-1] + 0.5 / slopes[-1]
    edges = edges.astype(format.dtype).astype(float)
    # Far from zero, the products would round away the fraction of a cell, unless an origin is subtracted first.
    is_far = (np.maximum(np.abs(knots[:-1]), np.abs(knots[1:])) * slopes).max() * format.unit > 2**-10
    ramps = []
    for first, last, height in _layers(slopes, 0, len(slopes), 0.0):
        start, end, scale = float(edges[first]), float(edges[last]), float(format.dtype(height))
        if not format.tiny < scale < format.largest or any(0 < abs(edge) < format.tiny for edge in (start, end)):
            return None
        scale = 1.0 if abs(scale - 1) < 1e-7 else scale  # onnxruntime would delete the product
        ramps.append(Ramp(start, end, float(knots[first]) * bool(is_far), scale, min(-start, end) < math.inf))
    shift = 1 + _NUDGE - sum((min(max(knots[0], ramp.start), ramp.end) - ramp.origin) * ramp.scale for ramp in ramps)
    return Locator(tuple(ramps), int(counts.sum()) + 2, shift=float(format.dtype(shift)))


def _layers(slopes: np.ndarray, first: int, last: int, floor: float) -> Iterator[tuple[int, int, float]]:
    """The runs that each layer spans, and its height."""
    if first < last:
        lowest = first + int(slopes[first:last].argmin())
        if slopes[lowest] > floor * (1 + 1e-6):
            yield first, last, slopes[lowest] - floor
        yield from _layers(slopes, first, lowest, slopes[lowest])
        yield from _layers(slopes, lowest + 1, last, slopes[lowest])
