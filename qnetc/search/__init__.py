"""The search for a proof. Nothing here is trusted: it only tells the core's ledger where to divide the domain."""

from collections.abc import Sequence

import numpy as np

from qnetc.core.check import Graph, Hint, Proof, prove_with
from qnetc.core.check.cover import Cover
from qnetc.core.targets import Target
from qnetc.search.bisection import settle_largest, settle_mean
from qnetc.search.cuts import find_cuts
from qnetc.search.plans import plan_for

__all__ = ["prove"]


class BranchAndBound:
    cuts = staticmethod(find_cuts)

    def settle(self, cover: Cover) -> np.ndarray | None:
        plan = plan_for(cover.problem)
        cover.start(plan.cuts)
        if cover.mean_tolerance is None:
            return settle_largest(cover, plan)
        settle_mean(cover, plan, cover.mean_tolerance)
        return None


def prove(graph: Graph, target: Target, hints: Sequence[Hint] = ()) -> Proof:
    return prove_with(BranchAndBound(), graph, target, hints)
