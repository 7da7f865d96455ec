"""What a formula is at a tie: a branch that the user wrote keeps its own value, and a derivative takes one side."""

import math

import mpmath
import numpy as np
import pytest
from scipy import stats

import qnetc
from qnetc.readers import read_spec
from qnetc.targets import Target

KEPLER = "solve(E - e*sin(E) == abs(M), E, -1, 4)"


def value(formula, point, **domain):
    target = Target(read_spec({"function": formula, "domain": domain, "tolerance": 1e-4}))
    values, errors = target.values(np.array(point, np.float32).reshape(-1, 1))
    assert errors[0, 0] < 1e-4
    return pytest.approx(float(values[0, 0]), abs=float(errors[0, 0]) + 1e-12)


@pytest.mark.parametrize(
    ("formula", "domain", "point", "right"),
    [
        (f"diff(sign(M)*{KEPLER}, M)", {"M": [-1, 1], "e": [0, 0.5]}, (0, 0.5), 2),
        (f"diff({KEPLER}, M)", {"M": [0, 1], "e": [0, 0.5]}, (0, 0.5), 2),
        (f"diff({KEPLER}, M)", {"M": [-1, 0], "e": [0, 0.5]}, (0, 0.5), -2),
        ("diff(sign(x)*(stdtr(n, abs(x)) - 1/2), x)", {"x": [-1, 1], "n": [2, 3]}, (0, 2), stats.t.pdf(0, 2)),
        (
            "diff(sign(x)*(gammainc(a, 1 + abs(x)) - gammainc(a, 1)), x)",
            {"x": [-1, 1], "a": [2, 3]},
            (0, 2),
            stats.gamma.pdf(1, 2),
        ),
        ("diff(sign(x)*log1p(255*abs(x))/log(256), x)", {"x": [-1, 1]}, 0, 255 / math.log(256)),
        ("diff(sign(x)*abs(x), x)*y", {"x": [-1, 1], "y": [1, 2]}, (0, 2), 2),
        ("diff(where(x == 0, 5, sin(x)), x)", {"x": [-1, 1]}, 0, 1),
        ("diff(abs(x), x)", {"x": [-1, 1]}, 0, 1),
        ("diff(abs(x), x)", {"x": [-1, 0]}, 0, -1),
    ],
)
def test_a_derivative_at_a_tie_is_that_of_one_side(formula, domain, point, right):
    assert value(formula, point, **domain) == right


@pytest.mark.parametrize(
    ("formula", "right"),
    [
        ("where(x > 0, 1, 0) + sin(x)/x", 1),
        ("where(x >= 0, 1, 0) + sin(x)/x", 2),
        ("where(x < 0, 1, 0) + sin(x)/x", 1),
        ("sign(x) + expm1(x)/x", 1),
        ("Heaviside(x)*sin(x)/x", 0.5),
        ("ceil(x) + (1 - cos(x))/x", 0),
        ("exp(where(x == 0, 3, 0) + sin(x)/x)", math.exp(4)),
        ("where(x > 0, 7, sin(x)/x)", 1),
    ],
)
def test_a_limit_does_not_drag_a_branch_beside_it_along(formula, right):
    assert value(formula, 0, x=[-0.5, 0.5]) == right


def test_the_smooth_slope_of_mu_law_builds(holds):
    spec = {"function": "diff(sign(x)*log1p(255*abs(x))/log(256), x)", "domain": {"x": [-1, 1]}, "tolerance": 1e-3}
    x = np.r_[np.linspace(-1, 1, 2001), 0, 1e-30, -1e-30]
    holds(qnetc.build(spec), lambda x: 255 / (1 + 255 * np.abs(x)) / math.log(256), x, absolute=1e-3)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("x + solve(diff(C, t) == -C, C, 0, 50)", "t"),
        ("solve(diff(C, x) == -C, C, 0, 50)", "C"),
        ("diff(integrate(where(t^3 + t < x, 1, 0), (t, 0, 1)), x)", "branches move"),
    ],
)
def test_a_derivative_that_cannot_be_followed_is_refused(formula, words):
    with pytest.raises(qnetc.QnetcError, match=words):
        qnetc.build({"function": formula, "domain": {"x": [0.1, 0.9]}, "tolerance": 1e-3})


def test_a_derivative_follows_a_jump_that_moves_along_a_line():
    right = float(mpmath.exp(0.5))
    assert value("diff(integrate(where(t < x, exp(t), 0), (t, 0, 1)), x)", 0.5, x=[0.1, 0.9]) == right


def test_atan2_keeps_its_value_near_the_origin_of_a_vast_domain_or_is_refused():
    assert value("atan2(y, x)", (1e-20, 1e-20), x=[0, 1e12], y=[0, 1e12]) == math.pi / 4
    with pytest.raises(qnetc.QnetcError, match="too wide a range"):
        value("atan2(y, x)", (1, 1), x=[-1e33, 1e33], y=[-1e33, 1e33])


def test_a_limit_beside_it_gives_no_value_to_a_part_that_is_undefined():
    with pytest.raises(qnetc.QnetcError):
        value("1/x - cos(x)/x + sqrt(where(x > 0, 1, -1))", 0, x=[0, 1])
