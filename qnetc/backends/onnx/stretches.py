"""`outside: ieee`: a network for each regular stretch, and the guards that answer for all other floats.

Each network reads the input clamped to its stretch, and so stays finite whatever the guards make of it.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from qnetc.backends.onnx import banks
from qnetc.backends.onnx.fast import with_usual_path, write_fast
from qnetc.backends.onnx.writer import Column, Guard, Lowered, Writer
from qnetc.synthesis.network import Network, Residue, evaluate

Run = tuple[float, float, float]  # its first and last float, and its value
Answer = tuple[float, float | None]  # from this float on, this value, or else the networks'


class Stretch(NamedTuple):
    network: Network
    low: float
    high: float


class ReducedStretch(NamedTuple):
    """`reducer` gives a variable that has stretches and runs of its own.

    If it is a residue, the reducer reads |x|, and the networks read |x| and the residue. If not, they read it alone.
    """

    reducer: Network
    low: float
    high: float
    stretches: Sequence[Stretch]
    runs: Sequence[Run]


def lower_stretches(stretches: Sequence[Stretch | ReducedStretch], runs: Sequence[Run], is_fused: bool) -> Lowered:
    w, marks = Writer(stretches[0][0].dtype), list[dict[int, Column]]()
    x = w.reshape("x", -1)

    def written(own: Stretch, columns: list[str], low: list[float], high: list[float]) -> str:
        (y,), marked = write_fast(w, own.network, Guard("clamp", low, high), is_fused, columns)
        marks.append(marked)
        return y

    def reduced(own: ReducedStretch) -> str:
        is_residue = any(isinstance(node, Residue) for node in own.reducer.nodes)
        columns = [w.op("Abs", x)] if is_residue else [x]
        low, high = sorted((abs(own.low), abs(own.high))) if is_residue else _normal_ends(w, own)
        (v,), _ = write_fast(w, own.reducer, Guard("clamp", [low], [high]), is_fused, columns)
        results = []
        for inner in own.stretches:  # those that share a network clamp alike, so it is written once
            shared = [other for other in own.stretches if other.network is inner.network]
            first, last = [low] * is_residue + [shared[0].low], [high] * is_residue + [shared[-1].high]
            results.append(written(inner, columns * is_residue + [v], first, last))
        y = _one_of(w, v, results, [inner.low for inner in own.stretches])
        (_, lowest), *answers = _merged([(s.low, None) for s in own.stretches] + [(r[0], r[2]) for r in own.runs])
        return _chosen(w, v, y, y if lowest is None else w.constant([lowest]), answers)

    results = [
        written(own, [x], [own.low], [own.high]) if isinstance(own, Stretch) else reduced(own) for own in stretches
    ]
    y = _one_of(w, x, results, [own.low for own in stretches])
    answers: list[Answer] = [(own.low, None) for own in stretches]
    for low, high, value in runs:
        if not (math.isnan(low) or math.isinf(low) and low == high and _clamping_gives(value, low, stretches)):
            answers.append((low, value))
    # Every comparison fails on NaN, so it takes the first answer, also where Clip does not pass it on.
    answers.sort(key=lambda answer: answer[0])
    answers[:1] = (math.nan, math.nan), (-math.inf, answers[0][1])
    answers = [next(alike) for _, alike in groupby(answers, lambda answer: str(answer[1]))]
    may_be_special = any(isinstance(own, ReducedStretch) and own.runs for own in stretches)  # y itself, that is
    y = (_selected if is_fused or may_be_special else _counted)(w, x, y, answers)
    for own in stretches:  # before all guards, so that a usual input meets none
        y = with_usual_path(w, own.network, y) if isinstance(own, Stretch) else y
    return w.finish(w.reshape(y, -1, 1), 1, 1, *marks)


def _normal_ends(w: Writer, own: ReducedStretch) -> tuple[float, float]:
    tiny = float(np.finfo(w.dtype).tiny)
    return -tiny * (own.low < 0), tiny * (own.high > 0)


def _merged(answers: list[Answer]) -> list[Answer]:
    ordered = sorted(answers, key=lambda answer: answer[0])
    return [next(alike) for _, alike in groupby(ordered, lambda answer: str(answer[1]))]


def _one_of(w: Writer, x: str, results: Sequence[str], starts: Sequence[float]) -> str:
    """Each result from its own start on. One that serves both sides is chosen in one place, so a kernel can skip it."""
    if len(results) > 2 and results[0] == results[-1]:
        is_between = w.op("And", _reaches(w, x, starts[1]), w.op("Not", _reaches(w, x, starts[-1])))
        return w.op("Where", is_between, _one_of(w, x, results[1:-1], starts[1:-1]), results[0])
    y = results[0]
    for own, start in zip(results[1:], starts[1:], strict=True):
        y = y if own == y else w.op("Where", _reaches(w, x, start), own, y)
    return y


def _chosen(w: Writer, x: str, y: str, result: str, answers: Sequence[Answer]) -> str:
    """`result` below the first answer's start. Each value gets one selection, however many runs have it."""
    ends = [*(start for start, _ in answers[1:]), math.nan]
    tests: dict[str, list[str]] = defaultdict(list)
    if result != y:
        tests[result].append(w.op("Not", _reaches(w, x, answers[0][0])))
    for (start, value), end in zip(answers, ends, strict=False):
        if value is not None:
            test = _reaches(w, x, start)
            test = test if math.isnan(end) else w.op("And", test, w.op("Not", _reaches(w, x, end)))
            tests[w.constant([value])].append(test)
    for value_name, own in tests.items():
        y = w.op("Where", reduce(partial(w.op, "Or"), own), value_name, y)
    return y


def _selected(w: Writer, x: str, y: str, answers: Sequence[Answer]) -> str:
    return _chosen(w, x, y, w.constant([math.nan]), answers[1:])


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


def _clamping_gives(value: float, infinity: float, stretches: Sequence[Stretch | ReducedStretch]) -> bool:
    if not isinstance(own := stretches[0 if infinity < 0 else -1], Stretch):
        return False
    network, low, high = own
    end = np.array([[low if infinity < 0 else high]], network.dtype)
    return bool(abs(end) == np.finfo(network.dtype).max and evaluate(network, end) == value)
