"""Cells of one variable under a limit: the fastest whose tables stay within a cap, or else the smallest."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from qnetc.synthesis.fitting import locators
from qnetc.synthesis.fitting.bisection import Leaves, bisect
from qnetc.synthesis.fitting.density import Density, density_of
from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.fitting.ramps import fewest_cells
from qnetc.synthesis.fitting.stored import Cells, fit_on, stored_cells
from qnetc.synthesis.fitting.symmetry import mirror_of
from qnetc.synthesis.network import Costs, Locator, Mirror

_DEGREES = {"float32": range(14, 0, -1), "float64": (20, 17, 15, 13, 11, 9, 7, 5, 4, 3, 2, 1)}
_MOST_DEGREE_OF_ONE_CELL = 30
_MOST_CELLS, _MOST_STEPS, _MOST_LEVELLED_CELLS, _LEVELLINGS = 2**17, 32, 200, 5
_LOADS = (0.97, 0.8)  # the share of its estimated width that a cell is given
_DEARER_THAN_ANY_TIME = 1e4  # for each byte over the cap


@dataclass(frozen=True, eq=False)
class CappedCosts(Costs):
    """A back end's costs, where each bank should stay within `cap` bytes. Copies with other caps share their plans."""

    own: Costs
    most_bytes: float  # of the whole model
    most_degree: float = math.inf
    cap: float = 0
    retry: int = 0  # which of a method's shares of the tolerance is spent
    plans: dict[Hashable, list["_Plan"]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        vars(self).update(is_layered=self.own.is_layered, is_fused=self.own.is_fused)

    def locator(self, locator: Locator, cells: int, dtype: str) -> float:
        return self.own.locator(locator, cells, dtype) + self._fine(_locator_numbers(locator, cells), dtype)

    def bank(self, axes: Sequence[tuple[Locator, int]], terms: int, dtype: str, centred: bool = True) -> float:
        return self.own.bank(axes, terms, dtype, centred) + self._fine(_numbers(axes, terms, centred), dtype)

    def mirror(self, mirror: Mirror) -> float:
        return self.own.mirror(mirror)

    def shares(self, *shares: float) -> tuple[float, ...]:
        return (shares[min(self.retry, len(shares) - 1)],)

    def _fine(self, numbers: int, dtype: str) -> float:
        return _DEARER_THAN_ANY_TIME * max(numbers * np.dtype(dtype).itemsize - self.cap, 0)


def _locator_numbers(locator: Locator, cells: int) -> int:
    ramps = sum(1 + ramp.limits + bool(ramp.origin) for ramp in locator.ramps)
    ramps += bool(locator.ramps) * (2 + bool(locator.offset) + bool(locator.shift))
    searched = locator.first_cells is not None and locator.buckets * bool(locator.ramps) + locator.depth * (cells + 1)
    return ramps + len(locator.steps) + searched


def _numbers(axes: Sequence[tuple[Locator, int]], terms: int, centred: bool) -> int:
    """About how many a bank stores."""
    finding = sum(_locator_numbers(locator, n) + n * (centred and not locator.anchored) for locator, n in axes)
    return finding + terms * math.prod(cells for _, cells in axes)


@dataclass(frozen=True, eq=False)
class _Plan:
    fitter: LocalFitter
    costs: Costs
    degree: int
    locator: Locator
    starts: np.ndarray | None  # None where the locator decides them
    centred: bool = True
    is_sure: bool = False  # halving found the cells, so none can be mended by narrowing it
    mirror: Mirror | None = None

    @property
    def count(self) -> int:
        return self.locator.buckets + len(self.locator.steps) if self.starts is None else len(self.starts)

    @property
    def _terms(self) -> int:
        return (self.degree + 1 + self.fitter.needs_gains) * len(self.fitter.atlas.coefficients)

    @cached_property
    def cost(self) -> float:
        if self.costs.is_layered:
            return self.count * (2 * self.degree + 3)
        cost = self.costs.bank([(self.locator, self.count)], self._terms, self.fitter.format.name, self.centred)
        return cost + (self.costs.mirror(self.mirror) if self.mirror else 0)

    @cached_property
    def bytes(self) -> int:
        """A dense layer joins a few neurons of every cell to those of every cell."""
        dense = (self.degree + 2) * (3 * self.count + 1) ** 2
        numbers = dense if self.costs.is_layered else _numbers([(self.locator, self.count)], self._terms, self.centred)
        return numbers * np.dtype(self.fitter.format.name).itemsize

    @cached_property
    def cells(self) -> Cells | None:
        """None if they miss the allowance."""
        fitter, starts, mirror = self.fitter, self.starts, self.mirror
        if starts is None:
            starts = locators.cell_starts(self.locator, fitter.low, fitter.high, fitter.format)
            if not fitter.has_usable_ends(starts):
                return None
        fit = fit_on(fitter, starts, self.degree, self.locator, self.centred)
        if not (self.is_sure or fit.ratios.max() <= 1):
            return None
        mirror = mirror and replace(mirror, signs=mirror.signs + (1,) * len(mirror.signs) * fitter.needs_gains)
        return replace(stored_cells(fitter, starts, fit, self.locator, self.cost), mirror=mirror)


def fit_compact(fitter: LocalFitter, costs: CappedCosts) -> Cells | None:
    allowed = fitter.allowed(np.array([0.0, 1.0])).tobytes()
    key = id(fitter.atlas), fitter.low, fitter.high, allowed, costs.most_degree, costs.most_bytes
    with np.errstate(all="ignore"):
        if key not in costs.plans:
            costs.plans[key] = list(_plans(fitter, costs))
            if costs.is_fused and not fitter.is_continued and (mirror := mirror_of(fitter)):
                costs.plans[key] += [replace(plan, mirror=mirror) for plan in _plans(fitter.right_half(), costs)]
        cells = _best(costs.plans[key], costs.cap)
    return cells and replace(cells, coefficients=cells.coefficients.copy())


def _best(plans: list[_Plan], cap: float) -> Cells | None:
    """Whether cells need scales is known only once they are fitted."""
    best, rank = None, (math.inf, math.inf)
    for plan in sorted(plans, key=lambda plan: (max(plan.bytes, cap), plan.cost)):
        if (max(plan.bytes, cap), plan.cost) >= rank:
            break
        if cells := plan.cells:
            scales = None if plan.locator.anchored else cells.partitions[0].scales
            if (own := (max(plan.bytes + (0 if scales is None else scales.nbytes), cap), plan.cost)) < rank:
                best, rank = cells, own
    return best


def _plans(fitter: LocalFitter, costs: CappedCosts) -> Iterator[_Plan]:
    """From high degrees down, until the cells are too many to be either the smallest or the fastest that fit."""
    whole = np.array([fitter.low], fitter.format.dtype)
    for degree in range(1, int(min(_MOST_DEGREE_OF_ONE_CELL, costs.most_degree)) * (not len(fitter.breaks)) + 1):
        if (lone := _Plan(fitter, costs.own, degree, Locator(), whole)).cells:
            yield from (lone, replace(lone, centred=fitter.needs_gains))
            break
    least_bytes = least_cost = math.inf
    for degree in dict.fromkeys(int(min(degree, costs.most_degree)) for degree in _DEGREES[fitter.format.name]):
        if not (leaves := bisect(fitter, degree, _MOST_CELLS)):
            return
        own = list(_of_degree(fitter, costs, leaves))
        yield from own
        size, cost = min(plan.bytes for plan in own), min(plan.cost for plan in own)
        least_bytes, least_cost = min(least_bytes, size), min(least_cost, cost)
        is_growing = size > 1.25 * least_bytes and len(leaves.starts) > 12  # with few cells, sizes jump about
        if is_growing and (size > costs.most_bytes or cost > 1.2 * least_cost):
            return


def _of_degree(fitter: LocalFitter, costs: CappedCosts, leaves: Leaves) -> Iterator[_Plan]:
    degree, format, steps = leaves.degree, fitter.format, tuple(fitter.breaks.tolist())
    fewest, density = _levelled(fitter, leaves)
    options = [locators.searching(fewest, fitter.high, format, own) for own in (costs.own, replace(costs, cap=0))]
    options += [Locator(steps=tuple(fewest[1:].tolist()))] * (len(fewest) <= _MOST_STEPS)
    yield from (_Plan(fitter, costs.own, degree, locator, fewest, is_sure=True) for locator in options)
    if costs.is_layered or len(steps) > _MOST_STEPS or len(fewest) < 3:
        return
    for load in _LOADS:
        narrowest = np.diff(density.even_points(math.ceil(density.total / load))).min()
        grid = None if fitter.is_continued or steps else locators.anchored(fitter.low, fitter.high, narrowest, format)
        if grid and grid.buckets < _MOST_CELLS:
            yield _Plan(fitter, costs.own, degree, grid, None)
        for locator in fewest_cells(density, load, format):
            for centred in (True,) if degree > 3 or fitter.needs_gains else (False, True):
                yield _Plan(fitter, costs.own, degree, replace(locator, steps=steps), None, centred)


def _levelled(fitter: LocalFitter, leaves: Leaves) -> tuple[np.ndarray, Density]:
    """The starts of the fewest cells, which have equal errors. Error grows as width^(degree + 1)."""
    fewest, density = leaves.starts, density_of(fitter, leaves)
    levelled = density
    for _ in range(_LEVELLINGS if len(fewest) <= _MOST_LEVELLED_CELLS else 1):
        starts = levelled.starts(fitter, 0.995 if len(fewest) <= _MOST_LEVELLED_CELLS else _LOADS[-1])
        if len(starts) >= len(fewest) and levelled is not density:
            break
        ratios = fit_on(fitter, starts, leaves.degree, Locator()).ratios
        fewest = starts if ratios.max() <= 1 and len(starts) < len(fewest) else fewest
        points = np.append(starts.astype(float), fitter.high)
        loads = np.maximum(np.diff(np.interp(points, levelled.edges, levelled.needed)), 1e-9)
        levelled = levelled.scaled(points, np.clip(ratios ** (1 / (leaves.degree + 1)) / loads, 0.5, 2))
    return fewest, density
