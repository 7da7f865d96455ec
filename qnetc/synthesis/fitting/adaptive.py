"""An adaptive partition of one variable, with the degree and the locator chosen by cost."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.bisection import Leaves, bisect
from qnetc.synthesis.fitting.compact import CappedCosts, fit_compact
from qnetc.synthesis.fitting.fused import fit_fused
from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.fitting.stored import Cells, fit_on, stored_cells
from qnetc.synthesis.network import Costs, Locator

_DEGREES = {"float32": (6, 4, 3, 2, 1), "float64": (11, 8, 6, 5, 4, 3, 2, 1)}
_MOST_CELLS = 2**18
_MOST_STEPS = 12
_MOST_UNCENTRED_DEGREE = 3


def fit_cells(fitter: LocalFitter, costs: Costs, ceiling: float = np.inf) -> Cells | None:
    """The cheapest cells that seem to meet the allowance; None if too many would be needed.

    Cells that cost more than the ceiling are of no use to the caller, and need not be looked for.
    """
    if isinstance(costs, CappedCosts):
        return fit_compact(fitter, costs)
    if costs.is_fused:
        return fit_fused(fitter, costs, ceiling)
    with np.errstate(all="ignore"):
        for cost, leaves, locator in sorted(_plans(fitter, costs), key=lambda plan: plan[0]):
            if cells := _realize(fitter, leaves, locator, cost):
                return cells if costs.is_layered else _uncentred(fitter, cells) or cells
    return None


def _plans(fitter: LocalFitter, costs: Costs) -> list[tuple[float, Leaves, Locator]]:
    """With their costs, for ever lower degrees until the cells that they need outweigh the terms that they save."""
    plans, counts, least = list[tuple[float, Leaves, Locator]](), list[int](), np.inf
    for degree in _DEGREES[fitter.format.name]:
        expected = counts[-1] * max(counts[-1] / counts[-2:][0], 2) ** 2 if counts else 0
        if expected > _MOST_CELLS / 4 or not (leaves := bisect(fitter, degree, _MOST_CELLS)):
            break
        counts.append(len(leaves.starts))
        own = [(_cost(fitter, leaves, locator, costs), leaves, locator) for locator in _locators(fitter, leaves, costs)]
        plans += own
        if (cheapest := min(cost for cost, _, _ in own)) > 1.1 * least:
            break
        least = min(least, cheapest)
    return plans


def _locators(fitter: LocalFitter, leaves: Leaves, costs: Costs) -> Iterator[Locator]:
    format, steps = fitter.format, tuple(fitter.breaks.tolist())
    yield locators.searching(leaves.starts, fitter.high, format, costs)
    if costs.is_layered or len(steps) > _MOST_STEPS:
        return
    for widths in (leaves.widths * 0.95, leaves.widths * 0.55):  # the widths are estimates, so narrower ones stand by
        grid = locators.anchored(fitter.low, fitter.high, widths.min(), format)
        if grid and not fitter.is_continued and all(step > 0 and step * grid.ramps[0].scale % 1 == 0 for step in steps):
            yield grid
        for locator in locators.graded(leaves.starts, fitter.high, widths, format):
            yield replace(locator, steps=steps)


def _is_search(locator: Locator, leaves: Leaves) -> bool:
    return locator.first_cells is not None or not locator.ramps and len(locator.steps) == len(leaves.starts) - 1


def _cost(fitter: LocalFitter, leaves: Leaves, locator: Locator, costs: Costs) -> float:
    if costs.is_layered:
        return len(leaves.starts) * (2 * leaves.degree + 3)
    cells = len(leaves.starts) if _is_search(locator, leaves) else locator.buckets
    return costs.bank([(locator, cells)], (leaves.degree + 1) * len(fitter.atlas.coefficients), fitter.format.name)


def _realize(fitter: LocalFitter, leaves: Leaves, locator: Locator, cost: float) -> Cells | None:
    exact = _is_search(locator, leaves)
    starts = leaves.starts if exact else locators.cell_starts(locator, fitter.low, fitter.high, fitter.format)
    if not exact and not fitter.has_usable_ends(starts):
        return None
    fit = fit_on(fitter, starts, leaves.degree, locator)
    return None if not exact and fit.ratios.max() > 1 else stored_cells(fitter, starts, fit, locator, cost)


def _uncentred(fitter: LocalFitter, cells: Cells) -> Cells | None:
    """The same cells as polynomials in x itself, which spares the centre, if the tolerance bears the cancellation."""
    (partition,), degree = cells.partitions, cells.coefficients.shape[1] - 1
    if degree > _MOST_UNCENTRED_DEGREE or cells.has_gains or len(partition) == 1:
        return None
    locator = replace(partition.locator, anchored=False)
    fit = fit_on(fitter, partition.starts, degree, locator, centred=False)
    plain = stored_cells(fitter, partition.starts, fit, locator, cells.cost)
    return None if fit.ratios.max() > 1 or plain.partitions[0].scales is not None else plain
