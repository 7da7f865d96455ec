"""The two kinds of subgraph between hints: a polynomial, and the functions of one quantity."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from qnetc.core.check import relative
from qnetc.core.check.algebra import Discrepancy, Range, ideal_polynomials
from qnetc.core.check.cover import Cover, Result, Search
from qnetc.core.check.direct import DirectProblem
from qnetc.core.check.interpret import Run
from qnetc.core.check.relative import Condition, Mixed
from qnetc.core.check.rewrites import merge_pairs
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.values import Value
from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import approximate
from qnetc.core.formula.polynomials import expand, irrational_constants, ring
from qnetc.core.numerics.formats import UP, WORK_EPS
from qnetc.core.numerics.rationals import rational
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program, sign
from qnetc.core.targets import Allowance
from qnetc.core.targets.envelope import RangeMaximum
from qnetc.core.targets.superposition.enclosures import Span, StageEnclosure


@dataclass
class Leaf:
    """A variable or a stage's result over some boxes: what the graph has for it, and the range of its true value."""

    value: Value
    true: Range
    mixed: Mixed | None  # only where relative errors are followed


def widened(low: Any, high: Any, error: np.ndarray, eps: float) -> Range:
    """[low - error, high + error], with room for rounding the two ends."""
    slack = eps * (error > 0)
    return low - (error * UP + slack * np.abs(low)), high + (error * UP + slack * np.abs(high))


def _near(true: Range, mixed: Mixed) -> Range:
    """Where the computed value lies. With a relative error under 1, each end comes from the same end of the truth."""
    below, above = (mixed.at(end) + WORK_EPS * np.abs(end) for end in true)
    return true[0] - below, true[1] + above


class Polynomials:
    """A polynomial subgraph of the graph, from the leaves so far to some roots, each standing for a formula."""

    def __init__(
        self, program: Program, roots: list[int], formulas: Sequence[ex.Expr], middles: Mapping[int, float], mixed: bool
    ) -> None:
        self._program, self._roots = program, roots = merge_pairs(program, roots)
        self._nodes = program.ancestors(roots) if mixed else []
        self.schedule = Schedule(program, [*roots, *self._nodes])
        self.discrepancy = Discrepancy(program, roots, formulas, middles)
        if mixed:  # a rounded common factor c is a relative error, so the graph is also compared with c·formula
            self._factors = _common_factors(program, roots, formulas, middles)
            scaled = [ex.number(c) * formula for c, formula in zip(self._factors, formulas, strict=True)]
            self._residue = Discrepancy(program, roots, scaled, middles)

    def run(self, leaves: Mapping[int, Leaf], valid: np.ndarray) -> list[Leaf]:
        """|computed - formula| ≤ |computed - P(true leaves)| + |P - formula|, for the graph's exact polynomial P.

        The rules at order 0 bound the first, and `Discrepancy` the second.
        """
        format, ranges = self.schedule.format, {k: leaf.true for k, leaf in leaves.items()}
        run = Run(self.schedule, {k: leaf.value for k, leaf in leaves.items()}, np.zeros(len(valid), int), 0)
        valid &= run.valid
        zero, results = np.zeros((1, len(valid)), format.dtype), []
        for v, apart in zip(run.roots, self.discrepancy.bounds(ranges), strict=False):
            value = Value(v.low + zero, v.high + zero, {}, (v.error + apart + zero) * UP)
            results.append(Leaf(value, widened(value.low[0], value.high[0], value.error[0], format.work_eps), None))
        if self._nodes:
            values = dict(zip(self._nodes, run.roots[len(results) :], strict=True))
            found = relative.through_program(self._program, values, {k: f.mixed for k, f in leaves.items() if f.mixed})
            for leaf, root, c, rest in zip(
                results, self._roots, self._factors, self._residue.bounds(ranges), strict=True
            ):
                # The graph's polynomial is c·formula + rest, and the computed value is within `own` of that.
                own, off = found[abs(root)], float(abs(c - 1)) * UP
                mixed = Mixed((own.absolute + (1 + own.relative) * rest) * UP, (own.relative * (1 + off) + off) * UP)
                leaf.mixed = mixed.or_else(leaf.value)
                leaf.true = leaf.mixed.true_range(leaf.value)
                leaf.value.error = np.fmin(leaf.value.error, leaf.mixed.at(np.maximum(-leaf.true[0], leaf.true[1])))
        return results


def _common_factors(
    program: Program, roots: list[int], formulas: Sequence[ex.Expr], middles: Mapping[int, float]
) -> list[fmpq]:
    """The ratio of the graph's polynomial to the formula at one point. Any value would be sound."""
    one = ring(1).constant(1)
    point = {k: one * (rational(middle) * fmpq(1000 + k, 997) + fmpq(1, 10**9 + k)) for k, middle in middles.items()}
    named = {ex.variable(k): x for k, x in point.items()} | {
        c: one * approximate(c) for c in irrational_constants(formulas)
    }
    pairs = zip(ideal_polynomials(program, roots, point, one), expand(formulas, named, one), strict=True)
    ratios = [graph(fmpq(0)) / formula(fmpq(0)) if formula != 0 else fmpq(1) for graph, formula in pairs]
    return [fmpq((r * 2**200).floor(), 2**200) if abs(r - 1) < fmpq(1, 1000) else fmpq(1) for r in ratios]


