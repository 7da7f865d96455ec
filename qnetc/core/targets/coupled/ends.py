"""The mean of an integrand next to a limit at which it has no Taylor series: a root, a pole, 0/0, or infinity.

The distance from the limit is d = h·z for z in (0, 1], and each part of the integrand is held as zᵏ times an interval.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.definition_nodes import BOUND
from qnetc.core.formula.evaluation import Algebra
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import POLYNOMIAL_OPS, Call, MathOp
from qnetc.core.formula.ties import Signs
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled.evaluation import Evaluator, Models, slope_of
from qnetc.errors import InputError

_ONE = 5040  # k is a whole number of these parts, so that sums of orders are exact
_MOST_ORDER, _MOST_SLOPES = 1000 * _ONE, 3
_LOG_ORDER, _LOG_PEAK = _ONE // 16, 5.89  # -log z ≤ z^(-1/16)·16/e
_CONTINUOUS = POLYNOMIAL_OPS | {MathOp.RECIPROCAL, MathOp.CALL, MathOp.ABS, MathOp.MAX}
_MAY_CANCEL = {MathOp.SUM, MathOp.POLYNOMIAL, MathOp.CALL}


@dataclass
class _Term:
    order: Any
    factor: TaylorModel


def mean_near(evaluator: Evaluator, body: Expr, end: Expr, variables: list[TaylorModel]) -> TaylorModel:
    """Of the body between `end` and `end` + h, where h is the first variable. The mean of zᵏ is 1/(k + 1)."""
    bounds = _Bounds(replace(evaluator, order=0), variables)
    return bounds.mean(bounds.term(ex.substitute([body], {BOUND: end + BOUND})[0], _MOST_SLOPES))


def range_near_zero(evaluator: Evaluator, body: Expr, variables: list[TaylorModel]) -> TaylorModel:
    """Of the body between 0 and h, for a limit that varies, and only sometimes reaches a 0/0 there."""
    bounds = _Bounds(replace(evaluator, order=0), variables)
    return bounds.plain(bounds.term(body, _MOST_SLOPES))


@lru_cache(maxsize=1024)
def _vanishes(root: Expr) -> bool:
    """Whether it is continuous at d = 0, and zero there, wherever its parts without d have a value."""

    def rule(node: Expr, args: list[Expr]) -> Expr:
        if node.op is MathOp.PRODUCT and ex.ZERO in args:
            return ex.ZERO
        value = ex.power(args[0], -1) if node.op is MathOp.RECIPROCAL else ex.rebuild(node, args)
        if value.op is MathOp.CALL and not value.variables:
            low, high = enclose_constant(value)
            return ex.number(low) if low == high else value
        return value

    if all(node.op in _CONTINUOUS for node in ex.walk([root]) if 0 in node.variables):
        with suppress(InputError):
            return ex.fold([root], rule, {BOUND: ex.ZERO})[0] == ex.ZERO
    return False


class _Bounds(Algebra[Any]):
    """The twin of `LeadingOrders` for arrays: it bounds thousands of pieces at once, and needs no exact zeros."""

    def __init__(self, evaluator: Evaluator, variables: list[TaylorModel]) -> None:
        self._evaluator, self._arithmetic, self._count = evaluator, evaluator.arithmetic, len(variables[0].low)
        self._variables = [self._arithmetic.interval(own.low, own.high) for own in variables]
        self._level, self._models = np.zeros(self._count), Models(evaluator, self._count)
        self._known: dict[Expr, Any] = {}

    def mean(self, term: _Term) -> TaylorModel:
        share = np.where(term.order > -_ONE, _ONE / (term.order + _ONE), np.nan).astype(self._evaluator.format.work)
        return self._arithmetic.multiply(term.factor, self._arithmetic.interval(share / UP, share * UP))

    def term(self, root: Expr, slopes: int) -> _Term:
        def rule(node: Expr, args: list[Any]) -> Any:
            found = self.apply(node, args)
            if slopes and 0 in node.variables and node.op in _MAY_CANCEL and _vanishes(node):
                # g(d) is d times the mean of its slope between 0 and d, if g is bounded.
                is_level = (found.order == 0) & np.isfinite(found.factor.error)
                if is_level.any():
                    slope = self.term(slope_of(node), slopes - 1)
                    factor = self._arithmetic.multiply(self._variables[0], self.mean(slope))
                    found = _chosen(is_level & np.isfinite(factor.error), _Term(slope.order + _ONE, factor), found)
            self._known[node] = found
            return found

        return ex.fold([root], rule)[0]

    def unknown(self, node: Expr, args: list[Any]) -> _Term:
        """From the plain ranges of the arguments."""
        return _Term(self._level, self._apply(node, [self.plain(a) if isinstance(a, _Term) else a for a in args]))

    number = polynomial = unknown

    def signs(self, comparison: Expr, value: _Term) -> Signs:
        return self._models.signs(comparison, self.plain(value))

    def variable(self, node: Expr, args: list[_Term]) -> _Term:
        return _Term(self._level + _ONE * (node == BOUND), self._variables[node.data])

    def sum(self, node: Expr, args: list[_Term]) -> _Term:
        return self._sum(args)

    def times(self, a: _Term, b: _Term) -> _Term:
        return _Term(a.order + b.order, self._arithmetic.multiply(a.factor, b.factor))

    def power(self, node: Expr, args: list[_Term]) -> _Term:
        return self._homogeneous(node, args[0], fmpq(node.data))

    def reciprocal(self, node: Expr, args: list[_Term]) -> _Term:
        return self._homogeneous(node, args[0], fmpq(-1))

    def absolute(self, node: Expr, args: list[_Term]) -> _Term:
        return self._homogeneous(node, args[0], fmpq(1))

    def _homogeneous(self, node: Expr, u: _Term, n: fmpq) -> _Term:
        """For g(z·v) = zⁿ·g(v)."""
        order = u.order * int(n.p) / int(n.q)
        exact = _Term(order, self._apply(node, [u.factor]))
        return _chosen((order % 1 == 0) & (int(n.q) <= _ONE), exact, self._lowered(exact, np.floor(order) - 1))

    def call(self, node: Expr, args: list[_Term]) -> _Term:
        name, (inner,) = node.function, node.args
        if name == "power":
            return self._homogeneous(node, args[0], node.data.parameters[0])
        found = self.unknown(node, args)
        if name == "log":
            return _chosen(args[0].order == 0, found, self._logarithm(node, args[0]))
        if name in ("exp", "expm1"):
            found = self._exponential(node, args[0], found)
        logs = [arg for arg in inner.args if arg.function == "log" and 0 in arg.variables]
        if name == "exp" and inner.op is MathOp.PRODUCT and len(logs) == 1:
            base, others = self._known[logs[0].args[0]], [self._known[arg] for arg in inner.args if arg != logs[0]]
            power = self._power(base, reduce(self._arithmetic.multiply, map(self.plain, others)))
            found = _chosen((base.order != 0) & np.isfinite(power.factor.error), power, found)
        return found

    def _apply(self, node: Expr, args: list[Any]) -> Any:
        return self._models.apply(node, args)

    def plain(self, term: _Term) -> TaylorModel:
        low, high, is_unbounded = term.factor.low, term.factor.high, term.order < 0
        whole = self._arithmetic.interval(np.where(low < 0, -np.inf, low), np.where(high > 0, np.inf, high))
        return tm.chosen(is_unbounded, whole, self._lowered(term, self._level).factor)

    def _lowered(self, term: _Term, order: Any) -> _Term:
        """A positive power of z lies in (0, 1]."""
        hull = self._arithmetic.interval(np.minimum(term.factor.low, 0), np.maximum(term.factor.high, 0))
        return _Term(order, tm.chosen(term.order == order, term.factor, hull))

    def _sum(self, terms: list[_Term]) -> _Term:
        order = reduce(np.minimum, (term.order for term in terms))
        return _Term(order, reduce(self._arithmetic.add, (self._lowered(term, order).factor for term in terms)))

    def _logarithm(self, node: Expr, u: _Term) -> _Term:
        reach = (-u.order / _ONE * _LOG_PEAK).astype(u.factor.low.dtype)
        growth = self._arithmetic.interval(np.minimum(reach, 0), np.maximum(reach, 0))
        return self._sum([_Term(self._level, self._apply(node, [u.factor])), _Term(self._level - _LOG_ORDER, growth)])

    def _exponential(self, node: Expr, u: _Term, plain: _Term) -> _Term:
        """For m > 0, z⁻ᵐ ≥ 1 - m·log z. So exp(-c·z⁻ᵐ) ≤ exp(-c)·z^(cm) for c > 0, and the reciprocal is above."""
        c = np.maximum(u.factor.low, -u.factor.high)
        order = np.nan_to_num(np.floor(np.clip(-u.order * c.astype(float) / UP, 0, _MOST_ORDER)))
        edge, rises = self._evaluator.call(Call("exp"), u.factor), u.factor.low > 0
        factor = self._arithmetic.interval(np.where(rises, edge.low, 0), np.where(rises, np.inf, edge.high))
        found = _Term(np.where(rises, -order, order), factor)
        if node.function == "expm1":
            found = self._sum([found, _Term(self._level, self._apply(ex.number(-1), []))])
        return _chosen((u.order < 0) & (c > 0), found, plain)

    def _power(self, base: _Term, exponent: TaylorModel) -> _Term:
        """(zᵏ·c)ʷ = zᵏʷ·cʷ."""
        least = np.minimum(base.order * exponent.low, base.order * exponent.high).astype(float)
        logarithm = self._evaluator.call(Call("log"), base.factor)
        factor = self._evaluator.call(Call("exp"), self._arithmetic.multiply(exponent, logarithm))
        factor = tm.chosen(np.abs(least) < _MOST_ORDER, factor, tm.UNDEFINED)
        return self._lowered(_Term(np.nan, factor), np.floor(np.nan_to_num(least).clip(-_MOST_ORDER, _MOST_ORDER)) - 1)


def _chosen(condition: np.ndarray, first: _Term, second: _Term) -> _Term:
    return _Term(np.where(condition, first.order, second.order), tm.chosen(condition, first.factor, second.factor))
