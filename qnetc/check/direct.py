"""The direct proof: on each box, the graph's Taylor model minus the target's."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import reduce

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
_SMALL_PROGRAM, _MOST_HALVINGS = 500, 4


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
        self._target, self._allowances = target, allowances
        self.domain, self.over_reals, self.splittable = domain, over_reals, list(range(len(domain.low)))
        self.relative = any(allowance.relative for allowance in allowances)
        self.cuts = find_cuts(program, roots, domain)
        self._whole = _Region(program, roots, domain, self.cuts, _MOST_HALVINGS)
        variables, self._order, terms = len(domain.low), 2, 1
        if not isinstance(target, Superposed):
            self.cuts = [np.concatenate([cuts, target.cuts(k)]) for k, cuts in enumerate(self.cuts)]
            least = 3 if variables > 1 else 12 if domain.format.name == "float32" else 20
            self._order, terms = (
                max(sum(target.degrees) + variables - 1, least),
                math.prod(n + 1 for n in target.degrees),
            )
        schedules = self._whole.smallest_schedules()
        size, widest = max(own.size for own in schedules), max(own.widest for own in schedules)
        self._signs = _is_recurrence(program, roots) and size <= _MOST_SIGNED_NODES
        self.size = size * (1 + self._signs * size // 32) + terms // 2
        self.steps = 1000 * sum(len(own.groups) for own in schedules)
        numbers = min(math.comb(self._order + variables, variables), 16) + 8 + self._signs * size // 2
        at_once = _NUMBERS_AT_ONCE * min(len(schedules), 4)  # the boxes of a chunk spread over the regions
        self.chunk = max(16, min(2**14, at_once // (widest * numbers + 3 * terms)))

    def bound(self, boxes: Boxes, mean: bool) -> Bounds:
        groups = list(self._whole.assign(boxes, np.arange(len(boxes))))
        parts = [self._bound(schedule, boxes[which], mean) for schedule, which in groups]
        back = np.argsort(np.concatenate([which for _, which in groups]))
        return Bounds(*(np.hstack([getattr(part, f.name) for part in parts])[:, back] for f in fields(Bounds)))

    def _bound(self, schedule: Schedule, boxes: Boxes, mean: bool) -> Bounds:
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
            run = self._run(schedule, boxes[which], choice)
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

    def _run(self, schedule: Schedule, boxes: Boxes, choice: np.ndarray) -> Run:
        inputs = {}
        for k in range(len(boxes.low)):
            p = {key: c[None] for key, c in boxes.variable(k).items()}
            inputs[k] = Value(boxes.low[k, None], boxes.high[k, None], p, np.zeros_like(p[0]))
        return Run(schedule, inputs, choice, self._order, self._signs)

    def _distance(
        self, value: Value, negated_target: Polynomial, remainder: np.ndarray, averaged: np.ndarray
    ) -> np.ndarray:
        eps = self.domain.format.work_eps
        difference, lost = taylor.add({key: c[0] for key, c in value.polynomial.items()}, negated_target, eps)
        apart = taylor.largest_magnitude(difference, eps)
        if averaged.any():
            apart = np.where(averaged, np.minimum(apart, _mean_magnitude(difference) * 1.05), apart)
        return (apart + lost + value.error[0] + remainder) * UP


def _mean_magnitude(p: Polynomial) -> np.ndarray:
    """The affine part has mean |c + Σ aₖtₖ| ≤ √(c² + Σ aₖ²/3), by Cauchy and Schwarz, which is tight once c dominates.

    Moving each t by g adds g·Σ|aₖ| ≤ g·√(3d) times that root, which is also under 5% of it.
    """
    affine = [np.abs(c) / math.sqrt(3 if key else 1) for key, c in p.items() if key & 255 < 2]
    higher = taylor.mean_magnitude({key: c for key, c in p.items() if key & 255 >= 2})
    return np.minimum(taylor.mean_magnitude(p), (reduce(np.hypot, affine) + higher) * UP)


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


class _Region:
    """A box of the domain, with a program that computes the same there. It is halved while that sheds many units."""

    def __init__(
        self, program: Program, roots: Sequence[int], box: Boxes, cuts: Sequence[np.ndarray], halvings: int
    ) -> None:
        self.box, self.schedule = box, Schedule(program, roots)
        self.halves: list[_Region] = []
        cuts = [np.unique(c[(low < c) & (c < high)]) for c, low, high in zip(cuts, box.low, box.high, strict=True)]
        axis = max(range(len(cuts)), key=lambda k: len(cuts[k]))
        if halvings and self.schedule.size > _SMALL_PROGRAM and len(cuts[axis]) and not self.schedule.has_pairs:
            middle = cuts[axis][len(cuts[axis]) // 2, None]
            both = box.divided(np.array([axis]), middle, middle)
            programs = _without_idle_units(program, roots, both)
            if sum(len(own.ancestors(roots)) for own in programs) < 1.45 * len(program.ancestors(roots)):
                self.halves = [
                    _Region(own, roots, both[k : k + 1], cuts, halvings - 1) for k, own in enumerate(programs)
                ]

    def smallest_schedules(self) -> list[Schedule]:
        return [own for half in self.halves for own in half.smallest_schedules()] or [self.schedule]

    def assign(self, boxes: Boxes, which: np.ndarray) -> Iterator[tuple[Schedule, np.ndarray]]:
        """Each of the boxes `which` goes to the smallest region that holds all of it."""
        for half in self.halves:
            inside = ((half.box.low <= boxes.low[:, which]) & (boxes.high[:, which] <= half.box.high)).all(axis=0)
            if inside.any():
                yield from half.assign(boxes, which[inside])
            which = which[~inside]
        if len(which):
            yield self.schedule, which


def _without_idle_units(program: Program, roots: Sequence[int], boxes: Boxes) -> list[Program]:
    """For each box, the program without the terms of its dots that are 0 in every run on that box.

    Adding w·0 is exact. What fed those terms is dropped too, so intervals must show that nothing overflows there.
    """
    order = program.ancestors(roots)
    units = [n for n in order if program[n].op == "max"]
    inputs = {
        k: Value(low[None], high[None], {}, np.zeros((1, len(boxes))))
        for k, (low, high) in enumerate(zip(boxes.low, boxes.high, strict=True))
    }
    run = Run(Schedule(program, [*units, *roots]), inputs, np.zeros(len(boxes), int), 0)
    trusted = run.valid & (run.forks == 0)
    is_zero = {
        n: trusted & (value.low[0] == 0) & (value.high[0] == 0) for n, value in zip(units, run.roots, strict=False)
    }
    programs = []
    for k in range(len(boxes)):
        nodes = list(program.nodes)
        for n in (n for n in order if program[n].op == "dot"):
            terms = zip(program[n].args, program[n].data, strict=True)
            live = [(a, w) for a, w in terms if abs(a) not in is_zero or not is_zero[abs(a)][k]]
            nodes[n] = Node("dot", *zip(*live, strict=True)) if live else Node("constant", (), 0.0)
        programs.append(replace(program, nodes=nodes))
    return programs
