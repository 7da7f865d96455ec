"""Activations, and the ONNX operators that stand for several instructions."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from qnetc.core.program import layout
from qnetc.core.program.accuracy import Smooth, accuracy_of
from qnetc.core.program.emitter import Emitter
from qnetc.core.program.layout import Tensor
from qnetc.core.program.matrices import matrix_product
from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError

_GELUS = {b"none": Smooth("Gelu"), b"tanh": Smooth("GeluTanh")}
_LEAKY_SLOPE, _QUICK_GELU_SLOPE = float(np.float32(0.01)), float(np.float32(1.702))  # the defaults, which are float32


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
    """Rounding keeps order, so fl(αx) lies on the same side of x as αx does."""
    return emitter.each(Op.MAX if alpha <= 1 else Op.MIN, x, emitter.each(Op.MUL, emitter.reals(alpha), x))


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
            if activation == "LeakyRelu":
                return leaky_relu(emitter, product, attributes["activation_alpha"])
            if activation == "Relu":
                return relu(emitter, product)
            if activation in ("Sigmoid", "Tanh", "Softplus"):
                return smooth(emitter, Smooth(activation), product)
            raise OutOfReachError(f"its activation {activation} is not modelled")
    raise OutOfReachError("qnetc does not model it")
