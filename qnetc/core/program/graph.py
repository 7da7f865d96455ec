"""The part of an ONNX model that a proof reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import onnx
from onnx import helper

from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.well_formed import array_of, require_well_formed

__all__ = ["Graph", "array_of", "attributes_of"]

# Given one operand, these run for every value and every size of batch.
_NEVER_FAIL = frozenset({
    "Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Celu", "Cos", "Cosh", "Elu", "Erf", "Exp",
    "Flatten", "Floor", "Gelu", "HardSigmoid", "HardSwish", "Identity", "IsInf", "IsNaN", "LeakyRelu", "Log",
    "LogSoftmax", "Mish", "Neg", "Not", "Reciprocal", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum", "Relu",
    "Round", "Selu", "Shape", "Sigmoid", "Sign", "Sin", "Sinh", "Size", "Softmax", "Softplus", "Softsign", "Sqrt",
    "Tan", "Tanh", "Transpose",
})  # fmt: skip


@dataclass(frozen=True)
class Graph:
    """Each input has the batch as its first axis, and `inputs` gives its other axes. Columns follow in order."""

    nodes: Sequence[onnx.NodeProto]
    initializers: Mapping[str, onnx.TensorProto]
    inputs: Mapping[str, tuple[int, ...]]
    outputs: Sequence[str]
    fixed_batch: int | None = None
    unread: Sequence[str] = ()  # tensors that are computed although no output needs them
    optimized: "Graph | None" = None  # what onnxruntime runs in its place

    @classmethod
    def of(cls, model: onnx.ModelProto, optimized: onnx.ModelProto | None = None) -> "Graph":
        require_well_formed(model)
        return replace(cls.unchecked(model), optimized=None if optimized is None else cls.unchecked(optimized))

    @classmethod
    def unchecked(cls, model: onnx.ModelProto) -> "Graph":
        """For a model that is known to be well formed."""
        initializers = {tensor.name: tensor for tensor in model.graph.initializer}
        shapes = {
            value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
            for value in model.graph.input
            if value.name not in initializers
        }
        inputs = {name: tuple(shape[1:]) for name, shape in shapes.items()}
        batch = next((shape[0] for shape in shapes.values() if shape and shape[0]), None)
        return cls(model.graph.node, initializers, inputs, [value.name for value in model.graph.output], batch)

    def with_dead_nodes(self) -> "Graph":
        """onnxruntime also runs the nodes that no output needs, and one that fails stops the run."""
        unread: list[str] = []
        for node in self.nodes:
            if node.domain or node.op_type not in _NEVER_FAIL or len(node.input) > 1:
                if not any(node.output):
                    raise OutOfReachError(f"cannot bound the operator {node.op_type}: it has no output")
                unread += filter(None, node.output if node.op_type != "Constant" else ())
        return replace(self, unread=unread)

    def needed(self) -> list[onnx.NodeProto]:
        """The nodes between the inputs and the outputs, in order."""
        wanted, kept = {*self.outputs, *self.unread} - set(self.inputs), []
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


def attributes_of(node: onnx.NodeProto, understood: Iterable[str]) -> dict[str, Any]:
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    if unknown := sorted(attributes.keys() - set(understood)):
        raise OutOfReachError(f"its attribute {unknown[0]} is not understood")
    return attributes
