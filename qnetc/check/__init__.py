"""The checker: the only source of the word "proved". It reads an ONNX graph and a target, and nothing else."""

from qnetc.check.effort import Effort, OutOfTimeError
from qnetc.check.graph import Graph
from qnetc.check.partwise import Hint
from qnetc.check.program import OutOfReachError
from qnetc.check.prove import Proof, prove

__all__ = ["Effort", "Graph", "Hint", "OutOfReachError", "OutOfTimeError", "Proof", "prove"]
