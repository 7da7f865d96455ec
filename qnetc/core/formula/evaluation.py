"""The one evaluator: `evaluate(roots, algebra)`. An algebra holds only its arithmetic, and the table picks the rule."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any, Generic, TypeVar

from flint import fmpq

from qnetc.core.formula import ties
from qnetc.core.formula.expr import Expr, Walk, fold
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.formula.ties import Signs, Truth
from qnetc.errors import InputError

V = TypeVar("V")


class Algebra(Generic[V]):
    """Each rule gets the node and the values of its arguments. A condition's value is a `Truth`, and any other's a V.

    `rational`, `plus` and `times` are enough for polynomials, and `signs` for conditions. An operation for which an
    algebra has no rule goes to `unknown`.
    """

    def apply(self, node: Expr, args: list[Any]) -> Any:
        return getattr(self, node.op.rule, self.unknown)(node, args)

    def unknown(self, node: Expr, args: list[Any]) -> V:
        raise InputError(f"{node.op.text} cannot be proved in this kind of formula")

    def rational(self, value: fmpq) -> V:
        raise NotImplementedError

    def plus(self, a: V, b: V) -> V:
        raise NotImplementedError

    def times(self, a: V, b: V) -> V:
        raise NotImplementedError

    def signs(self, comparison: Expr, value: V) -> Signs:
        raise NotImplementedError

    def number(self, node: Expr, args: list[V]) -> V:
        return self.rational(node.data)

    def sum(self, node: Expr, args: list[V]) -> V:
        return reduce(self.plus, args)

    def product(self, node: Expr, args: list[V]) -> V:
        return reduce(self.times, args)

    def power(self, node: Expr, args: list[V]) -> V:
        """By squaring."""
        result = args[0]
        for bit in f"{node.data:b}"[1:]:
            result = self.times(result, result)
            result = self.times(result, args[0]) if bit == "1" else result
        return result

    def polynomial(self, node: Expr, args: list[V]) -> V:
        return self.horner(list(map(self.rational, node.data.coeffs())), args[0])

    def horner(self, coefficients: Sequence[V], x: V) -> V:
        return reduce(lambda total, term: self.plus(self.times(total, x), term), reversed(coefficients))

    def comparison(self, node: Expr, args: list[V]) -> Truth:
        return ties.decide(node, self.signs(node, args[0]))

    def conjunction(self, node: Expr, args: list[Truth]) -> Truth:
        return ties.conjunction(args)

    def negation(self, node: Expr, args: list[Truth]) -> Truth:
        return ties.negation(args[0])


def evaluate(roots: Sequence[Expr], algebra: Algebra[Any], known: Mapping[Expr, Any] | None = None) -> list[Any]:
    """The values of the roots. The walk does not enter a node whose value is `known`."""
    return fold(roots, algebra.apply, known) if known else schedule_of(tuple(roots)).run(algebra.apply)


@lru_cache(maxsize=512)
def schedule_of(roots: tuple[Expr, ...]) -> Walk:
    """The same formulas are evaluated on thousands of cells."""
    return Walk(roots)


def is_strict(node: Expr) -> bool:
    """Whether its value is a number, and needs a number from each of its arguments."""
    return node.op not in _NOT_STRICT


_NOT_STRICT = frozenset([MathOp.IF, MathOp.AND, MathOp.NOT, MathOp.LESS, MathOp.AT_MOST, MathOp.EQUAL])
