"""The cheapest cells of one variable, by a best-first search among plans.

Plans come from estimates. So the cheapest is fitted, and if it misses the allowance, the others are revised.
A limit on bytes needs no search of its own, since the machine charges for each byte over its cap.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from qnetc.synthesis.fitting.density import Density
from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.fitting.plans import (
    LOADS,
    LONE,
    MOST_UNCENTRED_DEGREE,
    SURE,
    Plan,
    estimated_plans,
    plans_of_degree,
    uncentred,
)
from qnetc.synthesis.fitting.stored import Cells, fit_on, stored_cells
from qnetc.synthesis.fitting.symmetry import mirror_of, mirrored
from qnetc.synthesis.network import Locator, Machine, Ramp

_FIRST_DEGREES = {"float32": (7, 4), "float64": (11, 7)}
_MOST_DEGREE_OF_ONE_CELL = 24
_MORE_DEGREES_UNDER_A_CAP = 2
_MOST_WASTED_TERMS, _TERMS_A_TRIAL = 200_000, 1000  # about half a second; each trial counts for some terms more
_FAR_OFF = 6  # an error of this many allowances, which no smaller load would mend
_FEWEST_FLOATS = 2  # in a cell that a rounded product finds
_REPAIRS = 2  # of the density of one degree


def fit_cells(fitter: LocalFitter, machine: Machine, ceiling: float = math.inf) -> Cells | None:
    """The cheapest cells that seem to meet the allowance, if any cost less than the ceiling."""
    with np.errstate(all="ignore"):
        mirror = None if fitter.is_continued or not machine.fuses else mirror_of(fitter)
        if not mirror:
            return EvenRuns(fitter, machine, ceiling).cheapest()
        extra = machine.time_to_mirror(mirror)
        halves = EvenRuns(fitter.right_half(), machine, ceiling - extra)
        folded = (half := halves.cheapest()) and replace(mirrored(half, mirror), cost=half.cost + extra)
        whole = EvenRuns(fitter, machine, folded.cost if folded else ceiling)
        whole.totals = {degree: cells * (1 - fitter.low / fitter.high) for degree, cells in halves.totals.items()}
        return whole.cheapest() or folded


class _Loaded(Protocol):
    @property
    def load(self) -> float: ...


class _Costed(Protocol):
    @property
    def cost(self) -> float: ...


P = TypeVar("P", bound=_Loaded)
C = TypeVar("C", bound=_Costed)


class BestFirst(ABC, Generic[P, C]):
    """The search. A subclass says which plans there are, and what a failure teaches."""

    def __init__(self, ceiling: float = math.inf) -> None:
        self._ceiling = ceiling
        self.waiting: dict[P, float] = {}  # with their costs

    @abstractmethod
    def plan_below(self, cost: float) -> bool:
        """Adds more plans, if some that have not been made yet may cost less than this."""

    @abstractmethod
    def fitted(self, plan: P) -> C | None:
        """None if its cells miss the allowance. It may then change the waiting plans."""

    def cheapest(self) -> C | None:
        best, ceiling = None, self._ceiling
        while True:
            plan = min(self.waiting, key=lambda plan: (self.waiting[plan], plan.load), default=None)
            cost = self.waiting[plan] if plan else math.inf
            if self.plan_below(min(cost, ceiling)):
                continue
            if plan is None or cost >= ceiling:
                return best
            del self.waiting[plan]
            if (cells := self.fitted(plan)) and cells.cost < ceiling:  # scales, if it needs them, cost more
                best, ceiling = cells, cells.cost


class Planner(BestFirst[Plan, Cells]):
    """Of cells in floats."""

    def __init__(self, fitter: LocalFitter, machine: Machine, ceiling: float = math.inf) -> None:
        super().__init__(ceiling)
        self.fitter, self.machine, self.dtype = fitter, machine, fitter.format.name

    def cost(self, plan: Plan, more_terms: int = 0) -> float:
        terms = (plan.degree + 1 + self.fitter.needs_gains) * len(self.fitter.atlas.coefficients) + more_terms
        return self.machine.bank([(plan.locator, plan.count)], terms, self.dtype, plan.centred)

    def add(self, plans: list[Plan]) -> None:
        self.waiting.update((plan, self.cost(plan)) for plan in plans if plan.centred or not self.fitter.needs_gains)


class EvenRuns(Planner):
    """Two degrees predict the cells of all others, which are planned only while they may win."""

    def __init__(self, fitter: LocalFitter, machine: Machine, ceiling: float) -> None:
        super().__init__(fitter, machine, ceiling)
        most = min(machine.degrees[self.dtype] + _MORE_DEGREES_UNDER_A_CAP * machine.is_capped, machine.most_degree)
        self._degrees = list(range(1, int(most) + 1))  # those not yet planned
        self.totals: dict[int, float] = {}  # the cells that some degrees are known to need
        self._densities: dict[int, list[Density]] = {}  # for each degree, the estimate and its corrections
        self._wasted = 0  # terms fitted for plans that failed
        self.add(self._remembered("one cell", lambda: self._one_cell(most)))

    def _remembered(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """A search under a limit tries many caps on the same plans."""
        fitter, memory = self.fitter, self.machine.memory
        if memory is None:
            return make()
        allowed = fitter.allowed(np.array([0.0, 1.0])).tobytes()
        if (key := (fitter.atlas, fitter.low, fitter.high, allowed, key)) not in memory:
            memory[key] = make()
        return memory[key]

    def _one_cell(self, most: float) -> list[Plan]:
        if self.machine.finds_cells or self.machine.is_capped:
            most = min(_MOST_DEGREE_OF_ONE_CELL, self.machine.most_degree)
        starts = np.array([self.fitter.low], self.fitter.format.dtype)
        plans = [Plan(degree, Locator(), starts) for degree in range(1, int(most) * (not len(self.fitter.breaks)) + 1)]
        return plans + uncentred(plans) * self.machine.finds_cells

    def plan_below(self, cost: float) -> bool:
        if not self._degrees:
            return False
        if len(self.totals) < 2:
            first = [degree for degree in _FIRST_DEGREES[self.dtype] if degree in self._degrees]
            degree = (
                first[0] if first and first[0] == _FIRST_DEGREES[self.dtype][len(self.totals)] else self._degrees[-1]
            )
            if not self._add_degree(degree):  # a lower one needs more cells still
                self._degrees = [other for other in self._degrees if other > degree]
            return True
        hope, degree = min((self._least_cost(degree), degree) for degree in self._degrees)
        if hope < cost:
            self._add_degree(degree)
        return hope < cost

    def _least_cost(self, degree: int) -> float:
        """A hopeful guess. Since error ∝ cells^-(degree + 1), log(cells) is about linear in 1/(degree + 1)."""
        a, b = sorted(self.totals, key=lambda known: abs(known - degree))[:2]
        share = (1 / (degree + 1) - 1 / (a + 1)) / (1 / (b + 1) - 1 / (a + 1))
        cells = self.totals[a] * np.power(self.totals[b] / self.totals[a], share)
        if cells > self.machine.most_cells:
            return math.inf
        scaling = Locator((Ramp(0, 1, 0, 1),) * int(cells > 4), max(int(0.85 * cells), 2 - self.machine.is_capped))
        return self.cost(Plan(degree, scaling, centred=degree > MOST_UNCENTRED_DEGREE))

    def _add_degree(self, degree: int) -> bool:
        self._degrees.remove(degree)
        most = self.machine.most_cells
        if found := self._remembered(degree, lambda: plans_of_degree(self.fitter, self.machine, degree, most)):
            density, plans = found
            self.totals[degree], self._densities[degree] = max(density.total, 1), [density]
            self.add(plans)
        return bool(found)

    def fitted(self, plan: Plan) -> Cells | None:
        starts, ratios, cells = self._remembered(plan, lambda: self._fit(plan))
        if cells:
            has_scales = cells.partitions[0].scales is not None and not plan.locator.anchored
            return replace(cells, coefficients=cells.coefficients.copy(), cost=self.cost(plan, has_scales))
        if ratios is not None:
            self._wasted += len(starts) * (plan.degree + 1) + _TERMS_A_TRIAL
            self._learn(plan, starts, ratios)
        if (
            self._wasted > _MOST_WASTED_TERMS + 2 * self.machine.most_cells
        ):  # the estimates do not suit this target, as at kinks
            self._keep(lambda other: other.load == SURE)
            self._degrees = []
        return None

    def _fit(self, plan: Plan) -> tuple[np.ndarray, np.ndarray | None, Cells | None]:
        starts = plan.starts_for(self.fitter)
        if plan.starts is None and (not self.fitter.has_usable_ends(starts) or self._has_slivers(plan, starts)):
            return starts, None, None
        fit = fit_on(self.fitter, starts, plan.degree, plan.locator, plan.centred)
        is_good = plan.load == SURE or fit.ratios.max() <= 1
        return starts, fit.ratios, stored_cells(self.fitter, starts, fit, plan.locator, 0) if is_good else None

    def _has_slivers(self, plan: Plan, starts: np.ndarray) -> bool:
        """A fused product may send a float to the next cell. If that has one float, its polynomial is a constant."""
        if all(math.frexp(ramp.scale)[0] == 0.5 for ramp in plan.locator.ramps):
            return False
        return bool((self.fitter.format.count_between(starts[:-1], starts[1:]) < _FEWEST_FLOATS).any())

    def _keep(self, wanted: Callable[[Plan], bool]) -> None:
        self.waiting = {plan: cost for plan, cost in self.waiting.items() if wanted(plan)}

    def _learn(self, failed: Plan, starts: np.ndarray, ratios: np.ndarray) -> None:
        """If just a few cells are far off, the density was wrong there, and the degree is planned again."""
        is_local = ratios.max() > 1.5 and (ratios > 1).sum() <= 2 + len(starts) // 16
        known = self._densities.get(failed.degree, [])
        if (
            is_local
            and failed.centred
            and failed.load != LONE
            and not failed.locator.anchored
            and len(known) <= _REPAIRS
        ):
            known.append(density := known[-1].corrected(starts, ratios))
            if not density.total <= 2 * self.machine.most_cells:
                return
            self._keep(lambda plan: plan.degree != failed.degree or plan.load not in LOADS)
            most = self.machine.most_cells
            self.add(
                self._remembered(
                    (failed, "repaired"), lambda: estimated_plans(self.fitter, self.machine, density, most)
                )
            )
        else:
            self._keep(lambda plan: not _is_refuted(plan, failed, float(ratios.max())))


def _is_refuted(plan: Plan, failed: Plan, ratio: float) -> bool:
    """A failure tells against plans of its kind: those as bold or, if it was far off, all of them."""

    def kind(plan: Plan) -> tuple[int, bool, bool, bool, bool]:
        return plan.degree, plan.centred, plan.locator.anchored, plan.starts is None, plan.load == LONE

    is_alike = kind(plan) == kind(failed) and plan.load != SURE
    has_as_few_ramps = len(plan.locator.ramps) <= len(failed.locator.ramps)
    return is_alike and (ratio > _FAR_OFF or plan.load >= failed.load and (has_as_few_ramps or not plan.centred))
