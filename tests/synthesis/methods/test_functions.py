import numpy as np
import pytest
from scipy import special

import qnetc

MIXED, RELATIVE = (1e-6, 1e-6), (1e-37, 1e-6)


def build(formula, domain, absolute, relative=0, lowering="fast", kind="function", **keys):
    tolerance = {key: value for key, value in (("abs", absolute), ("rel", relative)) if value}
    spec = {kind: formula, "domain": {"r" if kind == "radial" else "x": domain}, "tolerance": tolerance, **keys}
    return qnetc.build(spec, lowering=lowering)


def points(low, high, *special_points):
    """Uniform ones, ones of every magnitude, and the neighbours of the ends and of the points given."""
    low, high = np.clip([low, high], -3.4e38, 3.4e38)
    sizes = 10 ** np.random.default_rng(0).uniform(-37, 38, 2000)
    near = np.array([low, high, *special_points])[:, None] * (1 + np.arange(-20, 21) * 6e-8)
    return np.clip([*np.linspace(low, high, 3000), *sizes, *-sizes, *near.ravel()], low, high)


@pytest.mark.parametrize(
    ("formula", "truth", "domain", "tolerance", "marks"),
    [
        ("lgamma(x)", special.gammaln, [1e-6, 1e6], MIXED, [1, 2]),
        ("erfinv(x)", special.erfinv, [-0.999, 0.999], MIXED, []),
        ("expm1(x)", np.expm1, [-1, 1], RELATIVE, [0]),
        ("sin(x)", np.sin, [-7, 7], RELATIVE, [np.pi, -2 * np.pi]),
        ("exp(x)", np.exp, [-80, 80], (0, 1e-6), []),
        ("tanh(x)", np.tanh, [-np.inf, np.inf], (1e-6, 0), []),
        ("softplus(x)", lambda x: np.logaddexp(0, x), [-np.inf, np.inf], MIXED, [0]),
        ("sqrt(x) + x", lambda x: np.sqrt(x) + x, [0, 1], (1e-5, 0), []),
        ("x*log(x)", lambda x: special.xlogy(x, x), [0, 1], (1e-6, 0), []),
        ("sin(x)/x", lambda x: np.sinc(x / np.pi), [-9, 9], (1e-6, 0), [0]),
        ("abs(x - 0.3)", lambda x: abs(x - 0.3), [0, 1], (1e-6, 0), [0.3]),
        ("Piecewise((-1, x < 0), (1, x > 0), (0, True))", np.sign, [-1, 1], (1e-6, 0), [0, 1e-45]),
        ("Piecewise((x, x <= 0.3), (cos(x), True))", lambda x: np.where(x <= 0.3, x, np.cos(x)), [0, 1], MIXED, [0.3]),
        ("exp(-(1e4*(x - 0.123))^2)", lambda x: np.exp(-((1e4 * (x - 0.123)) ** 2)), [-9, 9], (1e-5, 0), [0.1231]),
    ],
)
def test_cells(formula, truth, domain, tolerance, marks, holds):
    model = build(formula, domain, *tolerance)
    assert model.report.method == "cells"
    holds(model, truth, points(*domain, *marks), absolute=tolerance[0], relative=tolerance[1])


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-11)])
def test_cells_as_layers(dtype, tolerance, holds):
    model = build("Piecewise((0, x < 1), (lgamma(x), True))", [0, 40], tolerance, lowering="layers", dtype=dtype)
    assert "GatherElements" not in {node.op_type for node in model.onnx.graph.node}
    holds(model, lambda x: np.where(x < 1, 0, special.gammaln(x)), points(0, 40, 1, 2.5, 5, 10, 20), absolute=tolerance)


def test_float64(holds):
    holds(build("erf(x)", [-6, 6], 1e-14, dtype="float64"), special.erf, points(-6, 6), absolute=1e-14)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_smooth_function_across_zero_needs_one_scaling(dtype):
    model = build("sigmoid(x)", [-2, 1.5], 1e-6, dtype=dtype, outside="clamp")
    assert [node.op_type for node in model.onnx.graph.node].count("Clip") == 1


def test_a_tiny_float64_domain(holds):
    model = build("1e60*x + sin(1e60*x)", [1e-60, 3e-60], 1e-9, dtype="float64")
    holds(model, lambda x: 1e60 * x + np.sin(1e60 * x), np.linspace(1e-60, 3e-60, 999), absolute=1e-9)


def test_the_whole_float64_line(holds):
    model = build("erf(x)", [-np.inf, np.inf], 1e-14, dtype="float64")
    holds(model, special.erf, [*np.linspace(-7, 7, 3000), 1e308, -1e200], absolute=1e-14)


def test_minimax_has_the_least_degree(holds):
    """On [-1, 1], the best error of degree n for exp is near 1/(2^n (n + 1)!): 1.1e-8 at 8, and 5.5e-10 at 9."""
    model = build("exp(x)", [-1, 1], 1e-9, method="factor", dtype="float64")
    assert model.report.degree == 9
    holds(model, np.exp, points(-1, 1), absolute=1e-9)


@pytest.mark.parametrize("outside", ["clamp", "nan", "extrapolate"])
def test_no_input_takes_an_index_out_of_range(outside):
    model = build("abs(sin(9x))", [0, 6], 1e-4, outside=outside)
    y = model([np.nan, np.inf, -np.inf, 3e38, -3e38, 1])
    assert np.isnan(y[0])
    assert y[5] == pytest.approx(abs(np.sin(9)), abs=1e-4)
    if outside != "extrapolate":
        np.testing.assert_equal(y[1:5], model([6, 0, 6, 0]) if outside == "clamp" else np.nan)


@pytest.mark.parametrize("lowering", ["fast", "layers"])
@pytest.mark.parametrize("dimension", [1, 3, 40])
def test_radial(dimension, lowering):
    model = build("r^2*log(r) + exp(-r)", [0, 2], 1e-4, 0, lowering, "radial", dimension=dimension)
    x = np.random.default_rng(0).normal(size=(2000, dimension))
    x = (x / np.linalg.norm(x, axis=1, keepdims=True) * np.linspace(0, 1.41, 2000)[:, None] ** 2).astype(np.float32)
    r = np.linalg.norm(x.astype(float), axis=1)
    assert np.abs(model(x).ravel() - special.xlogy(r * r, r) - np.exp(-r)).max() <= model.report.bound <= 1e-4


@pytest.mark.parametrize("end", [1, 1.5])
def test_a_kernel_is_exactly_zero_beyond_its_support(end):
    model = build("Max(0, 1 - r)^4 (4r + 1)", [0, end], 1e-5, kind="radial", dimension=2, outside="clamp")
    assert not model(np.linspace(1.000001, 9, 500), 0).any()
    assert model(0.5, 0) == pytest.approx(0.1875, abs=1e-5)


def test_a_radial_jump_needs_l1():
    keys = {"kind": "radial", "dimension": 3}
    with pytest.raises(qnetc.QnetcError, match="norm: l1"):
        build("Piecewise((1, r < 1), (0, True))", [0, 2], 1e-3, **keys)
    assert build("Piecewise((1, r < 1), (0, True))", [0, 2], 1e-3, norm="l1", **keys).report.bound <= 1e-3
