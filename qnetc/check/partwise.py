"""The proof for many variables: each one-variable part on its own, then the errors carried to the outputs.

A hint only says where to cut the graph. Each part is then proved against its function, and each polynomial between
the cuts is expanded and compared with the formula's, so a false hint gives a large bound and never a false one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qnetc.check.algebra import Discrepancy, Range
from qnetc.check.direct import DirectProblem
from qnetc.check.effort import Effort
from qnetc.check.interpret import Run
from qnetc.check.program import OutOfReachError, Program, sign
from qnetc.check.rewrites import merge_pairs
from qnetc.check.schedule import Schedule
from qnetc.check.search import Bounds, largest_error
from qnetc.check.trace import Trace
from qnetc.check.values import Value
from qnetc.target import Allowance, Target
from qnetc.target.envelope import RangeMaximum
from qnetc.target.expr import Expr
from qnetc.target.floats import UP
from qnetc.target.superposed import Bounded, Superposed
from qnetc.target.taylor import Boxes

Column = tuple[str, int]  # a tensor's name and one of its columns


@dataclass(frozen=True)
class Hint:
    """For one stage: where its argument and its results are, and the error that each result aims at."""

    argument: Column
    results: tuple[Column, ...]
    aims: tuple[Allowance, ...]


class _Stretch:
    """A polynomial part of the graph, from the leaves so far to some roots."""

    def __init__(self, owner: "PartwiseProblem", roots: Sequence[int], formulas: Sequence[Expr]) -> None:
        program, roots = merge_pairs(*owner.cut(roots, owner.leaves))
        self.schedule, self.discrepancy = Schedule(program, roots), Discrepancy(program, roots, formulas, owner.middles)

    def run(self, leaves: dict[int, Value], ranges: dict[int, Range], valid: np.ndarray) -> list[Value]:
        """The roots, with their distance from the formulas as their error."""
        run = Run(self.schedule, leaves, np.zeros(len(valid), int), 0)
        valid &= run.valid
        zero = np.zeros((1, len(valid)), self.schedule.format.dtype)
        pairs = zip(run.roots, self.discrepancy.bounds(ranges), strict=True)
        return [Value(v.low + zero, v.high + zero, {}, (v.error + apart + zero) * UP) for v, apart in pairs]


class _Part:
    """The stretch of the graph that computes a stage's functions, proved over all the floats that it can be given."""

    def __init__(
        self, owner: "PartwiseProblem", argument: int, results: list[int], bounded: Bounded, hint: Hint
    ) -> None:
        program, format = owner.program, owner.program.format
        self.bounded, self.unclipped, self._clips = bounded, argument, []
        while (clip := _as_clip(program, self.unclipped)) and clip[1] <= clip[0] * self._end(clip[0]):
            self._clips.insert(0, clip[:2])  # it moves no value away from the true one
            self.unclipped = clip[2]
        self.low, self.high = self._clipped(*np.array(bounded.interval, format.dtype))
        part, roots = owner.cut(results, {argument: 0})
        is_fused = any(node.op == "add" and "input" in (part[a].op for a in node.args) for node in part.nodes)
        if program[argument].op == "mul" and is_fused:
            raise OutOfReachError("a hinted argument is a product that its readers may see unrounded")
        assert bounded.atlas
        domain = Boxes(np.array([[self.low]]), np.array([[self.high]]), format)
        problem = DirectProblem(part, roots, bounded.atlas, domain, hint.aims)
        settled = largest_error(problem, owner.effort, keep_boxes=True).settled
        starts = np.concatenate([boxes.low[0] for boxes, _ in settled])
        order = np.argsort(starts)
        self._starts, self._errors = starts[order], RangeMaximum(np.hstack([e for _, e in settled])[:, order])

    def _end(self, side: int) -> Any:
        return self.bounded.span.low if side > 0 else self.bounded.span.high

    def _clipped(self, low: Any, high: Any) -> tuple[Any, Any]:
        for side, limit in self._clips:
            low, high = (side * np.maximum(side * end, low.dtype.type(limit)) for end in (low, high))
        return low, high

    def run(self, argument: Value, valid: np.ndarray) -> list[tuple[Value, Range]]:
        """|computed - g(true)| ≤ |computed - g(given)| + |g(given) - g(true)|."""
        span, envelope, format = self.bounded.span, self.bounded.envelope, self.bounded.envelope.atlas.format
        error, dtype = argument.error[0], format.dtype
        true_low, true_high = _widened(argument.low[0], argument.high[0], error, format.work_eps)
        true_low, true_high = np.fmax(true_low, span.low), np.fmin(true_high, span.high)
        low, high = _widened(true_low, true_high, error, format.work_eps)
        low, high = np.fmax(argument.low[0], low.astype(dtype)), np.fmin(argument.high[0], high.astype(dtype))
        low, high = self._clipped(low, high)
        valid &= (self.low <= low) & (low <= high) & (high <= self.high) & (true_low <= true_high)
        low, true_low = (np.where(valid, end, self.low) for end in (low, true_low))
        high, true_high = (np.where(valid, end, self.high) for end in (high, true_high))
        own = self._errors.over(*(np.searchsorted(self._starts, end, "right") - 1 for end in (low, high)))
        drift = envelope.drift(np.minimum(low, true_low), np.maximum(high, true_high), error)
        least, most = _widened(*envelope.range(low, high), own, format.work_eps)
        least, most = format.before(least.astype(dtype)), format.after(most.astype(dtype))
        valid &= np.isfinite(least).all(axis=0) & np.isfinite(most).all(axis=0)
        return [
            (Value(least[k, None], most[k, None], {}, (own[k] + drift[k])[None] * UP), true)
            for k, true in enumerate(zip(*envelope.range(true_low, true_high), strict=True))
        ]


