"""One use of a piece, cut out of the host as a model of its own. The proof is only as good as this cut.

Any tensors may be proposed as the edges. The cut holds every node between them, so what is proved of it holds of those
tensors in the host, unless a runtime fuses nodes across an edge. It fuses only neighbours, and nothing with a Reshape,
or with the model's own inputs and outputs. Every other edge is *bare*, and the caller must see what becomes of it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np
import onnx
from onnx import external_data_helper, helper, numpy_helper

from qnetc.core.program.graph import array_of
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.renaming import renamed, renamed_tensor
from qnetc.core.program.scopes import STANDARD, GraphScope, bodies, scopes, standard_opset, tensor_types
from qnetc.core.spec import Spec

# Later opsets only add types to the operators that the checker reads, and runtimes are slow to accept them.
_NEWEST_OPSET, _IR_VERSION = 21, 10


@dataclass(frozen=True)
class Cut:
    model: onnx.ModelProto  # its inputs and outputs have the types that they have in the host
    names: dict[str, str]  # each tensor's name in `model`: a number, so equal uses give equal models
    bare: tuple[str, ...]  # for each input and then each output: its name if it is bare, and else ""


@dataclass(frozen=True)
class _Definition:
    scope: GraphScope
    maker: onnx.NodeProto | onnx.TensorProto | None  # None for what is fed from outside


class Cutter:
    def __init__(self, host: onnx.ModelProto) -> None:
        self._host, listed = host, scopes(host.graph)
        self._types = dict(zip(listed, tensor_types(host), strict=True))
        self._definitions: dict[str, list[_Definition]] = defaultdict(list)
        self._readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        self._results = {value.name: scope for scope in listed for value in scope.graph.output}
        for scope in listed:
            graph = scope.graph
            for name in (*(value.name for value in graph.input), *(s.values.name for s in graph.sparse_initializer)):
                self._definitions[name].append(_Definition(scope, None))
            for tensor in graph.initializer:
                self._definitions[tensor.name].append(_Definition(scope, tensor))
            for node in graph.node:
                for name in node.output:
                    self._definitions[name].append(_Definition(scope, node))
                for name in node.input:
                    self._readers[name].append(node)

    def cut(self, inputs: Sequence[str], outputs: Sequence[str], spec: Spec) -> Cut:
        """Raises OutOfReachError."""
        if any(function.domain in STANDARD for function in self._host.functions):
            raise OutOfReachError("the host redefines a standard operator")
        if len(set(inputs)) < len(inputs):
            raise OutOfReachError("two of its variables have become one tensor")
        scope = self._definition(outputs[0]).scope
        nodes, tables = self._between(inputs, outputs, scope)
        stored = {tensor.name for tensor in tables}
        if any(min(self._new_shape(node, scope) or [0]) > 0 and node.input[0] not in stored for node in nodes):
            raise OutOfReachError("a Reshape inside it is fixed to one number of points")
        trailing = [spec.dimension] if spec.dimension else []
        parted = [self._parts_entrance(name, nodes, scope, trailing) for name in inputs]
        parted += [self._parts_exit(name, nodes) for name in outputs]

        names = dict.fromkeys([*inputs, *(t.name for t in tables), *(name for node in nodes for name in node.output)])
        new = {name: f"t{k}" for k, name in enumerate(names)}
        flat = numpy_helper.from_array(np.array([-1], np.int64), "flat")
        ends = [helper.make_node("Reshape", [new[name], flat.name], [f"y{k}"]) for k, name in enumerate(outputs)]
        sides = zip((inputs, outputs), spec.integers or (spec.dtype, spec.dtype), strict=True)
        kinds = {name: self._kind(name, scope, usual) for side, usual in sides for name in side}
        graph = helper.make_graph(
            [*(renamed(node, new.__getitem__) for node in nodes), *ends],
            "piece",
            [helper.make_tensor_value_info(new[name], kinds[name], ["batch", *trailing]) for name in inputs],
            [helper.make_tensor_value_info(f"y{k}", kinds[name], ["batch"]) for k, name in enumerate(outputs)],
            [*(renamed_tensor(tensor, new[tensor.name]) for tensor in tables), flat],
        )
        domains = {node.domain for node in nodes} - set(STANDARD)
        opsets = [helper.make_opsetid("", min(standard_opset(self._host) or 0, _NEWEST_OPSET))]
        opsets += [entry for entry in self._host.opset_import if entry.domain in domains]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        if any(map(external_data_helper.uses_external_data, external_data_helper._get_all_tensors(model))):
            raise OutOfReachError("a table is stored outside the model; save the model as one file")
        return Cut(model, new, tuple("" if p else name for name, p in zip((*inputs, *outputs), parted, strict=True)))

    def _definition(self, name: str, scope: GraphScope | None = None, may_be_fed: bool = False) -> _Definition:
        """A name that is defined once in the whole model can be neither shadowed nor overridden."""
        found = self._definitions.get(name, [])
        if not found or scope and len(found) == 1 and not scope.sees(found[0].scope):
            raise OutOfReachError(f"the tensor '{name}' is gone")
        if not may_be_fed and any(definition.maker is None for definition in found):
            raise OutOfReachError(f"the tensor '{name}' can be fed from outside the piece")
        if len(found) > 1:
            raise OutOfReachError(f"the tensor '{name}' is defined more than once")
        return found[0]

    def _between(
        self, inputs: Sequence[str], outputs: Sequence[str], scope: GraphScope
    ) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
        """The nodes are sorted here, since some tools leave them out of order."""
        makers, tables, seen, wanted = {}, [], {"", *inputs}, list(outputs)
        while wanted:
            if (name := wanted.pop()) in seen:
                continue
            seen.add(name)
            if isinstance(maker := self._definition(name, scope).maker, onnx.TensorProto):
                tables.append(maker)
            elif maker is not None:
                if any(bodies(maker)) or set(maker.output) & set(inputs):
                    raise OutOfReachError(f"cannot bound the operator {maker.op_type}")
                makers[name] = maker
                wanted += [*maker.input, *maker.output]
        try:
            order = list(TopologicalSorter({name: node.input for name, node in makers.items()}).static_order())
        except CycleError:
            raise OutOfReachError("its nodes form a cycle") from None
        return list({tuple(makers[name].output): makers[name] for name in order if name in makers}.values()), tables

    def _kind(self, name: str, scope: GraphScope, usual: str) -> int:
        """Where no type is known, a wrong guess clashes with the piece's tables."""
        types, maker = self._types[scope], self._definition(name, scope, may_be_fed=True).maker
        same = (name, maker.input[0]) if _is_reshape(maker) else (name,)  # type: ignore[union-attr]
        kinds = {types[tensor].elem_type for tensor in same if tensor in types}
        if len(kinds) > 1:
            raise OutOfReachError(f"the tensor '{name}' has two types")
        return kinds.pop() if kinds else helper.np_dtype_to_tensor_dtype(np.dtype(usual))

    def _parts_entrance(self, name: str, own: list[onnx.NodeProto], scope: GraphScope, trailing: list[int]) -> bool:
        """The cut feeds one row for each point. So must the host, unless the piece reads only the elements' order."""
        definition = self._definition(name, scope, may_be_fed=True)
        readers = [node for node in own if name in node.input]
        if readers and all(0 not in (self._new_shape(node, scope) or [0]) for node in readers):
            return True
        sizes, types = self._new_shape(definition.maker, scope), self._types[scope]
        if sizes is None and name in types:
            sizes = [dim.dim_value for dim in types[name].shape.dim]
        if not sizes or sizes[1:] != trailing:
            raise OutOfReachError(f"the tensor '{name}' is not known to have one row for each point")
        return _is_reshape(definition.maker) or definition.maker is None and definition.scope.outer is None

    def _parts_exit(self, name: str, own: list[onnx.NodeProto]) -> bool:
        inside = {output for node in own for output in node.output}
        outside = [node for node in self._readers.get(name, []) if not inside.intersection(filter(None, node.output))]
        if not outside and name not in self._results:
            raise OutOfReachError(f"no node of the host reads '{name}' any more")
        leaves_a_body = name in self._results and self._results[name].outer is not None  # a runtime may inline it
        return _is_reshape(self._definitions[name][0].maker) or all(map(_is_reshape, outside)) and not leaves_a_body

    def _new_shape(self, node: object, scope: GraphScope) -> list[int] | None:
        """Of a Reshape to a stored shape."""
        if not isinstance(node, onnx.NodeProto) or not _is_reshape(node):
            return None
        shape = self._definition(node.input[1], scope).maker
        try:
            sizes = array_of(shape).tolist() if isinstance(shape, onnx.TensorProto) else None
        except (ValueError, TypeError, KeyError):
            return None
        return sizes if isinstance(sizes, list) else None


def _is_reshape(node: object) -> bool:
    is_standard = isinstance(node, onnx.NodeProto) and node.domain in STANDARD
    return is_standard and node.op_type == "Reshape" and len(node.input) == 2  # type: ignore[attr-defined]
