"""`layout: matrix`: values in two inputs, whose points label the rows and the columns."""

import re

import numpy as np

from qnetc.core.notes import warn
from qnetc.core.spec.schema import Samples
from qnetc.errors import InputError, Place
from qnetc.readers.tables.arrays import Arrays
from qnetc.readers.tables.columns import default_names
from qnetc.readers.tables.gaps import Gaps
from qnetc.readers.tables.grids import check_size, grid_from_axes
from qnetc.readers.tables.heads import clean_name
from qnetc.readers.tables.table import CellTable, as_table
from qnetc.readers.tables.text_cells import CellRows, number_columns


def read_matrix(source: CellRows | Arrays, place: Place, gaps: Gaps) -> Samples:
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
    inputs = names if len(names) == len(set(names) - {""}) == 2 else default_names("x", 2)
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
        warn(f"{table.rows.place(row)}: this row is read as the columns' labels, and its {corner[0]} is skipped")
    elif row < table.start and len(below := [cell for cell in table.rows.cells(row + 1) if cell]) == 1:
        corner = [f"{below[0]}\\{' '.join(corner)}"]  # as pandas writes it: the rows' name is under the columns'
    return " ".join(corner), np.concatenate([number for number, _ in numbers])
