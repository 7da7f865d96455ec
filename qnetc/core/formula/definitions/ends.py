"""Plain bounds of an integral over a short piece, at one end of which the integrand may have no value or no bound."""

from functools import reduce
from typing import NamedTuple

from flint import arb, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_contract import Stretch
from qnetc.core.formula.definition_nodes import BOUND
from qnetc.core.formula.definitions.rewriting import factors_of, is_exp
from qnetc.core.formula.definitions.slices import bounds_of, orders_on, slope_of
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions import FUNCTIONS
from qnetc.core.formula.leading_order import Fault, LeadingOrders, LeadingTerm
from qnetc.core.formula.math_ops import DEFINED, MathOp
from qnetc.core.numerics.intervals import (
    EVERYTHING,
    INF,
    ONE,
    ZERO,
    Interval,
    exact_ends,
    is_bounded,
    join,
    magnitudes,
    mirrored,
    plus,
    raised,
    reciprocal,
    times,
)

_SHARE = ZERO, ONE
_MOST_POWER, _GRAIN = 64, 64
_HALF = ex.number(fmpq(1, 2))


def plain_integral(formula: Expr, piece: Stretch, anchor: fmpq) -> Interval | Fault:
    """Of a formula in variable 0, which may hold `held` nodes. The anchor is an end of the piece."""
    (formula,) = ex.fold([formula], _with_powers)
    value = orders_on([formula], piece, anchor).values[formula]
    if isinstance(value, Fault):
        return _of_decay(formula, piece, anchor) or value
    if value.order > -1 and is_bounded(value.interval):
        # ∫ d^p over [0, w] is w^(p + 1)/(p + 1).
        rise = arb(value.order + 1)
        return times(value.interval, exact_ends(arb(piece[1] - piece[0]) ** rise / rise))
    return _of_decay(formula, piece, anchor) or Fault("unbounded", formula)


def _with_powers(node: Expr, args: list[Expr]) -> Expr:
    """u^c = u^p·u^(c - p), for a constant c that is not rational. With p ≤ c, the last is bounded as u vanishes."""
    node = ex.rebuild(node, args)
    factors = factors_of(node.args[0]) if is_exp(node) else []
    moving = [factor for factor in factors if factor.variables]
    if len(moving) != 1 or moving[0].function != "log":
        return node
    c = ex.multiply(factor for factor in factors if not factor.variables)
    found = bounds_of(c, (fmpq(0), fmpq(0)))
    if isinstance(found, Fault) or not abs(found[0]) < _MOST_POWER:
        return node
    p = fmpq((found[0].fmpq() * _GRAIN).ceil() - 1, _GRAIN)
    power = ex.power(ex.call("power", moving[0].args[0], abs(p)), 1 if p > 0 else -1) if p else ex.ONE
    return power * ex.call("exp", (c - ex.number(p)) * moving[0])


class _Growth(NamedTuple):
    """With τ = 1/d ≥ T = 1/w, a value is c·exp(ρ·(τ - T)), where c(τ) lies in `size` and ρ(τ) in `rate`."""

    size: Interval
    rate: Interval


