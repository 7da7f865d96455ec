"""The series of a formula by plain arithmetic on series of balls.

It is the quick twin of `series.Expansion`, which holds two series for each node, and looks for exact zeros in order to
take limits. Quadrature evaluates a body at thousands of points, and needs neither.
"""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from flint import arb, arb_series, fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.definition_contract import Series
from qnetc.core.formula.definition_nodes import function_of
from qnetc.core.formula.evaluation import Algebra, is_strict
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions.elementary import rough_sigmoid
from qnetc.core.formula.math_ops import DEFINED, MathOp
from qnetc.core.formula.series import composed, outer_series
from qnetc.core.formula.ties import UNKNOWN, Signs
from qnetc.core.numerics.intervals import ball, ends, rational_ends
from qnetc.core.numerics.power_series import coefficients

Value: TypeAlias = arb_series | None
_ON_THE_WHOLE_LINE: dict[str, Callable[[arb_series], arb_series]] = {
    "exp": arb_series.exp,
    "sin": arb_series.sin,
    "cos": arb_series.cos,
    "atan": arb_series.atan,
    "expm1": lambda u: arb_series([u[0].expm1(), *u.exp().coeffs()[1:]], prec=u.prec),
}


class Circuit:
    """A formula as steps from its `leaves`. It `is_complete` if each step has a rule here."""

    def __init__(self, formula: Expr, is_leaf: Callable[[Expr], bool]) -> None:
        self._schedule = ex.Walk([formula], is_leaf)
        self.leaves = self._schedule.leaves
        steps = self._schedule.nodes[len(self.leaves) :]
        self.is_complete = all(hasattr(_BallSeries, node.op.rule) and node.op not in DEFINED for node in steps)

    def along(self, leaves: Mapping[Expr, arb_series], terms: int, is_thin: bool) -> Series | None:
        """Along any curve, from the series of the leaves along it. Unless `is_thin`, it may be loose."""
        algebra = _BallSeries(terms, is_thin)
        (result,) = self._schedule.run(algebra.apply, leaves)
        found = coefficients(result)[:terms] if result is not None and result.prec >= terms else []
        return Series(found, tuple(algebra.branches)) if found and all(map(arb.is_finite, found)) else None


@lru_cache(maxsize=256)
def circuit_of(formula: Expr) -> Circuit:
    return Circuit(formula, lambda node: node.op is MathOp.VARIABLE)


def direct_series(formula: Expr, at: arb, terms: int, is_thin: bool) -> Series | None:
    """Of a formula in one variable, at every point of a ball."""
    circuit = circuit_of(formula)
    leaves = dict.fromkeys(circuit.leaves, arb_series([at, 1], prec=terms))
    return circuit.along(leaves, terms, is_thin) if circuit.is_complete else None


class _BallSeries(Algebra[Any]):
    def __init__(self, terms: int, is_thin: bool) -> None:
        self._terms, self._is_thin = terms, is_thin
        self.branches: list[int | None] = []

    def apply(self, node: Expr, args: list[Any]) -> Any:
        return None if any(arg is None for arg in args) and is_strict(node) else super().apply(node, args)

    def unknown(self, node: Expr, args: list[Value]) -> Value:
        return None

    def rational(self, value: fmpq) -> Value:
        return arb_series([arb(value)], prec=self._terms)

    def pi(self, node: Expr, args: list[arb_series]) -> Value:
        return arb_series([arb.pi()], prec=self._terms)

    def held(self, node: Expr, args: list[arb_series]) -> Value:
        return arb_series([ball(node.data.interval)], prec=self._terms)

    plus, times = staticmethod(operator.add), staticmethod(operator.mul)  # type: ignore[assignment]

    def reciprocal(self, node: Expr, args: list[arb_series]) -> Value:
        return 1 / args[0] if abs(args[0][0]) > 0 else None

    def polynomial(self, node: Expr, args: list[arb_series]) -> Value:
        return args[0] * arb(node.data[1]) + arb(node.data[0]) if node.data.degree() == 1 else self.call(node, args)

    def call(self, node: Expr, args: list[arb_series]) -> Value:
        name, (u,) = node.function, args
        if name in _ON_THE_WHOLE_LINE:
            found = _ON_THE_WHOLE_LINE[name](u)
        elif name == "sigmoid" and not self._is_thin and u.length() > 1:
            found = composed(rough_sigmoid(u[0], u.prec), u)
        elif u[0] > 0 and (name == "log" or name == "power" and node.data.parameters[0] == fmpq(1, 2)):
            found = u.log() if name == "log" else u.sqrt()
        else:
            found = composed(outer_series(node, u[0], 1 if u.length() <= 1 else u.prec), u)
        return found if name in _ON_THE_WHOLE_LINE or all(map(arb.is_finite, found.coeffs())) else None

    def definition(self, node: Expr, args: list[arb_series]) -> Value:
        at = rational_ends(ends(args[0][0])) if len(args) == 1 else None
        if not (both := at and function_of(node).expand(at, at, self._terms)):
            return None
        self.branches += both[1].branches
        return composed(both[1].terms, args[0])

    def given(self, node: Expr, args: list[arb_series]) -> Value:
        return args[0]

    def signs(self, comparison: Expr, value: Value) -> Signs:
        """Only the value itself, and no slope, is known at a tie."""
        if value is not None and self._terms == 1 and value[0].is_zero():
            return Signs(tied=True)
        return Signs(value[0] < 0, value[0] > 0) if value is not None and abs(value[0]) > 0 else UNKNOWN

    def branch(self, node: Expr, args: list[Any]) -> Value:
        self.branches.append(holds := args[0].decided)
        return None if holds is None else args[1 if holds else 2]

    def absolute(self, node: Expr, args: list[arb_series]) -> Value:
        return self.maximum(node, [args[0], -args[0]])

    def maximum(self, node: Expr, args: list[arb_series]) -> Value:
        lead = args[0][0] - args[1][0]
        self.branches.append(lead > 0 if abs(lead) > 0 else None)
        return args[0] if lead > 0 else args[1] if lead < 0 else None
