"""Special functions of several arguments that are formulas over the function table."""

from collections.abc import Callable

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.existence import restricted
from qnetc.core.formula.expr import ONE, Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.errors import InputError

Table = Callable[[str, Expr, list[Expr]], Expr]  # a call, from a row's name, the argument and the parameters

_TWO = ex.number(2)


def _root(x: Expr) -> Expr:
    return ex.call("power", x, fmpq(1, 2))


def _ive(table: Table, n: Expr, x: Expr) -> Expr:
    """exp(-|x|) Iₙ(x), which is even or odd at a whole order."""
    right = table("besseli_scaled", x, [n])
    if n.variables or n.data.q != 1:
        return right
    if n.data.p % 2 == 0:
        return table("besseli_scaled", Expr(MathOp.ABS, (x,)), [n])
    return Expr(MathOp.IF, (Expr(MathOp.AT_MOST, (-x,)), right, -table("besseli_scaled", -x, [n])))


def _lowergamma(table: Table, a: Expr, x: Expr) -> Expr:
    return table("gammainc", x, [a]) * ex.call("gamma", a)


def _uppergamma(table: Table, a: Expr, x: Expr) -> Expr:
    if a.op is not MathOp.NUMBER or a.data > 0:
        return table("gammaincc", x, [a]) * ex.call("gamma", a)
    # Γ(a, x) = xᵃ E₁₋ₐ(x) (DLMF 8.19.1)
    integral = table("expint", x, [ONE - a])
    return integral / ex.call("power", x, -a.data) if a.data else integral


def _betaincc(table: Table, a: Expr, b: Expr, x: Expr) -> Expr:
    table("betainc", x, [a, b])  # so that a refusal names the parameters as they were given
    return table("betainc", ONE - x, [b, a])


def _beta_share(table: Table, a: Expr, b: Expr, start: Expr, end: Expr) -> Expr:
    """SymPy's betainc_regularized. Up to 1, a difference would cancel."""
    if end == ONE:
        return _betaincc(table, a, b, start)
    share = table("betainc", end, [a, b])
    return share if start == ex.ZERO else share - table("betainc", start, [a, b])


def _beta_integral(table: Table, a: Expr, b: Expr, start: Expr, end: Expr) -> Expr:
    """SymPy's betainc, which is not regularised."""
    return _beta_share(table, a, b, start, end) * (ex.call("gamma", a) * ex.call("gamma", b) / ex.call("gamma", a + b))


def _hurwitz(table: Table, x: Expr, q: Expr) -> Expr:
    if q == ONE:
        return table("zeta", x, [])
    if q.variables and x.op is MathOp.NUMBER and x.data.q == 1 and x.data >= 2:
        # ψ⁽ⁿ⁾(q) = (-1)ⁿ⁺¹ n! ζ(n + 1, q) (DLMF 25.11.12)
        return table("polygamma", q, [x - ONE]) * ex.number((-1) ** int(x.data.p % 2)) / ex.call("gamma", x)
    if not q.variables and 0 < enclose_constant(q)[0] < 1:
        # DLMF 25.11.3
        return ex.call("exp", -x * ex.call("log", q)) + table("hurwitz_zeta", x, [q + ONE])
    return table("hurwitz_zeta", x, [q])


def _voigt_profile(table: Table, x: Expr, sigma: Expr, gamma: Expr) -> Expr:
    """The convolution of a normal density of deviation sigma with Cauchy's of half width gamma (DLMF 7.19(i))."""
    known = [None if width.variables else enclose_constant(width) for width in (sigma, gamma)]
    is_lorentzian, is_gaussian = (ends == (0, 0) for ends in known)
    if any(ends and ends[1] < 0 for ends in known) or (is_lorentzian and is_gaussian):
        raise InputError("the widths of voigt_profile(x, sigma, gamma) must not be negative, nor both zero")
    if is_lorentzian:
        return restricted(gamma / (ex.PI * (ex.power(x, 2) + ex.power(gamma, 2))), _root(gamma))
    if is_gaussian:
        profile = ex.call("exp", -ex.power(x / sigma, 2) / _TWO)
    else:
        scale = ONE / (sigma * _root(_TWO))
        profile = table("faddeeva_re", x * scale, [gamma * scale])
    value = profile / (sigma * _root(_TWO * ex.PI))
    return value if known[1] and not is_gaussian else restricted(value, _root(sigma))


# By name and number of arguments. A row of the same name takes its own number.
SPECIAL_CALLS: dict[str, tuple[int, Callable[..., Expr]]] = {
    "ive": (2, _ive),
    "lowergamma": (2, _lowergamma),
    "uppergamma": (2, _uppergamma),
    "betaincc": (3, _betaincc),
    "betainc": (4, _beta_integral),
    "mpmath.betainc": (4, _beta_integral),  # with three arguments, it is not SciPy's
    "betainc_regularized": (4, _beta_share),
    "zeta": (2, _hurwitz),
    "voigt_profile": (3, _voigt_profile),
}
