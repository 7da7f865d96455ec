"""The mean of an integrand next to a limit at which it has no Taylor series: a root, a pole, 0/0, or infinity.

The distance from the limit is d = h·z for z in (0, 1], and each part of the integrand is held as zᵏ times an interval.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.defined import BOUND
from qnetc.core.formula.expr import Expr
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled import batches
from qnetc.core.targets.coupled.evaluation import Evaluator, slope_of
from qnetc.errors import InputError

_ONE = 5040  # k is a whole number of these parts, so that sums of orders are exact
_MOST_ORDER, _MOST_SLOPES = 1000 * _ONE, 3
_LOG_ORDER, _LOG_PEAK = _ONE // 16, 5.89  # -log z ≤ z^(-1/16)·16/e
_CONTINUOUS = ("num", "pi", "var", "add", "mul", "pow", "poly", "inv", "call", "abs", "max")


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
        if node.op == "mul" and ex.ZERO in args:
            return ex.ZERO
        value = ex.power(args[0], -1) if node.op == "inv" else ex.rebuild(node, args)
        if value.op == "call" and not value.variables:
            low, high = enclose_constant(value)
            return ex.number(low) if low == high else value
        return value

    if all(node.op in _CONTINUOUS for node in ex.walk([root]) if 0 in node.variables):
        with suppress(InputError):
            return ex.fold([root], rule, {BOUND: ex.ZERO})[0] == ex.ZERO
    return False


class _Bounds:
    def __init__(self, evaluator: Evaluator, variables: list[TaylorModel]) -> None:
        self._evaluator, self._arithmetic, self._count = evaluator, evaluator.arithmetic, len(variables[0].low)
        self._variables = [self._arithmetic.interval(own.low, own.high) for own in variables]
        self._level = np.zeros(self._count)

    def mean(self, term: _Term) -> TaylorModel:
        share = np.where(term.order > -_ONE, _ONE / (term.order + _ONE), np.nan).astype(self._evaluator.format.work)
        return self._arithmetic.multiply(term.factor, self._arithmetic.interval(share / UP, share * UP))

    def term(self, root: Expr, slopes: int) -> _Term:
        known: dict[Expr, Any] = {}
        for node in ex.walk([root]):
            args = [known[arg] for arg in node.args]
            found = known[node] = self._rule(node, args, known)
            if slopes and 0 in node.variables and node.op in ("add", "poly", "call") and _vanishes(node):
                # g(d) is d times the mean of its slope between 0 and d, if g is bounded.
                is_level = (found.order == 0) & np.isfinite(found.factor.error)
                if is_level.any():
                    slope = self.term(slope_of(node), slopes - 1)
                    factor = self._arithmetic.multiply(self._variables[0], self.mean(slope))
                    known[node] = _chosen(
                        is_level & np.isfinite(factor.error), _Term(slope.order + _ONE, factor), found
                    )
        return known[root]

    def _rule(self, node: Expr, args: list[Any], known: dict[Expr, Any]) -> Any:
        arithmetic, name = self._arithmetic, node.data[0] if node.op == "call" else node.op
        if node.op == "var":
            return _Term(self._level + _ONE * (node == BOUND), self._variables[node.data])
        if name == "add":
            return self._sum(args)
        if name == "mul":
            return _Term(sum(arg.order for arg in args), reduce(arithmetic.multiply, (arg.factor for arg in args)))
        if name in ("pow", "inv", "power", "abs"):
            n = {"pow": node.data, "inv": -1, "abs": 1}.get(name) or node.data[1]
            order = args[0].order * int(n.numerator) / int(n.denominator)
            exact = _Term(order, self._apply(node, [args[0].factor]))
            return _chosen(
                (order % 1 == 0) & (int(n.denominator) <= _ONE), exact, self._lowered(exact, np.floor(order) - 1)
            )
        plain = self._apply(node, [self.plain(arg) if isinstance(arg, _Term) else arg for arg in args])
        if node.op in ex.CONDITIONS:
            return plain
        found = _Term(self._level, plain)
        if name == "log":
            return _chosen(args[0].order == 0, found, self._logarithm(node, args[0]))
        if name in ("exp", "expm1"):
            found = self._exponential(node, args[0], found)
        if name == "exp" and node.args[0].op == "mul":
            logs = [
                arg for arg in node.args[0].args if arg.op == "call" and arg.data[0] == "log" and 0 in arg.variables
            ]
            if len(logs) == 1 and node.args[0].args.count(logs[0]) == 1:
                others = [self.plain(known[arg]) for arg in node.args[0].args if arg != logs[0]]
                power = self._power(known[logs[0].args[0]], reduce(arithmetic.multiply, others))
                found = _chosen((known[logs[0].args[0]].order != 0) & np.isfinite(power.factor.error), power, found)
        return found

    def _apply(self, node: Expr, args: list[Any]) -> Any:
        return self._evaluator.apply(node, args, self._count)

    def plain(self, term: _Term) -> TaylorModel:
        low, high, is_unbounded = term.factor.low, term.factor.high, term.order < 0
        whole = self._arithmetic.interval(np.where(low < 0, -np.inf, low), np.where(high > 0, np.inf, high))
        return batches.chosen(is_unbounded, whole, self._lowered(term, self._level).factor)

    def _lowered(self, term: _Term, order: Any) -> _Term:
        """A positive power of z lies in (0, 1]."""
        hull = self._arithmetic.interval(np.minimum(term.factor.low, 0), np.maximum(term.factor.high, 0))
        return _Term(order, batches.chosen(term.order == order, term.factor, hull))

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
        edge, rises = self._evaluator.call(("exp",), u.factor), u.factor.low > 0
        factor = self._arithmetic.interval(np.where(rises, edge.low, 0), np.where(rises, np.inf, edge.high))
        found = _Term(np.where(rises, -order, order), factor)
        if node.data[0] == "expm1":
            found = self._sum([found, _Term(self._level, self._apply(ex.number(-1), []))])
        return _chosen((u.order < 0) & (c > 0), found, plain)

    def _power(self, base: _Term, exponent: TaylorModel) -> _Term:
        """(zᵏ·c)ʷ = zᵏʷ·cʷ."""
        least = np.minimum(base.order * exponent.low, base.order * exponent.high).astype(float)
        logarithm = self._evaluator.call(("log",), base.factor)
        factor = self._evaluator.call(("exp",), self._arithmetic.multiply(exponent, logarithm))
        factor = batches.chosen(np.abs(least) < _MOST_ORDER, factor, batches.UNDEFINED)
        return self._lowered(_Term(np.nan, factor), np.floor(np.nan_to_num(least).clip(-_MOST_ORDER, _MOST_ORDER)) - 1)


def _chosen(condition: np.ndarray, first: _Term, second: _Term) -> _Term:
    return _Term(np.where(condition, first.order, second.order), batches.chosen(condition, first.factor, second.factor))
