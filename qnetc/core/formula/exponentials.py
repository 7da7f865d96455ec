"""Logarithms and quotients of sums of exponentials, in forms whose parts stay in range. Each step is an identity.

The terms of a sum are paired off in a tree. Where the two halves of a fork are exp(a) and exp(b), and d = a - b,

    log(exp(a) + exp(b)) = b + softplus(d),    exp(a)/(exp(a) + exp(b)) = sigmoid(d).

A term's share of the whole sum is the product of the shares on its way down. Nothing grows faster than the exponents.
"""

import operator
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

from flint import arb, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import sign_of
from qnetc.core.formula.evaluation import Algebra, evaluate
from qnetc.core.formula.expr import ONE, ZERO, Expr
from qnetc.core.formula.long_formulas import MANY
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.plain_intervals import Intervals
from qnetc.core.numerics import intervals
from qnetc.core.numerics.intervals import NAN, Interval, exact_ends, is_bounded
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import rational

# A sum stays as written while no exponent can pass these. In one variable it only costs cells; in more, digits.
_MILD_IN_ONE, _MILD_IN_MANY = 64, 5
_MILD_IN_LONG = 30  # a long sum of positive terms keeps their relative accuracy, which is all that its logarithm needs
_MOST_TERMS, _MOST_IN_SHORT_SUMS = 1024, 64
_HALF = ex.number(fmpq(1, 2))

Terms = dict[Expr, Expr]  # Σ weight·exp(exponent), by exponent


@dataclass(frozen=True)
class _Sum:
    """A sum that equals weight·exp(exponent), with a constant weight > 0, and the share of each term in it."""

    weight: Expr
    exponent: Expr
    shares: dict[Expr, Expr]

    def logarithm(self) -> Expr:
        return self.exponent + _log(self.weight)


def kept_in_range(
    roots: Sequence[Expr], intervals: Sequence[tuple[Fraction, Fraction]], long_sums: bool = True
) -> tuple[Expr, ...]:
    """The same values on the same domain. The intervals only say where rewriting is worthwhile."""
    with precision(64):
        rewriter = _Rewriter([arb(rational(low)).union(arb(rational(high))) for low, high in intervals], long_sums)
        return tuple(ex.fold(roots, rewriter.rule))


def range_through_forks(root: Expr, box: Mapping[int, Interval]) -> Interval:
    """Holds its values. Plain intervals would lose as much as the exponents' range at each level of the tree.

    softplus(a - b) = L - b, where L = log(exp a + exp b) rises with a and with b. In a fork all but L then cancels.
    """
    nodes = list(ex.walk([root]))
    ranges = dict(zip(nodes, evaluate(nodes, Intervals(box)), strict=True)) | {ONE: exact_ends(arb(1))}
    lines: dict[Expr, dict[Expr, fmpq]] = {}  # Σ weight·key, where a call of softplus stands for its L

    def combined(*parts: tuple[fmpq | int, Expr]) -> dict[Expr, fmpq]:
        total = defaultdict[Expr, fmpq](fmpq)
        for scale, part in parts:
            for key, weight in lines[part].items():
                total[key] += scale * weight
        return {key: weight for key, weight in total.items() if weight}

    def range_of(line: dict[Expr, fmpq]) -> Interval:
        terms = (intervals.times(exact_ends(arb(weight)), ranges[key]) for key, weight in line.items())
        return reduce(intervals.plus, terms, exact_ends(arb(0)))

    for node in nodes:
        lines[node] = {ONE: node.data} if node.op is MathOp.NUMBER else {node: fmpq(1)}
        if node.op is MathOp.SUM:
            lines[node] = combined(*((1, arg) for arg in node.args))
        elif node.op is MathOp.PRODUCT and len(node.args) == 2 and node.args[0].op is MathOp.NUMBER:
            lines[node] = combined((node.args[0].data, node.args[1]))
        elif node.function == "softplus" and node.args[0].op is MathOp.SUM:
            a, *others = node.args[0].args
            ends = range_of(lines[a]), range_of(combined(*((-1, other) for other in others)))
            if is_bounded(ends[0]) and is_bounded(ends[1]):
                low, high = (ends[0][k].max(ends[1][k]) + (-abs(ends[0][k] - ends[1][k])).exp().log1p() for k in (0, 1))
                ranges[node] = low.lower(), high.upper()
                lines[node] = combined((1, node), *((1, other) for other in others))
    return range_of(lines[root])


