"""What cells cost in a kernel, in cycles for one vector of points."""

import math
from collections.abc import Sequence

import numpy as np

from qnetc.backends.c.instruction_sets import InstructionSet
from qnetc.synthesis.network import Costs, Locator, Mirror

_READ_BYTES, _LOG_INSTRUCTIONS = 16, 20
_NEAR_BYTES, _FAR_BYTES = 16_000, 200_000  # what the first and second caches hold beside the points


class KernelCosts(Costs):
    is_fused = True

    def __init__(self, instructions: InstructionSet, fallback: Costs) -> None:
        self._instructions, self._cycles, self.fallback = instructions, instructions.cycles, fallback

    def locator(self, locator: Locator, cells: int, dtype: str) -> float:
        each = self._cycles
        simple = sum(ramp.limits + bool(ramp.origin) for ramp in locator.ramps)
        simple += bool(locator.ramps) * (3 + bool(locator.offset)) + 2 * len(locator.steps) + 4 * locator.depth
        simple += _LOG_INSTRUCTIONS * sum(ramp.logarithmic for ramp in locator.ramps)
        cost = simple * each.simple + len(locator.ramps) * each.multiply_add
        if locator.first_cells is not None:  # each read waits for the one before
            cost += bool(locator.ramps) * self._reads(1, locator.buckets, dtype)
            cost += 1.5 * (locator.depth - (not locator.ramps)) * self._reads(1, cells, dtype)
        return cost

    def bank(self, axes: Sequence[tuple[Locator, int]], terms: int, dtype: str, centred: bool = True) -> float:
        cost, columns = terms * self._cycles.multiply_add, terms
        for locator, cells in axes:
            cost += self.locator(locator, cells, dtype) + self._cycles.simple * (centred + locator.anchored)
            if centred and not locator.anchored:  # along a lone axis, the centre is one more column of the row
                columns += len(axes) == 1
                cost += (len(axes) > 1) * self._reads(1, cells, dtype)
        return cost + self._reads(columns, math.prod(cells for _, cells in axes), dtype)

    def mirror(self, mirror: Mirror) -> float:
        odd = mirror.signs.count(-1)
        return (1 + bool(odd) + 2 * odd) * self._cycles.simple

    def _reads(self, columns: int, cells: int, dtype: str) -> float:
        """Of that many tables, all at one index."""
        each, size, held = self._cycles, np.dtype(dtype).itemsize, self._instructions.table_bytes
        if cells <= 1:
            return 0.0
        if cells * size <= held:
            return columns * each.permute
        if cells * size <= 2 * held:
            return columns * (2 * each.permute + each.simple) + each.simple
        reads = math.ceil(columns * size / _READ_BYTES)
        table_bytes, lanes = columns * cells * size, max(self._instructions.vector_bytes // size, 1)
        misses = each.miss * max(1 - _NEAR_BYTES / table_bytes, 0) + table_bytes / _FAR_BYTES
        return lanes * (each.row * (0.3 + 0.7 * reads) + misses)
