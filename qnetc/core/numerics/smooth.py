"""The smooth functions that operators compute: over arrays of intervals, each one's range, series and remainder."""

import math
from abc import ABC, abstractmethod
from functools import cache, reduce
from operator import add
from typing import Any

import numpy as np
from flint import arb, arb_series

from qnetc.core.numerics import elementary
from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.precision import precision

Ends = tuple[np.ndarray, np.ndarray]


class SmoothFunction(ABC):
    @abstractmethod
    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        """f⁽ᵏ⁾(x)/k!, for k from 0 to `degree`."""

    @abstractmethod
    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        """A bound on |f⁽ᵏ⁾|/k! in the interval, for k from 2 to `MOST_DEGREE` + 1. May be infinite or NaN."""

    def range(self, low: np.ndarray, high: np.ndarray) -> Ends:
        """Not finite unless f is defined and bounded in the whole interval. Here, for a monotone function."""
        a, b = _ends(self.series(low, 0)[0]), _ends(self.series(high, 0)[0])
        return np.minimum(a[0], b[0]), np.maximum(a[1], b[1])


MOST_DEGREE = 5


def _ends(x: Balls) -> Ends:
    reach = x.radius * UP + np.finfo(x.middle.dtype).eps * np.abs(x.middle)
    return x.middle - reach, x.middle + reach


def _nearest_zero(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(low, -high), 0)


def _decay(x: np.ndarray) -> np.ndarray:
    """At least exp(-x) for x ≥ 0, as exp(x/64) ≥ 1 + x/64. It is kept from underflow."""
    power = 1 + np.minimum(x, 1000) / 64
    for _ in range(6):
        power *= power
    return UP / power


class Exp(SmoothFunction):
    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        value = elementary.exp(x)
        return [value / math.factorial(k) if k > 1 else value for k in range(degree + 1)]

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        return elementary.exp(high).magnitude() / math.factorial(k)

    def range(self, low: np.ndarray, high: np.ndarray) -> Ends:
        least, most = super().range(low, high)
        return np.maximum(least, 0), most


class Elu(SmoothFunction):
    """exp(x) - 1: the part of Elu below zero, continued to the whole line."""

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        value, *rest = Exp().series(x, degree)
        return [value - 1, *rest]

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        return Exp().largest_term(low, high, k)


class Log(SmoothFunction):
    """f⁽ᵏ⁾/k! = -(-1/x)ᵏ/k."""

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        terms, power = [elementary.log(x)], Balls.exact(-np.ones_like(x))
        for k in range(1, degree + 1):
            power = power / -x
            terms.append(power / k)
        return terms

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        return reduce(np.multiply, [1 / low] * k) / k + np.finfo(low.dtype).tiny  # the power may underflow


class Power(SmoothFunction):
    """xᵖ, where x may be negative if p is whole. f⁽ᵏ⁾/k! = C(p, k)·xᵖ⁻ᵏ, whose size is monotone on each side of 0."""

    def __init__(self, exponent: float) -> None:
        self.exponent, self._at_zero = exponent, 0 if exponent > 0 else 1 if exponent == 0 else np.nan

    def _value(self, x: np.ndarray) -> Balls:
        """exp(y ± δ) = exp(y)·(1 ± 2δ) for δ ≤ 1."""
        p = self.exponent
        if p == -1:
            return Balls.exact(np.ones_like(x)) / x
        y = elementary.log(np.abs(x)) * p
        size = elementary.exp(y.middle)
        radius = np.where(y.radius <= 1, size.radius + 2 * y.radius * size.magnitude(), np.inf)
        sign = np.where(x > 0, 1, {0: 1, 1: -1}.get(p % 2, np.nan))  # type: ignore[call-overload]
        return Balls(np.where(x == 0, self._at_zero, sign * size.middle), np.where(x == 0, 0, radius * UP))

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        terms, p = [self._value(x)], Balls.exact(np.asarray(self.exponent, x.dtype))
        for k in range(degree):
            terms.append(terms[-1] * ((p - k) / (k + 1)) / x)
        return terms

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        at_ends = np.maximum(*(self.series(end, k)[k].magnitude() for end in (low, high)))
        return np.where((low > 0) | (high < 0), at_ends, np.inf)

    def range(self, low: np.ndarray, high: np.ndarray) -> Ends:
        least, most = super().range(low, high)
        least = np.where((low <= 0) & (high >= 0), np.minimum(least, self._at_zero), least)
        return np.where(low >= 0, np.maximum(least, 0), least), most


