"""Formulas that do not separate into functions of one quantity, as an atlas in all their inputs."""

from collections.abc import Sequence

from qnetc.core.formula.coupling import coupled_part, table_calls
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.printing import show
from qnetc.core.numerics.precision import precision
from qnetc.core.spec import Spec
from qnetc.core.targets.coupled.assembly import assembled
from qnetc.core.targets.coupled.formulas import BITS, CoupledFormulas
from qnetc.core.targets.domain import float_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.errors import InputError

_MOST_INPUTS = 6


def require_supported(spec: Spec, formulas: Sequence[Expr]) -> None:
    if not (part := coupled_part(formulas)):
        return
    limits = {
        f"has a limit of {_MOST_INPUTS} inputs": len(spec.inputs) > _MOST_INPUTS,
        # A solution is shown to exist from the continuity of its equation.
        "cannot call a table that jumps": not all(node.data.is_continuous for node in table_calls(formulas)),
        "cannot be radial": spec.kind == "radial",
        "cannot have `outside: ieee`": spec.outside == "ieee",
        "needs float32 or float64 in one input": spec.half and len(spec.inputs) == 1,
    }
    if limit := next((text for text, is_past in limits.items() if is_past), None):
        shown = "voigt_profile" if str(part.data) == "faddeeva_re" else show(part, spec.inputs)
        cause = f"{shown} does not separate into functions of one quantity, so the formula {limit}"
        hint = "fix some inputs under let, or build that part as a model of its own"
        raise InputError(cause, spec.place(spec.kind), hint * (len(spec.inputs) > _MOST_INPUTS))


def meaning(statement: Statement) -> Meaning:
    """Each end of the domain goes to its nearest float, or all go inward if the formulas are undefined there."""
    guide, names = statement.guide, statement.spec.inputs
    with precision(BITS):
        for inward in (False, True):
            domain = float_box(statement.intervals, statement.format, inward)
            formulas = CoupledFormulas(statement.formulas, names, domain, guide)
            try:
                guide.probe(formulas)
                break
            except InputError:
                if inward:
                    raise
        leaves = guide.leaves(formulas, statement.spec.tolerance)
        guesses = sorted(set[str]().union(*(own.guesses for own in leaves)))
        return Meaning(domain, assembled(formulas, leaves), guesses=tuple(guesses))
