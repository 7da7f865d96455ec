"""The `fast` form of a bank: find the live cell, fetch its coefficients, and evaluate that one polynomial."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from qnetc.backends.onnx.bits import from_top_bits, top_bits
from qnetc.backends.onnx.writer import Writer
from qnetc.synthesis.network import Locator, Partition
from qnetc.synthesis.network.partition import ROUGH_LOG_BITS

_LARGEST_INDEX = 2**30
_FEWEST_MASKED_BUCKETS = 32  # a smaller table would grow too much by the rows that a mask adds
_MOST_ADDED_ROWS = 8
_NO_CELL = -1


class CellIndex(NamedTuple):
    """A tensor of indices. With `rows`, the index i stands for the cell rows[i], or for NaN if that is `_NO_CELL`."""

    tensor: str
    rows: np.ndarray | None = None


class Mask(NamedTuple):
    """A tensor of truth values, and the ends between which a bank's argument lies where it is true."""

    inside: str
    low: float
    high: float


def locate(
    w: Writer, partition: Partition, x: str, beyond: str, is_fused: bool, mask: Mask | None
) -> tuple[CellIndex | None, str]:
    """The cell (None if there is only one) and the local variable. The index is in range for any x, NaN included.

    `beyond` says what an x beyond the cells is to give, as `outside` does. Under `clamp` there is no such x but NaN.
    Only a locator that reads bits has no guard, and must be given an x within its cells.
    """
    locator = partition.locator
    if locator.dropped_bits:
        top = top_bits(w, _ramps(w, locator, x), locator.dropped_bits)
        distance, pole = from_top_bits(w, top, locator.dropped_bits), locator.pole
        if locator.ramps[0].scale > 0:
            return CellIndex(_moved(w, top, locator.offset)), w.op("Sub", x, w.plus(distance, pole))
        backwards = w.op("Sub", w.constant([locator.buckets - 1 - locator.offset], np.int32), top)
        return CellIndex(backwards), w.op("Sub", x, w.op("Sub", w.constant([pole]), distance))
    if locator.anchored:
        scaled = _ramps(w, locator, x)
        if math.frexp(locator.ramps[0].scale)[0] != 0.5:  # a clip keeps an inexact product from being fused into t
            scaled = w.clip(scaled, -_LARGEST_INDEX, _LARGEST_INDEX)
        whole = w.op("Cast", scaled, to=TensorProto.INT32)
        if is_fused:  # the clamped cell gives the variable, so the last cell may include its upper end
            whole = _clamped(w, whole, -locator.offset, locator.buckets - 1 - locator.offset)
        t = w.op("Sub", scaled, w.op("Cast", whole, to=w.element_type))
        return CellIndex(_moved(w, whole, locator.offset)) if is_fused else _bucket(w, locator, whole, mask), t
    # A start just above zero cannot stand in a table, so it is compared apart.
    is_apart = (partition.starts == np.finfo(w.dtype).smallest_subnormal) & (locator.first_cells is not None)
    apart = 1 + np.flatnonzero(is_apart[1:])
    cell = None
    if locator.ramps:
        is_open = beyond == "extrapolate" and any(ramp.limits < 2 for ramp in locator.ramps)  # the cast would overflow
        total = _ramps(w, locator, w.clip(x, partition.starts[0], partition.high) if is_open else x)
        has_steps = bool(locator.steps or len(apart))  # which would lead on from the row of NaN
        cell = _bucket(w, locator, w.op("Cast", total, to=TensorProto.INT32), None if has_steps else mask)
    for step in locator.steps:
        cell = _advanced(w, cell, _reached(w, x, step), 1)
    if locator.first_cells is not None:
        starts = np.delete(partition.starts, apart)
        first_cells = (locator.first_cells - np.searchsorted(apart, locator.first_cells, "right")).astype(np.int32)
        if cell and cell.rows is not None:  # the row of NaN comes last, and no x reaches a start that is NaN
            cell = CellIndex(fetch(w, first_cells, cell, len(starts)), np.append(np.arange(len(starts)), _NO_CELL))
        elif cell:
            cell = CellIndex(fetch(w, first_cells, cell))
        is_bounded = beyond == "clamp" or cell and cell.rows is not None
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


