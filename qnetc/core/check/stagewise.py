"""The proof for many variables: each stage's functions on their own, then the errors carried to the outputs.

A hint only says where a stage is in the graph. Its functions are then proved against the formula's, and each polynomial
between stages is expanded and compared with the formula's, so a false hint gives a large bound and never a false one.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qnetc.core.check.comparisons import Comparison, steps_in
from qnetc.core.check.cover import Bounds, Result, Search
from qnetc.core.check.relative import Mixed, smallest_in
from qnetc.core.check.stages import Clips, Functions, Leaf, Polynomials, widened
from qnetc.core.check.values import Value
from qnetc.core.formula.decomposition import Stage
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.long_formulas import MANY
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.program.operators import Meaning, Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.specialised import Program
from qnetc.core.program.trace import Trace
from qnetc.core.targets import Allowance, ExactTarget
from qnetc.core.targets.superposition.enclosures import StageEnclosure

Column = tuple[str, int]  # a tensor's name and one of its columns
_WIDE_RATIO = 30  # the least ratio of a sum's ends at which its relative error is followed


@dataclass(frozen=True)
class Hint:
    """For one stage: where its argument and its results are, and the error that each result aims at."""

    stage: str  # its digest
    argument: Column
    results: tuple[Column, ...]
    aims: tuple[Allowance, ...]


def in_order_of(digests: Sequence[str], hints: Sequence[Hint]) -> list[Hint]:
    """One for each stage; or none, if they are hints about another formula."""
    hints = [hint for hint in hints if hint.stage in digests]
    if sorted(digests) != sorted(hint.stage for hint in hints):
        return []
    places = sorted(range(len(digests)), key=digests.__getitem__)
    return [hint for _, hint in sorted(zip(places, sorted(hints, key=lambda hint: hint.stage), strict=True))]


class StagewiseProblem:
    def __init__(self, trace: Trace, target: ExactTarget, hints: Sequence[Hint], search: Search) -> None:
        superposition = target.superposition
        assert superposition
        self.target, self.superposition = target, superposition
        self._trace, self._search, self._allowance = trace, search, target.allowance
        self.domain, self.over_reals, self.relative = target.domain, False, target.allowance.relative > 0
        self._leaves = {ref: k for k, ref in enumerate(trace.inputs)}
        self.middles = {k: float(centre[0]) for k, centre in enumerate(target.domain.centre)}
        self._covered: set[int] = set()
        self._proved: dict[Hashable, Result] = {}
        stages = superposition.decomposition.stages
        if [(len(h.results), len(h.aims)) for h in hints] != [(len(stage.functions),) * 2 for stage in stages]:
            raise OutOfReachError("the hints do not match the parts of the formula")
        # A long sum that spans a wide range is accurate only beside its own size, which boxes cannot show.
        self._mixed = (
            self.relative
            or superposition.is_relative
            or any(
                len(stage.argument.variables) >= MANY and 0 < _WIDE_RATIO * enclosed.span.low < enclosed.span.high
                for stage, enclosed in zip(stages, superposition.enclosures, strict=True)
            )
        )
        self.stages = list(map(self._stage, stages, superposition.enclosures, hints))
        self.last = self._polynomials(trace.outputs, superposition.decomposition.outputs)
        if trace.unread(self._covered):
            raise OutOfReachError("some neurons lie outside every hinted part")

    def _extract(self, roots: Sequence[int], leaves: dict[int, int]) -> tuple[Program, list[int]]:
        self._covered.update(self._trace.program.ancestors(roots, set(map(abs, leaves))))
        return self._trace.program.extract(roots, leaves)

    def _polynomials(self, roots: Sequence[int], formulas: Sequence[Expr]) -> Polynomials:
        return Polynomials(*self._extract(roots, self._leaves), formulas, self.middles, self._mixed)

    def _comparison(self, stage: Stage, results: list[int]) -> Comparison | None:
        """If the order of two inputs decides the stage, and the graph compares them."""
        program, inputs = self._trace.program, self._trace.inputs
        if not (found := stage.as_comparison(len(inputs))):
            return None
        (j, k), formulas = found
        nodes = program.ancestors(results, set(map(abs, self._leaves)))
        if not (steps := steps_in(program, nodes, inputs[j], inputs[k])):
            return None
        return Comparison((j, k), *self._extract(results, steps), formulas, self._mixed)

    def _stage(self, stage: Stage, enclosed: StageEnclosure, hint: Hint) -> tuple[int, Polynomials, Functions | None]:
        program = self._trace.program
        argument, *results = map(self._column, (hint.argument, *hint.results))
        self._covered.update(program.ancestors([argument], set(map(abs, self._leaves))))
        ends = np.array([[enclosed.span.low], [enclosed.span.high]])
        if stage.is_identity:
            subgraph, functions, results = self._polynomials([argument], [stage.argument]), None, [argument]
        elif comparison := self._comparison(stage, results):
            subgraph, functions, ends = comparison, None, np.array(enclosed.envelope.range(*ends))
        else:
            clips, (inner, roots) = Clips(program, argument, enclosed.span), self._extract(results, {argument: 0})
            summed = (inner[a].op for node in inner.nodes if node.row.form is Meaning.SUM for a in node.args)
            if program[argument].op == Op.MUL and Op.INPUT in summed:
                raise OutOfReachError("a hinted argument is a product that its readers may see unrounded")
            subgraph = self._polynomials([clips.unclipped], [stage.argument])
            functions, ends = (
                Functions(inner, roots, clips, enclosed, hint.aims, self._search, self._proved),
                np.array(enclosed.envelope.range(*ends)),
            )
        for leaf, (ref, middle) in enumerate(
            zip(results, (ends[0] / 2 + ends[1] / 2).ravel(), strict=True), stage.first_leaf
        ):
            self._leaves[ref], self.middles[leaf] = leaf, float(middle)
        return stage.first_leaf, subgraph, functions

    def _column(self, column: Column) -> int:
        refs = self._trace.columns(column[0])
        if not 0 <= column[1] < len(refs):
            raise OutOfReachError("a hint names a column that does not exist")
        return refs[column[1]]

    def bound(self, boxes: Boxes, mean: bool) -> Bounds:
        return self.bound_with_ranges(boxes)[0]

    def bound_with_ranges(self, boxes: Boxes) -> tuple[Bounds, np.ndarray, np.ndarray]:
        """With the least and the most that the target can be, [outputs, boxes]."""
        work, valid, exact = boxes.format.work, np.ones(len(boxes), bool), Mixed(0.0, 0.0) if self._mixed else None
        zero, leaves = np.zeros((1, len(boxes)), work), {}
        for k, (low, high) in enumerate(zip(boxes.low, boxes.high, strict=True)):
            leaves[k] = Leaf(Value(low[None], high[None], {}, zero), (low.astype(work), high.astype(work)), exact)
        if cut_error := self._trace.cut_error:
            k, error = len(leaves) - 1, zero + cut_error
            true = widened(*leaves[k].true, error[0], boxes.format.work_eps)
            leaves[k] = Leaf(replace(leaves[k].value, error=error), true, exact and Mixed(cut_error, 0.0))
        occurs = self.target.reduced.may_occur(boxes) if self.target.reduced else True
        for first_leaf, subgraph, functions in self.stages:
            arguments = subgraph.run(leaves, valid)
            leaves.update(enumerate(functions.run(arguments[0], valid) if functions else arguments, first_leaf))
        errors, allowed, ranges = [], [], []
        for output in self.last.run(leaves, valid):
            error, smallest = output.value.error[0], smallest_in(output.true)
            errors.append(np.where(valid & np.isfinite(output.value.magnitude[0]) & (error >= 0), error, np.inf))
            ranges.append(np.broadcast_arrays(*output.true, error)[:2])
            allowed.append(self._allowance.at(smallest) / UP)
            if output.mixed and self.relative:  # how much of the allowance is used, however both vary over the box
                allowed[-1] = np.fmax(allowed[-1], errors[-1] / output.mixed.share_of(self._allowance, smallest))
        least, most = np.array(ranges).swapaxes(0, 1)
        reached = np.where(occurs, errors, 0)
        return Bounds(reached, np.array(allowed), reached), least, most
