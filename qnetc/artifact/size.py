"""The size that `limit: {bytes}` bounds."""

import math

import onnx

from qnetc.artifact.report import GraphSize


def constant_bytes(model: onnx.ModelProto) -> int:
    """Of every constant in a graph that qnetc built: tables, single numbers and shapes."""
    return sum(
        math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        for tensor in model.graph.initializer
    )


def size_of(model: onnx.ModelProto, lowering: str) -> GraphSize:
    return GraphSize(len(model.graph.node), constant_bytes(model), lowering == "layers")