def fetch(w: Writer, table: np.ndarray, cell: CellIndex | None, for_no_cell: float = math.nan) -> str:
    if cell is None:
        return w.constant(table[:1], table.dtype)
    entries = table if cell.rows is None else np.where(cell.rows == _NO_CELL, for_no_cell, table[cell.rows])
    return w.op("GatherElements", w.constant(entries, table.dtype), cell.tensor)


def flat_index(w: Writer, cells: list[CellIndex | None], sizes: list[int]) -> CellIndex | None:
    """Only the cell of a lone axis may have `rows`."""
    flat = None
    for cell, size in zip(cells, sizes, strict=True):
        if flat and cell:
            flat = CellIndex(w.op("Add", w.op("Mul", flat.tensor, w.constant([size], np.int32)), cell.tensor))
        flat = flat or cell
    return flat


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
        if ramp.logarithmic:
            term = _rough_log(w, term) if ramp.rough else w.op("Log", term)
        scale = ramp.scale / 2**ROUGH_LOG_BITS if ramp.rough else ramp.scale
        terms.append(w.op("Mul", term, w.constant([scale])) if scale != 1 else term)
    return reduce(lambda a, b: w.op("Add", a, b), terms[1:], w.plus(terms[0], locator.shift))


def _rough_log(w: Writer, x: str) -> str:
    """In units of its last bit. It is exact, since a float32 holds any integer of 23 bits."""
    info = np.finfo(w.dtype)
    top = top_bits(w, x, info.nmant - ROUGH_LOG_BITS)
    return w.op("Cast", _moved(w, top, (1 - info.maxexp) << ROUGH_LOG_BITS), to=w.element_type)


def _bucket(w: Writer, locator: Locator, whole: str, mask: Mask | None) -> CellIndex:
    masked = mask and _masked(w, locator, whole, mask)
    return masked or CellIndex(_clamped(w, _moved(w, whole, locator.offset), 0, locator.buckets - 1))


def _masked(w: Writer, locator: Locator, whole: str, mask: Mask) -> CellIndex | None:
    """The index times the mask, so that a stray input reads row 0, which is NaN. None where that does not pay.

    The tables get a row for each value that an accepted input gives, and one more at each end for runtimes that round
    in another order. A tool that alters the constants must not make the model stop a runtime, so the index is still
    kept below the end of the table. One a little below zero counts from that end, as ONNX says.
    """
    ends = np.array([mask.low, mask.high], w.dtype)
    totals = sum((ramp.at(ends) for ramp in locator.ramps), np.full_like(ends, locator.shift))
    if locator.buckets < _FEWEST_MASKED_BUCKETS or not np.abs(totals).max() < _LARGEST_INDEX:
        return None
    first, last = int(totals.min()) - 1, int(totals.max()) + 1
    if last - first > locator.buckets + _MOST_ADDED_ROWS:
        return None
    if first > 1 and last <= locator.buckets + _MOST_ADDED_ROWS:  # rows that are never read spare an addition
        first = 1
    rows = np.clip(np.arange(first, last + 1) + locator.offset, 0, locator.buckets - 1)
    keep = w.op("Cast", mask.inside, to=TensorProto.INT32)
    index = w.op("Min", w.op("Mul", _moved(w, whole, 1 - first), keep), w.constant([len(rows)], np.int32))
    return CellIndex(index, np.append(_NO_CELL, rows))


def _moved(w: Writer, whole: str, offset: int) -> str:
    return w.op("Add", whole, w.constant([offset], np.int32)) if offset else whole


def _clamped(w: Writer, whole: str, low: int, high: int) -> str:
    return w.op("Min", w.op("Max", whole, w.constant([low], np.int32)), w.constant([high], np.int32))


def _advanced(w: Writer, cell: CellIndex | None, condition: str, stride: int) -> CellIndex:
    step = w.op("Cast", condition, to=TensorProto.INT32)
    step = w.op("Mul", step, w.constant([stride], np.int32)) if stride > 1 else step
    return CellIndex(step) if cell is None else CellIndex(w.op("Add", cell.tensor, step), cell.rows)
