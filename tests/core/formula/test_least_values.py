"""Each step of the proof that a polynomial is not negative, on one that is negative at a point given here."""

import math

import pytest
from flint import fmpq

from qnetc.core.formula.nonnegative import is_nonnegative
from qnetc.core.formula.resolve import Scope
from qnetc.readers import read_spec


def is_shown(formula):
    spec = read_spec({"function": formula, "domain": {"x": [-1, 1], "y": [1, 2]}})
    node = Scope.of(spec.inputs, spec.let, spec.formulas).value(spec.formulas[0])
    return is_nonnegative(node, {0: (fmpq(-1), fmpq(1)), 1: (fmpq(1), fmpq(2))})


@pytest.mark.parametrize(
    ("formula", "x", "y"),
    [
        ("y - 1 - 1e-30", 0, 1),
        ("x^4 - 1e-30", 0, 1),
        ("y^3 + x - 1", -1, 1),
        ("x^3*y", -1, 1),
        ("(x^2 - y - 1)*(y^2 + x^2 - x*y)", 0, 1),
        ("-(x^3 - y/9)*(y^2 + x^2)", 1, 1),
        ("(x^3 - y/9)*(y^2 + x^2)", -1, 1),
        ("(x^2 - y/4)^3", 0, 1),
        ("1/2 + x^2*sin(9*y)", 1, 1.2),
        ("3/2 + y*sin(9*x)", -0.2, 2),
        ("x^4 + x^2 - y/100", 0, 1),
        ("1 - x^2 + x/2", -1, 1),
        ("1 - x^2 - x/2", 1, 1),
        ("3/2 - x^2*y", 1, 2),
        ("3/2 + x*y", -1, 2),
        ("x^2 + x^3*y", -1, 2),
        ("x^2 + x*y/9", -0.01, 1),
        ("9*x^2 - 6*x*y + y^2 - 1e-9", 1 / 3, 1),
        ("9*x^2 - 7*x*y + y^2", 1 / 3, 1),
    ],
)
def test_a_polynomial_that_is_negative_at_one_point_is_not_shown(formula, x, y):
    assert eval(formula.replace("^", "**"), {"sin": math.sin, "x": x, "y": y}) < 0
    assert not is_shown(formula)


@pytest.mark.parametrize(
    "formula", ["y^3 - y + x + 1", "(x^2 - y)*(x*y - 2)", "3/2 - x^2 + x/2", "9*x^2 - 6*x*y + y^2", "x^4*(y^2 - y)"]
)
def test_one_that_only_touches_zero_is_shown(formula):
    assert is_shown(formula)
