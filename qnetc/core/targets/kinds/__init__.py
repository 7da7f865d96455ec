"""The kinds of target. Each is one file here and one row of `KINDS`; exactly one row applies to a spec.

Formulas that do not separate are known only once their names are resolved, and come before the rows.
"""

from qnetc.core.formula.coupling import coupled_part
from qnetc.core.targets.kinds import coupled, many_variables, one_variable, radial, stand_in, tabulated
from qnetc.core.targets.kinds.kind import Meaning, Statement, TargetKind

_FORMULAS = ("polynomial", "function")

KINDS = (
    TargetKind(lambda spec: spec.kind == "samples", tabulated.meaning),
    TargetKind(lambda spec: spec.kind == "callable", stand_in.meaning),
    TargetKind(lambda spec: spec.kind == "radial", radial.meaning),
    TargetKind(lambda spec: spec.kind in _FORMULAS and len(spec.inputs) == 1, one_variable.meaning),
    TargetKind(lambda spec: spec.kind in _FORMULAS and len(spec.inputs) > 1, many_variables.meaning),
)


def meaning_of(statement: Statement) -> Meaning:
    if coupled_part(statement.formulas):
        return coupled.meaning(statement)
    (kind,) = (kind for kind in KINDS if kind.applies(statement.spec))
    return kind.meaning(statement)


__all__ = ["Meaning", "Statement", "meaning_of"]
