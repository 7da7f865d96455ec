"""The checker: the only source of the word "proved". It reads an ONNX graph and a target, and nothing else."""

from qnetc.core.check.prove import Proof, prove_with
from qnetc.core.check.stagewise import Hint
from qnetc.core.program.graph import Graph
from qnetc.core.program.refusal import OutOfReachError

__all__ = ["Graph", "Hint", "OutOfReachError", "Proof", "prove_with"]
