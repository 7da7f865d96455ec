"""The graphs of a model, nested ones included, and what each knows of its tensors."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import onnx
from onnx import helper, shape_inference

DOMAIN = "qnetc"  # of placeholders
STANDARD = ("", "ai.onnx")
Types = Mapping[str, onnx.TypeProto.Tensor]
_MOST_BYTES_FOR_INFERENCE = 4096  # larger tensors are weights, whose values decide no shape


@dataclass(frozen=True, eq=False)
class GraphScope:
    graph: onnx.GraphProto
    outer: "GraphScope | None" = None

    def sees(self, other: "GraphScope") -> bool:
        return self is other or self.outer is not None and self.outer.sees(other)


def bodies(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def scopes(graph: onnx.GraphProto, outer: GraphScope | None = None) -> list[GraphScope]:
    """Each comes before those inside it."""
    own = GraphScope(graph, outer)
    return [own, *(scope for node in graph.node for body in bodies(node) for scope in scopes(body, own))]


def nested_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for body in bodies(node):
            yield from nested_nodes(body.node)


def standard_opset(owner: onnx.ModelProto | onnx.FunctionProto) -> int | None:
    return min((entry.version for entry in owner.opset_import if entry.domain in STANDARD), default=None)


def tensor_types(model: onnx.ModelProto) -> list[Types]:
    """For each scope in order, the types that are declared or can be inferred, through placeholders too."""
    outline = _outline(model)
    try:
        outline = shape_inference.infer_shapes(outline)
    except (shape_inference.InferenceError, onnx.checker.ValidationError, ValueError, RuntimeError):
        outline = model  # what is declared may be enough
    known: dict[GraphScope | None, ChainMap[str, onnx.TypeProto.Tensor]] = {None: ChainMap()}
    for scope in scopes(outline.graph):
        graph = scope.graph
        own = {t.name: helper.make_tensor_type_proto(t.data_type, t.dims).tensor_type for t in graph.initializer}
        values = (*graph.value_info, *graph.output, *graph.input)
        own |= {value.name: value.type.tensor_type for value in values if value.type.tensor_type.elem_type}
        known[scope] = known[scope.outer].new_child(own)
    return [types for scope, types in known.items() if scope]


def _outline(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy without weights, in which each placeholder gives tensors of its input's type and of unknown shape."""
    graph = model.graph
    outline = onnx.ModelProto(ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions)
    for field in ("node", "input", "output", "value_info"):
        getattr(outline.graph, field).extend(getattr(graph, field))
    declared = {value.name for value in graph.input}
    for tensor in graph.initializer:
        if len(tensor.raw_data) <= _MOST_BYTES_FOR_INFERENCE and not tensor.external_data:
            outline.graph.initializer.append(tensor)
        elif tensor.name not in declared:
            outline.graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    unknown = helper.make_tensor_value_info(f"{DOMAIN}: any shape", onnx.TensorProto.INT64, [None])
    outline.graph.input.append(unknown)
    for scope in scopes(outline.graph):
        nodes = scope.graph.node
        for k in reversed([k for k, node in enumerate(nodes) if node.domain == DOMAIN and node.input]):
            stand_ins = [helper.make_node("Reshape", [nodes[k].input[0], unknown.name], [y]) for y in nodes[k].output]
            splice(scope.graph, k, stand_ins)
    return outline


def splice(graph: onnx.GraphProto, position: int, nodes: list[onnx.NodeProto]) -> None:
    """Put nodes in the place of one. The others stay where they are, so references to their bodies stay good."""
    del graph.node[position]
    for offset, node in enumerate(nodes):
        graph.node.insert(position + offset, node)
