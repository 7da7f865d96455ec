"""The atlas of a table: its interpolant, enclosed rigorously, or a class of smooth functions through the samples."""

import math
from functools import partial

import numpy as np

from qnetc.core.numerics import taylor
from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import UP, Format, float_above, summed
from qnetc.core.spec import Grid, Spec
from qnetc.core.spec.schema import STEPPED
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.core.targets.tables.cells import axis_between, first_floats, on_cells, table_ends
from qnetc.core.targets.tables.pieces import Spans, table_pieces, terms_of
from qnetc.core.targets.tables.steep_pieces import graded
from qnetc.errors import InputError

MAX_COEFFICIENTS = 100_000_000


def require_modest(spec: Spec, grid: Grid) -> None:
    terms = max(spec.smoothness.order, 2) if spec.smoothness else terms_of(spec.interpolation)
    if grid.values.size * terms ** len(grid.axes) > MAX_COEFFICIENTS:
        cause = f"this interpolant is past the limit of {MAX_COEFFICIENTS:,} coefficients"
        raise InputError(cause, spec.place("samples"), "use fewer samples, or interpolation: linear")


def table_atlas(spec: Spec, grid: Grid, format: Format) -> Atlas:
    """Of a table whose pieces are polynomials in x. Each is one cell, unless it is steep."""
    axes, d = list[Axis](), len(grid.axes)

    def in_cells(k: int, spans: Spans, in_u: Balls) -> Balls:
        if d == 1 and spec.tolerance and not spec.smoothness and spec.interpolation not in STEPPED:
            spans, in_u = graded(grid, spans, in_u, spec.tolerance, format)
        low, high = table_ends(grid.axes[k], spec.interpolation in STEPPED, format)
        starts = np.append(min(spans.starts[0], low), spans.starts[1:])
        axes.append(axis_between(starts, spans.jumps, max(grid.axes[k][-1], high), format))
        return on_cells(in_u, spans.origins, spans.widths, axes[k])

    rule = partial(_lagrange, max(spec.smoothness.order, 2)) if spec.smoothness else spec.interpolation
    spans, balls = table_pieces(grid, rule, format.work, in_cells)
    balls = balls.rearranged(lambda a: a.reshape(*a.shape[: 1 + d], -1))
    remainder = summed(balls.radius.sum(axis=tuple(range(1, d + 1))), math.prod(balls.radius.shape[1:-1]))
    if spec.smoothness:
        remainder = remainder + class_remainder(spec, grid, format).ravel()
    breaks = first_floats(spans[0].starts[spans[0].jumps & (d == 1)], format)
    return Atlas(format, axes, np.ascontiguousarray(balls.middle), remainder * UP, breaks=breaks)


