"""The two Casts that give a float32 graph an input and an output of 16 bits."""

import numpy as np
import onnx
from onnx import helper


def with_edge_casts(model: onnx.ModelProto, half: str | None) -> onnx.ModelProto:
    """The model itself if `half` is None. Hints keep their names: the proof reads `x` and `y` as float32."""
    if half is None:
        return model
    result, narrow = onnx.ModelProto(), helper.np_dtype_to_tensor_dtype(np.dtype(half))
    result.CopyFrom(model)
    graph = result.graph
    (x,), (y,) = graph.input, graph.output
    inner = {name: f"{name}32" for name in (x.name, y.name)}
    for node in graph.node:
        node.input[:] = [inner.get(name, name) for name in node.input]
        node.output[:] = [inner.get(name, name) for name in node.output]
    graph.node.insert(0, helper.make_node("Cast", [x.name], [inner[x.name]], to=onnx.TensorProto.FLOAT))
    graph.node.append(helper.make_node("Cast", [inner[y.name]], [y.name], to=narrow))
    x.type.tensor_type.elem_type = y.type.tensor_type.elem_type = narrow
    return result
