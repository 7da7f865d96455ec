"""Stepped, Akima, tied and logarithmic tables: against SciPy, and their stated errors against exact values."""

import itertools
import random

import mpmath
import numpy as np
import pytest
from oracles import cases, judge, tables
from oracles.emulator import exact
from scipy import interpolate as scipy

from qnetc.core.numerics.ball_arrays import Balls
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.targets.atlas import Axis
from qnetc.core.targets.tables import interpolation_rules as rules
from qnetc.core.targets.tables.logarithmic import exponential, in_log

CURVES = {
    "linear": lambda x, y: scipy.make_interp_spline(x, y, k=1),
    "cubic": scipy.CubicSpline,
    "pchip": scipy.PchipInterpolator,
    "akima": lambda x, y: scipy.Akima1DInterpolator(x, y, extrapolate=True),
}


def table(axes, values, dtype="float64", **keys):
    return judge.target_of(cases.Case(cases.table_spec(axes, values, dtype, **keys), None))


def awkward_points(knots, dtype="float64"):
    """The knots, the midpoints, and the floats beside them."""
    x = np.append(knots, knots[1:] / 2 + knots[:-1] / 2).astype(dtype)
    x = np.concatenate([x, np.nextafter(x, -np.inf), np.nextafter(x, np.inf)]).astype(float)
    return x[(knots[0] <= x) & (x <= knots[-1])]


@pytest.mark.parametrize("kind", tables.STEPPED)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_steps_are_scipys_at_knots_and_midpoints(kind, dtype):
    rng = np.random.default_rng(0)
    for count in (2, 3, 8, 20):
        knots, values = (np.cumsum(rng.integers(1, 9, count)) - 5) / 10, rng.normal(size=count)
        x = awkward_points(knots, dtype)
        found = table([knots], values, dtype, interpolation=kind).values(x[None])[0][0]
        assert (found == scipy.interp1d(knots, values, kind)(x)).all()


@pytest.mark.parametrize("kind", tables.STEPPED)
def test_steps_apply_along_each_axis(kind):
    axes, values = [np.array([-0.3, 0, 0.7]), np.array([1, 1.1, 4, 5])], np.arange(12.0).reshape(3, 4)
    points = np.array(list(itertools.product(*map(awkward_points, axes))))
    expected = [scipy.interp1d(axes[1], scipy.interp1d(axes[0], values, kind, 0)(u), kind)(v) for u, v in points]
    assert (table(axes, values, interpolation=kind).values(points.T)[0][0] == expected).all()


def test_the_nearest_knot_on_a_logarithmic_scale():
    target = table(
        [np.array([1.0, 9, 900])], np.arange(1.0, 4), interpolation="nearest", scale={"u": "log", "f": "log"}
    )
    assert target.values(np.array([[3, np.nextafter(3, 4), 90, 90.001]]))[0].tolist() == [[1, 2, 2, 3]]


@pytest.mark.parametrize("count", [2, 3, 4, 5, 30])
def test_akima_is_scipys(count):
    """Whole numbers give straight stretches that meet at corners, where Akima's weights vanish."""
    rng = np.random.default_rng(count)
    for whole in [False, True] * 3:
        knots = np.arange(count) / 10 if whole else np.cumsum(rng.uniform(0.1, 1, count))
        values = np.cumsum(rng.integers(2, size=count)) / 10 if whole else rng.normal(size=count)
        x = np.linspace(knots[0], knots[-1], 200)
        (found,), (error,) = table([knots], values, interpolation="akima").values(x[None])
        assert np.abs(found - CURVES["akima"](knots, values)(x)).max() < 1e-13
        assert error.max() < 1e-13


@pytest.mark.parametrize("seed", range(6))
def test_linear_ties_are_numpys(seed):
    rng = np.random.default_rng(seed)
    knots, values = np.sort(np.r_[1, 9, rng.integers(1, 10, 12)]) / 10, rng.normal(size=14)
    target = table([knots], values, interpolation="linear", ties="jump")
    x = np.append(awkward_points(knots), target.domain.low)
    assert np.abs(target.values(x[None])[0][0] - np.interp(x, knots, values)).max() < 1e-14


@pytest.mark.parametrize("kind", CURVES)
def test_each_run_between_ties_is_interpolated_alone(kind):
    rng, ends = np.random.default_rng(0), np.cumsum([0, 4, 1, 4, 2, 5, 4])
    runs = [np.sort(np.r_[a, rng.uniform(a, b, b - a - 1), b]) for a, b in itertools.pairwise(ends)]
    values = [rng.normal(size=(len(run), 2)) for run in runs]
    spec = {"samples": np.column_stack([np.concatenate(runs), np.vstack(values)]), "inputs": [1], "outputs": [2, 3]}
    target = judge.target_of(cases.Case(spec | {"interpolation": kind, "ties": "jump"}, None))
    for run, own in zip(runs, values, strict=True):
        x = np.linspace(run[0], run[-1], 20, endpoint=False)
        assert np.abs(target.values(x[None])[0].T - CURVES[kind](run, own)(x)).max() < 1e-10


