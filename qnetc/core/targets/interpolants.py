"""The atlas of a table: SciPy's interpolants, enclosed rigorously, or a class of smooth functions through the samples.

Each rule below works along the first axis. It turns values [points, …] into coefficients [cells, powers, …] in
u = (x - left knot)/spacing. Rules are linear (PCHIP aside, which has one input), so they apply axis after axis.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from qnetc.core.numerics import taylor
from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import UP, Format, float_above
from qnetc.core.spec import Grid, Spec
from qnetc.core.targets.atlas import Atlas, Axis
from qnetc.errors import InputError

MAX_COEFFICIENTS = 100_000_000
Rule = Callable[[Balls, Balls], Balls]  # knots [points, 1] and values [points, lines]


def table_atlas(spec: Spec, grid: Grid, format: Format) -> Atlas:
    smoothness = spec.smoothness
    rule: Rule = {"linear": _linear, "cubic": _cubic, "monotone": _monotone}[spec.interpolation]
    terms = 2 if rule is _linear else 4
    if smoothness:
        terms = max(smoothness.order, 2)
        rule = partial(_lagrange, terms)
    if grid.values.size * terms ** len(grid.axes) > MAX_COEFFICIENTS:
        cause = f"this interpolant is past the limit of {MAX_COEFFICIENTS:,} coefficients"
        raise InputError(cause, spec.place("samples"), "use fewer samples, or interpolation: linear")
    axes = [_axis(knots, format) for knots in grid.axes]
    balls = Balls.exact(grid.values.astype(format.work))
    for knots, axis in zip(grid.axes, axes, strict=True):
        rest = balls.middle.shape[1:]
        local = _on_cells(rule, knots, axis, balls.rearranged(lambda a: a.reshape(len(a), -1)))
        balls = local.rearranged(lambda a, rest=rest: np.moveaxis(a.reshape(*a.shape[:2], *rest), (0, 1), (-2, -1)))
    d = len(axes)  # the layout is now [outputs, cells₀, powers₀, cells₁, powers₁, …]
    order = (0, *range(2, 2 * d + 1, 2), *range(1, 2 * d, 2))
    balls = balls.rearranged(lambda a: a.transpose(order).reshape(len(a), *[terms] * d, -1))
    remainder = balls.radius.sum(axis=tuple(range(1, d + 1)))
    if smoothness:
        remainder = remainder + class_remainder(spec, grid, format).ravel()
    return Atlas(format, axes, np.ascontiguousarray(balls.middle), remainder * UP)


def _axis(knots: np.ndarray, format: Format) -> Axis:
    """The end cells reach out to the floats nearest to the first and last knots."""
    edges, nearest = knots.copy(), knots[[0, -1]].astype(format.dtype)
    edges[0], edges[-1] = min(knots[0], nearest[0]), max(knots[-1], nearest[1])
    return Axis.of(edges[:-1], edges[1:], format)


def _on_cells(rule: Rule, knots: np.ndarray, axis: Axis, values: Balls) -> Balls:
    """The rule's polynomials in each cell's own t."""
    x = Balls.exact(knots.astype(values.middle.dtype)[:, None])
    in_u, spacing = rule(x, values), x[1:] - x[:-1]
    offset, stretch = (axis.centres[:, None] - x[:-1]) / spacing, Balls.exact(axis.radii[:, None]) / spacing
    c = [in_u[:, n] for n in range(in_u.middle.shape[1])]
    for i in range(len(c) - 1):
        for j in range(len(c) - 2, i - 1, -1):
            c[j] = c[j] + offset * c[j + 1]
    factor = stretch
    for n in range(1, len(c)):
        c[n], factor = c[n] * factor, factor * stretch
    return Balls.join(c, np.stack, 1)


def _linear(x: Balls, y: Balls) -> Balls:
    return Balls.join([y[:-1], y[1:] - y[:-1]], np.stack, 1)


def _cubic(x: Balls, y: Balls) -> Balls:
    """The not-a-knot spline, from its second derivatives m at the knots."""
    h, rise = x[1:] - x[:-1], y[1:] - y[:-1]
    slope = rise / h
    curvature = 6 * (slope[1:] - slope[:-1]) / (h[1:] + h[:-1])
    if len(x) < 4:  # a line or a parabola
        m = Balls.join([curvature / 3 if len(x) == 3 else y[:1] * 0] * len(x))
    else:
        # μ·m₋ + 2m + (1 - μ)·m₊ = curvature. With m₀ = m₁ + ρ(m₁ - m₂), the first row is (2 + ρ)m₁ + (1 - ρ)m₂.
        mu, first, last = h[:-1] / (h[1:] + h[:-1]), h[:1] / h[1:2], h[-1:] / h[-2:-1]
        zero = Balls.exact(np.zeros_like(first.middle))
        below = Balls.join([zero, mu[1:-1], 1 - last])
        above = Balls.join([1 - first, 1 - mu[1:-1], zero])
        diagonal = Balls.join([2 + first, mu[1:-1] * 0 + 2, 2 + last])
        m = _solve_dominant(below, diagonal, above, curvature)
        m = Balls.join([m[:1] + first * (m[:1] - m[1:2]), m, m[-1:] + last * (m[-1:] - m[-2:-1])])
    left, right = m[:-1] * h * h, m[1:] * h * h
    return Balls.join([y[:-1], rise - (2 * left + right) / 6, left / 2, (right - left) / 6], np.stack, 1)


def _solve_dominant(below: Balls, diagonal: Balls, above: Balls, right: Balls) -> Balls:
    """A tridiagonal system whose diagonal exceeds the rest of each row by at least 1."""
    from scipy.linalg import solve_banded  # slow to import, and only tables need it

    def residual(m: np.ndarray) -> Balls:
        return right - (below * np.roll(m, 1, 0) + diagonal * m + above * np.roll(m, -1, 0))

    bands = np.hstack([np.roll(above.middle, 1, 0), diagonal.middle, np.roll(below.middle, -1, 0)]).T.astype(float)
    m = np.zeros_like(right.middle)
    for _ in range(2):
        m = m + solve_banded((1, 1), bands, residual(m).middle.astype(float), check_finite=False)
    # By dominance no error exceeds the largest residual. Each Jacobi sweep turns one valid bound into another.
    defect = residual(m).magnitude()
    error = np.broadcast_to(defect.max(axis=0), m.shape)
    lower, upper, least = below.magnitude(), above.magnitude(), diagonal.middle - diagonal.radius
    for _ in range(200):
        better = (defect + lower * np.roll(error, 1, 0) + upper * np.roll(error, -1, 0)) / least * UP
        error, settled = np.minimum(error, better), (better > 0.9 * error).all()
        if settled:
            break
    return Balls(m, error)


def _monotone(x: Balls, y: Balls) -> Balls:
    """PCHIP: Hermite cubics whose slopes are weighted harmonic means, and zero at an extremum."""
    h, rise = x[1:] - x[:-1], y[1:] - y[:-1]
    slope, sign = rise / h, np.sign(rise.middle)  # a difference of two floats has the right sign
    if len(x) == 2:
        d = Balls.join([slope, slope])
    else:
        w1, w2, monotone = 2 * h[1:] + h[:-1], h[1:] + 2 * h[:-1], sign[1:] * sign[:-1] > 0
        with np.errstate(all="ignore"):
            mean = (w1 + w2) / (w1 / slope[:-1] + w2 / slope[1:])
        inner = mean.rearranged(lambda a: np.where(monotone, a, 0))
        d = Balls.join([_end_slope(h[:2], slope[:2]), inner, _end_slope(h[:-3:-1], slope[:-3:-1])])
    left, right = d[:-1] * h, d[1:] * h
    return Balls.join([y[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise], np.stack, 1)


def _end_slope(h: Balls, slope: Balls) -> Balls:
    """The three-point estimate, clipped between 0 and three times the end's own slope. Clipping is 1-Lipschitz."""
    estimate = ((2 * h[:1] + h[1:]) * slope[:1] - h[:1] * slope[1:]) / (h[:1] + h[1:])
    limit = 3 * slope[:1]
    middle = np.clip(estimate.middle, np.minimum(limit.middle, 0), np.maximum(limit.middle, 0))
    return Balls(middle, np.maximum(estimate.radius, limit.radius))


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
