"""A function of several arguments at Taylor models, through its interpolant on a window around their ranges.

If f - c is analytic and at most M inside the ellipse with foci ±1 and sum of semi-axes ρ, the interpolant of degree n
at Chebyshev's extreme points is within 4M/(ρⁿ·(ρ - 1)) of f (Trefethen, Approximation Theory and Approximation
Practice, theorem 8.2). On a grid, f - I₁I₂f = (f - I₁f) + I₁(f - I₂f), and I₁ has a norm of at most 3 to degree 20.

That bound is the sum over k > n of 4M/ρᵏ, for the terms Tₖ and their aliases. By Markov's inequality, each derivative
multiplies a polynomial of degree k by at most k². So the m-th derivative along the first side has the error
Σ 4M·k²ᵐ/ρᵏ from that side, and n²ᵐ times the rest.
"""

import math
from functools import cache
from itertools import chain, product, starmap

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from qnetc.core.formula.functions.multivariate import MULTIVARIATE, Rectangle
from qnetc.core.formula.math_ops import Varying
from qnetc.core.numerics import taylor
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.intervals import NAN, ONE, ZERO
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel
from qnetc.core.targets.coupled import windows
from qnetc.core.targets.coupled.effort import Effort

_LEBESGUE = 3
_ELLIPSES = (3, 5, 8, 12, 18, 28, 64, 256, 4096)
_VALUE_WORK = 40
_LEAST_CLOSE_DEGREE = 8  # a lower one only serves a search, or the sign of a slope


@cache
def _nodes(degree: int, bits: int) -> tuple[list[arb], arb_mat]:
    """With the matrix that takes values to powers."""
    with precision(bits + 64):
        nodes = [arb.cos_pi_fmpq(fmpq(k, degree)) for k in range(degree + 1)] if degree else [ZERO]
        return nodes, arb_mat([[t**n if n else 1 for n in range(degree + 1)] for t in nodes]).inv()


