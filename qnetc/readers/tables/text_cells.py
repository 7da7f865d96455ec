"""Rows of text cells, and the numbers in them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place

# Spreadsheet errors such as #N/A start with the same mark, but they stand for data.
COMMENT = re.compile(r'\s*"?(?:!|#(?!(?:N/A|NV|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)))')
_DECIMAL_COMMA = re.compile(r"\s*[-+−]?[0-9]*,[0-9]+(?:[eE][-+−]?[0-9]+)?\s*")
_FORTRAN_EXPONENT = re.compile(r"(?<=[0-9.])[dD](?=[-+][0-9])")
_THOUSANDS = re.compile(r"\s*[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*")
_BLOCK_ROWS = 4_096


@dataclass
class CellRows:
    """The rows of a file other than blanks and comments. They are split on demand, to spare memory."""

    file: str
    split: Callable[[Any], list[str]]
    separator: str = ""  # of a text file; a space stands for any white space
    raw: list[Any] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    comments: list[tuple[int, list[str] | str]] = field(default_factory=list)  # with their lines

    def __len__(self) -> int:
        return len(self.raw)

    def cells(self, row: int) -> list[str]:
        return trimmed(self.split(self.raw[row]))

    def blocks(self, start: int) -> Iterator[tuple[int, list[list[str]]]]:
        for first in range(start, len(self), _BLOCK_ROWS):
            yield first, list(map(self.split, self.raw[first : first + _BLOCK_ROWS]))

    def place(self, row: int) -> Place:
        raw = self.raw[row]
        return Place(self.file, self.lines[row], 0, raw if isinstance(raw, str) else " | ".join(raw))


def trimmed(cells: Sequence[str]) -> list[str]:
    """The cells without the space around them, and without the empty ones at the end."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def cell_number(cell: str) -> float | None:
    if _DECIMAL_COMMA.fullmatch(cell):
        cell = cell.replace(",", ".")
    try:
        return float(_FORTRAN_EXPONENT.sub("e", cell.replace("−", "-")))
    except ValueError:
        return None


def number_columns(cells: Sequence[str]) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(cells) if cell_number(cell) is not None)


class NumberReader:
    """Converts cells, and watches that one reading of their commas and points fits them all."""

    def __init__(self, rows: CellRows) -> None:
        self.rows = rows
        self.first: dict[str, tuple[int, str]] = {}  # for each mark, the first row and cell that has it
        self.surely_decimal: set[str] = set()
        self.points_look_like_thousands = False

    def column(self, cells: Sequence[str], first_row: int) -> tuple[np.ndarray, int | None]:
        """The numbers, and the position of the first cell that is none."""
        joined = "\0".join(cells)
        for mark in ",.":
            if mark in joined and mark not in self.surely_decimal:
                self._note_mark(mark, cells, first_row)
        try:
            plain = joined.replace(",", ".").split("\0") if "," in joined else cells
            return np.array(list(map(float, plain))).reshape(len(cells)), None
        except ValueError:
            numbers = [cell_number(cell) for cell in cells]
            return np.array(numbers, np.float64), numbers.index(None) if None in numbers else None

    def _note_mark(self, mark: str, cells: Sequence[str], first_row: int) -> None:
        for row, cell in enumerate(cells, first_row):
            if mark in cell:
                self.first.setdefault(mark, (row, cell.strip()))
                if not _THOUSANDS.fullmatch(cell):
                    self.surely_decimal.add(mark)
                    return
        # A column such as 750, 1.000, 1.250 keeps zeros that a decimal fraction would not need.
        if mark == "." and any(mark not in cell for cell in cells):
            self.points_look_like_thousands |= any(mark in cell and cell.rstrip().endswith("0") for cell in cells)

    def refuse_ambiguity(self) -> None:
        hint = "save the numbers with decimal points and no thousands separators"
        if len(self.first) == 2:
            (_, earlier), (row, later) = sorted(self.first.values())
            cause = f"the table mixes commas and points in its numbers: {quoted(earlier)} and {quoted(later)}"
            raise InputError(cause, self.rows.place(row), hint)
        # Semicolons come from places where the comma is the decimal mark.
        doubtful = ("." if self.points_look_like_thousands else "") if self.rows.separator == ";" else ","
        if doubtful in self.first and doubtful not in self.surely_decimal:
            row, cell = self.first[doubtful]
            cause = f"{quoted(cell)} is ambiguous: its {doubtful!r} could mark decimals or thousands"
            raise InputError(cause, self.rows.place(row), hint)
