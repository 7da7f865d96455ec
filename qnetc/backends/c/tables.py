"""Where a kernel keeps its tables: a small one in registers, and large ones of one index side by side, in rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qnetc.backends.c.instruction_sets import InstructionSet
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import ScalarProgram

_LINE_BYTES, _COLUMNS_BYTES = 64, 16


@dataclass(frozen=True)
class Rows:
    """`count` rows of `width` numbers, from `start` in the storage."""

    start: int
    count: int
    width: int


class Tables:
    """Integers and truth values are stored as the reals that equal them."""

    def __init__(self, program: ScalarProgram, lookups: Iterable[int], dtype: np.dtype, own: InstructionSet) -> None:
        self._program, self._dtype = program, dtype
        self.small: dict[int, np.ndarray] = {}  # by table number, padded to a power of two
        self.large: dict[int, tuple[Rows, int]] = {}  # by instruction: its rows, and its column in them
        self.columns_at_once = _COLUMNS_BYTES // dtype.itemsize
        together: dict[tuple[int, int], list[int]] = defaultdict(list)
        for n in lookups:
            lookup = program.instructions[n]
            count = len(program.tables[lookup.data])
            if count * dtype.itemsize <= 2 * own.table_bytes:
                size = max(1 << (count - 1).bit_length(), own.vector_bytes // dtype.itemsize)
                self.small[lookup.data] = np.pad(self._entries(lookup.data), (0, size - count), "edge")
            else:
                together[lookup.args[0], count].append(n)
        self.storage = self._stored(together)

    def _entries(self, number: int) -> np.ndarray:
        table = self._program.tables[number]
        if not len(table):
            raise OutOfReachError("a table is empty")
        if table.dtype.kind != "f" and np.abs(table.astype(float)).max() > min(
            2**31 - 1, 2 / np.finfo(self._dtype).eps
        ):
            raise OutOfReachError(f"a table holds integers that are too large for {self._dtype}")
        return table.astype(self._dtype, copy=False)

    def _stored(self, together: dict[tuple[int, int], list[int]]) -> np.ndarray:
        """Columns stand in the order of their use. Padding at the end covers a read past the last row."""
        line, end = _LINE_BYTES // self._dtype.itemsize, 0
        for (_, count), lookups in together.items():
            spare = -len(lookups) % self.columns_at_once if len(lookups) > 2 else 0  # so no read straddles two lines
            rows = Rows(-(-end // line) * line, count, len(lookups) + spare)
            self.large.update((n, (rows, column)) for column, n in enumerate(lookups))
            end = rows.start + count * rows.width
        if end * self._dtype.itemsize >= 2**31 - 2**27:  # static data must lie within 2 GiB of the code
            raise OutOfReachError("its tables hold more than 2 GB")
        storage = np.zeros(end and end + self.columns_at_once, self._dtype)
        for n, (rows, column) in self.large.items():
            block = storage[rows.start :][: rows.count * rows.width].reshape(rows.count, rows.width)
            block[:, column] = self._entries(self._program.instructions[n].data)
        return storage
