"""Every scalar operator, in one table. An operator or a signature that has no row here is refused."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any

import numpy as np

from qnetc.core.program.refusal import OutOfReachError


class Op(StrEnum):
    INPUT = auto()  # the column `data`
    CONSTANT = auto()  # the value `data`
    LOOKUP = auto()  # the entry of table number `data` at an integer
    DOT = auto()  # Σ weight·operand, with the weights `data`
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    SQRT = auto()
    NEG = auto()
    ABS = auto()
    MAX = auto()
    MIN = auto()
    LESS = auto()
    LESS_EQUAL = auto()
    EQUAL = auto()
    NOT = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    WHERE = auto()
    CAST = auto()
    FLOOR = auto()
    CEIL = auto()
    ROUND = auto()  # ties go to the even neighbour
    TOP_BITS = auto()  # a float's bit pattern without its last `data` bits
    FROM_TOP_BITS = auto()  # the float whose pattern is an integer and then `data` zeros
    SMOOTH = auto()  # the function `data`, a `Smooth`
    SIGMOID = auto()  # likewise, and the only one that a kernel computes
    NEAR = auto()  # any float within `data`·|second operand| of the first: what a runtime reaches in its own way

    # Only in integer models, where `integers.py` runs the program itself:
    QUOTIENT = auto()  # rounded toward zero
    MODULO = auto()  # with the sign of the divisor
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()
    BIT_AND = auto()
    BIT_OR = auto()
    BIT_XOR = auto()

    # Only in the checker's copy, where a truth value is the integer 0 or 1:
    WHOLE = auto()  # the integer `data`
    INT_ADD = auto()
    INT_MUL = auto()
    INT_MAX = auto()
    TO_INTEGER = auto()  # the integer next to a float, by the NumPy function `data`
    TO_REAL = auto()
    FLUSH = auto()  # its operand as arithmetic reads it: a subnormal number may count as zero
    PAIR = auto()  # two terms of a dot, held as their exact sum
    SQUARES = auto()  # the `data` terms xₖ² of a dot, held as their exact sum
    COORDINATE = auto()  # xₖ and xₖ² for k = `data`, on the way to SQUARES; neither has a bound
    SQUARE = auto()


class Kind(Enum):
    REAL = auto()
    INTEGER = auto()
    TRUTH = auto()


def kind_of(dtype: Any) -> Kind:
    if (
        kind := {"f": Kind.REAL, "i": Kind.INTEGER, "u": Kind.INTEGER, "b": Kind.TRUTH}.get(np.dtype(dtype).kind)
    ) is None:
        raise OutOfReachError(f"it works in {np.dtype(dtype)}")
    return kind


class Reading(Enum):
    """How an ONNX operator becomes instructions."""

    DIRECT = auto()  # one for each element
    SWAPPED = auto()  # likewise, with its two operands exchanged
    CHAINED = auto()  # any number of operands, from the left
    NAMED = auto()  # one for each element, with the operator's name as its function
    SPECIAL = auto()  # by a method of the importer


class Exactness(Enum):
    EXACT = auto()
    SELECTED = auto()  # one of its real operands, as it is
    ROUNDED = auto()  # as IEEE 754 says, or flushed to zero: its rule charges both
    ASSUMED = auto()  # within an error that was measured, flushing included


class Sharing(Enum):
    """Whether two equal nodes have equal values in every run, so that one may stand for both."""

    ALWAYS = auto()
    UNLESS_FUSED = auto()  # not if it reads a product, which only one of the two may take unrounded
    NEVER = auto()


class Overflow(Enum):
    """What a box must show of a real result. An integer must always stay within 32 bits."""

    POSSIBLE = auto()  # it is finite
    NEVER = auto()  # it is not NaN; it is infinite only if an operand or a table is
    STORED = auto()  # nothing: what reads it is checked


class Meaning(Enum):
    """What it is in real arithmetic."""

    VARIABLE = auto()
    NUMBER = auto()
    IDENTITY = auto()
    SUM = auto()  # with the weights `data`, or with 1
    PRODUCT = auto()
    STEP = auto()  # constant between jumps
    ACTIVATION = auto()
    OTHER = auto()


Signature = tuple[Kind, ...]  # the kinds of the operands, then of the result. One operand of a DOT stands for all


@dataclass(frozen=True)
class Operator:
    """In C text, `{0}` is an operand, `{data}` the instruction's data and `@` the prefix of the primitives.

    With None for its text, an operator is left to the printer.

    An ONNX operator of another domain than the standard one is named after it: `ai.onnx.ml.Scaler`.
    """

    imports: Mapping[str, Reading]
    signatures: Mapping[Signature, str | None]
    exactness: Exactness
    sharing: Sharing
    overflow: Overflow
    form: Meaning
    copy: str | None  # the method of `Specialiser` that expresses it, or None if no graph imports as it
    rule: str | None  # the method of `Rules` or `Run` that bounds it, or None if no copy that is run holds it

    @cached_property
    def gives_real(self) -> bool:
        return any(signature[-1] is Kind.REAL for signature in self.signatures)

    @cached_property
    def rounds(self) -> bool:
        return self.exactness in (Exactness.ROUNDED, Exactness.ASSUMED)


R, I, T = Kind.REAL, Kind.INTEGER, Kind.TRUTH  # noqa: E741
DIRECT, SWAPPED, CHAINED, NAMED, SPECIAL = Reading

# fmt: off
OPERATORS: dict[Op, Operator] = {
    Op.INPUT: Operator(
        {}, {(R,): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.VARIABLE, copy="input", rule="input"),
    Op.CONSTANT: Operator(
        {"Constant": SPECIAL}, {(R,): None, (I,): None, (T,): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.STORED, Meaning.NUMBER, copy="constant", rule="constant"),
    Op.LOOKUP: Operator(
        {"Gather": SPECIAL, "GatherElements": SPECIAL}, {(I, R): None, (I, I): None, (I, T): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="lookup", rule="lookup"),
    Op.DOT: Operator(
        dict.fromkeys(["MatMul", "Gemm", "com.microsoft.FusedMatMul", "com.microsoft.FusedGemm", "Sum", "ReduceSum",
                       "ReduceSumSquare", "ReduceMean"], SPECIAL), {(R, R): None},
        Exactness.ROUNDED, Sharing.NEVER, Overflow.POSSIBLE, Meaning.SUM, copy="dot", rule="dot"),
    Op.ADD: Operator(
        {"Add": DIRECT}, {(R, R, R): "@add({0}, {1})", (I, I, I): "@int_add({0}, {1})"},
        Exactness.ROUNDED, Sharing.UNLESS_FUSED, Overflow.POSSIBLE, Meaning.SUM, copy="add", rule="add"),
    Op.SUB: Operator(
        {"Sub": DIRECT}, {(R, R, R): "@sub({0}, {1})", (I, I, I): "@int_sub({0}, {1})"},
        Exactness.ROUNDED, Sharing.UNLESS_FUSED, Overflow.POSSIBLE, Meaning.OTHER, copy="subtract", rule=None),
    Op.MUL: Operator(
        {"Mul": DIRECT, "ai.onnx.ml.Scaler": SPECIAL},
        {(R, R, R): "@mul({0}, {1})", (I, I, I): "@int_mul({0}, {1})"},
        Exactness.ROUNDED, Sharing.NEVER, Overflow.POSSIBLE, Meaning.PRODUCT, copy="multiply", rule="mul"),
    Op.DIV: Operator(
        {"Div": DIRECT, "Reciprocal": SPECIAL}, {(R, R, R): "@div({0}, {1})"},
        Exactness.ROUNDED, Sharing.NEVER, Overflow.POSSIBLE, Meaning.OTHER, copy="unchanged", rule="div"),
    Op.SQRT: Operator(
        {"Sqrt": DIRECT}, {(R, R): "@sqrt({0})"},
        Exactness.ROUNDED, Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.OTHER, copy="unchanged", rule="sqrt"),
    Op.NEG: Operator(
        {"Neg": DIRECT}, {(R, R): "@neg({0})", (I, I): "@int_sub(@int_splat(0), {0})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.OTHER, copy="negative", rule=None),
    Op.ABS: Operator(
        {"Abs": DIRECT}, {(R, R): "@abs({0})", (I, I): "@int_abs({0})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.ACTIVATION, copy="absolute", rule=None),
    Op.MAX: Operator(
        {"Max": CHAINED} | dict.fromkeys(["Relu", "LeakyRelu", "PRelu", "Clip", "HardSigmoid", "HardSwish"], SPECIAL),
        {(R, R, R): "@max({0}, {1})", (I, I, I): "@int_max({0}, {1})"},
        Exactness.SELECTED, Sharing.ALWAYS, Overflow.NEVER, Meaning.ACTIVATION, copy="maximum", rule="max"),
    Op.MIN: Operator(
        {"Min": CHAINED, "Clip": SPECIAL}, {(R, R, R): "@min({0}, {1})", (I, I, I): "@int_min({0}, {1})"},
        Exactness.SELECTED, Sharing.ALWAYS, Overflow.NEVER, Meaning.ACTIVATION, copy="minimum", rule=None),
    Op.LESS: Operator(
        {"Less": DIRECT, "Greater": SWAPPED}, {(R, R, T): "@less({0}, {1})", (I, I, T): "@int_less({0}, {1})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="less", rule="less"),
    Op.LESS_EQUAL: Operator(  # false on NaN, so for reals it is not the negation of LESS
        {"LessOrEqual": DIRECT, "GreaterOrEqual": SWAPPED},
        {(R, R, T): "@less_equal({0}, {1})", (I, I, T): "@not(@int_less({1}, {0}))"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="less_equal", rule=None),
    Op.EQUAL: Operator(
        {"Equal": DIRECT},
        {(R, R, T): "@equal({0}, {1})", (I, I, T): "@int_equal({0}, {1})", (T, T, T): "@not(@xor({0}, {1}))"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="equal", rule=None),
    Op.NOT: Operator(
        {"Not": DIRECT}, {(T, T): "@not({0})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="negation", rule=None),
    Op.AND: Operator(
        {"And": DIRECT}, {(T, T, T): "@and({0}, {1})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="multiply", rule=None),
    Op.OR: Operator(
        {"Or": DIRECT}, {(T, T, T): "@or({0}, {1})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="maximum", rule=None),
    Op.XOR: Operator(
        {"Xor": DIRECT}, {(T, T, T): "@xor({0}, {1})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="unequal", rule=None),
    Op.WHERE: Operator(
        {"Where": DIRECT},
        {(T, R, R, R): "@select({0}, {1}, {2})", (T, I, I, I): "@int_select({0}, {1}, {2})",
         (T, T, T, T): "@or(@and({0}, {1}), @and(@not({0}), {2}))"},
        Exactness.SELECTED, Sharing.ALWAYS, Overflow.NEVER, Meaning.OTHER, copy="where", rule="where"),
    Op.CAST: Operator(
        {"Cast": SPECIAL},
        {(R, I): "@truncate({0})", (I, R): "@convert({0})", (T, I): "@int_of({0})", (T, R): "@convert(@int_of({0}))",
         (R, R): "{0}", (I, I): "{0}", (T, T): "{0}"},
        Exactness.ROUNDED, Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.OTHER, copy="cast", rule=None),
    Op.FLOOR: Operator(
        {"Floor": DIRECT}, {(R, R): "@floor({0})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="floor", rule=None),
    Op.CEIL: Operator(
        {"Ceil": DIRECT}, {(R, R): "@ceil({0})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="ceil", rule=None),
    Op.ROUND: Operator(
        {"Round": DIRECT}, {(R, R): "@round({0})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="round", rule=None),
    Op.TOP_BITS: Operator(
        {"BitShift": SPECIAL}, {(R, I): "@top_bits({0}, {data})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy="unchanged", rule="top_bits"),
    Op.FROM_TOP_BITS: Operator(
        {"BitCast": SPECIAL}, {(I, R): "@from_top_bits({0}, {data})"},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.STEP, copy="from_top_bits", rule="from_top_bits"),
    Op.SMOOTH: Operator(
        dict.fromkeys(["Tanh", "Exp", "Log", "Erf", "Softplus", "Sin", "Cos"], NAMED)
        | dict.fromkeys(["Pow", "Gelu", "com.microsoft.Gelu", "com.microsoft.BiasGelu", "com.microsoft.FastGelu",
                         "Elu", "Selu", "Celu", "Mish"], SPECIAL), {(R, R): None},
        Exactness.ASSUMED, Sharing.NEVER, Overflow.POSSIBLE, Meaning.ACTIVATION, copy="unchanged", rule="smooth"),
    Op.SIGMOID: Operator(
        {"Sigmoid": NAMED, "com.microsoft.QuickGelu": SPECIAL}, {(R, R): "@sigmoid({0})"},
        Exactness.ASSUMED, Sharing.NEVER, Overflow.POSSIBLE, Meaning.ACTIVATION, copy="unchanged", rule="smooth"),
    Op.NEAR: Operator(
        {"LayerNormalization": SPECIAL}, {(R, R, R): None},
        Exactness.ASSUMED, Sharing.NEVER, Overflow.POSSIBLE, Meaning.OTHER, copy="unchanged", rule="near"),

    **{op: Operator(
        {}, {(I, I, I): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.STEP, copy=None, rule=None)
       for op in (Op.QUOTIENT, Op.MODULO, Op.SHIFT_LEFT, Op.SHIFT_RIGHT, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR)},

    Op.WHOLE: Operator(
        {}, {(I,): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.NUMBER, copy=None, rule="whole"),
    Op.INT_ADD: Operator(
        {}, {(I, I, I): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.STEP, copy=None, rule="int_add"),
    Op.INT_MUL: Operator(
        {}, {(I, I, I): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.STEP, copy=None, rule="int_mul"),
    Op.INT_MAX: Operator(
        {}, {(I, I, I): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.STEP, copy=None, rule="int_max"),
    Op.TO_INTEGER: Operator(
        {}, {(R, I): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.STEP, copy=None, rule="to_integer"),
    Op.TO_REAL: Operator(
        {}, {(I, R): None},
        Exactness.ROUNDED, Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.STEP, copy=None, rule="to_real"),
    Op.FLUSH: Operator(
        {}, {(R, R): None},
        Exactness.ROUNDED, Sharing.ALWAYS, Overflow.NEVER, Meaning.IDENTITY, copy=None, rule="flush"),
    Op.PAIR: Operator(
        {}, {(R, R): None},
        Exactness.EXACT, Sharing.NEVER, Overflow.NEVER, Meaning.IDENTITY, copy=None, rule="pair"),
    Op.SQUARES: Operator(  # the dot that reads it checks for overflow
        {}, {(R, R): None},
        Exactness.ROUNDED, Sharing.NEVER, Overflow.NEVER, Meaning.OTHER, copy=None, rule="squares"),
    Op.COORDINATE: Operator(
        {}, {(R,): None},
        Exactness.EXACT, Sharing.ALWAYS, Overflow.NEVER, Meaning.OTHER, copy=None, rule=None),
    Op.SQUARE: Operator(
        {}, {(R,): None},
        Exactness.ROUNDED, Sharing.NEVER, Overflow.POSSIBLE, Meaning.OTHER, copy=None, rule=None),
}
# fmt: on

# An integer model imports these, besides the operators that move elements. Those with a row of their own are read as
# in any graph.
INTEGER_IMPORTS: dict[str, tuple[Op, Reading]] = {
    name: (op, reading)
    for op, row in OPERATORS.items()
    for name, reading in row.imports.items()
    if name in ("Constant", "Gather", "GatherElements", "Cast", "Clip")
    or (reading in (DIRECT, SWAPPED, CHAINED) and any(R not in signature for signature in row.signatures))
} | {
    "Div": (Op.QUOTIENT, DIRECT),
    "Mod": (Op.MODULO, SPECIAL),
    "BitShift": (Op.SHIFT_RIGHT, SPECIAL),
    "BitwiseAnd": (Op.BIT_AND, DIRECT),
    "BitwiseOr": (Op.BIT_OR, DIRECT),
    "BitwiseXor": (Op.BIT_XOR, DIRECT),
    "Relu": (Op.MAX, SPECIAL),
    "Sign": (Op.MAX, SPECIAL),
}


def row_of(op: Op) -> Operator:
    try:
        return OPERATORS[op]
    except KeyError:
        raise OutOfReachError(f"the operator {op} has no row in the table") from None


def result_kinds(op: Op, operands: Signature) -> list[Kind]:
    """What the operator can make of operands of these kinds."""
    if not (kinds := [signature[-1] for signature in row_of(op).signatures if signature[:-1] == operands]):
        raise OutOfReachError(f"it does not take ({', '.join(kind.name.lower() for kind in operands)})")
    return kinds
