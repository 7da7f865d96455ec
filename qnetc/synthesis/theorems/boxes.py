"""`boxes` (the notes' three-layer network): a sum of indicators of boxes, from conventional ReLU units.

The first layer measures how far x lies beyond each face, in ramp widths. An indicator is relu(1 - Σ those), which is
exactly 0 away from its box.
"""

import math
from collections.abc import Iterator

import numpy as np

from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for
from qnetc.synthesis.network import Linear, Machine, NetworkBuilder
from qnetc.synthesis.theorems.fitted import needs_coordinates, too_many_variables, weighted_sum, with_margins
from qnetc.synthesis.theorems.fitting.steps import fit_steps
from qnetc.synthesis.theorems.fitting.survey import Survey
from qnetc.targets import Target

MOST_BOXES = 4096


def objection(target: Target) -> str | None:
    if target.spec.norm != "l1":
        return needs_coordinates(target) or "its indicators converge only in the mean, so it needs norm: l1"
    return needs_coordinates(target) or too_many_variables(target)


def _beyond(net: NetworkBuilder, x: Linear, edges: np.ndarray) -> list[Linear]:
    """For each interval, how far x is outside it. A ramp is as narrow as the floats allow, so it is exact."""
    ramp = math.ldexp(1.0, math.frexp(np.abs(edges).max())[1] - np.finfo(net.dtype).nmant - 1)
    inner = np.ceil(edges[1:-1] / ramp).tolist()
    below = [Linear(), *(net.neuron(edge - x * (1 / ramp), activation="relu") for edge in inner)]
    above = [*(net.neuron(x * (1 / ramp) - (edge - 1), activation="relu") for edge in inner), Linear()]
    return [a + b for a, b in zip(below, above, strict=True)]


def _network(target: Target, survey: Survey) -> Candidate:
    net, steps = builder_for(target), fit_steps(target, survey, MOST_BOXES)
    beyond, shape = [_beyond(net, net.input(k), own) for k, own in enumerate(steps.edges)], steps.heights.shape[1:]
    indicators = [
        net.neuron(1 - sum((own[i] for own, i in zip(beyond, box, strict=True)), Linear()), activation="relu")
        for box in np.ndindex(shape)
    ]
    outputs = [weighted_sum(heights.ravel(), indicators) for heights in steps.heights]
    return Candidate("boxes", net.finish(outputs), None, (" x ".join(f"{n:,}" for n in shape) + " boxes",))


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    return with_margins(target, "boxes", lambda survey: [_network(target, survey)], (0.75, 0.55, 0.4), modest=2e-2)


METHOD = Method(objection, candidates)
