"""Networks of quadratic neurons: what constructions build and lowerings read."""

from qnetc.synthesis.network.evaluate import evaluate
from qnetc.synthesis.network.ir import Bank, Linear, Network, NetworkBuilder, NetworkHint, Neuron, Node, Residue
from qnetc.synthesis.network.layered import Counts, Layered
from qnetc.synthesis.network.machine import Machine
from qnetc.synthesis.network.partition import Locator, Mirror, Partition, Ramp
from qnetc.synthesis.network.printing import describe

__all__ = [
    "Bank", "Machine", "Counts", "Layered", "Linear", "Locator", "NetworkHint", "Mirror", "Network", "NetworkBuilder",
    "Neuron", "Node", "Residue", "Partition", "Ramp", "describe", "evaluate",
]  # fmt: skip
