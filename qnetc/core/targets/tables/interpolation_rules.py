"""SciPy's interpolants along one axis, in ball arithmetic.

A rule turns knots [points, 1] and values [points, lines] into coefficients [pieces, powers, lines] in
u = (x - left knot)/spacing. Each line may also have knots of its own.
"""

from collections.abc import Callable

import numpy as np

from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import UP

Rule = Callable[[Balls, Balls], Balls]
_AKIMA_CUTOFF = 1e-9  # SciPy's


def linear(x: Balls, y: Balls) -> Balls:
    return Balls.join([y[:-1], y[1:] - y[:-1]], np.stack, 1)


def cubic(x: Balls, y: Balls) -> Balls:
    """The not-a-knot spline."""
    h, mu, curvature = _spline_equations(x, y)
    if len(x) < 4:  # a line or a parabola
        return _from_second_derivatives(h, y, Balls.join([curvature / 3 if len(x) == 3 else y[:1] * 0] * len(x)))
    # With m₀ = m₁ + ρ(m₁ - m₂), the first row is (2 + ρ)m₁ + (1 - ρ)m₂.
    first, last = h[:1] / h[1:2], h[-1:] / h[-2:-1]
    zero = Balls.exact(np.zeros_like(first.middle))
    below = Balls.join([zero, mu[1:-1], 1 - last])
    above = Balls.join([1 - first, 1 - mu[1:-1], zero])
    diagonal = Balls.join([2 + first, mu[1:-1] * 0 + 2, 2 + last])
    m = solve_dominant(below, diagonal, above, curvature)
    m = Balls.join([m[:1] + first * (m[:1] - m[1:2]), m, m[-1:] + last * (m[-1:] - m[-2:-1])])
    return _from_second_derivatives(h, y, m)


def natural(x: Balls, y: Balls) -> Balls:
    """The spline with no curvature at its ends. Every smoothing spline is one."""
    h, mu, m = _spline_equations(x, y)
    if len(x) > 2:
        zero = Balls.exact(np.zeros_like(h.middle[:1]))
        m = solve_dominant(Balls.join([zero, mu[1:]]), mu * 0 + 2, Balls.join([1 - mu[:-1], zero]), m)
    end = Balls.exact(np.zeros_like(y.middle[:1]))
    return _from_second_derivatives(h, y, Balls.join([end, m, end]))


def _spline_equations(x: Balls, y: Balls) -> tuple[Balls, Balls, Balls]:
    """The spacings, μ and c. At each inner knot, the second derivatives m satisfy μ·m₋ + 2m + (1 - μ)·m₊ = c."""
    h = x[1:] - x[:-1]
    slope, both = (y[1:] - y[:-1]) / h, h[1:] + h[:-1]
    return h, h[:-1] / both, 6 * (slope[1:] - slope[:-1]) / both


def _from_second_derivatives(h: Balls, y: Balls, m: Balls) -> Balls:
    rise, left, right = y[1:] - y[:-1], m[:-1] * h * h, m[1:] * h * h
    return Balls.join([y[:-1], rise - (2 * left + right) / 6, left / 2, (right - left) / 6], np.stack, 1)


def solve_dominant(below: Balls, diagonal: Balls, above: Balls, right: Balls) -> Balls:
    """A tridiagonal system whose diagonal exceeds the rest of each row by at least 1; or one for each line."""
    from scipy.linalg import solve_banded  # slow to import, and only tables need it

    def residual(m: np.ndarray) -> Balls:
        return right - (below * np.roll(m, 1, 0) + diagonal * m + above * np.roll(m, -1, 0))

    # Systems of their own are laid end to end: the zeros that begin `below` and end `above` keep them apart.
    bands = np.array([np.roll(own.middle.T.ravel(), k) for own, k in ((above, 1), (diagonal, 0), (below, -1))], float)
    m = np.zeros_like(right.middle)
    for _ in range(2):
        sides = residual(m).middle.astype(float).reshape(bands.shape[1], -1, order="F")
        m = m + solve_banded((1, 1), bands, sides, check_finite=False).reshape(m.shape, order="F")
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


