"""A bank in fixed point, and the one description of its arithmetic, which both the fitter and the lowering follow."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from qnetc.synthesis.network.machine import Machine

Powers = tuple[int, ...]
_STORAGE = ("uint8", "int8", "uint16", "int16", "int32", "int64")


def narrowest(entries: np.ndarray) -> np.ndarray:
    low, high = int(entries.min()), int(entries.max())
    return entries.astype(next(name for name in _STORAGE if np.iinfo(name).min <= low and high <= np.iinfo(name).max))


class Arithmetic(Protocol):
    """On integers. A second operand may be a Python number."""

    def add(self, a: Any, b: Any) -> Any: ...

    def multiply(self, a: Any, b: Any) -> Any: ...

    def subtract(self, a: Any, b: Any) -> Any: ...

    def shifted(self, a: Any, bits: int, is_signed: bool = True) -> Any:
        """a/2^bits, rounded down."""

    def low_bits(self, a: Any, bits: int) -> Any: ...

    def entry(self, table: np.ndarray, index: Any) -> Any: ...

    def search(self, starts: np.ndarray, a: Any) -> Any:
        """The index of the last of the ascending starts that is at most a."""

    def clip(self, a: Any, low: int, high: int) -> Any: ...


@dataclass(frozen=True, eq=False)
class CodeAxis:
    """Cells of the codes 0 to `size` - 1. Each has 2^bits codes, or at most so many if there are uneven `starts`.

    The local variable t is an integer from -2^(bits - 1) to below 2^(bits - 1). A short cell is stretched to fill that.
    """

    size: int
    bits: int
    starts: np.ndarray | None = None

    @property
    def count(self) -> int:
        return ((self.size - 1) >> self.bits) + 1 if self.starts is None else len(self.starts)

    @property
    def edges(self) -> np.ndarray:
        return np.append(np.arange(self.count) << self.bits if self.starts is None else self.starts, self.size)

    @property
    def stretches(self) -> np.ndarray:
        return np.ones(self.count, np.int64) if self.starts is None else (1 << self.bits) // np.diff(self.edges)

    def locate(self, on: Arithmetic, u: Any) -> tuple[Any, Any]:
        """The cell, or None if there is just one; and t."""
        if self.starts is not None:
            cell = on.search(self.starts, u)
            offset = on.subtract(u, on.entry(narrowest(self.starts), cell))
            offset = on.multiply(offset, on.entry(narrowest(self.stretches), cell))
        elif self.count == 1:
            cell, offset = None, u
        else:
            cell, offset = on.shifted(u, self.bits, is_signed=False), on.low_bits(u, self.bits)
        return cell, on.subtract(offset, (1 << self.bits) // 2)


@dataclass(frozen=True, eq=False)
class FixedBank:
    """In each cell, a polynomial in t/2^(bits - 1) by Horner's rule, with `fraction` bits after the point.

    A table holds one coefficient of every cell, without its `dropped` last bits. So a narrow type can hold it.
    """

    axes: tuple[CodeAxis, ...]
    tables: Mapping[Powers, np.ndarray]
    dropped: Mapping[Powers, int]
    fraction: int = 0
    word: str = "int32"  # of all the arithmetic
    saturation: tuple[int, int] | None = None  # the output's range, if a result may pass it

    @property
    def degree(self) -> int:
        return max(map(sum, self.tables))

    def evaluate(self, on: Arithmetic, codes: Sequence[Any]) -> Any:
        """Each input is counted from the first code of its domain."""
        total = self.unrounded(on, *located(on, self.axes, codes))
        y = on.shifted(on.add(total, self.half), self.fraction)
        return on.clip(y, *self.saturation) if self.saturation else y

    @property
    def half(self) -> int:
        """Added before the last shift, to round to nearest. A constant term with a bit of fraction holds it already."""
        is_held = self.dropped[(0,) * len(self.axes)] < self.fraction
        return 0 if is_held else (1 << self.fraction) // 2

    def unrounded(self, on: Arithmetic, cell: Any, local: Sequence[Any], powers: Powers = ()) -> Any:
        """The terms whose powers of the first variables are these."""
        if (k := len(powers)) == len(self.axes):
            return on.multiply(on.entry(self.tables[powers], cell), 1 << self.dropped[powers])
        highest = max(own[k] for own in self.tables if own[:k] == powers)
        total = self.unrounded(on, cell, local, (*powers, highest))
        for power in reversed(range(highest)):
            total = on.shifted(on.multiply(total, local[k]), self.axes[k].bits - 1)
            total = on.add(total, self.unrounded(on, cell, local, (*powers, power)))
        return total

    def __str__(self) -> str:
        counts = " x ".join(f"{axis.count:,}" for axis in self.axes)
        types = ", ".join(table.dtype.name for table in self.tables.values())
        if not any(axis.bits for axis in self.axes):
            return f"a plain table of {counts} entries of {types}"
        how = "searched" if any(axis.starts is not None for axis in self.axes) else "even"
        arithmetic = f"in {self.word} with {self.fraction} bits after the point"
        return f"{counts} {how} cells of degree {self.degree}, {arithmetic}; tables of {types}"


def located(on: Arithmetic, axes: Sequence[CodeAxis], codes: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The cell in row-major order, or None if there is just one; and each t."""
    flat, local = None, []
    for axis, u in zip(axes, codes, strict=True):
        cell, t = axis.locate(on, u)
        local.append(t)
        if cell is not None:
            flat = cell if flat is None else on.add(on.multiply(flat, axis.count), cell)
    return flat, local


class IntegerMachine(Machine):
    """Its `dtype` is that of the arithmetic. A locator with `first_cells` is a search, and any other is a shift."""

    @abstractmethod
    def bytes_of(self, bank: FixedBank) -> int:
        """Of all the constants that a model of this bank holds."""

    @abstractmethod
    def cost_of_bytes(self, size: float) -> float: ...
