"""An atlas from the boxes that a guide has chosen. They must cover every float of the domain."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qnetc.core.numerics import taylor
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.atlas import Atlas, Axis, BadProposalError, Tree
from qnetc.core.targets.coupled.formulas import CoupledFormulas
from qnetc.errors import InputError

_MOST_NUMBERS = 30_000_000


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

    @property
    def powers(self) -> dict[int, tuple[int, ...]]:
        d = len(self.boxes.low)
        return {key: (*taylor.exponents_of(key), *[0] * d)[:d] for model in self.models for key in model.polynomial}

    def dense(self, degrees: np.ndarray) -> np.ndarray:
        """The coefficients, as an atlas holds them."""
        coefficients = np.zeros((len(self.models), *(degrees + 1), len(self.boxes)), self.boxes.format.work)
        powers = self.powers
        for own, model in zip(coefficients, self.models, strict=True):
            for key, c in model.polynomial.items():
                own[powers[key]] = c
        return coefficients


def assembled(formulas: CoupledFormulas, leaves: list[Leaves]) -> Atlas:
    boxes, format = Boxes.joined([own.boxes for own in leaves]), formulas.domain.format
    powers = np.array([power for own in leaves for power in own.powers.values()])
    degrees = np.maximum(powers.max(axis=0), 1)
    axes = [_grid_along(low, high, format) for low, high in zip(boxes.low, boxes.high, strict=True)]
    numbers = len(boxes) * len(formulas.formulas) * math.prod((degrees + 1).tolist())
    if max(numbers, math.prod(len(axis.starts) for axis in axes)) > _MOST_NUMBERS:
        cause = f"the target has too much detail: its cells pass the limit of {_MOST_NUMBERS:,} numbers"
        raise InputError(cause, hint="loosen the tolerance")
    owners = _owners(boxes, axes, formulas.domain)
    coefficients = np.concatenate([own.dense(degrees) for own in leaves], axis=-1)
    errors = np.hstack([[model.error for model in own.models] for own in leaves])
    if len(axes) == 1:  # each box is then a cell of the grid
        if len(set(owners)) < len(owners):
            raise BadProposalError("the boxes overlap")
        return Atlas(
            format, axes, coefficients[..., owners], errors[:, owners], breaks=formulas.breaks[0].astype(float)
        )
    cells = [Axis.of(low, high, format) for low, high in zip(boxes.low, boxes.high, strict=True)]
    return Tree(format, axes, coefficients, errors, cells=cells, owners=owners, degree=int(powers.sum(axis=1).max()))


def _grid_along(low: np.ndarray, high: np.ndarray, format: Format) -> Axis:
    starts, ends = np.unique(low), np.unique(high)
    if len(starts) != len(ends):
        raise BadProposalError("the boxes do not lie on one grid")
    return Axis.of(starts, ends, format)


def _owners(boxes: Boxes, axes: list[Axis], domain: Boxes) -> np.ndarray:
    """For each cell of the grid, a box that holds it: its ends are the grid's, from the box's first to its last."""
    owners = np.full([len(axis.starts) for axis in axes], len(boxes), np.int32)
    spans = (
        map(slice, np.searchsorted(axis.starts, low), np.searchsorted(axis.ends, high) + 1)
        for axis, low, high in zip(axes, boxes.low, boxes.high, strict=True)
    )
    for leaf, span in enumerate(zip(*spans, strict=True)):
        owners[span] = leaf
    for axis, (low,), (high,) in zip(axes, domain.low, domain.high, strict=True):
        has_gap = (domain.format.count_between(axis.ends[:-1], axis.starts[1:]) > 1).any()
        if has_gap or axis.starts[0] > low or axis.ends[-1] < high or (owners == len(boxes)).any():
            raise BadProposalError("the boxes do not cover the domain")
    return owners
