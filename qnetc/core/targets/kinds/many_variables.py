"""Formulas in several variables, as a superposition of functions of one."""

from qnetc.core.formula.decomposition import decompose
from qnetc.core.targets.domain import defined_box, float_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.core.targets.superposition import Superposition
from qnetc.core.targets.univariate import UnivariateFormulas
from qnetc.errors import InputError


def meaning(statement: Statement) -> Meaning:
    """Each end of the domain goes to its nearest float, or all go inward if the formulas are undefined there."""
    spec, nearest = statement.spec, float_box(statement.intervals, statement.format)
    relative = bool(spec.tolerance and spec.tolerance.relative)
    try:
        return Meaning(nearest, Superposition(statement.formulas, spec.inputs, nearest, relative))
    except InputError:
        inward = float_box(statement.intervals, statement.format, inward=True)
        if (nearest.low >= inward.low).all() and (nearest.high <= inward.high).all():
            raise
        _require_bounded_to_the_real_ends(statement)
        return Meaning(inward, Superposition(statement.formulas, spec.inputs, inward, relative))


def _require_bounded_to_the_real_ends(statement: Statement) -> None:
    """Rounding inward may spare a square root at an end of the domain, but it must not hide a pole there."""
    names = statement.spec.inputs
    for stage in decompose(statement.formulas, names).stages:
        if stage.argument.op == "var" and (k := stage.argument.data) < len(names):
            defined_box(statement.intervals[k], UnivariateFormulas(stage.functions, names[k], statement.format))
