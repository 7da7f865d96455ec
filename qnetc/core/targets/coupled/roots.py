"""`solve`: the one zero of F(x, u) in a bracket, as a Taylor model in x.

The guide proposes a polynomial p, and nothing rests on how. Let σ be a sign.

1. If |F(x, p)| ≤ R, σ·∂F/∂u ≥ m > 0 on p ± δ, and R/m ≤ δ, then F has a zero within R/m of p.
2. Cover the bracket and p ± δ with pieces, on each of which F is not zero or σ·∂F/∂u > 0. Then σ·F rises through each
   of its zeros. Where two pieces meet, let it be continuous or keep its sign. Then it has only that zero.
3. That zero is at or above the bracket's lower end if σ·F ≤ 0 there, and likewise for the upper end.
"""

from dataclasses import replace

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_nodes import BOUND, Definition
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.numerics import taylor
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor import Polynomial
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled.evaluation import Evaluator, slope_of
from qnetc.errors import InputError

_SLOPE_ORDER, _MOST_PIECES, _MOST_ROUNDS = 3, 32, 48
_TOUCHING = "the solution for {} comes so close to one of its ends that it was only seen to stay between them"


def solution(evaluator: Evaluator, node: Expr, variables: list[TaylorModel]) -> TaylorModel:
    definition, count, evaluator = node.data, len(variables[0].low), replace(evaluator, is_slope=False)
    ends = evaluator.models([definition.low, definition.high], variables)
    which, guess = evaluator.guide.root(evaluator.rough(evaluator.order), definition, variables, ends)
    if not len(which):
        return tm.UNDEFINED
    args, ends = tm.taken(variables[1:], which), tm.taken(ends, which)
    root, sign = _near(evaluator, definition.body, guess, args)
    is_proved = root.error <= taylor.norm(root.polynomial) / 16 + (ends[1].high - ends[0].low) / 2**20
    low, high = np.minimum(ends[0].low, root.low), np.maximum(ends[1].high, root.high)
    if not evaluator.is_estimate:
        is_proved = is_alone(evaluator, definition.body, args, low, high, sign, is_proved)
        is_proved = _is_inside(evaluator, definition, root, args, ends, sign, is_proved)
    root = replace(root, low=np.maximum(root.low, low), high=np.minimum(root.high, high))
    return tm.placed(tm.chosen(is_proved, root, tm.UNDEFINED), which, count)


