"""From a network to an ONNX model."""

from qnetc.backends.onnx.fast import lower_fast
from qnetc.backends.onnx.layers import lower_layers
from qnetc.backends.onnx.passes import simplify
from qnetc.backends.onnx.writer import Guard, Lowered

LOWERINGS = {"fast": lower_fast, "layers": lower_layers}

__all__ = ["LOWERINGS", "Guard", "Lowered", "simplify"]
