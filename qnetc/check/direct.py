"""The direct proof: on each box, the graph's Taylor model minus the target's."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qnetc.check.cuts import find_cuts
from qnetc.check.interpret import MAX_FORKS, Run
from qnetc.check.program import Node, Program, sign
from qnetc.check.rewrites import merge_pairs
from qnetc.check.schedule import Schedule
from qnetc.check.search import Bounds
from qnetc.check.values import Value
from qnetc.target import Allowance, taylor
from qnetc.target.atlas import Atlas
from qnetc.target.blurred import Blurred
from qnetc.target.floats import UP
from qnetc.target.superposed import Superposed
from qnetc.target.taylor import Boxes, Polynomial

_MOST_SIGNED_NODES = 2500
_NUMBERS_AT_ONCE = 4_000_000
_LONG_SUM = 24  # activations


class DirectProblem:
    """The first roots are the outputs, one for each allowance. Any others need only be valid."""

    ceiling = math.inf

    def __init__(
        self,
        program: Program,
        roots: Sequence[int],
        target: Atlas | Blurred | Superposed,
        domain: Boxes,
        allowances: Sequence[Allowance],
        over_reals: bool = False,
    ) -> None:
        program, roots = merge_pairs(program, roots)
        program = _with_long_sums_as_dots(program, roots)
        self._schedule, self._target, self._allowances = Schedule(program, roots), target, allowances
        self.domain, self.over_reals, self.splittable = domain, over_reals, list(range(len(domain.low)))
        self.relative = any(allowance.relative for allowance in allowances)
        self.cuts = find_cuts(program, roots, domain)
        variables, terms = len(domain.low), 1
        self._order = max(6 - variables, 2) if _multiplies(program, roots) else 2  # long products cancel in high terms
        if not isinstance(target, Superposed):
            self.cuts = [np.concatenate([cuts, target.cuts(k)]) for k, cuts in enumerate(self.cuts)]
            least = 3 if variables > 1 else 12 if domain.format.name == "float32" else 20
            self._order, terms = (
                max(sum(target.degrees) + variables - 1, least),
                math.prod(n + 1 for n in target.degrees),
            )
        self._signs = _is_recurrence(program, roots) and self._schedule.size <= _MOST_SIGNED_NODES
        size = self._schedule.size
        self.size, self.steps = size * (1 + self._signs * size // 32) + terms // 2, 1000 * len(self._schedule.groups)
        numbers = min(math.comb(self._order + variables, variables), 16) + 8 + self._signs * size // 2
        self.chunk = max(16, min(2**14, _NUMBERS_AT_ONCE // (self._schedule.widest * numbers + 3 * terms)))

    def bound(self, boxes: Boxes, mean: bool) -> Bounds:
        eps = boxes.format.work_eps
        target = self._target.enclose(boxes)
        least, most = np.array(
            [np.broadcast_arrays(*taylor.enclosure(p, r, eps), boxes.low[0])[:2] for p, r in target]
        ).swapaxes(0, 1)
        smallest = np.maximum(np.maximum(least, -most), 0)
        allowed = np.array([a.at(f) for a, f in zip(self._allowances, smallest, strict=True)]) / UP
        # Rounding the input moves each t by g ≤ 1/(128·order·d), which raises the mean of a term by under 5%.
        gap = np.maximum(-boxes.low, boxes.high) * 2 * boxes.format.unit + boxes.format.tiny
        averaged = (boxes.radius > 64 * self._order * len(boxes.low) * gap).all(axis=0) & (mean and not self.over_reals)
        by_model, by_interval = np.zeros((2, *allowed.shape), allowed.dtype)
        which, choice, fixed = np.arange(len(boxes)), np.zeros(len(boxes), int), np.zeros(len(boxes), int)
        while len(which):
            run = self._run(boxes[which], choice)
            for k, (value, (p, remainder)) in enumerate(zip(run.roots, target, strict=False)):
                own = {key: -np.broadcast_to(c, len(boxes))[which] for key, c in p.items()}
                model = self._distance(
                    value, own, np.broadcast_to(remainder, len(boxes))[which], averaged[which] & (run.forks == 0)
                )
                interval = np.maximum(value.high[0] - least[k, which], most[k, which] - value.low[0]) * UP
                valid = run.valid & np.isfinite(value.low[0]) & np.isfinite(value.high[0])
                np.maximum.at(by_model[k], which, np.where(valid & (model >= 0), model, np.inf))
                np.maximum.at(by_interval[k], which, np.where(valid & (interval >= 0), interval, np.inf))
            # Each fork that this run met for the first time, and took one way, is run again the other way.
            bit, again = np.nonzero(
                (fixed <= np.arange(MAX_FORKS)[:, None]) & (np.arange(MAX_FORKS)[:, None] < run.forks)
            )
            which, choice, fixed = which[again], choice[again] | 1 << bit, bit + 1
        return Bounds(np.minimum(by_model, by_interval), allowed, by_model)

    def _run(self, boxes: Boxes, choice: np.ndarray) -> Run:
        inputs = {}
        for k in range(len(boxes.low)):
            p = {key: c[None] for key, c in boxes.variable(k).items()}
            inputs[k] = Value(boxes.low[k, None], boxes.high[k, None], p, np.zeros_like(p[0]))
        return Run(self._schedule, inputs, choice, self._order, self._signs)

    def _distance(
        self, value: Value, negated_target: Polynomial, remainder: np.ndarray, averaged: np.ndarray
    ) -> np.ndarray:
        eps = self.domain.format.work_eps
        difference, lost = taylor.add({key: c[0] for key, c in value.polynomial.items()}, negated_target, eps)
        apart = taylor.largest_magnitude(difference, eps)
        if averaged.any():
            apart = np.where(averaged, np.minimum(apart, taylor.mean_magnitude(difference) * 1.05), apart)
        return (apart + lost + value.error[0] + remainder) * UP


def _is_recurrence(program: Program, roots: Sequence[int]) -> bool:
    """Whether sums are read more than once, time after time: their errors then cancel, which magnitudes miss."""
    nodes = [program[n] for n in program.ancestors(roots)]
    readers = Counter(a for node in nodes if node.op in ("add", "mul") for a in {abs(a) for a in node.args})
    depth: dict[int, int] = {}
    for n, node in zip(program.ancestors(roots), nodes, strict=True):
        depth[n] = max((depth[abs(a)] for a in node.args), default=0) + (node.op == "add" and readers[n] > 1)
    return max(depth.values()) > 3


def _with_long_sums_as_dots(program: Program, roots: Sequence[int]) -> Program:
    """A long tree of additions of weighted activations, as one `dot`, which takes one step to bound and not many.

    A dot's bound holds for every order of its additions, with each product rounded or fused: so for this order too.
    """
    order = program.ancestors(roots)
    reads = Counter(abs(a) for a in [*roots, *(a for n in order for a in program[n].args)])
    inner = {abs(a) for n in order if program[n].op == "add" for a in program[n].args if reads[abs(a)] == 1}
    nodes = list(program.nodes)
    for n in order:
        if program[n].op == "add" and n not in inner:
            terms, pending = [], list(program[n].args)
            while pending:
                ref = pending.pop()
                if abs(ref) in inner and program[ref].op == "add":
                    pending += [sign(ref) * a for a in program[ref].args]
                else:
                    terms.append(_weighted(program, ref))
            if sum(program[a].op in ("max", "sigmoid") for _, a in terms) >= _LONG_SUM:
                nodes[n] = Node("dot", tuple(abs(a) for _, a in terms), tuple(w * sign(a) for w, a in terms))
    return replace(program, nodes=nodes)


def _weighted(program: Program, ref: int) -> tuple[float, int]:
    """A product with a normal constant as that weight and the other factor; anything else with the weight 1."""
    node, format = program[ref], program.format
    for constant, other in (node.args, node.args[::-1]) if node.op == "mul" else ():
        if format.tiny <= abs(weight := program.value(constant) or 0) <= format.largest:
            return sign(ref) * weight, other
    return 1.0, ref


def _multiplies(program: Program, roots: Sequence[int]) -> bool:
    products = (program[n] for n in program.ancestors(roots) if program[n].op == "mul")
    return any(all(program.value(a) is None for a in node.args) for node in products)
