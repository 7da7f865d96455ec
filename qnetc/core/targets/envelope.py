"""The range and the steepness of one-variable functions over many intervals at once, read from their atlas."""

import numpy as np

from qnetc.core.numerics.formats import UP, summed
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.seams import Seams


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


def _edges_in(edges: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last edge in each closed interval."""
    return np.searchsorted(edges, low, "left"), np.searchsorted(edges, high, "right") - 1


class EdgeSum:
    """Bounds on sums of sizes [outputs, edges], few of them positive, over the edges in closed intervals."""

    def __init__(self, edges: np.ndarray, sizes: np.ndarray) -> None:
        used = (sizes != 0).any(axis=0)
        self._edges, self._largest = edges[used], RangeMaximum(np.pad(sizes[:, used], ((0, 0), (0, 1))))

    def over(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        first, last = _edges_in(self._edges, low, high)
        return np.maximum(self._largest.over(first, last), 0) * np.maximum(last + 1 - first, 0) * UP


class _Modulus:
    """How far a function can move over a distance, even beside a root's infinite slope.

    For any n, the n steepest slices add their oscillation, and the others their steepest slope times the distance.
    A jump counts as a slice that is infinitely steep.
    """

    def __init__(self, steepness: np.ndarray, oscillation: np.ndarray) -> None:
        order = np.argsort(-steepness, kind="stable")
        totals = summed(np.cumsum(oscillation[order]), len(order))
        self._slopes, self._totals = np.append(steepness[order], 0), np.append(0, totals) * UP
        with np.errstate(all="ignore"):
            self._balanced_at = self._totals[:-1] / self._slopes[:-1]

    def at(self, distance: np.ndarray) -> np.ndarray:
        n = np.searchsorted(self._balanced_at, distance)
        return self._totals[n] + self._slopes[n] * distance


class Envelope:
    """All results are [outputs, intervals], and intervals are first cut to the atlas's own."""

    def __init__(self, atlas: Atlas, either_side: bool = False) -> None:
        """With `either_side`, the range at a jump holds both of its limits."""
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
        self.seams = seams = Seams(atlas, self.edges, smooth, (low, high), self._limits(dense, remainder))
        at_edges = seams.from_either_side() if either_side else (seams.low, seams.high)
        self._at_edges = RangeMaximum(np.stack([-at_edges[0], at_edges[1]]))
        self._jumps = EdgeSum(self.edges, seams.jump)
        self._moduli = [
            _Modulus(np.append(steep, np.full((jump > 0).sum(), np.inf)), np.append(oscillation, jump[jump > 0]))
            for steep, oscillation, jump in zip(steepness, (high - low) * UP, seams.jump, strict=True)
        ]

    def _limits(self, dense: np.ndarray, remainder: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """At each slice's start and end, by Horner's rule: a term of degree n meets at most 4n + 2 roundings."""
        slices, limits = Boxes(self.edges[None, :-1], self.edges[None, 1:], self.atlas.format), []
        powers = np.arange(dense.shape[1])[:, None]
        reach = (remainder + self.atlas.format.work_eps * (np.abs(dense) * (2 * powers + len(powers))).sum(axis=1)) * UP
        for end in (slices.low[0], slices.high[0]):
            t, value = (end - slices.centre[0]) / slices.radius[0], dense[:, -1]
            for n in reversed(range(len(powers) - 1)):
                value = value * t + dense[:, n]
            limits.append((value - reach, value + reach))
        return limits

    def _ends(self, dense: np.ndarray, remainder: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reach = (np.abs(dense[:, 1:]).sum(axis=1) + remainder) * UP + self.atlas.format.work_eps * np.abs(dense[:, 0])
        return dense[:, 0] - reach, dense[:, 0] + reach

    def _slices(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first = np.clip(np.searchsorted(self.edges, low, "right") - 1, 0, len(self.edges) - 2)
        return first, np.clip(np.searchsorted(self.edges, high, "left") - 1, first, len(self.edges) - 2)

    def jumps_at_zero(self) -> bool:
        """Whether some function has two limits there, or has a break that its cells cannot show to be a kink."""
        step = float(self.atlas.format.after(0.0))
        least, most = self.range(np.array([-step, self.edges[0]]), np.array([step, self.edges[-1]]))
        moves = (most - least)[:, 0] > self.atlas.format.unit / 8 * np.maximum(-least, most)[:, 1]
        is_break = np.isin(self.atlas.breaks, (0, step)).any()
        return bool(is_break and moves.any() or self.seams.is_open[:, self.edges == 0].any())

    def range(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = (np.clip(end, self.edges[0], self.edges[-1]) for end in (low, high))
        first, last = self._slices(low, high)
        within, at_edges = (
            self._values.over(first + 1, last - 1),
            self._at_edges.over(*_edges_in(self.edges, low, high)),
        )
        negated_least, most = np.maximum(within, at_edges)
        least = -negated_least
        head, tail = (low, np.minimum(high, self.edges[first + 1])), (np.maximum(low, self.edges[last]), high)
        for a, b in (head, tail) if (first < last).any() else (head,):  # within one slice, each is the whole interval
            ends = self._ends(*self.atlas.dense(Boxes(a[None], b[None], self.atlas.format)))
            least, most = np.minimum(least, ends[0]), np.maximum(most, ends[1])
        return least, most

    def slopes(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(least, most, swing): within the interval, g(b) - g(a) lies in [least, most]·(b - a) ± swing."""
        least, most, swing = self.slopes_between_jumps(low, high)
        return least, most, (swing + self._jumps.over(low, high)) * UP

    def slopes_between_jumps(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Slices with no series count with slope 0, and add their whole oscillation to the swing."""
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
        return np.where(distance == 0, 0, np.fmin(here, anywhere)) * UP
