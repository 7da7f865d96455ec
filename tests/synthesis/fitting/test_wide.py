"""Whole ranges under a relative tolerance: small, proved, and right against SciPy wherever a cell may end."""

import numpy as np
import pytest
from scipy import special

import qnetc
from qnetc.core.numerics.formats import FORMATS
from qnetc.synthesis.fitting import wide
from qnetc.synthesis.fitting.coordinates import first_floats
from qnetc.synthesis.network import Locator, Ramp


def floats_of(low, high, format):
    """Of every magnitude, evenly spread about zero, and all those beside the ends and zero."""
    first, last = (int(format.ordinal(format.dtype(end))) for end in (low, high))
    near = np.concatenate([first + np.arange(300), last - np.arange(300), np.arange(-9, 9)])
    x = format.from_ordinal(np.concatenate([np.random.default_rng(0).integers(first, last, 20_000), near]))
    return np.clip(np.append(x, np.linspace(-12, 12, 5000)), low, high).astype(format.dtype)


def operators(model):
    return [node.op_type for node in model.onnx.graph.node]


@pytest.mark.parametrize(
    ("formula", "truth", "domain", "dtype", "logs"),
    [
        ("1/x", np.reciprocal, [-3e38, -(2.0**-126)], "float32", 1),  # a pole on the right, and a tail that underflows
        ("log1p(x)", np.log1p, [-1 + 2.0**-24, float(np.finfo("float32").max)], "float32", 1),  # a zero inside
        ("1/sqrt(x*(1 - x))", lambda x: (x * (1 - x)) ** -0.5, [2.0**-126, 1 - 2.0**-24], "float32", 2),
        ("erfc(x)", special.erfc, [-3e38, 3e38], "float32", 0),  # two flat tails
        ("atanh(x)", np.arctanh, [-1 + 2.0**-53, 1 - 2.0**-53], "float64", 1),  # odd, with cells of single floats
    ],
)
def test_a_whole_range_stays_small_and_right(formula, truth, domain, dtype, logs):
    format, relative = FORMATS[dtype], 1e-6 if dtype == "float32" else 1e-13
    tolerance = {"rel": relative, "abs": 4 * format.tiny}
    spec = {"function": formula, "domain": {"x": domain}, "tolerance": tolerance, "dtype": dtype, "outside": "ieee"}
    model = qnetc.build({**spec, "method": "cells"})
    x = floats_of(*domain, format)
    expected = truth(x.astype(float))
    assert (np.abs(model(x) - expected) <= 2 * format.tiny + relative * np.abs(expected)).all()
    assert operators(model).count("Log") == logs and model.onnx.ByteSize() < 80_000


def test_a_straight_tail_is_proved_at_a_high_degree(monkeypatch):
    monkeypatch.setitem(wide._DEGREES, "float64", (13,))
    monkeypatch.setattr("qnetc.synthesis.methods.cells.fit_cells", None)
    spec = {"function": "x*ndtr(x)", "domain": {"x": [-5, "inf"]}, "tolerance": {"rel": 1e-13}, "outside": "ieee"}
    model, x = qnetc.build({**spec, "dtype": "float64"}), floats_of(1, 1e308, FORMATS["float64"])
    assert np.allclose(model(x), x * special.ndtr(x), rtol=1e-13, atol=0)


def test_a_plain_graph_that_can_do_without_a_logarithm_has_none():
    spec = {"function": "log(x)", "domain": {"x": [1e-12, 0.5]}, "tolerance": {"rel": 1e-5}}
    assert "Log" not in operators(qnetc.build(spec))
    assert "BitCast" in operators(qnetc.build(spec, lowering="kernel"))


def test_cells_overlap_by_at_least_the_assumed_error_of_the_logarithm():
    locator = Locator((Ramp(1e-30, 1e30, 0, 3, clipped=True, logarithmic=True),), 415, shift=207.5)
    earliest, starts, latest = first_floats(locator, 1e-30, 1e30, FORMATS["float32"], 8e-7)[:, 1:].astype(float)
    steps = (np.arange(1, 415) - 207.5) / 3
    assert np.allclose(np.log(starts), steps, rtol=0, atol=2e-7)
    assert (np.log(earliest) < steps - 8e-7 * np.abs(steps)).all()
    assert (np.log(latest) > steps + 8e-7 * np.abs(steps)).all()


def test_a_high_degree_does_not_overflow_in_the_narrow_cell_of_the_least_floats(monkeypatch):
    monkeypatch.setitem(wide._DEGREES, "float64", (15,) * 3)
    spec = {"function": "digamma(x)", "domain": {"x": [0, 1e-300]}, "tolerance": {"rel": 1e-13}, "outside": "ieee"}
    model, x = qnetc.build({**spec, "dtype": "float64"}), 2.0**-1022 * np.linspace(1, 3, 200)
    assert "Log" in operators(model) and np.allclose(model(x), -1 / x, rtol=1e-13, atol=0)


@pytest.mark.parametrize(("formula", "truth"), [("sin(9*x)", lambda x: np.sin(9 * x)), ("log1p(x)", np.log1p)])
def test_a_relative_tolerance_alone_costs_only_a_stated_flush(formula, truth, tmp_path):
    model = qnetc.build({"function": formula, "domain": {"x": [-0.25, 0.25]}, "tolerance": {"rel": 1e-6}})
    x = floats_of(-0.25, 0.25, FORMATS["float32"])
    expected = truth(x.astype(float))
    assert (np.abs(model(x) - expected) <= 1e-43 + 1e-6 * np.abs(expected)).all() and "Log" not in operators(model)
    model.save(tmp_path / "model.onnx")
    for report in (model.report, qnetc.verify(tmp_path / "model.onnx")):
        assert report.verdict == "proved" and any("for underflow" in line for line in report.assumes)


def test_an_absolute_tolerance_holds_down_to_the_least_normal_float():
    model = qnetc.build({"function": "log(x)", "domain": {"x": [0, 1]}, "tolerance": 1e-4, "outside": "ieee"})
    x = floats_of(2.0**-126, 1, FORMATS["float32"])
    assert np.abs(model(x) - np.log(x.astype(float))).max() <= model.report.bound <= 1e-4


def test_a_target_that_is_steep_beside_the_least_floats_goes_straight_to_wide_cells(monkeypatch):
    monkeypatch.setattr("qnetc.synthesis.methods.cells.fit_cells", None)
    model = qnetc.build({"function": "ndtri(x)", "domain": {"x": [1e-37, 1e-20]}, "tolerance": 1e-4})
    x = floats_of(1e-37, 1e-20, FORMATS["float32"])
    assert np.abs(model(x).ravel() - special.ndtri(x.astype(float))).max() <= model.report.bound <= 1e-4
