"""Between spaces a cell cannot be empty, so only its position shows which column a cell of a short row is in."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from qnetc.readers.tables.text_cells import cell_number


def _words(line: str) -> list[re.Match[str]]:
    return list(re.finditer(r"\S+", line.expandtabs()))


class Ruler:
    """Where each column starts and ends, in characters."""

    def __init__(self, spans: Sequence[tuple[int, int]]) -> None:
        self.starts, self.ends = [start for start, _ in spans], [end for _, end in spans]

    def __len__(self) -> int:
        return len(self.starts)

    @classmethod
    def of_row(cls, line: str) -> "Ruler":
        return cls([word.span() for word in _words(line)])

    @classmethod
    def under_labels(cls, labels: str, below: str) -> "Ruler":
        """Of a matrix: its labels are the numbers to the right of the first cell of the row below them."""
        edge = max((word.end() for word in _words(below)[:1]), default=0)
        spans = [word.span() for word in _words(labels) if word.start() > edge and cell_number(word[0]) is not None]
        return cls([(0, edge), *spans])

    def cells(self, line: str) -> list[str] | None:
        """None unless each cell lies under one column, which it has to itself."""
        cells = [""] * len(self.starts)
        for word in _words(line):
            column = bisect_right(self.ends, word.start())
            if bisect_left(self.starts, word.end()) != column + 1 or cells[column]:
                return None
            cells[column] = word[0]
        return cells
