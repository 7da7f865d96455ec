"""Which cells `cells` offers for a table, and in what order."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from qnetc.core.spec.schema import STEPPED
from qnetc.core.targets import Allowance
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.kinds.tabulated import is_curved
from qnetc.core.targets.tables.cells import first_floats
from qnetc.synthesis.fitting.continuation import continued
from qnetc.synthesis.fitting.end_pieces import with_end_pieces
from qnetc.synthesis.fitting.grids import fit_grid, own_cells
from qnetc.synthesis.fitting.stored import Cells
from qnetc.synthesis.network import Machine
from qnetc.targets import Target

Adaptive = Callable[[Atlas, float], Iterator[Cells]]  # cells of one variable for an atlas, below a ceiling of cost
_DROPPED = (0.5, 0.05)  # the shares of the tolerance that terms may cost which are left out
_DOUBLING_BYTES = 90_000  # a judgement: for data over decades, cells of this size must be twice as fast as a few


def table_fits(target: Target, machine: Machine, adaptive: Adaptive) -> Iterator[Cells]:
    spec, atlas = target.spec, target.atlas
    if spec.interpolation in STEPPED:
        yield own_cells(atlas, target.domain, Allowance(0), machine, is_exact=True)
        return
    keeps_pieces = spec.outside == "extrapolate" and not spec.smoothness  # a class of functions has no pieces
    own = _own(target, machine, keeps_pieces)
    first = [next(own)]
    if target.variables > 1 or keeps_pieces and is_curved(spec):
        yield from first
        yield from own
        return

    def free_cells(atlas: Atlas, ceiling: float) -> Iterator[Cells]:
        for cells in adaptive(atlas, ceiling):
            if joined := with_end_pieces(cells, first[0], target.format, machine) if keeps_pieces else cells:
                yield joined

    is_subdivided = is_curved(spec) or bool(spec.grid and len(atlas.axes[0].starts) > len(spec.grid.axes[0]))

    def price(cells: Cells) -> float:
        if is_subdivided and cells is first[0] and not _bears_rounding(target):
            return math.inf
        buckets = cells.partitions[0].locator.first_cells
        burden = (
            (cells.coefficients.nbytes + 4 * (0 if buckets is None else len(buckets))) / _DOUBLING_BYTES * is_subdivided
        )
        return cells.cost * (1 + burden**2 * machine.finds_cells)

    # Cells that ignore the knots may be found faster, or be fewer. A curve with kinks needs them, though.
    is_kinked = is_curved(spec) and spec.interpolation == "linear"
    free = next(free_cells(_broken_at_knots(target) if is_kinked else atlas, first[0].cost), None)
    most = math.inf if machine.finds_cells and not spec.smoothness else len(first[0].partitions[0])
    offers = first + ([free] if free and len(free.partitions[0]) <= most else [])
    yield from sorted(offers, key=price)
    yield from own
    if spec.grid and target.allowance.relative and not spec.smoothness:  # a piece may fall too far for one polynomial
        yield from free_cells(_broken_at_knots(target), math.inf)


def _own(target: Target, machine: Machine, keeps_pieces: bool) -> Iterator[Cells]:
    """The cells of the atlas, or fewer."""
    spec, atlas, box = target.spec, target.atlas, target.domain
    has_ties = bool(spec.grid and spec.grid.has_ties)
    if not (has_ties or is_curved(spec)):
        yield from fit_grid(atlas, box, target.allowance, machine, spec.outside == "extrapolate", keeps_pieces)
    elif keeps_pieces and not is_curved(spec):
        yield own_cells(atlas, box, Allowance(0), machine, is_exact=True)
    else:
        atlas, box = continued(target) if keeps_pieces else (atlas, box)
        for share in machine.shares(*_DROPPED):
            is_exact = has_ties or keeps_pieces or share != _DROPPED[0]
            yield own_cells(atlas, box, target.allowance.scaled(share), machine, is_exact)


def _bears_rounding(target: Target) -> bool:
    """Whether the atlas's own cells seem to, where they are least."""
    terms = np.abs(target.atlas.coefficients)
    values = np.vander(np.linspace(-1, 1, 5), terms.shape[1], increasing=True) @ target.atlas.coefficients
    least = np.maximum(np.maximum(values.min(axis=1), -values.max(axis=1)), 0)
    return bool((3 * target.format.unit * terms.sum(axis=1) <= target.allowance.at(least)).all())


def _broken_at_knots(target: Target) -> Atlas:
    assert target.spec.grid
    knots = first_floats(target.spec.grid.axes[0][1:-1], target.format)
    return replace(target.atlas, breaks=np.union1d(knots, target.atlas.breaks))
