"""Formulas in one variable, as an atlas: of one period, if they repeat."""

from contextlib import suppress
from fractions import Fraction
from functools import partial

import numpy as np

from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.domain import RealInterval, defined_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.core.targets.periodic import MOST_TURNS, Period, Periodic
from qnetc.core.targets.univariate.assembly import assembled
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.core.targets.univariate.gaps import is_defined_between_floats
from qnetc.errors import InputError


def meaning(statement: Statement) -> Meaning:
    formulas = UnivariateFormulas(statement.formulas, statement.spec.inputs[0], statement.format)
    domain = defined_box(statement.intervals[0], formulas)
    whole = partial(_defined_atlas, domain, statement.intervals[0], formulas, statement)
    period = None
    with suppress(InputError):  # the atlas of the whole domain says where that is
        period = Period.of(statement.formulas, domain) if statement.spec.norm == "max" else None
        if period and period.turns <= MOST_TURNS[statement.format.name]:
            one = period.around_zero(statement.format)
            cycle = atlas_on(one, formulas, statement)
            if is_defined_between_floats(formulas, cycle, rational(one.low.item()), rational(one.high.item())):
                return Meaning(domain, Periodic(period, cycle, domain, whole))  # x - k·T is any real number
    try:
        return Meaning(domain, whole())
    except InputError as error:
        if period and period.turns > (most := MOST_TURNS[statement.format.name]) and "at" not in error.figures:
            reach = f"{float(most * period.length):.2g}"
            error.hint = f"in {statement.format.name}, its period is taken off only within ±{reach}: narrow the domain"
        raise


def _defined_atlas(domain: Boxes, interval: RealInterval, formulas: UnivariateFormulas, statement: Statement) -> Atlas:
    """The input is a float, so the bound needs nothing of the gaps. A part that is found undefined there is refused."""
    with np.errstate(all="ignore"), precision(53):
        atlas = atlas_on(domain, formulas, statement)
        low, high = max(interval[0], Fraction(domain.low.item())), min(interval[1], Fraction(domain.high.item()))
        is_defined_between_floats(formulas, atlas, rational(low), rational(high))
    return atlas


def atlas_on(domain: Boxes, formulas: UnivariateFormulas, statement: Statement) -> Atlas:
    low, high = domain.low.item(), domain.high.item()
    return assembled(
        formulas, low, high, statement.guide.cells_of_target(formulas, low, high, statement.spec.tolerance)
    )
