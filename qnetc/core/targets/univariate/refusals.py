"""Says which part of a formula in one variable is undefined or unbounded, and where."""

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.printing import show
from qnetc.errors import InputError


def refusal(fault: Fault, at: float, where: str, name: str, radial: bool) -> InputError:
    """`where` is `at` in words, and `name` is the variable's."""
    node = ex.substitute([fault.node], {ex.call("power", ex.variable(0), fmpq(1, 2)): ex.variable(0)})[0]
    text = show(_written_out(node if radial else fault.node), [name])
    if fault.node == ex.UNDEFINED:
        return InputError(f"no branch of Piecewise applies at {where}", hint="end it with (value, True)")
    if fault.failure:
        return InputError(f"{text} {fault.failure.reason} at {where}", hint=fault.failure.hint, at=at)
    if fault.node.op is MathOp.TABLE and fault.kind != "unbounded":
        pieces = fault.node.data.pieces
        span = "the table {} spans only {:.7g} to {:.7g}".format(pieces.name, *map(float, pieces.reach))
        cause = f"{span} in {pieces.line[0]}, so it" if pieces.line else f"{span}, so {text}"
        cause += f" is undefined at {where}"
        hint = "narrow the domain, or give that table `outside: clamp` or `outside: extrapolate`"
        return InputError(cause, hint=hint, at=at)
    state = "unbounded near" if fault.kind == "unbounded" else "undefined at"
    return InputError(f"{text} is {state} {where}", hint="narrow the domain to leave that out", at=at)


def _written_out(node: Expr) -> Expr:
    """Short `poly` nodes as sums, to be shown."""

    def rule(part: Expr, args: list[Expr]) -> Expr:
        if part.op is not MathOp.POLYNOMIAL or part.data.degree() > 6:
            return ex.rebuild(part, args)
        return ex.add(ex.number(c) * ex.power(args[0], n) for n, c in enumerate(part.data.coeffs()) if c)

    return ex.fold([node], rule)[0]
