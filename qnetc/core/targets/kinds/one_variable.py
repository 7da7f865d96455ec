"""Formulas in one variable, as an atlas: of one period, if they repeat."""

from contextlib import suppress
from fractions import Fraction
from functools import partial

import numpy as np

from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.domain import RealInterval, defined_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.core.targets.periodic import MOST_TURNS, Period, Periodic
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.core.targets.univariate.gaps import require_defined_in_gaps
from qnetc.errors import InputError

_LEANEST = {"float32": 1e-6, "float64": 1e-13}  # a long atlas serves a relative tolerance, or this if it is less


def meaning(statement: Statement) -> Meaning:
    formulas = UnivariateFormulas(statement.formulas, statement.spec.inputs[0], statement.format)
    domain = defined_box(statement.intervals[0], formulas)
    whole = partial(_defined_atlas, domain, statement.intervals[0], formulas, statement)
    period = None
    with suppress(InputError):  # the atlas of the whole domain says where that is
        period = Period.of(statement.formulas, domain) if statement.spec.norm == "max" else None
        if period and period.turns <= MOST_TURNS[statement.format.name]:
            one = period.around_zero(statement.format)
            cycle = _defined_atlas(one, (Fraction(one.low.item()), Fraction(one.high.item())), formulas, statement)
            return Meaning(domain, Periodic(period, cycle, domain, whole))
    try:
        return Meaning(domain, whole())
    except InputError as error:
        if period and period.turns > (most := MOST_TURNS[statement.format.name]) and "at" not in error.figures:
            reach = f"{float(most * period.length):.2g}"
            error.hint = f"in {statement.format.name}, its period is taken off only within ±{reach}: narrow the domain"
        raise


def _defined_atlas(domain: Boxes, interval: RealInterval, formulas: UnivariateFormulas, statement: Statement) -> Atlas:
    with np.errstate(all="ignore"), precision(53):
        atlas = atlas_on(domain, formulas, statement, singular_share=1 / 8)
        require_defined_in_gaps(formulas, atlas, *interval)
    return atlas


def atlas_on(domain: Boxes, formulas: UnivariateFormulas, statement: Statement, singular_share: float) -> Atlas:
    """Finer than the tolerance and than a rounding error. Beside a singular point, that share of the tolerance does."""
    format, tolerance = statement.format, statement.spec.tolerance
    low, high = float(domain.low[0, 0]), float(domain.high[0, 0])
    asked = float(min(tolerance.absolute, Fraction(format.largest))) if tolerance else np.inf
    fine = min(asked, format.unit * formulas.sampled_scale(low, high))
    relative = float(min(tolerance.relative, Fraction(_LEANEST[format.name]))) if tolerance else 0.0
    lean = Allowance(max(fine, min(asked, relative)), relative) if relative and not formulas.radial else None
    return formulas.atlas(low, high, fine, asked * singular_share if tolerance else 0, lean)
