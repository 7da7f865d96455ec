"""Arranges numbers into a grid, and finds what is missing, repeated or not finite."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from qnetc.core.spec import limits
from qnetc.core.spec.schema import Grid, Samples
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place

Names = tuple[str, ...]
_REPEATS = "; `ties: jump` reads them as a jump, and `interpolation: smooth` as repeated measurements"


def check_size(inputs: int, outputs: int, points: int, place: Place) -> None:
    if inputs > limits.SAMPLE_INPUTS:
        hint = "choose columns with `inputs` and `outputs`; a matrix needs `layout: matrix`, and bare values `axes`"
        raise InputError(f"{inputs} inputs pass the limit of {limits.SAMPLE_INPUTS} for samples", place, hint)
    if outputs > limits.OUTPUTS:
        raise InputError(f"{outputs} outputs pass the limit of {limits.OUTPUTS:,}", place)
    if points * outputs > limits.SAMPLES:
        raise InputError(f"{points * outputs:,} samples pass the limit of {limits.SAMPLES:,}", place)


def grid_from_rows(
    inputs: Names, outputs: Names, rows: np.ndarray, place: Callable[[int], Place], repeats: bool = False
) -> Samples:
    """Each row holds a point and then its values. With `repeats`, there is one input, and every row is kept."""
    points, values = rows[:, : len(inputs)] + 0.0, rows[:, len(inputs) :]  # adding 0 turns -0 into 0
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise _not_finite((inputs + outputs)[column], rows[row, column], inputs, points[row], place(row))
    if repeats:
        return _with_repeats(inputs, outputs, points[:, 0], values, place(0))
    order = np.lexsort(points.T[::-1])
    points, values = points[order], values[order]
    repeated = (points[1:] == points[:-1]).all(axis=1)
    conflicts = np.flatnonzero(repeated & (values[1:] != values[:-1]).any(axis=1))
    if len(conflicts):
        k = conflicts[np.argmin(order[conflicts + 1])]
        raise InputError(
            f"this row conflicts with {place(order[k])}: both are at {_point(inputs, points[k])}, but give "
            f"{_point(outputs, values[k + 1])} and {_point(outputs, values[k])}",
            place(order[k + 1]),
            "keep one of them, or add the column that tells them apart to `inputs`" + _REPEATS * (len(inputs) == 1),
        )
    distinct = np.concatenate([[True], ~repeated])
    points, values, order = points[distinct], values[distinct], order[distinct]
    axes = tuple(np.unique(column) for column in points.T)
    for name, axis in zip(inputs, axes, strict=True):
        _check_length(name, axis, place(0))
    if math.prod(map(len, axes)) != len(points):
        raise _missing_point(inputs, axes, points, lambda k: place(order[k]))
    return Samples(inputs, outputs, Grid(axes, values.reshape(*map(len, axes), len(outputs))))


def grid_from_axes(
    inputs: Names,
    outputs: Names,
    axes: Sequence[tuple[np.ndarray, Place]],
    values: np.ndarray,
    place: Callable[[int], Place],
    repeats: bool = False,
) -> Samples:
    """`values` is [*axes, outputs], with each axis in any order. `place` takes an index into the flat values."""
    for name, (axis, where) in zip(inputs, axes, strict=True):
        if not np.isfinite(axis).all():
            raise InputError(f"the axis {quoted(name)} holds {axis[~np.isfinite(axis)][0]}, which is not finite", where)
    if not np.isfinite(values).all():
        flat = int(np.argmin(np.isfinite(values)))
        *index, output = np.unravel_index(flat, values.shape)
        point = [axis[k] for (axis, _), k in zip(axes, index, strict=True)]
        raise _not_finite(outputs[output], values.flat[flat], inputs, point, place(flat))
    if repeats:
        return _with_repeats(inputs, outputs, axes[0][0] + 0.0, values, axes[0][1])
    ascending = []
    for k, (name, (axis, where)) in enumerate(zip(inputs, axes, strict=True)):
        distinct, first, group = np.unique(axis + 0.0, return_index=True, return_inverse=True)
        _check_length(name, distinct, where)
        if len(distinct) < len(axis) and len(differing := np.argwhere(values != values.take(first[group], k))):
            cause = f"{_point([name], [axis[differing[0][k]]])} appears twice on its axis, with conflicting values"
            raise InputError(cause, where, "keep one of them" + _REPEATS * (len(inputs) == 1))
        values = values.take(first, k)
        ascending.append(distinct)
    return Samples(inputs, outputs, Grid(tuple(ascending), values))


def _with_repeats(inputs: Names, outputs: Names, knots: np.ndarray, values: np.ndarray, place: Place) -> Samples:
    """Rows at one knot stay in their order, counted from the low end of a table that is sorted either way."""
    _check_length(inputs[0], np.unique(knots), place)
    order = np.arange(len(knots))[::-1] if (knots[1:] <= knots[:-1]).all() else np.argsort(knots, kind="stable")
    return Samples(inputs, outputs, Grid((knots[order],), values[order]))


def _point(names: Iterable[str], numbers: Iterable[float]) -> str:
    pairs = list(zip(names, numbers, strict=True))[:12]
    return ", ".join(f"{name} = {repr(float(number)).removesuffix('.0')}" for name, number in pairs)


def _not_finite(name: str, value: float, inputs: Names, point: Iterable[float], place: Place) -> InputError:
    return InputError(f"{name} is {value} at {_point(inputs, point)}", place, "every sample must be a finite number")


def _check_length(name: str, axis: np.ndarray, place: Place) -> None:
    if len(axis) < 2:
        cause = f"the input {quoted(name)} needs two or more different values, and has {len(axis)}"
        raise InputError(cause, place, "add samples, or leave this input out")


def _missing_point(
    inputs: Names, axes: Sequence[np.ndarray], points: np.ndarray, place: Callable[[int], Place]
) -> InputError:
    """Compares the sorted points with as many of the full grid's, since that grid may be vast."""
    remaining, expected = np.arange(len(points) + 1), np.empty((len(points) + 1, len(axes)))
    for k in reversed(range(len(axes))):
        remaining, index = np.divmod(remaining, len(axes[k]))
        expected[:, k] = axes[k][index]
    gap = int(np.argmax(np.append((expected[:-1] != points).any(axis=1), True)))
    size = math.prod(map(len, axes))
    hint = "add the missing rows"
    if size > 2 * len(points):
        hint = "scattered points must be resampled onto a grid; if some columns are outputs, set `inputs` and `outputs`"
    for name, axis in zip(inputs, axes, strict=True):
        close = np.flatnonzero(np.isclose(axis[1:] / 2, axis[:-1] / 2, rtol=1e-7, atol=0))
        if len(close) and len(axis) < len(points):
            hint = f"{_point([name, name], axis[close[0] : close[0] + 2])} differ only by rounding: write them alike"
    cause = (
        f"the samples do not fill a grid: {_point(inputs, expected[gap])} is missing, next to this row "
        f"({len(points):,} of {' × '.join(str(len(axis)) for axis in axes)} points are present)"
    )
    return InputError(cause, place(max(gap - 1, 0)), hint)
