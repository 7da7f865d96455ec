"""Reads the cells of an .xlsx file."""

import io
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

from qnetc.core.spec import limits
from qnetc.core.spec.wording import listed
from qnetc.errors import InputError, Place
from qnetc.readers.files import LineRange, decoding, open_archive, read_bytes
from qnetc.readers.tables.text_cells import COMMENT, CellRows, number_columns, trimmed

_MOST_ROWS = 1_048_576  # of a sheet in Excel


def read_workbook(path: Path, part: LineRange, named_at: Place | None) -> CellRows:
    import openpyxl  # slow to import, and seldom needed

    content = read_bytes(path, limits.WORKBOOK_BYTES, named_at)
    with decoding(path), warnings.catch_warnings(action="ignore"):
        open_archive(content, path, limits.WORKBOOK_BYTES).close()
        with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
            sheets = {sheet.title: _cells(sheet, path) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    tables = {title: sheet for title, sheet in sheets.items() if sum(bool(number_columns(r)) for r in sheet[:200]) > 1}
    if len(tables) > 1:
        cause = f"several sheets hold numbers: {listed(tables)}"
        raise InputError(cause, Place(str(path)), "hide the others, or save the one with the table as its own file")
    sheet = max((tables or sheets).values(), key=len, default=[])
    part.check(len(sheet), str(path))
    rows = CellRows(str(path), list)
    for number, cells in enumerate(sheet[: part.last], 1):
        if cells and (comment := COMMENT.match(cells[0])):
            rows.comments.append((number, [cells[0][comment.end() :], *cells[1:]]))
        elif cells and number >= part.first:
            rows.raw.append(cells)
            rows.lines.append(number)
    return rows


def _cells(sheet: Any, path: Path) -> list[list[str]]:
    sheet.reset_dimensions()  # some writers declare a wrong size
    rows: list[list[str]] = []
    size = 0
    for row in sheet.iter_rows(values_only=True):
        size += len(row)
        if size > limits.SAMPLES or len(rows) == _MOST_ROWS:
            raise InputError(f"a sheet passes the limit of {limits.SAMPLES:,} cells", Place(str(path)))
        rows.append(trimmed(["" if value is None else str(value) for value in row]))
    return rows
