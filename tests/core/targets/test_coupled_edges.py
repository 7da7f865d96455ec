"""Equations with a pole in their bracket, and coupled formulas at the end of the range of floats."""

import numpy as np
import pytest

from qnetc.errors import InputError
from qnetc.readers import read_spec
from qnetc.targets import Target


def target(function, **domain):
    return Target(read_spec({"function": function, "domain": domain, "tolerance": 1e-3}))


@pytest.mark.parametrize("term", ["x/u", "x*tanh(1/u)"])
def test_a_pole_does_not_hide_a_second_solution(term):
    with pytest.raises(InputError, match="more than one solution"):
        target(f"solve(u - {term} == y, u, -4, 5)", x=[1, 2], y=[0, 0.5])


def test_a_pole_at_an_end_of_the_bracket_is_harmless():
    x, y = points = np.float32([[1, 1.1, 1.25], [0, 0.1, 0.25]])
    value, doubt = target("solve(u - x/u == y, u, 0, 5)", x=[1, 1.25], y=[0, 0.25]).values(points)
    assert (np.abs(value - (y + np.sqrt(y * y + 4.0 * x.astype(float))) / 2) <= doubt + 1e-8).all()


def test_a_bracket_may_run_from_a_negative_argument_up_to_zero():
    value, doubt = target("solve(u^3 + u == x, u, x, 0)", x=[-2, -1.5]).values(np.float32([[-2]]))
    assert abs(value + 1) <= doubt


def test_the_remainder_of_a_huge_logarithm_does_not_underflow():
    x = np.float32(np.geomspace(1e37, 3e38, 50))
    value, doubt = target("log(x) + gammainc(y, 2)", x=[1e37, 3e38], y=[1, 1.1]).values(np.array([x, 0 * x + 1]))
    assert (np.abs(value - np.log(x.astype(float)) + np.expm1(-2)) <= doubt).all()


@pytest.mark.parametrize("condition", ["sqrt(u) < 9", "~(sqrt(u) > 9) & (u < 5)"])
def test_a_condition_with_no_value_is_not_taken_for_one_in_doubt(condition):
    with pytest.raises(InputError):
        target(f"solve(u + where({condition}, u/9, 0) + x*u^3 == y, u, -3, 3)", x=[0.5, 1], y=[1, 1.5])
