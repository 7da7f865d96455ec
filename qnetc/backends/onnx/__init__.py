"""From a network to an ONNX model."""

from qnetc.backends.c import instruction_sets
from qnetc.backends.c.costs import KernelCosts
from qnetc.backends.onnx.costs import GraphCosts
from qnetc.backends.onnx.fast import lower_fast, lower_kernel
from qnetc.backends.onnx.layers import lower_layers
from qnetc.backends.onnx.passes import simplify
from qnetc.backends.onnx.stretches import lower_stretches
from qnetc.backends.onnx.writer import Guard, Lowered
from qnetc.synthesis.network import Costs

LOWERINGS = {"fast": lower_fast, "layers": lower_layers, "kernel": lower_kernel}

__all__ = ["LOWERINGS", "Guard", "Lowered", "costs_for", "lower_stretches", "simplify"]


def costs_for(lowering: str) -> Costs:
    graph = GraphCosts(is_layered=lowering == "layers")
    return KernelCosts(instruction_sets.current(), fallback=graph) if lowering == "kernel" else graph
