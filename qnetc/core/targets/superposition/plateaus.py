"""Regions on which a quantity stands still, just where a function of it has only a limit: sin(u)/u for u = y·relu(x).

The formula is undefined on such a region. Samples suggest one, and exact arithmetic on a segment in it confirms it.
"""

from collections.abc import Callable, Sequence

import numpy as np
from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.sampling import sample_points
from qnetc.core.targets.univariate.formulas import UnivariateFormulas

_MOST_PLATEAUS = 4
_STEP = fmpq(1, 2**40)


def undefined_plateau(
    formulas: Sequence[Expr], domain: Boxes, quantity: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
) -> np.ndarray | None:
    """A point beside which the formulas are undefined on a whole segment, if one is found."""
    points = sample_points(domain, 2048)[:, :1024]  # the uniform ones
    (value,), (error,) = quantity(points)
    order = np.argsort(value)
    tied = np.diff(value[order]) <= error[order[1:]] + error[order[:-1]]
    starts = np.flatnonzero(np.diff(tied, prepend=False) & tied)
    lengths = np.flatnonzero(np.diff(tied, append=False) & tied) - starts
    for k in starts[np.argsort(-lengths, kind="stable")[:_MOST_PLATEAUS]]:
        here, there = ([rational(float(x)) for x in points[:, j]] for j in order[k : k + 2])
        line = {
            ex.variable(n): ex.number(a) + ex.number(b - a) * ex.variable(0)
            for n, (a, b) in enumerate(zip(here, there, strict=True))
        }
        along = UnivariateFormulas(ex.substitute(formulas, line), "t", domain.format)
        found = along.bounds(fmpq(0), _STEP, fmpq(0), "partly")
        if isinstance(found, Fault) and found.kind == "undefined":
            return points[:, order[k]]
    return None
