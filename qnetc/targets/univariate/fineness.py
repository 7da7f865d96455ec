"""How fine the atlas of a target in one variable, or of a stage, is made."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq_poly

from qnetc.core.formula.expr import Expr, walk
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.numerics.formats import Format
from qnetc.core.numerics.intervals import Interval
from qnetc.core.numerics.rationals import rational
from qnetc.core.progress import announce
from qnetc.core.spec import Tolerance
from qnetc.core.targets import Allowance
from qnetc.core.targets.univariate.assembly import UNDERFLOW
from qnetc.core.targets.univariate.cells import Cell
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.targets.univariate.bisection import Bisection, is_exact_polynomial

_LEANEST = {"float32": 1e-6, "float64": 1e-13}  # a long atlas serves a relative tolerance, or this if it is less
_SINGULAR_SHARE = 1 / 8  # of the tolerance, which will do beside a singular point


def spendable(absolute: float, format: Format) -> float:
    """An absolute part that only allows for flushing is not spent, so that subnormal results keep their digits too.

    What is left is a few subnormal steps or, in float64, what an atlas can resolve.
    """
    return min(absolute, max(4 * format.least, 128 * UNDERFLOW)) if absolute < 64 * format.tiny else absolute


def cells_of_target(formulas: UnivariateFormulas, low: float, high: float, tolerance: Tolerance | None) -> list[Cell]:
    """Finer than the tolerance, and than a rounding error."""
    format = formulas.format
    asked = float(min(tolerance.absolute, Fraction(format.largest))) if tolerance else np.inf
    spent = spendable(asked, format)
    fine = min(spent, format.unit * _sampled_scale(formulas, low, high))
    if not tolerance or formulas.radial:
        return Bisection(formulas, fine).cells(low, high)
    relative = float(min(tolerance.relative, Fraction(_LEANEST[format.name])))
    lean = Allowance(max(fine, min(spent, relative)), relative) if relative else None
    return Bisection(formulas, fine, asked * _SINGULAR_SHARE, lean).cells(low, high)


def cells_of_stage(formulas: UnivariateFormulas, low: float, high: float, least: float | None) -> list[Cell]:
    format = formulas.format
    absolute = max(format.unit * _sampled_scale(formulas, low, high) if least is None else least, format.tiny)
    lean = Allowance(absolute, 8 * format.unit) if least else None
    return Bisection(formulas, absolute, lean=lean, subject="a part of the formula").cells(low, high)


def _sampled_scale(formulas: UnivariateFormulas, low: float, high: float) -> float:
    """A rough lower estimate of the largest |f|. It only sets how fine the atlas is."""
    points = [rational(low * (1 - u) + high * u) for u in (0, 0.0371, 0.1618, 0.3719, 0.5, 0.6931, 0.8862, 1)]
    if all(map(is_exact_polynomial, formulas.roots)):
        heights = (max(abs(fmpq_poly(root.data)(x)) for x in points) for root in formulas.roots)
        return float(min(*heights, rational(formulas.format.largest)))
    found, tables = (
        [],
        [node.data.pieces for node in walk(formulas.roots) if node.op is MathOp.TABLE and node.args[0].degree],
    )
    if tables and len(formulas.roots) > 2:  # the weights of a table of several inputs each live beside one knot
        edges = tables[0].edges[:: 1 + len(tables[0]) // (2 * len(formulas.roots))]
        points += [rational(x) for x in edges if low < x < high]
    for x in points:
        announce("enclosing the target")
        found.append(formulas.bounds(x, x, x, "never"))
    columns = zip(*(ends for ends in found if not isinstance(ends, Fault)), strict=True)
    sizes = map(_height, formulas.roots, columns)
    return min((size for size in sizes if size or not tables), default=0.0)


def _height(formula: Expr, values: Sequence[Interval]) -> float:
    """With no branch, zeros at all samples say that terms cancel, as in log(x²) - 2·log(x). No atlas resolves that."""
    has_branches = any(node.op in (MathOp.IF, MathOp.MAX, MathOp.FLOOR, MathOp.TABLE) for node in walk([formula]))
    is_cancelled = not has_branches and all(a <= 0 <= b for a, b in values)
    return 1.0 if is_cancelled else max(max(0, float(a), -float(b)) for a, b in values)
