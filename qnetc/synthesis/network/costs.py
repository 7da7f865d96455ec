"""What a back end tells the methods: how it runs a network, and what cells cost there."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from qnetc.synthesis.network.partition import Locator, Mirror


class Costs(ABC):
    """Costs are fixed numbers, never timings, so a spec always gives the same model. Each back end has its own unit."""

    is_layered = False  # every neuron of every cell is evaluated, so the fewest are best
    is_fused = False  # all nodes run in one loop, so arithmetic is cheap beside reading a table
    fallback: "Costs | None" = None  # whose fits are tried when none of ours is proved
    most_degree: float = math.inf

    @abstractmethod
    def locator(self, locator: Locator, cells: int, dtype: str) -> float:
        """Of finding the cell along one axis."""

    @abstractmethod
    def bank(self, axes: Sequence[tuple[Locator, int]], terms: int, dtype: str, centred: bool = True) -> float:
        """Of a whole bank, given each axis's locator and count of cells, and the coefficients of one cell."""

    def mirror(self, mirror: Mirror) -> float:
        """Of folding a bank about zero. Only cells for a fused loop are folded."""
        return math.inf

    def shares(self, *shares: float) -> tuple[float, ...]:
        """Which to try, of a method's ever smaller shares of the tolerance."""
        return shares

    def chain(self) -> list["Costs"]:
        return [self, *(self.fallback.chain() if self.fallback else ())]
