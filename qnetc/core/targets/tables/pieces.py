"""A table's interpolant as polynomial pieces. This is its definition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qnetc.core.numerics import elementary
from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.spec.schema import STEPPED, Grid
from qnetc.core.targets.tables.interpolation_rules import RULES, Rule


@dataclass(frozen=True, eq=False)
class Spans:
    """Piece i holds the float64 numbers from starts[i] up to the next start; the end pieces go on for ever.

    Its variable is u = (s - origins[i])/widths[i], where s is x, or log x if `is_log`.
    """

    starts: np.ndarray
    origins: Balls
    widths: Balls
    jumps: np.ndarray  # whether each piece begins with one
    is_log: bool = False


# Takes an axis's number, its spans, and its coefficients [pieces, powers, lines]; gives [cells, powers, lines].
Change = Callable[[int, Spans, Balls], Balls]


def terms_of(interpolation: str) -> int:
    return 1 if interpolation in STEPPED else RULES[interpolation][1]


def exponentiated_outputs(grid: Grid, interpolation: str) -> list[int]:
    """Those that are exp(piece). A step is the sample itself, on any scale."""
    return [] if interpolation in STEPPED else sorted(grid.log_outputs)


def table_pieces(
    grid: Grid, interpolation: str | Rule, work: Any, change: Change | None = None
) -> tuple[list[Spans], Balls]:
    """The spans of each axis, and coefficients [outputs, powers of each u…, pieces along each axis…], in `work`.

    A linear `change` of each axis's variable is made before the next axis multiplies the coefficients.
    """
    balls, all_spans, d = Balls.exact(grid.values.astype(work)), [], len(grid.axes)
    if logs := exponentiated_outputs(grid, str(interpolation)):
        own = elementary.log(balls.middle[..., logs])
        balls.middle[..., logs], balls.radius[..., logs] = own.middle, own.radius
    rule = RULES.get(interpolation, (None,))[0] if isinstance(interpolation, str) else interpolation
    along = partial(_curves, rule) if rule else partial(_steps, interpolation)
    for k, knots in enumerate(grid.axes):
        rest = balls.middle.shape[1:]
        spans, local = along(knots, k in grid.log_inputs, balls.rearranged(lambda a: a.reshape(len(a), -1)))
        local = change(k, spans, local) if change else local
        balls = local.rearranged(lambda a, rest=rest: np.moveaxis(a.reshape(*a.shape[:2], *rest), (0, 1), (-2, -1)))
        all_spans.append(spans)
    order = (0, *range(2, 2 * d + 1, 2), *range(1, 2 * d, 2))  # from [outputs, pieces₀, powers₀, pieces₁, powers₁, …]
    return all_spans, balls.rearranged(lambda a: a.transpose(order))


def _curves(rule: Rule, knots: np.ndarray, is_log: bool, y: Balls) -> tuple[Spans, Balls]:
    """Each run of knots between two ties is interpolated alone. A tie at an end leaves a constant beyond it."""
    x = knots.astype(y.middle.dtype)[:, None]
    s, is_tie = elementary.log(x) if is_log else Balls.exact(x), knots[1:] == knots[:-1]
    origins, widths = s[:-1, 0], (s[1:] - s[:-1])[:, 0]
    if not is_tie.any():
        return Spans(knots[:-1], origins, widths, is_tie, is_log), rule(s, y)
    edges = np.concatenate([[0], np.flatnonzero(is_tie) + 1, [len(knots)]])
    lines, lengths, pieces = y.middle.shape[1], np.diff(edges), None
    for length in np.unique(lengths[lengths > 1]):  # runs of one length go together, as more lines
        rows = edges[:-1][lengths == length] + np.arange(length)[:, None]
        own_knots = s[rows].rearranged(lambda a: a.repeat(lines, axis=2).reshape(len(a), -1))
        own = rule(own_knots, y[rows].rearranged(lambda a: a.reshape(len(a), -1)))
        own = own.rearranged(lambda a: a.reshape(*a.shape[:2], -1, lines).swapaxes(1, 2))
        pieces = pieces or Balls.exact(np.zeros((len(is_tie), *own.middle.shape[2:]), x.dtype))
        pieces.middle[rows[:-1]], pieces.radius[rows[:-1]] = own.middle, own.radius
    assert pieces
    starts, kept = knots[:-1].copy(), ~is_tie
    for end in filter(is_tie.__getitem__, (0, -1)):
        pieces.middle[end, 0], pieces.radius[end, 0] = y.middle[end], y.radius[end]
        widths.middle[end], widths.radius[end], kept[end] = 1, 0, True
    starts[0] = np.nextafter(starts[0], -np.inf) if is_tie[0] else starts[0]
    jumps = np.append(False, is_tie[:-1]) | is_tie & (np.arange(len(is_tie)) > 0)
    return Spans(starts[kept], origins[kept], widths[kept], jumps[kept], is_log), pieces[kept]


def _steps(kind: Any, knots: np.ndarray, is_log: bool, y: Balls) -> tuple[Spans, Balls]:
    """One piece for each sample. As in SciPy, a midpoint is a float64, and takes the sample before it."""
    left, right = knots[:-1], knots[1:]
    if kind == "previous":
        starts = right
    else:
        last = left if kind == "next" else _geometric_means(left, right) if is_log else left / 2 + right / 2
        starts = np.minimum(np.nextafter(np.maximum(last, left), np.inf), right)
    starts = np.append(np.nextafter(knots[0], -np.inf) if knots[0] == knots[1] else knots[0], starts)
    kept = np.append(starts[:-1] < starts[1:], True)
    zeros = np.zeros(kept.sum(), y.middle.dtype)
    return Spans(starts[kept], Balls.exact(zeros), Balls.exact(zeros + 1), np.arange(len(zeros)) > 0), y[kept, None]


def _geometric_means(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """√(a·b) in float64, as if it had no limit on exponents."""
    (m, i), (n, j) = np.frexp(a), np.frexp(b)
    return np.ldexp(np.sqrt(np.ldexp(m * n, (i + j) % 2)), (i + j) // 2)
