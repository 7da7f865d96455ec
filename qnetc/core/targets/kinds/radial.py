"""Formulas in the distance r = |x|, as an atlas in s = r²."""

from qnetc.core.numerics.rationals import rational
from qnetc.core.targets.domain import squared_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.core.targets.kinds.one_variable import atlas_on
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.core.targets.univariate.gaps import is_defined_between_floats


def meaning(statement: Statement) -> Meaning:
    formulas = UnivariateFormulas(statement.formulas, statement.spec.inputs[0], statement.format, radial=True)
    domain = squared_box(statement.intervals[0], statement.format)
    atlas, (low, high) = atlas_on(domain, formulas, statement), statement.intervals[0]
    if is_defined_between_floats(formulas, atlas, rational(low**2), rational(high**2)):
        return Meaning(domain, atlas)
    return Meaning(domain, atlas, guesses=(f"the formula was only seen to be defined at every real {formulas.name}",))
