"""What cells cost in onnxruntime.

Nanoseconds a point: float32, 65,536 points, one thread, as `benchmarks/operators.py` measures them.
"""

import math
from collections.abc import Sequence

import numpy as np

from qnetc.synthesis.network import Costs, Locator

UNARY, BINARY, GATHER = 0.15, 0.24, 0.72  # a node with one full operand, with two, and a table lookup
_LOG = 2.0
_CACHE_BYTES = 600_000


class GraphCosts(Costs):
    def __init__(self, is_layered: bool = False) -> None:
        self.is_layered = is_layered

    def locator(self, locator: Locator, cells: int, dtype: str) -> float:
        cost = 0.0
        for ramp in locator.ramps:
            cost += UNARY * (1 + bool(ramp.origin)) + (UNARY + BINARY) * ramp.clipped + _LOG * ramp.logarithmic
        cost += bool(locator.ramps) * (3 + bool(locator.offset)) * UNARY + len(locator.steps) * (2 * UNARY + BINARY)
        if locator.first_cells is not None:
            cost += bool(locator.ramps) * GATHER + locator.depth * (GATHER + 2 * UNARY + 2 * BINARY)
            cost += _size_cost(4 * (locator.buckets + locator.depth * int(locator.first_cells[-1])))
        return cost + BINARY + (UNARY if locator.anchored else GATHER)

    def bank(self, axes: Sequence[tuple[Locator, int]], terms: int, dtype: str, centred: bool = True) -> float:
        table_bytes = terms * math.prod(cells for _, cells in axes) * np.dtype(dtype).itemsize
        finding = sum(self.locator(locator, cells, dtype) for locator, cells in axes)
        return finding + (terms * (GATHER + 2 * BINARY) + _size_cost(table_bytes))


def _size_cost(table_bytes: int) -> float:
    """A judgement, not a measurement: tables that outgrow the cache slow every lookup, and the proof as well."""
    return table_bytes / _CACHE_BYTES + (table_bytes / _CACHE_BYTES) ** 2
