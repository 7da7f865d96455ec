"""Branch and bound: split the boxes whose bound is too large, until all are settled or splitting cannot help.

Every float of the domain lies in exactly one settled box, and the result is the largest of their bounds. What is
found at single points only steers the search. Work is counted in boxes, not seconds, so a proof is repeatable.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from qnetc.core.check.workers import map_on_all_cores
from qnetc.core.numerics.formats import UP, float_above
from qnetc.core.numerics.taylor import Boxes

_TIGHTENING_WORK = 1_200_000  # nodes times boxes to spend on a bound that already holds, or cannot
_MOST_WORK = 400_000_000
_SLAB, _PROBES, _FEW_BOXES, _FEW_FLOATS, _SLACK = 2**19, 96, 192, 4096, 1.1


@dataclass
class Bounds:
    """[outputs, boxes]. A box that could not be bounded has an infinite error."""

    error: np.ndarray
    allowed: np.ndarray  # such that error/allowed bounds the share of the allowance used, anywhere in the box
    model_error: np.ndarray  # as `error`, without the help of intervals that are exact only on a few floats

    def ratio(self, error: np.ndarray) -> np.ndarray:
        ratio = np.where(error == 0, 0, error / self.allowed * UP)
        return np.where(np.isnan(ratio), np.inf, ratio).max(axis=0)


class Problem(Protocol):
    domain: Boxes
    over_reals: bool  # boxes hold all the reals between their ends, and not only the floats
    relative: bool  # the allowance shrinks with the target
    ceiling: float  # an absolute bound above this is worth some work to lower, even on a box that holds
    cuts: list[np.ndarray]
    splittable: list[int]  # the variables worth splitting
    size: int  # the work of one box
    steps: int  # the work of one more call, in the same unit
    chunk: int  # how many boxes to bound at once

    def bound(self, boxes: Boxes, mean: bool) -> Bounds: ...


@dataclass
class Result:
    bound: float = 0.0
    ratio: float = 0.0
    suspects: list[np.ndarray] = field(default_factory=list)  # [variables, n] points where the error may be largest
    settled: list[tuple[Boxes, np.ndarray]] = field(default_factory=list)  # boxes with their errors, if asked for


def _bound(problem: Problem, boxes: Boxes, mean: bool = False) -> Bounds:
    step = math.ceil(len(boxes) / math.ceil(len(boxes) / problem.chunk))
    chunks = [boxes[k : k + step] for k in range(0, len(boxes), step)]
    parts = map_on_all_cores(lambda chunk: problem.bound(chunk, mean), chunks, f"proving {len(boxes):,} boxes")
    return Bounds(*(np.hstack([getattr(part, name) for part in parts]) for name in ("error", "allowed", "model_error")))


def _first_boxes(problem: Problem) -> Iterator[Boxes]:
    domain, lows, highs = problem.domain, [], []
    for cuts, low, high in zip(problem.cuts, domain.low, domain.high, strict=True):
        inner = np.unique(cuts[(low < cuts) & (cuts < high if problem.over_reals else cuts <= high)])
        lows.append(np.concatenate([low, inner]))
        highs.append(np.concatenate([inner if problem.over_reals else domain.format.before(inner), high]))
    count = math.prod(map(len, lows))
    for start in range(0, count, _SLAB):
        rest, index = np.arange(start, min(start + _SLAB, count)), []
        for ends in lows:
            rest, own = np.divmod(rest, len(ends))
            index.append(own)
        low, high = (np.array([e[i] for e, i in zip(ends, index, strict=True)]) for ends in (lows, highs))
        yield Boxes(low, high, domain.format)


def _floats(boxes: Boxes) -> np.ndarray:
    return boxes.format.count_between(boxes.low, boxes.high)


def _can_split(problem: Problem, boxes: Boxes) -> np.ndarray:
    return _floats(boxes)[problem.splittable].max(axis=0) > problem.over_reals


def _split(problem: Problem, boxes: Boxes) -> Boxes:
    """Halve each box along its widest variable: as a share of the domain or, if more, of its own distance from 0."""
    format, domain = boxes.format, problem.domain
    axis = np.zeros(len(boxes), int)
    if len(boxes.low) > 1:
        share = boxes.radius / domain.radius
        if problem.relative:
            share = np.maximum(share, np.minimum(boxes.radius / np.abs(boxes.centre), 1) * share ** (1 / 16) / 2)
        share = np.where(_floats(boxes) > problem.over_reals, share, -1)[problem.splittable]
        axis = np.array(problem.splittable)[share.argmax(axis=0)]
    each = np.arange(len(boxes))
    low, high = boxes.low[axis, each], boxes.high[axis, each]
    middle = format.split_point(low, high) if len(boxes.low) == 1 else _middle(low, high)
    if problem.over_reals:
        middle = np.where(middle > low, middle, format.after(low))
    return boxes.divided(axis, middle, middle if problem.over_reals else format.after(middle))


def _middle(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def _joined(a: Boxes, b: Boxes) -> Boxes:
    return Boxes(np.hstack([a.low, b.low]), np.hstack([a.high, b.high]), a.format)


def _multiplied(problem: Problem, boxes: Boxes) -> Boxes:
    """A call costs much the same for a few boxes as for one, so a few are split again before they are bounded."""
    while len(boxes) < min(_FEW_BOXES, problem.steps // problem.size) and (can := _can_split(problem, boxes)).any():
        boxes = _joined(_split(problem, boxes[can]), boxes[~can])
    return boxes


class _Strategy:
    """Which boxes to settle. No split brings a box below the bound at one of its points, so probes set a floor."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._floor, self.hopeless = problem, 0.0, False
        self._tightened = self._loose = self._work_left = self._most_open = 0

    def start(self, boxes: Boxes) -> None:
        self._work_left = _MOST_WORK + 8 * len(boxes) * self._problem.size
        self._most_open = max(2 * len(boxes), _MOST_WORK // 16 // self._problem.size, _FEW_BOXES)

    def goal(self, ratio: np.ndarray, probed: Boxes, of_probed: np.ndarray, at_probe: np.ndarray) -> float:
        """Boxes whose ratio is at most this are settled."""
        problem = self._problem
        work = len(ratio) * problem.size + problem.steps
        self._work_left -= work
        self._tightened += work * (self.hopeless or bool(ratio.max() <= 1))
        self._floor = max(self._floor, at_probe.max())
        too_many_to_enumerate = problem.over_reals | ((_floats(probed) + 1.0).prod(axis=0) > _FEW_FLOATS)
        stuck = (at_probe > 1) & (of_probed > 1) & ~(of_probed > 1.3 * at_probe)
        self.hopeless |= bool((stuck & too_many_to_enumerate).any())
        goal = self._floor * _SLACK if self.hopeless else min(self._floor * _SLACK, 1)
        affordable = max(_TIGHTENING_WORK - self._tightened, 0) // (4 * problem.size)
        if (ratio > goal).sum() > affordable:
            goal = min(np.sort(ratio)[-1 - affordable], max(2 * self._floor, 1) if self.hopeless else 1)
        is_spent = self._work_left < 0 or (self.hopeless and self._tightened > 4 * _TIGHTENING_WORK)
        return np.inf if is_spent or (ratio > goal).sum() > self._most_open else goal

    def is_loose(self, error: np.ndarray) -> np.ndarray:
        """Under a relative tolerance a box can hold, yet give an absolute bound far above any that is needed."""
        loose = error > self._problem.ceiling
        self._loose += int(loose.sum()) * self._problem.size
        return loose & (self._loose < _MOST_WORK // 16) & (not self.hopeless)


def largest_error(problem: Problem, keep_boxes: bool = False) -> Result:
    result, strategy = Result(), _Strategy(problem)
    for boxes in _first_boxes(problem):
        strategy.start(boxes)
        while len(boxes):
            boxes = _multiplied(problem, boxes)
            count, probed = len(boxes), np.arange(0, len(boxes), -(-len(boxes) // _PROBES))
            probes = boxes[probed].middle()
            bounds = _bound(problem, _joined(boxes, probes))
            ratio, seen = np.split(bounds.ratio(bounds.error), [count])
            goal = strategy.goal(ratio, boxes[probed], ratio[probed], bounds.ratio(bounds.model_error)[count:])
            wanted = (ratio > goal) | strategy.is_loose(bounds.error[:, :count].max(axis=0))
            done = ~(wanted & _can_split(problem, boxes))
            if done.any():
                errors = bounds.error[:, :count][:, done]
                result.bound = max(result.bound, float_above(errors.max()))
                result.ratio = max(result.ratio, float_above(ratio[done].max()))
                strategy.hopeless |= result.ratio > 1
                worst = boxes[np.flatnonzero(done)[np.argsort(-ratio[done], kind="stable")[:32]]]
                result.suspects += [
                    probes.low[:, np.argsort(-seen, kind="stable")[:16]],
                    worst.middle().low,
                    worst.low,
                    worst.high,
                ]
                if keep_boxes:
                    result.settled.append((boxes[done], errors))
            boxes = _split(problem, boxes[~done])
    return result


def mean_error(problem: Problem, tolerance: float) -> Result:
    """Σ share·(a bound on the mean error in the box). Boxes whose bound is furthest above a guess are split first."""
    boxes, kept, spent = next(slabs := _first_boxes(problem)), None, 0
    if next(slabs, None) is not None:
        return Result(np.inf, np.inf)
    while True:
        boxes = _multiplied(problem, boxes)
        count, share = len(boxes), _shares(problem, boxes)
        error = _bound(problem, _joined(boxes, boxes.middle()), mean=True).error
        sums = np.stack([error[:, :count], np.fmin(error[:, count:], error[:, :count])]) * share
        if kept:
            boxes, sums = _joined(kept[0], boxes), np.concatenate([kept[1], sums], axis=-1)
        spent += 2 * count * problem.size + problem.steps
        bound, guess = float_above(sums[0].sum(axis=-1).max() * UP), sums[1].sum(axis=-1).max()
        gain = np.where(_can_split(problem, boxes), np.nan_to_num(sums[0] - sums[1], nan=np.inf).max(axis=0), 0)
        decided = bound <= tolerance or guess > 1.1 * tolerance
        if not gain.any() or spent > _MOST_WORK or (decided and (bound < 1.1 * guess or spent > _TIGHTENING_WORK)):
            return Result(bound, float_above(bound / tolerance * UP))
        chosen = gain >= min(gain.mean(), gain.max())
        kept, boxes = (boxes[~chosen], sums[..., ~chosen]), _split(problem, boxes[chosen])


def _shares(problem: Problem, boxes: Boxes) -> np.ndarray:
    """Each box's share of the domain, at most. A float stands for the reals that round to it; s = r² counts as r."""
    format, domain = boxes.format, problem.domain
    low, high, first, last = (a.astype(format.work) for a in (boxes.low, boxes.high, domain.low, domain.high))
    if problem.over_reals:
        whole = np.sqrt(format.before(domain.high).astype(format.work)) - np.sqrt(
            format.after(domain.low) * (first > 0)
        )
        return ((high - low) / (np.sqrt(high) + np.sqrt(low) + format.work_floor) / whole * UP)[0]
    low = np.maximum(first, low / 2 + format.before(boxes.low) / 2)
    high = np.minimum(last, high / 2 + format.after(boxes.high).astype(format.work) / 2)
    return ((high - low + 2 * format.work_eps * np.abs(high)) / (last - first) * UP).prod(axis=0)
