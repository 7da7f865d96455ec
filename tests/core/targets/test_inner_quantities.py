"""What a function of a computed quantity means at a jump, and where it is undefined between the floats."""

import numpy as np
import pytest
from scipy import stats

import qnetc
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target


def target(function):
    return Target(read_spec({"function": function, "domain": {"x": [-1, 1], "y": [0, 1]}}))


def interval_at(function, x, y):
    value, doubt = (float(a[0, 0]) for a in target(function).values(np.array([[x], [y]], np.float32)))
    return value - doubt, value + doubt


@pytest.mark.parametrize(
    "function",
    [
        "sqrt((x - 0.19)^2 + (y - 0.5)^2 - 1e-20)",
        "sqrt((x - pi/5)^2 + y^2 - 1e-20)",
        "sqrt((x - y - 0.1)^2 - 1e-30)",
        "acos(1 + 1e-20 - (x - 0.19)^2/4 - (y - 0.3)^2/4)",
    ],
)
def test_an_undefined_region_that_holds_no_float_is_refused(function):
    with pytest.raises(InputError, match="is undefined at .*, as at x = "):
        target(function)


@pytest.mark.parametrize("function", ["sqrt((x - 0.19)^2 + (y - 0.3)^2)", "sqrt(x^2 - 2*x*y + y^2)"])
def test_a_quantity_that_only_touches_the_end_is_accepted(function):
    low, high = interval_at(function, 1, 0)
    assert (low + high) / 2 == pytest.approx(1 if "x*y" in function else np.hypot(0.81, 0.3))


@pytest.mark.parametrize(
    ("function", "limits"),
    [
        ("sin(relu(x*y)/(x*y))", (0, np.sin(1))),
        ("atan(1/(x*y))", (-np.pi / 2, np.pi / 2)),
    ],
)
def test_a_computed_quantity_at_a_jump_may_have_either_limit(function, limits):
    low, high = interval_at(function, -1, 0)
    assert (low, high) == pytest.approx(limits, abs=1e-6)


def test_an_input_at_a_jump_takes_the_limit_from_the_right():
    assert interval_at("y*x/abs(x)", 0, 1) == pytest.approx((1, 1))


@pytest.mark.parametrize(
    "function",
    [
        "Piecewise((0, y > 0), (y^y, True))",
        "Piecewise((x, y > 0), (y^y, True))",
        "Piecewise((x, y > 0), (sin(y)/y, True))",
        "Piecewise((x, y^1.5 > 0), (abs(y)^abs(y), True))",
    ],
)
def test_a_branch_that_applies_only_at_an_end_takes_its_own_limit(function):
    assert interval_at(function, 0.5, 0) == pytest.approx((1, 1))


@pytest.mark.parametrize("function", ["stdtr(-1/2, 2 + x)", "stdtr(-1/2, 2 + x*y)"])
def test_a_parameter_outside_the_table_is_refused(function):
    with pytest.raises(InputError, match="not supported at the parameter df -0.5"):
        target(function)


@pytest.mark.parametrize("lowering", ["fast", "layers"])
@pytest.mark.parametrize(
    ("function", "truth"),
    [
        ("cot((y + z)^(x - x))", lambda x, y, z: 0 * x + 1 / np.tan(1)),
        ("log(y + z)*x - x*log(y + z) + y", lambda x, y, z: y),
        ("sin(y + z)*(x - x) + cos(y + z)", lambda x, y, z: np.cos(y + z)),
        ("exp(x*y)*((x + y)^2 - x^2 - y^2 - 2*x*y) + z", lambda x, y, z: z),
    ],
)
def test_a_part_that_cancels_is_left_out(function, truth, lowering, holds):
    spec = {"function": function, "domain": {"x": [0, 1], "y": [1, 2], "z": [1, 2]}, "tolerance": 1e-5}
    points = np.random.default_rng(0).uniform([0, 1, 1], [1, 2, 2], (200, 3)).T
    holds(qnetc.build(spec, lowering=lowering), truth, *points, absolute=1e-5)


def test_a_part_that_cancels_must_still_be_defined():
    with pytest.raises(InputError, match="undefined"):
        qnetc.build({"function": "(x - x)*log(y - z)", "domain": {"x": [0, 1], "y": [1, 2], "z": [1, 2]}})


def test_a_huge_part_times_a_tiny_one_meets_an_absolute_tolerance(holds):
    spec = {"function": "l^k*exp(-l)/gamma(k + 1)", "domain": {"l": [0.1, 20], "k": [0, 30]}, "tolerance": 1e-4}
    mean, count = np.meshgrid(np.linspace(0.125, 20, 50), np.arange(31))
    holds(qnetc.build(spec), lambda mean, count: stats.poisson.pmf(count, mean), mean, count, absolute=1e-4)
