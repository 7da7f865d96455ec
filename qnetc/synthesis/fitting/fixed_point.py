"""The cheapest bank in fixed point for one output of an integer model.

1. A plan is a degree and a size of cell. The plain table is the plan whose cells have one code each.
2. Its polynomials are fitted in floats. Most plans fail here, and at once, in a cell where another has failed.
3. The fraction gets as many bits as 32-bit products allow. Only if that misses are 64 bits tried.
4. Each table in turn drops bits to fit a narrower type, and the other coefficients are fitted again around it.

Every trial runs the bank's own arithmetic, and holds the results against the integers that the tolerance accepts.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from qnetc.core.progress import announce
from qnetc.synthesis.fitting.planner import BestFirst
from qnetc.synthesis.network import Locator
from qnetc.synthesis.network.fixed_point import CodeAxis, FixedBank, IntegerMachine, Powers, located, narrowest

_NODES = {1: 32, 2: 11}  # along each axis of a cell, by the number of inputs
_MOST_DEGREE = {1: 8, 2: 6}
_MOST_FRACTION, _MOST_SEARCHED_CELLS, _NARROW_CELL_BITS = 16, 256, 10
_TRIAL_POINTS, _BLOCK, _HARD_POINTS = 2**16, 2**18, 8
_REWEIGHTINGS = 6
_LOADS = (0.85, 0.5)  # the shares of the error left by the last rounding, which searched cells may spend


@dataclass(frozen=True, eq=False)
class Windows:
    """The target at each point, and the least and greatest result that will do, with an axis for each input."""

    f: np.ndarray
    low: np.ndarray
    high: np.ndarray
    slack: np.ndarray  # the error that a polynomial may have before it is rounded
    limits: tuple[int, int]  # of the output's type

    def accept(self, at: Any, y: np.ndarray) -> np.ndarray:
        y = np.clip(y, *self.limits)
        return (self.low[at] <= y) & (y <= self.high[at])


@dataclass(frozen=True, eq=False)
class CodePlan:
    degree: int
    axes: tuple[CodeAxis, ...]
    load: float = 0.0  # if not 0, the starts of searched cells are still to be found

    @property
    def powers(self) -> list[Powers]:
        each = (range(min(self.degree + 1, 1 << axis.bits)) for axis in self.axes)
        return [own for own in product(*each) if sum(own) <= self.degree]


@dataclass(frozen=True)
class Fitted:
    bank: FixedBank
    cost: float


class _Exactly:
    """The `Arithmetic` of int64 arrays, which notes the largest value that it has made."""

    def __init__(self) -> None:
        self.peak = 0.0

    def _noted(self, value: Any) -> Any:
        self.peak = max(self.peak, float(np.max(value)), -float(np.min(value)))
        return value

    def add(self, a: Any, b: Any) -> Any:
        return self._noted(a + b)

    def subtract(self, a: Any, b: Any) -> Any:
        return a - b

    def multiply(self, a: Any, b: Any) -> Any:
        return self._noted(a * b)

    def shifted(self, a: Any, bits: int, is_signed: bool = True) -> Any:
        return a >> bits

    def low_bits(self, a: Any, bits: int) -> Any:
        return a & (1 << bits) - 1

    def entry(self, table: np.ndarray, index: Any) -> Any:
        return table.astype(np.int64)[0 if index is None else index]

    def search(self, starts: np.ndarray, a: Any) -> Any:
        return np.searchsorted(starts, a, "right") - 1

    def clip(self, a: Any, low: int, high: int) -> Any:
        return np.clip(a, low, high)


class _Samples:
    """The codes nearest to Chebyshev's nodes in some cells, each of which is given by its first code and its width."""

    def __init__(self, windows: Windows, firsts: Any, widths: Any, steps: Any, powers: Sequence[Powers]) -> None:
        """Along each axis, one code is a step of `steps` in the polynomial's variable, which starts at -1."""
        inputs = windows.f.ndim
        nodes = []
        for width in widths:
            count, widest = _NODES[inputs], int(width.max())
            nodes.append(
                np.linspace(0, 1, widest) if widest <= count else np.sin(np.linspace(0, np.pi / 2, count)) ** 2
            )
        shares = [grid.ravel() for grid in np.meshgrid(*nodes, indexing="ij")]
        offsets = [np.rint((width[:, None] - 1) * own).astype(int) for width, own in zip(widths, shares, strict=True)]
        self.at = tuple(first[:, None] + offset for first, offset in zip(firsts, offsets, strict=True))
        local = [offset * step[:, None] - 1 for offset, step in zip(offsets, steps, strict=True)]
        ladders = [[np.ones_like(t)] for t in local]
        for ladder, t in zip(ladders, local, strict=True):
            ladder += [ladder[0] * t]
            while len(ladder) <= max(map(max, powers)):
                ladder.append(ladder[-1] * t)
        terms = [math.prod(ladder[n] for ladder, n in zip(ladders, own, strict=True)) for own in powers]
        self.basis, self.f, self.slack = np.stack(terms, axis=-1), windows.f[self.at], windows.slack[self.at]

    @classmethod
    def of(cls, windows: Windows, plan: CodePlan, cells: np.ndarray) -> "_Samples":
        pairs = list(zip(plan.axes, np.unravel_index(cells, [axis.count for axis in plan.axes]), strict=True))
        firsts, widths = [axis.edges[k] for axis, k in pairs], [np.diff(axis.edges)[k] for axis, k in pairs]
        return cls(
            windows, firsts, widths, [axis.stretches[k] * 2.0 ** (1 - axis.bits) for axis, k in pairs], plan.powers
        )

    def values(self, coefficients: np.ndarray) -> np.ndarray:
        return (self.basis @ coefficients[..., None])[..., 0]

    def fit(self, start: np.ndarray | None = None, held: Iterable[int] = ()) -> np.ndarray:
        """[cells, terms], nearly minimax, by Lawson's reweighted least squares. Those `held` keep their `start`."""
        found = np.zeros(self.basis.shape[::2]) if start is None else start.copy()
        free = np.setdiff1d(np.arange(found.shape[1]), list(held))
        basis, weights = self.basis[..., free] / self.slack[..., None], np.ones_like(self.f)
        for _ in range(_REWEIGHTINGS * bool(len(free))):
            weighted = (basis * weights[..., None]).swapaxes(1, 2)
            normal = weighted @ basis
            normal += 1e-13 * normal.max(axis=(1, 2), keepdims=True) * np.eye(len(free))  # a cell may have few codes
            residual = (self.f - self.values(found)) / self.slack
            found[:, free] += np.linalg.solve(normal, weighted @ residual[..., None])[..., 0]
            weights *= np.abs(self.f - self.values(found)) / self.slack + 1e-3
            weights /= weights.max(axis=1, keepdims=True)
        return found


