"""Arranges numbers into a grid, and finds what is missing, repeated or not finite."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qnetc.core.notes import note, warn
from qnetc.core.spec import limits
from qnetc.core.spec.schema import Grid, Samples
from qnetc.core.spec.wording import listed, quoted
from qnetc.errors import InputError, Place
from qnetc.readers.tables.gaps import NO_GAPS, OFFER_FILL, Gaps, fill, needed_knots

Names = tuple[str, ...]
_Axes = tuple[np.ndarray, ...]
_SPARSEST = 16  # grid points to a sample, past which points that share no lines count as scattered
_SCATTERED = (
    "scattered points in two or three inputs take `interpolation: thin-plate`; "
    "if some columns are outputs, set `inputs` and `outputs`"
)
_REPEATS = "; `ties: jump` reads them as a jump, and `interpolation: smooth` as repeated measurements"


def check_size(inputs: int, outputs: int, points: int, place: Place) -> None:
    if inputs > limits.SAMPLE_INPUTS:
        hint = "choose columns with `inputs` and `outputs`; a matrix needs `layout: matrix`, and bare values `axes`"
        raise InputError(f"{inputs} inputs pass the limit of {limits.SAMPLE_INPUTS} for samples", place, hint)
    if outputs > limits.OUTPUTS:
        raise InputError(f"{outputs} outputs pass the limit of {limits.OUTPUTS:,}", place)
    if points * outputs > limits.SAMPLES:
        raise InputError(f"{points * outputs:,} samples pass the limit of {limits.SAMPLES:,}", place)


@dataclass(frozen=True)
class _Rows:
    """Points and their values, with NaN for one that is absent. `origin` is where each row stood in the table."""

    inputs: Names
    outputs: Names
    points: np.ndarray
    values: np.ndarray
    origin: np.ndarray
    place_in_table: Callable[[int], Place]

    def __len__(self) -> int:
        return len(self.origin)

    def __getitem__(self, chosen: np.ndarray) -> "_Rows":
        return replace(self, points=self.points[chosen], values=self.values[chosen], origin=self.origin[chosen])

    def place(self, row: int) -> Place:
        return self.place_in_table(int(self.origin[row]) if len(self) else 0)

    def knots(self, axes: Sequence[np.ndarray]) -> np.ndarray:
        """[axes, rows]: the position of each row along each axis."""
        return np.array([np.searchsorted(axis, x) for axis, x in zip(axes, self.points.T, strict=True)], np.int32)

    def refuse(self, names: Names, numbers: np.ndarray, faulty: np.ndarray) -> None:
        if faulty.any():
            row, column = map(int, np.unravel_index(faulty.argmax(), faulty.shape))
            value, hint = numbers[row, column], "every sample must be a finite number"
            if numbers is self.values and np.isnan(value):
                hint = f"write a number there, or leave it outside the `domain`; {OFFER_FILL}"
            cause = f"{names[column]} is {value} at {_point(self.inputs, self.points[row])}"
            raise InputError(cause, self.place(row), hint)


def grid_from_rows(
    inputs: Names,
    outputs: Names,
    numbers: np.ndarray,
    place: Callable[[int], Place],
    repeats: bool = False,
    gaps: Gaps = NO_GAPS,
) -> Samples:
    """Each row holds a point and then its values. With `repeats`, there is one input, and every row is kept."""
    points = numbers[:, : len(inputs)] + 0.0  # adding 0 turns -0 into 0
    rows = _Rows(inputs, outputs, points, numbers[:, len(inputs) :], np.arange(len(numbers)), place)
    rows.refuse(inputs, points, ~np.isfinite(points))
    axes = tuple(np.unique(column) for column in points.T)
    _check_lengths(inputs, axes, place(0), gaps)
    if repeats:  # rows at one knot stay in their order, counted from the low end of a table that is sorted either way
        descends = (points[1:] <= points[:-1]).all()
        rows = rows[rows.origin[::-1] if descends else np.argsort(points[:, 0], kind="stable")]
        axes, index = (rows.points[:, 0],), np.arange(len(rows))[None]
    else:
        rows, index = _distinct(rows[np.lexsort(points.T[::-1])]), None
    values = rows.values
    if math.prod(map(len, axes)) != len(rows) or not np.isfinite(values).all():
        index = rows.knots(axes) if index is None else index
        axes, values = (_filled if gaps.fill else _complete_part)(rows, axes, index, gaps)
    return Samples(inputs, outputs, Grid(axes, values.reshape(*map(len, axes), len(outputs))))


def distinct_points(
    inputs: Names, outputs: Names, numbers: np.ndarray, place: Callable[[int], Place], gaps: Gaps
) -> tuple[np.ndarray, np.ndarray]:
    """The points and the values of rows that need fill no grid. Under `gaps.fill`, a value may be NaN."""
    points = numbers[:, : len(inputs)] + 0.0
    rows = _Rows(inputs, outputs, points, numbers[:, len(inputs) :], np.arange(len(numbers)), place)
    rows.refuse(inputs, points, ~np.isfinite(points))
    rows = _distinct(rows[np.lexsort(points.T[::-1])])
    rows.refuse(outputs, rows.values, np.isinf(rows.values) if gaps.fill else ~np.isfinite(rows.values))
    if absent := int(np.isnan(rows.values).sum()):
        note(f"the spline passes over {absent:,} absent value{'s' * (absent > 1)}")
    return rows.points, rows.values


def _distinct(rows: _Rows) -> _Rows:
    """One of the sorted rows for each point. An absent value gives way to one in a repeated row."""
    values, is_new = rows.values, np.concatenate([[True], (rows.points[1:] != rows.points[:-1]).any(axis=1)])
    if is_new.all():
        return rows
    starts, group = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    last = np.append(starts[1:], len(rows)) - 1
    first = np.minimum.reduceat(np.where(np.isnan(values), last[group, None], np.arange(len(rows))[:, None]), starts)
    merged = np.take_along_axis(values, first, axis=0)
    differs = (values != merged[group]) & ~np.isnan(values)
    if len(conflicts := np.flatnonzero(differs.any(axis=1))):
        k = conflicts[np.argmin(rows.origin[conflicts])]
        earlier = first[group[k], np.argmax(differs[k])]
        raise InputError(
            f"this row conflicts with {rows.place(earlier)}: both are at {_point(rows.inputs, rows.points[k])}, "
            f"but give {_point(rows.outputs, values[k])} and {_point(rows.outputs, values[earlier])}",
            rows.place(k),
            "keep one of them, or add the column that tells them apart to `inputs`"
            + _REPEATS * (len(rows.inputs) == 1),
        )
    return replace(rows[starts], values=merged)


def _filled(rows: _Rows, axes: _Axes, index: np.ndarray, gaps: Gaps) -> tuple[_Axes, np.ndarray]:
    rows.refuse(rows.outputs, rows.values, np.isinf(rows.values))
    shape, file = tuple(map(len, axes)), Place(rows.place(0).file.partition(", row ")[0])
    size = math.prod(shape)
    if not gaps.invent:
        cause = "filled points are no samples of the function, so `smoothness` would prove nothing about it"
        raise InputError(cause, file, "use `interpolation`, or remove `missing` and narrow the `domain`")
    if size * len(rows.outputs) > limits.SAMPLES:
        cause = f"filled, the grid passes the limit of {limits.SAMPLES:,} samples ({_share(rows, axes)})"
        raise InputError(cause, file, _rounding_hint(rows, axes) or _SCATTERED)
    # Filling starts along the last axis whose lines lack rows, and learns nothing from lines of one sample.
    lines = [1, *(1 + np.logical_or.accumulate(index[:, 1:] != index[:, :-1]).sum(axis=1))]  # before each axis
    k = max((k for k, length in enumerate(shape) if lines[k + 1] < lines[k] * length), default=0)
    along, alone = rows.inputs[k], 2 * lines[k] > lines[k + 1] and size > 2 * len(rows)
    reorder = "if the rows run along another input, list that one last in `inputs`"
    if alone and size > _SPARSEST * len(rows):
        cause = f"the samples are too scattered to fill along {quoted(along)} ({_share(rows, axes)})"
        raise InputError(cause, file, f"{_SCATTERED}; {reorder}")
    if (empty := np.isnan(rows.values).all(axis=0)).any():
        raise InputError(f"{rows.outputs[int(empty.argmax())]} has no value in any row", file, "choose other `outputs`")
    values = np.full((*shape, len(rows.outputs)), np.nan)
    values[tuple(index)] = rows.values
    absent = np.isnan(values).any(axis=-1)
    first = [axis[k] for axis, k in zip(axes, np.unravel_index(absent.argmax(), shape), strict=True)]
    note(f"{file}: filled {absent.sum():,} of {size:,} grid points, the first at {_point(rows.inputs, first)}")
    if alone:
        warn(f"{file}: most lines along {along} have one sample, which is held all along them; {reorder}")
    if hint := _rounding_hint(rows, axes):
        warn(f"{file}: {hint}")
    fill(axes, values)
    return axes, values


def _complete_part(rows: _Rows, whole: _Axes, index: np.ndarray, gaps: Gaps) -> tuple[_Axes, np.ndarray]:
    """The axes and values of a grid that covers the domain, if all the gaps lie outside that."""
    axes, lost = whole, []
    if gaps.ranges:
        ranges, sound = gaps.ranges(rows.inputs), np.isfinite(rows.values).all(axis=1)
        kept = needed_knots(whole, index, sound, [ranges.get(name) for name in rows.inputs])
        rows = rows[np.logical_and.reduce([knots[k] for knots, k in zip(kept, index, strict=True)])]
        axes = tuple(axis[knots] for axis, knots in zip(whole, kept, strict=True))
        lost = [
            f"{name} = {listed(f'{knot:.7g}' for knot in axis[~knots])}"
            for name, axis, knots in zip(rows.inputs, whole, kept, strict=True)
            if not knots.all()
        ]
    rows.refuse(rows.outputs, rows.values, ~np.isfinite(rows.values))
    if math.prod(map(len, axes)) != len(rows):
        raise _missing_point(rows, axes)
    warn(f"the grid has gaps outside the domain, so it is read without {' and '.join(lost)}")
    return axes, rows.values


def grid_from_axes(
    inputs: Names,
    outputs: Names,
    axes: Sequence[tuple[np.ndarray, Place]],
    values: np.ndarray,
    place: Callable[[int], Place],
    repeats: bool = False,
    gaps: Gaps = NO_GAPS,
) -> Samples:
    """`values` is [*axes, outputs], with each axis in any order. `place` takes an index into the flat values."""
    for name, (axis, where) in zip(inputs, axes, strict=True):
        if not np.isfinite(axis).all():
            raise InputError(f"the axis {quoted(name)} holds {axis[~np.isfinite(axis)][0]}, which is not finite", where)
    if not values.size:
        raise InputError("the table has no values", axes[0][1])
    if repeats or not np.isfinite(values).all():
        points = [column.ravel() for column in np.meshgrid(*(axis for axis, _ in axes), indexing="ij", copy=False)]
        numbers = np.column_stack([*points, values.reshape(-1, len(outputs))])
        return grid_from_rows(inputs, outputs, numbers, lambda row: place(row * len(outputs)), repeats, gaps)
    ascending = []
    for k, (name, (axis, where)) in enumerate(zip(inputs, axes, strict=True)):
        distinct, first, group = np.unique(axis + 0.0, return_index=True, return_inverse=True)
        if len(distinct) < len(axis) and len(differing := np.argwhere(values != values.take(first[group], k))):
            cause = f"{_point([name], [axis[differing[0][k]]])} appears twice on its axis, with conflicting values"
            raise InputError(cause, where, "keep one of them" + _REPEATS * (len(inputs) == 1))
        values = values.take(first, k)
        ascending.append(distinct)
    _check_lengths(inputs, ascending, axes[0][1], gaps)
    return Samples(inputs, outputs, Grid(tuple(ascending), values))


def _point(names: Iterable[str], numbers: Iterable[float]) -> str:
    pairs = list(zip(names, numbers, strict=True))[:12]
    return ", ".join(f"{name} = {repr(float(number)).removesuffix('.0')}" for name, number in pairs)


def _check_lengths(inputs: Names, axes: Sequence[np.ndarray], place: Place, gaps: Gaps) -> None:
    single = [name for name, axis in zip(inputs, axes, strict=True) if len(axis) < 2]
    if single and (len(single) == len(inputs) or not gaps.invent):
        cause = f"the input {quoted(single[0])} needs two or more different values, and has 1"
        raise InputError(cause, place, "add samples, or leave this input out")


def _share(rows: _Rows, axes: _Axes) -> str:
    return f"{len(rows):,} of {' × '.join(str(len(axis)) for axis in axes)} points are present"


def _rounding_hint(rows: _Rows, axes: _Axes) -> str:
    for name, axis in zip(rows.inputs, axes, strict=True):
        close = np.flatnonzero(np.isclose(axis[1:] / 2, axis[:-1] / 2, rtol=1e-7, atol=0))
        if len(close) and len(axis) < len(rows):
            return f"{_point([name, name], axis[close[0] : close[0] + 2])} differ only by rounding: write them alike"
    return ""


def _missing_point(rows: _Rows, axes: _Axes) -> InputError:
    """Compares the sorted points with as many of the full grid's, since that grid may be vast."""
    remaining, expected = np.arange(len(rows) + 1), np.empty((len(rows) + 1, len(axes)))
    for k in reversed(range(len(axes))):
        remaining, index = np.divmod(remaining, len(axes[k]))
        expected[:, k] = axes[k][index]
    gap = int(np.argmax(np.append((expected[:-1] != rows.points).any(axis=1), True)))
    hint = f"add the missing rows, or leave them outside the `domain`; {OFFER_FILL}"
    if math.prod(map(len, axes)) > 2 * len(rows):
        hint = f"{_SCATTERED}; if the grid is only ragged, {OFFER_FILL}"
    where = _point(rows.inputs, expected[gap])
    cause = f"the samples do not fill a grid: {where} is missing, next to this row ({_share(rows, axes)})"
    return InputError(cause, rows.place(max(gap - 1, 0)), _rounding_hint(rows, axes) or hint)
