"""Taylor models of a polynomial formula over many boxes at once, each cut down by a plain interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpq

from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.expr import Expr, fold
from qnetc.core.formula.polynomials import irrational_constants
from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.taylor import Boxes, Polynomial
from qnetc.core.targets.envelope import Envelope


@dataclass
class Model:
    """The value lies in [low, high], and within `error` of the polynomial."""

    polynomial: Polynomial
    error: Any
    low: Any
    high: Any


def in_work_format(value: fmpq, format: Format) -> tuple[Any, Any]:
    """The nearest working number, or nearly, and a bound on its distance."""
    if value == 0:
        return format.work(0), format.work(0)
    exponent = value.p.bit_length() - value.q.bit_length()
    scaled = value / fmpq(2) ** exponent
    leading = float(scaled)
    near = format.work(leading) + float(scaled - rational(leading))
    rest = abs(scaled - rational(near))
    distance = format.work(max(float(rest), 2.0**-200) * UP if rest else 0)
    underflow = format.work_floor if exponent < -800 else 0
    return np.ldexp(near, exponent), np.ldexp(distance, exponent) + underflow


class Arithmetic:
    """Polynomials are cut at `order`. At order 0, only the intervals say anything."""

    def __init__(self, format: Format, order: int) -> None:
        self.format, self.order, self.eps = format, order, format.work_eps

    def variables(self, boxes: Boxes, which: Any) -> dict[int, Model]:
        low, high = boxes.low.astype(self.format.work), boxes.high.astype(self.format.work)
        if self.order == 0:
            return {k: self._interval(low[k], high[k]) for k in which}
        return {k: Model(boxes.variable(k), 0, low[k], high[k]) for k in which}

    def evaluate(self, roots: Sequence[Expr], leaves: Mapping[int, Model]) -> list[Model]:
        def rule(node: Expr, args: list[Model]) -> Model:
            match node.op:
                case "num":
                    return self.constant(node.data, node.data)
                case "var":
                    return leaves[node.data]
                case "add":
                    return reduce(self._add, args)
                case "mul":
                    return reduce(self._multiply, args)
                case "pow":
                    return self._power(args[0], node.data)
            terms = [self.constant(c, c) for c in reversed(node.data.coeffs())]
            return reduce(lambda total, term: self._add(self._multiply(total, args[0]), term), terms)

        return fold(roots, rule, {c: self.constant(*enclose_constant(c)) for c in irrational_constants(roots)})

    def constant(self, low: fmpq, high: fmpq) -> Model:
        middle, distance = in_work_format((low + high) / 2, self.format)
        error = (distance + in_work_format(high - low, self.format)[0]) * UP
        reach = error + self.eps * abs(middle) * (error > 0)
        return Model({0: middle}, error, middle - reach, middle + reach)

    def apply(self, envelope: Envelope, argument: Model) -> list[Model]:
        """g(u) = g(c) + g'(ξ)·(u - c), for the middle c of u's range."""
        low, high = np.broadcast_arrays(*np.atleast_1d(argument.low, argument.high))
        least, most = envelope.range(low, high)
        if self.order == 0:
            return [self._interval(a, b) for a, b in zip(least, most, strict=True)]
        low, high = (np.clip(end, envelope.edges[0], envelope.edges[-1]) for end in (low, high))
        centre = low / 2 + high / 2
        offset = self._add(argument, Model({0: -centre}, 0, -centre, -centre))
        reach = np.maximum(high - centre, centre - low) * UP
        values, errors = envelope.atlas.values(centre[None])
        results = []
        for k, (flattest, steepest, swing) in enumerate(zip(*envelope.slopes(low, high), strict=True)):
            slope = flattest / 2 + steepest / 2
            doubt = np.maximum(steepest - slope, slope - flattest) * reach + swing + errors[k]
            linear = self._multiply(offset, Model({0: slope}, 0, slope, slope))
            line = self._add(linear, Model({0: values[k]}, doubt * UP, -np.inf, np.inf))
            plain = self._interval(least[k], most[k])
            better = line.error < plain.error
            kept = {key: np.where(better, c, plain.polynomial.get(key, 0)) for key, c in line.polynomial.items()}
            results.append(Model(kept, np.where(better, line.error, plain.error), least[k], most[k]))
        return results

    def _interval(self, low: Any, high: Any) -> Model:
        middle = low / 2 + high / 2
        return Model({0: middle}, np.maximum(high - middle, middle - low) * UP, low, high)

    def _result(self, polynomial: Polynomial, error: Any, low: Any, high: Any) -> Model:
        error = (error + self.format.work_floor) * UP
        least, most = taylor.enclosure(polynomial, error, self.eps)
        low, high = np.fmax(low - self.eps * np.abs(low), least), np.fmin(high + self.eps * np.abs(high), most)
        return Model(polynomial, error, low, high) if self.order else self._interval(low, high)

    def _add(self, a: Model, b: Model) -> Model:
        total, lost = taylor.add(a.polynomial, b.polynomial, self.eps)
        return self._result(total, a.error + b.error + lost, a.low + b.low, a.high + b.high)

    def _multiply(self, a: Model, b: Model) -> Model:
        product, lost = taylor.multiply(a.polynomial, b.polynomial, self.order, self.eps)
        error = a.error * np.maximum(-b.low, b.high) + b.error * taylor.norm(a.polynomial) + lost
        corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]
        tiny = np.finfo(self.format.work).tiny  # a product may underflow, but it keeps its sign
        low = reduce(np.minimum, corners) - tiny * ((a.low < 0) & (b.high > 0) | (a.high > 0) & (b.low < 0))
        high = reduce(np.maximum, corners) + tiny * ((a.high > 0) & (b.high > 0) | (a.low < 0) & (b.low < 0))
        return self._result(product, error, np.maximum(low, 0) if a is b else low, high)

    def _power(self, base: Model, n: int) -> Model:
        if n == 1:
            return base
        half = self._power(base, n // 2)
        square = self._multiply(half, half)
        return self._multiply(square, base) if n % 2 else square
