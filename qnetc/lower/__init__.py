"""From a network to an ONNX model."""

from qnetc.lower.fast import lower_fast
from qnetc.lower.layers import lower_layers
from qnetc.lower.passes import simplify
from qnetc.lower.writer import Guard, Lowered

LOWERINGS = {"fast": lower_fast, "layers": lower_layers}

__all__ = ["LOWERINGS", "Guard", "Lowered", "simplify"]
