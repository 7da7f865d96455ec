"""The floating-point formats, and the wider arithmetic in which each is analysed."""

from fractions import Fraction
from typing import Any

import ml_dtypes
import numpy as np

# An error bound is made of non-negative numbers by + × ÷, in float64 or wider, so each rounding is within u = 2⁻⁵³.
# After n of them it is at least 1 - n·u of its true value (Higham, Accuracy and Stability of Numerical Algorithms,
# lemma 3.1). So UP restores any bound that has met up to UP_ROUNDINGS since the last UP.
#
# That budget is kept thus. Each step of a chain ends in UP. Each sum whose length the input decides goes through
# `summed`, and then spends at most SHORT_SUM. No formula holds more than a few such sums, where 63 would be covered.
UP = 1 + 2.0**-32
UP_ROUNDINGS, SHORT_SUM = 2**20, 2**14
WORK_EPS = np.float64(2.0**-52)  # at least any format's `work_eps`, which pays for rounding an end of an interval


def summed(total: Any, terms: int) -> Any:
    """A computed sum of non-negative terms. A long one pays for itself: (1 + 4n·u)(1 - 2n·u) ≥ 1 up to n = 2⁵⁰."""
    return total if terms <= SHORT_SUM else total * (1 + terms * 2.0**-51)


class Format:
    def __init__(self, name: str, work: Any, integer: Any) -> None:
        self.name, self.dtype, self.work, self._integer = name, np.dtype(name).type, work, integer
        info = ml_dtypes.finfo(name)
        self.digits = info.nmant + 1
        self.unit = 2.0**-self.digits  # |fl(v) - v| ≤ unit·|v| for normal v
        self.tiny = float(info.tiny)  # the smallest normal number
        self.least = 2 * self.unit * self.tiny  # the spacing of the subnormal numbers
        self.largest = float(info.max)
        self.work_eps = float(np.finfo(work).eps)  # twice the unit roundoff of `work`
        self.work_floor = np.sqrt(np.finfo(work).tiny)  # far above anything that `work` loses to underflow
        # Where long double is a double, as on Apple silicon and Windows, `work` has no more range than float64 itself.
        self.is_cramped = bool(self.work_floor > self.least)
        # A floor that hides no tolerance even then. It covers 2⁴⁰ underflows, but only those that nothing multiplies.
        self.close_floor = np.finfo(work).smallest_subnormal * 2**40 if self.is_cramped else self.work_floor
        self._exponent_bits = np.array(np.inf, name).view(integer)
        self._magnitude_bits = np.iinfo(integer).max

    def ordinal(self, x: Any) -> np.ndarray:
        """Floats as consecutive integers, in order; both zeros are 0."""
        bits = np.asarray(x, self.dtype).view(self._integer).astype(np.int64)
        return np.where(bits < 0, -(bits & self._magnitude_bits), bits)

    def from_ordinal(self, n: np.ndarray) -> np.ndarray:
        magnitude = np.asarray(np.abs(n)).astype(self._integer).view(self.dtype)
        return np.where(n < 0, -magnitude, magnitude)

    def count_between(self, low: Any, high: Any) -> np.ndarray:
        """How many steps lead from one float to the other, as a float, and exact while small."""
        a, b = self.ordinal(low), self.ordinal(high)
        return np.where((a < 0) == (b < 0), b - a, b.astype(float) - a)

    def median(self, low: Any, high: Any) -> np.ndarray:
        """The float with as many floats of [low, high] on either side, rounded down."""
        a, b = self.ordinal(low), self.ordinal(high)
        return self.from_ordinal((a >> 1) + (b >> 1) + (a & b & 1))

    def after(self, x: Any) -> np.ndarray:
        return self.from_ordinal(self.ordinal(x) + 1)

    def before(self, x: Any) -> np.ndarray:
        return self.from_ordinal(self.ordinal(x) - 1)

    def binade(self, magnitude: np.ndarray) -> np.ndarray:
        """The largest power of two not above each non-negative float; 0 for subnormals."""
        return (magnitude.view(self._integer) & self._exponent_bits).view(self.dtype)

    def ulp(self, magnitude: Any) -> Any:
        """The spacing of the floats in the binade of each non-negative real, as if the range had no upper end."""
        magnitude = np.maximum(np.asarray(magnitude, self.work), self.tiny)
        spacing = np.ldexp(self.work(self.unit), np.frexp(magnitude)[1])
        return np.where(np.isfinite(magnitude), spacing, magnitude)

    def down(self, value: Fraction) -> float:
        """The largest float that is at most `value`, within the finite range."""
        value = min(max(value, Fraction(-self.largest)), Fraction(self.largest))
        near = float(self.dtype(float(value)))
        return near if Fraction(near) <= value else float(self.before(near))

    def up(self, value: Fraction) -> float:
        return 0.0 - self.down(-value)

    def nearest(self, value: Fraction) -> float:
        candidates = (self.down(value), self.up(value))
        return min(candidates, key=lambda x: (abs(Fraction(x) - value), int(self.ordinal(x)) % 2))

    def split_point(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A float in [low, high) at which to divide: zero, else the middle by value or, over many binades, by count."""
        near, far = np.minimum(np.abs(low), np.abs(high)), np.maximum(np.abs(low), np.abs(high))
        wide = np.where(near == 0, (far < 2.0**-12) | (far > 2.0**24), far / 256 > near)
        middle = np.where(wide, self.median(low, high), low / 2 + high / 2)
        middle = np.where((low < 0) & (high > 0), 0, middle)
        return np.where((low <= middle) & (middle < high), middle, low).astype(self.dtype)


FORMATS = {"float32": Format("float32", np.float64, np.int32), "float64": Format("float64", np.longdouble, np.int64)}
# Inputs and outputs may also have 16 bits, in which nothing is computed.
EDGE_FORMATS = FORMATS | {name: Format(name, np.float64, np.int16) for name in ("float16", "bfloat16")}


def float_above(value: Any) -> float:
    """A Python float that is at least `value`."""
    near = float(value)
    return near if near >= value else float(np.nextafter(near, np.inf))
