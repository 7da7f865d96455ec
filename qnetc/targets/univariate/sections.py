"""A formula with many branches or terms, divided into sections of its domain on which it is short.

Each halving about halves the formula, so n branches or peaks cost n·log n where one bisection of the whole costs n².
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flint import arb

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.shortening import terms_in, tests_in, tie_of, with_plain_distances
from qnetc.core.numerics.rationals import rational
from qnetc.core.progress import announce
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.targets.univariate.accuracy import AtlasAccuracy

_MANY_TESTS, _MANY_TERMS = 8, 32  # with no more than these, a formula is left whole
_FEW_TESTS, _FEW_TERMS, _MOST_STALLS = 3, 8, 6
_OFF_CENTRE = 0.4837  # so that a cut is unlikely to be a break
_MORE_ORDER = 8


def is_long(roots: Sequence[Expr]) -> bool:
    return len(tests_in(with_plain_distances(roots))) > _MANY_TESTS or terms_in(roots) > _MANY_TERMS


@dataclass(frozen=True)
class Section:
    """`formulas` hold on [low, high], and one float beyond where that is in the domain."""

    low: float
    high: float
    formulas: UnivariateFormulas

    @property
    def is_exact(self) -> bool:
        return not any(node.op is MathOp.SUMMARY for node in ex.walk(self.formulas.roots))


class Sections:
    def __init__(self, formulas: UnivariateFormulas, low: float, high: float, accuracy: AtlasAccuracy) -> None:
        self._whole, self._accuracy = Section(low, high, formulas), accuracy

    def __iter__(self) -> Iterator[Section]:
        """In ascending order. A part is left as it is once halving has long failed to shorten it."""
        pending = [(self._whole, 0)]
        while pending:
            section, stalls = pending.pop()
            announce("enclosing the target: dividing it into sections")
            tests = tests_in(with_plain_distances(section.formulas.roots))
            terms, cut = terms_in(section.formulas.roots), None
            if len(tests) > (_FEW_TESTS if section.is_exact else 1):  # the terms of a sum add up, branches do not
                cut = self._between_ties(section, tests)
            if cut is None and terms > _FEW_TERMS:
                cut = self._halfway(section)
            if cut is None or stalls >= _MOST_STALLS:
                yield section
                continue
            for ends in ((cut, section.high), (section.low, cut)):
                part = self._part(section, *ends, self._accuracy.order + _MORE_ORDER)
                is_shorter = len(tests_in(part.formulas.roots)) < len(tests) or terms_in(part.formulas.roots) < terms
                pending.append((part, 0 if is_shorter else stalls + 1))

    def exactly(self, section: Section) -> Section:
        """With no summary."""
        return self._part(self._whole, section.low, section.high, 0)

    def _part(self, section: Section, low: float, high: float, degree: int) -> Section:
        format = self._accuracy.format
        ends = max(float(format.before(low)), self._whole.low), min(float(format.after(high)), self._whole.high)
        return Section(
            low, high, section.formulas.section(rational(ends[0]), rational(ends[1]), degree, self._negligible)
        )

    def _negligible(self, beside: arb) -> float:
        """Even if thousands of such terms add up, or cancel."""
        return max(self._accuracy.absolute / 2**14, self._accuracy.relative * float(beside.abs_lower()) / 2**30)

    def _between_ties(self, section: Section, tests: list[Expr]) -> float | None:
        """Between the two middle ones, if most are known."""
        known = [tie for test in tests if (tie := tie_of(test)) is not None]
        ties = sorted({float(tie) for tie in known if rational(section.low) < tie < rational(section.high)})
        if len(known) == len(tests) and len(ties) < 2:
            return None
        if 2 * len(known) > len(tests) and len(ties) > 1:
            return self._cut(section, *ties[len(ties) // 2 - 1 :][:2])
        return self._halfway(section)

    def _halfway(self, section: Section) -> float | None:
        low, high = section.low, section.high
        if (middle := self._accuracy.split(low, high)) and abs(middle - (low / 2 + high / 2)) > high / 4 - low / 4:
            low, high = sorted((middle, 1.1 * middle))  # the section spans decades
        return self._cut(section, low, high)

    def _cut(self, section: Section, low: float, high: float) -> float | None:
        cut = float(self._accuracy.format.dtype(low * (1 - _OFF_CENTRE) + high * _OFF_CENTRE))
        return cut if section.low < cut < section.high else None
