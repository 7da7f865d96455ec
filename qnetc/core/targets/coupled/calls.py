"""A function of the table at a Taylor model.

The commonest functions have series for whole arrays. FLINT gives the others', one at a time, so an argument's range is
widened to a window on a lattice, which many share.
"""

from functools import cache, partial

import numpy as np
from flint import arb, fmpq

from qnetc.core.formula.functions.enclose import shifted
from qnetc.core.formula.math_ops import Call
from qnetc.core.formula.table_calls import TableCall
from qnetc.core.numerics import taylor
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.intervals import EVERYTHING, NAN, ZERO, exact_ends, reciprocal, within
from qnetc.core.numerics.power_series import Taylor, stretched, unknown
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.smooth import Exp, Log, Power, Sine, SmoothFunction
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel
from qnetc.core.targets.coupled import windows
from qnetc.core.targets.coupled.effort import Effort

_LATTICES = (6, 10, 14, 20, 30, 44)  # bits of an argument, from the coarsest lattice to the finest
_MOST_PIECES = 16  # of a table, within one window
_TAME = 2.0**50
_SERIES_WORK, _BOUNDS_WORK = 200, 40


def _for_arrays(call: Call | TableCall | None) -> SmoothFunction | None:
    """The remainders of these hold at every degree."""
    if isinstance(call, TableCall):
        return None
    name, parameters = call or Call("power", (fmpq(-1),))
    if name == "power":
        return Power(float(n)) if rational(float(n := fmpq(parameters[0]))) == n else None
    return {"exp": Exp(), "log": Log(), "sin": Sine(0), "cos": Sine(1)}.get(name)


