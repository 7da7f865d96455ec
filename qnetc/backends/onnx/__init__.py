"""From a network to an ONNX model."""

from qnetc.backends.onnx.passes import simplify
from qnetc.backends.onnx.writer import Guard, Lowered

__all__ = ["Guard", "Lowered", "simplify"]
