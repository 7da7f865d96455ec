"""A piece that a tool has moved to float16 or to integers, given the spec's dtype at its ends so that it can be run.

The conversions are the host's own, and they become part of the model that is judged.
"""

import numpy as np
import onnx
from onnx import helper

_FLOATS = (onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)


def retyped(cut: onnx.ModelProto, dtype: str) -> onnx.ModelProto:
    model, kind = onnx.ModelProto(), helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model.CopyFrom(cut)
    graph = model.graph
    for value in graph.input:
        inner, own = value.name, value.type.tensor_type.elem_type
        if scale := _scale_of(inner, cut.graph):
            graph.node.insert(0, helper.make_node("QuantizeLinear", [f"{inner}.given", *scale], [inner]))
        elif own != kind:
            graph.node.insert(0, helper.make_node("Cast", [f"{inner}.given"], [inner], to=own))
        else:
            continue
        value.name, value.type.tensor_type.elem_type = f"{inner}.given", kind
    for value in graph.output:
        inner, own = value.name, value.type.tensor_type.elem_type
        if scale := _scale_of(inner, cut.graph):
            graph.node.append(helper.make_node("DequantizeLinear", [inner, *scale], [f"{inner}.taken"]))
        elif own != kind and own in _FLOATS:
            graph.node.append(helper.make_node("Cast", [inner], [f"{inner}.taken"], to=kind))
        else:
            continue
        value.name, value.type.tensor_type.elem_type = f"{inner}.taken", kind
    return model


def _scale_of(name: str, graph: onnx.GraphProto) -> list[str]:
    """The scale and zero point of a quantized tensor. They follow it among a reader's inputs, and end its maker's."""
    same = {name}
    for node in (*graph.node, *reversed(graph.node)):
        if node.op_type in ("Reshape", "Transpose") and same & {*node.input[:1], *node.output}:
            same |= {*node.input[:1], *node.output}
    for node in graph.node:
        inputs, is_integer = list(node.input), str(node.op_type).startswith("QLinear")
        if (is_integer or node.op_type == "DequantizeLinear") and (read := [n for n in inputs if n in same]):
            return inputs[inputs.index(read[0]) + 1 :][:2]
        if (is_integer or node.op_type == "QuantizeLinear") and same & set(node.output):
            return inputs[1:][-2:]
    return []
