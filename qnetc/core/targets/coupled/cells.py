"""Cells on which the Taylor models of a formula are fine enough, and the atlas that they make."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.progress import announce
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.core.targets.coupled import batches
from qnetc.core.targets.coupled.effort import OutOfEffortError
from qnetc.core.targets.coupled.formulas import CoupledFormulas

_AT_ONCE, _MOST_PROBES = 2048, 16
_NEARLY = 8  # times the aim: halving one side should do
_MOST_BYTES = 150e6


@dataclass
class _Leaves:
    boxes: Boxes
    coefficients: np.ndarray  # as in an atlas
    remainder: np.ndarray


def coupled_atlas(formulas: CoupledFormulas, aim: Allowance) -> Atlas:
    """Boxes are halved, each on its own, and every cut then runs across the whole domain."""
    boxes, leaves = formulas.first_boxes(), list[_Leaves]()
    worst = boxes[:1]
    try:
        while len(boxes):
            announce(f"enclosing the target: {sum(len(own.boxes) for own in leaves) + len(boxes):,} cells")
            batch, boxes = boxes[-_AT_ONCE:], boxes[:-_AT_ONCE]
            failed, ratios, along = _refine(formulas, batch, aim, leaves.append)
            if len(failed):
                worst = failed[[int(np.argmax(_depth(failed, formulas.domain) + 1e3 * np.isinf(ratios)))]]
                _probe(formulas, failed[np.isinf(ratios)])
                boxes = _joined([boxes, _halved(failed, along, formulas)])
        return _atlas(formulas, leaves)
    except OutOfEffortError:
        raise formulas.too_hard(worst) from None


def _refine(
    formulas: CoupledFormulas, boxes: Boxes, aim: Allowance, keep: Callable[[_Leaves], None]
) -> tuple[Boxes, np.ndarray, np.ndarray]:
    """Keep the boxes that are fine. For the others, give error over aim, and whether to halve each along each axis.

    The lines through a box's middle cost far less than the box, and tell which of its sides is too long.
    """
    lines = _lines(formulas, boxes, aim, is_estimate=True)
    ratios = lines.max(axis=0)
    if len(hopeful := np.flatnonzero(ratios <= 1)):
        models, assumptions = formulas.models(boxes[hopeful])
        ratios[hopeful] = _ratio(models, aim, boxes)
        is_fine = ratios[hopeful] <= 1
        if is_fine.any():
            fine = boxes[hopeful[is_fine]]
            models = batches.taken(models, is_fine)
            if assumptions and not is_fine.all() and not assumptions <= formulas.assumptions:
                models, assumptions = formulas.models(fine)  # only those of the cells that are kept count
            formulas.assumptions |= assumptions
            keep(_dense(fine, models, formulas.order))
    if len(unknown := hopeful[np.isinf(ratios[hopeful])]):
        lines[:, unknown] = _lines(formulas, boxes[unknown], aim, is_estimate=False)
    along = (lines >= lines.max(axis=0) / 16) | (lines > 64)
    along &= (ratios > _NEARLY) | (lines == lines.max(axis=0))
    along |= lines.max(axis=0) < 2.0**-12
    along &= np.isinf(lines) | np.isfinite(lines).all(axis=0)
    return boxes[ratios > 1], ratios[ratios > 1], along[:, ratios > 1]


def _lines(formulas: CoupledFormulas, boxes: Boxes, aim: Allowance, is_estimate: bool) -> np.ndarray:
    if len(boxes.low) == 1:
        return np.zeros(boxes.low.shape)
    return np.array([_ratio(formulas.along(boxes, k, is_estimate), aim, boxes) for k in range(len(boxes.low))])


def _ratio(models: list[TaylorModel], aim: Allowance, boxes: Boxes) -> np.ndarray:
    """The error over the aim, or over a fraction of a rounding error if that is more. Infinite if it is unknown."""
    ratios = []
    for model in models:
        least, most = np.maximum(np.maximum(model.low, -model.high), 0), np.maximum(-model.low, model.high)
        ratios.append(model.error / np.maximum(aim.at(least), boxes.format.unit / 8 * most))
    return np.nan_to_num(np.max(ratios, axis=0).astype(float), nan=np.inf, posinf=np.inf)


def _dense(boxes: Boxes, models: list[TaylorModel], order: int) -> _Leaves:
    d = len(boxes.low)
    coefficients = np.zeros((len(models), *[order + 1] * d, len(boxes)), boxes.format.work)
    for own, model in zip(coefficients, models, strict=True):
        for key, c in model.polynomial.items():
            own[(*taylor.exponents_of(key), *[0] * d)[:d]] = c
    return _Leaves(boxes, coefficients, np.array([model.error for model in models]))


def _joined(parts: list[Boxes]) -> Boxes:
    return Boxes(np.hstack([own.low for own in parts]), np.hstack([own.high for own in parts]), parts[0].format)


def _depth(boxes: Boxes, domain: Boxes) -> np.ndarray:
    return np.log2(domain.radius / boxes.radius).astype(float).clip(0, 400).sum(axis=0)


def _probe(formulas: CoupledFormulas, boxes: Boxes) -> None:
    """A box that has no model may hold a point that has no value."""
    if len(boxes):
        some = boxes[np.unique(np.linspace(0, len(boxes) - 1, _MOST_PROBES).astype(int))]
        crossed = [np.vstack([a[:1], b[1:]]) for a, b in ((some.low, some.high), (some.high, some.low))]
        formulas.require_values(np.hstack([some.middle().low, some.low, some.high, *crossed]))


def _halved(boxes: Boxes, along: np.ndarray, formulas: CoupledFormulas) -> Boxes:
    """Where a side is cut depends on its ends alone, so that neighbours share their cuts."""
    format, domain = boxes.format, formulas.domain
    is_long = format.count_between(boxes.low, boxes.high) > 1
    if (is_stuck := ~(along & is_long).any(axis=0)).any():
        raise formulas.too_hard(boxes[is_stuck][:1])
    along = along & is_long
    for k in range(len(along)):
        cut, whole = boxes[along[k]], float(domain.radius[k, 0])
        low, high = cut.low[k].astype(float), cut.high[k].astype(float)
        near, far = np.minimum(np.abs(low), np.abs(high)), np.maximum(np.abs(low), np.abs(high))
        toward_zero = np.maximum(far * np.clip(8 * far / whole, 2.0**-16, 0.5), format.tiny)
        mean = np.copysign(np.where(near > 0, np.sqrt(near) * np.sqrt(far), toward_zero), low + high)
        middle = np.where((low < 0) & (high > 0), 0, np.where(far > 4 * near, mean, low / 2 + high / 2))
        middle = middle.astype(format.dtype)
        middle = np.where((low < middle) & (middle < high), middle, format.median(cut.low[k], cut.high[k]))
        boxes = _joined([boxes[~along[k]], cut.divided(np.full(len(cut), k), middle, middle)])
        along = np.hstack([along[:, ~along[k]], along[:, along[k]], along[:, along[k]]])
    return boxes


def _atlas(formulas: CoupledFormulas, leaves: list[_Leaves]) -> Atlas:
    """Each cell of the grid lies in one leaf, whose polynomial is moved to the cell's own t's."""
    boxes, format = _joined([own.boxes for own in leaves]), formulas.domain.format
    coefficients = np.concatenate([own.coefficients for own in leaves], axis=-1)
    axes, spans = [], []
    for low, high in zip(boxes.low, boxes.high, strict=True):
        starts, ends = np.unique(low), np.unique(high)
        axes.append(Axis.of(starts, ends, format))
        spans.append(map(slice, np.searchsorted(starts, low), np.searchsorted(ends, high) + 1))
    owners = np.full([len(axis.starts) for axis in axes], len(boxes))
    if owners.size * coefficients[..., 0].nbytes > _MOST_BYTES:
        raise OutOfEffortError
    for leaf, span in enumerate(zip(*spans, strict=True)):
        owners[span] = leaf
    owner, cells = owners.ravel(), np.indices(owners.shape).reshape(len(axes), -1)
    # Moving a term of degree n costs it at most 12n + 2 roundings, as in `Atlas.dense`.
    weights = 6 * np.indices(coefficients.shape[1:-1]).sum(axis=0)[..., None] + 1
    lost = format.work_eps * (np.abs(coefficients) * weights).sum(axis=tuple(range(1, len(axes) + 1)))
    remainder = (np.hstack([own.remainder for own in leaves]) + lost) * UP
    moved = coefficients.take(owner, axis=-1)
    for k, (axis, cell) in enumerate(zip(axes, cells, strict=True)):
        assert ((boxes.low[k, owner] <= axis.starts[cell]) & (axis.ends[cell] <= boxes.high[k, owner])).all()
        radius = np.where(boxes.low[k] < boxes.high[k], boxes.radius[k], 1)[owner]
        taylor.shift(moved, k + 1, (axis.centres[cell] - boxes.centre[k, owner]) / radius, axis.radii[cell] / radius)
    breaks = formulas.breaks[0].astype(float) if len(axes) == 1 else np.empty(0)
    return Atlas(format, axes, moved, remainder[:, owner], breaks=breaks)
