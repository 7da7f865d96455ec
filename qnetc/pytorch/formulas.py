"""Elementary functions in the operators that onnxruntime has in float32 and float64, right over the whole line.

Each is good to a few ulps, overflows only where its value does, and treats infinities and NaN as PyTorch does. They
become part of the host, and are not proved.
"""

import math
from collections.abc import Callable

import onnxscript
from onnxscript import opset18 as op
from onnxscript.function_libs.torch_lib.tensor_typing import TFloat

from qnetc.pytorch.reals import Condition, Real, where

Function = Callable[[Real], Real]
SIGMOID_IN = "qnetc.sigmoid_in"  # marks the last node of a sigmoid, and holds its dtype

# They add up to π within 1e-36. The first two are short, so that their products with a small half-integer are exact.
_PI_PARTS = (3.14159265346825122833, 1.21542010126079319532e-10, 4.04453249759190126308e-21)
_FEW_TURNS = 64  # beyond it, onnxruntime reduces a float64 angle with all its digits
_HUGE = 2.0**28  # beyond it, x² ± 1 is x² in float64


def exp(x: Real) -> Real:
    return x.apply("Exp")


def log(x: Real) -> Real:
    return x.apply("Log")


def sqrt(x: Real) -> Real:
    return x.apply("Sqrt")


def log1p(u: Real) -> Real:
    """With w = 1 + u rounded, log(w) u / (w - 1) undoes that rounding."""
    w = 1 + u
    return where(op.Or(w.equals(1), w.equals(math.inf)), u, log(w) * (u / (w - 1)))


def expm1_below_zero(x: Real) -> Real:
    """exp(x) - 1 is 2t / (1 - t) with t = tanh(x/2), and nothing cancels while t is negative."""
    t = (x * 0.5).apply("Tanh")
    return (t + t) / (1 - t)


def is_negative(x: Real) -> Condition:
    """The sign bit: 1/x tells -0 from 0."""
    return x + 1 / x < 0


def with_sign_of(x: Real, size: Real) -> Real:
    return size * where(is_negative(x), -1, x.like(1))


def sigmoid(x: Real) -> Real:
    """onnxruntime's own is good only to about an ulp of 1, and is exactly 0 from -18 down."""
    y = (1 + exp(-x)).apply("Reciprocal")
    y.value.producer().meta[SIGMOID_IN] = x.dtype
    return y


def softplus(x: Real) -> Real:
    return x.apply("Max", 0) + log1p(exp(-abs(x))) if x.is_double else x.apply("Softplus")


def elu(x: Real, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Real:
    """onnxruntime's own subtracts 1 from exp(x), and so has no digits near 0."""
    return x.apply("Max", 0) * scale + expm1_below_zero(x.apply("Min", 0) * input_scale) * (alpha * scale)


def leaky_relu(x: Real, negative_slope: float = 0.01) -> Real:
    return where(x > 0, x, x * negative_slope)


def hardsigmoid(x: Real) -> Real:
    return (x + 3).apply("Clip", 0, 6) / 6


def gelu_by_tanh(x: Real) -> Real:
    """(1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel."""
    return x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x))


def distance(a: Real, b: Real) -> Real:
    """It is 0 between equal infinities, whose difference is NaN."""
    return where(a.equals(b), 0, abs(a - b))


def logaddexp2(a: Real, b: Real) -> Real:
    return a.apply("Max", b) + log1p(a.like(2).apply("Pow", -distance(a, b))) / math.log(2)


def logsumexp(x: Real, axes: list[int], keepdim: bool) -> Real:
    """The largest term is taken out first, unless it is infinite."""
    top = Real(op.ReduceMax(x.value, axes, keepdims=True), x.dtype)
    top = where(abs(top) < math.inf, top, x.like(0))
    y = top + log(Real(op.ReduceSum(exp(x - top).value, axes, keepdims=True), x.dtype))
    return y if keepdim else Real(op.Squeeze(y.value, axes or None), x.dtype)


def logcumsumexp(x: Real) -> Real:
    """Along the first axis. No one shift suits all partial sums, so each is kept as exp(top) (1 + rest)."""
    top, rest = _partial_sums(x.value, op.Expand(x.like(0).value, op.Shape(x.value)))
    return Real(top, x.dtype) + log1p(Real(rest, x.dtype))


@onnxscript.script(onnxscript.values.Opset("qnetc.formulas", 1), default_opset=op)
def _partial_sums(top: TFloat, rest: TFloat) -> tuple[TFloat, TFloat]:
    """Each round adds to every sum the one `shift` places before it, and so doubles the terms that it holds."""
    start = op.Constant(value_ints=[0])
    shift = op.Constant(value_ints=[1])
    length = op.Shape(top, end=1)
    is_short = op.Squeeze(shift < length)
    while is_short:
        early_top = op.Slice(top, start, -shift)
        late_top = op.Slice(top, shift, length)
        early_rest = op.Slice(rest, start, -shift)
        late_rest = op.Slice(rest, shift, length)
        share = op.Where(early_top == late_top, op.CastLike(1, top), op.Exp(-op.Abs(early_top - late_top)))
        under_early = early_rest + (late_rest + 1) * share
        under_late = late_rest + (early_rest + 1) * share
        rest = op.Concat(op.Slice(rest, start, shift), op.Where(early_top > late_top, under_early, under_late), axis=0)
        top = op.Concat(op.Slice(top, start, shift), op.Max(early_top, late_top), axis=0)
        shift = shift + shift
        is_short = op.Squeeze(shift < length)
    return top, rest


