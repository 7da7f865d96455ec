"""A function of two arguments at two Taylor models, through its interpolant on a window around their ranges.

If f - c is analytic and at most M inside the ellipse with foci ±1 and sum of semi-axes ρ, the interpolant of degree n
at Chebyshev's extreme points is within 4M/(ρⁿ·(ρ - 1)) of f (Trefethen, Approximation Theory and Approximation
Practice, theorem 8.2). On a grid, f - I₁I₂f = (f - I₁f) + I₁(f - I₂f), and I₁ has a norm of at most 3 to degree 20.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from qnetc.core.formula.functions.bivariate import Bivariate, Rectangle
from qnetc.core.numerics import taylor
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.intervals import NAN, ZERO
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel
from qnetc.core.targets.coupled import windows
from qnetc.core.targets.coupled.effort import Effort

_LEBESGUE = 3
_ELLIPSES = (3, 5, 8, 12, 18, 28, 64, 256, 4096)
_VALUE_WORK = 40


@cache
def _nodes(degree: int, bits: int) -> tuple[list[arb], arb_mat]:
    """With the matrix that takes values to powers."""
    with precision(bits + 64):
        nodes = [arb.cos_pi_fmpq(fmpq(k, degree)) for k in range(degree + 1)] if degree else [ZERO]
        return nodes, arb_mat([[t**n if n else 1 for n in range(degree + 1)] for t in nodes]).inv()


class Interpolated:
    def __init__(self, function: Bivariate, degree: int, format: Format, effort: Effort) -> None:
        self._function, self._degree, self._format, self._effort = function, degree, format, effort
        self._on_window, self._between = cache(self._on_window), cache(self._between)  # type: ignore[method-assign]

    def at(self, a: TaylorModel, x: TaylorModel, arithmetic: TaylorArithmetic) -> TaylorModel:
        format, count, least = self._format, len(a.low), self._function.least
        which = np.flatnonzero((a.low >= least[0]) & (x.low >= least[1]))
        if not len(which):
            return tm.filled(tm.UNDEFINED, count, format)
        a, x = tm.taken([a, x], which)
        degree = min(self._degree, arithmetic.order + 2)
        ends = np.array([*_window(a), *_window(x)])
        shared, back = windows.distinct(*ends)
        found = [self._on_window(degree, *window) for window in shared]
        table = np.moveaxis(np.array([coefficients for coefficients, _ in found])[back], 0, -1)
        s, t = _local(a, ends[0], ends[1], format), _local(x, ends[2], ends[3], format)
        total, *rows = (tm.polynomial_at(row, t, arithmetic.order, format) for row in table[::-1])
        for row in rows:
            total = arithmetic.add(arithmetic.multiply(total, s), row)
        model = tm.around(total.polynomial, total.error + np.array([error for _, error in found])[back], format)
        limits = np.full((2, len(which)), np.nan, format.work)
        for k in np.flatnonzero(~(model.error < taylor.norm(model.polynomial) / 1024)):
            window = [end.item() for own in tm.taken([a, x], [k]) for end in _window(own, 50)]
            limits[:, k] = self._between(*window)
        return tm.placed(tm.better(model, arithmetic.interval(*limits)), which, count)

    def _between(self, *ends: float) -> tuple[float, float]:
        self._effort.spend(4 * _VALUE_WORK)
        a_low, a_high, x_low, x_high = map(arb, ends)
        return windows.from_ends(*self._function.bounds((a_low, a_high), (x_low, x_high)))

    def _on_window(self, most: int, a0: float, a1: float, x0: float, x1: float) -> tuple[np.ndarray, float]:
        """Coefficients [powers of s, powers of t], and their distance from f for |s|, |t| ≤ 1."""
        table = np.zeros((most + 1, most + 1), self._format.work)
        if not np.isfinite([a0, a1, x0, x1]).all():
            return table, np.nan
        size, a, x = self._function.size, Rectangle(arb(a0), arb(a1)), Rectangle(arb(x0), arb(x1))
        (m, first), (n, second) = self._plan(a, lambda z: size(z, x), most), self._plan(x, lambda z: size(a, z), most)
        apart = _LEBESGUE * second + first if m else second + first
        if not apart < size(a, x) / 16:
            return table, np.nan
        fine = max(8 * self._format.work_eps, self._format.unit / 2**12)
        for bits in (64 if self._format.name == "float32" else ctx.prec, 2 * ctx.prec, 12 * ctx.prec):
            with precision(bits):
                values, doubts = windows.from_balls(self._interpolant(a, x, m, n), self._format)
            if doubts.sum() <= fine * np.abs(values).sum() + float(apart) / 16 + 1e-290:
                break
        table[: m + 1, : n + 1] = values.reshape(m + 1, n + 1)
        return table, (doubts.sum() + float(apart.abs_upper())) * UP

    def _plan(self, side: Rectangle, size: Callable[[Rectangle], arb], most: int) -> tuple[int, arb]:
        """The degree along one side, and the error of interpolating along it."""
        if side.low == side.high:
            return 0, ZERO
        centre, radius = (side.low + side.high) / 2, (side.high - side.low) / 2
        narrow = float(abs(centre) / radius) / 2**12
        best = most, NAN
        for rho in map(arb, (narrow, *_ELLIPSES) if narrow > _ELLIPSES[-1] else _ELLIPSES):
            self._effort.spend(_VALUE_WORK)
            reach, height = radius * (rho + 1 / rho) / 2, radius * (rho - 1 / rho) / 2
            bound = size(Rectangle((centre - reach).lower(), (centre + reach).upper(), height.upper()))
            degree = next((n for n in range(1, most) if rho ** (n + 1) * self._format.work_eps > 4), most)
            error = 4 * bound / (rho**degree * (rho - 1))
            if error.is_finite() and not error.abs_upper() >= best[1]:
                best = degree, error.abs_upper()
            elif rho != narrow:
                break
            if best[0] < most and rho == narrow:
                break
        return best

    def _interpolant(self, a: Rectangle, x: Rectangle, m: int, n: int) -> list[arb]:
        self._effort.spend(_VALUE_WORK * (m + 1) * (n + 1) * ctx.prec / 96)
        (rows, left), (columns, right) = _nodes(m, ctx.prec), _nodes(n, ctx.prec)
        us, vs = ([(z.low + z.high + (z.high - z.low) * t) / 2 for t in ts] for z, ts in ((a, rows), (x, columns)))
        values = arb_mat([[self._function.value(u, v) for v in vs] for u in us])
        return (left * values * right.transpose()).entries()


def _window(u: TaylorModel, finest: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A point that is a double stays one. The ends of a window are multiples of one step, unless `finest` is given."""
    if finest:
        return windows.outward(u.low, u.high, windows.binade(u.low) / 2**finest, windows.binade(u.high) / 2**finest)
    step = np.maximum(windows.binade(u.high - u.low) / 32, windows.binade(np.maximum(-u.low, u.high)) / 2**48)
    is_point = (u.low == u.high) & (u.low.astype(float) == u.low)
    start, end = windows.outward(u.low, u.high, step, step)
    return np.where(is_point, u.low.astype(float), start), np.where(is_point, u.low.astype(float), end)


def _local(u: TaylorModel, start: np.ndarray, end: np.ndarray, format: Format) -> TaylorModel:
    """(u - centre)/radius, where both are exact. The division rounds each coefficient once."""
    radius = np.where(start < end, end / 2 - start / 2, 1)
    offset, lost = taylor.add(u.polynomial, {0: -(start / 2 + end / 2)}, format.work_eps)
    error = u.error + lost + format.work_eps * taylor.norm(offset)
    return tm.around({key: c / radius for key, c in offset.items()}, error / radius, format)
