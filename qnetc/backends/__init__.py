"""From a network to an ONNX graph, and from a graph to C."""
