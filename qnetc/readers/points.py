"""Reads the points at which to run a model."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qnetc.core.notes import warn
from qnetc.core.spec.wording import listed
from qnetc.errors import InputError, Place
from qnetc.readers.files import LineRange
from qnetc.readers.tables.gaps import Gaps
from qnetc.readers.tables.heads import numbered
from qnetc.readers.tables.names import input_columns, suggests_other_order
from qnetc.readers.tables.table import ArrayTable, CellTable, Table, data_columns, load
from qnetc.readers.tables.text_cells import CellRows


def read_points(path: str | os.PathLike[str], columns: int, names: Sequence[str]) -> np.ndarray:
    """[rows, columns] float64, NaN and infinities included: by `names` if the header has them, else in order.

    An empty cell or row is NaN, so that the results line up with the file's rows.
    """
    source = load(Path(path), LineRange())
    if not isinstance(source, CellRows):
        arrays = ArrayTable(source, Place(str(path)))
        return arrays.numbers(_chosen_columns(arrays, columns, names))
    table = CellTable(source, names, gaps=Gaps(fill=True), points=True)
    chosen = _chosen_columns(table, columns, names)
    lines, empty = table.rows.lines[table.start :], _empty_lines(table)
    points = np.insert(table.numbers(chosen, values=chosen), np.searchsorted(lines, empty), np.nan, axis=0)
    if (lacking := np.isnan(points).any(axis=1)).any():
        which = numbered("line", np.sort(lines + empty)[lacking].tolist())
        warn(f"{table.file}: an input has no value in {which}, so the result there is NaN")
    return points


def _chosen_columns(table: Table, count: int, names: Sequence[str]) -> list[int]:
    found = input_columns(names, table.header, table.file)
    if names and None not in found:
        return [column for column in found if column is not None]
    chosen = data_columns(table, count)
    hint = f"name the columns {listed(names)} in a header" if names else ""
    if len(chosen) != count:
        raise InputError(f"the table has {len(chosen)} columns, but the model takes {count}", table.file, hint)
    header = [table.header[column] for column in chosen]
    if not names or not any(header):
        return chosen
    found = input_columns(names, header, table.file)
    if None not in found:
        return [chosen[k] for k in found if k is not None]
    if any(column not in (None, k) for k, column in enumerate(found)) or suggests_other_order(names, header):
        raise InputError("the header does not name all the inputs, and suggests another order", table.file, hint)
    if count > 1:
        pairs = listed(f"{label or 'no name'} as {name}" for label, name in zip(header, names, strict=True))
        warn(f"{table.file}: the header does not name all the inputs, so the columns are taken in order: {pairs}")
    return chosen


def _empty_lines(table: CellTable) -> list[int]:
    """Those that are rows of the table. Above its first numbers, a line with not even a separator is only layout."""
    rows = table.rows
    first, last = rows.lines[table.start], rows.lines[-1]
    head = first if table.header_row is None else rows.lines[table.start - 1]
    shows_no_cells = table.width == 1 or not rows.separator  # as in a sheet
    return [
        line
        for line, text in rows.blanks
        if first < line < last or (head < line < first and (shows_no_cells or text.strip(" ")))
    ]