class FunctionOfModels:
    """Of a function of the table, of a spec's table, or of the reciprocal for None."""

    def __init__(self, call: Call | TableCall | None, degree: int, format: Format, effort: Effort) -> None:
        self._degree, self._format, self._effort, self._for_arrays = degree, format, effort, _for_arrays(call)
        self._is_reciprocal, self._call = not call, call
        self._bounds, domain = lambda low, high: reciprocal((low, high)), EVERYTHING
        if call:
            self._bounds, domain = call.bounds, call.pieces.reach if isinstance(call, TableCall) else call.domain()
        self.end, self.start = windows.from_ends(exact_ends(domain[1])[0], exact_ends(domain[0])[1])  # both go inward
        self._on_window, self._between = cache(self._on_window), cache(self._between)  # type: ignore[method-assign]

    def at(self, u: TaylorModel, arithmetic: TaylorArithmetic, is_formal: bool = False) -> TaylorModel:
        """Only the values of u within its interval count."""
        is_inside = (u.low >= self.start) & (u.high <= self.end)
        if self._is_reciprocal:
            model = tm.reciprocal(tm.truncated(u, arithmetic.order), arithmetic.order, self._format)
        else:
            model = self._expanded(u, is_inside, arithmetic.order)
        bent = taylor.norm({key: c for key, c in model.polynomial.items() if key & 255 > 1}) + model.error
        is_straight = 64 * bent < taylor.spread(model.polynomial) + np.abs(model.polynomial[0]) / 2**10
        is_straight |= is_formal & np.isfinite(model.error)
        if not len(which := np.flatnonzero(is_inside & ~is_straight)):
            return model
        ends = np.full((2, len(u.low)), np.nan, self._format.work)
        if self._for_arrays:
            ends[:, which] = self._for_arrays.range(u.low[which], u.high[which])
            which = which[~np.isfinite(ends[:, which]).all(axis=0)]
        if len(which):
            ends[:, which] = self._ranges(u.low[which], u.high[which])
        return tm.better(model, arithmetic.interval(*ends))

    def _ranges(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        width = np.where(np.isfinite(high - low), windows.binade(high - low) / 16, np.inf)
        steps = (np.clip(width, windows.binade(end) / 2**50, windows.binade(end) / 32) for end in (low, high))
        start, end = windows.outward(low, high, *steps)
        intervals, back = windows.distinct(np.maximum(start, self.start), np.minimum(end, self.end))
        return np.array([self._between(*interval) for interval in intervals])[back].T

    def _between(self, low: float, high: float) -> tuple[float, float]:
        self._effort.spend(_BOUNDS_WORK)
        return windows.from_ends(*self._bounds(arb(low), arb(high)))

    def _expanded(self, u: TaylorModel, is_inside: np.ndarray, order: int) -> TaylorModel:
        """f(u) = Σ cₙ·sⁿ + c(ξ)·sᴺ⁺¹, for s = (u - centre)/step, by Lagrange."""
        format, count = self._format, len(u.low)
        rows = np.full((self._degree + 1, count), np.nan, format.work)
        centres, steps, remainders = np.full((3, count), np.nan, format.work)
        size, own_step = windows.binade(np.maximum(-u.low, u.high)), windows.binade(u.high - u.low) / 16
        is_left = is_inside & np.isfinite(u.error) & (size < 1e300) & np.isfinite(u.high - u.low)
        if self._for_arrays:
            centres, steps = u.low / 2 + u.high / 2, np.ones(count, format.work)
            reach = np.maximum(u.high - centres, centres - u.low) * UP
            series = Balls.join(self._for_arrays.series(centres, self._degree), np.stack)
            last = self._for_arrays.largest_term(u.low, u.high, self._degree + 1)
            rows, remainders = series.middle, tm.majorant(np.vstack([series.radius, last]), reach) * UP
            remainders[~is_left] = np.nan
            is_left &= (size < 1 / _TAME) | (size > _TAME)  # where a coefficient may leave the range
        left = np.flatnonzero(is_left & ~(remainders < format.unit / 2**16 * np.abs(rows[0])))
        for bits in _LATTICES:
            if not len(left):
                break
            low, high, step = u.low[left], u.high[left], np.maximum(own_step[left], size[left] / 2**bits)
            start, end = windows.outward(low, high, step, step)
            shared, back = windows.distinct(start, end, step.astype(float))
            found = np.array([self._on_window(*window) for window in shared])[back].T
            centre = (start + end) / 2
            reach = np.maximum(high - centre, centre - low) / step * UP
            rows[:, left], centres[left], steps[left] = found[:-2], centre, step
            remainders[left] = found[-2] + found[-1] * reach ** (self._degree + 1) * UP
            is_fine = remainders[left] <= max(format.unit / 2**16, 16 * format.work_eps) * np.abs(found[0])
            left = left[~is_fine & (step > own_step[left])]
        offset, lost = taylor.add(u.polynomial, {0: -centres}, format.work_eps)
        s = tm.around(taylor.scale(offset, 1 / steps), (u.error + lost) / steps, format)
        total = tm.polynomial_at(rows, s, order, format)
        return tm.around(total.polynomial, total.error + remainders, format)

    def _on_window(self, start: float, end: float, step: float) -> np.ndarray:
        """The cₙ, the most that their own errors cost on the window, and a bound on c(ξ)."""
        self._effort.spend(_SERIES_WORK)
        centre, terms = arb((start + end) / 2), self._degree + 1
        series_at, apart = self._smooth_on(arb(start), arb(end))
        last = series_at(arb(start).union(arb(end)), terms + 1)[terms] * arb(step) ** terms
        series = stretched(series_at(centre, terms), arb(step)) if last.is_finite() else unknown(terms)
        series[0] += within(apart)
        values, doubts = windows.from_balls([*series, last], self._format)
        blur = (doubts[:-1] * ((end - start) / 2 / step) ** np.arange(terms)).sum()
        return np.array([*values[:-1], blur * UP, (abs(values[-1]) + doubts[-1]) * UP])

    def _smooth_on(self, start: arb, end: arb) -> tuple[Taylor, arb]:
        """The series of a smooth function, and its distance from ours: for a spec's table, that is the middle piece."""
        if not isinstance(table := self._call, TableCall):
            assert table
            return table.series, ZERO
        touched, terms, apart = table.pieces.touched(start, end), self._degree + 1, ZERO
        own = table.pieces.touched(*[(start + end) / 2] * 2)[0]
        if len(touched) > _MOST_PIECES:
            return partial(table.series, own), NAN
        for k in touched:
            self._effort.spend(_SERIES_WORK)
            low = start if k == touched[0] else max(start, table.pieces.end(k, -1))
            part = low.union(end if k == touched[-1] else min(end, table.pieces.end(k, 1)))
            gaps = (
                [a - b for a, b in zip(*(table.series(j, x, terms + 1) for j in (k, own)), strict=True)]
                for x in (part.mid(), part)
            )
            at_middle, anywhere = gaps
            gap = shifted(at_middle[:terms], anywhere[terms], within(part.rad()), 1)[0]
            apart = apart if k == own else apart.max(abs(gap)) if gap.is_finite() and apart.is_finite() else NAN
        return partial(table.series, own), apart
