"""Arrays of midpoints with radii: interval arithmetic for interpolants and for series."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qnetc.core.numerics.formats import UP


@dataclass
class Balls:
    """Each exact value lies within `radius` of `middle`."""

    middle: np.ndarray
    radius: np.ndarray

    __array_ufunc__ = None  # so that `array * balls` comes here

    @classmethod
    def exact(cls, values: np.ndarray) -> "Balls":
        return cls(values, np.zeros_like(values))

    @classmethod
    def join(cls, parts: list["Balls"], how: Any = np.concatenate, axis: int = 0) -> "Balls":
        middles, radii = [p.middle for p in parts], [p.radius for p in parts]
        if how is np.stack:
            middles, radii = list(np.broadcast_arrays(*middles)), list(np.broadcast_arrays(*radii))
        return cls(how(middles, axis), how(radii, axis))

    def __len__(self) -> int:
        return len(self.middle)

    def __getitem__(self, which: Any) -> "Balls":
        return Balls(self.middle[which], self.radius[which])

    def rearranged(self, how: Any) -> "Balls":
        return Balls(how(self.middle), how(self.radius))

    def magnitude(self) -> np.ndarray:
        return (np.abs(self.middle) + self.radius) * UP

    def doubled(self, times: int) -> "Balls":
        """Exact, but for underflow."""
        return Balls(self.middle * 2.0**times, self.radius * 2.0**times + np.finfo(self.middle.dtype).tiny)

    def _coerce(self, other: Any) -> "Balls":
        return other if isinstance(other, Balls) else Balls.exact(np.asarray(other, self.middle.dtype))

    @staticmethod
    def _rounded(middle: np.ndarray, radius: np.ndarray) -> "Balls":
        """Rounding the middle moves it by eps/2 of itself at most, or by `tiny` where it underflows."""
        info = np.finfo(middle.dtype)
        return Balls(middle, (radius + info.eps / 2 * np.abs(middle)) * UP + info.tiny)

    def __neg__(self) -> "Balls":
        return Balls(-self.middle, self.radius)

    def __add__(self, other: Any) -> "Balls":
        other = self._coerce(other)
        return self._rounded(self.middle + other.middle, self.radius + other.radius)

    def __sub__(self, other: Any) -> "Balls":
        return self + -self._coerce(other)

    def __rsub__(self, other: Any) -> "Balls":
        return -self + other

    def __mul__(self, other: Any) -> "Balls":
        """ab - ãb̃ = ã·(b - b̃) + (a - ã)·b."""
        other = self._coerce(other)
        radius = np.abs(self.middle) * other.radius + self.radius * (np.abs(other.middle) + other.radius)
        return self._rounded(self.middle * other.middle, radius)

    def __truediv__(self, other: Any) -> "Balls":
        """|a/b - ã/b̃| ≤ (|a - ã| + |ã/b̃|·|b - b̃|) / min |b|."""
        other = self._coerce(other)
        middle, least = self.middle / other.middle, np.abs(other.middle) - other.radius
        return self._rounded(middle, np.where(least > 0, (self.radius + np.abs(middle) * other.radius) / least, np.inf))

    __radd__, __rmul__ = __add__, __mul__
