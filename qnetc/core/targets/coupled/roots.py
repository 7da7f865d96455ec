"""`solve`: the one zero of F(x, u) in a bracket, as a Taylor model in x.

Newton's iteration proposes a polynomial p, and nothing rests on how. Let σ be a sign.

1. If |F(x, p)| ≤ R, σ·∂F/∂u ≥ m > 0 on p ± δ, and R/m ≤ δ, then F has a zero within R/m of p.
2. Cover the bracket and p ± δ with pieces, on each of which F is not zero or σ·∂F/∂u > 0. Then σ·F rises through each
   of its zeros. Where two pieces meet, let it be continuous or keep its sign. Then it has only that zero.
3. That zero is at or above the bracket's lower end if σ·F ≤ 0 there, and likewise for the upper end.
"""

from dataclasses import replace

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.defined import BOUND, Definition
from qnetc.core.formula.expr import Expr
from qnetc.core.numerics import taylor
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor import Polynomial
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled import batches
from qnetc.core.targets.coupled.evaluation import Evaluator, slope_of
from qnetc.errors import InputError

_SCANNED, _MOST_STEPS = 9, 80
_SLOPE_ORDER, _MOST_PIECES, _MOST_ROUNDS = 3, 32, 48
_MOST_OVERSHOOT = 2.0**-10  # of the bracket
_TOUCHING = "the solution for {} stays between its two ends: it comes so close to one that this is only sampled"


def solution(evaluator: Evaluator, node: Expr, variables: list[TaylorModel]) -> TaylorModel:
    definition, count, evaluator = node.data, len(variables[0].low), replace(evaluator, is_slope=False)
    ends = evaluator.models([definition.low, definition.high], variables)
    centres = [batches.exactly(own.polynomial[0]) for own in variables]
    start = _zeros(evaluator.rough(0), definition.body, centres, ends[0].polynomial[0], ends[1].polynomial[0])
    if not len(which := np.flatnonzero(np.isfinite(start))):
        return batches.UNDEFINED
    args, ends = batches.taken(variables[1:], which), batches.taken(ends, which)
    root, sign = _near(evaluator, definition.body, _newton(evaluator, definition.body, start[which], args), args)
    is_proved = root.error <= taylor.norm(root.polynomial) / 16 + (ends[1].high - ends[0].low) / 2**20
    low, high = np.minimum(ends[0].low, root.low), np.maximum(ends[1].high, root.high)
    if not evaluator.is_estimate:
        is_proved = _is_alone(evaluator, definition.body, args, low, high, sign, is_proved)
        is_proved = _is_inside(evaluator, definition, root, args, ends, sign, is_proved)
    root = replace(root, low=np.maximum(root.low, low), high=np.minimum(root.high, high))
    return batches.placed(batches.chosen(is_proved, root, batches.UNDEFINED), which, count)


