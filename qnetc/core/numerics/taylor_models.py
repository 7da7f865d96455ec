"""Taylor models in any number of variables, over many boxes at once. Each is cut down by a plain interval.

A model's interval may be infinite, where its value has a pole or overflows. It is NaN where the value may be undefined.
A model of which only the interval is known has an error that is not finite.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpq

from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.rationals import in_work_format
from qnetc.core.numerics.taylor import Boxes, Polynomial


@dataclass
class TaylorModel:
    """The value lies in [low, high], and within `error` of the polynomial."""

    polynomial: Polynomial
    error: Any
    low: Any
    high: Any


class TaylorArithmetic:
    """Polynomials are cut at `order`. At order 0, only the intervals say anything."""

    def __init__(self, format: Format, order: int) -> None:
        self.format, self.order, self.eps = format, order, format.work_eps

    def variables(self, boxes: Boxes, which: Any) -> dict[int, TaylorModel]:
        low, high = boxes.low.astype(self.format.work), boxes.high.astype(self.format.work)
        if self.order == 0:
            return {k: self.interval(low[k], high[k]) for k in which}
        return {k: TaylorModel(boxes.variable(k), 0, low[k], high[k]) for k in which}

    def constant(self, low: fmpq, high: fmpq) -> TaylorModel:
        middle, distance = in_work_format((low + high) / 2, self.format)
        error = (distance + in_work_format(high - low, self.format)[0]) * UP
        reach = error + self.eps * abs(middle) * (error > 0)
        return TaylorModel({0: middle}, error, middle - reach, middle + reach)

    def interval(self, low: Any, high: Any) -> TaylorModel:
        middle = low / 2 + high / 2
        return TaylorModel({0: middle}, np.maximum(high - middle, middle - low) * UP, low, high)

    def _result(self, polynomial: Polynomial, error: Any, low: Any, high: Any) -> TaylorModel:
        """Each end was rounded once, and so moves out by eps of itself. The floor pays for any underflow."""
        error = (error + self.format.work_floor) * UP
        least, most = taylor.enclosure(polynomial, error, self.eps)
        low, high = np.fmax(low - self.eps * np.abs(low), least), np.fmin(high + self.eps * np.abs(high), most)
        return TaylorModel(polynomial, error, low, high) if self.order else self.interval(low, high)

    def add(self, a: TaylorModel, b: TaylorModel) -> TaylorModel:
        total, lost = taylor.add(a.polynomial, b.polynomial, self.eps)
        return self._result(total, a.error + b.error + lost, a.low + b.low, a.high + b.high)

    def multiply(self, a: TaylorModel, b: TaylorModel) -> TaylorModel:
        """For the polynomials p and q: a·b - p·q = (a - p)·b + (b - q)·p."""
        product, lost = taylor.multiply(a.polynomial, b.polynomial, self.order, self.eps)
        error = a.error * np.maximum(-b.low, b.high) + b.error * taylor.norm(a.polynomial) + lost
        corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]
        tiny = np.finfo(self.format.work).tiny  # a product may underflow, but it keeps its sign
        low = reduce(np.minimum, corners) - tiny * ((a.low < 0) & (b.high > 0) | (a.high > 0) & (b.low < 0))
        high = reduce(np.maximum, corners) + tiny * ((a.high > 0) & (b.high > 0) | (a.low < 0) & (b.low < 0))
        return self._result(product, error, np.maximum(low, 0) if a is b else low, high)


UNDEFINED = TaylorModel({0: np.float64("nan")}, np.nan, np.nan, np.nan)  # type: ignore[dict-item]


def _each(model: TaylorModel, change: Any) -> TaylorModel:
    polynomial = {key: change(c) for key, c in model.polynomial.items()}
    return TaylorModel(polynomial, change(model.error), change(model.low), change(model.high))


def filled(model: TaylorModel, count: int, format: Format) -> TaylorModel:
    return _each(model, lambda part: np.broadcast_to(np.asarray(part, format.work), count))


def taken(models: Sequence[TaylorModel], which: Any) -> list[TaylorModel]:
    return [_each(model, lambda part: part[which]) for model in models]


def chosen(condition: np.ndarray, first: TaylorModel, second: TaylorModel) -> TaylorModel:
    p, q = first.polynomial, second.polynomial
    polynomial = {key: np.where(condition, p.get(key, 0), q.get(key, 0)) for key in sorted(p.keys() | q.keys())}
    pairs = (first.error, second.error), (first.low, second.low), (first.high, second.high)
    return TaylorModel(polynomial, *(np.where(condition, *pair) for pair in pairs))


def placed(model: TaylorModel, which: np.ndarray, count: int) -> TaylorModel:
    """Among `count` models, of which the others are undefined."""

    def spread_out(part: np.ndarray) -> np.ndarray:
        whole = np.full(count, np.nan, part.dtype)
        whole[which] = part
        return whole

    return _each(model, spread_out)


def negated(model: TaylorModel) -> TaylorModel:
    return TaylorModel(taylor.scale(model.polynomial, -1), model.error, -model.high, -model.low)


def exactly(value: np.ndarray) -> TaylorModel:
    return TaylorModel({0: value}, np.zeros_like(value), value, value)


def around(polynomial: Polynomial, error: Any, format: Format) -> TaylorModel:
    """Whatever lies within `error` of the polynomial."""
    error = (error + format.work_floor) * UP
    return TaylorModel(polynomial, error, *taylor.enclosure(polynomial, error, format.work_eps))


def truncated(model: TaylorModel, order: int) -> TaylorModel:
    kept = {key: c for key, c in model.polynomial.items() if key & 255 <= order}
    dropped = taylor.norm({key: c for key, c in model.polynomial.items() if key not in kept})
    return TaylorModel(kept, (model.error + dropped) * UP, model.low, model.high)


def sweeping(low: np.ndarray, high: np.ndarray, slot: int, format: Format) -> TaylorModel:
    """A variable that runs over each interval, as the t numbered `slot` runs over [-1, 1]."""
    boxes = taylor.Boxes(low[None], high[None], format)
    polynomial = {0: boxes.centre[0], taylor.monomial([0] * slot + [1]): boxes.radius[0]}
    return TaylorModel(polynomial, np.zeros_like(boxes.radius[0]), low.astype(format.work), high.astype(format.work))


def better(model: TaylorModel, plain: TaylorModel) -> TaylorModel:
    """Of two models of one value. Either may be unknown."""
    found = chosen((model.error <= plain.error) | np.isfinite(model.error) & np.isnan(plain.error), model, plain)
    return TaylorModel(found.polynomial, found.error, np.fmax(model.low, plain.low), np.fmin(model.high, plain.high))


def polynomial_at(coefficients: np.ndarray, s: TaylorModel, order: int, format: Format) -> TaylorModel:
    """Σ cₙ·sⁿ, for coefficients [powers, models].

    With s = s₀ + v + e, the coefficients are first moved to s₀. The error e then costs
    its size times the largest slope. As v has no constant term, the
    sum that Horner's scheme multiplies by vⁿ needs only the order less n.
    """
    eps, start = format.work_eps, s.polynomial[0]
    v = {key: c for key, c in s.polynomial.items() if key}
    reach, moved = taylor.norm(v) * UP, coefficients.copy()
    degrees, far = np.arange(len(moved))[:, None], reach + s.error
    lost = taylor.shift_rounding(moved[None], eps, np.abs(start) + far)[0]
    taylor.shift(moved, 0, start, np.ones_like(start))
    lost += s.error * majorant((np.abs(moved) * degrees)[1:], far)
    last = min(order if v else 0, len(moved) - 1)
    total, error = {0: moved[last]}, reach * majorant(np.abs(moved[last + 1 :]), reach)
    for n in reversed(range(last)):
        total, cut = taylor.multiply(total, v, order - n, eps)
        total[0], error = moved[n], error * reach + cut
    return around(total, error + lost, format)


def reciprocal(u: TaylorModel, order: int, format: Format) -> TaylorModel:
    """1/u - q = (1 - u·q)/u, where q is the series of the reciprocal of u's polynomial p.

    So 1 - p·q has only terms beyond the order, and the roundings of one product. This is far less than Lagrange's
    remainder where u grows fast, as exp(x) + 1 does.
    """
    p, one = u.polynomial, np.ones_like(u.low)
    sums, q = [{0: -one}, *(dict[int, np.ndarray]() for _ in range(order))], {}
    of_p, of_q = np.zeros((2, order + 1, len(one)), format.work)
    for degree, own in enumerate(sums):
        for j, total in own.items():
            q[j] = -total / p[0]
            of_q[degree] += np.abs(q[j])
            for i, c in p.items():
                if i and (n := degree + (i & 255)) <= order:
                    sums[n][i + j] = sums[n].get(i + j, 0) + c * q[j]
    for i, c in p.items():
        of_p[i & 255] += np.abs(c)
    beyond = (of_q[1:] * np.cumsum(of_p[:0:-1], axis=0)).sum(axis=0)
    rounded = of_p.sum(axis=0) * (format.work_eps * len(p) * of_q.sum(axis=0) + np.finfo(format.work).tiny)
    least = np.maximum(u.low, -u.high)
    return around(q, np.where(least > 0, (beyond + rounded + u.error * of_q.sum(axis=0)) / least, np.nan), format)


def majorant(sizes: np.ndarray, x: Any) -> Any:
    """Σ sizeₙ·xⁿ."""
    total: Any = 0
    for size in sizes[::-1]:
        total = total * x + size
    return total