def _half_exp(size: Real) -> Real:
    """exp(size) / 2 is still finite where exp(size) is not."""
    root = exp(size * 0.5)
    return root * 0.5 * root


def cosh(x: Real) -> Real:
    half = _half_exp(abs(x))
    return half + 0.25 / half


def sinh(x: Real) -> Real:
    return x.apply("Tanh") * cosh(x)


def asinh(x: Real) -> Real:
    size = abs(x)
    near = log1p(size + size * size / (1 + sqrt(1 + size * size)))
    return with_sign_of(x, where(size > _HUGE, log(size) + math.log(2), near))


def acosh(x: Real) -> Real:
    t = x - 1
    return where(x > _HUGE, log(x) + math.log(2), log1p(t + sqrt(t) * sqrt(x + 1)))


def atanh(x: Real) -> Real:
    size = abs(x)
    return with_sign_of(x, 0.5 * log1p((size + size) / (1 - size)))


def _alternating(whole: Real) -> Real:
    """(-1) to that power."""
    half = whole * 0.5
    return 1 - 4 * (half - half.apply("Floor"))


def _less_half_turns(x: Real, count: Real) -> Real:
    for part in _PI_PARTS:
        x = x - count * part
    return x


def sin(x: Real) -> Real:
    """In float64, onnxruntime's own has no digits near its first zeros but 0, so the angle is moved there."""
    count = where(abs(x) < _FEW_TURNS, (x / math.pi).apply("Round"), x.like(0))
    return _alternating(count) * _less_half_turns(x, count).apply("Sin")


def cos(x: Real) -> Real:
    """cos(x) = (-1)^k sin(x - (k - 1/2) π), which `sin` explains."""
    count, size = (x / math.pi + 0.5).apply("Round"), abs(x)
    moved = _alternating(count) * _less_half_turns(x, count - 0.5).apply("Sin")
    return where(op.And(size > 1, size < _FEW_TURNS), moved, x.apply("Cos"))


def sinc(x: Real) -> Real:
    """The whole part of x is removed exactly, before π rounds it."""
    whole = x.apply("Round")
    wave = _alternating(whole) * ((x - whole) * math.pi).apply("Sin")
    return where(abs(x) < 1e-9, 1, wave / math.pi / x)


def asin(x: Real, atan: Function) -> Real:
    return atan(x / sqrt((1 - x) * (1 + x)))


def acos(x: Real, atan: Function) -> Real:
    return 2 * atan(sqrt((1 - x) / (1 + x)))


def atan2(y: Real, x: Real, atan: Function) -> Real:
    """The slopes 0/0 and inf/inf count as 0 and 1."""
    rise, run = abs(y), abs(x)
    angle = atan(where(rise.equals(run), rise.apply("Sign"), rise / run))
    return with_sign_of(y, where(is_negative(x), math.pi - angle, angle))


def hypot(a: Real, b: Real) -> Real:
    """No square is taken of either side, since it may leave the range."""
    a, b = abs(a), abs(b)
    longer = a.apply("Max", b)
    ratio = where(a.equals(b), 1, a.apply("Min", b) / longer)
    return where(op.Or(a.equals(math.inf), b.equals(math.inf)), math.inf, longer * sqrt(1 + ratio * ratio))


def _truncated_rest(a: Real, b: Real) -> tuple[Real, Condition]:
    """C's fmod, which is exact, and whether its sign is opposite to that of b."""
    rest = a.apply("Mod", b, fmod=1)
    return rest, rest.apply("Sign") * b < 0


def remainder(a: Real, b: Real) -> Real:
    """a - floor(a/b) b would lose a digit for each one of the quotient."""
    rest, is_opposite = _truncated_rest(a, b)
    return where(is_opposite, rest + b, rest)


def floor_divide(a: Real, b: Real) -> Real:
    """a/b may round up to a whole number, as 1/0.1 does."""
    rest, is_opposite = _truncated_rest(a, b)
    quotient = ((a - rest) / b).apply("Round")
    return where(b.equals(0), a / b, where(is_opposite, quotient - 1, quotient))


def logit(x: Real, eps: float | None = None) -> Real:
    if eps is not None and eps >= 0:
        x = where(x < eps, eps, where(x > 1 - eps, 1 - eps, x))
    return log(x / (1 - x))


def xlogy(x: Real, y: Real) -> Real:
    return where(op.And(x.equals(0), op.Not(y.is_nan())), 0, x * log(y))


def round_to_decimals(x: Real, decimals: int = 0) -> Real:
    """The power of ten is whole, and so exact."""
    scale = 10.0 ** abs(decimals)
    return (x * scale).apply("Round") / scale if decimals >= 0 else (x / scale).apply("Round") * scale


def clamp(x: Real, min: float | None = None, max: float | None = None) -> Real:
    """Clip takes the largest float for a missing bound, and so makes an infinity finite."""
    if min is not None and max is not None:
        return x.apply("Clip", min, max)
    if max is not None:
        return x.apply("Min", max)
    return x.apply("Identity") if min is None else x.apply("Max", min)


def ignoring_nan(op_type: str, a: Real, b: Real) -> Real:
    return where(a.is_nan(), b, where(b.is_nan(), a, a.apply(op_type, b)))
