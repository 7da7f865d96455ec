"""A periodic target over many periods: f(x) = f(x - k·T) for every whole k, so one period's atlas serves for all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.periods import period_of
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.rationals import fraction, in_work_format, leading_bits, rational
from qnetc.core.numerics.taylor import Boxes, Polynomial
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.envelope import Envelope
from qnetc.errors import InputError

FEWEST_PERIODS = 12  # fewer are as well served by cells of their own
MOST_TURNS = {"float32": 2**20, "float64": 2**28}  # x/T is then known to within a quarter, and its span fits 32 bits


@dataclass(frozen=True)
class Period:
    """T is within `doubt` of `length`."""

    length: Fraction
    doubt: Fraction
    turns: Fraction  # about the largest |x|/T
    count: float  # of periods in the domain

    @classmethod
    def of(cls, formulas: Sequence[Expr], domain: Boxes) -> "Period | None":
        """If the formulas have one, and the domain holds many. Raises InputError for one that has no value."""
        if (formula := period_of(formulas)) is None:
            return None
        least, most = sorted(abs(fraction(end)) for end in enclose_constant(formula))
        low, high, format = Fraction(domain.low.item()), Fraction(domain.high.item()), domain.format
        if not (format.tiny**0.5 < least and most - least < least / 2**100 and FEWEST_PERIODS * most < high - low):
            return None
        turns = max(-low, high) / least
        return cls(least, most - least, turns, float((high - low) / least)) if turns < 2**1000 else None

    def around_zero(self, format: Format) -> Boxes:
        """Half a period on either side, and what a rounded x/T may add to that."""
        share = Fraction(1, 2) + Fraction(1, 256) + 4 * Fraction(format.unit) * self.turns
        end = np.array([[format.up(self.length * share)]], format.dtype)
        return Boxes(-end, end, format)

    def residues(self, x: np.ndarray, format: Format) -> tuple[np.ndarray, np.ndarray]:
        """x - k·T for the nearest k, and a bound on its error: each operation rounds by half of `work_eps` at most."""
        # T = T₁ + T₂ + T₃ ± lost, where k·T₁ and k·T₂ are exact in the working format.
        parts, rest = [], self.length
        for _ in range(2):
            part = leading_bits(rest, max(np.finfo(format.work).nmant - int(self.turns + 2).bit_length(), 1))
            parts.append(in_work_format(rational(part), format)[0])
            rest -= part
        parts.append(in_work_format(rational(rest), format)[0])
        lost = abs(self.length - sum(Fraction(*part.as_integer_ratio()) for part in parts)) + self.doubt
        r = x.astype(format.work)
        k, rounded = np.rint(r / sum(parts)), 0
        for part in parts:
            r = r - k * part
            rounded = rounded + np.abs(r)
        rounded = (rounded + np.abs(k * parts[2])) * (k != 0)
        return r, (format.work_eps * rounded + np.abs(k) * sum(in_work_format(rational(lost), format))) * UP


class Periodic:
    """An `Enclosure`. `cycle` is the atlas on `period.around_zero`.

    An atlas of the whole domain is made only for what asks for it: a method or a graph that does not reduce x.
    """

    def __init__(self, period: Period, cycle: Atlas, domain: Boxes, whole: Callable[[], Atlas]) -> None:
        self.period, self.cycle, self._domain, self._whole = period, cycle, domain, whole
        self.format, self.envelope = cycle.format, Envelope(cycle)

    @cached_property
    def whole(self) -> Atlas:
        """Raises InputError if it would be too long."""
        try:
            return self._whole()
        except InputError as error:
            error.hint = "narrow the domain; only method cells, with --lowering fast or kernel, fits just one period"
            raise

    @property
    def order(self) -> int:
        return self.whole.order

    @property
    def terms(self) -> int:
        return self.whole.terms

    def cuts(self, k: int) -> np.ndarray:
        return self.whole.cuts(k)

    def enclose(self, boxes: Boxes) -> list[tuple[Polynomial, np.ndarray]]:
        return self.whole.enclose(boxes)

    def values(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        r, error = self.period.residues(points[0], self.format)
        value, doubt = self.cycle.values(r[None])
        return value, (doubt + self.envelope.drift(r - 2 * error, r + 2 * error, error)) * UP

    def landmarks(self, k: int, each: int) -> np.ndarray:
        """Of the periods at the ends, where reducing x costs most, and of the one nearest to zero."""
        low, high, length = self._domain.low.item(), self._domain.high.item(), float(self.period.length)
        turns = np.rint(np.array([low + length, np.clip(0, low + length, high - length), high - length]) / length)
        return np.unique(np.clip(self.cycle.landmarks(0, each) + length * turns[:, None], low, high))


@dataclass(frozen=True)
class ResidueRange:
    """What a graph's r = x - k·T may be: |r| ≤ `reach`, and it is within `absolute` of the true one.

    Its last rounding adds unit·|r|, but only from |r| = `exact_below` on. Near zero, flushing may add `tiny`.
    """

    reach: Fraction
    absolute: Fraction
    exact_below: Fraction


class RoundedCycle:
    """A `BoxEnclosure` of f(x), for every x of the domain whose computed residue may lie in a given box."""

    def __init__(self, periodic: Periodic, residue: ResidueRange, is_signed: bool) -> None:
        """`is_signed` if x may be negative."""
        format, self._cycle, self._envelope = periodic.format, periodic.cycle, periodic.envelope
        self.order, self.terms, self._is_signed = self._cycle.order, self._cycle.terms, is_signed
        self._absolute, self._exact_below = format.up(residue.absolute), format.down(residue.exact_below)
        end = np.array([[format.up(residue.reach)]], format.dtype)
        self.domain = Boxes(-end, end, format)

    def cuts(self, k: int) -> np.ndarray:
        return self._cycle.cuts(k)

    def enclose(self, boxes: Boxes) -> list[tuple[Polynomial, np.ndarray]]:
        """f(true residue) = f(computed one) ± the drift of f over their distance."""
        format = boxes.format
        low, high = boxes.low[0].astype(format.work), boxes.high[0].astype(format.work)
        size, is_flushed = np.maximum(-low, high), (low <= 0) & (high >= 0)
        rounding = self._absolute + np.where(size >= self._exact_below, size * format.unit, 0)
        distance = (rounding + is_flushed * format.tiny) * UP
        reach = np.where(distance > 0, distance * UP + format.work_eps * size, 0)
        start = np.where((rounding == 0) & (not self._is_signed), low, low - reach)  # a flushed x ≥ 0 lay above
        drift = self._envelope.drift(start, high + reach, distance)
        drift[:, (start < self._envelope.edges[0]) | (high + reach > self._envelope.edges[-1])] = np.inf
        return [(p, (r + moved) * UP) for (p, r), moved in zip(self._cycle.enclose(boxes), drift, strict=True)]
