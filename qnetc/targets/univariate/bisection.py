"""Chooses the cells of formulas in one variable by bisection. It also finds where they are undefined or too large."""

import copy
import math
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from flint import arb, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.coupling import calls_table
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import TIES, MathOp
from qnetc.core.formula.shortening import tests_in, tie_of
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.rationals import rational, simplest_between
from qnetc.core.progress import announce
from qnetc.core.targets import Allowance
from qnetc.core.targets.univariate.cells import (
    Cell,
    beside_tie,
    between_neighbours,
    flat_cell,
    frame,
    origin_cell,
    taylor_cell,
)
from qnetc.core.targets.univariate.formulas import BITS, UnivariateFormulas
from qnetc.errors import InputError
from qnetc.targets.univariate.accuracy import AtlasAccuracy
from qnetc.targets.univariate.forecast import cells_ahead
from qnetc.targets.univariate.knots import Knots
from qnetc.targets.univariate.sections import Section, Sections, is_long
from qnetc.targets.univariate.steps import Steps
from qnetc.targets.univariate.subdivision import subdivide

MAX_CELLS = 50_000
_FIRST_FORECAST = 128
_FIRST_MARCH, _MARCH = 32, 48  # in cells
_MOST_GROWTH = 1.5
_CELLS_FOR_A_KNOT = 16  # beyond the limit


