"""Cells for a formula in coupled variables: each axis is planned on lines across it, and the grid is filled in."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from qnetc.core.numerics import taylor
from qnetc.core.numerics.taylor import Boxes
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
_AT_ONCE, _BEAM = 1024, 2000
_MOST_NUMBERS = 400_000  # of a bank, so that its proof stays short
_DOUBLING_NUMBERS = 100_000  # a judgement: a bank of this size must be twice as fast as a small one
_DROPPED = 0.1  # the share that the terms of high total degree may cost


class _Lines:
    """The target along one axis, on lines through the cells of the others."""

    is_continued = False

    def __init__(self, atlas: Atlas, k: int, allowance: Allowance) -> None:
        self.format, self._allowance, axis = atlas.format, allowance, atlas.axes[k]
        self.low, self.high = float(axis.starts[0]), float(axis.ends[-1])
        self.breaks = axis.starts[1:][axis.ends[:-1] < axis.starts[1:]]
        across = _across(atlas, k)
        count, shape = across.shape[1], (len(across), across.shape[1], len(axis.starts))
        low, high = (np.broadcast_to(across[..., None], shape).copy() for _ in range(2))
        low[k], high[k] = axis.starts, axis.ends
        boxes = Boxes(low.reshape(len(low), -1), high.reshape(len(high), -1), self.format)
        along: Any = (slice(None), *(slice(None) if j == k else 0 for j in range(len(across))))
        parts = [atlas.dense(boxes[n : n + _AT_ONCE])[0][along] for n in range(0, len(boxes), _AT_ONCE)]
        grid = np.concatenate(parts, -1).reshape(-1, atlas.degrees[k] + 1, count, len(axis.starts))
        lines = grid.transpose(0, 2, 1, 3).reshape(-1, atlas.degrees[k] + 1, len(axis.starts))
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


def _across(atlas: Atlas, k: int) -> np.ndarray:
    """[variables, lines]: a grid in the other variables. Where the target is linear in one, its two ends will do."""
    bent = [j for j, degree in enumerate(atlas.degrees) if j != k and degree > 1]
    count = max(round((_MOST_LINES * len(bent)) ** (1 / max(len(bent), 1))), 3)
    counts = [1 if j == k else count if j in bent else 2 for j in range(len(atlas.axes))]
    marks = (atlas.landmarks(j, 3) for j in range(len(counts)))
    grid = (
        own[np.unique(np.linspace(0, len(own) - 1, n).round().astype(int))]
        for own, n in zip(marks, counts, strict=True)
    )
    return np.array(list(product(*grid))).T


def _points(axis: Axis, t: np.ndarray) -> np.ndarray:
    return np.clip(axis.centres + axis.radii * t[:, None], axis.starts, axis.ends)


@np.errstate(all="ignore")
def fit_lattice(atlas: Atlas, allowance: Allowance, machine: Machine) -> Cells | None:
    """The cheapest cells that seem to meet the allowance. The axes in which the target bends share it equally."""
    format, outputs = atlas.format, len(atlas.coefficients)
    share = (1 - _DROPPED) / max(sum(degree > 1 for degree in atlas.degrees), 1)
    lines = [_Lines(atlas, k, allowance.scaled(share)) for k in range(len(atlas.axes))]
    plans: list[list[Plan]] = [[] for _ in lines]
    for own, highest, found in zip(lines, atlas.degrees, plans, strict=True):
        most = min(machine.most_degree, highest if len(lines) > 2 else math.inf)
        for degree in [n for n in _DEGREES[format.name] if n <= most]:
            announce(f"fitting cells of degree {degree}")
            found += (more := own.plans(degree, machine))
            if not more:
                break

    def cost(chosen: Sequence[Plan]) -> float:
        terms = outputs * _likely_terms(tuple(sorted(plan.degree for plan in chosen)))
        numbers = terms * math.prod(plan.count for plan in chosen)
        if numbers > _MOST_NUMBERS:
            return math.inf
        running = machine.bank([(plan.locator, plan.count) for plan in chosen], terms, format.name)
        return running * (1 + numbers / _DOUBLING_NUMBERS * max(1, 4 * (len(chosen) - 2)))

    starts: Any = cache(lambda k, n: lines[k].realized(plans[k][n]))
    beam: list[tuple[int, ...]] = [()]
    for k, own_plans in enumerate(plans):  # the axes that are yet to be chosen stand in with their fewest cells
        rest = [min(later, key=lambda plan: plan.count) for later in plans[k + 1 :] if later]
        grown = [(*chosen, n) for chosen in beam for n in range(len(own_plans))]
        beam = sorted(grown, key=lambda chosen: cost([*map(list.__getitem__, plans, chosen), *rest]))[:_BEAM]
    for numbers in beam:
        chosen = list(map(list.__getitem__, plans, numbers))
        if math.isinf(cost(chosen)):
            break
        if all(starts(k, n) is not None for k, n in enumerate(numbers)):
            axes = [Axis.of(starts(k, n), ends_of(starts(k, n), lines[k]), format) for k, n in enumerate(numbers)]
            local = _interpolated(atlas, axes, [plan.degree for plan in chosen], allowance.scaled(_DROPPED))
            return _stored(local, axes, chosen, atlas, cost(chosen))
    return None


@cache
def _likely_terms(degrees: tuple[int, ...]) -> int:
    """Those of a high total degree are seldom needed."""
    return sum(
        sum(i / (n + 1) for i, n in zip(power, degrees, strict=True)) <= 1 for power in np.ndindex(*np.add(degrees, 1))
    )


def _along_each(matrices: Iterable[np.ndarray], array: np.ndarray) -> np.ndarray:
    """The k-th matrix is applied along axis 1 + k."""
    for k, matrix in enumerate(matrices, 1):
        array = np.moveaxis(np.tensordot(matrix.astype(array.dtype), array, (1, k)), 0, k)
    return array


def _interpolated(atlas: Atlas, axes: list[Axis], degrees: list[int], spare: Allowance) -> np.ndarray:
    """[outputs, powers…, cells…], without the Chebyshev terms of highest degree that `spare` pays for."""
    d, nodes = len(axes), [chebyshev_nodes(n + 1).astype(atlas.format.work) for n in degrees]
    others = [tuple(j for j in range(2 * d) if j not in (k, d + k)) for k in range(d)]
    points = np.array(np.broadcast_arrays(*map(np.expand_dims, map(_points, axes, nodes), others)))
    values, powers = atlas.values(points.reshape(d, -1))[0].reshape(-1, *points.shape[1:]), tuple(range(1, d + 1))
    middle = values[:, *[slice(1)] * d]  # taken out, since the matrices are only doubles
    series = _along_each(
        (np.linalg.inv(chebyshev.chebvander(t.astype(float), len(t) - 1)) for t in nodes), values - middle
    )
    series[:, *[slice(1)] * d] += middle
    room = spare.at(np.maximum(np.maximum(values.min(axis=powers), -values.max(axis=powers)), 0))
    kept = set(np.ndindex(series.shape[1 : d + 1]))
    for power in sorted(sorted(kept), key=sum, reverse=True):
        is_last = kept.isdisjoint((*power[:k], power[k] + 1, *power[k + 1 :]) for k in range(d))
        if is_last and (np.abs(series[:, *power]) <= room).all():
            room, series[:, *power] = room - np.abs(series[:, *power]), 0
            kept.remove(power)
    rows = ([np.pad(chebyshev.cheb2poly([0] * k + [1]), (0, n - k)) for k in range(n + 1)] for n in degrees)
    return np.ascontiguousarray(_along_each((np.array(own).T for own in rows), series))


def _stored(local: np.ndarray, axes: list[Axis], plans: Sequence[Plan], atlas: Atlas, cost: float) -> Cells:
    """Cells keep scales of their own only where a power of their width would leave the range of the format."""
    format, partitions = atlas.format, []
    for k, (axis, plan) in enumerate(zip(axes, plans, strict=True)):
        centres = flushed(axis.centres, format)
        is_extreme = np.abs(np.log2(axis.radii)).max() * plan.degree > np.finfo(format.dtype).maxexp * 0.3
        scales = np.ldexp(1.0, np.minimum(-np.frexp(axis.radii)[1], np.finfo(format.dtype).maxexp - 2) * is_extreme)
        moved = np.moveaxis(local, (1 + k, 1 + len(axes) + k), (-2, -1))
        taylor.shift(moved, -2, (centres - axis.centres) / axis.radii, 1 / (axis.radii * scales))
        own_scales = scales.astype(format.dtype) if is_extreme else None
        partitions.append(Partition(axis.starts, float(atlas.axes[k].ends[-1]), centres, own_scales, plan.locator))
    return Cells(tuple(partitions), flushed(local, format), cost)
