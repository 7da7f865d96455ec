"""Networks of quadratic neurons: what constructions build and lowerings read."""

from qnetc.synthesis.network.evaluate import evaluate
from qnetc.synthesis.network.ir import Bank, Linear, Mark, Network, NetworkBuilder, Neuron
from qnetc.synthesis.network.layered import Counts, Layered
from qnetc.synthesis.network.partition import Locator, Partition, Ramp
from qnetc.synthesis.network.printing import describe

__all__ = [
    "Bank", "Counts", "Layered", "Linear", "Locator", "Mark", "Network", "NetworkBuilder", "Neuron", "Partition",
    "Ramp", "describe", "evaluate",
]  # fmt: skip
