"""The formulas of a spec on boxes of its domain, and the reasons for which they are refused."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions.bivariate import BIVARIATE
from qnetc.core.formula.printing import show
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.rationals import fraction, rational
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.numerics.taylor_models import TaylorModel
from qnetc.core.targets.coupled import batches, integrals, roots
from qnetc.core.targets.coupled.effort import Effort, OutOfEffortError
from qnetc.core.targets.coupled.evaluation import ORDERS, Evaluator, Truth
from qnetc.errors import InputError

BITS = 96
_EFFORT = 40e6
_MOST_FIRST_BOXES = 4096


class CoupledFormulas:
    """A comparison of one input with a number is decided exactly: its two sides share no box."""

    def __init__(self, formulas: Sequence[Expr], names: Sequence[str], domain: Boxes, accuracy: float) -> None:
        self.formulas, self.names, self.domain, self.order = formulas, names, domain, ORDERS[domain.format.name]
        self.assumptions: set[str] = set()
        rules = {"solve": roots.solution, "integral": integrals.integral}
        self._evaluator = Evaluator(domain.format, rules, Effort(_EFFORT), accuracy, self.order, len(names))
        self._steps = {node: step for node in ex.walk(formulas) if (step := self._step(node))}
        self.breaks = [self._breaks(k) for k in range(len(names))]

    def _step(self, node: Expr) -> tuple[int, float, bool] | None:
        """For a comparison or a kink that is linear in one input: that, the first float past it, and if it rises."""
        if node.op not in ("<", "<=", "abs", "max"):
            return None
        line = node.args[0] - node.args[1] if node.op == "max" else node.args[0]
        if line.degree != 1 or len(line.variables) != 1:
            return None
        (k,) = line.variables
        start, end = (ex.substitute([line], {ex.variable(k): x})[0] for x in (ex.ZERO, ex.ONE))
        if start.op != "num" or end.op != "num" or start == end:
            return None
        tie, rises, format = fraction(start.data / (start.data - end.data)), end.data > start.data, self.domain.format
        first = format.up(tie)
        is_before = Fraction(first) < tie or Fraction(first) == tie and rises == (node.op == "<=")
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
        """With what they assume."""
        evaluator = replace(self._evaluator, assumptions=set())
        return evaluator.models(self.formulas, *self._given(boxes, range(len(self.names)))), evaluator.assumptions

    def along(self, boxes: Boxes, axis: int, is_estimate: bool) -> list[TaylorModel]:
        """On the line through the middle of each box. No bound rests on these."""
        evaluator = replace(self._evaluator, assumptions=set(), is_estimate=is_estimate)
        return evaluator.models(self.formulas, *self._given(boxes, [axis]))

    def _given(self, boxes: Boxes, axes: Sequence[int]) -> tuple[list[TaylorModel], dict[Expr, Truth]]:
        format, middle = boxes.format, boxes.middle().low.astype(boxes.format.work)
        variables = [
            batches.sweeping(boxes.low[k], boxes.high[k], k, format) if k in axes else batches.exactly(middle[k])
            for k in range(len(middle))
        ]
        known = {}
        for node, (k, first, rises) in self._steps.items():
            if node.op in ex.COMPARISONS:
                before, past = boxes.high[k] < first, boxes.low[k] >= first
                known[node] = (before, past, np.True_) if rises else (past, before, np.True_)
        return variables, known

    def values(self, points: np.ndarray, nodes: Sequence[Expr] | None = None) -> list[Any]:
        given = self._given(Boxes(points, points, self.domain.format), [])
        return self._evaluator.rough(0).models(nodes or self.formulas, *given)

    def require_values(self, points: np.ndarray) -> list[TaylorModel]:
        models = self.values(points)
        for formula, model in zip(self.formulas, models, strict=True):
            if not np.isfinite(model.error).all():
                raise self._refusal(formula, points[:, [int(np.argmin(np.isfinite(model.error)))]])
        return models

    def _refusal(self, node: Expr, point: np.ndarray) -> InputError:
        """It names the innermost part that has no value."""
        args = self.values(point, node.args) if node.args else []
        parts = list(zip(node.args, args, strict=True))
        if node.op == "if":
            holds, fails = (np.all(side) for side in args[0][:2])
            parts = parts[1:2] if holds else parts[2:] if fails else []
        for part, model in parts:
            if not np.isfinite(model.error).all():
                return self._refusal(part, point)
        cause, hint = f"{show(node, self.names)} has no finite value", "narrow the domain to leave that out"
        if node.op == "solve":
            anchor = batches.exactly(np.zeros(1, self.domain.format.work))
            cause, hint = roots.trouble(self._evaluator.rough(0), node, [anchor, *args])
        elif node.op == "integral":
            cause = f"{show(node, self.names)} could not be bounded"
            hint = "the integrand must be defined and bounded between the limits"
        elif node.op == "bivariate":
            hint = f"with a parameter that varies, it needs {BIVARIATE[node.data].covered}"
        elif node.op == "if":
            cause = f"the branch of {show(node, self.names)} cannot be decided"
        return InputError(f"{cause} at {self._where(point[:, 0])}", hint=hint)

    def too_hard(self, box: Boxes) -> InputError:
        is_end = (box.low == self.domain.low) | (box.high == self.domain.high)
        point = np.where(is_end, np.where(box.low == self.domain.low, box.low, box.high), box.middle().low)[:, 0]
        cause = f"the target cannot be enclosed within the limit of work: near {self._where(point)} it jumps, "
        cause += "has a kink or a singular point, or changes too fast"
        return InputError(cause, hint="keep the domain away from there, or loosen the tolerance")

    def _where(self, point: np.ndarray) -> str:
        return ", ".join(f"{name} = {x:.6g}" for name, x in zip(self.names, point, strict=True))


def enclose_coupled(constant: Expr) -> tuple[fmpq, fmpq]:
    """Rationals just below and above a constant that has a coupled part."""
    point = Boxes(np.zeros((1, 1)), np.zeros((1, 1)), FORMATS["float64"])
    with np.errstate(all="ignore"), precision(BITS), suppress(OutOfEffortError):
        (model,) = CoupledFormulas([constant], ["x"], point, point.format.unit).values(point.low)
        if np.isfinite(model.error).all():
            return rational(model.low[0]), rational(model.high[0])
    raise InputError(f"{show(constant, [])} has no value that can be found")
