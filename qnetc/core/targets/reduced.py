"""Parts of the float line on which the target is stated in a reduced variable, which the graph must compute.

- Far from zero, that is the residue r of a = |x| by a period, and the target is a formula in a and r. One period's
  poles then stand for any number of them.
- Among the subnormal numbers, it is u = x·2ᵉ, which is a normal number. A runtime that flushes x gives u = 0, and with
  it the value at 0.

The floats of the reduced variable are cut into stretches and special runs, just as those of x are.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.far_forms import DISTANCE, RESIDUE, FarForm, far_form
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import CONDITIONS, TESTS, MathOp
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.intervals import Interval, join
from qnetc.core.numerics.rationals import binade, fraction, rational
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.limits import bounds_on
from qnetc.core.targets.periodic import MOST_TURNS, Period
from qnetc.core.targets.special import Answers, FloatLine, Part, SpecialRun, special_runs
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError

_FEWEST_PERIODS_WITH_POLES, _FEWEST_PERIODS = 4, 64  # fewer are as well served by stretches and cells of their own
_NEAR_PERIODS = 8  # without poles, so many stay with the usual inputs
_MOST_HALVINGS = 12


@dataclass(frozen=True, eq=False)
class Reduced:
    """For the floats x from `low` to `high`, the target is `formula`. `parts` share out the last of its variables."""

    low: float
    high: float
    formula: Expr
    parts: tuple[Part, ...]
    format: Format
    period: Period | None = None  # with one, the variables are a and r; without, there is only u

    @property
    def side(self) -> int:
        return 1 if self.high > 0 else -1

    @property
    def distances(self) -> tuple[float, float]:
        """The range of a in which the formula is enclosed."""
        least, most = sorted((abs(self.low), abs(self.high)))
        return _from_zero(least, self.format), most

    @property
    def stretches(self) -> list[tuple[float, float]]:
        return [(part.low, part.high) for part in self.parts if part.value is None]

    @property
    def runs(self) -> tuple[SpecialRun, ...]:
        return special_runs(self.parts)

    @property
    def is_exact(self) -> bool:
        return not (self.period and self.period.doubt)

    def may_occur(self, boxes: Boxes) -> np.ndarray:
        """An exact residue is a multiple of a's last digit, so it is 0 or at least unit·a."""
        if not (self.period and self.is_exact):
            return np.ones(len(boxes), bool)
        low, high = boxes.low[1], boxes.high[1]
        least = boxes.low[0].astype(self.format.work) * self.format.unit
        return (low <= 0) & (high >= 0) | (np.maximum(-low, high) >= least - self.format.tiny)

    def variables(self, x: np.ndarray) -> np.ndarray:
        """[variables, n], in the working format. An inexact residue is right to its last digit there."""
        x = x.astype(self.format.work)
        if not self.period:
            return (x * scale_of_subnormals(self.format))[None]
        return np.array([np.abs(x), self.period.residues(np.abs(x), self.format)[0]])


def _from_zero(start: float, format: Format) -> float:
    """One cell from zero serves where a cell for each binade would be needed from the least normal number."""
    return start * (start > format.tiny)


def scale_of_subnormals(format: Format) -> float:
    """It takes them into (-2, 2)."""
    return 2 / format.tiny


def subnormal_part(formulas: UnivariateFormulas, line: FloatLine, allowance: Allowance) -> Reduced:
    format, scale = formulas.format, scale_of_subnormals(formulas.format)
    edge = float(format.before(format.tiny))
    low, high = max(line.low, -edge), min(line.high, edge)
    (formula,) = ex.substitute(formulas.roots, {DISTANCE: DISTANCE / ex.number(scale)})
    scaled = UnivariateFormulas([formula], formulas.name, format)
    inner = FloatLine(scaled, max(line.low * scale, -2), min(line.high * scale, 2), allowance, format.least * scale)
    line.remarks += inner.remarks
    return Reduced(low, high, formula, _without_gap(inner, low * scale, high * scale), format)


def _without_gap(line: FloatLine, low: float, high: float) -> tuple[Part, ...]:
    return tuple(part for part in line.between(low, high) if not line.is_gap(part))


def far_part(
    formulas: UnivariateFormulas, side: int, near: float, end: float, allowance: Allowance
) -> tuple[Reduced, Part | None] | None:
    """For near < |x| ≤ end on that side of zero, or the outer part of that, if something repeats there many times.

    If there is a run with it, that holds all floats beyond the reduced part: each is a multiple of the period.
    """
    format, form = formulas.format, None
    with suppress(InputError):
        form = far_form(formulas.roots[0], side)
    if not form or RESIDUE.data not in form.formula.variables:
        return None
    for start, fewest, needs_poles in _starts(form, near, format):
        with suppress(InputError):
            far = _Far(form, formulas, start, min(end, format.largest), allowance)
            if far.period.count >= fewest and (found := far.part(side, needs_poles)):
                return found
    return None


def _starts(form: FarForm, near: float, format: Format) -> Iterator[tuple[float, int, bool]]:
    """Each pole that is left near zero costs a stretch. So with poles, the reduced part starts as early as it can."""
    length = abs(fraction(enclose_constant(form.period)[0]))
    if not format.tiny**0.25 < length < format.largest**0.25:
        return
    least = max(fraction(form.start), Fraction(format.tiny), Fraction(near) + length * (near >= 0))
    # From zero on, a float64 residue would span a thousand binades, and a pole's values with it, up to overflow.
    shares = (Fraction(1, 4), 2) if format.name == "float64" else (0, Fraction(1, 4), 2)
    for start in dict.fromkeys(max(least, length * share) for share in shares):
        yield format.up(start), _FEWEST_PERIODS_WITH_POLES, True
    yield format.up(max(least, 2 * binade(length * _NEAR_PERIODS * Fraction(99, 100)))), _FEWEST_PERIODS, False


