"""Taylor models of a formula, from those of its variables."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.coupling import coupled_part
from qnetc.core.formula.definitions import slices
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions.bivariate import BIVARIATE
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel
from qnetc.core.targets.coupled import batches
from qnetc.core.targets.coupled.calls import Call
from qnetc.core.targets.coupled.effort import Effort
from qnetc.core.targets.coupled.interpolation import Interpolated
from qnetc.errors import InputError

ORDERS = {"float32": 8, "float64": 14}
_CLIPPED = (
    "the formula is defined on the whole domain: an argument reaches the end of its function's domain, "
    "and is not proved to stop there"
)

Truth = tuple[Any, Any, Any]  # where a condition surely holds, where it surely fails, and where it surely does either
Rule = Callable[["Evaluator", Expr, list[TaylorModel]], TaylorModel]


@dataclass(frozen=True)
class Evaluator:
    """Copies share the tables and the effort."""

    format: Format
    rules: Mapping[str, Rule]  # for the nodes that have a definition
    effort: Effort
    accuracy: float  # the relative error that an integral aims at
    order: int
    slot: int  # the first t that no variable uses
    is_slope: bool = False  # where a branch is in doubt, either will do
    is_estimate: bool = False  # only the size of the error is wanted, so any solution of an equation will do
    assumptions: set[str] = field(default_factory=set)
    _tables: dict[Any, Any] = field(default_factory=dict)

    @property
    def arithmetic(self) -> TaylorArithmetic:
        return TaylorArithmetic(self.format, self.order)

    def rough(self, order: int) -> "Evaluator":
        """For a search, on whose results no bound rests."""
        return replace(self, order=min(order, self.order), assumptions=set())

    def models(
        self, roots: Sequence[Expr], variables: Sequence[TaylorModel], known: Mapping[Expr, Truth] | None = None
    ) -> list[Any]:
        """A model for each value, and a `Truth` for each condition."""
        count = len(variables[0].low)
        variables = [batches.truncated(own, self.order) for own in variables]

        def rule(node: Expr, args: list[Any]) -> Any:
            return variables[node.data] if node.op == "var" else self.apply(node, args, count)

        return ex.fold(roots, rule, known)

    def apply(self, node: Expr, args: list[Any], count: int) -> Any:
        """One operation, on `count` models or truths for each argument."""
        if node.op in ex.CONDITIONS:
            return _truth(node, args)
        model = self._value(node, args, count)
        self.effort.spend((len(model.polynomial) + 40) * (3 + count / 400 * self.format.work(0).itemsize / 8))
        return batches.filled(model, count, self.format)

    def model(self, root: Expr, variables: Sequence[TaylorModel]) -> TaylorModel:
        return self.models([root], variables)[0]

    def difference(self, a: TaylorModel, b: TaylorModel) -> TaylorModel:
        return self.arithmetic.add(a, batches.negated(b))

    def call(self, data: Any, u: TaylorModel) -> TaylorModel:
        """Of a function of the table, or of the reciprocal for None."""
        if data not in self._tables:
            self._tables[data] = Call(data, ORDERS[self.format.name], self.format, self.effort)
        function = self._tables[data]
        # Rounding carries 1 - x² past 0 at x = 1. A stretch that is truly outside is found in some smaller cell.
        low, high = np.maximum(u.low, function.start), np.minimum(u.high, function.end)
        excess = (u.high - u.low) - (high - low)
        if (is_clipped := (excess > 0) & (excess <= 64 * (high - low)) & (u.high - u.low < 2.0**-20)).any():
            self.assumptions.add(_CLIPPED)
            u = batches.chosen(is_clipped, self.arithmetic.interval(low, high), u)
        terms = len(u.polynomial)
        self.effort.spend(900 + self.order * terms * (20 + len(u.low) * self.order / 600))
        return function.at(u, self.arithmetic)

    def _value(self, node: Expr, args: list[Any], count: int) -> TaylorModel:
        arithmetic = self.arithmetic
        if not node.variables and node.op in ("num", "pi", "call", *ex.DEFINED) and not coupled_part([node]):
            with suppress(InputError):
                return arithmetic.constant(*enclose_constant(node))
            return batches.UNDEFINED
        match node.op:
            case "add":
                return reduce(arithmetic.add, args)
            case "mul":
                return reduce(arithmetic.multiply, args)
            case "pow":
                return arithmetic.power(args[0], node.data)
            case "poly":
                terms = [arithmetic.constant(c, c) for c in reversed(node.data.coeffs())]
                return reduce(lambda total, term: arithmetic.add(arithmetic.multiply(total, args[0]), term), terms)
            case "inv" | "call":
                return self.call(node.data, args[0])
            case "bivariate":
                if node.data not in self._tables:
                    degree = ORDERS[self.format.name]
                    self._tables[node.data] = Interpolated(BIVARIATE[node.data], degree, self.format, self.effort)
                return self._tables[node.data].at(*args, arithmetic)
            case "abs":
                larger = self._larger(args[0], batches.negated(args[0]))
                return replace(larger, low=np.maximum(larger.low, 0))
            case "max":
                return self._larger(*args)
            case "if":
                (holds, fails, is_defined), first, second = args
                either = arithmetic.interval(np.minimum(first.low, second.low), np.maximum(first.high, second.high))
                doubted = batches.chosen(is_defined, either, batches.UNDEFINED) if self.is_slope else batches.UNDEFINED
                return batches.chosen(holds, first, batches.chosen(fails, second, doubted))
            case "floor":
                whole = np.floor(args[0].low)
                is_known = (args[0].high < whole + 1) & ((whole < args[0].low) | (node.data != ex.OPEN))
                return batches.chosen(is_known, batches.exactly(whole), batches.UNDEFINED)
            case "given":
                return batches.chosen(np.isnan(args[1].low), batches.UNDEFINED, args[0])
            case "undefined":
                return batches.UNDEFINED
        if node.op not in self.rules:
            raise InputError(f"{node.op} cannot be proved in a formula with solve, integrate or a varying parameter")
        anchor = batches.exactly(np.zeros(count, self.format.work))  # stands for the bound variable
        return self.rules[node.op](self, node, [anchor, *args])

    def _larger(self, a: TaylorModel, b: TaylorModel) -> TaylorModel:
        """max(a, b) = a + max(b - a, 0)."""
        gap = self.difference(b, a)
        is_first = gap.high <= -gap.low
        found, excess = batches.chosen(is_first, a, b), np.maximum(np.where(is_first, gap.high, -gap.low), 0)
        low, high = np.maximum(a.low, b.low), np.maximum(a.high, b.high)
        return TaylorModel(found.polynomial, (found.error + excess) * UP, low, high)


@lru_cache(maxsize=256)
def slope_of(formula: Expr) -> Expr:
    """In the bound variable."""
    return slices.slope_of(formula, 0)


def _truth(node: Expr, args: list[Any]) -> Truth:
    if node.op == "not":
        holds, fails, is_defined = args[0]
        return fails, holds, is_defined
    if node.op == "and":
        holds, is_defined = (reduce(np.logical_and, (arg[k] for arg in args), np.True_) for k in (0, 2))
        fails = reduce(np.logical_or, (arg[1] for arg in args), np.False_)
        return holds, fails, is_defined | fails
    low, high = args[0].low, args[0].high
    is_closed, is_defined = node.data != ex.OPEN, low <= high
    if node.op == "==":
        return (low == 0) & (high == 0) & is_closed, (low > 0) | (high < 0), is_defined
    holds_at_tie, fails_at_tie = is_closed and node.op == "<=", is_closed and node.op == "<"
    return (high < 0) | (high == 0) & holds_at_tie, (low > 0) | (low == 0) & fails_at_tie, is_defined
