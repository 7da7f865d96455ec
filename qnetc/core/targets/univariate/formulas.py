"""The atlas of a formula in one variable, by bisection. It also finds where the formula is undefined or too large."""

import copy
import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from flint import arb, fmpq, fmpq_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.coupling import calls_table
from qnetc.core.formula.defined import to_accuracy
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault, bound
from qnetc.core.formula.polynomials import collapse
from qnetc.core.formula.series import Expansion
from qnetc.core.formula.shortening import tests_in, tie_of, with_plain_distances
from qnetc.core.formula.size import require_tractable
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.intervals import Interval
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational, simplest_between
from qnetc.core.progress import announce
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.univariate.forecast import cells_ahead
from qnetc.core.targets.univariate.jumps import narrowed, separated
from qnetc.core.targets.univariate.knots import Knots
from qnetc.core.targets.univariate.mesh import BITS, Cell, Mesh, flat_cell
from qnetc.core.targets.univariate.refusals import refusal
from qnetc.core.targets.univariate.sections import MANY_TESTS, Section, Sections, mark_breaks
from qnetc.core.targets.univariate.steps import Steps
from qnetc.core.targets.univariate.subdivision import subdivide
from qnetc.core.targets.univariate.taylor_cells import origin_cell, taylor_cell
from qnetc.errors import InputError

MAX_CELLS = 50_000
_FIRST_FORECAST = 128
_FIRST_MARCH, _MARCH = 32, 48  # in cells
_MOST_GROWTH = 1.5
_CELLS_FOR_A_KNOT = 16  # beyond the limit
_INTEGRAL_BITS = {"float32": 44, "float64": 72}


