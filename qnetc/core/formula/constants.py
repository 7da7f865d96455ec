"""The values of constant formulas."""

from functools import lru_cache

from flint import arb, fmpq

from qnetc.core.formula.bounds import bound
from qnetc.core.formula.coupling import calls_table, coupled_part
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.printing import show
from qnetc.core.numerics.intervals import Interval
from qnetc.core.numerics.precision import precision
from qnetc.errors import InputError, Place

_MOST_BITS = 4096


@lru_cache(maxsize=4096)
def enclose_constant(constant: Expr, place: Place | None = None) -> tuple[fmpq, fmpq]:
    """Rationals just below and above the constant; twice the same one if it is rational."""
    if constant.op is MathOp.NUMBER:
        return constant.data, constant.data
    found = _bounds(constant, place)
    with precision(256):
        if isinstance(found, Fault):
            raise InputError(f"{show(found.node, [])} has no finite real value", place)
        low, high = found[0]
        huge = arb(2) ** 33_220
        if max(-low, high) > huge:
            raise InputError("a number here is past the limit of 10,000 digits", place)
        low, high = (low if abs(low) > 1 / huge else -1 / huge), (high if abs(high) > 1 / huge else 1 / huge)
        return (
            (fmpq(0), fmpq(0)) if all(end.is_zero() for end in found[0]) else (low.lower().fmpq(), high.upper().fmpq())
        )


def require_computable(constant: Expr) -> None:
    """A constant with no value passes, since it may stand in a branch that is never taken."""
    _bounds(constant, None)


def _bounds(constant: Expr, place: Place | None) -> list[Interval] | Fault:
    """Within 2⁻⁶⁴, or that share of a larger constant. The sine of a huge number needs as many bits as that has.

    A table's coefficients are only known to the working format, so a constant that calls one may be less accurate.
    """
    if coupled_part([constant]):
        raise InputError(f"the constant {show(constant, [])} cannot be computed", place, "write its value as a number")
    for bits in (256, _MOST_BITS):
        with precision(bits):
            found = bound([constant], fmpq(0), fmpq(0), fmpq(0), "never")
            if isinstance(found, Fault):
                return found
            low, high = found[0]
            if (high - low) * 2 ** (32 if calls_table([constant]) else 64) < abs(high).max(arb(1)) or max(
                low, -high
            ) > arb(2) ** 33_220:
                return found
    cause = f"the constant {show(constant, [])} cannot be computed within the limit of {_MOST_BITS:,} bits"
    raise InputError(cause, place, "write its value as a number")


def approximate(constant: Expr, place: Place | None = None) -> fmpq:
    low, high = enclose_constant(constant, place)
    return (low + high) / 2


def sign_of(node: Expr) -> int:
    """Zero, unless it is a constant of a known sign."""
    if node.variables:
        return 0
    try:
        low, high = enclose_constant(node)
    except InputError:  # it may stand in a branch that is never taken
        return 0
    return (low > 0) - (high < 0)
