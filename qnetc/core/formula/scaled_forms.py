"""Huge and tiny parts that cancel, as in I₁(x)/I₀(x), log erfc x and W(exp x). Each step is an identity.

A part is held as rest·exp(exponent), with a moderate rest:

    Iₙ(u) = ive(n, u)·exp(u),   Kₙ(u) = kve(n, u)·exp(-u),   erfc u = erfcx u·exp(-u²),    Γ(u) = exp(lgamma u), u > 0.

In a product the exponents add, and under a logarithm they come out. A few samples say where that is worthwhile.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from flint import arb, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.evaluation import evaluate
from qnetc.core.formula.existence import restricted
from qnetc.core.formula.exponentials import RoughBalls
from qnetc.core.formula.expr import ONE, ZERO, Expr
from qnetc.core.formula.long_formulas import weighted
from qnetc.core.formula.math_ops import POLYNOMIAL_OPS, MathOp
from qnetc.core.formula.plain_intervals import Intervals
from qnetc.core.formula.polynomials import expand, ring, written_out
from qnetc.core.numerics.precision import precision

_HUGE_IN_ONE = 64  # an exponent that stays below it in one variable costs few cells
_MILD = 8
_MOST_TERMS, _MOST_NODES, _MOST_DEGREE = 8, 60, 4
_HALF, _TWO = ex.number(fmpq(1, 2)), ex.number(2)
_ROOT_OF_TWO = ex.call("power", _TWO, fmpq(1, 2))


class _Scaled(NamedTuple):
    """rest·exp(Σ exponents). It has a value just where the part that it stands for has."""

    rest: Expr
    exponents: tuple[Expr, ...]


def scaled_down(roots: Sequence[Expr], box: Sequence[tuple[float, float]], reach: float) -> tuple[Expr, ...]:
    """The same values in the box. In many variables parts are floats, whose exponents should stay within `reach`."""
    with precision(64):
        return tuple(ex.fold(roots, _Rewriter(box, reach).rule))


class _Rewriter:
    def __init__(self, box: Sequence[tuple[float, float]], reach: float) -> None:
        self._box, self._reach = box, reach
        self._intervals = Intervals({k: (arb(low), arb(high)) for k, (low, high) in enumerate(box)})
        self._scaled: dict[Expr, _Scaled] = {}
        self._logarithms: set[Expr] = set()  # whose exponents came out

    def rule(self, node: Expr, args: list[Expr]) -> Expr:
        node = ex.rebuild(node, args)
        if not node.variables:
            return node
        if node.op is MathOp.SUM and (tail := self._as_erfc(node)):
            node = tail
        if node.op is MathOp.SUM and any(weighted(arg)[1] in self._logarithms for arg in node.args):
            return _total(node.args)
        if node.function in ("log", "log1p", "lambertw"):
            return self._under_logarithm(node) or node
        if not (scaled := self._split(node)):
            return node
        if node.op is MathOp.PRODUCT and self._cancel(scaled.exponents, node):
            scaled = _Scaled(scaled.rest, (_total(scaled.exponents),))
            node = scaled.rest * _exp(scaled.exponents[0])
        if scaled.exponents != (ZERO,):
            self._scaled[node] = scaled
        return node

    def _as_erfc(self, node: Expr) -> Expr | None:
        """1 - erf u = erfc u and 1 + erf u = erfc(-u), where that gets tiny."""
        if len(node.args) != 2 or ONE not in node.args:
            return None
        weight, call = weighted(node.args[node.args[0] == ONE])
        if call.function != "erf" or abs(weight.data) != 1:
            return None
        u = -weight * call.args[0]
        return ex.call("erfc", u) if self._passes(u, _MILD) else None

    def _under_logarithm(self, node: Expr) -> Expr | None:
        """log(g·exp E) = E + log g; and for g > 0, W(g·exp E) = ω(E + log g), which is Wright's function."""
        u = node.args[0]
        scaled = self._sum([ONE, u]) if node.function == "log1p" else self._scaled.get(u)
        if not scaled or not self._is_huge(scaled.exponents, node):
            return None
        found = _total([*scaled.exponents, ZERO if scaled.rest == ONE else ex.call("log", scaled.rest)])
        if node.function == "lambertw":
            return ex.call("wrightomega", found) if self._is_positive(scaled.rest) else None
        if node.function == "log" and u.function in ("erfc", "ndtr"):
            return _log_of_tail(u)
        self._logarithms.add(found)
        return found

    def _split(self, node: Expr) -> _Scaled | None:
        if node.function and node.function != "power":
            found = self._call(node, node.args[0])
            return found if found and self._is_huge(found.exponents, None) else None
        if not any(arg in self._scaled for arg in node.args):
            return None
        if node.op is MathOp.SUM:
            return self._sum(node.args)
        parts = [self._scaled.get(arg, _Scaled(arg, ())) for arg in node.args]
        powers = {MathOp.PRODUCT: 1, MathOp.ABS: 1, MathOp.RECIPROCAL: -1, MathOp.POWER: node.data}
        if (n := node.data.parameters[0] if node.function else powers.get(node.op)) is None:
            return None
        rests = [part.rest for part in parts]
        rest = ONE if set(rests) == {ONE} else ex.rebuild(node, rests)
        exponents = tuple(ex.number(n) * u for part in parts for u in part.exponents)
        return _Scaled(rest, exponents) if len(exponents) <= _MOST_NODES else None

    def _call(self, node: Expr, u: Expr) -> _Scaled | None:
        match node.function:
            case "exp":
                return _Scaled(ONE, (u,))
            case "expm1" if not self._passes(-u, _MILD):
                return _Scaled(-ex.call("expm1", -u), (u,))
            case "besselk":
                return _Scaled(ex.call("besselk_scaled", u, *node.data.parameters), (-u,))
            case "erfc" | "ndtr":
                return self._tail(node, u)
            case "gamma" if self._is_positive(u):
                return _Scaled(ONE, (ex.call("lgamma", u),))
            case "besseli" | "cosh" | "sinh":
                return self._growing(node, u)
        return None

    def _tail(self, node: Expr, u: Expr) -> _Scaled | None:
        """Φ(u) = erfc(-u/√2)/2. Where that is not tiny, erfcx is huge, which only an atlas can hold."""
        is_erfc = node.function == "erfc"
        outward = u if is_erfc else -u
        if not self._passes(outward, _MILD):
            return None
        if len(self._box) > 1 and self._passes(-outward, _MILD / 2):
            return _Scaled(ONE, (_log_of_tail(node),))
        if is_erfc:
            return _Scaled(ex.call("erfcx", u), (-ex.power(u, 2),))
        return _Scaled(_HALF * ex.call("erfcx", -u / _ROOT_OF_TWO), (-_HALF * ex.power(u, 2),))

    def _growing(self, node: Expr, u: Expr) -> _Scaled | None:
        """A function that grows as exp|u|. At a whole order it is even or odd; at any other, it needs u ≥ 0."""

        def rest(v: Expr) -> Expr:
            if node.function == "besseli":
                return ex.call("besseli_scaled", v, *node.data.parameters)
            less_one = _HALF * ex.call("expm1", -_TWO * v)
            return ONE + less_one if node.function == "cosh" else -less_one

        order = node.data.parameters[0] if node.data.parameters else fmpq(int(node.function == "sinh"))
        if order.q != 1 or not self._passes(-u, _MILD):
            return _Scaled(rest(u), (u,))
        size = Expr(MathOp.ABS, (u,))
        if order.p % 2 == 0:
            return _Scaled(rest(size), (size,))
        return _Scaled(Expr(MathOp.IF, (Expr(MathOp.LESS, (u,)), -rest(-u), rest(u))), (size,))

    def _sum(self, terms: Sequence[Expr]) -> _Scaled | None:
        """The exponent of a term comes out, if no other is ever far ahead of it."""
        parts = [self._scaled.get(term, _Scaled(term, ())) for term in terms]
        for lead in dict.fromkeys(part.exponents for part in parts) if len(parts) <= _MOST_TERMS else ():
            gaps = [_total([*part.exponents, *(-u for u in lead)]) for part in parts]
            if not any(self._passes(gap, _MILD) for gap in gaps):
                rest = ex.add(part.rest * _exp(gap) for part, gap in zip(parts, gaps, strict=True))
                return _Scaled(rest, lead) if lead else None
        return None

    def _is_positive(self, u: Expr) -> bool:
        """Surely, in all of the box."""
        return bool(evaluate([u], self._intervals)[0][0] > 0)

    def _is_huge(self, exponents: Sequence[Expr], node: Expr | None) -> bool:
        return any(abs(value) > self._limit(node) for values in self._samples(exponents) for value in values)

    def _cancel(self, exponents: Sequence[Expr], node: Expr) -> bool:
        """Whether at some point one of them is huge, and others take much of it back."""
        return len(exponents) > 1 and any(
            abs(value) > self._limit(node) and any(other / value < -0.25 for other in values)
            for values in self._samples(exponents)
            for value in values
        )

    def _limit(self, node: Expr | None) -> float:
        return self._reach if node and len(node.variables) > 1 else _HUGE_IN_ONE

    def _passes(self, u: Expr, limit: float) -> bool:
        return any(value > limit for (value,) in self._samples([u]))

    def _samples(self, roots: Sequence[Expr]) -> list[list[arb]]:
        """The values at the box's corners, or only at two of them, and at a point between."""
        used = sorted(frozenset[int]().union(*(root.variables for root in roots)))
        ends = [(arb(self._box[k][0]), arb(self._box[k][1])) for k in used]
        corners = product(*ends) if len(used) <= 4 else zip(*ends, strict=True)
        points = [*corners, [(3 * low + 5 * high) / 8 for low, high in ends]]
        return [evaluate(roots, RoughBalls(dict(zip(used, point, strict=True)))) for point in points]