def _hermite(h: Balls, y: Balls, slopes: Balls) -> Balls:
    rise, left, right = y[1:] - y[:-1], slopes[:-1] * h, slopes[1:] * h
    return Balls.join([y[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise], np.stack, 1)


def monotone(x: Balls, y: Balls) -> Balls:
    """PCHIP: Hermite cubics whose slopes are weighted harmonic means, and zero at an extremum."""
    h = x[1:] - x[:-1]
    slope = (y[1:] - y[:-1]) / h
    if len(x) == 2:
        return _hermite(h, y, Balls.join([slope, slope]))
    ends = end_slope(h[:2], slope[:2]), end_slope(h[:-3:-1], slope[:-3:-1])
    return _hermite(h, y, Balls.join([ends[0], inner_slopes(h, slope), ends[1]]))


def inner_slopes(h: Balls, slope: Balls) -> Balls:
    """Each weight is at least a third of their sum. So where a sign is in doubt, 3·min|slope| bounds the mean."""
    w1, w2 = 2 * h[1:] + h[:-1], h[1:] + 2 * h[:-1]
    sign, size = np.sign(slope.middle) * (np.abs(slope.middle) > 4 * slope.radius), slope.magnitude()
    with np.errstate(all="ignore"):
        mean = (w1 + w2) / (w1 / slope[:-1] + w2 / slope[1:])
    agreement = sign[1:] * sign[:-1]
    doubt = np.where(agreement < 0, 0, 3 * np.minimum(size[1:], size[:-1]) * UP)
    return Balls(np.where(agreement > 0, mean.middle, 0), np.where(agreement > 0, mean.radius, doubt))


def end_slope(h: Balls, slope: Balls) -> Balls:
    """The three-point estimate, clipped between 0 and three times the end's own slope. Clipping is 1-Lipschitz.

    An estimate that is surely clipped passes on none of its doubt.
    """
    estimate = ((2 * h[:1] + h[1:]) * slope[:1] - h[:1] * slope[1:]) / (h[:1] + h[1:])
    limit = 3 * slope[:1]
    middle = np.clip(estimate.middle, np.minimum(limit.middle, 0), np.maximum(limit.middle, 0))
    is_clipped = np.abs(estimate.middle - middle) > 2 * (estimate.radius + limit.radius)
    return Balls(middle, np.where(is_clipped, limit.radius, np.maximum(estimate.radius, limit.radius)))


def akima(x: Balls, y: Balls) -> Balls:
    """Hermite cubics whose slopes lean towards the straighter side (Akima, 1970).

    That rule is discontinuous in the samples, so the slopes are defined as the float64 numbers that these steps give.
    They are the steps of SciPy's `Akima1DInterpolator`, on each line alone.
    """
    if len(x) == 2:
        return monotone(x, y)
    m = np.diff(y.middle.astype(float), axis=0) / np.diff(x.middle.astype(float), axis=0)
    for _ in range(2):
        m = np.concatenate([2 * m[:1] - m[1:2], m, 2 * m[-1:] - m[-2:-1]])
    bends = np.abs(np.diff(m, axis=0))
    total = bends[2:] + bends[:-2]
    is_bent = total > _AKIMA_CUTOFF * total.max(axis=0)
    leaning = m[1:-2] + bends[:-2] / np.where(is_bent, total, 1) * (m[2:-1] - m[1:-2])
    slopes = np.where(is_bent, leaning, (m[3:] + m[:-3]) / 2)
    return _hermite(x[1:] - x[:-1], y, Balls.exact(slopes.astype(y.middle.dtype)))


# With the number of terms of each. Only `linear` and `cubic` are linear in the values, and apply axis after axis.
RULES: dict[str, tuple[Rule, int]] = {
    "linear": (linear, 2),
    "cubic": (cubic, 4),
    "monotone": (monotone, 4),
    "akima": (akima, 4),
    "smooth": (natural, 4),
}
