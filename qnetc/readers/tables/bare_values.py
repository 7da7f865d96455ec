"""`axes`: values with no column for an input, whose points the spec gives."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from qnetc.core.notes import warn
from qnetc.core.spec.schema import Samples
from qnetc.core.spec.wording import listed
from qnetc.errors import InputError, Place
from qnetc.readers.entries import Data, Entry, Fields
from qnetc.readers.tables.arrays import Arrays, real_array
from qnetc.readers.tables.blocks import blocks, line_ranges
from qnetc.readers.tables.columns import cell_table, chosen_columns, column_names
from qnetc.readers.tables.gaps import Gaps
from qnetc.readers.tables.grids import Names, check_size, grid_from_axes
from qnetc.readers.tables.heads import clean_name
from qnetc.readers.tables.interpolation import keeps_repeats
from qnetc.readers.tables.table import CellTable
from qnetc.readers.tables.text_cells import CellRows


def read_bare_values(source: CellRows | Arrays, place: Place, fields: Fields, gaps: Gaps) -> Samples:
    entries = fields["axes"].mapping("axes", "a mapping of names to lists, or to {from, to}")
    inputs = tuple(entries)
    if not inputs or any(not name or name != clean_name(name) for name in inputs):
        raise fields["axes"].error("axes needs a name, in plain text, for each input")
    check_size(len(inputs), 1, 1, fields["axes"].place)
    listed_axes = [None if isinstance(entry.value, dict) else _listed_axis(entry) for entry in entries.values()]
    lengths = [None if axis is None else len(axis) for axis in listed_axes]
    long_axes = {name: length for name, length in zip(inputs, lengths, strict=True) if length != 1}
    if not long_axes:
        raise fields["axes"].error("some axis needs two or more points")
    table = None
    if isinstance(source, CellRows):
        table = cell_table(source, fields, "outputs", gaps, inputs)
        outputs, values = _bare_table(table, fields, len(long_axes))
        if len(found := blocks(table.rows, table.start)) > 1:
            warn(f"{place}: the blocks at lines {line_ranges(found)} are read as one table; `lines` chooses one")
    else:
        outputs, values = _bare_arrays(source, place, fields, len(inputs))
    check_size(len(inputs), len(outputs), values.size // len(outputs), place)
    sizes = iter(_grid_shape(values.shape[:-1], list(long_axes.values()), tuple(long_axes), fields["axes"]))
    shape = [1 if length == 1 else next(sizes) for length in lengths]
    axes = [
        (_even_axis(entry, length) if axis is None else axis, entry.place)
        for entry, axis, length in zip(entries.values(), listed_axes, shape, strict=True)
    ]
    row_size = values.size // len(values)
    return grid_from_axes(
        inputs,
        outputs,
        axes,
        values.reshape(*shape, len(outputs)),
        lambda flat: table.place(flat // row_size) if table else place,
        keeps_repeats(fields, len(inputs)),
        gaps,
    )


def _bare_table(table: CellTable, fields: Fields, inputs: int) -> tuple[Names, np.ndarray]:
    """Columns are outputs where the spec or a header says so; otherwise they run along the last axis."""
    columns = chosen_columns(fields, "outputs", table.header)
    if not columns and (len(table.columns) == 1 or (inputs == 1 and table.length > 1 and any(table.header))):
        columns = table.columns
    if columns:
        return column_names(table.header, columns, "y", table.file), table.numbers(columns, values=columns)
    return ("y",), table.numbers(table.columns, values=table.columns)[..., None]


def _bare_arrays(arrays: Arrays, place: Place, fields: Fields, inputs: int) -> tuple[Names, np.ndarray]:
    if list(arrays) == [""]:
        values = real_array(arrays[""], "", place)
        values = values if values.ndim == inputs + 1 and len(values) > 1 else values[..., None]
        header = [""] * values.shape[-1]
        columns = chosen_columns(fields, "outputs", header) or list(range(len(header)))
        values = values[..., columns]
    else:
        header, content = [clean_name(name) for name in arrays], list(arrays.values())
        columns = chosen_columns(fields, "outputs", header) or list(range(len(header)))
        if len({content[k].shape for k in columns}) > 1:
            hint = f"choose from {listed(header)} with `outputs`"
            raise InputError("the arrays of values differ in shape", place, hint)
        values = np.stack([real_array(content[k], header[k], place) for k in columns], axis=-1)
    if not values.size:
        raise InputError("the array is empty", place)
    return column_names(header, columns, "y", place), values


def _grid_shape(found: tuple[int, ...], lengths: list[int | None], inputs: Names, entry: Entry) -> list[int]:
    """The length of each axis. Values with fewer dimensions than the grid have the leading axes along their rows."""
    found = tuple(length for length in found if length != 1)
    shape: Sequence[int | None] = lengths
    if len(found) == len(lengths):
        shape = list(found)
    elif 1 <= len(found) < len(lengths):
        folded = len(lengths) - len(found) + 1
        known = math.prod(length for length in lengths[:folded] if length is not None)
        if lengths[:folded].count(None) > 1:
            hint = "list the points of all but one of them"
            raise entry.error(f"the values do not show the lengths of the axes {listed(inputs[:folded])}", hint)
        shape = [found[0] // known if length is None else length for length in lengths[:folded]] + list(found[1:])
    sizes = [length or 0 for length in shape]
    agrees = all(length in (None, size) for length, size in zip(lengths, sizes, strict=True))
    if not agrees or not 1 <= len(found) <= len(lengths) or math.prod(sizes) != math.prod(found):
        expected = " × ".join(f"{length or 'any'} ({name})" for name, length in zip(inputs, lengths, strict=True))
        cause = f"the values are {' × '.join(map(str, found or (1,)))}, but the axes call for {expected}"
        raise entry.error(cause, "the first axis runs down the rows; columns that are outputs go in `outputs`")
    return sizes


def _listed_axis(entry: Entry) -> np.ndarray:
    if isinstance(entry.value, Data):
        axis = real_array(entry.value.content, "", entry.place)
    else:
        axis = np.array([_coordinate(point) for point in entry.sequence("an axis", "a list, or {from, to}")])
    if axis.ndim != 1 or not len(axis):
        raise entry.error("an axis should be a list of numbers")
    return axis


def _even_axis(entry: Entry, length: int) -> np.ndarray:
    ends = entry.fields("an axis", ("from", "to"), required=("from", "to"))
    with np.errstate(all="ignore"):
        return np.linspace(_coordinate(ends["from"]), _coordinate(ends["to"]), length)


def _coordinate(entry: Entry) -> float:
    try:
        return float(entry.number("a point on an axis", {"pi": Fraction(math.pi)}))
    except OverflowError:
        raise entry.error("this point lies beyond the range of float64") from None
