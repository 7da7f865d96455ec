"""What a formula means at ties, jumps and undefined points. Each value is worked out by hand."""

import math

import numpy as np
import pytest
from flint import fmpq

from qnetc.core.formula.exact import vanishes
from qnetc.core.formula.leading_order import Fault
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.precision import precision
from qnetc.core.targets.univariate.formulas import UnivariateFormulas
from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target


def target(formula, low, high, dtype="float32"):
    return Target(read_spec({"function": formula, "domain": {"x": [low, high]}, "dtype": dtype, "tolerance": 1e-5}))


def normal_form(formula):
    whole = target("x", 0, 1)
    return whole.scope.value(read_spec({"function": formula, "domain": {"x": [0, 1]}}).formulas[0])


def assert_around(found, x, expected):
    """At the float before x, at x, and at the float after it."""
    points = np.array([[found.format.before(x), x, found.format.after(x)]], found.format.dtype)
    for k, value in enumerate(expected):
        if value is not None:
            got, error = (float(array.item()) for array in found.values(points[:, k : k + 1]))
            assert abs(got - value) < 1e-5
            assert error < 1e-5


@pytest.mark.parametrize(
    ("formula", "low", "expected"),
    [
        ("Piecewise((x*log(x), sqrt(x) < 1), (x - 1, True))", 0, (None, 0, 0)),
        ("Piecewise((x - 1, sqrt(x) >= 1), (x*log(x), True))", 0, (None, 0, 0)),
        ("Piecewise((x*log(x), x >= 0), (2, True))", -1, (2, 0, 0)),
        ("Piecewise((x*log(-x), x <= 0), (2, True)) + Piecewise((1, x >= 0), (0, True))", -1, (0, 1, 3)),
        ("Piecewise((x/abs(x), x <= 0), (2, True))", -1, (-1, -1, 2)),
        ("Piecewise((1, sqrt(x) <= 0), (2, True))", 0, (None, 1, 2)),
        ("Piecewise((1, x > 0 and log(x) < 0), (2, True))", -1, (2, 2, 1)),
        ("Piecewise((x + 0.5, cbrt(x) > 0), (abs(x)^abs(x), True))", 0, (None, 1, 0.5)),
        ("Piecewise((1, exp(x) < 1), (2, True))", -1, (1, 2, 2)),
    ],
)
def test_the_branch_that_applies_takes_its_limit(formula, low, expected):
    assert_around(target(formula, low, 0.75), 0, expected)


@pytest.mark.parametrize(
    ("formula", "high", "expected"),
    [
        ("diff(Max(x, 0) + Min(exp(x) - 1, 0), x)", 1, (1, 1, 1)),
        ("diff(abs(x) - abs(-x), x)", 1, (0, 0, 0)),
        ("diff(Max(x, 0) - Max(0, x), x)", 1, (0, 0, 0)),
        ("diff(Piecewise((x, x <= 0), (0, True)) + Piecewise((0, x < 0), (x, True)), x)", 1, (1, 1, 1)),
        ("diff(Piecewise((1, x == 0), (sin(x)/x + x, True)), x)", 1, (1, 1, 1)),
        ("diff(abs(-x^2), x, 2)", 1, (2, 2, 2)),
        ("diff(abs(x) + Max(0, sin(x)), x)", 1, (-1, 2, 2)),
        ("diff(abs(-x), x)", 1, (-1, 1, 1)),
        ("diff(abs(x), x)", 0, (-1, -1, None)),
    ],
)
def test_every_node_of_a_derivative_takes_the_same_side(formula, high, expected):
    assert_around(target(formula, -1, high), 0, expected)


@pytest.mark.parametrize(
    ("formula", "x", "before", "after"),
    [("x/abs(x)", 0, -1, 1), ("acot(x - 1/2)", 0.5, -math.pi / 2, math.pi / 2), ("sigmoid(-1/x)", 0, 1, 0)],
)
def test_a_jump_with_no_value_is_a_break_and_takes_the_limit_from_the_right(formula, x, before, after):
    found = target(formula, -1, 1)
    assert_around(found, x, (before, after, after))
    assert x in found.atlas.breaks
    ending = np.flatnonzero(found.atlas.axes[0].ends == x)[0]
    assert abs(found.atlas.coefficients[0, 0, ending] - after) <= found.atlas.remainder[0, ending] + 1e-5


def test_a_jump_between_floats_is_a_break():
    assert np.float32(1 / 3) in target("atan(1/(x - 1/3))", 0, 1).atlas.breaks


