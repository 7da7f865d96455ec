"""The part of an ONNX model that a proof reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import external_data_helper, helper, numpy_helper

from qnetc.core.program.refusal import OutOfReachError


@dataclass(frozen=True)
class Graph:
    """Each input has the batch as its first axis, and `inputs` gives its other axes. Columns follow in order."""

    nodes: Sequence[onnx.NodeProto]
    initializers: Mapping[str, onnx.TensorProto]
    inputs: Mapping[str, tuple[int, ...]]
    outputs: Sequence[str]
    fixed_batch: int | None = None

    @classmethod
    def of(cls, model: onnx.ModelProto) -> "Graph":
        standard = [entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")]
        if min(standard, default=0) < 10 or any(f.domain in ("", "ai.onnx") for f in model.functions):
            raise OutOfReachError("the model needs opset 10 or later, with no standard operator redefined")
        names = [tensor.name for tensor in model.graph.initializer]
        names += [tensor.values.name for tensor in model.graph.sparse_initializer]
        names += [name for node in model.graph.node for name in node.output if name]
        if len(set(names)) < len(names):
            raise OutOfReachError("two tensors of the model have the same name")
        initializers = {tensor.name: tensor for tensor in model.graph.initializer}
        shapes = {
            value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
            for value in model.graph.input
            if value.name not in initializers
        }
        inputs = {name: tuple(shape[1:]) for name, shape in shapes.items()}
        batch = next((shape[0] for shape in shapes.values() if shape and shape[0]), None)
        return cls(model.graph.node, initializers, inputs, [value.name for value in model.graph.output], batch)

    def needed(self) -> list[onnx.NodeProto]:
        """The nodes between the inputs and the outputs, in order."""
        wanted, kept = set(self.outputs) - set(self.inputs), []
        for node in reversed(self.nodes):
            if wanted.intersection(node.output):
                kept.append(node)
                wanted.update(name for name in node.input if name and name not in self.inputs)
        return kept[::-1]

    def fixed_and_varying(self) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
        """The needed nodes that depend on constants alone, and the others."""
        reached, fixed, varying = set(self.inputs), [], []
        for node in self.needed():
            if reached.isdisjoint(node.input):
                fixed.append(node)
            else:
                varying.append(node)
                reached.update(name for name in node.output if name)
        return fixed, varying


def array_of(tensor: onnx.TensorProto) -> np.ndarray:
    if external_data_helper.uses_external_data(tensor):
        raise OutOfReachError(f"the tensor '{tensor.name}' is stored outside the model")
    return numpy_helper.to_array(tensor)


def attributes_of(node: onnx.NodeProto, understood: Iterable[str]) -> dict[str, Any]:
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    if unknown := sorted(attributes.keys() - set(understood)):
        raise OutOfReachError(f"its attribute {unknown[0]} is not understood")
    return attributes
