"""Changes of the bound variable, and forms of a body that can be bounded more tightly. Each is an identity."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_nodes import BOUND
from qnetc.core.formula.expr import ONE, ZERO, Expr
from qnetc.core.formula.math_ops import DEFINED, TESTS, MathOp
from qnetc.core.formula.polynomials import expand, irrational_constants, ring

_MOST_ROOT, _MOST_DEGREE = 6, 12


class Rescaled(NamedTuple):
    """The bound variable was offset + scale·s, and the body is now in s. Its ends are rational, or None if infinite."""

    body: Expr
    low: fmpq | None
    high: fmpq | None
    offset: Expr = ZERO
    scale: Expr = ONE


def rescaled(body: Expr, low: Expr | None, high: Expr | None) -> Rescaled:
    if all(end is None or end.op is MathOp.NUMBER for end in (low, high)):
        return Rescaled(body, low and low.data, high and high.data)
    if low is None or high is None:
        offset = low or high or ZERO
        return Rescaled(at(body, offset + BOUND), low and fmpq(0), high and fmpq(0), offset)
    (a, first), (b, second) = _multiple(low), _multiple(high)
    if first == second or a == 0 or b == 0:
        scale = first if a else second
        return Rescaled(at(body, scale * BOUND), a, b, ZERO, scale)
    return Rescaled(at(body, low + (high - low) * BOUND), fmpq(0), fmpq(1), low, high - low)


def _multiple(end: Expr) -> tuple[fmpq, Expr]:
    if end.op is MathOp.PRODUCT and end.args[0].op is MathOp.NUMBER:
        return end.args[0].data, ex.multiply(end.args[1:])
    return (end.data, ONE) if end.op is MathOp.NUMBER else (fmpq(1), end)


def factors_of(node: Expr) -> list[Expr]:
    return ex.operands(node, MathOp.PRODUCT)


def at(body: Expr, value: Expr) -> Expr:
    """The body at that value of its bound variable. sin(πu) keeps its exact zeros."""

    def rule(node: Expr, args: list[Expr]) -> Expr:
        if node.function in ("sin", "cos", "tan") and ex.PI in (factors := factors_of(args[0])):
            factors.remove(ex.PI)
            sine, cosine = (ex.call(name, ex.multiply(factors)) for name in ("sinpi", "cospi"))
            return {"sin": sine, "cos": cosine, "tan": sine / cosine}[node.function]
        return ex.rebuild(node, args)

    return ex.fold([body], rule, {BOUND: value})[0]


def separated(body: Expr, low: fmpq | None, high: fmpq | None) -> Expr:
    """With the argument's factors out of each polynomial, root and |·|, so that x - x·s shows its zero at s = 1."""

    def sign(factor: Expr) -> int:
        """Between the ends, of a line in the bound variable; 0 if there is none."""
        if factor.variables != {0} or factor.degree != 1 or low is None or high is None:
            return 0
        ends = [ex.substitute([factor], {BOUND: ex.number(end)})[0] for end in (low, high)]
        if any(end.op is not MathOp.NUMBER for end in ends) or ends[0].data * ends[1].data < 0:
            return 0
        total = ends[0].data + ends[1].data
        return (total > 0) - (total < 0)

    def rule(node: Expr, args: list[Expr]) -> Expr:
        node = ex.rebuild(node, args)
        if node.op is MathOp.ABS and len(node.variables) > 1:
            return ex.multiply(Expr(MathOp.ABS, (factor,)) for factor in factors_of(args[0]))
        if node.function == "power" and len(node.variables) > 1:
            factors = factors_of(args[0])
            rest = ex.multiply(ex.number(sign(factor)) if sign(factor) else factor for factor in factors)
            bases = [rest, *(ex.number(sign(factor)) * factor for factor in factors if sign(factor))]
            return ex.multiply(ex.call("power", base, node.data.parameters[0]) for base in bases)
        is_short = node.op is MathOp.SUM and len(node.variables) > 1 and 0 < (node.degree or 0) <= _MOST_DEGREE
        if not is_short or irrational_constants([node]):
            return node
        both = ring(2)
        leaves = {ex.variable(k): both.gen(k) for k in range(2)}
        scale, found = expand([node], leaves, both.constant(1))[0].factor()
        if all(min(factor.degrees()) for factor, _ in found):
            return node
        return ex.multiply([ex.number(scale), *(ex.power(_written(factor), n) for factor, n in found)])

    return ex.fold([body], rule)[0]


