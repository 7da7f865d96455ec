"""Branch and bound: split the boxes whose bound is too large, until all are settled or splitting cannot help."""

from functools import partial

import numpy as np

from qnetc.core.check.cover import Bounds, Cover, joined, shares
from qnetc.core.numerics.formats import UP, float_above
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.progress import require_time_left
from qnetc.search.plans import SearchPlan
from qnetc.search.strategy import FEW_BOXES, MOST_WORK, TIGHTENING_WORK, Strategy, steps_across
from qnetc.search.workers import map_on_all_cores

_SLAB, _PROBES = 2**19, 96
_MICROSECONDS = 0.15  # for a unit of a plan's work


def settle_largest(cover: Cover, plan: SearchPlan) -> np.ndarray:
    """Returns points, [variables, n], at which the error may be largest."""
    suspects, strategy = [], Strategy(plan)
    while cover.waiting:
        cover.take(_SLAB)
        strategy.start(cover.open)
        while len(boxes := multiplied(cover, plan)):
            count, probed = len(boxes), np.arange(0, len(boxes), -(-len(boxes) // _PROBES))
            bounds = bound_open(cover, plan, count, probed)
            ratio, seen = np.split(bounds.ratio(bounds.error), [count])
            goal = strategy.goal(ratio, boxes[probed], ratio[probed], bounds.ratio(bounds.model_error)[count:])
            wanted = (ratio > goal) | strategy.is_loose(bounds.error[:, :count].max(axis=0))
            done = ~(wanted & can_split(plan, boxes))
            if done.any():
                strategy.hopeless |= bool(ratio[done].max() > 1)
                worst = boxes[np.flatnonzero(done)[np.argsort(-ratio[done], kind="stable")[:32]]]
                worst_probes = boxes[probed[np.argsort(-seen, kind="stable")[:16]]]
                suspects += [worst_probes.middle().low, worst.middle().low, worst.low, worst.high]
            _refine(cover, plan, boxes, ~done)
            cover.settle()
    return np.hstack(suspects)


def settle_mean(cover: Cover, plan: SearchPlan, tolerance: float) -> None:
    """Boxes whose bound is furthest above a guess are split first. All must fit in memory at once."""
    if cover.waiting > _SLAB:
        return None
    cover.take(_SLAB)
    kept, spent = None, 0
    while True:
        boxes = multiplied(cover, plan)
        count, share = len(boxes), shares(cover.problem, boxes)
        error = bound_open(cover, plan, count, np.arange(count)).error
        sums = np.stack([error[:, :count], np.fmin(error[:, count:], error[:, :count])]) * share
        if kept:
            boxes, sums = joined(kept[0], boxes), np.concatenate([kept[1], sums], axis=-1)
        spent += 2 * count * plan.size + plan.steps
        bound, guess = float_above(sums[0].sum(axis=-1).max() * UP), sums[1].sum(axis=-1).max()
        gain = np.where(can_split(plan, boxes), np.nan_to_num(sums[0] - sums[1], nan=np.inf).max(axis=0), 0)
        decided = bound <= tolerance or guess > 1.1 * tolerance
        if not gain.any() or spent > MOST_WORK or (decided and (bound < 1.1 * guess or spent > TIGHTENING_WORK)):
            return cover.settle()
        chosen = gain >= min(gain.mean(), gain.max())
        kept = boxes[~chosen], sums[..., ~chosen]
        _refine(cover, plan, boxes, chosen)


def bound_open(cover: Cover, plan: SearchPlan, count: int, probed: np.ndarray) -> Bounds:
    require_time_left(_MICROSECONDS * ((count + len(probed)) * plan.size + plan.steps))
    return cover.bound(probed, plan.chunk, partial(map_on_all_cores, text=f"bounding {count + len(probed):,} boxes"))


def _refine(cover: Cover, plan: SearchPlan, bounded: Boxes, which: np.ndarray) -> None:
    cover.reopen(which)
    cover.split(np.ones(which.sum(), bool), *halving(plan, bounded[which]))


def multiplied(cover: Cover, plan: SearchPlan) -> Boxes:
    """The open boxes. A call costs much the same for a few as for one, so a few are first split again."""
    while len(boxes := cover.open) < min(FEW_BOXES, plan.steps // plan.size) and (can := can_split(plan, boxes)).any():
        cover.split(can, *halving(plan, boxes[can]))
    return boxes


def can_split(plan: SearchPlan, boxes: Boxes) -> np.ndarray:
    return steps_across(boxes)[plan.splittable].max(axis=0) > plan.over_reals


def halving(plan: SearchPlan, boxes: Boxes, given: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each box's widest variable, or the one given, and its middle.

    Width is a share of the domain or, if more, of the distance from 0.
    """
    format, domain = boxes.format, plan.domain
    axis = np.zeros(len(boxes), int) if given is None else given
    if len(boxes.low) > 1 and given is None:
        share = boxes.radius / domain.radius
        if plan.relative:
            share = np.maximum(share, np.minimum(boxes.radius / np.abs(boxes.centre), 1) * share ** (1 / 16) / 2)
        share = steps_across(boxes) if plan.by_binades else share
        share = np.where(steps_across(boxes) > plan.over_reals, share, -1)[plan.splittable]
        axis = np.array(plan.splittable)[share.argmax(axis=0)]
    each = np.arange(len(boxes))
    low, high = boxes.low[axis, each], boxes.high[axis, each]
    middle = format.split_point(low, high) if len(boxes.low) == 1 or plan.by_binades else _middle(low, high)
    if plan.over_reals:
        middle = np.where(middle > low, middle, format.after(low))
    return axis, middle


def _middle(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)
