"""A radial target as a function of the computed sum of squares, which is only near the true one."""

from fractions import Fraction

import numpy as np

from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.taylor import Boxes, Polynomial
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.envelope import Envelope


def summation_error(format: Format, dimension: int) -> float:
    """Summed in any order, each square meets at most d roundings: ŝ = s(1 ± γ), and s = ŝ(1 ± γ), for this γ."""
    return dimension * format.unit / (1 - 2 * dimension * format.unit) * UP


class RoundedRadial:
    """A `BoxEnclosure` of g(s), for every s of the atlas whose computed value may lie in a given box."""

    def __init__(self, atlas: Atlas, dimension: int) -> None:
        format, axis = atlas.format, atlas.axes[0]
        self._atlas, self._envelope, self.order, self.terms = atlas, Envelope(atlas), atlas.order, atlas.terms
        self._relative, self._underflow = summation_error(format, dimension), 4 * dimension * format.tiny
        self._ends = np.array([axis.starts[0], axis.ends[-1]], format.dtype)
        first, last = (Fraction(float(end)) for end in self._ends)
        low = format.down(max(first * (1 - Fraction(self._relative)) - Fraction(self._underflow), Fraction(0)))
        high = format.up(last * (1 + Fraction(self._relative)) + Fraction(self._underflow))
        self.domain = Boxes(np.array([[low]], format.dtype), np.array([[high]], format.dtype), format)
        self._overflows = high >= format.largest

    def cuts(self, k: int) -> np.ndarray:
        return np.concatenate([self._atlas.cuts(k), self._atlas.format.after(self._ends[1:])])

    def enclose(self, boxes: Boxes) -> list[tuple[Polynomial, np.ndarray]]:
        """g(s) = g(ŝ clipped to the atlas) ± the drift of g over their distance. No box straddles an end."""
        format = boxes.format
        inside = Boxes(np.clip(boxes.low, *self._ends), np.clip(boxes.high, *self._ends), format)
        straddles = (inside.low < inside.high) & ((inside.low != boxes.low) | (inside.high != boxes.high))
        distance = (boxes.high[0].astype(format.work) * self._relative + self._underflow) * UP
        reach = distance * UP + format.work_eps * inside.high[0].astype(format.work)
        drift = self._envelope.drift(inside.low[0] - reach, inside.high[0] + reach, distance)
        drift[:, straddles[0] | self._overflows] = np.inf
        return [(p, (r + moved) * UP) for (p, r), moved in zip(self._atlas.enclose(inside), drift, strict=True)]
