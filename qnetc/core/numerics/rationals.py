"""Exact rationals, between Python's numbers and FLINT's."""

from fractions import Fraction

import numpy as np
from flint import fmpq


def rational(x: float | Fraction | np.floating) -> fmpq:
    return fmpq(*x.as_integer_ratio())


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The fraction of least denominator in [low, high]: singular points that people write down are simple."""
    if low <= 0 <= high:
        return fmpq(0)
    if high < 0:
        return -simplest_between(-high, -low)
    wholes = []
    while low.ceil() > high:
        wholes.append(low.floor())
        low, high = 1 / (high - wholes[-1]), 1 / (low - wholes[-1])
    result = fmpq(low.ceil())
    for whole in reversed(wholes):
        result = whole + 1 / result
    return result
