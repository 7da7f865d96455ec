"""An ONNX graph under construction, in which equal nodes and equal constants are written once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

IR_VERSION, OPSET = 8, 17
_VERSIONS_WITH_BIT_CAST = 13, 26
Column = tuple[str, int]


@dataclass(frozen=True)
class Guard:
    """What happens beyond [low, high]: of each input or, for a radial network, of |x|².

    Under `clamp`, the guard moves the inputs before the network reads them. Under `nan`, it tests them beside the
    network and spoils the result. A NaN that was put in at the start would be lost where a runtime's `Relu` or
    `Clip` does not pass it on.
    """

    outside: str
    low: Sequence[float]
    high: Sequence[float]
    is_radial: bool = False
    accepted: tuple[Sequence[float], Sequence[float]] | None = None  # wider ends for `nan`, which allow for rounding

    def accepted_ends(self, which: slice) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.accepted or (self.low, self.high)
        return np.array(low[which]), np.array(high[which])


@dataclass(frozen=True)
class Lowered:
    model: onnx.ModelProto
    marked: tuple[dict[int, Column], ...]  # for each network, where each marked signal is found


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
        """What the network reads of some of the inputs, which are x's last axis, or all of x if there is just one.

        An input that is accepted just beyond an end counts as that end. A rounded |x|² is proved as it is.
        """
        low, high = np.array(guard.low[which]), np.array(guard.high[which])
        is_widened = not guard.is_radial and not np.array_equal((low, high), guard.accepted_ends(which))
        if not (guard.outside == "clamp" or guard.outside == "nan" and is_widened):
            return x
        if len(low) == 1:
            return self.clip(x, low[0], high[0])
        return self.op("Min", self.op("Max", x, self.constant(low)), self.constant(high))

    def inside(self, x: str, guard: Guard, which: slice) -> str:
        """Whether each element of x, which is as for `guarded`, is accepted. NaN fails every comparison."""
        low, high = guard.accepted_ends(which)
        is_low_enough = self.op("LessOrEqual", x, self.constant(high))
        if guard.is_radial and not low.any():
            return is_low_enough
        return self.op("And", self.op("GreaterOrEqual", x, self.constant(low)), is_low_enough)

    def nan_unless(self, inside: str, y: str) -> str:
        return self.op("Where", inside, y, self.constant([np.nan]))

    def sum_of_squares(self, keep_axis: bool) -> str:
        return self.op("ReduceSum", self.op("Mul", "x", "x"), self.constant([1], np.int64), keepdims=int(keep_axis))

    def finish(self, result: str, inputs: int, outputs: int, *marked: dict[int, Column], output: str = "") -> Lowered:
        """`result` becomes `y`; nothing else may read it. Nodes and constants that it does not need are left out.

        `output` is its dtype, if that is not the input's.
        """
        wanted, nodes = {result}, []
        for node in reversed(self._nodes.values()):
            if node.output[0] in wanted:
                nodes.append(node)
                wanted.update(node.input)
        nodes[0].output[0] = "y"
        x = helper.make_tensor_value_info("x", self.element_type, ["batch", inputs])
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(output or self.dtype))
        y = helper.make_tensor_value_info("y", kind, ["batch", outputs])
        graph = helper.make_graph(
            nodes[::-1], "qnetc", [x], [y], [c for c in self._constants.values() if c.name in wanted]
        )
        reads_bits = any(node.op_type == "BitCast" for node in nodes)
        ir_version, opset = _VERSIONS_WITH_BIT_CAST if reads_bits else (IR_VERSION, OPSET)
        opsets = [helper.make_opsetid("", opset)]
        return Lowered(
            helper.make_model(graph, opset_imports=opsets, ir_version=ir_version, producer_name="qnetc"), marked
        )
