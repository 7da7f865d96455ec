"""`integrate`: ∫ g dt over [a, b] is (b - a) times the mean of g(a + s·(b - a)) over s in [0, 1].

The mean is taken piece by piece, of Taylor models in the inputs and s together.
"""

from dataclasses import replace
from functools import lru_cache, reduce

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.defined import BOUND, Definition
from qnetc.core.formula.expr import Expr
from qnetc.core.numerics import taylor
from qnetc.core.numerics.taylor import Polynomial
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled import batches
from qnetc.core.targets.coupled.ends import mean_near, range_near_zero
from qnetc.core.targets.coupled.evaluation import Evaluator

_MOST_ROUNDS, _MOST_PIECES, _AT_ONCE = 52, 384, 2048
_FIRST_PIECES, _WIDEST_END, _END_CUTS = 4, 1 / 16, 3
_SPARED = 1 / 32  # of the goal for a smooth piece, whose error grows with the cell around that centre
_CRAMPED = 128  # times the goal for a piece so narrow that t runs out of digits, as at a pole of 1/√(1 - t²)

Pieces = tuple[np.ndarray, np.ndarray, np.ndarray]  # whose each is, and its two ends in s, which are dyadic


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
    owner, low, high = _pieces(evaluator, definition, [batches.exactly(own.polynomial[0]) for own in given])
    total: Polynomial = {0: np.zeros(count, format.work)}
    error, size = np.zeros((2, count), format.work)
    for k in range(0, len(owner), _AT_ONCE):
        part = owner[k : k + _AT_ONCE], low[k : k + _AT_ONCE], high[k : k + _AT_ONCE]
        model, width = _integrand(evaluator, definition, given, part), part[2] - part[1]
        for key, c in _mean(model.polynomial, evaluator.slot).items():
            np.add.at(total.setdefault(key, np.zeros(count, format.work)), part[0], c * width)
        np.add.at(error, part[0], model.error * width)
        np.add.at(size, part[0], taylor.norm(model.polynomial) * width)
    counts = np.bincount(owner, minlength=count)
    error += (counts + evaluator.order + 2) * format.work_eps * size  # the roundings that one term can meet
    mean = batches.around(total, np.where(counts > 0, error, np.nan), format)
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


def _integrand(evaluator: Evaluator, definition: Definition, given: list[TaylorModel], pieces: Pieces) -> TaylorModel:
    """Or its mean, next to a singular limit. `given` has the two limits, and then the arguments."""
    assert definition.low and definition.high
    inner = replace(evaluator, order=evaluator.order or 8, slot=evaluator.slot + 1, is_slope=_jumps_stay(definition))
    (a, b, *args), arithmetic = batches.taken(given, pieces[0]), inner.arithmetic
    s = batches.sweeping(pieces[1], pieces[2], evaluator.slot, evaluator.format)
    t = arithmetic.add(a, arithmetic.multiply(inner.difference(b, a), s))
    t.low, t.high = np.maximum(t.low, np.minimum(a.low, b.low)), np.minimum(t.high, np.maximum(a.high, b.high))
    model, width = inner.model(definition.body, [t, *args]), (pieces[2] - pieces[1]).astype(s.low.dtype)
    near, far = np.maximum(t.low, -t.high), np.where(t.low < 0, t.low, np.maximum(t.high, 2.0**-60))
    is_rough = ~(model.error < np.abs(model.polynomial[0]) / 16) & (near >= 0) & (2 * near < np.abs(far))
    if (definition.low.variables or definition.high.variables) and len(which := np.flatnonzero(is_rough)):
        plain = range_near_zero(inner, definition.body, batches.taken([batches.exactly(far), *args], which))
        model = batches.better(model, batches.placed(plain, which, len(width)))
    for end, is_next, way in ((definition.low, pieces[1] == 0, 1), (definition.high, pieces[2] == 1, -1)):
        if len(which := np.flatnonzero(is_next & ~np.isfinite(model.error) & (width <= _WIDEST_END))):
            h = arithmetic.multiply(inner.difference(b, a), batches.exactly(way * width))
            mean = mean_near(inner, definition.body, end, batches.taken([h, *args], which))
            # It holds zero too, so that a piece which suits the centre of a cell is negligible in all of it.
            mean = batches.placed(
                arithmetic.interval(np.minimum(mean.low, 0), np.maximum(mean.high, 0)), which, len(width)
            )
            model = batches.chosen(np.isfinite(mean.error), mean, model)
    return model


