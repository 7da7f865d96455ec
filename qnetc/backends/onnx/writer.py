"""An ONNX graph under construction, in which equal nodes and equal constants are written once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

IR_VERSION, OPSET = 8, 17
Column = tuple[str, int]


@dataclass(frozen=True)
class Guard:
    """What happens beyond [low, high]: of each input or, for a radial network, of |x|² with a margin for rounding."""

    outside: str
    low: Sequence[float]
    high: Sequence[float]
    radial_margin: float | None = None


@dataclass(frozen=True)
class Lowered:
    model: onnx.ModelProto
    marked: dict[int, Column]  # where each marked signal is found


class Writer:
    def __init__(self, dtype: str) -> None:
        self.dtype = np.dtype(dtype)
        self.element_type = helper.np_dtype_to_tensor_dtype(self.dtype)
        self._nodes: dict[Any, onnx.NodeProto] = {}
        self._constants: dict[Any, onnx.TensorProto] = {}

    def constant(self, value: Any, dtype: Any = None) -> str:
        array = np.asarray(value, dtype or self.dtype)
        key = array.dtype.str, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, f"c{len(self._constants)}")
        return self._constants[key].name

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        key = op_type, inputs, str(attributes)
        if key not in self._nodes:
            self._nodes[key] = helper.make_node(op_type, inputs, [f"t{len(self._nodes)}"], **attributes)
        return self._nodes[key].output[0]

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(shape, np.int64))

    def plus(self, x: str, term: float) -> str:
        if 0 < abs(term) < 1e-44:  # onnxruntime would delete this sum
            return self.op("Sub", self.constant([term]), self.op("Neg", x))
        return self.op("Add", x, self.constant([term])) if term else x

    def clip(self, x: str, low: float, high: float) -> str:
        return self.op("Clip", x, self.constant(low), self.constant(high))

    def guarded(self, x: str, guard: Guard, which: slice) -> str:
        """The guard for some of the inputs, which are x's last axis, or all of x if there is just one."""
        low, high = np.array(guard.low[which]), np.array(guard.high[which])
        if guard.outside == "nan":
            margin = guard.radial_margin or 0
            below = self.op("Less", x, self.constant(low * (1 - margin) - margin * (low == 0)))
            above = self.op("Greater", x, self.constant(high * (1 + margin)))
            x = self.op("Where", self.op("Or", below, above), self.constant([np.nan]), x)
        elif guard.outside == "clamp" and len(low) == 1:
            x = self.clip(x, low[0], high[0])
        elif guard.outside == "clamp":
            x = self.op("Min", self.op("Max", x, self.constant(low)), self.constant(high))
        return x

    def sum_of_squares(self, keep_axis: bool) -> str:
        return self.op("ReduceSum", self.op("Mul", "x", "x"), self.constant([1], np.int64), keepdims=int(keep_axis))

    def finish(self, result: str, inputs: int, outputs: int, marked: dict[int, Column]) -> Lowered:
        """`result` becomes `y`; nothing else may read it. Nodes and constants that it does not need are left out."""
        wanted, nodes = {result}, []
        for node in reversed(self._nodes.values()):
            if node.output[0] in wanted:
                nodes.append(node)
                wanted.update(node.input)
        nodes[0].output[0] = "y"
        x = helper.make_tensor_value_info("x", self.element_type, ["batch", inputs])
        y = helper.make_tensor_value_info("y", self.element_type, ["batch", outputs])
        graph = helper.make_graph(
            nodes[::-1], "qnetc", [x], [y], [c for c in self._constants.values() if c.name in wanted]
        )
        opsets = [helper.make_opsetid("", OPSET)]
        return Lowered(
            helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="qnetc"), marked
        )
