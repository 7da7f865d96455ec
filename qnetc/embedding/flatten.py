"""A built model as nodes between flat tensors, one for each variable and output.

The `fast` lowering works on such tensors already, so its packing into [batch, columns] is peeled off. Nothing here
is trusted: the result is proved in the host.
"""

from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnetc.artifact.record import Record
from qnetc.core.check import Graph
from qnetc.core.program.renaming import renamed
from qnetc.embedding.naming import renamed_hint
from qnetc.runtime.sessions import fed_inputs

_INT64 = onnx.TensorProto.INT64


@dataclass(frozen=True)
class FlatPiece:
    """The record's hints name the tensors of `nodes`."""

    record: Record
    nodes: list[onnx.NodeProto]
    tables: dict[str, onnx.TensorProto]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


def flatten(model: onnx.ModelProto, record: Record) -> FlatPiece:
    return _Flattener(model, record).body()


class _Flattener:
    def __init__(self, model: onnx.ModelProto, record: Record) -> None:
        self.record, self.x, self.y = record, fed_inputs(model)[0].name, model.graph.output[0].name
        self.nodes = list(model.graph.node)
        self.tables = {tensor.name: tensor for tensor in model.graph.initializer}
        self.makers = {name: node for node in self.nodes for name in node.output}
        self.stem = "io"
        while any(str(name).startswith(self.stem) for name in (self.x, *self.tables, *self.makers)):
            self.stem += "_"

    def body(self) -> FlatPiece:
        spec = self.record.spec
        inputs = (self.x,) if spec.dimension else tuple(f"{self.stem}.in{k}" for k in range(len(spec.inputs)))
        alias = {} if spec.dimension else self._feed(inputs)
        outputs = tuple(alias.get(name, name) for name in self._outputs(len(spec.outputs)))
        nodes = [
            renamed(node, lambda name: alias.get(name, name))
            for node in self.nodes
            if not alias.keys() & set(node.output)
        ]
        nodes = Graph(nodes, self.tables, dict.fromkeys(inputs, ()), outputs).needed()
        read = {name for node in nodes for name in node.input}
        tables = {name: tensor for name, tensor in self.tables.items() if name in read}
        hints = tuple(renamed_hint(hint, lambda name: alias.get(name, name)) for hint in self.record.hints)
        return FlatPiece(replace(self.record, hints=hints), nodes, tables, inputs, outputs)

    def _feed(self, inputs: tuple[str, ...]) -> dict[str, str]:
        """Build x from the flat inputs for what needs it whole, and find the tensors that are just one column."""
        alias = {}
        for name, node in self.makers.items():
            if len(inputs) == 1 and self._reshaped(name, [-1]) == self.x:
                alias[name] = inputs[0]
            elif node.op_type == "Gather" and len(node.input) == 2 and _attribute(node, "axis", 0) == 0:
                rows = self._reshaped(node.input[0], [len(inputs), -1]) or node.input[0]
                column = self._integers(node.input[1])
                if self._transposed(rows) == self.x and column in range(len(inputs)):
                    alias[name] = inputs[column]  # type: ignore[call-overload]
        shape = self._constant("column", [-1, 1])
        columns = [helper.make_node("Reshape", [name, shape], [f"{name}.column"]) for name in inputs]
        self.nodes[:0] = [*columns, helper.make_node("Concat", [n.output[0] for n in columns], [self.x], axis=1)]
        return alias

    def _outputs(self, count: int) -> list[str]:
        flat = [self._reshaped(self.y, [-1, 1])]
        if (rows := self.makers.get(self._transposed(self.y))) and rows.op_type == "Concat":
            flat = [self._reshaped(name, [1, -1]) for name in rows.input] if _attribute(rows, "axis", 1) == 0 else []
        if len(flat) == count and all(flat):
            return flat
        names = [f"{self.stem}.out{k}" for k in range(count)]
        for k, name in enumerate(names):
            self.nodes.append(helper.make_node("Gather", [self.y, self._constant(f"index{k}", k)], [name], axis=1))
        return names

    def _constant(self, name: str, value: object) -> str:
        tensor = numpy_helper.from_array(np.array(value, np.int64), f"{self.stem}.{name}")
        self.tables[tensor.name] = tensor
        return tensor.name

    def _integers(self, name: str) -> object:
        try:
            return numpy_helper.to_array(self.tables[name]).tolist() if self.tables[name].data_type == _INT64 else None
        except (KeyError, ValueError):
            return None

    def _reshaped(self, name: str, shape: list[int]) -> str:
        """The tensor of which this one is that reshaping, or the empty name."""
        node = self.makers.get(name)
        fits = node and node.op_type == "Reshape" and len(node.input) == 2 and self._integers(node.input[1]) == shape
        return node.input[0] if node and fits else ""

    def _transposed(self, name: str) -> str:
        node = self.makers.get(name)
        fits = node and node.op_type == "Transpose" and node.input and _attribute(node, "perm", [1, 0]) == [1, 0]
        return node.input[0] if node and fits else ""


def _attribute(node: onnx.NodeProto, name: str, default: object) -> object:
    return next((helper.get_attribute_value(a) for a in node.attribute if a.name == name), default)
