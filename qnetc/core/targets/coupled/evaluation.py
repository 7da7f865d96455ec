"""Taylor models of a formula, from those of its variables."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import enclose_constant
from qnetc.core.formula.coupling import coupled_part
from qnetc.core.formula.definition_nodes import Definition
from qnetc.core.formula.definitions import slices
from qnetc.core.formula.evaluation import evaluate
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import CONDITIONS, DEFINED, Call, MathOp
from qnetc.core.formula.models import PolynomialModels
from qnetc.core.formula.nonnegative import is_nonnegative
from qnetc.core.formula.table_calls import TableCall
from qnetc.core.formula.ties import Signs, Truth
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.taylor import Polynomial
from qnetc.core.numerics.taylor_models import TaylorArithmetic, TaylorModel
from qnetc.core.targets.coupled.calls import FunctionOfModels
from qnetc.core.targets.coupled.effort import Effort
from qnetc.core.targets.coupled.interpolation import Interpolated
from qnetc.errors import InputError

ORDERS = {"float32": 8, "float64": 14}
_CLIPPED = "an argument reaches the end of its function's domain, and was only seen to stop there"
_MOST_SEPARATE_PROOFS = 16
_CONSTANTS = {MathOp.NUMBER, MathOp.PI, MathOp.CALL, *DEFINED}  # with no variables, these are enclosed in FLINT
Rule = Callable[["Evaluator", Expr, list[TaylorModel]], TaylorModel]


Pieces = tuple[np.ndarray, np.ndarray, np.ndarray]  # of integrals: whose box each is in, and its two ends in [0, 1]


class DefinitionGuide(Protocol):
    """The part of a `Guide` that serves `solve` and `integrate` on boxes."""

    def root(
        self, evaluator: "Evaluator", definition: Definition, variables: list[TaylorModel], ends: list[TaylorModel]
    ) -> tuple[np.ndarray, Polynomial]:
        """The boxes that seem to have a solution between the ends, and a polynomial near it for each of those."""

    def seems_inside(self, room: TaylorModel, ends: list[TaylorModel]) -> np.ndarray:
        """Whether a solution only touches an end, from which `room` is its distance. That is checked next."""

    def require_solution(
        self, evaluator: "Evaluator", definition: Definition, margin: Expr, variables: list[TaylorModel]
    ) -> None:
        """Refuses an equation whose margin it finds to be negative."""

    def pieces(self, evaluator: "Evaluator", definition: Definition, given: list[TaylorModel]) -> Pieces:
        """They fill [0, 1] for each box, or it has none. `given` has the two limits, and then the arguments."""


@dataclass(frozen=True)
class Evaluator:
    """Copies share the tables and the effort."""

    format: Format
    rules: Mapping[MathOp, Rule]  # for the nodes that have a definition
    guide: DefinitionGuide
    effort: Effort
    accuracy: float  # the relative error that an integral aims at
    order: int
    slot: int  # the first t that no variable uses
    is_slope: bool = False  # where a branch is in doubt, either will do
    is_estimate: bool = False  # only the size of the error is wanted, so any solution of an equation will do
    is_formal: bool = False  # in a search, only the polynomial is wanted: it has no error, and no interval replaces it
    guesses: set[str] | None = None  # the steps that could not be proved; None in a search, on which no bound rests
    tables: dict[Any, Any] = field(default_factory=dict)

    @property
    def arithmetic(self) -> TaylorArithmetic:
        return TaylorArithmetic(self.format, self.order)

    def rough(self, order: int) -> "Evaluator":
        """For a search."""
        return replace(self, order=min(order, self.order), guesses=None)

    def models(
        self, roots: Sequence[Expr], variables: Sequence[TaylorModel], known: Mapping[Expr, Truth] | None = None
    ) -> list[Any]:
        """A model for each value, and a `Truth` for each condition."""
        own = [tm.truncated(variable, self.order) for variable in variables]
        return evaluate(roots, Models(self, len(own[0].low), own), known)

    def model(self, root: Expr, variables: Sequence[TaylorModel]) -> TaylorModel:
        return self.models([root], variables)[0]

    def difference(self, a: TaylorModel, b: TaylorModel) -> TaylorModel:
        return self.arithmetic.add(a, tm.negated(b))

    def function(self, call: Call | TableCall | None) -> FunctionOfModels:
        if call not in self.tables:
            self.tables[call] = FunctionOfModels(call, ORDERS[self.format.name], self.format, self.effort)
        return self.tables[call]

    def call(self, call: Call | TableCall | None, u: TaylorModel) -> TaylorModel:
        """Of a function of the table, or of the reciprocal for None."""
        self.effort.spend(900 + self.order * len(u.polynomial) * (20 + len(u.low) * self.order / 600))
        return self.function(call).at(u, self.arithmetic, self.is_formal)

    def require_nonnegative(self, formula: Expr, variables: Sequence[TaylorModel], guess: str) -> bool:
        """Whether that is proved wherever the variables may be. If not, the guess is recorded."""
        if self.guesses is None:
            return False
        ends = {k: np.array([variables[k].low, variables[k].high]) for k in formula.variables if variables}

        def holds(which: Any) -> bool:
            box = {k: (rational(own[0, which].min()), rational(own[1, which].max())) for k, own in ends.items()}
            self.effort.spend(500)
            return is_nonnegative(formula, box)

        count = len(variables[0].low) if variables else 0
        if count and all(np.isfinite(own).all() for own in ends.values()):
            parts = np.array_split(np.arange(count), min(count, _MOST_SEPARATE_PROOFS))
            if holds(slice(None)) or count > 1 and all(map(holds, parts)):
                return True
        self.guesses.add(guess)
        return False


class Models(PolynomialModels):
    """On `count` boxes. Without their `variables`, no argument can be proved to stop at the end of a domain."""

    def __init__(self, evaluator: Evaluator, count: int, variables: Sequence[TaylorModel] = ()) -> None:
        super().__init__(evaluator.arithmetic, variables)
        self._evaluator, self._count, self._variables = evaluator, count, variables

    def apply(self, node: Expr, args: list[Any]) -> Any:
        if node.op in CONDITIONS or node.op is MathOp.VARIABLE:
            return super().apply(node, args)
        format, is_constant = self._evaluator.format, not node.variables and node.op in _CONSTANTS
        model = self._constant(node) if is_constant and not coupled_part([node]) else super().apply(node, args)
        self._evaluator.effort.spend(
            (len(model.polynomial) + 40) * (3 + self._count / 400 * format.work(0).itemsize / 8)
        )
        if self._evaluator.is_formal:
            model = tm.around(model.polynomial, 0 * model.error, format)
        return tm.filled(model, self._count, format)

    def _constant(self, node: Expr) -> TaylorModel:
        with suppress(InputError):
            return self.arithmetic.constant(*enclose_constant(node))
        return tm.UNDEFINED

    def unknown(self, node: Expr, args: list[Any]) -> TaylorModel:
        raise InputError(f"{node.op.text} cannot be proved in a formula with solve, integrate or a varying parameter")

    def undefined(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        return tm.UNDEFINED

    def given(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        return tm.chosen(np.isnan(args[1].low), tm.UNDEFINED, args[0])

    def reciprocal(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        return self._evaluator.call(None, args[0])

    def call(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        """Rounding carries 1 - x² past 0 at x = 1. A stretch that is truly outside is found in some smaller box."""
        (u,), function = args, self._evaluator.function(node.data)
        low, high = np.maximum(u.low, function.start), np.minimum(u.high, function.end)
        excess = (u.high - u.low) - (high - low)
        is_clipped = (excess > 0) & (excess <= 64 * (high - low)) & (u.high - u.low < 2.0**-20)
        for way, end, is_past in ((1, function.start, u.low < low), (-1, function.end, u.high > high)):
            if (which := is_clipped & is_past).any():
                room = ex.number(way) * (node.args[0] - ex.number(end))
                self._evaluator.require_nonnegative(room, tm.taken(self._variables, which), _CLIPPED)
        u = tm.chosen(is_clipped, self.arithmetic.interval(low, high), u) if is_clipped.any() else u
        return self._evaluator.call(node.data, u)

    def table(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        return self.call(node, args)

    def multivariate(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        tables, format = self._evaluator.tables, self._evaluator.format
        if node.data not in tables:
            tables[node.data] = Interpolated(node.data, ORDERS[format.name] + 2, format, self._evaluator.effort)
        return tables[node.data].at(args, self.arithmetic, self._evaluator.is_formal)

    def definition(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        anchor = tm.exactly(np.zeros(self._count, self._evaluator.format.work))  # stands for the bound variable
        return self._evaluator.rules[node.op](self._evaluator, node, [anchor, *args])

    def absolute(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        larger = self.maximum(node, [args[0], tm.negated(args[0])])
        return replace(larger, low=np.maximum(larger.low, 0))

    def maximum(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        """max(a, b) = a + max(b - a, 0)."""
        a, b = args
        gap = self._evaluator.difference(b, a)
        is_first = gap.high <= -gap.low
        found, excess = tm.chosen(is_first, a, b), np.maximum(np.where(is_first, gap.high, -gap.low), 0)
        low, high = np.maximum(a.low, b.low), np.maximum(a.high, b.high)
        return TaylorModel(found.polynomial, (found.error + excess) * UP, low, high)

    def floor(self, node: Expr, args: list[TaylorModel]) -> TaylorModel:
        low, high = self._deciding(args[0])
        whole = np.floor(low)
        is_known = (high < whole + 1) & ((whole < low) | (not node.is_open))
        either = self.arithmetic.interval(whole - 1, np.floor(high))
        return tm.chosen(is_known, tm.exactly(whole), either if self._evaluator.is_slope else tm.UNDEFINED)

    def signs(self, comparison: Expr, value: TaylorModel) -> Signs:
        low, high = self._deciding(value)
        return Signs(low < 0, high > 0, tied=(low <= 0) & (high >= 0), undefined=~(low <= high))

    def _deciding(self, value: TaylorModel) -> tuple[np.ndarray, np.ndarray]:
        """The range that a jump is decided on. A formal series takes the side of its centre."""
        return (value.polynomial[0],) * 2 if self._evaluator.is_formal else (value.low, value.high)

    def branch(self, node: Expr, args: list[Any]) -> TaylorModel:
        truth, first, second = args
        either = self.arithmetic.interval(np.minimum(first.low, second.low), np.maximum(first.high, second.high))
        found = tm.chosen(truth.may_hold, first, second)
        found = tm.chosen(truth.may_hold & truth.may_fail, either if self._evaluator.is_slope else tm.UNDEFINED, found)
        return tm.chosen(truth.may_lack, tm.UNDEFINED, found)


@lru_cache(maxsize=256)
def slope_of(formula: Expr) -> Expr:
    """In the bound variable."""
    return slices.slope_of(formula, 0)
