"""Cells for a table in any number of variables: its own, or fewer where the tolerance allows."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets import Allowance
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.economy import economised
from qnetc.synthesis.fitting.local import chebyshev_nodes, interpolate
from qnetc.synthesis.fitting.stored import Cells, flushed
from qnetc.synthesis.network import Locator, Machine, Partition

_MOST_TERMS_TO_PROVE = 2**21
# How even cells are found: by comparisons, by a scaling, or by one whose fraction is the local variable too.
_Finding = Literal["exact", "scaled", "anchored"]


class _Grid:
    """Polynomials on cells: `local` is [outputs, powers…, cells…] in each cell's own t."""

    def __init__(self, axes: list[Axis], local: np.ndarray, format: Format) -> None:
        self.axes, self.local, self.format = axes, local, format

    def along(self, k: int) -> np.ndarray:
        """A view with axis k's powers and cells last."""
        return np.moveaxis(self.local, (1 + k, 1 + len(self.axes) + k), (-2, -1))

    def replaced(self, k: int, axis: Axis, moved: np.ndarray) -> "_Grid":
        local = np.moveaxis(moved, (-2, -1), (1 + k, 1 + len(self.axes) + k))
        return _Grid([*self.axes[:k], axis, *self.axes[k + 1 :]], local, self.format)

    def coarsened(self, k: int, stride: int, degree: int) -> tuple["_Grid", float]:
        """Every `stride` cells along axis k as one, by interpolation; and the most that this changes."""
        fine, c = self.axes[k], self.along(k)
        edges = np.append(fine.starts[::stride], fine.ends[-1])
        axis = Axis.of(edges[:-1], edges[1:], self.format)
        nodes = np.broadcast_to(chebyshev_nodes(degree + 1)[:, None], (degree + 1, len(axis.starts))).astype(c.dtype)
        x = axis.centres + axis.radii * nodes
        cell = fine.locate(x, x)
        t = (x - fine.centres[cell]) / fine.radii[cell]
        coarse = interpolate(nodes, np.sum([c[..., n, :][..., cell] * t**n for n in range(c.shape[-2])], axis=0))
        home = np.arange(len(fine.starts)) // stride
        change = coarse[..., home]
        taylor.shift(change, -2, (fine.centres - axis.centres[home]) / axis.radii[home], fine.radii / axis.radii[home])
        change = np.concatenate([change, np.zeros_like(c[..., degree + 1 :, :])], axis=-2) - c
        probes = np.linspace(-1, 1, 7)[:, None] ** np.arange(c.shape[-2])
        worst = np.abs(probes @ change.astype(float)).max(axis=-2).sum(axis=tuple(range(1, len(self.axes))))
        return self.replaced(k, axis, coarse), float(worst.max())


def fit_grid(
    atlas: Atlas, domain: Boxes, allowance: Allowance, machine: Machine, is_continued: bool, keeps_pieces: bool
) -> Iterator[Cells]:
    """From the cheapest that may do, to the table's own cells found by exact comparisons.

    Cells that are continued beyond the domain are never anchored. With `keeps_pieces`, no cell or term is given up,
    since what is negligible within a cell is not so far from it.
    """
    shape = [len(axis.starts) for axis in atlas.axes]
    own = _Grid(atlas.axes, atlas.coefficients.reshape(*atlas.coefficients.shape[:-1], *shape), atlas.format)
    centre_values = np.abs(atlas.coefficients.reshape(len(atlas.coefficients), -1, math.prod(shape))[:, 0])
    spare = allowance.at(centre_values.min() / 2) - atlas.remainder.max() - 8 * atlas.format.unit * centre_values.max()
    fewer, spare = own, 0 if keeps_pieces else spare
    for k in range(len(shape)):
        fewer = _coarsest(fewer, k, float(0.6 * spare / len(shape)))
    plans: list[tuple[_Grid, _Finding]] = [(fewer, "scaled"), (own, "scaled"), (own, "exact")]
    if machine.is_capped:
        smallest = own
        for k in range(len(shape)):
            smallest = _smallest(
                smallest, k, float(machine.shares(0.9, 0.6, 0.3)[0] * spare / len(shape)), machine.most_degree
            )
        plans.append((smallest, "scaled"))
    yielded = set()
    for grid, finding in dict.fromkeys([(fewer, "anchored"), *plans] if machine.fuses and not is_continued else plans):
        cells = _stored(grid, domain, finding, max(float(spare), 0) / 20, machine)
        if (key := (id(grid), cells.cost)) not in yielded:
            yielded.add(key)
            yield cells


def own_cells(atlas: Atlas, box: Boxes, negligible: Allowance, machine: Machine, is_exact: bool) -> Cells:
    """The atlas's cells in the box, with as few terms as a negligible change allows."""
    local = economised(atlas.coefficients, negligible) if negligible != Allowance(0) else atlas.coefficients
    local = local.reshape(*local.shape[:-1], *(len(axis.starts) for axis in atlas.axes))
    return _stored(_Grid(atlas.axes, local, atlas.format), box, "exact" if is_exact else "scaled", 0, machine, True)


