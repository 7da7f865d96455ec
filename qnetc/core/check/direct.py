"""The direct proof: on each box, the graph's Taylor model minus the target's.

With |computed - p| ≤ e and |f - q| ≤ r on the box, |computed - f| ≤ max|p - q| + e + r. It is also at most the greatest
distance between the two intervals. Each bound is the largest over all ways of the forks, and the smaller one counts.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from functools import reduce

import numpy as np

from qnetc.core.check.cover import Bounds, Search
from qnetc.core.check.interpret import MAX_FORKS, Run
from qnetc.core.check.regions import Region
from qnetc.core.check.rewrites import merge_pairs, with_long_sums_as_dots
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.values import Value
from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor import Boxes, Polynomial
from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program
from qnetc.core.targets import Allowance, BoxEnclosure
from qnetc.core.targets.superposition.enclosures import Superposition
from qnetc.core.targets.superposition.high_order import HighOrder

_MOST_SIGNED_NODES = 2500
_ORDERS = {2: 4, 3: 3, 4: 3}  # by the number of variables: past these, terms cost more than the boxes that they save


class DirectProblem:
    """The first roots are the outputs, one for each allowance. Any others need only be valid."""

    def __init__(
        self,
        program: Program,
        roots: Sequence[int],
        target: BoxEnclosure,
        domain: Boxes,
        allowances: Sequence[Allowance],
        search: Search,
        over_reals: bool = False,
    ) -> None:
        program, roots = merge_pairs(program, roots)
        program = with_long_sums_as_dots(program, roots)
        if isinstance(target, Superposition):
            target = HighOrder(target, _ORDERS.get(len(domain.low), target.order))
        self.target, self.allowances, self.domain, self.over_reals = target, allowances, domain, over_reals
        self.cuts = search.cuts(program, roots, domain)
        self.whole = Region(program, roots, domain, self.cuts)
        size = max(own.size for own in self.whole.smallest_schedules())
        self._order = target.order
        self.signs = _is_recurrence(program, roots) and size <= _MOST_SIGNED_NODES and not self.whole.schedule.is_deep

    def bound(self, boxes: Boxes, mean: bool) -> Bounds:
        groups = list(self.whole.assign(boxes, np.arange(len(boxes))))
        parts = [self._bound(schedule, boxes[which], mean) for schedule, which in groups]
        back = np.argsort(np.concatenate([which for _, which in groups]))
        return Bounds(*(np.hstack([getattr(part, f.name) for part in parts])[:, back] for f in fields(Bounds)))

    def _bound(self, schedule: Schedule, boxes: Boxes, mean: bool) -> Bounds:
        eps = boxes.format.work_eps
        target = self.target.enclose(boxes)
        least, most = np.array(
            [np.broadcast_arrays(*taylor.enclosure(p, r, eps), boxes.low[0])[:2] for p, r in target]
        ).swapaxes(0, 1)
        smallest = np.maximum(np.maximum(least, -most), 0)
        allowed = np.array([a.at(f) for a, f in zip(self.allowances, smallest, strict=True)]) / UP
        # Rounding the input moves each t by g ≤ 1/(128·order·d), which raises the mean of a term by under 5%.
        gap = np.maximum(-boxes.low, boxes.high) * 2 * boxes.format.unit + boxes.format.tiny
        averaged = (boxes.radius > 64 * self._order * len(boxes.low) * gap).all(axis=0) & (mean and not self.over_reals)
        by_model, by_interval = np.zeros((2, *allowed.shape), allowed.dtype)
        which, choice, fixed = np.arange(len(boxes)), np.zeros(len(boxes), int), np.zeros(len(boxes), int)
        while len(which):
            run = self._run(schedule, boxes[which], choice)
            for k, (value, (p, remainder)) in enumerate(zip(run.roots, target, strict=False)):
                own = {key: -np.broadcast_to(c, len(boxes))[which] for key, c in p.items()}
                model = self._distance(
                    value, own, np.broadcast_to(remainder, len(boxes))[which], averaged[which] & (run.forks == 0)
                )
                interval = np.maximum(value.high[0] - least[k, which], most[k, which] - value.low[0]) * UP
                valid = run.valid & np.isfinite(value.low[0]) & np.isfinite(value.high[0])
                np.maximum.at(by_model[k], which, np.where(valid & (model >= 0), model, np.inf))
                np.maximum.at(by_interval[k], which, np.where(valid & (interval >= 0), interval, np.inf))
            # Each fork that this run met for the first time, and took one way, is run again the other way.
            bit, again = np.nonzero(
                (fixed <= np.arange(MAX_FORKS)[:, None]) & (np.arange(MAX_FORKS)[:, None] < run.forks)
            )
            which, choice, fixed = which[again], choice[again] | 1 << bit, bit + 1
        return Bounds(np.minimum(by_model, by_interval), allowed, by_model)

    def _run(self, schedule: Schedule, boxes: Boxes, choice: np.ndarray) -> Run:
        inputs = {}
        for k in range(len(boxes.low)):
            p = {key: c[None] for key, c in boxes.variable(k).items()}
            inputs[k] = Value(boxes.low[k, None], boxes.high[k, None], p, np.zeros_like(p[0]))
        return Run(schedule, inputs, choice, self._order, self.signs)

    def _distance(
        self, value: Value, negated_target: Polynomial, remainder: np.ndarray, averaged: np.ndarray
    ) -> np.ndarray:
        eps = self.domain.format.work_eps
        difference, lost = taylor.add({key: c[0] for key, c in value.polynomial.items()}, negated_target, eps)
        apart = taylor.largest_magnitude(difference, eps)
        if averaged.any():
            apart = np.where(averaged, np.minimum(apart, _mean_magnitude(difference) * 1.05), apart)
        return (apart + lost + value.error[0] + remainder) * UP


def _mean_magnitude(p: Polynomial) -> np.ndarray:
    """The affine part has mean |c + Σ aₖtₖ| ≤ √(c² + Σ aₖ²/3), by Cauchy and Schwarz, which is tight once c dominates.

    Moving each t by g adds g·Σ|aₖ| ≤ g·√(3d) times that root, which is also under 5% of it.
    """
    affine = [np.abs(c) / math.sqrt(3 if key else 1) for key, c in p.items() if key & 255 < 2]
    higher = taylor.mean_magnitude({key: c for key, c in p.items() if key & 255 >= 2})
    return np.minimum(taylor.mean_magnitude(p), (reduce(np.hypot, affine) + higher) * UP)


def _is_recurrence(program: Program, roots: Sequence[int]) -> bool:
    """Whether sums are read more than once, time after time: their errors then cancel, which magnitudes miss."""
    nodes = [program[n] for n in program.ancestors(roots)]
    readers = Counter(a for node in nodes if node.op in (Op.ADD, Op.MUL) for a in {abs(a) for a in node.args})
    depth: dict[int, int] = {}
    for n, node in zip(program.ancestors(roots), nodes, strict=True):
        depth[n] = max((depth[abs(a)] for a in node.args), default=0) + (node.op == Op.ADD and readers[n] > 1)
    return max(depth.values()) > 3
