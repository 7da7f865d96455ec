"""A stage that the graph decides by comparing two inputs, so that a jump along x = y costs it no error."""

from collections.abc import Mapping, Sequence

import numpy as np

from qnetc.core.check.stages import Leaf, Polynomials
from qnetc.core.check.values import Value
from qnetc.core.formula.expr import Expr
from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program


def steps_in(program: Program, nodes: list[int], x: int, y: int) -> dict[int, int]:
    """Those of the nodes that are 1 where x < y and else 0, as leaf 0; and likewise for y < x, as leaf 1."""
    tests: dict[tuple[Op, tuple[int, ...]], int] = {(Op.LESS, (x, y)): 0, (Op.LESS, (y, x)): 1}
    casts = {n: program[n].args[0] for n in nodes if program[n].op is Op.TO_REAL and program[n].args[0] > 0}
    return {n: tests[program[test][:2]] for n, test in casts.items() if program[test][:2] in tests}


class Comparison(Polynomials):
    """The subgraph from those two leaves to the stage's results, for the inputs numbered `pair`."""

    def __init__(
        self, pair: tuple[int, int], program: Program, roots: list[int], formulas: Sequence[Expr], mixed: bool
    ) -> None:
        super().__init__(program, roots, formulas, {0: 0.5, 1: 0.5}, mixed)
        self._pair = pair

    def run(self, leaves: Mapping[int, Leaf], valid: np.ndarray) -> list[Leaf]:
        """A comparison is exact. On a box, a < b surely holds if max a < min b, and may hold only if min a < max b."""
        x, y = (leaves[k] for k in self._pair)
        steps = {}
        for k, (a, b) in enumerate(((x.value, y.value), (y.value, x.value))):
            surely, maybe = (truth.astype(a.low.dtype) for truth in (a.high < b.low, a.low < b.high))
            true = surely[0].astype(a.error.dtype), maybe[0].astype(a.error.dtype)
            steps[k] = Leaf(Value(surely, maybe, {}, a.error), true, x.mixed)  # an input has no error
        return super().run(steps, valid)
