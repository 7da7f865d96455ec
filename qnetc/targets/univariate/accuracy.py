"""When a cell of an atlas in one variable is good enough, and where one that is not is cut."""

import numpy as np
from flint import arb

from qnetc.core.numerics.formats import Format
from qnetc.core.targets.univariate.assembly import UNDERFLOW
from qnetc.core.targets.univariate.cells import Cell

_ORDER = {"float32": 12, "float64": 20}


class AtlasAccuracy:
    """Remainders aim at `absolute`/64, or where that is more, at 1/64 of `relative` or of a rounding error.

    With `has_tables`, no narrower cell would mend the doubt in a value, so a few times that doubt will do too.
    """

    def __init__(self, format: Format, absolute: float, relative: float = 0.0, has_tables: bool = False) -> None:
        self.format, self.order, self._has_tables = format, _ORDER[format.name], has_tables
        self.absolute = max(absolute / 64, format.tiny * format.unit / 64, 2 * UNDERFLOW)
        self.relative = max(format.unit / 64, relative / 64, 32 * format.work_eps)

    def split(self, low: float, high: float) -> float | None:
        """A float strictly inside, if there is one."""
        ends = self.format.dtype(low), self.format.dtype(high)
        middle = float(self.format.split_point(*ends))
        middle = middle if middle > low else float(self.format.after(low))
        return middle if middle < high else None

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