def _written(p: Any) -> Expr:
    return ex.add(
        ex.multiply([ex.number(c), *(ex.power(ex.variable(k), n) for k, n in enumerate(powers) if n)])
        for powers, c in p.terms()
    )


def has_moving_edge(body: Expr) -> bool:
    """Whether a body with no branch holds Fermi's factor of a line in both variables, as 1/(exp(t - x) + 1)."""
    nodes = list(ex.walk([damped(body)]))
    if any(node.op in TESTS or node.op in DEFINED for node in nodes):
        return False
    lines = (node.args[0] for node in nodes if node.function == "sigmoid")
    return any(line.degree == 1 and len(line.variables) == 2 for line in lines)


def tail(body: Expr) -> Expr:
    """With t = 1/s, the integral over |t| ≥ T on either side is that of this over |s| ≤ 1/T on the same side."""
    return at(body, ex.power(BOUND, -1)) * ex.power(BOUND, -2)


def without_roots(body: Expr, high: fmpq) -> Expr | None:
    """With t = high·s^q, a body on [0, 1] with the same integral as this has on [0, high], and no roots of t."""
    roots = {
        node: [factor for factor in factors if factor != BOUND]
        for node in ex.walk([body])
        if node.function == "power" and BOUND in (factors := factors_of(node.args[0]))
        if sum(0 in factor.variables for factor in factors) == 1
    }
    q = math.lcm(*(int(node.data.parameters[0].q) for node in roots))
    if not 1 < q <= _MOST_ROOT:
        return None
    known = {BOUND: ex.number(high) * ex.power(BOUND, q)}
    for node, others in roots.items():
        n = node.data.parameters[0]
        known[node] = ex.call("power", ex.multiply([ex.number(high), *others]), n) * ex.power(BOUND, int((n * q).p))
    return ex.multiply([ex.substitute([body], known)[0], ex.number(q * high), ex.power(BOUND, q - 1)])


def damped(body: Expr) -> Expr:
    """Fermi's and Bose's factors without a division by a large series, whose bounds grow whatever the poles."""

    def rule(node: Expr, args: list[Expr]) -> Expr:
        node = _one_over(args[0]) if node.op is MathOp.RECIPROCAL else ex.rebuild(node, args)
        return _gathered(node) if node.op is MathOp.PRODUCT else node

    return ex.fold([body], rule)[0]


def is_exp(node: Expr) -> bool:
    return node.function == "exp"


def _gathered(product: Expr) -> Expr:
    """With one exponential for all of those that depend on the same variables."""
    exponents, others = defaultdict(list), []
    for factor in factors_of(product):
        base, n = (factor.args[0], factor.data) if factor.op is MathOp.POWER else (factor, 1)
        for part in factors_of(base):
            if is_exp(part):
                exponents[part.variables].append(ex.number(n) * part.args[0])
            else:
                others.append(ex.power(part, n))
    if all(len(group) < 2 for group in exponents.values()):
        return product
    return ex.multiply([*others, *(ex.call("exp", ex.add(group)) for group in exponents.values())])


def _one_over(below: Expr) -> Expr:
    if below.op is MathOp.PRODUCT:
        return ex.multiply(map(_one_over, below.args))
    if below.op is MathOp.POWER:
        return ex.power(_one_over(below.args[0]), below.data)
    if below.function in ("exp", "expm1"):
        return ex.call("exp", -below.args[0]) if below.function == "exp" else _bose(below.args[0])
    if below.op is MathOp.SUM and len(below.args) == 2:
        grown, constant = below.args
        if is_exp(grown) and constant in (ONE, -ONE):
            return ex.call("sigmoid", -grown.args[0]) if constant == ONE else _bose(grown.args[0])
        for factor in factors_of(grown) if constant in (ONE, -ONE) else ():
            if is_exp(factor) and 0 in factor.variables:
                rest, fallen = factors_of(grown), ex.call("exp", -factor.args[0])
                rest.remove(factor)
                return fallen / (ex.multiply(rest) + constant * fallen)
    return Expr(MathOp.RECIPROCAL, (below,))


def _bose(u: Expr) -> Expr:
    return -ex.call("exp", -u) / ex.call("expm1", -u)
