"""The ways to lay cells of one degree along one axis: from their density, to the locators that find them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.bisection import Fitter, bisect
from qnetc.synthesis.fitting.density import Density, density_of, fewest_starts
from qnetc.synthesis.fitting.ramps import fewest_cells
from qnetc.synthesis.network import Locator, Machine

LOADS = (0.99, 0.92, 0.8)  # the share of its estimated width that a cell is given
SURE, LONE = 0.0, 1.0  # the loads of cells that are known to fit, and of a lone cell
MOST_UNCENTRED_DEGREE = 3  # a polynomial in x itself needs no centre, but only a low degree bears the cancellation
_MOST_STEPS = 16  # comparisons with constants, one after another


@dataclass(frozen=True, eq=False)
class Plan:
    degree: int
    locator: Locator
    starts: np.ndarray | None = None  # None where the locator decides them
    load: float = LONE
    centred: bool = True

    @property
    def count(self) -> int:
        return self.locator.buckets + len(self.locator.steps) if self.starts is None else len(self.starts)

    def starts_for(self, fitter: Fitter) -> np.ndarray:
        if self.starts is not None:
            return self.starts
        return locators.cell_starts(self.locator, fitter.low, fitter.high, fitter.format)


def plans_of_degree(fitter: Fitter, machine: Machine, degree: int, most: int) -> tuple[Density, list[Plan]] | None:
    """None if it takes more cells than the most."""
    if not (leaves := bisect(fitter, degree, 2 * most)):
        return None
    density = density_of(fitter, leaves)
    is_frugal = machine.is_capped or not machine.finds_cells
    sure = fewest_starts(fitter, leaves, density) if is_frugal else leaves.starts
    return density, _searches(fitter, machine, degree, sure, SURE) + estimated_plans(fitter, machine, density, most)


def estimated_plans(fitter: Fitter, machine: Machine, density: Density, most: int) -> list[Plan]:
    """These may turn out not to fit."""
    degree, format, steps, plans = density.degree, fitter.format, tuple(fitter.breaks.tolist()), []
    for load in LOADS if machine.finds_cells else ():
        plans += _searches(fitter, machine, degree, density.starts(fitter, load), load)
        if len(steps) > _MOST_STEPS:
            continue
        narrowest = np.diff(density.even_points(math.ceil(density.total / load))).min()
        grid = None if fitter.is_continued else locators.anchored(fitter.low, fitter.high, narrowest, format)
        found = [replace(locator, steps=steps) for locator in fewest_cells(density, load, format)]
        if grid and grid.buckets < 4 * most and all(s > 0 and s * grid.ramps[0].scale % 1 == 0 for s in steps):
            found += [grid, replace(grid, anchored=False)]
        plans += [Plan(degree, locator, load=load) for locator in found]
    return plans + uncentred(plans)


def uncentred(plans: list[Plan]) -> list[Plan]:
    usable = (plan for plan in plans if plan.degree <= MOST_UNCENTRED_DEGREE and not plan.locator.anchored)
    return [replace(plan, centred=False) for plan in usable]


def _searches(fitter: Fitter, machine: Machine, degree: int, starts: np.ndarray, load: float) -> list[Plan]:
    """By comparisons, which find cells wherever they start. Under a cap, both the fastest and the smallest."""
    machines = [replace(machine, cap=cap) for cap in ((None, 0) if machine.is_capped else (None,))]
    options = [locators.searching(starts, fitter.high, fitter.format, own) for own in machines]
    if machine.finds_cells and len(starts) <= _MOST_STEPS * (1 + machine.is_capped):
        options.append(Locator(steps=tuple(starts[1:].tolist())))
    return [Plan(degree, locator, starts, load) for locator in options]
