"""Where the argument of a table passes a knot, from its values at single points. This only chooses cuts."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from flint import arb, fmpq_poly

from qnetc.core.formula.definition_nodes import opened
from qnetc.core.formula.expr import ZERO, Expr, walk
from qnetc.core.formula.math_ops import DEFINED, MathOp
from qnetc.core.formula.polynomials import collapse
from qnetc.core.formula.series import Expansion
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import fraction, rational
from qnetc.core.targets.univariate.formulas import BITS

_NEWTON_STEPS = 10


class Knots:
    def __init__(self, roots: Sequence[Expr], format: Format) -> None:
        calls = [own for node in walk(roots) for own in _table_calls_at(node) if own.variables]
        calls.sort(key=lambda node: _line(node.args[0]) is None)
        alike = {
            (n.args, n.data.pieces.edges.tobytes(), n.data.pieces.jumps.tobytes(), not n.data.order): n for n in calls
        }
        self._calls, self._format = list(alike.values()), format
        self._at = lru_cache(maxsize=1024)(self._at)  # type: ignore[method-assign]
        self.count = sum(len(node.data.pieces) for node in self._calls)
        self.found: list[float] = []  # where a cell ends at a knot, or just past it
        self._gaps: set[tuple[float, float]] = set()  # adjacent floats with a knot between them

    def parts(self, low: float, high: float) -> list[tuple[float, float]]:
        """[low, high], cut at the middle one of the knots that lie between the arguments at its ends, if any do."""
        if not self._calls or (low, high) in self._gaps:
            return []
        with precision(BITS):
            return self._parts(low, high)

    def _parts(self, low: float, high: float) -> list[tuple[float, float]]:
        for node in self._calls:
            start, end = self._at(node.args[0], low), self._at(node.args[0], high)
            if not (start and end):
                continue
            edges, (least, most) = node.data.pieces.edges, sorted((start[0], end[0]), key=arb.mid)
            touched = node.data.pieces.touched(least.mid(), most.mid())
            first, last = touched[0] + 1, touched[-1]
            first += first <= last and self._is_behind(node, first, least, -1)
            last -= first <= last and self._is_behind(node, last, most, 1)
            if first <= last:
                j = (first + last) // 2
                cuts = self._exact_cut(node, j, low, high) or self._around(node.args[0], edges[j], low, high)
                self._gaps.update(pairwise(cuts))
                if inner := [x for x in cuts if low < x < high]:
                    self.found.append(cuts[len(cuts) > 1])
                    return list(pairwise([low, *inner, high]))
        return []

    def _is_behind(self, node: Expr, j: int, end: arb, side: int) -> bool:
        """Whether edge j needs no cut, for an argument whose least (-1) or greatest (1) value is `end`."""
        beyond = side * (end - node.data.pieces.edges[j])
        return node.data.may_touch(j - (side > 0), side) if beyond.is_zero() else not beyond > 0

    def _exact_cut(self, node: Expr, j: int, low: float, high: float) -> list[float]:
        """Two cells can meet at the knot itself, where both hold its value or a limit."""
        line = _line(node.args[0])
        if line is None or not (node.data.may_touch(j - 1, 1) and node.data.may_touch(j, -1)):
            return []
        x = fraction((rational(node.data.pieces.edges[j]) - line[0]) / line[1])
        return [float(x)] if low < x < high and Fraction(float(x)) == x else []

    def _around(self, argument: Expr, knot: float, low: float, high: float) -> list[float]:
        """Adjacent floats between which the argument passes the knot; or one at which it ties, and its neighbours."""
        format, x = self._format, low
        below, above = format.down(Fraction(low)), format.up(Fraction(high))
        start, end = self._at(argument, low), self._at(argument, high)
        assert start and end
        rises, here = start[0].mid() < end[0].mid(), start
        for step in range(200):
            first, last = float(format.after(below)), float(format.before(above))
            if first > last:
                break
            guess = x - float((here[0].mid() - knot) / here[1].mid()) if step < _NEWTON_STEPS else math.nan
            guess = guess if below <= guess <= above else float(format.median(below, above))
            x = min(max(float(format.dtype(guess)), first), last)
            if not (found := self._at(argument, x)):
                return [x]
            here = found
            if (here[0] - knot).contains(0):
                return [float(format.before(x)), x, float(format.after(x))]
            below, above = (x, above) if (here[0] < knot) == rises else (below, x)
        return [below, above]

    def _at(self, argument: Expr, x: float) -> tuple[arb, arb] | None:
        """The value and the slope."""
        if argument.op is MathOp.VARIABLE:
            return arb(x), arb(1)
        expansion = Expansion([argument], rational(x), rational(x), rational(x), 2)
        local = expansion.of(argument)
        return (local.point[0], local.point[1]) if local and math.isfinite(float(local.point[0])) else None


def _table_calls_at(node: Expr) -> list[Expr]:
    """The node itself; or the tables of a definition, at its solution or at the limits of its integral."""
    if node.op not in DEFINED:
        return [node] * (node.op is MathOp.TABLE)
    inner = [part for part in walk([node.data.body]) if part.op is MathOp.TABLE]
    ends = [opened(end, ZERO, node.args) for end in (node.data.low, node.data.high) if end and inner]
    return [
        collapse([opened(part, at, node.args)])[0]
        for part in inner
        for at in ([node] if node.op is MathOp.SOLVE else ends)
    ]


def _line(argument: Expr) -> fmpq_poly | None:
    if argument.op is MathOp.VARIABLE:
        return fmpq_poly([0, 1])
    return (
        argument.data
        if argument.op is MathOp.POLYNOMIAL and argument.degree == 1 and argument.args[0].op is MathOp.VARIABLE
        else None
    )
