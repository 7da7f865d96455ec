"""Taylor models of the two steps of a superposition: polynomials of the leaves, and functions of one quantity."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.expr import Expr, fold
from qnetc.core.formula.polynomials import irrational_constants
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel
from qnetc.core.targets.envelope import Envelope


def of_polynomials(
    arithmetic: TaylorArithmetic, roots: Sequence[Expr], leaves: Mapping[int, TaylorModel]
) -> list[TaylorModel]:
    def rule(node: Expr, args: list[TaylorModel]) -> TaylorModel:
        match node.op:
            case "num":
                return arithmetic.constant(node.data, node.data)
            case "var":
                return leaves[node.data]
            case "add":
                return reduce(arithmetic.add, args)
            case "mul":
                return reduce(arithmetic.multiply, args)
            case "pow":
                return arithmetic.power(args[0], node.data)
        terms = [arithmetic.constant(c, c) for c in reversed(node.data.coeffs())]
        return reduce(lambda total, term: arithmetic.add(arithmetic.multiply(total, args[0]), term), terms)

    return fold(roots, rule, {c: arithmetic.constant(*enclose_constant(c)) for c in irrational_constants(roots)})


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
        plain = arithmetic.interval(least[k], most[k])
        better = line.error < plain.error
        kept = {key: np.where(better, c, plain.polynomial.get(key, 0)) for key, c in line.polynomial.items()}
        results.append(TaylorModel(kept, np.where(better, line.error, plain.error), least[k], most[k]))
    return results
