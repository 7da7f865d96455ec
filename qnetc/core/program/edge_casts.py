"""A model with 16-bit inputs and outputs is a float32 graph between Casts. Widening is exact; narrowing rounds."""

from dataclasses import replace

import numpy as np
import onnx
from onnx import helper

from qnetc.core.program.graph import Graph
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scopes import STANDARD


def between_casts(graph: Graph, half: str) -> Graph:
    """The graph that gives the outputs before their rounding, from float32 inputs.

    Its first Casts stay, and change nothing. No other node may see a 16-bit value, since runtimes drop such roundings.
    """
    narrow, nodes, rounded = helper.np_dtype_to_tensor_dtype(np.dtype(half)), [], set()
    for node in graph.nodes:
        if not set(node.input).isdisjoint(graph.inputs) and not _is_cast(node, onnx.TensorProto.FLOAT):
            raise OutOfReachError(f"{node.op_type} reads a {half} input, which only a Cast to float32 may do")
        if not set(node.input).isdisjoint(graph.outputs):
            raise OutOfReachError(f"{node.op_type} reads a {half} output")
        if _is_cast(node, narrow) and node.output[0] in graph.outputs:
            rounded.add(node.output[0])
            node = helper.make_node("Identity", node.input, node.output)
        nodes.append(node)
    if rounded != set(graph.outputs):
        raise OutOfReachError(f"each output must come from a Cast of float32 to {half}")
    return replace(graph, nodes=nodes)


def _is_cast(node: onnx.NodeProto, to: int) -> bool:
    """The other attributes of Cast concern only floats of 8 bits."""
    is_standard = node.op_type == "Cast" and node.domain in STANDARD
    return is_standard and [attribute.i for attribute in node.attribute if attribute.name == "to"] == [to]
