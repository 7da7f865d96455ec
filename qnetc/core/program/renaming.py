"""Copies of nodes and tensors under other names."""

from collections.abc import Callable

import onnx

Rename = Callable[[str], str]


def renamed(node: onnx.NodeProto, rename: Rename) -> onnx.NodeProto:
    """A copy without a name of its own. An omitted input or output stays omitted."""
    inputs, outputs = ([name and rename(name) for name in names] for names in (node.input, node.output))
    copy = onnx.NodeProto(op_type=node.op_type, input=inputs, output=outputs, attribute=node.attribute)
    if node.domain:
        copy.domain = node.domain
    return copy


def renamed_tensor(tensor: onnx.TensorProto, name: str) -> onnx.TensorProto:
    copy = onnx.TensorProto()
    copy.CopyFrom(tensor)
    copy.name = name
    return copy
