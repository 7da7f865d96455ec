"""The `fast` form of a bank: find the live cell, fetch its coefficients, and evaluate that one polynomial."""

import math
from functools import reduce

import numpy as np
from onnx import TensorProto

from qnetc.backends.onnx.writer import Writer
from qnetc.synthesis.network import Locator, Partition

_LARGEST_INDEX = 2**30


def locate(w: Writer, partition: Partition, x: str, is_bounded: bool, is_fused: bool) -> tuple[str | None, str]:
    """The cell (None if there is only one) and the local variable. The cell is in range for any x, NaN included."""
    locator = partition.locator
    if locator.anchored:
        scaled = _ramps(w, locator, x)
        if math.frexp(locator.ramps[0].scale)[0] != 0.5:  # a clip keeps an inexact product from being fused into t
            scaled = w.clip(scaled, -_LARGEST_INDEX, _LARGEST_INDEX)
        whole = w.op("Cast", scaled, to=TensorProto.INT32)
        if is_fused:  # the clamped cell gives the variable, so the last cell may include its upper end
            whole = _clamped(w, whole, -locator.offset, locator.buckets - 1 - locator.offset)
            return _moved(w, whole, locator.offset), w.op("Sub", scaled, w.op("Cast", whole, to=w.element_type))
        return _bucket(w, locator, whole), w.op("Sub", scaled, w.op("Cast", whole, to=w.element_type))
    cell = None
    if locator.ramps:
        is_open = not is_bounded and any(ramp.limits < 2 for ramp in locator.ramps)  # the cast would overflow
        total = _ramps(w, locator, w.clip(x, partition.starts[0], partition.high) if is_open else x)
        cell = _bucket(w, locator, w.op("Cast", total, to=TensorProto.INT32))
    for step in locator.steps:
        cell = _advanced(w, cell, _reached(w, x, step), 1)
    if locator.first_cells is not None:
        # A start just above zero cannot stand in a table, so it is compared apart.
        apart = 1 + np.flatnonzero(partition.starts[1:] == np.finfo(w.dtype).smallest_subnormal)
        starts = np.delete(partition.starts, apart)
        first_cells = locator.first_cells - np.searchsorted(apart, locator.first_cells, "right")
        cell = fetch(w, first_cells.astype(np.int32), cell) if cell else None
        bounded = x if is_bounded else w.clip(x, partition.starts[0], partition.high)  # infinity would pass the padding
        for stride in 2 ** np.arange(locator.depth)[::-1]:
            ahead = np.append(starts[stride:], np.full(stride, np.inf, w.dtype))[: len(starts)]
            cell = _advanced(w, cell, w.op("GreaterOrEqual", bounded, fetch(w, ahead, cell)), int(stride))
        for step in partition.starts[apart]:
            cell = _advanced(w, cell, _reached(w, x, step), 1)
    if partition.is_scaled_first and partition.scales is not None:
        scaled = w.op("Mul", x, fetch(w, partition.scales, cell))
        return cell, w.op("Sub", scaled, fetch(w, partition.centres * partition.scales, cell))
    has_centres = cell is not None and partition.centres.any()
    t = w.op("Sub", x, fetch(w, partition.centres, cell)) if has_centres else w.plus(x, -float(partition.centres[0]))
    return cell, t if partition.scales is None else w.op("Mul", t, fetch(w, partition.scales, cell))


def _reached(w: Writer, x: str, step: float) -> str:
    """No constant is subnormal: a runtime may read one as zero."""
    if step == np.finfo(w.dtype).smallest_subnormal:
        return w.op("Greater", x, w.constant([0]))
    return w.op("GreaterOrEqual", x, w.constant([step]))


def fetch(w: Writer, table: np.ndarray, cell: str | None) -> str:
    if cell is None:
        return w.constant(table[:1], table.dtype)
    return w.op("GatherElements", w.constant(table, table.dtype), cell)


def flat_index(w: Writer, cells: list[str | None], sizes: list[int]) -> str | None:
    index = None
    for cell, size in zip(cells, sizes, strict=True):
        if cell is not None:
            index = cell if index is None else w.op("Add", w.op("Mul", index, w.constant([size], np.int32)), cell)
    return index


def _ramps(w: Writer, locator: Locator, x: str) -> str:
    terms = []
    for ramp in locator.ramps:
        term = w.clip(x, ramp.start, ramp.end) if ramp.limits == 2 else x
        if ramp.limits == 1:
            term = (
                w.op("Min", x, w.constant([ramp.end]))
                if ramp.end < math.inf
                else w.op("Max", x, w.constant([ramp.start]))
            )
        is_before_pole = ramp.logarithmic and ramp.end < ramp.origin
        term = w.op("Sub", w.constant([ramp.origin]), term) if is_before_pole else w.plus(term, -ramp.origin)
        term = w.op("Log", term) if ramp.logarithmic else term
        terms.append(w.op("Mul", term, w.constant([ramp.scale])) if ramp.scale != 1 else term)
    return reduce(lambda a, b: w.op("Add", a, b), terms[1:], w.plus(terms[0], locator.shift))


def _bucket(w: Writer, locator: Locator, whole: str) -> str:
    return _clamped(w, _moved(w, whole, locator.offset), 0, locator.buckets - 1)


def _moved(w: Writer, whole: str, offset: int) -> str:
    return w.op("Add", whole, w.constant([offset], np.int32)) if offset else whole


def _clamped(w: Writer, whole: str, low: int, high: int) -> str:
    return w.op("Min", w.op("Max", whole, w.constant([low], np.int32)), w.constant([high], np.int32))


def _advanced(w: Writer, cell: str | None, condition: str, stride: int) -> str:
    step = w.op("Cast", condition, to=TensorProto.INT32)
    step = w.op("Mul", step, w.constant([stride], np.int32)) if stride > 1 else step
    return step if cell is None else w.op("Add", cell, step)
