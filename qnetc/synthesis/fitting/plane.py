"""Cells for a formula in two variables: each axis is planned on lines across it, and the grid is interpolated."""

import math
from itertools import product

import numpy as np
from numpy.polynomial import chebyshev

from qnetc.core.numerics import taylor
from qnetc.core.progress import announce
from qnetc.core.targets import Allowance
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.synthesis.fitting.bisection import ends_of
from qnetc.synthesis.fitting.local import chebyshev_nodes
from qnetc.synthesis.fitting.plans import SURE, Plan, plans_of_degree
from qnetc.synthesis.fitting.stored import Cells, flushed
from qnetc.synthesis.network import Machine, Partition

_DEGREES = {"float32": (7, 5, 4, 3, 2, 1), "float64": (13, 11, 9, 7, 5, 4, 3, 2, 1)}
_MOST_LINES, _MOST_ALONG = 96, 1024
_MOST_NUMBERS = 400_000  # of a bank, so that its proof stays short
_DOUBLING_NUMBERS = 100_000  # a judgement: a bank of this size must be twice as fast as a small one
_DROPPED = 0.1  # the share that the terms of high total degree may cost


class _Lines:
    """The target along one axis, on lines through the cells of the other."""

    is_continued = False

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

    def plans(self, degree: int, machine: Machine) -> list[Plan]:
        _, plans = plans_of_degree(self, machine, degree, _MOST_ALONG // 2) or (None, [])
        return [plan for plan in plans if plan.centred and not plan.locator.anchored and plan.count <= _MOST_ALONG]

    def realized(self, plan: Plan) -> np.ndarray | None:
        """The starts of its cells, if they will do."""
        starts = plan.starts_for(self)
        return (
            starts if plan.load == SURE or self.ratios(starts, ends_of(starts, self), plan.degree).max() <= 1 else None
        )


def _points(axis: Axis, t: np.ndarray) -> np.ndarray:
    return np.clip(axis.centres + axis.radii * t[:, None], axis.starts, axis.ends)


@np.errstate(all="ignore")
def fit_plane(atlas: Atlas, allowance: Allowance, machine: Machine) -> Cells | None:
    """The cheapest cells that seem to meet the allowance, of which each axis has half."""
    format, outputs = atlas.format, len(atlas.coefficients)
    lines = [_Lines(atlas, k, allowance.scaled((1 - _DROPPED) / 2)) for k in range(2)]
    plans: list[list[Plan]] = [[], []]
    for own, found in zip(lines, plans, strict=True):
        for degree in [n for n in _DEGREES[format.name] if n <= machine.most_degree]:
            announce(f"fitting cells of degree {degree}")
            found += (more := own.plans(degree, machine))
            if not more:
                break

    def cost(pair: tuple[Plan, ...]) -> float:
        m, n = sorted(plan.degree for plan in pair)
        terms = outputs * ((m + 1) * (n + 1) - m * (m - 1) // 2)  # those of high total degree are seldom needed
        numbers = terms * pair[0].count * pair[1].count
        if numbers > _MOST_NUMBERS:
            return math.inf
        running = machine.bank([(plan.locator, plan.count) for plan in pair], terms, format.name)
        return running * (1 + numbers / _DOUBLING_NUMBERS)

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
                Axis.of(starts, ends_of(starts, own), format)
                for own, starts in zip(lines, (first, second), strict=True)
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


def _stored(local: np.ndarray, axes: list[Axis], plans: tuple[Plan, ...], atlas: Atlas, cost: float) -> Cells:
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
