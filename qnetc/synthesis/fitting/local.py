"""Near-minimax polynomials on given cells of one variable, with their error as a share of what is allowed."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qnetc.core.targets import Allowance
from qnetc.core.targets.atlas import Atlas


@dataclass
class Fit:
    centres: np.ndarray
    scales: np.ndarray  # powers of two near 1/radius
    coefficients: np.ndarray  # [outputs, powers, cells], in (x - centre)·scale, unrounded
    ratios: np.ndarray


def interpolate(nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Power coefficients, along the second axis from the end, of the polynomial through the points; Newton's way."""
    c, n = values.copy(), nodes.shape[-2]
    for level in range(1, n):
        c[..., level:, :] = np.diff(c[..., level - 1 :, :], axis=-2) / (nodes[..., level:, :] - nodes[..., :-level, :])
    for i in range(n - 2, -1, -1):
        for j in range(i, n - 1):
            c[..., j, :] -= nodes[..., i, :] * c[..., j + 1, :]
    return np.nan_to_num(c)


def chebyshev_nodes(count: int) -> np.ndarray:
    return -np.cos(np.pi * (np.arange(count) + 0.5) / count)


class LocalFitter:
    """`blur` is the relative error of the argument itself. `share` of each allowance is spent."""

    is_continued = False  # whether the end cells also serve inputs beyond [low, high]
    ulps = 0.0  # how many ulps the relative part of the allowance stands for, after the share is taken

    def __init__(
        self, atlas: Atlas, low: float, high: float, allowances: Sequence[Allowance], blur: float, share: float
    ) -> None:
        self.atlas, self.format, self.low, self.high, self._blur = atlas, atlas.format, low, high, blur
        self._absolute = np.array([[a.absolute * share] for a in allowances])
        self._relative = np.array([[a.relative * share] for a in allowances])
        self.breaks = self._needed(self._floats_within(atlas.breaks))
        marks = np.unique(np.clip(atlas.landmarks(0, 4), low, high).astype(self.format.dtype))
        self.zeros = self._find_zeros(marks) if self._relative.any() else marks[:0]
        steps = np.concatenate([2.0 ** -np.arange(self.format.digits), -(2.0 ** -np.arange(self.format.digits))])
        near_zeros = self.zeros[:, None] * (1 + steps)
        near_origin = np.ldexp(1.0, np.arange(np.finfo(self.format.dtype).minexp, 0, 2))[: 1024 * (0 in self.zeros)]
        marks = np.concatenate([marks, near_zeros.ravel(), near_origin, -near_origin])
        self._marks = np.unique(np.clip(marks, low, high).astype(self.format.dtype))
        self._at_marks = self._sample(self._marks)
        # Where less is allowed than underflow may cost, a polynomial is evaluated near 1 and then scaled down.
        smallest = self.allowed(self._at_marks[0])
        self.needs_gains = bool(not self._absolute.any() and smallest.min() < 64 * self.format.tiny)
        if len(knots := self._floats_within(atlas.knots)):
            self.breaks = np.union1d(self.breaks, self._felt(knots))

    def _floats_within(self, points: np.ndarray) -> np.ndarray:
        return np.unique(self.atlas.first_floats(points[(self.low < points) & (points <= self.high)]))

    def _felt(self, knots: np.ndarray) -> np.ndarray:
        """The knots that no cubic can pass over, from the middle of one piece to the middle of the next."""
        edges = np.concatenate([[self.low], knots, [self.high]])
        middles = (edges[:-1] / 2 + edges[1:] / 2).astype(self.format.dtype)
        with np.errstate(all="ignore"):
            return knots[self.fit(middles[:-1], middles[1:], 3).ratios > 1]

    def allowed(self, values: np.ndarray) -> np.ndarray:
        return self._absolute + self._relative * np.abs(values)

    def has_usable_ends(self, starts: np.ndarray) -> bool:
        """A sliver of a cell says nothing about how the target goes on."""
        if not self.is_continued or len(starts) < 2:
            return True
        widths = np.diff(np.append(starts, self.high).astype(self.format.work))
        return bool(widths[0] > widths[1] / 4 and widths[-1] > widths[-2] / 4)

    def right_half(self) -> "LocalFitter":
        half = copy.copy(self)
        half.low, half.breaks = 0.0, self.breaks[self.breaks > 0]
        return half

    def _sample(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and how far the target itself may be from them."""
        values, doubt = self.atlas.values(x.reshape(1, -1))
        return values.reshape(len(values), *x.shape), doubt.reshape(len(values), *x.shape)

    def _needed(self, breaks: np.ndarray) -> np.ndarray:
        """A branch of one float, such as the tie at a kink, gets no cell if the next branch will do for it."""
        before = np.append(self.format.dtype(self.low), breaks)[:-1]
        own, following = self._sample(before)[0], self._sample(breaks)[0]
        agrees = (np.abs(own - following) <= self._absolute / 8).all(axis=0)
        return breaks[~(agrees & (self.format.after(before) == breaks))]

    def _find_zeros(self, marks: np.ndarray) -> np.ndarray:
        """Where the allowance dips far below that of the neighbourhood. A cell there takes the zero as its centre."""
        values, doubt = self._sample(marks)
        found = [marks[(marks == 0) & (np.abs(values) <= 2 * doubt).any(axis=0)]]
        output, left = np.nonzero(np.diff(np.sign(values), axis=1))
        low, high, sign = marks[left], marks[left + 1], np.sign(values[output, left])
        for _ in range(8 * marks.itemsize if len(left) else 0):
            middle = self.format.median(low, high)
            same = np.sign(self._sample(middle)[0][output, np.arange(len(middle))]) == sign
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        sizes = [np.abs(self._sample(end)[0][output, np.arange(len(end))]) for end in (low, high)]
        zeros = np.unique(np.concatenate([*found, np.where(sizes[0] <= sizes[1], low, high)]))
        sides = [np.clip(step(zeros), marks[0], marks[-1]) for step in (self.format.before, self.format.after)]
        gap = np.abs(self._sample(sides[0])[0] - self._sample(sides[1])[0])
        zeros = zeros[(gap <= 1e-3 * np.abs(values).max(axis=1, keepdims=True)).all(axis=0)]  # not at jumps
        return zeros[(zeros == 0) | (np.abs(zeros) > self.format.tiny**0.5) | (0 not in zeros)]

    def fit(self, starts: np.ndarray, ends: np.ndarray, degree: int, anchors: np.ndarray | None = None) -> Fit:
        """Cells are [starts, ends], ascending. `anchors` prescribes their centres."""
        step = 2**13
        parts = [
            self._fit(
                starts[k : k + step], ends[k : k + step], degree, None if anchors is None else anchors[k : k + step]
            )
            for k in range(0, len(starts), step)
        ]
        return Fit(*(np.concatenate([getattr(p, name) for p in parts], axis=-1) for name in Fit.__annotations__))

    def ratios(self, starts: np.ndarray, ends: np.ndarray, degree: int) -> np.ndarray:
        return self.fit(starts, ends, degree).ratios

    def _fit(self, starts: np.ndarray, ends: np.ndarray, degree: int, anchors: np.ndarray | None) -> Fit:
        format, work, each = self.format, self.format.work, np.arange(len(starts))
        middle, radius = (
            starts.astype(work) / 2 + ends.astype(work) / 2,
            ends.astype(work) / 2 - starts.astype(work) / 2,
        )
        nodes, centres = middle + radius * chebyshev_nodes(degree + 1)[:, None], middle.astype(format.dtype)
        if format.is_cramped:  # the nodes are floats then, and would coincide at the ends of a narrow cell
            rank = np.arange(degree + 1)[:, None]
            apart = np.clip(format.ordinal(nodes), format.ordinal(starts) + rank, format.ordinal(ends) - rank[::-1])
            nodes = np.where(format.count_between(starts, ends) > degree, format.from_ordinal(apart), nodes)
        # A cell keeps its digits at its centre and first node. A zero needs them; so does the small end of a tail.
        pivot = np.clip(np.zeros_like(starts), starts, ends)
        has = (np.abs(pivot) > format.tiny**0.5) & (radius > np.abs(pivot) / 2) & self._relative.any()
        if len(self.zeros):
            zero = self.zeros[np.searchsorted(self.zeros[1:] / 2 + self.zeros[:-1] / 2, middle)]
            near = (np.abs(zero - middle) < 1.5 * radius) & ~(has & (np.abs(zero - pivot) > np.abs(pivot) / 4))
            pivot, has = np.where(near, zero, pivot), has | near
        centres, nearest = np.where(has, pivot, centres), np.abs(nodes - pivot).argmin(axis=0)[has]
        nodes[nearest, each[has]], nodes[0, has] = nodes[0, has], pivot[has]
        centres = np.where(np.abs(centres) < format.tiny, 0, centres) if anchors is None else anchors
        limit = np.finfo(format.dtype).maxexp - 2
        reach = radius if anchors is None else radius + np.abs(middle - anchors)
        scales = np.ldexp(work(1), np.clip(-np.frexp(reach)[1], -limit, limit))
        c = interpolate((nodes - centres) * scales, self._sample(nodes)[0])
        c[:, 1:, radius == 0] = 0
        # In a vast cell, a slope too small to matter would underflow, and force a scale on every cell.
        c[:, 1:][(np.abs(c[:, 1:]) < self._absolute[:, None] / 64) & (radius > format.largest**0.25)] = 0
        values, doubt = self._sample(starts[radius == 0])
        c[:, 0, radius == 0] = np.where(np.abs(values) <= doubt, 0, values) if len(self.breaks) else values

        probes = np.clip(middle + radius * np.cos(np.linspace(0, np.pi, 2 * degree + 3))[:, None], starts, ends)
        values, doubt = self._sample(probes)
        least = np.maximum(np.maximum(values.min(axis=1), -values.max(axis=1)), 0)  # of |f| in each cell
        ratios = self._ratios(c[:, :, None], probes, centres, scales, least[:, None], values, doubt).max(axis=0)
        inside = slice(np.searchsorted(self._marks, starts[0]), np.searchsorted(self._marks, ends[-1], "right"))
        marks = self._marks[inside]
        cell = np.searchsorted(starts, marks, "right") - 1
        held = np.flatnonzero(marks <= ends[cell])
        cell, known = cell[held], (array[:, inside][:, held] for array in self._at_marks)
        at_marks = self._ratios(c[..., cell], marks[held], centres[cell], scales[cell], least[:, cell], *known)
        np.maximum.at(ratios, cell, at_marks)
        return Fit(centres, scales, c, ratios)

    def _ratios(
        self,
        c: np.ndarray,
        x: np.ndarray,
        centres: np.ndarray,
        scales: np.ndarray,
        least: np.ndarray,
        f: np.ndarray,
        doubt: np.ndarray,
    ) -> np.ndarray:
        """What a narrower cell would mend, over what is left for it once the errors that it would not are paid."""
        if self.ulps:
            return self._ratios_in_ulps(c, x, centres, scales, least, f, doubt)
        unit, t = self.format.unit, (x.astype(self.format.work) - centres) * scales
        value, slope, rounding = c[:, -1] + 0 * t, 0, 0
        for n in range(c.shape[1] - 2, -1, -1):
            slope = slope * t + value
            rounding = (rounding + (3 if n else 3.5) * unit * np.abs(value)) * np.abs(t)
            value = value * t + c[:, n]
        shape = (-1, *[1] * x.ndim)
        allowed = self._absolute.reshape(shape) + self._relative.reshape(shape) * np.abs(f)
        half_ulp = unit * self.format.binade(np.abs(f * 1.001).astype(self.format.dtype)).astype(t.dtype)
        fixed = 2 * half_ulp + np.abs(self._blur * scales * x * slope) + 3 * self.format.tiny * (not self.needs_gains)
        left = np.maximum(allowed - fixed - doubt, np.maximum(fixed / 4, np.minimum(doubt, allowed) / 32))
        return np.nan_to_num((np.abs(value - f) + rounding) / left, nan=np.inf).max(axis=0).astype(float)

    def _ratios_in_ulps(
        self,
        c: np.ndarray,
        x: np.ndarray,
        centres: np.ndarray,
        scales: np.ndarray,
        least: np.ndarray,
        f: np.ndarray,
        doubt: np.ndarray,
    ) -> np.ndarray:
        """The same for a few ulps, which leave no room for a rough count of the roundings.

        The coefficients are rounded as they will be stored. `ulp` is the least that any point of the cell has for a
        value like f, so that nothing is missed where f passes a power of two between two probes.
        """
        format, unit, distance = self.format, self.format.unit, x.astype(self.format.work) - centres
        fraction, exponent = np.frexp(c)
        c, t = np.ldexp(fraction.astype(format.dtype).astype(format.work), exponent), distance * scales
        ulp = np.maximum(unit * np.abs(f), format.ulp(0.999 * least))
        value, slope, rounding = c[:, -1] + 0 * t, 0, 0
        for n in range(c.shape[1] - 2, -1, -1):
            slope, product = slope * t + value, value * t
            value = product + c[:, n]
            of_product, of_sum = unit * np.abs(product), np.ldexp(format.work(unit / 2), np.frexp(1.001 * value)[1])
            if n == 0:
                of_product = np.where(np.abs(product) < 1.001 * np.abs(f), np.minimum(of_product, ulp / 2), of_product)
                of_sum = ulp / 2
            rounding = rounding * np.abs(t) + of_product + np.minimum(of_sum, np.abs(c[:, n])) * (product != 0)
        nearer = np.minimum(np.abs(x), np.abs(centres)).astype(t.dtype)
        of_distance = np.minimum(unit * np.abs(distance), nearer) * (np.abs(distance) > nearer)
        rounding = rounding + np.abs(slope * scales) * (of_distance + self._blur * np.abs(x))
        shape = (-1, *[1] * x.ndim)
        allowed = self._absolute.reshape(shape) + self._relative.reshape(shape) * np.abs(f)
        allowed = allowed + self.ulps * (ulp - unit * np.abs(f))
        fixed = np.minimum(rounding + doubt + 3 * format.tiny * (not self.needs_gains), 0.75 * allowed)
        ratios = (np.abs(value - f) + np.maximum(rounding - fixed, 0)) / (allowed - fixed)
        return np.nan_to_num(ratios, nan=np.inf).max(axis=0).astype(float)

    def end_exactly_at_zero(self) -> None:
        """If the target vanishes at the upper end, give that float its own cell, so that clamping gives exactly 0."""
        end = np.array([self.high], self.format.dtype)
        values, doubt = self._sample(end)
        if (np.abs(values) <= doubt).any() and not len(self.breaks):
            self.breaks = end