class Sine(SmoothFunction):
    """sin(x + quarter_turns·π/2). Each derivative is a quarter turn ahead."""

    def __init__(self, quarter_turns: int) -> None:
        self.quarter_turns = quarter_turns

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        first = [elementary.sin(x, self.quarter_turns + k) for k in range(min(degree + 1, 2))]
        return [first[k % 2] / ((-1) ** (k // 2) * math.factorial(k)) for k in range(degree + 1)]

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        return np.full_like(low, 1 / math.factorial(k))

    def range(self, low: np.ndarray, high: np.ndarray) -> Ends:
        """As |f''| ≤ 1, f is within width²/8 of its chord."""
        least, most = super().range(low, high)
        bulge = (high - low) * (high - low) / 8 * UP + np.finfo(low.dtype).eps * np.maximum(-least, most)
        return np.maximum(least - bulge, -1), np.minimum(most + bulge, 1)


class Tanh(SmoothFunction):
    """With T = tanh x, T' = 1 - T² gives the series. So T⁽ᵏ⁾ = (1 - T²)·Q(T) for a polynomial Q, and 1 - T² ≤ 4e⁻²ˣ."""

    # For k from 1, the maxima over [-1, 1] of |Q|, and of (1 - T²)·|Q|.
    _FACTOR, _PEAK = (1, 2, 4, 8, 16, 58.1), (1, 0.7699, 2, 4.086, 16, 52.27)

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        """t = (1 - e)/(1 + e) moves by at most twice as much as e = exp(-2|x|), and meets three roundings."""
        e = elementary.exp(-2 * np.abs(x))
        value = np.copysign((1 - e.middle) / (1 + e.middle), x)
        terms = [Balls(value, 2 * e.radius + 2 * np.finfo(x.dtype).eps)]
        for k in range(degree):
            products = [terms[i] * terms[k - i] for i in range(k // 2 + 1)]
            square = reduce(add, [own if 2 * i == k else own.doubled(1) for i, own in enumerate(products)])
            terms.append(square / -(k + 1) if k else 1 - square)
        return terms

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        flatness = 4 * _decay(2 * _nearest_zero(low, high))
        return np.minimum(self._FACTOR[k - 1] * flatness, self._PEAK[k - 1]) / math.factorial(k)


class Sigmoid(SmoothFunction):
    """(1 + tanh(x/2))/2. If halving x underflows, that is far within the radius."""

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        value, *rest = (term.doubled(-1 - k) for k, term in enumerate(Tanh().series(x / 2, degree)))
        return [value + 0.5, *rest]

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        return Tanh().largest_term(low / 2, high / 2, k) / 2 ** (k + 1)


class Softplus(SmoothFunction):
    """max(x, 0) + log(1 + exp(-|x|)), whose derivative is the sigmoid. The slope of log is at most 1 there."""

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        inner = elementary.exp(-np.abs(x)) + 1
        excess = elementary.log(inner.middle)
        value = Balls(excess.middle, excess.radius + inner.radius) + np.maximum(x, 0)
        slopes = Sigmoid().series(x, degree - 1) if degree else []
        return [value, *(term / (k + 1) for k, term in enumerate(slopes))]

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        return Sigmoid().largest_term(low, high, k - 1) / k


@cache
def _root(dtype: Any, square: int, n: int) -> Balls:
    """√(square/πⁿ)."""
    with precision(160):
        value = np.asarray(elementary.nearest((square / arb.pi() ** n).sqrt(), dtype))
    return Balls(value, value * np.finfo(dtype).eps)


def _gaussian(x: np.ndarray, halvings: int, degree: int) -> list[Balls]:
    """The series of g = exp(-s·x²) for s = 2^-halvings, from g' = -2s·x·g.

    Rounding x² moves g by at most eps·s·x²·g, which is under eps.
    """
    value = elementary.exp(x * x / -(2**halvings))
    terms = [Balls(value.middle, value.radius + np.finfo(x.dtype).eps)]
    for k in range(degree):
        both = terms[k] * x + terms[k - 1] if k else terms[0] * x
        terms.append(both.doubled(1 - halvings) / -(k + 1))
    return terms


class Erf(SmoothFunction):
    """erf⁽ⁿ⁺¹⁾ = ±(2/√π)·Hₙ(x)·exp(-x²), and |Hₙ| ≤ √(2ⁿn!)·exp(x²/2) (Indritz, 1961)."""

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        slopes = _gaussian(x, 0, degree - 1) if degree else []
        return [elementary.erf(x), *(g * (_root(x.dtype, 4, 1) / (k + 1)) for k, g in enumerate(slopes))]

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        near = _nearest_zero(low, high)
        return 1.1284 * math.sqrt(2 ** (k - 1) * math.factorial(k - 1)) / math.factorial(k) * _decay(near * near / 2)


class Gelu(SmoothFunction):
    """x·Φ(x), for the normal distribution Φ with density φ. Its second derivative is φ - φ''.

    Indritz's inequality gives |φ⁽ⁿ⁾| ≤ √(n!/2π)·exp(-x²/4). It falls to -0.16998 at -0.7518, and rises from there.
    """

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        """Rounding x/√2 = y moves erf by at most 2 eps·y·erf'(y), which is under eps."""
        erf = elementary.erf(x * (_root(x.dtype, 2, 0).middle / 2))
        normal = [(Balls(erf.middle, erf.radius + np.finfo(x.dtype).eps) + 1).doubled(-1)]
        density = _gaussian(x, 1, degree - 1) if degree else []
        normal += [g * (_root(x.dtype, 2, 1) / (2 * k + 2)) for k, g in enumerate(density)]
        return [own * x + normal[k - 1] if k else own * x for k, own in enumerate(normal)]

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        near, roots = _nearest_zero(low, high), math.sqrt(math.factorial(k - 2)) + math.sqrt(math.factorial(k))
        return 0.399 * roots / math.factorial(k) * _decay(near * near / 4)

    def range(self, low: np.ndarray, high: np.ndarray) -> Ends:
        least, most = super().range(low, high)
        return np.where((low < -0.7517) & (high > -0.7518), -0.16998, least), most


class GeluTanh(SmoothFunction):
    """x·σ(w), for w = √(8/π)·(x + 0.044715x³). It falls to -0.17005 at -0.7525, and rises from there."""

    def series(self, x: np.ndarray, degree: int) -> list[Balls]:
        """No term of the sigmoid's series at w has a slope above exp(-|w|), by the bounds of `Tanh`."""
        exact, root = Balls.exact(x), _root(x.dtype, 8, 1)
        cubic = root * 44715 / 10**6
        w = [(cubic * x * x + root) * x, cubic * x * x * 3 + root, cubic * x * 3, cubic]
        moved = w[0].radius * _decay(np.maximum(np.abs(w[0].middle) - w[0].radius, 0))
        outer = [Balls(a.middle, a.radius + moved) for a in Sigmoid().series(w[0].middle, degree)]
        gate = outer[-1:]
        for a in outer[-2::-1]:  # Horner's scheme in w - w[0], which gains a term at each step
            inner = range(1, len(gate) + 1)
            gate = [a, *(reduce(add, [w[j] * gate[k - j] for j in range(1, min(k, 3) + 1)]) for k in inner)]
        return [own * exact + gate[k - 1] if k else own * exact for k, own in enumerate(gate)]

    def largest_term(self, low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
        return np.full_like(low, _gelu_tanh_terms()[k])

    def range(self, low: np.ndarray, high: np.ndarray) -> Ends:
        least, most = super().range(low, high)
        return np.where((low < -0.7524) & (high > -0.7525), -0.17005, least), most


@cache
def _gelu_tanh_terms() -> list[float]:
    """f - x/2 is even. Past 12, f is within 1e-6 of x on discs of radius 1, so by Cauchy so are its terms."""
    largest = [1e-6] * (MOST_DEGREE + 2)
    with precision(53):
        for j in range(12 * 64):
            x = arb_series([arb((j + 0.5) / 64, 1 / 128), 1], prec=len(largest))
            f = x / (1 + (-(8 / arb.pi()).sqrt() * (x + x * x * x * 44715 / 10**6)).exp())
            largest = [max(float(f[k].abs_upper()) * UP, own) for k, own in enumerate(largest)]
    return largest


_NAMED: dict[str, SmoothFunction] = {
    f.__name__: f() for f in (Exp, Elu, Log, Tanh, Sigmoid, Softplus, Erf, Gelu, GeluTanh)
}


def smooth_function(name: str, exponent: float) -> SmoothFunction:
    return Power(exponent) if name == "Pow" else Sine(int(name == "Cos")) if name in ("Sin", "Cos") else _NAMED[name]