def _scan(
    evaluator: Evaluator, body: Expr, variables: list[TaylorModel], low: np.ndarray, high: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Ascending points of each bracket, even and then crowded to its ends, and the sign of F there: 0 if in doubt."""
    near = 0.25 ** np.arange(2, 2 + count // 2) ** 1.3
    share = np.unique(np.concatenate([np.linspace(0, 1, count), near, 1 - near[: count // 8]]))[:, None]
    points = np.clip(low * (1 - share) + high * share, low, high)
    args = batches.taken(variables[1:], np.tile(np.arange(len(low)), len(share)))
    value = evaluator.model(body, [batches.exactly(points.ravel()), *args])
    signs = np.where(np.isnan(value.low), np.nan, (value.low > 0) * 1.0 - (value.high < 0))
    return points, np.where((signs == 0) & ~np.isfinite(value.error), np.nan, signs).reshape(points.shape)


def _zeros(
    evaluator: Evaluator, body: Expr, variables: list[TaylorModel], low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Nearly, by Newton's iteration within a change of sign; NaN where none is seen."""
    points, signs = _scan(evaluator, body, variables, low, high, _SCANNED)
    changes, each = (signs[:-1] * signs[1:] <= 0) & (signs[:-1] != signs[1:]), np.arange(len(low))
    first = changes.argmax(axis=0)
    below, above, rise = points[first, each], points[first + 1, each], signs[first + 1, each] - signs[first, each]
    u = np.where(signs[first, each] == 0, below, np.where(signs[first + 1, each] == 0, above, below / 2 + above / 2))
    u = np.where(changes.any(axis=0) & (low <= high), u, np.nan)
    left, last = np.flatnonzero(np.isfinite(u) & (np.abs(rise) == 2)), above - below
    for _ in range(_MOST_STEPS):
        if not len(left):
            break
        at = [batches.exactly(u[left]), *batches.taken(variables[1:], left)]
        value, slope = replace(evaluator, is_slope=True).models([body, slope_of(body)], at)
        is_past = np.where(rise[left] > 0, value.low > 0, value.high < 0)
        below[left], above[left] = np.where(is_past, below[left], u[left]), np.where(is_past, u[left], above[left])
        step = -value.polynomial[0] / slope.polynomial[0]
        is_safe = (below[left] <= u[left] + step) & (u[left] + step <= above[left]) & (np.abs(step) < last[left] / 2)
        step = np.where(is_safe, step, _between(below[left], above[left]) - u[left])
        step = np.where((value.low <= 0) & (value.high >= 0), 0, step)
        u[left], last[left] = u[left] + step, np.where(is_safe, np.abs(step), above[left] - below[left])
        left = left[np.abs(step) > np.abs(u[left]) / 2**30]
    return u


def _between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Zero, or the geometric mean over many binades, or the middle."""
    near, far = np.minimum(np.abs(low), np.abs(high)), np.maximum(np.abs(low), np.abs(high))
    mean = np.copysign(np.where(near > 0, np.sqrt(near) * np.sqrt(far), far / 8), low + high)
    return np.where((low < 0) & (high > 0), 0, np.where(far > 16 * near, mean, low / 2 + high / 2))


def _newton(evaluator: Evaluator, body: Expr, start: np.ndarray, args: list[TaylorModel]) -> Polynomial:
    """Each step doubles the order to which p is right."""
    p = {0: start}
    for order in sorted({evaluator.order >> k for k in range(5)}):
        rough, at = evaluator.rough(order), [batches.around(p, 0 * start, evaluator.format), *args]
        slope = replace(rough.rough(order // 2 + 1), is_slope=True).model(slope_of(body), at)
        step = rough.arithmetic.multiply(rough.model(body, at), rough.call(None, slope))
        p = taylor.add(p, taylor.scale(step.polynomial, -1), 0)[0]
    return p


def _near(evaluator: Evaluator, body: Expr, p: Polynomial, args: list[TaylorModel]) -> tuple[TaylorModel, np.ndarray]:
    """Step 1: a zero near p, and σ."""
    format, sloping = evaluator.format, replace(evaluator, order=min(evaluator.order, _SLOPE_ORDER), is_slope=True)
    guess = batches.around(p, 0 * p[0], format)
    value, slope = evaluator.model(body, [guess, *args]), sloping.model(slope_of(body), [guess, *args])
    residual, sign = np.maximum(-value.low, value.high), np.where(slope.low > 0, 1, -1)
    reach = 2 * residual / np.where(sign > 0, slope.low, -slope.high)
    wide = [batches.around(p, np.abs(reach), format), *args]
    slope, whole = sloping.model(slope_of(body), wide), replace(sloping, is_slope=False).model(body, wide)
    least = np.where(sign > 0, slope.low, -slope.high)
    distance = residual / least * UP
    is_proved = (least > 0) & (distance <= reach) & _is_continuous(whole, slope)
    return batches.around(p, np.where(is_proved, distance, np.nan), format), sign


def _is_continuous(value: TaylorModel, slope: TaylorModel) -> np.ndarray:
    """A branch in doubt leaves the value undefined, and a pole within leaves the slope unbounded."""
    return np.isfinite(value.high - value.low) & np.isfinite(slope.high - slope.low)


def _is_alone(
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
    has_branches = any(node.op == "if" for node in ex.walk([body]))
    is_alone, owner = asked.copy(), np.flatnonzero(asked)
    low, high, most = low[owner], high[owner], max(_MOST_PIECES, 2048 // len(asked))
    for _ in range(_MOST_ROUNDS):
        if not len(owner):
            break
        at = [batches.sweeping(low, high, evaluator.slot, evaluator.format), *batches.taken(args, owner)]
        either, slope = replace(inner, is_slope=True).models([body, slope_of(body)], at)
        value = inner.model(body, at) if has_branches else either
        rises = np.where(sign[owner] > 0, slope.low > 0, (slope.high < 0) & (sign[owner] < 0))
        is_open = ~((either.low > 0) | (either.high < 0) | rises & _is_continuous(value, slope))
        is_alone &= np.bincount(owner[is_open], minlength=len(asked)) <= most
        middle = np.clip(_between(low, high), low, high)
        if len(cut := np.flatnonzero(is_open & is_alone[owner] & ~_is_continuous(value, slope))):
            at = [batches.exactly(middle[cut]), *batches.taken(args, owner[cut])]
            is_alone[owner[cut[~_may_be_cut(inner, body, at)]]] = False
        owner, low, middle, high = (own[is_open & is_alone[owner]] for own in (owner, low, middle, high))
        owner, low, high = np.tile(owner, 2), np.concatenate([low, middle]), np.concatenate([middle, high])
    is_alone[owner] = False
    return is_alone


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
    """Step 3. No enclosure can show that a solution only touches an end along a curve, so that is assumed."""
    is_inside, is_sampled = asked.copy(), np.zeros_like(asked)
    for side, formula, end in zip((1, -1), (definition.low, definition.high), ends, strict=True):
        room = evaluator.difference(root, end) if side > 0 else evaluator.difference(end, root)
        is_shown = room.low >= 0
        if (is_inside & ~is_shown).any():
            value = _at_end(evaluator, definition.body, formula, [root, *args])
            is_shown |= np.where(sign * side > 0, value.high <= 0, value.low >= 0)
            is_near = room.low >= -_MOST_OVERSHOOT * (ends[1].low - ends[0].high)
            is_inside &= is_shown | is_near & (_least_seen(room.polynomial) + 2 * room.error >= 0)
            is_sampled |= ~is_shown
    if (is_sampled & is_inside).any():
        evaluator.assumptions.add(_TOUCHING.format(definition.name))
    return is_inside


def _at_end(evaluator: Evaluator, body: Expr, end: Expr | None, variables: list[TaylorModel]) -> TaylorModel:
    """By substitution, which keeps exact zeros."""
    assert end
    try:
        return evaluator.model(ex.substitute([body], {BOUND: end})[0], variables)
    except InputError:  # it divides by zero
        return batches.UNDEFINED


def _least_seen(p: Polynomial) -> np.ndarray:
    """On a grid in the first two t's."""
    grid = np.linspace(-1, 1, 9)
    s, t = (own.reshape(-1, 1) for own in np.meshgrid(grid, grid))
    total = np.zeros((len(s), len(p[0])))
    for key, c in p.items():
        m, n, *others = *taylor.exponents_of(key), 0, 0
        total = total + c * s**m * t**n * (not any(others))
    return total.min(axis=0)


def trouble(evaluator: Evaluator, node: Expr, variables: list[TaylorModel]) -> tuple[str, str]:
    """Why there is no solution at one point, and a hint."""
    definition, name = node.data, node.data.name
    low, high = (end.polynomial[0] for end in evaluator.models([definition.low, definition.high], variables))
    bracket = f"for {name} in [{low[0]:.6g}, {high[0]:.6g}]"
    if not low[0] <= high[0]:
        return f"solve has no solution {bracket}, which is reversed or undefined,", "give the lower end first"
    points, signs = (own[:, 0] for own in _scan(evaluator, definition.body, variables, low, high, 257))
    is_sure = np.abs(signs) == 1
    changes = points[is_sure][1:][np.diff(signs[is_sure]) != 0]
    if np.isnan(signs[1:-1]).any():
        where = points[1:-1][np.isnan(signs[1:-1])][0]
        return f"the equation of solve has no value for {name} = {where:.6g}", "narrow its two ends"
    if len(zeros := np.sort([*changes, *points[[0, -1]][signs[[0, -1]] == 0]])) > 1:
        cause = f"the equation has more than one solution {bracket}, near {zeros[0]:.3g} and {zeros[-1]:.3g},"
        return cause, "narrow the two ends until they hold one"
    if _is_alone(evaluator, definition.body, variables[1:], low, high, np.zeros(1), np.ones(1, bool))[0]:
        return f"the equation has no solution {bracket}", "widen the two ends, or narrow the domain"
    cause = f"the equation cannot be shown to have just one solution {bracket}, at which its slope is not zero,"
    return cause, "narrow the two ends, or keep the domain away from there"
