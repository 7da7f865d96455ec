"""The proof of a special run: the graph as it was written, on intervals that know of NaN and the infinities.

Invariant: in every run that keeps the proof's assumptions, each instruction's value is in its span. Wherever that
is not plain to see, the span is everything. So nothing is assumed of a `Cast` of NaN, of an integer that overflows,
or of a matrix product; a guard must make them harmless.
"""

import math
import operator
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from qnetc.core.numerics.formats import UP, Format
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import fraction
from qnetc.core.program import bits
from qnetc.core.program.accuracy import Accuracy, accuracy_of
from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import Instruction, ScalarProgram
from qnetc.core.targets.special import SpecialRun

ASSUMPTION = "Max, Min, Clip and Relu give NaN for NaN"


class FloatSpan(NamedTuple):
    """The numbers from `low` to `high`, none if these are reversed, and perhaps NaN. A truth value is 0 or 1."""

    low: float | Fraction
    high: float | Fraction
    nan: bool = False

    @property
    def is_empty(self) -> bool:
        return self.low > self.high

    @property
    def is_finite(self) -> bool:
        return not self.nan and -math.inf < self.low <= self.high < math.inf

    @property
    def is_infinity(self) -> bool:
        return not self.nan and self.low == self.high and math.isinf(self.low)


ONLY_NAN, ANY_REAL = FloatSpan(math.inf, -math.inf, True), FloatSpan(-math.inf, math.inf, True)
_OPERATIONS: dict[Op, Callable[..., Any]] = {
    Op.ADD: operator.add, Op.SUB: operator.sub, Op.MUL: operator.mul, Op.DIV: operator.truediv,
    Op.NOT: lambda a: 1 - a, Op.AND: min, Op.OR: max, Op.XOR: operator.xor,
}  # fmt: skip
_STEPS: dict[Op, Callable[[Fraction], int]] = {Op.FLOOR: math.floor, Op.CEIL: math.ceil, Op.ROUND: round}
_INCREASING = {"Log": arb.log, "Exp": arb.exp}
_PASSING_NAN = (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.SQRT, *_STEPS)


def error_on(
    run: SpecialRun, program: ScalarProgram, format: Format, x: FloatSpan | None = None, cut: Collection[int] = ()
) -> float:
    """A bound on the error, which is 0 for the right NaN or infinity. Raises OutOfReachError.

    The run is one of the input. Or else the input lies in `x`, and the run is one of the instructions `cut`.
    """
    span = ONLY_NAN if math.isnan(run.low) else FloatSpan(run.low, run.high)
    where = f"at {run.low:.9g}" if not run.low < run.high else f"from {run.low:.9g} to {run.high:.9g}"
    try:
        y = output_on(x or span, program, format, dict.fromkeys(cut, span))
    except OutOfReachError as error:
        raise OutOfReachError(f"{where}, {error}") from None
    if math.isfinite(run.value) and y.is_finite:
        low, high = format.nearest(Fraction(y.low)), format.nearest(Fraction(y.high))  # an output is rounded
        return math.nextafter((max(high - run.value, run.value - low) + run.doubt) * UP, math.inf)
    if y == ONLY_NAN if math.isnan(run.value) else y.is_infinity and y.low == run.value:
        return 0.0
    raise OutOfReachError(f"{where}, the output could not be shown to be {run.value:.9g}")


def never_fails(x: FloatSpan, program: ScalarProgram, format: Format, sure: Collection[int]) -> bool:
    """Whether every index stays in its table, given that those of the instructions `sure` do."""
    reads = {n: own.dtype for n in sure if (own := program.instructions[n]).op is Op.LOOKUP and own.dtype.kind != "b"}
    try:
        output_on(x, program, format, {n: ANY_REAL if own.kind == "f" else _any_of(own) for n, own in reads.items()})
    except OutOfReachError:
        return False
    return True


def output_on(
    x: FloatSpan, program: ScalarProgram, format: Format, known: Mapping[int, FloatSpan] | None = None
) -> FloatSpan:
    """`known` holds the spans of some instructions. Raises OutOfReachError if a run may fail."""
    spans = _Spans(program, format, x)
    for n, instruction in enumerate(program.instructions):
        spans.values.append(known[n]) if known and n in known else spans.append(instruction)
    if not all(spans.values[n].is_finite for n in program.matrix_operands):  # it may meet a zero weight
        raise OutOfReachError("a matrix product may read a value that is not finite")
    if any(spans.values[n].low == -math.inf or spans.values[n].high == math.inf for n in program.open_clips):
        raise OutOfReachError("a Clip that leaves out an end may give an infinity, or the largest float")
    (output,) = program.outputs
    return spans.values[output]


