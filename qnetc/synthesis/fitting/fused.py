"""Cells of one variable for a fused loop, where a term is cheap and a table is dear unless it fits in registers.

A plan is a degree and a locator, with their cost. Plans come from estimates, so the cheapest that truly fits is taken.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.bisection import bisect, ends_of
from qnetc.synthesis.fitting.density import Density, density_of
from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.fitting.ramps import fewest_cells
from qnetc.synthesis.fitting.stored import Cells, fit_on, stored_cells
from qnetc.synthesis.fitting.symmetry import mirror_of
from qnetc.synthesis.network import Costs, Locator, Ramp

_FIRST_DEGREES = {"float32": (7, 4), "float64": (11, 7)}
_MOST_DEGREE = {"float32": 12, "float64": 18}
_MOST_DEGREE_OF_ONE_CELL = 24
_MOST_UNCENTRED_DEGREE = 3
_LOADS = (0.99, 0.92, 0.8)  # of what a cell seems able to take
_MOST_CELLS, _MOST_STEPS, _MOST_TRIALS = 2**14, 16, 10


@dataclass(frozen=True, eq=False)
class Plan:
    cost: float
    degree: int
    locator: Locator
    starts: np.ndarray | None  # None where the locator decides them
    centred: bool
    load: float


def fit_fused(fitter: LocalFitter, costs: Costs) -> Cells | None:
    """The cheapest cells that seem to meet the allowance; None if too many would be needed."""
    with np.errstate(all="ignore"):
        folded = None
        if (mirror := mirror_of(fitter)) and (half := _Planner(fitter.right_half(), costs, math.inf).cheapest()):
            mirror = replace(mirror, signs=mirror.signs + (1,) * len(mirror.signs) * half.has_gains)
            folded = replace(half, cost=half.cost + costs.mirror(mirror), mirror=mirror)
        return _Planner(fitter, costs, folded.cost if folded else math.inf).cheapest() or folded


class _Planner:
    def __init__(self, fitter: LocalFitter, costs: Costs, ceiling: float) -> None:
        self._fitter, self._costs, self._ceiling, self._dtype = fitter, costs, ceiling, fitter.format.name
        self._best: Cells | None = None
        self._totals: dict[int, float] = {}  # the cells that each degree was found to need

    def cheapest(self) -> Cells | None:
        """Two degrees predict the cells of all others. Those are then tried, while one may be cheaper than the best."""
        degrees = set(range(1, _MOST_DEGREE[self._dtype] + 1))
        self._try_one_cell()
        for degree in _FIRST_DEGREES[self._dtype]:
            degrees.remove(degree)
            if not self._try_degree(degree):
                return self._best
        while degrees and self._least_cost(degree := min(degrees, key=self._least_cost)) < self._ceiling:
            degrees.remove(degree)
            self._try_degree(degree)
        return self._best

    def _plan(self, degree: int, locator: Locator, cells: int, centred: bool = True, load: float = 1) -> Plan:
        terms = (degree + 1 + self._fitter.needs_gains) * len(self._fitter.atlas.coefficients)
        cost = self._costs.bank([(locator, cells)], terms, self._dtype, centred)
        return Plan(cost, degree, locator, None, centred, load)

    def _least_cost(self, degree: int) -> float:
        """A hopeful guess. Since error ∝ cells^-(degree + 1), log(cells) is about linear in 1/(degree + 1)."""
        a, b = sorted(self._totals, key=lambda known: abs(known - degree))[:2]
        share = (1 / (degree + 1) - 1 / (a + 1)) / (1 / (b + 1) - 1 / (a + 1))
        cells = self._totals[a] * (self._totals[b] / self._totals[a]) ** share
        if cells > _MOST_CELLS:
            return math.inf
        scaling = Locator((Ramp(0, 1, 0, 1),)) if cells > 4 else Locator()
        return self._plan(degree, scaling, max(int(0.85 * cells), 2), degree > _MOST_UNCENTRED_DEGREE).cost

    def _try_one_cell(self) -> None:
        starts = np.array([self._fitter.low], self._fitter.format.dtype)
        for degree in range(1, _MOST_DEGREE_OF_ONE_CELL * (not len(self._fitter.breaks)) + 1):
            for centred in (False, True)[degree > _MOST_UNCENTRED_DEGREE :]:
                plan = replace(self._plan(degree, Locator(), 1, centred), starts=starts)
                if plan.cost >= self._ceiling or self._realize(plan) <= 1:
                    return

    def _try_degree(self, degree: int) -> bool:
        if not (leaves := bisect(self._fitter, degree, 2 * _MOST_CELLS)):
            return False
        density = density_of(self._fitter, leaves)
        self._totals[degree] = max(density.total, 1)
        plans = [plan for load in _LOADS for plan in self._plans(density, load)]
        plans = sorted([*plans, self._search(degree, leaves.starts, 0)], key=lambda plan: (plan.cost, plan.load))
        failures, loads = 0, {True: 1.0, False: 1.0}
        for plan in plans:  # what fails at one load tells against others of that load, and of its cancellation
            if plan.cost >= self._ceiling:
                break
            if plan.load <= loads[plan.centred] and (ratio := self._realize(plan)) > 1:
                failures += 1
                if not plan.centred:
                    loads[False] = plan.load * 0.99 * (ratio < 3)
                elif failures >= _MOST_TRIALS / 2 and not plan.locator.anchored:
                    loads[True] = plan.load * 0.99 * (failures < _MOST_TRIALS)
        return True

    def _search(self, degree: int, starts: np.ndarray, load: float) -> Plan:
        fitter = self._fitter
        options = [locators.searching(starts, fitter.high, fitter.format, self._costs)]
        options += [Locator(steps=tuple(starts[1:].tolist()))] * (len(starts) <= _MOST_STEPS)
        plans = [self._plan(degree, locator, len(starts), load=load) for locator in options]
        return replace(min(plans, key=lambda plan: plan.cost), starts=starts)

    def _plans(self, density: Density, load: float) -> Iterator[Plan]:
        fitter, degree, steps = self._fitter, density.degree, tuple(self._fitter.breaks.tolist())
        yield self._search(degree, density.starts(fitter, load), load)
        if len(steps) > _MOST_STEPS:
            return
        narrowest = np.diff(density.even_points(math.ceil(density.total / load))).min()
        grid = locators.anchored(fitter.low, fitter.high, narrowest, fitter.format)
        if grid and grid.buckets < 4 * _MOST_CELLS and all(s > 0 and s * grid.ramps[0].scale % 1 == 0 for s in steps):
            yield self._plan(degree, grid, grid.buckets, load=load)
        for locator in fewest_cells(density, load, fitter.format):
            for centred in (False, True)[degree > _MOST_UNCENTRED_DEGREE or fitter.needs_gains :]:
                yield self._plan(degree, replace(locator, steps=steps), locator.buckets + len(steps), centred, load)

    def _realize(self, plan: Plan) -> float:
        """The share of the allowance that the plan uses. It becomes the best if that is at most 1."""
        fitter, starts = self._fitter, plan.starts
        if starts is None:
            starts = locators.cell_starts(plan.locator, fitter.low, fitter.high, fitter.format)
        fit = fit_on(fitter, starts, plan.degree, plan.locator, plan.centred)
        # Halving keeps a cell of one float, or of subnormal ones, whatever its error: nothing narrower would help.
        ends = ends_of(starts, fitter)
        is_hopeless = ((starts == ends) | (np.maximum(-starts, ends) <= fitter.format.tiny)) & (plan.load == 0)
        if (ratio := float(np.where(is_hopeless, 0, fit.ratios).max())) <= 1:
            self._best, self._ceiling = stored_cells(fitter, starts, fit, plan.locator, plan.cost), plan.cost
        return ratio
