"""An atlas from the boxes that a guide has chosen. They must cover every float of the domain."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qnetc.core.numerics import taylor
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.atlas import Atlas, Axis, BadProposalError
from qnetc.core.targets.coupled.formulas import CoupledFormulas
from qnetc.errors import InputError

_MOST_BYTES = 150e6


@dataclass(frozen=True)
class Leaves:
    """Boxes with the formulas' models on them."""

    boxes: Boxes
    models: list[TaylorModel]
    guesses: set[str]

    @classmethod
    def of(cls, formulas: CoupledFormulas, boxes: Boxes) -> "Leaves":
        return cls(boxes, *formulas.models(boxes))

    def __getitem__(self, which: Any) -> "Leaves":
        return Leaves(self.boxes[which], tm.taken(self.models, which), self.guesses)

    def dense(self, order: int) -> np.ndarray:
        """The coefficients, as an atlas holds them."""
        d, boxes = len(self.boxes.low), self.boxes
        coefficients = np.zeros((len(self.models), *[order + 1] * d, len(boxes)), boxes.format.work)
        for own, model in zip(coefficients, self.models, strict=True):
            for key, c in model.polynomial.items():
                own[(*taylor.exponents_of(key), *[0] * d)[:d]] = c
        return coefficients


def assembled(formulas: CoupledFormulas, leaves: list[Leaves]) -> Atlas:
    """Every cut runs across the whole domain. A cell of that grid takes the polynomial of the box that holds it."""
    boxes, format = Boxes.joined([own.boxes for own in leaves]), formulas.domain.format
    coefficients = np.concatenate([own.dense(formulas.order) for own in leaves], axis=-1)
    axes, spans = [], []
    for low, high in zip(boxes.low, boxes.high, strict=True):
        starts, ends = np.unique(low), np.unique(high)
        if len(starts) != len(ends):
            raise BadProposalError("the boxes do not lie on one grid")
        axes.append(Axis.of(starts, ends, format))
        spans.append(map(slice, np.searchsorted(starts, low), np.searchsorted(ends, high) + 1))
    owners = np.full([len(axis.starts) for axis in axes], len(boxes))
    if owners.size * coefficients[..., 0].nbytes > _MOST_BYTES:
        raise InputError(
            "the target has too much detail: its cells pass the limit of 150 MB", hint="loosen the tolerance"
        )
    for leaf, span in enumerate(zip(*spans, strict=True)):
        owners[span] = leaf
    for axis, (low,), (high,) in zip(axes, formulas.domain.low, formulas.domain.high, strict=True):
        has_gap = (format.count_between(axis.ends[:-1], axis.starts[1:]) > 1).any()
        if has_gap or axis.starts[0] > low or axis.ends[-1] < high or (owners == len(boxes)).any():
            raise BadProposalError("the boxes do not cover the domain")
    owner, cells = owners.ravel(), np.indices(owners.shape).reshape(len(axes), -1)
    errors = np.hstack([[model.error for model in own.models] for own in leaves])
    remainder = (errors + taylor.shift_rounding(coefficients, format.work_eps)) * UP
    moved = coefficients.take(owner, axis=-1)
    for k, (axis, cell) in enumerate(zip(axes, cells, strict=True)):
        if not ((boxes.low[k, owner] <= axis.starts[cell]) & (axis.ends[cell] <= boxes.high[k, owner])).all():
            raise BadProposalError("a cell of the grid lies in no one box")
        radius = np.where(boxes.low[k] < boxes.high[k], boxes.radius[k], 1)[owner]
        taylor.shift(moved, k + 1, (axis.centres[cell] - boxes.centre[k, owner]) / radius, axis.radii[cell] / radius)
    breaks = formulas.breaks[0].astype(float) if len(axes) == 1 else np.empty(0)
    return Atlas(format, axes, moved, remainder[:, owner], breaks=breaks)
