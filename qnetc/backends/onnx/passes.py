"""Rewrites of a network before either emitter reads it. None changes what it computes."""

from collections.abc import Callable
from dataclasses import replace

from qnetc.synthesis.network import Bank, Linear, Network, NetworkHint, Node, Residue


def drop_unread(network: Network) -> Network:
    """Leave out the nodes that no output depends on."""
    read = {signal for form in network.outputs for signal, _ in form.terms}
    read.update(signal for hint in network.hints for signal in (hint.argument, *hint.results))
    kept: list[tuple[range, Node]] = []
    for first, node in reversed(list(network.numbered())):
        own = range(first, first + (len(node.coefficients) if isinstance(node, Bank) else 1))
        if read.intersection(own):
            kept.append((own, node))
            read.update(_arguments(node))
    kept.reverse()
    new = {old: k for k, old in enumerate([*range(network.inputs), *(signal for own, _ in kept for signal in own)])}

    def form(old: Linear) -> Linear:
        return Linear(tuple((new[signal], weight) for signal, weight in old.terms), old.bias)

    def renumbered(node: Node) -> Node:
        if isinstance(node, Bank):
            return replace(node, arguments=tuple(new[signal] for signal in node.arguments))
        if isinstance(node, Residue):
            return replace(node, argument=new[node.argument])
        return replace(node, r=form(node.r), g=node.g and form(node.g))

    hints = tuple(
        NetworkHint(new[m.argument], tuple(new[signal] for signal in m.results), m.aims) for m in network.hints
    )
    nodes = tuple(renumbered(node) for _, node in kept)
    return replace(network, nodes=nodes, outputs=tuple(map(form, network.outputs)), hints=hints)


def _arguments(node: Node) -> list[int]:
    if isinstance(node, Bank | Residue):
        return list(node.arguments) if isinstance(node, Bank) else [node.argument]
    return [signal for form in (node.r, node.g or Linear()) for signal, _ in form.terms]


def trim_banks(network: Network) -> Network:
    """Lower a bank's degree while its highest coefficients are zero in every cell."""

    def trimmed(bank: Bank) -> Bank:
        coefficients = bank.coefficients
        for axis in range(1, 1 + len(bank.arguments)):
            while coefficients.shape[axis] > 2 and not coefficients.take(-1, axis).any():
                coefficients = coefficients[(slice(None),) * axis + (slice(-1),)]
        return replace(bank, coefficients=coefficients)

    return replace(network, nodes=tuple(trimmed(node) if isinstance(node, Bank) else node for node in network.nodes))


PASSES: tuple[Callable[[Network], Network], ...] = (drop_unread, trim_banks)


def simplify(network: Network) -> Network:
    for rewrite in PASSES:
        network = rewrite(network)
    return network
