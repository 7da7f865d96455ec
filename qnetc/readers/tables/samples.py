"""Applies a spec's keys for samples to a file or to arrays."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from qnetc.core.notes import note
from qnetc.core.spec import limits
from qnetc.core.spec.schema import Samples
from qnetc.core.spec.wording import listed, quoted, suggestion
from qnetc.errors import InputError, Place
from qnetc.readers.entries import Data, Entry
from qnetc.readers.files import LineRange
from qnetc.readers.tables.arrays import Arrays, named_arrays, real_array
from qnetc.readers.tables.blocks import blocks, line_ranges, listing_blocks
from qnetc.readers.tables.frames import frame_columns, frame_matrix, is_labelled, note_unused_index
from qnetc.readers.tables.gaps import Gaps, Ranges, without_single_points
from qnetc.readers.tables.grids import Names, check_size, grid_from_axes, grid_from_rows
from qnetc.readers.tables.heads import clean_name, find_names
from qnetc.readers.tables.interpolation import as_interpolated, keeps_repeats
from qnetc.readers.tables.table import CellTable, Table, as_table, data_columns, load
from qnetc.readers.tables.text_cells import CellRows, number_columns

TABLE_KEYS = ("inputs", "outputs", "layout", "axes", "lines", "missing", "ties", "scale")

_Fields = dict[str, Entry]
_COLUMN_NUMBER = re.compile(r"[0-9]{1,9}")
_LINES = re.compile(r"([0-9]{1,10})?(?: ?(-|–|:|\.\.) ?([0-9]{1,10})?)?")


def read_samples(fields: _Fields, folder: Path, ranges: Callable[[Names], Ranges] | None = None) -> Samples:
    """`ranges` gives the ends of the spec's domain, from the inputs' names. Gaps outside it do no harm."""
    fill = "missing" in fields and fields["missing"].choice("missing", ("fill",)) == "fill"
    gaps = Gaps(fill, ranges if "domain" in fields else None, invent="smoothness" not in fields)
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


def _range(name: str, numbers: np.ndarray) -> str:
    return f"{name[:40]} in [{numbers.min():.7g}, {numbers.max():.7g}]"


def _samples_and_rows(fields: _Fields, folder: Path, gaps: Gaps) -> tuple[Samples, int | None]:
    layout = fields["layout"].choice("layout", ("long", "matrix")) if "layout" in fields else "long"
    if "axes" in fields:
        _refuse_keys(fields, ("layout", "inputs"), "with `axes`, which is for bare values and names the inputs")
    elif layout == "matrix":
        _refuse_keys(fields, ("inputs", "outputs"), "to a matrix, whose corner cell may name the inputs as a/b")
    source, place = _source(fields, folder)
    with listing_blocks(source) if isinstance(source, CellRows) else nullcontext():
        return _in_layout(layout, source, place, fields, gaps)


def _in_layout(
    layout: str, source: CellRows | Arrays, place: Place, fields: _Fields, gaps: Gaps
) -> tuple[Samples, int | None]:
    given = fields["samples"].value
    if not isinstance(source, CellRows):
        _refuse_keys(fields, ("lines",), "to arrays")
    frame = given.content if isinstance(given, Data) and is_labelled(given.content) else None
    if "axes" in fields:
        if frame is not None:
            note_unused_index(frame)
        return _bare_values(source, place, fields, gaps), None
    if layout == "matrix":
        samples = (None if frame is None else frame_matrix(frame, place, gaps)) or _matrix(source, place, gaps)
        return samples, len(samples.grid.axes[0])
    if frame is not None:
        source, fields = _with_index(frame, fields, place)
    if not isinstance(source, CellRows) and _differ_in_shape(source, fields):
        return _arrays_with_axes(source, place, fields, gaps), None
    table = _cell_table(source, fields, "inputs", gaps) if isinstance(source, CellRows) else as_table(source, place)
    return _long_table(table, fields, gaps), table.length


def _cell_table(rows: CellRows, fields: _Fields, key: str, gaps: Gaps, axes: Names = ()) -> CellTable:
    wanted = _wanted_names(fields) - set(axes)
    return CellTable(rows, wanted, gaps=gaps, keys=lambda header: _chosen_columns(fields, key, header))


def _with_index(frame: Any, fields: _Fields, place: Place) -> tuple[Arrays, _Fields]:
    """An index that tells the rows apart is all the inputs, and the columns are then outputs."""
    named = [part.text("each of `inputs`") for part in fields["inputs"].one_or_more()] if "inputs" in fields else None
    arrays, levels = frame_columns(frame, named, place)
    if named is not None or not levels:
        return arrays, fields
    if not frame.index.is_unique:
        return {name: arrays[name] for name in levels} | arrays, fields
    roles = {"inputs": levels, "outputs": [name for name in arrays if name not in levels]}
    return arrays, {key: Entry([Entry(name, place) for name in names], place) for key, names in roles.items()} | fields


def _refuse_keys(fields: _Fields, keys: Sequence[str], reason: str) -> None:
    for key in keys:
        if key in fields:
            raise fields[key].key_error(f"`{key}` does not apply {reason}")


def _source(fields: _Fields, folder: Path) -> tuple[CellRows | Arrays, Place]:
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


def _wanted_names(fields: _Fields) -> set[str]:
    """The names of columns that the spec uses."""
    columns = [part.value for key in ("inputs", "outputs") if key in fields for part in fields[key].one_or_more()]
    names = {name for name in columns if isinstance(name, str) and not _COLUMN_NUMBER.fullmatch(name)}
    parents = [*fields["checks"].one_or_more()] if "checks" in fields else []
    parents += [fields["smoothness"]] if "smoothness" in fields else []
    by_name = [child for parent in parents if isinstance(parent.value, dict) for child in parent.value.values()]
    for entry in by_name + ([fields["domain"]] if "domain" in fields else []):
        if isinstance(entry.value, dict):
            names.update(entry.value)
    if "scale" in fields and isinstance(fields["scale"].value, dict):
        names.update(name for name in fields["scale"].value if not _COLUMN_NUMBER.fullmatch(name))
    return names


def _default_names(letter: str, count: int) -> Names:
    return (letter,) if count == 1 else tuple(f"{letter}{k + 1}" for k in range(count))


def _names(header: Sequence[str], columns: Sequence[int], letter: str, place: Place) -> Names:
    defaults = _default_names(letter, len(columns))
    names = tuple(header[column] or default for column, default in zip(columns, defaults, strict=True))
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} columns are named {quoted(name)}", place, "give each its own name")
    return names


def _chosen_columns(fields: _Fields, key: str, header: Sequence[str]) -> list[int]:
    if key not in fields:
        return []
    parts = fields[key].one_or_more()
    if not 1 <= len(parts) <= limits.OUTPUTS:
        raise fields[key].error(f"`{key}` should list from 1 column to the limit of {limits.OUTPUTS:,}")
    columns: list[int] = []
    words = [part.text(f"each of `{key}`", "a column's name or number") for part in parts]
    for part, word, named in zip(parts, words, find_names(words, header), strict=True):
        matches = set(named)
        if _COLUMN_NUMBER.fullmatch(word) and 1 <= int(word) <= len(header):
            matches.add(int(word) - 1)
        if len(matches) > 1:
            raise part.error(f"{quoted(word)} could mean columns {listed(str(k + 1) for k in sorted(matches))}")
        if not matches:
            hint = f"give a column's number, from 1 to {len(header)}"
            if any(header) and not _COLUMN_NUMBER.fullmatch(word):
                hint = suggestion(word, [name for name in header if name])
            raise part.error(f"the table has no column {quoted(word)}", hint)
        if matches & set(columns):
            raise part.error(f"`{key}` lists the column {quoted(word)} twice")
        columns.append(matches.pop())
    return columns


def _roles(fields: _Fields, header: Sequence[str]) -> tuple[list[int], list[int]]:
    inputs, outputs = _chosen_columns(fields, "inputs", header), _chosen_columns(fields, "outputs", header)
    if both := set(inputs) & set(outputs):
        raise fields["outputs"].error(f"column {min(both) + 1} is both an input and an output")
    return inputs, outputs


def _long_table(table: Table, fields: _Fields, gaps: Gaps) -> Samples:
    inputs, outputs = _roles(fields, table.header)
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
    names = _names(table.header, inputs, "x", table.file), _names(table.header, outputs, "y", table.file)
    repeats = keeps_repeats(fields, len(inputs))
    samples = grid_from_rows(*names, table.numbers(inputs + outputs, values=outputs), table.place, repeats, gaps)
    return replace(samples, columns=(*inputs, *outputs))


def _matrix(source: CellRows | Arrays, place: Place, gaps: Gaps) -> Samples:
    table = CellTable(source, matrix=True, gaps=gaps) if isinstance(source, CellRows) else as_table(source, place)
    skip = int(not isinstance(table, CellTable) or table.label_row is None)
    if table.length - skip < 1 or len(table.columns) < 2:
        raise InputError("a matrix needs rows and columns besides its labels", table.place(0))
    check_size(2, 1, (table.length - skip) * (len(table.columns) - 1), place)
    if isinstance(table, CellTable):
        corner, labels = _first_row_of_matrix(table)
        body = table.numbers(table.columns, skip, values=table.columns[1:])
        if table.reader.thousands:
            corner, labels = _first_row_of_matrix(table)
    else:
        numbers = table.numbers(table.columns)
        corner, labels, body = "", numbers[0, 1:], numbers[1:]
    names = tuple(
        clean_name(name) for name in re.split(r"\\" if "\\" in corner else r"/(?![^(\[]*[)\]])", corner[:200])
    )
    inputs = names if len(names) == len(set(names) - {""}) == 2 else _default_names("x", 2)
    axes = (body[:, 0], place), (labels, table.place(0))
    return grid_from_axes(
        inputs, ("y",), axes, body[:, 1:, None], lambda flat: table.place(skip + flat // len(labels)), gaps=gaps
    )


def _first_row_of_matrix(table: CellTable) -> tuple[str, np.ndarray]:
    """The text of the corner, and the labels of the columns."""
    row = table.start if table.label_row is None else table.label_row
    cells, count = table.rows.cells(row), len(table.columns) - 1
    if table.rows.separator == " ":  # the corner may be absent, or several words
        corner, labels = cells[:-count], cells[-count:]
    else:
        padded = cells + [""] * (table.width - len(cells))
        corner, labels = [padded[table.columns[0]]], [padded[k] for k in table.columns[1:]] + padded[table.width :]
    numbers = [table.reader.column([label], row, -1) for label in labels]
    if len(labels) != count or any(fault is not None for _, fault in numbers) or number_columns(corner[1:]):
        cause = f"the matrix's first row should hold a corner cell and then {count} numbers, one for each column"
        raise InputError(cause, table.rows.place(row))
    if number_columns(corner) and all(table.header[column] for column in table.columns[1:]):
        cause = "the labels of the matrix's columns should be numbers"
        raise InputError(cause, table.rows.place(table.start - 1), "if this line is a title, leave it out with `lines`")
    if number_columns(corner):
        note(f"{table.rows.place(row)}: this row is read as the columns' labels, and its {corner[0]} is skipped")
    elif row < table.start and len(below := [cell for cell in table.rows.cells(row + 1) if cell]) == 1:
        corner = [f"{below[0]}\\{' '.join(corner)}"]  # as pandas writes it: the rows' name is under the columns'
    return " ".join(corner), np.concatenate([number for number, _ in numbers])


def _differ_in_shape(arrays: Arrays, fields: _Fields) -> bool:
    """Whether the arrays that will be used do."""
    content = list(arrays.values())
    if len(content) > 1 and "inputs" in fields and "outputs" in fields:
        inputs, outputs = _roles(fields, [clean_name(name) for name in arrays])
        content = [content[k] for k in inputs + outputs]
    return len({array.shape for array in content}) > 1


def _arrays_with_axes(arrays: Arrays, place: Place, fields: _Fields, gaps: Gaps) -> Samples:
    """Named arrays of different shapes: one vector for each input, and values that are indexed by them in order."""
    header, content = [clean_name(name) for name in arrays], list(arrays.values())
    inputs, outputs = _roles(fields, header)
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
    names = _names(header, inputs, "x", place), _names(header, outputs, "y", place)
    return grid_from_axes(*names, axes, values, lambda _: place, keeps_repeats(fields, len(inputs)), gaps)


def _bare_values(source: CellRows | Arrays, place: Place, fields: _Fields, gaps: Gaps) -> Samples:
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
        table = _cell_table(source, fields, "outputs", gaps, inputs)
        outputs, values = _bare_table(table, fields, len(long_axes))
        if len(found := blocks(table.rows, table.start)) > 1:
            note(f"{place}: the blocks at lines {line_ranges(found)} are read as one table; `lines` chooses one")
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


def _bare_table(table: CellTable, fields: _Fields, inputs: int) -> tuple[Names, np.ndarray]:
    """Columns are outputs where the spec or a header says so; otherwise they run along the last axis."""
    columns = _chosen_columns(fields, "outputs", table.header)
    if not columns and (len(table.columns) == 1 or (inputs == 1 and table.length > 1 and any(table.header))):
        columns = table.columns
    if columns:
        return _names(table.header, columns, "y", table.file), table.numbers(columns, values=columns)
    return ("y",), table.numbers(table.columns, values=table.columns)[..., None]


def _bare_arrays(arrays: Arrays, place: Place, fields: _Fields, inputs: int) -> tuple[Names, np.ndarray]:
    if list(arrays) == [""]:
        values = real_array(arrays[""], "", place)
        values = values if values.ndim == inputs + 1 and len(values) > 1 else values[..., None]
        header = [""] * values.shape[-1]
        columns = _chosen_columns(fields, "outputs", header) or list(range(len(header)))
        values = values[..., columns]
    else:
        header, content = [clean_name(name) for name in arrays], list(arrays.values())
        columns = _chosen_columns(fields, "outputs", header) or list(range(len(header)))
        if len({content[k].shape for k in columns}) > 1:
            hint = f"choose from {listed(header)} with `outputs`"
            raise InputError("the arrays of values differ in shape", place, hint)
        values = np.stack([real_array(content[k], header[k], place) for k in columns], axis=-1)
    if not values.size:
        raise InputError("the array is empty", place)
    return _names(header, columns, "y", place), values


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
