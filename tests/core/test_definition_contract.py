"""`solve` and `integrate` have one contract, and two number types: FLINT's balls, and arrays of Taylor models.

Each case has a parameter `a`, which is a constant for the balls and a second input for the models.
"""

import mpmath as mp
import numpy as np
import pytest

import qnetc
from qnetc.readers import read_spec
from qnetc.targets import Target

both_types = pytest.mark.parametrize("is_coupled", [False, True], ids=["balls", "models"])


def target_of(formula, ends, is_coupled):
    keys = {"domain": {"x": ends, "a": [1, 1.25]}} if is_coupled else {"domain": {"x": ends}, "let": {"a": 1}}
    target = Target(read_spec({"function": formula, "tolerance": 1e-3, **keys}))
    assert target.has_atlas
    target.enclosure.enclose(target.domain.middle())
    return target


def root(equation, start):
    return mp.findroot(equation, start)


@both_types
@pytest.mark.parametrize(
    ("formula", "ends", "truth"),
    [
        ("solve(y^3 + a*y == x, y, -2, 2)", [-1, 1], lambda x: root(lambda y: y**3 + y - x, 0)),
        ("solve(exp(-y) - a*y == x, y, -3, 3)", [-1, 1], lambda x: root(lambda y: mp.exp(-y) - y - x, 0)),
        ("solve(y^3 + a*y == x, y, 0, 2)", [0, 1], lambda x: root(lambda y: y**3 + y - x, 0)),
        ("solve(y^3 + a*y == x^2, y, 0, 2)", [-1, 1], lambda x: root(lambda y: y**3 + y - x * x, 0)),
        ("solve(y^3 - a*y == x, y, -2, 3)", [1, 2], lambda x: root(lambda y: y**3 - y - x, 1.5)),
        ("integrate(exp(-a*t^2), (t, 0, x))", [-1, 1], lambda x: mp.erf(x) * mp.sqrt(mp.pi) / 2),
        ("integrate(cos(x*t + a*t^2), (t, 0, 1))", [0, 2], lambda x: mp.quad(lambda t: mp.cos(x * t + t * t), [0, 1])),
        (
            "integrate(exp(-x*t - a*t^2), (t, 0, inf))",
            [0, 1],
            lambda x: mp.quad(lambda t: mp.exp(-x * t - t * t), [0, 9]),
        ),
        (
            "integrate(sqrt(t)/(x + a*t^2), (t, 0, 1))",
            [1, 2],
            lambda x: mp.quad(lambda t: t**0.5 / (x + t * t), [0, 1]),
        ),
    ],
)
def test_values_are_enclosed(formula, ends, truth, is_coupled):
    target, x = target_of(formula, ends, is_coupled), np.linspace(*ends, 5, dtype=np.float32)
    values, errors = target.values(np.array([x, np.ones_like(x)][: 1 + is_coupled]))
    right = np.array([float(truth(mp.mpf(float(own)))) for own in x])
    assert (np.abs(values[0] - right) <= errors[0] + 1e-14).all() and errors.max() < 1e-3
    assert target.best_verdict == "proved"


@both_types
@pytest.mark.parametrize(
    ("formula", "ends"),
    [
        pytest.param("solve(y^3 + a*y == x, y, 0, 2)", [-0.01, 1], id="no solution at an end"),
        pytest.param("solve(y^3 + a*y == (x - 0.3137)^2 - 1e-9, y, 0, 2)", [0, 1], id="none between samples"),
        pytest.param("solve(y^3 - a*y == x, y, -2, 2)", [0, 1], id="several solutions"),
        pytest.param("solve(y^3 + a*y == x, y, 2, -2)", [0, 1], id="reversed ends"),
        pytest.param("solve(a*y + y^3 + where(y > 0.5, 1, 0) == x, y, -1, 2)", [0, 2], id="a jump past the solution"),
        pytest.param("solve(sqrt(y) + a*y == x, y, -1, 2)", [0.5, 1], id="an undefined equation"),
        pytest.param("integrate(1/(t*(x + a*t^2)), (t, 0, 1))", [1, 2], id="a pole that diverges"),
        pytest.param("integrate(1/(x + a*t), (t, 0, inf))", [1, 2], id="a tail that diverges"),
        pytest.param("integrate(sqrt(t - 0.3)/(x + a*t^2), (t, 0, 1))", [1, 2], id="an undefined integrand"),
        pytest.param("integrate(sqrt(-a - t^2), (t, x, x)) + x*a", [1, 2], id="the same between equal limits"),
    ],
)
def test_what_has_no_one_value_is_refused(formula, ends, is_coupled):
    with pytest.raises(qnetc.QnetcError):
        target_of(formula, ends, is_coupled)


def test_a_bridged_jump_hides_no_second_solution():
    """Below the jump the equation is so flat that 5e-10 is met at 0.5, and again just past 0.7."""
    formula = "solve(where(v < 0.7, 1e-9*v, (v - 0.7)/0.1) == i, v, 0, 1)"
    with pytest.raises(qnetc.QnetcError, match="solution"):
        qnetc.build({"function": formula, "domain": {"i": [1e-10, 1]}, "tolerance": 1e-5})
