"""The range and the steepness of one-variable functions over many intervals at once, read from their atlas."""

import numpy as np

from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import Atlas


class RangeMaximum:
    """Maxima of runs along the last axis, each from two overlapping blocks whose length is a power of two."""

    def __init__(self, values: np.ndarray) -> None:
        levels = [values]
        while 2 ** len(levels) <= values.shape[-1]:
            levels.append(np.maximum(levels[-1], np.roll(levels[-1], -(2 ** (len(levels) - 1)), axis=-1)))
        self._levels = np.stack(levels, axis=-2)

    def over(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Over first…last inclusive; -inf where that is empty."""
        empty = last < first
        first, last = np.where(empty, 0, first), np.where(empty, 0, last)
        level = np.frexp(last - first + 1)[1] - 1
        found = np.maximum(self._levels[..., level, first], self._levels[..., level, last + 1 - (1 << level)])
        return np.where(empty, -np.inf, found)


class _Modulus:
    """How far a function can move over a distance, even beside a root's infinite slope.

    For any n, the n steepest slices add their oscillation, and the others their steepest slope times the distance.
    """

    def __init__(self, steepness: np.ndarray, oscillation: np.ndarray) -> None:
        order = np.argsort(-steepness, kind="stable")
        self._slopes, self._totals = np.append(steepness[order], 0), np.append(0, np.cumsum(oscillation[order])) * UP
        with np.errstate(all="ignore"):
            self._balanced_at = self._totals[:-1] / self._slopes[:-1]

    def at(self, distance: np.ndarray) -> np.ndarray:
        n = np.searchsorted(self._balanced_at, distance)
        return self._totals[n] + self._slopes[n] * distance


class Envelope:
    """All results are [outputs, intervals], and intervals are first cut to the atlas's own."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas, axis = atlas, atlas.axes[0]
        self.edges = atlas.landmarks(0, max(4, 2048 // len(axis.starts)))
        slices = Boxes(self.edges[None, :-1], self.edges[None, 1:], atlas.format)
        dense, remainder = atlas.dense(slices)
        low, high = self._ends(dense, remainder)
        # An error in the term of degree n, Lagrange's among them, moves the slope by n·error/radius at most; n ≤ 32.
        terms, cell = dense.shape[1], axis.locate(slices.low[0], slices.high[0])
        smooth = atlas.smooth[cell] if atlas.smooth is not None else np.zeros(len(cell), bool)
        bend = (np.abs(dense[:, 2:]) * np.arange(2, terms)[:, None]).sum(axis=1)
        doubt = (bend + atlas.format.work_eps * np.abs(dense[:, 1])) / slices.radius[0]
        doubt = (doubt + 32 * remainder / axis.radii[cell]) * UP
        slope = dense[:, 1] / slices.radius[0]
        self._values = RangeMaximum(np.stack([-low, high]))
        self._slopes = RangeMaximum(np.where(smooth, np.stack([doubt - slope, doubt + slope]), 0))
        self._swing = RangeMaximum(np.where(smooth, 0, (high - low) * UP))
        self._rough_before = np.concatenate([[0], np.cumsum(~smooth)])
        steepness = np.where(smooth & np.isfinite(doubt + slope), doubt + np.abs(slope), np.inf)
        self._moduli = [_Modulus(*own) for own in zip(steepness, (high - low) * UP, strict=True)]

    def _ends(self, dense: np.ndarray, remainder: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reach = (np.abs(dense[:, 1:]).sum(axis=1) + remainder) * UP + self.atlas.format.work_eps * np.abs(dense[:, 0])
        return dense[:, 0] - reach, dense[:, 0] + reach

    def _slices(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first = np.clip(np.searchsorted(self.edges, low, "right") - 1, 0, len(self.edges) - 2)
        return first, np.clip(np.searchsorted(self.edges, high, "left") - 1, first, len(self.edges) - 2)

    def range(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = (np.clip(end, self.edges[0], self.edges[-1]) for end in (low, high))
        first, last = self._slices(low, high)
        negated_least, most = self._values.over(first + 1, last - 1)
        least = -negated_least
        for a, b in ((low, np.minimum(high, self.edges[first + 1])), (np.maximum(low, self.edges[last]), high)):
            ends = self._ends(*self.atlas.dense(Boxes(a[None], b[None], self.atlas.format)))
            least, most = np.minimum(least, ends[0]), np.maximum(most, ends[1])
        return least, most

    def slopes(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(least, most, swing): within the interval, g(b) - g(a) lies in [least, most]·(b - a) ± swing.

        Slices with no series count with slope 0, and add their whole oscillation to the swing.
        """
        first, last = self._slices(low, high)
        negated_least, most = self._slopes.over(first, last)
        rough = self._rough_before[last + 1] - self._rough_before[first]
        return -negated_least, most, self._swing.over(first, last) * rough * UP

    def drift(self, low: np.ndarray, high: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """A bound on |g(b) - g(a)| for a and b in the interval and at most `distance` apart."""
        least, most, swing = self.slopes(low, high)
        bottom, top = self.range(low, high)
        anywhere = np.array([modulus.at(distance) for modulus in self._moduli])
        here = np.fmin(np.maximum(-least, most) * distance + swing, top - bottom)
        return np.where(distance > 0, np.fmin(here, anywhere), 0) * UP
