"""Where a kernel keeps its tables: a small one in registers, and large ones of one index side by side, in rows."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from qnetc.backends.c.instruction_sets import INSTRUCTION_SETS, InstructionSet
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import ScalarProgram

_LINE_BYTES, _COLUMNS_BYTES = 64, 16
_Together = dict[tuple[Hashable, int], list[int]]  # the lookups of one index, and of tables with that many entries


@dataclass(frozen=True)
class Rows:
    """`count` rows of `width` numbers, from `start` in a C array. One index reads them, and `label` tells it apart."""

    array: str
    start: int
    count: int
    width: int
    label: int


class Tables:
    """Integers and truth values are stored as the reals that equal them.

    With no instruction set, the tables suit every one: they are compact, and each has its own entry in `arrays`.
    `lookups` says where each is computed, since only those in one place can share the read of a row.
    """

    def __init__(
        self, program: ScalarProgram, lookups: Mapping[int, Hashable], dtype: np.dtype, own: InstructionSet | None
    ) -> None:
        self._program, self._dtype, self.is_compact = program, dtype, own is None
        self.arrays: dict[str, np.ndarray] = {}
        self._names: dict[tuple[tuple[int, ...], bytes], str] = {}
        table_bytes = own.table_bytes if own else max(other.table_bytes for other in INSTRUCTION_SETS.values())
        self.small: dict[int, np.ndarray] = {}  # by table number, padded to a power of two unless compact
        self.large: dict[int, tuple[Rows, int]] = {}  # by instruction: its rows, and its column in them
        self.columns_at_once = _COLUMNS_BYTES // dtype.itemsize
        self._has_wide_reads = bool(own and own.has_wide_reads)
        together: _Together = defaultdict(list)
        for n, place in lookups.items():
            lookup = program.instructions[n]
            count = len(program.tables[lookup.data])
            if count * dtype.itemsize > 2 * table_bytes:
                together[(place, lookup.args[0]), count].append(n)
            elif own:
                size = max(1 << (count - 1).bit_length(), own.vector_bytes // dtype.itemsize)
                self.small[lookup.data] = np.pad(self._entries(lookup.data), (0, size - count), "edge")
            else:
                self.small[lookup.data] = self._entries(lookup.data)
        self.storage = self._stored(together if own else {})
        if not own:
            self._store_compactly(together)

    def _store_compactly(self, together: _Together) -> None:
        for label, ((_, count), lookups) in enumerate(together.items()):
            columns = [self._entries(self._program.instructions[n].data) for n in lookups]
            rows = Rows(self.array_of(np.column_stack(columns)), 0, count, len(lookups), label)
            self.large.update((n, (rows, column)) for column, n in enumerate(lookups))

    def is_read_wide(self, rows: Rows, column: int) -> bool:
        """A wide read stands for two that follow each other within the row, so it touches no other byte."""
        wide = 2 * self.columns_at_once
        return self._has_wide_reads and column < rows.width - rows.width % wide

    def array_of(self, entries: np.ndarray) -> str:
        """The C text for the address of a compact table. Equal ones are stored once."""
        name = self._names.setdefault((entries.shape, entries.tobytes()), f"table{len(self._names)}")
        self.arrays[name] = entries
        return f"{name}()"

    def _entries(self, number: int) -> np.ndarray:
        table = self._program.tables[number]
        if not len(table):
            raise OutOfReachError("a table is empty")
        if table.dtype.kind != "f" and np.abs(table.astype(float)).max() > min(
            2**31 - 1, 2 / np.finfo(self._dtype).eps
        ):
            raise OutOfReachError(f"a table holds integers that are too large for {self._dtype}")
        return table.astype(self._dtype, copy=False)

    def _stored(self, together: _Together) -> np.ndarray:
        """Columns stand in the order of their use. Padding at the end covers a read past the last row."""
        line, end = _LINE_BYTES // self._dtype.itemsize, 0
        for label, ((_, count), lookups) in enumerate(together.items()):
            spare = -len(lookups) % self.columns_at_once if len(lookups) > 2 else 0  # so no read straddles two lines
            rows = Rows("qnetc_storage", -(-end // line) * line, count, len(lookups) + spare, label)
            self.large.update((n, (rows, column)) for column, n in enumerate(lookups))
            end = rows.start + count * rows.width
        if end * self._dtype.itemsize >= 2**31 - 2**27:  # static data must lie within 2 GiB of the code
            raise OutOfReachError("its tables hold more than 2 GB")
        storage = np.zeros(end and end + self.columns_at_once, self._dtype)
        for n, (rows, column) in self.large.items():
            block = storage[rows.start :][: rows.count * rows.width].reshape(rows.count, rows.width)
            block[:, column] = self._entries(self._program.instructions[n].data)
        return storage