def cut_between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Zero, or the geometric mean over many binades, or the middle."""
    near, far = np.minimum(np.abs(low), np.abs(high)), np.maximum(np.abs(low), np.abs(high))
    mean = np.copysign(np.where(near > 0, np.sqrt(near) * np.sqrt(far), far / 8), low + high)
    return np.where((low < 0) & (high > 0), 0, np.where(far > 16 * near, mean, low / 2 + high / 2))


def _near(evaluator: Evaluator, body: Expr, p: Polynomial, args: list[TaylorModel]) -> tuple[TaylorModel, np.ndarray]:
    """Step 1: a zero near p, and σ."""
    format, sloping = evaluator.format, replace(evaluator, order=min(evaluator.order, _SLOPE_ORDER), is_slope=True)
    guess = tm.around(p, 0 * p[0], format)
    value, slope = evaluator.model(body, [guess, *args]), sloping.model(slope_of(body), [guess, *args])
    residual, sign = np.maximum(-value.low, value.high), np.where(slope.low > 0, 1, -1)
    reach = 2 * residual / np.where(sign > 0, slope.low, -slope.high)
    wide = [tm.around(p, np.abs(reach), format), *args]
    slope, whole = sloping.model(slope_of(body), wide), replace(sloping, is_slope=False).model(body, wide)
    least = np.where(sign > 0, slope.low, -slope.high)
    distance = residual / least * UP
    is_proved = (least > 0) & (distance <= reach) & _is_continuous(whole, slope)
    return tm.around(p, np.where(is_proved, distance, np.nan), format), sign


def _is_continuous(value: TaylorModel, slope: TaylorModel) -> np.ndarray:
    """A branch in doubt leaves the value undefined, and a pole within leaves the slope unbounded."""
    return np.isfinite(value.high - value.low) & np.isfinite(slope.high - slope.low)


def is_alone(
    evaluator: Evaluator,
    body: Expr,
    args: list[TaylorModel],
    low: np.ndarray,
    high: np.ndarray,
    sign: np.ndarray,
    asked: np.ndarray,
) -> np.ndarray:
    """Step 2, where it is asked for. With a sign of 0, whether F has no zero at all."""
    inner = replace(evaluator, order=min(max(evaluator.order, 2), _SLOPE_ORDER), slot=evaluator.slot + 1)
    has_branches = any(node.op is MathOp.IF for node in ex.walk([body]))
    is_only, owner = asked.copy(), np.flatnonzero(asked)
    low, high, most = low[owner], high[owner], max(_MOST_PIECES, 2048 // len(asked))
    for _ in range(_MOST_ROUNDS):
        if not len(owner):
            break
        at = [tm.sweeping(low, high, evaluator.slot, evaluator.format), *tm.taken(args, owner)]
        either, slope = replace(inner, is_slope=True).models([body, slope_of(body)], at)
        value = inner.model(body, at) if has_branches else either
        rises = np.where(sign[owner] > 0, slope.low > 0, (slope.high < 0) & (sign[owner] < 0))
        is_open = ~((either.low > 0) | (either.high < 0) | rises & _is_continuous(value, slope))
        is_only &= np.bincount(owner[is_open], minlength=len(asked)) <= most
        middle = np.clip(cut_between(low, high), low, high)
        if len(cut := np.flatnonzero(is_open & is_only[owner] & ~_is_continuous(value, slope))):
            at = [tm.exactly(middle[cut]), *tm.taken(args, owner[cut])]
            is_only[owner[cut[~_may_be_cut(inner, body, at)]]] = False
        owner, low, middle, high = (own[is_open & is_only[owner]] for own in (owner, low, middle, high))
        owner, low, high = np.tile(owner, 2), np.concatenate([low, middle]), np.concatenate([middle, high])
    is_only[owner] = False
    return is_only


def _may_be_cut(evaluator: Evaluator, body: Expr, at: list[TaylorModel]) -> np.ndarray:
    """A piece that ends at a pole of 1/u sees only one limit, so F could jump there unseen. The point sees both."""
    value, slope = evaluator.model(body, at), replace(evaluator, is_slope=True).model(slope_of(body), at)
    return (value.low > 0) | (value.high < 0) | _is_continuous(value, slope)


def _is_inside(
    evaluator: Evaluator,
    definition: Definition,
    root: TaylorModel,
    args: list[TaylorModel],
    ends: list[TaylorModel],
    sign: np.ndarray,
    asked: np.ndarray,
) -> np.ndarray:
    """Step 3. No enclosure can show that a solution only touches an end along a curve, but algebra may."""
    is_inside = asked.copy()
    for side, formula, end in zip((1, -1), (definition.low, definition.high), ends, strict=True):
        room = evaluator.difference(root, end) if side > 0 else evaluator.difference(end, root)
        is_shown = room.low >= 0
        if not (is_inside & ~is_shown).any():
            continue
        at_end = _at_end(definition.body, formula)
        value = evaluator.model(at_end, [root, *args])
        is_shown |= np.where(sign * side > 0, value.high <= 0, value.low >= 0)
        is_inside &= is_shown | evaluator.guide.seems_inside(room, ends)
        for way in (1, -1):
            if (which := is_inside & ~is_shown & (sign * side == way)).any():
                touching, guess = tm.taken([root, *args], which), _TOUCHING.format(definition.name)
                if not evaluator.require_nonnegative(margin := ex.number(-way) * at_end, touching, guess):
                    evaluator.guide.require_solution(evaluator, definition, margin, touching)
    return is_inside


def _at_end(body: Expr, end: Expr | None) -> Expr:
    """By substitution, which keeps exact zeros."""
    assert end
    try:
        return ex.substitute([body], {BOUND: end})[0]
    except InputError:  # it divides by zero
        return ex.UNDEFINED