class Interpolated:
    """Of the function, or of a derivative along one of its arguments."""

    def __init__(self, call: Varying, degree: int, format: Format, effort: Effort) -> None:
        self._function, self._along, self._slopes = MULTIVARIATE[call.name], call.along, call.slopes
        self._degree, self._format, self._effort = degree, format, effort
        self._on_window, self._between = cache(self._on_window), cache(self._between)  # type: ignore[method-assign]

    def at(self, args: list[TaylorModel], arithmetic: TaylorArithmetic, is_formal: bool = False) -> TaylorModel:
        format, count = self._format, len(args[0].low)
        which = np.flatnonzero(
            np.all([u.low >= end for u, end in zip(args, self._function.least, strict=True)], axis=0)
        )
        if not len(which):
            return tm.filled(tm.UNDEFINED, count, format)
        args, limits = tm.taken(args, which), np.full((2, len(which)), np.nan, format.work)
        if not arithmetic.order and not self._slopes and self._function.has_tight_bounds:
            return tm.placed(arithmetic.interval(*self._limits(args)), which, count)
        most = self._degree - 2 * (len(args) > 2)
        degree = most if self._slopes else min(most, arithmetic.order + 2 - is_formal)
        ends = [self._widened(u) if self._slopes and k == self._along else _window(u) for k, u in enumerate(args)]
        shared, back = windows.distinct(*chain(*ends))
        found = [self._on_window(degree, *window) for window in shared]
        table = np.moveaxis(np.array([coefficients for coefficients, _ in found])[back], 0, -1)
        local = [_local(u, *own, format) for u, own in zip(args, ends, strict=True)]
        outermost = sorted(range(len(args)), key=lambda k: -len(args[k].polynomial))  # which is multiplied least often
        total = _composed(table.transpose(*outermost, -1), [local[k] for k in outermost], arithmetic)
        model = tm.around(total.polynomial, total.error + np.array([error for _, error in found])[back], format)
        is_rough = ~(model.error < (np.inf if is_formal else taylor.norm(model.polynomial) / 1024))
        if is_rough.any() and not self._slopes:
            limits[:, is_rough] = self._limits(tm.taken(args, is_rough))
        return tm.placed(tm.better(model, arithmetic.interval(*limits)), which, count)

    def _limits(self, args: list[TaylorModel]) -> np.ndarray:
        ends = np.array([end for u in args for end in _window(u, 50)])
        return np.array(list(starmap(self._between, ends.T.tolist())), self._format.work).T

    def _widened(self, u: TaylorModel) -> tuple[np.ndarray, np.ndarray]:
        """A derivative divides the errors by the window's width, so that must not be small."""
        may_be_zero = self._along == 0 and self._function.least[0] <= 0  # as the order of a Bessel function may
        size = np.maximum(np.maximum(-u.low, u.high), float(may_be_zero))
        step = np.maximum(windows.binade(u.high - u.low) / 32, windows.binade(size) / 128)
        start, end = windows.outward(u.low, u.high, step, step)
        return start, np.where(start < end, end, start + step.astype(float))

    def _between(self, *ends: float) -> tuple[float, float]:
        self._effort.spend(4 * _VALUE_WORK)
        return windows.from_ends(*self._function.bounds(*zip(map(arb, ends[::2]), map(arb, ends[1::2]), strict=True)))

    def _on_window(self, most: int, *ends: float) -> tuple[np.ndarray, float]:
        """Coefficients with an axis for the powers of each local variable, and their distance from f on the window."""
        table = np.zeros([most + 1] * (len(ends) // 2), self._format.work)
        if not np.isfinite(ends).all():
            return table, np.nan
        sides = [Rectangle(arb(low), arb(high)) for low, high in zip(ends[::2], ends[1::2], strict=True)]
        plans = [self._plan(sides, k, most) for k in range(len(sides))]
        apart, gain = ZERO, ONE
        for k in sorted(range(len(sides)), key=lambda k: k != self._along):
            apart += gain * plans[k][1]
            gain *= _LEBESGUE * plans[k][0] ** (2 * self._slopes * (k == self._along)) if plans[k][0] else 1
        if not (
            apart.is_finite()
            if self._slopes or most < _LEAST_CLOSE_DEGREE
            else apart < self._function.size(*sides) / 16
        ):
            return table, np.nan
        apart /= _radius(sides[self._along]) ** self._slopes if self._slopes else 1
        fine, degrees = max(8 * self._format.work_eps, self._format.unit / 2**12), [n for n, _ in plans]
        for bits in (64 if self._format.name == "float32" else ctx.prec, 2 * ctx.prec, 12 * ctx.prec):
            with precision(bits):
                values, doubts = windows.from_balls(self._interpolant(sides, degrees), self._format)
            if doubts.sum() <= fine * np.abs(values).sum() + float(apart) / 16 + 1e-290:
                break
        table[tuple(slice(n + 1) for n in degrees)] = values.reshape(np.add(degrees, 1))
        return table, (doubts.sum() + float(apart.abs_upper())) * UP

    def _plan(self, sides: list[Rectangle], k: int, most: int) -> tuple[int, arb]:
        """The degree along one side, and the error of interpolating along it."""
        side, power = sides[k], 2 * self._slopes * (k == self._along)
        if side.low == side.high:
            return 0, ZERO
        centre, radius = (side.low + side.high) / 2, _radius(side)
        narrow = float(abs(centre) / radius) / 2**12
        best = most, NAN
        for rho in map(arb, (narrow, *_ELLIPSES) if narrow > _ELLIPSES[-1] else _ELLIPSES):
            self._effort.spend(_VALUE_WORK)
            reach, height = radius * (rho + 1 / rho) / 2, radius * (rho - 1 / rho) / 2
            around = Rectangle((centre - reach).lower(), (centre + reach).upper(), height.upper())
            bound = self._function.size(*sides[:k], around, *sides[k + 1 :])
            degree = next((n for n in range(1, most) if rho ** (n + 1) * self._format.work_eps > 4 * 64**power), most)
            # Each term of the sum is at most `growth`/ρ times the one before.
            growth = (arb(degree + 2) / (degree + 1)) ** power
            error = 4 * bound * (degree + 1) ** power / (rho**degree * (rho - growth)) if rho > growth else NAN
            if error.is_finite() and not error.abs_upper() >= best[1]:
                best = degree, error.abs_upper()
            elif rho != narrow and rho > growth:
                break
            if best[0] < most and rho == narrow:
                break
        return best

    def _interpolant(self, sides: list[Rectangle], degrees: list[int]) -> list[arb]:
        self._effort.spend(_VALUE_WORK * math.prod(n + 1 for n in degrees) * ctx.prec / 96)
        nodes, matrices = zip(*(_nodes(n, ctx.prec) for n in degrees), strict=True)
        lines = ([(z.low + z.high + (z.high - z.low) * t) / 2 for t in ts] for z, ts in zip(sides, nodes, strict=True))
        values = list(starmap(self._function.value, product(*lines)))
        for k, (matrix, n) in enumerate(
            zip(matrices, degrees, strict=True)
        ):  # each turn moves the first axis to the end
            for _ in range(self._slopes * (k == self._along)):
                matrix = (
                    arb_mat([[j * (j == i + 1) for j in range(n + 1)] for i in range(n + 1)])
                    * matrix
                    / _radius(sides[k])
                )
            values = (matrix * arb_mat(n + 1, len(values) // (n + 1), values)).transpose().entries()
        return values


def _radius(side: Rectangle) -> arb:
    return (side.high - side.low) / 2


def _composed(table: np.ndarray, variables: list[TaylorModel], arithmetic: TaylorArithmetic) -> TaylorModel:
    """By Horner's rule in each variable. Rows at the end that are zero in every box are left out."""
    table = table[: 1 + np.flatnonzero(np.append(True, table[1:].any(axis=tuple(range(1, table.ndim)))))[-1]]
    if len(variables) == 1:
        return tm.polynomial_at(table, variables[0], arithmetic.order, arithmetic.format)
    total, *rows = (_composed(row, variables[1:], arithmetic) for row in table[::-1])
    for row in rows:
        total = arithmetic.add(arithmetic.multiply(total, variables[0]), row)
    return total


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
