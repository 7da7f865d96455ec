"""A table's columns as numbers, from a file's rows or from arrays."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from qnetc.core.notes import warn
from qnetc.core.spec import limits
from qnetc.core.spec.wording import listed, quoted
from qnetc.errors import InputError, Place
from qnetc.readers.files import LineRange
from qnetc.readers.tables.aligned import Ruler
from qnetc.readers.tables.arrays import Arrays, read_numpy_file, real_array
from qnetc.readers.tables.blocks import (
    touches_previous,
)
from qnetc.readers.tables.delimited import read_delimited
from qnetc.readers.tables.gaps import OFFER_FILL
from qnetc.readers.tables.heads import LIKE_A_NUMBER, clean_name, like_data
from qnetc.readers.tables.outline import MISSING, USE_LINES, Outline
from qnetc.readers.tables.text_cells import CellRows, NumberReader, is_gap, number_columns, trimmed
from qnetc.readers.tables.workbook import UNSAVED_HINT, read_workbook


def load(path: Path, part: LineRange, named_at: Place | None = None) -> CellRows | Arrays:
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return read_numpy_file(path, named_at)
    if suffix in (".xls", ".ods", ".mat", ".parquet", ".h5", ".gz", ".zip", ".json"):
        raise InputError(f"{suffix} files are not read", Place(str(path)), "save the table as CSV, .xlsx or .npy")
    return (read_workbook if suffix in (".xlsx", ".xlsm") else read_delimited)(path, part, named_at)


class ArrayTable:
    def __init__(self, arrays: Arrays, place: Place) -> None:
        self.file, self.arrays = place, list(arrays.values())
        if list(arrays) == [""]:
            matrix = arrays[""][:, None] if arrays[""].ndim == 1 else arrays[""]
            if matrix.ndim != 2 or matrix.shape[1] > max(limits.OUTPUTS + limits.VARIABLES, limits.DIMENSION):
                cause = f"an array of shape {matrix.shape} is not a table with a row for each point"
                raise InputError(cause, place, "for an array of bare values, add `axes`")
            self.arrays = list(matrix.T)
        self.length = max((array.size for array in self.arrays), default=0)
        if not self.length:
            raise InputError("the array is empty", place)
        self.header = [clean_name(name) for name in arrays] if any(arrays) else [""] * len(self.arrays)
        self.columns = list(range(len(self.arrays)))

    def numbers(self, columns: Sequence[int], *, values: Collection[int] = ()) -> np.ndarray:
        if len({self.arrays[k].shape for k in columns}) > 1 or not self.arrays[columns[0]].size:
            shapes = listed(f"{self.header[k]} {self.arrays[k].shape}" for k in columns)
            raise InputError(f"the arrays should have one shape, and not be empty: {shapes}", self.file)
        return np.stack([real_array(self.arrays[k], self.header[k], self.file).ravel() for k in columns], axis=1)

    def place(self, row: int) -> Place:
        return Place(f"{self.file}, row {row + 1}")


class CellTable(Outline):
    @cached_property
    def reader(self) -> NumberReader:
        return NumberReader(self.rows)

    def holds_remarks(self, column: int) -> bool:
        """Whether the column has words, and nothing that could stand for a number."""
        has_words = False
        for row in range(self.start, len(self.rows)):
            cell = "".join(self.rows.cells(row)[column : column + 1])
            if like_data(cell) or LIKE_A_NUMBER.match(cell) or cell.startswith("="):
                return False
            has_words |= any(map(str.isalpha, cell)) and not MISSING.fullmatch(cell)
        return has_words

    def numbers(self, columns: Sequence[int], skip: int = 0, *, values: Collection[int] = ()) -> np.ndarray:
        """These columns as [rows, columns], after the first `skip` rows. Those of `values` may have gaps, as NaN."""
        parts, values = [np.empty((0, len(columns)))], set(values)
        for first, batch in self.rows.batches(self.start + skip):
            if set(map(len, batch)) != {self.width}:
                batch = [self._fitted(cells, row, bool(values)) for row, cells in enumerate(batch, first)]
            by_column: list[Sequence[str]] = list(zip(*batch, strict=True))
            for column in values if self.gaps.allowed else ():
                by_column[column] = ["nan" if is_gap(cell) else cell for cell in by_column[column]]
            read = [self.reader.column(by_column[column], first, column) for column in columns]
            if faults := [(row, column) for column, (_, row) in zip(columns, read, strict=True) if row is not None]:
                row, column = min(faults)
                error = self._not_a_number(first + row, batch[row], column, columns)
                error.hint += f"; {OFFER_FILL}" * (column in values and is_gap(batch[row][column]))
                raise error
            parts.append(np.stack([numbers for numbers, _ in read], axis=1))
        return self.numbers(columns, skip, values=values) if self.reader.settle_marks() else np.concatenate(parts)

    @cached_property
    def _ruler(self) -> Ruler | None:
        rows, has_labels = self.rows, self.matrix and self.label_row is None
        for row in range(self.start + has_labels, len(rows)):
            if len(rows.cells(row)) == self.width == len(ruler := Ruler.of_row(rows.raw[row])):
                return ruler
        if self.matrix:
            labels = self.start if self.label_row is None else self.label_row
            ruler = Ruler.under_labels(rows.raw[labels], rows.raw[self.start + has_labels])
            return ruler if len(ruler) == self.width else None
        return None

    def _fitted(self, cells: list[str], row: int, has_values: bool) -> list[str]:
        rows, cells = self.rows, trimmed(cells)
        if len(cells) == self.width or (len(cells) < self.width and rows.separator != " "):
            return cells + [""] * (self.width - len(cells))
        hint = USE_LINES
        in_block = touches_previous(rows, row) or (row + 1 < len(rows) and touches_previous(rows, row + 1))
        if len(cells) < self.width and has_values and in_block:
            placed = self._ruler.cells(rows.raw[row]) if self._ruler else None
            if placed and self.gaps.allowed:
                warn(f"{self.file}: in rows that lack cells, the others are placed by how they line up")
                return placed
            hint += f"; {OFFER_FILL}" if placed else "; write `nan` for a value that is absent, and add `missing: fill`"
        if rows.separator in " ," and any(re.match(r"[0-9]{3}\b", cell) for cell in cells[1:]):
            hint = f"if {rows.separator!r} also marks thousands, save the numbers without it; {hint}"
        cause = f"this row has {len(cells)} cells, but the table has {self.width} columns"
        raise InputError(cause, rows.place(row), hint)

    def _not_a_number(self, row: int, cells: list[str], column: int, columns: Sequence[int]) -> InputError:
        def label(k: int) -> str:
            return self.header[k] or f"column {k + 1}"

        cell, good = cells[column].strip(), set(number_columns(cells))
        point = ", ".join(f"{label(k)} = {cells[k].strip()}" for k in columns[: limits.SAMPLE_INPUTS] if k in good)
        cause = f"{label(column)} holds {quoted(cell)}, which is not a number" if cell else f"{label(column)} is empty"
        hint = f"write a number there, or choose other columns; {USE_LINES}"
        if re.fullmatch(r"[-+−]?[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]*)?", cell):
            hint = "save the numbers without thousands separators"
        elif cell.startswith("="):
            hint = f"this is a formula with no saved result: {UNSAVED_HINT}"
        elif re.fullmatch(r"\([0-9.,]+\)|[0-9.,]+-", cell):
            hint = f"if it is negative, put a minus sign in front; {USE_LINES}"
        elif cell.endswith("%"):
            hint = "a percentage could mean either of two numbers: save it as a plain one, such as 5 or 0.05"
        elif row == self.start and column == 0 and len(good) == self.width - 1 > 1 and not any(self.header):
            hint = "if the first row and the first column are the two inputs, add `layout: matrix`"
        return InputError(cause + (f", in the row with {point}" if point else ""), self.rows.place(row), hint)


Table = ArrayTable | CellTable


def as_table(source: CellRows | Arrays, place: Place) -> Table:
    return CellTable(source) if isinstance(source, CellRows) else ArrayTable(source, place)


def data_columns(table: Table, fewest: int) -> list[int]:
    """The table's columns, less remarks, and the unnamed row numbers that pandas and R put first."""
    columns = table.columns
    remarks = [k for k in columns if table.holds_remarks(k)] if isinstance(table, CellTable) else []
    if remarks and len(columns) - len(remarks) >= fewest:
        warn(f"{table.file}: skipped the columns of text: {listed(table.header[k] or str(k + 1) for k in remarks)}")
        columns = sorted(set(columns) - set(remarks))
    first, *others = columns
    if len(others) >= fewest and not table.header[first] and all(table.header[column] for column in others):
        index = table.numbers([first])[:, 0]
        if index[0] in (0, 1) and (index == index[0] + np.arange(len(index))).all():
            warn(f"{table.file}: the unnamed first column only numbers the rows, and is skipped")
            return others
    return columns
