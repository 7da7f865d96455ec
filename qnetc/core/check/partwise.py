"""The proof for many variables: each one-variable part on its own, then the errors carried to the outputs.

A hint only says where to cut the graph. Each part is then proved against its function, and each polynomial between
the cuts is expanded and compared with the formula's, so a false hint gives a large bound and never a false one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qnetc.core.check.relative import Mixed, smallest_in
from qnetc.core.check.search import Bounds
from qnetc.core.check.stages import Clips, Functions, Leaf, Polynomials
from qnetc.core.check.values import Value
from qnetc.core.formula.decomposition import Stage
from qnetc.core.formula.expr import Expr
from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.program.program import OutOfReachError, Program
from qnetc.core.program.trace import Trace
from qnetc.core.targets import Allowance, Target
from qnetc.core.targets.superposition import StageEnclosure, Superposition

Column = tuple[str, int]  # a tensor's name and one of its columns
_MOST_FIRST_BOXES = 1024


@dataclass(frozen=True)
class Hint:
    """For one stage: where its argument and its results are, and the error that each result aims at."""

    argument: Column
    results: tuple[Column, ...]
    aims: tuple[Allowance, ...]


class PartwiseProblem:
    def __init__(self, trace: Trace, target: Target, hints: Sequence[Hint]) -> None:
        superposition = target.enclosure
        assert isinstance(superposition, Superposition)
        self._trace, self._allowance = trace, target.allowance
        self.domain, self.over_reals, self.relative = target.domain, False, target.allowance.relative > 0
        self.ceiling = target.allowance.at(1.2 * target.largest.max())
        self.cuts = _breaks(superposition)
        self.splittable = sorted(set().union(*(f.variables for f in target.formulas))) or [0]
        self._leaves = {ref: k for k, ref in enumerate(trace.inputs)}
        self._middles = {k: float(centre[0]) for k, centre in enumerate(target.domain.centre)}
        self._covered: set[int] = set()
        stages = superposition.decomposition.stages
        if [(len(h.results), len(h.aims)) for h in hints] != [(len(stage.functions),) * 2 for stage in stages]:
            raise OutOfReachError("the hints do not match the parts of the formula")
        self._stages = list(map(self._stage, stages, superposition.enclosures, hints))
        self._last = self._polynomials(trace.outputs, superposition.decomposition.outputs)
        if trace.unread(self._covered):
            raise OutOfReachError("some neurons lie outside every hinted part")
        stretches, passes = [self._last, *(argument for _, argument, _ in self._stages)], 1 + self.relative
        self.size = passes * (sum(s.schedule.size + s.discrepancy.size // 16 for s in stretches) + 40 * len(stages))
        self.steps = passes * sum(500 * len(s.schedule.groups) + 50 * s.discrepancy.size + 10_000 for s in stretches)
        self.chunk = max(64, min(2**13, 2**19 // (len(self._middles) + max(s.schedule.widest for s in stretches))))

    def _cut(self, roots: Sequence[int], leaves: dict[int, int]) -> tuple[Program, list[int]]:
        self._covered.update(self._trace.program.ancestors(roots, set(map(abs, leaves))))
        return self._trace.program.extract(roots, leaves)

    def _polynomials(self, roots: Sequence[int], formulas: Sequence[Expr]) -> Polynomials:
        return Polynomials(*self._cut(roots, self._leaves), formulas, self._middles, self.relative)

    def _stage(self, stage: Stage, enclosed: StageEnclosure, hint: Hint) -> tuple[int, Polynomials, Functions | None]:
        program = self._trace.program
        argument, *results = map(self._column, (hint.argument, *hint.results))
        self._covered.update(program.ancestors([argument], set(map(abs, self._leaves))))
        ends = np.array([[enclosed.span.low], [enclosed.span.high]])
        if stage.is_identity:
            stretch, functions, results = self._polynomials([argument], [stage.argument]), None, [argument]
        else:
            clips, (part, roots) = Clips(program, argument, enclosed.span), self._cut(results, {argument: 0})
            summed = (part[a].op for node in part.nodes if node.op in ("add", "dot") for a in node.args)
            if program[argument].op == "mul" and "input" in summed:
                raise OutOfReachError("a hinted argument is a product that its readers may see unrounded")
            stretch = self._polynomials([clips.unclipped], [stage.argument])
            functions, ends = (
                Functions(part, roots, clips, enclosed, hint.aims),
                np.array(enclosed.envelope.range(*ends)),
            )
        for leaf, (ref, middle) in enumerate(
            zip(results, (ends[0] / 2 + ends[1] / 2).ravel(), strict=True), stage.first_leaf
        ):
            self._leaves[ref], self._middles[leaf] = leaf, float(middle)
        return stage.first_leaf, stretch, functions

    def _column(self, column: Column) -> int:
        refs = self._trace.columns(column[0])
        if not 0 <= column[1] < len(refs):
            raise OutOfReachError("a hint names a column that does not exist")
        return refs[column[1]]

    def bound(self, boxes: Boxes, mean: bool) -> Bounds:
        work, valid, exact = boxes.format.work, np.ones(len(boxes), bool), Mixed(0.0, 0.0) if self.relative else None
        zero, leaves = np.zeros((1, len(boxes)), work), {}
        for k, (low, high) in enumerate(zip(boxes.low, boxes.high, strict=True)):
            leaves[k] = Leaf(Value(low[None], high[None], {}, zero), (low.astype(work), high.astype(work)), exact)
        for first_leaf, stretch, functions in self._stages:
            arguments = stretch.run(leaves, valid)
            leaves.update(enumerate(functions.run(arguments[0], valid) if functions else arguments, first_leaf))
        errors, allowed = [], []
        for output in self._last.run(leaves, valid):
            error, smallest = output.value.error[0], smallest_in(output.true)
            errors.append(np.where(valid & np.isfinite(output.value.magnitude[0]) & (error >= 0), error, np.inf))
            allowed.append(self._allowance.at(smallest) / UP)
            if output.mixed:  # it says how much of the allowance is used, however the two vary over the box
                allowed[-1] = np.fmax(allowed[-1], errors[-1] / output.mixed.share_of(self._allowance, smallest))
        return Bounds(np.array(errors), np.array(allowed), np.array(errors))


def _breaks(superposition: Superposition) -> list[np.ndarray]:
    """Where a function of one input changes branch. Halving would reach such a place only float by float."""
    cuts, boxes = [np.empty(0, superposition.format.dtype)] * len(superposition.names), 1
    for stage, enclosed in zip(superposition.decomposition.stages, superposition.enclosures, strict=True):
        if enclosed.atlas and stage.argument.op == "var" and stage.argument.data < len(cuts):
            boxes *= len(enclosed.atlas.breaks) + 1
            if boxes <= _MOST_FIRST_BOXES:
                cuts[stage.argument.data] = enclosed.atlas.breaks.astype(superposition.format.dtype)
    return cuts
