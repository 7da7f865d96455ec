"""The ledger between a search and a proof. The search says where to divide; the ledger divides, bounds and sums up.

Invariant: each point of the domain lies in a box that is waiting, open, bounded or settled, and in just one unless it
is a real on a shared face. Each bounded or settled box has the bound that the problem gave for that very box.

It holds at the start, when the whole domain is waiting, and each move keeps it, whatever its arguments:

    waiting ──take──► open ──bound──► bounded ──settle──► settled
                 split ↺    ◄──reopen──

No move accepts a box or a bound, and the search sees only copies. There is a result only when every box is settled,
so a wrong search gives a loose bound or none. The idea is that of Rideau and Leroy, "Validating register allocation
and spilling" (2010), with the checks made move by move, so that settled boxes need not be kept.
"""

import hmac
import math
import pickle
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from qnetc.core.numerics.formats import UP, float_above, summed
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.specialised import Program

Sealed = tuple[bytes, bytes]  # a message and its signature
Mapper = Callable[[Callable[[int], Sealed], Sequence[int]], Iterable[Sealed]]  # as `map`, in any process


@dataclass
class Bounds:
    """[outputs, boxes]. A box that could not be bounded has an infinite error."""

    error: np.ndarray
    allowed: np.ndarray  # such that error/allowed bounds the share of the allowance used, anywhere in the box
    model_error: np.ndarray  # as `error`, without the help of intervals that are exact only on a few floats

    @staticmethod
    def joined(parts: Sequence["Bounds"]) -> "Bounds":
        return Bounds(*(np.hstack([getattr(part, field.name) for part in parts]) for field in fields(Bounds)))

    def ratio(self, error: np.ndarray) -> np.ndarray:
        """The largest share of its allowance that an output may use. What is not a number counts as infinite."""
        ratio = np.where(error == 0, 0, error / self.allowed * UP)
        return np.where(np.isnan(ratio), np.inf, ratio).max(axis=0)


class Problem(Protocol):
    domain: Boxes
    over_reals: bool  # boxes hold all the reals between their ends, and not only the floats

    def bound(self, boxes: Boxes, mean: bool) -> Bounds: ...


class Search(Protocol):
    """What a proof asks of code that it does not trust. Every answer is sound."""

    def cuts(self, program: Program, roots: list[int], domain: Boxes) -> list[np.ndarray]:
        """For each variable, the floats at which the program changes course."""

    def settle(self, cover: "Cover") -> np.ndarray | None:
        """Settle every box. May return points, [variables, n], at which the error is likely to be largest."""


class Cover:
    """Bounds the largest error or, given `mean_tolerance`, the mean. Only with `keep` are settled boxes remembered."""

    def __init__(
        self,
        problem: Problem,
        mean_tolerance: float | None = None,
        keep: bool = False,
        bounder: Callable[[Boxes, bool], Bounds] | None = None,  # in place of the problem's own `bound`
    ) -> None:
        self._bounder = bounder or problem.bound
        self.problem, self.mean_tolerance, self._keep = problem, mean_tolerance, keep
        self.start([np.empty(0)] * len(problem.domain.low))

    def start(self, cuts: Sequence[np.ndarray]) -> None:
        """Forget all progress. The cells of a grid are waiting: along each variable, a new one begins at each cut."""
        domain, over_reals = self.problem.domain, self.problem.over_reals
        lows, highs = [], []
        for given, low, high in zip(cuts, domain.low, domain.high, strict=True):
            at = np.array(given, domain.format.dtype)
            inner = np.unique(at[(low < at) & (at < high if over_reals else at <= high)])
            lows.append(np.concatenate([low, inner]))
            highs.append(np.concatenate([inner if over_reals else domain.format.before(inner), high]))
        self._lows, self._highs, self._waiting = lows, highs, range(math.prod(map(len, lows)))
        self._open = self._bounded = domain[:0]
        self._errors, self._ratios = np.empty((0, 0)), np.empty(0)  # of the bounded boxes
        self._error, self._ratio = np.zeros(1), np.zeros(())  # of the settled ones
        self._kept: list[tuple[Boxes, np.ndarray]] = []

    @property
    def waiting(self) -> int:
        return self._waiting.stop - self._waiting.start

    @property
    def open(self) -> Boxes:
        return Boxes(self._open.low.copy(), self._open.high.copy(), self._open.format)

    def take(self, most: int) -> None:
        """Open the next cells of the grid. A large grid is thus never in memory as a whole."""
        taken, self._waiting = self._waiting[:most], self._waiting[most:]
        rest, index = np.arange(taken.start, taken.stop), []
        for starts in self._lows:
            rest, own = np.divmod(rest, len(starts))
            index.append(own)
        low, high = (np.array([e[i] for e, i in zip(ends, index, strict=True)]) for ends in (self._lows, self._highs))
        self._open = joined(self._open, Boxes(low, high, self._open.format))

    def split(self, which: np.ndarray, axis: np.ndarray, at: np.ndarray) -> None:
        """Divide the marked open boxes, each just after its own `at`. The order is then: left, right, unmarked."""
        format, which = self._open.format, _one_each(which, bool, self._open)
        boxes = self._open[which]
        axis, at, each = _one_each(axis, int, boxes), _one_each(at, format.dtype, boxes), np.arange(len(boxes))
        _require(((axis >= 0) & (axis < len(boxes.low))).all(), "split a box along a variable that does not exist")
        _require(((boxes.low[axis, each] <= at) & (at < boxes.high[axis, each])).all(), "split a box outside it")
        parts = boxes.divided(axis, at, at if self.problem.over_reals else format.after(at))
        self._open = joined(parts, self._open[~which])

    def bound(self, probed: np.ndarray, at_once: int, mapper: Mapper = map) -> Bounds:
        """Bound the open boxes, which go behind those that are bounded already.

        Returns their bounds and then, to steer by, those at the middles of the boxes `probed`.
        """
        count, mean = len(self._open), self.mean_tolerance is not None
        _require(count > 0 and at_once > 0, "asked for the bounds of no boxes")
        boxes = joined(self._open, self._open[probed].middle())
        step = math.ceil(len(boxes) / math.ceil(len(boxes) / at_once))
        starts = range(0, len(boxes), step)
        bounds = Bounds.joined(_vouched_for(lambda k: self._bounder(boxes[k : k + step], mean), starts, mapper))
        errors, ratios = bounds.error[:, :count], bounds.ratio(bounds.error)[:count]
        self._errors = np.hstack([self._errors, errors]) if len(self._bounded) else errors.copy()
        self._ratios = np.concatenate([self._ratios, ratios])
        self._bounded, self._open = joined(self._bounded, self._open), self.problem.domain[:0]
        return bounds

    def reopen(self, which: np.ndarray) -> None:
        which = _one_each(which, bool, self._bounded)
        self._open = joined(self._open, self._bounded[which])
        self._bounded, self._errors, self._ratios = self._bounded[~which], self._errors[:, ~which], self._ratios[~which]

    def settle(self) -> None:
        """Count the bounded boxes, for good. The mean is at most Σ share·(the bound on the mean in the box)."""
        if not len(self._bounded):
            return
        if self.mean_tolerance is None:
            self._error = np.maximum(self._error, self._errors.max(axis=1))
            self._ratio = np.maximum(self._ratio, self._ratios.max())
        else:
            terms = self._errors * shares(self.problem, self._bounded)
            self._error = summed(self._error + terms.sum(axis=1), len(self._bounded)) * UP
        if self._keep:
            self._kept.append((self._bounded, self._errors))
        self._bounded, self._errors, self._ratios = self.problem.domain[:0], np.empty((0, 0)), np.empty(0)

    def result(self) -> "Result":
        left = self.waiting + len(self._open) + len(self._bounded)
        _require(left == 0, f"left {left:,} boxes of the domain unsettled")
        bound = float_above(self._error.max())
        ratio = self._ratio if self.mean_tolerance is None else bound / self.mean_tolerance * UP
        return Result(bound, float_above(ratio), self._kept)


