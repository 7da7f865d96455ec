"""Where a floor steps or a branch changes, from values at single floats. This only chooses cuts, or refuses."""

from collections.abc import Callable, Sequence, Set
from itertools import pairwise

from flint import fmpq

from qnetc.core.formula.expr import Expr, walk
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.series import Expansion
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.rationals import rational
from qnetc.core.spec import limits
from qnetc.errors import InputError

Levels = dict[Expr, int]


class Steps:
    """The steps of one bisection. `at` expands the formulas at a float.

    Branches count as steps only if `ties` are given: the points at which some are known to change.
    """

    def __init__(
        self, roots: Sequence[Expr], format: Format, at: Callable[[float], Expansion], ties: Set[fmpq] | None = None
    ) -> None:
        self._roots, self._format, self._at, self._ties = roots, format, at, ties
        self._found: list[float] = []
        self._floors = {node for node in walk(roots) if node.op is MathOp.FLOOR and node.variables}
        self._gradual = {  # these pass through every level on their way
            floor
            for floor in self._floors
            if not any(node.op in (MathOp.FLOOR, MathOp.IF) for node in walk(floor.args))
        }

    def first(self, low: float, high: float) -> list[tuple[float, float]]:
        """[low, high] in parts, of which one is two adjacent floats with a step between; none if its ends agree."""
        if not self._floors and self._ties is None:
            return []
        start, end = self._levels(low), self._levels(high)
        if not _differ(start, end):
            return []
        below, above = self._format.dtype(low), self._format.dtype(high)
        guesses = self._guesses(low, high)
        while self._format.count_between(below, above) > 1:
            guess = self._format.dtype(guesses.pop()) if guesses else below
            middle = guess if below < guess < above else self._format.median(below, above)
            here = self._levels(float(middle))
            self._require_few(start, here, end)
            below, above, end = (below, middle, here) if _differ(start, here) else (middle, above, end)
        self._found.append(float(above))
        return [(a, b) for a, b in pairwise((low, float(below), float(above), high)) if a < b]

    def _guesses(self, low: float, high: float) -> list[float]:
        """Just either side of the first tie; or of the next step, were they evenly spaced."""
        if ties := [tie for tie in self._ties or () if rational(low) <= tie <= rational(high)]:
            near = [self._format.dtype(float(tie)) for tie in sorted(ties, reverse=True)[-2:]]
            return [float(x) for tie in near for x in (self._format.after(tie), self._format.before(tie), tie)]
        if len(self._found) < 2 or not low < (ahead := 2 * self._found[-1] - self._found[-2]) < high:
            return []
        return [max(low, min(ahead * (1 + side * 4 * self._format.unit), high)) for side in (1, -1)]

    def _require_few(self, start: Levels, here: Levels, end: Levels) -> None:
        shared = self._gradual.intersection(start, here, end)
        ahead = max((abs(here[floor] - start[floor]) + abs(end[floor] - here[floor]) for floor in shared), default=0)
        if self._floors and len(self._found) + ahead > limits.STEPS:
            cause = f"floor, ceil, round or mod passes the limit of {limits.STEPS:,} steps"
            raise InputError(cause, hint="narrow the domain")

    def _levels(self, x: float) -> Levels:
        """Of the floors that are known there, and stand in no branch that is left out."""
        taken, levels, seen = self._at(x).taken, {}, set(self._roots)
        pending = list(seen)
        while pending:
            node = pending.pop()
            below: Sequence[Expr] = node.args
            if node in taken and node.op is MathOp.FLOOR:
                levels[node] = int(taken[node].data)
            elif node in taken and node.op is MathOp.IF:
                below = node.args[0], taken[node]
            if node in taken and node.op is not MathOp.FLOOR and self._ties is not None:
                levels[node] = (*node.args, taken[node]).index(taken[node])
            pending += set(below) - seen
            seen.update(below)
        return levels


def _differ(first: Levels, second: Levels) -> bool:
    return any(second.get(floor, level) != level for floor, level in first.items())
