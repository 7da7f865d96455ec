"""Finds a table in a file's rows: where it starts and ends, its width and its header. It notes what it skips."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import chain

from qnetc.core.notes import warn
from qnetc.core.spec import limits
from qnetc.errors import InputError, Place
from qnetc.readers.tables.aligned import Ruler
from qnetc.readers.tables.blocks import (
    only_numbers,
    stands_apart,
    stands_for_number,
    stray_ends,
    table_end,
    touches_previous,
)
from qnetc.readers.tables.gaps import NO_GAPS, Gaps
from qnetc.readers.tables.heads import LIKE_A_NUMBER, clean_name, holds_units, is_record, like_data, note_skipped
from qnetc.readers.tables.names import find_names
from qnetc.readers.tables.text_cells import CellRows, number_columns, trimmed

MISSING = re.compile(r"n/?a|n\.a\.|null|none|missing|\?+|#[A-Z/0]{2,}[!?]?", re.IGNORECASE)
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_MOST_HEAD_ROWS = 4
USE_LINES = "if this line is no part of the table, leave it out with `lines: first-last`"


class Outline:
    """`wanted` names help to tell the header from other lines. A `matrix` has labels, not names, in its first row.

    Given the header, `keys` gives the columns that the spec says no row of the table can lack. In a table of `points`,
    a row at either end counts even if it leaves all the wanted columns empty.
    """

    def __init__(
        self,
        rows: CellRows,
        wanted: Collection[str] = (),
        matrix: bool = False,
        gaps: Gaps = NO_GAPS,
        keys: Callable[[list[str]], Sequence[int]] = lambda header: (),
        points: bool = False,
    ) -> None:
        self.rows, self.file, self.wanted, self.gaps, self.matrix = rows, Place(rows.file), wanted, gaps, matrix
        self.start = self._first_typical_row(matrix)
        self.width, typical = len(rows.cells(self.start)), number_columns(rows.cells(self.start)[:200])
        while self.start and self._belongs_to_data(self.start - 1, matrix):
            self.start -= 1
        if matrix or gaps.fill:
            self.width = self._widest(matrix)
        if matrix:  # with gaps, the typical row may be that of the labels, or of totals
            top = (number_columns(rows.cells(row)[:200]) for row in range(self.start, len(rows))[:_MOST_HEAD_ROWS])
            typical = tuple(range(min(chain(typical, *top)), self.width))[:200]
        self.header_row = self._header_row(strict=not matrix)
        self.header = self._commented_header() if self.header_row is None else self._names(rows.raw[self.header_row])
        while points and self.header_row is not None and self._lacks_wanted_cells(self.start - 1):
            self.start -= 1
        end = table_end(rows, self.start, typical, keys(self.header + [""] * (self.width - len(self.header))))
        while points and end < len(rows) and touches_previous(rows, end) and self._lacks_wanted_cells(end):
            end += 1
        note_skipped(rows, list(zip(rows.lines[end:], rows.raw[end:], strict=True)), "below the table")
        self.rows = rows = rows.cut(end)
        self.label_row = self._label_row() if matrix else None
        if self.label_row is not None:
            self.header = []
        self._note_skipped(matrix)
        self.width = max(self.width, len(self.header))
        self.header += [""] * (self.width - len(self.header))
        self.length = len(rows) - self.start
        if self.length * self.width > limits.TABLE_CELLS:
            raise InputError(f"the table passes the limit of {limits.SAMPLES:,} samples", self.file)
        self.columns = self._filled_columns()

    def place(self, row: int) -> Place:
        return self.rows.place(self.start + row)

    def _first_typical_row(self, matrix: bool) -> int:
        """The first row that has its numbers in the same columns as most rows."""
        rows = self.rows
        weights: Counter[tuple[int, ...]] = Counter()
        for row in range(0, len(rows), max(1, len(rows) // 50)):
            columns = number_columns(cells := rows.cells(row)[:200])
            is_setting = len(columns) == 1 < sum(map(bool, cells))  # as in `0.75 Reynolds number`
            is_labels = matrix and not weights.total()
            weights[columns] += len(columns) * (1 if is_setting or is_labels else 100)
        if not weights.total():
            raise InputError("found no row of numbers", self.file, "separate cells by commas, semicolons or spaces")
        typical = weights.most_common(1)[0][0]
        alike = (row for row in range(len(rows)) if number_columns(rows.cells(row)[:200]) == typical)
        first = next(alike)
        return next((row for row in chain([first], alike) if not stands_apart(rows, row)), first)

    def _widest(self, matrix: bool) -> int:
        """Where rows end in gaps, most may be narrower than the table. None is wider than a matrix's labels."""
        rows, width, labels = self.rows, self.width, len(self.rows.cells(self.start))
        if matrix and rows.separator != " ":
            above = (rows.cells(row) for row in range(max(self.start - _MOST_HEAD_ROWS, 0), self.start))
            return max(width, labels, *(len(cells) for cells in above if only_numbers(cells[1:])))
        widths = set()
        for row in range(self.start + matrix, len(rows)):
            cells = rows.cells(row)
            if len(cells) not in widths and (not matrix or len(cells) <= labels + 1) and only_numbers(cells):
                widths.add(len(cells))
        if matrix and widths and (self.gaps.fill or len(widths) > 1):
            widths.add(len(Ruler.under_labels(*rows.raw[self.start : self.start + 2])))
        return max(widths | {width})

    def _is_lone_number(self, row: int) -> bool:
        """Whether this is a count or a setting under a title, as in `142 points`, and no short row of the table."""
        cells, columns = self.rows.cells(row), number_columns(self.rows.cells(row))
        if not columns or self.width == 1 or any(map(MISSING.fullmatch, cells)):
            return False
        if touches_previous(self.rows, row) and only_numbers(above := self.rows.cells(row - 1)[1:]) and len(above) > 1:
            return False
        if self.rows.separator == " ":
            apart = not touches_previous(self.rows, row + 1)
            if not only_numbers(cells):
                heading = self.rows.cells(row - 1) if row else []
                titled = bool(heading) and (len(heading) != self.width or bool(number_columns(heading)))
                is_named = columns == (0,) and cells[1][:1].isalpha() and (titled or len(cells) > 2)
                return len(columns) == 1 and (apart or is_named or len(cells) != self.width)
            most = self.width - 2 if apart else 1 if self.gaps.fill else self.width // 2
            return len(cells) <= max(most, 1)
        titled = row > 0 and sum(map(bool, self.rows.cells(row - 1))) == 1
        return sum(map(bool, cells)) == 1 and (titled or len(self.rows.split(self.rows.raw[row])) == 1)

    def _is_caption(self, row: int) -> bool:
        """Whether this is text with numbers in it, as in `N 500 R 1 10`, that has not the shape of the table."""
        cells = self._cells(self.rows.raw[row])
        words = [k for k, cell in enumerate(cells) if cell and not stands_for_number(cell)]
        misfit = len(cells) > self.width or (len(cells) < self.width and self.rows.separator == " ")
        is_text = len(words) > 1 or not touches_previous(self.rows, row + 1)
        if self.matrix:  # whose corner may be several words
            misfit = not only_numbers(cells[-2:]) and (misfit or len(words) > 1 and self.rows.separator == " ")
        return misfit and is_text and min(words, default=2) < 2

    def _belongs_to_data(self, row: int, matrix: bool) -> bool:
        """Whether a row just above the data is data too, perhaps damaged: to skip it would lose a sample."""
        cells = self._cells(self.rows.raw[row])
        if row and holds_units(cells) and not number_columns(self.rows.cells(row - 1)):
            return False
        if self._is_lone_number(row) or self._is_caption(row):
            return False
        if self.gaps.fill and only_numbers(cells):
            return True
        columns, filled = number_columns(cells), [cell for cell in cells if cell]
        missing = sum(bool(MISSING.fullmatch(cell)) for cell in filled)
        if not matrix and len(columns) < len(filled) and self._has_wanted_names(cells):
            return False
        if not columns:
            return all(MISSING.fullmatch(cell) or LIKE_A_NUMBER.match(cell) for cell in filled)
        if columns[0] == 0 or missing or len(columns) >= max(2, self.width - 1):
            return True
        return len(cells) >= self.width and (self.rows.separator != " " or 2 * len(columns) >= len(cells))

    def _has_wanted_names(self, cells: list[str]) -> bool:
        names = [clean_name(cell) for cell in cells]
        return bool(self.wanted) and all(find_names(self.wanted, names))

    def _lacks_wanted_cells(self, row: int) -> bool:
        columns, cells = list(chain(*find_names(self.wanted, self.header))), self.rows.cells(row)
        is_empty = bool(columns) and not any(cells[k] for k in columns if k < len(cells))
        has_room = not self.rows.separator or len(self.rows.split(self.rows.raw[row])) >= self.width
        is_units = row < self.start and holds_units(cells)
        return is_empty and has_room and not is_units and row != self.header_row

    def _cells(self, raw: list[str] | str) -> list[str]:
        """Where a line has too many cells, a separator inside brackets is part of a name."""
        cells, separator = trimmed(self.rows.split(raw)), self.rows.separator
        if isinstance(raw, str) and len(cells) > self.width:
            masked = _BRACKETS.sub(lambda match: match[0].replace(separator, "\0"), raw)
            if len(joined := trimmed(self.rows.split(masked))) >= self.width:
                return [cell.replace("\0", separator) for cell in joined]
        return cells

    def _names(self, raw: list[str] | str) -> list[str]:
        cells = self._cells(raw)
        if isinstance(raw, str) and self.rows.separator.isspace() and not self._fits(cells):
            # Names may hold single spaces where wider gaps, or units in brackets, show their ends.
            readings = (trimmed(re.split(gap, raw.strip())) for gap in (r"\t| {2}", r" (?![(\[])"))
            cells = next((words for r in readings if len(words := [w for w in r if w]) == self.width), cells)
        return [clean_name(cell) for cell in cells]

    def _fits(self, names: list[str]) -> bool:
        if self.rows.separator == " " or self.width == 1:
            return len(names) == self.width
        return len(names) >= self.width

    def _names_nothing(self, row: int) -> bool:
        cells, columns = self.rows.cells(row), number_columns(self._cells(self.rows.raw[row]))
        if all(like_data(cell) for cell in cells if cell) or (columns == (0,) and self._is_lone_number(row)):
            return True
        if self.rows.separator == " " and cells[0].startswith(";"):  # a comment, as in the files of rocket motors
            return not self._has_wanted_names(cells)
        names = self._names(self.rows.raw[row])
        is_title = bool(columns) and self.rows.separator != " " and self._is_caption(row)
        is_values = not self.matrix and is_record(names) and not self._has_wanted_names(names)
        return is_values or (is_title and not self._has_wanted_names(cells))

    def _header_row(self, strict: bool) -> int | None:
        """The row with the names that the spec uses; or else the last one that holds neither units nor data."""
        row = self.start - 1
        while row >= 0 and self._names_nothing(row):
            row -= 1
        head = {k: self._names(self.rows.raw[k]) for k in range(row, max(row - _MOST_HEAD_ROWS, -1), -1)}
        if not head:
            return None
        above = head.get(row - 1, [])
        delimited = strict and self.rows.separator != " "
        if self._fits(head[row]) and self._has_wanted_names(head[row]):
            return row
        between = self._fits(head[row]) and self._fits(above) and number_columns(above)[:1] == (0,)
        if between and not stands_apart(self.rows, row - 1) and delimited and self.width > 1:
            raise InputError("this row of text lies between rows of numbers", self.rows.place(row), USE_LINES)
        named = [k for k, names in head.items() if self._fits(names) and not any(map(like_data, names))]
        wanted = [k for k, names in head.items() if self._fits(names) and self._has_wanted_names(names)]
        if wanted:
            return wanted[0]
        while row - 1 in named and (holds_units(head[row]) or any(map(like_data, head[row]))):
            row -= 1
        if self._fits(head[row]):
            return row
        if delimited and sum(map(bool, head[row])) > 1:
            cause = f"the header has {len(head[row])} cells, but the rows below it have {self.width}"
            hint = f"decimal commas, and commas for thousands, need semicolons between the cells; {USE_LINES}"
            raise InputError(cause, self.rows.place(row), hint)
        return None

    def _label_row(self) -> int | None:
        """The labels of a matrix's columns, where text parts them from a first row that is all numbers."""
        columns = number_columns(self.rows.cells(self.start))
        last = number_columns(self.rows.cells(len(self.rows) - 1))
        if self.rows.separator != " " and columns and columns[:1] == last[:1]:  # a row of values, perhaps with gaps
            columns = tuple(range(columns[0], self.width))
        if len(columns) < len(last):
            return None
        for row in range(self.start - 1, max(self.start - _MOST_HEAD_ROWS, 0) - 1, -1):
            found = number_columns(self.rows.cells(row))
            if len(found) > 1 and (
                len(found) == len(columns) - 1 if self.rows.separator == " " else found == columns[1:]
            ):
                return row
        return None

    def _note_skipped(self, matrix: bool) -> None:
        rows, data, text = self.rows, [], []
        for row in range(self.start):
            cells = self._names(rows.raw[row])
            if row == self.label_row:
                continue
            if row == self.header_row and not matrix:
                if any(map(like_data, cells)):
                    warn(f"{rows.place(row)}: this line is read as the header, though it holds numbers")
            elif any(map(like_data, cells)) or is_record(cells):
                data.append((rows.lines[row], rows.raw[row]))
            elif not matrix and (row == self.start - 1 or (self._fits(cells) and row + 1 == self.header_row)):
                text.append((rows.lines[row], rows.raw[row]))
        note_skipped(rows, data, "with numbers, above the table")
        note_skipped(rows, text, "as units or a title")
        for row in stray_ends(rows, self.start + (matrix and self.label_row is None)):
            warn(f"{rows.place(row)}: this line stands apart, but is read as a row; if it is none, set `lines`")
        first, last = rows.lines[self.start], rows.lines[-1]
        note_skipped(rows, [rule for rule in rows.rules if first < rule[0] < last], "as a rule between rows")
        near = [(line, raw) for line, raw in rows.comments[:10_000] if line >= first - _MOST_HEAD_ROWS]
        fewest = max(self.width - matrix, 1)
        like_rows = [(line, raw) for line, raw in near if len(number_columns(rows.split(raw))) >= fewest]
        note_skipped(rows, like_rows, "as a comment")

    def _commented_header(self) -> list[str]:
        """A comment counts as the header only if the user asks for its names."""
        above = [raw for line, raw in self.rows.comments if line < self.rows.lines[self.start]]
        for raw in reversed(above[-100:]):
            spaced = raw.replace(self.rows.separator, " ").split() if isinstance(raw, str) else raw
            for names in (self._names(raw), [clean_name(word) for word in spaced]):
                if len(names) == self.width and self._has_wanted_names(names):
                    return names
        return []

    def _filled_columns(self) -> list[int]:
        """If every column is empty, all are kept, so that reading them names the row at fault."""
        empty = {column for column, name in enumerate(self.header) if not name and self.rows.separator != " "}
        for row in range(self.start, len(self.rows)):
            if not empty:
                break
            empty -= {column for column, cell in enumerate(self.rows.cells(row)) if cell}
        return [column for column in range(self.width) if column not in empty or len(empty) == self.width]
