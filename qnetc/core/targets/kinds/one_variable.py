"""Formulas in one variable, as an atlas."""

from fractions import Fraction

import numpy as np

from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.domain import defined_box
from qnetc.core.targets.gaps import require_defined_in_gaps
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.core.targets.univariate import UnivariateFormulas

_LEANEST = {"float32": 1e-6, "float64": 1e-13}  # a long atlas serves a relative tolerance, or this if it is less


def meaning(statement: Statement) -> Meaning:
    formulas = UnivariateFormulas(statement.formulas, statement.spec.inputs[0], statement.format)
    domain = defined_box(statement.intervals[0], formulas)
    atlas = atlas_on(domain, formulas, statement, singular_share=1 / 8)
    require_defined_in_gaps(formulas, atlas, *statement.intervals[0])
    return Meaning(domain, atlas)


def atlas_on(domain: Boxes, formulas: UnivariateFormulas, statement: Statement, singular_share: float) -> Atlas:
    """Finer than the tolerance and than a rounding error. Beside a singular point, that share of the tolerance does."""
    format, tolerance = statement.format, statement.spec.tolerance
    low, high = float(domain.low[0, 0]), float(domain.high[0, 0])
    asked = float(min(tolerance.absolute, Fraction(format.largest))) if tolerance else np.inf
    fine = min(asked, format.unit * formulas.sampled_scale(low, high))
    relative = float(min(tolerance.relative, Fraction(_LEANEST[format.name]))) if tolerance else 0.0
    lean = Allowance(max(fine, min(asked, relative)), relative) if relative and not formulas.radial else None
    return formulas.atlas(low, high, fine, asked * singular_share if tolerance else 0, lean)
