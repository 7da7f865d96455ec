"""Exact expansion of the polynomial parts of a formula."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx, fmpq_poly

from qnetc.core.formula.evaluation import Algebra
from qnetc.core.formula.expr import Expr, add, fold, multiply, number, polynomial, power, variable, walk
from qnetc.core.formula.math_ops import POLYNOMIAL_OPS, MathOp
from qnetc.errors import InputError

_MAX_EXPANSION_BITS = 2**30
_MOST_EXPANDED_ITERATIONS, _LONGEST_LINK = 8, 16


def ring(size: int) -> fmpq_mpoly_ctx:
    return fmpq_mpoly_ctx.get(("v", max(size, 1)), "lex")


def irrational_constants(roots: Iterable[Expr]) -> list[Expr]:
    """The largest constant sub-formulas that are not rational numbers."""
    return [
        node for node in walk(roots, lambda n: not n.variables) if not node.variables and node.op is not MathOp.NUMBER
    ]


def expand(roots: Iterable[Expr], leaves: Mapping[Expr, Any], one: Any) -> list[Any]:
    """The polynomials `roots` in the ring of `one`, given the ring element for each variable and irrational."""
    return fold(roots, _Ring(one).apply, leaves)


def written_out(element: Any, leaves: Sequence[Expr]) -> Expr:
    """A polynomial of a `ring` as a sum of monomials in the leaves, which its generators stand for."""
    return add(
        multiply([number(c), *(power(leaf, int(n)) for leaf, n in zip(leaves, powers, strict=False) if n)])
        for powers, c in element.terms()
    )


class _Ring(Algebra[Any]):
    def __init__(self, one: Any) -> None:
        self._one = one

    def rational(self, value: fmpq) -> Any:
        return self._one * value

    plus, times = staticmethod(operator.add), staticmethod(operator.mul)  # type: ignore[assignment]

    def power(self, node: Expr, args: list[Any]) -> Any:
        _limit_size(args[0], node.data)
        return args[0] ** node.data

    def polynomial(self, node: Expr, args: list[Any]) -> Any:
        _limit_size(args[0], node.data.degree())
        return node.data(args[0]) if isinstance(self._one, fmpq_poly) else super().polynomial(node, args)


def _limit_size(base: Any, exponent: int) -> None:
    bits = max((c.height_bits() for c in base.coeffs()), default=0)
    if bits * exponent * exponent * (len(base) - 1) > _MAX_EXPANSION_BITS:
        raise InputError("expanding this power exactly would pass the limit of 128 MB of digits")


def _iterations(roots: Sequence[Expr]) -> dict[Expr, int]:
    """How many times over each node raises a polynomial to a power, or multiplies two of about the same degree."""
    counts: dict[Expr, int] = {}
    for node in walk(roots):
        doubles = bool(node.degree) and 2 * (node.degree or 0) >= 3 * max((a.degree or 0 for a in node.args), default=1)
        counts[node] = max((counts[arg] for arg in node.args), default=0) + doubles
    return counts


def is_iterated(roots: Sequence[Expr]) -> bool:
    """Whether a polynomial is put into itself so often that its expansion is exponentially longer than its text."""
    return max(_iterations(roots).values(), default=0) > _MOST_EXPANDED_ITERATIONS


def collapse(roots: Sequence[Expr]) -> list[Expr]:
    """The same formulas of one variable, with each largest rational polynomial in it as one `poly` node.

    An iterated polynomial becomes a chain of short ones instead.
    """
    x = variable(0)
    if is_iterated(roots):
        return _chained(roots)
    rational: set[Expr] = set()
    for node in walk(roots):
        if node.op in POLYNOMIAL_OPS and all(arg in rational for arg in node.args):
            rational.add(node)
    known = {}
    for node in walk(roots, rational.__contains__):
        if node in rational:
            known[node] = polynomial(expand([node], {x: fmpq_poly([0, 1])}, fmpq_poly([1]))[0], x)

    def rule(node: Expr, args: list[Expr]) -> Expr:
        terms = [arg for arg in args if arg.args == (x,) and arg.op is MathOp.POLYNOMIAL or arg.op is MathOp.NUMBER]
        if node.op is MathOp.SUM and len(terms) > 1:
            total = sum((term.data for term in terms), fmpq_poly())
            merged = set(terms)
            args = [*(arg for arg in args if arg not in merged), polynomial(total, x)]
        return Expr(node.op, tuple(args), node.data)

    return fold(roots, rule, known)


def _chained(roots: Sequence[Expr]) -> list[Expr]:
    """Each node is held as a short polynomial of one inner formula, for as long as its arguments share that."""
    identity = fmpq_poly([0, 1])
    Link = tuple[fmpq_poly, Expr | None]  # a number has no inner formula

    def closed(link: Link) -> Expr:
        p, inner = link[0], link[1] or variable(0)
        # Around a sum or a product even the identity serves: a `poly` node narrows its argument's range.
        return (
            inner
            if p == identity and inner.op not in (MathOp.VARIABLE, MathOp.SUM, MathOp.PRODUCT)
            else polynomial(p, inner)
        )

    def rule(node: Expr, links: list[Link]) -> Link:
        if node.op is MathOp.NUMBER:
            return fmpq_poly([node.data]), None
        inner = {link[1] for link in links} - {None}
        if node.op not in POLYNOMIAL_OPS or len(inner) != 1:
            return identity, Expr(node.op, tuple(map(closed, links)), node.data)
        (p,) = expand([node], {arg: link[0] for arg, link in zip(node.args, links, strict=True)}, fmpq_poly([1]))
        link = p, inner.pop()
        return (identity, closed(link)) if p.degree() >= _LONGEST_LINK else link

    return [closed(link) for link in fold(roots, rule)]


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
