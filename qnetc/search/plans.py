"""For each kind of problem: where the first boxes start, and what a box costs."""

import math
from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from qnetc.core.check.cover import Problem
from qnetc.core.check.direct import DirectProblem
from qnetc.core.check.stagewise import StagewiseProblem
from qnetc.core.formula.math_ops import MathOp
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.superposition.enclosures import Superposition
from qnetc.targets import Target

_NUMBERS_AT_ONCE = 4_000_000
_MOST_FIRST_BOXES = 1024


@dataclass(frozen=True)
class SearchPlan:
    domain: Boxes
    over_reals: bool
    relative: bool  # the allowance shrinks with the target
    ceiling: float  # an absolute bound above this is worth some work to lower, even on a box that holds
    cuts: list[np.ndarray]
    splittable: list[int]  # the variables worth splitting
    size: int  # the work of one box
    steps: int  # the work of one more call, in the same unit
    chunk: int  # how many boxes to bound at once
    is_deep: bool = False  # a network with hidden layers that mix
    by_binades: bool = False  # each variable spans many, and all of them matter
    at_peaks: float = 0.0  # the share of the allowance that is used at the target's peaks
    is_aim: bool = False  # the spec has no tolerance, so a proof that is far out of reach need not be pursued


@singledispatch
def plan_for(problem: Problem) -> SearchPlan:
    raise TypeError(f"there is no plan for a {type(problem).__name__}")


@plan_for.register
def _direct(problem: DirectProblem) -> SearchPlan:
    target, variables, schedules = problem.target, len(problem.domain.low), problem.whole.smallest_schedules()
    size, widest = max(own.size for own in schedules), max(own.widest for own in schedules)
    numbers = min(math.comb(target.order + variables, variables), 16) + 8 + problem.signs * size // 2
    at_once = _NUMBERS_AT_ONCE * min(len(schedules), 4)  # the boxes of a chunk spread over the regions
    return SearchPlan(
        problem.domain,
        problem.over_reals,
        relative=any(allowance.relative for allowance in problem.allowances),
        ceiling=math.inf,
        cuts=[np.concatenate([cuts, target.cuts(k)]) for k, cuts in enumerate(problem.cuts)],
        splittable=list(range(variables)),
        size=size * (1 + problem.signs * size // 32) + target.terms // 2,
        steps=1000 * sum(len(own.groups) for own in schedules),
        chunk=max(16, min(2**14, at_once // (widest * numbers + 3 * target.terms))),
        is_deep=problem.whole.schedule.is_deep,
    )


@plan_for.register
def _stagewise(problem: StagewiseProblem) -> SearchPlan:
    target, passes = problem.target, 1 + problem.relative
    subgraphs = [problem.last, *(argument for _, argument, _ in problem.stages)]
    size = sum(s.schedule.size + s.discrepancy.size // 16 for s in subgraphs) + 40 * len(problem.stages)
    return SearchPlan(
        problem.domain,
        problem.over_reals,
        relative=problem.relative,
        ceiling=target.promise.at(1.2 * target.largest.max()),
        cuts=_breaks(problem.superposition),
        splittable=sorted(set().union(*(f.variables for f in target.formulas))) or [0],
        size=passes * size,
        steps=passes * sum(500 * len(s.schedule.groups) + 50 * s.discrepancy.size + 10_000 for s in subgraphs),
        chunk=max(64, min(2**13, 2**19 // (len(problem.middles) + max(s.schedule.widest for s in subgraphs)))),
        by_binades=bool(target.reduced),
        at_peaks=_at_peaks(problem),
        is_aim=target.spec.tolerance is None and not problem.relative,
    )


def _at_peaks(problem: StagewiseProblem) -> float:
    """Rounding is worst there, and in many variables no halving ever comes near enough to see it."""
    assert isinstance(problem.target, Target)
    points = problem.target.peaks.astype(problem.domain.format.dtype)
    bounds = problem.bound(Boxes(points, points, problem.domain.format), mean=False)
    ratio = bounds.ratio(bounds.error)
    return float(ratio[np.isfinite(ratio)].max(initial=0))


def _breaks(superposition: Superposition) -> list[np.ndarray]:
    """Where a function of one input changes branch. Halving would reach such a place only float by float."""
    cuts, boxes = [np.empty(0, superposition.format.dtype)] * len(superposition.names), 1
    for stage, enclosed in zip(superposition.decomposition.stages, superposition.enclosures, strict=True):
        if enclosed.atlas and stage.argument.op is MathOp.VARIABLE and stage.argument.data < len(cuts):
            boxes *= len(enclosed.atlas.breaks) + 1
            if boxes <= _MOST_FIRST_BOXES:
                cuts[stage.argument.data] = np.unique(enclosed.atlas.first_floats(enclosed.atlas.breaks))
    return cuts
