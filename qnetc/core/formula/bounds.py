"""Bounds of formulas in one variable on an interval, and their values at a point where a part of them has none.

At such a point, the smallest part that has a finite limit takes it, and the rest is evaluated as it is written. So a
branch or a step beside sin(x)/x keeps its own value at 0.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from flint import arb, ctx, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_contract import Clip
from qnetc.core.formula.evaluation import is_strict
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault, LeadingOrders, beside, leading_orders
from qnetc.core.formula.math_ops import CONDITIONS, TIES, MathOp
from qnetc.core.formula.trends import is_sharp, limit_of
from qnetc.core.numerics.intervals import Interval, ball, is_bounded, join, magnitudes
from qnetc.core.numerics.precision import precision

SIDES = (1, -1)
_NEGLIGIBLE = arb(2) ** -1200  # far below every float


def may_tie(roots: Sequence[Expr]) -> bool:
    return any(node.op in TIES and (node.op is not MathOp.TABLE or ex.may_jump(node)) for node in ex.walk(roots))


def bound(roots: Sequence[Expr], low: fmpq, high: fmpq, anchor: fmpq, clip: Clip) -> list[Interval] | Fault:
    """Bounds of each root over [low, high], taking limits at the anchor.

    A comparison may go its own way at the anchor, so that point is then bounded apart from the sides.
    """
    parts = [(a, b) for a, b in ((low, anchor), (anchor, high)) if a < b] or [(low, high)]
    punctured, results = low < high and may_tie(roots), []
    for a, b in parts:
        found = _all(leading_orders(roots, a, b, anchor, clip, punctured), roots)
        if isinstance(found, Fault):
            return replace(found, kind="doubtful") if found.kind == "undefined" and len(parts) > 1 else found
        results.append(found)
    if punctured:
        found = value_at(roots, anchor, 1 if anchor < high else -1, clip)
        if not isinstance(found, Fault):
            results.append(found)
        elif clip == "never":
            return replace(found, kind="doubtful")
    return [join(*parts) for parts in zip(*results, strict=True)]


def _all(orders: LeadingOrders, roots: Sequence[Expr]) -> list[Interval] | Fault:
    found = [orders.bounds(root) for root in roots]
    intervals = [own for own in found if not isinstance(own, Fault)]
    return next((own for own in found if isinstance(own, Fault)), intervals)


def value_at(roots: Sequence[Expr], x: fmpq, side: int, clip: Clip) -> list[Interval] | Fault:
    """Where a part needs a limit, it takes that from the given side if it has one there."""
    found = bound(roots, x, x, x, clip)
    if not isinstance(found, Fault) or found.kind == "undefined":
        return found
    return bound(_filled(tuple(roots), x, side, clip, 1 << (ctx.prec - 1).bit_length()), x, x, x, clip)


@lru_cache(maxsize=64)
def _filled(roots: tuple[Expr, ...], x: fmpq, side: int, clip: Clip, bits: int) -> list[Expr]:
    """Every cell that ends at the point asks for the same limits."""
    with precision(bits):
        return Limits(x, clip).filled(roots, side)


class Limits:
    """Rewrites formulas for the one point x, where each limit that is needed becomes a constant."""

    def __init__(self, x: fmpq, clip: Clip) -> None:
        self._x, self._clip = x, clip
        self._sources: dict[Expr, Expr] = {}  # of those constants

    def filled(self, roots: Sequence[Expr], side: int) -> list[Expr]:
        """A root that has no finite limit keeps the parts that lack one, on the branches that apply at x."""
        at_x = self._at_x(roots)

        def rule(node: Expr, args: list[dict[int, Expr]]) -> dict[int, Expr]:
            lacks = at_x.truths[node].may_lack if node.op in CONDITIONS else isinstance(at_x.values[node], Fault)
            return {own: self._filled(node, args, own) if lacks else node for own in SIDES}

        return [sides[side] for sides in ex.fold(roots, rule)]

    def as_written(self, formula: Expr) -> Expr:
        """With its parts in place of their limits."""
        return ex.substitute([formula], self._sources)[0]

    def _at_x(self, roots: Sequence[Expr]) -> LeadingOrders:
        return leading_orders(roots, self._x, self._x, self._x, self._clip)

    def _fault(self, formula: Expr) -> Fault | None:
        return found if isinstance(found := self._at_x([formula]).values[formula], Fault) else None

    def _filled(self, node: Expr, args: list[dict[int, Expr]], side: int) -> Expr:
        new = Expr(node.op, tuple(arg[side] for arg in args), node.data)
        if node.op is MathOp.IF and (holds := self._at_x(new.args[:1]).truths[new.args[0]].decided) is not None:
            # The branch that applies takes its limit from a side on which it applies too, if there is one.
            (condition, *_), sides = node.args, [side, -side]
            sides.sort(key=lambda own: beside([condition], self._x, own).truths[condition].decided is not holds)
            options = [args[1 if holds else 2][own] for own in sides]
            return next((option for option in options if not self._fault(option)), options[0])
        if node.op in CONDITIONS or not (fault := self._fault(new)) or fault.kind in ("undefined", "unsettled"):
            return new
        if is_strict(node) and any((own := self._fault(arg)) and own.kind == "undefined" for arg in new.args):
            return new
        return self._without_steps(new, side) or self._limit(new, side) or new

    def _without_steps(self, node: Expr, side: int) -> Expr | None:
        """Terms or factors that may jump and have a value keep it, if the others have a limit by themselves.

        Factors whose two limits differ have no removable singularity of their own, as in sign(x)·|x|/x.
        """
        parts = ex.operands(node, node.op) if node.op in (MathOp.SUM, MathOp.PRODUCT) else []
        steps = [part for part in parts if may_tie([self.as_written(part)]) and not self._fault(part)]
        if not 0 < len(steps) < len(parts):
            return None
        rest = Expr(node.op, tuple(part for part in parts if part not in steps))
        limit, other = self._limit(rest, side), node.op is MathOp.PRODUCT and self._limit(rest, -side)
        if limit and other and not ball(limit.data.interval).overlaps(ball(other.data.interval)):
            return None
        return limit and Expr(node.op, (*steps, limit))

    def _limit(self, formula: Expr, side: int) -> Expr | None:
        source = self.as_written(formula)
        bounded = beside([source], self._x, side, self._clip).bounds(source)
        found = None if isinstance(bounded, Fault) else bounded
        if not (found and (is_sharp(found) or magnitudes(*found)[1] < _NEGLIGIBLE)):
            found = limit_of(source, self._x, side) or found
        if not (found and is_bounded(found)):
            return None
        constant = ex.held(source, found)
        self._sources[constant] = source
        return constant
