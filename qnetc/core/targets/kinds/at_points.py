"""Formulas of an integer model that have no atlas, since they step too often or have a pole between two codes.

Such a model needs the target only at its codes, so each is enclosed on its own.
"""

from dataclasses import replace

import numpy as np

from qnetc.core.numerics.formats import UP
from qnetc.core.numerics.precision import precision
from qnetc.core.numerics.taylor import Boxes, Polynomial
from qnetc.core.targets.coupled.formulas import BITS, CoupledFormulas
from qnetc.core.targets.domain import float_box
from qnetc.core.targets.kinds.kind import Meaning, Statement


class AtPoints:
    """An `Enclosure` that knows nothing of boxes."""

    order = terms = 0

    def __init__(self, formulas: CoupledFormulas) -> None:
        self._formulas = formulas

    def cuts(self, k: int) -> np.ndarray:
        return np.empty(0)

    def landmarks(self, k: int, each: int) -> np.ndarray:
        return np.empty(0)

    def enclose(self, boxes: Boxes) -> list[tuple[Polynomial, np.ndarray]]:
        return [({0: np.zeros(len(boxes))}, np.full(len(boxes), np.inf)) for _ in self._formulas.formulas]

    def values(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Nothing is known of points among which a step could only be guessed."""
        own, guesses = self._formulas, set[str]()
        with precision(BITS):
            evaluator = replace(own.evaluator, order=0, guesses=guesses)
            models = evaluator.models(own.formulas, *own.given(Boxes(points, points, own.domain.format), []))
        low, high = np.array([model.low for model in models]), np.array([model.high for model in models])
        return low, (high - low) * (np.nan if guesses else UP)


def meaning(statement: Statement) -> Meaning:
    domain = float_box(statement.intervals, statement.format, False)
    return Meaning(
        domain, AtPoints(CoupledFormulas(statement.formulas, statement.spec.inputs, domain, statement.guide))
    )
