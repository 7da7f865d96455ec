"""Polynomials over many boxes at once.

A box is x = centre + radius·t with t in [-1, 1]^d. A polynomial in t maps each monomial to an array of coefficients,
whose last axis runs over the boxes. Every operation returns, beside its result, a bound on what it lost to truncation
and to its own rounding, so the stored coefficients can be taken as exact. Such a pair is a Taylor model (Makino and
Berz, "Taylor models and other validated functional inclusion methods", 2003).

`eps` is twice the unit roundoff, so a term in `eps` has room for the roundings of its own sum.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from qnetc.core.numerics.formats import UP, Format, summed

# A monomial is an integer: the total degree in its lowest byte, then one byte for each exponent. Products add.
Polynomial = dict[int, np.ndarray]


def monomial(exponents: Any) -> int:
    return sum(int(e) * (1 + (256 << 8 * k)) for k, e in enumerate(exponents))


@cache
def exponents_of(key: int) -> tuple[int, ...]:
    return tuple(key.to_bytes((key.bit_length() + 7) // 8, "little")[1:])


@dataclass
class Boxes:
    """Closed boxes; `low` and `high` are [variables, boxes]."""

    low: np.ndarray
    high: np.ndarray
    format: Format

    def __len__(self) -> int:
        return self.low.shape[1]

    def __getitem__(self, which: Any) -> "Boxes":
        return Boxes(self.low[:, which], self.high[:, which], self.format)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.low.astype(self.format.work) / 2 + self.high.astype(self.format.work) / 2

    @cached_property
    def radius(self) -> np.ndarray:
        """Rounded up, so that the box lies within it of the computed centre. It need not pass the larger end."""
        with np.errstate(over="ignore"):
            radius = np.maximum(self.high - self.centre, self.centre - self.low) * (1 + 2 * self.format.work_eps)
        return np.minimum(radius, np.finfo(self.format.work).max)

    def variable(self, k: int) -> Polynomial:
        return {0: self.centre[k], 1 + (256 << 8 * k): self.radius[k]}

    @classmethod
    def joined(cls, parts: list["Boxes"]) -> "Boxes":
        return cls(np.hstack([own.low for own in parts]), np.hstack([own.high for own in parts]), parts[0].format)

    def middle(self) -> "Boxes":
        point = np.clip(self.centre.astype(self.low.dtype), self.low, self.high)
        return Boxes(point, point, self.format)

    def divided(self, axis: np.ndarray, left_end: np.ndarray, right_start: np.ndarray) -> "Boxes":
        """All the left parts, then all the right parts, when each box is divided along its own axis."""
        low, high, each = self.low.copy(), self.high.copy(), np.arange(len(self))
        high[axis, each], low[axis, each] = left_end, right_start
        return Boxes(np.hstack([self.low, low]), np.hstack([high, self.high]), self.format)


def spread(p: Polynomial) -> Any:
    """|p(t) - p(0)| ≤ the sum of the other coefficients' magnitudes."""
    return summed(sum(np.abs(c) for key, c in p.items() if key), len(p))


def norm(p: Polynomial) -> Any:
    """|p(t)| ≤ the sum of its coefficients' magnitudes, as |t| ≤ 1."""
    return summed(sum(np.abs(c) for c in p.values()), len(p))


def enclosure(p: Polynomial, error: Any, eps: float) -> tuple[np.ndarray, np.ndarray]:
    """The range of p ± error. The term in `eps` pays for rounding the two ends."""
    reach = (spread(p) + error) * UP + eps * np.abs(p[0])
    return p[0] - reach, p[0] + reach


def add(a: Polynomial, b: Polynomial, eps: float) -> tuple[Polynomial, Any]:
    """Each coefficient that both have is rounded once."""
    total = {**a, **b}
    rounded: Any = 0
    for key in a.keys() & b.keys():
        total[key] = a[key] + b[key]
        rounded = rounded + np.abs(total[key])
    return total, eps * rounded


