"""A formula far out on one side of zero, as a formula in the distance a = |x| and its residue r = a - k·T.

Parts that repeat with the period T may read r in place of a. Before that, each call that oscillates or has poles
without end is replaced by an identity in which those features stand apart, in sines and cosines.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from flint import arb, fmpq, fmpq_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import PI, Expr
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.periods import period_of
from qnetc.core.formula.polynomials import collapse
from qnetc.core.numerics.intervals import exact_ends, within

DISTANCE, RESIDUE = ex.variable(0), ex.variable(1)
_MOST_NODES = 400
_HANKEL_FROM, _HANKEL_TERMS = 64, 14


@dataclass(frozen=True)
class FarForm:
    """For a ≥ `start` and any whole k, f(±a) = formula(a, a - k·period). Both sides are defined, or neither is."""

    formula: Expr
    period: Expr
    start: fmpq


class _Line(NamedTuple):
    """An argument slope·a + level."""

    slope: fmpq
    level: fmpq

    def at(self, variable: Expr) -> Expr:
        return ex.add([ex.number(self.slope) * variable, ex.number(self.level)])


class _Identity(NamedTuple):
    formula: Expr
    cycle: Expr  # a formula in a, each of whose periods is one of `formula` in r
    start: fmpq


def far_form(formula: Expr, side: int) -> FarForm | None:
    """On the right (1) or the left (-1). None if no part of the formula repeats."""
    if sum(1 for _ in ex.walk([formula])) > _MOST_NODES:
        return None
    identities: list[_Identity] = []

    def replaced(node: Expr, args: list[Expr]) -> Expr:
        node = ex.rebuild(node, args)
        line = _line_of(args[0]) if node.function in _IDENTITIES or node.op is MathOp.ABS else None
        if node.op is MathOp.ABS:  # so that an even formula has the same form on both sides
            return ex.number(abs(line.slope)) * DISTANCE if line and not line.level else node
        if line and (identity := _IDENTITIES[node.function](line, node)):
            identities.append(identity)
            return identity.formula
        return node

    def repeats(node: Expr) -> bool:
        return node.variables == {0} and period_of([node]) is not None

    roots = ex.fold(ex.substitute([formula], {DISTANCE: ex.number(side) * DISTANCE}), replaced)
    parts = list(filter(repeats, ex.walk(roots, repeats)))
    if not (period := period_of([*parts, *(identity.cycle for identity in identities)])):
        return None
    (formula,) = ex.substitute(roots, dict(zip(parts, ex.substitute(parts, {DISTANCE: RESIDUE}), strict=True)))
    return FarForm(formula, period, max([fmpq(0), *(identity.start for identity in identities)]))


def _line_of(argument: Expr) -> _Line | None:
    if argument.variables != {DISTANCE.data} or argument.degree != 1:
        return None
    (line,) = collapse([argument])
    if line == DISTANCE:
        return _Line(fmpq(1), fmpq(0))
    is_line = line.is_polynomial_of_variable and line.data.degree() == 1
    return _Line(line.data[1], line.data[0]) if is_line else None


def _reflection(u: _Line, node: Expr) -> _Identity | None:
    """For u ≤ 0, from Γ(u)·Γ(1 - u) = π/sin πu and its logarithmic derivatives (DLMF 5.5.3, 5.5.4 and 5.15.6)."""
    if u.slope > 0:
        return None
    sine, cosine = (ex.call(name, u.at(RESIDUE)) for name in ("sinpi", "cospi"))
    mirror, start, cycles = _Line(-u.slope, 1 - u.level).at(DISTANCE), -u.level / u.slope, 2
    if node.function == "gamma":  # 1/Γ underflows long before its product with 1/sin does, so both factors are scaled
        scale, cycles = ex.number(40), 1
        formula = ex.call("exp", scale - ex.call("lgamma", mirror)) * ex.power(ex.call("exp", scale) * sine / PI, -1)
    elif node.function == "lgamma":
        formula = ex.call("log", PI / Expr(MathOp.ABS, (sine,))) - ex.call("lgamma", mirror)
    else:
        n, slope = int(node.data.parameters[0]) if node.data.parameters else 0, fmpq_poly([0, 1])
        for _ in range(n):  # the n-th derivative of cot is a polynomial in it, since cot' = -(1 + cot²)
            slope = slope.derivative() * fmpq_poly([-1, 0, -1])
        poles = ex.power(PI, n + 1) * ex.polynomial(slope, cosine / sine)
        formula = ex.number((-1) ** n) * Expr(MathOp.CALL, (mirror,), node.data) - poles
    return _Identity(formula, ex.call("sinpi", ex.number(cycles * u.slope) * DISTANCE), start)


def _hankel(z: _Line, node: Expr) -> _Identity | None:
    """J = √(2/πz)·(P cos ω - Q sin ω) and Y = √(2/πz)·(P sin ω + Q cos ω), for ω = z - (2ν + 1)π/4 (DLMF 10.17.3-4).

    P = a₀ - a₂/z² + … and Q = a₁/z - a₃/z³ + …. After max(|ν|/2, 1) terms or more, what is left of each is less than
    its next term (10.17(iii)). That is largest at the least z. For a whole ν, J(-z) = (-1)^ν·J(z).
    """
    (order,), sign = node.data.parameters, 1
    if z.slope < 0 and node.function == "besselj" and order.q == 1:
        z, sign = _Line(-z.slope, -z.level), (-1) ** int(order.p % 2)
    if z.slope < 0:
        return None
    least, count = _HANKEL_FROM * max(fmpq(1), order**2 / 32), 2 * max(_HANKEL_TERMS, math.ceil(abs(float(order))))
    a = [fmpq(1)]
    for k in range(1, count + 2):
        a.append(a[-1] * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k))
    size, phase = z.at(DISTANCE), z.at(RESIDUE) - ex.number((2 * order + 1) / 4) * PI
    factors = []
    for parity in (0, 1):
        series = fmpq_poly([a[k] * (-1) ** (k // 2) * int(k % 2 == parity) for k in range(count)])
        known = ex.polynomial(series, ex.power(size, -1))
        rest = ex.held(known, exact_ends(within(abs(arb(a[count + parity] / least ** (count + parity))))))
        factors.append(ex.call("power", size * PI / ex.number(2), fmpq(-1, 2)) * (known + rest))
    (p, q), cosine, sine = factors, ex.call("cos", phase), ex.call("sin", phase)
    formula = p * cosine - q * sine if node.function == "besselj" else p * sine + q * cosine
    cycle = ex.call("sin", ex.number(z.slope) * DISTANCE)
    return _Identity(ex.number(sign) * formula if sign < 0 else formula, cycle, (least - z.level) / z.slope)


_IDENTITIES: dict[str, Callable[[_Line, Expr], _Identity | None]] = {
    **dict.fromkeys(["gamma", "lgamma", "digamma", "polygamma"], _reflection),
    **dict.fromkeys(["besselj", "bessely"], _hankel),
}
