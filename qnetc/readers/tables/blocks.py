"""Finds where numbers stand among a file's text: the end of a table, and the blocks of a file that holds several."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

from qnetc.core.spec.wording import listed
from qnetc.errors import InputError
from qnetc.readers.tables.heads import LIKE_A_NUMBER, like_data
from qnetc.readers.tables.text_cells import CellRows, is_gap, number_columns

_PLAIN_NUMBERS = re.compile(r"\s*[-+]?\.?[0-9][-+0-9.,;eE\s]*")
_MOST_ROWS_SEARCHED = 1_000_000


def stands_for_number(cell: str) -> bool:
    """A number, a damaged one, or a mark for one that is absent."""
    return bool(cell) and (is_gap(cell) or bool(LIKE_A_NUMBER.match(cell)) or like_data(cell))


def only_numbers(cells: Sequence[str]) -> bool:
    numbers = len(number_columns(cells))
    return 0 < numbers == len(cells) - sum(map(is_gap, cells))


def touches_previous(rows: CellRows, row: int) -> bool:
    return row > 0 and rows.lines[row] == rows.lines[row - 1] + 1


def _of_numbers(rows: CellRows, row: int) -> bool:
    """Whether this could be a row of some table, and not a line of text that mentions a number."""
    if isinstance(raw := rows.raw[row], str) and _PLAIN_NUMBERS.fullmatch(raw):
        return True
    cells = [cell for cell in rows.cells(row) if cell]
    numbers = number_columns(cells)
    if len(numbers) > 1:
        return 2 * len(numbers) >= len(cells) or rows.separator != " "
    return only_numbers(cells) or (numbers == (0,) and rows.separator != " ")


def stands_apart(rows: CellRows, row: int) -> bool:
    """Whether this is a single line of numbers under a caption, and text begins anew after a blank line."""
    if not 0 < row < len(rows) - 1 or touches_previous(rows, row + 1):
        return False
    return not any(
        any(map(stands_for_number, rows.cells(other)[:1])) or _of_numbers(rows, other) for other in (row - 1, row + 1)
    )


def table_end(rows: CellRows, start: int, typical: Sequence[int], keys: Sequence[int]) -> int:
    """The row after the table's last. Most rows have numbers in the `typical` columns, and all have them in `keys`.

    A row that may be a damaged part of the table stays in it, to be refused. So does a further block of numbers.
    """

    def has_point(cells: list[str]) -> bool:
        return all(k < len(cells) and stands_for_number(cells[k]) for k in keys or typical[:1])

    def is_row(row: int) -> bool:
        cells = rows.cells(row)
        if sum(map(bool, cells)) == 1 < len(typical):
            return False
        alike = number_columns(cells[:200]) == tuple(typical)
        if not (alike or _of_numbers(rows, row) and (has_point(cells) or only_numbers(cells))):
            return False
        # A single line of numbers under its own caption, as of totals, is no block.
        captioned = not _of_numbers(rows, row - 1) and not has_point(rows.cells(row - 1))
        return not captioned or (alike and touches_previous(rows, row - 1))

    def is_damaged(row: int) -> bool:
        cells = rows.cells(row)
        words = [word for cell in cells for word in re.split(r"[\s;,|]+", cell) if word]
        if len(typical) == len(words) == 1:  # in a lone column, nothing tells a bad number from a remark
            return True
        shaped = len(cells) > typical[-1] and (rows.separator != " " or len(cells) <= 2 * len(number_columns(cells)))
        return all(map(stands_for_number, words)) or (shaped and has_point(cells))

    end = next((row for row in range(len(rows) - 1, start, -1) if is_row(row)), start) + 1
    while end < len(rows) and touches_previous(rows, end) and is_damaged(end):
        end += 1
    return end


def stray_ends(rows: CellRows, start: int) -> list[int]:
    """The first and last row, if only blank lines part them from a block. They may be counts or totals."""
    last, remarks = len(rows) - 1, {line for line, _ in rows.comments}
    ends = [(start, start + 1, start + 2), (last, last, last - 1)] if last - start > 1 else []
    return [
        row
        for row, cut, joint in ends
        if touches_previous(rows, joint) and not touches_previous(rows, cut)
        if remarks.isdisjoint(range(rows.lines[cut - 1], rows.lines[cut]))
    ]


def blocks(rows: CellRows, start: int = 0) -> list[tuple[int, int]]:
    """The first and last line of each run of two or more rows of numbers."""
    if len(rows) > _MOST_ROWS_SEARCHED:
        return []
    lines = [rows.lines[row] for row in range(start, len(rows)) if _of_numbers(rows, row)]
    cuts = [0, *(k for k, (line, after) in enumerate(pairwise(lines), 1) if after > line + 1), len(lines)]
    return [(lines[first], lines[end - 1]) for first, end in pairwise(cuts) if end - first > 1]


def line_ranges(found: Sequence[tuple[int, int]]) -> str:
    return listed(f"{first}-{last}" for first, last in found)


@contextmanager
def listing_blocks(rows: CellRows) -> Iterator[None]:
    """Where a file of several blocks fails as one table, the user most likely wants one of them."""
    try:
        yield
    except InputError as error:
        if not error.place or error.place.file != rows.file or len(found := blocks(rows)) < 2:
            raise
        cause = f"the file holds {len(found):,} blocks of numbers, at lines {line_ranges(found)}; read as one table, "
        hint = f"choose one, as in `lines: {line_ranges([max(found, key=lambda ends: ends[1] - ends[0])])}`"
        own = [part for part in error.hint.split("; ") if part and "`lines" not in part]
        hint += f"; if they belong together, {'; '.join(own)}" if own else ""
        raise InputError(cause + error.cause, error.place, hint) from None
