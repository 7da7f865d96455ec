"""Integer graphs as C: the graph's own results, and nothing undefined on any input."""

import random

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from oracles.exported import exported
from oracles.integers import IntegerSketch, every_code, kind, random_graph

from qnetc.core.program.refusal import OutOfReachError

STRICT = ["cc", "-std=c99", "-O1", "-fsanitize=undefined,address", "-fno-sanitize-recover=all", "-Wconversion"]
X = every_code("int8")


@pytest.mark.parametrize("seed", range(8))
def test_a_random_graph_is_never_undefined(seed, tmp_path):
    model = random_graph(random.Random(seed), is_printable=True)
    (y,) = exported(model, tmp_path, STRICT[:-1])([X])
    try:
        expected = ReferenceEvaluator(model).run(None, {"x": X})[0]
    except IndexError:  # the C then reads some entry of the table
        return
    np.testing.assert_array_equal(y, expected)


def test_overflow_wraps_and_a_stray_index_stays_in_its_table(tmp_path):
    g = IntegerSketch()
    model = g.model(g.Add(g.Mul(g.x, 2**30 + 1), g.Gather([5, 6, 7], g.x)), "int32")
    (y,), x = exported(model, tmp_path, STRICT[:-1])([X]), X[:, 0].astype(int)
    entries = y[:, 0] - (x * (2**30 + 1)).astype(np.int32)
    assert entries[125:131].tolist() == [5, 6, 7, 5, 6, 7] and set(entries) == {5, 6, 7}


def test_a_product_has_64_bits_only_where_it_needs_them(tmp_path):
    g = IntegerSketch(word="int64")
    wide, divisor = g.Mul(g.Mul(g.x, 2**20), 2**20), g.constant(2**33)
    (y,) = exported(g.model(g.Div(g.Sub(wide, g.Mod(wide, divisor)), divisor)), tmp_path, STRICT)([X])
    np.testing.assert_array_equal(y, X.astype(int) * 128)
    assert (tmp_path / "f.c").read_text().count("const int64_t") == 1


@pytest.mark.parametrize("divisor", [3, 4])
def test_a_true_division_is_refused(divisor, tmp_path):
    g = IntegerSketch()
    with pytest.raises(OutOfReachError, match="no form for its operator Div"):
        exported(g.model(g.Div(g.x, divisor)), tmp_path)


def test_a_cast_keeps_the_low_bits(tmp_path):
    g = IntegerSketch()
    (y,) = exported(g.model(g.Cast(g.Mul(g.x, 3), to=kind("uint8"))), tmp_path, STRICT)([X])
    np.testing.assert_array_equal(y, X.astype(int) * 3 % 256)
