"""Activations, and the ONNX operators that stand for several instructions."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from qnetc.core.program import layout
from qnetc.core.program.accuracy import MOMENT_ERROR, QUOTIENT_ERROR, Smooth, accuracy_of
from qnetc.core.program.emitter import Emitter
from qnetc.core.program.layout import Tensor
from qnetc.core.program.matrices import matrix_product
from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError

_GELUS = {b"none": Smooth("Gelu"), b"tanh": Smooth("GeluTanh")}
_LEAKY_SLOPE, _QUICK_GELU_SLOPE = float(np.float32(0.01)), float(np.float32(1.702))  # the defaults, which are float32
_SELU_ALPHA, _SELU_GAMMA = 1.67326319217681884765625, 1.05070102214813232421875
_MOST_NORMALIZED = 2**14
_FUSED_ATTRIBUTES = {
    "Relu": (), "LeakyRelu": ("alpha",), "Elu": ("alpha",), "Selu": ("alpha", "gamma"),
    "HardSigmoid": ("alpha", "beta"),
}  # fmt: skip


def smooth(emitter: Emitter, function: Smooth, *operands: Tensor) -> Tensor:
    accuracy_of(function, emitter.format.name)
    return emitter.each(Op.SIGMOID if function.name == "Sigmoid" else Op.SMOOTH, *operands, data=function)


def gelu(emitter: Emitter, x: Tensor, approximate: bytes = b"none") -> Tensor:
    if approximate not in _GELUS:
        raise OutOfReachError("its approximation is not known")
    return smooth(emitter, _GELUS[approximate], x)


def relu(emitter: Emitter, x: Tensor) -> Tensor:
    return emitter.each(Op.MAX, x, Tensor(np.zeros((), emitter.dtype(x)), stored=True))


def leaky_relu(emitter: Emitter, x: Tensor, alpha: float = _LEAKY_SLOPE) -> Tensor:
    return prelu(emitter, x, emitter.reals(alpha))


def prelu(emitter: Emitter, x: Tensor, slopes: Tensor) -> Tensor:
    """Rounding keeps order, so fl(αx) lies on the same side of x as αx does."""
    if not slopes.stored or not np.isfinite(slopes.array).all():
        raise OutOfReachError("its slopes must be finite constants")
    x = emitter.references(x)
    dtype = emitter.result_type(Op.MAX, [x, slopes])
    arrays, batch = layout.broadcast([x, emitter.each(Op.MUL, slopes, x), slopes])
    elements = zip(*(array.ravel().tolist() for array in arrays), strict=True)
    results = [emitter.emit(Op.MAX if slope <= 1 else Op.MIN, (own, scaled), dtype) for own, scaled, slope in elements]
    return Tensor(np.array(results, int).reshape(arrays[0].shape), batch)


def _exponential_unit(emitter: Emitter, x: Tensor, exponent: Tensor, alpha: float) -> Tensor:
    """max(x, 0) + α·(exp(min(exponent, 0)) - 1). Where one term is 0, a run that selects the other is one of these."""
    if not 2**-30 < alpha < 2**30:
        raise OutOfReachError("its alpha must be positive, and not extreme")
    below = smooth(emitter, Smooth("Elu"), emitter.each(Op.MIN, exponent, emitter.reals(0)))
    return emitter.each(Op.ADD, relu(emitter, x), emitter.each(Op.MUL, emitter.reals(alpha), below))


def elu(emitter: Emitter, x: Tensor, alpha: float = 1.0) -> Tensor:
    return _exponential_unit(emitter, x, x, alpha)


def celu(emitter: Emitter, x: Tensor, alpha: float = 1.0) -> Tensor:
    return _exponential_unit(emitter, x, emitter.each(Op.DIV, x, emitter.reals(alpha)), alpha)


def selu(emitter: Emitter, x: Tensor, alpha: float = _SELU_ALPHA, gamma: float = _SELU_GAMMA) -> Tensor:
    """A runtime may round γα first. That is measured as part of the error of exp(x) - 1."""
    if not 2**-30 < gamma < 2**30:
        raise OutOfReachError("its gamma must be positive, and not extreme")
    return emitter.each(Op.MUL, emitter.reals(gamma), elu(emitter, x, alpha))


def mish(emitter: Emitter, x: Tensor) -> Tensor:
    return emitter.each(Op.MUL, x, smooth(emitter, Smooth("Tanh"), smooth(emitter, Smooth("Softplus"), x)))


def hard_sigmoid(emitter: Emitter, x: Tensor, alpha: float = float(np.float32(0.2)), beta: float = 0.5) -> Tensor:
    line = emitter.each(Op.ADD, emitter.each(Op.MUL, emitter.reals(alpha), x), emitter.reals(beta))
    return relu(emitter, emitter.each(Op.MIN, line, emitter.reals(1)))


def hard_swish(emitter: Emitter, x: Tensor) -> Tensor:
    return emitter.each(Op.MUL, x, hard_sigmoid(emitter, x, float(np.float32(1 / 6))))


ACTIVATIONS: dict[str, Callable[..., Tensor]] = {
    "Relu": relu, "LeakyRelu": leaky_relu, "PRelu": prelu, "Elu": elu, "Celu": celu, "Selu": selu, "Gelu": gelu,
    "Mish": mish, "HardSigmoid": hard_sigmoid, "HardSwish": hard_swish,
}  # fmt: skip


def layer_normalization(
    emitter: Emitter,
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    axis: int = -1,
    epsilon: float = float(np.float32(1e-5)),
    stash_type: int = 1,
) -> Tensor:
    """Two passes, with a NEAR after each step that a runtime takes in its own way, so its run is one of these.

    Let a = (n + 4)·MOMENT_ERROR ≥ 4(n + 4)·unit, which is under 1/250, and s = mean(x²) + ε. The runtime's mean and
    variance are within a·√s and a·s of the true ones. Our mean is within a·√s/4. Our variance is about the runtime's
    mean, which adds a²·s, and it rounds by a·s/4. So each pair is within 1.3a of its scale, and 1.5a also covers the
    rounding of that scale, and all underflow, since ε is far above it. Our quotient meets two roundings.

    The scale is held as 4n·s, so where that is finite, no sum or square of the runtime overflows.
    """
    x = emitter.references(x)
    first = range(x.array.ndim)[axis]
    axes = [x.other_axis(k) for k in range(first, x.array.ndim)]
    n = math.prod(x.array.shape[first:])
    if emitter.result_type(Op.DOT, [x]) != np.float32 or stash_type != 1:
        raise OutOfReachError("its accuracy has been measured only in float32")
    if not 1e-25 <= epsilon <= 1e25 or not 0 < n <= _MOST_NORMALIZED:
        raise OutOfReachError(f"it needs an epsilon from 1e-25 to 1e25, and 1 to {_MOST_NORMALIZED:,} numbers")

    def total(terms: Tensor, weight: float) -> Tensor:
        weights = [float(np.float32(weight))] * n
        sums = [emitter.dot(row, weights, emitter.real) for row in terms.array.reshape(-1, n).tolist()]
        return Tensor(np.array(sums, int).reshape(*x.array.shape[:first], *[1] * len(axes)), x.batch)

    share, each = 1.5 * (n + 4) * MOMENT_ERROR, emitter.each
    size = each(Op.ADD, total(each(Op.MUL, x, x), 4), emitter.reals(4 * n * epsilon))
    mean = each(Op.NEAR, total(x, 1 / n), each(Op.SQRT, size), data=share / math.sqrt(4 * n))
    centred = each(Op.SUB, x, mean)
    variance = each(Op.ADD, total(each(Op.MUL, centred, centred), 1 / n), emitter.reals(epsilon))
    quotient = each(Op.DIV, centred, each(Op.SQRT, each(Op.NEAR, variance, size, data=share / (4 * n))))
    scaled = each(Op.MUL, each(Op.NEAR, quotient, quotient, data=1.5 * QUOTIENT_ERROR), scale)
    if any(own is not None and own.array.shape != x.array.shape[first:] for own in (scale, bias)):
        raise OutOfReachError("its scale and bias must have the shape of the axes that it normalizes")
    return scaled if bias is None else each(Op.ADD, scaled, bias)


def power(emitter: Emitter, x: Tensor, exponents: Tensor) -> Tensor:
    """Not even a square is a plain product: onnxruntime calls `pow` when a batch has a single element."""
    stated = exponents.array
    if not exponents.stored or not np.isfinite(stated).all():
        raise OutOfReachError("its exponent must be a finite constant")
    if stated.dtype.kind not in "fi" or (stated.astype(emitter.real).astype(object) != stated.astype(object)).any():
        raise OutOfReachError(f"its exponent is no {emitter.real} number")
    x = emitter.references(x)
    dtype = emitter.result_type(Op.SMOOTH, [x])
    (bases, stated), batch = layout.broadcast([x, exponents])
    pairs = zip(bases.ravel().tolist(), stated.ravel().tolist(), strict=True)
    powers = [emitter.emit(Op.SMOOTH, (base,), dtype, Smooth("Pow", float(exponent))) for base, exponent in pairs]
    return Tensor(np.array(powers, int).reshape(bases.shape), batch)


def scaler(emitter: Emitter, x: Tensor, offset: Sequence[float] = (), scale: Sequence[float] = ()) -> Tensor:
    """(x - offset)·scale. The result is float32 whatever x is, and onnxruntime counts features along axis 1."""
    if emitter.real != np.float32 or x.array.ndim != 2:
        raise OutOfReachError("it must scale a float32 matrix")
    if len(offset) != len(scale) or len(scale) not in (1, x.array.shape[1]):
        raise OutOfReachError("it needs one offset and one scale, or one of each for every column")
    return emitter.each(Op.MUL, emitter.each(Op.SUB, x, emitter.reals(offset)), emitter.reals(scale))


def fused(emitter: Emitter, name: str, given: list[Any], attributes: dict[str, Any]) -> Tensor:
    """What onnxruntime's optimizer makes of several standard operators."""
    match name:
        case "Gelu" | "BiasGelu" | "FastGelu":
            x = reduce(partial(emitter.each, Op.ADD), filter(None, given))
            return gelu(emitter, x, b"tanh" if name == "FastGelu" else b"none")
        case "QuickGelu":
            scaled = emitter.each(Op.MUL, emitter.reals(attributes.get("alpha", _QUICK_GELU_SLOPE)), *given)
            return emitter.each(Op.MUL, *given, smooth(emitter, Smooth("Sigmoid"), scaled))
        case "FusedMatMul":
            ranks = {x.array.ndim for n, x in zip("AB", given, strict=True) if attributes.get(f"trans{n}")}
            if ranks - {2} or attributes.get("transBatchA") or attributes.get("transBatchB"):
                raise OutOfReachError("only a matrix may be transposed")
            return matrix_product(emitter, *given, **attributes)
        case "FusedGemm":
            product, activation = matrix_product(emitter, *given, **attributes), attributes["activation"].decode()
            if activation in _FUSED_ATTRIBUTES:
                own = [attributes[f"activation_{key}"] for key in _FUSED_ATTRIBUTES[activation]]
                return ACTIVATIONS[activation](emitter, product, *own)
            if activation in ("Sigmoid", "Tanh", "Softplus"):
                return smooth(emitter, Smooth(activation), product)
            raise OutOfReachError(f"its activation {activation} is not modelled")
    raise OutOfReachError("qnetc does not model it")