def _hull(*spans: FloatSpan) -> FloatSpan:
    return FloatSpan(min(s.low for s in spans), max(s.high for s in spans), any(s.nan for s in spans))


def _negated(a: FloatSpan) -> FloatSpan:
    return FloatSpan(-a.high, -a.low, a.nan)


def _any_of(integer: np.dtype) -> FloatSpan:
    return FloatSpan(np.iinfo(integer).min, np.iinfo(integer).max)


def _truth(may_hold: bool, may_fail: bool) -> FloatSpan:
    return FloatSpan(int(not may_fail), int(may_hold))


class _Spans:
    """Rounding is monotone, so it is applied to the ends. A product may be fused into a sum, and so its span holds
    it unrounded too."""

    def __init__(self, program: ScalarProgram, format: Format, x: FloatSpan) -> None:
        self._program, self._format, self._x = program, format, x
        self.values: list[FloatSpan] = []

    def append(self, instruction: Instruction) -> None:
        if instruction.dtype.kind == "f" and instruction.dtype.type is not self._format.dtype:
            raise OutOfReachError(f"the graph works in {instruction.dtype}")
        args = [self.values[a] for a in instruction.args]
        reads_reals = any(self._program.instructions[a].dtype.kind == "f" for a in instruction.args)
        if (span := self._exact(instruction, args)) is None:
            rule = self._of_reals if reads_reals else self._of_integers
            span = rule(instruction, args)
        if instruction.dtype.kind == "i" and not -(2**31) <= span.low <= span.high < 2**31:
            span = _any_of(instruction.dtype)
        self.values.append(span)

    def _exact(self, instruction: Instruction, args: list[FloatSpan]) -> FloatSpan | None:
        """The operators that work alike on every kind."""
        a, b = (*args, ANY_REAL, ANY_REAL)[:2]
        may_be_nan, may_be_numbers = a.nan or b.nan, not (a.is_empty or b.is_empty)
        match instruction.op:
            case Op.INPUT:
                return self._x
            case Op.CONSTANT:
                return self._stored(np.array([instruction.data], instruction.dtype))
            case Op.LOOKUP:
                table = self._program.tables[instruction.data]
                if a.low < 0 or a.high >= len(table):
                    raise OutOfReachError("an index may leave its table")
                return self._stored(table[int(a.low) : int(a.high) + 1])
            case Op.WHERE:
                return _hull(*args[1:2] * int(a.high), *args[2:] * int(1 - a.low))
            case Op.NEG:
                return _negated(a)
            case Op.ABS:
                return a if a.is_empty else FloatSpan(max(a.low, -a.high, 0), max(a.high, -a.low), a.nan)
            case Op.MAX | Op.MIN:
                pick = max if instruction.op is Op.MAX else min
                return FloatSpan(pick(a.low, b.low), pick(a.high, b.high), may_be_nan) if may_be_numbers else ONLY_NAN
            case Op.LESS:
                return _truth(may_be_numbers and a.low < b.high, may_be_nan or a.high >= b.low)
            case Op.LESS_EQUAL:
                return _truth(may_be_numbers and a.low <= b.high, may_be_nan or a.high > b.low)
            case Op.EQUAL:
                may_meet = may_be_numbers and a.low <= b.high and b.low <= a.high
                return _truth(may_meet, may_be_nan or not a.low == a.high == b.low == b.high)
        return None

    def _stored(self, entries: np.ndarray) -> FloatSpan:
        numbers = entries[entries == entries]
        if not len(numbers):
            return ONLY_NAN
        span = FloatSpan(numbers.min().item(), numbers.max().item(), len(numbers) < len(entries))
        return self._flushed(span) if entries.dtype.kind == "f" else span

    def _flushed(self, a: FloatSpan) -> FloatSpan:
        tiny = self._format.tiny
        return FloatSpan(0.0 if 0 < a.low < tiny else a.low, 0.0 if -tiny < a.high < 0 else a.high, a.nan)

    def _rounded(self, low: Fraction, high: Fraction) -> FloatSpan:
        """Flushing comes first, since a result just below `tiny` may be flushed though it would round up to it."""
        if max(-low, high) > self._format.largest:
            return ANY_REAL
        flushed = self._flushed(FloatSpan(low, high))
        return FloatSpan(self._format.nearest(Fraction(flushed.low)), self._format.nearest(Fraction(flushed.high)))

    def _saturated(self, total: Fraction) -> Fraction:
        """A sum that passes the largest float by less than half an ulp is rounded to it, as x - 1 is at the end."""
        largest, ulp = Fraction(self._format.largest), Fraction(float(self._format.ulp(self._format.largest)))
        return max(-largest, min(total, largest)) if abs(total) < largest + ulp / 2 else total

    def _of_integers(self, instruction: Instruction, args: list[FloatSpan]) -> FloatSpan:
        """Each of these takes its extremes at the ends of its operands."""
        if instruction.op is Op.CAST:
            (a,) = args
            return self._rounded(Fraction(a.low), Fraction(a.high)) if instruction.dtype.kind == "f" else a
        if instruction.op is Op.FROM_TOP_BITS:
            low, high = bits.floats_between(self._format, args[0].low, args[0].high, instruction.data)
            return FloatSpan(float(low), float(high)) if low <= high else ANY_REAL
        if instruction.op not in _OPERATIONS:
            raise OutOfReachError(f"the operator {instruction.op} has no rule for special values")
        corners = product(*((int(a.low), int(a.high)) for a in args))
        results = [_OPERATIONS[instruction.op](*corner) for corner in corners]
        return FloatSpan(min(results), max(results))

    def _of_reals(self, instruction: Instruction, args: list[FloatSpan]) -> FloatSpan:
        op, args = instruction.op, [self._flushed(a) for a in args]
        if op is Op.CAST and instruction.dtype.kind != "f":
            (a,) = args
            return FloatSpan(math.trunc(a.low), math.trunc(a.high)) if a.is_finite else _any_of(instruction.dtype)
        if op is Op.TOP_BITS:
            (a,), format = args, self._format
            rounded = self._rounded(Fraction(a.low), Fraction(a.high)) if a.is_finite else ANY_REAL
            rounded = rounded if rounded.is_finite else FloatSpan(0.0, 0.0)  # zero may have any top bits
            first, last = bits.top_bits_between(format, rounded.low, rounded.high, instruction.data)
            return FloatSpan(int(first), int(last))
        if op in _PASSING_NAN and ONLY_NAN in args:
            return ONLY_NAN
        if op is Op.SUB:
            op, args = Op.ADD, [args[0], _negated(args[1])]
        if op is Op.ADD and all(a.is_finite or a.is_infinity for a in args) and any(a.is_infinity for a in args):
            total = sum(a.low for a in args if a.is_infinity)
            return ONLY_NAN if math.isnan(total) else FloatSpan(total, total)
        if not all(a.is_finite for a in args):
            return ANY_REAL
        ends = [(Fraction(a.low), Fraction(a.high)) for a in args]
        if op in (Op.ADD, Op.MUL) or op is Op.DIV and not args[1].low <= 0 <= args[1].high:
            results = [_OPERATIONS[op](*corner) for corner in product(*ends)]
            results = list(map(self._saturated, results)) if op is Op.ADD else results
            rounded = self._rounded(min(results), max(results))
            return _hull(rounded, FloatSpan(min(results), max(results))) if op is Op.MUL else rounded
        if op in _STEPS:
            return self._rounded(*(Fraction(_STEPS[op](end)) for end in ends[0]))
        if op is Op.SQRT and args[0].low >= 0:
            return self._rounded(*_increasing(arb.sqrt, *ends[0], Accuracy(0)))
        if op is Op.SMOOTH and instruction.data.name in _INCREASING:
            accuracy = accuracy_of(instruction.data, self._format.name)
            if accuracy.low <= args[0].low and args[0].high <= accuracy.high:
                return self._rounded(*_increasing(_INCREASING[instruction.data.name], *ends[0], accuracy))
        return args[0] if op is Op.CAST else ANY_REAL


def _increasing(f: Callable[[arb], arb], low: Fraction, high: Fraction, error: Accuracy) -> tuple[Fraction, Fraction]:
    """y ± (absolute + relative·|y|) increases with y too."""
    with precision(128):
        first, last = (f(arb(fmpq(end.numerator, end.denominator))) for end in (low, high))
        least = (first - error.absolute - error.relative * abs(first)).lower()
        most = (last + error.absolute + error.relative * abs(last)).upper()
        return fraction(least.fmpq()), fraction(most.fmpq())