def _of_decay(formula: Expr, piece: Stretch, anchor: fmpq) -> Interval | None:
    """Where exponentials vanish faster than any power. As dd = dτ/τ² ≤ w²dτ, the integral is in size·[0, w²/|ρ|]."""
    (formula,) = ex.fold([formula], _in_exponentials)
    exponents = [node.args[0] for node in ex.walk([formula]) if is_exp(node) and node.variables]
    if not exponents or any(ex.may_jump(node) or node.op in DEFINED for node in ex.walk(exponents)):
        return None
    far, width = sum(piece) - anchor, arb(piece[1] - piece[0])
    stretch = ex.number(-1 if far > anchor else 1) * ex.power(BOUND - ex.number(anchor), 2)  # dt/dτ
    slopes = {u: stretch * slope_of(u, 0) for u in exponents}
    orders = orders_on([formula, *slopes.values()], piece, anchor)

    def rule(node: Expr, args: list[_Growth | None]) -> _Growth | None:
        if is_exp(node) and node.variables:
            # u(τ) = u(T) + u'(ξ)·(τ - T), by the mean value theorem.
            start, slope = bounds_of(node.args[0], (far, far)), orders.values[slopes[node.args[0]]]
            if isinstance(start, Fault) or isinstance(slope, Fault) or args[0] is None:
                return None
            return _Growth(FUNCTIONS["exp"].bounds(*start), orders.plain(slope))
        known = [arg for arg in args if arg]
        if len(known) == len(args) and any(map(is_exp, ex.walk([node]))) and (found := _combined(node, known)):
            return found
        return _of_power(orders, node)

    (growth,) = ex.fold([formula], rule)
    if not (growth and growth.rate[1] < 0 and is_bounded(growth.size)):
        return None
    return times(growth.size, (ZERO, (width * width / -growth.rate[1]).upper()))


def _in_exponentials(node: Expr, args: list[Expr]) -> Expr:
    if node.op is MathOp.CALL and node.variables:
        up, down = ex.call("exp", args[0]), ex.call("exp", -args[0])
        match node.function:
            case "expm1":
                return up - ex.ONE
            case "sigmoid":
                return ex.ONE / (ex.ONE + down)
            case "besselk":
                return ex.call("besselk_scaled", args[0], *node.data.parameters) * down
            case "erfc":
                return ex.call("erfcx", args[0]) * ex.call("exp", -ex.power(args[0], 2))
            case "cosh" | "sinh":
                return _HALF * (up + down if node.function == "cosh" else up - down)
    return ex.rebuild(node, args)


def _of_power(orders: LeadingOrders, node: Expr) -> _Growth | None:
    """d^p = w^p·(τ/T)^-p, and 0 ≤ log(τ/T) ≤ w·(τ - T)."""
    value = orders.values.get(node)
    if not isinstance(value, LeadingTerm):
        return None
    p, width = arb(value.order), orders.width
    return _Growth(times(value.interval, exact_ends(width**p)), join((ZERO, ZERO), exact_ends(-p * width)))


def _combined(node: Expr, args: list[_Growth]) -> _Growth | None:
    size, rate = args[0]
    match node.op:
        case MathOp.PRODUCT:
            return _Growth(reduce(times, (a.size for a in args)), reduce(plus, (a.rate for a in args)))
        case MathOp.RECIPROCAL if size[0] > 0 or size[1] < 0:
            return _Growth(reciprocal(size), mirrored(rate))
        case MathOp.ABS:
            return _Growth(magnitudes(*size), rate)
        case MathOp.POWER:
            return _Growth(raised(size, node.data), _scaled(rate, node.data))
        case MathOp.CALL if node.function == "power" and size[0] >= 0:
            return _Growth(
                FUNCTIONS["power"].bounds(*size, node.data.parameters[0]), _scaled(rate, node.data.parameters[0])
            )
        case MathOp.CALL if node.function == "log1p" and size[0] >= 0:  # 0 ≤ log(1 + v) ≤ v
            return _Growth(times(size, _SHARE), rate)
        case MathOp.SUM:
            # Taking out a rate that is not below a term's own leaves a factor in [0, 1] on that term.
            first, *others = sorted(args, key=lambda arg: arg.rate[0], reverse=True)
            rest = reduce(plus, (times(arg.size, _SHARE) for arg in others))
            if all(arg.rate[1] <= first.rate[0] for arg in others):
                return _Growth(plus(first.size, rest), first.rate)
            top = max(arg.rate[1] for arg in args)
            return _Growth(plus(times(first.size, _SHARE), rest), (top, top)) if top < INF else None
    return None


def _scaled(rate: Interval, n: fmpq | int) -> Interval:
    return times(rate, exact_ends(arb(n))) if rate != EVERYTHING else rate