@pytest.mark.parametrize(
    ("side", "threshold", "x"),
    [("log2(x)", "3", 8), ("log10(x)", "1", 10), ("2^x", "8", 3), ("abs(x - 0.1)", "1.9", 2), ("-1/x", "-1/3", 3)],
)
def test_a_threshold_on_a_function_is_exact_at_its_tie(side, threshold, x):
    formula = f"Piecewise((1, {side} < {threshold}), (2, {side} <= {threshold}), (3, True))"
    assert_around(target(formula, x - 0.75, x + 1), x, (1, 2, 3))


@pytest.mark.parametrize(
    ("formula", "x"),
    [
        ("log(x, 3) + 2", "1/9"), ("atan(x) - pi/4", "1"), ("acos(x) - 2*pi/3", "-1/2"), ("asin(x) - pi/6", "1/2"),
        ("cos(pi*x) + 1/2", "8/3"), ("sin(pi*x) + 1/2", "-1/6"), ("log(exp(x)) - 1/3", "1/3"),
        ("cbrt(x) + 2/3", "-8/27"),
        ("sqrt(x) - 2*sqrt(2)", "8"), ("log1p(x) - log(4)", "3"), ("erf(x) - erf(1/3)", "1/3"), ("cos(x) - 1", "0"),
    ],
)  # fmt: skip
def test_exact_zeros_are_found_and_near_ones_are_not(formula, x):
    with precision(128):
        assert vanishes(normal_form(formula), fmpq(x), {}.get)
        assert not vanishes(normal_form(formula), fmpq(x) + fmpq(1, 2**50), {}.get)
        assert not vanishes(normal_form(formula + " + 1e-60"), fmpq(x), {}.get)


def test_functions_of_other_names_or_orders_do_not_cancel():
    for formula in ("erf(x) - erfc(x)", "besselj(0, x) - besselj(1, x)", "exp(x) - exp(2*x)"):
        assert not vanishes(normal_form(formula), fmpq(1), {}.get)


def test_a_limit_at_a_zero_that_balls_cannot_show():
    assert_around(target("(log2(x) - 3)/(x - 8)", 7, 9), 8, [1 / (8 * math.log(2))] * 3)


@pytest.mark.parametrize(
    "formula",
    [
        "sin(relu(x))/relu(x)", "(x - x)/(x - x)", "atan(1/relu(x))", "relu(x)*log(relu(x))", "0*gamma(relu(x))",
        "0/relu(x^2 - 1/5)", "log(x)^0", "chebyshevt(0, sqrt(x))", "diff(log(x), x)*x", "diff(log1p(x - 3), x)",
        "diff(atanh(x + 3), x)", "diff(acosh(x - 3), x)", "diff(x + log(x - x), x)", "diff(x + sqrt(-1), x)",
        "diff(log(x - 3), x, 2)", "diff(x + 1/Max(x, 0), x)*0", "diff(Piecewise((x, x < -1/2), (log(x - 3), True)), x)",
        "Piecewise((x, sqrt(x) < 1), (x, True))", "Piecewise((x, x < 2 and sqrt(x) < 1), (x, True))",
        "0*(1/(x + abs(x)))", "1/(1/relu(x))", "log(x) - log(x)", "sqrt((x - 1/3)^2 - 1e-20)",
    ],
)  # fmt: skip
def test_an_undefined_stretch_is_refused(formula):
    with pytest.raises(InputError, match="undefined|no finite real value"):
        target(formula, -1, 1)


@pytest.mark.parametrize(
    ("formula", "low", "x", "value"),
    [
        ("diff(log(sin(x)) - log(x), x)", 0, 0, 0),
        ("diff(Piecewise((log(x), x > 1/2), (2*x, True)), x)", -1, -1, 2),
        ("diff(x^(3/2), x)", 0, 0, 0),
        ("log(x)^0", 0, 0, 1),
    ],
)
def test_a_kept_domain_refuses_nothing_more(formula, low, x, value):
    assert_around(target(formula, low, 1), x, (None, value, None))


@pytest.mark.parametrize(
    ("formula", "low", "high"),
    [("0/relu(x - 1/3)", 0, 1), ("0*log(x*relu(x - 1/3))", 0, 1),
     ("Piecewise((0*log(x), cos(1)^2 + sin(1)^2 == 1), (1, True))", 0, 0)],
)  # fmt: skip
def test_bounds_pass_over_nothing_that_may_be_undefined(formula, low, high):
    formulas = UnivariateFormulas([normal_form(formula)], "x", FORMATS["float32"])
    assert isinstance(formulas.bounds(fmpq(low), fmpq(high), fmpq(0), "never" if high else "partly"), Fault)


def test_a_break_at_zero_takes_few_cells_in_float64():
    found = target("i1e(x)", -1, 1, "float64")
    assert len(found.atlas.axes[0].starts) < 20
    assert found.values(np.array([[-0.5, 0.5]]))[0][0] == pytest.approx([-0.15642080318487, 0.15642080318487])
