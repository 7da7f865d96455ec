"""Applies a spec's keys for samples to a file or to arrays."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qnetc.core.notes import note
from qnetc.core.spec import limits
from qnetc.core.spec.schema import Samples
from qnetc.core.spec.wording import listed, quoted
from qnetc.errors import InputError, Place
from qnetc.readers.entries import Data, Entry, Fields
from qnetc.readers.files import LineRange
from qnetc.readers.tables.arrays import Arrays, named_arrays, real_array
from qnetc.readers.tables.bare_values import read_bare_values
from qnetc.readers.tables.blocks import listing_blocks
from qnetc.readers.tables.columns import cell_table, column_names, roles_of
from qnetc.readers.tables.frames import frame_columns, frame_matrix, is_labelled, note_unused_index
from qnetc.readers.tables.gaps import Gaps, Ranges, without_single_points
from qnetc.readers.tables.grids import Names, check_size, distinct_points, grid_from_axes, grid_from_rows
from qnetc.readers.tables.heads import clean_name
from qnetc.readers.tables.interpolation import as_interpolated, keeps_repeats
from qnetc.readers.tables.matrix import read_matrix
from qnetc.readers.tables.table import Table, as_table, data_columns, load
from qnetc.readers.tables.text_cells import CellRows

TABLE_KEYS = ("inputs", "outputs", "layout", "axes", "lines", "missing", "ties", "scale")

_LINES = re.compile(r"([0-9]{1,10})?(?: ?(-|–|:|\.\.) ?([0-9]{1,10})?)?")


def read_samples(fields: Fields, folder: Path, ranges: Callable[[Names], Ranges] | None = None) -> Samples:
    """`ranges` gives the ends of the spec's domain, from the inputs' names. Gaps outside it do no harm."""
    gaps = Gaps(_fills(fields), ranges if "domain" in fields else None, invent="smoothness" not in fields)
    samples, rows = _samples_and_rows(fields, folder, gaps)
    source = fields["samples"].value
    axes, values = samples.grid.axes, samples.grid.values
    inputs = [
        f"{_range(name, axis)} at {len(axis):,} points" if len(axis) > 1 else f"{name[:40]} at {axis[0]:.7g}"
        for name, axis in zip(samples.inputs, axes, strict=True)
    ]
    outputs = [_range(name, values[..., k]) for k, name in enumerate(samples.outputs[:6])]
    outputs += [f"and {len(samples.outputs) - 6:,} more"] * (len(samples.outputs) > 6)
    note(
        "read " + (f"{rows:,} rows" if rows else f"{values.size:,} values")
        + (f" of {Path(source).name}" if isinstance(source, str) else "")
        + f": input{'s' * (len(inputs) > 1)} {', '.join(inputs)}; output{'s' * (len(outputs) > 1)} {', '.join(outputs)}"
    )  # fmt: skip
    return as_interpolated(fields, without_single_points(samples, gaps))


def read_points(fields: Fields, folder: Path) -> tuple[Names, Names, np.ndarray, np.ndarray]:
    """Of a long table of scattered points: its inputs and outputs, its distinct points, and their values."""
    if "layout" in fields and fields["layout"].choice("layout", ("long", "matrix")) == "matrix":
        raise fields["layout"].error("a matrix holds no scattered points", "choose another interpolation")
    (source, place), given, gaps = _source(fields, folder), fields["samples"].value, Gaps(_fills(fields))
    if not isinstance(source, CellRows):
        _refuse_keys(fields, ("lines",), "to arrays")
    if isinstance(given, Data) and is_labelled(given.content):
        source, fields = _with_index(given.content, fields, place)
    with listing_blocks(source) if isinstance(source, CellRows) else nullcontext():
        table = cell_table(source, fields, "inputs", gaps) if isinstance(source, CellRows) else as_table(source, place)
        inputs, outputs, names = _roles(table, fields)
        if len(inputs) not in (2, 3):
            hint = "use cubic" if len(inputs) == 1 else "if some columns are outputs, set `inputs` and `outputs`"
            cause = f"thin-plate interpolation needs two or three inputs, and the samples have {len(inputs)}"
            raise fields["interpolation"].error(cause, hint)
        sizes = (table.length, "points", limits.SCATTERED_POINTS), (len(outputs), "outputs", limits.SCATTERED_OUTPUTS)
        for count, what, most in sizes:
            if count > most:
                cause = f"{count:,} {what} pass the limit of {most:,} for a thin-plate spline"
                raise InputError(cause, table.file, "use fewer, or resample the points onto a grid")
        return *names, *distinct_points(*names, table.numbers(inputs + outputs, values=outputs), table.place, gaps)


def _fills(fields: Fields) -> bool:
    return "missing" in fields and fields["missing"].choice("missing", ("fill",)) == "fill"


def _range(name: str, numbers: np.ndarray) -> str:
    return f"{name[:40]} in [{numbers.min():.7g}, {numbers.max():.7g}]"


def _samples_and_rows(fields: Fields, folder: Path, gaps: Gaps) -> tuple[Samples, int | None]:
    layout = fields["layout"].choice("layout", ("long", "matrix")) if "layout" in fields else "long"
    if "axes" in fields:
        _refuse_keys(fields, ("layout", "inputs"), "with `axes`, which is for bare values and names the inputs")
    elif layout == "matrix":
        _refuse_keys(fields, ("inputs", "outputs"), "to a matrix, whose corner cell may name the inputs as a/b")
    source, place = _source(fields, folder)
    with listing_blocks(source) if isinstance(source, CellRows) else nullcontext():
        return _in_layout(layout, source, place, fields, gaps)


def _in_layout(
    layout: str, source: CellRows | Arrays, place: Place, fields: Fields, gaps: Gaps
) -> tuple[Samples, int | None]:
    given = fields["samples"].value
    if not isinstance(source, CellRows):
        _refuse_keys(fields, ("lines",), "to arrays")
    frame = given.content if isinstance(given, Data) and is_labelled(given.content) else None
    if "axes" in fields:
        if frame is not None:
            note_unused_index(frame)
        return read_bare_values(source, place, fields, gaps), None
    if layout == "matrix":
        samples = (None if frame is None else frame_matrix(frame, place, gaps)) or read_matrix(source, place, gaps)
        return samples, len(samples.grid.axes[0])
    if frame is not None:
        source, fields = _with_index(frame, fields, place)
    if not isinstance(source, CellRows) and _differ_in_shape(source, fields):
        return _arrays_with_axes(source, place, fields, gaps), None
    table = cell_table(source, fields, "inputs", gaps) if isinstance(source, CellRows) else as_table(source, place)
    return _long_table(table, fields, gaps), table.length


def _with_index(frame: Any, fields: Fields, place: Place) -> tuple[Arrays, Fields]:
    """An index that tells the rows apart is all the inputs, and the columns are then outputs."""
    named = [part.text("each of `inputs`") for part in fields["inputs"].one_or_more()] if "inputs" in fields else None
    arrays, levels = frame_columns(frame, named, place)
    if named is not None or not levels:
        return arrays, fields
    if not frame.index.is_unique:
        return {name: arrays[name] for name in levels} | arrays, fields
    roles = {"inputs": levels, "outputs": [name for name in arrays if name not in levels]}
    return arrays, {key: Entry([Entry(name, place) for name in names], place) for key, names in roles.items()} | fields


def _refuse_keys(fields: Fields, keys: Sequence[str], reason: str) -> None:
    for key in keys:
        if key in fields:
            raise fields[key].key_error(f"`{key}` does not apply {reason}")


def _source(fields: Fields, folder: Path) -> tuple[CellRows | Arrays, Place]:
    entry = fields["samples"]
    if isinstance(entry.value, Data):
        return named_arrays(entry.value.content, entry.place), entry.place
    if isinstance(entry.value, list):
        _refuse_keys(fields, ("lines",), "to samples written in the spec")
        cells = [
            ["" if cell.value is None else cell.text("a sample") for cell in row.one_or_more()] for row in entry.value
        ]
        return CellRows(entry.place.file, list, "", cells, [row.place.line for row in entry.value]), entry.place
    path = folder / entry.text("samples", "the name of a file")
    part = _line_range(fields["lines"]) if "lines" in fields else LineRange()
    return load(path, part, entry.place), Place(str(path))


def _line_range(entry: Entry) -> LineRange:
    text = "-".join(part.text("lines", "a range such as 13-38") for part in entry.one_or_more())
    match = _LINES.fullmatch(" ".join(text.split()))
    if match and match[2]:
        first, last = int(match[1] or 1), int(match[3]) if match[3] else None
    elif match and match[1]:
        first = last = int(match[1])
    else:
        raise entry.error(f"lines should be a range such as 13-38, not {quoted(text)}")
    if first < 1 or (last is not None and last < first):
        raise entry.error("lines count from 1, and the first may not come after the last")
    return LineRange(first, last, entry.place)


def _roles(table: Table, fields: Fields) -> tuple[list[int], list[int], tuple[Names, Names]]:
    """The columns of the inputs and of the outputs, and the names of both."""
    inputs, outputs = roles_of(fields, table.header)
    if not inputs or not outputs:
        others = sorted(set(data_columns(table, 2)) - {*inputs, *outputs})
        outputs = outputs or others[-1:]
        inputs = inputs or sorted(set(others) - set(outputs))
    if not inputs or not outputs:
        hint = "for a file of bare values, add `axes`"
        raise InputError("the table needs a column for an input and another for an output", table.place(0), hint)
    check_size(len(inputs), len(outputs), table.length, table.file)
    if "inputs" in fields and (unused := sorted(set(table.columns) - {*inputs, *outputs})):
        note(f"{table.file}: columns not used: {listed(table.header[k] or str(k + 1) for k in unused)}")
    names = column_names(table.header, inputs, "x", table.file), column_names(table.header, outputs, "y", table.file)
    return inputs, outputs, names


def _long_table(table: Table, fields: Fields, gaps: Gaps) -> Samples:
    inputs, outputs, names = _roles(table, fields)
    repeats = keeps_repeats(fields, len(inputs))
    samples = grid_from_rows(*names, table.numbers(inputs + outputs, values=outputs), table.place, repeats, gaps)
    return replace(samples, columns=(*inputs, *outputs))


def _differ_in_shape(arrays: Arrays, fields: Fields) -> bool:
    """Whether the arrays that will be used do."""
    content = list(arrays.values())
    if len(content) > 1 and "inputs" in fields and "outputs" in fields:
        inputs, outputs = roles_of(fields, [clean_name(name) for name in arrays])
        content = [content[k] for k in inputs + outputs]
    return len({array.shape for array in content}) > 1


def _arrays_with_axes(arrays: Arrays, place: Place, fields: Fields, gaps: Gaps) -> Samples:
    """Named arrays of different shapes: one vector for each input, and values that are indexed by them in order."""
    header, content = [clean_name(name) for name in arrays], list(arrays.values())
    inputs, outputs = roles_of(fields, header)
    inputs = inputs or [k for k, array in enumerate(content) if array.ndim == 1 and k not in outputs]
    outputs = outputs or [k for k, array in enumerate(content) if array.ndim > 1 and k not in inputs]
    shape = tuple(content[k].size for k in inputs)
    if not inputs or not outputs or any(content[k].shape != shape for k in outputs):
        shapes = listed(f"{name} {array.shape}" for name, array in arrays.items())
        hint = "list the axes in `inputs`, in the order in which they index the values, and the values in `outputs`"
        raise InputError(f"the arrays' shapes do not make a grid: {shapes}", place, hint)
    check_size(len(inputs), len(outputs), math.prod(shape), place)
    axes = [(real_array(content[k], header[k], place).ravel(), place) for k in inputs]
    values = np.stack([real_array(content[k], header[k], place) for k in outputs], axis=-1)
    names = column_names(header, inputs, "x", place), column_names(header, outputs, "y", place)
    return grid_from_axes(*names, axes, values, lambda _: place, keeps_repeats(fields, len(inputs)), gaps)
