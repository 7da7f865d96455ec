"""The interface between a target and whatever proves, fits or measures against it.

Every result encloses: the true function lies within the returned error of the returned value or polynomial, at every
real point that was asked about. An error that is infinite or NaN says that nothing is known there.
"""

from typing import Protocol

import numpy as np

from qnetc.core.numerics.taylor import Boxes, Polynomial


class BoxEnclosure(Protocol):
    """What a proof needs. Only `enclose` is trusted; the rest guides the search."""

    @property
    def order(self) -> int:
        """The total degree that the graph's Taylor models need, to be compared with these."""

    @property
    def terms(self) -> int:
        """The cost of one box, in coefficients."""

    def cuts(self, k: int) -> np.ndarray:
        """The floats along axis k at which a box must start, if its error is to be finite."""

    def enclose(self, boxes: Boxes) -> list[tuple[Polynomial, np.ndarray]]:
        """For each output, a polynomial in each box's own t, and a bound on its distance from the target."""


class Enclosure(BoxEnclosure, Protocol):
    """With what fitting and real runs need."""

    def values(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target at points [variables, n] of the domain, and a bound on the error; both [outputs, n]."""

    def landmarks(self, k: int, each: int) -> np.ndarray:
        """Points along axis k that resolve the known features, about `each` to a feature."""
