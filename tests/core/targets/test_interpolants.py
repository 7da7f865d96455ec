"""Interpolants against SciPy and exact arithmetic, and the smoothness bound against the functions that attain it."""

import math
import random

import numpy as np
import pytest
from oracles import cases, judge
from scipy import interpolate as scipy

from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.targets.tables import interpolation_rules as rules
from qnetc.errors import InputError

SCIPY = {
    "linear": lambda x, y: scipy.make_interp_spline(x, y, k=1),
    "cubic": scipy.CubicSpline,
    "monotone": scipy.PchipInterpolator,
}


def table(axes, values, dtype="float64", **keys):
    return judge.target_of(cases.Case(cases.table_spec(axes, values, dtype, **keys), None))


@pytest.mark.parametrize("kind", SCIPY)
@pytest.mark.parametrize("count", [2, 3, 4, 5, 30])
def test_interpolants_are_scipys(kind, count):
    rng = np.random.default_rng(count)
    for _ in range(4):
        knots, values = np.cumsum(rng.uniform(0.1, 1, count)), rng.normal(size=count).round(rng.integers(3))
        x = np.linspace(knots[0], knots[-1], 200)
        (found,), (error,) = table([knots], values, interpolation=kind).values(x[None])
        assert np.abs(found - SCIPY[kind](knots, values)(x)).max() < 1e-12
        assert error.max() < 1e-11


@pytest.mark.parametrize("kind", ["linear", "cubic"])
def test_tensor_interpolants_are_scipys(kind):
    rng = np.random.default_rng(0)
    axes, values = [np.cumsum(rng.uniform(0.1, 1, n)) for n in (5, 7)], rng.normal(size=(5, 7))
    points = np.array([rng.uniform(axis[0], axis[-1], 20) for axis in axes])
    expected = [SCIPY[kind](axes[1], SCIPY[kind](axes[0], values)(u))(v) for u, v in points.T]
    assert np.abs(table(axes, values, interpolation=kind).values(points)[0][0] - expected).max() < 1e-12


@pytest.mark.parametrize("kind", SCIPY)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_stated_error_holds_on_very_uneven_knots(kind, dtype):
    rng = np.random.default_rng(1)
    for _ in range(4):
        knots, values = np.cumsum(10 ** rng.uniform(-7, 0, 7)), rng.normal(size=7)
        knots[[0, -1]] = 0, 4

        def truth(row, knots=knots, values=values):
            return [cases.interpolate(kind, [knots], values, row)]

        assert judge.check_enclosure(table([knots], values, dtype, interpolation=kind), truth, random.Random(0)) >= 12


def test_the_spline_solve_bounds_its_error_from_the_residual():
    """Only the first right side is in doubt, and the doubt spreads to its neighbours."""
    side, diagonal = np.array([[0.0], [1], [1], [1]]), np.full((4, 1), 3.0)
    doubt = np.array([[1.0], [0], [0], [0]])
    solved = rules.solve_dominant(*map(Balls.exact, (side, diagonal, side[::-1])), Balls(0 * doubt, doubt))
    moved = np.abs(np.linalg.solve(3 * np.eye(4) + np.eye(4, k=1) + np.eye(4, k=-1), doubt))
    assert (moved <= solved.radius).all()
    assert (solved.radius <= 2 * moved).all()


def test_the_end_slope_of_a_monotone_curve_keeps_its_doubt():
    h, slope = Balls.exact(np.ones((2, 1))), Balls(np.array([[1.0], [-9]]), np.array([[0.1], [0]]))
    assert rules.end_slope(h, slope).radius >= 0.3
    barely_clipped = Balls(np.array([[1.0], [3.1]]), np.array([[0.0], [1]]))
    assert rules.end_slope(h, barely_clipped).radius >= 0.45


def claimed_and_true(axes, function, order, bound, noise=0.0, errors=0.0):
    values = function(*np.meshgrid(*axes, indexing="ij")) + errors
    target = table(axes, values, smoothness={"order": order, "bound": bound, "noise": noise + 1e-12})
    lines = [np.linspace(axis[0], axis[-1], 81) for axis in axes]
    points = np.array([grid.ravel() for grid in np.meshgrid(*lines)])
    (found,), (error,) = target.values(points)
    return error, np.abs(found - function(*points))


@pytest.mark.parametrize("order", [2, 3, 4, 6])
def test_a_power_attains_the_smoothness_bound(order):
    knots = np.cumsum(np.random.default_rng(order).uniform(0.2, 0.5, order + 3))
    claimed, true = claimed_and_true([knots], lambda u: 5 * u**order / math.factorial(order), order, 5)
    assert (true <= claimed).all()
    assert claimed.max() <= 1.1 * true.max()


def test_a_sawtooth_attains_the_bound_of_order_one():
    claimed, true = claimed_and_true([np.arange(5.0)], lambda u: 3 * np.abs(u - np.rint(u)), 1, 3)
    assert (true <= claimed).all()
    assert claimed.max() <= 1.001 * true.max()


def test_the_remainders_of_the_axes_add():
    claimed, true = claimed_and_true([np.arange(5.0)] * 2, lambda u, v: (u**4 + v**4) / 24, 4, 1)
    assert (true <= claimed).all()
    assert claimed.max() <= 1.5 * true.max()


def test_interpolation_along_one_axis_amplifies_the_remainder_of_the_next():
    """The signs along u are those of the Lagrange basis in the first cell."""
    knots = np.arange(4.0)
    signs = np.polynomial.Polynomial.fit(knots, [1, 1, -1, 1], 3)
    peak = np.abs(signs(np.linspace(0, 3, 81))).max()

    def function(u, v):
        return signs(u) * v * (v - 1) * (v - 2) * (v - 3) / 24

    claimed, true = claimed_and_true([knots, knots], function, 4, {"u": 1e-9, "v": 1})
    assert peak > 1.6
    assert (true <= claimed).all()


def test_noise_is_amplified_by_the_lebesgue_constant():
    claimed, true = claimed_and_true([np.arange(4.0)], lambda u: 0 * u, 4, 1e-9, 0.01, np.array([1, 1, -1, 1]) * 0.01)
    assert (true <= claimed).all()
    assert claimed.max() <= 1.1 * true.max()


def test_samples_that_contradict_the_bound_are_refused():
    with pytest.raises(InputError, match="contradict"):
        claimed_and_true([np.arange(6.0)], lambda u: u**3, 3, 5.9)