class _Rewriter:
    def __init__(self, box: list[arb], long_sums: bool) -> None:
        self._long_sums, self._most_terms = long_sums, _MOST_TERMS if long_sums else _MOST_IN_SHORT_SUMS
        self._balls, self._ranges = RoughBalls(box), dict[Expr, arb]()
        self._terms: dict[Expr, Terms] = {}  # of the nodes that hold an exponential
        self._divisors: dict[Expr, Terms] = {}  # of the reciprocals that are worth rewriting
        self._sums: dict[Expr, _Sum] = {}
        self._logarithms: dict[Expr, Expr] = {}  # of the quotients that are one term's share

    def rule(self, node: Expr, args: list[Expr]) -> Expr:
        new = ex.rebuild(node, args)
        if not node.variables:
            return new
        if node.function == "log" and args[0] in self._logarithms:
            new = self._logarithms[args[0]]
        elif node.function in ("log", "log1p"):
            terms = _added([self._terms_of(args[0]), {ZERO: ONE} if node.function == "log1p" else {}])
            is_long = self._long_sums and min(len(terms), len(node.variables)) >= MANY
            is_plain = is_long and node.function == "log" and all(sign_of(weight) > 0 for weight in terms.values())
            new = self._is_wide(terms, _MILD_IN_LONG if is_plain else _MILD_IN_MANY) and _logarithm(terms) or new
        elif node.op is MathOp.RECIPROCAL:
            terms = self._terms_of(args[0])
            if self._is_wide(terms) and all(sign_of(weight) > 0 for weight in terms.values()):
                self._divisors[node], self._sums[node] = terms, _paired(terms)
                new = self._quotient({ZERO: ONE}, node) or new
        elif (
            node.op is MathOp.PRODUCT and (k := next((k for k, a in enumerate(node.args) if a in self._sums), -1)) >= 0
        ):
            new = self._quotient(self._product(args[:k] + args[k + 1 :]), node.args[k]) or new
        if (
            new not in self._terms
            and 0 < len(found := self._expanded(new)) <= self._most_terms
            and set(found) != {ZERO}
        ):
            self._terms[new] = found
        return new

    def _terms_of(self, node: Expr) -> Terms:
        return self._terms.get(node, {ZERO: node})

    def _expanded(self, node: Expr) -> Terms:
        if node.op is MathOp.CALL:
            u = node.args[0]
            match node.function:
                case "exp":
                    return {u: ONE}
                case "expm1":
                    return {u: ONE, ZERO: -ONE}
                case "cosh" | "sinh":  # the two exponents are one where u is 0·x
                    return _added([{u: _HALF}, {_negated(u): _HALF if node.function == "cosh" else -_HALF}])
        if not any(arg in self._terms for arg in node.args):
            return {}
        if node.op in (MathOp.SUM, MathOp.PRODUCT):
            return _added(list(map(self._terms_of, node.args))) if node.op is MathOp.SUM else self._product(node.args)
        if node.op in (MathOp.RECIPROCAL, MathOp.POWER) and len(terms := self._terms[node.args[0]]) == 1:
            ((exponent, weight),), n = terms.items(), -1 if node.op is MathOp.RECIPROCAL else node.data
            return {ex.number(n) * exponent: ex.power(weight, n)} if weight != ZERO else {}
        return {}

    def _product(self, factors: Sequence[Expr]) -> Terms:
        """Only one of the factors may be a sum, since a product of sums is long."""
        parts = list(map(self._terms_of, factors))
        if sum(len(terms) > 1 for terms in parts) > 1:
            return {ZERO: ex.multiply(factors)}
        longest = parts.pop(max(range(len(parts)), key=lambda k: len(parts[k])))
        exponents, weights = [u for terms in parts for u in terms], [w for terms in parts for w in terms.values()]
        return _added([{ex.add([u, *exponents]): ex.multiply([w, *weights])} for u, w in longest.items()])

    def _quotient(self, above: Terms, reciprocal: Expr) -> Expr | None:
        below, shares = self._divisors[reciprocal], self._sums[reciprocal].shares
        if not above.keys() <= below.keys():
            return None
        quotient = ex.add(_ratio(weight, below[u]) * shares[u] for u, weight in above.items())
        if len(above) == 1 and all(sign_of(weight) > 0 for weight in above.values()):
            self._logarithms[quotient] = _log_of_ratio(_paired(above), self._sums[reciprocal])
        return quotient

    def _is_wide(self, terms: Terms, in_many: int = _MILD_IN_MANY) -> bool:
        mild = _MILD_IN_ONE if len(frozenset().union(*(u.variables for u in terms))) == 1 else in_many
        if len(terms) < 2:
            return False
        self._ranges.update(zip(terms, evaluate(list(terms), self._balls, self._ranges), strict=True))
        return not all(abs(self._ranges[u]) < mild + 0.01 for u in terms)


