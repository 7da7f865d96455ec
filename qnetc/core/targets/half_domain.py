"""The domain of a model whose input has 16 bits. Every float32 in it is proved, and so every such input."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.resolve import Scope
from qnetc.core.numerics.formats import EDGE_FORMATS, FORMATS, Format
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.spec import Spec
from qnetc.core.targets.domain import RealInterval, real_intervals
from qnetc.core.targets.univariate.formulas import UnivariateFormulas


def half_intervals(spec: Spec, scope: Scope, formulas: Sequence[Expr]) -> list[RealInterval]:
    """An end also covers its nearest 16-bit float, where it is known that the target has a value there."""
    if spec.kind == "radial":  # a distance is no input, and need not be such a float
        return real_intervals(spec, scope, FORMATS[spec.dtype])
    format = EDGE_FORMATS[spec.edge_dtype]
    intervals, largest = real_intervals(spec, scope, format), Fraction(format.largest)
    if formulas and all(formula.degree is not None for formula in formulas):
        ends = [(format.nearest(low), format.nearest(high)) for low, high in intervals]
    elif formulas and len(intervals) == 1:
        own, ((low, high),) = UnivariateFormulas(formulas, spec.inputs[0], FORMATS[spec.dtype]), intervals
        ends = [
            (
                _if_defined(own, format.nearest(low), format.up(low)),
                _if_defined(own, format.nearest(high), format.down(high)),
            )
        ]
    else:
        ends = [(format.up(low), format.down(high)) for low, high in intervals]
    return [
        (max(min(low, Fraction(first)), -largest), min(max(high, Fraction(last)), largest))
        for (low, high), (first, last) in zip(intervals, ends, strict=True)
    ]


def _if_defined(formulas: UnivariateFormulas, outer: float, inner: float) -> float:
    """`outer`, if the formulas have a value all the way to it."""
    if outer == inner:
        return inner
    with np.errstate(all="ignore"), precision(53):
        found = formulas.bounds(rational(min(outer, inner)), rational(max(outer, inner)), rational(outer), "never")
    return inner if isinstance(found, Fault) else outer


def nearest_inputs(points: np.ndarray, domain: Boxes, format: Format) -> np.ndarray:
    """For points [variables, n], the nearest floats of the format in the domain, held in the domain's own type."""
    low = [[format.up(Fraction(float(end)))] for end in domain.low[:, 0]]
    high = [[format.down(Fraction(float(end)))] for end in domain.high[:, 0]]
    return np.clip(points, low, high).astype(format.dtype).astype(domain.format.dtype)
