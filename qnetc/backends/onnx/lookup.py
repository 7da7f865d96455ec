"""The `fast` form of a bank: find the live cell, fetch its coefficients, and evaluate that one polynomial."""

from functools import reduce

import numpy as np
from onnx import TensorProto

from qnetc.backends.onnx.writer import Writer
from qnetc.synthesis.network import Locator, Partition


def locate(w: Writer, partition: Partition, x: str, is_bounded: bool) -> tuple[str | None, str]:
    """The cell (None if there is only one) and the local variable. The cell is in range for any x, NaN included."""
    locator = partition.locator
    if locator.anchored:
        scaled = _ramps(w, locator, x)
        whole = w.op("Cast", scaled, to=TensorProto.INT32)
        return _bucket(w, locator, whole), w.op("Sub", scaled, w.op("Cast", whole, to=w.element_type))
    cell = _bucket(w, locator, w.op("Cast", _ramps(w, locator, x), to=TensorProto.INT32)) if locator.ramps else None
    for step in locator.steps:
        # No constant is subnormal: a runtime may read one as zero.
        just_above_zero = step == np.finfo(w.dtype).smallest_subnormal
        reached = (
            w.op("Greater", x, w.constant([0])) if just_above_zero else w.op("GreaterOrEqual", x, w.constant([step]))
        )
        cell = _advanced(w, cell, reached, 1)
    if locator.first_cells is not None:
        cell = fetch(w, locator.first_cells.astype(np.int32), cell) if cell else None
        bounded = x if is_bounded else w.clip(x, partition.starts[0], partition.high)  # infinity would pass the padding
        for stride in 2 ** np.arange(locator.depth)[::-1]:
            ahead = np.append(partition.starts[stride:], np.full(stride, np.inf, w.dtype))[: len(partition)]
            cell = _advanced(w, cell, w.op("GreaterOrEqual", bounded, fetch(w, ahead, cell)), int(stride))
    has_centres = cell is not None and partition.centres.any()
    t = w.op("Sub", x, fetch(w, partition.centres, cell)) if has_centres else w.plus(x, -float(partition.centres[0]))
    return cell, t if partition.scales is None else w.op("Mul", t, fetch(w, partition.scales, cell))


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
        term = w.clip(x, ramp.start, ramp.end) if ramp.clipped else x
        term = w.plus(term, -ramp.origin)
        terms.append(w.op("Mul", term, w.constant([ramp.scale])) if ramp.scale != 1 else term)
    return reduce(lambda a, b: w.op("Add", a, b), terms)


def _bucket(w: Writer, locator: Locator, whole: str) -> str:
    whole = w.op("Add", whole, w.constant([locator.offset], np.int32)) if locator.offset else whole
    return w.op("Min", w.op("Max", whole, w.constant([0], np.int32)), w.constant([locator.buckets - 1], np.int32))


def _advanced(w: Writer, cell: str | None, condition: str, stride: int) -> str:
    step = w.op("Cast", condition, to=TensorProto.INT32)
    step = w.op("Mul", step, w.constant([stride], np.int32)) if stride > 1 else step
    return step if cell is None else w.op("Add", cell, step)
