"""Formulas in one variable: their bounds on an interval, their value at a float, and the reasons to refuse them."""

import copy
import math
from collections.abc import Callable, Sequence

from flint import arb, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.bounds import bound, value_at
from qnetc.core.formula.definition_contract import Clip, Stretch
from qnetc.core.formula.definition_nodes import to_accuracy
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.polynomials import collapse
from qnetc.core.formula.series import Expansion
from qnetc.core.formula.shortening import shortened, with_plain_distances
from qnetc.core.formula.size import require_tractable
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.intervals import Interval
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.targets.univariate.refusals import refusal
from qnetc.errors import InputError

BITS = 128
_INTEGRAL_BITS = {"float32": 44, "float64": 72}


class UnivariateFormulas:
    """With `radial`, the formulas are written in r, and everything here is in s = r².

    With `continued`, each function is continued as a constant beyond its domain.
    """

    def __init__(
        self, roots: Sequence[Expr], name: str, format: Format, radial: bool = False, continued: bool = False
    ) -> None:
        self.name, self.format, self.radial, self.continued = name, format, radial, continued
        require_tractable(roots)
        self.in_radius = collapse(to_accuracy(roots, _INTEGRAL_BITS[format.name]))
        root_of_s = {ex.variable(0): ex.call("power", ex.variable(0), fmpq(1, 2))}
        self.roots = ex.substitute(self.in_radius, root_of_s) if radial else self.in_radius
        self.whole = self
        self.span: Stretch | None = None  # of a section: where it equals the whole

    def section(
        self, low: fmpq, high: fmpq, degree: int = 0, negligible: Callable[[arb], float] | None = None
    ) -> "UnivariateFormulas":
        """The same functions on a part of the line, where they may be much shorter: see `shortened`."""
        assert self.covers(low, high)
        section = copy.copy(self)
        with precision(BITS):
            section.roots = shortened(with_plain_distances(self.roots), low, high, degree, negligible)
        section.span = low, high
        return section

    def covers(self, low: fmpq, high: fmpq) -> bool:
        return self.span is None or self.span[0] <= low and high <= self.span[1]

    def bounds(self, low: fmpq, high: fmpq, anchor: fmpq, clip: Clip) -> list[Interval] | Fault:
        bits = bits_for(high - low or low)
        if low == high and bits > 2 * BITS:  # at a huge or tiny point, the bits are only needed if terms cancel
            with precision(BITS):
                found = bound(self.roots, low, high, anchor, "never")
                if not isinstance(found, Fault) and all(a.union(b).rel_accuracy_bits() > 100 for a, b in found):
                    return found
        with precision(bits):
            clip = "always" if self.continued else clip
            if self.radial and low == anchor == 0:  # limits at the origin are taken in r
                reach = arb(high).sqrt().upper().fmpq()
                return bound(self.in_radius, low, reach, anchor, clip)
            return bound(self.roots, low, high, anchor, clip)

    def value(self, x: float, side: int, clip: Clip) -> list[Interval] | Fault:
        """At a float. A part that has no value there takes its limit from the right (1) or the left (-1)."""
        point = rational(x)
        found = self.bounds(point, point, point, clip)
        if not isinstance(found, Fault):
            return found
        with precision(bits_for(point)):
            roots = self.in_radius if self.radial and x == 0 else self.roots
            return value_at(roots, point, side, "always" if self.continued else clip)

    def at_point(self, x: float) -> Expansion:
        with precision(bits_for(rational(x))):
            return Expansion(self.roots, rational(x), rational(x), rational(x), 3)

    def is_analytic_at(self, x: float) -> bool:
        around = rational(float(self.format.before(x))), rational(float(self.format.after(x)))
        with precision(BITS):
            return self.covers(*around) and all(map(Expansion(self.roots, *around, rational(x), 3).of, self.roots))

    def refuse(self, fault: Fault, at: float) -> InputError:
        return refusal(fault, at, self.where(at), self.name, self.radial)

    def where(self, at: float) -> str:
        return f"{self.name} = {math.sqrt(at) if self.radial else at:.7g}"


def bits_for(size: fmpq) -> int:
    """Enough to see the square of a number of that size beside 1."""
    return max(BITS, 2 * int(size.height_bits()) + 32)
