"""Cells for a formula in two variables: each axis is planned on lines across it, and the grid is interpolated."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.polynomial import chebyshev

from qnetc.core.numerics import taylor
from qnetc.core.progress import announce
from qnetc.core.targets import Allowance
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.local import chebyshev_nodes
from qnetc.synthesis.fitting.stored import Cells, flushed
from qnetc.synthesis.network import Costs, Locator, Partition

_DEGREES = {"float32": (7, 5, 4, 3, 2, 1), "float64": (13, 11, 9, 7, 5, 4, 3, 2, 1)}
_MOST_LINES, _MOST_ALONG, _MOST_STEPS = 96, 1024, 12
_MOST_NUMBERS = 400_000  # of a bank, so that its proof stays short
_DOUBLING_NUMBERS = 100_000  # a judgement: a bank of this size must be twice as fast as a small one
_DROPPED = 0.1  # the share that the terms of high total degree may cost


@dataclass(frozen=True)
class _Plan:
    """Of one axis."""

    degree: int
    locator: Locator
    count: int
    starts: np.ndarray | None  # None where the locator decides them


class _Lines:
    """The target along one axis, on lines through the cells of the other."""

    def __init__(self, atlas: Atlas, k: int, allowance: Allowance) -> None:
        self.format, self._allowance, axis, other = atlas.format, allowance, atlas.axes[k], atlas.axes[1 - k]
        self.low, self.high = float(axis.starts[0]), float(axis.ends[-1])
        self.breaks = axis.starts[1:][axis.ends[:-1] < axis.starts[1:]]
        across = atlas.landmarks(1 - k, 3)
        across = across[np.unique(np.linspace(0, len(across) - 1, _MOST_LINES).round().astype(int))]
        cell = other.locate(across, across)
        powers = ((across - other.centres[cell]) / other.radii[cell]) ** np.arange(atlas.degrees[1 - k] + 1)[:, None]
        grid = atlas.coefficients.reshape(*atlas.coefficients.shape[:-1], *(len(own.starts) for own in atlas.axes))
        grid = grid.transpose(0, 2, 1, 4, 3) if k else grid
        lines = np.einsum("oijcl,jl->olic", grid[..., cell], powers).reshape(-1, grid.shape[1], len(axis.starts))
        self._atlas = Atlas(self.format, [axis], lines, np.zeros_like(lines[:, 0]))

    def ends(self, starts: np.ndarray) -> np.ndarray:
        return np.maximum(np.append(self.format.before(starts[1:]), self.format.dtype(self.high)), starts)

    def ratios(self, starts: np.ndarray, ends: np.ndarray, degree: int) -> np.ndarray:
        """The error of interpolation in each cell, over what is allowed."""
        nodes, probes = chebyshev_nodes(degree + 1), chebyshev.chebpts2(2 * degree + 3)
        values = self._atlas.values(
            _points(Axis.of(starts, ends, self.format), np.append(nodes, probes)).reshape(1, -1)
        )[0]
        values = values.reshape(len(values), -1, len(starts))
        at_nodes, at_probes = values[:, : len(nodes)], values[:, len(nodes) :]
        middle = at_nodes[:, :1]
        through = chebyshev.chebvander(probes, degree) @ np.linalg.inv(chebyshev.chebvander(nodes, degree))
        errors = np.abs(through @ (at_nodes - middle).astype(float) - (at_probes - middle).astype(float)).max(axis=1)
        least = np.maximum(np.maximum(at_probes.min(axis=1), -at_probes.max(axis=1)), 0)
        floor = self.format.unit / 4 * np.abs(at_probes).max(axis=1)
        return (errors / np.maximum(self._allowance.at(least), floor)).max(axis=0).astype(float)

    def plans(self, degree: int, costs: Costs) -> Iterator[_Plan]:
        if (leaves := self._bisected(degree)) is None:
            return
        starts, widths = leaves
        for own in (self._levelled(starts, widths), starts):
            if own is starts or self.ratios(own, self.ends(own), degree).max() <= 1:
                yield _Plan(degree, locators.searching(own, self.high, self.format, costs), len(own), own)
                break
        if costs.is_layered or len(self.breaks) > _MOST_STEPS:
            return
        steps = tuple(self.breaks.tolist())
        for load in (0.95, 0.7):
            for locator in locators.graded(starts, self.high, widths * load, self.format):
                if locator.buckets <= _MOST_ALONG:
                    yield _Plan(degree, replace(locator, steps=steps), locator.buckets + len(steps), None)

    def _bisected(self, degree: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Cells that will do, and how wide each might be."""
        format, found = self.format, list[tuple[float, float]]()
        starts = np.append(format.dtype(self.low), self.breaks)
        ends = self.ends(starts)
        while len(starts):
            ratios = np.where(starts < ends, self.ratios(starts, ends, degree), 0)
            spans, is_fine = format.after(ends).astype(float) - starts, ratios <= 1
            widths = spans * np.minimum(np.maximum(ratios, 1e-30) ** (-1 / (degree + 1)), 2)
            found += zip(starts[is_fine], widths[is_fine], strict=True)
            starts, ends = starts[~is_fine], ends[~is_fine]
            middle = np.minimum((starts / 2 + ends / 2), format.before(ends))
            starts, ends = np.concatenate([starts, format.after(middle)]), np.concatenate([middle, ends])
            if len(found) + len(starts) > _MOST_ALONG:
                return None
        found.sort()
        return np.array([start for start, _ in found]), np.array([width for _, width in found])

    def _levelled(self, starts: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """Fewer cells, each nearly as wide as it may be."""
        edges = np.append(starts.astype(float), self.high)
        needed = np.append(0, np.cumsum(np.diff(edges) / (0.85 * widths)))
        inner = np.interp(np.linspace(0, needed[-1], math.ceil(needed[-1]) + 1)[1:-1], needed, edges)
        return np.unique(flushed(np.concatenate([[self.low], inner, self.breaks]), self.format))

    def realized(self, plan: _Plan) -> np.ndarray | None:
        """The starts of its cells, if they will do."""
        if plan.starts is not None:
            return plan.starts
        starts = locators.cell_starts(plan.locator, self.low, self.high, self.format)
        return starts if self.ratios(starts, self.ends(starts), plan.degree).max() <= 1 else None


def _points(axis: Axis, t: np.ndarray) -> np.ndarray:
    return np.clip(axis.centres + axis.radii * t[:, None], axis.starts, axis.ends)


def fit_plane(atlas: Atlas, allowance: Allowance, costs: Costs) -> Cells | None:
    """The cheapest cells that seem to meet the allowance, of which each axis has half."""
    format, outputs = atlas.format, len(atlas.coefficients)
    lines = [_Lines(atlas, k, allowance.scaled((1 - _DROPPED) / 2)) for k in range(2)]
    plans: list[list[_Plan]] = [[], []]
    for own, found in zip(lines, plans, strict=True):
        for degree in [n for n in _DEGREES[format.name] if n <= costs.most_degree]:
            announce(f"fitting cells of degree {degree}")
            found += (more := list(own.plans(degree, costs)))
            if not more:
                break

    def cost(pair: tuple[_Plan, ...]) -> float:
        m, n = sorted(plan.degree for plan in pair)
        terms = outputs * ((m + 1) * (n + 1) - m * (m - 1) // 2)  # those of high total degree are seldom needed
        numbers = terms * pair[0].count * pair[1].count
        if numbers > _MOST_NUMBERS:
            return math.inf
        running = costs.bank([(plan.locator, plan.count) for plan in pair], terms, format.name)
        return numbers if costs.is_layered else running * (1 + numbers / _DOUBLING_NUMBERS)

    realized: dict[int, np.ndarray | None] = {}
    for pair in sorted(product(*plans), key=cost):
        if math.isinf(cost(pair)):
            break
        for own, plan in zip(lines, pair, strict=True):
            if id(plan) not in realized:
                realized[id(plan)] = own.realized(plan)
        first, second = (realized[id(plan)] for plan in pair)
        if first is not None and second is not None:
            axes = [
                Axis.of(starts, own.ends(starts), format) for own, starts in zip(lines, (first, second), strict=True)
            ]
            local = _interpolated(atlas, axes, [plan.degree for plan in pair], allowance.scaled(_DROPPED))
            return _stored(local, axes, pair, atlas, cost(pair))
    return None


def _interpolated(atlas: Atlas, axes: list[Axis], degrees: list[int], spare: Allowance) -> np.ndarray:
    """[outputs, powers, powers, cells, cells], without the Chebyshev terms of highest degree that `spare` pays for."""
    work, nodes = atlas.format.work, [chebyshev_nodes(n + 1).astype(atlas.format.work) for n in degrees]
    x, y = map(_points, axes, nodes)
    points = np.array(np.broadcast_arrays(x[:, None, :, None], y[None, :, None, :]))
    values = atlas.values(points.reshape(2, -1))[0].reshape(-1, *points.shape[1:])
    middle = values[:, :1, :1]  # taken out, since the matrices are only doubles
    left, right = (np.linalg.inv(chebyshev.chebvander(t.astype(float), len(t) - 1)).astype(work) for t in nodes)
    series = np.einsum("jq,oiqcd->oijcd", right, np.einsum("ip,opqcd->oiqcd", left, values - middle))
    series[:, :1, :1] += middle
    room = spare.at(np.maximum(np.maximum(values.min(axis=(1, 2)), -values.max(axis=(1, 2))), 0))
    for i, j in sorted(np.ndindex(series.shape[1:3]), key=sum, reverse=True):
        is_last = not (series[:, i + 1 :, j].any() or series[:, i, j + 1 :].any())
        if is_last and (np.abs(series[:, i, j]) <= room).all():
            room, series[:, i, j] = room - np.abs(series[:, i, j]), 0
    left, right = (
        np.array([np.pad(chebyshev.cheb2poly([0] * k + [1]), (0, n - k)) for k in range(n + 1)]) for n in degrees
    )
    return np.einsum("qj,oiqcd->oijcd", right, np.einsum("pi,opqcd->oiqcd", left, series))


def _stored(local: np.ndarray, axes: list[Axis], plans: tuple[_Plan, ...], atlas: Atlas, cost: float) -> Cells:
    """Cells keep scales of their own only where a power of their width would leave the range of the format."""
    format, partitions = atlas.format, []
    for k, (axis, plan) in enumerate(zip(axes, plans, strict=True)):
        centres = flushed(axis.centres, format)
        is_extreme = np.abs(np.log2(axis.radii)).max() * plan.degree > np.finfo(format.dtype).maxexp * 0.3
        scales = np.ldexp(1.0, np.minimum(-np.frexp(axis.radii)[1], np.finfo(format.dtype).maxexp - 2) * is_extreme)
        moved = np.moveaxis(local, (1 + k, 3 + k), (-2, -1))
        taylor.shift(moved, -2, (centres - axis.centres) / axis.radii, 1 / (axis.radii * scales))
        own_scales = scales.astype(format.dtype) if is_extreme else None
        partitions.append(Partition(axis.starts, float(atlas.axes[k].ends[-1]), centres, own_scales, plan.locator))
    return Cells(tuple(partitions), flushed(local, format), cost)