def _coarsest(grid: _Grid, k: int, allowed: float) -> _Grid:
    best, degree, count = grid, grid.along(k).shape[-2] - 1, len(grid.axes[k].starts)
    if allowed <= 0:
        return grid
    while degree > 1 and (lower := grid.coarsened(k, 1, degree - 1))[1] <= allowed / 16:
        best, degree = lower[0], degree - 1
    stride = 2
    while stride < 2 * count and (coarser := grid.coarsened(k, stride, degree))[1] <= allowed:
        best, stride = coarser[0], 2 * stride
    return best


def _smallest(grid: _Grid, k: int, allowed: float, most_degree: float) -> _Grid:
    """The fewest coefficients along axis k; or, if no degree will do, the own cells at the highest that is allowed."""
    own, count = grid.along(k).shape[-2] - 1, len(grid.axes[k].starts)
    strides, options = sorted({-(-count // cells) for cells in range(1, count + 1)}), []
    for degree in range(1, int(min(own, most_degree)) + 1):
        if usable := bisect_left(strides, True, key=lambda stride: grid.coarsened(k, stride, degree)[1] > allowed):
            options.append(grid.coarsened(k, strides[usable - 1], degree)[0])
    closest = grid if own <= most_degree else grid.coarsened(k, 1, int(most_degree))[0]
    return min(options, key=lambda option: option.local.size, default=closest)


def _stored(
    grid: _Grid, domain: Boxes, finding: _Finding, negligible: float, machine: Machine, is_local: bool = False
) -> Cells:
    """Terms whose sum is negligible in every cell are dropped, which spares their lookups.

    With `is_local`, small values matter too, and their terms must not underflow.
    """
    format, partitions, d = grid.format, [], len(grid.axes)
    largest = np.abs(grid.local).max(axis=tuple(range(1 + d, 1 + 2 * d)), keepdims=True)
    grid = _Grid(grid.axes, np.where(largest < negligible / largest[0].size, 0, grid.local), grid.format)
    # A table of buckets doubles the proof's boxes along every axis, to save little beside a polynomial of many terms.
    with_table = d < 3 or 2**d * grid.local.size < _MOST_TERMS_TO_PROVE
    sizes = np.abs(grid.local).max(axis=tuple(range(1, 1 + d)))
    exponents = np.log2(sizes[sizes > format.tiny]) if is_local else np.log2(np.maximum(largest, 1))
    headroom = (
        np.finfo(format.dtype).maxexp - max(exponents.max(initial=0), format.digits - exponents.min(initial=0)) - 4
    )
    for k, axis in enumerate(grid.axes):
        low, high = domain.low[k, 0], domain.high[k, 0]
        near = axis.starts.astype(format.dtype)
        firsts = np.clip(np.where(near < axis.starts, format.after(near), near), low, format.after(high))
        is_past_zero = (firsts == format.after(0.0)) & (np.roll(axis.ends, 1) == 0)  # a jump that leaves 0 behind
        firsts = np.where((np.abs(firsts) < format.tiny) & ~is_past_zero, 0, firsts)
        used = np.flatnonzero(firsts < np.append(firsts[1:], format.after(high)))  # the cells that hold a float
        starts, locator = firsts[used], locators.searching(firsts[used], float(high), format, machine, with_table)
        if (
            finding != "exact"
            and axis.radii[used[-1]] < 1.001 * axis.radii[used[0]]
            and (direct := _evenly(axis.starts[used], format))
        ):
            locator, starts = direct, locators.cell_starts(direct, float(low), float(high), format)
        centres = flushed(axis.centres[used], format)
        radii = axis.radii[used]
        growth = np.abs(np.log2(radii)).max() * (grid.local.shape[1 + k] - 1) * d
        extreme = growth > max(min(np.finfo(format.dtype).maxexp * 0.6, headroom), 0)
        scales = np.ldexp(1.0, -np.frexp(radii)[1]) if extreme else np.ones(len(used))
        if finding == "anchored" and locator.ramps and locator.first_cells is None:
            locator, (ramp,) = replace(locator, anchored=True), locator.ramps
            centres = ramp.origin + np.arange(len(used), dtype=format.work) / ramp.scale
            scales = np.full(len(used), ramp.scale)
        own_scales = scales.astype(format.dtype) if extreme or locator.anchored else None
        partitions.append(Partition(starts, float(high), centres.astype(format.dtype), own_scales, locator))
        moved = grid.along(k)[..., used]
        taylor.shift(moved, -2, (centres - axis.centres[used]) / radii, 1 / (radii * scales))
        grid = grid.replaced(k, axis, moved)
    coefficients = flushed(grid.local, format)
    terms = int(coefficients.any(axis=tuple(range(1 + d, 1 + 2 * d))).sum())
    cost = machine.bank([(partition.locator, len(partition)) for partition in partitions], terms, format.name)
    return Cells(tuple(partitions), coefficients, cost)


def _evenly(starts: np.ndarray, format: Format) -> Locator | None:
    """A plain scaling, if the cells are of one width; the last may be short."""
    if len(starts) < 2:
        return None
    width = (starts[-1] - starts[0]) / (len(starts) - 1)
    slack = 1e-6 * width + 2 * format.unit * np.abs(starts).max()
    if np.abs(starts - starts[0] - width * np.arange(len(starts))).max() > slack or slack > width / 100:
        return None
    first = float(format.dtype(starts[0]))
    return locators.even(first, first + width * len(starts), len(starts), format)