def scale(p: Polynomial, factor: Any) -> Polynomial:
    """Exact for a factor of 0 or ±1; otherwise it loses at most eps·|factor|·norm(p)."""
    return {key: c * factor for key, c in p.items()}


def multiply(a: Polynomial, b: Polynomial, order: int, eps: float) -> tuple[Polynomial, Any]:
    """Terms above `order` cost their magnitudes. A coefficient sums m products, so rounding costs m·eps·|a|·|b|."""
    product: Polynomial = {}
    for i, x in a.items():
        room = order - (i & 255)
        for j, y in b.items():
            if j & 255 <= room:
                product[i + j] = product[i + j] + x * y if i + j in product else x * y
    of_a, of_b = _norms_by_degree(a), _norms_by_degree(b)
    lost = eps * min(len(a), len(b)) * (sum(of_a.values()) * sum(of_b.values()))  # no underflow is then magnified
    tail, remaining = 0, sorted(of_b)
    for degree in sorted(of_a):
        while remaining and remaining[-1] + degree > order:
            tail = tail + of_b[remaining.pop()]
        if len(remaining) < len(of_b):
            lost = lost + of_a[degree] * tail
    return product, summed(lost, len(a) + len(b))


def _norms_by_degree(p: Polynomial) -> dict[int, np.ndarray]:
    norms: dict[int, np.ndarray] = {}
    for key, c in p.items():
        norms[key & 255] = norms[key & 255] + np.abs(c) if key & 255 in norms else np.abs(c)
    return norms


def largest_magnitude(p: Polynomial, eps: float) -> np.ndarray:
    """max |p| ≤ the sum of its Chebyshev coefficients' magnitudes, which is nearly tight for a minimax error.

    Each power is a convex combination of Chebyshev polynomials, so rounding costs len(p)·eps·norm(p) a variable.
    """
    variables = max(len(exponents_of(key)) for key in p)
    slack = variables * len(p) * eps * norm(p)
    for k in range(variables):
        converted: Polynomial = {}
        for key, c in p.items():
            n = (key >> 8 * (k + 1)) & 255
            for j in range(n // 2 + 1):
                lower = key - 2 * j * (1 + (256 << 8 * k))
                term = c if n < 2 else c * (math.comb(n, j) * (1 if 2 * j == n else 2) / 2**n)
                converted[lower] = converted[lower] + term if lower in converted else term
        p = converted
    return (norm(p) + slack) * UP


def mean_magnitude(p: Polynomial) -> Any:
    """The mean of |p| over the box is at most that of its terms, and |t^n| has mean 1/(n + 1)."""
    means = (np.abs(c) / math.prod(n + 1 for n in exponents_of(key)) for key, c in p.items())
    return summed(sum(means), len(p)) * UP


def shift(coefficients: np.ndarray, axis: int, offset: np.ndarray, stretch: np.ndarray) -> None:
    """Replace p(t) by p(offset + stretch·t) along one axis of a dense array of coefficients, in place."""
    c = np.moveaxis(coefficients, axis, 0)
    for i in range(len(c) - 1):
        for j in range(len(c) - 2, i - 1, -1):
            c[j] += offset * c[j + 1]
    factor = stretch
    for k in range(1, len(c)):
        c[k] *= factor
        factor = factor * stretch


def shift_rounding(coefficients: np.ndarray, eps: float, reach: Any = None) -> np.ndarray:
    """What `shift` along every axis loses of polynomials [outputs, powers of each t…, boxes], or Horner's rule does.

    A term of total degree n meets at most 12n + 2 roundings, those of the offset and the stretch included. `reach`
    bounds |offset| + |stretch|, if that is over 1.
    """
    degrees = np.indices(coefficients.shape[1:-1]).sum(axis=0)[..., None]
    sizes = np.abs(coefficients) * (eps * (6 * degrees + 1))
    if reach is not None:
        sizes = np.where(sizes == 0, 0, sizes * reach**degrees) * UP
    return summed(sizes.sum(axis=tuple(range(1, coefficients.ndim - 1))), degrees.size)
