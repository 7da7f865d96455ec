"""Taylor models over many boxes at once, each cut down by a plain interval."""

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

    def power(self, base: TaylorModel, n: int) -> TaylorModel:
        if n == 1:
            return base
        half = self.power(base, n // 2)
        square = self.multiply(half, half)
        return self.multiply(square, base) if n % 2 else square
