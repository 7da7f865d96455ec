"""Pieces of one input that fall by decades, as on the wall of a pair potential.

A polynomial about the middle of such a piece has no digit left at its small end. So the piece is cut into parts that
halve towards that end, and each is expanded from the nearer knot, where the value is the sample itself.
"""

from fractions import Fraction

import numpy as np

from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import Format
from qnetc.core.spec import Grid, Tolerance
from qnetc.core.targets.tables.cells import moved
from qnetc.core.targets.tables.pieces import Spans


def graded(grid: Grid, spans: Spans, in_u: Balls, tolerance: Tolerance, format: Format) -> tuple[Spans, Balls]:
    """The same function, in more pieces. Coefficients are [pieces, powers, outputs]."""
    (knots,), count = grid.axes, len(spans.starts)
    left = np.clip(np.searchsorted(knots, spans.starts, "right") - 1, 0, len(knots) - 2)
    halvings = _halvings(in_u.middle, grid.values[[left, left + 1]], tolerance, format) * (
        knots[left] < knots[left + 1]
    )
    if not halvings.any():
        return spans, in_u
    sides, pieces = np.divmod(np.repeat(np.arange(2 * count), halvings.ravel()), count)
    levels = np.arange(len(pieces)) - np.repeat(np.cumsum(halvings) - halvings.ravel(), halvings.ravel())
    ends, share = knots[[left[pieces] + sides, left[pieces] + 1 - sides]], 0.5 ** (levels + 1.0)
    starts = np.union1d(spans.starts, np.setdiff1d(ends[0] * (1 - share) + ends[1] * share, knots))
    starts = starts[(starts >= spans.starts[0]) & (starts <= knots[-1])]
    home = np.searchsorted(spans.starts, starts, "right") - 1
    is_right = (halvings[1, home] > 0) & (starts >= knots[left[home]] / 2 + knots[left[home] + 1] / 2)
    own, origins, one = in_u[home], spans.origins[home], Balls.exact(np.ones(is_right.sum(), format.work))
    from_right = Balls.join(moved(own[is_right], one, one), np.stack, 1)
    if in_u.middle.shape[1] == 4:
        _share_slopes(from_right, home[is_right], spans, in_u)
    own.middle[is_right], own.radius[is_right] = from_right.middle, from_right.radius
    right = left[home[is_right]] + 1
    own.middle[is_right, 0], own.radius[is_right, 0], origins.middle[is_right] = grid.values[right], 0, knots[right]
    return Spans(starts, origins, spans.widths[home], spans.jumps[home] & (starts == spans.starts[home])), own


def _share_slopes(from_right: Balls, pieces: np.ndarray, spans: Spans, in_u: Balls) -> None:
    """Cubic pieces meet with one slope, unless they jump, and the next piece knows it without cancellation."""
    is_met = np.append(~spans.jumps[1:], False)[pieces]
    before = pieces[is_met]
    slopes = in_u[before + 1, 1] * (spans.widths[before] / spans.widths[before + 1])[:, None]
    from_right.middle[is_met, 1], from_right.radius[is_met, 1] = slopes.middle, slopes.radius


def _halvings(c: np.ndarray, samples: np.ndarray, tolerance: Tolerance, format: Format) -> np.ndarray:
    """[2, pieces]: towards each end, until rounding the terms would be within the tolerance there."""
    absolute, relative = (float(min(part, Fraction(1e300))) for part in (tolerance.absolute, tolerance.relative))
    size, allowed = np.abs(c).sum(axis=1), absolute + relative * np.abs(samples) + format.tiny
    is_steep = (2 * format.unit * size > allowed) & (absolute + relative * size > 16 * allowed)
    needed = np.ceil(np.log2(np.where(is_steep, 16 * format.unit * size / allowed, 1)))
    return np.nan_to_num(needed).clip(0, format.digits).max(axis=-1).astype(int)
