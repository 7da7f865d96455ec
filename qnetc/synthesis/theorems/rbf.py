"""`rbf` (the corollary of Theorem 2): any function as a chain of radial modules, at width 4.

A module is u = relu(1 - |t - centre|²/radius²), squared twice, in coordinates t that map the domain to a cube. Each
layer starts one module, takes the two before it one squaring further, and adds a finished one to the running sum.
Shortcuts bring the input and its squares to every layer.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for
from qnetc.synthesis.network import Linear, Machine, Network, Neuron
from qnetc.synthesis.theorems import narrow
from qnetc.synthesis.theorems.fitted import scaled_inputs, too_many_variables, weighted_sum, with_margins
from qnetc.synthesis.theorems.fitting.families import Bumps
from qnetc.synthesis.theorems.fitting.pursuit import Combination, pursue
from qnetc.synthesis.theorems.fitting.survey import Survey
from qnetc.targets import Target

MOST_MODULES = 400


def _offset(found: Combination, t: np.ndarray) -> float:
    """Safely more than any partial sum falls below zero, so that a ReLU passes the running sum unchanged."""
    sums = np.cumsum(found.weights[:, None] * found.family.at(found.atoms, t[:, :: 1 + t.shape[1] // 8192]), axis=0)
    return float(np.abs(sums).max(initial=0) / 8 - 1.25 * sums.min(initial=0))


def _in_sequence(network: Network, waits: dict[int | None, int | None]) -> Network:
    """A link of weight zero puts a neuron in the layer after another's, though it needs nothing from it."""
    nodes = [
        replace(node, r=Linear((*node.r.terms, (earlier, 0.0)), node.r.bias))
        if isinstance(node, Neuron) and (earlier := waits.get(signal)) is not None
        else node
        for signal, node in network.numbered()
    ]
    return replace(network, nodes=tuple(nodes))


def _chain(target: Target, survey: Survey) -> Candidate:
    net, outputs, notes = builder_for(target), [], []
    t = scaled_inputs(net, target)
    squares = [net.neuron(own, own, activation="relu") for own in t]
    waits = {later.signal: earlier.signal for earlier, later in zip(squares, squares[4:], strict=False)}
    last = None
    for y, own in zip(target.spec.outputs, survey.outputs(), strict=True):
        found = pursue(own, Bumps(), MOST_MODULES)
        offset = net.rounded(_offset(found, own.scaled))
        total = Linear((), offset)
        for (*centre, radius), weight in zip(found.atoms.tolist(), found.weights.tolist(), strict=True):
            distance = weighted_sum([1.0] * len(t) + [-2 * c for c in centre], squares + t, sum(c * c for c in centre))
            u = net.neuron(1 - distance * radius**-2, activation="relu", shared=False)
            waits[u.signal], last = last, u.signal
            for _ in range(2):
                u = net.neuron(u, u, activation="relu")
            total = (net.neuron(total, activation="relu") if total.terms else total) + u * weight
        outputs.append(total + (found.level - offset))
        notes.append(f"{y}: {len(found.atoms)} modules max(1 - |t - centre|^2/radius^2, 0)^4")
    return Candidate("rbf", _in_sequence(net.finish(outputs), waits), None, tuple(notes))


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    if target.is_radial:  # it is one module already
        return narrow.candidates(target, machine, "rbf")
    return with_margins(target, "rbf", lambda survey: [_chain(target, survey)], (0.8, 0.55, 0.3), modest=1e-2)


METHOD = Method(too_many_variables, candidates)
