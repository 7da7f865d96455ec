"""Formulas that are refused before any work on them, since that work would not end in good time."""

from collections.abc import Sequence

from qnetc.core.formula.constants import require_computable
from qnetc.core.formula.expr import Expr, walk
from qnetc.core.formula.math_ops import CONDITIONS, DEFINED, MathOp
from qnetc.core.spec import limits
from qnetc.errors import InputError

_FUNCTION_OPS = (
    MathOp.CALL,
    MathOp.RECIPROCAL,
    MathOp.ABS,
    MathOp.MAX,
    MathOp.FLOOR,
    MathOp.TABLE,
    MathOp.IF,
    *DEFINED,
)


def require_tractable(roots: Sequence[Expr]) -> None:
    count = sum(node.op in _FUNCTION_OPS and bool(node.variables) for node in walk(roots))
    if count > limits.FUNCTIONS:
        cause = f"the target holds {count:,} functions, divisions and branches: past the limit of {limits.FUNCTIONS:,}"
        raise InputError(cause, hint="shorten the formula, or give its values as samples")
    for constant in filter(_is_constant, walk(roots, _is_constant)):
        if not any(node.op is MathOp.HELD for node in walk([constant])):  # no precision narrows that
            require_computable(constant)


def _is_constant(node: Expr) -> bool:
    return not node.variables and node.op not in (MathOp.NUMBER, *CONDITIONS)
