"""Whole ranges to four ulps, and the usual path of their kernels, against SciPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special

import qnetc
from qnetc.backends import machines
from qnetc.backends.c.instruction_sets import preferring
from qnetc.backends.c.native import compile_model
from qnetc.core.numerics.formats import FORMATS
from qnetc.synthesis.fitting import wide
from qnetc.synthesis.network import Locator, Partition

EVERY_KIND = np.arange(1, 2**32, 40_009).astype(np.uint32).view(np.float32)
POINTS = np.concatenate([EVERY_KIND, np.linspace(-130, 130, 100_001, dtype=np.float32), np.float32([0, np.inf])])


def built(formula, domain, lowering):
    tolerance = {"ulp": 4, "abs": "2^-124"}
    spec = {"function": formula, "domain": {"x": domain}, "tolerance": tolerance, "outside": "ieee"}
    return qnetc.build(spec, lowering=lowering)


def assert_within_four_ulps(run, truth):
    with np.errstate(all="ignore"):
        x = POINTS[(np.abs(POINTS) >= 2.0**-126) | (POINTS == 0)]
        y, f = run(x[:, None]).ravel(), truth(x.astype(float))
        is_finite = np.abs(f) < 3.4e38
        np.testing.assert_array_equal(np.isnan(y), np.isnan(f))
        ulp = np.ldexp(1.0, np.frexp(np.maximum(np.abs(f), 2.0**-126))[1] - 24)
        assert (np.abs(y - f) <= 4 * ulp + 2.0**-126 * (np.abs(f) < 2.0**-100))[is_finite].all()


def operators(model):
    return {node.op_type for node in model.onnx.graph.node}


@pytest.mark.parametrize(
    ("formula", "domain", "truth", "name"),
    [
        ("expm1(x)", ["-inf", "inf"], np.expm1, "avx512"),  # even cells, with a zero at a centre
        ("log1p(x)", [-1, "inf"], np.log1p, "avx2"),  # a pole on the left
        ("atan(x)", [-3, "inf"], lambda x: np.where(x < -3, np.nan, np.arctan(x)), "avx2"),  # odd, on unequal sides
        ("erfinv(x)", [-1, 1], special.erfinv, "avx2"),  # odd, with a pole on the right
    ],
)
def test_a_kernel_finds_its_cells_by_bits_and_has_a_usual_path(formula, domain, truth, name):
    with preferring(name):
        model = built(formula, domain, "kernel")
    assert "Log" not in operators(model) and "BitCast" in operators(model)
    assert "found by their bits" in str(model.onnx.metadata_props)
    assert_within_four_ulps(compile_model(model.onnx), truth)
    assert_within_four_ulps(model, truth)


def test_a_runtime_without_bit_cast_still_gets_a_kernel(monkeypatch):
    monkeypatch.setattr(machines, "can_read_bits", lambda: False)
    model = built("log1p(x)", [-1, "inf"], "kernel")
    assert model.onnx.opset_import[0].version == 17
    assert_within_four_ulps(compile_model(model.onnx), np.log1p)


def test_a_plain_graph_meets_four_ulps_and_keeps_subnormal_results():
    model = built("softplus(x)", ["-inf", "inf"], "fast")
    assert model.onnx.opset_import[0].version == 17 and model.onnx.ByteSize() < 60_000
    assert_within_four_ulps(model, lambda x: np.logaddexp(0, x))
    x = np.linspace(-110, -87, 500, dtype=np.float32)
    assert np.abs(model(x) - np.exp(x.astype(float))).max() <= 8 * 2.0**-149


def built_in_doubles(formula, domain):
    keys = {"tolerance": {"rel": 1e-14, "abs": "2^-1020"}, "outside": "ieee", "dtype": "float64"}
    with preferring("avx512"):
        return qnetc.build({"function": formula, "domain": {"x": domain}, **keys}, lowering="kernel")


def test_a_zero_away_from_the_origin_keeps_the_usual_path_in_doubles():
    model = built_in_doubles("exp(x - 2) - 1", ["-inf", "inf"])
    assert "found by their bits" in str(model.onnx.metadata_props)
    x = np.concatenate([2 + np.arange(-8, 9) * 2.0**-51, np.linspace(-40, 40, 1001)])
    np.testing.assert_allclose(model(x), np.expm1(x - 2), rtol=1.1e-14)


def test_a_slope_beyond_the_largest_float_does_not_overflow():
    fitter = SimpleNamespace(format=FORMATS["float64"], allowed=lambda sizes: 1e-14 * sizes)
    terms = np.longdouble(1e308) * np.array([1, 1.5, 1.125, 0.5625])[None, :, None]
    fit = wide.Fit(np.array([170.0]), np.array([4.0]), terms, np.zeros(1))
    cells = wide._stored(fitter, fit, Partition(np.array([169.8]), 170.09, fit.centres, None, Locator()), 0)
    value = np.polyval(cells.coefficients[0, ::-1, 0], 0.09 * cells.partitions[0].scales[0])
    assert value == pytest.approx(1e308 * np.polyval([0.5625, 1.125, 1.5, 1], 0.36), rel=1e-14)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_polynomial_up_to_overflow_builds_quietly():
    x = np.array([-5e102, 3.0, 5e102])
    np.testing.assert_allclose(built_in_doubles("x^3", ["-inf", "inf"])(x), x**3, rtol=1.1e-14)
