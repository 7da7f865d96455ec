"""`kernel.diff`, for each kind of target, against derivatives that are known in closed form or from SciPy."""

import math

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator

import qnetc
from qnetc import special

X = np.linspace(0.51, 1.99, 41, dtype=np.float32)
KNOTS, VALUES = [0.5, 0.7, 1.1, 2.0], [0, 1, 1.5, 4]
CHEBYSHEV = np.polynomial.Chebyshev([1, 2, 3], domain=[0.5, 2])
BOX = {"domain": {"x": [0.5, 2]}}
TARGETS = {
    "let": ({"function": "exp(f1*x)", "let": {"f1": 2}, "domain": {"x": ["1/f1", "f1"]}}, 2 * np.exp(2 * X)),
    "powers": ({"polynomial": {"coefficients": [1, 2, 3]}, **BOX}, 2 + 6 * X),
    "chebyshev": ({"polynomial": {"coefficients": [1, 2, 3], "basis": "chebyshev"}, **BOX}, CHEBYSHEV.deriv()(X)),
    "samples": (
        {"samples": [["flow rate", "y"], *zip(KNOTS, VALUES, strict=True)], "interpolation": "monotone"},
        PchipInterpolator(KNOTS, VALUES).derivative()(X),
    ),
    "solve": ({"function": "solve(w^3 == x, w, 0.1, 2)", "tolerance": 1e-5, **BOX}, X ** (-2 / 3) / 3),
    "constant": ({"function": "3", **BOX}, 0 * X),
}


@pytest.mark.parametrize(("spec", "expected"), TARGETS.values(), ids=TARGETS)
def test_each_kind_of_target(spec, expected):
    slope = qnetc.kernel(spec).diff()
    assert slope.report.verdict == "proved" and slope.report.name.startswith("diff(")
    np.testing.assert_allclose(slope(X), expected, 2e-5, 2e-5)


def test_zero_where_clamped_and_nan_where_the_value_is():
    spec = {"polynomial": {"a": "x*y", "b": "x^2"}, "domain": {"x": [1, 2], "y": [1, 2]}, "outside": "clamp"}
    kernel, (x, y) = qnetc.kernel(spec), np.float32([[1, 2, 3, 1.5, np.nan, 3], [1, 2, 1, 9, 1, np.nan]])
    np.testing.assert_array_equal(kernel.diff("x")(x, y)[:4], [[1, 2], [2, 4], [0, 0], [2, 3]])
    np.testing.assert_array_equal(np.isnan(kernel.diff("x")(x, y)), np.isnan(kernel(x, y)))
    assert kernel.diff("x").diff("y") is kernel.diff("y").diff("x")
    assert kernel.diff("x").diff("y")(x, y)[:4, 0].tolist() == [1, 1, 0, 0]


def test_a_radial_function():
    spec = {"radial": "exp(-r^2)", "dimension": 2, "domain": {"r": [0, 2]}, "outside": "clamp", "tolerance": 1e-5}
    y = qnetc.kernel(spec).diff()(np.float32([[0, 0], [0.6, 0.8], [3, 0]]))
    assert y == pytest.approx([-2, -2 / math.e, 0], abs=1e-4)


def test_an_infinite_slope_and_one_beyond_the_domain():
    slope = qnetc.kernel({"function": "sqrt(x)", "domain": {"x": [0, 4]}, "tolerance": 1e-3}).diff("x")
    assert slope(np.float32([0, 4, 5])) == pytest.approx([np.inf, 0.25, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("formula", "slopes"),
    [
        ("exp(-abs(x))", {0: -1, -1e-30: 1, 2: -math.exp(-2)}),
        ("x*Min(Max(x + 3, 0), 6)/6", {-3: -0.5, -4: 0, 3: 1, 0: 0.5}),
        ("1/(x - 1)", {-math.inf: 0, 3: -0.25, 1: -math.inf, math.inf: 0}),
    ],
)
def test_on_every_float_a_kink_takes_its_right_side(formula, slopes):
    slope = qnetc.kernel({"function": formula, "domain": {"x": ["-inf", "inf"]}, "outside": "ieee"}).diff()
    assert slope(np.float32(list(slopes))) == pytest.approx(list(slopes.values()), abs=1e-5)


def test_the_tolerance_follows_the_scale_of_the_input():
    slope = qnetc.kernel({"function": "log(x)", "domain": {"x": [1e3, 1e6]}, "tolerance": 1e-3}).diff()
    assert slope(np.float32(5e5)) == pytest.approx(2e-6, rel=1e-3)


def test_the_library():
    assert special.gammaln.diff() is special.digamma and special.digamma.diff().diff() is special.polygamma_2
    assert special.expm1.diff()(np.float32(-40)) == pytest.approx(math.exp(-40), rel=3e-6, abs=0)


def test_where_there_is_none():
    with pytest.raises(qnetc.QnetcError, match="no proved gradient"):
        qnetc.kernel({"function": lambda x: math.exp(x), "tolerance": 1e-3, **BOX}).diff()
    cone = qnetc.kernel({"radial": "r", "dimension": 2, "domain": {"r": [0, 1]}, "tolerance": 1e-2})
    with pytest.raises(qnetc.QnetcError, match=r"no proved gradient diff\(model, r\)"):
        cone.diff()(np.float32([1, 0]))
    with pytest.raises(qnetc.QnetcError, match="no name here"):
        cone.diff("x")
