"""Undefined regions that hold no float, such as a small disc under a root, found at the extremes of a polynomial.

The search proves nothing if it fails. A refusal rests only on an enclosure of the quantity at a point of the domain.
"""

from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.polynomials import expand, irrational_constants, ring
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.progress import announce
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError

_MOST_VARIABLES, _MOST_DEGREE, _MOST_STEPS = 16, 32, 40
_GRID = 2**256  # points are multiples of a variable's width over this
_DAMPING = fmpq(1, 2**40)  # so that a valley, whose Hessian is singular, has a step too


def refusal_at_extremes(
    formulas: UnivariateFormulas, quantity: Expr, domain: Boxes, at_least: np.ndarray, at_most: np.ndarray
) -> tuple[InputError, np.ndarray] | None:
    """The error, and its point, if the formulas are undefined around a value that the polynomial takes."""
    used = sorted(quantity.variables)
    if len(used) > _MOST_VARIABLES or quantity.degree is None or quantity.degree > _MOST_DEGREE:
        return None
    # A domain's end is the nearest float to the real one, so the next float inward is surely inside.
    low, high = domain.format.after(domain.low[used, 0]), domain.format.before(domain.high[used, 0])
    if (low >= high).any():
        return None
    box = [(rational(a), rational(b)) for a, b in zip(low, high, strict=True)]
    space = ring(len(used))
    leaves = dict(zip(map(ex.variable, used), space.gens(), strict=True))
    leaves |= {c: space.constant(enclose_constant(c)[0]) for c in irrational_constants([quantity])}
    (polynomial,) = expand([quantity], leaves, space.constant(1))
    for sign, start in ((1, at_least), (-1, at_most)):
        point = _descended(sign * polynomial, list(map(rational, np.clip(start[used], low, high))), box)
        (value,) = ex.substitute([quantity], {ex.variable(k): ex.number(x) for k, x in zip(used, point, strict=True)})
        least, most = enclose_constant(value)
        reach = fmpq(1, least.q << 64)  # a lone undefined value may be removable
        found = formulas.bounds(least - reach, most + reach, least - reach, "partly")
        if isinstance(found, Fault) and found.kind == "undefined":
            place = start.astype(float)
            place[used] = list(map(float, point))
            return formulas.refuse(found, float(least)), place
    return None


def _descended(polynomial: fmpq_mpoly, point: list[fmpq], box: Sequence[tuple[fmpq, fmpq]]) -> list[fmpq]:
    """Newton's steps towards a minimum in the box, for as long as the value falls."""
    gradient = [polynomial.derivative(k) for k in range(len(box))]
    hessian = [[slope.derivative(k) for k in range(len(box))] for slope in gradient]
    for _ in range(_MOST_STEPS):
        announce("enclosing the target: narrowing a range")
        slopes = [slope(*point) for slope in gradient]
        free = [k for k, slope in enumerate(slopes) if point[k] != box[k][int(slope < 0)]]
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