def _stencils(points: int, n: int) -> np.ndarray:
    """[n, cells]: the n knots around each cell."""
    return np.clip(np.arange(points - 1) - (n - 1) // 2, 0, points - n) + np.arange(n)[:, None]


def _nodes(x: Balls, n: int) -> list[Balls]:
    return [(x[knots] - x[:-1]) / (x[1:] - x[:-1]) for knots in _stencils(len(x), n)]


def _newton_to_powers(differences: list[Balls], nodes: list[Balls]) -> list[Balls]:
    c = list(differences)
    for i in range(len(c) - 2, -1, -1):
        for j in range(i, len(c) - 1):
            c[j] = c[j] - nodes[i] * c[j + 1]
    return c


def _through(nodes: list[Balls], values: list[Balls]) -> Balls:
    c = list(values)
    for level in range(1, len(c)):
        for j in range(len(c) - 1, level - 1, -1):
            c[j] = (c[j] - c[j - 1]) / (nodes[j] - nodes[j - level])
    return Balls.join(_newton_to_powers(c, nodes), np.stack, 1)


def _lagrange(n: int, x: Balls, y: Balls) -> Balls:
    return _through(_nodes(x, n), [y[knots] for knots in _stencils(len(x), n)])


def _largest_on_parts(in_u: Balls, parts: int = 16) -> np.ndarray:
    """[parts, cells]: bounds of |p| on equal parts of 0 ≤ u ≤ 1."""
    dense = np.repeat(in_u.middle[:, :, 0].T[:, None], parts, axis=1)
    slack = in_u.radius[:, :, 0].sum(axis=1) + 64 * np.finfo(dense.dtype).eps * np.abs(dense).sum(axis=0)
    taylor.shift(dense, 0, (np.arange(parts)[:, None] + 0.5) / parts, np.array(0.5 / parts))
    return (np.abs(dense).sum(axis=0) + slack) * UP


def noise_of(spec: Spec, grid: Grid) -> float:
    declared = spec.smoothness.noise if spec.smoothness else None
    return float(np.abs(grid.values).max()) * 2.0**-50 if declared is None else float_above(declared)


def class_remainder(spec: Spec, grid: Grid, format: Format) -> np.ndarray:
    """[cells along each axis]: how far a function of the declared class can be from the local Lagrange interpolant.

    Along one axis |f - If| ≤ M·|ω|/n! for ω = Π(x - knot), and |Ig| ≤ Λ·max|g| for the Lebesgue constant Λ. Since
    f - I₁I₂f = (f - I₁f) + I₁(f - I₂f), each axis's remainder is multiplied by Λ of the axes before it, and the noise
    by all. For n = 1, interpolation is linear and |f - If| ≤ M·h/2.
    """
    assert spec.smoothness
    order, n = spec.smoothness.order, max(spec.smoothness.order, 2)
    total, amplification = np.zeros((), format.work), np.ones((), format.work)
    for knots, limit in zip(grid.axes, spec.smoothness.bounds, strict=True):
        x = Balls.exact(knots.astype(format.work)[:, None])
        nodes, spacing = _nodes(x, n), (x[1:] - x[:-1]).magnitude()[:, 0]
        zero, one = (Balls.exact(np.full_like(nodes[0].middle, value)) for value in (0, 1))
        omega = _largest_on_parts(Balls.join(_newton_to_powers([*[zero] * n, one], nodes), np.stack, 1)).max(axis=0)
        power = spacing**order + np.finfo(format.work).tiny
        remainder = float_above(limit) * power * (0.5 if order == 1 else omega / math.factorial(n))
        bases = (_through(nodes, [one if j == i else zero for j in range(n)]) for i in range(n))
        lebesgue = np.ones_like(spacing) if n == 2 else np.max(sum(map(_largest_on_parts, bases)), axis=0)
        total = total[..., None] + amplification[..., None] * remainder
        amplification = amplification[..., None] * lebesgue
    return (total + amplification * noise_of(spec, grid)) * UP


def require_consistent(spec: Spec, grid: Grid, format: Format) -> None:
    """A divided difference over n + 1 knots is a mean of f⁽ⁿ⁾/n!, so a larger one contradicts the declared bound."""
    assert spec.smoothness
    n, noise = spec.smoothness.order, noise_of(spec, grid)
    for k, (knots, limit) in enumerate(zip(grid.axes, spec.smoothness.bounds, strict=True)):
        if len(knots) <= n:
            continue
        x = Balls.exact(knots.astype(format.work)[:, None])
        lines = np.moveaxis(grid.values, k, 0).reshape(len(knots), -1).astype(format.work)
        differences = Balls(lines, np.full_like(lines, noise))
        for level in range(1, n + 1):
            differences = level * (differences[1:] - differences[:-1]) / (x[level:] - x[:-level])
        least = (np.abs(differences.middle) - differences.radius).max(axis=1)
        i = int(least.argmax())
        if least[i] > float_above(limit) * UP:
            raise InputError(
                f"the samples contradict the declared smoothness: between {spec.inputs[k]} = {knots[i]:g} and "
                f"{knots[i + n]:g}, the derivative of order {n} reaches {float(least[i]):.4g}, above {float(limit):g}",
                spec.place("smoothness"),
                "raise the bound or, if the samples are rounded or measured, declare their noise",
            )