@dataclass(frozen=True)
class Result:
    bound: float
    ratio: float
    settled: list[tuple[Boxes, np.ndarray]]  # boxes with their errors, if they were kept


def joined(a: Boxes, b: Boxes) -> Boxes:
    return Boxes(np.hstack([a.low, b.low]), np.hstack([a.high, b.high]), a.format)


def shares(problem: Problem, boxes: Boxes) -> np.ndarray:
    """Each box's share of the domain, at most. A float stands for the reals that round to it; s = r² counts as r."""
    format, domain = boxes.format, problem.domain
    low, high, first, last = (a.astype(format.work) for a in (boxes.low, boxes.high, domain.low, domain.high))
    if problem.over_reals:  # √b - √a = (b - a)/(√b + √a). The true ends lie within one float of the domain's
        a, b = (end.astype(format.work) for end in (format.after(domain.low) * (first > 0), format.before(domain.high)))
        whole = np.maximum(b - a, 0) / (np.sqrt(b) + np.sqrt(a))
        return ((high - low) / (np.sqrt(high) + np.sqrt(low) + format.work_floor) / whole * UP)[0]
    low = np.maximum(first, low / 2 + format.before(boxes.low) / 2)
    high = np.minimum(last, high / 2 + format.after(boxes.high).astype(format.work) / 2)
    return ((high - low + 2 * format.work_eps * np.abs(high)) / (last - first) * UP).prod(axis=0)


def _vouched_for(work: Callable[[int], Bounds], tasks: range, mapper: Mapper) -> list[Bounds]:
    """`work` on each task. Results are signed where they are made, so the mapper cannot alter, swap or reuse one."""
    key = secrets.token_bytes()

    def signature(task: int, message: bytes) -> bytes:
        return hmac.digest(key + b"%d" % task, message, "sha256")

    def sealed(task: int) -> Sealed:
        message = pickle.dumps(work(task))
        return message, signature(task, message)

    results = [(message, mark) for message, mark in mapper(sealed, tasks)]
    expected = [signature(task, message) for task, (message, _) in zip(tasks, results, strict=False)]
    _require(len(results) == len(tasks), "lost or repeated the bounds of some boxes")
    _require([mark for _, mark in results] == expected, "returned bounds that are not those of its boxes")
    return [pickle.loads(message) for message, _ in results]


def _one_each(values: np.ndarray, dtype: type, boxes: Boxes) -> np.ndarray:
    own: np.ndarray = np.array(values, dtype)
    _require(own.shape == (len(boxes),), "did not give one value for each box")
    return own


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise OutOfReachError(f"the search {fault}")