def is_power_of_two(length: Fraction) -> bool:
    return binade(length) == length


class _Far:
    """The distances from `start` to `end`."""

    def __init__(
        self, form: FarForm, formulas: UnivariateFormulas, start: float, end: float, allowance: Allowance
    ) -> None:
        self._formula, self._name, self._format = form.formula, formulas.name, formulas.format
        self._start, self._end, self._allowance = start, end, allowance
        least, most = sorted(abs(fraction(own)) for own in enclose_constant(form.period))
        if form.period.op is MathOp.NUMBER:  # a multiple of it that has a finite binary expansion
            least = most = least * (least.denominator // (least.denominator & -least.denominator))
        count = (Fraction(end) - Fraction(start)) / least
        self.period = Period(least, most - least, Fraction(end) / least, float(min(count, Fraction(2**64))))

    def part(self, side: int, needs_poles: bool) -> tuple[Reduced, Part | None] | None:
        format, period = self._format, self.period
        if (reach := self._reach()) is None:
            return None
        whole_from, beyond, end = float(period.length / format.unit), None, self._end
        if is_power_of_two(period.length) and whole_from < end and (beyond := self._at_zero(whole_from, end)):
            beyond, end = replace(beyond, low=whole_from, high=end), float(format.before(whole_from))
        least = max(float(binade(Fraction(self._start))) * format.unit, format.tiny) * (not period.doubt)
        if not _from_zero(self._start, format):
            self._in_residue(0.0, self._start)  # which raises if a part has no bound there
        wider = format.up(Fraction(reach) * 9 / 8)  # so that a pole at an end is seen from both sides
        line = FloatLine(
            self._in_residue(self._start, end),
            -wider,
            wider,
            self._allowance,
            least,
            is_residue=True,
        )
        parts = _without_gap(line, -reach, reach)
        has_poles = len(parts) > 1 or parts[0].value is not None
        if has_poles != needs_poles or has_poles and period.doubt or all(part.value is not None for part in parts):
            return None
        if end / float(period.length) > format.largest:
            return None
        if has_poles:  # r is negative only from k = 1 on, where a is over T/4 and so has no finer digits than these
            gap = float(binade(period.length / 4)) * format.unit
            parts = tuple(replace(own, high=min(own.high, -gap)) if own.high <= -least else own for own in parts)
            parts = tuple(own for own in parts if own.low <= own.high)
        ends = sorted((side * self._start, side * end))
        if beyond and side < 0:
            beyond = replace(beyond, low=-beyond.high, high=-beyond.low)
        period = replace(period, turns=Fraction(end) / period.length)
        return Reduced(ends[0], ends[1], self._formula, parts, format, period), beyond

    def _reach(self) -> float | None:
        """The most that |r| can be. None if no graph can take so many periods off."""
        format, period = self._format, self.period
        if not period.doubt:
            odd = period.length.numerator // (period.length.numerator & -period.length.numerator)
            is_in_reach = odd == 1 or 32 * odd * (period.turns + 1) * Fraction(format.unit) <= 1
            # Unless T is a power of two, 1/T and its product with a are rounded, which may move k by one.
            share = Fraction(1, 2) + 3 * period.turns * Fraction(format.unit) * (odd > 1)
            return format.up(period.length * share) if is_in_reach else None
        # The computed residue is then not the true one, so the target must be smooth in it.
        is_smooth = not any(node.op in TESTS and RESIDUE.data in node.variables for node in ex.walk([self._formula]))
        is_plain = DISTANCE.data not in self._formula.variables  # `Periodic` serves that
        if is_plain or not is_smooth or period.turns > MOST_TURNS[format.name]:
            return None
        return float(period.around_zero(format).high.item())

    def _at_zero(self, low: float, high: float) -> Part | None:
        """The one answer that holds for r = 0 at all these distances, if there is one."""
        with suppress(InputError):
            return Answers(self._in_residue(low, high), self._allowance).at_zero_residue()
        return None

    def _in_residue(self, low: float, high: float) -> UnivariateFormulas:
        """The formula in r alone, with each part in a held to its range. What is shown of it holds for every a."""

        def is_part(node: Expr) -> bool:
            return node.variables == {DISTANCE.data} and node.op not in CONDITIONS

        parts = filter(is_part, ex.walk([self._formula], is_part))
        held = {part: ex.held(part, self._range(part, rational(low), rational(high))) for part in parts}
        return UnivariateFormulas(ex.substitute([self._formula], held | {RESIDUE: DISTANCE}), self._name, self._format)

    def _range(self, part: Expr, low: fmpq, high: fmpq, halvings: int = _MOST_HALVINGS) -> Interval:
        found = bounds_on(UnivariateFormulas([part], self._name, self._format), low, high, low)
        if not isinstance(found, Fault):
            return found
        if not halvings or found.kind in ("undefined", "unsettled"):
            raise InputError(f"a part of the formula has no bound near |{self._name}| = {float(low):.7g}")
        middle = rational(float(self._format.median(float(low), float(high))))
        return join(self._range(part, low, middle, halvings - 1), self._range(part, middle, high, halvings - 1))
