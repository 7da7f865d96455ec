"""A smooth function of a computed value, in real arithmetic.

Let the value be x = c + d, with c in its interval and |d| ≤ r. By Taylor and Lagrange, for the computed terms aₖ,

    f(x) = q(d) ± (Σ radius(aₖ)·rᵏ + max|f⁽ⁿ⁺¹⁾|/(n + 1)!·rⁿ⁺¹),    q(d) = Σ aₖdᵏ.

Also d = u(t) + e, for the value's polynomial less c and its error |e| ≤ E. So |u| ≤ r + E, and so

    q(d) = q(u) + a₁·e ± E·Σ k|aₖ|(r + E)ᵏ⁻¹, over k ≥ 2.

q(u) is summed by Horner's scheme. What a step loses is multiplied by |u| in each later step, so early steps can be cut
short. Where all this is no better than the middle of f's range, as on a wide box, that stands for f instead.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qnetc.core.check.values import Value
from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.smooth import MOST_DEGREE, SmoothFunction
from qnetc.core.numerics.taylor import Polynomial


@dataclass
class SmoothExpansion:
    """f(x) lies in [low, high], and is polynomial + slope·e ± fresh."""

    low: np.ndarray
    high: np.ndarray
    polynomial: Polynomial
    slope: Any
    fresh: Any

    @cached_property
    def magnitude(self) -> np.ndarray:
        return np.maximum(-self.low, self.high)


def expand(f: SmoothFunction, x: Value, order: int, format: Format) -> SmoothExpansion:
    low, high = x.low.astype(format.work), x.high.astype(format.work)
    least, most = f.range(low, high)
    if not order:
        return SmoothExpansion(least, most, {}, 0, _moved(f, low, high, x.error))
    eps, tiny, degree = format.work_eps, np.finfo(format.work).tiny, min(order, MOST_DEGREE)
    c = np.clip(x.polynomial[0], low, high)
    u, shift = {key: own for key, own in x.polynomial.items() if key}, x.polynomial[0] - c
    error, slip = x.error, eps * np.abs(shift)
    u = {**u, 0: shift} if shift.any() or not u else u
    r = np.maximum(high - c, c - low) * UP
    terms, far = f.series(c, degree), r + error + slip
    remainder, bend, lost, p = f.largest_term(low, high, degree + 1) + tiny, 0, 0, {0: terms[-1].middle}
    for k in reversed(range(degree + 1)):
        remainder = remainder * r + terms[k].radius
        if k >= 2:
            bend = (bend + k * np.abs(terms[k].middle)) * far + tiny
        if k < degree:
            p, cut = taylor.multiply(p, u, order - k, eps)
            p, rounding = taylor.add(p, {0: terms[k].middle}, eps)
            lost = lost * far + cut + rounding + tiny
    slope = terms[1].middle
    fresh = (remainder + lost + bend * (error + slip) + np.abs(slope) * slip) * UP
    middle = least / 2 + most / 2
    spread = np.maximum(most - middle, middle - least) * UP
    if (flat := ~(fresh <= spread + eps * 64 * np.abs(middle))).any():
        p = {key: np.where(flat, 0 if key else middle, own) for key, own in p.items()}
        slope, fresh = np.where(flat, 0, slope), np.where(flat, spread, fresh)
    return SmoothExpansion(least, most, p, slope, fresh)


def _moved(f: SmoothFunction, low: np.ndarray, high: np.ndarray, error: np.ndarray) -> np.ndarray:
    """With no polynomial, e is the distance from real arithmetic, and f moves by at most |e|·max|f'| over it."""
    reach = error * UP + np.finfo(low.dtype).eps * np.maximum(-low, high)
    low, high = low - reach, high + reach
    least, most = f.range(low, high)
    steepest = f.series(low, 1)[1].magnitude() + 2 * f.largest_term(low, high, 2) * (high - low)
    return np.where(error == 0, 0, np.fmin(steepest * error, most - least) * UP)
