"""The least value of a polynomial in a box, by Newton's steps in exact arithmetic. It may find only a local one."""

from collections.abc import Mapping, Sequence

from flint import fmpq, fmpq_mat, fmpq_mpoly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.polynomials import expand, irrational_constants, ring
from qnetc.core.progress import announce

_MOST_VARIABLES, _MOST_DEGREE, _MOST_STEPS = 16, 32, 40
_GRID = 2**256  # points are multiples of a variable's width over this
_DAMPING = fmpq(1, 2**40)  # so that a valley, whose Hessian is singular, has a step too


def least_point(
    formula: Expr, box: Mapping[int, tuple[fmpq, fmpq]], start: Mapping[int, fmpq]
) -> tuple[dict[int, fmpq], tuple[fmpq, fmpq]] | None:
    """A point, and an enclosure of the formula there; None unless that is a modest polynomial."""
    used = sorted(formula.variables)
    is_modest = 0 < len(used) <= _MOST_VARIABLES and formula.degree is not None and formula.degree <= _MOST_DEGREE
    if not is_modest or any(box[k][0] >= box[k][1] for k in used):
        return None
    space = ring(len(used))
    leaves = dict(zip(map(ex.variable, used), space.gens(), strict=True))
    leaves |= {c: space.constant(enclose_constant(c)[0]) for c in irrational_constants([formula])}
    (polynomial,) = expand([formula], leaves, space.constant(1))
    first = [min(max(start[k], box[k][0]), box[k][1]) for k in used]
    point = dict(zip(used, _descended(polynomial, first, [box[k] for k in used]), strict=True))
    (value,) = ex.substitute([formula], {ex.variable(k): ex.number(x) for k, x in point.items()})
    return point, enclose_constant(value)


def _descended(polynomial: fmpq_mpoly, point: list[fmpq], box: Sequence[tuple[fmpq, fmpq]]) -> list[fmpq]:
    """Newton's steps towards a minimum in the box, for as long as the value falls."""
    gradient = [polynomial.derivative(k) for k in range(len(box))]
    hessian = [[slope.derivative(k) for k in range(len(box))] for slope in gradient]
    for _ in range(_MOST_STEPS):
        announce("enclosing the target: narrowing a range")
        slopes = [slope(*point) for slope in gradient]
        free = [k for k, slope in enumerate(slopes) if slope and point[k] != box[k][int(slope < 0)]]
        matrix = fmpq_mat([[hessian[i][j](*point) * (1 + _DAMPING * int(i == j)) for j in free] for i in free])
        if not free or matrix.det() == 0:
            break
        moved = list(point)
        for k, step in zip(free, matrix.solve(fmpq_mat([[slopes[k]] for k in free])).entries(), strict=True):
            low, high = box[k]
            share = fmpq(((point[k] - step - low) / (high - low) * _GRID).floor(), _GRID)
            moved[k] = min(max(low + share * (high - low), low), high)
        if not polynomial(*moved) < polynomial(*point):
            break
        point = moved
    return point