class RoughBalls(Algebra[arb]):
    """Rough ranges, which only say where rewriting is worthwhile."""

    def __init__(self, box: Sequence[arb] | Mapping[int, arb]) -> None:
        self._box = box

    def unknown(self, node: Expr, args: list[arb]) -> arb:
        return NAN

    def rational(self, value: fmpq) -> arb:
        return arb(value)

    def pi(self, node: Expr, args: list[arb]) -> arb:
        return arb.pi()

    def variable(self, node: Expr, args: list[arb]) -> arb:
        return self._box[node.data]

    plus, times = staticmethod(operator.add), staticmethod(operator.mul)  # type: ignore[assignment]
    comparison = conjunction = negation = unknown

    def reciprocal(self, node: Expr, args: list[arb]) -> arb:
        return 1 / args[0]

    def absolute(self, node: Expr, args: list[arb]) -> arb:
        return abs(args[0])

    def maximum(self, node: Expr, args: list[arb]) -> arb:
        return args[0].max(args[1])

    def call(self, node: Expr, args: list[arb]) -> arb:
        return node.data.series(args[0], 1)[0]


def _added(parts: Sequence[Terms]) -> Terms:
    total: dict[Expr, list[Expr]] = {}
    for terms in parts:
        for exponent, weight in terms.items():
            total.setdefault(exponent, []).append(weight)
    return {u: ex.add(weights) for u, weights in total.items()}


def _logarithm(terms: Terms) -> Expr | None:
    """With terms of both signs, log(P - N) = log P + log(-expm1(log N - log P)), which is defined just where P > N."""
    positive, negative = ({u: ex.number(s) * w for u, w in terms.items() if sign_of(w) == s} for s in (1, -1))
    if len(positive) + len(negative) < len(terms) or not positive or (negative and set(positive) == {ZERO}):
        return None
    plus = _paired(positive)
    if not negative:
        return plus.logarithm()
    return plus.logarithm() + ex.call("log", -ex.call("expm1", _log_of_ratio(_paired(negative), plus)))


def _paired(terms: Terms) -> _Sum:
    level = [_Sum(weight, u, {u: ONE}) for u, weight in terms.items() if u != ZERO]
    while len(level) > 1:
        level = [reduce(_joined, level[k : k + 2]) for k in range(0, len(level), 2)]
    return reduce(_joined, level + ([_Sum(terms[ZERO], ZERO, {ZERO: ONE})] if ZERO in terms else []))


def _joined(a: _Sum, b: _Sum) -> _Sum:
    """Beside a constant, softplus keeps the digits of a small term.

    Otherwise d/2 is moved out of it, so that an error in either exponent counts at most once.
    """
    d = _log_of_ratio(a, b)
    shares = {u: share * ex.call("sigmoid", d) for u, share in a.shares.items()}
    shares |= {u: share * ex.call("sigmoid", -d) for u, share in b.shares.items()}
    if b.exponent == ZERO:
        return _Sum(b.weight, ex.call("softplus", d), shares)
    middle = ZERO if b.exponent == _negated(a.exponent) else _HALF * (a.exponent + b.exponent)
    even = ex.call("softplus", d) - _HALF * d
    return _Sum(b.weight, ex.add([middle, _HALF * _log(_ratio(a.weight, b.weight)), even]), shares)


def _log_of_ratio(a: _Sum, b: _Sum) -> Expr:
    return ex.add([a.exponent, _negated(b.exponent), _log(_ratio(a.weight, b.weight))])


def _ratio(weight: Expr, positive: Expr) -> Expr:
    return ONE if weight == positive else weight / positive


def _log(weight: Expr) -> Expr:
    return ZERO if weight == ONE else ex.call("log", weight)


def _negated(u: Expr) -> Expr:
    """With the sign in a product's own number, as `-a*x` is read."""
    return ex.multiply([-ONE, *u.args]) if u.op is MathOp.PRODUCT else -u
