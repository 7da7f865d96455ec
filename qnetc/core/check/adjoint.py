"""The error of a deep network, summed backwards from its output, so that the paths from one cause can cancel.

Carried forwards in magnitudes, an error grows by Σ|weight| in each layer. But each rule says more: in any one run,

    a node's error = Σ factor·(an operand's error, as this node reads it) + δ,    |δ| ≤ fresh,

and a reader sees an operand's error only to within `private`, since a product may be fused and a subnormal flushed.
Substitute these from the root down. With g = Σ factor·(the reader's g) over a node's readers, the root's error is at
most Σ |g|·fresh + Σ |factor·(the reader's g)|·private. A node whose rule gives no factors has all its error private.

This is reverse accumulation (Linnainmaa, "Taylor expansion of the accumulated rounding error", 1976), with what is not
linear held in δ. A schedule is deep only if no node has `UP_ROUNDINGS` readers. So each computed g is off by at most
(UP - 1)·Σ |factor·(the reader's g)|. That share of the node's whole error is left unsubstituted, and joins `private`.
"""

from collections.abc import Sequence

import numpy as np

from qnetc.core.check.schedule import Operand, Schedule
from qnetc.core.check.values import Step
from qnetc.core.numerics.formats import UP, summed


def error_of(root: Operand, schedule: Schedule, steps: Sequence[Step], boxes: int) -> np.ndarray:
    """`steps` has one entry for each group."""
    work = schedule.format.work
    weights: dict[int, np.ndarray] = {}  # for each group, g and the sum of its terms' magnitudes

    def pass_down(operand: Operand, signed: np.ndarray, size: np.ndarray) -> None:
        signed = signed * operand.signs
        for source in operand.sources:
            if source not in weights:
                weights[source] = np.zeros((2, len(schedule.groups[source].nodes), boxes), work)
            for total, terms in zip(weights[source], (signed, size), strict=True):
                if source in operand.whole and len(operand.sources) == 1:
                    total += terms
                else:
                    total += operand.scatter[source] @ terms

    pass_down(root, np.ones((1, boxes), work), np.ones((1, boxes), work))
    error = np.full(boxes, schedule.format.work_floor)
    while weights:
        last = max(weights)
        group, step, (signed, size) = schedule.groups[last], steps[last], weights.pop(last)
        magnitude = np.abs(signed)
        error += (magnitude * step.fresh + size * step.private).sum(axis=0)
        if group.weights:
            pass_down(group.operands[0], group.weights.signed.T @ signed, group.weights.magnitudes.T @ magnitude)
        for operand, factor in zip(group.operands, step.factors, strict=False):
            passed = signed if factor is None else signed * factor
            pass_down(operand, passed, np.abs(passed))
    return summed(error, len(schedule.program.nodes)) * UP