class Bisection:
    """Remainders aim well below `absolute`; next to a singular point, where no series holds, below `coarse`.

    An atlas that grows long goes on by marching, with remainders that are only well below `lean`, if that is given.
    `subject` is what a message calls the formulas.
    """

    def __init__(
        self,
        formulas: UnivariateFormulas,
        absolute: float,
        coarse: float = 0.0,
        lean: Allowance | None = None,
        subject: str = "the target",
    ) -> None:
        self._formulas, self.format, self._subject = formulas, formulas.format, subject
        self._knots = Knots(formulas.roots, self.format)
        self._accuracy = AtlasAccuracy(self.format, absolute, has_tables=calls_table(formulas.roots))
        self._coarse, self._lean = coarse, None if self._knots.count else lean
        self._has_integrals = any(node.op is MathOp.INTEGRAL for node in ex.walk(formulas.roots))
        self._ends = fmpq(0), fmpq(0)
        self._ties: set[fmpq] | None = None  # in a section, the points at which a branch is known to change

    def cells(self, low: float, high: float) -> list[Cell]:
        formulas, self._ends = self._formulas, (rational(low), rational(high))
        if is_long(formulas.roots) and not (formulas.radial or calls_table(formulas.roots)):
            return self._by_sections(Sections(formulas, low, high, self._accuracy))
        if not formulas.radial:
            self._require_value(low)
            self._require_value(high)
        if all(map(is_exact_polynomial, formulas.roots)):
            return subdivide(formulas, low, high, self._accuracy, self._require_in_range)
        cells, knots = self._bisect(low, high), set(self._knots.found)
        return [replace(cell, ends_at_knot=True) if cell.high in knots else cell for cell in cells]

    def _by_sections(self, sections: Sections) -> list[Cell]:
        cells: list[Cell] = []
        for section in sections:
            found = None
            if not section.is_exact:
                with suppress(InputError):  # terms may cancel past a summary's digits, or to a limit
                    found = self._in_section(section)
            cells += found or self._in_section(section if section.is_exact else sections.exactly(section))
            if len(cells) > MAX_CELLS:
                raise self._too_many_pieces(section.low)
        return cells

    def _in_section(self, section: Section) -> list[Cell]:
        within = copy.copy(self)
        within._formulas, within._ends = section.formulas, (rational(section.low), rational(section.high))
        within._ties = {tie for tie in map(tie_of, tests_in(section.formulas.roots)) if tie is not None}
        for end in (section.low, section.high):
            if rational(end) in self._ends:
                within._require_value(end)
        return within._bisect(section.low, section.high)

    def _too_many_pieces(self, at: float) -> InputError:
        cause = (
            f"the target changes too often from {self._formulas.where(at)} on: past the limit of {MAX_CELLS:,} pieces"
        )
        return InputError(cause, hint="narrow the domain")

    def _require_value(self, x: float) -> None:
        found = self._formulas.bounds(rational(x), rational(x), rational(x), "never")
        if isinstance(found, Fault):
            if found.kind in ("undefined", "unsettled"):
                raise self._formulas.refuse(found, x)
        else:
            for low, high in found:
                self._require_in_range(low.union(high), x)

    def _require_in_range(self, value: arb, at: float) -> None:
        if abs(value) > self.format.largest:
            self._require_no_pole_near(at)
            is_finite = max(map(abs, self._ends)) < rational(1e38)  # or else float64 only widens the domain
            fits_wider = self.format.name == "float32" and is_finite and bool(abs(value) < 1e308)
            hint = "narrow the domain" + ", or use dtype: float64" * fits_wider
            size = value.mid().str(3, radius=False)
            cause = (
                f"{self._subject} reaches {size} at {self._formulas.where(at)}, beyond the range of {self.format.name}"
            )
            raise InputError(cause, hint=hint, at=at)

    def _require_no_pole_near(self, x: float) -> None:
        reach = rational(max(abs(x), 1.0)) / 1000
        pole = simplest_between(rational(x) - reach, rational(x) + reach)
        low, high = max(pole - reach / 2**60, self._ends[0]), min(pole + reach / 2**60, self._ends[1])
        if low <= pole <= high and isinstance(found := self._formulas.bounds(low, high, pole, "partly"), Fault):
            raise self._formulas.refuse(found, float(pole))

    def _bisect(self, low: float, high: float) -> list[Cell]:
        cells: list[Cell] = []
        pending, next_forecast, marched = [(low, high)], _FIRST_FORECAST, list[Cell]()
        steps, knots = Steps(self._formulas.roots, self.format, self._formulas.at_point, self._ties), self._knots
        while pending:
            a, b = pending.pop()
            announce(f"enclosing the target: {len(cells):,} pieces")
            if parts := knots.parts(a, b):
                pending += reversed(parts)
                continue
            # A series that only just holds says that the whole interval is not worth a try, unless it ends at zero.
            marched = self._march(cells, b) if marched and b and self._accuracy.growth(cells[-1]) < _MOST_GROWTH else []
            if not marched and (cell := self._cell(a, b)):
                cells.append(cell)
            elif marched := marched or self._march(cells, b):
                cells += marched
                pending += [(cells[-1].high, b)] * (cells[-1].high < b)
            elif (middle := self._split(a, b)) is None:
                cells += self._between_neighbours(a, b, is_last=b == high)
            elif parts := steps.first(a, b):
                pending += reversed(parts)
            elif beside := self._beside_tie(a, b, is_last=b == high):
                cells += beside
            else:
                pending += [(middle, b), (a, middle)]
            expected: float = len(cells)
            if len(cells) >= next_forecast and not (self._lean and _will_soon_end(cells, high, self.format)):
                next_forecast *= 2
                expected += cells_ahead(self._accuracy, self._fits, low, cells[-1].high, high)
            spare = _CELLS_FOR_A_KNOT * knots.count
            if expected > MAX_CELLS + spare or (len(cells) > spare and _is_endless(cells, high, self.format)):
                raise self._too_many_pieces(a)
        return cells

    def _split(self, low: float, high: float) -> float | None:
        """Beside a limit at 0, where its flat cell ends: only a cell from 0 sees the limit, so any other is narrow."""
        middle, far, zero = self._accuracy.split(low, high), low or high, fmpq(0)
        if not middle or (low and high) or abs(middle) > abs(far) / 4:
            return middle
        if not isinstance(self._formulas.bounds(zero, zero, zero, "never"), Fault):
            return middle

        def is_flat(end: float) -> bool:
            cell = flat_cell(self._formulas, min(0.0, end), max(0.0, end), zero)
            return bool(cell and self._accuracy.is_accurate(cell))

        ends = [*(math.ldexp(far, -k) for k in range(1, math.frexp(far)[1] - math.frexp(middle)[1])), middle]
        return ends[bisect_left(ends, True, hi=len(ends) - 1, key=is_flat)] if is_flat(middle) else middle

    def _march(self, cells: list[Cell], high: float) -> list[Cell]:
        """The next Taylor cells towards `high`, each as wide as the last two suggest. Halving would try several."""
        if not self._lean or len(cells) < _FIRST_MARCH or not cells[-1].smooth:
            return []
        accuracy = self._accuracy = AtlasAccuracy(self.format, self._lean.absolute, self._lean.relative)
        found, here, trend = list[Cell](), cells[-1].high, 1.0
        ideal, misses = (here - cells[-1].low) * accuracy.growth(cells[-1]), 0
        while len(found) < _MARCH and here < high and misses < 3:
            announce(f"enclosing the target: {len(cells) + len(found):,} pieces")
            end = float(self.format.dtype(min(here + 0.96 * ideal * trend, high)))
            if self.format.count_between(here, end) < _MARCH:
                break
            cell = self._taylor(taylor_cell, here, end)
            if cell is None or any(abs(p[0]) > self.format.largest for p in cell.polynomials):
                break
            own = (end - here) * accuracy.growth(cell)
            if accuracy.is_accurate(cell):
                found.append(cell)
                here, ideal, trend, misses = end, own, 1.0 if misses else min(own / ideal, 16), 0
            else:
                ideal, trend, misses = min(own, 0.9 * (end - here)), 1.0, misses + 1
        return found

    def _fits(self, low: float, high: float) -> bool:
        try:
            return self._cell(low, high) is not None
        except InputError:  # the bisection will say where that starts
            return True

    def _cell(self, low: float, high: float) -> Cell | None:
        """A cell that is accurate enough, if the interval is narrow enough for one."""
        a, b = rational(low), rational(high)
        centre, _ = frame(low, high, self.format)
        ties = sorted((self._ties or set()) & {a, b})
        simplest = ties[0] if ties else simplest_between(a, b)
        if self._formulas.radial and low == 0:
            cell = origin_cell(self._formulas, high, self._accuracy.order)
        else:
            cell = self._taylor(taylor_cell, low, high)
            if cell is None and (ties or simplest.height_bits() < 60):
                cell = self._taylor(taylor_cell, low, high, simplest)
        if cell and self._accuracy.is_accurate(cell):
            return cell
        if cell:
            if any(abs(polynomial[0]) > self.format.largest for polynomial in cell.polynomials):
                self._require_value(float(centre))
            if any(abs(p[1]) > self._accuracy.negligible(p[0]) for p in cell.polynomials):
                return None
        else:
            self._require_value(float(centre))
        if (self._lean or self._has_integrals) and self._differ(a, b):
            return None
        if not (flat := flat_cell(self._formulas, low, high, simplest)):
            return None
        will_do = self._accuracy.is_accurate(flat) or (cell is None and all(r < self._coarse for r in flat.remainders))
        if not will_do or (branches := self._formulas.at_point(low).branches) != self._formulas.at_point(high).branches:
            return None
        return replace(flat, branches=tuple(branches))

    def _differ(self, a: fmpq, b: fmpq) -> bool:
        """Whether the values at two points rule out one flat cell, which is dear for integrals or many decades."""
        first, last = (self._formulas.bounds(x, x, x, "never") for x in (a, b))
        if isinstance(first, Fault) or isinstance(last, Fault):
            return False
        pairs = ((u.union(v), p.union(q)) for (u, v), (p, q) in zip(first, last, strict=True))
        return any(abs(u - v) > 4 * (self._accuracy.negligible(u) + self._coarse) for u, v in pairs)

    def _beside_tie(self, low: float, high: float, is_last: bool) -> list[Cell]:
        """If only a comparison's tie at one end spoils the series, that float is cut off at once."""
        tie = simplest_between(rational(low), rational(high))
        may_tie = any(node.op in TIES for node in ex.walk(self._formulas.roots))
        cell = may_tie and tie in (rational(low), rational(high)) and self._taylor(beside_tie, low, high, tie)
        if not (cell and self._accuracy.is_accurate(cell)):
            return []
        if tie == rational(low):
            return [*self._between_neighbours(low, cell.low, False), cell]
        return [cell, *self._between_neighbours(cell.high, high, is_last)]

    def _taylor(
        self, enclose: Callable[..., Cell | None], low: float, high: float, anchor: fmpq | None = None
    ) -> Cell | None:
        """With more bits while the formulas cancel."""
        for bits in (BITS, 4 * BITS, 32 * BITS):
            cell = enclose(self._formulas, low, high, self._accuracy.order, anchor, bits)
            if not (cell and any(p[0].rad() > self._accuracy.negligible(p[0]) / 4 for p in cell.polynomials)):
                break
            if any(node.op is MathOp.SUMMARY for node in ex.walk(self._formulas.roots)):
                raise InputError("a summary has too few digits")
        return cell

    def _between_neighbours(self, low: float, high: float, is_last: bool) -> list[Cell]:
        for x in (low, high)[: 0 if self._formulas.radial else 1 + is_last]:
            self._require_value(x)
        first, gap, *last = between_neighbours(self._formulas, low, high, is_last)
        is_jump = not (gap.is_break or self._accuracy.is_accurate(gap)) and self._jumps(low, high)
        return [first, replace(gap, is_break=True) if is_jump else gap, *last]

    def _jumps(self, low: float, high: float) -> bool:
        """Whether the step between two adjacent floats dwarfs those on either side. It only guides the fit."""
        outer = float(self.format.before(low)), float(self.format.after(high))
        if not self._ends[0] < rational(low) < rational(high) < self._ends[1]:
            return False
        found = [self._formulas.bounds(x, x, x, "partly") for x in map(rational, (outer[0], low, high, outer[1]))]
        rows = [[float(end) for end, _ in row] for row in found if not isinstance(row, Fault)]
        return len(rows) == 4 and any(
            abs(c - b) > 16 * max(abs(b - a), abs(d - c)) for a, b, c, d in zip(*rows, strict=True)
        )


def _will_soon_end(cells: list[Cell], high: float, format: Format) -> bool:
    """Whether cells of as many floats as the latest would get to `high` well within the limit."""
    covered = format.count_between(cells[-_MARCH].low, cells[-1].high)
    return bool(format.count_between(cells[-1].high, high) / MAX_CELLS * 4 < covered / _MARCH)


def _is_endless(cells: list[Cell], high: float, format: Format) -> bool:
    """Whether the latest cells are single floats, or so narrow that many times the limit would not get far."""
    if len(cells) < 4000:
        return False
    here, covered = cells[-1].high, cells[-1].high - cells[-1000].low
    single = format.count_between(cells[-1000].low, here) <= 1000
    return bool(single) or 1000 * min(abs(here), high - here) > 4 * MAX_CELLS * covered


def is_exact_polynomial(root: Expr) -> bool:
    return root.op is MathOp.NUMBER or (root.is_polynomial_of_variable)
