"""Large networks of local units, cut into regions in each of which most units are idle and can be left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qnetc.core.check.interpret import Run
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.values import Value
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program

_SMALL_PROGRAM = 500


class Region:
    """A box of the domain, with a program that computes the same there. It is halved while that sheds many units."""

    def __init__(
        self, program: Program, roots: Sequence[int], box: Boxes, cuts: Sequence[np.ndarray], halvings: int = 4
    ) -> None:
        self.box, self.schedule = box, Schedule(program, roots)
        self.halves: list[Region] = []
        cuts = [np.unique(c[(low < c) & (c < high)]) for c, low, high in zip(cuts, box.low, box.high, strict=True)]
        axis = max(range(len(cuts)), key=lambda k: len(cuts[k]))
        if halvings and self.schedule.size > _SMALL_PROGRAM and len(cuts[axis]) and not self.schedule.has_pairs:
            middle = cuts[axis][len(cuts[axis]) // 2, None]
            both = box.divided(np.array([axis]), middle, middle)
            programs = _without_idle_units(program, roots, both)
            if sum(len(own.ancestors(roots)) for own in programs) < 1.45 * len(program.ancestors(roots)):
                self.halves = [
                    Region(own, roots, both[k : k + 1], cuts, halvings - 1) for k, own in enumerate(programs)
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
    units = [n for n in order if program[n].op is Op.MAX]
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
        for n in (n for n in order if program[n].op is Op.DOT):
            terms = zip(program[n].args, program[n].data, strict=True)
            live = [(a, w) for a, w in terms if abs(a) not in is_zero or not is_zero[abs(a)][k]]
            nodes[n] = program.node(Op.DOT, *zip(*live, strict=True)) if live else program.node(Op.CONSTANT, (), 0.0)
        programs.append(replace(program, nodes=nodes))
    return programs