@pytest.mark.parametrize("kind", CURVES)
@pytest.mark.parametrize("logs", ["u", "f", "uf"])
def test_scaled_curves_are_scipys_in_the_logarithms(kind, logs):
    rng = np.random.default_rng(len(logs))
    s, y = np.cumsum(rng.uniform(0.5, 3, 9)) - 8, np.cumsum(rng.normal(size=9).round() * 2)
    forth, back = (np.exp if name in logs else np.positive for name in "uf")
    between = np.linspace(s[0], s[-1], 300)[1:-1]
    target = table([forth(s)], back(y), interpolation=kind, scale=dict.fromkeys(logs, "log"))
    expected = back(CURVES[kind](s, y)(between))
    assert target.values(forth(between)[None])[0][0] == pytest.approx(expected, 1e-12, 1e-13 * ("f" not in logs))


@pytest.mark.parametrize("family", tables.FAMILIES)
def test_the_stated_errors_hold(family):
    for seed in range(8):
        rng = random.Random(seed)
        case = tables.FAMILIES[family](rng, ["float32", "float64"][seed % 2])
        assert judge.check_enclosure(judge.target_of(case), case.truth, rng, 8) >= 8


@pytest.mark.parametrize("kind", ["linear", "monotone", "cubic"])
def test_a_steep_piece_keeps_its_digits_at_both_ends(kind):
    knots, values = np.array([0, 0.1, 0.3, 0.3, 1, 1.5, 2]), np.array([3, 1e20, 2, 1e15, -0.5, 1e30, 7])
    target = table([knots], values, "float32", interpolation=kind, ties="jump", tolerance={"abs": 1e-6, "rel": 1e-5})
    x = np.append(knots[:, None] + np.outer([-1, 1], np.geomspace(1e-7, 0.1, 9)).ravel(), knots[1:]).clip(1e-7, 2)
    for point, found, error in zip(x, *(own[0] for own in target.values(x[None])), strict=True):
        true = tables.value(kind, [knots], values, [exact(point)])
        assert abs(exact(found) - true) <= error
        assert error <= 1e-7 * abs(true) or point in knots


@pytest.mark.parametrize("power", [1, 2, 3])
def test_the_tail_of_a_logarithm_is_nearly_attained(power):
    axis = Axis.of(np.array([0.7]), np.array([1.3]), FORMATS["float32"])
    in_u = Balls.exact(np.eye(4)[None, :, power, None])
    terms, _ = in_log(in_u, Balls.exact(np.zeros(1)), Balls.exact(np.ones(1)), axis, 4)
    error = abs(np.polynomial.Polynomial(terms.middle.ravel())(-1) - np.log(0.7) ** power)
    assert error <= terms.radius.sum() <= 1.8 * error


@pytest.mark.parametrize(("slope", "doubt"), [(0.4, 0), (0, 0.1), (0.4, 0.1)])
def test_the_remainder_of_an_exponential_is_nearly_attained(slope, doubt):
    q = np.zeros((4, 4, 1))
    q[0, 0], q[1, 0], q[1, 1], q[3, 3] = 2, slope, slope, slope / 10
    terms, remainder, _ = exponential(q, np.array([float(doubt)]), 2)
    error = np.exp(q.sum() + doubt) - terms.sum()
    assert error <= remainder[0] <= 1.2 * error


def test_the_remainder_of_an_exponential_covers_its_rounding():
    q = np.random.default_rng(0).uniform(-300, 300, (1, 50))
    terms, remainder, _ = exponential(q, np.zeros(50), 1)
    with mpmath.workprec(100):
        errors = [abs(mpmath.exp(x) - y) for x, y in zip(q[0].tolist(), terms[0].tolist(), strict=True)]
    assert all(error <= bound for error, bound in zip(errors, remainder.tolist(), strict=True))


def test_a_monotone_slope_of_doubtful_sign_keeps_its_doubt():
    h, slope = Balls.exact(np.array([[1e6], [1.0]])), Balls(np.array([[1e6], [0.0]]), np.array([[0.0], [1]]))
    assert 2.9 < rules.inner_slopes(h[::-1], slope).magnitude() < 3.1
    assert 2.9 < rules.inner_slopes(h, slope).magnitude() < 3.1
