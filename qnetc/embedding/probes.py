"""Extra outputs of a host that show the range of its inner tensors, inside branches and loops too.

Each is a *peak*: a float64 tensor of shape [1] that is the largest of some values, or -inf if there are none. The peak
of peaks is one again, so it can be handed out of any depth of nesting.
"""

from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnetc.core.check import OutOfReachError
from qnetc.core.program.scopes import STANDARD, GraphScope, bodies, scopes, standard_opset
from qnetc.embedding.naming import Prefixes

_DOUBLE = onnx.TensorProto.DOUBLE
_AXES_ARE_INPUTS = 13  # the opset from which ReduceSum takes them so


class Probes:
    """Changes the model that it is given."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._opset, self._prefix, self._numbers = standard_opset(model) or 0, Prefixes(model).fresh("probe"), count()
        self._scopes = scopes(model.graph)

    def add(self, tensor: str, as_radius: bool) -> list[str]:
        """The outputs that hold the peaks of -x, of x and of isnan(x). Raises OutOfReachError."""
        homes = [scope for scope in self._scopes if tensor in _defined(scope.graph)]
        if len(homes) != 1:
            raise OutOfReachError(f"the tensor '{tensor}' is not defined exactly once")
        graph = homes[0].graph
        x = self._op(graph, "Cast", tensor, to=_DOUBLE)
        if as_radius:
            x = self._radius(graph, x)
        is_nan, nothing = self._op(graph, "IsNaN", x), self._constant(graph, -np.inf)
        sides = [self._op(graph, "Where", is_nan, nothing, side) for side in (self._op(graph, "Neg", x), x)]
        watched = (*sides, self._op(graph, "Cast", is_nan, to=_DOUBLE))
        return [self._handed_out(homes[0], self._peak(graph, values)) for values in watched]

    def _radius(self, graph: onnx.GraphProto, x: str) -> str:
        squares = self._op(graph, "Mul", x, x)
        if self._opset < _AXES_ARE_INPUTS:
            return self._op(graph, "Sqrt", self._op(graph, "ReduceSum", squares, axes=[1]))
        return self._op(graph, "Sqrt", self._op(graph, "ReduceSum", squares, self._constant(graph, 1)))

    def _peak(self, graph: onnx.GraphProto, values: str) -> str:
        flat = self._op(graph, "Reshape", values, self._constant(graph, -1))
        return self._op(graph, "ReduceMax", self._op(graph, "Concat", flat, self._constant(graph, -np.inf), axis=0))

    def _handed_out(self, scope: GraphScope, peak: str) -> str:
        if scope.outer is None:
            scope.graph.output.append(helper.make_tensor_value_info(peak, _DOUBLE, [1]))
            return peak
        owner = next(node for node in scope.outer.graph.node if any(body is scope.graph for body in bodies(node)))
        if owner.domain not in STANDARD or owner.op_type not in ("If", "Loop", "Scan"):
            raise OutOfReachError(f"it is inside a {owner.op_type} node")
        for body in bodies(owner):
            name = peak if body is scope.graph else self._constant(body, -np.inf)
            body.output.append(helper.make_tensor_value_info(name, _DOUBLE, [1]))
        for attribute in owner.attribute:
            if attribute.name in ("scan_output_axes", "scan_output_directions"):
                attribute.ints.append(0)
        owner.output.append(self._name())
        return self._handed_out(scope.outer, self._peak(scope.outer.graph, owner.output[-1]))

    def _constant(self, graph: onnx.GraphProto, value: float) -> str:
        array = np.array([value], np.int64 if isinstance(value, int) else np.float64)
        return self._op(graph, "Constant", value=numpy_helper.from_array(array))

    def _op(self, graph: onnx.GraphProto, op_type: str, *inputs: str, **attributes: Any) -> str:
        graph.node.append(helper.make_node(op_type, inputs, [name := self._name()], **attributes))
        return name

    def _name(self) -> str:
        return f"{self._prefix}{next(self._numbers)}"


def _defined(graph: onnx.GraphProto) -> set[str]:
    given = {value.name for value in (*graph.input, *graph.initializer)}
    return given | {name for node in graph.node for name in node.output}
