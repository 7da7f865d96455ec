"""The costs of a bank that a network uses many times. Its table is stored once, but its neurons count each time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from qnetc.synthesis.fitting.compact import CappedCosts
from qnetc.synthesis.network import Costs, Locator

_MANY_NEURONS = 400_000  # these weigh as much as a table lookup


@dataclass(frozen=True)
class _RepeatedCosts(Costs):
    own: Costs
    uses: int

    def locator(self, locator: Locator, cells: int, dtype: str) -> float:
        return self.own.locator(locator, cells, dtype)

    def bank(self, axes: Sequence[tuple[Locator, int]], terms: int, dtype: str, centred: bool = True) -> float:
        neurons = self.uses * terms * math.prod(cells for _, cells in axes)
        return self.own.bank(axes, terms, dtype, centred) + (neurons / _MANY_NEURONS) ** 2


def repeated(costs: Costs, uses: int) -> Costs:
    """Other costs than a plain graph's keep a bank small already."""
    is_plain = not (costs.is_fused or costs.is_layered or isinstance(costs, CappedCosts))
    return _RepeatedCosts(costs, uses) if uses > 1 and is_plain else costs
