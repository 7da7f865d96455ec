"""Exact expansion of the polynomial parts of a formula."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx, fmpq_poly

from qnetc.core.formula.expr import Expr, fold, polynomial, variable, walk
from qnetc.errors import InputError

POLYNOMIAL_OPS = ("num", "var", "add", "mul", "pow", "poly")
_MAX_EXPANSION_BITS = 2**30


def ring(size: int) -> fmpq_mpoly_ctx:
    return fmpq_mpoly_ctx.get(("v", max(size, 1)), "lex")


def irrational_constants(roots: Iterable[Expr]) -> list[Expr]:
    """The largest constant sub-formulas that are not rational numbers."""
    return [node for node in walk(roots, lambda n: not n.variables) if not node.variables and node.op != "num"]


def expand(roots: Iterable[Expr], leaves: Mapping[Expr, Any], one: Any) -> list[Any]:
    """The polynomials `roots` in the ring of `one`, given the ring element for each variable and irrational."""

    def rule(node: Expr, args: list[Any]) -> Any:
        match node.op:
            case "num":
                return one * node.data
            case "add":
                return sum(args[1:], args[0])
            case "mul":
                return math.prod(args[1:], start=args[0])
            case "pow":
                _limit_size(args[0], node.data)
                return args[0] ** node.data
        _limit_size(args[0], node.data.degree())
        return node.data(args[0]) if isinstance(one, fmpq_poly) else horner(node.data.coeffs(), args[0])

    return fold(roots, rule, leaves)


def _limit_size(base: Any, exponent: int) -> None:
    bits = max((c.height_bits() for c in base.coeffs()), default=0)
    if bits * exponent * exponent * (len(base) - 1) > _MAX_EXPANSION_BITS:
        raise InputError("expanding this power exactly would pass the limit of 128 MB of digits")


def horner(coefficients: Sequence[Any], x: Any) -> Any:
    value = x * 0
    for coefficient in reversed(coefficients):
        value = value * x + coefficient
    return value


def collapse(roots: Sequence[Expr]) -> list[Expr]:
    """The same formulas of one variable, with each largest rational polynomial in it as one `poly` node."""
    x = variable(0)
    rational: set[Expr] = set()
    for node in walk(roots):
        if node.op in POLYNOMIAL_OPS and all(arg in rational for arg in node.args):
            rational.add(node)
    known = {}
    for node in walk(roots, rational.__contains__):
        if node in rational:
            known[node] = polynomial(expand([node], {x: fmpq_poly([0, 1])}, fmpq_poly([1]))[0], x)

    def rule(node: Expr, args: list[Expr]) -> Expr:
        terms = [arg for arg in args if arg.args == (x,) and arg.op == "poly" or arg.op == "num"]
        if node.op == "add" and len(terms) > 1:
            total = sum((term.data for term in terms), fmpq_poly())
            merged = set(terms)
            args = [*(arg for arg in args if arg not in merged), polynomial(total, x)]
        return Expr(node.op, tuple(args), node.data)

    return fold(roots, rule, known)


def from_chebyshev(coefficients: Sequence[fmpq]) -> fmpq_poly:
    """Σ cₖ Tₖ(t) in powers of t, by Clenshaw's recurrence."""
    scale = math.lcm(*(int(c.q) for c in coefficients))  # whole numbers spare a gcd at every step
    b1 = b2 = fmpq_poly()
    for c in reversed(coefficients[1:]):
        b1, b2 = 2 * b1.left_shift(1) - b2 + c * scale, b1
    return (b1.left_shift(1) - b2 + coefficients[0] * scale) / scale


def to_chebyshev(p: fmpq_poly) -> list[fmpq]:
    """With t = (z + 1/z)/2, the coefficient of Tₖ is twice that of zᵏ, and for k = 0 once."""
    n, whole = max(p.degree(), 0), p.numer()
    step, laurent = fmpq_poly([1, 0, 1]), fmpq_poly()
    for k in range(n, -1, -1):
        laurent = laurent * step + fmpq_poly([whole[k] << (n - k)]).left_shift(n - k)
    return [laurent[n + k] * (2 if k else 1) / (p.denom() << n) for k in range(n + 1)]
