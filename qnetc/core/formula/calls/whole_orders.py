"""Functions that have an elementary form where an argument is a whole number."""

import math

from flint import fmpq, fmpq_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.calls.operations import whole_number
from qnetc.core.formula.expr import ONE, Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.spec import limits


def _whole(n: Expr) -> int | None:
    return int(n.data.p) if n.op is MathOp.NUMBER and n.data.q == 1 and abs(n.data) <= limits.TERMS else None


def factorial(n: Expr) -> Expr:
    whole = _whole(n)
    return ex.call("gamma", n + ONE) if whole is None or whole < 0 else ex.number(math.factorial(whole))


def binomial(n: Expr, k: Expr) -> Expr:
    """At a whole k it is n(n - 1)…(n - k + 1)/k!, for every n, and 0 below k = 0."""
    top, count = _whole(n), _whole(k)
    if count is None:
        return factorial(n) / (factorial(k) * factorial(n - k))
    if count < 0:
        return ex.polynomial(fmpq_poly(), n)
    if top is not None and top >= 0:
        return ex.number(math.comb(top, count))
    falling = math.prod((fmpq_poly([-j, 1]) for j in range(whole_number(k, limits.ORDER))), start=fmpq_poly([1]))
    return ex.polynomial(falling / math.factorial(count), n)


def spherical_jn(n: Expr, x: Expr) -> Expr:
    """Near 0 the sines cancel ever more with the order, so from 2 on it is DLMF 10.47.3, with the parity of n."""
    order = whole_number(n, limits.ORDER - 1)
    if order < 2 or x.op is MathOp.NUMBER and x.data:
        return _in_sines(n, ex.call("sin", x), -ex.call("cos", x), x)
    if x == ex.ZERO:
        return x

    def right(u: Expr) -> Expr:
        root = ex.call("power", ex.PI / ex.number(2), fmpq(1, 2)) / ex.call("power", u, fmpq(1, 2))
        return root * ex.call("besselj", u, order + fmpq(1, 2))

    return Expr(MathOp.IF, (Expr(MathOp.AT_MOST, (-x,)), right(x), ex.number((-1) ** order) * right(-x)))


def spherical_yn(n: Expr, x: Expr) -> Expr:
    return _in_sines(n, -ex.call("cos", x), -ex.call("sin", x), x)


def _in_sines(n: Expr, u: Expr, v: Expr, x: Expr) -> Expr:
    """The solution with f₀ = u/x and f₁ = (u + v·x)/x².

    By DLMF 10.51.1, gₙ = xⁿ⁺¹fₙ has gₙ₊₁ = (2n + 1)gₙ - x²gₙ₋₁, so it is u and v times polynomials.
    """
    order = whole_number(n, limits.ORDER)
    terms = []
    for wave, current, following in ((u, fmpq_poly([1]), fmpq_poly([1])), (v, fmpq_poly(), fmpq_poly([0, 1]))):
        for k in range(1, order + 1):
            current, following = following, (2 * k + 1) * following - current.left_shift(2)
        if current != 0:
            terms.append(ex.polynomial(current, x) * wave)
    return ex.add(terms) / ex.power(x, order + 1)
