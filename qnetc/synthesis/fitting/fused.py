"""Cells of one variable for a fused loop, where a term is cheap and a table is dear unless it fits in registers.

A plan is a degree and a locator, with their cost. Plans come from estimates, so the cheapest that truly fits is taken.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.bisection import bisect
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
_LOADS = (0.99, 0.92, 0.8)  # the share of its estimated width that a cell is given
_HALVED, _LONE = 0.0, 1.0  # the loads of the cells that halving found, which are known to fit, and of a lone cell
_MOST_CELLS, _MOST_STEPS = 2**14, 16
_MOST_WASTED_TERMS, _TERMS_A_TRIAL = 200_000, 1000  # about half a second; each trial counts for some terms more
_FAR_OFF = 6  # an error of this many allowances, which no smaller load would mend
_REPAIRS = 2  # of the density of one degree


@dataclass(frozen=True, eq=False)
class Plan:
    cost: float
    degree: int
    locator: Locator
    starts: np.ndarray | None  # None where the locator decides them
    centred: bool
    load: float  # one of the loads above


def fit_fused(fitter: LocalFitter, costs: Costs, ceiling: float) -> Cells | None:
    """The cheapest cells that seem to meet the allowance, if any cost less than the ceiling."""
    with np.errstate(all="ignore"):
        if fitter.is_continued or not (mirror := mirror_of(fitter)):
            return _Planner(fitter, costs, ceiling, {}).cheapest()
        extra, folded = costs.mirror(mirror), None
        halves = _Planner(fitter.right_half(), costs, ceiling - extra, {})
        if half := halves.cheapest():
            mirror = replace(mirror, signs=mirror.signs + (1,) * len(mirror.signs) * half.has_gains)
            folded = replace(half, cost=half.cost + extra, mirror=mirror)
        guesses = {degree: cells * (1 - fitter.low / fitter.high) for degree, cells in halves.totals.items()}
        return _Planner(fitter, costs, folded.cost if folded else ceiling, guesses).cheapest() or folded


class _Planner:
    """A best-first search. Two degrees predict the cells of all others, which are planned only while they may win."""

    def __init__(self, fitter: LocalFitter, costs: Costs, ceiling: float, totals: dict[int, float]) -> None:
        self._fitter, self._costs, self._ceiling, self._dtype = fitter, costs, ceiling, fitter.format.name
        self._degrees = list(range(1, _MOST_DEGREE[self._dtype] + 1))  # those not yet planned
        self.totals = totals  # the cells that some degrees are known to need
        self._waiting: list[Plan] = []
        self._densities: dict[int, list[Density]] = {}  # for each degree, the estimate and its corrections
        self._wasted = 0  # terms fitted for plans that failed

    def cheapest(self) -> Cells | None:
        self._waiting = list(self._one_cell())
        if len(self.totals) < 2 and not all(map(self._add_degree, _FIRST_DEGREES[self._dtype])):
            self._degrees = []
        while True:
            plan = min(self._waiting, key=lambda plan: (plan.cost, plan.load), default=None)
            hope, degree = min(((self._least_cost(degree), degree) for degree in self._degrees), default=(math.inf, 0))
            if hope < min(plan.cost if plan else math.inf, self._ceiling):
                self._add_degree(degree)
            elif plan is None or plan.cost >= self._ceiling:
                return None
            elif cells := self._realized(plan):
                return cells

    def _plan(self, degree: int, locator: Locator, cells: int, centred: bool = True, load: float = _LONE) -> Plan:
        terms = (degree + 1 + self._fitter.needs_gains) * len(self._fitter.atlas.coefficients)
        cost = self._costs.bank([(locator, cells)], terms, self._dtype, centred)
        return Plan(cost, degree, locator, None, centred, load)

    def _least_cost(self, degree: int) -> float:
        """A hopeful guess. Since error ∝ cells^-(degree + 1), log(cells) is about linear in 1/(degree + 1)."""
        a, b = sorted(self.totals, key=lambda known: abs(known - degree))[:2]
        share = (1 / (degree + 1) - 1 / (a + 1)) / (1 / (b + 1) - 1 / (a + 1))
        cells = self.totals[a] * np.power(self.totals[b] / self.totals[a], share)
        if cells > _MOST_CELLS:
            return math.inf
        scaling = Locator((Ramp(0, 1, 0, 1),)) if cells > 4 else Locator()
        return self._plan(degree, scaling, max(int(0.85 * cells), 2), degree > _MOST_UNCENTRED_DEGREE).cost

    def _one_cell(self) -> Iterator[Plan]:
        starts = np.array([self._fitter.low], self._fitter.format.dtype)
        for degree in range(1, _MOST_DEGREE_OF_ONE_CELL * (not len(self._fitter.breaks)) + 1):
            for centred in self._centrings(degree):
                yield replace(self._plan(degree, Locator(), 1, centred), starts=starts)

    def _centrings(self, degree: int) -> tuple[bool, ...]:
        """A polynomial in x itself needs no centre, but only a low degree bears the cancellation."""
        return (True,) if degree > _MOST_UNCENTRED_DEGREE or self._fitter.needs_gains else (False, True)

    def _add_degree(self, degree: int) -> bool:
        self._degrees.remove(degree)
        if not (leaves := bisect(self._fitter, degree, 2 * _MOST_CELLS)):
            return False
        density = density_of(self._fitter, leaves)
        self.totals[degree] = max(density.total, 1)
        self._densities[degree] = [density]
        self._waiting += [plan for load in _LOADS for plan in self._plans(density, load)]
        self._waiting.append(self._search(degree, leaves.starts, _HALVED))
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
        grid = None if fitter.is_continued else locators.anchored(fitter.low, fitter.high, narrowest, fitter.format)
        if grid and grid.buckets < 4 * _MOST_CELLS and all(s > 0 and s * grid.ramps[0].scale % 1 == 0 for s in steps):
            yield self._plan(degree, grid, grid.buckets, load=load)
        for locator in fewest_cells(density, load, fitter.format):
            for centred in self._centrings(degree):
                yield self._plan(degree, replace(locator, steps=steps), locator.buckets + len(steps), centred, load)

    def _realized(self, plan: Plan) -> Cells | None:
        fitter, starts = self._fitter, plan.starts
        if starts is None:
            starts = locators.cell_starts(plan.locator, fitter.low, fitter.high, fitter.format)
            if not fitter.has_usable_ends(starts):
                self._waiting.remove(plan)
                return None
        fit = fit_on(fitter, starts, plan.degree, plan.locator, plan.centred)
        if plan.load == _HALVED or fit.ratios.max() <= 1:
            return stored_cells(fitter, starts, fit, plan.locator, plan.cost)
        self._wasted += len(starts) * (plan.degree + 1) + _TERMS_A_TRIAL
        self._learn(plan, starts, fit.ratios)
        if self._wasted > _MOST_WASTED_TERMS:  # the estimates do not suit this target, as at kinks
            self._waiting, self._degrees = [other for other in self._waiting if other.load == _HALVED], []
        return None

    def _learn(self, failed: Plan, starts: np.ndarray, ratios: np.ndarray) -> None:
        """If just a few cells are far off, the density was wrong there, and the degree is planned again."""
        is_local = ratios.max() > 1.5 and (ratios > 1).sum() <= 2 + len(starts) // 16
        known = self._densities.get(failed.degree, [])
        if (
            is_local
            and failed.centred
            and failed.load != _LONE
            and not failed.locator.anchored
            and len(known) <= _REPAIRS
        ):
            known.append(known[-1].corrected(starts, ratios))
            self._waiting = [plan for plan in self._waiting if plan.degree != failed.degree or plan.load not in _LOADS]
            self._waiting += [plan for load in _LOADS for plan in self._plans(known[-1], load)]
        else:
            self._waiting = [plan for plan in self._waiting if not _is_refuted(plan, failed, float(ratios.max()))]


def _is_refuted(plan: Plan, failed: Plan, ratio: float) -> bool:
    """A failure tells against plans of its kind: those as bold or, if it was far off, all of them."""

    def kind(plan: Plan) -> tuple[int, bool, bool, bool, bool]:
        return plan.degree, plan.centred, plan.locator.anchored, plan.starts is None, plan.load == _LONE

    is_alike = kind(plan) == kind(failed) and plan.load != _HALVED
    has_as_few_ramps = len(plan.locator.ramps) <= len(failed.locator.ramps)
    return is_alike and (ratio > _FAR_OFF or plan.load >= failed.load and (has_as_few_ramps or not plan.centred))
