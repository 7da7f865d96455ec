"""Networks of quadratic neurons: what constructions build and lowerings read."""

from qnetc.network.evaluate import evaluate
from qnetc.network.ir import Bank, Linear, Mark, Network, NetworkBuilder, Neuron
from qnetc.network.layered import Counts, Layered
from qnetc.network.partition import Locator, Partition, Ramp
from qnetc.network.printing import describe

__all__ = [
    "Bank", "Counts", "Layered", "Linear", "Locator", "Mark", "Network", "NetworkBuilder", "Neuron", "Partition",
    "Ramp", "describe", "evaluate",
]  # fmt: skip
