"""One use of a piece, cut out of the host as a model of its own. The proof is only as good as this cut."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import external_data_helper, helper

from qnetc.core.program.graph import array_of
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.renaming import renamed, renamed_tensor
from qnetc.core.program.scopes import STANDARD, GraphScope, bodies, scopes, standard_opset, tensor_types
from qnetc.core.spec import Spec

# Later opsets only add types to the operators that the checker reads, and runtimes are slow to accept them.
_NEWEST_OPSET, _IR_VERSION = 21, 10


@dataclass(frozen=True)
class _Definition:
    scope: GraphScope
    order: int
    maker: onnx.NodeProto | onnx.TensorProto | None  # None for what is fed from outside


class Cutter:
    def __init__(self, host: onnx.ModelProto) -> None:
        self._host, listed = host, scopes(host.graph)
        self._types = dict(zip(listed, tensor_types(host), strict=True))
        self._definitions: dict[str, list[_Definition]] = defaultdict(list)
        self._readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        order = 0
        for scope in listed:
            graph = scope.graph
            for name in (*(value.name for value in graph.input), *(s.values.name for s in graph.sparse_initializer)):
                self._definitions[name].append(_Definition(scope, 0, None))
            for tensor in graph.initializer:
                self._definitions[tensor.name].append(_Definition(scope, 0, tensor))
            for node in graph.node:
                order += 1
                for name in node.output:
                    self._definitions[name].append(_Definition(scope, order, node))
                for name in node.input:
                    self._readers[name].append(node)

    def cut(self, inputs: list[str], outputs: list[str], spec: Spec) -> tuple[onnx.ModelProto, dict[str, str]]:
        """The model, and each tensor's new name: a number, so equal uses give equal models. Raises OutOfReachError."""
        if any(function.domain in STANDARD for function in self._host.functions):
            raise OutOfReachError("the host redefines a standard operator")
        scope = self._definition(outputs[0]).scope
        nodes, tables = self._between(inputs, outputs, scope)
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(spec.dtype))
        trailing = [spec.dimension] if spec.dimension else []
        for name in inputs:
            self._require_entrance(name, scope, kind, trailing)
        for name in outputs:
            self._require_exit(name, nodes)

        names = dict.fromkeys([*inputs, *(t.name for t in tables), *(name for node in nodes for name in node.output)])
        new = {name: f"t{k}" for k, name in enumerate(names)}
        ends = [helper.make_node("Identity", [new[name]], [f"y{k}"]) for k, name in enumerate(outputs)]
        graph = helper.make_graph(
            [*(renamed(node, new.__getitem__) for node in nodes), *ends],
            "piece",
            [helper.make_tensor_value_info(new[name], kind, ["batch", *trailing]) for name in inputs],
            [helper.make_tensor_value_info(end.output[0], kind, ["batch"]) for end in ends],
            [renamed_tensor(tensor, new[tensor.name]) for tensor in tables],
        )
        opset = helper.make_opsetid("", min(standard_opset(self._host) or 0, _NEWEST_OPSET))
        model = helper.make_model(graph, opset_imports=[opset], ir_version=_IR_VERSION)
        if any(map(external_data_helper.uses_external_data, external_data_helper._get_all_tensors(model))):
            raise OutOfReachError("a table is stored outside the model; save the model as one file")
        return model, new

    def _definition(self, name: str, scope: GraphScope | None = None) -> _Definition:
        """A name that is defined once in the whole model can be neither shadowed nor overridden."""
        found = self._definitions.get(name, [])
        if not found or scope and len(found) == 1 and not scope.sees(found[0].scope):
            raise OutOfReachError(f"the tensor '{name}' is gone, as after an optimizer; embed the piece last")
        if any(definition.maker is None for definition in found):
            raise OutOfReachError(f"the tensor '{name}' can be fed from outside the piece")
        if len(found) > 1:
            raise OutOfReachError(f"the tensor '{name}' is defined more than once")
        return found[0]

    def _between(
        self, inputs: list[str], outputs: list[str], scope: GraphScope
    ) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
        nodes, tables, seen, wanted = {}, [], {"", *inputs}, list(outputs)
        while wanted:
            if (name := wanted.pop()) in seen:
                continue
            seen.add(name)
            definition = self._definition(name, scope)
            if isinstance(maker := definition.maker, onnx.TensorProto):
                tables.append(maker)
            elif maker is not None:
                if maker.domain not in STANDARD or any(bodies(maker)) or set(maker.output) & set(inputs):
                    raise OutOfReachError(f"cannot bound the operator {maker.op_type}")
                nodes[definition.order] = maker
                wanted += [*maker.input, *maker.output]
        return [nodes[order] for order in sorted(nodes)], tables

    def _require_entrance(self, name: str, scope: GraphScope, kind: int, trailing: list[int]) -> None:
        node = self._definition(name, scope).maker
        if not isinstance(node, onnx.NodeProto) or not _is_reshape(node):
            raise OutOfReachError(f"no Reshape parts '{name}' from the host, so a runtime may fuse across it")
        shape = self._definition(node.input[1], scope).maker
        try:
            sizes = array_of(shape).tolist() if isinstance(shape, onnx.TensorProto) else None
        except (ValueError, TypeError, KeyError):
            sizes = None
        if not isinstance(sizes, list) or not sizes or sizes[1:] != trailing:
            raise OutOfReachError(f"the tensor '{name}' does not have one row for each point")
        types = self._types[scope]
        if any(types[tensor].elem_type != kind for tensor in (node.input[0], name) if tensor in types):
            raise OutOfReachError(f"the tensor '{name}' is not {helper.tensor_dtype_to_np_dtype(kind)}")

    def _require_exit(self, name: str, own: list[onnx.NodeProto]) -> None:
        inside = {output for node in own for output in node.output}
        outside = [node for node in self._readers.get(name, []) if not inside.intersection(filter(None, node.output))]
        if not outside:
            raise OutOfReachError(f"no node of the host reads '{name}' any more")
        if not all(map(_is_reshape, outside)):
            raise OutOfReachError(f"no Reshape parts '{name}' from the host, so a runtime may fuse across it")


def _is_reshape(node: onnx.NodeProto) -> bool:
    return node.op_type == "Reshape" and node.domain in STANDARD and len(node.input) == 2
