"""The machines that a network is built for. Each has its operators, its costs, and its way to write the graph."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from qnetc.backends.c import instruction_sets
from qnetc.backends.c.instruction_sets import InstructionSet
from qnetc.backends.onnx.bits import can_read_bits
from qnetc.backends.onnx.fast import lower_fast
from qnetc.backends.onnx.integers import Edges, lower_integers
from qnetc.backends.onnx.layers import lower_layers
from qnetc.backends.onnx.stretches import ReducedStretch, Run, Stretch, lower_stretches
from qnetc.backends.onnx.writer import Guard, Lowered
from qnetc.core.program.accuracy import ACCURACIES
from qnetc.synthesis.network import Locator, Machine, Mirror, Network
from qnetc.synthesis.network.fixed_point import FixedBank, IntegerMachine
from qnetc.synthesis.network.machine import DEARER_THAN_ANY_TIME, Axes

# Nanoseconds a point in onnxruntime: float32, 65,536 points, one thread, as `benchmarks/operators.py` measures them.
UNARY, BINARY, GATHER = 0.15, 0.24, 0.72  # a node with one full operand, with two, and a read from a table
_LOG = 2.0
_CACHE_BYTES = 600_000
_MANY_NEURONS = 400_000  # in all the uses of a bank, these weigh as much as a read from a table

_READ_BYTES, _LOG_INSTRUCTIONS, _ROUGH_LOG_INSTRUCTIONS = 16, 20, 3
_USUAL_INSTRUCTIONS = 10  # on a usual path: the test of its range, two shifts, and the clamp of its index
_GUARD_INSTRUCTIONS = 16  # on a rare path: its clip, its special values, and the loads of what was kept for it
_BYTES_AN_INSTRUCTION = 32  # a judgement: on a small core, so much flash is worth one instruction of a call
_NEAR_BYTES, _FAR_BYTES = 16_000, 200_000  # what the first and second caches hold beside the points


class Backend(Machine):
    @abstractmethod
    def lower(self, network: Network, guard: Guard) -> Lowered: ...

    def lower_stretches(self, stretches: Sequence[Stretch | ReducedStretch], runs: Sequence[Run]) -> Lowered:
        """For `outside: ieee`, which needs the operator Where."""
        return lower_stretches(stretches, runs, self.fuses)


class Layers(Backend):
    """Dense layers of quadratic neurons. Its unit is one neuron."""

    operators = frozenset[str]()
    degrees, most_cells = {"float32": 6, "float64": 11}, 2**18  # a cell's polynomial is huge far from that cell
    cell_shares = (0.7, 0.3)  # the sum over all cells rounds too

    def lower(self, network: Network, guard: Guard) -> Lowered:
        return lower_layers(network, guard)

    def time_to_locate(self, locator: Locator, cells: int, dtype: str) -> float:
        return 0

    def time_of_bank(self, axes: Axes, terms: int, dtype: str, centred: bool) -> float:
        return math.prod(cells for _, cells in axes) * (2 * terms + 1)

    def numbers_in_bank(self, axes: Axes, terms: int, centred: bool) -> int:
        """A dense layer joins a few neurons of every cell to those of every cell."""
        return (terms + 1) * (3 * math.prod(cells for _, cells in axes) + 1) ** 2


class PlainGraph(Backend):
    """onnxruntime on the CPU, where each node is a pass over memory. Its unit is a nanosecond for one point."""

    operators = frozenset(["GatherElements", "Cast", "Clip", "Less", "Where", "Log", "Div", "Sqrt"])
    log_accuracy = {dtype: accuracy.relative for dtype, accuracy in ACCURACIES["Log"].items()}
    degrees, most_cells = {"float32": 8, "float64": 12}, 2**18

    def lower(self, network: Network, guard: Guard) -> Lowered:
        return lower_fast(network, guard, self.fuses)

    def time_to_locate(self, locator: Locator, cells: int, dtype: str) -> float:
        cost = 0.0
        for ramp in locator.ramps:
            cost += UNARY * (1 + bool(ramp.origin)) + (UNARY + BINARY) * ramp.clipped + _LOG * ramp.logarithmic
        cost += bool(locator.ramps) * (3 + bool(locator.offset) + bool(locator.shift)) * UNARY
        cost += len(locator.steps) * (2 * UNARY + BINARY)
        if locator.first_cells is not None:
            cost += bool(locator.ramps) * GATHER + locator.depth * (GATHER + 2 * UNARY + 2 * BINARY)
            cost += _size_cost(4 * (locator.buckets + locator.depth * int(locator.first_cells[-1])))
        return cost + BINARY + (UNARY if locator.anchored else GATHER)

    def time_of_bank(self, axes: Axes, terms: int, dtype: str, centred: bool) -> float:
        table_bytes = terms * math.prod(cells for _, cells in axes) * np.dtype(dtype).itemsize
        finding = sum(self.time_to_locate(locator, cells, dtype) for locator, cells in axes)
        finding -= 0 if centred else GATHER + BINARY
        # A table that is used many times is stored once, but a report counts its neurons each time.
        repeats = (self.uses * table_bytes / np.dtype(dtype).itemsize / _MANY_NEURONS) ** 2 * (self.uses > 1)
        return finding + terms * (GATHER + 2 * BINARY) + _size_cost(table_bytes) + repeats


def _size_cost(table_bytes: int) -> float:
    """A judgement, not a measurement: tables that outgrow the cache slow every lookup, and the proof as well."""
    return table_bytes / _CACHE_BYTES + (table_bytes / _CACHE_BYTES) ** 2


@dataclass(frozen=True, eq=False)
class VectorLoop(PlainGraph):
    """A kernel, which runs the same graph as one loop. Its unit is a cycle for one vector of points."""

    fuses = True
    vectors_at_once: ClassVar[int] = 2
    degrees, most_cells = {"float32": 12, "float64": 18}, 2**14

    instructions: InstructionSet = field(default_factory=instruction_sets.current)

    def has(self, operator: str) -> bool:
        return can_read_bits() if operator == "BitCast" else super().has(operator)

    def time_to_locate(self, locator: Locator, cells: int, dtype: str) -> float:
        each = self.instructions.cycles
        if locator.dropped_bits:
            (ramp,) = locator.ramps
            return (_USUAL_INSTRUCTIONS + bool(ramp.origin) + (ramp.scale != 1) + bool(locator.pole)) * each.simple
        simple = sum(ramp.limits + bool(ramp.origin) for ramp in locator.ramps)
        simple += bool(locator.ramps) * (3 + bool(locator.offset)) + 2 * len(locator.steps) + 4 * locator.depth
        logs = [ramp for ramp in locator.ramps if ramp.logarithmic]
        simple += sum(_ROUGH_LOG_INSTRUCTIONS if ramp.rough else _LOG_INSTRUCTIONS for ramp in logs)
        cost = simple * each.simple + len(locator.ramps) * each.multiply_add
        if locator.first_cells is not None:  # each read waits for the one before
            cost += bool(locator.ramps) * self._reads(1, locator.buckets, dtype)
            cost += 1.5 * (locator.depth - (not locator.ramps)) * self._reads(1, cells, dtype)
        return cost

    def time_of_bank(self, axes: Axes, terms: int, dtype: str, centred: bool) -> float:
        cost, columns = terms * self.instructions.cycles.multiply_add, terms
        for locator, cells in axes:
            cost += self.time_to_locate(locator, cells, dtype) + self.instructions.cycles.simple * (
                centred + locator.anchored
            )
            if centred and not locator.anchored:  # along a lone axis, the centre is one more column of the row
                columns += len(axes) == 1
                cost += (len(axes) > 1) * self._reads(1, cells, dtype)
        return cost + self._reads(columns, math.prod(cells for _, cells in axes), dtype)

    def time_to_mirror(self, mirror: Mirror) -> float:
        odd = mirror.signs.count(-1)
        return (1 + bool(odd) + 2 * odd) * self.instructions.cycles.simple

    def time_of_rare_path(self, time: float, shares: np.ndarray, dtype: str) -> np.ndarray:
        """It is run for whole vectors, if any of their points takes it."""
        points = self.vectors_at_once * self._lanes(dtype)
        return (1 - (1 - shares) ** points) * (time + _GUARD_INSTRUCTIONS * self.instructions.cycles.simple)

    def _lanes(self, dtype: str) -> int:
        return max(self.instructions.vector_bytes // np.dtype(dtype).itemsize, 1)

    def _reads(self, columns: int, cells: int, dtype: str) -> float:
        """Of that many tables, all at one index."""
        each, size, held = self.instructions.cycles, np.dtype(dtype).itemsize, self.instructions.table_bytes
        if cells <= 1:
            return 0.0
        if cells * size <= held:
            return columns * each.permute
        if cells * size <= 2 * held:
            return columns * (2 * each.permute + each.simple) + each.simple
        reads = math.ceil(columns * size / _READ_BYTES)
        table_bytes, lanes = columns * cells * size, self._lanes(dtype)
        misses = each.miss * max(1 - _NEAR_BYTES / table_bytes, 0) + table_bytes / _FAR_BYTES
        return lanes * (each.row * (0.3 + 0.7 * reads) + misses)


@dataclass(frozen=True, eq=False)
class Warp(VectorLoop):
    """A kernel on a GPU. Its unit is a multiprocessor's cycle for 32 threads, which have one point each in any dtype.

    Arithmetic is cheap there beside scattered reads, so it takes few cells of a high degree.
    """

    vectors_at_once = 1

    instructions: InstructionSet = instruction_sets.CUDA

    def _lanes(self, dtype: str) -> int:
        return 32


@dataclass(frozen=True, eq=False, kw_only=True)
class IntegerCore(IntegerMachine):
    """A small core with no floating-point unit, which every lowering of an integer model serves.

    Its unit is an instruction of a Cortex-M0, where a product of 64 bits is a call.
    """

    operators = frozenset(["Gather", "Cast", "Div", "Mod", "Less", "Where"])
    most_cells = 2**14

    edges: Edges

    def time_to_locate(self, locator: Locator, cells: int, dtype: str) -> float:
        return 3 if locator.first_cells is None else 8 + 7 * (cells - 1).bit_length()

    def time_of_bank(self, axes: Axes, terms: int, dtype: str, centred: bool) -> float:
        finding = sum(self.time_to_locate(locator, cells, dtype) for locator, cells in axes)
        return finding + 3 * terms + (terms - 1) * (4 if dtype == "int32" else 55)

    def bytes_of(self, bank: FixedBank) -> int:
        tensors = lower_integers([bank], self.edges).graph.initializer
        return sum(len(tensor.raw_data) for tensor in tensors)

    def cost_of_bytes(self, size: float) -> float:
        return size / _BYTES_AN_INSTRUCTION + DEARER_THAN_ANY_TIME * max(size - self.most_bytes, 0)


LOWERINGS: dict[str, Callable[[], Backend]] = {
    "fast": PlainGraph,
    "layers": Layers,
    "kernel": lambda: VectorLoop(fallback=PlainGraph()),
    "cuda": lambda: Warp(fallback=PlainGraph()),
}


def machine_for(lowering: str) -> Backend:
    return LOWERINGS[lowering]()