class FixedPoint(BestFirst[CodePlan, Fitted]):
    def __init__(self, windows: Windows, machine: IntegerMachine) -> None:
        super().__init__()
        self._windows, self._machine, shape = windows, machine, windows.f.shape
        self._hard: list[tuple[int, ...]] = []  # points at which plans have failed
        count = math.prod(shape)
        numbers = (
            np.arange(count) if count <= _TRIAL_POINTS else np.random.default_rng(0).integers(0, count, _TRIAL_POINTS)
        )
        self._trial = np.unravel_index(numbers, shape)
        widest = [(size - 1).bit_length() for size in shape]
        self._add(CodePlan(0, tuple(CodeAxis(size, 0) for size in shape)))
        for degree in range(int(min(_MOST_DEGREE[len(shape)], machine.most_degree)) + 1):
            for bits in product(*(range(most + 1) for most in widest)):
                plan = CodePlan(degree, tuple(map(CodeAxis, shape, bits)))
                cells = math.prod(axis.count for axis in plan.axes)
                if len(plan.powers) < count / cells and cells <= machine.most_cells and degree < 1 << max(bits):
                    self._add(plan)
            for own in {min(_NARROW_CELL_BITS, widest[0]), widest[0]} if len(shape) == 1 else ():
                self._add(CodePlan(degree, (CodeAxis(shape[0], own),), _LOADS[0]))

    def _add(self, plan: CodePlan) -> None:
        """At a cost that it cannot beat: every table has a byte for each cell, and a search has two cells."""
        axes = [replace(axis, starts=np.arange(max(axis.count, 2))) if plan.load else axis for axis in plan.axes]
        size = len(plan.powers) * math.prod(axis.count for axis in axes)
        self.waiting[plan] = self._cost(axes, len(plan.powers), "int32", size)

    def _cost(self, axes: Sequence[CodeAxis], terms: int, word: str, size: int) -> float:
        found = [(Locator(first_cells=axis.starts), axis.count) for axis in axes]
        return self._machine.time_of_bank(found, terms, word, True) + self._machine.cost_of_bytes(size)

    def plan_below(self, cost: float) -> bool:
        return False

    def fitted(self, plan: CodePlan) -> Fitted | None:
        announce("fitting cells in fixed point")
        if plan.load:
            self._lay_cells(plan)
            return None
        bank = self._bank(plan) if any(axis.bits for axis in plan.axes) else self._plain_table(plan)
        if bank is None:
            return None
        return Fitted(bank, self._cost(bank.axes, len(bank.tables), bank.word, self._machine.bytes_of(bank)))

    def _plain_table(self, plan: CodePlan) -> FixedBank:
        nearest = np.clip(np.rint(self._windows.f), self._windows.low, self._windows.high)
        return FixedBank(plan.axes, {plan.powers[0]: narrowest(nearest.ravel())}, {plan.powers[0]: 0})

    def _lay_cells(self, plan: CodePlan) -> None:
        """Each cell is as long as its polynomial allows. The plan then waits again, with its cells and their cost."""
        (axis,), starts = plan.axes, [0]
        while starts[-1] < axis.size and len(starts) <= _MOST_SEARCHED_CELLS:
            starts.append(starts[-1] + self._longest(plan, starts[-1], min(axis.size - starts[-1], 1 << axis.bits)))
        if starts[-1] == axis.size and len(starts) > 2:
            bits = max(int(np.diff(starts).max() - 1).bit_length(), plan.degree.bit_length(), 1)
            self._add(CodePlan(plan.degree, (CodeAxis(axis.size, bits, np.array(starts[:-1])),)))
            if plan.load == _LOADS[0]:
                again = replace(plan, load=_LOADS[1])
                self.waiting[again] = next(reversed(self.waiting.values())) + 1

    def _longest(self, plan: CodePlan, first: int, most: int) -> int:
        least = 1
        while least < most:
            widths = np.unique(np.rint(np.geomspace(least + 1, most, 14)).astype(int))
            samples = _Samples(self._windows, [np.full(len(widths), first)], [widths], [2 / widths], plan.powers)
            found = samples.fit()
            fits = (np.abs(samples.values(found) - samples.f) <= plan.load * samples.slack).all(axis=1)
            good = int(np.append(fits, False).argmin())
            while good and not self._holds_between(first, int(widths[good - 1]), found[good - 1]):
                good -= 1
            least, most = (
                int(widths[good - 1]) if good else least,
                int(widths[good]) - 1 if good < len(widths) else most,
            )
        return least

    def _holds_between(self, first: int, width: int, coefficients: np.ndarray) -> bool:
        """A narrow feature may lie between the samples."""
        offsets = np.arange(0, width, 1 + width // _TRIAL_POINTS)
        error = (
            np.polynomial.polynomial.polyval(offsets * 2 / width - 1, coefficients) - self._windows.f[first + offsets]
        )
        return bool((np.abs(error) <= self._windows.slack[first + offsets]).all())

    def _in_floats(self, plan: CodePlan, cells: np.ndarray) -> tuple[_Samples, np.ndarray] | None:
        samples = _Samples.of(self._windows, plan, cells)
        values = samples.values(found := samples.fit())
        if self._windows.accept(samples.at, np.rint(values)).all():
            return samples, found
        worst = (np.abs(values - samples.f) / samples.slack).argmax()
        if (point := tuple(int(own.flat[worst]) for own in samples.at)) not in self._hard:
            self._hard = [point, *self._hard[: _HARD_POINTS - 1]]
        return None

    def _bank(self, plan: CodePlan) -> FixedBank | None:
        count = math.prod(axis.count for axis in plan.axes)
        if count > _HARD_POINTS and self._hard:
            hard = located(_Exactly(), plan.axes, list(np.array(self._hard).T))[0]
            if not self._in_floats(plan, np.unique(hard)):
                return None
        if not (fit := self._in_floats(plan, np.arange(count))):
            return None
        samples, found = fit
        # The usual points of a trial are joined by those at which the error peaks.
        at = tuple(
            np.concatenate([own, peaks.ravel()[-_BLOCK:]]) for own, peaks in zip(self._trial, samples.at, strict=True)
        )
        size, widest = np.abs(found).sum(axis=1).max(), max(axis.bits for axis in plan.axes)
        largest = max(size, np.abs(found[:, 1:]).sum(axis=1).max() * 2.0 ** (widest - 1), 1) * 1.01
        for word, bits in (("int32", 31), ("int64", 61)):
            if (fraction := min(int(bits - math.log2(largest) + 64) - 64, _MOST_FRACTION * bool(plan.degree))) < 0:
                continue
            empty = FixedBank(plan.axes, {}, dict.fromkeys(plan.powers, 0), fraction, word)
            banks = self._ever_narrower(empty, samples, found, at)
            for bank in banks[:-3:-1] + banks[:-2][:1]:
                if whole := self._on_every_code(bank):
                    return whole
        return None

    def _ever_narrower(self, empty: FixedBank, samples: _Samples, found: np.ndarray, at: Any) -> list[FixedBank]:
        """Those that pass a trial. The highest powers go first, since the others can make up for their rounding."""
        where, powers = located(_Exactly(), empty.axes, at), list(empty.dropped)

        def tried(dropped: dict[Powers, int]) -> FixedBank | None:
            bank = _rounded(replace(empty, dropped=dropped), samples, found)
            y = bank.unrounded(_Exactly(), *where) + bank.half >> bank.fraction
            return bank if self._windows.accept(at, y).all() else None

        banks = [first] if (first := tried(dict(empty.dropped))) else []
        for own in sorted(powers, key=sum, reverse=True) if banks and where[0] is not None else ():
            table = banks[-1].tables[own]
            for size in (n for n in (1, 2, 4) if n < table.itemsize):
                low, high = int(table.min()), int(table.max())
                bits = max((high if low >= 0 else 2 * max(high, -low)).bit_length() - 8 * size, 0)
                trials = (tried({**banks[-1].dropped, own: bits + more}) for more in (0, 1))
                if bank := next((b for b in trials if not b or b.tables[own].itemsize <= size), None):
                    banks.append(bank)
                    break
        return banks

    def _on_every_code(self, bank: FixedBank) -> FixedBank | None:
        """With a clamp on its result, if it needs one."""
        on, windows, limits = _Exactly(), self._windows, self._windows.limits
        needs_clamp = False
        for start in range(0, windows.f.size, _BLOCK):
            announce("fitting cells in fixed point")
            at = np.unravel_index(np.arange(start, min(start + _BLOCK, windows.f.size)), windows.f.shape)
            y = bank.evaluate(on, at)
            if not (accepted := windows.accept(at, y)).all():
                self._trial = tuple(
                    np.append(old, new[~accepted][:256]) for old, new in zip(self._trial, at, strict=True)
                )
                return None
            needs_clamp |= bool(np.min(y) < limits[0] or np.max(y) > limits[1])
        if on.peak > np.iinfo(bank.word).max:
            return None
        return replace(bank, saturation=limits) if needs_clamp else bank


def _rounded(bank: FixedBank, samples: _Samples, found: np.ndarray) -> FixedBank:
    """The coarsest tables are rounded first, and the rest is fitted to what they leave."""
    powers, unit, found = list(bank.dropped), 2.0**bank.fraction, found.copy()
    # The constant term takes the half that rounds the result, and half a unit for the shift that rounds down before it.
    bias = ((1 << bank.fraction) // 2 - bank.half + 0.5 * (len(powers) > 1) - 0.5 * bool(bank.fraction)) / unit
    tables: dict[int, np.ndarray] = {}
    for dropped in sorted(set(bank.dropped.values()), reverse=True):
        found = samples.fit(found, tables) if tables and len(found) * len(powers) <= _TRIAL_POINTS else found
        for k in (k for k, own in enumerate(powers) if bank.dropped[own] == dropped):
            step, own_bias = 2.0**dropped / unit, bias * (k == 0)
            tables[k] = np.rint((found[:, k] + own_bias) / step)
            found[:, k] = tables[k] * step - own_bias
    return replace(
        bank, tables={own: narrowest(np.clip(tables[k], -(2.0**62), 2.0**62)) for k, own in enumerate(powers)}
    )
