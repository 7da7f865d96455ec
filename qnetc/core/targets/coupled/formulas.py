"""The formulas of a spec on boxes of its domain."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import COMPARISONS, MathOp
from qnetc.core.formula.ties import Truth, decide, signs_at_tie
from qnetc.core.numerics import taylor_models as tm
from qnetc.core.numerics.rationals import fraction
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled import integrals, roots
from qnetc.core.targets.coupled.effort import Effort
from qnetc.core.targets.coupled.evaluation import DefinitionGuide, Evaluator
from qnetc.errors import InputError

BITS = 96
_EFFORT = 40e6  # for each input, up to three
# Of the Taylor models, by the number of inputs. More terms would cost more than the boxes that they save.
_ORDERS = {"float32": (8, 8, 6, 6, 5, 5), "float64": (14, 14, 10, 9, 8, 8)}
_MOST_FIRST_BOXES = 4096


class CoupledFormulas:
    """A comparison of one input with a number is decided exactly: its two sides share no box."""

    def __init__(self, formulas: Sequence[Expr], names: Sequence[str], domain: Boxes, guide: DefinitionGuide) -> None:
        self.formulas, self.names, self.domain = formulas, names, domain
        is_dear = any(node.op is MathOp.MULTIVARIATE for node in ex.walk(formulas))  # each box then calls FLINT often
        self.order = _ORDERS[domain.format.name][max(len(names) - 1 - is_dear, 0)]
        effort = Effort(_EFFORT * min(len(names), 3))
        rules = {MathOp.SOLVE: roots.solution, MathOp.INTEGRAL: integrals.integral}
        self.evaluator = Evaluator(domain.format, rules, guide, effort, domain.format.unit / 4, self.order, len(names))
        self._steps = {node: step for node in ex.walk(formulas) if (step := self._step(node))}
        self.breaks = [self._breaks(k) for k in range(len(names))]

    def _step(self, node: Expr) -> tuple[int, float, bool] | None:
        """For a comparison or a kink that is linear in one input: that, the first float past it, and if it rises."""
        if node.op not in (MathOp.LESS, MathOp.AT_MOST, MathOp.ABS, MathOp.MAX):
            return None
        line = node.args[0] - node.args[1] if node.op is MathOp.MAX else node.args[0]
        if line.degree != 1 or len(line.variables) != 1:
            return None
        (k,) = line.variables
        start, end = (ex.substitute([line], {ex.variable(k): x})[0] for x in (ex.ZERO, ex.ONE))
        if start.op is not MathOp.NUMBER or end.op is not MathOp.NUMBER or start == end:
            return None
        tie, rises, format = fraction(start.data / (start.data - end.data)), end.data > start.data, self.domain.format
        first, test = format.up(tie), node if node.op in COMPARISONS else Expr(MathOp.LESS, (line,))
        at_tie = decide(test, signs_at_tie(test, rises, is_upper_end=first == self.domain.high[k, 0]))
        is_before = Fraction(first) < tie or Fraction(first) == tie and at_tie.may_hold == rises
        return k, float(format.after(first)) if is_before else first, rises

    def _breaks(self, k: int) -> np.ndarray:
        firsts = np.unique([first for own, first, _ in self._steps.values() if own == k]).astype(self.domain.low.dtype)
        return firsts[(self.domain.low[k] < firsts) & (firsts <= self.domain.high[k])]

    def first_boxes(self) -> Boxes:
        domain, format = self.domain, self.domain.format
        if np.prod([len(own) + 1 for own in self.breaks]) > _MOST_FIRST_BOXES:
            raise InputError(f"the branches cut the domain into more than the limit of {_MOST_FIRST_BOXES:,} parts")
        starts = (np.append(low, own) for low, own in zip(domain.low, self.breaks, strict=True))
        ends = (np.append(format.before(own), high) for high, own in zip(domain.high, self.breaks, strict=True))
        return Boxes(np.array(list(product(*starts))).T, np.array(list(product(*ends))).T, format)

    def models(self, boxes: Boxes) -> tuple[list[TaylorModel], set[str]]:
        """With the steps that they could only guess."""
        guesses = set[str]()
        evaluator = replace(self.evaluator, guesses=guesses)
        return evaluator.models(self.formulas, *self.given(boxes, range(len(self.names)))), guesses

    def given(self, boxes: Boxes, axes: Sequence[int]) -> tuple[list[TaylorModel], dict[Expr, Truth]]:
        format, middle = boxes.format, boxes.middle().low.astype(boxes.format.work)
        variables = [
            tm.sweeping(boxes.low[k], boxes.high[k], k, format) if k in axes else tm.exactly(middle[k])
            for k in range(len(middle))
        ]
        known = {}
        for node, (k, first, rises) in self._steps.items():
            if node.op in COMPARISONS:
                before, past = boxes.low[k] < first, boxes.high[k] >= first
                known[node] = Truth(before, past) if rises else Truth(past, before)
        return variables, known

    def values(self, points: np.ndarray, nodes: Sequence[Expr] | None = None) -> list[Any]:
        given = self.given(Boxes(points, points, self.domain.format), [])
        return self.evaluator.rough(0).models(nodes or self.formulas, *given)
