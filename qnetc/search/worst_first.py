"""The search for deep networks, whose boxes are dear: the worst are split first, so the bound is good at any stop.

The aim is a bound near the largest seen at a point, whether or not that meets the tolerance.
"""

import math

import numpy as np

from qnetc.core.check.cover import Cover, Problem, joined
from qnetc.core.numerics.taylor import Boxes
from qnetc.search.bisection import bound_open, can_split, halving, multiplied
from qnetc.search.plans import SearchPlan
from qnetc.search.strategy import MOST_WORK

MOST_BOXES = 2**21
_AT_ONCE, _PROBES, _TRIED = 2**13, 16, 8
_MOST_SKEW = 64
# (slack, work): boxes above the slack times the largest ratio at a point are split until that work is spent.
_AIMS = ((1.1, MOST_WORK // 64), (1.4, MOST_WORK // 2), (2.5, 2 * MOST_WORK))
_WORK_FOR_A_VERDICT = 4 * MOST_WORK


def settle_worst_first(cover: Cover, plan: SearchPlan) -> np.ndarray:
    """Returns points, [variables, n], at which the error may be largest."""
    cover.take(MOST_BOXES)
    axes, (peak, floor), spent = _Axes(cover, plan), _climbed(cover.problem), 0
    boxes, ratios, suspects = plan.domain[:0], np.empty(0), [peak]
    while True:
        new = multiplied(cover, plan)
        probed = np.arange(min(len(new), _PROBES))  # halves of the worst boxes
        probed = np.unique([probed, (probed + len(new) // 2) % len(new)])
        bounds = bound_open(cover, plan, len(new), probed)
        ratio, seen = np.split(bounds.ratio(bounds.error), [len(new)])
        boxes, ratios = joined(boxes, new), np.concatenate([ratios, ratio])
        suspects.append(new[probed[[seen.argmax()]]].middle().low)
        floor, spent = max(floor, seen.max()), spent + len(new) * plan.size + plan.steps
        wanted = np.flatnonzero(ratios > _goal(floor, spent))
        wanted = wanted[can_split(plan, boxes[wanted])]
        if not len(wanted) or len(boxes) > MOST_BOXES:
            cover.settle()
            worst = boxes[np.argsort(-ratios, kind="stable")[:32]]
            return np.hstack([*suspects, worst.middle().low, worst.low, worst.high])
        chosen = wanted[np.argsort(-ratios[wanted], kind="stable")[: max(_AT_ONCE, len(wanted) // 4)]]
        rest = np.ones(len(boxes), bool)
        for part in (chosen[:_PROBES], chosen[_PROBES:]):  # reopened in this order
            marked = np.zeros(len(boxes), bool)
            marked[part] = True
            cover.reopen(marked[rest])
            rest &= ~marked
        cover.split(np.ones(len(chosen), bool), *halving(plan, cover.open, axes.best(cover.open)))
        boxes, ratios = boxes[rest], ratios[rest]


def _climbed(problem: Problem) -> tuple[np.ndarray, float]:
    """A point with a large ratio, and that ratio. Networks are worst at the boundary, so many points are put there."""
    domain, rng = problem.domain, np.random.default_rng(0)
    best = domain.middle().low, 0.0
    for reach, count in ((2, 64), (0.4, 16), (0.1, 16)):
        moves = rng.uniform(-reach, reach, (len(domain.low), count * len(domain.low))) * domain.radius
        points = np.clip((best[0] + moves).astype(domain.low.dtype), domain.low, domain.high)
        bounds = problem.bound(Boxes(points, points, domain.format), False)
        if (ratio := bounds.ratio(bounds.error)).max() > best[1]:
            best = points[:, [ratio.argmax()]], ratio.max()
    return best


def _goal(floor: float, spent: int) -> float:
    slack = next((slack for slack, work in _AIMS if spent < work), math.inf)
    goal = floor * slack if slack < math.inf else slack
    return min(goal, 1) if floor < 1 and spent < _WORK_FOR_A_VERDICT else goal


class _Axes:
    """For each shape of box, the variable whose halving lowered the bound most on the first few of that shape."""

    def __init__(self, cover: Cover, plan: SearchPlan) -> None:
        self._problem, self._plan = cover.problem, plan
        self._known: dict[bytes, int] = {}

    def best(self, boxes: Boxes) -> np.ndarray:
        axis = halving(self._plan, boxes)[0]
        if len(boxes.low) == 1 or self._plan.relative:
            return axis
        halvings = np.rint(np.log2(self._plan.domain.radius / boxes.radius))
        regular = np.flatnonzero(np.ptp(halvings, axis=0) < math.log2(_MOST_SKEW))
        shapes, which = np.unique(halvings[:, regular], axis=1, return_inverse=True)
        for k, shape in enumerate(shapes.T):
            own = regular[which.ravel() == k]
            if shape.tobytes() not in self._known and len(own) >= 8 * _TRIED:
                self._known[shape.tobytes()] = self._tried(boxes[own[:: len(own) // _TRIED]], axis[own[0]])
            axis[own] = self._known.get(shape.tobytes(), axis[own])
        each = np.arange(len(boxes))
        return np.where(boxes.low[axis, each] < boxes.high[axis, each], axis, halving(self._plan, boxes)[0])

    def _tried(self, boxes: Boxes, widest: int) -> int:
        """The geometric mean of the halves' bounds decides."""
        variables = len(boxes.low)
        copies = boxes[np.tile(np.arange(len(boxes)), variables)]
        axis, middle = halving(self._plan, copies, np.repeat(np.arange(variables), len(boxes)))
        error = self._problem.bound(copies.divided(axis, middle, middle), False).error.max(axis=0)
        score = np.log(error).reshape(2, variables, -1).mean(axis=(0, 2))
        return int(score.argmin()) if score.min() < score[widest] else widest
