"""`integrate`: ∫ g dt over [a, b] is (b - a) times the mean of g(a + s·(b - a)) over s in [0, 1].

The mean is taken piece by piece, of Taylor models in the inputs and s together.
"""

from dataclasses import replace

import numpy as np

from qnetc.core.formula.expr import Expr
from qnetc.core.numerics import taylor
from qnetc.core.numerics.taylor import Polynomial
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled import batches
from qnetc.core.targets.coupled.evaluation import Evaluator
from qnetc.errors import InputError

_MOST_ROUNDS, _MOST_PIECES, _AT_ONCE = 52, 256, 2048

Pieces = tuple[np.ndarray, np.ndarray, np.ndarray]  # whose each is, and its two ends in s, which are dyadic


def integral(evaluator: Evaluator, node: Expr, variables: list[TaylorModel]) -> TaylorModel:
    definition, format, count = node.data, evaluator.format, len(variables[0].low)
    if not (definition.low and definition.high):
        cause = "an integral with an infinite limit may depend on one quantity only"
        raise InputError(cause, hint="give a finite limit, past which the rest is negligible")
    given = [*evaluator.models([definition.low, definition.high], variables), *variables[1:]]
    owner, low, high = _pieces(evaluator, definition.body, [batches.exactly(own.polynomial[0]) for own in given])
    total: Polynomial = {0: np.zeros(count, format.work)}
    error, size = np.zeros((2, count), format.work)
    for k in range(0, len(owner), _AT_ONCE):
        part = owner[k : k + _AT_ONCE], low[k : k + _AT_ONCE], high[k : k + _AT_ONCE]
        model, width = _integrand(evaluator, definition.body, given, part), part[2] - part[1]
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


def _integrand(evaluator: Evaluator, body: Expr, given: list[TaylorModel], pieces: Pieces) -> TaylorModel:
    """`given` has the two limits, and then the arguments."""
    inner = replace(evaluator, order=evaluator.order or 8, slot=evaluator.slot + 1, is_slope=False)
    (a, b, *args), arithmetic = batches.taken(given, pieces[0]), inner.arithmetic
    s = batches.sweeping(pieces[1], pieces[2], evaluator.slot, evaluator.format)
    rest = replace(batches.negated(s), low=1 - s.high, high=1 - s.low)
    rest.polynomial[0] = 1 + rest.polynomial[0]  # exact, as the centre of a piece is
    t = arithmetic.add(arithmetic.multiply(a, rest), arithmetic.multiply(b, s))
    t.low, t.high = np.maximum(t.low, np.minimum(a.low, b.low)), np.minimum(t.high, np.maximum(a.high, b.high))
    return inner.model(body, [t, *args])


def _pieces(evaluator: Evaluator, body: Expr, given: list[TaylorModel]) -> Pieces:
    """Halved until they suit the centre of each cell. A cell for which that fails has none; the others' fill [0, 1]."""
    count, rough = len(given[0].low), evaluator.rough(evaluator.order)
    owner, low, high = np.arange(count), np.zeros(count), np.ones(count)
    kept, settled, counts = list[Pieces](), np.zeros(count), np.ones(count, int)
    for _ in range(_MOST_ROUNDS):
        if not len(owner):
            break
        model = _integrand(rough, body, given, (owner, low, high))
        sure = np.nan_to_num(np.maximum(np.abs(model.polynomial[0]) - model.error, 0)).astype(float) * (high - low)
        goal = (settled + np.bincount(owner, sure, count)) * evaluator.accuracy + 1e-140
        is_fine = model.error * (high - low) <= goal[owner] * np.maximum(high - low, 1 / 16)
        kept.append((owner[is_fine], low[is_fine], high[is_fine]))
        settled += np.bincount(owner[is_fine], sure[is_fine], count)
        counts += np.bincount(owner[~is_fine], minlength=count)
        owner, low, high = (own[~is_fine & (counts[owner] <= _MOST_PIECES)] for own in (owner, low, high))
        middle = (low + high) / 2
        owner, low, high = np.tile(owner, 2), np.concatenate([low, middle]), np.concatenate([middle, high])
    is_whole = counts <= _MOST_PIECES
    is_whole[owner] = False
    owner, low, high = (np.concatenate(column) for column in zip(*kept, strict=True))
    return owner[is_whole[owner]], low[is_whole[owner]], high[is_whole[owner]]
