"""How close a computed x - k·T is to the true one (Cody and Waite, 1980), in exact arithmetic on the graph's constants.

    n = trunc(x·scale + shift),   k = n - offset,   r₀ = x,   rⱼ = rⱼ₋₁ - k·cⱼ.

Any whole k would do, since the target is periodic. Its formula only serves to bound |x - k·T|.

An operation is exact if its result is a multiple of some 2ᵉ, and at most 2ᵉ⁺ᵈⁱᵍⁱᵗˢ. A fused product is as if exact.
Both the size and the 2ᵉ depend on k, so each binade of |k| is taken apart. With k = 0, r is x.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.rationals import binade
from qnetc.core.targets.periodic import Period, ResidueRange


@dataclass(frozen=True)
class Reduction:
    scale: Fraction
    shift: Fraction
    offset: Fraction
    parts: tuple[Fraction, ...]
    rounds: bool = False  # to the nearest whole number, in place of trunc

    def is_exact(self, period: Period, format: Format) -> bool:
        """Whether it is x - T·round(x/T), for a period T = m·2ᵉ and an x that `Reduced` admits.

        Then m = 1, or m·k has digits to spare, so k·T is exact. The difference is a multiple of x's last digit or of
        2ᵉ, and stays within x's binade, so it is exact too.
        """
        plain = Reduction(Fraction(format.nearest(1 / period.length)), Fraction(0), Fraction(0), (period.length,), True)
        return self == plain and not period.doubt

    def residue(self, period: Period, low: Fraction, high: Fraction, format: Format) -> ResidueRange | None:
        """For the floats x of [low, high]. None if k may be wrong, or an operation may overflow or underflow."""
        unit, tiny, size = Fraction(format.unit), Fraction(format.tiny), max(-low, high)
        if self.rounds or self.scale <= 0 or self.offset.denominator != 1 or not self.parts:
            return None
        # Two roundings, or flushes, move the argument of trunc by at most this. Above -1, trunc is within 1 of it.
        blur = unit * (1 + unit) * (2 * size * self.scale + abs(self.shift)) + tiny * (2 + 2 * self.scale)
        most_n = high * self.scale + self.shift + blur
        if low * self.scale + self.shift < blur or max(most_n, abs(self.offset)) * 2 > min(2**31, 2**format.digits):
            return None
        # So x·scale - k lies in offset - shift + [0, 1] ± blur, and x - k·T = T·(x·scale - k) + x·(1 - scale·T).
        lag = max(abs(self.offset - self.shift), abs(self.offset - self.shift + 1)) + blur
        slip = abs(1 - self.scale * period.length) + self.scale * period.doubt
        spread, most_k = (period.length + period.doubt) * lag + size * slip, math.floor(size * self.scale + lag)
        least_x = period.length - spread  # where k is not 0
        sizes = [least_x, *map(abs, self.parts)]
        if min(sizes) * unit < tiny or size + most_k * sum(sizes) > format.largest / 2:
            return None
        found = [
            self._in_binade(2**e, min(2 ** (e + 1) - 1, most_k), spread, period, format)
            for e in range(max(most_k, 1).bit_length())
        ]
        absolute = max(own.absolute for own in found)
        return ResidueRange((spread + absolute) * (1 + unit), absolute, min(own.exact_below for own in found))

    def _in_binade(self, least_k: int, most_k: int, spread: Fraction, period: Period, format: Format) -> ResidueRange:
        """With `spread` ≥ |x - k·T|. `error` bounds |rⱼ - (x - k·(c₁ + … + cⱼ))|, and `quantum` divides rⱼ."""
        unit, room = Fraction(format.unit), 2**format.digits
        quantum = 2 * unit * binade(least_k * period.length - spread)
        error, rest, rounding = Fraction(0), period.length, Fraction(0)
        for part in self.parts:
            error += rounding
            rest -= part
            own = Fraction(part.numerator & -part.numerator, part.denominator)  # it divides k·part, rounded or not
            if most_k * abs(part) > own * room:
                error += unit * most_k * abs(part)
            quantum = min(quantum, own)
            size = spread + most_k * (abs(rest) + period.doubt) + error
            rounding = unit * binade(size) if size > quantum * room else Fraction(0)
        return ResidueRange(spread, error + most_k * (abs(rest) + period.doubt), quantum * room)
