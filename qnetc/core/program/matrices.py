"""The ONNX operators that become dots: matrix products, sums and reductions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from qnetc.core.program import layout
from qnetc.core.program.emitter import Emitter
from qnetc.core.program.layout import Tensor
from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError


def matrix_product(emitter: Emitter, a: Tensor, b: Tensor, bias: Tensor | None = None, **attributes: Any) -> Tensor:
    alpha, beta = attributes.get("alpha", 1), attributes.get("beta", 1)
    if alpha != 1 and (not 2**-30 < abs(alpha) < 2**30 or a.batch is b.batch is None):
        raise OutOfReachError("its alpha is extreme, or scales a product of constants")
    a, b = (layout.transpose(x, None) if attributes.get(f"trans{n}") else x for x, n in ((a, "A"), (b, "B")))
    flipped = a.stored and not b.stored and a.array.ndim == b.array.ndim == 2
    if flipped:
        a, b = layout.transpose(b, None), layout.transpose(a, None)
    if not b.stored or b.array.ndim > 2 or emitter.supported(b.array.dtype).kind != "f":
        raise OutOfReachError("one side must be a constant float matrix")
    a, weights = emitter.references(a), b.array.reshape(len(b.array), -1)
    a.other_axis(-1)
    dtype = emitter.result_type(Op.DOT, [a])
    with np.errstate(all="ignore"):
        present, stated, weights = weights != 0, weights, weights * weights.dtype.type(alpha)
    if not all(np.isfinite(w).all() and (np.abs(w[present]) >= emitter.format.tiny).all() for w in (stated, weights)):
        raise OutOfReachError("a matrix holds a subnormal or non-finite weight")
    emitter.program.matrix_operands.update(dict.fromkeys(a.array.ravel().tolist(), emitter.origin))
    results = []
    for row in a.array.reshape(-1, len(weights)).astype(object):  # so that all dots share the index objects
        for column in weights.T:
            used = np.flatnonzero(column)
            results.append(emitter.dot(row[used], column[used].tolist(), dtype))
    if alpha != 1:
        emitter.program.scaled_dots.update(dict.fromkeys(results, alpha))
    if bias is not None and beta != 1:
        bias = emitter.each(Op.MUL, emitter.reals(beta), bias)
    product = Tensor(np.array(results, int).reshape(*a.array.shape[:-1], *b.array.shape[1:]), a.batch)
    product = layout.transpose(product, None) if flipped else product
    return product if bias is None else emitter.each(Op.ADD, product, bias)


def elementwise_sum(emitter: Emitter, given: Sequence[Tensor]) -> Tensor:
    operands = [emitter.references(tensor) for tensor in given]
    (dtype,) = {emitter.result_type(Op.DOT, [tensor]) for tensor in operands}
    arrays, batch = layout.broadcast(operands)
    rows = zip(*(array.ravel().tolist() for array in arrays), strict=True)
    sums = [emitter.dot(row, [1.0] * len(row), dtype) for row in rows]
    return Tensor(np.array(sums, int).reshape(arrays[0].shape), batch)


def reduction(emitter: Emitter, op: str, x: Tensor, listed: Tensor | None = None, **attributes: Any) -> Tensor:
    x = emitter.each(Op.MUL, x, x) if op == "ReduceSumSquare" else emitter.references(x)
    axes = [x.other_axis(axis) for axis in (listed.integers() if listed else attributes.get("axes", []))]
    if not axes or (dtype := emitter.dtype(x)).kind != "f":
        raise OutOfReachError("it must sum floats along stated axes")
    moved = np.moveaxis(x.array, axes, range(-len(axes), 0))
    rows = moved.reshape(-1, math.prod(moved.shape[-len(axes) :])).tolist()
    sums = np.array([emitter.dot(row, [1.0] * len(row), dtype) for row in rows], int)
    result = x.without(sums.reshape(moved.shape[: -len(axes)]), axes)
    if op == "ReduceMean":
        result = emitter.each(Op.DIV, result, emitter.reals(len(rows[0])))
    return layout.unsqueeze(result, axes) if attributes.get("keepdims", 1) else result
