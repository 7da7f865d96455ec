"""Newton's iteration for the solution of a coupled equation, and the search for the reason that there is none."""

from dataclasses import replace

import numpy as np

from qnetc.core.formula.definition_nodes import Definition
from qnetc.core.formula.expr import Expr
from qnetc.core.numerics import taylor
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.taylor import Polynomial
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled.evaluation import Evaluator, slope_of
from qnetc.core.targets.coupled.roots import cut_between, is_alone
from qnetc.errors import InputError
from qnetc.targets.extremes import least_point

_SCANNED, _MOST_STEPS = 9, 80
_MOST_OVERSHOOT = 2.0**-10  # of the bracket
_MOST_DESCENTS = 4


def root(
    evaluator: Evaluator, definition: Definition, variables: list[TaylorModel], ends: list[TaylorModel]
) -> tuple[np.ndarray, Polynomial]:
    """The boxes at whose centre a solution is seen, and a polynomial near it for each of those."""
    centres = [tm.exactly(own.polynomial[0]) for own in variables]
    start = _zeros(evaluator.rough(0), definition.body, centres, ends[0].polynomial[0], ends[1].polynomial[0])
    which = np.flatnonzero(np.isfinite(start))
    return which, _newton(evaluator, definition.body, start[which], tm.taken(variables[1:], which)) if len(
        which
    ) else {}


def _scan(
    evaluator: Evaluator, body: Expr, variables: list[TaylorModel], low: np.ndarray, high: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Ascending points of each bracket, even and then crowded to its ends, and the sign of F there: 0 if in doubt."""
    near = 0.25 ** np.arange(2, 2 + count // 2) ** 1.3
    share = np.unique(np.concatenate([np.linspace(0, 1, count), near, 1 - near[: count // 8]]))[:, None]
    points = np.clip(low * (1 - share) + high * share, low, high)
    args = tm.taken(variables[1:], np.tile(np.arange(len(low)), len(share)))
    value = evaluator.model(body, [tm.exactly(points.ravel()), *args])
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
        at = [tm.exactly(u[left]), *tm.taken(variables[1:], left)]
        value, slope = replace(evaluator, is_slope=True).models([body, slope_of(body)], at)
        is_past = np.where(rise[left] > 0, value.low > 0, value.high < 0)
        below[left], above[left] = np.where(is_past, below[left], u[left]), np.where(is_past, u[left], above[left])
        step = -value.polynomial[0] / slope.polynomial[0]
        is_safe = (below[left] <= u[left] + step) & (u[left] + step <= above[left]) & (np.abs(step) < last[left] / 2)
        step = np.where(is_safe, step, cut_between(below[left], above[left]) - u[left])
        step = np.where((value.low <= 0) & (value.high >= 0), 0, step)
        u[left], last[left] = u[left] + step, np.where(is_safe, np.abs(step), above[left] - below[left])
        left = left[np.abs(step) > np.abs(u[left]) / 2**30]
    return u


def _newton(evaluator: Evaluator, body: Expr, start: np.ndarray, args: list[TaylorModel]) -> Polynomial:
    """Each step doubles the order to which p is right."""
    p, evaluator = {0: start}, replace(evaluator, is_formal=evaluator.order > 0)
    for order in sorted({evaluator.order >> k for k in range(5)} - {0} or {0}):
        rough, at = evaluator.rough(order), [tm.around(p, 0 * start, evaluator.format), *args]
        slope = replace(rough.rough(order // 2 + 1), is_slope=True).model(slope_of(body), at)
        step = rough.arithmetic.multiply(rough.model(body, at), rough.call(None, slope))
        p = taylor.add(p, taylor.scale(step.polynomial, -1), 0)[0]
    return p


def seems_inside(room: TaylorModel, ends: list[TaylorModel]) -> np.ndarray:
    """Whether a solution seems only to touch an end of its bracket, from which `room` is its distance."""
    is_near = room.low >= -_MOST_OVERSHOOT * (ends[1].low - ends[0].high)
    return is_near & (_least_seen(room.polynomial) + 2 * room.error >= 0)


def require_solution(evaluator: Evaluator, definition: Definition, margin: Expr, variables: list[TaylorModel]) -> None:
    """Looks between the samples for a point at which the margin is negative, so that the solution is outside."""
    if evaluator.guesses is None or not all(np.isfinite(own.high - own.low).all() for own in variables):
        return
    for k in range(min(len(variables[0].low), _MOST_DESCENTS)):
        # The arguments' intervals are rounded outward, so the search keeps a little inside them.
        spans = {j: (rational(variables[j].low[k]), rational(variables[j].high[k])) for j in margin.variables}
        box = {j: (a + (b - a) / 2**20, b - (b - a) / 2**20) for j, (a, b) in spans.items()}
        found = least_point(margin, box, {j: (a + b) / 2 for j, (a, b) in box.items()})
        if found and found[1][1] < 0:
            place = ", ".join(f"{float(x):.6g}" for x in found[0].values())
            cause = f"the equation has no solution for {definition.name} between its ends, where its inputs are {place}"
            raise InputError(cause, hint="widen the two ends, or narrow the domain")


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
    if is_alone(evaluator, definition.body, variables[1:], low, high, np.zeros(1), np.ones(1, bool))[0]:
        return f"the equation has no solution {bracket}", "widen the two ends, or narrow the domain"
    cause = f"the equation cannot be shown to have just one solution {bracket}, at which its slope is not zero,"
    return cause, "narrow the two ends, or keep the domain away from there"
