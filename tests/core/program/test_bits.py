"""The top bits of floats: what is imported, and that the checker's bounds are attained."""

import math
import struct

import numpy as np
import pytest
from oracles.programs import check_bits, from_top_bits, top_bits
from oracles.sketch import Sketch

from qnetc.backends.c.native import compile_model
from qnetc.core.check.interpret import Run
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.special import ONLY_NAN, FloatSpan, output_on
from qnetc.core.check.values import Value
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.bits import top_bits_between
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.trace import Trace
from qnetc.runtime.sessions import onnxruntime_runner

SINGLE = FORMATS["float32"]


def graph(draw):
    g = Sketch()
    return Graph.unchecked(g.model(draw(g), opset=26))


def bounded(draw, low, high, choice=0):
    trace = Trace(graph(draw), SINGLE, [(-math.inf, math.inf)])
    low, high = np.float32([[low]]), np.float32([[high]])
    x = Value(low, high, {0: low.astype(float)}, (high - low).astype(float))
    with np.errstate(all="ignore"):
        run = Run(Schedule(trace.program, trace.outputs), {0: x}, np.array([choice]), 2)
    return run.roots[0] if run.valid.all() else None


def ends(value):
    return value.low.item(), value.high.item()


def span(draw, x):
    return output_on(x, import_graph(graph(draw), SINGLE), SINGLE)


def as_number(g):
    return g.to_float(top_bits(g, "x", 20))


def as_float(g):
    return from_top_bits(g, g.Cast("x", to=6), 20)


def top_of(x):
    return struct.unpack("I", struct.pack("f", x))[0] >> 20


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("open_model", [compile_model, onnxruntime_runner])
def test_kernels_and_onnxruntime_read_the_same_bits(open_model, dtype):
    check_bits(dtype, lambda model: lambda batches: list(map(open_model(model), batches)))


def test_the_bounds_of_top_bits_are_those_of_the_ends():
    assert ends(bounded(as_number, 1.3, 77)) == (top_of(1.3), top_of(77))
    assert span(as_number, FloatSpan(1.25, 77)) == FloatSpan(top_of(1.25), top_of(77))
    assert [ends(bounded(as_number, 1.2, 1.3, choice)) for choice in (0, 1)] == [(top_of(x),) * 2 for x in (1.2, 1.3)]


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-2, -1), (1e-39, 1)])
def test_zero_may_have_a_sign_and_a_subnormal_number_may_be_flushed(low, high):
    assert ends(bounded(as_number, low, high)) == span(as_number, FloatSpan(low, high))[:2] == (0, 4095)
    assert top_bits_between(SINGLE, np.float32(low), np.float32(high), 20) == (0, 4095)
    assert span(as_number, ONLY_NAN)[:2] == (0, 4095)


def test_only_patterns_of_finite_floats_without_a_sign_have_a_bound():
    first, last = top_of(1.25), top_of(np.finfo("float32").max)
    expected = 1.25, 1.875 * 2.0**127
    assert ends(bounded(as_float, first, last)) == span(as_float, FloatSpan(first, last))[:2] == expected
    for low, high in ((first, last + 1), (-1, first), (first, 4096 + first)):
        assert bounded(as_float, low, high) is None and span(as_float, FloatSpan(low, high)).nan


def test_a_sum_of_known_floats_is_charged_only_if_it_rounds():
    def centre(term):
        return bounded(lambda g: g.Add(from_top_bits(g, top_bits(g, "x", 20), 20), [term]), 2.0**-10, 2.0**-10)

    assert centre(-1).error < 1e-14
    assert centre(2.0**15).error >= 2.0**-10 and centre(2.0**-36).error >= 2.0**-36


@pytest.mark.parametrize(
    "draw",
    [
        lambda g: g.to_float(g.BitCast("x", to=6)),
        lambda g: g.to_float(g.Cast(g.BitCast("x", to=12), to=6)),
        lambda g: g.to_float(top_bits(g, "x", 0)),
        lambda g: g.to_float(top_bits(g, "x", 32)),
        lambda g: g.BitCast(g.Add(g.BitCast("x", to=12), g.constant([1], np.uint32)), to=1),
        lambda g: g.BitCast(g.BitShift(g.BitCast("x", to=12), g.constant([3], np.uint32), direction="LEFT"), to=1),
        lambda g: g.to_float(g.Cast(g.Cast(g.Cast("x", to=6), to=12), to=7)),
    ],
)
def test_any_other_use_of_bits_is_refused(draw):
    with pytest.raises(OutOfReachError, match="bits"):
        import_graph(graph(draw), SINGLE)
