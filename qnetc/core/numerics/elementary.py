"""exp, log, sin and erf of whole arrays, as balls. They use only + - × ÷, so nothing rests on the platform's libm.

Each reduces its argument, then sums a series by Horner's scheme. The sum's first term is at least twice all the rest,
so its roundings, and those of its coefficients, cost under 4 eps of it, and each series is cut below 1e-19 of it.
With the few roundings around the sum, 8 eps covers all.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from flint import arb, arb_series

from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.precision import precision

_BITS = 160
_ERF_KNOTS, _ERF_END, _ERF_TERMS = 16, 7, 11  # knots to a unit; 1 - erf(7) < 1e-22


def nearest(value: arb, dtype: Any) -> Any:
    leading = float(value)
    return dtype.type(leading) + float(value - leading)


@cache
def _constants(dtype: Any) -> dict[str, Any]:
    with precision(_BITS):
        head = round(math.log(2) * 2**32) / 2**32  # its products with exponents are exact
        knots = [arb_series([arb(j) / _ERF_KNOTS, 1], prec=_ERF_TERMS).erf() for j in range(_ERF_END * _ERF_KNOTS + 1)]
        return {
            "log 2": (dtype.type(head), nearest(arb(2).log() - head, dtype)),
            "right angle": nearest(arb.pi() / 2, dtype),
            "exp": [nearest(1 / arb.fac_ui(n), dtype) for n in range(16)],
            "atanh": [1 / dtype.type(2 * n + 1) for n in range(13)],
            "cos": [nearest((-1) ** n / arb.fac_ui(2 * n), dtype) for n in range(10)],
            "sin": [nearest((-1) ** n / arb.fac_ui(2 * n + 1), dtype) for n in range(10)],
            "erf": np.array([[nearest(series[n], dtype) for series in knots] for n in range(_ERF_TERMS)]),
        }


def _horner(coefficients: Any, x: np.ndarray) -> np.ndarray:
    total = coefficients[-1] * x
    for c in coefficients[-2:0:-1]:
        total += c
        total *= x
    return total + coefficients[0]


def _eps(x: np.ndarray) -> Any:
    return max(np.finfo(x.dtype).eps, x.dtype.type(2.0**-63))  # the series are too short for a wider type


def exp(x: np.ndarray) -> Balls:
    """2ᵏ·exp(y), for y = x - k·log 2 within ±0.35. Far below 0, x is raised until exp(x) is just under √tiny."""
    own, info = _constants(x.dtype), np.finfo(x.dtype)
    head, tail = own["log 2"]
    x = np.clip(x, (info.minexp // 2 - 1) * head, (info.maxexp + 1) * head)
    k = np.rint(x / head)
    value = np.ldexp(_horner(own["exp"], x - k * head - k * tail), k.astype(np.int32))
    return Balls(value, 8 * _eps(x) * value + np.sqrt(info.tiny))


def log(x: np.ndarray) -> Balls:
    """k·log 2 + 2·atanh((m - 1)/(m + 1)), for x = 2ᵏ·m with m in [0.707, 1.414). NaN unless x is positive."""
    own = _constants(x.dtype)
    head, tail = own["log 2"]
    m, k = np.frexp(np.where(x > 0, x, np.nan))
    m, k = np.where(m < 0.707, 2 * m, m), (k - (m < 0.707)).astype(x.dtype)
    s = (m - 1) / (m + 1)
    value = k * head + (k * tail + 2 * s * _horner(own["atanh"], s * s))
    return Balls(value, 8 * _eps(x) * np.abs(value))


def sin(x: np.ndarray, quarter_turns: int = 0) -> Balls:
    """Of x + quarter_turns·π/2, from y = x - k·π/2. That is off by at most 4 eps·|x|, and the slope is at most 1."""
    own = _constants(x.dtype)
    k = np.rint(x / own["right angle"])
    y, quadrant = np.clip(x - k * own["right angle"], -0.79, 0.79), (k % 4 + quarter_turns) % 4
    value = np.where(quadrant % 2 == 0, y * _horner(own["sin"], y * y), _horner(own["cos"], y * y))
    return Balls(np.where(quadrant < 2, value, -value), _eps(x) * (8 * np.abs(value) + 4 * np.abs(x)))


def erf(x: np.ndarray) -> Balls:
    """The series at the nearest knot, which is at most 1/32 away. Here the 8 eps are absolute."""
    size = np.minimum(np.abs(x), _ERF_END)
    knot = np.rint(np.fmin(size, _ERF_END) * _ERF_KNOTS)
    coefficients = _constants(x.dtype)["erf"].take(knot.astype(np.intp), axis=1)
    value = np.copysign(_horner(coefficients, size - knot / _ERF_KNOTS), x)
    return Balls(value, np.full_like(value, 8 * _eps(x)))
