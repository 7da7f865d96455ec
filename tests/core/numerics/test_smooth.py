"""The enclosures of smooth functions, against mpmath."""

import math

import mpmath
import numpy as np
import pytest
from oracles.smooth import FUNCTIONS

from qnetc.core.numerics import elementary
from qnetc.core.numerics.smooth import MOST_DEGREE, smooth_function

WORK = pytest.mark.parametrize("dtype", [np.float64, np.longdouble])
CASES = [*((name, 0) for name in FUNCTIONS), *(("Pow", p) for p in (-2, -1, 0.5, 1.7, 2, 3))]
EVERY_FUNCTION = pytest.mark.parametrize(("name", "exponent"), CASES)


@pytest.fixture(autouse=True)
def precisely_and_quietly():
    with mpmath.workdps(40), np.errstate(all="ignore"):
        yield


def number(x):
    numerator, denominator = x.as_integer_ratio()
    return mpmath.mpf(numerator) / denominator


def reference(name, exponent):
    return (lambda x: x**exponent) if name == "Pow" else FUNCTIONS[name].precisely


def is_defined(name, exponent, x):
    return x > 0 or (name != "Log" and (exponent >= 0 if x == 0 else exponent % 1 == 0))


@WORK
@pytest.mark.parametrize("name", ["exp", "log", "sin", "erf"])
def test_elementary_functions_are_within_their_narrow_radius(name, dtype):
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-2, 2, 150), rng.uniform(-8, 8, 50), 10 ** rng.uniform(-30, 2.8, 50), [1, -700]])
    x = np.abs(x.astype(dtype)) if name == "log" else x.astype(dtype)
    balls = getattr(elementary, name)(x)
    for own, middle, radius in zip(x, balls.middle, balls.radius, strict=True):
        assert abs(getattr(mpmath, name)(number(own)) - number(middle)) <= number(radius)
    assert (balls.radius <= 17 * np.finfo(dtype).eps * np.maximum(np.abs(balls.middle), 1 + np.abs(x))).all()


@EVERY_FUNCTION
def test_each_term_of_the_series_is_enclosed_and_bounded(name, exponent):
    f = smooth_function(name, exponent)
    for x in (x for x in (-13.0, -2.25, -0.66, -0.41, 0.03, 0.83, 1.31, 6.5) if is_defined(name, exponent, x)):
        truth = mpmath.taylor(reference(name, exponent), mpmath.mpf(x), MOST_DEGREE + 1, chop=False)
        for dtype in (np.float64, np.longdouble):
            for k, term in enumerate(f.series(np.array([x], dtype), MOST_DEGREE)):
                assert abs(number(term.middle[0]) - truth[k]) <= number(term.radius[0]) + 1e-35
                assert number(term.radius[0]) <= 1e-11 * 16**k * (1 + abs(truth[k]))  # negligible within 1/16
        for k in range(2, MOST_DEGREE + 2):
            largest = f.largest_term(x - np.array([0, 0.02, 0]), x + np.array([0, 0, 0.02]), k)
            assert (largest >= float(abs(truth[k])) * (1 - 1e-14) - 1e-35).all()


@EVERY_FUNCTION
def test_no_term_of_a_series_passes_its_bound_anywhere(name, exponent):
    f, x = smooth_function(name, exponent), np.linspace(-16, 16, 16000)
    for k, term in list(enumerate(f.series(x, MOST_DEGREE + 1)))[2:]:
        assert not (np.abs(term.middle) - term.radius > np.abs(f.largest_term(x, x, k)) * (1 + 1e-14)).any()


@EVERY_FUNCTION
def test_a_range_holds_every_value_and_none_exists_where_the_function_is_undefined(name, exponent):
    f, precisely = smooth_function(name, exponent), reference(name, exponent)
    for low, high in [(-1, -0.5), (-0.5, 0.5), (0, 2), (1.4, 1.7), (3, 3.3), (-9, -2), (30, 300)]:
        (least,), (most,) = f.range(np.array([low], float), np.array([high], float))
        points = [x for x in (*np.linspace(low, high, 7), 0, -0.752, math.pi / 2, math.pi) if low <= x <= high]
        if all(is_defined(name, exponent, x) for x in points):
            assert all(least <= precisely(mpmath.mpf(x)) <= most for x in points)
        else:
            assert not (np.isfinite(least) and np.isfinite(most))


@pytest.mark.parametrize(("name", "exponent", "x"), [("Log", 0, 1e38), ("Pow", -1, 1e38), ("Exp", 0, -1e4)])
def test_a_bound_on_a_term_does_not_underflow_to_zero(name, exponent, x):
    assert smooth_function(name, exponent).largest_term(np.array([x]), np.array([x]), 9) > 0