class Clips:
    """The clips in front of a stage. Their limits lie beyond the true range, so they move no value from the truth."""

    def __init__(self, program: Program, argument: int, span: Span) -> None:
        self.unclipped, self._limits = argument, list[tuple[int, float]]()
        while (node := program[self.unclipped]).op == Op.MAX:
            side = sign(self.unclipped)  # the reference is side·max(side·inner, limit)
            constant, other = sorted(node.args, key=lambda ref: program.value(ref) is None)
            limit = program.value(constant)
            if limit is None or not math.isfinite(limit) or limit > (span.low if side > 0 else -span.high):
                break
            self._limits.insert(0, (side, limit))
            self.unclipped = side * other

    def apply(self, x: Any) -> Any:
        for side, limit in self._limits:
            x = side * np.maximum(side * x, x.dtype.type(limit))
        return x


class Functions:
    """The subgraph of the graph that computes a stage's functions, proved over all the floats that it can be given."""

    def __init__(
        self,
        program: Program,
        roots: list[int],
        clips: Clips,
        enclosed: StageEnclosure,
        aims: Sequence[Allowance],
        search: Search,
        proved: dict[Hashable, Result],
    ) -> None:
        """`proved` holds the results so far, by all that they depend on: a repeated part is proved once."""
        assert enclosed.atlas
        self._enclosed, self._clips, self._format = enclosed, clips, program.format
        self._low, self._high = clips.apply(np.array(enclosed.interval, program.format.dtype))
        domain = Boxes(np.array([[self._low]]), np.array([[self._high]]), program.format)
        key = enclosed.atlas, float(self._low), float(self._high), program.content(), tuple(roots), tuple(aims)
        if key not in proved:
            cover = Cover(DirectProblem(program, roots, enclosed.atlas, domain, aims, search), keep=True)
            search.settle(cover)
            proved[key] = cover.result()
        proof = proved[key]
        self._reached = [aim.scaled(proof.ratio * UP) for aim in aims]
        starts = np.concatenate([boxes.low[0] for boxes, _ in proof.settled])
        order = np.argsort(starts)
        self._starts, self._errors = starts[order], RangeMaximum(np.hstack([e for _, e in proof.settled])[:, order])
        self._condition: Condition | None = None

    def run(self, argument: Leaf, valid: np.ndarray) -> list[Leaf]:
        """|computed - g(true)| ≤ |computed - g(given)| + |g(given) - g(true)|."""
        span, envelope, format = self._enclosed.span, self._enclosed.envelope, self._format
        error, dtype = argument.value.error[0], format.dtype
        true_low, true_high = np.fmax(argument.true[0], span.low), np.fmin(argument.true[1], span.high)
        low, high = widened(true_low, true_high, error, format.work_eps)
        low = self._clips.apply(np.fmax(argument.value.low[0], low.astype(dtype)))
        high = self._clips.apply(np.fmin(argument.value.high[0], high.astype(dtype)))
        valid &= (self._low <= low) & (low <= high) & (high <= self._high) & (true_low <= true_high)
        low, true_low = (np.where(valid, end, self._low) for end in (low, true_low))
        high, true_high = (np.where(valid, end, self._high) for end in (high, true_high))
        both = np.minimum(low, true_low), np.maximum(high, true_high)
        own = self._errors.over(*(np.searchsorted(self._starts, end, "right") - 1 for end in (low, high)))
        total, given = (own + envelope.drift(*both, error)) * UP, envelope.range(low, high)
        if argument.mixed:
            self._condition = self._condition or Condition(envelope)
            total = np.fmin(total, (own + self._condition.shift(*both, argument.mixed)) * UP)
        least, most = widened(*given, own, format.work_eps)
        least, most = format.before(least.astype(dtype)), format.after(most.astype(dtype))
        valid &= np.isfinite(least).all(axis=0) & np.isfinite(most).all(axis=0)
        trues = zip(*envelope.range(true_low, true_high), strict=True)
        leaves = [Leaf(Value(least[k, None], most[k, None], {}, total[k, None]), t, None) for k, t in enumerate(trues)]
        if argument.mixed and self._condition:
            drift = self._condition.drift(*both, argument.mixed, error)
            for k, leaf in enumerate(leaves):
                mixed = relative.after_part(
                    self._reached[k], relative.smallest_in((given[0][k], given[1][k])), drift[k]
                )
                leaf.mixed = mixed.or_else(leaf.value, leaf.true)
                least, most = _near(leaf.true, leaf.mixed)
                leaf.value.low = np.fmax(leaf.value.low, format.before(least.astype(dtype)))
                leaf.value.high = np.fmin(leaf.value.high, format.after(most.astype(dtype)))
        return leaves
