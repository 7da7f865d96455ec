"""The cells of a one-variable atlas while it is being made: when one is good enough, and how they are stored."""

from dataclasses import dataclass

import numpy as np
from flint import arb, fmpq

from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.intervals import Interval
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.targets.atlas import Atlas, Axis

BITS = 128
_ORDER = {"float32": 12, "float64": 20}
_UNDERFLOW = 1e-320  # what a coefficient can lose on its way through a Python float


@dataclass
class Cell:
    low: float
    high: float
    polynomials: list[list[arb]]  # one for each output, in t
    remainders: list[arb]
    branches: tuple[int | None, ...] | None = None
    smooth: bool = False
    is_break: bool = False


def flat_cell(low: float, high: float, bounds: list[Interval]) -> Cell:
    with precision(BITS):
        middles = [((a + b) / 2).mid() for a, b in bounds]
        reach = [abs(m - a).max(abs(b - m)) for m, (a, b) in zip(middles, bounds, strict=True)]
    return Cell(low, high, [[m] for m in middles], reach)


class Mesh:
    """Remainders aim at `absolute`/64, or where that is more, at 1/64 of `relative` or of a rounding error.

    With `has_tables`, no narrower cell would mend the doubt in a value, so a few times that doubt will do too.
    """

    def __init__(self, format: Format, absolute: float, relative: float = 0.0, has_tables: bool = False) -> None:
        self.format, self.order, self._has_tables = format, _ORDER[format.name], has_tables
        self.absolute = max(absolute / 64, format.tiny * format.unit / 64, 2 * _UNDERFLOW)
        self.relative = max(format.unit / 64, relative / 64, 32 * format.work_eps)

    def split(self, low: float, high: float) -> float | None:
        """A float strictly inside, if there is one."""
        ends = self.format.dtype(low), self.format.dtype(high)
        middle = float(self.format.split_point(*ends))
        middle = middle if middle > low else float(self.format.after(low))
        return middle if middle < high else None

    def frame(self, low: float, high: float) -> tuple[fmpq, fmpq]:
        axis = Axis.of(np.array([low]), np.array([high]), self.format)
        return rational(axis.centres[0]), rational(axis.radii[0])

    def negligible(self, beside: arb) -> arb:
        return self.absolute + self.relative * abs(beside)

    def is_accurate(self, cell: Cell) -> bool:
        for polynomial, remainder in zip(cell.polynomials, cell.remainders, strict=True):
            sizes = [abs(float(c)) for c in polynomial]
            error = float(remainder.upper()) + sum(float(c.rad()) for c in polynomial)
            allowed = max(self.absolute, self.relative * (sizes[0] - sum(sizes[1:])))
            allowed = max(allowed, 16 * float(polynomial[0].rad())) if self._has_tables else allowed
            if not (error <= allowed < np.inf and self.format.work_eps * sum(sizes) <= allowed):
                return False
        return True

    def growth(self, cell: Cell) -> float:
        """How many times as wide a Taylor cell could be, were its remainder to go as a power of the width."""
        room = np.inf
        for polynomial, remainder in zip(cell.polynomials, cell.remainders, strict=True):
            sizes = [abs(float(c)) for c in polynomial]
            allowed = max(self.absolute, self.relative * (sizes[0] - sum(sizes[1:])))
            room = min(room, allowed / max(float(remainder.upper()), 5e-324))
        return min(max(room ** (0.75 / (self.order + 1)), 0.25), 2.0) if room >= 0 else 0.25

    def assemble(self, cells: list[Cell]) -> Atlas:
        work, terms = self.format.work, max(len(p) for cell in cells for p in cell.polynomials)
        leading, trailing = np.zeros((2, len(cells[0].polynomials), max(terms, 2), len(cells)))
        remainder = np.zeros((len(cells[0].polynomials), len(cells)), work)
        with precision(BITS):
            for i, cell in enumerate(cells):
                for k, (polynomial, error) in enumerate(zip(cell.polynomials, cell.remainders, strict=True)):
                    for n, c in enumerate(polynomial):
                        leading[k, n, i] = first = float(c)
                        trailing[k, n, i] = second = float(c - first)
                        error = error + abs(c - first - second)
                    remainder[k, i] = float(error.upper()) + _UNDERFLOW
        stored = leading.astype(work) + trailing
        remainder = (remainder + self.format.work_eps / 2 * np.abs(stored).sum(axis=1)) * UP
        used = 1 + max(np.flatnonzero(stored.any(axis=(0, 2))), default=0)
        starts, ends = (np.array(column) for column in zip(*((c.low, c.high) for c in cells), strict=True))
        smooth = np.array([cell.smooth for cell in cells])
        axis = Axis.of(starts, ends, self.format)
        return Atlas(self.format, [axis], stored[:, : max(used, 2)].copy(), remainder, smooth, _breaks(cells))


def _breaks(cells: list[Cell]) -> np.ndarray:
    found = {cell.high for cell in cells if cell.is_break}
    for left, right in zip(cells, cells[1:], strict=False):
        if left.branches is not None and right.branches is not None and left.branches != right.branches:
            found.add(right.low)
    return np.array(sorted(found))
