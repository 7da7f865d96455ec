"""`outside: ieee`: a network for each regular stretch, and the guards that answer for all other floats.

Each network reads the input clamped to its stretch, and so stays finite whatever the guards make of it.
"""

import math
from collections.abc import Sequence
from functools import partial, reduce
from itertools import groupby

import numpy as np
from onnx import TensorProto

from qnetc.backends.onnx import banks
from qnetc.backends.onnx.fast import with_usual_path, write_fast
from qnetc.backends.onnx.writer import Guard, Lowered, Writer
from qnetc.synthesis.network import Network, evaluate

Stretch = tuple[Network, float, float]  # with its first and last float
Run = tuple[float, float, float]  # its first and last float, and its value
Answer = tuple[float, float | None]  # from this float on, this value, or else the networks'


def lower_stretches(stretches: Sequence[Stretch], runs: Sequence[Run], is_fused: bool) -> Lowered:
    w = Writer(stretches[0][0].dtype)
    x, y = w.reshape("x", -1), ""
    for network, low, high in stretches:
        (own,) = write_fast(w, network, Guard("clamp", [low], [high]), is_fused)
        y = w.op("Where", _reaches(w, x, low), own, y) if y else own
    # Every comparison fails on NaN, so it takes the first answer, also where Clip does not pass it on.
    answers: list[Answer] = [(low, None) for _, low, _ in stretches]
    for low, high, value in runs:
        if not (math.isnan(low) or math.isinf(low) and low == high and _clamping_gives(value, low, stretches)):
            answers.append((low, value))
    answers.sort(key=lambda answer: answer[0])
    answers[:1] = (math.nan, math.nan), (-math.inf, answers[0][1])
    answers = [next(alike) for _, alike in groupby(answers, lambda answer: str(answer[1]))]
    y = (_selected if is_fused else _counted)(w, x, y, answers)
    for network, _, _ in stretches:  # before all guards, so that a usual input meets none
        y = with_usual_path(w, network, y)
    return w.finish(w.reshape(y, -1, 1), 1, 1, {})


def _selected(w: Writer, x: str, y: str, answers: Sequence[Answer]) -> str:
    result = w.constant([math.nan])
    for start, value in answers[1:]:
        result = w.op("Where", _reaches(w, x, start), y if value is None else w.constant([value]), result)
    return result


def _counted(w: Writer, x: str, y: str, answers: Sequence[Answer]) -> str:
    """y·scale + offset, from two tiny tables. In onnxruntime, that is several times faster than `Where`."""
    steps = [w.op("Cast", _reaches(w, x, start), to=w.element_type) for start, _ in answers[1:]]
    count = reduce(partial(w.op, "Add"), steps)  # truth is slow to cast to integers
    index = banks.CellIndex(w.op("Cast", count, to=TensorProto.INT32))
    scales = np.array([value is None or not math.isfinite(value) for _, value in answers], w.dtype)
    offsets = np.array([value or 0.0 for _, value in answers], w.dtype)
    scaled = y if scales.all() else w.op("Mul", y, banks.fetch(w, scales, index))
    return w.op("Add", scaled, banks.fetch(w, offsets, index))


def _reaches(w: Writer, x: str, start: float) -> str:
    """With no subnormal constant, which a runtime may read as zero."""
    if 0 < abs(start) < np.finfo(w.dtype).tiny:
        return w.op("Greater", x, w.constant([np.nextafter(w.dtype.type(start), -np.inf)]))
    return w.op("GreaterOrEqual", x, w.constant([start]))


def _clamping_gives(value: float, infinity: float, stretches: Sequence[Stretch]) -> bool:
    network, low, high = stretches[0 if infinity < 0 else -1]
    end = np.array([[low if infinity < 0 else high]], network.dtype)
    return bool(abs(end) == np.finfo(network.dtype).max and evaluate(network, end) == value)
