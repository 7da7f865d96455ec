"""atan2(y, x): the angle in (-π, π] of the point (x, y), and 0 at the origin."""

from collections.abc import Sequence

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import ONE, PI, ZERO, Expr
from qnetc.core.formula.math_ops import MathOp

QUARTER_TURN = PI * ex.number(fmpq(1, 2))
_SLANT = ex.number(fmpq(11, 10))  # the two forms meet at a slope that a formula is unlikely to follow


def if_negative(u: Expr, value: Expr, otherwise: Expr) -> Expr:
    return Expr(MathOp.IF, (Expr(MathOp.LESS, (u,)), value, otherwise))


def angle(y: Expr, x: Expr) -> Expr:
    """Each branch divides by the larger side, so it is analytic wherever it applies."""
    if x.op is MathOp.NUMBER and x.data > 0:
        return ex.call("atan", y / x)
    if y == ZERO or x == ZERO:
        return (
            if_negative(x, PI, ZERO) if y == ZERO else if_negative(y, -ONE, if_negative(-y, ONE, ZERO)) * QUARTER_TURN
        )
    flat = ex.call("atan", y / x) + if_negative(x, if_negative(y, -PI, PI), ZERO)
    tilt = ex.call("atan", x / y)
    steep = if_negative(y, -QUARTER_TURN - tilt, if_negative(-y, QUARTER_TURN - tilt, ZERO))
    return if_negative(ex.power(y, 2) - _SLANT * ex.power(x, 2), flat, steep)


def _sides_of(node: Expr) -> tuple[Expr, Expr] | None:
    """(y, x) if the node is their `angle`. They are read from where it would hold them, and then checked."""
    if (
        node.op is not MathOp.IF
        or node.args[1].op is not MathOp.SUM
        or (turn := node.args[1].args[-1]).op is not MathOp.IF
    ):
        return None
    if (
        turn.args[0].op is not MathOp.LESS
        or turn.args[1].op is not MathOp.IF
        or turn.args[1].args[0].op is not MathOp.LESS
    ):
        return None
    y, x = turn.args[1].args[0].args[0], turn.args[0].args[0]
    return (y, x) if angle(y, x) == node else None


def folded(roots: Sequence[Expr]) -> list[Expr]:
    """With a node `atan2` of (y, x) for each angle. Nothing evaluates that node, so the caller must replace it."""
    sides = {node: found for node in ex.walk(roots) if (found := _sides_of(node))}
    done: dict[Expr, Expr] = {}
    for node in ex.walk(roots if sides else ()):
        args = [done[arg] for arg in sides.get(node, node.args)]
        done[node] = Expr(MathOp.ATAN2, tuple(args)) if node in sides else ex.rebuild(node, args)
    return [done.get(root, root) for root in roots]


def unfolded(roots: Sequence[Expr]) -> list[Expr]:
    return ex.fold(roots, lambda node, args: angle(*args) if node.op is MathOp.ATAN2 else ex.rebuild(node, args))
