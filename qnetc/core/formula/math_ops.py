"""The operations of the normal form, and the one table that says what each is. A node that fits no row is refused."""

from dataclasses import dataclass
from enum import Enum, Flag, auto
from types import NoneType
from typing import NamedTuple

from flint import arb, fmpq, fmpq_poly

from qnetc.core.formula.functions import FUNCTIONS, Parameter
from qnetc.core.numerics.intervals import Interval


class Call(NamedTuple):
    """A row of the function table, at constant parameters. `Function` states what these methods promise."""

    name: str
    parameters: tuple[Parameter, ...] = ()

    def series(self, x: arb, terms: int) -> list[arb]:
        return FUNCTIONS[self.name].series(x, terms, *self.parameters)

    def bounds(self, low: arb, high: arb) -> Interval:
        return FUNCTIONS[self.name].bounds(low, high, *self.parameters)

    def domain(self) -> Interval:
        return FUNCTIONS[self.name].domain(*self.parameters)


class Varying(NamedTuple):
    """A row of `MULTIVARIATE`, or so many derivatives of it along one argument."""

    name: str
    along: int = 0
    slopes: int = 0

    def __str__(self) -> str:
        return f"∂{self.along + 1}" * self.slopes + " " * bool(self.slopes) + self.name


class Payload:
    """The data of a node that has a class of its own. Two are the same if `str` gives the same text."""


class Trait(Flag):
    NONE = 0
    POLYNOMIAL = auto()  # of its arguments
    CONDITION = auto()  # it is true or false, and no number
    PARTIAL = auto()  # it may have no value where its arguments have one
    TESTS = auto()  # which formula it follows depends on a sign, or on the piece that its argument is in
    TIES = auto()  # it may go its own way at a single point, unlike on either side of that point


@dataclass(frozen=True, eq=False)
class _Row:
    text: str  # in a node's key, and so in stored digests: it must never change
    arguments: int | None  # None for any number
    data: type
    rule: str  # the method of an `Algebra` that evaluates it
    traits: Trait


_TEST = Trait.TESTS | Trait.TIES


class MathOp(Enum):
    # The rational `data`; π; the variable numbered `data`.
    NUMBER = _Row("num", 0, fmpq, "number", Trait.POLYNOMIAL)
    PI = _Row("pi", 0, NoneType, "pi", Trait.NONE)
    VARIABLE = _Row("var", 0, int, "variable", Trait.POLYNOMIAL)
    SUM = _Row("add", None, NoneType, "sum", Trait.POLYNOMIAL)
    PRODUCT = _Row("mul", None, NoneType, "product", Trait.POLYNOMIAL)
    # The argument to the whole power `data` ≥ 2; the rational polynomial `data` of the argument; one over it.
    POWER = _Row("pow", 1, int, "power", Trait.POLYNOMIAL)
    POLYNOMIAL = _Row("poly", 1, fmpq_poly, "polynomial", Trait.POLYNOMIAL)
    RECIPROCAL = _Row("inv", 1, NoneType, "reciprocal", Trait.PARTIAL)
    CALL = _Row("call", 1, Call, "call", Trait.PARTIAL)
    # A function of the table, of its parameters and then its argument. Some parameter varies.
    MULTIVARIATE = _Row("bivariate", None, Varying, "multivariate", Trait.PARTIAL)
    # The function of the arguments that `data`, a `Definition`, gives.
    SOLVE = _Row("solve", None, Payload, "definition", Trait.PARTIAL)
    INTEGRAL = _Row("integral", None, Payload, "definition", Trait.PARTIAL)
    # A spec's table or its derivative, which `data`, a `TableCall`, gives.
    TABLE = _Row("table", 1, Payload, "table", Trait.PARTIAL | _TEST)
    ABS = _Row("abs", 1, NoneType, "absolute", Trait.TESTS)
    MAX = _Row("max", 2, NoneType, "maximum", Trait.TESTS)
    # The greatest whole number that is not above the argument. For these four, `data` says whether the node is open:
    # see `ties.py`.
    FLOOR = _Row("floor", 1, bool, "floor", _TEST)
    # The argument compared with zero.
    LESS = _Row("<", 1, bool, "comparison", Trait.CONDITION | _TEST)
    AT_MOST = _Row("<=", 1, bool, "comparison", Trait.CONDITION | _TEST)
    EQUAL = _Row("==", 1, bool, "comparison", Trait.CONDITION | _TEST)
    # Of conditions. With no arguments, AND is true.
    AND = _Row("and", None, NoneType, "conjunction", Trait.CONDITION)
    NOT = _Row("not", 1, NoneType, "negation", Trait.CONDITION)
    # The second argument where the condition holds, and the third elsewhere.
    IF = _Row("if", 3, NoneType, "branch", Trait.NONE)
    # The first argument, but only where the second, which is zero, is defined.
    GIVEN = _Row("given", 2, NoneType, "given", Trait.NONE)
    # What `Piecewise` gives where no branch applies.
    UNDEFINED = _Row("undefined", 0, NoneType, "undefined", Trait.PARTIAL)
    # Some one number in the interval of `data`, a `Held`.
    HELD = _Row("held", 0, Payload, "held", Trait.NONE)
    # Terms of a sum in one variable, as `data`, a `Summary`, encloses them on a section of the domain.
    SUMMARY = _Row("summary", 1, Payload, "summary", Trait.NONE)
    # The angle of (y, x), between `angles.folded` and its replacement. No algebra evaluates it.
    ATAN2 = _Row("atan2", 2, NoneType, "unknown", Trait.NONE)

    def __init__(self, row: _Row) -> None:
        self.text, self.arguments, self.data, self.rule = row.text, row.arguments, row.data, row.rule

    __hash__ = object.__hash__  # Enum's own is written in Python, and sets of operations are on every hot path


def _having(trait: Trait) -> frozenset[MathOp]:
    return frozenset(op for op in MathOp if trait in op.value.traits)


POLYNOMIAL_OPS, CONDITIONS, PARTIAL = map(_having, (Trait.POLYNOMIAL, Trait.CONDITION, Trait.PARTIAL))
TESTS, TIES = _having(Trait.TESTS), _having(Trait.TIES)
COMPARISONS, DEFINED = CONDITIONS & TESTS, frozenset([MathOp.SOLVE, MathOp.INTEGRAL])
