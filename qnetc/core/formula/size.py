"""Formulas that are refused before any work on them, since that work would not end in good time."""

from collections.abc import Sequence

from qnetc.core.formula.constants import require_computable
from qnetc.core.formula.expr import Expr, walk
from qnetc.core.formula.polynomials import irrational_constants
from qnetc.core.spec import limits
from qnetc.errors import InputError

_FUNCTION_OPS = ("call", "inv", "abs", "max", "if")


def require_tractable(roots: Sequence[Expr]) -> None:
    count = sum(node.op in _FUNCTION_OPS and bool(node.variables) for node in walk(roots))
    if count > limits.FUNCTIONS:
        cause = f"the target holds {count:,} functions, divisions and branches: past the limit of {limits.FUNCTIONS:,}"
        raise InputError(cause, hint="shorten the formula, or give its values as samples")
    for constant in irrational_constants(roots):
        require_computable(constant)
