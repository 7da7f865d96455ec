"""Exact rationals, between Python's numbers and FLINT's."""

from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from qnetc.core.numerics.formats import UP, Format


def rational(x: float | Fraction | np.floating) -> fmpq:
    return fmpq(*x.as_integer_ratio())


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def in_work_format(value: fmpq, format: Format) -> tuple[Any, Any]:
    """The nearest working number, or nearly, and a bound on its distance.

    The value is first scaled to about 1, so only scaling back can underflow. A `rest` that is too small for a float
    counts as 2⁻²⁰⁰, which stays a normal number down to an exponent of -800.
    """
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


def binade(value: Fraction) -> Fraction:
    """The largest power of two that is not above a positive value."""
    power = Fraction(2) ** (value.numerator.bit_length() - value.denominator.bit_length())
    return power if power <= value else power / 2


def leading_bits(value: Fraction, count: int) -> Fraction:
    """The nearest number with so many binary digits."""
    step = binade(abs(value)) / 2 ** (count - 1) if value else Fraction(1)
    return round(value / step) * step
