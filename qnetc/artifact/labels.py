"""The labels of the arrays in a call: which variable each array is, and whether their axes agree.

pandas, xarray and their like are known by their attributes, so that none is imported.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations
from numbers import Integral
from typing import Any, NamedTuple

from qnetc.core.spec.wording import listed, quoted
from qnetc.errors import InputError
from qnetc.readers.tables.arrays import column_labels
from qnetc.readers.tables.frames import is_labelled
from qnetc.readers.tables.heads import clean_name
from qnetc.readers.tables.names import find_names, input_columns

Columns = list[tuple[Any, Callable[[], Any]]]  # each label, and what fetches its values


def by_variable(arrays: Sequence[Any], named: Mapping[str, Any], names: Sequence[str]) -> Sequence[Any]:
    """The arguments in the order of `names`. A lone array whose columns have no labels is left as it is."""
    given = _keywords(named, names)
    rest = [name for name in names if name not in given]
    is_lone = len(arrays) == 1 and not hasattr(arrays[0], "__torch_function__")  # a tensor has no labels
    if is_lone and rest and (picked := _picked(arrays[0], rest)) is not None:
        arrays = picked
    elif not given:
        return arrays
    elif twice := [name for name in names[: len(arrays)] if name in given]:
        raise InputError(f"the variable {quoted(twice[0])} is given twice", hint=f"the order is {listed(names)}")
    elif len(arrays) < len(rest):
        raise InputError(f"no value is given for {listed(rest[len(arrays) :])}")
    given.update(zip(rest, arrays, strict=True))
    return [given[name] for name in names]


def _keywords(named: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    if all(keyword in names for keyword in named):
        return dict(named)
    given = {}
    for (keyword, value), found in zip(named.items(), find_names(named, names), strict=True):
        if len(found) != 1 or names[found[0]] in given:
            hint = f"its variables are {listed(names)}" if names else "give the coordinates in order"
            raise InputError(f"the model has no variable {quoted(keyword)}", hint=hint)
        given[names[found[0]]] = value
    return given


def _picked(table: Any, names: Sequence[str]) -> list[Any] | None:
    """The columns of these names; or None if the argument is to be read as a plain array."""
    columns = _columns(table, names)
    if columns is None:
        return None
    header = [clean_name(" ".join(map(str, label)) if type(label) is tuple else str(label)) for label, _ in columns]
    found = input_columns(names, header)
    if None not in found:
        return [columns[k][1]() for k in found if k is not None]
    is_numbered = all(isinstance(label, Integral) for label, _ in columns)
    if len(names) > 1 and is_numbered and not isinstance(table, Mapping):
        return None
    if len(names) == 1 and len(getattr(table, "shape", ())) == 2 and not getattr(table, "dtype", None):
        return None  # a function of one variable applies to each cell of a frame
    missing = listed(name for name, column in zip(names, found, strict=True) if column is None)
    hint = "rename them, or pass a plain array to take its columns in order"
    raise InputError(f"no column is named {missing}: there are {listed(header) or 'none'}", hint=hint)


def _columns(table: Any, names: Sequence[str]) -> Columns | None:
    """For one variable, the labels along a series or an xarray array are those of points, and name no column."""
    if (labels := column_labels(table)) is not None:
        labels += list(table.coords) if hasattr(type(table), "data_vars") else []
        columns: Columns = [(label, partial(table.__getitem__, label)) for label in labels]
        levels = [name for name in table.index.names if name and name not in labels] if is_labelled(table) else []
        needed = [level for level in levels if any(find_names(names, [clean_name(str(level))]))]
        return columns + [(level, partial(table.index.get_level_values, level)) for level in needed]
    if isinstance(table, tuple) and hasattr(table, "_fields"):
        return [(label, partial(getattr, table, label)) for label in table._fields]
    if isinstance(table, list) and table and isinstance(table[0], tuple) and hasattr(table[0], "_fields"):
        return [(label, partial(_field, table, label)) for label in table[0]._fields]
    if len(names) > 1 and is_labelled(table):  # one row of a frame
        return [(label, partial(table.iloc.__getitem__, k)) for k, label in enumerate(table.index)]
    if len(names) > 1 and _has_dimensions(table):
        worded = {dim: index for dim, index in table.indexes.items() if dim in table.dims and index.dtype.kind in "OU"}
        naming = (dim for dim, index in worded.items() if any(find_names(names, list(map(str, index)))))
        if (dim := next(naming, table.dims[-1] if table.dims else None)) in worded:
            return [(label, partial(table.isel, {dim: k})) for k, label in enumerate(worded[dim])]
    return None


def _field(records: list[Any], name: str) -> list[Any]:
    return [getattr(record, name, None) for record in records]


def _has_dimensions(array: Any) -> bool:
    return hasattr(type(array), "dims") and hasattr(type(array), "indexes")


class _Axis(NamedTuple):
    name: Any  # None in pandas, which pairs axes by position
    size: int
    labels: Any  # a pandas index, or None


def _axes(array: Any, with_columns: bool) -> list[_Axis]:
    if _has_dimensions(array):
        return [_Axis(dim, size, array.indexes.get(dim)) for dim, size in array.sizes.items()]
    if not is_labelled(array):
        return []
    rows, *columns = (_Axis(None, len(index), index) for index in array.axes)
    return [rows, *(axis if with_columns and axis.size > 1 else axis._replace(labels=None) for axis in columns)]


def require_aligned(arrays: Sequence[Any], broadcast: bool = True) -> None:
    """Arrays are paired by position and the result has no labels, so labels that say otherwise are refused.

    Arrays that are broadcast pair their last axes. Those of a host may be unrelated, so there only leading axes of one
    length are paired, and the columns of frames are not.
    """
    labelled = [axes for array in arrays if (axes := _axes(array, broadcast))]
    for first, second in combinations(labelled, 2):
        for a, b in zip(first[::-1], second[::-1], strict=False) if broadcast else zip(first, second, strict=False):
            if not broadcast and a.size != b.size:
                break
            if None not in (a.name, b.name) and (a.name, a.size) != (b.name, b.size):
                shown = (f"({listed(f'{axis.name}: {axis.size}' for axis in axes)})" for axes in (first, second))
                hint = "line them up with xarray.broadcast(a, b), or pass their .values to pair them by position"
                raise InputError(f"the arrays' dimensions differ: {' and '.join(shown)}", hint=hint)
            if a.labels is not None and b.labels is not None and not a.labels.equals(b.labels):
                what, mend = (f"coordinates of {a.name}", "xarray.align(a, b)") if a.name else ("indexes", "a.align(b)")
                hint = f"line them up with {mend}, or pass their .values to pair them by position"
                raise InputError(f"the arrays' {what} differ, in their labels or in their order", hint=hint)
