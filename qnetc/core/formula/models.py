"""Taylor models of a polynomial, from those of its variables. The algebra of coupled formulas extends this one."""

from collections.abc import Mapping, Sequence

from flint import fmpq

from qnetc.core.formula.evaluation import Algebra
from qnetc.core.formula.expr import Expr
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel


class PolynomialModels(Algebra[TaylorModel]):
    def __init__(
        self, arithmetic: TaylorArithmetic, variables: Mapping[int, TaylorModel] | Sequence[TaylorModel]
    ) -> None:
        self.arithmetic, self.variables = arithmetic, variables

    def rational(self, value: fmpq) -> TaylorModel:
        return self.arithmetic.constant(value, value)

    def variable(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        return self.variables[node.data]

    def plus(self, a: TaylorModel, b: TaylorModel) -> TaylorModel:
        return self.arithmetic.add(a, b)

    def times(self, a: TaylorModel, b: TaylorModel) -> TaylorModel:
        return self.arithmetic.multiply(a, b)
