"""The floats that a table covers, and an atlas's cells over its pieces."""

from fractions import Fraction

import numpy as np

from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import Format
from qnetc.core.targets.atlas import Axis


def table_ends(knots: np.ndarray, is_stepped: bool, format: Format) -> tuple[float, float]:
    """The floats nearest to the end knots. Where the table may jump there, they reach the end samples' own pieces."""
    first, last = Fraction(knots[0]), Fraction(knots[-1])
    low = format.down(first) if is_stepped else format.nearest(first)
    if knots[0] == knots[1]:
        low = format.down(first - Fraction(format.tiny))
    return low, format.up(last) if is_stepped or knots[-2] == knots[-1] else format.nearest(last)


def axis_between(starts: np.ndarray, jumps: np.ndarray, high: float, format: Format) -> Axis:
    """A cell ends where the next starts, or one float64 before a jump."""
    return Axis.of(starts, np.append(np.where(jumps, np.nextafter(starts, -np.inf), starts)[1:], high), format)


def first_floats(starts: np.ndarray, format: Format) -> np.ndarray:
    near = starts.astype(format.dtype)
    return np.unique(np.where(near < starts, format.after(near), near)).astype(float)


def moved(in_u: Balls, offset: Balls, stretch: Balls) -> list[Balls]:
    """The coefficients, by power, of p(offset + stretch·t), from [cells, powers, lines]."""
    c = [in_u[:, n] for n in range(in_u.middle.shape[1])]
    for i in range(len(c) - 1):
        for j in range(len(c) - 2, i - 1, -1):
            c[j] = c[j] + offset[:, None] * c[j + 1]
    factor = stretch
    for n in range(1, len(c)):
        c[n], factor = c[n] * factor[:, None], factor * stretch
    return c


def on_cells(in_u: Balls, origins: Balls, widths: Balls, axis: Axis) -> Balls:
    """The same polynomials in each cell's own t."""
    return Balls.join(moved(in_u, (axis.centres - origins) / widths, Balls.exact(axis.radii) / widths), np.stack, 1)
