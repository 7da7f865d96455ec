"""What a back end tells the methods: which operators it has, what cells cost there, and what limit a build is under."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from qnetc.synthesis.network.partition import Locator, Mirror

Axes = Sequence[tuple[Locator, int]]  # of a bank: the locator of each, and its count of cells
DEARER_THAN_ANY_TIME = 1e4  # for each byte over the cap


@dataclass(frozen=True, eq=False)
class Machine(ABC):
    """Its costs are fixed numbers, never timings, so a spec always gives the same model. Each has its own unit."""

    operators: ClassVar[frozenset[str]]  # beyond sums, products and activations, by their names in ONNX
    log_accuracy: ClassVar[Mapping[str, float]] = {}  # the relative error that the proof assumes of Log, by dtype
    fuses: ClassVar[bool] = False  # all nodes run in one loop, where a product and its sum are one operation
    degrees: ClassVar[Mapping[str, int]]  # the highest that is worth planning for several cells, by dtype
    most_cells: ClassVar[int]  # along one axis
    cell_shares: ClassVar[tuple[float, ...]] = (0.92, 0.6, 0.2)  # of the tolerance, which fits spend in turn

    fallback: "Machine | None" = None  # whose fits are tried when none of ours is proved
    uses: int = 1  # how many times the network evaluates the bank that is being planned

    # Under a spec's `limit`: the bytes of the whole model, those of each bank, and the highest degree.
    most_bytes: float = math.inf
    cap: float | None = None
    most_degree: float = math.inf
    retry: int = 0  # which of a method's shares of the tolerance is spent
    memory: dict[Hashable, Any] | None = field(default=None, repr=False)  # of plans, which all caps share

    @abstractmethod
    def time_to_locate(self, locator: Locator, cells: int, dtype: str) -> float:
        """Of finding the cell along one axis."""

    @abstractmethod
    def time_of_bank(self, axes: Axes, terms: int, dtype: str, centred: bool) -> float:
        """Of a whole bank with so many coefficients in a cell. Unless it is `centred`, they are of x itself."""

    def time_to_mirror(self, mirror: Mirror) -> float:
        """Of folding a bank about zero; infinite where that never pays."""
        return math.inf

    def time_of_rare_path(self, time: float, shares: np.ndarray, dtype: str) -> np.ndarray:
        """What a path of that time adds to another, if such shares of the inputs take it."""
        return np.full_like(shares, time)

    def numbers_in_bank(self, axes: Axes, terms: int, centred: bool) -> int:
        """About how many it stores."""
        finding = sum(_numbers(locator, n) + n * (centred and not locator.anchored) for locator, n in axes)
        return finding + terms * math.prod(cells for _, cells in axes)

    def has(self, operator: str) -> bool:
        return operator in self.operators

    @property
    def finds_cells(self) -> bool:
        """If not, every neuron of every cell is evaluated, so the fewest are best."""
        return self.has("GatherElements")

    @property
    def is_capped(self) -> bool:
        return self.cap is not None

    def limited(self, most_bytes: float, most_degree: float) -> Self:
        return replace(self, fallback=None, most_bytes=most_bytes, most_degree=most_degree, cap=0, memory={})

    def locator(self, locator: Locator, cells: int, dtype: str) -> float:
        return self.time_to_locate(locator, cells, dtype) + self._fine(_numbers(locator, cells), dtype)

    def bank(self, axes: Axes, terms: int, dtype: str, centred: bool = True) -> float:
        """Its time; and under a cap, a fine by which the smallest comes first among those that pass the cap."""
        fine = self._fine(self.numbers_in_bank(axes, terms, centred), dtype) if self.is_capped else 0
        return self.time_of_bank(axes, terms, dtype, centred) + fine

    def _fine(self, numbers: int, dtype: str) -> float:
        return 0 if self.cap is None else DEARER_THAN_ANY_TIME * max(numbers * np.dtype(dtype).itemsize - self.cap, 0)

    def shares(self, *shares: float) -> tuple[float, ...]:
        """Which to try, of a method's ever smaller shares of the tolerance. A fallback takes the place of the last."""
        if self.is_capped:
            return (shares[min(self.retry, len(shares) - 1)],)
        return shares[:2] if self.fallback else shares

    def chain(self) -> list["Machine"]:
        return [self, *(self.fallback.chain() if self.fallback else ())]


def _numbers(locator: Locator, cells: int) -> int:
    ramps = sum(1 + ramp.limits + bool(ramp.origin) for ramp in locator.ramps)
    ramps += bool(locator.ramps) * (2 + bool(locator.offset) + bool(locator.shift))
    searched = locator.first_cells is not None and locator.buckets * bool(locator.ramps) + locator.depth * (cells + 1)
    return ramps + len(locator.steps) + searched
