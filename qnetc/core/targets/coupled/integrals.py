"""`integrate`: ∫ g dt over [a, b] is (b - a) times the mean of g(a + s·(b - a)) over s in [0, 1].

The mean is taken piece by piece, of Taylor models in the inputs and s together.
"""

from dataclasses import replace
from functools import lru_cache, reduce

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_nodes import BOUND, Definition
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import CONDITIONS
from qnetc.core.numerics import taylor
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.taylor import Polynomial
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.atlas import BadProposalError
from qnetc.core.targets.coupled.ends import mean_near, range_near_zero
from qnetc.core.targets.coupled.evaluation import Evaluator, Pieces

_AT_ONCE = 2048
WIDEST_END = 1 / 16  # of a piece that is bounded as singular


def integral(evaluator: Evaluator, node: Expr, variables: list[TaylorModel]) -> TaylorModel:
    return reduce(evaluator.arithmetic.add, (_finite(evaluator, part, variables) for part in _finite_parts(node.data)))


@lru_cache(maxsize=64)
def _finite_parts(whole: Definition) -> list[Definition]:
    """Beyond c ± 1, the variable becomes c ± 1/s."""
    if whole.low and whole.high:
        return [whole]
    origin = whole.low or whole.high or ex.ZERO
    parts = [replace(whole, low=whole.low or origin - ex.ONE, high=whole.high or origin + ex.ONE)]
    for end, far in ((whole.low, -ex.power(BOUND, -1)), (whole.high, ex.power(BOUND, -1))):
        if not end:
            body = ex.substitute([whole.body], {BOUND: origin + far})[0] * ex.power(BOUND, -2)
            parts.append(replace(whole, body=body, low=ex.ZERO, high=ex.ONE))
    return parts


def _finite(evaluator: Evaluator, definition: Definition, variables: list[TaylorModel]) -> TaylorModel:
    assert definition.low and definition.high
    format, count = evaluator.format, len(variables[0].low)
    given = [*evaluator.models([definition.low, definition.high], variables), *variables[1:]]
    centres = [tm.exactly(own.polynomial[0]) for own in given]
    owner, low, high = evaluator.guide.pieces(evaluator.rough(evaluator.order), definition, centres)
    _require_tiling((owner, low, high))
    total: Polynomial = {0: np.zeros(count, format.work)}
    error, size = np.zeros((2, count), format.work)
    for k in range(0, len(owner), _AT_ONCE):
        part = owner[k : k + _AT_ONCE], low[k : k + _AT_ONCE], high[k : k + _AT_ONCE]
        model, width = integrand(evaluator, definition, given, part), part[2] - part[1]
        for key, c in _mean(model.polynomial, evaluator.slot).items():
            np.add.at(total.setdefault(key, np.zeros(count, format.work)), part[0], c * width)
        np.add.at(error, part[0], model.error * width)
        np.add.at(size, part[0], taylor.norm(model.polynomial) * width)
    counts = np.bincount(owner, minlength=count)
    error += (counts + evaluator.order + 2) * format.work_eps * size  # the roundings that one term can meet
    mean = tm.around(total, np.where(counts > 0, error, np.nan), format)
    return evaluator.arithmetic.multiply(mean, evaluator.difference(given[1], given[0]))


def _mean(p: Polynomial, slot: int) -> Polynomial:
    """Over one t, whose n-th power has the mean 1/(n + 1) if n is even."""
    result: Polynomial = {}
    for key, c in p.items():
        n = (*taylor.exponents_of(key), *[0] * (slot + 1))[slot]
        if n % 2 == 0:
            rest = key - taylor.monomial([0] * slot + [n])
            result[rest] = result.get(rest, 0) + c / (n + 1)
    return result


def integrand(evaluator: Evaluator, definition: Definition, given: list[TaylorModel], pieces: Pieces) -> TaylorModel:
    """Or its mean, next to a singular limit. `given` has the two limits, and then the arguments."""
    assert definition.low and definition.high
    inner = replace(evaluator, order=evaluator.order or 8, slot=evaluator.slot + 1, is_slope=_jumps_stay(definition))
    (a, b, *args), arithmetic = tm.taken(given, pieces[0]), inner.arithmetic
    s = tm.sweeping(pieces[1], pieces[2], evaluator.slot, evaluator.format)
    t = arithmetic.add(a, arithmetic.multiply(inner.difference(b, a), s))
    t.low, t.high = np.maximum(t.low, np.minimum(a.low, b.low)), np.minimum(t.high, np.maximum(a.high, b.high))
    model, width = inner.model(definition.body, [t, *args]), (pieces[2] - pieces[1]).astype(s.low.dtype)
    near, far = np.maximum(t.low, -t.high), np.where(t.low < 0, t.low, np.maximum(t.high, 2.0**-60))
    is_rough = ~(model.error < np.abs(model.polynomial[0]) / 16) & (near >= 0) & (2 * near < np.abs(far))
    if (definition.low.variables or definition.high.variables) and len(which := np.flatnonzero(is_rough)):
        plain = range_near_zero(inner, definition.body, tm.taken([tm.exactly(far), *args], which))
        model = tm.better(model, tm.placed(plain, which, len(width)))
    for end, is_next, way in ((definition.low, pieces[1] == 0, 1), (definition.high, pieces[2] == 1, -1)):
        if len(which := np.flatnonzero(is_next & ~np.isfinite(model.error) & (width <= WIDEST_END))):
            h = arithmetic.multiply(inner.difference(b, a), tm.exactly(way * width))
            mean = mean_near(inner, definition.body, end, tm.taken([h, *args], which))
            # It holds zero too, so that a piece which suits the centre of a cell is negligible in all of it.
            mean = tm.placed(arithmetic.interval(np.minimum(mean.low, 0), np.maximum(mean.high, 0)), which, len(width))
            model = tm.chosen(np.isfinite(mean.error), mean, model)
    return model


@lru_cache(maxsize=64)
def _jumps_stay(definition: Definition) -> bool:
    """Whether no condition reads an argument. A piece that holds a jump may then take the range of both branches."""
    return all(node.variables <= BOUND.variables for node in ex.walk([definition.body]) if node.op in CONDITIONS)


def _require_tiling(pieces: Pieces) -> None:
    """The pieces of each box that has any must fill [0, 1], with widths that are exact."""
    owner, low, high = (column[np.lexsort(pieces[1::-1])] for column in pieces)
    is_first, is_last = np.diff(owner, prepend=-1) != 0, np.diff(owner, append=-1) != 0
    joins = np.where(is_first, low == 0, low == np.roll(high, 1)) & (~is_last | (high == 1))
    if not (joins & (low < high) & ((low == 0) | (high <= 2 * low))).all():
        raise BadProposalError("the pieces of an integral do not fill its range")
