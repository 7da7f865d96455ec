"""ONNX graphs written by hand."""

import numpy as np
from onnx import helper, numpy_helper


class Sketch:
    """`g.Add("x", 2.5)` appends a node and gives its output's name. Numbers and lists become float constants."""

    def __init__(self, dtype="float32", width=1):
        self.dtype, self.width, self.nodes, self.constants = dtype, width, [], []

    def constant(self, value, dtype=None):
        self.constants.append(
            numpy_helper.from_array(np.asarray(value, dtype or self.dtype), f"c{len(self.constants)}")
        )
        return self.constants[-1].name

    def ints(self, value):
        return self.constant(value, np.int64)

    def to_int(self, x):
        return self.Cast(x, to=7)

    def to_float(self, x):
        return self.Cast(x, to=self._element_type)

    def column(self, k, x="x"):
        return self.Slice(x, self.ints([k]), self.ints([k + 1]), self.ints([1]))

    def node(self, op, *inputs, outputs=1, **attributes):
        inputs = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        names = [f"t{len(self.nodes)}_{k}" for k in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def __getattr__(self, op):
        if not op[0].isupper():
            raise AttributeError(op)
        return lambda *inputs, **attributes: self.node(op, *inputs, **attributes)

    @property
    def _element_type(self):
        return helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))

    def model(self, y, opset=17, batch="batch"):
        inputs = [helper.make_tensor_value_info("x", self._element_type, [batch, self.width])]
        outputs = [helper.make_tensor_value_info("y", self._element_type, None)]
        nodes = [*self.nodes, helper.make_node("Identity", [y], ["y"])]
        graph = helper.make_graph(nodes, "sketch", inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
