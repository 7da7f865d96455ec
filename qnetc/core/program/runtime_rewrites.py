"""The rewrites of scalars by which onnxruntime changes results. Each is allowed for, or the graph is refused.

The graph that the installed release makes is proved as well. These rules also cover other releases and a piece's host.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
import onnx

from qnetc.core.numerics.formats import Format
from qnetc.core.program.layout import OPERATORS
from qnetc.core.program.refusal import OutOfReachError

# The value of a float constant of one element, once constants are folded: NaN if not known, None for other tensors.
Scalar = Callable[[str], float | None]
Factors = tuple[float, ...]

MOST_MOVED_SCALARS = 3
MATRIX_PRODUCTS = ("MatMul", "Gemm", "FusedMatMul", "FusedGemm")


def refuse_deleted(nodes: Sequence[onnx.NodeProto], scalar: Scalar, format: Format) -> None:
    """A float64 operation is deleted if its one constant would be neutral in float32."""
    for node in nodes if format.name == "float64" else ():
        neutral = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}.get(node.op_type)
        for name in node.input[node.op_type in ("Sub", "Div") :] if neutral is not None else ():
            value = scalar(name)
            if value is not None and value != neutral and (math.isnan(value) or _in_float32(value) == neutral):
                raise OutOfReachError(
                    f"onnxruntime deletes a float64 {node.op_type} if its constant rounds to {neutral} in float32"
                )


def moved_scale(nodes: Sequence[onnx.NodeProto], scalar: Scalar, format: Format) -> float:
    """Scalar factors on either side of a MatMul, but not of a Gemm, are folded into it, as one float32 number.

    Returns how far from 1 those of any one product are in all, or 0 if there are none.
    """
    pending: dict[str, Factors] = {}  # the factors just before a tensor
    absorbed: dict[str, Factors] = {}  # for a tensor just after a product: all that the product may take in so far
    for node in nodes:
        if node.op_type in ("MatMul", "FusedMatMul"):
            # Its own alpha is rounded twice: in the run, and into the weights that the importer makes.
            own = next(((abs(a.f), 1.0) for a in node.attribute if a.name == "alpha" and a.f != 1), ())
            beside = sum((pending.get(name, ()) for name in node.input[:2]), ())
            absorbed[node.output[0]] = (*own, *beside) if node.op_type == "FusedMatMul" else beside
        elif passed := _passed_through(node, scalar):
            source, factors = passed
            for trail in (pending, absorbed) if source in absorbed else (pending,):
                trail.update(dict.fromkeys(node.output, (*trail.get(source, ()), *factors)[: MOST_MOVED_SCALARS + 1]))
    return max((_distance_from_one(factors, format) for factors in absorbed.values() if factors), default=0.0)


def _passed_through(node: onnx.NodeProto, scalar: Scalar) -> tuple[str, Factors] | None:
    """The input and the factor of a node that only scales, moves or copies it."""
    if node.op_type in (*OPERATORS, "Cast"):
        return node.input[0], ()
    if node.op_type == "Div" and (divisor := scalar(node.input[1])) is not None:
        return node.input[0], (1 / abs(divisor) if divisor else math.inf, 1.0)  # taking the reciprocal rounds too
    if node.op_type in ("Add", "Sub", "Mul"):
        for source, other in zip(node.input, reversed(node.input), strict=True):
            value = scalar(other)
            if value is not None and (node.op_type == "Mul" or not abs(value) > 0):
                return source, (abs(value),) if node.op_type == "Mul" else ()
    return None


def _distance_from_one(factors: Factors, format: Format) -> float:
    if len(factors) > MOST_MOVED_SCALARS or not all(2**-30 < factor < 2**30 for factor in factors):
        raise OutOfReachError("onnxruntime would fold too many, extreme or computed scalars into a MatMul")
    if format.name == "float64" and _in_float32(math.prod(factors)) != math.prod(map(Fraction, factors)):
        raise OutOfReachError("onnxruntime would round the scalar of a Mul beside a MatMul")
    return math.prod(max(factor, 1 / factor) for factor in factors)


def _in_float32(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))
