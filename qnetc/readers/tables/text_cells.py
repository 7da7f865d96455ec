"""Rows of text cells, and the numbers in them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import Any

import numpy as np

from qnetc.core.notes import note, warn
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError, Place

# Spreadsheet errors such as #N/A start with the same mark, but they stand for data.
COMMENT = re.compile(r'\s*"?(?:!|#(?!(?:N/A|NV|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)))')
_TO_ASCII = str.maketrans(dict.fromkeys("−–—‐‑‒﹣－", "-") | {"．": ".", "＋": "+"})
_CURRENCY = re.compile(r"^([-+]?)[$€£¥]\s?|\s?[$€£¥]$")
_FORTRAN_EXPONENT = re.compile(r"(?<=[0-9.])[dD](?=[-+]?[0-9])")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # or decimals
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,'’ \xa0\u2009\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]*)?")
_GAP = re.compile(r"|n/?a|<na>|\.nan|n\.[ad]\.|null|none|missing|\?+|[-–—]+|#[A-Z/0]{2,}[!?]?", re.IGNORECASE)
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
    rules: list[tuple[int, list[str] | str]] = field(default_factory=list)  # of dashes, likewise
    blanks: list[tuple[int, str]] = field(default_factory=list)  # likewise; they may hold separators and quotes

    def __len__(self) -> int:
        return len(self.raw)

    def cells(self, row: int) -> list[str]:
        return trimmed(self.split(self.raw[row]))

    def batches(self, start: int) -> Iterator[tuple[int, list[list[str]]]]:
        for first in range(start, len(self), _BLOCK_ROWS):
            yield first, list(map(self.split, self.raw[first : first + _BLOCK_ROWS]))

    def cut(self, end: int) -> "CellRows":
        return self if end == len(self) else replace(self, raw=self.raw[:end], lines=self.lines[:end])

    def place(self, row: int) -> Place:
        raw = self.raw[row]
        return Place(self.file, self.lines[row], 0, raw if isinstance(raw, str) else " | ".join(raw))


def trimmed(cells: Sequence[str]) -> list[str]:
    """The cells without the space around them, and without the empty ones at the end."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _bare(cell: str) -> str:
    """With ASCII signs, and no currency sign."""
    return _CURRENCY.sub(r"\1", cell.strip().translate(_TO_ASCII))


def _thousands_mark(bare: str) -> str:
    """The mark in 1 000, 1,000.5 or 1.000.000, which can be no decimal mark."""
    grouped = _GROUPED.fullmatch(bare)
    return grouped[1] if grouped and not _THOUSANDS.fullmatch(bare) else ""


def cell_number(cell: str) -> float | None:
    cell = _bare(cell)
    if mark := _thousands_mark(cell):
        cell = cell.replace(mark, "")
    try:
        return float(_FORTRAN_EXPONENT.sub("e", cell.replace(",", ".")))
    except ValueError:
        return None


def is_gap(cell: str) -> bool:
    """Whether the cell is empty, or says that it has no value."""
    return bool(_GAP.fullmatch(cell.strip()))


def number_columns(cells: Sequence[str]) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(cells) if cell_number(cell) is not None)


class NumberReader:
    """Converts cells, and watches that one reading of their commas and points fits them all."""

    def __init__(self, rows: CellRows) -> None:
        self.rows = rows
        self.first: dict[str, tuple[int, str]] = {}  # for each mark, the first row and cell that has it
        self.surely_decimal: set[str] = set()
        self.surely_thousands: set[str] = set()
        self.columns: dict[str, set[int]] = {",": set(), ".": set()}  # where each mark was met
        self.points_look_like_thousands = False
        self.thousands = ""  # the mark to leave out, once that is settled

    def column(self, cells: Sequence[str], first_row: int, column: int) -> tuple[np.ndarray, int | None]:
        """The numbers, and the position of the first cell that is none."""
        if self.thousands:
            cells = [cell.replace(self.thousands, "") for cell in cells]
        joined = "\0".join(cells)
        for mark in filter(joined.__contains__, ",."):
            self.columns[mark].add(column)
            if mark not in self.surely_decimal:
                self._weigh_mark(mark, cells, first_row)
        try:
            plain = joined.replace(",", ".").split("\0") if "," in joined else cells
            return np.array(list(map(float, plain))).reshape(len(cells)), None
        except ValueError:
            if any(sign in joined for sign in "$€£¥"):
                note(f"{self.rows.file}: the currency signs in column {column + 1} are ignored")
            numbers = [cell_number(cell) for cell in cells]
            if "," in joined or "." in joined:
                self.surely_thousands.update(_thousands_mark(_bare(cell)) for cell in cells)
            return np.array(numbers, np.float64), numbers.index(None) if None in numbers else None

    def _weigh_mark(self, mark: str, cells: Sequence[str], first_row: int) -> None:
        self.first.setdefault(mark, next((k, cell.strip()) for k, cell in enumerate(cells, first_row) if mark in cell))
        for cell in filterfalse(_THOUSANDS.fullmatch, map(str.strip, cells)):
            if mark in cell and not ((grouped := _GROUPED.fullmatch(_bare(cell))) and grouped[1] == mark):
                self.surely_decimal.add(mark)
                return
        # A column such as 750, 1.000, 1.250 keeps zeros that a decimal fraction would not need.
        if mark == "." and any(mark not in cell for cell in cells):
            self.points_look_like_thousands |= any(mark in cell and cell.rstrip().endswith("0") for cell in cells)

    def settle_marks(self) -> bool:
        """Refuses or notes what is ambiguous. True if the cells must be read again, as a mark stands for thousands."""
        if self.thousands or not self.first:
            return False
        hint = "save the numbers with decimal points and no thousands separators"
        undecided = set(self.first) - self.surely_decimal
        apart = bool(self.surely_decimal) and not self.columns[","] & self.columns["."]
        if len(marks := undecided if apart else undecided & self.surely_thousands) == 1:
            (self.thousands,) = marks
            row, cell = self.first[self.thousands]
            warn(f"{self.rows.place(row)}: {self.thousands!r} is read as marking thousands, as in {quoted(cell)}")
            return True
        if len(self.first) == 2:
            (_, earlier), (row, later) = sorted(self.first.values())
            cause = f"the table mixes commas and points in its numbers: {quoted(earlier)} and {quoted(later)}"
            raise InputError(cause, self.rows.place(row), hint)
        ((mark, (row, cell)),) = self.first.items()
        if mark in self.surely_decimal and mark in self.surely_thousands:
            raise InputError(f"{mark!r} marks thousands in some numbers and decimals in others", Place(self.rows.file))
        if not undecided:
            return False
        # Semicolons come from places where the comma is the decimal mark.
        if (mark == "." and self.points_look_like_thousands) if self.rows.separator == ";" else mark == ",":
            cause = f"{quoted(cell)} is ambiguous: its {mark!r} could mark decimals or thousands"
            raise InputError(cause, self.rows.place(row), hint)
        if self.points_look_like_thousands or self.rows.separator not in ("", ","):
            reading = f"{quoted(cell)} is read as {cell_number(cell):g}"
            warn(f"{self.rows.place(row)}: {reading}; if {mark!r} marks thousands in this table, remove it")
        return False
