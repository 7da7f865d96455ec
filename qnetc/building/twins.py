"""Stretches that one network can serve: those with the same target, and those that mirror each other about zero."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from qnetc.building.attempts import misfit
from qnetc.synthesis.methods.candidate import Candidate, interval
from qnetc.synthesis.network import Bank, Mirror, evaluate
from qnetc.targets import Target
from qnetc.targets.sampling import sample_points

_MOST_SIGNS = 4


def candidate_for_each(target: Target, construct: Callable[[Target], Candidate]) -> list[Candidate]:
    """One for each stretch. The positive side of a reduced variable comes first, since that is the half of a mirror."""
    found: dict[Target, Candidate] = {}
    for stretch in reversed(target.stretches):
        for other, candidate in list(found.items()) if stretch.reduced else ():
            if (stretch.formulas, stretch.allowance, stretch.intervals) == (
                other.formulas,
                other.allowance,
                other.intervals,
            ):
                found[stretch] = candidate
            elif other.twin is stretch and (both := _mirrored(candidate, stretch)):
                found |= {own: both for own in (stretch, *found) if own is stretch or found[own] is candidate}
            if stretch in found:
                break
        else:
            found[stretch] = construct(stretch)
    return [found[stretch] for stretch in target.stretches]


def _mirrored(candidate: Candidate, left: Target) -> Candidate | None:
    """With the bank of the last variable folded about zero, by whichever signs fit the left side."""
    network, last = candidate.network, left.variables - 1
    banks = [node for node in network.nodes if isinstance(node, Bank) and node.arguments == (last,)]
    if len(banks) != 1 or banks[0].mirror or len(banks[0].coefficients) > _MOST_SIGNS:
        return None
    points = sample_points(left.domain, 64)  # a stretch may be so thin that no sampled input reaches it
    values = left.values(points)[0][0]
    for signs in product((1, -1), repeat=len(banks[0].coefficients)):
        bank = replace(banks[0], mirror=Mirror(interval(left, last)[0], signs))
        nodes = tuple(bank if node is banks[0] else node for node in network.nodes)
        both = replace(candidate, network=replace(network, nodes=nodes))
        is_near = np.abs(evaluate(both.network, points.T)[:, 0] - values) <= left.allowance.at(np.abs(values))
        if is_near.mean() > 0.5 and misfit(both, left) <= 1:
            return both
    return None
