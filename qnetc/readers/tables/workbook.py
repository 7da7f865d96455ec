"""Reads the cells of an .xlsx file."""

import io
import re
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from qnetc.core.notes import warn
from qnetc.core.spec import limits
from qnetc.core.spec.wording import listed
from qnetc.errors import InputError, Place
from qnetc.readers.files import LineRange, decoding, open_archive, read_bytes
from qnetc.readers.tables.heads import note_skipped, numbered
from qnetc.readers.tables.text_cells import COMMENT, CellRows, number_columns, trimmed

_MOST_ROWS = 1_048_576  # of a sheet in Excel
_NO_RESULT = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f\b[^<>]*/>)(?!<(?:\w+:)?v>[^<])")  # in a sheet's XML
_HIDDEN = re.compile(rb"""hidden\s*=\s*["'][1t]""")
UNSAVED_HINT = "open the file in a spreadsheet program, and save it there"


def read_workbook(path: Path, part: LineRange, named_at: Place | None) -> CellRows:
    import openpyxl  # slow to import, and seldom needed

    content = read_bytes(path, limits.WORKBOOK_BYTES, named_at)
    with decoding(path), warnings.catch_warnings(action="ignore"):
        with open_archive(content, path, limits.WORKBOOK_BYTES) as archive:
            may_lack_results = any(_NO_RESULT.search(archive.read(name)) for name in archive.namelist())
        with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
            sheets = {sheet.title: _cells(sheet, path) for sheet in book.worksheets if sheet.sheet_state == "visible"}
            if hidden := [sheet.title for sheet in book.worksheets if sheet.title not in sheets]:
                warn(f"{path}: skipped the hidden sheets {listed(hidden)}")
            paths = {title: book[title]._worksheet_path for title in sheets}
            with open_archive(content, path, limits.WORKBOOK_BYTES) as archive:
                out_of_sight = {title: _hidden_parts(archive.read(paths[title])) for title in sheets}
            if may_lack_results:
                with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True)) as formulas:
                    for title, rows_of_cells in sheets.items():
                        _show_unsaved(rows_of_cells, book[title], formulas[title])
    tables = {title: sheet for title, sheet in sheets.items() if sum(bool(number_columns(r)) for r in sheet[:200]) > 1}
    if len(tables) > 1:
        cause = f"several sheets hold numbers: {listed(tables)}"
        raise InputError(cause, Place(str(path)), "hide the others, or save the one with the table as its own file")
    title = max(tables or sheets, key=lambda title: len(sheets[title]), default="")
    sheet = sheets.get(title, [])
    part.check(len(sheet), str(path))
    rows = CellRows(str(path), list)
    unsaved: list[tuple[int, list[str] | str]] = []
    for number, cells in enumerate(sheet[: part.last], 1):
        if cells and (comment := COMMENT.match(cells[0])):
            rows.comments.append((number, [cells[0][comment.end() :], *cells[1:]]))
        elif cells and number >= part.first and all(cell.startswith("=") for cell in cells if cell):
            unsaved.append((number, cells))
        elif cells and number >= part.first:
            rows.raw.append(cells)
            rows.lines.append(number)
        elif not cells:
            rows.blanks.append((number, ""))
    if unsaved and not tables:
        raise InputError("this row's formulas have no saved result", Place(str(path), unsaved[0][0]), UNSAVED_HINT)
    note_skipped(rows, unsaved, f"where formulas have no saved result ({UNSAVED_HINT})")
    if title:
        _warn_of_hidden(rows, *out_of_sight[title])
    return rows


def _hidden_parts(xml: bytes) -> tuple[set[int], list[range]]:
    """The hidden rows and runs of columns of a sheet, counted from 1. openpyxl's read-only sheets do not tell them."""
    rows, columns, number = set(), [], 0
    for _, element in iterparse(io.BytesIO(xml)) if _HIDDEN.search(xml) else ():
        tag, is_hidden = element.tag.rpartition("}")[2], element.get("hidden") in ("1", "true")
        if tag == "row":
            number = int(element.get("r", number + 1))
            rows.update([number] * is_hidden)
            element.clear()
        elif tag == "col" and is_hidden:
            columns.append(range(int(element.attrib["min"]), int(element.attrib["max"]) + 1))
    return rows, columns


def _warn_of_hidden(rows: CellRows, hidden_rows: set[int], hidden_columns: list[range]) -> None:
    """Whether the user meant to leave them out cannot be known. They are read, as a sheet's formulas read them."""
    from openpyxl.utils import get_column_letter

    if lines := [line for line in rows.lines if line in hidden_rows]:
        warn(
            f"{rows.file}: what is hidden or filtered out is read too: {numbered('row', lines)}; delete it if unwanted"
        )
    filled = {k for cells in rows.raw for k, cell in enumerate(cells, 1) if cell} if hidden_columns else ()
    if letters := [get_column_letter(k) for k in sorted(filled) if any(k in run for run in hidden_columns)]:
        which = f"column{'s' * (len(letters) > 1)} {listed(letters)}"
        warn(f"{rows.file}: what is hidden counts too: {which}; delete it if unwanted")


def _show_unsaved(rows: list[list[str]], results: Any, formulas: Any) -> None:
    """Puts each formula that has no result in its cell. An empty text is a result."""
    formulas.reset_dimensions()
    for cells, result_row, formula_row in zip(rows, results.iter_rows(), formulas.iter_rows(), strict=True):
        for column, (result, formula) in enumerate(zip(result_row, formula_row, strict=True)):
            if formula.data_type == "f" and result.value is None and result.data_type != "str":
                cells += [""] * (column + 1 - len(cells))
                cells[column] = formula.value if isinstance(formula.value, str) else "=..."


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