def _exp(u: Expr) -> Expr:
    return ONE if u == ZERO else ex.call("exp", u)


def _log_of_tail(node: Expr) -> Expr:
    """erfc u = 2·Φ(-√2·u)."""
    if node.function == "ndtr":
        return ex.call("log_ndtr", node.args[0])
    return ex.call("log_ndtr", -_ROOT_OF_TWO * node.args[0]) + ex.call("log", _TWO)


def _total(terms: Sequence[Expr]) -> Expr:
    """The sum, without the terms that cancel. It still has no value where one of those has none."""
    weights, pending = defaultdict[Expr, fmpq](fmpq), [(fmpq(1), term) for term in reversed(terms)]
    for _ in range(_MOST_NODES * _MOST_TERMS):  # shared sums may hold exponentially many terms
        if pending:
            scale, term = pending.pop()
            weight, term = (term, ONE) if term.op is MathOp.NUMBER else weighted(term)
            if term.op is MathOp.SUM:
                pending += [(scale * weight.data, arg) for arg in reversed(term.args)]
            else:
                weights[term] += scale * weight.data
    if pending:
        return ex.add(terms)
    kept = [ex.number(weight) * term for term, weight in weights.items() if weight]
    total = _expanded(kept) or ex.add(kept)
    return total if total == ex.add(kept) and all(weights.values()) else restricted(total, ex.add(weights))


