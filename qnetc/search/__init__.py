"""The search for a proof. Nothing here is trusted: it only tells the core's ledger where to divide the domain."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from qnetc.core.check import Graph, Hint, Proof, prove_with
from qnetc.core.check.cover import Cover
from qnetc.core.targets import Target
from qnetc.search.bisection import settle_largest, settle_mean
from qnetc.search.cuts import find_cuts
from qnetc.search.plans import plan_for
from qnetc.search.worst_first import MOST_BOXES, settle_worst_first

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


def prove(graph: Graph, target: Target, hints: Sequence[Hint] = (), is_new: bool = False) -> Proof:
    """Unless the graph `is_new`, its hints may go by the stages of the formula as written."""
    with threadpool_limits(1, "blas"):  # the cores are shared out by processes
        proof = prove_with(BranchAndBound(), graph, target, hints)
        may_differ = hints and not (is_new or proof.holds)
        if may_differ and (written := target.as_written([len(hint.results) for hint in hints])):
            second = prove_with(BranchAndBound(), graph, written, hints)
            return second if second.ratio < proof.ratio else proof
        return proof