class UnivariateFormulas:
    """Formulas in one variable. With `radial`, the variable is r and the atlas is in s = r².

    With `continued`, each function is continued as a constant beyond its domain.
    """

    def __init__(
        self,
        roots: Sequence[Expr],
        name: str,
        format: Format,
        radial: bool = False,
        continued: bool = False,
        subject: str = "the target",
    ) -> None:
        self.name, self.format, self.radial, self.continued = name, format, radial, continued
        self._subject = subject
        require_tractable(roots)
        self._in_radius = collapse(to_accuracy(roots, _INTEGRAL_BITS[format.name]))
        root_of_s = {ex.variable(0): ex.call("power", ex.variable(0), fmpq(1, 2))}
        self.roots = ex.substitute(self._in_radius, root_of_s) if radial else self._in_radius
        self.nodes = list(ex.walk(self.roots))
        self._mesh, self._coarse = Mesh(format, 0), 0.0
        self._ends = fmpq(0), fmpq(0)
        self._lean: Allowance | None = None
        self._sections: list[UnivariateFormulas] = []  # of the latest atlas, if the formulas have many branches
        self._ties: set[fmpq] | None = None  # in a section, the points at which a branch is known to change

    def bounds(self, low: fmpq, high: fmpq, anchor: fmpq, clip: str) -> list[Interval] | Fault:
        bits = _bits_for(high - low or low)
        if low == high and bits > 2 * BITS:  # at a huge or tiny point, the bits are only needed if terms cancel
            with precision(BITS):
                found = bound(self.nodes, self.roots, low, high, anchor, "never")
                if not isinstance(found, Fault) and all(a.union(b).rel_accuracy_bits() > 100 for a, b in found):
                    return found
        with precision(bits):
            clip = "always" if self.continued else clip
            if self.radial and low == anchor == 0:  # limits at the origin are taken in r
                reach = arb(high).sqrt().upper().fmpq()
                return bound(list(ex.walk(self._in_radius)), self._in_radius, low, reach, anchor, clip)
            return bound(self.nodes, self.roots, low, high, anchor, clip)

    def sampled_scale(self, low: float, high: float) -> float:
        """A rough lower estimate of the largest |f|. It only sets how fine the atlas is."""
        points = [rational(low * (1 - u) + high * u) for u in (0, 0.0371, 0.1618, 0.3719, 0.5, 0.6931, 0.8862, 1)]
        if all(map(_is_polynomial_of_x, self.roots)):
            heights = (max(abs(fmpq_poly(root.data)(x)) for x in points) for root in self.roots)
            return float(min(*heights, rational(self.format.largest)))
        found, tables = [], [node.data.pieces for node in self.nodes if node.op == "lookup" and node.args[0].degree]
        if tables and len(self.roots) > 2:  # the weights of a table of several inputs each live beside one knot
            edges = tables[0].edges[:: 1 + len(tables[0]) // (2 * len(self.roots))]
            points += [rational(x) for x in edges if low < x < high]
        for x in points:
            announce("enclosing the target")
            found.append(self.bounds(x, x, x, "never"))
        sizes = [[max(0, float(a), -float(b)) for a, b in ends] for ends in found if not isinstance(ends, Fault)]
        return min((size for size in map(max, zip(*sizes, strict=True)) if size or not tables), default=0.0)

    def atlas(
        self, low: float, high: float, absolute: float, coarse: float = 0.0, lean: Allowance | None = None
    ) -> Atlas:
        """Remainders are well below `absolute`; next to a singular point, where no series holds, below `coarse`.

        An atlas that grows long goes on by marching, with remainders that are only well below `lean`, if given.
        """
        knots = Knots(self.nodes, self.format)
        self._lean = None if knots.count else lean
        self._mesh = Mesh(self.format, absolute, has_tables=calls_table(self.roots))
        self._coarse, self._ends = coarse, (rational(low), rational(high))
        self._sections = []
        roots = with_plain_distances(self.roots)
        if len(tests_in(roots)) > MANY_TESTS and not (self.radial or calls_table(roots)):
            return self._mesh.assemble(separated(self._by_sections(Sections(roots, low, high, self._mesh)), self._mesh))
        if not self.radial:
            self._require_value(low)
            self._require_value(high)
        exact = [fmpq_poly(root.data) for root in self.roots if _is_polynomial_of_x(root)]
        if len(exact) == len(self.roots):
            return self._mesh.assemble(subdivide(exact, low, high, self._mesh, self._require_in_range))
        atlas = self._mesh.assemble(separated(self._bisect(low, high, knots), self._mesh))
        atlas.knots = np.unique(knots.found)
        return atlas

    def section_at(self, x: float) -> "UnivariateFormulas":
        """Formulas that are the same as these from x to the next float, and may be much shorter."""
        return next((own for own in self._sections if rational(x) < own._ends[1]), self)

    def _by_sections(self, sections: Sections) -> list[Cell]:
        cells: list[Cell] = []
        for section in sections:
            found = None
            if not section.is_exact:
                with suppress(InputError):  # terms may cancel past a summary's digits, or to a limit
                    found = self._in_section(section)
            own, more = found or self._in_section(section if section.is_exact else sections.exactly(section))
            if cells and not own._is_analytic_at(section.low):
                cells[-1].is_break = True
            cells += mark_breaks(more)
            self._sections.append(own)
            if len(cells) > MAX_CELLS:
                raise self._too_many_pieces(section.low)
        return cells

    def _in_section(self, section: Section) -> tuple["UnivariateFormulas", list[Cell]]:
        own = copy.copy(self)
        own.roots, own.nodes, own._sections = section.roots, list(ex.walk(section.roots)), []
        own._ends = rational(section.low), rational(section.high)
        own._ties = {tie for tie in map(tie_of, tests_in(section.roots)) if tie is not None}
        for end, is_outer in zip((section.low, section.high), map(fmpq.__eq__, own._ends, self._ends), strict=True):
            if is_outer:
                own._require_value(end)
        return own, own._bisect(section.low, section.high, Knots([], self.format))

    def _is_analytic_at(self, x: float) -> bool:
        around = rational(float(self.format.before(x))), rational(float(self.format.after(x)))
        with precision(BITS):
            expansion = Expansion(self.nodes, *around, rational(x), 3)
            return all(expansion.regular(expansion.values[root]) for root in self.roots)

    def _too_many_pieces(self, at: float) -> InputError:
        cause = f"the target changes too often from {self._where(at)} on: past the limit of {MAX_CELLS:,} pieces"
        return InputError(cause, hint="narrow the domain")

    def refuse(self, fault: Fault, at: float) -> InputError:
        return refusal(fault, at, self._where(at), self.name, self.radial)

    def _where(self, at: float) -> str:
        return f"{self.name} = {math.sqrt(at) if self.radial else at:.7g}"

    def _require_value(self, x: float) -> None:
        found = self.bounds(rational(x), rational(x), rational(x), "never")
        if isinstance(found, Fault):
            if found.kind in ("undefined", "unsettled"):
                raise self.refuse(found, x)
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
            cause = f"{self._subject} reaches {size} at {self._where(at)}, beyond the range of {self.format.name}"
            raise InputError(cause, hint=hint, at=at)

    def _require_no_pole_near(self, x: float) -> None:
        reach = rational(max(abs(x), 1.0)) / 1000
        pole = simplest_between(rational(x) - reach, rational(x) + reach)
        low, high = max(pole - reach / 2**60, self._ends[0]), min(pole + reach / 2**60, self._ends[1])
        if low <= pole <= high and isinstance(found := self.bounds(low, high, pole, "partly"), Fault):
            raise self.refuse(found, float(pole))

    def _bisect(self, low: float, high: float, knots: Knots) -> list[Cell]:
        cells: list[Cell] = []
        pending, next_forecast, marched = [(low, high)], _FIRST_FORECAST, list[Cell]()
        steps = Steps(self.roots, self.format, self._at_point, self._ties)
        while pending:
            a, b = pending.pop()
            announce(f"enclosing the target: {len(cells):,} pieces")
            if parts := knots.parts(a, b):
                pending += reversed(parts)
                continue
            # A series that only just holds says that the whole interval is not worth a try, unless it ends at zero.
            marched = self._march(cells, b) if marched and b and self._mesh.growth(cells[-1]) < _MOST_GROWTH else []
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
            if len(cells) >= next_forecast and not (self._lean and _is_brisk(cells, high, self.format)):
                next_forecast *= 2
                expected += cells_ahead(self._mesh, self._fits, low, cells[-1].high, high)
            spare = _CELLS_FOR_A_KNOT * knots.count
            if expected > MAX_CELLS + spare or (len(cells) > spare and _is_endless(cells, high, self.format)):
                raise self._too_many_pieces(a)
        return cells

    def _split(self, low: float, high: float) -> float | None:
        """Beside a limit at 0, where its flat cell ends: only a cell from 0 sees the limit, so any other is narrow."""
        middle, far, zero = self._mesh.split(low, high), low or high, fmpq(0)
        if not middle or (low and high) or abs(middle) > abs(far) / 4:
            return middle
        if not isinstance(self.bounds(zero, zero, zero, "never"), Fault):
            return middle

        def is_flat(end: float) -> bool:
            a, b = sorted((0.0, end))
            found = self.bounds(rational(a), rational(b), zero, "never")
            return not isinstance(found, Fault) and self._mesh.is_accurate(flat_cell(a, b, found))

        ends = [*(math.ldexp(far, -k) for k in range(1, math.frexp(far)[1] - math.frexp(middle)[1])), middle]
        return ends[bisect_left(ends, True, hi=len(ends) - 1, key=is_flat)] if is_flat(middle) else middle

    def _march(self, cells: list[Cell], high: float) -> list[Cell]:
        """The next Taylor cells towards `high`, each as wide as the last two suggest. Halving would try several."""
        if not self._lean or len(cells) < _FIRST_MARCH or not cells[-1].smooth:
            return []
        mesh = self._mesh = Mesh(self.format, self._lean.absolute, self._lean.relative)
        found, here, trend = list[Cell](), cells[-1].high, 1.0
        ideal, misses = (here - cells[-1].low) * mesh.growth(cells[-1]), 0
        while len(found) < _MARCH and here < high and misses < 3:
            announce(f"enclosing the target: {len(cells) + len(found):,} pieces")
            end = float(self.format.dtype(min(here + 0.96 * ideal * trend, high)))
            if self.format.count_between(here, end) < _MARCH:
                break
            centre, radius = mesh.frame(here, end)
            cell = self._taylor(here, end, centre, centre, radius, extra=0)
            if cell is None or any(abs(p[0]) > self.format.largest for p in cell.polynomials):
                break
            own = (end - here) * mesh.growth(cell)
            if mesh.is_accurate(cell):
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
        centre, radius = self._mesh.frame(low, high)
        ties = sorted((self._ties or set()) & {a, b})
        simplest = ties[0] if ties else simplest_between(a, b)
        if self.radial and low == 0:
            cell = origin_cell(self._in_radius, self._mesh, high, centre, radius)
        else:
            cell = self._taylor(low, high, centre, centre, radius, extra=0)
            if cell is None and (ties or simplest.height_bits() < 60):
                cell = self._taylor(low, high, simplest, centre, radius, extra=8)
        if cell and self._mesh.is_accurate(cell):
            return cell
        if cell:
            if any(abs(polynomial[0]) > self.format.largest for polynomial in cell.polynomials):
                self._require_value(float(centre))
            if any(abs(p[1]) > self._mesh.negligible(p[0]) for p in cell.polynomials):
                return None
        else:
            self._require_value(float(centre))
        if self._lean and self._differ(a, b):
            return None
        found = self.bounds(a, b, simplest, "never")
        if isinstance(found, Fault):
            return None
        flat = flat_cell(low, high, found)
        flat.branches = self._branches(low)
        will_do = self._mesh.is_accurate(flat) or (cell is None and all(r < self._coarse for r in flat.remainders))
        return flat if will_do and flat.branches == self._branches(high) else None

    def _differ(self, a: fmpq, b: fmpq) -> bool:
        """Whether the values at two points rule out one flat cell, which over many decades is dear to try."""
        first, last = (self.bounds(x, x, x, "never") for x in (a, b))
        if isinstance(first, Fault) or isinstance(last, Fault):
            return False
        pairs = ((u.union(v), p.union(q)) for (u, v), (p, q) in zip(first, last, strict=True))
        return any(abs(u - v) > 4 * (self._mesh.negligible(u) + self._coarse) for u, v in pairs)

    def _beside_tie(self, low: float, high: float, is_last: bool) -> list[Cell]:
        """If only a comparison's tie at one end spoils the series, that float is cut off at once."""
        tie = simplest_between(rational(low), rational(high))
        if tie not in (rational(low), rational(high)) or not any(node.op in ex.TIES for node in self.nodes):
            return []
        cell = self._taylor(low, high, tie, *self._mesh.frame(low, high), extra=8, punctured=True)
        if cell is None or not self._mesh.is_accurate(cell):
            return []
        if tie == rational(low):
            inner = float(self.format.after(low))
            return [*self._between_neighbours(low, inner, False), narrowed(cell, inner, high, self._mesh)]
        inner = float(self.format.before(high))
        return [narrowed(cell, low, inner, self._mesh), *self._between_neighbours(inner, high, is_last)]

    def _taylor(
        self, low: float, high: float, anchor: fmpq, centre: fmpq, radius: fmpq, extra: int, punctured: bool = False
    ) -> Cell | None:
        return taylor_cell(self.nodes, self.roots, self._mesh, low, high, anchor, centre, radius, extra, punctured)

    def _branches(self, x: float) -> tuple[int | None, ...]:
        return tuple(self._at_point(x).branches)

    def _at_point(self, x: float) -> Expansion:
        with precision(_bits_for(rational(x))):
            return Expansion(self.nodes, rational(x), rational(x), rational(x), 3)

    def _between_neighbours(self, low: float, high: float, is_last: bool) -> list[Cell]:
        """Two adjacent floats get a cell each, so that a jump between them costs neither anything."""
        a, b = rational(low), rational(high)
        found = self.bounds(a, b, simplest_between(a, b), "partly")
        if isinstance(found, Fault):
            raise self.refuse(found, float(simplest_between(a, b)))
        between = flat_cell(low, high, found)
        values = [self.bounds(x, x, x, "partly") for x in (a, b)]
        if all(isinstance(value, Fault) for value in values):
            doubt = self.bounds(a, b, simplest_between(a, b), "never")
            if isinstance(doubt, Fault):
                raise self.refuse(doubt, low)
        is_steep = not self._mesh.is_accurate(between)
        between.is_break = self._branches(low) != self._branches(high) or (is_steep and self._jumps(low, high))
        ends = []
        for x, value in zip((low, high)[: 1 + is_last], values, strict=False):
            if not self.radial:
                self._require_value(x)
            limit = self.bounds(a, b, rational(x), "partly") if isinstance(value, Fault) else value
            ends.append(flat_cell(x, x, found if isinstance(limit, Fault) else limit))
        return [ends[0], between, *ends[1:]]

    def _jumps(self, low: float, high: float) -> bool:
        """Whether the step between two adjacent floats dwarfs those on either side. It only guides the fit."""
        outer = float(self.format.before(low)), float(self.format.after(high))
        if not self._ends[0] < rational(low) < rational(high) < self._ends[1]:
            return False
        found = [self.bounds(x, x, x, "partly") for x in map(rational, (outer[0], low, high, outer[1]))]
        rows = [[float(end) for end, _ in row] for row in found if not isinstance(row, Fault)]
        return len(rows) == 4 and any(
            abs(c - b) > 16 * max(abs(b - a), abs(d - c)) for a, b, c, d in zip(*rows, strict=True)
        )


def _bits_for(size: fmpq) -> int:
    """Enough to see the square of a number of that size beside 1."""
    return max(BITS, 2 * int(size.height_bits()) + 32)


def _is_brisk(cells: list[Cell], high: float, format: Format) -> bool:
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


def _is_polynomial_of_x(root: Expr) -> bool:
    return root.op == "num" or (root.op == "poly" and root.args[0].op == "var")