def _expanded(terms: Sequence[Expr]) -> Expr | None:
    """Their sum multiplied out, if it is short and something cancels, as in x²/2 - (x/√2)²."""

    def is_leaf(node: Expr) -> bool:
        return node.op not in POLYNOMIAL_OPS or node.op is MathOp.VARIABLE

    nodes = list(ex.walk(terms, is_leaf))
    leaves = list(filter(is_leaf, nodes))
    if len(terms) < 2 or len(nodes) > _MOST_NODES or len(leaves) > _MOST_TERMS:
        return None
    context, plain = ring(len(leaves)), {leaf: ex.variable(k) for k, leaf in enumerate(leaves)}
    if max(term.degree or 0 for term in ex.substitute(terms, plain)) > 2 * _MOST_DEGREE:
        return None
    named = dict(zip(leaves, context.gens(), strict=False))
    parts = expand(terms, named, context.constant(1))
    for leaf, generator in named.items():
        if square := _square_of(leaf):  # the remainder by g² - square is the same number
            parts = [part % (generator**2 - square) for part in parts]
    total = sum(parts[1:], parts[0])
    is_shorter = len(total) < len({powers for part in parts for powers in part.monoms()})
    return written_out(total, leaves) if is_shorter else None


def _square_of(node: Expr) -> fmpq | None:
    """Of √r or 1/(c·√r), for rationals c and r > 0."""
    if is_inverse := node.op is MathOp.RECIPROCAL:
        node = node.args[0]
    weight, root = weighted(node)
    if root.function != "power" or root.args[0].op is not MathOp.NUMBER or root.data.parameters != (fmpq(1, 2),):
        return None
    square = weight.data**2 * root.args[0].data
    return None if square <= 0 else 1 / square if is_inverse else square
