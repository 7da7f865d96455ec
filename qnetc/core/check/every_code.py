"""The proof of an integer model. Its arithmetic is exact, so its program is run on every input of the domain.

Where the target lies within d of f, the error of an output y is at most |y - f| + d, and the allowance is at least its
value at |f| - d. Nothing else is bounded.
"""

import math
from fractions import Fraction

import numpy as np

from qnetc.core.numerics.formats import UP, float_above
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.integers import run_exactly
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import ScalarProgram
from qnetc.core.targets import Allowance, ExactTarget
from qnetc.core.targets.codes import MOST_EXACT_POINTS

ASSUMPTION = "integer operators give the exact results that ONNX defines; none overflows"


def program_of(graph: Graph, target: ExactTarget) -> ScalarProgram:
    """With the nodes that no output needs, since a runtime runs those too."""
    assert (types := target.spec.integers)
    program = import_graph(graph.with_dead_nodes(), np.dtype(types.input))
    if len(program.inputs) != target.width:
        raise OutOfReachError(f"the graph does not take {target.width} columns")
    if [program.instructions[n].dtype.name for n in program.outputs] != [types.output] * len(target.spec.outputs):
        raise OutOfReachError(f"the graph does not give {len(target.spec.outputs)} columns of {types.output}")
    return program


def is_same(first: ScalarProgram, second: ScalarProgram) -> bool:
    if (first.instructions, first.outputs) != (second.instructions, second.outputs):
        return False
    return len(first.tables) == len(second.tables) and all(map(np.array_equal, first.tables, second.tables))


def largest_errors(program: ScalarProgram, target: ExactTarget) -> tuple[float, float]:
    """Upper bounds on the error, and on the error over the allowance."""
    codes, allowance, bound, ratio, exact_left = target.codes, target.allowance, 0.0, 0.0, MOST_EXACT_POINTS
    for numbers, points in codes.blocks("proving the bound"):
        y, (f, doubt) = run_exactly(program, points), (own[:, numbers] for own in codes.enclosed)
        with np.errstate(all="ignore"):
            errors = (np.abs(y - f) + doubt) * UP
            ratios = errors / allowance.at(np.maximum(np.abs(f) - doubt, 0)) * UP
            # An error may equal the tolerance, as that of x/2 does. Only exact arithmetic can tell.
            close = np.argwhere(~(ratios <= 1) & (np.abs(y - f) - doubt <= allowance.at(np.abs(f) + doubt) * UP))
        if not np.isfinite(errors).all():
            worst = np.isfinite(errors).all(axis=0).argmin()
            raise OutOfReachError(f"the target cannot be enclosed at {points[:, worst].tolist()}")
        exact_left -= len(close)
        for output, k in close.tolist() if exact_left >= 0 else ():
            if ends := codes.exactly(output, numbers.start + k):
                errors[output, k], ratios[output, k] = _exact_error(int(y[output, k]), *ends, allowance)
        bound, ratio = max(bound, float(errors.max())), max(ratio, float(np.nan_to_num(ratios, nan=np.inf).max()))
    return bound, ratio


def _exact_error(y: int, low: Fraction, high: Fraction, allowance: Allowance) -> tuple[float, float]:
    error = max(y - low, high - y)
    allowed = Fraction(allowance.absolute) + Fraction(allowance.relative) * max(low, -high, Fraction(0))
    if error > allowed * 2**100:
        return float_above(error), math.inf
    return float_above(error), float_above(error / allowed) if error else 0.0
