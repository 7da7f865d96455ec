"""Formulas that do not separate into functions of one quantity, as an atlas in all their inputs."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from qnetc.core.formula.coupling import calls_table, coupled_part
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.printing import show
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.spec import Spec, Tolerance
from qnetc.core.targets.allowance import Allowance
from qnetc.core.targets.coupled.cells import coupled_atlas
from qnetc.core.targets.coupled.effort import OutOfEffortError
from qnetc.core.targets.coupled.formulas import BITS, CoupledFormulas
from qnetc.core.targets.domain import float_box
from qnetc.core.targets.kinds.kind import Meaning, Statement
from qnetc.errors import InputError

_MOST_INPUTS = 2
_SHARE = 1 / 16  # of the tolerance
_PROBES = 9


def require_supported(spec: Spec, formulas: Sequence[Expr]) -> None:
    if not (part := coupled_part(formulas)):
        return
    limits = {
        f"has a limit of {_MOST_INPUTS} inputs": len(spec.inputs) > _MOST_INPUTS,
        "cannot call a table": calls_table(formulas),
        "cannot be radial": spec.kind == "radial",
        "cannot have `outside: ieee`": spec.outside == "ieee",
        "needs float32 or float64 in one input": spec.half and len(spec.inputs) == 1,
    }
    if limit := next((text for text, is_past in limits.items() if is_past), None):
        shown = "voigt_profile" if part.data == "faddeeva_re" else show(part, spec.inputs)
        cause = f"{shown} does not separate into functions of one quantity, so the formula {limit}"
        hint = "fix all inputs but two under let, or build that part as a model of its own"
        raise InputError(cause, spec.place(spec.kind), hint * (len(spec.inputs) > _MOST_INPUTS))


def meaning(statement: Statement) -> Meaning:
    """Each end of the domain goes to its nearest float, or all go inward if the formulas are undefined there."""
    spec, format = statement.spec, statement.format
    tolerance = spec.tolerance or Tolerance(Fraction(0), Fraction(0))
    absolute, relative = (float(min(own, Fraction(1e300))) for own in (tolerance.absolute, tolerance.relative))
    with precision(BITS):
        try:
            formulas, sizes = _probed(statement, float_box(statement.intervals, format))
        except InputError:
            formulas, sizes = _probed(statement, float_box(statement.intervals, format, inward=True))
        if not absolute:  # a relative tolerance alone is refused later, if the target vanishes
            is_relative = relative and sizes.min() > format.tiny
            absolute = format.tiny if is_relative else 16 * format.unit * float(sizes.max()) + format.tiny
        aim = Allowance(absolute, relative).scaled(_SHARE)
        atlas = coupled_atlas(formulas, aim)
    return Meaning(formulas.domain, atlas, assumptions=tuple(sorted(formulas.assumptions)))


def _probed(statement: Statement, domain: Boxes) -> tuple[CoupledFormulas, np.ndarray]:
    """With the size of the formulas on a coarse grid, all of whose points must have a value."""
    format = statement.format
    formulas = CoupledFormulas(statement.formulas, statement.spec.inputs, domain, format.unit / 4)
    share = np.linspace(0, 1, _PROBES)
    lines = np.clip((domain.low * (1 - share) + domain.high * share).astype(format.dtype), domain.low, domain.high)
    try:
        models = formulas.require_values(np.array(list(product(*lines))).T)
    except OutOfEffortError:
        raise formulas.too_hard(domain) from None
    return formulas, np.array([np.maximum(np.maximum(own.low, -own.high), 0) for own in models], float)
