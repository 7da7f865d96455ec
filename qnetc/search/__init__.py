"""The search for a proof. Nothing here is trusted: it only tells the core's ledger where to divide the domain."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from qnetc.core.check import Graph, Hint, Proof, prove_with
from qnetc.core.check.cover import Cover
from qnetc.search.bisection import settle_largest, settle_mean
from qnetc.search.cuts import find_cuts
from qnetc.search.plans import plan_for
from qnetc.search.worst_first import MOST_BOXES, settle_worst_first
from qnetc.targets import Target

__all__ = ["prove"]


class BranchAndBound:
    cuts = staticmethod(find_cuts)

    def settle(self, cover: Cover) -> np.ndarray | None:
        plan = plan_for(cover.problem)
        cover.start(plan.cuts)
        if cover.mean_tolerance is None and plan.is_deep and cover.waiting <= MOST_BOXES:
            return settle_worst_first(cover, plan)
        if cover.mean_tolerance is None:
            return settle_largest(cover, plan)
        settle_mean(cover, plan, cover.mean_tolerance)
        return None


def prove(graph: Graph, target: Target, hints: Sequence[Hint] = ()) -> Proof:
    with threadpool_limits(1, "blas"):  # the cores are shared out by processes
        return prove_with(BranchAndBound(), graph, target, hints)
