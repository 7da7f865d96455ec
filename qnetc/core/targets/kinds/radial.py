"""Formulas in the distance r = |x|, as an atlas in s = r²."""

from qnetc.core.targets.domain import squared_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.core.targets.kinds.one_variable import atlas_on
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.core.targets.univariate.gaps import require_defined_in_gaps


def meaning(statement: Statement) -> Meaning:
    formulas = UnivariateFormulas(statement.formulas, statement.spec.inputs[0], statement.format, radial=True)
    domain = squared_box(statement.intervals[0], statement.format)
    atlas, (low, high) = atlas_on(domain, formulas, statement, singular_share=0), statement.intervals[0]
    require_defined_in_gaps(formulas, atlas, low**2, high**2)
    return Meaning(domain, atlas)
