"""Tensors of references, and the operators that only move their elements.

The batch axis has length 1 here and stands for every row. An operator that would mix rows is refused, so what holds
for the one row holds for a batch of any size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qnetc.core.program.refusal import OutOfReachError

OPERATORS = ("Identity", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Concat", "Slice", "Split")


@dataclass(frozen=True)
class Tensor:
    array: np.ndarray
    batch: int | None = None  # the axis of the batch, if it has one
    stored: bool = False  # `array` holds the values themselves, not references

    def integers(self) -> list[int]:
        if not self.stored:
            raise OutOfReachError("its shape or axes are computed")
        return [int(n) for n in self.array.ravel()]

    def other_axis(self, axis: int) -> int:
        axis = range(self.array.ndim)[axis]
        if axis == self.batch:
            raise OutOfReachError("it mixes the rows of a batch")
        return axis

    def without(self, array: np.ndarray, axes: Sequence[int]) -> "Tensor":
        """The tensor that is left when some axes are gone."""
        return replace(self, array=array, batch=self.batch and self.batch - sum(a < self.batch for a in axes))


def broadcast(tensors: Sequence[Tensor]) -> tuple[list[np.ndarray], int | None]:
    arrays = np.broadcast_arrays(*(t.array for t in tensors))
    axes = {t.batch + arrays[0].ndim - t.array.ndim for t in tensors if t.batch is not None}
    if len(axes) > 1 or any(arrays[0].shape[axis] != 1 for axis in axes):
        raise OutOfReachError("it mixes the rows of a batch")
    return list(arrays), axes.pop() if axes else None


def reshape(x: Tensor, shape: Sequence[int], allow_zero: bool, fixed_batch: int | None) -> Tensor:
    if min(shape, default=0) < -1:
        raise OutOfReachError("its shape has a size below -1")
    copied = [k for k, n in enumerate(shape) if n == 0 and not allow_zero]
    sizes = [x.array.shape[k] if k in copied else n for k, n in enumerate(shape)]
    if x.batch is None:
        return replace(x, array=x.array.reshape(sizes))
    if x.batch in copied or (x.batch == 0 and sizes[0] == fixed_batch):
        batch = x.batch
    elif -1 in sizes:
        batch = sizes.index(-1)
    else:
        raise OutOfReachError("it mixes the rows of a batch")
    array = x.array.reshape([1 if k == batch else n for k, n in enumerate(sizes)])
    if math.prod(array.shape[:batch]) != math.prod(x.array.shape[: x.batch]):
        raise OutOfReachError("it mixes the rows of a batch")
    return replace(x, array=array, batch=batch)


def flatten(x: Tensor, axis: int) -> Tensor:
    """The axes before `axis` become one, and so do the rest. The batch must be alone in its group."""
    if abs(axis) > x.array.ndim:
        raise OutOfReachError("its axis does not exist")
    before, after = x.array.shape[:axis], x.array.shape[axis:]
    array = x.array.reshape(math.prod(before), math.prod(after))
    batch = None if x.batch is None else int(x.batch >= len(before))
    if batch is not None and array.shape[batch] != 1:
        raise OutOfReachError("it mixes the rows of a batch")
    return replace(x, array=array, batch=batch)


def transpose(x: Tensor, order: Sequence[int] | None) -> Tensor:
    order = list(reversed(range(x.array.ndim)) if order is None else order)
    if sorted(order) != list(range(x.array.ndim)):
        raise OutOfReachError("its order is no permutation of the axes")
    return replace(x, array=x.array.transpose(order), batch=None if x.batch is None else order.index(x.batch))


def squeeze(x: Tensor, axes: Sequence[int] | None) -> Tensor:
    if not axes:
        raise OutOfReachError("without axes, it would drop a batch of one row")
    gone = [x.other_axis(axis) for axis in axes]
    return x.without(x.array.squeeze(tuple(gone)), gone)


def unsqueeze(x: Tensor, axes: Sequence[int]) -> Tensor:
    array = np.expand_dims(x.array, tuple(axes))
    old = [k for k in range(array.ndim) if k not in axes and k - array.ndim not in axes]
    return replace(x, array=array, batch=None if x.batch is None else old[x.batch])


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    if len({part.batch for part in parts}) > 1:
        raise OutOfReachError("it mixes the rows of a batch")
    return replace(parts[0], array=np.concatenate([part.array for part in parts], parts[0].other_axis(axis)))


def sliced(x: Tensor, starts: Sequence[int], ends: Sequence[int], axes: Any = None, steps: Any = None) -> Tensor:
    index = [slice(None)] * x.array.ndim
    axes = [x.other_axis(axis) for axis in (range(len(starts)) if axes is None else axes)]
    if len(set(axes)) < len(axes):
        raise OutOfReachError("it names an axis twice")
    for start, end, axis, step in zip(starts, ends, axes, [1] * len(ends) if steps is None else steps, strict=True):
        if step < 0:
            raise OutOfReachError("it steps backwards")
        index[axis] = slice(start, end, step)
    return replace(x, array=x.array[tuple(index)])


def split(x: Tensor, axis: int, sizes: Sequence[int] | None, count: int) -> list[Tensor]:
    axis = x.other_axis(axis)
    if sizes and (min(sizes) < 0 or sum(sizes) != x.array.shape[axis]):
        raise OutOfReachError("its sizes do not add up to the axis")
    parts = np.split(x.array, np.cumsum(sizes)[:-1] if sizes else count, axis)
    return [replace(x, array=part) for part in parts]


def take(x: Tensor, indices: np.ndarray, axis: int) -> Tensor:
    axis = x.other_axis(axis)
    batch = x.batch if x.batch is None or x.batch < axis else x.batch + indices.ndim - 1
    return replace(x, array=np.asarray(x.array.take(indices, axis)), batch=batch)
