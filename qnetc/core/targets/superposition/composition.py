"""Taylor models of the two steps of a superposition: polynomials of the leaves, and functions of one quantity."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.evaluation import evaluate
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.models import PolynomialModels
from qnetc.core.formula.polynomials import irrational_constants
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel, better
from qnetc.core.targets.envelope import Envelope


def of_polynomials(
    arithmetic: TaylorArithmetic, roots: Sequence[Expr], leaves: Mapping[int, TaylorModel]
) -> list[TaylorModel]:
    constants = {c: arithmetic.constant(*enclose_constant(c)) for c in irrational_constants(roots)}
    return evaluate(roots, PolynomialModels(arithmetic, leaves), constants)


def of_functions(arithmetic: TaylorArithmetic, envelope: Envelope, argument: TaylorModel) -> list[TaylorModel]:
    """g(u) = g(c) + g'(ξ)·(u - c), for the middle c of u's range."""
    low, high = np.broadcast_arrays(*np.atleast_1d(argument.low, argument.high))
    least, most = envelope.range(low, high)
    if arithmetic.order == 0:
        return [arithmetic.interval(a, b) for a, b in zip(least, most, strict=True)]
    low, high = (np.clip(end, envelope.edges[0], envelope.edges[-1]) for end in (low, high))
    centre = low / 2 + high / 2
    offset = arithmetic.add(argument, TaylorModel({0: -centre}, 0, -centre, -centre))
    reach = np.maximum(high - centre, centre - low) * UP
    values, errors = envelope.atlas.values(centre[None])
    results = []
    for k, (flattest, steepest, swing) in enumerate(zip(*envelope.slopes(low, high), strict=True)):
        slope = flattest / 2 + steepest / 2
        doubt = np.maximum(steepest - slope, slope - flattest) * reach + swing + errors[k]
        linear = arithmetic.multiply(offset, TaylorModel({0: slope}, 0, slope, slope))
        line = arithmetic.add(linear, TaylorModel({0: values[k]}, doubt * UP, -np.inf, np.inf))
        results.append(replace(better(line, arithmetic.interval(least[k], most[k])), low=least[k], high=most[k]))
    return results
