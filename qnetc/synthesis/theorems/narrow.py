"""`narrow` (Theorem 2): a radial function at width 4, in any dimension.

The first layer forms s = |x|². Each later one carries s, bends it at two knots, and adds the two before to a running
sum, which an offset keeps positive so that one ReLU can carry it.
"""

from collections.abc import Iterator

import numpy as np

from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, sole_variable
from qnetc.synthesis.network import Linear, Machine
from qnetc.synthesis.theorems import shallow
from qnetc.synthesis.theorems.fitted import weighted_sum, with_margins
from qnetc.synthesis.theorems.fitting.polyline import Polyline
from qnetc.synthesis.theorems.fitting.survey import Survey
from qnetc.targets import Target

MOST_KNOTS = 1000


def _offset(line: Polyline) -> float:
    """More than any partial sum falls below zero. Each is piecewise linear, so it is least at a knot or at s = 0."""
    terms = line.weights[:, None] * np.maximum(line.knots[:, None] - np.append(line.knots, 0), 0)
    sums = np.cumsum(terms, axis=0)
    return float(np.abs(sums).max(initial=0) / 64 - sums.min(initial=0))


def chain(target: Target, survey: Survey, method: str) -> Candidate:
    """Several outputs take their turns along the one chain, and reach the output layer by shortcuts."""
    net, lines, outputs = builder_for(target), shallow.polylines(target, survey, MOST_KNOTS), []
    s, is_busy = sole_variable(net, target), False
    for line in lines:
        offset = net.rounded(_offset(line))
        total = Linear((), offset)
        for k in range(0, len(line.knots), 2):
            s = net.neuron(s, activation="relu") if is_busy else s
            total = net.neuron(total, activation="relu") if k else total
            units = [net.neuron(knot - s, activation="relu", shared=False) for knot in line.knots[k : k + 2].tolist()]
            total, is_busy = total + weighted_sum(line.weights[k : k + 2], units), True
        outputs.append(total + (line.level - offset))
    return Candidate(method, net.finish(outputs), None, shallow.knot_notes(target, lines))


def candidates(target: Target, machine: Machine, method: str = "narrow") -> Iterator[Candidate]:
    return with_margins(target, method, lambda survey: [chain(target, survey, method)], shallow.SHARES, modest=1e-3)


METHOD = Method(shallow.objection, candidates)
