"""Compile mathematical functions to ONNX networks with a proved error bound."""
