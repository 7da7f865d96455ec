"""The reference evaluator: what a network means, in the format of the points that it is given."""

from collections.abc import Callable

import numpy as np

from qnetc.synthesis.network.ir import Bank, Linear, Network, Residue

_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": np.positive,
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "reciprocal": np.reciprocal,
    "sqrt": np.sqrt,
    "step": lambda z: (z > 0).astype(z.dtype),
}


def evaluate(network: Network, x: np.ndarray) -> np.ndarray:
    """From [batch, inputs] to [batch, outputs]."""
    signals, zero = list(x.T), np.zeros(len(x), x.dtype)

    def linear(form: Linear) -> np.ndarray:
        return sum((weight * signals[signal] for signal, weight in form.terms), zero) + form.bias

    with np.errstate(all="ignore"):
        squares = (x * x).sum(axis=1)
        for node in network.nodes:
            if isinstance(node, Bank):
                signals.extend(_bank(node.unfolded(), [signals[k] for k in node.arguments]))
                continue
            if isinstance(node, Residue):
                signals.append(_residue(node, signals[node.argument]))
                continue
            z = linear(node.r) if node.g is None else linear(node.r) * linear(node.g)
            z = (z + node.norm * squares if node.norm else z) + node.c
            signals.append(_ACTIVATIONS[node.activation](z))
        outputs = [linear(form) for form in network.outputs]
        if usual := network.usual:
            (cells,), argument = usual.partitions, np.abs(signals[0]) if usual.mirror else signals[0]
            is_usual = (cells.starts[0] <= argument) & (argument <= cells.high)
            outputs = [np.where(is_usual, _bank(usual.unfolded(), signals[:1])[0], outputs[0])]
        return np.stack(outputs, axis=1)


def _residue(node: Residue, x: np.ndarray) -> np.ndarray:
    turns = (np.rint if node.rounds else np.trunc)(x * node.scale + node.shift) - node.offset
    for part in node.parts:
        x = x - turns * part
    return x


def _bank(bank: Bank, arguments: list[np.ndarray]) -> np.ndarray:
    pairs = list(zip(bank.partitions, arguments, strict=True))
    cells = [np.maximum(np.searchsorted(partition.starts, x, "right") - 1, 0) for partition, x in pairs]
    value = bank.coefficients.reshape(*bank.coefficients.shape[: 1 + len(cells)], -1)
    value = value[..., np.ravel_multi_index(cells, [len(partition) for partition in bank.partitions])].astype(
        arguments[0].dtype
    )
    for (partition, x), cell in reversed(list(zip(pairs, cells, strict=True))):
        t = (x - partition.centres[cell]) * (1 if partition.scales is None else partition.scales[cell])
        for n in range(value.shape[-2] - 2, -1, -1):
            value[..., n, :] += t * value[..., n + 1, :]
        value = value[..., 0, :]
    return value
