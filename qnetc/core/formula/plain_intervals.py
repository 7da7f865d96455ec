"""Plain interval arithmetic on a formula in any number of variables. Its ends are exact, so x² is seen to be ≥ 0.

It bounds a formula wherever that has a value, and does not show that it has one.
"""

from collections.abc import Mapping
from typing import Any

from flint import arb, fmpq

from qnetc.core.formula.evaluation import Algebra
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.ties import Signs
from qnetc.core.numerics import intervals
from qnetc.core.numerics.intervals import EVERYTHING, Interval, exact_ends, join


class Intervals(Algebra[Interval]):
    def __init__(self, box: Mapping[int, Interval] | None = None) -> None:
        self._box = box or {}

    def unknown(self, node: Expr, args: list[Interval]) -> Interval:
        return EVERYTHING

    def rational(self, value: fmpq) -> Interval:
        return exact_ends(arb(value))

    def pi(self, node: Expr, args: list[Interval]) -> Interval:
        return exact_ends(arb.pi())

    def variable(self, node: Expr, args: list[Interval]) -> Interval:
        return self._box[node.data]

    def plus(self, a: Interval, b: Interval) -> Interval:
        return intervals.plus(a, b)

    def times(self, a: Interval, b: Interval) -> Interval:
        return intervals.times(a, b)

    def power(self, node: Expr, args: list[Interval]) -> Interval:
        return intervals.raised(args[0], node.data)

    def reciprocal(self, node: Expr, args: list[Interval]) -> Interval:
        return intervals.reciprocal(args[0])

    def call(self, node: Expr, args: list[Interval]) -> Interval:
        start, end = node.data.domain()
        return node.data.bounds(*intervals.clipped(args[0], (exact_ends(start)[0], exact_ends(end)[1])))

    def table(self, node: Expr, args: list[Interval]) -> Interval:
        return node.data.bounds(*intervals.clipped(args[0], node.data.pieces.reach))

    def absolute(self, node: Expr, args: list[Interval]) -> Interval:
        return intervals.magnitudes(*args[0])

    def maximum(self, node: Expr, args: list[Interval]) -> Interval:
        return max(args[0][0], args[1][0]), max(args[0][1], args[1][1])

    def floor(self, node: Expr, args: list[Interval]) -> Interval:
        return exact_ends(args[0][0].floor())[0], exact_ends(args[0][1].floor())[1]

    def given(self, node: Expr, args: list[Interval]) -> Interval:
        return args[0]

    def signs(self, comparison: Expr, value: Interval) -> Signs:
        return Signs(bool(value[0] < 0), bool(value[1] > 0), tied=bool(value[0] <= 0 <= value[1]))

    def branch(self, node: Expr, args: list[Any]) -> Interval:
        return join(*args[1:]) if args[0].decided is None else args[1 if args[0].decided else 2]
