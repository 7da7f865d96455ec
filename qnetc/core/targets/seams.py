"""What a one-variable function may do at the edges between the slices of its atlas.

A cell holds the function inside it. At an end it may hold only a one-sided limit, as u/|u| and atan(1/u) have at 0, so
neighbours need not share a value. The value at an edge is that of its one-point cell, or else of the cell to its right.
"""

import numpy as np

from qnetc.core.numerics.formats import UP
from qnetc.core.targets.atlas import Atlas

Ends = tuple[np.ndarray, np.ndarray]


class Seams:
    """All arrays are [outputs, edges]. The value at an edge lies in [low, high].

    A difference g(b) - g(a) is a chain of steps: across slices, and across edges. A smooth slice's step ends at its
    limit, wherever in its enclosure that is. A rough slice is charged its whole oscillation, so its step may end
    anywhere in its range that suits us. `jump` bounds what is left to cross at the edge, or to reach its own value.
    """

    def __init__(self, atlas: Atlas, edges: np.ndarray, smooth: np.ndarray, ranges: Ends, limits: list[Ends]) -> None:
        """For each slice: whether it is `smooth`, its range, and enclosures of its limits at its start and its end."""
        axis = atlas.axes[0]
        is_point = np.isin(edges, axis.starts[axis.starts == axis.ends])
        value, error = atlas.values(edges[None])
        error = error * UP + atlas.format.work_eps * np.abs(value)
        self.low, self.high = value - error, value + error
        own = self.high, self.low
        start, end = ((np.where(smooth, b, ranges[0]), np.where(smooth, a, ranges[1])) for a, b in limits)
        # Smooth cells that take the same branches are one analytic function.
        same = smooth[:-1] & smooth[1:] & ~np.isin(edges[1:-1], atlas.breaks)
        parted = _apart(_at(limits[1], slice(-1)), _at(limits[0], slice(1, None))) > 0
        across = _apart(_at(end, slice(-1)), _at(start, slice(1, None)))
        across, parted = (np.pad(a, ((0, 0), (1, 1))) for a in (np.where(same & ~parted, 0, across), parted))
        into = np.pad(_apart(end, _at(own, slice(1, None))), ((0, 0), (1, 0)))
        out_of = np.pad(_apart(_at(own, slice(-1)), start), ((0, 0), (0, 1)))
        self.jump = np.maximum(across, np.where(is_point, np.maximum(into, out_of), 0)) * UP
        # Where two limits differ and no cell says which is the value, either may be.
        self.is_open = parted & ~is_point
        left_low, left_high = (np.pad(a, ((0, 0), (1, 0))) for a in limits[1])
        self.low = np.where(self.is_open, np.minimum(self.low, left_low), self.low)
        self.high = np.where(self.is_open, np.maximum(self.high, left_high), self.high)
        self._is_jump, self._limits = parted | np.isin(edges, atlas.breaks), limits

    def from_either_side(self) -> Ends:
        """The value at each edge, and both limits at a jump: a computed quantity has no side of its own."""
        low, high = self.low, self.high
        for limit, where in zip(self._limits, ((0, 1), (1, 0)), strict=True):
            low = np.minimum(low, np.pad(limit[0], ((0, 0), where), constant_values=np.inf))
            high = np.maximum(high, np.pad(limit[1], ((0, 0), where), constant_values=-np.inf))
        return np.where(self._is_jump, low, self.low), np.where(self._is_jump, high, self.high)


def _at(ends: Ends, which: slice) -> Ends:
    return ends[0][:, which], ends[1][:, which]


def _apart(a: Ends, b: Ends) -> np.ndarray:
    """The gap between two intervals. For one given high end first, its farthest point counts and not its nearest."""
    return np.maximum(np.maximum(a[0] - b[1], b[0] - a[1]), 0)
