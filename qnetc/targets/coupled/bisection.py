"""Chooses boxes on which the Taylor models of a coupled formula are fine enough."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np

from qnetc.core.numerics.taylor import Boxes
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.progress import announce
from qnetc.core.spec import Tolerance
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.coupled.assembly import Leaves
from qnetc.core.targets.coupled.effort import OutOfEffortError
from qnetc.core.targets.coupled.formulas import CoupledFormulas
from qnetc.targets.coupled.refusals import require_values, too_hard

_AT_ONCE, _MOST_PROBES = 2048, 16
_NEARLY = 8  # times the aim: halving one side should do
_LIKELY = 64  # likewise: its halves will probably do
_SHARE = 1 / 16  # of the tolerance; twice that in three inputs or more
_PROBES = (9, 9, 5, 3, 3, 3)  # along each axis, by the number of inputs


def probe(formulas: CoupledFormulas) -> np.ndarray:
    """The size of the formulas on a coarse grid, all of whose points must have a value."""
    domain, share = formulas.domain, np.linspace(0, 1, _PROBES[len(formulas.names) - 1])
    lines = (domain.low * (1 - share) + domain.high * share).astype(domain.format.dtype)
    try:
        models = require_values(formulas, np.array(list(product(*np.clip(lines, domain.low, domain.high)))).T)
    except OutOfEffortError:
        raise too_hard(formulas, domain) from None
    return np.array([np.maximum(np.maximum(own.low, -own.high), 0) for own in models], float)


def _aim(formulas: CoupledFormulas, tolerance: Tolerance | None) -> Allowance:
    format, parts = formulas.domain.format, (tolerance.absolute, tolerance.relative) if tolerance else (0, 0)
    absolute, relative = (float(min(own, Fraction(1e300))) for own in parts)
    if not absolute:  # a relative tolerance alone is refused later, if the target vanishes
        sizes = probe(formulas)
        is_relative = relative and sizes.min() > format.tiny
        absolute = format.tiny if is_relative else 16 * format.unit * float(sizes.max()) + format.tiny
    return Allowance(absolute, relative).scaled(_SHARE * (2 if len(formulas.names) > 2 else 1))


def leaves_of(formulas: CoupledFormulas, tolerance: Tolerance | None) -> list[Leaves]:
    """Boxes are halved, each on its own."""
    aim = _aim(formulas, tolerance)
    boxes, leaves = formulas.first_boxes(), list[Leaves]()
    worst, before = boxes[:1], np.full(len(boxes), np.inf)  # for each box, its parent's error over the aim
    try:
        while len(boxes):
            announce(f"enclosing the target: {sum(len(own.boxes) for own in leaves) + len(boxes):,} cells")
            batch, boxes = boxes[-_AT_ONCE:], boxes[:-_AT_ONCE]
            is_likely, before = before[-_AT_ONCE:] < _LIKELY, before[:-_AT_ONCE]
            failed, ratios, along = _refine(formulas, batch, aim, leaves.append, is_likely)
            if len(failed):
                worst = failed[[int(np.argmax(_depth(failed, formulas.domain) + 1e3 * np.isinf(ratios)))]]
                _probe(formulas, failed[np.isinf(ratios)])
                halves, parents = _halved(failed, along, formulas)
                boxes, before = Boxes.joined([boxes, halves]), np.append(before, ratios[parents])
        return leaves
    except OutOfEffortError:
        raise too_hard(formulas, worst) from None


def _refine(
    formulas: CoupledFormulas, boxes: Boxes, aim: Allowance, keep: Callable[[Leaves], None], is_likely: np.ndarray
) -> tuple[Boxes, np.ndarray, np.ndarray]:
    """Keep the boxes that are fine. For the others, give error over aim, and whether to halve each along each axis.

    The lines through a box's middle cost far less than the box, and tell which of its sides is too long. A box that
    is likely to be fine gets them only if it is not.
    """
    lines = np.zeros(boxes.low.shape)
    lines[:, ~is_likely] = _lines(formulas, boxes[~is_likely], aim, is_estimate=True)
    ratios = lines.max(axis=0)
    if len(hopeful := np.flatnonzero(ratios <= 1)):
        found = Leaves.of(formulas, boxes[hopeful])
        ratios[hopeful] = _ratio(found.models, aim, boxes)
        is_fine = ratios[hopeful] <= 1
        if is_fine.any():  # only the guesses about the boxes that are kept count
            keep(Leaves.of(formulas, found.boxes[is_fine]) if found.guesses and not is_fine.all() else found[is_fine])
    unknown, missed = hopeful[np.isinf(ratios[hopeful])], is_likely & (ratios > 1) & np.isfinite(ratios)
    lines[:, unknown] = _lines(formulas, boxes[unknown], aim, is_estimate=False)
    lines[:, missed] = _lines(formulas, boxes[missed], aim, is_estimate=True)
    along = (lines >= lines.max(axis=0) / 16) | (lines > 64)
    along &= (ratios > _NEARLY) | (lines == lines.max(axis=0))
    along |= lines.max(axis=0) < 2.0**-12
    along &= np.isinf(lines) | np.isfinite(lines).all(axis=0)
    return boxes[ratios > 1], ratios[ratios > 1], along[:, ratios > 1]


def _lines(formulas: CoupledFormulas, boxes: Boxes, aim: Allowance, is_estimate: bool) -> np.ndarray:
    if len(boxes.low) == 1 or not len(boxes):
        return np.zeros(boxes.low.shape)
    evaluator = replace(formulas.evaluator, is_estimate=is_estimate)
    lines = (evaluator.models(formulas.formulas, *formulas.given(boxes, [k])) for k in range(len(boxes.low)))
    return np.array([_ratio(models, aim, boxes) for models in lines])


def _ratio(models: list[TaylorModel], aim: Allowance, boxes: Boxes) -> np.ndarray:
    """The error over the aim, or over a fraction of a rounding error if that is more. Infinite if it is unknown."""
    ratios = []
    for model in models:
        least, most = np.maximum(np.maximum(model.low, -model.high), 0), np.maximum(-model.low, model.high)
        ratios.append(model.error / np.maximum(aim.at(least), boxes.format.unit / 8 * most))
    return np.nan_to_num(np.max(ratios, axis=0).astype(float), nan=np.inf, posinf=np.inf)


def _depth(boxes: Boxes, domain: Boxes) -> np.ndarray:
    return np.log2(domain.radius / boxes.radius).astype(float).clip(0, 400).sum(axis=0)


def _probe(formulas: CoupledFormulas, boxes: Boxes) -> None:
    """A box that has no model may hold a point that has no value."""
    if len(boxes):
        some = boxes[np.unique(np.linspace(0, len(boxes) - 1, _MOST_PROBES).astype(int))]
        crossed = [np.vstack([a[:1], b[1:]]) for a, b in ((some.low, some.high), (some.high, some.low))]
        require_values(formulas, np.hstack([some.middle().low, some.low, some.high, *crossed]))


def _halved(boxes: Boxes, along: np.ndarray, formulas: CoupledFormulas) -> tuple[Boxes, np.ndarray]:
    """With each part's parent. Where a side is cut depends on its ends alone, so that neighbours share their cuts."""
    format, domain = boxes.format, formulas.domain
    is_long = format.count_between(boxes.low, boxes.high) > 1
    if (is_stuck := ~(along & is_long).any(axis=0)).any():
        raise too_hard(formulas, boxes[is_stuck][:1])
    along, parents = along & is_long, np.arange(len(boxes))
    for k in range(len(along)):
        cut, whole = boxes[along[k]], float(domain.radius[k, 0])
        low, high = cut.low[k].astype(float), cut.high[k].astype(float)
        near, far = np.minimum(np.abs(low), np.abs(high)), np.maximum(np.abs(low), np.abs(high))
        toward_zero = np.maximum(far * np.clip(8 * far / whole, 2.0**-16, 0.5), format.tiny)
        mean = np.copysign(np.where(near > 0, np.sqrt(near) * np.sqrt(far), toward_zero), low + high)
        middle = np.where((low < 0) & (high > 0), 0, np.where(far > 4 * near, mean, low / 2 + high / 2))
        middle = middle.astype(format.dtype)
        middle = np.where((low < middle) & (middle < high), middle, format.median(cut.low[k], cut.high[k]))
        boxes = Boxes.joined([boxes[~along[k]], cut.divided(np.full(len(cut), k), middle, middle)])
        order = np.concatenate([np.flatnonzero(~along[k]), *[np.flatnonzero(along[k])] * 2])
        along, parents = along[:, order], parents[order]
    return boxes, parents
