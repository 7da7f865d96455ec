"""An integral as the sum of its parts on either side of a kink or a jump that moves within its range.

With the kink at c, the integral from a to b is that of the left branch from min(a, c) to min(b, c), plus that of the
right branch from max(a, c) to max(b, c). That holds in any order of the three.
"""

from typing import NamedTuple

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import COMPARISONS, MathOp

_SWITCHES = (MathOp.ABS, MathOp.MAX, MathOp.LESS, MathOp.AT_MOST)
_MOST_KINKS = 3  # each doubles the parts
_FALSE = Expr(MathOp.NOT, (ex.TRUE,))


class Part(NamedTuple):
    body: Expr
    low: Expr | None  # None is infinite
    high: Expr | None


def between_kinks(whole: Part, bound: Expr) -> list[Part]:
    """The whole itself, unless it depends on one variable, and has a few kinks whose places can be solved for."""
    body, low, high = whole
    kinks = [node for node in ex.walk([body]) if node.op in _SWITCHES and bound.data in node.variables]
    in_body, in_ends = body.variables - bound.variables, frozenset().union(*(e.variables for e in (low, high) if e))
    is_moving = any(len(kink.variables) > 1 for kink in kinks) or (kinks and in_body and in_ends)
    if not is_moving or len(in_body | in_ends) > 1 or len(kinks) > _MOST_KINKS:
        return [whole]
    kink = kinks[0]
    line = kink.args[0] - kink.args[1] if kink.op is MathOp.MAX else kink.args[0]
    if not (slope := _slope(line, bound)) or slope == ex.ZERO:
        return [whole]
    place = -ex.substitute([line], {bound: ex.ZERO})[0] / slope
    if kink.op in COMPARISONS:
        branches = ex.TRUE, _FALSE
    else:
        branches = -line if kink.op is MathOp.ABS else kink.args[1], kink.args[0]
    left, right = (ex.fold([body], _decided, {kink: own})[0] for own in branches[:: 1 if slope.data > 0 else -1])
    below = Part(left, low and _least(low, place), _least(high, place) if high else place)
    above = Part(right, _most(low, place) if low else place, high and _most(high, place))
    return [part for side in (below, above) for part in between_kinks(side, bound)]


def _slope(root: Expr, bound: Expr) -> Expr | None:
    """In the bound variable, if it is a number."""

    def rule(node: Expr, slopes: list[Expr | None]) -> Expr | None:
        if bound.data not in node.variables or node == bound:
            return ex.number(int(node == bound))
        known = [slope for slope in slopes if slope]
        if len(known) == len(slopes) and node.op is MathOp.SUM:
            return ex.add(known)
        is_multiple = node.op is MathOp.PRODUCT and len(known) == len(slopes) == 2 and node.args[0].op is MathOp.NUMBER
        return node.args[0] * known[1] if is_multiple else None

    return ex.fold([root], rule)[0]


def _decided(node: Expr, args: list[Expr]) -> Expr:
    if node.op is MathOp.IF and args[0] in (ex.TRUE, _FALSE):
        return args[1 if args[0] == ex.TRUE else 2]
    return ex.rebuild(node, args)


def _least(end: Expr, place: Expr) -> Expr:
    return end if end == place else Expr(MathOp.IF, (Expr(MathOp.LESS, (end - place,)), end, place))


def _most(end: Expr, place: Expr) -> Expr:
    return end if end == place else Expr(MathOp.IF, (Expr(MathOp.LESS, (end - place,)), place, end))