@lru_cache(maxsize=64)
def _jumps_stay(definition: Definition) -> bool:
    """Whether no condition reads an argument. A piece that holds a jump may then take the range of both branches."""
    return all(node.variables <= BOUND.variables for node in ex.walk([definition.body]) if node.op in ex.CONDITIONS)


def _pieces(evaluator: Evaluator, definition: Definition, given: list[TaylorModel]) -> Pieces:
    """Halved until they suit the centre of each cell. A cell for which that fails has none; the others' fill [0, 1]."""
    count, rough = len(given[0].low), evaluator.rough(evaluator.order)
    owner, low = np.repeat(np.arange(count), _FIRST_PIECES), np.tile(np.arange(_FIRST_PIECES) / _FIRST_PIECES, count)
    high = low + 1 / _FIRST_PIECES
    kept, settled, counts = list[Pieces](), np.zeros(count), np.ones(count, int)
    for _ in range(_MOST_ROUNDS):
        if not len(owner):
            break
        model = _integrand(rough, definition, given, (owner, low, high))
        sure = np.nan_to_num(np.maximum(np.abs(model.polynomial[0]) - model.error, 0)).astype(float) * (high - low)
        goal = (settled + np.bincount(owner, sure, count)) * evaluator.accuracy + 1e-140
        is_smooth = (model.error < sure / (high - low) / 1024) & (evaluator.order > 0)
        room = goal[owner] * np.maximum(high - low, 1 / 16) * np.where(is_smooth, _SPARED, 1)
        a, b = given[0].low[owner], given[1].low[owner]
        is_cramped = np.abs(b - a) * (high - low) < np.abs(a + (b - a) * high) / 2**32
        is_fine = model.error * (high - low) <= room * np.where(is_cramped, _CRAMPED, 1)
        is_narrowest = high - low < high * 2.0**-48  # the ends of its halves would not stay exact
        is_fine |= is_narrowest & np.isfinite(model.error)
        kept.append((owner[is_fine], low[is_fine], high[is_fine]))
        settled += np.bincount(owner[is_fine], sure[is_fine], count)
        counts += np.bincount(owner[~is_fine], minlength=count)
        counts[owner[~is_fine & is_narrowest]] += _MOST_PIECES
        owner, low, high = (own[~is_fine & (counts[owner] <= _MOST_PIECES)] for own in (owner, low, high))
        owner, low, high = _halved((owner, low, high), np.ones(len(owner), bool))
        for _ in range(_END_CUTS):  # a piece that still fails next to a limit has far to go
            is_end = (low == 0) & (high < _WIDEST_END) | (high == 1) & (1 - low > 2.0**-48) & (1 - low < _WIDEST_END)
            owner, low, high = _halved((owner, low, high), is_end)
    is_whole = counts <= _MOST_PIECES
    is_whole[owner] = False
    owner, low, high = (np.concatenate(column) for column in zip(*kept, strict=True))
    return owner[is_whole[owner]], low[is_whole[owner]], high[is_whole[owner]]


def _halved(pieces: Pieces, which: np.ndarray) -> Pieces:
    owner, low, high = pieces
    middle = (low + high) / 2
    return (
        np.append(owner, owner[which]),
        np.append(low, middle[which]),
        np.append(np.where(which, middle, high), high[which]),
    )
