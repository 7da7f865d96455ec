"""The highest degree of any polynomial that a network evaluates."""

import numpy as np

from qnetc.synthesis.network.ir import Bank, Linear, Network, Residue


def highest_degree(network: Network, is_radial: bool) -> int:
    """A bank counts in each of its arguments, and its result is a new variable, as a sigmoid's is.

    The variable of a radial network is |x|².
    """
    degrees, highest = [1] * network.inputs, 0

    def of(form: Linear | None) -> int:
        return max((degrees[signal] for signal, weight in form.terms if weight), default=0) if form else 0

    for node in network.nodes:
        if isinstance(node, Bank):
            for table in node.coefficients:
                powers = np.argwhere(table.any(axis=tuple(range(len(node.arguments), table.ndim))))
                highest = max(highest, own := int(powers.max(initial=0)))
                degrees.append(min(own, 1))
        elif isinstance(node, Residue):
            degrees.append(1)
        else:
            highest = max(highest, own := max(of(node.r) + of(node.g), bool(node.norm) * (2 - is_radial)))
            degrees.append(own if node.activation in ("identity", "relu") else 1)
    return max(highest, *map(of, network.outputs))
