"""`outside: ieee`: a network for each regular stretch, and the guards that answer for all other floats.

Each network reads the input clamped to its stretch, and so is finite. A count of comparisons finds the input's run,
and y·scale + offset from two tiny tables gives the run's value. That is several times faster than `Where`.
"""

import math
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from qnetc.backends.onnx import lookup
from qnetc.backends.onnx.fast import write_fast
from qnetc.backends.onnx.writer import Guard, Lowered, Writer
from qnetc.synthesis.network import Network, evaluate

Stretch = tuple[Network, float, float]  # with its first and last float
Run = tuple[float, float, float]  # its first and last float, and its value


def lower_stretches(stretches: Sequence[Stretch], runs: Sequence[Run], is_fused: bool) -> Lowered:
    w = Writer(stretches[0][0].dtype)
    x, y = w.reshape("x", -1), ""
    for network, low, high in stretches:
        (own,) = write_fast(w, network, Guard("clamp", [low], [high]), is_fused)
        y = w.op("Where", _reaches(w, x, low), own, y) if y else own
    rows = [(low, 1.0, 0.0) for _, low, _ in stretches]
    for low, high, value in runs:
        if math.isinf(low) and low == high and _clamping_gives(value, low, stretches):
            continue
        if not math.isnan(low):  # NaN passes through all the arithmetic
            rows.append((low, float(not math.isfinite(value)), value))
    rows.sort()
    rows = [row for before, row in zip([(), *rows], rows, strict=False) if str(before[1:]) != str(row[1:])]
    index = None
    for start, _, _ in rows[1:]:
        step = w.op("Cast", _reaches(w, x, start), to=TensorProto.INT32)
        index = w.op("Add", index, step) if index else step
    _, scales, offsets = np.array(rows, w.dtype).T
    if not scales.all():
        y = w.op("Mul", y, lookup.fetch(w, scales, index))
    if offsets.any():
        y = w.op("Add", y, lookup.fetch(w, offsets, index))
    return w.finish(w.reshape(y, -1, 1), 1, 1, {})


def _reaches(w: Writer, x: str, start: float) -> str:
    """With no subnormal constant, which a runtime may read as zero."""
    if 0 < abs(start) < np.finfo(w.dtype).tiny:
        return w.op("Greater", x, w.constant([np.nextafter(w.dtype.type(start), -np.inf)]))
    return w.op("GreaterOrEqual", x, w.constant([start]))


def _clamping_gives(value: float, infinity: float, stretches: Sequence[Stretch]) -> bool:
    network, low, high = stretches[0 if infinity < 0 else -1]
    end = np.array([[low if infinity < 0 else high]], network.dtype)
    return bool(abs(end) == np.finfo(network.dtype).max and evaluate(network, end) == value)