def _widened(low: Any, high: Any, error: np.ndarray, eps: float) -> Range:
    slack = eps * (error > 0)
    return low - (error * UP + slack * np.abs(low)), high + (error * UP + slack * np.abs(high))


def _as_clip(program: Program, ref: int) -> tuple[int, float, int] | None:
    """(side, limit, inner) if the reference is side·max(side·inner, limit) for a constant limit."""
    if program[ref].op == "max":
        for constant, other in (program[ref].args, program[ref].args[::-1]):
            if (limit := program.value(constant)) is not None:
                return sign(ref), limit, sign(ref) * other
    return None


class PartwiseProblem:
    def __init__(self, trace: Trace, target: Target, hints: Sequence[Hint], effort: Effort) -> None:
        superposed = target.enclosure
        assert isinstance(superposed, Superposed)
        self.program, self.effort, self._allowance = trace.program, effort, target.allowance
        self.domain, self.over_reals, self.relative = target.domain, False, target.allowance.relative > 0
        self.cuts = [np.empty(0, target.format.dtype)] * target.variables
        self.splittable = sorted(set().union(*(f.variables for f in target.formulas))) or [0]
        self.leaves = {ref: k for k, ref in enumerate(trace.inputs)}
        self.middles = {k: float(centre[0]) for k, centre in enumerate(target.domain.centre)}
        self._covered: set[int] = set()
        self._stages: list[tuple[int, _Stretch, _Part | None]] = []
        if len(hints) != len(superposed.bounded):
            raise OutOfReachError("the hints do not match the parts of the formula")
        for stage, bounded, hint in zip(superposed.parts.stages, superposed.bounded, hints, strict=True):
            if not len(hint.results) == len(hint.aims) == len(stage.functions):
                raise OutOfReachError("the hints do not match the parts of the formula")
            argument, *results = (_column(trace, column) for column in (hint.argument, *hint.results))
            part = None if stage.is_identity else _Part(self, argument, results, bounded, hint)
            self._covered.update(self.program.ancestors([argument], set(map(abs, self.leaves))))
            stretch = _Stretch(self, [part.unclipped if part else argument], [stage.argument])
            self._stages.append((stage.first_leaf, stretch, part))
            ends = np.array([[bounded.span.low], [bounded.span.high]])
            ranges = zip(*bounded.envelope.range(*ends), strict=True) if part else [ends]
            for leaf, (ref, (low, high)) in enumerate(
                zip(results if part else [argument], ranges, strict=True), stage.first_leaf
            ):
                self.leaves[ref], self.middles[leaf] = leaf, float(low[0] / 2 + high[0] / 2)
        self._last = _Stretch(self, trace.outputs, superposed.parts.outputs)
        if trace.unread(self._covered):
            raise OutOfReachError("some neurons lie outside every hinted part")
        stretches = [self._last, *(stretch for _, stretch, _ in self._stages)]
        self.size = sum(s.schedule.size + s.discrepancy.size // 16 for s in stretches) + 40 * len(self._stages)
        self.steps = sum(500 * len(s.schedule.groups) + 50 * s.discrepancy.size for s in stretches) + 10_000 * len(
            self._stages
        )
        self.chunk = max(64, min(2**13, 2**19 // (len(self.middles) + max(s.schedule.widest for s in stretches))))

    def cut(self, roots: Sequence[int], leaves: dict[int, int]) -> tuple[Program, list[int]]:
        self._covered.update(self.program.ancestors(roots, set(map(abs, leaves))))
        return self.program.extract(roots, leaves)

    def bound(self, boxes: Boxes, mean: bool) -> Bounds:
        format, valid = boxes.format, np.ones(len(boxes), bool)
        zero = np.zeros((1, len(boxes)), format.work)
        leaves = {k: Value(boxes.low[k, None], boxes.high[k, None], {}, zero) for k in range(len(boxes.low))}
        ranges = {k: (v.low[0].astype(format.work), v.high[0].astype(format.work)) for k, v in leaves.items()}
        for first_leaf, stretch, part in self._stages:
            (argument,) = stretch.run(leaves, ranges, valid)
            same = [(argument, _widened(argument.low[0], argument.high[0], argument.error[0], format.work_eps))]
            for leaf, (value, true) in enumerate(part.run(argument, valid) if part else same, first_leaf):
                leaves[leaf], ranges[leaf] = value, true
        outputs = self._last.run(leaves, ranges, valid)
        error = np.vstack([v.error for v in outputs])
        valid &= np.all([np.isfinite(v.magnitude[0]) for v in outputs], axis=0)
        error = np.where(valid & (error >= 0), error, np.inf)
        smallest = np.maximum(np.vstack([np.maximum(v.low, -v.high) for v in outputs]) - error, 0)
        return Bounds(error, self._allowance.at(smallest) / UP, error)


def _column(trace: Trace, column: Column) -> int:
    refs = trace.columns(column[0])
    if not 0 <= column[1] < len(refs):
        raise OutOfReachError("a hint names a column that does not exist")
    return refs[column[1]]
