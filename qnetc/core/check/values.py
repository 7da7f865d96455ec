"""What is known of a group of nodes over many boxes. Arrays are [nodes, boxes], or [nodes, 1] for constants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qnetc.core.numerics.taylor import Polynomial


@dataclass
class Step:
    """How a node's error arises, as `adjoint` says. A factor of None is 1; a dot's are its weights."""

    factors: Sequence[Any]
    fresh: Any
    private: Any


@dataclass
class Value:
    """Every run gives a value in [low, high], and within `error` of the polynomial.

    The ends are in the model's format; for integers they are float64, and there is nothing else. With an empty
    polynomial, `error` is the distance from what real arithmetic would give. Where signs are tracked, the error is
    Σ noise[i]·εᵢ ± loose, for unknown εᵢ in [-1, 1] that all nodes share.
    """

    low: np.ndarray
    high: np.ndarray
    polynomial: Polynomial
    error: Any = None
    noise: np.ndarray | None = None
    loose: Any = None
    step: Step | None = None

    @property
    def magnitude(self) -> np.ndarray:
        return np.maximum(-self.low, self.high)

    def mapped(self, move: Callable[[np.ndarray], np.ndarray]) -> "Value":
        polynomial = {key: move(c) for key, c in self.polynomial.items()}
        error, noise, loose = (None if own is None else move(own) for own in (self.error, self.noise, self.loose))
        return Value(move(self.low), move(self.high), polynomial, error, noise, loose)

    def signed(self, signs: np.ndarray) -> "Value":
        """Each node times ±1."""
        if (signs > 0).all():
            return self
        a, b = self.low * signs, self.high * signs
        noise = None if self.noise is None else self.noise * signs
        polynomial = {key: c * signs for key, c in self.polynomial.items()}
        return replace(self, low=np.minimum(a, b), high=np.maximum(a, b), polynomial=polynomial, noise=noise)


def interleave(parts: Sequence[tuple[np.ndarray, Value]], count: int) -> Value:
    """One value from several, each of which fills the rows given beside it."""
    boxes = max(max(part.low.shape[1], np.shape(part.error)[-1] if part.error is not None else 1) for _, part in parts)
    boxes = max([boxes, *(c.shape[1] for _, part in parts for c in part.polynomial.values())])

    def filled(read: Callable[[Value], Any]) -> Any:
        present = [(rows, array) for rows, part in parts if (array := read(part)) is not None]
        if not present:
            return None
        depth = max(array.shape[:-2] for _, array in present)
        result = np.zeros((*depth, count, boxes), np.result_type(*(array for _, array in present)))
        for rows, array in present:
            leading = result[: len(array)] if depth else result
            leading[..., rows, :] = array
        return result

    keys = sorted({key for _, part in parts for key in part.polynomial})
    polynomial = {key: filled(lambda part, key=key: part.polynomial.get(key)) for key in keys}  # type: ignore[misc]
    value = Value(filled(lambda v: v.low), filled(lambda v: v.high), polynomial, filled(lambda v: v.error))
    value.noise = filled(lambda v: v.noise)
    if value.noise is not None:
        value.loose = filled(lambda v: v.error if v.noise is None else v.loose)
    return value
